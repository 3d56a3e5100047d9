"""Tiles of the RBF and the Laplacian kernel, in compiled loops."""

import copy
from functools import cached_property

import numpy as np
from scipy import sparse

from convexsvm.arrays import (
    Floats,
    Indices,
    Matrix,
    Numbers,
    centred,
    dense,
    exact_origin,
    nonzeros_by_row,
    squared_row_norms,
)
from convexsvm.kernels.base import Decay, Kernel
from convexsvm.tiles import loops
from convexsvm.tiles.base import Tiles

_FEW_FEATURES = 4  # differences are then as quick as products
_SPARSE = 0.2  # the share of nonzeros below which sparse products are quicker than BLAS
_DENSE_ENTRIES = 50_000_000
_SPREAD_OUT = 2_000_000  # entries in the dense copy of a run of sparse rows
# The exponent of ‖x‖² + ‖z‖² − 2x·z errs in proportion to γ‖x‖². These bound its mean and maximum.
_TYPICAL_SQUARE, _LARGEST_SQUARE = 16.0, 1e4
_NO_INDICES = np.zeros(0, np.intp)


def radial_tiles(kernel: Kernel, decay: Decay, X: Matrix) -> "RadialTiles | None":
    """None for wide sparse data that need differences."""
    counts = nonzeros_by_row(X)
    is_sparse = counts.mean() < _SPARSE * X.shape[1]
    fits_densely = not (is_sparse and sparse.issparse(X)) or np.prod(X.shape) <= _DENSE_ENTRIES
    if decay.power == 2 and not decay.less and X.shape[1] > _FEW_FEATURES:
        for points in _for_products(X, is_sparse, fits_densely):
            squares = decay.gamma * squared_row_norms(points)
            if squares.mean() <= _TYPICAL_SQUARE and squares.max() <= _LARGEST_SQUARE:
                return RadialTiles(kernel, decay, points, squares)
    if not fits_densely:
        return None
    padded = np.pad(dense(X), ((0, 0), (0, -X.shape[1] % 4)))
    return RadialTiles(kernel, decay, padded, None)


def _for_products(X: Matrix, is_sparse: bool, fits_densely: bool):
    if is_sparse:
        stored = sparse.csr_array(X)
        yield centred(stored, exact_origin(stored))
    if fits_densely:
        points = dense(X)
        yield points - points.mean(axis=0)


class RadialTiles(Tiles):
    """From the products of `points`, whose γ‖x‖² are the `squares`, or else their differences."""

    largest = 1.0

    def __init__(
        self, kernel: Kernel, decay: Decay, points: Matrix, squares: Floats | None
    ) -> None:
        self.size, width = points.shape
        self._decay, self._squares = decay, np.zeros(self.size) if squares is None else squares
        self._factors = np.array([-decay.gamma if squares is None else 2 * decay.gamma, decay.less])
        self._points, self._stored = points, (_NO_INDICES, _NO_INDICES, np.zeros(0))
        self._height, self.run = 64, 256
        if sparse.issparse(points):
            self._method, terms = loops.SPARSE_PRODUCTS, np.diff(points.indptr)
            self._points = np.zeros((0, width))
            self._stored = (
                points.indptr.astype(np.intp),
                points.indices.astype(np.intp),
                points.data,
            )
            self.cost = 4e-10 + 3e-11 * terms.mean()
            while self.run > 16 and self.run * min(width, self.run * terms.mean()) > _SPREAD_OUT:
                self.run //= 2
        elif squares is None:
            self._method = (loops.ABSOLUTE_DIFFERENCES, loops.SQUARED_DIFFERENCES)[decay.power - 1]
            terms, self.cost = np.full(self.size, width), 4e-10 + 4e-11 * width
        else:
            self._method = loops.PRODUCTS
            terms, self.cost = np.full(self.size, width), 4e-10 + 2e-11 * width
            if width > 128:  # BLAS packs both factors anew for each tile
                self._method, self._height, self.run = loops.WIDE_PRODUCTS, 512, 256
        self.diagonal = np.full(self.size, 1.0 - decay.less)
        growth = np.maximum(1, np.sqrt(terms) / 2)
        self.rounding = growth * ((kernel.rounding + 1) / 2 + 2 * self._squares)

    def fill(self, rows: Indices, columns: Indices, into: Numbers, slots: Indices) -> None:
        points, no_sums = self._column_points(columns), np.zeros((0, 0))

        def fill_run(run: slice) -> None:
            given = np.zeros(0, self.dtype), no_sums, slots, run.start, into
            self._sweep(loops.STORE, rows[run], columns, points, *given)

        self._in_runs(fill_run, len(rows), len(columns))

    def add_to(self, parts: Floats, rows: Indices, columns: Indices, weights: Floats) -> None:
        self._add(loops.ENCLOSE, parts, rows, columns, weights)

    def product(self, rows: Indices, columns: Indices, weights: Floats) -> Floats:
        total = np.zeros((1, len(rows)))
        self._add(loops.ADD, total, rows, columns, weights)
        return np.asarray(total[0])

    def rough(self) -> Tiles:
        return self._in_float32

    @cached_property
    def _in_float32(self) -> Tiles:
        """The points are scaled so that γ is 1, which puts them in the range of float32."""
        rough, scale = copy.copy(self), self._decay.gamma ** (1 / self._decay.power)
        rough.dtype, rough.cost = np.float32, self.cost / 2
        points = self._points
        if self._method < loops.PRODUCTS:
            points = points - points.mean(axis=0)
            sizes = scale * np.sqrt(squared_row_norms(points))
            if not sizes.max() < _LARGEST_SQUARE:
                return self
            rough.rounding = self.rounding + sizes
        rough._points = np.multiply(points, scale, out=np.empty(points.shape, np.float32))
        rough._stored = *self._stored[:2], (scale * self._stored[2]).astype(np.float32)
        rough._squares = self._squares.astype(np.float32)
        rough._factors = (self._factors / [self._decay.gamma, 1]).astype(np.float32)
        return rough

    def _add(
        self, task: int, sums: Floats, rows: Indices, columns: Indices, weights: Floats
    ) -> None:
        points, weights = self._column_points(columns), weights.astype(self.dtype)
        no_block = _NO_INDICES, 0, np.zeros((0, 0), self.dtype)

        def add_run(run: slice, own: Floats) -> None:
            self._sweep(task, rows[run], columns, points, weights, own, *no_block)

        self._sum_in_runs(add_run, sums, len(columns))

    def _column_points(self, columns: Indices) -> Numbers:
        return self._points if self._method == loops.SPARSE_PRODUCTS else self._points[columns]

    def _sweep(self, task: int, rows: Indices, columns: Indices, points: Numbers, *rest) -> None:
        data = self._points, self._stored, self._squares, self._factors, self.rounding
        loops.radial_rows(task, self._method, *data, rows, columns, points, self._height, *rest)
