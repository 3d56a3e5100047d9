"""Dual coordinate ascent on sparse rows, where a step costs one row of X and none of K.

A sweep maximises the dual over each βⱼ in turn, in a random order. These refine it:

- Steps are over-relaxed: the more slowly the sweeps converge, the further a step overshoots.
- Terms that the gradient presses against a bound are left out for a few sweeps (shrinking).
- If they are slow, rows that are nearly equal get steps in pairs (`near_duplicates.py`).
- Only the change in w is summed, so that rounding errors are in proportion to the correction.

Each group's sum is kept by the method of multipliers: the square of its imbalance is penalised,
and after each sweep its intercept grows in proportion to that imbalance.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from convexsvm.numerics.arithmetic import ROUNDOFF
from convexsvm.numerics.arrays import Floats, Indices, Mask, largest
from convexsvm.numerics.machine.jit import compiled_without_allocation, prefetch
from convexsvm.numerics.machine.sparse_loops import add_row, row_times
from convexsvm.solvers.smo.kernel_qp import KernelQP
from convexsvm.solvers.smo.near_duplicates import NearDuplicates

_PENALTY = 0.02  # on the squared imbalance, relative to the mean of ‖x‖²
_OVERSHOOT = 0.7  # the most that a step goes past its maximum, relative to the way there
_SHRUNK_WORK = 6  # steps for each term, after which those that were left out come back
_SLOW = 0.8  # the share of the error that a sweep leaves
_LONGEST_RUN, _FEWEST_RUNS = 8, 1_000
_CACHE_LINE = 8  # floats


class Sweeps:
    """Starts from `beta`, at which the dual has this reduced gradient, and updates a copy of it.

    `squares` has ‖x‖² for each term. The sum of group g stays as it is if keeps_sum[g]. A problem
    with no sums counts as one group, whose sum is not kept.
    """

    def __init__(
        self,
        qp: KernelQP,
        X: sparse.csr_array,
        squares: Floats,
        keeps_sum: Mask,
        beta: Floats,
        gradient: Floats,
        find_pairs: Callable[[], NearDuplicates],
    ) -> None:
        self.beta, self._w = beta.copy(), np.zeros(X.shape[1])
        # Like w, the intercepts and the sums are measured from where they started.
        self._b, self._imbalance = np.zeros((2, len(keeps_sum)))
        self._rows = X.indptr, X.indices, X.data, qp.sites, qp.group_of
        self._entries_per_row: float = X.nnz / X.shape[0]
        typical_square = squares.mean() or 1.0
        self._penalty = np.where(keeps_sum, _PENALTY * typical_square, 0.0)
        curvatures = squares + qp.d + self._penalty[qp.group_of]
        curvatures = np.maximum(curvatures, ROUNDOFF * typical_square)
        # What a step reads of one term lies together in memory, in this order.
        self._terms = np.column_stack([gradient, beta, qp.d, qp.lo, qp.hi, curvatures])
        self._find_pairs = find_pairs
        self._pairs: NearDuplicates | None = None
        self._random, self._order = np.random.default_rng(0), np.arange(len(beta))
        self._violation, self._gain, self._rate, self._shrunk_steps = np.inf, np.inf, 0.0, 0

    @property
    def cost(self) -> float:
        """The arithmetic operations of the next sweep."""
        return 4 * len(self._order) * self._entries_per_row

    @property
    def terms_in_step(self) -> int:
        """The number of terms in the next sweep."""
        return len(self._order)

    def step(self, goal: float) -> float:
        """Take one sweep, and return the worst violation of a KKT condition that it met.

        If that is within the goal, the next sweep has all the terms.
        """
        if self._pairs is None and self._rate > _SLOW:
            self._pairs = self._find_pairs()
        if self._pairs is not None:
            self._pairs.sweep(self._terms, self._w, self.beta)
        order, relaxation = self._shuffled(), 1 + _OVERSHOOT * self._rate**2
        kept, violation, gain = _sweep(
            order,
            *self._rows,
            self._terms,
            relaxation,
            self._violation,
            self._penalty,
            self._b,
            self._imbalance,
            self._w,
            self.beta,
        )
        self._b += self._penalty * self._imbalance
        self._rate = (self._rate + min((gain / self._gain) ** 0.5, 1)) / 2
        self._gain = gain or np.inf
        of_sums = largest(self._penalty * self._imbalance) / _PENALTY
        self._order, self._violation = order[:kept], max(violation, of_sums)
        self._shrunk_steps += len(order)
        is_due = self._shrunk_steps > _SHRUNK_WORK * len(self.beta)
        if is_due or not kept or not self._violation > goal:
            self._order, self._shrunk_steps = np.arange(len(self.beta)), 0
        return self._violation

    def _shuffled(self) -> Indices:
        """Many terms are shuffled in short runs, whose rows lie together in memory."""
        order = self._order
        run = min(1 + len(order) // _FEWEST_RUNS, _LONGEST_RUN)
        runs = order[: len(order) - len(order) % run].reshape(-1, run)
        runs[:] = runs.take(self._random.permutation(len(runs)), axis=0)
        return order


@compiled_without_allocation
def _sweep(
    order: Indices,
    starts: Indices,
    features: Indices,
    values: Floats,
    sites: Indices,
    groups: Indices,
    terms: Floats,
    relaxation: float,
    shrink_beyond: float,
    penalty: Floats,
    b: Floats,
    imbalance: Floats,
    w: Floats,
    beta: Floats,
) -> tuple[int, float, float]:
    """Step in each βⱼ in this order, and update `beta`, `w` and `imbalance` in place.

    `starts`, `features` and `values` are the arrays of X in CSR form.
    The terms that stay for the next sweep are moved to the front of `order`. It returns their
    number, the worst violation, and about twice the rise in the dual.
    """
    kept, worst, gain, end = 0, 0.0, 0.0, len(order) - 1
    for position in range(len(order)):
        # The processor cannot foresee a random order, and would spend half its time waiting.
        later = order[min(position + 2, end)]
        prefetch(terms, later * terms.shape[1])
        for ahead in range(starts[sites[later]], starts[sites[later] + 1], _CACHE_LINE):
            prefetch(values, ahead)
            prefetch(features, ahead)

        j = order[position]
        f = row_times(starts, features, values, sites[j], w)
        f += b[groups[j]] + penalty[groups[j]] * imbalance[groups[j]]
        lo, hi, curvature = terms[j, 3], terms[j, 4], terms[j, 5]
        gradient = terms[j, 0] - f - terms[j, 2] * (beta[j] - terms[j, 1])
        is_blocked = beta[j] >= hi if gradient > 0 else beta[j] <= lo
        if not is_blocked or abs(gradient) <= shrink_beyond:
            order[kept] = j
            kept += 1
        if is_blocked:
            continue

        moved = min(max(beta[j] + relaxation * gradient / curvature, lo), hi)
        change = moved - beta[j]
        worst, gain = max(worst, abs(gradient)), gain + change * gradient
        beta[j] = moved
        imbalance[groups[j]] += change
        add_row(starts, features, values, sites[j], change, w)
    return kept, worst, gain
