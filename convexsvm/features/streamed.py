"""Features whose Gram matrix K is too large to form, and is computed a tile at a time."""

import copy
from collections import deque
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from convexsvm.features.base import Features
from convexsvm.features.expansion import Adjustment, ExpansionFeatures, gram_roundings, tested_gram
from convexsvm.features.kernels.base import Kernel
from convexsvm.features.kernels.supplied import Precomputed
from convexsvm.features.tiles.base import Measured, Sums, Tiles
from convexsvm.features.tiles.choice import distinct_tiles, matrix_tiles
from convexsvm.features.tiles.duplicates import distinct_rows
from convexsvm.numerics.arithmetic import COMPENSATED, ROUNDOFF, Enclosure, exact_sum
from convexsvm.numerics.arrays import Floats, Indices, Matrix, length
from convexsvm.numerics.limits import CACHE_BYTES
from convexsvm.numerics.number_systems import Exactness

_NEAR_ONE = 0.9  # the mean of a sample of K from which the kernel is lowered
_SMALL_CHANGE = 0.1  # in the weights, whose rounding then adds little to that of the whole product


class KnownVector(NamedTuple):
    """A vector's coefficients on the terms and on the distinct points, and K times the latter."""

    w: Floats
    by_point: Floats
    sums: Sums


