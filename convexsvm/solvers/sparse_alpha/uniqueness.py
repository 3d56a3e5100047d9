"""Whether another α is optimal.

The optimal changes δ of the multipliers form a cone. α is unique exactly if a random linear
function of α is constant on that cone, which two linear programs show.
"""

import numpy as np

from convexsvm.features.tiles.duplicates import first_equal_rows
from convexsvm.features.training_set import TrainingSet
from convexsvm.numerics.arrays import Floats, Mask, Matrix, entries, largest
from convexsvm.solvers.external.linear_program import solve_linear_program
from convexsvm.solvers.sparse_alpha.dependence import are_independent, entangled
from convexsvm.solvers.sparse_alpha.multipliers import Multipliers

CHANGED = 1e-6  # the least relative change in α that counts
_AT_KINK = 1e-11  # a relative residual that counts as 0
_ACCURATE = 1e-7  # the relative residual of free terms, beyond which an answer is too rough to tell
_ROOM = 1e-9  # the relative distance from a bound that counts
_MOST_POINTS = 3_000  # whose Gram matrix is factored
_FIRST_TERMS = 200
_MOST_WORK = 100_000_000  # the entries of a linear program times its rows: about a second


def is_accurate(multipliers: Multipliers) -> bool:
    """Whether the answer is near enough to the optimum to show which terms are at their kinks."""
    return _worst_miss(multipliers) <= _ACCURATE


def is_unique(multipliers: Multipliers, data: TrainingSet, *, is_vertex: bool) -> bool | None:
    """None if that is not known. At a vertex, the free points are known to be independent."""
    if not is_accurate(multipliers):
        return None
    may_fall, may_rise = _directions(multipliers)
    is_at_kink = multipliers.misses <= max(4 * _worst_miss(multipliers), _AT_KINK)
    terms = np.flatnonzero(is_at_kink & (may_fall | may_rise))
    is_free = np.isin(terms, multipliers.free) & (multipliers.u[terms] != 0)
    if not len(terms) or (is_vertex and is_free.all()):
        return True
    points, is_complete = multipliers.points(data.features(), terms, _MOST_POINTS)
    kept, points = entangled(points)
    if len(kept) > _MOST_POINTS or not are_independent(points):
        terms = terms[kept]
        to_alpha = multipliers.to_alpha(terms)
        gains = to_alpha @ np.random.default_rng(0).normal(size=to_alpha.shape[1])
        if (can_change := _can_change(points, gains, may_fall[terms], may_rise[terms])) is None:
            return None
        if can_change:
            return False
    return True if is_complete else None


def _directions(multipliers: Multipliers) -> tuple[Mask, Mask]:
    """Which uⱼ have room to fall, and which to rise."""
    u, free = multipliers.u, multipliers.free
    least = _ROOM * np.maximum(np.abs(u), largest(u[free]))
    return u - multipliers.lo > least, multipliers.hi - u > least


def _worst_miss(multipliers: Multipliers) -> float:
    may_fall, may_rise = _directions(multipliers)
    return largest(multipliers.misses[may_fall & may_rise])


def _can_change(points: Matrix, gains: Floats, may_fall: Mask, may_rise: Mask) -> bool | None:
    """Whether some δ with these signs has Σ δⱼψⱼ = 0 and gains·δ ≠ 0. None if it takes too long.

    A few terms are most often enough to show one: the repeated points first, and then the free.
    """
    firsts = first_equal_rows(points)
    shuffled = np.random.default_rng(0).permutation(len(firsts))[firsts]
    order = np.lexsort([shuffled, ~(may_fall & may_rise), np.bincount(firsts)[firsts] == 1])
    count, gains = _FIRST_TERMS, gains / (largest(gains) or 1.0)
    while True:
        kept, matrix = entangled(points[order[:count]])
        some = order[:count][kept]
        if entries(matrix).size * matrix.shape[1] > _MOST_WORK:
            return None
        bounds = np.where(may_fall[some], -1.0, 0.0), np.where(may_rise[some], 1.0, 0.0)
        for sign in (1, -1) if gains[some].any() else ():
            sides = np.zeros(matrix.shape[1])
            if (found := solve_linear_program(sign * gains[some], matrix.T, sides, bounds)) is None:
                return None
            if sign * gains[some] @ found.values > CHANGED:
                return True
        if count >= len(order):
            return False
        count *= 4
