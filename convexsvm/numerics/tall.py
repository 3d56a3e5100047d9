"""Products with a tall matrix, whose rows are shared among the cores.

They are quickest inside `all_cores`, whose threads they then use. The tasks call `np.dot`, since
`@` keeps Python's lock when its result is short.
"""

import math

import numpy as np

from convexsvm.numerics.arrays import Floats, Indices, Matrix, row_blocks
from convexsvm.numerics.machine.cores import WORTH_SHARING, share, sum_of_halves

_CACHED_ENTRIES = 65_536
BLOCK_ENTRIES = 200_000  # in a pass over the rows. With fewer, the threads wait for Python's lock.
_ROWS_PER_COLUMN = 4  # in a block. With fewer, adding up the blocks' products takes long.
_PRODUCT_SECONDS = 2e-11
_SAMPLED_ROWS, _LARGEST_OFFSET = 64, 4  # the square of a mean, relative to the variance
_ENTRY_SECONDS = 2.5e-10  # to read one entry from memory


def times(matrix: Matrix, vector: Floats) -> Floats:
    """matrix @ vector. A stack of matrices takes a stack of columns."""
    if not _is_worth_sharing(matrix):
        return np.asarray(matrix @ vector)
    result = np.empty(matrix.shape[:-1] + vector.shape[2:])

    def fill(rows: slice) -> None:
        np.matmul(matrix[rows], vector if vector.ndim == 1 else vector[rows], out=result[rows])

    share(fill, _quarters(matrix), 1.0)
    return result


def sizes_times(matrix: Floats, vector: Floats) -> Floats:
    """|matrix| @ vector, with no copy of the whole matrix."""
    result = np.empty(len(matrix))

    def fill(rows: slice) -> None:
        result[rows] = np.dot(np.abs(matrix[rows]), vector)

    share(fill, _blocks(matrix), _ENTRY_SECONDS * matrix.size)
    return result


def combination_of_sizes(weights: Floats, matrix: Floats) -> Floats:
    """Σᵢ weightsᵢ |xᵢ| over the rows xᵢ, with no copy of the whole matrix."""
    blocks, seconds = _blocks(matrix), _ENTRY_SECONDS * matrix.size
    return sum_of_halves(lambda rows: np.dot(weights[rows], np.abs(matrix[rows])), blocks, seconds)


def _blocks(matrix: Floats) -> list[slice]:
    return list(row_blocks(len(matrix), matrix.shape[1], BLOCK_ENTRIES))


def combination(weights: Floats, matrix: Matrix) -> Floats:
    """Σᵢ weightsᵢ xᵢ over the rows xᵢ."""
    if not _is_worth_sharing(matrix):
        return np.asarray(weights @ matrix)
    return sum_of_halves(lambda rows: np.dot(weights[rows], matrix[rows]), _quarters(matrix), 1.0)


def _is_worth_sharing(matrix: Matrix) -> bool:
    return isinstance(matrix, np.ndarray) and _ENTRY_SECONDS * matrix.size > 2 * WORTH_SHARING


def _quarters(matrix: Floats) -> list[slice]:
    return list(row_blocks(len(matrix), 1, len(matrix) // 4 + 1))


def weighted_gram(
    matrix: Floats, weights: Floats, means: Floats | None = None, columns: Indices | None = None
) -> Floats:
    """Σᵢ weightsᵢ (xᵢ − means)(xᵢ − means)ᵀ over the rows xᵢ, cut down to any chosen `columns`.

    Only a block of rows is copied at a time, and none if the rows can be used as they are.
    """
    width = matrix.shape[1] if columns is None else len(columns)
    is_uniform = (weights == weights[0]).all()

    def product(rows: slice) -> Floats:
        part = matrix[rows] if columns is None else np.take(matrix[rows], columns, axis=1)
        if means is not None:
            part = part - means
        if not is_uniform:
            part = part * np.sqrt(weights[rows, None])
        return part.T @ part

    count, seconds = len(matrix), _PRODUCT_SECONDS * len(matrix) * width**2
    most_rows = max(_CACHED_ENTRIES // max(width, 1), _ROWS_PER_COLUMN * width)
    blocks = 2 * math.ceil(count / (2 * most_rows)) if seconds > WORTH_SHARING else 1
    gram = sum_of_halves(product, list(row_blocks(count, 1, math.ceil(count / blocks))), seconds)
    if is_uniform and weights[0] != 1:
        gram *= weights[0]
    return gram


def centred_gram(matrix: Floats, weights: Floats, means: Floats) -> Floats:
    """`weighted_gram` about the weighted means, which come off afterwards where few digits go."""
    total, sample = weights.sum(), matrix[:: 1 + len(matrix) // _SAMPLED_ROWS]
    if (means**2 <= _LARGEST_OFFSET * sample.var(axis=0)).all():
        gram = weighted_gram(matrix, weights)
        gram -= np.outer(total * means, means)
        if (total * means**2 <= 4 * _LARGEST_OFFSET * np.diag(gram)).all():
            return gram
    return weighted_gram(matrix, weights, means)
