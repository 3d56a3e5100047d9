"""Sums of products together with a bound on their rounding error.

Every long sum in the certificate goes through an `Arithmetic`, which so decides how tight the
bounds are. The error bounds are worst-case ones.
"""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from convexsvm.numerics.arrays import Floats, Matrix, Number, Numbers, row_blocks
from convexsvm.numerics.rationals import floats, fractions
from convexsvm.numerics.tall import times

ROUNDOFF = 2.0**-53  # the largest relative error of one float64 operation
HALF_THE_DIGITS = 1e-8  # a step of refinement this small leaves an error of about its square

_CACHE_BLOCK = 16_384
_PLAIN_TERMS, _RUN = 256, 64


class Enclosure(NamedTuple):
    """The true numbers lie within value ± error."""

    value: Numbers
    error: Numbers


class Arithmetic(ABC):
    """A way to compute sums of products. `roundoff` is the relative error of one operation."""

    roundoff: Number = ROUNDOFF

    def read(self, values: ArrayLike) -> Numbers:
        """Convert data or parameters to the numbers that this arithmetic works on."""
        return np.asarray(floats(np.asarray(values)), dtype=float)

    @abstractmethod
    def product(self, matrix: Matrix, vector: Numbers, size: Numbers) -> Enclosure:
        """Enclose matrix @ vector, given size = |matrix| @ |vector|."""

    def times(self, matrix: Numbers, vector: Numbers) -> Enclosure:
        """Enclose matrix @ vector."""
        return self.product(matrix, vector, np.abs(matrix) @ np.abs(vector))

    def inner(self, left: Numbers, right: Numbers) -> tuple[Number, Number]:
        """The inner product left·right, and a bound on its error."""
        value, error = self.times(left[None, :], right)
        return value[0], error[0]

    def total(self, values: Numbers) -> tuple[Number, Number]:
        """The sum of the values, and a bound on its error."""
        return self.inner(values, np.ones_like(values))


class Exact(Arithmetic):
    """Fractions. Nothing is rounded, so what is derived in this arithmetic is proved."""

    roundoff = 0

    def read(self, values: ArrayLike) -> Numbers:
        return fractions(values)

    def product(self, matrix: Matrix, vector: Numbers, size: Numbers) -> Enclosure:
        return self.times(matrix, vector)

    def times(self, matrix: Numbers, vector: Numbers) -> Enclosure:
        used = np.flatnonzero(vector)
        zeros = fractions(np.zeros(len(matrix)))
        return Enclosure(zeros + matrix[:, used] @ vector[used], zeros)


class Float64(Arithmetic):
    """Plain floating point: m terms err by at most m·u·Σ|terms|, in any order of summation."""

    def product(self, matrix: Matrix, vector: Floats, size: Floats) -> Enclosure:
        return Enclosure(
            times(matrix, vector), (int(np.count_nonzero(vector)) + 1) * ROUNDOFF * size
        )


class Compensated(Arithmetic):
    """Floating point that keeps what each operation rounds away: the error is u·|sum| + O(u²).

    Each term is cut into a head, on a grid so coarse that the heads add up exactly, and a tail
    of relative size u. Cancellation between large terms then costs nothing.
    """

    def product(self, matrix: Matrix, vector: Floats, size: Floats) -> Enclosure:
        grid = np.ldexp(2.0, np.frexp(size)[1])  # a power of two in (2·size, 4·size]
        used = np.flatnonzero(vector)
        rows = len(size)
        if isinstance(matrix, np.ndarray):
            value = np.empty(rows)
            for block in row_blocks(rows, len(used), _CACHE_BLOCK):
                heads, tails = _cut_terms(matrix[block][:, used], vector[used], grid[block, None])
                value[block] = heads.sum(axis=1) + tails.sum(axis=1)
        else:
            stored = matrix.tocoo()
            heads, tails = _cut_terms(stored.data, vector[stored.col], grid[stored.row])
            value = np.zeros(rows)
            for part in (heads, tails):
                value += np.bincount(stored.row, part, rows)
        return Enclosure(value, ROUNDOFF * (np.abs(value) + 8 * len(used) ** 2 * ROUNDOFF * size))

    def total(self, values: Floats) -> tuple[Number, Number]:
        """The same as `inner` with ones, but quicker, since there is no product to round."""
        if not (count := int(np.count_nonzero(values))):
            return np.float64(0), np.float64(0)
        size = np.abs(values).sum()
        grid = np.ldexp(2.0, math.frexp(size)[1])
        heads = (grid + values) - grid
        value = heads.sum() + (values - heads).sum()
        return value, ROUNDOFF * (abs(value) + 8 * count**2 * ROUNDOFF * size)


