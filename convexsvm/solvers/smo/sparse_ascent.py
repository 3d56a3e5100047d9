"""What takes the place of SMO for the linear kernel on sparse rows.

That is coordinate ascent (`sweeps.py`) or, if β has no bounds, conjugate gradients
(`conjugate_gradients.py`). On rows like those of text they reach the optimum alone, and no part of
K is ever formed. Where they are slow they give way to SMO and Newton's method.
"""

from collections.abc import Callable
from functools import cache, partial
from math import fsum
from operator import attrgetter

import numpy as np

from convexsvm.certificate.report import FORGIVEN_MISS
from convexsvm.features.tiles.base import Tiles
from convexsvm.numerics.arrays import Floats
from convexsvm.solvers.budget import Budget
from convexsvm.solvers.progress import estimated_gap
from convexsvm.solvers.smo.conjugate_gradients import ConjugateGradients, suits_conjugate_gradients
from convexsvm.solvers.smo.kernel_qp import KernelQP
from convexsvm.solvers.smo.near_duplicates import NearDuplicates
from convexsvm.solvers.smo.sweeps import Sweeps
from convexsvm.solvers.stalling import StallCounter

_Method = Sweeps | ConjugateGradients

_MAX_RUNS = 3  # each of which corrects the rounding errors of the last
_GOAL = FORGIVEN_MISS / 3  # for the violations, relative to the targets
_LEAST_REDUCTION = 30  # of the violations, in one run
_PATIENCE = 100  # steps that do not gain a digit
_TERMS_FOR_MORE_PATIENCE = 15  # this many free terms allow one more such step
_NEARLY_CONVERGED = 10  # times the goal


class SparseAscent:
    """For tiles whose `linear_points` are sparse. It `is_promising` until it has stalled."""

    def __init__(self, qp: KernelQP, tiles: Tiles, budget: Budget) -> None:
        assert tiles.linear_points is not None
        self._qp, self._X, self._budget = qp, tiles.linear_points, budget
        # At the level of rounding, Newton's method does better only for terms at a kink.
        self._runs_left = np.inf if qp.d.all() else _MAX_RUNS
        self._squares = squares = tiles.diagonal[qp.sites]
        self._pairs = cache(partial(NearDuplicates, qp, self._X, squares))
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
        method = self._method(beta, reduced)
        with progress.reading(attrgetter("beta")):
            has_converged = self._run(method, goal, partial(self._gap, method, beta, gradient))
        self._runs_left = self._runs_left - 1 if has_converged else 0
        result = method.beta
        for slack in self._slacks if qp.groups else []:
            group = qp.groups[qp.group_of[slack]]
            result[slack] -= fsum(result[group] - beta[group])
        return result

    def _method(self, beta: Floats, reduced_gradient: Floats) -> _Method:
        qp, X = self._qp, self._X
        if suits_conjugate_gradients(qp, X):
            return ConjugateGradients(qp, X, beta, reduced_gradient)
        return Sweeps(qp, X, self._squares, self._keeps_sum, beta, reduced_gradient, self._pairs)

    def _run(self, method: _Method, goal: float, gap: Callable[[], float]) -> bool:
        """Step until no term violates its condition by more than the goal. False if that fails."""
        stall = StallCounter()
        while not self._has_stalled(method, stall, goal) and self._budget.spend(method.cost):
            terms, violation = method.terms_in_step, method.step(goal)
            self._budget.progress.report(method, iterations=terms)
            self._budget.progress.show(gap)
            stall.record(violation)
            if not violation > goal and terms == len(self._qp.t):
                return violation <= goal  # which NaN is not
        return False

    def _has_stalled(self, method: _Method, stall: StallCounter, goal: float) -> bool:
        """Many free terms make the other methods slow, so they are worth more steps here."""
        if stall.count < _PATIENCE:
            return False
        free = np.count_nonzero(self._qp.free(method.beta))
        is_nearly_done = stall.best <= _NEARLY_CONVERGED * goal
        return bool(is_nearly_done or stall.count >= _PATIENCE + free / _TERMS_FOR_MORE_PATIENCE)

    def _gap(self, method: _Method, start: Floats, first_gradient: Floats) -> float:
        """An estimate, for the progress bar."""
        qp, beta = self._qp, method.beta
        moved = np.bincount(qp.sites, beta - start, self._X.shape[0]) @ self._X
        gradient = first_gradient - (self._X @ moved)[qp.sites] - qp.d * (beta - start)
        self._budget.progress.objective = qp.objective(beta, gradient)
        return estimated_gap(qp.lo, qp.hi, beta, qp.kkt_state(beta, gradient).reduced_gradient)
