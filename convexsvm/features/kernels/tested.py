"""Which Gram matrices have been found positive semidefinite, so that none is factored twice.

A matrix is known by its product with a fixed random vector, which costs one pass over it. A change
that leaves every bit of that product alone is as small as the rounding that the test allows.
"""

import hashlib
from collections import deque
from typing import NamedTuple

import numpy as np

from convexsvm.numerics.arrays import Floats

_WORTH_REMEMBERING = 300  # rows


class Pass(NamedTuple):
    """A matrix's fingerprint, its largest entry's size, and whether it is known to equal Kᵀ."""

    mark: bytes | None
    largest: float
    is_symmetric: bool


_passed: deque[Pass] = deque(maxlen=256)


def fingerprint(matrix: Floats) -> bytes | None:
    """None for a matrix that is quicker to test again."""
    if len(matrix) < _WORTH_REMEMBERING:
        return None
    draws = np.random.default_rng(0).uniform(-1, 1, len(matrix))
    with np.errstate(over="ignore", invalid="ignore"):  # such entries are refused in any case
        return hashlib.sha256((matrix @ (draws + np.sign(draws))).tobytes()).digest()


def earlier_pass(mark: bytes | None) -> Pass | None:
    return next((each for each in tuple(_passed) if each.mark == mark), None)


def record_pass(result: Pass) -> None:
    if result.mark is not None:
        _passed.append(result)
