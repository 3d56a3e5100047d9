"""A Cholesky factorisation on our own threads. BLAS's would go on spinning long after it."""

import math
from functools import partial

import numpy as np
from scipy.linalg import get_lapack_funcs

from convexsvm.numerics.arrays import Numbers, row_blocks
from convexsvm.numerics.machine.cores import share

_BAND, _STRIP = 160, 384
_WORTH_SHARING = 1_200  # rows


def factor_upper(matrix: Numbers) -> bool:
    """Overwrite the upper triangle with R, where RᵀR is the matrix. False if there is none.

    A large float32 matrix is done a band of rows at a time. That multiplies by the inverses of
    the diagonal blocks, which is accurate enough for a preconditioner.
    """
    potrf, trtri = get_lapack_funcs(("potrf", "trtri"), (matrix,))
    size = len(matrix)
    if size < _WORTH_SHARING or matrix.dtype != np.float32:
        return not potrf(matrix.T, lower=True, clean=False, overwrite_a=True)[1]

    def finish(band: slice, inverse: Numbers, strip: slice) -> None:
        above = matrix[: band.start]
        matrix[band, strip] = inverse @ (matrix[band, strip] - above[:, band].T @ above[:, strip])

    for band in row_blocks(size, 1, _BAND):
        above = matrix[: band.start, band]
        corner, failed = potrf((matrix[band, band] - above.T @ above).T, lower=True)
        if failed:
            return False
        matrix[band, band] = corner.T
        count = 2 * math.ceil((size - band.stop) / (2 * _STRIP))  # an even number of strips
        ends = np.linspace(band.stop, size, max(count, 0) + 1).astype(int).tolist()
        task = partial(finish, band, trtri(corner, lower=True)[0])
        share(task, map(slice, ends[:-1], ends[1:]), 1.0)
    return True
