"""The monomials xᵃ = Π xₖ^aₖ, in order of degree: 1, x1, x2, x1², x1·x2, x2², ..."""

from collections import Counter
from collections.abc import Callable
from fractions import Fraction
from itertools import combinations_with_replacement
from math import factorial, prod

import numpy as np

from convexsvm.numerics.arithmetic import exact_product
from convexsvm.numerics.arrays import Floats, Numbers
from convexsvm.numerics.number_systems import like

Monomial = tuple[int, ...]  # the column of each factor: (0, 0, 2) is x1²·x3
ScaledMonomials = list[tuple[Monomial, Fraction]]  # a and c, for each feature √c·xᵃ

_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def monomials(width: int, degrees: range) -> list[Monomial]:
    """All monomials of these degrees in `width` variables."""
    return [term for k in degrees for term in combinations_with_replacement(range(width), k)]


def monomial_values(
    X: Numbers,
    degrees: range,
    factor: Numbers | int = 1,
    times: Callable[[Numbers, Numbers], Numbers] = np.multiply,
) -> Numbers:
    """factor·xᵃ for each row, in the order of `monomials`."""
    level = np.full((len(X), 1), like(X, 1)) * np.reshape(factor, (-1, 1))
    starts = np.zeros(X.shape[1], dtype=int)  # where the monomials with no earlier column begin
    kept = [level[:, :0]]
    for degree in range(degrees.stop):
        if degree:
            parts = [times(X[:, [k]], level[:, start:]) for k, start in enumerate(starts)]
            starts = np.cumsum([0] + [part.shape[1] for part in parts[:-1]])
            level = np.hstack(parts)
        if degree in degrees:
            kept.append(level)
    return np.hstack(kept)


def monomial_remainders(X: Floats, degrees: range) -> Floats:
    """What `monomial_values` loses to rounding. The sum of the two has some 30 digits."""

    def times(x: Floats, pair: Numbers) -> Numbers:  # a value and its remainder, as one complex
        value, lost = exact_product(x, pair.real)
        return np.asarray(value + 1j * (lost + x * pair.imag))

    return np.asarray(monomial_values(X, degrees, times=times).imag)


def exponent_factorial(term: Monomial) -> int:
    """a! = Π aₖ!"""
    return prod(map(factorial, Counter(term).values()))


def superscript(power: int) -> str:
    return "" if power == 1 else str(power).translate(_SUPERSCRIPTS)


def monomial_name(term: Monomial, inputs: list[str], squared_coefficient: float = 1.0) -> str:
    """The monomial as text, such as "√2·x1·x2"."""
    factors = [inputs[column] + superscript(power) for column, power in Counter(term).items()]
    root = f"{squared_coefficient**0.5:.12g}"
    if root != "1" or not factors:
        factors.insert(0, root if len(root) <= 6 else f"√{squared_coefficient:g}")
    return "·".join(factors)
