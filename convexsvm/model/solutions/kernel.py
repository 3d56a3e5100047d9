"""What the formulations with a dual variable for each row return."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from convexsvm.certificate.roles import ROLES
from convexsvm.features.kernels.base import Kernel
from convexsvm.model.solutions.base import Solution
from convexsvm.numerics.arrays import Floats, Indices, Matrix

ON_BOUNDARY = 1e-10  # relative to ρ


def classes_row(classes: NDArray[Any]) -> tuple[str, str]:
    return "classes", "{!r} where f ≤ 0, {!r} where f > 0".format(*classes.tolist())


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class KernelSolution(Solution):
    """f(x) = Σ `dual_coef`ᵢ k(xᵢ, x) + b over the `support_vectors`, unless the penalty is ‖w‖₁.

    `alpha`, `slack` and `decision_values` have an entry for each row of X. `support` lists the rows
    whose α is not 0, and `at_bound` those whose α has reached its cap. `w` is in the kernel's
    explicit features, or None if those are infinite or too many. Every b in `b_interval` is
    optimal, and `b` is its midpoint.
    """

    kernel: Kernel
    alpha: Floats
    b_interval: tuple[float, float]
    slack: Floats
    decision_values: Floats
    support: Indices
    at_bound: Indices
    support_vectors: Matrix
    dual_coef: Floats

    def decision_function(self, Z: Any) -> Floats:
        """f for each row of Z."""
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
        return "support vectors", f"{len(self.support)}, {len(self.at_bound)} of them at the bound"

    def _coefficient_rows(self) -> list[tuple[str, str]]:
        (low, high), b = self.b_interval, f"{self.b + 0.0:.10g}"
        is_exact = self.certificate.optimal and not self.provenance.raw
        if is_exact and high - low > 1e-12 * (1 + abs(self.b)):
            b += f" (any b from {low:.10g} to {high:.10g} is as good)"
        return [*self._weight_rows(), ("b", b)]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ClassifierSolution(KernelSolution):
    """f(x) = Σ αᵢyᵢk(xᵢ, x) + b, and the greater of the two `classes` where f > 0.

    The edges of the margin are at f = ±`rho`, which is 1 unless it is a variable of the problem.
    `margin` is their distance from the boundary, ρ/‖w‖. `dual_coef` holds yα.
    """

    classes: NDArray[Any]
    rho: float
    margin: float

    @property
    def roles(self) -> NDArray[np.str_]:
        """For each row: "outside", "on margin", "inside" or "misclassified"."""
        return np.asarray(self.certificate.roles)

    def predict(self, Z: Any) -> NDArray[Any]:
        return self.classes.take(self.decision_function(Z) > 0)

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
        return [
            self._support_row(),
            ("points", points.format(*self._role_counts().values())),
            *self._coefficient_rows(),
            *[("ρ", f"{self.rho:.10g}")] * (self.rho != 1),
            ("margin", f"{self.margin:.6g}"),
            classes_row(self.classes),
        ]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class HullsSolution(ClassifierSolution):
    """α weighs each class to its nearest point, and w is the difference of the two.

    `points` has a row for each of the `classes`, in explicit features, or is None where `w` is.
    `caps` holds the bound on each α.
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
    """f(x) = Σ αᵢk(xᵢ, x) + b, where α is positive on the rows whose target is above f.

    `residuals` are f(xᵢ) − tᵢ, and `rmse` their weighted root mean square. `epsilon` is the half
    width of the tube, or None if there is none, and `slack` how far a target lies outside it.
    """

    residuals: Floats
    rmse: float
    epsilon: float | None

    def predict(self, Z: Any) -> Floats:
        return self.predictor(Z)

    def summary(self) -> dict[str, Any]:
        return super().summary() | {"rmse": self.rmse, "epsilon": self.epsilon}

    def _report_rows(self) -> list[tuple[str, str]]:
        tube = [] if self.epsilon is None else [self._support_row(), ("ε", f"{self.epsilon:.10g}")]
        return [("RMSE", f"{self.rmse:.6g}"), *tube, *self._coefficient_rows()]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class OneClassSolution(KernelSolution):
    """f(x) = Σ αᵢk(xᵢ, x) − ρ, which is negative on an outlier. `b` is −ρ."""

    @property
    def rho(self) -> float:
        return -self.b

    @property
    def outliers(self) -> Indices:
        """The rows of X that `predict` gives −1."""
        return np.flatnonzero(self.is_outside(self.decision_values))

    def predict(self, Z: Any) -> NDArray[Any]:
        """1 for a point that is inside or on the boundary, and −1 for an outlier."""
        return np.where(self.is_outside(self.decision_function(Z)), -1, 1)

    def is_outside(self, values: Floats) -> NDArray[np.bool_]:
        return values < -ON_BOUNDARY * abs(self.rho)

    def summary(self) -> dict[str, Any]:
        return super().summary() | {"rho": self.rho, "outliers": self.outliers.tolist()}

    def _report_rows(self) -> list[tuple[str, str]]:
        outliers = f"{len(self.outliers)} of {len(self.alpha)} points"
        return [self._support_row(), ("outliers", outliers), *self._coefficient_rows()]