class Blocked(Compensated):
    """Runs of terms are summed plainly, by BLAS, and only their sums with compensation."""

    def product(self, matrix: Matrix, vector: Floats, size: Floats) -> Enclosure:
        terms = len(vector)
        if not isinstance(matrix, np.ndarray):
            return self._sparse_product(matrix, vector, size)
        if terms <= _PLAIN_TERMS:
            return FLOAT64.product(matrix, vector, size)
        whole = terms - terms % _RUN
        runs = matrix[:, :whole].reshape(len(matrix), whole // _RUN, _RUN).transpose(1, 0, 2)
        sums = times(runs, vector[:whole].reshape(-1, _RUN, 1))[:, :, 0].T
        sums = np.column_stack([sums, matrix[:, whole:] @ vector[whole:]])
        value, error = super().product(sums, np.ones(sums.shape[1]), size)
        return Enclosure(value, error + (_RUN + 1) * ROUNDOFF * size)

    def _sparse_product(self, matrix: sparse.sparray, vector: Floats, size: Floats) -> Enclosure:
        if matrix.format == "csr":  # the rows of X, which are short
            return Enclosure(matrix @ vector, (np.diff(matrix.indptr) + 1) * ROUNDOFF * size)
        from convexsvm.numerics.machine.sparse_loops import add_rows

        columns, (totals, losses) = matrix.tocsc(), np.zeros((2, len(size)))
        add_rows(columns.indptr, columns.indices, columns.data, vector, totals, losses)
        return Enclosure(totals + losses, ROUNDOFF * (3 + len(vector) ** 2 * ROUNDOFF) * size)


def sum_of_positives(terms: Floats) -> tuple[float, float]:
    """The sum of terms that are all ≥ 0, and a bound on its error.

    Nothing cancels, so plain sums of 32 terms that are then added exactly are good to 32 roundoffs.
    """
    run = 32 if len(terms) > _CACHE_BLOCK else 1
    sums = np.pad(terms, (0, -len(terms) % run)).reshape(run, -1).sum(axis=0)
    total, error = COMPENSATED.total(sums)
    return total, error + (run - 1) * ROUNDOFF * total


def exact_sum(left: Floats, right: Floats) -> tuple[Floats, Floats]:
    """The rounded sum, and its exact rounding error (Knuth's TwoSum)."""
    rounded = left + right
    added = rounded - left
    return rounded, (left - (rounded - added)) + (right - added)


def exact_product(left: Floats, right: Floats) -> tuple[Floats, Floats]:
    """The rounded product, and its exact rounding error (Dekker's TwoProduct)."""
    (left_high, left_low), (right_high, right_low) = _halves(left), _halves(right)
    rounded = left * right
    lost = left_high * right_high - rounded + left_high * right_low + left_low * right_high
    lost += left_low * right_low
    return rounded, lost


def _cut_terms(left: Floats, right: Floats, grid: Floats) -> tuple[Floats, Floats]:
    """Split each product left·right into a head on the grid and a small tail."""
    rounded, lost = exact_product(left, right)
    heads = (grid + rounded) - grid
    return heads, (rounded - heads) + lost


def _halves(numbers: Floats) -> tuple[Floats, Floats]:
    """Split each number into two of 26 bits, whose products with other such parts are exact."""
    spread = numbers * (2.0**27 + 1)
    high = spread - (spread - numbers)
    return high, numbers - high


FLOAT64 = Float64()
COMPENSATED = Compensated()
BLOCKED = Blocked()
EXACT = Exact()
