"""The Gram matrix of the training points, and the test that it holds inner products."""

import weakref
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh, norm
from scipy.linalg.lapack import dpotrf

from convexsvm.advice import Message, Part, Phrase
from convexsvm.errors import InputError, NotConvexError
from convexsvm.features.kernels.base import Kernel, require_finite
from convexsvm.features.kernels.digits import storage_of
from convexsvm.features.kernels.supplied import Precomputed
from convexsvm.features.kernels.tested import Pass, earlier_pass, fingerprint, record_pass
from convexsvm.numerics.arithmetic import ROUNDOFF
from convexsvm.numerics.arrays import (
    Floats,
    Matrix,
    MatrixLike,
    dense,
    entries,
    frozen,
    largest,
    row_blocks,
)
from convexsvm.numerics.limits import require_testable
from convexsvm.numerics.machine.cores import share
from convexsvm.numerics.validation import as_matrix, is_our_copy

# The relative error that entries computed elsewhere may carry, in float32 and in float64.
_SINGLE_NOISE = 1e-6
_DOUBLE_NOISE = 1e-11
_MOST_SKEW = 1e-3  # of the largest entry
_BLOCK_SIDE = 200  # of a block that can be transposed within the processor's cache
_SECONDS_PER_ENTRY = 1e-9
# As near to 0 as an eigenvalue can be computed, relative to the matrix's Frobenius norm.
UNRESOLVED = 16 * ROUNDOFF


class Gram(NamedTuple):
    """A Gram matrix that has passed the test, with `notes` for the user on any repair.

    `largest` is the size of its largest entry. `dropped` holds as columns the eigenvectors whose
    negative eigenvalues were set to 0.
    """

    matrix: Floats
    largest: float
    dropped: Floats | None = None
    notes: tuple[str, ...] = ()


# The result for each problem's own copy of a precomputed matrix, by its id, while it lives.
_of_problems: dict[int, Gram] = {}
_ITSELF = np.zeros(0)


def checked_gram(kernel: Kernel, X: Matrix) -> Gram:
    """Kᵢⱼ = k(xᵢ, xⱼ): symmetric, and positive semidefinite up to the rounding of its entries."""
    if not (isinstance(kernel, Precomputed) and is_our_copy(X)):
        return _checked_gram(kernel, X)
    if id(X) not in _of_problems:
        gram = _checked_gram(kernel, X)
        # An entry that held X itself would keep it alive.
        _of_problems[id(X)] = gram._replace(
            matrix=_ITSELF if gram.matrix is X else frozen(gram.matrix)
        )
        weakref.finalize(X, _of_problems.pop, id(X), None)
    gram = _of_problems[id(X)]
    return gram._replace(matrix=dense(X)) if gram.matrix is _ITSELF else gram


def inherit_test(whole: Matrix, part: Matrix) -> None:
    """A fold's matrix, on some of the same rows and columns, passes the test if the whole has."""
    gram = _of_problems.get(id(whole))
    if gram is not None and gram.dropped is None:
        own = dense(part)
        # What is rounding beside a huge entry of the whole may not be rounding in the part.
        if 4 * np.trace(own) >= whole.trace():
            record_pass(Pass(fingerprint(own), largest(own), is_symmetric=gram.matrix is _ITSELF))


def _checked_gram(kernel: Kernel, X: Matrix) -> Gram:
    require_testable(kernel, X.shape[0])
    with np.errstate(over="ignore", invalid="ignore"):
        matrix = kernel.gram(X)
        mark = None if kernel.is_psd else fingerprint(dense(matrix))
        if earlier := earlier_pass(mark):
            matrix = dense(matrix)
            return Gram(
                matrix if earlier.is_symmetric else _mean_with_transpose(matrix), earlier.largest
            )
        most = largest(entries(matrix))
    matrix = dense(matrix if most < np.inf else require_finite(matrix, kernel))
    if kernel.is_psd:
        return Gram(matrix, most)

    # Entries that err by a relative ε move an eigenvalue by at most ε‖K‖_F.
    size = float(norm(matrix.ravel(), check_finite=False))
    unresolved = UNRESOLVED * size
    # One huge entry is no excuse for errors among the small ones.
    typical = min(size, 1e3 * len(matrix) * float(np.median(np.abs(np.diag(matrix)))))
    storage = storage_of(matrix)
    precision = storage.error + (_SINGLE_NOISE if storage.may_be_single else _DOUBLE_NOISE)
    noise = max(precision * typical, unresolved)
    given, matrix = matrix, _symmetric(matrix, kernel, min(noise, _MOST_SKEW * most))
    # A Cholesky factor takes a tenth of the time of an eigenvalue.
    has_factor = _has_cholesky_factor(matrix, unresolved / 2)
    if has_factor or (eigenvalue := _smallest_eigenvalue(matrix)) >= -unresolved:
        record_pass(Pass(mark, most, is_symmetric=matrix is given))
        return Gram(matrix, most)
    if eigenvalue >= -noise:
        values, vectors = eigh(matrix, subset_by_value=(-np.inf, 0))
        note = (
            "Because of rounding, the Gram matrix has the slightly negative eigenvalue "
            f"{eigenvalue:.2g}. The certificate is for the nearest positive semidefinite matrix."
        )
        lift = vectors * np.sqrt(-values)
        matrix = matrix + lift @ lift.T
        return Gram(matrix, largest(matrix), vectors, (note,))
    when_centred = _smallest_eigenvalue(doubly_centred(matrix))
    remedy: Part = Phrase(
        ", or solve a nearby problem: pass nearest_psd(kernel(X)) as X, with kernel=Precomputed()"
    )
    if when_centred >= -noise:
        remedy = ", or centre the matrix, which leaves a problem with an intercept unchanged"
    raise NotConvexError(
        Message(
            f"The Gram matrix of {kernel!r} has the eigenvalue {eigenvalue:.6g} "
            f"({when_centred:.6g} once centred), but a matrix of inner products has no negative "
            "eigenvalue. So the dual is not concave, and cannot be solved as a convex problem. "
            "Choose another kernel",
            remedy,
            ".",
        ),
        eigenvalue,
    )


