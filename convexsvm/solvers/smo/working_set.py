"""Which terms SMO works on in a round, and which Newton's method works on afterwards."""

from typing import NamedTuple

import numpy as np

from convexsvm.numerics.arrays import Floats, Indices
from convexsvm.solvers.smo.kernel_qp import KernelQP, KKTState

_MIN_QUOTA = 256  # the terms that a round takes from each bound of each group

# Newton's method takes at least and at most this many terms from the bounds. The second number
# grows by one for each free term.
_MIN_FROM_BOUNDS, _MAX_FROM_BOUNDS = 32, 1_000


class WorkingSet(NamedTuple):
    chosen: Indices
    has_every_violator: bool


def working_set(
    qp: KernelQP, beta: Floats, state: KKTState, max_size: int, random: np.random.Generator
) -> WorkingSet:
    """The free terms, and from each bound of each group a quota of the worst violators."""
    violations, chosen = state.violations, qp.free(beta)
    free, has_every_violator = np.flatnonzero(chosen), True
    quota = min(max(_MIN_QUOTA, len(free) // 8), max_size // 8)
    may_move = violations > -state.max_violation / 2
    for at_bound in (beta <= qp.lo, beta >= qp.hi):
        for group in qp.groups or [slice(0, len(beta))]:
            candidates = group.start + np.flatnonzero((at_bound & may_move)[group])
            violators, count = candidates[violations[candidates] > 0], quota
            if len(violators) > quota:
                has_every_violator = False
            if len(violators) > 2 * quota > len(free):
                # Early on, the worst violators all lie in one region, and a few of them correct
                # it. So most of the quota is drawn at random.
                count = quota // 8
                chosen[violators[random.integers(len(violators), size=quota - count)]] = True
            chosen[_worst(candidates, state, count)] = True
    if (surplus := np.count_nonzero(chosen) - max_size) > 0:
        chosen[free[np.argpartition(violations[free], surplus)[:surplus]]] = False
        has_every_violator = False
    return WorkingSet(np.flatnonzero(chosen), has_every_violator)


def worst_violators(qp: KernelQP, state: KKTState, size: int) -> Indices:
    """Up to `size` terms: of each group, the worst that would rise and that would fall."""
    groups, chosen = qp.groups or [slice(0, len(qp.t))], []
    count = size // (2 * len(groups))
    for would_rise in (True, False):
        is_candidate = (state.violations >= 0) & ((state.reduced_gradient > 0) == would_rise)
        for group in groups:
            chosen.append(_worst(group.start + np.flatnonzero(is_candidate[group]), state, count))
    return np.sort(np.concatenate(chosen))


def _worst(candidates: Indices, state: KKTState, count: int) -> Indices:
    if len(candidates) <= count:
        return candidates
    return candidates[np.argpartition(state.violations[candidates], -count)[-count:]]


def nearly_free(qp: KernelQP, beta: Floats, gradient: Floats) -> Indices:
    """The free terms, and those at a bound that a change of a few violations could take off it."""
    priority, _, max_violation = qp.kkt_state(beta, gradient)
    free = np.flatnonzero(qp.free(beta))
    priority[free] = np.inf
    may_move = int(np.count_nonzero(priority > -4 * max_violation))
    wanted = max(may_move, len(free) + _MIN_FROM_BOUNDS)
    count = min(wanted, 2 * len(free) + _MAX_FROM_BOUNDS, len(beta))
    return np.sort(np.argpartition(-priority, count - 1)[:count])
