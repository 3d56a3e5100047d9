"""The matrix AᵀΘA of the normal equations, for a diagonal Θ ≥ 0. `explicit_qp.py` defines A."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from convexsvm.numerics.arrays import Floats, Indices, Numbers
from convexsvm.numerics.machine.cores import sum_of_halves
from convexsvm.solvers.interior_point.explicit_qp import ExplicitQP

BLOCK_ENTRIES = 250_000
_WORTH_TWO_THREADS = 2e7  # multiplications


class Product(NamedTuple):
    """AᵀΘA for the `weights` Θ. Its rounding errors are relative to the `peak` of its diagonal."""

    weights: Floats
    matrix: Numbers
    peak: Numbers


def scaled_rows(
    qp: ExplicitQP, theta: Floats, rows: Indices | slice, dtype: type = np.float64
) -> Numbers:
    """These rows of √Θ·A, where the features are dense. `theta` has an entry for each of them."""
    scaled: Numbers = np.concatenate([qp.features[rows], qp.groups[:, rows].T], axis=1, dtype=dtype)
    scaled *= np.sqrt(theta[:, None], dtype=dtype)
    return scaled


def product(
    qp: ExplicitQP, theta: Floats, chosen: Indices | None, dtype: type = np.float64
) -> Numbers:
    """At least the upper triangle, where Θ is `theta` on the chosen rows and 0 on the others.

    None chooses all the rows. Sparse features give float64, whatever the `dtype`.
    """
    is_dense = isinstance(qp.features, np.ndarray)
    if is_dense and len(theta) * qp.n_unknowns**2 < _WORTH_TWO_THREADS:
        scaled = scaled_rows(qp, theta, slice(None) if chosen is None else chosen, dtype)
        return scaled.T @ scaled
    rows = np.arange(len(theta)) if chosen is None else chosen
    if is_dense:
        return _in_two_halves(qp, theta, rows, dtype)
    return _sparse_product(qp, qp.features, theta, rows)


def updated_product(
    qp: ExplicitQP, theta: Floats, chosen: Indices, dtype: type, last: Product | None
) -> Product:
    """The `product`. If few rows have another weight than in the `last`, only those are read."""
    weights = np.zeros(len(qp.t))
    weights[chosen] = theta
    last = None if last is None else _rescaled(last, weights)
    if last is None or np.count_nonzero(weights != last.weights) >= len(chosen):
        matrix = product(qp, theta, chosen, dtype)
        return Product(weights, matrix, matrix.diagonal().copy())
    matrix, change = last.matrix, weights - last.weights
    if len(gaining := np.flatnonzero(change > 0)):
        matrix = matrix + product(qp, change[gaining], gaining, dtype)
    peak = np.maximum(last.peak, matrix.diagonal())
    if len(losing := np.flatnonzero(change < 0)):
        matrix = matrix - product(qp, -change[losing], losing, dtype)
    return Product(weights, matrix, peak)


def _rescaled(last: Product, weights: Floats) -> Product:
    """The multiple of it that has most of these weights. A narrower zone scales them all alike."""
    shared = np.flatnonzero((weights > 0) & (last.weights > 0))
    factor = float(np.median(weights[shared] / last.weights[shared])) if len(shared) else 1.0
    return last if factor == 1 else Product(*(factor * each for each in last))


def _in_two_halves(qp: ExplicitQP, theta: Floats, rows: Indices, dtype: type) -> Numbers:
    """Each half has a thread, if there are two cores. Few rows are not worth a second matrix."""
    count, size = len(rows), qp.n_unknowns
    pairs = -(-count * size // (2 * max(BLOCK_ENTRIES, 2 * size * size)))
    blocks = np.array_split(np.arange(count), 2 * pairs if 4 * count > size else 1)

    def of_block(block: Indices) -> Numbers:
        scaled = scaled_rows(qp, theta[block], rows[block], dtype)
        return scaled.T @ scaled

    return sum_of_halves(of_block, blocks, 1.0)


def _sparse_product(qp: ExplicitQP, X: sparse.csr_array, theta: Floats, rows: Indices) -> Floats:
    from convexsvm.numerics.machine.sparse_loops import add_outer_products  # which loads Numba

    matrix, weights = np.zeros((qp.n_unknowns, qp.n_unknowns)), np.zeros(len(qp.t))
    add_outer_products(X.indptr, X.indices, X.data, rows, theta, matrix)
    weights[rows] = theta
    for column, members in enumerate(qp.groups, qp.n_features):
        matrix[:, column] = qp.transposed_times(members * weights)
    return matrix
