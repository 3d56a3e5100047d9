"""Rows that repeat, whose kernel values need computing only once."""

import numpy as np
from scipy import sparse

from convexsvm.numerics.arrays import Indices, Matrix, row_blocks, row_marks

_BLOCK_ENTRIES = 1_000_000


def first_equal_rows(X: Matrix) -> Indices:
    """For each row, the first that equals it. A repeat may be missed, which is harmless.

    Rows are matched by a hash, and each match is then checked.
    """
    hashes = row_marks(X)
    ordered = np.sort(hashes)
    if (ordered[1:] != ordered[:-1]).all():
        return np.arange(len(hashes))
    _, firsts, classes = np.unique(hashes, return_index=True, return_inverse=True, equal_nan=False)
    result = firsts[classes]
    repeats = np.flatnonzero(result != np.arange(len(result)))
    row_length = 1 if sparse.issparse(X) else X.shape[1]
    for block in row_blocks(len(repeats), row_length, _BLOCK_ENTRIES):
        rows = repeats[block]
        unequal = rows[(X[rows] != X[result[rows]]).sum(axis=1) > 0]
        result[unequal] = unequal
    return np.asarray(result)


def distinct_rows(X: Matrix) -> tuple[Matrix, Indices]:
    """The rows without their repeats, and the place of each row of X among those."""
    firsts = first_equal_rows(X)
    is_first = firsts == np.arange(len(firsts))
    distinct = X if is_first.all() else X[np.flatnonzero(is_first)]
    return distinct, (np.cumsum(is_first) - 1)[firsts]
