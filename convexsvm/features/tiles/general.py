"""Tiles of any kernel, from its own formula."""

from collections.abc import Iterator

import numpy as np

from convexsvm.features.kernels.base import Kernel, require_finite
from convexsvm.features.tiles import loops
from convexsvm.features.tiles.base import Tiles, shared_rounding
from convexsvm.numerics.arrays import Floats, Indices, Matrix, Numbers, entries, largest, row_blocks
from convexsvm.numerics.limits import require_moderate

_TILE_ENTRIES = 130_000


class KernelTiles(Tiles):
    """The kernel must be positive semidefinite, so that its largest value is on the diagonal."""

    def __init__(self, kernel: Kernel, X: Matrix) -> None:
        self._kernel, self.X = kernel, X
        self.size = X.shape[0]
        self.cost = 4e-9 + 3e-11 * entries(X).size / self.size
        self.rounding = np.full(self.size, (kernel.gram_rounding(X) + 1) / 2)
        self.shared_rounding = shared_rounding(kernel, X)
        with np.errstate(over="ignore", invalid="ignore"):
            self.diagonal = require_finite(kernel.diagonal(X)[:, None], kernel)[:, 0]
        require_moderate(self.diagonal, "kernel values")
        self.largest = largest(self.diagonal)

    def fill(self, rows: Indices, columns: Indices, into: Numbers, slots: Indices) -> None:
        def fill_chunk(chunk: slice) -> None:
            for chosen, tile in self._tiles(rows[chunk], columns):
                into[slots[chosen], chunk] = tile

        self._in_chunks(fill_chunk, len(rows), len(columns))

    def add_to(self, parts: Floats, rows: Indices, columns: Indices, weights: Floats) -> None:
        def add_chunk(chunk: slice, own: Floats) -> None:
            for chosen, tile in self._tiles(rows[chunk], columns):
                rounding = self.rounding[columns[chosen]], self.rounding[rows[chunk]]
                in_turn = np.arange(len(tile))
                loops.add_compensated(tile, in_turn, 0, weights[chosen], *rounding, 0.0, own)

        self._sum_in_chunks(add_chunk, parts, len(columns))

    def _column_blocks(self, rows: Indices, columns: Indices) -> Iterator[slice]:
        return row_blocks(len(columns), len(rows), _TILE_ENTRIES)

    def _tiles(self, rows: Indices, columns: Indices) -> Iterator[tuple[slice, Floats]]:
        """Each block of the columns, with the transpose of K[rows, those columns]."""
        points = self.X[rows]
        for chosen in self._column_blocks(rows, columns):
            tile = self._kernel.matrix(self.X[columns[chosen]], points)
            yield chosen, np.ascontiguousarray(tile)


class LinearTiles(KernelTiles):
    """K = XXᵀ, so a product takes two passes over X and no tile."""

    def __init__(self, kernel: Kernel, X: Matrix) -> None:
        super().__init__(kernel, X)
        self.linear_points = self.X

    def product(self, rows: Indices, columns: Indices, weights: Floats) -> Floats:
        return np.asarray(self.X @ (weights @ self.X[columns]))[rows]
