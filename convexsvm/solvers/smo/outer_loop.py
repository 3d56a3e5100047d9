"""The outer loop of SMO. A round chooses a working set, solves on it, and updates the gradient."""

from collections.abc import Callable
from functools import partial
from math import log10

import numpy as np

from convexsvm.features.tiles.base import FloatType, Tiles
from convexsvm.numerics.arrays import Floats, Indices, Mask, Numbers
from convexsvm.solvers.budget import Budget
from convexsvm.solvers.progress import estimated_gap, with_part
from convexsvm.solvers.smo.inner_loop import (
    MAX_TERMS,
    OPERATIONS_PER_ENTRY,
    hessian_block,
    reported_smo,
)
from convexsvm.solvers.smo.kernel_qp import KernelQP, KKTState
from convexsvm.solvers.smo.working_set import working_set, worst_violators
from convexsvm.solvers.smo.workspace import Workspace

# The factor by which a round reduces the violation on its working set.
_REDUCTION = 0.15
_REDUCTION_WITH_EVERY_VIOLATOR = 0.005

_WORTH_SHRINKING = 1_000  # terms
_REDUCTION_WHILE_SHRUNK = 0.03  # after which the terms that were set aside are checked

# All the terms make one working set if K is costly, many are in use, and they are not too many.
_COSTLY_ENTRY = 8e-10  # seconds
_MANY_IN_USE = 0.45  # of the terms
_MAX_SINGLE_BLOCK = 9_000  # terms

_EASY, _HARD = 0.45, 2.0  # rounds, by their steps for each term and each digit
_PARTIAL_SIZE = 2_048  # terms, whose block stays in the processor's cache
_SWEEPS_TO_HALVE = 2  # the violation, or else partial working sets have stalled

_STEPS_PER_TERM = 12  # a round that needs more is slow
_PATIENCE = 10  # slow rounds in which the violation does not halve
_TERMS_FOR_MORE_PATIENCE = 150
_ENTRIES_BETWEEN_CHECKS = 200_000_000  # that the inner loop reads before the budget is checked


