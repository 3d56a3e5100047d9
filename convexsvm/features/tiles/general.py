"""Tiles of any kernel, from its own formula."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from convexsvm.features.kernels.base import Kernel, require_finite
from convexsvm.features.kernels.dot_product import Polynomial
from convexsvm.features.tiles import block_loops
from convexsvm.features.tiles.base import Tiles, shared_rounding
from convexsvm.features.tiles.compiled import CompiledTiles, suits_sparse_products
from convexsvm.numerics.arrays import (
    Floats,
    Indices,
    Matrix,
    Numbers,
    dense,
    entries,
    largest,
    row_blocks,
)
from convexsvm.numerics.limits import require_moderate

_TILE_ENTRIES = 130_000


def _set_bounds(tiles: Tiles, kernel: Kernel, X: Matrix) -> None:
    """The kernel must be positive semidefinite, so that its largest value is on the diagonal."""
    tiles.rounding = np.full(tiles.size, (kernel.gram_rounding(X) + 1) / 2)
    tiles.shared_rounding = shared_rounding(kernel, X)
    with np.errstate(over="ignore", invalid="ignore"):
        tiles.diagonal = require_finite(kernel.diagonal(X)[:, None], kernel)[:, 0]
    require_moderate(tiles.diagonal, "kernel values")
    tiles.largest = largest(tiles.diagonal)


class PolynomialTiles(CompiledTiles):
    """(γ x·z + c)ᵖ, by the same operations as the kernel's own formula."""

    def __init__(self, kernel: Polynomial, X: Matrix) -> None:
        self.size, self._gamma, self._degree = X.shape[0], float(kernel.gamma), kernel.degree
        self._scales, self._squares = np.ones(self.size), np.full(self.size, -kernel.coef0 / 2)
        self._constants = np.array([self._gamma, 0.0])
        points = sparse.csr_array(X) if suits_sparse_products(X) else np.array(dense(X), order="C")
        self._choose_method(points, entries(points).size / self.size)
        _set_bounds(self, kernel, X)

    def _points_for_float32(self) -> Floats | None:
        return self._points if self.fits_float32 else None


class KernelTiles(Tiles):
    """From `Kernel.matrix`."""

    def __init__(self, kernel: Kernel, X: Matrix) -> None:
        self._kernel, self.X = kernel, X
        self.size = X.shape[0]
        self.cost = 4e-9 + 3e-11 * entries(X).size / self.size
        _set_bounds(self, kernel, X)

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
                block_loops.add_compensated(tile, in_turn, 0, weights[chosen], *rounding, 0.0, own)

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
