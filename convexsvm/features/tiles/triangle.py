"""Products Kv that take only one triangle of K. Each block B of it serves twice, as B and as Bᵀ.

The triangle is cut into strips of a few columns, which run from the top down to the diagonal.
"""

from collections.abc import Callable, Iterator

import numpy as np

from convexsvm.features.tiles.base import Tiles
from convexsvm.numerics.arrays import Floats, Indices, Numbers, row_blocks
from convexsvm.numerics.machine.cores import share
from convexsvm.numerics.machine.jit import compiled_in_any_order

_WIDTH = 256  # of a strip
_HEIGHT = 8 * _WIDTH  # of a block that is computed, and then read from the processor's cache
_PARTS = 8


class Triangle:
    """K[sites, sites]. Its entries are computed for each product, unless `store` kept them."""

    def __init__(self, tiles: Tiles, sites: Indices) -> None:
        self._tiles, self._sites = tiles, sites
        starts = range(0, len(sites), _WIDTH)
        self._strips = [slice(start, min(start + _WIDTH, len(sites))) for start in starts]
        self._ends = np.cumsum([strip.stop * (strip.stop - strip.start) for strip in self._strips])
        self._stored: list[Numbers] = []

    @property
    def entries(self) -> int:
        return int(self._ends[-1])

    def store(self, memory: Numbers) -> None:
        """Compute as many strips as fit into this flat array, once and in its precision."""
        pieces = np.split(memory, self._ends[self._ends <= len(memory)])[:-1]
        self._stored = [
            np.reshape(pieces[k], (self._strips[k].stop, -1)) for k in range(len(pieces))
        ]

        def fill(number: int, _: int) -> None:
            strip, sites = self._strips[number], self._sites
            slots = np.arange(strip.stop)
            self._tiles.fill(sites[strip], sites[: strip.stop], self._stored[number], slots)

        self._on_strips(fill, len(pieces))

    def times(self, vector: Floats) -> Floats:
        if self._tiles.is_stored and not self._stored:  # its whole columns are quicker to read
            return self._tiles.product(self._sites, self._sites, vector)
        totals = np.zeros((_PARTS, len(vector)))

        def add(number: int, part: int) -> None:
            strip, total = self._strips[number], totals[part]
            for rows, block in self._blocks(number):
                weights = vector[rows].astype(block.dtype), vector[strip].astype(block.dtype)
                _add_both_ways(block, strip.start - rows.start, *weights, total[rows], total[strip])

        self._on_strips(add, len(self._strips))
        return np.asarray(totals.sum(axis=0))

    def _on_strips(self, task: Callable[[int, int], None], count: int) -> None:
        """Call it with the number of each of the first strips, and that of its part.

        One thread does a whole part. So with a sum for each part, the rounding does not depend on
        which thread is quicker.
        """

        def do_part(part: int) -> None:
            for number in range(count - 1 - part, -1, -_PARTS):
                task(number, part)

        share(do_part, range(_PARTS), self.entries * self._tiles.cost)

    def _blocks(self, number: int) -> Iterator[tuple[slice, Numbers]]:
        """The blocks of this strip, from the top, each with its rows."""
        strip, sites = self._strips[number], self._sites
        if number < len(self._stored):
            yield slice(0, strip.stop), self._stored[number]
            return
        for rows in row_blocks(strip.stop, 1, _HEIGHT):
            yield rows, self._tiles.block(sites[: strip.stop][rows], sites[strip])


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
