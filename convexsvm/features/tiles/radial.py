"""Tiles of the kernels exp(−γ‖x − z‖²) and exp(−γ‖x − z‖₁), in compiled loops.

A distance is found from the differences x − z, which is accurate, or as ‖x‖² + ‖z‖² − 2x·z, which
is quicker. The second errs in proportion to γ‖x‖², so it is used only if centring makes that small.
"""

from collections.abc import Iterator
from math import prod
from typing import NamedTuple

import numpy as np
from scipy import sparse

from convexsvm.features.kernels.base import Decay, Kernel
from convexsvm.features.tiles.compiled import CompiledTiles, suits_sparse_products
from convexsvm.numerics.arrays import (
    Floats,
    Indices,
    Matrix,
    centred,
    dense,
    exact_origin,
    largest,
    nonzeros_by_row,
    squared_row_norms,
)

_FEW_FEATURES = 4  # differences are then as quick as products
_DENSE_ENTRIES = 20_000_000  # in a dense copy of all the sparse rows
_MAX_MEAN_SQUARE, _MAX_SQUARE = 20.0, 1e4  # of γ‖x‖², if products are to be used
_FLOAT32_RADIUS = 1e4  # in widths of the kernel, within which the points must lie for float32
_EXPONENTIAL_ROUNDOFFS = 2.0  # which equal exponents share, however the rows are scaled


class _ScaledPoints(NamedTuple):
    """The centred row i is points[i]·scales[i], and squares[i] is its γ‖x‖²."""

    points: Matrix
    scales: Floats
    squares: Floats


@np.errstate(over="ignore", invalid="ignore")
def radial_tiles(kernel: Kernel, decay: Decay, X: Matrix, known: int) -> "RadialTiles | None":
    """Tiles on the rows of X, centred on the first `known` of them.

    None if they need differences, and are too many and too sparse to be made dense.
    """
    is_sparse = suits_sparse_products(X)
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


class RadialTiles(CompiledTiles):
    """From the products of some `_ScaledPoints` or, with no `squares`, from their differences."""

    def __init__(
        self, kernel: Kernel, decay: Decay, points: Matrix, scales: Floats, squares: Floats | None
    ) -> None:
        self.size, self._decay, self._by_differences = points.shape[0], decay, squares is None
        self._scales, self._gamma, self._power = scales, decay.gamma, decay.power
        self._squares = np.zeros(self.size) if squares is None else squares
        factor = -decay.gamma if self._by_differences else 2 * decay.gamma
        self._constants = np.array([factor, decay.less])
        self.diagonal = np.full(self.size, 1.0 - decay.less)
        is_dense = isinstance(points, np.ndarray)
        terms = np.full(self.size, points.shape[1]) if is_dense else nonzeros_by_row(points)
        self._choose_method(points, terms.mean())
        self._bound_errors(kernel, terms)
        self._bound_values(points)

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

    def _points_for_float32(self) -> Floats | None:
        if not self._by_differences:
            return self._points
        points: Floats = self._points - self._points.mean(axis=0)
        is_near = self._gamma ** (1 / self._power) * largest(points) < _FLOAT32_RADIUS
        return points if is_near else None
