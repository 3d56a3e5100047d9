"""The certificate of a point of a `Composite`."""

from dataclasses import dataclass

import numpy as np

from convexsvm.certificate.bounds import Bound
from convexsvm.certificate.composite.balancing import balanced
from convexsvm.certificate.composite.clearing import cleared, nominal_objective, within_own_bounds
from convexsvm.certificate.composite.dual import Dual
from convexsvm.certificate.composite.kkt import CONSTRAINTS, Units, kkt_residuals, units_at
from convexsvm.certificate.composite.primal import Primal
from convexsvm.certificate.composite.rows import Rows
from convexsvm.certificate.duality_gap import Gap, gap_between
from convexsvm.certificate.report import FORGIVEN_MISS, RESIDUAL_TO_GAP, Certificate, judge
from convexsvm.duality.composite import Composite, CompositeModel, CompositePoint
from convexsvm.features.base import Features
from convexsvm.numerics.arithmetic import Enclosure
from convexsvm.numerics.arrays import Floats, largest
from convexsvm.numerics.rationals import float_above, float_below, fraction

_NEAR = 1e-8  # of its unit, the residual of a row that a solver meant to be at its kink
_ALLOWANCE = 1 / 64  # of the gap that `tol` allows, for each shortcut in the lower bound


@dataclass(frozen=True, eq=False)
class CompositeAssessment:
    """A certificate, and the point that it vouches for.

    Attributes
    ----------
    point : CompositePoint
        Its u is feasible. Its w and z were moved, if that was needed to meet the constraints.
    objective : float
        The statement's own objective there, which is between the bounds.
    primal, dual
        The two halves of the point, with all that was computed of them.
    given : Primal
        The w and z before any move.
    given_u : array of shape (m,)
        The multipliers before any repair.
    gap : float
        The difference of the bounds on P, which lacks the statement's factor.
    """

    point: CompositePoint
    certificate: Certificate
    objective: float
    primal: Primal
    dual: Dual
    given: Primal
    given_u: Floats
    gap: float

    @property
    def f(self) -> Floats:
        """The decision values F, with shape (N, k)."""
        return self.primal.F

    @property
    def beta(self) -> Floats:
        """Aᵀu, with shape (N, k)."""
        return self.dual.beta.value

    @property
    def squared_norm(self) -> float:
        """‖w‖² over all the outputs."""
        return max(self.primal.squared_norm[0], 0.0)


@np.errstate(all="ignore")
def assess_composite(
    terms: Composite, space: Features, point: CompositePoint, tol: float, *, as_given: bool = False
) -> CompositeAssessment:
    """Bound the optimum by P and D at feasible points near this one, and judge those.

    Parameters
    ----------
    space : Features
        The N points, in floats. They may be centred if the `terms` have a free origin.
    point : CompositePoint
        It need not be feasible.
    as_given : bool, default=False
        Whether the residuals are those of the point itself, and it pays for every margin that it
        misses by more than its last digits.
    """
    rows = Rows(terms, space)
    repaired = Dual(rows, rows.repaired(np.nan_to_num(point.u)))
    w = point.w.reshape(len(point.w), terms.outputs)
    given = primal = Primal.at(rows, *within_own_bounds(repaired, w, point.z))
    if as_given and not ((primal.w.value == w).all() and (primal.z.value == point.z).all()):
        given = Primal.at(rows, w, point.z)

    dual, below = _lower_bound(primal, repaired, tol)
    floor = rows.least_objective if not below.safe > rows.t.value[-1] else -np.inf
    if is_at_floor := floor > below.safe:
        below = Bound(floor, floor)
    units = units_at(primal)
    goal = below.safe + 0.9 * tol * _scale(primal, units, below.safe, below.at_best)
    primal = cleared(primal, dual, units, goal, FORGIVEN_MISS if as_given else _NEAR)

    scale = _scale(primal, units, below.safe, primal.bound.safe)
    gap = gap_between(below, primal.bound, scale)
    if not gap.relative <= tol:
        # Now it matters how much of the gap is only rounding, and the moves that it called for.
        nominal = min(nominal_objective(given, dual), primal.bound.value)
        gap = gap_between(below, Bound(nominal, primal.bound.safe), scale)
    elif is_at_floor:
        dual = _at_rest(dual)

    size = largest(point.u) or 1.0
    if as_given:
        outside = largest(point.u - repaired.u) / size
        residuals = {"box": outside, **kkt_residuals(given, repaired, units, tol)}
    else:
        residuals = {"box": 0.0, **kkt_residuals(primal, dual, units, tol)}
    certificate = certificate_of(rows, gap, residuals, tol, largest(dual.u - point.u) / size)
    objective = terms.factor * primal.bound.value
    return CompositeAssessment(
        CompositePoint(dual.u, primal.w.value, primal.z.value),
        certificate,
        float(np.clip(objective, certificate.lower, certificate.upper)),
        primal,
        dual,
        given,
        point.u,
        float(gap.absolute),
    )


