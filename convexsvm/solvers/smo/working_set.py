"""Which terms a round of the decomposition works on."""

from typing import NamedTuple

import numpy as np

from convexsvm.numerics.arrays import Floats, Indices
from convexsvm.solvers.smo.merged_terms import Standing, Terms

_PICKS = 256  # on each side, or an eighth of the number of free terms if that is more


class WorkingSet(NamedTuple):
    chosen: Indices
    has_every_violator: bool


def working_set(
    terms: Terms, beta: Floats, standing: Standing, most: int, random: np.random.Generator
) -> WorkingSet:
    """The free terms, and those at a bound that most want to rise, and to fall."""
    urge, chosen = standing.urge, terms.free(beta)
    free, has_all = np.flatnonzero(chosen), True
    picks = min(max(_PICKS, len(free) // 8), most // 8)
    within_reach = urge > -standing.violation / 2
    for at_bound in (beta <= terms.lo, beta >= terms.hi):
        for group in terms.groups or [slice(0, len(beta))]:
            waiting, worst = group.start + np.flatnonzero((at_bound & within_reach)[group]), picks
            violators = waiting[urge[waiting] > 0]
            has_all &= len(violators) <= picks
            if len(violators) > 2 * picks > len(free):
                # Early on, the worst all lie in one place, and a few of them settle it.
                worst = picks // 8
                chosen[violators[random.integers(len(violators), size=picks - worst)]] = True
            if len(waiting) > worst:
                waiting = waiting[np.argpartition(urge[waiting], -worst)[-worst:]]
            chosen[waiting] = True
    if (surplus := np.count_nonzero(chosen) - most) > 0:
        chosen[free[np.argpartition(urge[free], surplus)[:surplus]]], has_all = False, False
    return WorkingSet(np.flatnonzero(chosen), has_all)
