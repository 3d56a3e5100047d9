"""LIBSVM's format for a precomputed kernel.

Index 0 holds a row's serial number, from 1, and index j its kernel value with the training row
whose serial number is j. The training rows may be in any order, and some may be left out.
"""

import numpy as np

from convexsvm.numerics.arrays import Indices, Matrix, dense, entries, largest

_ASYMMETRY = 1e-4  # what rounding to the printed digits may leave, relative to the largest value


def serial_numbers(X: Matrix) -> Indices | None:
    """Column 0, if the columns that it names form a symmetric matrix."""
    first = dense(X[:, :1])[:, 0]
    are_indices = ((first == np.round(first)) & (first >= 1) & (first < X.shape[1])).all()
    # A resample repeats some rows, but a feature with a few levels repeats nearly all.
    if not are_indices or 2 * len(np.unique(first)) <= len(first):
        return None
    serials = first.astype(np.intp)
    return serials if is_symmetric(X[:, serials]) else None


def is_symmetric(matrix: Matrix) -> bool:
    """Of two rows or more, and not all zero."""
    rows, columns = matrix.shape
    if rows != columns or rows < 2:
        return False
    return largest(entries(matrix - matrix.T)) < _ASYMMETRY * largest(entries(matrix))


def numbers_its_rows(X: Matrix) -> bool:
    """Whether column 0 holds each row's number once, and there is a column for each number."""
    numbers = np.sort(dense(X[:, :1])[:, 0])
    counts_up = numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())
    return counts_up and 2 < X.shape[0] < X.shape[1]
