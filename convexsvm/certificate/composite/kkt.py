"""The KKT conditions of a composite, each as the amount by which its worst row misses it.

box               u is in the domain of the conjugate, relative to the largest |uⱼ|
balance           the dual's equalities, relative to the sizes of their terms
feasibility       the hard constraints on w and z
stationarity      w = Φᵀβ + Dᵀu, as a difference in decision values
complementarity   uⱼ is a subgradient of its loss at rⱼ
"""

from typing import NamedTuple

import numpy as np

from convexsvm.certificate.composite.balancing import equality_sizes
from convexsvm.certificate.composite.dual import Dual
from convexsvm.certificate.composite.primal import Primal, values_of
from convexsvm.certificate.composite.slopes import entries_of, slopes
from convexsvm.certificate.report import RESIDUAL_TO_GAP
from convexsvm.certificate.residuals import LAST_BITS
from convexsvm.numerics.arrays import Floats, largest, length
from convexsvm.numerics.enclosures import exactly

CONSTRAINTS = "box", "balance", "feasibility"  # the residuals that make an answer infeasible
_COARSE = 1e-5  # in units of f: more than the last bits of u should be trusted to explain
_MOST_ENTRIES = 2_000_000
_SAMPLE = 1_000


class Units(NamedTuple):
    """What a decision value is measured by, and each row. `reach` is each row's Σ|Aᵢⱼ|."""

    f: float
    rows: Floats
    reach: Floats


