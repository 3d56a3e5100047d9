"""What the formulations with a dual variable for each row return."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from convexsvm.certificate.roles import ROLES
from convexsvm.features.kernels.base import Kernel
from convexsvm.model.solutions.base import Solution
from convexsvm.numerics.arrays import Floats, Indices, Matrix, MatrixLike, Targets, frozen
from convexsvm.numerics.deferred import Deferred

ON_BOUNDARY = 1e-10  # relative to ρ


def classes_row(classes: Targets) -> tuple[str, str]:
    """The line of a report that says which label is predicted where."""
    return "classes", "{!r} where f ≤ 0, {!r} where f > 0".format(*classes.tolist())


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class KernelSolution(Solution):
    """The solution of a problem that has a multiplier α for each row.

    f(x) = Σ `dual_coef`ᵢ k(xᵢ, x) + b over the `support_vectors`, unless the penalty is ‖w‖₁.

    Attributes
    ----------
    kernel : Kernel
        The kernel, with any γ filled in.
    alpha : ndarray of shape (n,)
        The multipliers. If many are optimal, these are a vertex of that set, and so are sparse.
    b_interval : (float, float)
        The least and the greatest optimal intercept. `b` is the midpoint.
    decision_values, slack : ndarray of shape (n,)
        f(xᵢ) and ξᵢ on the training rows.
    support : ndarray of int, of shape (n_support,)
        The rows whose α is not 0.
    at_bound : ndarray of int
        The rows whose α has reached its cap.
    dual_coef : ndarray of shape (n_support,)
        Their coefficients in f.
    variables, multipliers : mapping from str to ndarray, or None
        For a formulation of your own, the value of each variable and the multiplier of each
        constraint, by name.

    Examples
    --------
    >>> solution = cs.HardMargin([0, 1, 3, 5], [0, 0, 1, 1]).solve()
    >>> solution.support, solution.dual_coef.round(6)
    (array([1, 2]), array([-0.5,  0.5]))
    """

    kernel: Kernel
    alpha: Floats
    b_interval: tuple[float, float]
    slack: Floats
    decision_values: Floats
    support: Indices
    at_bound: Indices
    _support_vectors: Deferred[Matrix]
    dual_coef: Floats
    variables: Mapping[str, Floats] | None = None
    multipliers: Mapping[str, Floats] | None = None
    _has_cap: bool = True  # a hard margin and a squared loss put no upper bound on α

    @cached_property
    def support_vectors(self) -> Matrix:
        """The rows of X in `support`, of shape (n_support, d)."""
        # They are copied only now, since those of a precomputed kernel are most of its matrix.
        return frozen(self._support_vectors.value)

    def decision_function(self, Z: MatrixLike) -> Floats:
        """Evaluate f at new points.

        Parameters
        ----------
        Z : array-like or sparse matrix of shape (m, d)
            The new points, one in each row.

        Returns
        -------
        ndarray of shape (m,)
        """
        return self.predictor(Z)

    def summary(self) -> dict[str, Any]:
        return super().summary() | {
            "b_interval": list(self.b_interval),
            "alpha": self.alpha.tolist(),
            "support": self.support.tolist(),
            "n_support": len(self.support),
            "n_at_bound": len(self.at_bound),
        }

    def _support_row(self) -> tuple[str, str]:
        if self.provenance.raw:
            return "support vectors", f"{len(self.support)} with α > 0, however small"
        if not self._has_cap:
            return "support vectors", str(len(self.support))
        return "support vectors", f"{len(self.support)}, {len(self.at_bound)} of them at the bound"

    def _coefficient_rows(self) -> list[tuple[str, str]]:
        (low, high), b = self.b_interval, f"{self.b + 0.0:.10g}"
        is_exact = self.certificate.optimal and not self.provenance.raw
        if is_exact and high - low > 1e-12 * (1 + abs(self.b)):
            b += f" (any b from {low:.10g} to {high:.10g} is as good)"
        return [*self._weight_rows(), ("b", b), *self._function_rows()]

    @property
    def _known_points(self) -> Matrix | None:
        return self.support_vectors if self.sample.points is None else self.sample.points


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ClassifierSolution(KernelSolution):
    """The solution of a classifier: f(x) = Σ αᵢyᵢk(xᵢ, x) + b, so `dual_coef` holds yᵢαᵢ.

    Attributes
    ----------
    classes : ndarray of shape (2,)
        The sorted labels, of which the second is predicted where f > 0.
    rho : float
        The edges of the margin are at f = ±ρ. It is 1 unless it is a variable of the problem.
    margin : float
        The distance from the boundary to either edge, ρ/‖w‖.

    Examples
    --------
    >>> solution = cs.HardMargin([0, 1, 5], ["a", "a", "b"]).solve()
    >>> round(solution.margin, 6), solution.roles.tolist()
    (2.0, ['outside', 'on margin', 'on margin'])
    """

    classes: Targets
    rho: float
    margin: float

    @property
    def roles(self) -> NDArray[np.str_]:
        """For each row: "outside", "on margin", "inside" or "misclassified"."""
        return np.asarray(self.certificate.roles)

    def _predictions(self, values: Floats) -> Targets:
        return self.classes.take(values > 0)

    def summary(self) -> dict[str, Any]:
        return super().summary() | {
            "rho": self.rho,
            "margin": self.margin,
            "classes": self.classes.tolist(),
            "roles": self._role_counts(),
        }

    def _role_counts(self) -> dict[str, int]:
        return {role: int(np.sum(self.roles == role)) for role in ROLES}

    def _report_rows(self) -> list[tuple[str, str]]:
        points = "{} outside the margin, {} on it, {} inside it, {} misclassified"
        rows = [
            self._support_row(),
            ("points", points.format(*self._role_counts().values())),
            *self._coefficient_rows(),
        ]
        if self.rho != 1:
            rows.append(("ρ", f"{self.rho:.10g}"))
        return [*rows, ("margin", f"{self.margin:.6g}"), classes_row(self.classes)]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class HullsSolution(ClassifierSolution):
    """The solution of `NearestHulls`.

    α weighs the rows of each class to give its nearest point, and w is the difference of the two.

    Attributes
    ----------
    distance : float
        The distance between the hulls.
    points : ndarray of shape (2, n_features) or None
        The nearest point of each of the `classes`, in explicit features. None where `w` is.
    caps : ndarray of shape (n,)
        The upper bound on each α.

    Examples
    --------
    >>> solution = cs.NearestHulls([[0, -1], [0, 1], [3, 0]], [0, 0, 1]).solve()
    >>> solution.alpha.round(6), round(solution.distance, 6)
    (array([0.5, 0.5, 1. ]), 3.0)
    """

    distance: float
    points: Floats | None
    caps: Floats

    def summary(self) -> dict[str, Any]:
        points = None if self.points is None else self.points.tolist()
        return super().summary() | {"distance": self.distance, "points": points}

    def _report_rows(self) -> list[tuple[str, str]]:
        return [("distance", f"{self.distance:.10g}"), *super()._report_rows()]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RegressorSolution(KernelSolution):
    """The solution of a kernel regression: f(x) = Σ αᵢk(xᵢ, x) + b.

    α is positive on the rows whose target is above f.

    Attributes
    ----------
    residuals : ndarray of shape (n,)
        f(xᵢ) − tᵢ.
    rmse : float
        Their weighted root mean square.
    epsilon : float or None
        Half the width of the tube, if there is one. `slack` is how far a target lies outside it.

    Examples
    --------
    >>> solution = cs.EpsilonSVR([0, 2], [0, 3], epsilon=0.5).solve()
    >>> solution.residuals.round(6), solution.epsilon
    (array([ 0.5, -0.5]), 0.5)
    """

    residuals: Floats
    rmse: float
    epsilon: float | None

    def summary(self) -> dict[str, Any]:
        return super().summary() | {"rmse": self.rmse, "epsilon": self.epsilon}

    def _report_rows(self) -> list[tuple[str, str]]:
        tube = [] if self.epsilon is None else [self._support_row(), ("ε", f"{self.epsilon:.10g}")]
        return [("RMSE", f"{self.rmse:.6g}"), *tube, *self._coefficient_rows()]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class OneClassSolution(KernelSolution):
    """The solution of `OneClass`: f(x) = Σ αᵢk(xᵢ, x) − ρ, which is negative on an outlier.

    `predict` gives 1 for a point that is inside or on the boundary, and −1 for an outlier.

    Attributes
    ----------
    rho : float
        The level ρ, which is −b.

    Examples
    --------
    >>> solution = cs.OneClass([1, 5, 6, 7], nu=0.4).solve()
    >>> solution.outliers
    array([0])
    """

    @property
    def rho(self) -> float:
        return -self.b

    @property
    def outliers(self) -> Indices:
        """The rows of X that `predict` gives −1."""
        return np.flatnonzero(self.is_outside(self.decision_values))

    @property
    def _labels(self) -> Targets:
        return np.array([-1, 1])

    def _predictions(self, values: Floats) -> Targets:
        return np.where(self.is_outside(values), -1, 1)

    @property
    def threshold(self) -> float:
        # A point on the boundary is inside, though rounding may have moved it.
        return -ON_BOUNDARY * abs(self.rho)

    def is_outside(self, values: Floats) -> NDArray[np.bool_]:
        return values < self.threshold

    def summary(self) -> dict[str, Any]:
        return super().summary() | {"rho": self.rho, "outliers": self.outliers.tolist()}

    def _report_rows(self) -> list[tuple[str, str]]:
        outliers = f"{len(self.outliers)} of {len(self.alpha)} points"
        return [self._support_row(), ("outliers", outliers), *self._coefficient_rows()]
