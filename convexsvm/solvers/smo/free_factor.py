"""A Cholesky factor of the Hessian on the terms that may move, updated as they come and go.

A step leaves each group's sum alone, so any multiple of those sums may be added to the Hessian.
Each group's origin is moved to one of its terms, the anchor, and the square of its sum is added.
That makes the Hessian positive definite wherever the maximum is unique. A tiny ridge replaces a
test of rank: along a flat direction the step is then so long that a bound stops it.

The matrix that is factored is

    Mᵢⱼ = (Kᵢⱼ − shifts[group of i, j] − shifts[group of j, i] + dᵢδᵢⱼ)·scalesᵢ·scalesⱼ + ridge·δᵢⱼ.

There are at most two groups.
"""

import numpy as np

from convexsvm.features.tiles.base import FloatType, Tiles
from convexsvm.numerics.arrays import Floats, Indices, Mask, Numbers
from convexsvm.numerics.machine.cholesky import factor_upper
from convexsvm.solvers.smo import cholesky_loops as loops
from convexsvm.solvers.smo.kernel_qp import KernelQP
from convexsvm.solvers.smo.workspace import Workspace

SPARE_SLOTS = 64  # the terms that can be added before the factor is computed afresh
_MAX_RIDGE_INCREASES = 16


class FreeFactor:
    """M = RᵀR. Row s of R belongs to the term slots[s], or to none if that is −1.

    The terms that have a slot are its `members`. They must include one of each group.
    """

    slots: Indices
    _factor: Numbers
    _shifts: Floats
    _scales: Floats

    def __init__(
        self, qp: KernelQP, tiles: Tiles, members: Indices, dtype: FloatType, workspace: Workspace
    ) -> None:
        self._qp, self._tiles, self.dtype, self._workspace = qp, tiles, dtype, workspace
        self._ridge = 4 * np.finfo(dtype).eps
        self._factorise(members)

    @property
    def members(self) -> Indices:
        return self.slots[self.slots >= 0]

    def slots_by_group(self) -> list[Mask]:
        """For each group, the slots that hold a term of it."""
        groups = np.where(self.slots >= 0, self._qp.group_of[self.slots], -1)
        return [groups == number for number in range(len(self._qp.groups))]

    def newton_step(self, gradient: Floats) -> Floats:
        """For each slot, the change in β that maximises D over the members and keeps the sums.

        With the groups as the rows of G, it is R⁻¹ of the part of R⁻ᵀ∇D orthogonal to R⁻ᵀGᵀ.
        """
        by_slot = np.where(self.slots >= 0, gradient[self.slots], 0)
        sides = np.array([*self.slots_by_group(), by_slot]) * self._scales[self.slots]
        sizes = np.abs(sides).max(axis=1, keepdims=True, initial=0)  # float32 has little range
        sides = (sides / np.where(sizes, sizes, 1)).astype(self.dtype)
        loops.solve_lower(self._factor, sides)
        for number, side in enumerate(sides[:-1], 1):  # Gram-Schmidt
            sides[number:] -= np.outer(sides[number:] @ side / (side @ side), side)
        loops.solve_upper(self._factor, sides[-1])
        return np.asarray(sides[-1] * self._scales[self.slots] * sizes[-1])

    def remove(self, slot: int) -> None:
        """Take out the term in this slot, which stays empty."""
        loops.remove_slot(self._factor, slot, len(self.slots))
        self.slots[slot] = -1

    def add(self, entering: Indices) -> None:
        """Border R with a new slot for each of these terms."""
        old, new = len(self.slots), len(self.slots) + len(entering)
        self.slots = slots = np.append(self.slots, entering)
        if new > len(self._factor):
            self._factorise(self.members)
            return
        groups, shifts = self._qp.group_of, self._shifts
        rows = self._kernel_block(entering, slots)
        rows -= shifts[groups[entering]][:, slots] + shifts[:, entering][groups[slots]].T
        rows *= np.outer(self._scales[entering], np.where(slots >= 0, self._scales[slots], 0))
        border: Numbers = rows[:, :old].astype(self.dtype)
        loops.solve_lower(self._factor, border)
        corner = rows[:, old:] + np.diag(self._damping_and_ridge(entering)) - border @ border.T
        if not factor_upper(corner):
            self._factorise(self.members)
            return
        self._factor[:old, old:new], self._factor[old:new, old:new] = border.T, corner

    def _kernel_block(self, rows: Indices, columns: Indices) -> Floats:
        """K on these terms."""
        return self._tiles.block(self._qp.sites[rows], self._qp.sites[columns])

    def _damping_and_ridge(self, members: Indices) -> Floats:
        """What the diagonal of M has beyond K."""
        ridge = self._ridge * np.sqrt(len(self.slots))
        return np.asarray(self._qp.d[members] * self._scales[members] ** 2 + ridge)

    def _choose_shifts_and_scales(self) -> None:
        """A group's anchor is its shortest member. The scales bring the diagonal to about 1."""
        qp, everything = self._qp, np.arange(len(self._qp.t))
        groups, diagonal = qp.group_of, self._tiles.diagonal[qp.sites]
        self._shifts = np.zeros((1, len(everything)))
        if qp.groups:
            by_group = (self.slots[inside] for inside in self.slots_by_group())
            anchors = np.array([each[np.argmin(diagonal[each])] for each in by_group])
            rows = self._kernel_block(anchors, everything)
            between = rows[:, anchors]
            squared_distances = diagonal - 2 * rows[groups, everything] + np.diag(between)[groups]
            weight_of_sums = np.abs(squared_distances).mean() or 1.0
            between += weight_of_sums * np.eye(len(anchors))
            self._shifts = rows - between[:, groups] / 2
        sizes = np.maximum(diagonal - 2 * self._shifts[groups, everything], diagonal) + qp.d
        self._scales = np.where(sizes > 0, sizes, sizes.max() or 1.0) ** -0.5

    def _factorise(self, members: Indices) -> None:
        """Compute R afresh, with a ridge that grows until M is positive definite."""
        self.slots, count = members.copy(), len(members)
        self._choose_shifts_and_scales()
        size, sites, diagonal = count + SPARE_SLOTS, self._qp.sites[members], np.arange(count)
        self._factor = factor = self._workspace.square(size, self.dtype)
        shifts = np.ascontiguousarray(self._shifts[:, members])
        for _ in range(_MAX_RIDGE_INCREASES):
            self._tiles.fill_square(sites, factor)
            loops.shift_upper(factor, shifts, self._qp.group_of[members], self._scales[members])
            factor[diagonal, diagonal] += self._damping_and_ridge(members)
            factor[:, count:] = np.eye(size, SPARE_SLOTS, -count)
            if factor_upper(factor):
                return
            self._ridge *= 10
