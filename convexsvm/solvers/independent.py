"""A set of terms on which a positive semidefinite matrix M is nonsingular, and solving with it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from convexsvm.arrays import Indices, Number, Numbers
from convexsvm.number_systems import RATIONALS, NumberSystem, inner_products, midpoints

Block = Callable[[Indices, Indices], Numbers]

_CHUNK = 128


def independent_terms(block: Block, numbers: NumberSystem, size: Number) -> "Independent":
    """`block(rows, columns)` gives entries of M, of which none is above `size`."""
    if numbers.bits is None:
        return _ExactlyIndependent(block)
    return _ClearlyIndependent(block, numbers, size)


class Independent(ABC):
    """Relative to its neighbours, a number below `resolution` counts as 0."""

    resolution: Fraction

    def __init__(self, block: Block) -> None:
        self.block = block
        self.terms: Indices = np.zeros(0, dtype=np.intp)

    def admit(self, candidates: Indices, proceed: Callable[[], bool] = lambda: True) -> int:
        """Add, in order, those that keep the set independent, and count them."""
        before = len(self.terms)
        candidates = candidates[~np.isin(candidates, self.terms)]
        for start in range(0, len(candidates), _CHUNK):
            self._admit(candidates[start : start + _CHUNK], proceed)
        return len(self.terms) - before

    def drop(self, term: int) -> None:
        self.terms = self.terms[self.terms != term]

    @abstractmethod
    def solve(self, right: Numbers) -> Numbers:
        """M⁻¹ right, on the terms."""

    @abstractmethod
    def _admit(self, candidates: Indices, proceed: Callable[[], bool]) -> None: ...


class _ExactlyIndependent(Independent):
    """An inverse would have huge fractions in every entry, so each system is solved afresh."""

    resolution = Fraction(0)

    def solve(self, right: Numbers) -> Numbers:
        return RATIONALS.solve(self.block(self.terms, self.terms), right)

    def _admit(self, candidates: Indices, proceed: Callable[[], bool]) -> None:
        both = np.concatenate([self.terms, candidates])
        self.terms = both[RATIONALS.independent_columns(self.block(both, both))]


class _ClearlyIndependent(Independent):
    """In many bits, with an inverse that is updated as terms come and go.

    Its error grows with the square of the condition number, so it resolves a third of the bits.
    """

    def __init__(self, block: Block, numbers: NumberSystem, size: Number) -> None:
        super().__init__(block)
        self.resolution = Fraction(1, 2 ** ((numbers.bits or 0) // 3))
        self._flat = numbers.number(self.resolution * size).mid()
        self._zero, self._one = numbers.array([0, 1])
        self._inverse = np.empty((0, 0), dtype=object)

    def solve(self, right: Numbers) -> Numbers:
        return midpoints(inner_products(self._inverse, midpoints(right).T))

    def drop(self, term: int) -> None:
        kept = self.terms != term
        column, pivot = self._inverse[kept][:, ~kept], self._inverse[~kept][0, ~kept]
        self._inverse = midpoints(self._inverse[np.ix_(kept, kept)] - column * (column.T / pivot))
        super().drop(term)

    def _admit(self, candidates: Indices, proceed: Callable[[], bool]) -> None:
        for term in candidates:
            both = np.append(self.terms, term)
            column = self.block(both, both[-1:])
            shares = np.append(self.solve(column[:-1]), -self._one)
            curvature = -(shares @ column[:, 0]).mid()
            if curvature > self._flat:
                if not proceed():
                    return
                bordered = np.full((len(both), len(both)), self._zero)
                bordered[:-1, :-1] = self._inverse
                self._inverse = midpoints(bordered + np.outer(shares, shares / curvature))
                self.terms = both
