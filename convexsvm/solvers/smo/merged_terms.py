"""A form's terms as the decomposition has them: merged, and in the order of their groups."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from convexsvm.duality.form import Form
from convexsvm.numerics.arrays import Floats, Indices, Mask


class Standing(NamedTuple):
    """How each term stands to its KKT condition, given each group's best intercept.

    `urge` is positive by as much as a term violates it, and negative by as much as it is pressed
    against its bound. `excess` is the pull less the intercept. `violation` is that of the worst
    pair of terms.
    """

    urge: Floats
    excess: Floats
    violation: float


@dataclass(frozen=True, eq=False)
class Terms:
    """Term j lies at point sites[j] of the tiles. Group g is from starts[g] to starts[g + 1]."""

    t: Floats
    lo: Floats
    hi: Floats
    d: Floats
    sites: Indices
    starts: Indices
    target_size: float

    def taken(self, chosen: Indices) -> Self:
        """`chosen` must be sorted."""
        arrays = {name: getattr(self, name)[chosen] for name in ("t", "lo", "hi", "d", "sites")}
        return dataclasses.replace(self, **arrays, starts=np.searchsorted(chosen, self.starts))

    @cached_property
    def groups(self) -> list[slice]:
        """Those that have any terms."""
        ends = sorted(set(self.starts.tolist()))
        return list(map(slice, ends[:-1], ends[1:]))

    @cached_property
    def group_of(self) -> Indices:
        numbers = np.zeros(len(self.t), np.intp)
        for number, group in enumerate(self.groups):
            numbers[group] = number
        return numbers

    def free(self, beta: Floats) -> Mask:
        return (beta > self.lo) & (beta < self.hi)

    def cancelled(self, beta: Floats) -> Floats:
        """β, less what two terms at one point pull against each other at a loss, as α⁺ and α⁻ do.

        In a thin tube the loss is too small for a step to notice.
        """
        lower, upper = self.neighbours
        shared = np.maximum(np.minimum(beta[lower], -beta[upper]), 0)
        result = beta.copy()
        result[lower] -= shared
        result[upper] += shared
        return result

    @cached_property
    def neighbours(self) -> tuple[Indices, Indices]:
        """Undamped terms at one point and in one group, each with that of the next target up."""
        terms = np.flatnonzero((self.d == 0) & (np.bincount(self.sites)[self.sites] > 1))
        terms = terms[np.lexsort((self.t[terms], self.sites[terms], self.group_of[terms]))]
        together = (np.diff(self.sites[terms]) == 0) & (np.diff(self.group_of[terms]) == 0)
        return terms[:-1][together], terms[1:][together]

    def scale(self, pull: Floats) -> float:
        """What a violation is to be compared with. At a tiny C, f varies far less than t."""
        return min(self.target_size or np.inf, float(np.ptp(self.t - pull)))

    def standing(self, beta: Floats, pull: Floats) -> Standing:
        """`pull` is t − Kβ − dβ."""
        up = np.where(beta < self.hi, pull, -np.inf)
        down = np.where(beta > self.lo, pull, np.inf)
        intercepts, violation = np.zeros(len(pull)), 0.0
        for group in self.groups:
            highest, lowest = up[group].max(initial=-np.inf), down[group].min(initial=np.inf)
            ends = [end for end in (highest, lowest) if abs(end) < np.inf]
            intercepts[group] = sum(ends) / max(len(ends), 1)
            violation = max(highest - lowest, violation)
        urge = np.maximum(up - intercepts, intercepts - down)
        return Standing(urge, pull - intercepts, violation if self.groups else max(urge.max(), 0))


class Merger:
    """Undamped terms that differ only in their boxes act as one, whose box is the sum of those.

    Every box must contain 0. Terms that cannot move are left out.
    """

    def __init__(self, form: Form, sites: Indices) -> None:
        self._lo, self._hi, self._rows = form.lo, form.hi, np.flatnonzero(form.movable)
        rows = self._rows
        groups = (np.arange(len(form.sums)) @ form.groups)[rows]
        keys = np.array([np.where(form.d[rows] > 0, rows, -1), form.t[rows], sites[rows], groups])
        order = (
            np.lexsort(keys) if sites.max() + 1 < len(sites) else np.argsort(groups, stable=True)
        )
        is_first = np.append(True, (np.diff(keys[:, order]) != 0).any(axis=0))
        self._merged = np.empty(len(rows), np.intp)
        self._merged[order] = np.cumsum(is_first) - 1
        self.firsts = firsts = rows[order[is_first]]
        starts = np.searchsorted(groups[order[is_first]], np.arange(len(form.sums) + 1))
        lo, hi = self._summed(form.lo), self._summed(form.hi)
        arrays = form.t[firsts], lo, hi, form.d[firsts], sites[firsts], starts
        self.terms = Terms(*arrays, form.target_size)

    def rows_of_terms(self) -> list[Indices]:
        """For each merged term, the form's that it stands for."""
        order = np.argsort(self._merged, stable=True)
        return np.split(self._rows[order], np.cumsum(np.bincount(self._merged))[:-1])

    def _summed(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self._merged, values[self._rows]))

    def merged(self, beta: Floats) -> Floats:
        return np.clip(self._summed(beta), self.terms.lo, self.terms.hi)

    def split(self, beta: Floats) -> Floats:
        """Each term takes the same share of its bound, or of an infinite one the same amount."""
        result = np.zeros(len(self._lo))
        if len(beta) == len(self._rows):
            result[self.firsts] = beta
            return result
        total = np.where(beta > 0, self.terms.hi, self.terms.lo)
        own = np.where(beta[self._merged] > 0, self._hi[self._rows], self._lo[self._rows])
        own = np.where(np.isinf(total)[self._merged], np.isinf(own), own)
        total = np.bincount(self._merged, own)
        result[self._rows] = own * (beta / np.where(total, total, 1))[self._merged]
        return result
