"""An active-set method that takes a nearly optimal β to the last bits, on a part of the terms.

On the free terms it runs conjugate gradients, preconditioned by their Cholesky factor. In float64
that is Newton's method. In float32 it takes a few more steps, for half the time and memory.
"""

import numpy as np

from convexsvm.features.tiles.base import Tiles
from convexsvm.numerics.arrays import Floats, Indices, largest
from convexsvm.solvers.budget import Budget
from convexsvm.solvers.smo.free_factor import SPARE_SLOTS, FreeFactor
from convexsvm.solvers.smo.merged_terms import Terms
from convexsvm.solvers.smo.workspace import Workspace

_WORTH_FLOAT32 = 600  # free terms
_PATIENCE = 4  # steps that gain little, after which the factor or the rounding is to blame


class Newton:
    """`beta` and `pull` = t − Kβ − dβ are updated together."""

    def __init__(
        self, terms: Terms, tiles: Tiles, beta: Floats, pull: Floats, workspace: Workspace
    ) -> None:
        self._terms, self._tiles, self._workspace = terms, tiles, workspace
        self.beta, self.pull = beta.copy(), pull.copy()
        chosen, urge = terms.free(beta), terms.standing(beta, pull).urge
        for group in terms.groups:
            chosen[group.start + np.argmax(urge[group])] |= not chosen[group].any()
        members = np.flatnonzero(chosen)
        is_worth_it = len(members) > _WORTH_FLOAT32 and tiles.fits_float32
        dtype = np.float32 if is_worth_it or not self._fits_float64(members) else np.float64
        self._factor = FreeFactor(terms, tiles, members, dtype, workspace)
        self._direction: tuple[Floats, float] | None = None

    def run(self, noise: Floats, budget: Budget) -> None:
        """Until no term violates its condition by more than its noise, or steps stop helping."""
        terms, least, idle = self._terms, np.inf, 0
        for _ in range(100 + 4 * len(noise)):
            members, excess = self._factor.members, self._excess()
            miss = largest(excess[members])
            pressed = np.where(excess > 0, self.beta >= terms.hi, self.beta <= terms.lo)
            urge = np.where(pressed, 0, np.abs(excess)) - (noise + 2 * miss)
            entering = np.flatnonzero(urge > 0)
            if len(entering):
                if not self._admit(entering[np.argsort(-urge[entering])[: 8 + len(members) // 16]]):
                    return
                least, idle = np.inf, 0
            elif (np.abs(excess) <= noise / 4)[members].all():
                return
            elif self._direction is not None:
                least, idle = (miss, 0) if miss < least / 10 else (least, idle + 1)
                if idle >= _PATIENCE and self._sharpen_factor():
                    least, idle = np.inf, 0
                elif idle >= _PATIENCE * (1 if miss < 10 * noise.max() else 25):
                    return
            if not (budget.spend(4.0 * len(members) * len(noise)) and self._step(excess)):
                return

    def _admit(self, entering: Indices) -> bool:
        """False if the workspace is full."""
        room = self._workspace.side(self._factor.dtype) - SPARE_SLOTS - len(self._factor.members)
        if room > 0:
            self._factor.admit(entering[:room])
        self._direction = None
        return room > 0

    def _fits_float64(self, members: Indices) -> bool:
        return len(members) + 2 * SPARE_SLOTS <= self._workspace.side(np.float64)

    def _sharpen_factor(self) -> bool:
        members = self._factor.members
        if self._factor.dtype == np.float64 or not self._fits_float64(members):
            return False
        self._factor = FreeFactor(self._terms, self._tiles, members, np.float64, self._workspace)
        self._direction = None
        return True

    def _excess(self) -> Floats:
        """The pulls, less the intercepts that the members imply."""
        excess, members = self.pull.copy(), self._factor.members
        for group in self._terms.groups:
            inside = members[(group.start <= members) & (members < group.stop)]
            excess[group] -= excess[inside[0]]  # first, so that the mean is of small numbers
            excess[group] -= excess[inside].mean()
        return excess

    def _step(self, excess: Floats) -> bool:
        """To the maximum along the next direction, or to a bound. False if nothing changes."""
        terms, factor, count = self._terms, self._factor, len(self._factor.members)
        while True:
            step = factor.newton_step(excess)
            gain = float(step @ excess[factor.slots])
            if self._direction is not None:
                step += gain / self._direction[1] * self._direction[0]
            for members in factor.in_groups():  # the longest takes back what rounding adds
                step[np.argmax(np.where(members, np.abs(step), -1))] -= step[members].sum()
            self._direction, moving = (step, gain), np.flatnonzero(step)
            if not (gain > 0 and len(moving) and np.isfinite(step).all()):
                self._direction = None
                return len(factor.members) < count
            step, movers = step[moving], factor.slots[moving]
            bounds = np.where(step > 0, terms.hi[movers], terms.lo[movers])
            reaches = (bounds - self.beta[movers]) / step
            if reaches.min() > 0:
                break
            self._release(moving[reaches <= 0])

        effect = self._tiles.product(terms.sites, terms.sites[movers], step)
        effect[movers] += terms.d[movers] * step
        curvature, slope = step @ effect[movers], step @ excess[movers]
        length = min(slope / curvature if curvature > 0 else np.inf, reaches.min(), 1e6)
        moved = np.clip(self.beta[movers] + length * step, terms.lo[movers], terms.hi[movers])
        self.beta[movers] = np.where(reaches <= length, bounds, moved)
        self.pull -= length * effect
        self._release(moving[reaches <= length])
        return bool(length > 0)

    def _release(self, slots: Indices) -> None:
        """Each group keeps one member, which gives it an intercept."""
        factor, groups = self._factor, self._terms.group_of
        for slot in slots.tolist():
            fellows = np.count_nonzero(groups[factor.members] == groups[factor.slots[slot]])
            if fellows > 1 or not self._terms.groups:
                factor.vacate(slot)
            self._direction = None