class StreamedFeatures(ExpansionFeatures):
    """Row i lies at the point `row_sites[i]` of the tiles, which have no point twice."""

    is_large = True

    def __init__(
        self,
        kernel: Kernel,
        X: Matrix,
        copies: int,
        adjustment: Adjustment,
        tiles: Tiles,
        row_sites: Indices,
    ) -> None:
        super().__init__(kernel, X, copies, adjustment)
        self._tiles, self.sites, self.precision = tiles, np.tile(row_sites, copies), tiles.precision
        middle = tiles.size // 2
        self.rounding = 2 * float(np.partition(tiles.rounding, middle)[middle])
        self._recent_products: deque[tuple[Floats, Sums]] = deque(maxlen=4)

    @classmethod
    def of_kernel(cls, kernel: Kernel, X: Matrix, copies: int, *, centre: bool) -> Self:
        if not kernel.is_psd:  # only its whole matrix can show that it is
            matrix, most, adjustment = tested_gram(kernel, X)
            stored = matrix_tiles(matrix, *gram_roundings(kernel, X), bound=most)
            return cls(kernel, X, copies, adjustment, *stored)
        lowered, adjustment = kernel.lowered() if centre else None, Adjustment()
        if lowered is not None and kernel.gram(X[:: 1 + X.shape[0] // 16]).mean() > _NEAR_ONE:
            kernel, adjustment = lowered, Adjustment(lowered_by=1)
        return cls(kernel, X, copies, adjustment, *distinct_tiles(kernel, X))

    @classmethod
    def of_gram(cls, gram: Floats, rounding: float, copies: int) -> Self:
        """For a matrix that is known to be positive semidefinite, to `rounding` roundoffs."""
        return cls(Precomputed(), gram, copies, Adjustment(), *matrix_tiles(gram, rounding))

    def values(self, w: Floats) -> Enclosure:
        return Enclosure(*self.measured_values(w)[:2])

    def measured_values(self, w: Floats, *, is_start: bool = False) -> Measured:
        """The last few products are kept, and one for a nearby w is only brought up to date."""
        weights = self._by_point(w)
        if is_start and (estimate := self._from_a_multiple(weights)):
            return estimate
        sums = self._product(weights)
        if self._tiles.size < len(w):
            sums = self._added(sums, self._lost_by_point(w, weights))
        return self._by_term(sums)

    def keep_products(self, count: int) -> None:
        """Keep at least so many of the last products."""
        most = max(count, self._recent_products.maxlen or 0)
        self._recent_products = deque(self._recent_products, most)

    def without_products(self) -> Self:
        """A copy that shares none of the last products with this."""
        other = copy.copy(self)
        other._recent_products = deque(maxlen=self._recent_products.maxlen)
        return other

    def known(self, w: Floats) -> KnownVector:
        """w with its product, for `plus_multiples`."""
        weights = self._by_point(w)
        return KnownVector(w, weights, self._added(Sums.zeros(len(weights)), weights))

    def plus_multiples(self, w: Floats, multiples: list[tuple[float, KnownVector]]) -> Floats:
        """w + Σ factor·vector. Its product is made of theirs, and kept for the next `values`."""
        weights = self._by_point(w)
        sums = self._product(weights)
        for factor, vector in multiples:
            w, weights = w + factor * vector.w, weights + factor * vector.by_point
            sums = sums.plus(factor, vector.sums)
        self._recent_products.appendleft((weights, sums))
        return w

    def block(self, terms: Indices) -> tuple[Floats, float]:
        tiles, block = self._tiles, np.empty((len(terms), len(terms)))
        tiles.fill_square(self.sites[terms], block)
        block += self.adjustment.lowered_by
        roundoffs = 2 * float(tiles.rounding[self.sites[terms]].max()) + 2
        return block, roundoffs * ROUNDOFF * (self.largest_squared_length + tiles.floor)

    def tiles(self) -> tuple[Tiles, Indices]:
        return self._tiles, self.sites

    @property
    def largest_product(self) -> float:
        return self._tiles.largest

    def sizes(self, vector: Floats) -> Floats:
        return np.full(len(vector), self._tiles.largest * vector.sum())

    def in_double_double(self) -> Features | None:
        return double_double_features(self)

    def for_many_solves(self) -> Features:
        from convexsvm.features.tiles.stored import hold  # which loads Numba

        size = self._tiles.size
        if self._tiles.is_stored or 8 * size**2 > CACHE_BYTES / 2:
            return self
        stored = hold(self._tiles, np.arange(size), np.empty((size, size)))
        row_sites = self.sites[: self.X.shape[0]]
        return type(self)(self.kernel, self.X, self.copies, self.adjustment, stored, row_sites)

    def _product(self, weights: Floats) -> Sums:
        sums, start, count = Sums.zeros(len(weights)), 0 * weights, np.count_nonzero(weights)
        for earlier, earlier_sums in self._recent_products:
            changed = np.count_nonzero(weights - earlier)
            if changed < count and length(weights - earlier) <= _SMALL_CHANGE * length(weights):
                sums, start, count = earlier_sums, earlier, changed
        if count:
            for change in exact_sum(weights, -start):
                sums = self._added(sums, change)
            self._recent_products.appendleft((weights, sums))
        return sums

    def _from_a_multiple(self, weights: Floats) -> Measured | None:
        """The last product times a factor, if the weights are that multiple of the last ones."""
        if not self._recent_products:
            return None
        earlier, sums = self._recent_products[0]
        factor = float(weights @ earlier / (earlier @ earlier))
        if not length(weights - factor * earlier) < 8 * ROUNDOFF * length(weights):
            return None
        value, error, noise = self._by_term(sums)
        return Measured(factor * value, abs(factor) * error, abs(factor) * noise)

    def _added(self, sums: Sums, weights: Floats) -> Sums:
        if not len(columns := np.flatnonzero(weights)):
            return sums
        return self._tiles.added(sums, np.arange(len(weights)), columns, weights[columns])

    def _by_term(self, sums: Sums) -> Measured:
        return sums.measured(self._tiles.rounding, self._tiles.shared_rounding).taken(self.sites)

    def _by_point(self, w: Floats) -> Floats:
        """The sum of the coefficients at each distinct point."""
        if self._tiles.size == len(w):
            return w.copy()
        size = np.bincount(self.sites, np.abs(w)).astype(float)
        return COMPENSATED.product(self._point_of_term, w, size).value

    def _lost_by_point(self, w: Floats, weights: Floats) -> Floats:
        """What `_by_point` has rounded away, in the points that have several terms in use."""
        if np.count_nonzero(w) == np.count_nonzero(weights):
            return np.zeros(len(weights))
        both = sparse.hstack([self._point_of_term, -sparse.eye_array(len(weights))])
        size = 2 * np.bincount(self.sites, np.abs(w)).astype(float)
        return COMPENSATED.product(both, np.append(w, weights), size).value

    @cached_property
    def _point_of_term(self) -> Matrix:
        terms = np.arange(len(self.sites))
        return sparse.coo_array((np.ones(len(terms)), (self.sites, terms)))


def double_double_features(features: ExpansionFeatures) -> StreamedFeatures | None:
    """The same points with K in double-double arithmetic, if there is a loop for their kernel."""
    kernel, X = features.kernel, features.X
    if kernel.exactness == Exactness.FLOATS:
        return None
    from convexsvm.features.tiles import extended  # which loads Numba

    if not extended.has_double_double(kernel):
        return None
    points, sites = distinct_rows(X)
    tiles = extended.ExtendedTiles(kernel, points, features.largest_product or 1.0)
    return StreamedFeatures(kernel, X, features.copies, features.adjustment, tiles, sites)