def _lower_bound(primal: Primal, dual: Dual, tol: float) -> tuple[Dual, Bound]:
    """Feasible multipliers near these, and the bound that they give."""
    size = primal.ridge.size + abs(dual.enclosure.value @ primal.r.value)
    if not primal.rows.terms.has_ridge:  # and then u·r may be 0 whatever the losses are
        size = max(size, primal.size)
    allowance = _ALLOWANCE * tol * size
    dual, proof = balanced(dual, primal, allowance)
    bound = None if proof is None else proof.bound(primal, allowance)
    return dual, bound if bound is not None and bound.safe > -np.inf else Bound(-np.inf, -np.inf)


def _at_rest(dual: Dual) -> Dual:
    """The multipliers where every loss is 0. Those that share out a weight are left as they are."""
    partners = dual.around.partners
    return Dual(dual.rows, 0 * dual.u if partners is None else np.where(partners < 0, 0, dual.u))


def _scale(primal: Primal, units: Units, below: float, above: float) -> float:
    """What a gap is relative to.

    Beside an optimum of 0, any gap at all would be a relative one of 1. If the bounds allow 0, the
    scale is that of the terms that cancel, or a thousandth of what the cheapest term charges for a
    change of one unit in f. The latter counts for no more than 1.
    """
    if not -np.inf < below <= 0 <= above:
        return abs(below) if abs(below) < np.inf else 0.0
    missed = primal.rows.values(Enclosure(np.zeros(len(units.rows)), units.rows))
    prices = [each.size for each in missed if each.value < np.inf and each.size > 0]
    if primal.rows.terms.has_ridge and (longest := primal.rows.space.largest_product):
        prices.append(units.f * units.f / longest)
    return float(max(primal.size, min(min(prices, default=0.0) / 1000, 1.0)))


def certificate_of(
    rows: Rows, gap: Gap, residuals: dict[str, float], tol: float, repair: float
) -> Certificate:
    """The verdict, with the bounds on the statement's own objective."""
    factor = rows.terms.factor
    ends = [
        factor * end if factor == 1 or abs(end) == np.inf else fraction(factor) * fraction(end)
        for end in (gap.lower, gap.upper)
    ]
    below, above = ends if factor > 0 else ends[::-1]
    residuals = {
        kind: np.inf if np.isnan(size) else float(size) for kind, size in residuals.items()
    }
    infeasibility = max(residuals[kind] for kind in CONSTRAINTS)
    return Certificate(
        lower=float_below(below),
        upper=float_above(above),
        relative_gap=gap.relative,
        residuals=residuals,
        tol=tol,
        verdict=judge(
            gap.relative, residuals, tol, infeasibility=infeasibility, proved_excess=gap.proved
        ),
        rounding=gap.rounding,
        repair=repair,
        precision=rows.space.precision,
    )


def tighter_features(model: CompositeModel, assessment: CompositeAssessment) -> Features | None:
    """The same points with less rounding, if that may be all that is in the way."""
    certificate, primal = assessment.certificate, assessment.primal
    space, tol = primal.rows.space, certificate.tol
    if certificate.verdict != "not certified":
        return None
    unit, limit = units_at(primal).f, RESIDUAL_TO_GAP * tol
    if not certificate.largest_residual <= limit + 1e3 * largest(primal.values.error) / unit:
        return None
    if space.is_explicit:
        return model.data.held_features if space.is_large else None
    # The predictor stays in float64, so its own noise must be within the limit too.
    noise = max(largest(space.noise(np.ascontiguousarray(each))) for each in primal.w.value.T)
    finer = space.in_double_double() if noise <= limit * unit else None
    return None if finer is None or finer.precision == space.precision else finer
