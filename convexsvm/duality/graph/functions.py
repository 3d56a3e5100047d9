"""Enclosures of the nonlinear atoms, over the part of a box that is in their domain.

A reduction, such as a norm, takes a matrix and reduces each row. The piecewise linear-quadratic
functions come first. They also run on fractions, and assume nothing. The others take NumPy's
elementary functions to be good to `LIBM` roundoffs, and LAPACK's eigenvalues and singular values of
a matrix A with n rows and columns in all to `LAPACK`·n roundoffs of its Frobenius norm.
"""

from collections.abc import Callable
from functools import reduce

import numpy as np

from convexsvm.numerics import enclosures
from convexsvm.numerics.arithmetic import ROUNDOFF, Enclosure
from convexsvm.numerics.arrays import Floats, Numbers
from convexsvm.numerics.enclosures import (
    UNDERFLOW,
    absolute,
    add,
    between,
    chosen,
    divide,
    exactly,
    is_zero,
    lower,
    magnitude,
    multiply,
    negated,
    reshaped,
    rounded_up,
    subtract,
    upper,
)

LIBM = 8  # 4 units in the last place, which NumPy states for its least accurate routines
LAPACK = 4
_NEAR_ZERO = 1e-200


def maximum(*args: Enclosure) -> Enclosure:
    return between(reduce(np.maximum, map(lower, args)), reduce(np.maximum, map(upper, args)))


def minimum(*args: Enclosure) -> Enclosure:
    return negated(maximum(*map(negated, args)))


def positive_part(x: Enclosure) -> Enclosure:
    return chosen(x.value >= x.error, x, maximum(x, _filled(x, 0)))


def huber(x: Enclosure, threshold: Enclosure) -> Enclosure:
    """m(2|x| − m), where m is the lesser of |x| and the threshold."""
    size = absolute(x)
    least = minimum(size, threshold)
    return multiply(least, subtract(add(size, size), least))


