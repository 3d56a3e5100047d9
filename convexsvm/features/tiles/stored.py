"""Tiles that are read from memory: a whole Gram matrix, one block of it, or a cache of columns."""

import numpy as np

from convexsvm.features.tiles import block_loops
from convexsvm.features.tiles.base import HeldBlock, Tiles
from convexsvm.numerics.arrays import Floats, Indices, Numbers, largest

# Seconds for an entry: read along a stored column, and read across many of them.
_READING, _READING_ACROSS = 2e-10, 4e-9


class StoredTiles(Tiles):
    """Column j of K is stored[j]. `bound`, if given, saves the search for the largest entry."""

    is_stored = True
    cost = _READING
    chunk_rows = 2048

    def __init__(self, stored: Numbers, rounding: Floats, bound: float | None = None) -> None:
        self._stored, self.rounding = np.ascontiguousarray(stored), rounding
        self.size, self.dtype = stored.shape[1], stored.dtype.type
        self.diagonal = np.diag(stored)
        self.largest = largest(stored) if bound is None else bound

    def fill(self, rows: Indices, columns: Indices, into: Numbers, slots: Indices) -> None:
        def fill_chunk(chunk: slice) -> None:
            block_loops.gather(self._stored, columns[chunk], rows, into, slots[chunk])

        self._in_chunks(fill_chunk, len(columns), 4 * len(rows))  # scattered reads cost more

    def add_to(self, parts: Floats, rows: Indices, columns: Indices, weights: Floats) -> None:
        on_every_row, column_rounding = np.zeros((len(parts), self.size)), self.rounding[columns]
        on_every_row[:, rows] = parts

        def add_chunk(chunk: slice, own: Floats) -> None:
            errors = column_rounding, self.rounding[chunk], self.floor
            block_loops.add_compensated(self._stored, columns, chunk.start, weights, *errors, own)

        self._sum_in_chunks(add_chunk, on_every_row, len(columns))
        parts[:] = on_every_row[:, rows]

    def product(self, rows: Indices, columns: Indices, weights: Floats) -> Floats:
        """It is computed on every row, since whole columns are quicker to read than parts."""
        total, weights = np.zeros(self.size, self.dtype), weights.astype(self.dtype)

        def add_chunk(chunk: slice, own: Numbers) -> None:
            block_loops.add_columns(self._stored, columns, chunk.start, weights, own)

        self._sum_in_chunks(add_chunk, total, len(columns))
        return np.asarray(total[rows], float)


def hold(tiles: Tiles, rows: Indices, into: Floats) -> StoredTiles:
    """Compute K[rows, rows] into this memory, where `tiles.added` will read it too."""
    tiles.fill_square(rows, into)
    block = StoredTiles(into, tiles.rounding[rows], tiles.largest)
    block.floor, block.shared_rounding = tiles.floor, tiles.shared_rounding
    places = np.full(tiles.size, -1)
    places[rows] = np.arange(len(rows))
    tiles.held = HeldBlock(block, places)
    return block


class CachedTiles(StoredTiles):
    """A cache of the columns that `product` has used most recently, one in each row of `memory`.

    Column j of K is in the slot `_slot_of[j]`, or is not cached if that is −1.
    """

    def __init__(self, source: Tiles, memory: Numbers) -> None:
        super().__init__(memory, source.rounding, source.largest)
        capacity, size = memory.shape
        self._source, self.diagonal = source, source.diagonal
        self._slot_of, self._column_in = np.full(size, -1), np.full(capacity, -1)
        self._last_used, self._clock = np.zeros(capacity, int), 0

    @property
    def uncached(self) -> Tiles:
        return self._source

    def fill(self, rows: Indices, columns: Indices, into: Numbers, slots: Indices) -> None:
        cache_slots = self._slot_of[columns]
        hits, misses = np.flatnonzero(cache_slots >= 0), np.flatnonzero(cache_slots < 0)
        super().fill(rows, cache_slots[hits], into, slots[hits])
        self._compute(rows, columns[misses], into, slots[misses])

    def add_to(self, parts: Floats, rows: Indices, columns: Indices, weights: Floats) -> None:
        self._source.add_to(parts, rows, columns, weights)

    def product(self, rows: Indices, columns: Indices, weights: Floats) -> Floats:
        self._load(columns)
        slots = self._slot_of[columns]
        is_cached = slots >= 0
        result = super().product(rows, slots[is_cached], weights[is_cached])
        if not is_cached.all():
            result += self._source.product(rows, columns[~is_cached], weights[~is_cached])
        return result

    def _load(self, columns: Indices) -> None:
        """Cache as many of these columns as fit, in place of the least recently used others."""
        self._clock += 1
        slots = self._slot_of[columns]
        self._last_used[slots[slots >= 0]] = self._clock
        available = int(np.count_nonzero(self._last_used < self._clock))
        new = np.unique(columns[slots < 0])[:available]
        if not len(new):
            return
        slots = np.argsort(self._last_used, kind="stable")[: len(new)]
        evicted = self._column_in[slots]
        self._slot_of[evicted[evicted >= 0]] = -1
        self._compute(np.arange(self.size), new, self._stored, slots)
        self._slot_of[new], self._column_in[slots], self._last_used[slots] = slots, new, self._clock

    def _compute(self, rows: Indices, columns: Indices, into: Numbers, slots: Indices) -> None:
        """As `fill`, for columns that are not cached. By symmetry, cached ones give some rows."""
        if not len(columns):
            return
        origins = self._slot_of[rows]
        if np.count_nonzero(origins >= 0) < len(rows) / 8 or self._source.cost < _READING_ACROSS:
            self._source.fill(rows, columns, into, slots)
            return
        unknown = np.flatnonzero(origins < 0)
        computed = np.empty((len(columns), len(unknown)), self.dtype)
        self._source.fill(rows[unknown], columns, computed, np.arange(len(columns)))
        origins[unknown] = ~np.arange(len(unknown))

        def join_chunk(chunk: slice) -> None:
            block_loops.join(
                self._stored, origins, columns[chunk], computed[chunk], into, slots[chunk]
            )

        self._in_chunks(join_chunk, len(columns), 8 * len(rows))
