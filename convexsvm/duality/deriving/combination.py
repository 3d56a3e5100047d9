"""Sums Σ cₖeₖ of CVXPY expressions with rational coefficients, in which multipliers travel.

Keeping the signs and the numbers outside the expressions lets like terms cancel, and lets a
constraint come out as α ≤ C, and not as −(−C + α) ≥ 0. Nothing here rounds: a constant that is not
a small fraction stays in the expression as it was given.
"""

import math
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple, TypeAlias

import cvxpy as cp
import numpy as np

from convexsvm.duality.cvxpy_internals import NegExpression, Promote, given_name

Shape: TypeAlias = tuple[int, ...]

_LARGEST_PART = 4096  # of the numerator and the denominator of a number that is folded
_ONE = cp.Constant(1.0)


class Addend(NamedTuple):
    """An expression without its coefficient. Two with the same `key` are equal.

    One that only spreads `spread` out among zeros has the same sum.
    """

    key: Hashable
    expression: cp.Expression
    spread: "Addend | None" = None


@dataclass(frozen=True, eq=False)
class Combination:
    """An array of this `shape`. Each addend has that shape, or is one number for every entry."""

    shape: Shape
    addends: tuple[tuple[Fraction, Addend], ...] = ()

    @classmethod
    def of(cls, expression: cp.Expression, shape: Shape | None = None) -> "Combination":
        shape = expression.shape if shape is None else shape
        if expression.is_constant():
            return cls.number(1, shape).times(expression)
        return cls(shape, ((Fraction(1), _addend(expression)),))

    @classmethod
    def number(cls, value: int | Fraction, shape: Shape = ()) -> "Combination":
        return cls(shape, ((Fraction(value), _addend(_ONE)),) if value else ())

    @classmethod
    def sum(cls, parts: Iterable["Combination"], shape: Shape = ()) -> "Combination":
        merged: dict[Hashable, tuple[Fraction, Addend]] = {}
        for part in parts:
            for coefficient, addend in part.addends:
                before, kept = merged.get(addend.key, (0, addend))
                if not before or _is_short(before + coefficient):
                    merged[addend.key] = before + coefficient, kept
                else:  # as when a loop adds up x/k
                    apart = addend._replace(key=object())
                    merged[apart.key] = coefficient, apart
        return cls(shape, tuple(each for each in merged.values() if each[0]))

    # Arithmetic.

    def __add__(self, other: "Combination") -> "Combination":
        return self.sum([self, other], self.shape or other.shape)

    def __sub__(self, other: "Combination") -> "Combination":
        return self + -other

    def __neg__(self) -> "Combination":
        return self * -1

    def __mul__(self, number: int | Fraction) -> "Combination":
        scaled = tuple((number * coefficient, addend) for coefficient, addend in self.addends)
        return Combination(self.shape, scaled if number else ())

    def times(self, constant: cp.Expression) -> "Combination":
        """The product with a constant, entry by entry."""
        number, factor = split(constant, self.shape)
        if factor is None and self._can_take(number):
            return self * number
        if factor is None:
            number, factor = Fraction(1), cp.Constant(float(number))
        whole = self if factor.is_scalar() else self.gathered()
        return number * whole.each(lambda e: factor if e is _ONE else cp.multiply(factor, e))

    __rmul__ = __mul__

    def over(self, constant: cp.Expression) -> "Combination":
        """The quotient by a constant, entry by entry."""
        number, factor = split(constant, self.shape)
        if factor is None and not self._can_take(1 / number):
            number, factor = Fraction(1), cp.Constant(float(number))
        whole = self if factor is None else self.gathered().each(lambda e: e / factor)
        return whole * (1 / number)

    def _can_take(self, number: Fraction) -> bool:
        return all(_is_short(number * coefficient) for coefficient, _ in self.addends)

    def total(self) -> "Combination":
        """The sum of all entries."""
        parts = []
        for coefficient, addend in self.addends:
            size = math.prod(self.shape)
            while addend.spread is not None:
                addend, size = addend.spread, 1
            if addend.expression.shape:
                addend, size = Addend(("sum", addend.key), cp.sum(addend.expression)), 1
            parts.append(Combination((), ((coefficient * size, addend),)))
        return self.sum(parts)

    # Other shapes.

    def each(self, function: Callable[[cp.Expression], cp.Expression]) -> "Combination":
        """A linear function that keeps the shape, on each addend."""
        mapped = ((c, _addend(function(addend.expression))) for c, addend in self.addends)
        return Combination(self.shape, tuple(mapped))

    def rearranged(
        self, function: Callable[[cp.Expression], cp.Expression], shape: Shape
    ) -> "Combination":
        """A function that only picks or repeats entries, and so leaves a single number alone."""
        mapped = (
            (c, _addend(function(addend.expression)) if addend.expression.shape else addend)
            for c, addend in self.addends
        )
        return Combination(shape, tuple(mapped))

    def mapped(
        self, function: Callable[[cp.Expression], cp.Expression], *, spreads: bool = False
    ) -> "Combination":
        """Any linear function, on the whole sum. One that `spreads` keeps the total."""
        ((coefficient, addend),) = self.gathered().addends
        full = Combination(self.shape, ((Fraction(1), addend),)).expression(full=True)
        result = function(full)
        spread = addend if spreads and (addend.expression.shape or full.size == 1) else None
        return Combination(result.shape, ((coefficient, _addend(result, spread)),))

    def reshaped(self, shape: Shape, order: str = "C") -> "Combination":
        if shape == self.shape:
            return self
        return self.rearranged(lambda e: cp.reshape(e, shape, order=order), shape)

    def repeated(self, shape: Shape) -> "Combination":
        """Broadcast to a larger shape."""
        if shape == self.shape:
            return self
        return self.rearranged(lambda e: cp.broadcast_to(e, shape), shape)

    def summed_to(self, shape: Shape) -> "Combination":
        """The adjoint of broadcasting from this smaller shape."""
        if math.prod(shape) == math.prod(self.shape) or not self.addends:
            return self.reshaped(shape)
        if math.prod(shape) == 1:
            return self.total().reshaped(shape)
        padded = (1,) * (len(self.shape) - len(shape)) + shape
        axes = tuple(k for k, length in enumerate(padded) if length != self.shape[k])
        axis = axes[0] if len(axes) == 1 else axes
        return self.mapped(lambda e: cp.sum(e, axis=axis)).reshaped(shape)

    # As CVXPY.

    @property
    def is_constant(self) -> bool:
        return all(addend.expression.is_constant() for _, addend in self.addends)

    @property
    def is_uniform(self) -> bool:
        """Whether every entry is the same."""
        return not any(addend.expression.shape for _, addend in self.addends)

    @property
    def is_one(self) -> bool:
        return not (self - self.number(1)).addends

    def where(self, test: Callable[[Fraction, cp.Expression], bool]) -> "Combination":
        kept = ((c, addend) for c, addend in self.addends if test(c, addend.expression))
        return Combination(self.shape, tuple(kept))

    def up_to_sign(self) -> "Combination":
        """Itself or its negative, whichever begins with a plus."""
        return -self if self.addends and self.addends[0][0] < 0 else self

    def gathered(self) -> "Combination":
        """The same value as one addend."""
        if len(self.addends) == 1:
            return self
        sign = 1 if self.up_to_sign() is self else -1
        return Combination(self.shape, ((Fraction(sign), _addend((self * sign).expression())),))

    def expression(self, *, full: bool = False) -> cp.Expression:
        """The sum, with what is added before what is subtracted. It has the shape if `full`."""
        ordered = sorted(self.addends, key=lambda each: each[0] < 0)
        parts = [_scaled(c, addend.expression) for c, addend in ordered] or [cp.Constant(0.0)]
        if len(parts) > 1 and not self.is_uniform:
            parts = [with_shape(each, self.shape) for each in parts]
        result = parts[0] if len(parts) == 1 else cp.AddExpression(parts)
        return with_shape(result, self.shape) if full else result


