"""Tiles of the RBF and the Laplacian kernel, in compiled loops."""

import copy
from collections.abc import Iterator
from functools import cached_property
from math import prod
from typing import Any, NamedTuple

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
_WIDE = 128  # features, past which BLAS wants large tiles and rows as they lie
_SPARSE = 0.2  # the share of nonzeros below which sparse products are quicker than BLAS
_DENSE_ENTRIES = 20_000_000
_SPREAD_OUT = 2_000_000  # entries in the dense copy of a run of sparse rows
# The exponent of ‖x‖² + ‖z‖² − 2x·z errs in proportion to γ‖x‖². These bound its mean and maximum.
_TYPICAL_SQUARE, _LARGEST_SQUARE = 16.0, 1e4
_FLOAT32_REACH = 1e4  # in widths of the kernel
_WORTH_MIRRORING = 6e-10  # seconds for an entry
_EXPONENTIAL = 2.0  # roundoffs, which scattering the exponents does not make independent
_NO_INDICES = np.zeros(0, np.intp)


class _Products(NamedTuple):
    """Row i less an origin is points[i]·scales[i], and squares[i] is its γ‖x‖²."""

    points: Matrix
    scales: Floats
    squares: Floats


@np.errstate(over="ignore", invalid="ignore")
def radial_tiles(kernel: Kernel, decay: Decay, X: Matrix, known: int) -> "RadialTiles | None":
    """Centred on the first `known` rows. None for wide sparse rows that need differences."""
    is_sparse = bool(nonzeros_by_row(X).mean() < _SPARSE * X.shape[1])
    fits_densely = not (is_sparse and sparse.issparse(X)) or prod(X.shape) <= _DENSE_ENTRIES
    if decay.power == 2 and X.shape[1] > _FEW_FEATURES:
        for points in _centred_copies(X, known, is_sparse, fits_densely):
            products = _scattered(points, decay.gamma)
            is_tight = products.squares.mean() <= _TYPICAL_SQUARE or not fits_densely
            if is_tight and products.squares.max() <= _LARGEST_SQUARE:
                return RadialTiles(kernel, decay, *products)
    if not fits_densely:
        return None
    padded = np.zeros((X.shape[0], X.shape[1] + -X.shape[1] % 4))
    padded[:, : X.shape[1]] = dense(X)
    return RadialTiles(kernel, decay, padded, np.ones(len(padded)), None)


def _centred_copies(X: Matrix, known: int, is_sparse: bool, fits_densely: bool) -> Iterator[Matrix]:
    """With ever smaller squares, for more work."""
    if is_sparse:
        stored = sparse.csr_array(X, copy=True)
        yield centred(stored, exact_origin(stored[:known]))
    if fits_densely:
        points = dense(X)
        yield points - points[:known].mean(axis=0)


def _scattered(points: Matrix, gamma: float) -> _Products:
    """Divide each row, in place, by a scale of its own.

    That makes the errors of the products independent, as the certificate takes them to be. Rows
    that nearly repeat would otherwise be rounded alike.
    """
    scales = 1 + np.random.default_rng(0).random(int(points.shape[0]))
    if isinstance(points, np.ndarray):
        points /= scales[:, None]
    else:
        points.data /= np.repeat(scales, nonzeros_by_row(points))
    return _Products(points, scales, gamma * squared_row_norms(points) * scales**2)


