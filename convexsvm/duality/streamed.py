"""A space whose Gram matrix is too large to form."""

from collections import deque
from functools import cached_property

import numpy as np
from scipy import sparse

from convexsvm.arithmetic import COMPENSATED, ROUNDOFF, Enclosure
from convexsvm.arrays import Floats, Indices, Matrix, length
from convexsvm.duality.space import KernelSpace
from convexsvm.tiles.base import Sums, Tiles

# A difference of weights is itself rounded. This keeps that far inside the kernel's allowance.
_SMALL_CHANGE = 0.02


class StreamedSpace(KernelSpace):
    """Term j lies at the point sites[j] of the `tiles`, which hold K − `lowered_by`."""

    def __init__(self, tiles: Tiles, sites: Indices, *, lowered_by: int = 0) -> None:
        self.tiles, self.sites, self.precision = tiles, sites, tiles.precision
        middle = tiles.size // 2
        self.rounding = 2 * float(np.partition(tiles.rounding, middle)[middle])
        self.lowered_by = lowered_by
        self._known: deque[tuple[Floats, Sums]] = deque(maxlen=4)

    def values(self, w: Floats) -> Enclosure:
        """The last few products are kept, and one for a nearby w is only brought up to date."""
        weights = self._by_point(w)
        sums, change = Sums.zeros(len(weights)), weights
        for earlier, earlier_sums in self._known:
            difference = weights - earlier
            fewer = np.count_nonzero(difference) < np.count_nonzero(change)
            if fewer and length(difference) <= _SMALL_CHANGE * self.rounding * length(weights):
                sums, change = earlier_sums, difference
        if len(columns := np.flatnonzero(change)):
            sums = self.tiles.added(sums, np.arange(len(weights)), columns, change[columns])
            self._known.appendleft((weights, sums))
        value, error = sums.enclosure(self.tiles.rounding)
        return Enclosure(value[self.sites], error[self.sites])

    def rescaled_values(self, w: Floats) -> Enclosure | None:
        """From the last product, if w is a multiple of its vector. Good for a start only."""
        if not self._known:
            return None
        weights, (earlier, sums) = self._by_point(w), self._known[0]
        factor = float(weights @ earlier / (earlier @ earlier))
        if not length(weights - factor * earlier) < 8 * ROUNDOFF * length(weights):
            return None
        value, error = sums.enclosure(self.tiles.rounding)
        return Enclosure(factor * value[self.sites], abs(factor) * error[self.sites])

    def sizes(self, vector: Floats) -> Floats:
        """At most."""
        return np.full(len(vector), self.tiles.largest * vector.sum())

    def _by_point(self, w: Floats) -> Floats:
        if self.tiles.size == len(w):
            return w.copy()
        return COMPENSATED.product(
            self._merger, w, np.bincount(self.sites, np.abs(w)).astype(float)
        ).value

    @cached_property
    def _merger(self) -> Matrix:
        terms = np.arange(len(self.sites))
        return sparse.coo_array((np.ones(len(terms)), (self.sites, terms)))

    @property
    def largest_product(self) -> float:
        return self.tiles.largest
