"""A set of terms on which M = K + D + ρGᵀG is nonsingular, and solving with it.

G holds the groups. On a balanced direction M is the curvature of the dual, so a term that depends
on those in the set gives a flat direction.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from convexsvm.duality.form import Form
from convexsvm.features.precise import PreciseFeatures
from convexsvm.numerics.arrays import Indices, Number, Numbers
from convexsvm.numerics.number_systems import RATIONALS, NumberSystem, inner_products, midpoints
from convexsvm.numerics.rationals import ONE

Block = Callable[[Indices, Indices], Numbers]

_CHUNK = 128


def independent_terms(form: Form, space: PreciseFeatures) -> "Independent":
    """An empty set. The space's numbers must be active."""
    numbers, size = space.numbers, space.size or ONE

    def block(rows: Indices, columns: Indices) -> Numbers:
        entries = space.products(rows, columns)
        for members in form.groups > 0:
            entries[np.ix_(members[rows], members[columns])] += numbers.number(size)
        if form.d.any():
            at_row, at_column = np.nonzero(rows[:, None] == columns)
            entries[at_row, at_column] += numbers.array(form.d[rows[at_row]])
        return entries

    if numbers.bits is None:
        return _ExactlyIndependent(block)
    return _ClearlyIndependent(block, numbers, size)


def dependences(
    form: Form, space: PreciseFeatures, terms: Indices
) -> tuple[Indices, Indices, Numbers]:
    """In rationals: a basis among these terms, the rest, and each one's shares of the basis."""
    spanning = independent_terms(form, space)
    spanning.admit(terms)
    outside = np.setdiff1d(terms, spanning.terms)
    shares = spanning.solve(spanning.block(spanning.terms, outside))
    return spanning.terms, outside, RATIONALS.nearest(shares)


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
        if not proceed():
            return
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
