"""Whether a LIBSVM model's index 0 is the first column of an array, or its index 1 is.

LIBSVM takes indices as they stand, and its files leave out zeros. So a model that never mentions
index 0 may still come from a file that counts from 0.
"""

import numpy as np
from scipy import sparse
from scipy.special import xlogy

from convexsvm.interop.reading.kernel_values import is_symmetric, serial_numbers
from convexsvm.numerics.arrays import Indices, Matrix, dense

# To be ruled out, a reading must misfit by this factor more than the other, and then by this much.
# The margin alone is a likelihood ratio of e²⁰.
_FACTOR, _MARGIN = 5, 40


def fitting_first_index(vectors: Matrix, points: Matrix) -> int | None:
    """0 or 1, if only that puts the support vectors' zeros in the columns where the points' are."""
    width = max(vectors.shape[1], points.shape[1]) + 1
    ours, theirs = _filled(vectors, width), _filled(points, width)
    misfits = [
        _misfit(ours, vectors.shape[0], np.roll(theirs, first), points.shape[0]) for first in (0, 1)
    ]
    best = int(np.argmin(misfits))
    return best if misfits[1 - best] > _FACTOR * misfits[best] + _MARGIN else None


def _filled(matrix: Matrix, width: int) -> Indices:
    """The number of nonzeros in each column."""
    if sparse.issparse(matrix):
        return np.bincount(sparse.csr_array(matrix).indices, minlength=width)
    return np.pad(np.count_nonzero(matrix, axis=0), (0, width - matrix.shape[1]))


def _misfit(first: Indices, first_rows: int, second: Indices, second_rows: int) -> float:
    """The G statistic of the claim that each column is as often nonzero in both samples."""
    used = np.flatnonzero(first + second)

    def log_likelihood(counts: Indices, rows: int) -> float:
        shares = counts[used] / rows
        return rows * float(np.sum(xlogy(shares, shares) + xlogy(1 - shares, 1 - shares)))

    apart = log_likelihood(first, first_rows) + log_likelihood(second, second_rows)
    return 2 * (apart - log_likelihood(first + second, first_rows + second_rows))


def first_index_of_kernel_values(values: Matrix) -> int | None:
    """0 if the first column holds serial numbers, 1 if it holds kernel values, or else None."""
    first, second = dense(values[:, :2]).T
    if (first != np.round(first)).any() or is_symmetric(values):
        return 1
    if serial_numbers(values) is not None:
        return 0
    # The linear kernel on the points 1, 2, 3 of a line counts up too, but then all columns do.
    counts_up = len(first) > 2 and (np.diff(first) == 1).all()
    return 0 if counts_up and not np.allclose(np.diff(second, 2), 0) else None
