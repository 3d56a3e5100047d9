"""A term without indices, multiplied out, with like terms collected."""

from collections.abc import Iterable
from fractions import Fraction
from math import isfinite
from typing import TypeAlias

from convexsvm.duality.printing.algebra import TWO, add, literal, product
from convexsvm.duality.printing.terms import (
    Add,
    Entry,
    Number,
    Power,
    Product,
    Real,
    Symbol,
    Term,
    fixed,
)

# A monomial's factors are entries of variables, or whatever is no polynomial, such as max(0, x).
Monomial: TypeAlias = tuple[Term, ...]
Polynomial: TypeAlias = dict[Monomial, Real]

# The data are floats, such as √2, so that a coefficient is known only to about this share.
_ROUNDING = 1e-14
_LARGEST_DENOMINATOR = 1000


class Collector:
    """It keeps the variables in one order: that in which it first meets them."""

    def __init__(self) -> None:
        self._order: dict[Symbol | Term, int] = {}

    def collected(self, term: Term) -> Term:
        polynomial = self._polynomial(term)
        degrees = list(dict.fromkeys(map(_degree, polynomial)))

        def place(monomial: Monomial) -> tuple[object, ...]:
            keys = [self._key(each) for each in monomial]
            return degrees.index(_degree(monomial)), len(set(monomial)), keys

        return add(
            product([_coefficient(polynomial[monomial]), *monomial])
            for monomial in sorted(polynomial, key=place)
        )

    def _key(self, factor: Term) -> tuple[int, ...]:
        if isinstance(factor, Entry):
            return self._order.setdefault(factor.symbol, len(self._order)), *fixed(
                factor.subscripts
            )
        return (self._order.setdefault(factor, len(self._order)),)

    def _polynomial(self, term: Term) -> Polynomial:
        match term:
            case Number(value):
                return _sum([((), _exact(value))])
            case Add(terms):
                return _sum(pair for each in terms for pair in self._polynomial(each).items())
            case Product(coefficient, factors, divisors):
                numbers = [each for each in divisors if isinstance(each, Number) and each.value]
                if len(numbers) < len(divisors):
                    return _sum([((Product(Fraction(1), factors, divisors),), _exact(coefficient))])
                result: Polynomial = {(): _exact(coefficient)}
                for each in numbers:
                    result = self._times(result, {(): 1 / _exact(each.value)})
                for factor in factors:
                    result = self._times(result, self._polynomial(factor))
                return result
            case Power(base, exponent) if exponent == TWO:
                linear = self._polynomial(base)
                if len(linear) == 1 or all(_degree(each) in (0, 1) for each in linear):
                    return self._times(linear, linear)
        self._key(term)
        return {(term,): Fraction(1)}

    def _times(self, left: Polynomial, right: Polynomial) -> Polynomial:
        return _sum(
            (tuple(sorted(first + second, key=self._key)), a * b)
            for first, a in left.items()
            for second, b in right.items()
        )


def _degree(monomial: Monomial) -> int | None:
    return len(monomial) if all(isinstance(each, Entry) for each in monomial) else None


def _exact(value: Real) -> Real:
    """A float as the decimal that it prints as."""
    return Fraction(repr(value)) if isinstance(value, float) and isfinite(value) else value


def _sum(pairs: Iterable[tuple[Monomial, Real]]) -> Polynomial:
    """Without what cancels, to within the rounding of the data."""
    result: Polynomial = {}
    sizes: dict[Monomial, float] = {}
    for monomial, coefficient in pairs:
        result[monomial] = result.get(monomial, Fraction(0)) + coefficient
        sizes[monomial] = sizes.get(monomial, 0.0) + abs(float(coefficient))
    return {
        monomial: value
        for monomial, value in result.items()
        if not isfinite(value) or abs(float(value)) > _ROUNDING * sizes[monomial]
    }


def _coefficient(value: Real) -> Number:
    """A small fraction if it is one, and else a decimal."""
    if isinstance(value, Fraction):
        nearest = value.limit_denominator(_LARGEST_DENOMINATOR)
        if abs(float(nearest - value)) <= _ROUNDING * abs(float(value)):
            value = nearest
    return literal(float(value))
