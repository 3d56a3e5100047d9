"""Array types, and the few operations that treat dense and sparse matrices alike."""

from collections.abc import Hashable, Iterator
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.linalg import norm, qr

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]
Matrix: TypeAlias = Floats | sparse.csr_array
MatrixLike: TypeAlias = ArrayLike | sparse.sparray | sparse.spmatrix  # or a data frame
# Code that takes these runs on floats and on fractions alike. It must not bring in a float of its
# own, which would turn a fraction into one. Whole numbers and infinities are safe.
Numbers: TypeAlias = NDArray[Any]
Number: TypeAlias = Any  # a float, a fraction, or one of FLINT's balls and rationals
Targets: TypeAlias = NDArray[Any]  # labels of any type, or a regression's numbers

_Array = TypeVar("_Array")

_COPIED_QUICKLY = 8_000  # entries, below which a copy costs less than a second pass
_CACHED_ENTRIES = 64_000


def dense(matrix: Matrix) -> Floats:
    return matrix if isinstance(matrix, np.ndarray) else np.asarray(matrix.toarray())


def stacked(upper: Matrix, lower: Matrix) -> Matrix:
    """The rows of one matrix above those of the other. The result is sparse if either is."""
    if sparse.issparse(upper) or sparse.issparse(lower):
        return sparse.vstack([sparse.csr_array(upper), sparse.csr_array(lower)], format="csr")
    return np.vstack([upper, lower])


def are_equal(first: Matrix, second: Matrix) -> bool:
    """Whether they have the same entries, and are both dense or both sparse."""
    if first.shape != second.shape or sparse.issparse(first) != sparse.issparse(second):
        return False
    if first is second:
        return True
    return not (first != second).nnz if sparse.issparse(first) else np.array_equal(first, second)


def entries(matrix: Matrix) -> Floats:
    """The stored numbers of a dense or a sparse matrix, as a view."""
    return matrix if isinstance(matrix, np.ndarray) else np.asarray(matrix.data)


def with_entries(matrix: sparse.csr_array, values: Floats) -> sparse.csr_array:
    """A sparse matrix with other stored numbers in the same places. It shares the index arrays."""
    return type(matrix)((values, matrix.indices, matrix.indptr), matrix.shape)


def frozen(array: _Array) -> _Array:
    """The same array, made read-only."""
    entries(array).setflags(write=False)
    return array


def largest(values: ArrayLike) -> float:
    """max |values|, and 0 if there are none."""
    array = np.asarray(values)
    if array.size < _COPIED_QUICKLY:
        return float(np.abs(array).max(initial=0.0))
    return float(np.maximum(array.max(), -array.min())) + 0.0  # which turns −0 into 0


def power_above(sizes: ArrayLike) -> Floats:
    """The least power of two that is above each size, and 1 for a size of 0."""
    return np.asarray(np.ldexp(1.0, np.frexp(sizes)[1]))


def or_infinite(bounds: Numbers | Number) -> Number:
    """Replace NaN by infinity in an upper bound, or an array of them, that has overflowed."""
    return np.where(np.isnan(bounds), np.inf, bounds)[()]


def infinite(values: Numbers) -> Mask:
    """The same as `np.isinf`, but it also takes fractions."""
    return np.asarray(np.abs(values) == np.inf)


def column_maxima(matrix: Matrix) -> Floats:
    return dense(matrix.max(axis=0)).ravel()


def graded_qr(matrix: Floats) -> tuple[Floats, Floats, Indices]:
    """The pivoted QR factorisation, matrix[:, pivots] = QR.

    The rows are sorted by decreasing size first, which keeps the small ones accurate.
    """
    order = np.argsort(-np.abs(matrix).max(axis=1, initial=0))
    q, r, pivots = qr(matrix[order], mode="economic", pivoting=True)
    return q[np.argsort(order)], r, pivots


def row_keys(matrix: Matrix) -> list[Hashable]:
    """A hashable key for each row, such that equal rows have equal keys."""
    if matrix.dtype == object:
        return list(map(tuple, dense(matrix).tolist()))
    stored = sparse.csr_array(matrix)
    spans = map(slice, stored.indptr[:-1], stored.indptr[1:])
    return [(stored.indices[span].tobytes(), stored.data[span].tobytes()) for span in spans]


def row_marks(matrix: Matrix) -> Floats:
    """A float hash of each row. Equal rows get the same one, and unequal rows seldom do."""
    if is_mostly_empty(matrix):
        matrix = on_columns(matrix, used_columns(matrix))
    weights = np.random.default_rng(0).uniform(-1, 1, matrix.shape[1])
    if isinstance(matrix, np.ndarray):  # BLAS does not round every row alike
        return np.asarray(np.einsum("ij,j->i", matrix, weights))
    return np.asarray(matrix @ weights)


def length(values: Floats) -> float:
    """The Euclidean norm, computed so that it does not overflow where only the squares would."""
    return float(norm(np.ravel(values), check_finite=False))


def squared_row_norms(matrix: Matrix) -> Floats:
    if sparse.issparse(matrix):
        return _sparse_squared_row_norms(sparse.csr_array(matrix))
    if matrix.dtype == float:
        return np.asarray(np.einsum("ij,ij->i", matrix, matrix))  # which makes no copy
    return np.asarray((matrix * matrix).sum(axis=1))


