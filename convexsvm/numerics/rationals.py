"""Converting between floats and fractions.

A float has two exact readings: the binary fraction that it is, which proofs use, and the decimal
that it prints as, which exact solutions use. Infinities stay floats in both.
"""

import math
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from numbers import Rational

import numpy as np
from numpy.typing import ArrayLike

from convexsvm.numerics.arrays import Floats, Number, Numbers
from convexsvm.stored import stored

ZERO: Number = Fraction(0)
ONE: Number = Fraction(1)


@stored
class Rounded(float):
    """A float that remembers the number that it was `given` as."""

    given: Number


def rounded(number: Number) -> float:
    """The nearest float, from which `fraction` and `decimal` can get the number back."""
    if isinstance(number, Rounded):
        return number
    if isinstance(number, float):
        return float(number)
    result = Rounded(number)
    result.given = number
    return result


def fraction(number: Number) -> Number:
    """The number as a `Fraction`, with a float read as the binary fraction that it is."""
    if isinstance(number, Rounded):
        return fraction(number.given)
    if isinstance(number, Rational):  # NumPy's integers would overflow inside a Fraction
        return Fraction(int(number.numerator), int(number.denominator))
    if not math.isfinite(number):
        return float(number)
    return Fraction(number if isinstance(number, Decimal) else float(number))


def decimal(number: Number) -> Number:
    """The number as a `Fraction`, with a float read as it prints: 0.1 is 1/10."""
    if isinstance(number, Rounded):
        return decimal(number.given)
    is_float = isinstance(number, float | np.floating) and math.isfinite(number)
    return Fraction(str(number)) if is_float else fraction(number)


def fractions(values: ArrayLike) -> Numbers:
    return each(fraction, values)


def decimals(values: ArrayLike) -> Numbers:
    return each(decimal, values)


def each(function: Callable[[Number], object], values: ArrayLike) -> Numbers:
    """An array of objects, with the function applied to every entry."""
    array = values if isinstance(values, np.ndarray) else np.array(values, dtype=object)
    return np.fromiter(map(function, array.flat), object, array.size).reshape(array.shape)


def nearest(number: Number) -> float:
    """The nearest float, which is infinite if the number is out of range."""
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf


def floats(values: Numbers) -> Floats:
    """The nearest floats to an array of fractions. An array of floats is returned as it is."""
    return each(nearest, values).astype(float) if values.dtype == object else values


def float_below(number: Number) -> float:
    """The greatest float that is at most this number."""
    value = nearest(number)
    return math.nextafter(value, -math.inf) if value > number else value


def float_above(number: Number) -> float:
    """The least float that is at least this number."""
    return -float_below(-number)
