"""The part of MᵀHM that comes from rows on one point each, as nearly all losses have them.

Such rows give each point a k × k matrix Wᵢ, and add up to Σᵢ φᵢφᵢᵀ ⊗ Wᵢ. That takes one weighted
product of Φ with itself for each pair of outputs, however many rows a point has.
"""

from itertools import combinations_with_replacement

import numpy as np
from scipy import sparse

from convexsvm.duality.composite import Composite
from convexsvm.duality.terms.maximum import GroupLoss
from convexsvm.numerics.arrays import Floats, Indices, Mask, Matrix, row_blocks
from convexsvm.numerics.machine.cores import share
from convexsvm.solvers.newton.curvature import Curvature
from convexsvm.solvers.newton.factors import MULTIPLICATION

_CACHED_ENTRIES = 60_000


class PointSums:
    """A row `is_local` if it and the rest of its group have only one point's decision values."""

    def __init__(self, terms: Composite) -> None:
        A, D, B = terms.residuals.A, terms.residuals.D, terms.residuals.B
        self._outputs, self._count = terms.outputs, terms.n_points
        self._has_intercept, lengths = terms.has_intercept, np.diff(A.indptr)
        rows, points = np.repeat(np.arange(len(lengths)), lengths), A.indices // terms.outputs
        self._points = np.zeros(len(lengths), np.intp)
        self._points[rows] = points
        self.is_local: Mask = np.diff(D.indptr) + np.diff(B.indptr) == 0
        groups = [(each, loss) for _, each, loss in terms.blocks if isinstance(loss, GroupLoss)]
        for block, loss in groups:
            self._points[block] = np.repeat(
                loss.by_group(self._points[block]).max(axis=0), loss.width
            )
        self.is_local[rows[self._points[rows] != points]] = False
        for block, loss in groups:
            self.is_local[block] = np.repeat(
                loss.by_group(self.is_local[block]).all(axis=0), loss.width
            )
        self._slopes = np.zeros((terms.outputs, len(lengths)))
        self._slopes[A.indices % terms.outputs, rows] = A.data * self.is_local[rows]

    def add_to(self, matrix: Floats, features: Matrix, curvature: Curvature) -> None:
        """The matrix is on w, and then on b if there is one."""
        pairs = list(combinations_with_replacement(range(self._outputs), 2))
        weighted = [curvature.times(slopes) for slopes in self._slopes]
        weights = np.array(
            [
                np.bincount(self._points, self._slopes[a] * weighted[b], self._count)
                for a, b in pairs
            ],
            float,
        )
        width = features.shape[1] + (1 if self._has_intercept else 0)
        end, step = width * self._outputs, self._outputs
        for (a, b), product in zip(pairs, _weighted_products(features, weights), strict=True):
            matrix[a:end:step, b:end:step] += product[:width, :width]
            if a != b:
                matrix[b:end:step, a:end:step] += product[:width, :width]


def _weighted_products(features: Matrix, weights: Floats) -> Floats:
    """Σᵢ weightᵢ·(φᵢ, 1)(φᵢ, 1)ᵀ, for each row of the weights."""
    used, width = np.flatnonzero(weights.any(axis=0)), features.shape[1]
    if isinstance(features, np.ndarray):
        if 2 * len(used) < len(features):
            features, weights = features[used], weights[:, used]
        products = _dense_products(features, weights)
    else:
        products = _sparse_products(features, weights, used)
    products[:, width, :width] = products[:, :width, width]
    products[:, width, width] = weights.sum(axis=1)
    return products


def _dense_products(features: Floats, weights: Floats) -> Floats:
    """As the sum of two halves, on two threads if there are two cores."""
    count, width = features.shape
    halves = np.zeros((2, len(weights), width + 1, width + 1))
    blocks = list(row_blocks(count, width, max(_CACHED_ENTRIES, width * width)))

    def add_half(half: int) -> None:
        for block in blocks[half::2]:
            part = features[block]
            halves[half, :, :width, width] += weights[:, block] @ part
            for product, own in zip(halves[half], weights[:, block], strict=True):
                product[:width, :width] += _weighted_product(part, own)

    share(add_half, range(2), weights.size * width * width * MULTIPLICATION)
    return np.asarray(halves[0] + halves[1])


def _weighted_product(rows: Floats, weights: Floats) -> Floats:
    """Weights of one sign, as most losses give, make it a symmetric product of half the work."""
    if weights.min() < 0 < weights.max():
        return (rows.T * weights) @ rows
    scaled = rows.T * np.sqrt(np.abs(weights))
    return np.asarray(np.sign(weights.sum()) * (scaled @ scaled.T))


def _sparse_products(features: sparse.csr_array, weights: Floats, used: Indices) -> Floats:
    from convexsvm.numerics.machine.sparse_loops import add_outer_products  # which loads Numba

    width = features.shape[1]
    products = np.zeros((len(weights), width + 1, width + 1))
    for product, own in zip(products, weights, strict=True):
        add_outer_products(
            features.indptr, features.indices, features.data, used, own[used], product
        )
        product += np.triu(product, 1).T
        product[:width, width] = own @ features
    return products
