"""Tiles that one compiled loop computes: a distance or an inner product, and a function of that."""

import copy
from abc import abstractmethod
from functools import cached_property
from typing import NamedTuple

import numpy as np

from convexsvm.features.tiles import block_loops, loops
from convexsvm.features.tiles.base import Tiles
from convexsvm.numerics.arrays import Floats, Indices, Matrix, Numbers, nonzeros_by_row

_SPARSE = 0.2  # the share of nonzeros below which sparse products are quicker than BLAS
_WIDE = 128  # features, past which BLAS is quicker with large tiles and no transposed copy
_DENSE_CHUNK_ENTRIES = 2_000_000  # in a dense copy of one chunk of them
_THIN_CHUNK_ROWS = 1024  # with one tile of columns, where the call is much of the cost
_WORTH_MIRRORING = 6e-10  # seconds for an entry
_NO_INDICES = np.zeros(0, np.intp)


def suits_sparse_products(X: Matrix) -> bool:
    return bool(nonzeros_by_row(X).mean() < _SPARSE * X.shape[1])


class _Destination(NamedTuple):
    """The last arguments of `kernel_block`. Those that its task does not use are empty."""

    weights: Numbers
    sums: Floats
    slots: Indices
    start: int
    block: Numbers


class CompiledTiles(Tiles):
    """A subclass sets these attributes, and calls `_choose_method`.

    All but γ are arguments of `kernel_block` in `loops.py`, which has the formula. The first
    constant is a multiple of γ, and `_power` is that of the points in the product or the distance.
    """

    _scales: Numbers
    _squares: Numbers
    _constants: Numbers
    _gamma: float
    _power, _degree, _by_differences = 2, 0, False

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
            is_squared = self._power == 2
            self._method = loops.SQUARED_DIFFERENCES if is_squared else loops.ABSOLUTE_DIFFERENCES
        elif width > _WIDE:
            self._method, self._tile_columns, self.chunk_rows = loops.WIDE_PRODUCTS, 512, 512
        else:
            self._method = loops.PRODUCTS
        uses_blas = self._method in (loops.PRODUCTS, loops.WIDE_PRODUCTS)
        self.cost = 4e-10 + (2e-11 if uses_blas else 4e-11) * mean_terms

    def fill(self, rows: Indices, columns: Indices, into: Numbers, slots: Indices) -> None:
        points = self._column_points(columns)

        def fill_chunk(chunk: slice) -> None:
            destination = self._stored_in(into, slots, chunk.start)
            self._evaluate(loops.STORE, rows[chunk], columns, points, destination)

        is_thin = self._method == loops.PRODUCTS and len(columns) <= self._tile_columns
        self._in_chunks(fill_chunk, len(rows), len(columns), _THIN_CHUNK_ROWS if is_thin else None)

    def fill_square(self, rows: Indices, into: Numbers) -> None:
        """If entries are costly, one triangle is computed and the other copied from it."""
        if self.cost < _WORTH_MIRRORING:
            super().fill_square(rows, into)
            return
        points, slots = self._column_points(rows), np.arange(len(rows))

        def fill_chunk(chunk: slice) -> None:
            destination = self._stored_in(into, slots, chunk.start)
            self._evaluate(loops.STORE, rows[chunk], rows[: chunk.stop], points, destination)
            block_loops.mirror(into, chunk.start, chunk.stop)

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
        """A copy with its points scaled so that γ is 1. None if float32 cannot hold them."""
        if (points := self._points_for_float32()) is None:
            return None
        scale, result = self._gamma ** (1 / self._power), copy.copy(self)
        result.dtype, result.cost, result.held = np.float32, self.cost / 2, None
        result._points = np.multiply(points, scale, out=np.empty(points.shape, np.float32))
        result._csr = *self._csr[:2], (scale * self._csr[2]).astype(np.float32)
        result._squares = self._squares.astype(np.float32)
        result._scales = self._scales.astype(np.float32)
        result._constants = (self._constants / [self._gamma, 1]).astype(np.float32)
        return result

    @abstractmethod
    def _points_for_float32(self) -> Floats | None:
        """The dense points, moved if that keeps digits. None if float32 would lose too many."""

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
        compensates = self.dtype is np.float64 or task == loops.ADD_COMPENSATED
        loops.kernel_loop(self._method, is_polynomial=self._degree > 0, compensates=compensates)(
            task,
            self._points,
            self._csr,
            self._scales,
            self._squares,
            self._constants,
            self._degree,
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
