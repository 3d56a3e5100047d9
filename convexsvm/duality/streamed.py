"""A space whose Gram matrix is too large to form."""

from collections import deque
from functools import cached_property

import numpy as np
from scipy import sparse

from convexsvm.arithmetic import COMPENSATED, ROUNDOFF, Enclosure, exact_sum
from convexsvm.arrays import Floats, Indices, Matrix, length
from convexsvm.duality.space import KernelSpace
from convexsvm.tiles.base import Measured, Sums, Tiles

_SMALL_CHANGE = 0.1  # in the weights, whose rounding then adds little to that of the whole product


class StreamedSpace(KernelSpace):
    """Term j lies at the point sites[j] of the `tiles`, which hold K − `lowered_by`."""

    def __init__(self, tiles: Tiles, sites: Indices, *, lowered_by: int = 0) -> None:
        self.tiles, self.sites, self.precision = tiles, sites, tiles.precision
        middle = tiles.size // 2
        self.rounding = 2 * float(np.partition(tiles.rounding, middle)[middle])
        self.lowered_by = lowered_by
        self._known: deque[tuple[Floats, Sums]] = deque(maxlen=4)

    def values(self, w: Floats) -> Enclosure:
        return Enclosure(*self.measured(w)[:2])

    def gram(self, terms: Indices) -> tuple[Floats, float]:
        tiles, block = self.tiles, np.empty((len(terms), len(terms)))
        tiles.fill_square(self.sites[terms], block)
        block += self.lowered_by
        roundoffs = 2 * float(tiles.rounding[self.sites[terms]].max()) + 2
        return block, roundoffs * ROUNDOFF * (self.largest_squared_length + tiles.floor)

    def noise(self, w: Floats) -> Floats:
        return self.measured(w).noise

    def measured(self, w: Floats) -> Measured:
        """The last few products are kept, and one for a nearby w is only brought up to date."""
        weights = self._by_point(w)
        sums, start, count = Sums.zeros(len(weights)), 0 * weights, np.count_nonzero(weights)
        for earlier, earlier_sums in self._known:
            changed = np.count_nonzero(weights - earlier)
            if changed < count and length(weights - earlier) <= _SMALL_CHANGE * length(weights):
                sums, start, count = earlier_sums, earlier, changed
        if count:
            for change in exact_sum(weights, -start):
                sums = self._added(sums, change)
            self._known.appendleft((weights, sums))
        if self.tiles.size < len(w):
            sums = self._added(sums, self._lost_by_point(w, weights))
        return self._of_terms(sums)

    def rescaled(self, w: Floats) -> Measured | None:
        """From the last product, if w is a multiple of its vector. Good for a start only."""
        if not self._known:
            return None
        weights, (earlier, sums) = self._by_point(w), self._known[0]
        factor = float(weights @ earlier / (earlier @ earlier))
        if not length(weights - factor * earlier) < 8 * ROUNDOFF * length(weights):
            return None
        value, error, noise = self._of_terms(sums)
        return Measured(factor * value, abs(factor) * error, abs(factor) * noise)

    def _added(self, sums: Sums, weights: Floats) -> Sums:
        if not len(columns := np.flatnonzero(weights)):
            return sums
        return self.tiles.added(sums, np.arange(len(weights)), columns, weights[columns])

    def _of_terms(self, sums: Sums) -> Measured:
        return sums.measured(self.tiles.rounding, self.tiles.shared_rounding).taken(self.sites)

    def sizes(self, vector: Floats) -> Floats:
        """At most."""
        return np.full(len(vector), self.tiles.largest * vector.sum())

    def _by_point(self, w: Floats) -> Floats:
        if self.tiles.size == len(w):
            return w.copy()
        return COMPENSATED.product(
            self._merger, w, np.bincount(self.sites, np.abs(w)).astype(float)
        ).value

    def _lost_by_point(self, w: Floats, weights: Floats) -> Floats:
        """What `_by_point` has rounded away, in the points that have several terms in use."""
        if np.count_nonzero(w) == np.count_nonzero(weights):
            return np.zeros(len(weights))
        both = sparse.hstack([self._merger, -sparse.eye_array(len(weights))])
        size = 2 * np.bincount(self.sites, np.abs(w)).astype(float)
        return COMPENSATED.product(both, np.append(w, weights), size).value

    @cached_property
    def _merger(self) -> Matrix:
        terms = np.arange(len(self.sites))
        return sparse.coo_array((np.ones(len(terms)), (self.sites, terms)))

    @property
    def largest_product(self) -> float:
        return self.tiles.largest