def units_at(primal: Primal) -> Units:
    """The unit of f is its own spread, or the typical residual that a constant f would leave."""
    rows, F = primal.rows, primal.F
    listed = np.zeros(rows.of_z.stop)
    listed[rows.of_F] = 1
    reach = (rows.forward.sizes @ listed)[:-1]
    level, misfit = F.mean(), 0.0
    if len(sample := np.flatnonzero(reach)):
        sample = sample[:: 1 + len(sample) // _SAMPLE]
        misses = rows.t.value[sample] - level * (rows.forward.matrix[sample] @ listed)
        misfit = np.mean(np.abs(misses) / reach[sample])
    unit = float(max(np.abs(F - level).mean(), misfit, 1e-4 * largest(F))) or 1.0

    listed[rows.of_F], listed[rows.of_z] = unit, max(unit, largest(primal.z.value))
    if rows.terms.residuals.D.nnz:
        longest = np.sqrt(rows.space.largest_product) or 1.0
        listed[rows.of_w] = max(unit / longest, largest(primal.w.value))
    sizes = (rows.forward.sizes @ listed)[:-1]
    return Units(unit, np.where(sizes > 0, sizes, unit), reach)


def kkt_residuals(primal: Primal, dual: Dual, units: Units, tol: float) -> dict[str, float]:
    """All but "box". One that is well within its limit may be only a rough bound."""
    return {
        "balance": _balance(dual),
        "feasibility": largest(infeasibility(primal, dual, units)),
        "stationarity": _stationarity(primal, dual, units, tol),
        "complementarity": largest(complementarity(primal, dual, units, tol)),
    }


def infeasibility(primal: Primal, dual: Dual, units: Units) -> Floats:
    """By how much each row misses its hard constraint, if it has one."""
    (gradient, error), around = dual.gradient(primal), dual.around
    is_hard = np.isinf(np.where(gradient > 0, around.above, around.below)) & (
        around.curvatures == 0
    )
    return np.where(is_hard, np.maximum(np.abs(gradient) - error, 0) / units.rows, 0)


def _balance(dual: Dual) -> float:
    value, error = dual.imbalance
    misses = np.maximum(np.abs(value) - error, 0)
    if not misses.any():
        return 0.0
    # Multipliers that are all but 0 are measured by the others.
    sizes = np.abs(dual.enclosure.value)
    sizes[:-1] += sizes[:-1].mean() if dual.rows.count else 0
    return largest(misses[misses != 0] / equality_sizes(dual, sizes)[misses != 0])


def _stationarity(primal: Primal, dual: Dual, units: Units, tol: float) -> float:
    """A rough bound is kept if it is within `tol`. What the last bits of u explain is waived."""
    rows, space = primal.rows, primal.rows.space
    if not rows.terms.has_ridge:
        return 0.0
    difference = primal.w.value - dual.v.value

    def roughly(vectors: Floats) -> float:
        if space.is_explicit:
            return float(length(vectors) * np.sqrt(space.largest_product) / units.f)
        return float(np.abs(vectors).sum(axis=0).max() * space.largest_product / units.f)

    misses = np.maximum(np.abs(difference) - dual.v.error, 0)
    if not (rough := roughly(misses)) > tol and not roughly(dual.v.error) > _COARSE:
        return rough
    waived = LAST_BITS * dual.sizes(np.append(dual.grain, 1))[0]
    is_coarse = space.is_explicit and roughly(waived + dual.v.error) > _COARSE
    if is_coarse and not (rest := roughly(_across_the_face(primal, dual))) <= _COARSE:
        return rest
    misses = np.maximum(misses - waived, 0)
    if not (rough := roughly(misses)) > tol:
        return rough
    if space.is_large and not space.is_explicit:
        # A stretch of w moves every coefficient, but its values need no new pass over the kernel.
        w, values = primal.w.value, primal.values
        stretch = float(np.vdot(difference, w) / (np.vdot(w, w) or 1.0))
        of_stretch = abs(stretch) * largest(np.abs(values.value) + values.error) / units.f
        if (bound := of_stretch + roughly(difference - stretch * w)) <= RESIDUAL_TO_GAP * tol / 4:
            return min(bound, rough)
    # In an expansion, what is waived of one coefficient may be needed to cancel another.
    unexplained = np.sign(difference) * misses if space.is_explicit else difference
    shifts = values_of(space, exactly(unexplained)).value
    if rows.terms.has_free_origin:
        shifts = shifts - shifts.mean(axis=0)
    return min(largest(shifts) / units.f, rough)


def _across_the_face(primal: Primal, dual: Dual) -> Floats:
    """The part of w − v that no change in the multipliers that have room would make up for.

    With a huge C their last bits are worth more than w itself. But they move v only in the span of
    their own rows, and across that span it is the ridge alone that decides w.
    """
    rows, room = dual.rows, np.minimum(dual.around.below, dual.around.above)
    difference = (primal.w.value - dual.v.value).ravel()
    movers = np.flatnonzero(room > LAST_BITS * dual.grain)
    if len(movers) * len(difference) > _MOST_ENTRIES:
        return np.zeros(1)
    entries = entries_of(rows, movers, dual.around.partners)
    both = slopes(rows, entries, len(movers), np.arange(len(difference))).value
    of_w, of_z = both[:, : len(difference)], both[:, len(difference) :]
    # The equalities must hold too, so they weigh far more.
    weights = 1e4 * np.linalg.norm(of_w) / np.maximum(np.linalg.norm(of_z, axis=0), 1e-300)
    weights[~of_z.any(axis=0)] = 0
    matrix = np.hstack([of_w, of_z * weights]).T
    rest = np.append(difference, -weights * dual.imbalance.value)
    if not (np.isfinite(matrix).all() and np.isfinite(rest).all()):
        return np.full(1, np.inf)
    for _ in range(2):
        rest = rest - matrix @ np.linalg.lstsq(matrix, rest)[0]
    return rest[: len(difference)]


def complementarity(primal: Primal, dual: Dual, units: Units, tol: float) -> Floats:
    """Either rⱼ is near a residual that has the slope uⱼ, or uⱼ is near a slope at rⱼ.

    A multiplier's distance matters if it is large for its range, or moves a decision value.
    """
    rows, around, (gradient, error) = dual.rows, dual.around, dual.gradient(primal)
    in_r = (np.abs(gradient) + error) / units.rows
    in_r[around.below + around.above == 0] = 0
    if not largest(in_r) > tol:
        return np.asarray(in_r)

    subgradient = np.empty(rows.count)
    for block, loss in rows.losses():
        subgradient[block] = loss.slopes(primal.r.value[block])
    in_u = np.abs(dual.u - subgradient)
    ranges = around.below + around.above
    in_u = np.maximum(in_u - LAST_BITS * dual.grain, 0)
    open_rows = np.flatnonzero((in_u != 0) & (in_r != 0))
    # Rows differ in their units, so the sizes of multipliers are compared by their effect on P.
    size = largest(dual.u * units.rows) / units.rows[open_rows]
    ranges = np.minimum(ranges[open_rows], np.where(size > 0, size, np.inf))
    leverage = 1 / np.where(ranges < np.inf, ranges, 1)
    if rows.terms.has_ridge:
        effect = rows.space.largest_product * units.reach[open_rows] / units.f
        leverage = np.maximum(leverage, effect)
    misses = np.zeros(rows.count)
    misses[open_rows] = np.minimum(in_r[open_rows], in_u[open_rows] * leverage)
    return misses
