"""SMO on the columns of K that it has asked for, for problems where the set-up would be the cost.

Only a term whose column is held can move. Compiled code goes as far as it can with those, and then
asks for the columns of some more violators, so that a whole solve takes a few calls. Each round
works in float32, but updates the gradient in float64, and so corrects the round before it.

On a well-conditioned problem SMO gains digits at a steady rate, and reaches the last of them sooner
than Newton's method could be started. Otherwise it stops early, and leaves a start for that.
"""

import numpy as np

from convexsvm.features.tiles.base import Sums, Tiles
from convexsvm.features.tiles.block_loops import add_columns, add_compensated, gather
from convexsvm.numerics.arrays import Floats, Indices, Numbers, largest
from convexsvm.numerics.machine.jit import compiled, compiled_helper
from convexsvm.numerics.machine.scalars import larger
from convexsvm.solvers.box import NEGLIGIBLE, snapped
from convexsvm.solvers.budget import Budget
from convexsvm.solvers.smo.inner_loop import OPERATIONS_PER_ENTRY, smo
from convexsvm.solvers.smo.kernel_qp import KernelQP
from convexsvm.solvers.smo.violations import measure_violations
from convexsvm.solvers.smo.workspace import Workspace

FEW_TERMS = 1_000
_ALL_AT_ONCE = 150  # terms, whose columns cost less than asking twice
_MIN_QUOTA = 24  # of new columns, for the terms that would rise and again for those that would fall

# Violations, relative to the targets: the last one, and that from which few terms change sides.
_GOAL, _SETTLED = 4e-14, 1e-3
_REDUCTION, _REDUCTION_ONCE_SETTLED = 0.1, 1e-3  # of the violation, in one round
_MAX_ROUNDS = 30  # between two requests for columns

# A round is slow if it needs more steps for each term, and also reads more entries of K. Newton's
# method takes about as long as reading that many.
_STEPS_PER_TERM, _ENTRIES = 20, 1_000_000
_STEP_OVERHEAD = 100  # what a step costs beside its entries, in entries
_CONVERGED, _SLOW, _PAUSED = 0, -1, -2


def bytes_needed(terms: int) -> int:
    """For all the columns in float64, and a block in float32."""
    return 12 * (terms + 4) ** 2


