"""Tiles of the kernels exp(−γ‖x − z‖²) and exp(−γ‖x − z‖₁), in compiled loops.

A distance is found from the differences x − z, which is accurate, or as ‖x‖² + ‖z‖² − 2x·z, which
is quicker. The second errs in proportion to γ‖x‖², so it is used only if centring makes that small.
"""

import copy
from collections.abc import Iterator
from functools import cached_property
from math import prod
from typing import NamedTuple

import numpy as np
from scipy import sparse

from convexsvm.features.kernels.base import Decay, Kernel
from convexsvm.features.tiles import loops
from convexsvm.features.tiles.base import Tiles
from convexsvm.numerics.arrays import (
    Floats,
    Indices,
    Matrix,
    Numbers,
    centred,
    dense,
    exact_origin,
    largest,
    nonzeros_by_row,
    squared_row_norms,
)

_FEW_FEATURES = 4  # differences are then as quick as products
_WIDE = 128  # features, past which BLAS is quicker with large tiles and no transposed copy
_SPARSE = 0.2  # the share of nonzeros below which sparse products are quicker than BLAS
_DENSE_ENTRIES = 20_000_000  # in a dense copy of all the sparse rows
_DENSE_CHUNK_ENTRIES = 2_000_000  # in a dense copy of one chunk of them
_MAX_MEAN_SQUARE, _MAX_SQUARE = 16.0, 1e4  # of γ‖x‖², if products are to be used
_FLOAT32_RADIUS = 1e4  # in widths of the kernel, within which the points must lie for float32
_WORTH_MIRRORING = 6e-10  # seconds for an entry
_EXPONENTIAL_ROUNDOFFS = 2.0  # which equal exponents share, however the rows are scaled
_NO_INDICES = np.zeros(0, np.intp)


class _ScaledPoints(NamedTuple):
    """The centred row i is points[i]·scales[i], and squares[i] is its γ‖x‖²."""

    points: Matrix
    scales: Floats
    squares: Floats


class _Destination(NamedTuple):
    """The last arguments of `loops.radial_block`. Those that its task does not use are empty."""

    weights: Numbers
    sums: Floats
    slots: Indices
    start: int
    block: Numbers


@np.errstate(over="ignore", invalid="ignore")
def radial_tiles(kernel: Kernel, decay: Decay, X: Matrix, known: int) -> "RadialTiles | None":
    """Tiles on the rows of X, centred on the first `known` of them.

    None if they need differences, and are too many and too sparse to be made dense.
    """
    is_sparse = bool(nonzeros_by_row(X).mean() < _SPARSE * X.shape[1])
    fits_densely = not (is_sparse and sparse.issparse(X)) or prod(X.shape) <= _DENSE_ENTRIES
    if decay.power == 2 and X.shape[1] > _FEW_FEATURES:
        for points in _centred_copies(X, known, is_sparse, fits_densely):
            scaled = _randomly_scaled(points, decay.gamma)
            is_accurate = scaled.squares.mean() <= _MAX_MEAN_SQUARE
            if (is_accurate or not fits_densely) and scaled.squares.max() <= _MAX_SQUARE:
                return RadialTiles(kernel, decay, *scaled)
    if not fits_densely:
        return None
    padded = np.zeros((X.shape[0], X.shape[1] + -X.shape[1] % 4))  # the loop takes 4 at a time
    padded[:, : X.shape[1]] = dense(X)
    return RadialTiles(kernel, decay, padded, np.ones(len(padded)), None)


def _centred_copies(X: Matrix, known: int, is_sparse: bool, fits_densely: bool) -> Iterator[Matrix]:
    """First X centred as far as keeps it sparse, and then X less its mean."""
    if is_sparse:
        stored = sparse.csr_array(X, copy=True)
        yield centred(stored, exact_origin(stored[:known]))
    if fits_densely:
        points = dense(X)
        yield points - points[:known].mean(axis=0)


