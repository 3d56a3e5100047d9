"""What a certificate says."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from convexsvm.display import Report, Reported, Table
from convexsvm.stored import stored

Verdict = Literal["optimal", "infeasible", "suboptimal", "not certified"]

DEFAULT_TOL = 1e-9

# A small gap alone can hide wrong decision values, so each point's residuals are limited too.
RESIDUAL_TO_GAP = 100.0

# A soft margin that is missed by less than this is not charged for, however large C is.
FORGIVEN_MISS = 1e-12

_ROUNDED_SUM = 1e-13  # no tolerance can ask a sum of floats to be closer to its target than this

TOLERANCE_TOO_TIGHT = "The tolerance is below what rounding in float64 allows here. Loosen tol."


@stored
@dataclass(frozen=True, eq=False)
class Certificate(Reported):
    """lower ≤ optimum ≤ upper, and a verdict on the answer that gave these bounds.

    The lower bound is the dual objective at a feasible α, and the upper one the primal objective at
    a feasible (w, b). Both are computed from the data, with their rounding allowed for.

    Attributes
    ----------
    lower, upper : float
        The bounds on the optimal objective.
    relative_gap : float
        Their difference over the larger of their sizes.
    residuals : mapping of str to float
        The KKT residuals by kind, such as "box", "stationarity" and "complementarity".
    tol : float
        The tolerance that the answer was judged at.
    verdict : str
        "infeasible" if the answer breaks a constraint by more than `tol`. "optimal" if the gap is
        within `tol` and no residual exceeds 100·`tol`. "suboptimal" if the gap exceeds `tol` by
        more than rounding explains. Otherwise "not certified".
    rounding : float
        The part of the relative gap that is allowance for rounding error.
    repair : float
        How far α was moved to make it feasible, relative to its largest entry.
    stretch : float
        The factor on (w, b) that gave the upper bound.
    roles : str array of shape (n,), or None
        Where each point of a classifier lies: "outside", "on margin", "inside" or "misclassified".
    precision : str
        The numbers in which the data were evaluated.

    Examples
    --------
    >>> certificate = cs.SoftMargin([0, 1, 3, 4], [0, 0, 1, 1], C=10).solve().certificate
    >>> certificate.verdict, certificate.lower <= 0.5 <= certificate.upper
    ('optimal', True)
    >>> certificate.roles.tolist()
    ['outside', 'on margin', 'on margin', 'outside']
    """

    lower: float
    upper: float
    relative_gap: float
    residuals: Mapping[str, float]
    tol: float
    verdict: Verdict
    rounding: float
    repair: float = 0.0
    stretch: float = 1.0
    roles: NDArray[np.str_] | None = None
    precision: str = "float64"
    _name: ClassVar[str] = "Certificate"

    @property
    def optimal(self) -> bool:
        """Whether the verdict is "optimal"."""
        return self.verdict == "optimal"

    @property
    def largest_residual(self) -> float:
        """The largest of the KKT `residuals`."""
        return float(np.max(list(self.residuals.values())))

    def __repr__(self) -> str:
        return f"<{self._name}: {self.verdict}, relative gap {self.relative_gap:.1e}>"

    def summary(self) -> dict[str, Any]:
        """The main figures as plain numbers, lists and text."""
        names = ("optimal", "verdict", "lower", "upper", "relative_gap", "precision")
        return {name: getattr(self, name) for name in names} | {"residuals": dict(self.residuals)}

    def _report(self) -> Report:
        return [Table(f"{self._name}: {self.verdict} at tolerance {self.tol:g}", self._rows())]

    def _rows(self) -> list[tuple[str, str]]:
        return [
            ("lower bound", f"{self.lower:.16g}"),
            ("upper bound", f"{self.upper:.16g}"),
            ("relative gap", f"{self.relative_gap:.1e}"),
            *((f"KKT {kind}", f"{size:.1e}") for kind, size in self.residuals.items()),
            ("precision", self.precision),
        ]


def judge(
    relative_gap: float,
    residuals: Mapping[str, float],
    tol: float,
    *,
    infeasibility: float = 0.0,
    proved_excess: float = 0.0,
) -> Verdict:
    """The verdict of a `Certificate`.

    `infeasibility` is the largest residual of a constraint. `proved_excess` is a lower bound on the
    relative gap that exact arithmetic would find.
    """
    if infeasibility > max(tol, _ROUNDED_SUM):
        return "infeasible"
    limit = RESIDUAL_TO_GAP * tol
    if 0 <= relative_gap <= tol and all(size <= limit for size in residuals.values()):
        return "optimal"
    return "suboptimal" if proved_excess > tol else "not certified"
