"""The soft margin as a scikit-learn classifier, for any number of classes."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets

from convexsvm.arrays import Floats, Indices, Matrix
from convexsvm.certificate.report import DEFAULT_TOL
from convexsvm.data import as_choice, as_flag
from convexsvm.errors import ConvexSVMError, InputError
from convexsvm.estimators.kernel_machine import Expansion, KernelMachine
from convexsvm.estimators.multiclass import Contest, contests, layout
from convexsvm.formulations.soft_margin import SoftMargin
from convexsvm.interop.pairwise import scores, votes
from convexsvm.kernel_solutions import KernelSolution
from convexsvm.labels import ClassWeight, class_weights
from convexsvm.machine.cores import all_cores
from convexsvm.machine.silence import one_thread_at_a_time

_SCHEMES = ("ovo", "ovr")


class SVMClassifier(ClassifierMixin, KernelMachine):  # type: ignore[misc]
    """Minimise ½‖w‖² + C Σ sᵢξᵢ subject to yᵢ(w·φ(xᵢ) + b) ≥ 1 − ξᵢ and ξ ≥ 0, as `SVC` does.

    `C`, `kernel`, `degree`, `gamma`, `coef0`, `class_weight`, `decision_function_shape` and
    `break_ties` are `SVC`'s. `kernel` may also be "laplacian" or any `Kernel`, and `C` may be
    infinite. `multiclass` is "ovo", for one SVM for each pair of classes, or "ovr", for one for
    each class against the rest. `subject_to` and `plus` edit the primal, as those of a `Program`
    do. `solver`, `tol` and `time_limit` go to the solve of each SVM: `tol` is a relative gap.
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        class_weight: ClassWeight = None,
        multiclass: str = "ovo",
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        fit_intercept: bool = True,
        subject_to: Any = None,
        plus: Any = None,
        solver: str = "fast",
        tol: float = DEFAULT_TOL,
        time_limit: float | None = None,
    ) -> None:
        self.C, self.class_weight, self.fit_intercept = C, class_weight, fit_intercept
        self.kernel, self.degree, self.gamma, self.coef0 = kernel, degree, gamma, coef0
        self.multiclass, self.break_ties = multiclass, break_ties
        self.decision_function_shape = decision_function_shape
        self.subject_to, self.plus = subject_to, plus
        self.solver, self.tol, self.time_limit = solver, tol, time_limit

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Solve and certify each SVM, or raise the error that says why that could not be done."""
        X, y, weights = self._training_data(X, y, sample_weight, numeric=False)
        by_pairs = as_choice(self.multiclass, "multiclass", _SCHEMES) == "ovo"
        shape = as_choice(self.decision_function_shape, "decision_function_shape", _SCHEMES)
        if shape == "ovo" and not by_pairs:
            raise InputError("decision_function_shape='ovo' needs multiclass='ovo'.")
        as_flag(self.break_ties, "break_ties")
        positions = self._read_classes(y, weights)
        self.kernel_ = self._fitted_kernel(X, weights)
        if self.class_weight is not None:
            weights = self.class_weight_[positions] * (1 if weights is None else weights)

        self._by_pairs = by_pairs and len(self.classes_) > 2
        held = contests(positions, len(self.classes_), by_pairs=by_pairs)
        with all_cores():
            solutions = [self._solve_contest(each, X, positions, weights) for each in held]
        self._columns = [each.rows for each in held] if self._is_precomputed else None
        self._expansion = None
        if isinstance(solutions[0], KernelSolution):
            rows, coefficients = layout(held, solutions, positions, by_pairs=self._by_pairs)
            counts = np.bincount(positions[rows], minlength=len(self.classes_))
            self._expansion = Expansion(rows, self._support_vectors(X, rows), counts, coefficients)
        self.solutions_ = tuple(solutions)
        return self

    def decision_function(self, X: Any) -> Floats:
        """With two classes f(x), which is positive for the second. Otherwise as in `SVC`.

        With `multiclass="ovr"` a class's column is the f of its own SVM.
        """
        values = self._values(X)
        if self._by_pairs and self.decision_function_shape == "ovr":
            return scores(values, len(self.classes_))
        return values[:, 0] if len(self.classes_) == 2 else values

    def predict(self, X: Any) -> NDArray[Any]:
        """The class with the most votes, or with `multiclass="ovr"` the one with the greatest f."""
        values, count = self._values(X), len(self.classes_)
        if self._by_pairs:
            values = (scores if self.break_ties else votes)(values, count)
        return np.asarray(self.classes_.take(values[:, 0] > 0 if count == 2 else values.argmax(1)))

    @property
    def _orientation(self) -> int:
        return -1 if self._by_pairs else 1

    def _values(self, X: Any) -> Floats:
        points, columns = self._new_points(X), self._columns
        with all_cores():
            values = [
                solution.decision_function(points if columns is None else points[:, columns[k]])
                for k, solution in enumerate(self.solutions_)
            ]
        return np.column_stack([self._orientation * each for each in values])

    def _read_classes(self, y: Any, weights: Floats | None) -> Indices:
        """Each row's place in `classes_`, or −1 if its whole class has the weight 0."""
        if y.dtype.kind not in "biuU":  # which are classes for sure, and the test is slow
            with one_thread_at_a_time():
                check_classification_targets(y)
        labels, positions = np.unique(y, return_inverse=True)
        given, names = self.class_weight, labels.tolist()
        if isinstance(given, Mapping) and given.keys() >= set(names):  # a fold may lack a class
            given = {name: given[name] for name in names}
        by_label = np.array(class_weights(given, names, positions))
        present = np.bincount(positions, weights) > 0
        if present.sum() < 2:
            counted = " of positive weight" * (len(labels) > 1)
            raise InputError(
                f"y has only one class{counted}, {labels[present].tolist()[0]!r}. A classifier "
                "needs rows from two classes."
            )
        self.classes_, self.class_weight_ = labels[present], by_label[present]
        return np.where(present, np.cumsum(present) - 1, -1)[positions]

    def _solve_contest(
        self, contest: Contest, X: Matrix, positions: Indices, weights: Floats | None
    ) -> Any:
        rows, negative, positive = contest
        if len(rows) < len(positions):
            X = X[rows][:, rows] if self._is_precomputed else X[rows]
        is_positive = positions[rows] == positive
        labels = is_positive if negative is None else self.classes_[positions[rows]]
        options: dict[str, Any] = {"kernel": self.kernel_, "intercept": self.fit_intercept}
        try:
            own = None if weights is None else weights[rows]
            return self._solve(SoftMargin(X, labels, self.C, sample_weight=own, **options))
        except ConvexSVMError as error:
            if len(names := self.classes_.tolist()) > 2:
                other = "the rest" if negative is None else repr(names[negative])
                error.add_note(f"That was for the class {names[positive]!r} against {other}.")
            raise