class RadialTiles(Tiles):
    """From the `_Products` of the points or, if there are no `squares`, from their differences."""

    def __init__(
        self, kernel: Kernel, decay: Decay, points: Matrix, scales: Floats, squares: Floats | None
    ) -> None:
        self.size, width = points.shape
        self._decay, self._squares = decay, np.zeros(self.size) if squares is None else squares
        self._scales: Numbers = scales
        self._factors = np.array([-decay.gamma if squares is None else 2 * decay.gamma, decay.less])
        self._points, self._height, self.run = points, 64, 256
        self._stored: tuple[Indices, Indices, Numbers] = _NO_INDICES, _NO_INDICES, np.zeros(0)
        terms = np.full(self.size, width)
        if not isinstance(points, np.ndarray):
            self._method, terms = loops.SPARSE_PRODUCTS, nonzeros_by_row(points)
            starts, features = (each.astype(np.intp) for each in (points.indptr, points.indices))
            self._points, self._stored = (
                np.zeros((0, width)),
                (starts, features, points.data),
            )
            while self.run > 16 and self.run * min(width, self.run * terms.mean()) > _SPREAD_OUT:
                self.run //= 2
        elif squares is None:
            self._method = (loops.ABSOLUTE_DIFFERENCES, loops.SQUARED_DIFFERENCES)[decay.power - 1]
        elif width > _WIDE:
            self._method, self._height, self.run = loops.WIDE_PRODUCTS, 512, 512
        else:
            self._method = loops.PRODUCTS
        uses_blas = self._method in (loops.PRODUCTS, loops.WIDE_PRODUCTS)
        self.cost = 4e-10 + (2e-11 if uses_blas else 4e-11) * terms.mean()
        growth = np.maximum(1, np.sqrt(terms) / 2)
        self.rounding = growth * ((kernel.rounding + 1) / 2 + 2 * self._squares)
        self.shared_rounding = growth.max() * kernel.rounding
        if squares is not None:  # a rounded point has moved, alike for all its near repeats
            self.shared_rounding = _EXPONENTIAL + 2 * squares.mean()
        self.diagonal, self.largest = np.full(self.size, 1.0 - decay.less), 1.0
        if decay.less and squares is None:
            self.largest = min(decay.gamma * np.sum(np.ptp(points, axis=0) ** decay.power), 1.0)
        elif decay.less:  # between near points k − 1 is small, but the exponent's error is not
            self.largest, self.floor = min(4 * self._squares.max(), 1.0), self._squares.max()

    def fill(self, rows: Indices, columns: Indices, into: Numbers, slots: Indices) -> None:
        points = self._column_points(columns)
        self._in_runs(
            lambda run: self._store(rows, run, columns, points, into, slots),
            len(rows),
            len(columns),
        )

    def fill_square(self, rows: Indices, into: Numbers) -> None:
        if self.cost < _WORTH_MIRRORING:
            super().fill_square(rows, into)
            return
        points, slots = self._column_points(rows), np.arange(len(rows))

        def fill_run(run: slice) -> None:
            self._store(rows, run, rows[: run.stop], points, into, slots)
            loops.mirror(into, run.start, run.stop)

        self._in_runs(fill_run, len(rows), len(rows))

    def _store(
        self,
        rows: Indices,
        run: slice,
        columns: Indices,
        points: Numbers,
        into: Numbers,
        slots: Indices,
    ) -> None:
        no_sums = np.zeros(0, self.dtype), np.zeros((0, 0))
        self._sweep(loops.STORE, rows[run], columns, points, *no_sums, slots, run.start, into)

    def add_to(self, parts: Floats, rows: Indices, columns: Indices, weights: Floats) -> None:
        self._add(loops.ENCLOSE, parts, rows, columns, weights)

    def product(self, rows: Indices, columns: Indices, weights: Floats) -> Floats:
        total = np.zeros((1, len(rows)))
        self._add(loops.ADD, total, rows, columns, weights)
        return np.asarray(total[0])

    def for_low_precision(self) -> Tiles:
        return self._in_float32 or self

    @cached_property
    def _in_float32(self) -> Tiles | None:
        """The points are scaled so that γ is 1, which puts them in the range of float32."""
        rough, scale = copy.copy(self), self._decay.gamma ** (1 / self._decay.power)
        rough.dtype, rough.cost, rough.held = np.float32, self.cost / 2, None
        points = self._points
        if self._method < loops.PRODUCTS:
            points = points - points.mean(axis=0)
            if not scale * largest(points) < _FLOAT32_REACH:
                return None
        rough._points = np.multiply(points, scale, out=np.empty(points.shape, np.float32))
        rough._stored = *self._stored[:2], (scale * self._stored[2]).astype(np.float32)
        rough._squares = self._squares.astype(np.float32)
        rough._scales = self._scales.astype(np.float32)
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

    def _sweep(
        self, task: int, rows: Indices, columns: Indices, points: Numbers, *rest: Any
    ) -> None:
        data = self._points, self._stored, self._scales, self._squares, self._factors
        errors = self.rounding, self.floor
        loops.radial_rows(
            task, self._method, *data, *errors, rows, columns, points, self._height, *rest
        )
