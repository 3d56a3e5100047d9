"""What a certificate says."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from convexsvm.advice import Message
from convexsvm.certificate.failures import Failure
from convexsvm.display import Report, Reported, Table
from convexsvm.numerics.deferred import Deferred
from convexsvm.stored import stored

Verdict = Literal["optimal", "infeasible", "suboptimal", "not certified"]

DEFAULT_TOL = 1e-9

# A small gap alone can hide wrong decision values, so each point's residuals are limited too.
RESIDUAL_TO_GAP = 100.0

# A soft margin that is missed by less than this is not charged for, however large C is.
FORGIVEN_MISS = 1e-12

_ROUNDED_SUM = 1e-13  # no tolerance can ask a sum of floats to be closer to its target than this

TOLERANCE_TOO_TIGHT = "The tolerance is below what rounding in float64 allows here. Loosen tol."

_MOST_FAILURES = 4
_OPENINGS = {
    "optimal": "The answer is optimal",
    "infeasible": "The answer is infeasible",
    "suboptimal": "The answer is not optimal",
    "not certified": "The answer could not be certified",
}
_CONDITIONS = {
    "box": "bounds on α",
    "balance": "equalities on α",
    "margin": "hard constraints on f",
    "feasibility": "constraints",
    "multipliers": "constraints of the dual",
    "stationarity": "stationarity in w",
    "complementarity": "complementary slackness",
    "objective": "claimed objective",
    "orthogonality": "normal equations",
    "rounding": "rounding in the objective",
}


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
        By how much each KKT (Karush–Kuhn–Tucker) condition is missed. The keys are such as "box",
        "stationarity" and "complementarity".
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
    findings: Deferred[tuple[Failure, ...]] | None = None
    rounded_reason: str | None = None  # for the verdict, if the answer was judged by its decimals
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

    @property
    def failures(self) -> tuple[Failure, ...]:
        # The KKT conditions that the answer is known to fail, with the constraints first.
        return () if self.optimal or self.findings is None else self.findings.value

    @property
    def is_checked_by_row(self) -> bool:
        # Whether the `failures` name every row that fails. Least squares has no condition on one.
        if self.optimal or "orthogonality" in self.residuals:
            return True
        return self.findings is not None and all(each.rows is not None for each in self.failures)

    @property
    def headline(self) -> str:
        """The verdict and its main reason, in one sentence."""
        return Message(_OPENINGS[self.verdict], ": ", main_reason(self), ".")

    def _reasons(self) -> list[str]:
        """Clauses that say why the verdict is what it is. There is at least one."""
        if self.optimal:
            return [self._why_optimal()]
        failures = [each for each in self.failures if each.is_constraint or self._blames_alpha]
        return list(dict.fromkeys(map(self._clause, failures[:_MOST_FAILURES]))) or [
            self._by_figures()
        ]

    @property
    def _blames_alpha(self) -> bool:
        """Whether to tell of the conditions that tie α to f. A broken constraint matters more."""
        return self.verdict != "infeasible"

    def _clause(self, failure: Failure) -> str:
        return failure.clause()

    def _why_optimal(self) -> str:
        if self.lower <= 0 <= self.upper:
            return "the optimal objective is 0, to within the tolerance"
        digits, closeness = (10, "") if self.relative_gap < 1e-10 else (6, "about ")
        return f"the optimal objective is {closeness}{(self.lower + self.upper) / 2:.{digits}g}"

    def _by_figures(self) -> str:
        """The reason, where no one condition is known to fail."""
        gap, limit = self.relative_gap, RESIDUAL_TO_GAP * self.tol
        if self.verdict == "infeasible":
            return "it breaks a constraint"
        if not gap < np.inf:
            return "it gives no finite bound on the optimum"
        if gap <= self.tol and not self.largest_residual <= limit:
            return f"the gap is small enough, but a KKT condition is missed by more than {limit:g}"
        if gap <= self.tol:
            return "rounding error leaves it open whether it is optimal"
        excess = f"its relative gap of {gap:.1e} is above the tolerance {self.tol:g}"
        if self.verdict == "suboptimal":
            return excess
        return f"{excess}, and that may not be the answer's fault"

    def _report(self) -> Report:
        others = [Message("Also, ", each, ".") for each in self._reasons()[1:]]
        return [self.headline, *others, *self._remarks(), *self._figures()]

    def _remarks(self) -> Report:
        """What stands between the opening sentences and the figures."""
        return []

    def _figures(self) -> Report:
        misses = [
            (_CONDITIONS.get(kind, kind), f"{self.residuals[kind]:.1e}")
            for kind in self._shown_residuals()
        ]
        tables = [
            Table(f"{self._name}: {self.verdict} at tolerance {self.tol:g}", self._rows()),
            Table("By how much the KKT (Karush–Kuhn–Tucker) conditions are missed", misses),
        ]
        return [each for each in tables if each.rows]

    def _shown_residuals(self) -> list[str]:
        return list(self.residuals)

    def _rows(self) -> list[tuple[str, str]]:
        return [
            ("lower bound", f"{self.lower:.16g}"),
            ("upper bound", f"{self.upper:.16g}"),
            ("relative gap", f"{self.relative_gap:.1e}"),
            ("computed in", self.precision),
        ]


def main_reason(certificate: Certificate) -> str:
    """The clause that says why the verdict is what it is."""
    return certificate.rounded_reason or certificate._reasons()[0]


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
