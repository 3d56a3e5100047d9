"""An active-set method that takes a nearly optimal β to its last bits.

On the terms that may move, the members of its factor, it runs conjugate gradients with that
Cholesky factor as the preconditioner. With the factor in float64 this is Newton's method. In
float32 it takes a few more steps, for half the time and memory.
"""

import numpy as np

from convexsvm.features.tiles.base import Tiles
from convexsvm.numerics.arrays import Floats, Indices, largest
from convexsvm.solvers.box import RatioTest
from convexsvm.solvers.budget import Budget
from convexsvm.solvers.smo.directions import ConjugateDirections
from convexsvm.solvers.smo.free_factor import SPARE_SLOTS, FreeFactor
from convexsvm.solvers.smo.kernel_qp import KernelQP
from convexsvm.solvers.smo.workspace import Workspace
from convexsvm.solvers.stalling import StallCounter

_WORTH_FLOAT32 = 600  # free terms
_PATIENCE = 4  # steps that do not gain a digit, after which the factor or the rounding is to blame
_PATIENCE_ABOVE_THE_NOISE = 100
_MAX_STEP_LENGTH = 1e6  # in Newton steps
_MIN_BATCH = 8  # violators that may enter at once, and one more for each 16 members


class Newton:
    """`beta` and `gradient` start as copies of those given, and are updated together."""

    def __init__(
        self, qp: KernelQP, tiles: Tiles, beta: Floats, gradient: Floats, workspace: Workspace
    ) -> None:
        self._qp, self._tiles, self._workspace = qp, tiles, workspace
        self.beta, self.gradient = beta.copy(), gradient.copy()
        members = self._first_members()
        is_worth_float32 = len(members) > _WORTH_FLOAT32 and tiles.fits_float32
        dtype = np.float32 if is_worth_float32 or not self._fits_float64(members) else np.float64
        self._factor = FreeFactor(qp, tiles, members, dtype, workspace)
        self._directions = ConjugateDirections()

    def run(self, noise: Floats, budget: Budget, limit: float) -> None:
        """Go on until no term violates its condition by more than its noise, or progress stops.

        It also ends once a member's |βⱼ| has passed the `limit`.
        """
        stall = StallCounter()
        max_steps = 100 + 4 * len(noise)  # enough for every term to enter and leave twice
        for _ in range(max_steps):
            members = self._factor.members
            reduced = self._qp.reduced_over(self.gradient, members)
            if limit < np.inf and largest(self.beta[members]) > limit:
                return
            residual = largest(reduced[members])
            # A violation that is as small as the members' own residual may vanish along with it.
            batch = _MIN_BATCH + len(members) // 16
            entering = self._worst_violators(reduced, noise + 2 * residual, batch)
            if len(entering):
                if not self._add(entering):
                    return
                stall.reset()
            elif (np.abs(reduced) <= noise / 4)[members].all():
                return
            elif self._directions.last is not None:
                stall.record(residual)
                patience = _PATIENCE if residual < 10 * noise.max() else _PATIENCE_ABOVE_THE_NOISE
                if stall.count >= _PATIENCE and self._refactor_in_float64():
                    stall.reset()
                elif stall.count >= patience:
                    return
            if not (budget.spend(4.0 * len(members) * len(noise)) and self._step(reduced)):
                return
            budget.progress.report(self.beta)

    def _first_members(self) -> Indices:
        """The free terms, and the worst violator of each group that has none."""
        chosen = self._qp.free(self.beta)
        violations = self._qp.kkt_state(self.beta, self.gradient).violations
        for group in self._qp.groups:
            if not chosen[group].any():
                chosen[group.start + np.argmax(violations[group])] = True
        return np.flatnonzero(chosen)

    def _worst_violators(self, reduced: Floats, tolerances: Floats, count: int) -> Indices:
        """Up to `count` terms that violate their conditions beyond tolerance, the worst first."""
        violations = self._qp.violations(self.beta, reduced) - tolerances
        violators = np.flatnonzero(violations > 0)
        return violators[np.argsort(-violations[violators])[:count]]

    def _add(self, entering: Indices) -> bool:
        """Add as many of these to the factor as fit. False if the workspace is full."""
        factor = self._factor
        room = self._workspace.max_side(factor.dtype) - SPARE_SLOTS - len(factor.members)
        if room > 0:
            factor.add(entering[:room])
        self._directions.restart()
        return room > 0

    def _remove(self, slots: Indices) -> None:
        """Remove these from the factor. Each group keeps one member, which fixes its intercept."""
        factor, groups = self._factor, self._qp.group_of
        for slot in slots.tolist():
            group_size = np.count_nonzero(groups[factor.members] == groups[factor.slots[slot]])
            if group_size > 1 or not self._qp.groups:
                factor.remove(slot)
            self._directions.restart()

    def _fits_float64(self, members: Indices) -> bool:
        return len(members) + 2 * SPARE_SLOTS <= self._workspace.max_side(np.float64)

    def _refactor_in_float64(self) -> bool:
        """False if the factor is in float64 already, or would not fit."""
        members = self._factor.members
        if self._factor.dtype == np.float64 or not self._fits_float64(members):
            return False
        self._factor = FreeFactor(self._qp, self._tiles, members, np.float64, self._workspace)
        self._directions.restart()
        return True

    def _next_direction(self, reduced: Floats) -> Floats | None:
        """The next conjugate direction, by slot. None if it does not lead uphill."""
        factor, directions = self._factor, self._directions
        step = directions.next(reduced[factor.slots], factor.newton_step(reduced))
        for slots in factor.slots_by_group():  # the longest entry takes up the rounding of the sum
            step[np.argmax(np.where(slots, np.abs(step), -1))] -= step[slots].sum()
        if not (directions.decrement > 0 and step.any() and np.isfinite(step).all()):
            self._directions.restart()
            return None
        return step

    def _step(self, reduced: Floats) -> bool:
        """Go to the maximum along the next direction, or to a bound. False if nothing changes."""
        qp, factor, count = self._qp, self._factor, len(self._factor.members)
        while True:  # until no member is blocked where it stands
            by_slot = self._next_direction(reduced)
            if by_slot is None:
                return len(factor.members) < count
            slots = np.flatnonzero(by_slot)
            step, terms = by_slot[slots], factor.slots[slots]
            test = RatioTest(self.beta[terms], step, qp.lo[terms], qp.hi[terms])
            if test.lengths.min() > 0:
                break
            self._remove(slots[test.blocking(0)])

        hessian_step = self._tiles.product(qp.sites, qp.sites[terms], step)
        hessian_step[terms] += qp.d[terms] * step
        curvature, slope = step @ hessian_step[terms], step @ reduced[terms]
        to_maximum = slope / curvature if curvature > 0 else np.inf
        length = min(to_maximum, test.lengths.min(), _MAX_STEP_LENGTH)
        blocking = test.blocking(length)
        self.beta[terms] = test.projected(self.beta[terms] + length * step, blocking)
        self.gradient -= length * hessian_step
        self._remove(slots[blocking])
        return bool(length > 0)
