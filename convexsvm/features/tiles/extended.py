"""Tiles in double-double arithmetic, for a certificate that float64 just fails.

They take far longer, and so serve only the last passes of a solve.
"""

from collections.abc import Iterator
from functools import partial, reduce

import numpy as np
from scipy import sparse

from convexsvm.features.kernels.algebra import Constant, Product, Sum
from convexsvm.features.kernels.base import Kernel
from convexsvm.features.kernels.dot_product import Linear, Polynomial
from convexsvm.features.tiles import double_double as pairs
from convexsvm.features.tiles.general import KernelTiles
from convexsvm.numerics.arithmetic import ROUNDOFF
from convexsvm.numerics.arrays import (
    Floats,
    Indices,
    Matrix,
    Number,
    dense,
    entries,
    nonzeros_by_row,
)
from convexsvm.numerics.rationals import fraction

# The roundoffs that double-double arithmetic loses, for each that the kernel loses in float64.
_LOSS = 2.0**-20
_SPARSE = 0.05  # the share of nonzeros below which sparse rows stay sparse


def has_double_double(kernel: Kernel) -> bool:
    """Whether `ExtendedTiles` can evaluate this kernel."""
    if isinstance(kernel, Sum | Product):
        return has_double_double(kernel.left) and has_double_double(kernel.right)
    is_built_in = type(kernel) in (Constant, Linear, Polynomial) and kernel.is_psd
    return is_built_in or kernel.decay is not None


class ExtendedTiles(KernelTiles):
    """No value exceeds `largest`, and each errs by at most `shared_rounding` roundoffs of that."""

    precision = "double-double"

    def __init__(self, kernel: Kernel, X: Matrix, largest: float) -> None:
        is_sparse = entries(X).size < _SPARSE * X.shape[0] * X.shape[1]
        super().__init__(kernel, sparse.csr_array(X).sorted_indices() if is_sparse else dense(X))
        terms = 2 * int(nonzeros_by_row(X).max())
        self.shared_rounding = (kernel.rounding + 1) * (_LOSS + 8 * terms * ROUNDOFF)
        self.rounding, self.largest = np.zeros(self.size), largest
        self.cost = 1e-8 + 1e-9 * entries(X).size / self.size

    def add_to(self, parts: Floats, rows: Indices, columns: Indices, weights: Floats) -> None:
        def add_chunk(chunk: slice, own: Floats) -> None:
            for chosen, tile in self._pairs(rows[chunk], columns):
                pairs.add_weighted(tile, weights[chosen], own)

        self._sum_in_chunks(add_chunk, parts, len(columns))
        parts[3] += self.largest * np.abs(weights).sum()  # the sizes, which `largest` bounds

    def _tiles(self, rows: Indices, columns: Indices) -> Iterator[tuple[slice, Floats]]:
        """In float64, which is the head of each pair."""
        return ((chosen, tile[0]) for chosen, tile in self._pairs(rows, columns))

    def _pairs(self, rows: Indices, columns: Indices) -> Iterator[tuple[slice, Floats]]:
        points = self.X[rows]
        for chosen in self._column_blocks(rows, columns):
            yield chosen, _values(self._kernel, self.X[columns[chosen]], points)


def _values(kernel: Kernel, X: Matrix, Z: Matrix) -> Floats:
    """k(xⱼ, zᵢ), as an array of pairs."""

    def constant(value: Number) -> Floats:
        pair = np.array(pairs.as_pair(fraction(value)))
        return np.tile(pair[:, None, None], (1, X.shape[0], Z.shape[0]))

    if isinstance(kernel, Sum | Product):
        left, right = _values(kernel.left, X, Z), _values(kernel.right, X, Z)
        return pairs.combined(left, right, multiply=isinstance(kernel, Product))
    if isinstance(kernel, Constant):
        return constant(kernel.value)
    if kernel.decay is not None:
        gamma, power, less = kernel.decay
        tile = _sums(pairs.SQUARED_DIFFERENCES if power == 2 else pairs.ABSOLUTE_DIFFERENCES, X, Z)
        factor = pairs.as_pair(-fraction(gamma))
        pairs.exponentiate(tile, factor, float(less), pairs.powers_of_two())
        return tile
    products = _sums(pairs.PRODUCTS, X, Z)
    if not isinstance(kernel, Polynomial):
        return products
    scaled = pairs.combined(products, constant(kernel.gamma), multiply=True)
    base = pairs.combined(scaled, constant(kernel.coef0), multiply=False)
    return reduce(partial(pairs.combined, multiply=True), [base] * kernel.degree)


def _sums(kind: int, X: Matrix, Z: Matrix) -> Floats:
    """The inner products or the distances of this kind, as an array of pairs."""
    if isinstance(X, np.ndarray):
        return pairs.dense_sums(kind, X, np.ascontiguousarray(Z.T))
    return pairs.sparse_sums(kind, _csr_arrays(X), _csr_arrays(Z))


def _csr_arrays(matrix: sparse.csr_array) -> tuple[Indices, Indices, Floats]:
    return matrix.indptr.astype(np.intp), matrix.indices.astype(np.intp), matrix.data
