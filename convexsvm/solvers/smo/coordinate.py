"""Coordinate ascent in place of SMO, for the linear kernel on sparse rows.

On rows like those of text it reaches the optimum alone, and no part of K is ever formed. Where it
is slow it gives way to SMO and Newton's method. `sweeps.py` has the method itself.
"""

from functools import partial

import numpy as np

from convexsvm.certificate.report import FORGIVEN_MISS
from convexsvm.features.tiles.base import Tiles
from convexsvm.numerics.arrays import Floats
from convexsvm.solvers.budget import Budget
from convexsvm.solvers.progress import estimated_gap
from convexsvm.solvers.smo.kernel_qp import KernelQP
from convexsvm.solvers.smo.sweeps import Sweeps
from convexsvm.solvers.stalling import StallCounter

_MAX_RUNS = 3  # each of which corrects the rounding errors of the last
_GOAL = FORGIVEN_MISS / 3  # for the violations, relative to the targets
_LEAST_REDUCTION = 30  # of the violations, in one run
_PATIENCE = 100  # sweeps that do not gain a digit
_TERMS_FOR_MORE_PATIENCE = 15  # this many free terms allow one more such sweep
_NEARLY_CONVERGED = 10  # times the goal


class CoordinateAscent:
    """For tiles whose `linear_points` are sparse. It `is_promising` until it has stalled."""

    def __init__(self, qp: KernelQP, tiles: Tiles, budget: Budget) -> None:
        assert tiles.linear_points is not None
        self._qp, self._X, self._budget = qp, tiles.linear_points, budget
        self._runs_left = _MAX_RUNS
        self._squares = squares = tiles.diagonal[qp.sites]
        # A term at the origin with no bounds is a slack: it takes up what its group's sum lacks.
        is_unbounded = (qp.lo == -np.inf) & (qp.hi == np.inf)
        self._slacks = np.flatnonzero((squares + qp.d == 0) & is_unbounded)
        self._keeps_sum = np.full(max(len(qp.groups), 1), bool(qp.groups))
        self._keeps_sum[qp.group_of[self._slacks]] = False

    @property
    def is_promising(self) -> bool:
        return self._runs_left > 0

    def improve(self, beta: Floats, gradient: Floats) -> Floats:
        """The optimal β from a feasible one, or as near as is quick. Its sums may be off."""
        qp, progress = self._qp, self._budget.progress
        _, reduced, first_violation = qp.kkt_state(beta, gradient)
        if qp.groups:
            for slack in self._slacks:  # its gradient is its group's intercept
                reduced[qp.groups[qp.group_of[slack]]] -= reduced[slack]
        scale = qp.target_size or first_violation
        goal = min(_GOAL * scale, first_violation / _LEAST_REDUCTION)
        sweeps = Sweeps(qp, self._X, self._squares, self._keeps_sum, beta, reduced)
        stall, runs_left, self._runs_left = StallCounter(), self._runs_left, 0
        while stall.count < _PATIENCE or stall.count < self._patience(sweeps, stall.best / goal):
            if not self._budget.spend(sweeps.cost):
                break
            steps, violation = sweeps.steps, sweeps.sweep()
            progress.report(sweeps.beta, iterations=steps)
            progress.show(partial(self._estimated_gap, sweeps, beta, gradient))
            stall.record(violation)
            if not violation > goal:
                if steps == len(beta):
                    self._runs_left = runs_left - 1
                    break
                sweeps.unshrink()
        if qp.groups:
            groups, firsts = np.unique(qp.group_of[self._slacks], return_index=True)
            sweeps.beta[self._slacks[firsts]] -= sweeps.imbalance[groups]
        return sweeps.beta

    def _patience(self, sweeps: Sweeps, times_the_goal: float) -> float:
        """Many free terms make the other methods slow, so they are worth more sweeps here."""
        if times_the_goal <= _NEARLY_CONVERGED:
            return _PATIENCE
        free = int(np.count_nonzero(self._qp.free(sweeps.beta)))
        return _PATIENCE + free / _TERMS_FOR_MORE_PATIENCE

    def _estimated_gap(self, sweeps: Sweeps, start: Floats, first_gradient: Floats) -> float:
        qp, beta = self._qp, sweeps.beta
        gradient = first_gradient - (self._X @ sweeps.w)[qp.sites] - qp.d * (beta - start)
        self._budget.progress.objective = qp.objective(beta, gradient)
        return estimated_gap(qp.lo, qp.hi, beta, qp.kkt_state(beta, gradient).reduced_gradient)