def at_most(left: Combination, right: Combination) -> list[cp.Constraint]:
    """left ≤ right with no leading minus and the constant on the right, unless it always holds."""
    variable, constant = _variable_and_constant(left - right)
    added, subtracted = variable.where(lambda c, _: c > 0), variable.where(lambda c, _: c < 0)
    if (left - right).expression().is_nonpos():
        return []
    if subtracted.addends and not added.addends:
        return [(-subtracted).expression() >= constant.expression()]
    return _unless_true(added.expression() <= (-subtracted - constant).expression())


def is_zero(combination: Combination) -> list[cp.Constraint]:
    """The equality, with the constant on the right, unless it always holds."""
    variable, constant = _variable_and_constant(combination)
    if variable.up_to_sign() is not variable:
        variable, constant = -variable, -constant
    return _unless_true(variable.expression() == (-constant).expression())


def _unless_true(constraint: cp.Constraint) -> list[cp.Constraint]:
    is_numbers = not (constraint.variables() or constraint.parameters())
    return [] if is_numbers and constraint.value(tolerance=0) else [constraint]


def _variable_and_constant(combination: Combination) -> tuple[Combination, Combination]:
    constant = combination.where(lambda _, e: bool(e.is_constant()))
    return combination - constant, constant


def _is_short(coefficient: Fraction | int) -> bool:
    """Whether floats hold its numerator and its denominator, with room for a few more factors."""
    return max(abs(coefficient.numerator), coefficient.denominator) < 2**32


