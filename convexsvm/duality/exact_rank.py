"""The rank of a matrix of floats, taken as the exact fractions that they are."""

import numpy as np

from convexsvm.arrays import Floats

_PRIME = 2_147_483_629  # just below 2³¹, so that products fit in int64


def exact_rank(matrix: Floats) -> int:
    """Gaussian elimination modulo a prime, where nothing is rounded.

    The result is too small only if the prime happens to divide every largest nonzero minor.
    """
    if not matrix.size:
        return 0
    fractions, exponents = np.frexp(matrix)
    powers = np.array([pow(2, k, _PRIME) for k in range(int(np.ptp(exponents)) + 1)])
    whole = np.ldexp(fractions, 53).astype(np.int64) % _PRIME
    rest = whole * powers[exponents - exponents.min()] % _PRIME
    rank = 0
    while rest.shape[1]:
        column, rest = rest[:, 0], rest[:, 1:]
        if column.any():
            pivot = np.argmax(column)
            rest = (rest * column[pivot] - np.outer(column, rest[pivot])) % _PRIME
            rank += 1
    return rank