def _randomly_scaled(points: Matrix, gamma: float) -> _ScaledPoints:
    """Divide each row, in place, by a random scale between 1 and 2.

    That makes the errors of the products independent, as the certificate takes them to be. Rows
    that nearly repeat would otherwise be rounded alike.
    """
    scales = 1 + np.random.default_rng(0).random(int(points.shape[0]))
    if isinstance(points, np.ndarray):
        points /= scales[:, None]
    else:
        points.data /= np.repeat(scales, nonzeros_by_row(points))
    return _ScaledPoints(points, scales, gamma * squared_row_norms(points) * scales**2)


class RadialTiles(Tiles):
    """From the products of some `_ScaledPoints` or, with no `squares`, from their differences."""

    def __init__(
        self, kernel: Kernel, decay: Decay, points: Matrix, scales: Floats, squares: Floats | None
    ) -> None:
        self.size, self._decay, self._by_differences = points.shape[0], decay, squares is None
        self._scales: Numbers = scales
        self._squares: Numbers = np.zeros(self.size) if squares is None else squares
        factor = -decay.gamma if self._by_differences else 2 * decay.gamma
        self._constants: Numbers = np.array([factor, decay.less])
        self.diagonal = np.full(self.size, 1.0 - decay.less)
        is_dense = isinstance(points, np.ndarray)
        terms = np.full(self.size, points.shape[1]) if is_dense else nonzeros_by_row(points)
        self._choose_method(points, terms.mean())
        self._bound_errors(kernel, terms)
        self._bound_values(points)

    def _choose_method(self, points: Matrix, mean_terms: float) -> None:
        """Set the method, the shape of a tile and the cost, for sums of about this many terms."""
        width = points.shape[1]
        self._points, self._tile_columns, self.chunk_rows = points, 64, 256
        self._csr: loops.CSR = _NO_INDICES, _NO_INDICES, np.zeros(0)
        if not isinstance(points, np.ndarray):
            self._method, self._points = loops.SPARSE_PRODUCTS, np.zeros((0, width))
            self._csr = points.indptr.astype(np.intp), points.indices.astype(np.intp), points.data
            self.chunk_rows = _sparse_chunk_rows(self.chunk_rows, width, mean_terms)
        elif self._by_differences:
            is_squared = self._decay.power == 2
            self._method = loops.SQUARED_DIFFERENCES if is_squared else loops.ABSOLUTE_DIFFERENCES
        elif width > _WIDE:
            self._method, self._tile_columns, self.chunk_rows = loops.WIDE_PRODUCTS, 512, 512
        else:
            self._method = loops.PRODUCTS
        uses_blas = self._method in (loops.PRODUCTS, loops.WIDE_PRODUCTS)
        self.cost = 4e-10 + (2e-11 if uses_blas else 4e-11) * mean_terms

    def _bound_errors(self, kernel: Kernel, terms: Indices) -> None:
        """Set the roundings. They grow with the root of the number of terms in a row's sums."""
        growth = np.maximum(1, np.sqrt(terms) / 2)
        self.rounding = growth * ((kernel.rounding + 1) / 2 + 2 * self._squares)
        if self._by_differences:
            self.shared_rounding = growth.max() * kernel.rounding
        else:  # rounding has moved each point, which is one error for all its near repeats
            self.shared_rounding = _EXPONENTIAL_ROUNDOFFS + 2 * self._squares.mean()

    def _bound_values(self, points: Matrix) -> None:
        """Set `largest` and `floor`. For the kernel less 1, |k − 1| is at most the exponent."""
        decay = self._decay
        if not decay.less:
            self.largest = 1.0
        elif self._by_differences:
            self.largest = min(decay.gamma * np.sum(np.ptp(points, axis=0) ** decay.power), 1.0)
        else:  # between near points k − 1 is small, but the error of the exponent is not
            self.largest, self.floor = min(4 * self._squares.max(), 1.0), self._squares.max()

    def fill(self, rows: Indices, columns: Indices, into: Numbers, slots: Indices) -> None:
        points = self._column_points(columns)

        def fill_chunk(chunk: slice) -> None:
            destination = self._stored_in(into, slots, chunk.start)
            self._evaluate(loops.STORE, rows[chunk], columns, points, destination)

        self._in_chunks(fill_chunk, len(rows), len(columns))

    def fill_square(self, rows: Indices, into: Numbers) -> None:
        """If entries are costly, one triangle is computed and the other copied from it."""
        if self.cost < _WORTH_MIRRORING:
            super().fill_square(rows, into)
            return
        points, slots = self._column_points(rows), np.arange(len(rows))

        def fill_chunk(chunk: slice) -> None:
            destination = self._stored_in(into, slots, chunk.start)
            self._evaluate(loops.STORE, rows[chunk], rows[: chunk.stop], points, destination)
            loops.mirror(into, chunk.start, chunk.stop)

        self._in_chunks(fill_chunk, len(rows), len(rows))

    def add_to(self, parts: Floats, rows: Indices, columns: Indices, weights: Floats) -> None:
        self._add(loops.ADD_COMPENSATED, parts, rows, columns, weights)

    def product(self, rows: Indices, columns: Indices, weights: Floats) -> Floats:
        total = np.zeros((1, len(rows)))
        self._add(loops.ADD, total, rows, columns, weights)
        return np.asarray(total[0])

    def for_low_precision(self) -> Tiles:
        return self._in_float32 or self

    @cached_property
    def _in_float32(self) -> Tiles | None:
        """A copy with its points scaled so that γ is 1. None if they are then too far apart."""
        points, scale = self._points, self._decay.gamma ** (1 / self._decay.power)
        if self._by_differences:
            points = points - points.mean(axis=0)
            if not scale * largest(points) < _FLOAT32_RADIUS:
                return None
        result = copy.copy(self)
        result.dtype, result.cost, result.held = np.float32, self.cost / 2, None
        result._points = np.multiply(points, scale, out=np.empty(points.shape, np.float32))
        result._csr = *self._csr[:2], (scale * self._csr[2]).astype(np.float32)
        result._squares = self._squares.astype(np.float32)
        result._scales = self._scales.astype(np.float32)
        result._constants = (self._constants / [self._decay.gamma, 1]).astype(np.float32)
        return result

    def _add(
        self, task: int, sums: Floats, rows: Indices, columns: Indices, weights: Floats
    ) -> None:
        points, weights = self._column_points(columns), weights.astype(self.dtype)
        no_block = np.zeros((0, 0), self.dtype)

        def add_chunk(chunk: slice, own: Floats) -> None:
            destination = _Destination(weights, own, slots=_NO_INDICES, start=0, block=no_block)
            self._evaluate(task, rows[chunk], columns, points, destination)

        self._sum_in_chunks(add_chunk, sums, len(columns))

    def _stored_in(self, block: Numbers, slots: Indices, start: int) -> _Destination:
        return _Destination(np.zeros(0, self.dtype), np.zeros((0, 0)), slots, start, block)

    def _column_points(self, columns: Indices) -> Numbers:
        """The dense points of these columns. Sparse ones are read where they are."""
        return self._points if self._method == loops.SPARSE_PRODUCTS else self._points[columns]

    def _evaluate(
        self, task: int, rows: Indices, columns: Indices, points: Numbers, to: _Destination
    ) -> None:
        """Do the task with K[rows, columns]. `points` are those of the columns."""
        loops.radial_block(
            task,
            self._method,
            self._points,
            self._csr,
            self._scales,
            self._squares,
            self._constants,
            self.rounding,
            self.floor,
            rows,
            columns,
            points,
            self._tile_columns,
            *to,
        )


def _sparse_chunk_rows(rows: int, width: int, nonzeros_per_row: float) -> int:
    """`rows`, halved until a chunk can be made dense on the features that it uses."""
    while rows > 16 and rows * min(width, rows * nonzeros_per_row) > _DENSE_CHUNK_ENTRIES:
        rows //= 2
    return rows
