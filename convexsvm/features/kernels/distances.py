"""Distances between points, formed from their differences.

The shortcut ‖x‖² + ‖z‖² − 2x·z cancels: on timestamps it leaves no correct digit.
"""

import numpy as np
from scipy import sparse

from convexsvm.numerics.arrays import (
    Floats,
    Matrix,
    Numbers,
    dense,
    is_mostly_empty,
    on_columns,
    row_blocks,
    squared_row_norms,
    used_columns,
)
from convexsvm.numerics.number_systems import are_blurred, inner_products, is_precise

_DENSE_BLOCK = 20_000_000


def distances(X: Matrix, Z: Matrix, power: int) -> Floats:
    """Σₖ |xₖ − zₖ|ᵖ for every pair of rows, with p = 1 or 2."""
    if is_precise(X):
        return _precise_distances(X, Z, power)

    from scipy.spatial.distance import cdist  # slow to import

    metric = "cityblock" if power == 1 else "sqeuclidean"
    if is_mostly_empty(X) and is_mostly_empty(Z):
        used = used_columns(X, Z)
        X, Z = on_columns(X, used), on_columns(Z, used)
    both_dense = not sparse.issparse(X) and not sparse.issparse(Z)
    if both_dense or (X.shape[0] + Z.shape[0]) * X.shape[1] <= _DENSE_BLOCK:
        return np.asarray(cdist(dense(X), dense(Z), metric))

    # Wide and sparse: subtract in the columns that a few rows of X use. Elsewhere x is 0.
    rows, columns = sparse.csr_array(X), sparse.csc_array(Z)
    powers = abs(columns).power(power).tocsr()
    result = np.empty((X.shape[0], Z.shape[0]))
    for block in row_blocks(X.shape[0], 1, 4):
        unused = np.ones(X.shape[1])
        unused[rows[block].indices] = 0
        used = np.flatnonzero(unused == 0)
        result[block] = cdist(dense(rows[block][:, used]), dense(columns[:, used]), metric)
        result[block] += powers @ unused
    return result


def _precise_distances(X: Numbers, Z: Numbers, power: int) -> Numbers:
    """`distances` in balls. The shortcut is used, and redone where its radii show cancellation."""
    if power == 1:
        return np.array([np.abs(Z - x).sum(axis=1) for x in X])
    left, right = X - Z[0], Z - Z[0]
    result = inner_products(left * -2, right) + squared_row_norms(left)[:, None]
    result += squared_row_norms(right)
    for row, blurred in enumerate(are_blurred(result)):
        result[row, blurred] = squared_row_norms(Z[blurred] - X[row])
    return np.asarray(result)
