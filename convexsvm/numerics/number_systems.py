"""Numbers beyond float64, from FLINT: exact rationals, and balls of any precision.

They are held in NumPy arrays of objects, on which a kernel's formula runs as it does on floats.
What comes out is an `Enclosure` of fractions.
"""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import IntEnum
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np

from convexsvm.numerics.arithmetic import Enclosure
from convexsvm.numerics.arrays import Mask, Matrix, Number, Numbers, dense
from convexsvm.numerics.limits import MOST_BITS
from convexsvm.numerics.rationals import each, fraction
from convexsvm.stored import stored

_PRECISION_LOCK = threading.RLock()  # FLINT's precision is one setting for the whole process


class Exactness(IntEnum):
    """The finest numbers in which a kernel or a basis can be evaluated."""

    FLOATS = 0
    BALLS = 1
    RATIONALS = 2


class IrrationalError(ArithmeticError):
    """A square root left the rationals."""


@cache
def _flint() -> Any:
    import flint  # slow to import

    return flint


@stored
class NumberSystem(ABC):
    """Compute inside `with system.active():`."""

    bits: int | None

    @abstractmethod
    def number(self, value: Number) -> Any:
        """A float, as the binary fraction that it is, or a fraction."""

    @abstractmethod
    def enclose(self, values: Numbers) -> Enclosure: ...

    @abstractmethod
    def solve(self, matrix: Numbers, right: Numbers) -> Numbers:
        """matrix⁻¹ right. Raises ZeroDivisionError unless the matrix is proved nonsingular."""

    @contextmanager
    def active(self) -> Iterator[None]:
        with _PRECISION_LOCK, _flint().ctx.workprec(self.bits or 53):
            yield

    def array(self, values: Any) -> Numbers:
        return each(self.number, values)

    def times(self, matrix: Numbers, vector: Numbers) -> Numbers:
        if not matrix.size:
            return self.array(np.zeros(len(matrix)))
        return inner_products(matrix, vector[None, :])[:, 0]

    def nearest(self, values: Numbers) -> Numbers:
        """The middle of `enclose`."""
        return self.enclose(values).value

    def shortened(self, values: Numbers) -> Numbers:
        """Fractions, rounded to this system's digits."""
        return values if self.bits is None else self.nearest(self.array(values))

    def around(self, enclosure: Enclosure) -> Numbers:
        """The inverse of `enclose`."""
        if not enclosure.error.any():
            return self.array(enclosure.value)
        radii = self.array(enclosure.error) * _flint().arb(0, 1)
        return np.asarray(self.array(enclosure.value) + radii)


@dataclass(frozen=True)
class Rationals(NumberSystem):
    bits = None

    def __str__(self) -> str:
        return "exact rationals"

    def number(self, value: Number) -> Any:
        return _flint().fmpq(*fraction(value).as_integer_ratio())

    def enclose(self, values: Numbers) -> Enclosure:
        exact = each(lambda q: Fraction(int(q.numerator), int(q.denominator)), values)
        return Enclosure(exact, np.zeros(values.shape, dtype=object))

    def solve(self, matrix: Numbers, right: Numbers) -> Numbers:
        return _unpacked(_packed(matrix).solve(_packed(right))) if right.size else right

    def independent_columns(self, matrix: Numbers) -> list[int]:
        """The columns that are no combination of those before them."""
        if not matrix.size:
            return []
        echelon, rank = _packed(matrix).rref()
        return [int(np.flatnonzero(row)[0]) for row in _unpacked(echelon)[:rank]]