class HeldColumns:
    """Solves one QP. The workspace must have the `bytes_needed`, and the tiles must fit float32."""

    def __init__(self, qp: KernelQP, tiles: Tiles, workspace: Workspace) -> None:
        self._qp, self._tiles, size = qp, tiles, len(qp.t)
        self._columns = workspace.reserve(size, size, np.float64)
        self._block = workspace.square(size, np.float32).ravel()
        self._slots, self._count = np.full(size, -1), 0  # term j has the column in slots[j], if ≥ 0

    def solve(self, start: Floats, budget: Budget) -> Floats:
        """The optimal β, or that at the end of the first round that is slow."""
        qp, beta, gradient, size = self._qp, start.copy(), self._qp.t.copy(), len(start)
        (used,) = beta.nonzero()
        self._hold(np.arange(size) if size <= _ALL_AT_ONCE else used)
        if len(used):
            gradient -= qp.d * beta
            add_columns(self._columns, self._slots[used], 0, -beta[used], gradient)
        unit, wanted = qp.target_size or largest(gradient) or 1.0, np.empty(size, np.intp)
        arrays = self._columns, self._slots, self._block, qp.lo, qp.hi, qp.d, qp.starts
        next_round = 0
        while True:
            quota = max(_MIN_QUOTA, self._count // 3)
            pause = budget.progress.until_next_report
            count, entries, steps, next_round = _advance(
                *arrays, beta, gradient, unit, quota, wanted, next_round, pause
            )
            budget.progress.report(beta, iterations=steps)
            if not budget.spend(OPERATIONS_PER_ENTRY * entries) or count == _SLOW:
                return beta
            if count == _CONVERGED:
                break
            if count != _PAUSED:
                self._hold(wanted[:count])
        # A term on a bound with a multiplier of 0 is approached, but never reached.
        distance = NEGLIGIBLE * largest(beta)
        near_lo, near_hi = beta - qp.lo < distance, qp.hi - beta < distance
        return snapped(beta, qp.lo, qp.hi, near_lo & ~near_hi, near_hi & ~near_lo)

    def product(self, beta: Floats) -> Sums:
        """Kβ, computed afresh and with compensation, for the β that `solve` gave."""
        tiles, (used,), parts = self._tiles, beta.nonzero(), np.zeros((4, len(beta)))
        rounding, weights = tiles.rounding[self._qp.sites], beta[used]
        errors = rounding[used], rounding, tiles.floor
        add_compensated(self._columns, self._slots[used], 0, weights, *errors, parts)
        return Sums(parts, len(used), tiles.largest * float(np.abs(weights).sum()))

    def _hold(self, terms: Indices) -> None:
        if len(terms):
            slots, sites = np.arange(self._count, self._count + len(terms)), self._qp.sites
            self._tiles.fill(sites, sites[terms], self._columns, slots)
            self._slots[terms], self._count = slots, self._count + len(terms)


@compiled
def _advance(
    columns: Floats,
    slots: Indices,
    block: Numbers,
    lo: Floats,
    hi: Floats,
    d: Floats,
    starts: Indices,
    beta: Floats,
    gradient: Floats,
    unit: float,
    quota: int,
    wanted: Indices,
    first_round: int,
    pause: int,
) -> tuple[int, int, int, int]:
    """Improve `beta` and update `gradient` in place, until more columns are needed.

    It returns how many terms it has put in `wanted`, or else `_CONVERGED`, `_SLOW` or `_PAUSED`.
    Then come the entries that it has read, its steps, and the `first_round` of the next call. It
    pauses after the round that brings its steps to `pause`, for a convergence curve.
    """
    terms, entries, taken, real, integer = len(beta), 0, 0, beta.dtype, slots.dtype
    violations, reduced = np.empty(terms, real), np.empty(terms, real)
    # The working set's terms, and their parts of the arguments.
    chosen, own_slots = np.empty(terms, integer), np.empty(terms, integer)
    own_beta, own_lo, own_hi = np.empty(terms, real), np.empty(terms, real), np.empty(terms, real)
    own_gradient, own_starts = np.empty(terms, block.dtype), np.empty(len(starts), integer)
    intercepts, turns = np.empty(larger(len(starts) - 1, 1), block.dtype), np.empty(1, integer)
    in_turn, piles = np.empty(terms, integer), np.empty(2 * quota, integer)

    for number in range(first_round, _MAX_ROUNDS):
        if taken >= pause:
            return _PAUSED, entries, taken, number
        worst = measure_violations(lo, hi, starts, beta, gradient, violations, reduced)
        if not worst > _GOAL * unit:
            return _CONVERGED, entries, taken, 0
        if number > 0:  # the first round is for the columns that have just come
            count = _new_violators(slots, violations, reduced, worst, piles, wanted)
            if count > 0:
                return count, entries, taken, 0

        size = 0
        for j in range(terms):
            if slots[j] >= 0 and violations[j] > -worst / 2:
                chosen[size], own_slots[size], own_gradient[size] = j, slots[j], reduced[j] / worst
                own_beta[size], own_lo[size], own_hi[size] = beta[j], lo[j], hi[j]
                in_turn[size] = size
                size += 1
        if not size:
            continue
        earlier = 0  # chosen terms, which are in order
        for group in range(len(starts)):
            while earlier < size and chosen[earlier] < starts[group]:
                earlier += 1
            own_starts[group] = earlier
        hessian = block[: size * size].reshape(size, size)
        gather(columns, own_slots[:size], chosen[:size], hessian, in_turn)
        for k in range(size):
            hessian[k, k] += d[chosen[k]]

        reduction = _REDUCTION if worst > _SETTLED * unit else _REDUCTION_ONCE_SETTLED
        tolerance = larger(reduction, _GOAL * unit / worst / 2)
        allowed = larger(_STEPS_PER_TERM * size, _ENTRIES // (size + _STEP_OVERHEAD))
        scaled, new_beta = own_gradient[:size], own_beta[:size]
        state = intercepts, turns
        turns[0] = 0
        for group in range(len(intercepts)):
            intercepts[group] = 0
        steps = smo(
            hessian, scaled, worst, new_beta, own_lo, own_hi, own_starts, *state, tolerance, allowed
        )
        entries, taken = entries + steps * size, taken + steps

        moved, falls = 0, own_lo  # whose memory is free again
        for k in range(size):
            j = chosen[k]
            if own_beta[k] != beta[j]:
                own_slots[moved], falls[moved] = slots[j], beta[j] - own_beta[k]
                beta[j], gradient[j] = own_beta[k], gradient[j] + d[j] * falls[moved]
                moved += 1
        if moved:
            add_columns(columns, own_slots[:moved], np.intp(0), falls[:moved], gradient)
        if steps == allowed:
            break
    return _SLOW, entries, taken, 0


@compiled_helper
def _new_violators(
    slots: Indices,
    violations: Floats,
    reduced: Floats,
    worst: float,
    piles: Indices,
    wanted: Indices,
) -> int:
    """Put violators whose columns are not held in `wanted`, if any is among the worst. Count them.

    The worst violators tend to lie in one region, and a few of them correct it. So those that
    would rise are dealt into half of the `piles`, and those that would fall into the others. Each
    pile gives its worst.
    """
    quota, rising, falling, is_needed = len(piles) // 2, 0, 0, False
    for pile in range(len(piles)):
        piles[pile] = -1
    for j in range(len(slots)):
        if slots[j] < 0 and violations[j] > 0:
            is_needed = is_needed or violations[j] > worst / 4
            if reduced[j] > 0:
                pile = rising = rising + 1 if rising + 1 < quota else 0
            else:
                falling = falling + 1 if falling + 1 < quota else 0
                pile = quota + falling
            if piles[pile] < 0 or violations[j] > violations[piles[pile]]:
                piles[pile] = j
    count = 0
    for pile in range(len(piles)):
        if is_needed and piles[pile] >= 0:
            wanted[count] = piles[pile]
            count += 1
    return count