def whole_power(x: Enclosure, exponent: int) -> Enclosure:
    if exponent < 0:
        return divide(_filled(x, 1), whole_power(x, -exponent))
    if exponent <= 1:
        return x if exponent else _filled(x, 1)
    half = whole_power(multiply(x, x), exponent // 2)
    return multiply(half, x) if exponent % 2 else half


def row_sums(x: Enclosure) -> Enclosure:
    count, length = x.value.shape
    return enclosures.sums(reshaped(x, (-1,)), np.repeat(np.arange(count), length), count)


def row_maxima(x: Enclosure) -> Enclosure:
    return between(lower(x).max(axis=1), upper(x).max(axis=1))


def row_minima(x: Enclosure) -> Enclosure:
    return negated(row_maxima(negated(x)))


def norm1(x: Enclosure) -> Enclosure:
    return row_sums(absolute(x))


def norm_inf(x: Enclosure) -> Enclosure:
    return row_maxima(absolute(x))


def sum_largest(x: Enclosure, count: Enclosure) -> Enclosure:
    """A count that is not whole takes that share of the next entry."""
    shares = count.value - np.arange(x.value.shape[1]).astype(count.value.dtype)
    shares = np.minimum(np.maximum(shares, 0), 1)[::-1]
    low, high = (
        row_sums(multiply(exactly(np.sort(end, axis=1)), exactly(shares)))
        for end in (lower(x), upper(x))
    )
    return between(lower(low), upper(high))


def quad_over_lin(x: Enclosure, denominator: Enclosure) -> Enclosure:
    """0/0 is 0, as in the cone that defines it."""
    squares = row_sums(multiply(x, x))
    return chosen(is_zero(squares), squares, divide(squares, denominator))


def exp(x: Enclosure) -> Enclosure:
    return _monotone(np.exp, lower(x), upper(x), LIBM, UNDERFLOW)


def log(x: Enclosure) -> Enclosure:
    return _monotone(np.log, *_nonnegative_ends(x), LIBM)


def log1p(x: Enclosure) -> Enclosure:
    ends = np.maximum(lower(x), -1), np.maximum(upper(x), -1)
    return _monotone(np.log1p, *ends, LIBM, np.where(is_zero(x), 0, UNDERFLOW))


def logistic(x: Enclosure) -> Enclosure:
    return _monotone(lambda end: np.logaddexp(0, end), lower(x), upper(x), 3 * LIBM, UNDERFLOW)


def log_sum_exp(x: Enclosure) -> Enclosure:
    shift = x.value.max(axis=1)
    return add(exactly(shift), log(row_sums(exp(subtract(x, exactly(shift[:, None]))))))


def rel_entr(x: Enclosure, y: Enclosure) -> Enclosure:
    """x·log(x/y), which is 0 at x = 0. For 0 ≤ x ≤ h its size is at most |h·log(h/y)| + h."""
    low, high = _nonnegative_ends(x)
    is_near_zero = low < _NEAR_ZERO
    top = chosen(is_near_zero, exactly(np.maximum(high, _NEAR_ZERO)), x)
    value = multiply(top, log(divide(top, y)))
    size = np.where(high == 0, 0, rounded_up(magnitude(value) + top.value))
    return chosen(is_near_zero, Enclosure(np.zeros_like(size), size), value)


def entr(x: Enclosure) -> Enclosure:
    return negated(rel_entr(x, _filled(x, 1)))


def kl_div(x: Enclosure, y: Enclosure) -> Enclosure:
    return add(rel_entr(x, y), subtract(y, x))


def power(x: Enclosure, exponent: float | Floats) -> Enclosure:
    """xᵖ for x ≥ 0. The exponent may be the rounding of a fraction, which costs |p·log x|."""
    ends = []
    for end in _nonnegative_ends(x):
        value = end**exponent
        roundoffs = LIBM + 2 * np.abs(exponent * np.log(end))
        error = np.where(end == 0, 0, roundoffs * ROUNDOFF * value + UNDERFLOW)
        ends.append(Enclosure(value, error))
    return _hull(*ends)


def norm2(x: Enclosure) -> Enclosure:
    """IEEE 754 has the square root correctly rounded."""
    return _monotone(np.sqrt, *_nonnegative_ends(row_sums(multiply(x, x))), 1)


def pnorm(x: Enclosure, exponent: float) -> Enclosure:
    """(Σ|x|ᵖ)^(1/p), which grows with each |x| for every p ≠ 0."""

    def norms(sizes: Floats) -> Floats:
        unit = sizes.max(axis=1) if exponent > 0 else sizes.min(axis=1)
        total = ((sizes / unit[:, None]) ** exponent).sum(axis=1)
        return np.where(unit == 0, 0, unit * total ** (1 / exponent))

    roundoffs = LIBM + 4 + (LIBM + 4 * x.value.shape[1]) / abs(exponent)
    floor = np.where(is_zero(x).all(axis=1), 0, UNDERFLOW)
    return _monotone(norms, *_nonnegative_ends(absolute(x)), roundoffs, floor)


def geo_mean(x: Enclosure, weights: Floats) -> Enclosure:
    """Π xʷ along each row."""
    powers = power(x, weights)
    return reduce(multiply, map(Enclosure, powers.value.T, powers.error.T))


def lambda_max(matrices: Enclosure) -> Enclosure:
    """Of the symmetric part of each matrix in a stack."""
    return row_maxima(_eigenvalues(matrices))


def log_det(matrices: Enclosure) -> Enclosure:
    return row_sums(log(_eigenvalues(matrices)))


def sigma_max(matrices: Enclosure) -> Enclosure:
    return row_maxima(_spectra(np.linalg.svdvals, matrices))


def nuclear_norm(matrices: Enclosure) -> Enclosure:
    return row_sums(_spectra(np.linalg.svdvals, matrices))


def _eigenvalues(matrices: Enclosure) -> Enclosure:
    doubled = add(matrices, Enclosure(matrices.value.mT, matrices.error.mT))
    return _spectra(np.linalg.eigvalsh, multiply(doubled, _filled(doubled, 0.5)))


def _spectra(routine: Callable[..., Numbers], matrices: Enclosure) -> Enclosure:
    """By Weyl's inequality, no value moves by more than the norm of a change in the matrix."""
    count, *sides = matrices.value.shape
    size, change = (upper(norm2(exactly(each.reshape(count, -1)))) for each in matrices)
    error = rounded_up(LAPACK * sum(sides) * ROUNDOFF * size + change)  # NaN if an entry is
    values = routine(np.where(np.isfinite(matrices.value), matrices.value, 0))
    return Enclosure(values, np.broadcast_to(error[:, None], values.shape))


def _filled(like: Enclosure, number: float) -> Enclosure:
    zeros = enclosures.zeros(like.value.size, like.value).value
    return exactly(zeros.reshape(like.value.shape) + number)


def _nonnegative_ends(x: Enclosure) -> tuple[Numbers, Numbers]:
    return np.maximum(lower(x), 0) + 0.0, np.maximum(upper(x), 0) + 0.0  # and never −0


def _monotone(
    function: Callable[[Floats], Floats],
    low: Floats,
    high: Floats,
    roundoffs: float,
    floor: float | Floats = 0.0,
) -> Enclosure:
    """For a function that is computed to so many roundoffs of its value, plus a floor."""
    ends = function(low), function(high)
    share = rounded_up(np.array(roundoffs * ROUNDOFF))
    return _hull(*(Enclosure(end, share * np.abs(end) + floor) for end in ends))


def _hull(first: Enclosure, second: Enclosure) -> Enclosure:
    return between(np.minimum(lower(first), lower(second)), np.maximum(upper(first), upper(second)))
