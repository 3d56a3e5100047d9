"""The solution of a statement that has no form: a formulation's own primal, or an edit."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from convexsvm.certificate.conic_kkt import KKTCheck
from convexsvm.features.kernels.base import Kernel
from convexsvm.features.predictor import Predictor
from convexsvm.model.solutions.base import Solution, listed
from convexsvm.model.solutions.kernel import classes_row
from convexsvm.numerics.arrays import Floats, Indices, Matrix, MatrixLike, Targets
from convexsvm.numerics.columns import Columns

_SHOWN_CLASSES = 10


@dataclass(frozen=True, eq=False)
class ColumnPredictors(Predictor):
    """f with several outputs, each of which is one of the `parts`. It gives an m × k array."""

    parts: tuple[Predictor, ...]

    @classmethod
    def of(cls, parts: list[Predictor]) -> "ColumnPredictors":
        weights = np.concatenate([each.weights for each in parts])
        return cls(parts[0].columns, parts[0].kernel, weights, 0.0, tuple(parts))

    def __call__(self, Z: MatrixLike) -> Floats:
        return np.column_stack([each(Z) for each in self.parts])

    def widened(self, columns: Columns, kept: Indices) -> Self:
        parts = tuple(each.widened(columns, kept) for each in self.parts)
        return replace(self, columns=columns, parts=parts)

    def _values(self, points: Matrix) -> Floats:
        return self(points)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class StatedSolution(Solution):
    """The solution of a formulation that is given by its primal alone: f(x) = w·φ(x) + b.

    Attributes
    ----------
    variables : mapping from str to ndarray
        The value of each variable, by name.
    multipliers : mapping from str to ndarray
        The multiplier of each constraint, by name.
    alpha : ndarray of shape (n,) or None
        The weight of each row in w = Σ αᵢyᵢφ(xᵢ), or without labels in Σ αᵢφ(xᵢ). Where the
        statement has further points, or terms in w itself, those add to that sum.
    support : ndarray of int
        The rows whose α is not 0.
    decision_values : ndarray of shape (n,)
        f on the training rows.
    kernel : Kernel
        The kernel, with any γ filled in.
    classes : ndarray or None
        The labels to predict. None in a regression.
    threshold : float
        The second of two classes is predicted where f is above this.

    Examples
    --------
    >>> @cs.formulation("regression")
    ... def gentle(m, slope=1.0):
    ...     return m.minimize(cp.sum_squares(m.t - m.f), gentle=cp.norm2(m.w) <= slope)
    >>> solution = gentle([0, 1, 2], [1, 3, 5]).solve()
    >>> solution.decision_values.round(6), round(float(solution.multipliers["gentle"]), 6)
    (array([2., 3., 4.]), 4.0)
    """

    variables: Mapping[str, Floats]
    multipliers: Mapping[str, Floats]
    alpha: Floats | None
    classes: Targets | None
    threshold: float
    kernel: Kernel | None = None  # which the pickle of an older edit lacks
    restart: tuple[Floats, Floats, Floats] | None = None  # the solver's u, w and z, to start from

    @property
    def decision_values(self) -> Floats:
        return self.sample.values

    @property
    def support(self) -> Indices:
        if self.alpha is None:
            return np.zeros(0, np.intp)
        return np.flatnonzero(self.alpha.reshape(len(self.alpha), -1).any(axis=1))

    def decision_function(self, Z: MatrixLike) -> Floats:
        """Evaluate f at new points.

        Parameters
        ----------
        Z : array-like or sparse matrix of shape (m, d)
            The new points, one in each row.

        Returns
        -------
        ndarray of shape (m,), or (m, k) with an output for each of k classes
        """
        return self.predictor(Z)

    def _predictions(self, values: Floats) -> Targets:
        return values if self.classes is None else self.classes.take(self._positions(values))

    def _positions(self, values: Floats) -> Indices:
        """Those of the predicted labels among the `classes`."""
        return (values > self.threshold).astype(np.intp)

    def summary(self) -> dict[str, Any]:
        return super().summary() | {
            "alpha": None if self.alpha is None else self.alpha.tolist(),
            "support": self.support.tolist(),
            "n_support": len(self.support),
            "classes": None if self.classes is None else self.classes.tolist(),
        }

    @property
    def _verdict(self) -> str:
        is_unproved = isinstance(self.certificate, KKTCheck) and self.certificate.optimal
        return "KKT conditions met" if is_unproved else super()._verdict

    def _bound_rows(self) -> list[tuple[str, str]]:
        return [] if isinstance(self.certificate, KKTCheck) else super()._bound_rows()

    def _report_rows(self) -> list[tuple[str, str]]:
        rows = [self._fit_row(), *self._coefficient_rows(), *self._variable_rows()]
        if self.alpha is not None:
            rows.insert(0, ("support vectors", f"{len(self.support)} of {len(self.alpha)} points"))
        if self.classes is not None and self.sample.targets is not None:
            rows.append(self._classes_row(self.classes))
        return rows

    def _fit_row(self) -> tuple[str, str]:
        values, targets = self.decision_values, self.sample.targets
        if targets is None:
            return "outliers", f"{np.sum(self._positions(values) == 0)} of {len(values)} points"
        if self.classes is None:
            return "RMSE", f"{np.sqrt(np.mean((values - targets) ** 2)):.6g}"
        labels = targets > 0 if targets.ndim == 1 else targets.argmax(axis=1)
        wrong = np.sum(self._positions(values) != labels)
        return "misclassified", f"{wrong} of {len(values)} points"

    def _coefficient_rows(self) -> list[tuple[str, str]]:
        return [*self._weight_rows(), ("b", f"{self.b + 0.0:.10g}"), *self._function_rows()]

    def _variable_rows(self) -> list[tuple[str, str]]:
        """The statement's own variables that are single numbers, such as a margin or a radius."""
        own = {name: each for name, each in self.variables.items() if name not in ("w", "b")}
        numbers = [(name, each) for name, each in own.items() if not np.ndim(each)]
        return [(name, f"{float(each) + 0.0:.10g}") for name, each in numbers[:_SHOWN_CLASSES]]

    def _classes_row(self, classes: Targets) -> tuple[str, str]:
        return classes_row(classes)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MulticlassSolution(StatedSolution):
    """The solution with an output for each of k classes. It predicts the class of the largest.

    Attributes
    ----------
    w : ndarray of shape (n_features, k) or None
        A column of weights for each of the `classes`.
    b : ndarray of shape (k,)
        Their intercepts.
    alpha : ndarray of shape (n, k)
        The weight of each row in each column wⱼ = Σ αᵢⱼφ(xᵢ).
    decision_values : ndarray of shape (n, k)
        f on the training rows.

    Examples
    --------
    >>> @cs.formulation("multiclass")
    ... def nearest(m, C=100.0):
    ...     return m.minimize(cp.sum_squares(m.w) / 2 + C * cp.sum_squares(m.y - m.f))
    >>> solution = nearest([0, 1, 2], ["a", "b", "c"], kernel=cs.RBF(1)).solve()
    >>> solution.predict([0.9, 2.2]).tolist(), solution.decision_function([0.9, 2.2]).shape
    (['b', 'c'], (2, 3))
    """

    b: Floats  # type: ignore[assignment]
    classes: Targets

    def _positions(self, values: Floats) -> Indices:
        return np.asarray(values.argmax(axis=1))

    def _coefficient_rows(self) -> list[tuple[str, str]]:
        shown = self.classes.tolist()[:_SHOWN_CLASSES]
        columns = [] if self.w is None else zip(shown, self.w.T, strict=False)
        return [*((f"w of {label!r}", listed(w)) for label, w in columns), ("b", listed(self.b))]

    def _classes_row(self, classes: Targets) -> tuple[str, str]:
        shown = [repr(label) for label in classes.tolist()[:_SHOWN_CLASSES]]
        if len(classes) > _SHOWN_CLASSES:
            shown.append(f"... {len(classes):,} in all")
        return "classes", f"{', '.join(shown)}: the one whose f is largest"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class EditedSolution(StatedSolution):
    """The solution of a program with edits. Its own variables w and b, or α, give the predictor.

    Attributes
    ----------
    alpha : ndarray of shape (n,) or None
        The dual's variable, or the multiplier that stands for it. It need not give w.

    Examples
    --------
    >>> primal = cs.LeastSquares([0, 1, 2], [1, 3, 5]).primal()
    >>> solution = primal.subject_to(lambda v: {"gentle": v["w"] <= 1}).solve()
    >>> solution.variables["w"].round(6), solution.multipliers["gentle"].round(6)
    (array([1.]), array([4.]))
    """

    def _report_rows(self) -> list[tuple[str, str]]:
        return self._coefficient_rows()
