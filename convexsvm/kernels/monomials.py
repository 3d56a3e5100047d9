"""The monomials xᵃ = Π xₖ^aₖ, in order of degree: 1, x1, x2, x1², x1·x2, x2², ..."""

from collections import Counter
from itertools import combinations_with_replacement
from math import factorial, prod

import numpy as np

from convexsvm.arrays import Floats

Monomial = tuple[int, ...]  # the column of each factor: (0, 0, 2) is x1²·x3

_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def monomials(width: int, degrees: range) -> list[Monomial]:
    return [term for k in degrees for term in combinations_with_replacement(range(width), k)]


def monomial_values(X: Floats, degrees: range, factor: Floats | float = 1.0) -> Floats:
    """factor·xᵃ for each row, in the order of `monomials`."""
    level = np.ones((len(X), 1)) * np.reshape(factor, (-1, 1))
    starts = np.zeros(X.shape[1], dtype=int)  # where the monomials with no earlier column begin
    kept = [np.empty((len(X), 0))]
    for degree in range(degrees.stop):
        if degree:
            parts = [X[:, [column]] * level[:, start:] for column, start in enumerate(starts)]
            starts = np.cumsum([0] + [part.shape[1] for part in parts[:-1]])
            level = np.hstack(parts)
        if degree in degrees:
            kept.append(level)
    return np.hstack(kept)


def exponent_factorial(term: Monomial) -> int:
    """a! = Π aₖ!"""
    return prod(map(factorial, Counter(term).values()))


def superscript(power: int) -> str:
    return "" if power == 1 else str(power).translate(_SUPERSCRIPTS)


def monomial_name(term: Monomial, inputs: list[str], squared_coefficient: float = 1.0) -> str:
    factors = [inputs[column] + superscript(power) for column, power in Counter(term).items()]
    root = f"{squared_coefficient**0.5:.12g}"
    if root != "1" or not factors:
        factors.insert(0, root if len(root) <= 6 else f"√{squared_coefficient:g}")
    return "·".join(factors)
