"""Rows that repeat, whose kernel values need computing only once."""

import numpy as np
from scipy import sparse

from convexsvm.arrays import Indices, Matrix, row_blocks


def first_equal_rows(X: Matrix) -> Indices:
    """For each row, the first that equals it. Now and then a repeat is missed, which is harmless.

    Equal rows have the same product with any vector, so only those with equal products are compared.
    """
    marks = X @ np.sin(np.arange(1.0, X.shape[1] + 1) ** 2)
    ordered = np.sort(marks)
    if (ordered[1:] != ordered[:-1]).all():
        return np.arange(len(marks))
    _, firsts, kinds = np.unique(marks, return_index=True, return_inverse=True, equal_nan=False)
    result = firsts[kinds]
    repeats = np.flatnonzero(result != np.arange(len(result)))
    for block in row_blocks(len(repeats), 1 if sparse.issparse(X) else X.shape[1], 1_000_000):
        rows = repeats[block]
        unequal = rows[(X[rows] != X[result[rows]]).sum(axis=1) > 0]
        result[unequal] = unequal
    return np.asarray(result)
