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
from types import ModuleType
from typing import TYPE_CHECKING, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike

from convexsvm.numerics.arithmetic import Enclosure
from convexsvm.numerics.arrays import Mask, Matrix, Number, Numbers, dense
from convexsvm.numerics.limits import MOST_BITS
from convexsvm.numerics.rationals import each, fraction
from convexsvm.stored import stored

if TYPE_CHECKING:
    from flint import arb_mat, fmpq_mat

    _FlintMatrix: TypeAlias = arb_mat | fmpq_mat

_PRECISION_LOCK = threading.RLock()  # FLINT's precision is one setting for the whole process


class Exactness(IntEnum):
    """The finest numbers in which a kernel or a basis can be evaluated."""

    FLOATS = 0
    BALLS = 1
    RATIONALS = 2


class IrrationalError(ArithmeticError):
    """A square root left the rationals."""


@cache
def _flint() -> ModuleType:
    import flint  # slow to import

    return cast(ModuleType, flint)


@stored
class NumberSystem(ABC):
    """Rationals, or balls of some number of `bits`. Compute inside `with system.active():`."""

    bits: int | None

    @abstractmethod
    def number(self, value: Number) -> Number:
        """Convert a number to this system, with a float read as a binary fraction."""

    @abstractmethod
    def enclose(self, values: Numbers) -> Enclosure:
        """Convert this system's numbers to fractions: their midpoints and their radii."""

    @abstractmethod
    def solve(self, matrix: Numbers, right: Numbers) -> Numbers:
        """Solve matrix @ x = right. Raises ZeroDivisionError unless it is proved nonsingular."""

    @contextmanager
    def active(self) -> Iterator[None]:
        """Set FLINT's working precision to this system's."""
        with _PRECISION_LOCK, _flint().ctx.workprec(self.bits or 53):
            yield

    def array(self, values: ArrayLike) -> Numbers:
        """Convert each of the values to this system."""
        return each(self.number, values)

    def times(self, matrix: Numbers, vector: Numbers) -> Numbers:
        if not matrix.size:
            return self.array(np.zeros(len(matrix)))
        return inner_products(matrix, vector[None, :])[:, 0]

    def nearest(self, values: Numbers) -> Numbers:
        """The midpoints of this system's numbers, as fractions."""
        return self.enclose(values).value

    def shortened(self, values: Numbers) -> Numbers:
        """Round fractions to this system's number of bits."""
        return values if self.bits is None else self.nearest(self.array(values))

    def around(self, enclosure: Enclosure) -> Numbers:
        """Numbers of this system that contain the enclosure. It undoes `enclose`."""
        if not enclosure.error.any():
            return self.array(enclosure.value)
        radii = self.array(enclosure.error) * _flint().arb(0, 1)
        return np.asarray(self.array(enclosure.value) + radii)


@dataclass(frozen=True)
class Rationals(NumberSystem):
    """Exact fractions."""

    bits = None

    def __str__(self) -> str:
        return "exact rationals"

    def number(self, value: Number) -> Number:
        return _flint().fmpq(*fraction(value).as_integer_ratio())

    def enclose(self, values: Numbers) -> Enclosure:
        exact = each(lambda q: Fraction(int(q.numerator), int(q.denominator)), values)
        return Enclosure(exact, np.zeros(values.shape, dtype=object))

    def solve(self, matrix: Numbers, right: Numbers) -> Numbers:
        return _from_flint(_to_flint(matrix).solve(_to_flint(right))) if right.size else right

    def independent_columns(self, matrix: Numbers) -> list[int]:
        """The columns that are no combination of those before them."""
        if not matrix.size:
            return []
        echelon, rank = _to_flint(matrix).rref()
        return [int(np.flatnonzero(row)[0]) for row in _from_flint(echelon)[:rank]]

    def characteristic_polynomial(self, matrix: Numbers) -> list[Number]:
        """The coefficients of det(t − matrix), from that of t⁰."""
        return list(_to_flint(matrix).charpoly().coeffs())


