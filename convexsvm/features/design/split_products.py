"""A residual and its gradient with several more digits, in one pass and at nearly BLAS's speed.

Each factor is cut into a head of 25 bits and a tail. The products of the heads lie on one grid, so
BLAS adds them up exactly, in any order. Only the small products with a tail are rounded.
"""

from typing import NamedTuple

import numpy as np

from convexsvm.numerics.arithmetic import ROUNDOFF, exact_sum
from convexsvm.numerics.arrays import Floats, length, power_above, row_blocks
from convexsvm.numerics.limits import LARGEST_VALUE
from convexsvm.numerics.machine.cores import sum_of_halves
from convexsvm.numerics.tall import BLOCK_ENTRIES

_HEAD = 2.0**-25
_ENTRY_SECONDS = 1e-9


class Residual(NamedTuple):
    """The `value` Φw + b − t at this w and b. `error` bounds the weighted length of its error."""

    w: Floats
    b: float
    value: Floats
    error: float


def split_residual(
    matrix: Floats, lengths: Floats, t: Floats, weights: Floats, w: Floats, b: float
) -> tuple[Residual, Floats]:
    """The residual r, and Σ weightsᵢ rᵢ φᵢ. No entry of a column may exceed its `lengths`."""
    sizes = power_above(np.maximum(lengths, 1 / LARGEST_VALUE))
    total = power_above(sizes @ np.abs(w))
    w_head = _head(w, total / sizes)
    w_tail = w - w_head
    # A residual that is worth refining is shorter than t.
    weighted_size = power_above(np.sqrt(weights.max()) * length(np.sqrt(weights) * t))
    value = np.empty(len(t))

    def products(rows: slice) -> Floats:
        head = _head(matrix[rows], sizes)
        tail = matrix[rows] - head
        large, lost = exact_sum(np.dot(head, w_head), -t[rows])
        value[rows] = (large + b) + (np.dot(head, w_tail) + np.dot(tail, w) + lost)
        weighted = weights[rows] * value[rows]
        weighted_head = _head(weighted, weighted_size)
        small = np.dot(weighted - weighted_head, head) + np.dot(weighted, tail)
        return np.array([np.dot(weighted_head, head), small])

    blocks = list(row_blocks(len(t), len(w), BLOCK_ENTRIES))
    gradient = sum_of_halves(products, blocks, _ENTRY_SECONDS * matrix.size).sum(axis=0)
    # In each row, the terms with a tail add up to at most this.
    tails = (len(w) + 1) * _HEAD * total
    each = (len(w) + 6) * tails + 4 * ROUNDOFF * (total + np.abs(t))
    error = ROUNDOFF * length(np.sqrt(weights) * (3 * np.abs(value) + each))
    return Residual(w, b, value, error), gradient


def _head(values: Floats, sizes: Floats) -> Floats:
    """The values, which are at most these powers of two, rounded to multiples of 2⁻²⁵ of them."""
    shift = sizes * (1.5 * 2.0**52 * _HEAD)
    head = values + shift
    head -= shift
    return head
