"""A Cholesky factor of the Hessian on the terms that may move, kept up as they come and go.

A step leaves each group's sum alone, so the Hessian may be changed by any multiple of those sums.
We move each group's origin to one of its terms and add the squared sum, which makes it positive
definite wherever the maximum is unique. A tiny ridge stands in for a test of rank: along a flat
direction the step is then so long that a bound stops it. There are at most two groups.
"""

import os
from contextlib import nullcontext
from typing import Any

import numpy as np
from scipy.linalg import get_lapack_funcs

from convexsvm.arrays import Floats, Indices, Numbers
from convexsvm.machine.cores import threaded_blas
from convexsvm.solvers import cholesky_loops as loops
from convexsvm.solvers.terms import Terms
from convexsvm.tiles.base import Tiles


def P(n, v):
    return float(os.environ.get(n, v))


SPARE_SLOTS = 64
_WORTH_THREADS = P("WT", 2_000)


class FreeFactor:
    """Slot s of the factor holds the term slots[s], or none if that is −1."""

    def __init__(
        self, terms: Terms, tiles: Tiles, members: Indices, dtype: type[Any], workspace: Numbers
    ) -> None:
        """`members` must have a term of each group that has any."""
        self._terms, self._tiles, self.dtype, self._workspace = terms, tiles, dtype, workspace
        self._potrf = get_lapack_funcs("potrf", dtype=dtype)
        self._ridge = P("RIDGE", 4) * np.finfo(dtype).eps
        self._factorise(members)

    @property
    def members(self) -> Indices:
        return self.slots[self.slots >= 0]

    def newton_step(self, pull: Floats) -> Floats:
        """For each slot, the change in β that the factor takes to maximise D with the sums kept."""
        held, groups = self.slots >= 0, self._terms.group_of[self.slots]
        in_groups = [held & (groups == number) for number in range(len(self._terms.groups))]
        sides = np.array([*in_groups, held * pull[self.slots]]) * self._scales[self.slots]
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
        corner, failed = self._potrf(
            lines[:, old:] + np.diag(self._extra(entering)) - above @ above.T
        )
        if failed:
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

    def _choose_origins(self, members: Indices) -> None:
        """Sets the shifts, and the scales that bring the diagonal to about 1."""
        terms, everything = self._terms, np.arange(len(self._terms.t))
        groups, diagonal = terms.group_of, self._tiles.diagonal[terms.sites]
        self._shifts = np.zeros((1, len(everything)))
        if terms.groups:
            anchors = np.array(
                [
                    inside[np.argmin(diagonal[inside])]
                    for inside in (members[groups[members] == g] for g in range(len(terms.groups)))
                ]
            )
            lines = self._lines(anchors, everything)
            between = lines[:, anchors]
            lengths = diagonal - 2 * lines[groups, everything] + np.diag(between)[groups]
            between += (np.abs(lengths).mean() or 1.0) * np.eye(len(anchors))
            self._shifts = lines - between[:, groups] / 2
        sizes = np.maximum(diagonal - 2 * self._shifts[groups, everything], diagonal) + terms.d
        self._scales = np.where(sizes > 0, sizes, sizes.max() or 1.0) ** -0.5

    def _factorise(self, members: Indices) -> None:
        self.slots, count = members.copy(), len(members)
        self._choose_origins(members)
        size, sites, own = count + SPARE_SLOTS, self._terms.sites[members], np.arange(count)
        self._factor = factor = self._workspace.square(size, self.dtype)
        shifts = np.ascontiguousarray(self._shifts[:, members])
        for _ in range(16):
            self._tiles.fill_upper(sites, factor)
            loops.shift_upper(factor, shifts, self._terms.group_of[members], self._scales[members])
            factor[own, own] += self._extra(members)
            factor[:, count:] = np.eye(size, SPARE_SLOTS, -count)
            with threaded_blas() if count > _WORTH_THREADS else nullcontext():
                if not self._potrf(factor.T, lower=True, clean=False, overwrite_a=True)[1]:
                    return
            self._ridge *= 10
