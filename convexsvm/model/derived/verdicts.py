"""What a point of a program and a point of its derived dual come to."""

from collections.abc import Mapping
from dataclasses import dataclass

import cvxpy as cp
import numpy as np

from convexsvm.certificate.conic_kkt import ESTIMATES, KKTCheck
from convexsvm.certificate.failures import Failure
from convexsvm.certificate.program_report import ProgramCertificate
from convexsvm.certificate.report import judge
from convexsvm.duality.deriving.dual import LagrangianDual
from convexsvm.duality.deriving.naming import UniqueNames, atom_name
from convexsvm.duality.deriving.shares import gap_shares
from convexsvm.numerics.deferred import Deferred
from convexsvm.numerics.rationals import floats
from convexsvm.verification.programs.feasible import FeasibleBound

_RESTS_ON = (
    "One bound is the objective at a feasible point of the primal, and the other at a feasible "
    "point of its derived dual"
)
_NEAR_ZERO = (
    "The optimum may be 0, so the gap is measured in absolute terms, not relative to the optimum."
)
_SOLVERS_NOISE = 1e-2  # a violation up to which a tighter solve is the likely mend


@dataclass(frozen=True)
class Points:
    """The `primal` and the `dual` point, each with what it proves.

    If the dual point `is_best`, any gap is the answer's own fault. One that `is_judged` is part of
    the answer.
    """

    derived: LagrangianDual
    constraints: Mapping[str, cp.Constraint]
    primal: FeasibleBound
    dual: FeasibleBound
    is_best: bool
    is_judged: bool

    def certificate(self, tol: float, *, rigorous: bool) -> ProgramCertificate:
        primal, dual, sense = self.primal, self.dual, self.derived.sense
        lower, upper = (dual.bound, primal.bound)[::sense]
        may_be_zero = self._may_be_zero(dual.bound, tol)
        scale = _scale(lower, upper, may_be_zero)
        gap, rounding = (upper - lower) / scale, (primal.error + dual.error) / scale
        # An answer that is infeasible by a hair may have an objective beyond the bounds.
        outside = max(lower - primal.value, primal.value - upper, 0) / scale
        # Where a row's terms are all but 0, as in x = 0, a solver's noise is all of them.
        violation = primal.beyond_noise if gap + outside <= tol else primal.violation
        residuals = {"feasibility": violation}
        if self.is_judged:
            residuals["multipliers"] = dual.violation
        excess = sense * (primal.value - dual.value) / scale - rounding
        verdict = judge(
            gap + outside if gap >= 0 else np.inf,
            residuals,
            tol,
            infeasibility=max(residuals.values()),
            proved_excess=excess if self.is_best else 0,
        )

        how = ", in exact arithmetic." if rigorous else ", with rounding allowed for."
        sentences = [*self._breaches(residuals, tol), _RESTS_ON + how]
        values = {key: floats(each) for key, each in (primal.values | dual.values).items()}
        unique, variables = UniqueNames(), self.derived.primal.variables()
        return ProgramCertificate(
            lower=lower,
            upper=upper,
            relative_gap=gap,
            residuals=residuals,
            tol=tol,
            verdict=verdict,
            rounding=rounding,
            repair=primal.moved,
            precision="exact rationals" if rigorous else "float64",
            point={unique(each.name()): values[each.id] for each in variables},
            gaps=gap_shares(self.derived, values, upper - lower),
            findings=self._findings(residuals, tol),
            checks=" ".join([*sentences, _NEAR_ZERO] if may_be_zero else sentences),
        )

    def kkt_check(self, tol: float) -> KKTCheck:
        primal, dual = self.primal, self.dual
        lower, upper = sorted([dual.value, primal.value])
        gap = np.inf
        if dual.violation <= tol and np.isfinite([lower, upper]).all():
            gap = (upper - lower) / _scale(lower, upper, abs(dual.value) <= tol / 1000)
        residuals = {"feasibility": primal.violation, "multipliers": dual.violation}
        side, failed = ("dual", dual) if np.isfinite(primal.bound) else ("primal", primal)
        is_short = (
            self.is_best and gap < np.inf and self.derived.sense * (primal.value - dual.value) > 0
        )
        sentences = [
            *self._breaches(residuals, tol),
            "This is a KKT check (of the Karush–Kuhn–Tucker conditions), since no feasible point "
            f"of the {side} was found.",
            failed.reason,
            ESTIMATES,
        ]
        excess = gap if is_short else 0
        return KKTCheck(
            lower=lower,
            upper=upper,
            relative_gap=gap,
            residuals=residuals,
            tol=tol,
            verdict=judge(
                gap, residuals, tol, infeasibility=primal.violation, proved_excess=excess
            ),
            rounding=0.0,
            findings=self._findings(residuals, tol),
            checks=" ".join(sentences),
        )

    def _may_be_zero(self, dual_bound: float, tol: float) -> bool:
        """Beside an optimum of 0, any gap at all would be a relative one of 1."""
        return -tol / 1000 <= self.derived.sense * dual_bound <= 0

    def _findings(
        self, residuals: Mapping[str, float], tol: float
    ) -> Deferred[tuple[Failure, ...]] | None:
        """The constraint that the answer breaks the most, for the opening of the report."""
        if not residuals["feasibility"] > tol:
            return None
        clause = f"it breaks {_culprit(self.primal, self.constraints)}"
        return Deferred(lambda: (Failure(clause, is_constraint=True, rows=None),))

    def _breaches(self, residuals: Mapping[str, float], tol: float) -> list[str]:
        """Sentences on the constraints that the answer breaks the most, if it breaks any."""
        sentences = []
        if (violation := residuals["feasibility"]) > tol:
            culprit = _culprit(self.primal, self.constraints)
            sentences.append(
                f"The answer breaks {culprit}, by {violation:.1e} relative to the size of its "
                "terms."
            )
            if violation < _SOLVERS_NOISE and np.isfinite(self.primal.bound):
                sentences.append("The problem itself is feasible: solve it to a tighter tolerance.")
        if self.is_judged and residuals["multipliers"] > tol:
            culprit = _culprit(self.dual, self.derived.constraints)
            sentences.append(f"Its multipliers break {culprit} of the derived dual.")
        return sentences


def _scale(lower: float, upper: float, may_be_zero: bool) -> float:
    """What the gap is relative to."""
    size = max(abs(lower), abs(upper))
    return max(size, 1.0) if may_be_zero else size or 1.0


def _culprit(point: FeasibleBound, constraints: Mapping[str, cp.Constraint]) -> str:
    if names := [name for name, each in constraints.items() if each is point.violated]:
        return f"the constraint {names[0]!r}"
    if isinstance(point.violated, cp.Variable):
        return f"the declaration of the variable {point.violated.name()}"
    if isinstance(point.violated, cp.Expression):
        return f"the domain of {atom_name(point.violated)}"
    return "a constraint"
