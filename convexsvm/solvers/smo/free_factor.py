"""A Cholesky factor of the Hessian on the terms that may move, kept up as they come and go.

A step leaves each group's sum alone, so the Hessian may be changed by any multiple of those sums.
We move each group's origin to one of its terms and add the squared sum, which makes it positive
definite wherever the maximum is unique. A tiny ridge stands in for a test of rank: along a flat
direction the step is then so long that a bound stops it. There are at most two groups.
"""

from typing import Any

import numpy as np

from convexsvm.features.tiles.base import Tiles
from convexsvm.numerics.arrays import Floats, Indices, Mask, Numbers
from convexsvm.numerics.machine.cholesky import factor_upper
from convexsvm.solvers.smo import cholesky_loops as loops
from convexsvm.solvers.smo.merged_terms import Terms
from convexsvm.solvers.smo.workspace import Workspace

SPARE_SLOTS = 64


class FreeFactor:
    """Slot s of the factor holds the term slots[s], or none if that is −1."""

    slots: Indices
    _factor: Numbers
    _scales: Floats

    def __init__(
        self, terms: Terms, tiles: Tiles, members: Indices, dtype: type[Any], workspace: Workspace
    ) -> None:
        """`members` must have a term of each group that has any."""
        self._terms, self._tiles, self.dtype, self._workspace = terms, tiles, dtype, workspace
        self._ridge = 4 * np.finfo(dtype).eps
        self._factorise(members)

    @property
    def members(self) -> Indices:
        return self.slots[self.slots >= 0]

    def in_groups(self) -> list[Mask]:
        """For each group, the slots that hold a term of it."""
        groups = np.where(self.slots >= 0, self._terms.group_of[self.slots], -1)
        return [groups == number for number in range(len(self._terms.groups))]

    def newton_step(self, pull: Floats) -> Floats:
        """For each slot, the change in β that the factor takes to maximise D with the sums kept."""
        pulls = np.where(self.slots >= 0, pull[self.slots], 0)
        sides = np.array([*self.in_groups(), pulls]) * self._scales[self.slots]
        sizes = np.abs(sides).max(axis=1, keepdims=True, initial=0)
        sides = (sides / np.where(sizes, sizes, 1)).astype(self.dtype)
        loops.solve_lower(self._factor, sides)
        for number, side in enumerate(sides[:-1], 1):
            sides[number:] -= np.outer(sides[number:] @ side / (side @ side), side)
        loops.solve_upper(self._factor, sides[-1])
        return np.asarray(sides[-1] * self._scales[self.slots] * sizes[-1])

    def vacate(self, slot: int) -> None:
        loops.vacate(self._factor, slot, len(self.slots))
        self.slots[slot] = -1

    def admit(self, entering: Indices) -> None:
        old, new = len(self.slots), len(self.slots) + len(entering)
        self.slots = slots = np.append(self.slots, entering)
        if new > len(self._factor):
            self._factorise(self.members)
            return
        groups, shifts = self._terms.group_of, self._shifts
        lines = self._lines(entering, slots)
        lines -= shifts[groups[entering]][:, slots] + shifts[:, entering][groups[slots]].T
        lines *= np.outer(self._scales[entering], self._scales[slots] * (slots >= 0))
        above = lines[:, :old].astype(self.dtype)
        loops.solve_lower(self._factor, above)
        corner = lines[:, old:] + np.diag(self._extra(entering)) - above @ above.T
        if not factor_upper(corner):
            self._factorise(self.members)
            return
        self._factor[:old, old:new], self._factor[old:new, old:new] = above.T, corner

    def _lines(self, terms: Indices, places: Indices) -> Floats:
        sites, lines = self._terms.sites, np.empty((len(terms), len(places)))
        self._tiles.fill(sites[places], sites[terms], lines, np.arange(len(terms)))
        return lines

    def _extra(self, members: Indices) -> Floats:
        """What the diagonal has beyond K."""
        ridge = self._ridge * np.sqrt(len(self.slots))
        return np.asarray(self._terms.d[members] * self._scales[members] ** 2 + ridge)

    def _choose_origins(self) -> None:
        """Sets the shifts, and the scales that bring the diagonal to about 1."""
        terms, everything = self._terms, np.arange(len(self._terms.t))
        groups, diagonal = terms.group_of, self._tiles.diagonal[terms.sites]
        self._shifts = np.zeros((1, len(everything)))
        if terms.groups:
            by_group = (self.slots[inside] for inside in self.in_groups())
            anchors = np.array([each[np.argmin(diagonal[each])] for each in by_group])
            lines = self._lines(anchors, everything)
            between = lines[:, anchors]
            lengths = diagonal - 2 * lines[groups, everything] + np.diag(between)[groups]
            between += (np.abs(lengths).mean() or 1.0) * np.eye(len(anchors))
            self._shifts = lines - between[:, groups] / 2
        sizes = np.maximum(diagonal - 2 * self._shifts[groups, everything], diagonal) + terms.d
        self._scales = np.where(sizes > 0, sizes, sizes.max() or 1.0) ** -0.5

    def _factorise(self, members: Indices) -> None:
        self.slots, count = members.copy(), len(members)
        self._choose_origins()
        size, sites, own = count + SPARE_SLOTS, self._terms.sites[members], np.arange(count)
        self._factor = factor = self._workspace.square(size, self.dtype)
        shifts = np.ascontiguousarray(self._shifts[:, members])
        for _ in range(16):
            self._tiles.fill_square(sites, factor)
            loops.shift_upper(factor, shifts, self._terms.group_of[members], self._scales[members])
            factor[own, own] += self._extra(members)
            factor[:, count:] = np.eye(size, SPARE_SLOTS, -count)
            if factor_upper(factor):
                return
            self._ridge *= 10