def _addend(expression: cp.Expression, spread: Addend | None = None) -> Addend:
    if expression.size == 1:
        expression, spread = with_shape(expression, ()), None  # it now stands for every entry
    return Addend(id(expression), expression, spread)


def with_shape(expression: cp.Expression, shape: Shape) -> cp.Expression:
    if expression.shape == shape:
        return expression
    if expression.size == math.prod(shape):
        return cp.reshape(expression, shape, order="C")
    return (
        Promote(expression, shape) if expression.size == 1 else cp.broadcast_to(expression, shape)
    )


def _scaled(coefficient: Fraction, expression: cp.Expression) -> cp.Expression:
    top, bottom = abs(coefficient.numerator), coefficient.denominator
    if expression is _ONE:
        expression = cp.Constant(float(top))
    elif top != 1:
        expression = cp.multiply(float(top), expression)
    if bottom != 1:
        expression = expression / float(bottom)
    return -expression if coefficient < 0 else expression


def split(constant: cp.Expression, shape: Shape) -> tuple[Fraction, cp.Expression | None]:
    """A constant as a small fraction times a factor, which is None if it is 1."""
    if isinstance(constant, Promote):
        return split(constant.args[0], shape)
    if isinstance(constant, NegExpression):
        number, factor = split(constant.args[0], shape)
        return -number, factor
    if (value := _single_value(constant)) is None:
        return Fraction(1), with_shape(constant, () if constant.size == 1 else shape)
    number = Fraction(value)
    if max(abs(number.numerator), number.denominator) <= _LARGEST_PART:
        return number, None
    return Fraction(1 if value > 0 else -1), cp.Constant(abs(value))


def _single_value(constant: cp.Expression) -> float | None:
    """The number in every entry of a constant that has no name."""
    if not isinstance(constant, cp.Constant) or given_name(constant) is not None:
        return None
    values = constant.value
    if not isinstance(values, np.ndarray | np.generic | float):  # a sparse matrix
        return None
    first = float(np.ravel(values)[0])
    return first if math.isfinite(first) and np.all(values == first) else None


def is_literal_zero(expression: cp.Expression) -> bool:
    return bool(expression.is_constant()) and not Combination.of(expression).addends