def nearest_psd(K: MatrixLike) -> Floats:
    """The positive semidefinite matrix that is nearest to K in the Frobenius norm.

    If K = VΛVᵀ, that is V max(Λ, 0) Vᵀ: the negative eigenvalues are set to 0.

    Parameters
    ----------
    K : array-like of shape (n, n)
        If it is not symmetric, (K + Kᵀ)/2 is taken.

    Returns
    -------
    ndarray of shape (n, n)
        A Gram matrix, for use with `Precomputed()`.

    Examples
    --------
    >>> cs.nearest_psd([[1, 2], [2, 1]]).round(6)
    array([[1.5, 1.5],
           [1.5, 1.5]])
    """
    matrix = dense(as_matrix(K, "K"))
    Precomputed().fitted(matrix)
    factor = gram_factor((matrix + matrix.T) / 2)
    return factor @ factor.T


def gram_factor(matrix: Floats) -> Floats:
    """Φ = V√Λ with ΦΦᵀ = K. Its columns are orthogonal, the largest first."""
    values, vectors = eigh(matrix)
    kept = np.flatnonzero(values > 4 * ROUNDOFF * largest(values))[::-1]
    if not len(kept):
        return np.zeros((len(matrix), 1))
    return np.asarray(vectors[:, kept] * np.sqrt(values[kept]))


def doubly_centred(matrix: Floats) -> Floats:
    """The Gram matrix of φ(xᵢ) − mean φ."""
    means = matrix.mean(axis=0)
    return np.asarray(matrix - (means[:, None] + means) + means.mean())


def _has_cholesky_factor(matrix: Floats, shift: float) -> bool:
    shifted = matrix.copy()
    shifted.ravel()[:: len(matrix) + 1] += shift
    return not dpotrf(shifted.T, lower=True, clean=False, overwrite_a=True)[1]


def _symmetric(matrix: Floats, kernel: Kernel, noise: float) -> Floats:
    """(K + Kᵀ)/2, or an error if K differs from Kᵀ by more than the `noise`."""
    blocks = _upper_blocks(len(matrix))
    if all(
        np.array_equal(matrix[rows, columns], matrix[columns, rows].T) for rows, columns in blocks
    ):
        return matrix
    result = _mean_with_transpose(matrix)
    if 2 * max(largest(matrix[block] - result[block]) for block in blocks) > noise:
        skew = np.abs(matrix - matrix.T)
        i, j = np.unravel_index(np.argmax(skew), skew.shape)
        raise InputError(
            f"The Gram matrix of {kernel!r} is not symmetric: row {i}, column {j} is "
            f"{matrix[i, j]:.12g}, but row {j}, column {i} is {matrix[j, i]:.12g}. If the "
            "difference is only rounding, use (K + K.T) / 2."
        )
    return result


def _mean_with_transpose(matrix: Floats) -> Floats:
    result = np.empty_like(matrix)

    def fill(block: tuple[slice, slice]) -> None:
        rows, columns = block
        result[rows, columns] = mean = (matrix[rows, columns] + matrix[columns, rows].T) / 2
        result[columns, rows] = mean.T

    share(fill, _upper_blocks(len(matrix)), _SECONDS_PER_ENTRY * matrix.size)
    return result


def _upper_blocks(side: int) -> list[tuple[slice, slice]]:
    bands = list(row_blocks(side, 1, _BLOCK_SIDE))
    return [(rows, columns) for k, rows in enumerate(bands) for columns in bands[k:]]


def _smallest_eigenvalue(matrix: Floats) -> float:
    return float(eigh(matrix, eigvals_only=True, subset_by_index=(0, 0))[0])
