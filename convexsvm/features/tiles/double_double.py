"""Compiled double-double arithmetic: a number is the sum of a pair of floats, head + tail.

A product cuts its factors to 26 bits, so that the leading part is exact whether or not the
processor fuses it with a sum. It errs by at most 2⁻⁷⁵ of the result, and a sum by 2⁻¹⁰³ of its
terms. An array of pairs has the heads in [0] and the tails in [1].
"""

from decimal import Context, Decimal
from fractions import Fraction
from functools import cache

import numpy as np

from convexsvm.numerics.arrays import Floats, Indices
from convexsvm.numerics.machine.jit import compiled

Pair = tuple[float, float]

PRODUCTS, ABSOLUTE_DIFFERENCES, SQUARED_DIFFERENCES = range(3)

_STEP_BITS = 10
_STEPS = 2**_STEP_BITS  # in the table of powers of 2, from 1 to 2
_DIGITS = Context(prec=40)
_LOG_STEP = Fraction(_DIGITS.ln(2)) / _STEPS
_LOG_HEAD = int(_LOG_STEP * 2**42) / 2**42  # 32 bits, so that its multiples are exact
_LOG_TAIL = float(_LOG_STEP - Fraction(_LOG_HEAD))
_LEAST_EXPONENT = -660.0  # below it the exponential is taken as 0


def as_pair(number: Fraction) -> Pair:
    """The nearest float, and the nearest to what that leaves."""
    return float(number), float(number - Fraction(float(number)))


@cache
def powers_of_two() -> Floats:
    """2^(k/1024) for k from 0 to 1023, as pairs, for `exponentiate`."""
    powers = (_DIGITS.power(2, _DIGITS.divide(Decimal(k), _STEPS)) for k in range(_STEPS))
    return np.array([as_pair(Fraction(power)) for power in powers])


@compiled
def _two_sum(a: float, b: float) -> Pair:
    """a + b with no error, by Knuth's TwoSum."""
    total = a + b
    added = total - a
    return total, (a - (total - added)) + (b - added)


@compiled
def _sum(a: Pair, b: Pair) -> Pair:
    head, tail = _two_sum(a[0], b[0])
    return _two_sum(head, tail + (a[1] + b[1]))


@compiled
def _split(a: Pair) -> Pair:
    """The number split into its first 26 bits and the rest."""
    leading = np.int64(np.float64(a[0]).view(np.int64) & -(2**27)).view(np.float64)
    return leading, (a[0] - leading) + a[1]


@compiled
def _product(a: Pair, b: Pair) -> Pair:
    (a_leading, a_rest), (b_leading, b_rest) = _split(a), _split(b)
    leading, rest = a_leading * b_leading, a_leading * b_rest + a_rest * b[0]
    head = leading + rest
    return head, rest - (head - leading)


@compiled
def _term(kind: int, x: float, z: float) -> Pair:
    """xz, |x − z| or (x − z)²."""
    if kind == PRODUCTS:
        return _product((x, 0.0), (z, 0.0))
    head, tail = _two_sum(x, -z)
    if kind == SQUARED_DIFFERENCES:
        return _product((head, tail), (head, tail))
    return abs(head), -tail if head < 0 else tail


@compiled
def dense_sums(kind: int, X: Floats, Z_transposed: Floats) -> Floats:
    """Σₖ xₖzₖ, Σₖ |xₖ − zₖ| or Σₖ (xₖ − zₖ)², for every row of X and every row of Z."""
    result = np.zeros((2, len(X), Z_transposed.shape[1]))
    for j in range(len(X)):
        heads, tails = result[0, j], result[1, j]
        for k in range(X.shape[1]):
            x, line = X[j, k], Z_transposed[k]
            for i in range(len(line)):
                heads[i], tails[i] = _sum((heads[i], tails[i]), _term(kind, x, line[i]))
    return result


@compiled
def sparse_sums(
    kind: int, X: tuple[Indices, Indices, Floats], Z: tuple[Indices, Indices, Floats]
) -> Floats:
    """As `dense_sums`, for the arrays of two CSR matrices whose indices are sorted."""
    (x_starts, x_columns, x_values), (z_starts, z_columns, z_values) = X, Z
    result = np.zeros((2, len(x_starts) - 1, len(z_starts) - 1))
    for j in range(result.shape[1]):
        for i in range(result.shape[2]):
            p, x_end, q, z_end = x_starts[j], x_starts[j + 1], z_starts[i], z_starts[i + 1]
            total = 0.0, 0.0
            while p < x_end or q < z_end:
                in_x = q == z_end or (p < x_end and x_columns[p] <= z_columns[q])
                in_z = p == x_end or (q < z_end and z_columns[q] <= x_columns[p])
                x = z = 0.0
                if in_x:
                    x, p = x_values[p], p + 1
                if in_z:
                    z, q = z_values[q], q + 1
                total = _sum(total, _term(kind, x, z))
            result[0, j, i], result[1, j, i] = total
    return result


@compiled
def combined(left: Floats, right: Floats, multiply: bool) -> Floats:
    """The sums or the products, entry by entry, of two arrays of pairs."""
    result = np.empty_like(left)
    for j in range(left.shape[1]):
        for i in range(left.shape[2]):
            a, b = (left[0, j, i], left[1, j, i]), (right[0, j, i], right[1, j, i])
            result[0, j, i], result[1, j, i] = _product(a, b) if multiply else _sum(a, b)
    return result


@compiled
def exponentiate(tile: Floats, factor: Pair, less: float, powers: Floats) -> None:
    """Replace the tile by exp(factor·tile) − less, for exponents up to 0.

    eˣ = 2^(k/1024)·eʳ, where r is so small that only the first two terms of eʳ − 1 need pairs.
    `powers` is the table of `powers_of_two`.
    """
    for j in range(tile.shape[1]):
        for i in range(tile.shape[2]):
            x = _product(factor, (tile[0, j, i], tile[1, j, i]))
            if not x[0] > _LEAST_EXPONENT:
                tile[0, j, i], tile[1, j, i] = -less, 0.0
                continue
            k = np.int64(x[0] * (1 / _LOG_HEAD) - 0.5)
            r = _two_sum(x[0] - k * _LOG_HEAD, x[1] - k * _LOG_TAIL)
            square, s = _product(r, r), r[0]
            rest = square[0] * s * (1 / 6 + s * (1 / 24 + s * (1 / 120 + s * (1 / 720))))
            growth = _sum(r, (square[0] / 2, square[1] / 2 + rest))
            # 2^⌊k/1024⌋, written straight into the exponent bits of a float.
            scale, step = np.int64((1023 + (k >> _STEP_BITS)) << 52).view(np.float64), k % _STEPS
            power = scale * powers[step, 0], scale * powers[step, 1]
            value = _sum(_sum(power, (-less, 0.0)), _product(power, growth))
            tile[0, j, i], tile[1, j, i] = value


@compiled
def add_weighted(tile: Floats, weights: Floats, sums: Floats) -> None:
    """Add Σⱼ weights[j]·tile[:, j] to the pairs in sums[:2]."""
    heads, tails = sums[0], sums[1]
    for j in range(len(weights)):
        for i in range(len(heads)):
            term = _product((weights[j], 0.0), (tile[0, j, i], tile[1, j, i]))
            heads[i], tails[i] = _sum((heads[i], tails[i]), term)
