"""The rank of a matrix of floats, taken as the exact fractions that they are."""

import numpy as np

from convexsvm.features.design.rounding import whole_columns
from convexsvm.numerics.arrays import Floats, Indices, largest, row_blocks
from convexsvm.numerics.tall import weighted_gram

_PRIME = 2_147_483_629  # just below 2³¹, so that products fit in int64
_HALF = 2**16
_BLOCK_ROWS = 4_096
_LEAST_EXPONENT, _MOST_EXPONENT = -1_073, 1_024  # that `frexp` gives


def with_constant(matrix: Floats, intercept: bool, value: float = 1.0) -> Floats:
    """The matrix with a last column for the intercept, if there is one."""
    return np.column_stack([matrix, np.full(len(matrix), value)]) if intercept else matrix


def exact_rank(matrix: Floats) -> int:
    """The rank of AᵀA modulo a prime, where nothing is rounded.

    The result is too small only if the prime happens to divide every largest nonzero minor.
    """
    from flint import nmod_mat  # slow to import

    tall = matrix if matrix.shape[0] >= matrix.shape[1] else matrix.T
    rows, columns = tall.shape
    if not columns:
        return 0
    # Floats add up the products of small whole numbers exactly.
    if largest(tall) < np.sqrt(2**52 / rows) and whole_columns(tall).all():
        gram = weighted_gram(tall, np.ones(rows)).astype(np.int64) % _PRIME
    else:
        gram = _gram_of_residues(tall)
    return int(nmod_mat(columns, columns, gram.ravel().tolist(), _PRIME).rank())


def _gram_of_residues(tall: Floats) -> Indices:
    """AᵀA modulo the prime, times a power of two."""
    rows, columns = tall.shape
    powers = np.array([pow(2, k, _PRIME) for k in range(_MOST_EXPONENT - _LEAST_EXPONENT + 1)])
    # Cut into halves, the residues have products that BLAS adds up exactly.
    sums = np.zeros((2 * columns, 2 * columns), dtype=np.int64)
    for block in row_blocks(rows, 1, _BLOCK_ROWS):
        fractions, exponents = np.frexp(tall[block])
        whole = np.ldexp(fractions, 53).astype(np.int64) % _PRIME
        residues = whole * powers[exponents - _LEAST_EXPONENT] % _PRIME
        halves = np.hstack(np.divmod(residues, _HALF), dtype=float)
        sums += (halves.T @ halves).astype(np.int64)
    sums %= _PRIME
    high, mixed, low = sums[:columns, :columns], sums[:columns, columns:], sums[columns:, columns:]
    return np.asarray(((high * _HALF + mixed + mixed.T) % _PRIME * _HALF + low) % _PRIME)
