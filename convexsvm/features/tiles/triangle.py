"""Products Kv that take only one triangle of K. Each block B of it serves twice, as B and as Bᵀ.

The triangle is cut into strips of a few columns, which run from the top down to the diagonal.
"""

from collections.abc import Callable

import numpy as np

from convexsvm.features.tiles.base import Tiles
from convexsvm.numerics.arrays import Floats, Indices, Numbers, row_blocks
from convexsvm.numerics.machine.cores import share
from convexsvm.numerics.machine.jit import compiled_in_any_order

_WIDTH = 256  # of a strip
_HEIGHT = 8 * _WIDTH  # of a block that is computed, and then read from the processor's cache
_PARTS = 8


class Triangle:
    """K[sites, sites]. Its entries are computed for each product, unless it is told to `store`."""

    def __init__(self, tiles: Tiles, sites: Indices) -> None:
        self._tiles, self._sites, self._dtype = tiles, sites, tiles.dtype
        starts = range(0, len(sites), _WIDTH)
        self._strips = [slice(start, min(start + _WIDTH, len(sites))) for start in starts]
        self._ends = np.cumsum([strip.stop * (strip.stop - strip.start) for strip in self._strips])
        self._stored: list[Numbers] = []

    @property
    def entries(self) -> int:
        return int(self._ends[-1])

    def store(self, memory: Numbers) -> None:
        """Compute the entries once, into this flat array. Products then have its precision."""
        pieces = zip(np.split(memory, self._ends), self._strips, strict=False)
        self._stored = [np.reshape(piece, (strip.stop, -1)) for piece, strip in pieces]
        self._dtype = memory.dtype.type

        def fill(number: int, _: int) -> None:
            strip, sites = self._strips[number], self._sites
            slots = np.arange(strip.stop)
            self._tiles.fill(sites[strip], sites[: strip.stop], self._stored[number], slots)

        self._on_each_strip(fill)

    def times(self, vector: Floats) -> Floats:
        if self._tiles.is_stored and not self._stored:  # its whole columns are quicker to read
            return self._tiles.product(self._sites, self._sites, vector)
        weights, totals = vector.astype(self._dtype), np.zeros((_PARTS, len(vector)))
        self._on_each_strip(lambda number, part: self._add_strip(number, weights, totals[part]))
        return np.asarray(totals.sum(axis=0))

    def _on_each_strip(self, task: Callable[[int, int], None]) -> None:
        """Call it with the numbers of a strip and of its part. One thread does a whole part.

        So with a sum for each part, the rounding does not depend on which thread is quicker.
        """

        def do_part(part: int) -> None:
            for number in range(len(self._strips) - 1 - part, -1, -_PARTS):
                task(number, part)

        share(do_part, range(_PARTS), self.entries * self._tiles.cost)

    def _add_strip(self, number: int, weights: Numbers, total: Floats) -> None:
        strip, sites = self._strips[number], self._sites
        for rows in row_blocks(strip.stop, 1, strip.stop if self._stored else _HEIGHT):
            if self._stored:
                block = self._stored[number]
            else:
                block = self._tiles.block(sites[: strip.stop][rows], sites[strip])
            above = strip.start - rows.start
            _add_both_ways(block, above, weights[rows], weights[strip], total[rows], total[strip])


@compiled_in_any_order
def _add_both_ways(
    block: Numbers,
    above: int,
    row_weights: Numbers,
    column_weights: Numbers,
    row_totals: Floats,
    column_totals: Floats,
) -> None:
    """Add the block's product to the rows' totals, and its transpose's to the columns'.

    Only the first rows, `above` the square on the diagonal, count for the transpose.
    """
    real = block.dtype.type
    mirrored = np.zeros(len(column_weights), block.dtype)
    for j in range(len(block)):
        weight, product = row_weights[j] if j < above else real(0), real(0)
        for i in range(len(column_weights)):
            entry = block[j, i]
            product += entry * column_weights[i]
            mirrored[i] += entry * weight
        row_totals[j] += product
    for i in range(len(column_weights)):
        column_totals[i] += mirrored[i]