@dataclass(frozen=True)
class Balls(NumberSystem):
    """Midpoints of `bits` bits, each with a radius that is proved to cover every error."""

    bits: int

    def __str__(self) -> str:
        return f"{self.bits}-bit balls"

    def number(self, value: Number) -> Any:
        plain = type(value) in (float, np.float64, int)
        return _flint().arb(value if plain else RATIONALS.number(value))

    def enclose(self, values: Numbers) -> Enclosure:
        value, error = self.nearest(values), self.nearest(each(_flint().arb.rad, values))
        for part, of in ((error, _flint().arb.rad), (value, _flint().arb.mid)):
            for index in np.flatnonzero(part == 0):
                if not of(values.flat[index]).is_zero():
                    error.flat[index] += Fraction(1, 2**-self._floor)
        return Enclosure(value, error)

    def nearest(self, values: Numbers) -> Numbers:
        floor = self._floor

        def midpoint(ball: Any) -> Fraction:
            if not ball.is_finite():
                raise ZeroDivisionError("A ball has lost all its digits.")
            mantissa, exponent = map(int, ball.mid().man_exp())
            if exponent + mantissa.bit_length() < floor:
                return Fraction(0)
            return Fraction(mantissa << max(exponent, 0), 1 << max(-exponent, 0))

        return each(midpoint, values)

    @property
    def _floor(self) -> int:
        """As a fraction, exp(−1e18) would fill the memory. Numbers below 2^floor become 0."""
        return -(2 * self.bits + 2200)

    def solve(self, matrix: Numbers, right: Numbers) -> Numbers:
        if not right.size:
            return right
        return _unpacked(_packed(matrix).solve(_packed(right), algorithm="precond"))


RATIONALS = Rationals()

MORE_BITS = (
    "This has more digits than float64. The coefficients shown are rounded, and may not "
    "reproduce f: predictions use all the digits, which are in .unrounded."
)


def rising_precision(
    bits: int, *, factor: int = 2, ends_in_rationals: bool = False
) -> Iterator[NumberSystem]:
    """Balls of these `bits`, and then of `factor` times as many each time, up to the limit.

    Whatever needs more digits than float64 tries these in turn, until they are enough. Rationals
    may take the place of the last, since only they can prove that something is exactly 0.
    """
    while bits < MOST_BITS:
        yield Balls(bits)
        bits *= factor
    yield RATIONALS if ends_in_rationals else Balls(MOST_BITS)


def is_precise(array: Matrix) -> bool:
    return bool(array.dtype == object)


def like(array: Matrix, values: Any) -> Any:
    """A parameter, or an array of them, in the numbers that this array holds."""
    if not is_precise(array):
        return np.asarray(values, dtype=float)[()]
    system = Balls(_flint().ctx.prec) if _holds_balls(array) else RATIONALS
    return system.array(values)[()]


def inner_products(X: Matrix, Z: Matrix) -> Numbers:
    """X @ Z.T."""
    if not (is_precise(X) and X.size and Z.size):
        return dense(X @ Z.T)
    return _unpacked(_packed(X) * _packed(Z.T))


def power(values: Numbers, exponent: int) -> Numbers:
    """By squaring. FLINT's own power of a ball that contains 0 is NaN, and NumPy's is slow."""
    if exponent == 1:
        return values
    half = power(values * values, exponent // 2)
    return half * values if exponent % 2 else half


def square_root(values: Any) -> Any:
    try:
        return np.sqrt(values)
    except Exception as error:
        if isinstance(error, _flint().utils.flint_exceptions.DomainError):
            raise IrrationalError from None
        raise


def pi_like(array: Numbers) -> Any:
    return _flint().arb.pi() if is_precise(array) else np.pi


def midpoints(balls: Numbers) -> Numbers:
    """Without their radii, balls are floats of many bits."""
    return each(_flint().arb.mid, balls)


def are_blurred(balls: Numbers) -> Mask:
    """Which have lost over half of their digits."""
    return np.asarray(each(_flint().arb.rel_accuracy_bits, balls) < _flint().ctx.prec // 2)


def _holds_balls(array: Numbers) -> bool:
    return isinstance(array.flat[0], _flint().arb)


def _packed(array: Numbers) -> Any:
    kind = _flint().arb_mat if _holds_balls(array) else _flint().fmpq_mat
    return kind(*array.shape, array.ravel().tolist())


def _unpacked(matrix: Any) -> Numbers:
    return np.fromiter(matrix.entries(), object).reshape(matrix.nrows(), matrix.ncols())