class OuterLoop:
    """Runs SMO, in the `dtype`, until the largest violation is down to a goal.

    Goals are relative to `KernelQP.violation_scale`. Once a round has been slow, `goal_if_slow`
    is enough. After `run`, `violation` is the relative violation that is left, and
    `at_rounding_floor` says whether rounding prevented further progress.

    A working set has all the free terms. But with over `many_free` of them, the rounds after an
    easy one are partial: they have only the worst violators. With that many, `goal_if_slow` is
    enough too, as conjugate gradients are quicker from there, unless a round `was_hard`.

    If all the terms come to make one working set, `hold_all` may give tiles to read instead.
    """

    def __init__(
        self,
        qp: KernelQP,
        tiles: Tiles,
        dtype: FloatType,
        workspace: Workspace,
        budget: Budget,
        goal_if_slow: float,
        many_free: float,
        hold_all: Callable[[], Tiles | None],
    ) -> None:
        self._whole_qp, self._tiles, self._dtype = qp, tiles, dtype
        self._workspace, self._budget, self._goal_if_slow = workspace, budget, goal_if_slow
        self._random = np.random.default_rng(0)
        self._slow_rounds, self._best_slow_violation = 0.0, np.inf
        self._many_free, self._hold_all = many_free, hold_all
        self._sweeps, self._violation_to_halve = 0.0, np.inf
        self._is_partial = self._can_hand_over = self.was_hard = False
        self.at_rounding_floor, self.violation = False, np.inf

    def run(self, beta: Floats, gradient: Floats, goal: float) -> None:
        """Update β and its gradient in place."""
        self._converge(self._whole_qp, beta, gradient, goal)

    def _converge(self, qp: KernelQP, beta: Floats, gradient: Floats, goal: float) -> None:
        """As `run`, on the whole problem or on a shrunken one."""
        start, rounds_before_shrinking = beta.copy(), 2
        entry_error = np.finfo(self._dtype).eps * self._tiles.largest
        while True:
            state = qp.kkt_state(beta, gradient)
            if qp is self._whole_qp:
                self._scale = np.float64(qp.violation_scale(gradient))
            self.violation = state.max_violation / self._scale
            if state.max_violation < entry_error * np.linalg.norm(beta - start):
                self.at_rounding_floor = True
            if self._should_stop(goal):
                return
            gap = partial(estimated_gap, qp.lo, qp.hi, beta, state.reduced_gradient)
            self._budget.progress.show(gap)

            may_move = state.violations > -state.max_violation
            if rounds_before_shrinking <= 0 and self._is_worth_shrinking(may_move):
                self._shrink(qp, beta, gradient, may_move, goal)
                rounds_before_shrinking = 1
            else:
                self._round(qp, beta, gradient, state, goal)
                rounds_before_shrinking -= 1

    def _should_stop(self, goal: float) -> bool:
        may_be_rough = self._can_hand_over or self._best_slow_violation < np.inf
        if not self.violation > goal or (may_be_rough and self.violation <= self._goal_if_slow):
            return True
        has_stalled = self._slow_rounds >= _PATIENCE
        return self.at_rounding_floor or has_stalled or self._budget.exhausted

    def _is_worth_shrinking(self, may_move: Mask) -> bool:
        """A stored K is read in whole columns, so that fewer rows would save nothing."""
        kept = int(np.count_nonzero(may_move))
        return len(may_move) > max(_WORTH_SHRINKING, 2 * kept) and not self._tiles.is_stored

    def _shrink(
        self, qp: KernelQP, beta: Floats, gradient: Floats, kept: Mask, goal: float
    ) -> None:
        """Go on with only the kept terms, and then bring the gradient of the others up to date."""
        chosen = np.flatnonzero(kept)
        new_beta, new_gradient = beta[chosen], gradient[chosen]
        goal = max(goal, _REDUCTION_WHILE_SHRUNK * min(self.violation, 2))
        with self._budget.progress.reading(partial(with_part, beta, chosen)):
            self._converge(qp.subproblem(chosen), new_beta, new_gradient, goal)
        self._update_gradient(qp, gradient, np.flatnonzero(~kept), chosen, new_beta - beta[chosen])
        beta[chosen], gradient[chosen] = new_beta, new_gradient

    def _round(
        self, qp: KernelQP, beta: Floats, gradient: Floats, state: KKTState, goal: float
    ) -> None:
        chosen, reduction = self._choose_working_set(qp, beta, state)
        new_beta, old_gradient = beta[chosen], gradient[chosen]
        # Only the leading bits count in SMO's searches, so its gradient is centred and scaled.
        reduced, unit = state.reduced_gradient[chosen], state.max_violation
        scaled = (reduced / unit).astype(self._dtype)
        if self._can_hand_over:
            goal = max(goal, self._goal_if_slow)
        tolerance = max(reduction, goal / self.violation / 2)
        with self._budget.progress.reading(partial(with_part, beta, chosen)):
            steps = self._run_inner_loop(qp.subproblem(chosen), new_beta, scaled, unit, tolerance)

        change, is_stale = new_beta - beta[chosen], np.ones(len(beta), bool)
        if self._tiles.is_stored:  # its columns may have more digits than the inner loop had
            gradient[chosen] -= qp.d[chosen] * change
        else:
            gradient[chosen] += unit * scaled.astype(float) - reduced
            is_stale[chosen] = False
        self._update_gradient(qp, gradient, np.flatnonzero(is_stale), chosen, change)
        beta[chosen] = new_beta
        self._budget.progress.objective += float(change @ (old_gradient + gradient[chosen])) / 2
        if not change.any():
            self.at_rounding_floor = True
        has_many_free = bool(np.count_nonzero(qp.free(beta)) > self._many_free)
        if self._is_partial:
            self._count_sweeps(unit, len(chosen) / len(beta))
        elif has_many_free:
            effort = steps / len(chosen) / -log10(min(tolerance, _REDUCTION))
            self._is_partial = effort <= _EASY and not self._sweeps
            self.was_hard |= effort > _HARD
        self._can_hand_over = has_many_free and not self.was_hard

    def _count_sweeps(self, violation: float, sweeps: float) -> None:
        """Partial working sets may undo each other's steps. If so, they are given up for good."""
        self._sweeps += sweeps
        if violation < self._violation_to_halve / 2:
            self._sweeps, self._violation_to_halve = 0.0, violation
        self._is_partial = self._sweeps <= _SWEEPS_TO_HALVE

    def _choose_working_set(
        self, qp: KernelQP, beta: Floats, state: KKTState
    ) -> tuple[Indices, float]:
        """The terms of the next round, and the factor by which to reduce their violation."""
        max_size = min(MAX_TERMS, self._workspace.max_side(self._dtype))
        if self._is_partial:
            return worst_violators(qp, state, min(max_size, _PARTIAL_SIZE)), _REDUCTION
        if len(beta) <= max_size and self._is_worth_a_single_block(beta, state):
            held = self._hold_all() if qp is self._whole_qp else None
            self._tiles = held or self._tiles.uncached
            return np.arange(len(beta)), 0.0
        chosen, has_every_violator = working_set(qp, beta, state, max_size, self._random)
        return chosen, _REDUCTION_WITH_EVERY_VIOLATOR if has_every_violator else _REDUCTION

    def _is_worth_a_single_block(self, beta: Floats, state: KKTState) -> bool:
        """Whether so many terms are in use that computing all of K, once, is the least work."""
        in_use = np.count_nonzero((beta != 0) | (state.violations > 0))
        saves_work = self._tiles.uncached.cost > _COSTLY_ENTRY and in_use > _MANY_IN_USE * len(beta)
        return bool(saves_work and len(beta) <= _MAX_SINGLE_BLOCK and beta.any())

    def _run_inner_loop(
        self, qp: KernelQP, beta: Floats, gradient: Numbers, unit: float, tolerance: float
    ) -> int:
        """Run `smo` on a working set, and count its steps. The round is slow if it runs out."""
        size, progress = len(beta), self._budget.progress
        hessian = hessian_block(qp, self._tiles, self._workspace, self._dtype)
        steps_left = _STEPS_PER_TERM * size
        while steps_left > 0:
            allowed = min(steps_left, _ENTRIES_BETWEEN_CHECKS // size)
            steps = reported_smo(hessian, gradient, unit, beta, qp, tolerance, allowed, progress)
            steps_left -= steps
            if not self._budget.spend(OPERATIONS_PER_ENTRY * steps * size) or steps < allowed:
                return _STEPS_PER_TERM * size - steps_left
        # Newton's method would have to drop free terms one by one, so a large round counts less.
        self._slow_rounds += 1 / (1 + size / _TERMS_FOR_MORE_PATIENCE)
        if unit < self._best_slow_violation / 2:
            self._slow_rounds, self._best_slow_violation = 0, unit
        return _STEPS_PER_TERM * size

    def _update_gradient(
        self, qp: KernelQP, gradient: Floats, rows: Indices, columns: Indices, change: Floats
    ) -> None:
        """gradient[rows] −= K[rows, columns] @ change."""
        moved, sites = np.flatnonzero(change), qp.sites
        if len(moved) and len(rows):
            gradient[rows] -= self._tiles.product(sites[rows], sites[columns[moved]], change[moved])
