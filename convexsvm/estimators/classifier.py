"""What the classifiers share: their classes, and a problem for each pair of those."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets

from convexsvm.display import RowLabels
from convexsvm.errors import InputError
from convexsvm.estimators.kernel_machine import NO_VECTORS, Expansion, KernelMachine
from convexsvm.estimators.multiclass import (
    Coefficients,
    Subproblem,
    binary_problems,
    dual_coefficients,
)
from convexsvm.interop.pairwise import scores, votes
from convexsvm.model.solutions.base import Solution
from convexsvm.numerics.arrays import Floats, Indices, Matrix, MatrixLike
from convexsvm.numerics.deferred import higher
from convexsvm.numerics.labels import ClassWeight, class_weights
from convexsvm.numerics.machine.cores import all_cores
from convexsvm.numerics.machine.silence import one_thread_at_a_time
from convexsvm.numerics.validation import as_choice, as_flag
from convexsvm.studies.parameters import values_on_rows

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SCHEMES = ("ovo", "ovr")


class KernelClassifier(ClassifierMixin, KernelMachine):  # type: ignore[misc]
    """A classifier for any number of classes, from problems of two classes or from one of all."""

    class_weight: ClassWeight
    multiclass: str
    decision_function_shape: str
    break_ties: bool
    solutions_: tuple[Any, ...]  # each with a decision_function
    _row_classes: Indices | None = None  # a pickle of release 0.1.0 has none

    @property
    def _takes_all_classes(self) -> bool:
        """Whether one problem has an output for each class."""
        return False

    @abstractmethod
    def _solution(
        self,
        X: Matrix,
        targets: ArrayLike | None,
        weights: Floats | None,
        arguments: Mapping[str, object],
    ) -> Solution: ...

    def _fit(
        self,
        X: MatrixLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None,
        arguments: Mapping[str, object],
    ) -> Self:
        points, labels, weights = self._training_data(X, y, sample_weight, numeric=False)
        by_pairs = as_choice(self.multiclass, "multiclass", _SCHEMES) == "ovo"
        shape = as_choice(self.decision_function_shape, "decision_function_shape", _SCHEMES)
        if shape == "ovo" and not by_pairs:
            raise InputError("decision_function_shape='ovo' needs multiclass='ovo'.")
        as_flag(self.break_ties, "break_ties")
        row_classes = self._read_classes(labels, weights)
        self.kernel_ = self._fitted_kernel(points, weights)
        if self.class_weight is not None:
            weights = self.class_weight_[row_classes] * (1 if weights is None else weights)

        n_classes, self._row_classes = len(self.classes_), row_classes
        self._by_pairs = by_pairs and n_classes > 2 and not self._takes_all_classes
        problems = self._subproblems(row_classes)
        # With a precomputed kernel, each SVM takes only the columns of its own training rows.
        self._columns = [each.rows for each in problems] if self._is_precomputed else None
        self._expansion = None
        # The test of a precomputed matrix is one long call, which BLAS shares out itself.
        with nullcontext() if self._is_precomputed else all_cores():
            solved = self._solve_parts(problems, points, row_classes, weights, arguments)
        if len(expansions := [each for each in solved if each]) == len(solved):
            rows, coefficients = dual_coefficients(
                problems, expansions, row_classes, by_pairs=self._by_pairs
            )
            counts = np.bincount(row_classes[rows], minlength=n_classes)
            vectors = NO_VECTORS if self._is_precomputed else points[rows]
            self._expansion = Expansion(rows, vectors, counts, coefficients)
        return self

    def decision_function(self, X: MatrixLike) -> Floats:
        """The decision values at each point.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (m, d)
            The points. With a precomputed kernel, their kernel values against the training
            rows, of shape (m, n).

        Returns
        -------
        ndarray of shape (m,), (m, k) or (m, k(k − 1)/2)
            With two classes f(x), which is positive for the second. With more, what `SVC` gives
            for the `decision_function_shape`. With `multiclass="ovr"`, or from a multiclass
            formulation, each class's own f(x).
        """
        values = self._decision_values(X)
        if self._by_pairs and self.decision_function_shape == "ovr":
            return scores(values, len(self.classes_))
        return values[:, 0] if len(self.classes_) == 2 else values

    def predict(self, X: MatrixLike) -> NDArray[Any]:
        """The class with the most votes, or the greatest f where each class has its own.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (m, d)
            The points. With a precomputed kernel, their kernel values against the training
            rows, of shape (m, n).

        Returns
        -------
        ndarray of shape (m,)
            A label from `classes_` for each point.
        """
        values, n_classes = self._decision_values(X), len(self.classes_)
        if n_classes == 2:
            return np.asarray(self.classes_.take(values[:, 0] > 0))
        if self._by_pairs:
            values = scores(values, n_classes) if self.break_ties else votes(values, n_classes)
        return np.asarray(self.classes_.take(values.argmax(axis=1)))

    @property
    def _has_one_problem_for_all(self) -> bool:
        """As `_takes_all_classes` was in the fit."""
        return np.ndim(self.solutions_[0].b) > 0

    def plot(
        self, *, ax: "Axes | None" = None, legend: bool = True, labels: RowLabels = None
    ) -> "Axes":
        """Draw the training rows, and the region in which each class is predicted.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. The default is a new figure.
        legend : bool, default=True
            Whether to draw a legend.
        labels : {"row", "alpha"}, sequence or dict, optional
            What to write beside the points, as in `plots.solution`. A row that is in several SVMs
            shows its greatest α.

        Returns
        -------
        matplotlib.axes.Axes
        """
        return cast("Axes", higher("plots").solution(self, ax=ax, legend=legend, labels=labels))

    def solved_parts(self) -> list[tuple[Solution, Indices, Indices]]:
        """Each of the `solutions_`, the rows of X that it had, and their places in `classes_`."""
        solutions, row_classes = self._solutions, self._row_classes
        if row_classes is None:
            raise InputError("This model was saved without the classes of its rows. Fit it again.")
        parts = zip(solutions, self._subproblems(row_classes), strict=True)
        return [(solution, part.rows, row_classes[part.rows]) for solution, part in parts]

    def _subproblems(self, row_classes: Indices) -> list[Subproblem]:
        if self._takes_all_classes:
            return [Subproblem(np.flatnonzero(row_classes >= 0), None, None)]
        return binary_problems(row_classes, len(self.classes_), by_pairs=self._by_pairs)

    def _by_output(self, parts: list[Floats] | Floats) -> Floats:
        """`SVC` turns the sign of a pair's f, and scikit-learn has one f for two classes."""
        if not self._has_one_problem_for_all:
            stacked = super()._by_output(parts)
            return -stacked if self._by_pairs else stacked
        return np.diff(parts[0]) if len(self.classes_) == 2 else parts[0]

    def _decision_values(self, X: MatrixLike) -> Floats:
        """f at each point, in a column for each SVM, with `SVC`'s signs."""
        points = self._new_points(X)
        with all_cores():
            return self._by_output(self._values_by_part(points))

    def _values_by_part(self, points: Matrix) -> list[Floats] | Floats:
        return [
            solution.decision_function(self._inputs(points, k))
            for k, solution in enumerate(self.solutions_)
        ]

    def _inputs(self, points: Matrix, number: int) -> Matrix:
        """The points, as the solution of this number takes them."""
        return points if self._columns is None else points[:, self._columns[number]]

    def _read_classes(self, y: NDArray[Any], weights: Floats | None) -> Indices:
        """Set `classes_` and `class_weight_`, and give each row's index in them.

        The index is −1 if the row's whole class has the weight 0.
        """
        if y.dtype.kind not in "biuU":  # these types are always classes, and the test is slow
            with one_thread_at_a_time():
                check_classification_targets(y)
        labels, row_classes = np.unique(y, return_inverse=True)
        given, names = self.class_weight, labels.tolist()
        if isinstance(given, Mapping) and given.keys() >= set(names):  # a fold may lack a class
            given = {name: given[name] for name in names}
        by_label = np.array(class_weights(given, names, row_classes))
        present = np.bincount(row_classes, weights) > 0
        if present.sum() < 2:
            qualifier = " of positive weight" if len(labels) > 1 else ""
            raise InputError(
                f"y has only one class{qualifier}, {labels[present].tolist()[0]!r}. A classifier "
                "needs rows from two classes."
            )
        self.classes_, self.class_weight_ = labels[present], by_label[present]
        return np.where(present, np.cumsum(present) - 1, -1)[row_classes]

    def _solve_parts(
        self,
        parts: Sequence[Subproblem],
        X: Matrix,
        row_classes: Indices,
        weights: Floats | None,
        arguments: Mapping[str, object],
    ) -> list[Coefficients | None]:
        """Set `solutions_`, and give the coefficients of each whose f is a sum over its rows."""
        solutions = []
        for part in parts:
            points, labels, own_weights = part.data(X, row_classes, self.classes_, weights)
            if self._is_precomputed and len(part.rows) < len(row_classes):
                points = points[:, part.rows]
            own = values_on_rows(arguments, part.rows, len(row_classes))
            with part.named_in_errors(self.classes_):
                solutions.append(self._solution(points, labels, own_weights, own))
        self.solutions_ = tuple(solutions)
        if self._has_repeated_rows:
            return [None] * len(parts)
        return list(map(Subproblem.coefficients, parts, solutions))