@dataclass(frozen=True)
class Balls(NumberSystem):
    """Midpoints of `bits` bits, each with a radius that is proved to cover every error."""

    bits: int

    def __str__(self) -> str:
        return f"{self.bits}-bit balls"

    def number(self, value: Number) -> Number:
        plain = type(value) in (float, np.float64, int)
        return _flint().arb(value if plain else RATIONALS.number(value))

    def enclose(self, values: Numbers) -> Enclosure:
        value, error = self.nearest(values), self.nearest(radii(values))
        for part, of in ((error, _flint().arb.rad), (value, _flint().arb.mid)):
            for index in np.flatnonzero(part == 0):
                if not of(values.flat[index]).is_zero():
                    error.flat[index] += Fraction(1, 2**-self._floor)
        return Enclosure(value, error)

    def nearest(self, values: Numbers) -> Numbers:
        floor = self._floor

        def midpoint(ball: Number) -> Fraction:
            if not ball.is_finite():
                raise ZeroDivisionError(
                    "Rounding errors have used up all the digits of a high-precision number."
                )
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
        return _from_flint(_to_flint(matrix).solve(_to_flint(right), algorithm="precond"))

    def solve_roughly(self, matrix: Numbers, vector: Numbers) -> Numbers:
        """As floats of this many bits would, with no bound on the error."""
        right = _to_flint(vector[:, None])
        return midpoints(_from_flint(_to_flint(matrix).solve(right, algorithm="approx"))[:, 0])


RATIONALS = Rationals()

MORE_BITS = (
    "This solution has more digits than float64 can hold. The coefficients shown are rounded, so "
    "they may not reproduce f. Predictions use all the digits, which are in .unrounded."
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
    """Whether the array holds objects, such as balls or rationals, in place of floats."""
    return bool(array.dtype == object)


def like(array: Matrix, values: Numbers | Number) -> Number:
    """Convert a parameter, or an array of them, to the kind of number that `array` holds."""
    if not is_precise(array):
        return np.asarray(values, dtype=float)[()]
    system = Balls(_flint().ctx.prec) if _holds_balls(array) else RATIONALS
    return system.array(values)[()]


def inner_products(X: Matrix, Z: Matrix) -> Numbers:
    """The dense matrix X @ Z.T, in floats, balls or rationals."""
    if not (is_precise(X) and X.size and Z.size):
        return dense(X @ Z.T)
    return _from_flint(_to_flint(X) * _to_flint(Z.T))


def power(values: Numbers, exponent: int) -> Numbers:
    """Raise each entry to a whole power, by squaring.

    FLINT's own power of a ball that contains 0 is NaN, and NumPy's is slow.
    """
    if exponent == 1:
        return values
    half = power(values * values, exponent // 2)
    return half * values if exponent % 2 else half


def square_root(values: Numbers | Number) -> Number:
    """The square root of each entry. Raises `IrrationalError` if a rational has none."""
    try:
        return np.sqrt(values)
    except Exception as error:
        if isinstance(error, _flint().utils.flint_exceptions.DomainError):
            raise IrrationalError from None
        raise


def pi_like(array: Numbers) -> Number:
    """π, as a ball or a float, to suit this array."""
    return _flint().arb.pi() if is_precise(array) else np.pi


def midpoints(balls: Numbers) -> Numbers:
    """The balls with their radii set to 0, which makes them floats of many bits."""
    return each(_flint().arb.mid, balls)


def radii(balls: Numbers) -> Numbers:
    return each(_flint().arb.rad, balls)


def are_blurred(balls: Numbers) -> Mask:
    """Which balls have lost over half of their digits."""
    return np.asarray(each(_flint().arb.rel_accuracy_bits, balls) < _flint().ctx.prec // 2)


def _holds_balls(array: Numbers) -> bool:
    return isinstance(array.flat[0], _flint().arb)


def _to_flint(array: Numbers) -> "_FlintMatrix":
    kind = _flint().arb_mat if _holds_balls(array) else _flint().fmpq_mat
    return kind(*array.shape, array.ravel().tolist())


def _from_flint(matrix: "_FlintMatrix") -> Numbers:
    return np.fromiter(matrix.entries(), object).reshape(matrix.nrows(), matrix.ncols())