def _sparse_squared_row_norms(matrix: sparse.csr_array) -> Floats:
    """A block of rows at a time, so that their squares stay in the cache."""
    result, filled = np.zeros(matrix.shape[0]), np.flatnonzero(np.diff(matrix.indptr))
    for block in row_blocks(len(filled), matrix.nnz // max(len(filled), 1), _CACHED_ENTRIES):
        rows = filled[block]
        starts = matrix.indptr[rows]
        squares = matrix.data[starts[0] : matrix.indptr[rows[-1] + 1]] ** 2
        result[rows] = np.add.reduceat(squares, starts - starts[0])
    return result


def nonzeros_by_row(matrix: Matrix) -> Indices:
    if isinstance(matrix, np.ndarray):
        return np.asarray(np.count_nonzero(matrix, axis=1))
    return np.asarray(np.diff(matrix.indptr))


def row_blocks(rows: int, row_length: int, size: int) -> Iterator[slice]:
    """Slices of rows that hold about `size` numbers each."""
    step = max(1, size // max(1, row_length))
    return (slice(start, start + step) for start in range(0, rows, step))


def exact_origin(matrix: Matrix) -> Floats:
    """A point to centre the rows on, such that subtracting it loses no bit.

    The difference of two floats within a factor of 2 of each other is exact (Sterbenz's lemma).
    So the columns that lie in such a band, like years or timestamps, are centred. Any other
    column's offset is no larger than its range, and does no harm.
    """
    if matrix.shape[1] == 0:
        return np.zeros(0)
    # Such a column has no zero, so in sparse rows it is among those of the first.
    used = used_columns(matrix[:1]) if sparse.issparse(matrix) else None
    for rows in (matrix[:256], matrix):  # most often the first rows show that none is narrow
        part = rows if used is None else on_columns(rows, used)
        low, high = dense(part.min(axis=0)).ravel(), column_maxima(part)
        narrow = (high - low <= np.minimum(np.abs(low), np.abs(high))) & (low != 0)
        if not narrow.any():
            break
    origin = np.where(narrow, low + (high - low) / 2, 0.0)
    return origin if used is None else np.asarray(widened(origin, used, matrix.shape[1]))


def centred(matrix: Matrix, origin: Floats) -> Matrix:
    """The rows minus `origin`. A sparse matrix stays sparse."""
    if not origin.any():
        return matrix
    if isinstance(matrix, np.ndarray):
        return matrix - origin
    ones = sparse.csr_array(np.ones((matrix.shape[0], 1)))
    return (matrix - ones @ sparse.csr_array(origin[None, :])).sorted_indices()


def repeated(matrix: Matrix, copies: int) -> Matrix:
    """The matrix stacked on itself, `copies` times in all."""
    return matrix if copies == 1 else stacked(matrix, repeated(matrix, copies - 1))


def folded(values: Numbers, copies: int) -> Numbers:
    """For each row, the sum of the values on its `repeated` copies."""
    return values if copies == 1 else np.asarray(values.reshape(copies, -1).sum(axis=0))


def is_mostly_empty(matrix: Matrix) -> bool:
    """Whether it is sparse, and has far more columns than entries."""
    return bool(sparse.issparse(matrix) and matrix.shape[1] > 2 * entries(matrix).size + 1)


def rounded_columns(given: Matrix, floats: Matrix) -> Mask:
    """Which columns of the floats differ at all from what was given. A vector is one column."""
    if given.dtype != object:
        return np.zeros(given.shape[1:], bool)
    return np.asarray((given != floats).any(axis=0))


def used_columns(*matrices: Matrix, enough: float = np.inf) -> Indices:
    """The columns in which any of these sparse matrices has an entry. If none has, the first.

    The search may stop once it has found `enough`.
    """
    is_used = np.zeros(matrices[0].shape[1], bool)
    for matrix in matrices:
        columns = sparse.csr_array(matrix).indices
        for block in row_blocks(len(columns), 1, max(_CACHED_ENTRIES, len(is_used) // 8)):
            is_used[columns[block].astype(np.intp)] = True  # NumPy is slow at other index types
            if enough <= block.stop and np.count_nonzero(is_used) >= enough:
                break
    return np.flatnonzero(is_used) if is_used.any() else np.zeros(1, np.intp)


def on_columns(matrix: Matrix, columns: Indices) -> Matrix:
    """matrix[:, columns] for sorted columns, in a time that does not grow with a sparse width."""
    if isinstance(matrix, np.ndarray):
        return matrix[:, columns]
    if not is_mostly_empty(matrix):  # SciPy makes a table of all the columns
        return matrix[:, columns]
    places = np.minimum(np.searchsorted(columns, matrix.indices), len(columns) - 1)
    kept = columns[places] == matrix.indices
    starts = np.append(0, np.cumsum(kept))[matrix.indptr]
    shape = matrix.shape[0], len(columns)
    return sparse.csr_array((matrix.data[kept], places[kept], starts), shape)


def widened(values: Matrix, columns: Indices, width: int) -> Matrix:
    """Put the values in these columns of a matrix or vector of zeros. It undoes `on_columns`."""
    if isinstance(values, np.ndarray):
        result = np.zeros((*values.shape[:-1], width), values.dtype)
        result[..., columns] = values
        return result
    stored = values.data, columns[values.indices], values.indptr
    return sparse.csr_array(stored, (values.shape[0], width))
