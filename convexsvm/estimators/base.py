"""What the estimators share: reading the data, solving, and the certificates."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from convexsvm.certificate.report import Certificate
from convexsvm.errors import InputError
from convexsvm.interop.sklearn_linear import row_weights
from convexsvm.model.edits.edit import Variables
from convexsvm.model.problem import Problem
from convexsvm.model.program import Program
from convexsvm.model.solutions.base import Solution
from convexsvm.model.solutions.stated import EditedSolution
from convexsvm.numerics.arrays import Floats, Matrix, MatrixLike
from convexsvm.numerics.columns import Columns
from convexsvm.numerics.machine.silence import one_thread_at_a_time
from convexsvm.numerics.validation import column_names
from convexsvm.solvers.options import AUTO, FAST
from convexsvm.stored import stored

# It gives constraints or a term of the objective, as `Program.subject_to` and `plus` describe.
EditFunction: TypeAlias = Callable[[Variables], object]

_SolutionT = TypeVar("_SolutionT", bound=Solution)
_AS_FLOAT_MATRIX = {"accept_sparse": "csr", "dtype": np.float64}


@stored
class CertifiedEstimator(BaseEstimator):  # type: ignore[misc]
    """An estimator whose fit solves one or more problems, and keeps their `solutions_`."""

    tol: float
    solver: str
    time_limit: float | None
    subject_to: EditFunction | None
    plus: EditFunction | None
    solutions_: tuple[Solution, ...]
    _training_columns: Columns | None = None  # scikit-learn matches only headings that are text

    @property
    def certificates_(self) -> tuple[Certificate, ...]:
        """The certificate of each of the `solutions_`."""
        return tuple(solution.certificate for solution in self._solutions)

    @property
    def certificate_(self) -> Certificate:
        """The certificate of the fit. If there are several, it is the one with the largest gap."""
        return max(self.certificates_, key=lambda certificate: certificate.relative_gap)

    @property
    def _solutions(self) -> tuple[Solution, ...]:
        check_is_fitted(self)
        return self.solutions_

    def __sklearn_is_fitted__(self) -> bool:
        return "solutions_" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _training_data(
        self, X: MatrixLike, y: ArrayLike | None, sample_weight: ArrayLike | None, *, numeric: bool
    ) -> tuple[Matrix, NDArray[Any], Floats | None]:
        """Start a fit: validate X, y and the weights, and remember the columns of X."""
        self.__dict__.pop("solutions_", None)  # a fit that fails must not leave the last model
        headings = column_names(X)
        with one_thread_at_a_time():
            if y is None:  # which is refused here unless this is an outlier detector
                points, targets = validate_data(self, X, y, **_AS_FLOAT_MATRIX), np.zeros(0)
            else:
                points, targets = validate_data(self, X, y, y_numeric=numeric, **_AS_FLOAT_MATRIX)
        self._training_columns = Columns(points.shape[1], headings)
        weights = None if sample_weight is None else row_weights(sample_weight, points.shape[0])
        return points, targets, weights

    def _new_points(self, X: MatrixLike) -> Matrix:
        """Validate points to predict at, which must have the columns of the fit."""
        check_is_fitted(self)
        with one_thread_at_a_time():
            points = validate_data(self, X, reset=False, **_AS_FLOAT_MATRIX)
        if self._training_columns:
            self._training_columns.require_headings(X, "X", "the X of the fit")
        return points

    def _defaults(self) -> dict[str, Any]:
        """The default of each parameter that has one."""
        return type(self).__init__.__kwdefaults__ or {}

    def _refuse_unused(self, owner: str, *names: str) -> None:
        """Raise if any of these parameters was set, although `owner` is an object and no name.

        It would have no effect, and a search over it would end with a meaningless best value.
        """
        defaults = self._defaults()
        for name in names:
            if name in defaults and not np.array_equal(getattr(self, name), defaults[name]):
                raise InputError(
                    f"{name} has no effect on {owner}={getattr(self, owner)!r}. It applies only "
                    f"when the {owner} is given by its name, as a string."
                )

    def _solve(self, problem: Problem[_SolutionT, Any]) -> _SolutionT | EditedSolution:
        """Solve the problem, or its primal with this estimator's edits."""
        if self.subject_to is None and self.plus is None:
            return problem.solve(
                self.solver, tol=self.tol, time_limit=self.time_limit, progress=False
            )
        program: Program[Any] = problem.primal()
        if self.subject_to is not None:
            program = program.subject_to(self.subject_to)
        if self.plus is not None:
            program = program.plus(self.plus)
        # The fast solvers read a problem's own arrays, and cannot take an edit.
        solver = AUTO if str(self.solver).upper() == FAST else self.solver
        solution: EditedSolution = program.solve(solver, tol=self.tol, time_limit=self.time_limit)
        return solution
