"""What the estimators share: reading the data, solving, and the certificates."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from convexsvm.arrays import Floats, Matrix
from convexsvm.certificate.report import Certificate
from convexsvm.data import Columns, column_names
from convexsvm.errors import InputError
from convexsvm.interop.sklearn_linear import row_weights
from convexsvm.machine.silence import one_thread_at_a_time
from convexsvm.problem import Problem
from convexsvm.solvers.auto import AUTO, FAST

_MATRIX: dict[str, Any] = {"accept_sparse": "csr", "dtype": np.float64}


class CertifiedEstimator(BaseEstimator):  # type: ignore[misc]
    """`solutions_` has the library's solution of each problem that the fit solved."""

    tol: float
    solver: str
    time_limit: float | None
    subject_to: Any
    plus: Any
    solutions_: tuple[Any, ...]
    _training_columns: Columns | None = None  # scikit-learn matches only headings that are text

    @property
    def certificates_(self) -> tuple[Certificate, ...]:
        """One for each of the `solutions_`."""
        return tuple(solution.certificate for solution in self._solutions)

    @property
    def certificate_(self) -> Certificate:
        """The certificate of the fit, or of several the one with the largest gap."""
        return max(self.certificates_, key=lambda certificate: certificate.relative_gap)

    @property
    def _solutions(self) -> tuple[Any, ...]:
        check_is_fitted(self)
        return self.solutions_

    def __sklearn_is_fitted__(self) -> bool:
        return "solutions_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _training_data(
        self, X: Any, y: Any, sample_weight: Any, *, numeric: bool
    ) -> tuple[Matrix, Any, Floats | None]:
        self.__dict__.pop("solutions_", None)  # a fit that fails must not leave the last model
        headings = column_names(X)
        with one_thread_at_a_time():
            X, y = validate_data(self, X, y, y_numeric=numeric, **_MATRIX)
        self._training_columns = Columns(X.shape[1], headings)
        return X, y, None if sample_weight is None else row_weights(sample_weight, len(y))

    def _new_points(self, X: Any) -> Matrix:
        check_is_fitted(self)
        with one_thread_at_a_time():
            points = validate_data(self, X, reset=False, **_MATRIX)
        if self._training_columns:
            self._training_columns.require_headings(X, "X", "the X of the fit")
        return points

    def _refuse_unused(self, owner: str, *names: str) -> None:
        """A search over a parameter that has no effect would end with a meaningless best value."""
        defaults = type(self).__init__.__kwdefaults__ or {}
        for name in names:
            if name in defaults and not np.array_equal(getattr(self, name), defaults[name]):
                raise InputError(
                    f"{name} has no effect on {owner}={getattr(self, owner)!r}. It is for a "
                    f"{owner} that is given by its name."
                )

    def _solve(self, problem: Problem[Any, Any]) -> Any:
        how: dict[str, Any] = {"tol": self.tol, "time_limit": self.time_limit}
        if self.subject_to is None and self.plus is None:
            return problem.solve(self.solver, **how, progress=False)
        program = problem.primal()
        program = program if self.subject_to is None else program.subject_to(self.subject_to)
        program = program if self.plus is None else program.plus(self.plus)
        return program.solve(AUTO if str(self.solver).upper() == FAST else self.solver, **how)
