"""A basis: a set of terms on which M = K + diag(d) + ρGᵀG is nonsingular, and solving with it.

G has a 0/1 row for each group, and ρ is the size of K. Along a direction that keeps the sums, M is
the curvature of the dual. So a term that depends on the basis gives a flat direction.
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

Block = Callable[[Indices, Indices], Numbers]  # rows, columns ↦ M[rows, columns]

_CHUNK = 128  # the candidates that are tested together


def empty_basis(form: Form, space: PreciseFeatures) -> "Basis":
    """A basis with no terms yet. The number system of the space must be active."""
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
        return _RationalBasis(block)
    return _FloatBasis(block, numbers, size)


def dependences(
    form: Form, space: PreciseFeatures, terms: Indices
) -> tuple[Indices, Indices, Numbers]:
    """In rationals: a basis among these terms, the rest, and the rest's coefficients in it."""
    basis = empty_basis(form, space)
    basis.add(terms)
    outside = np.setdiff1d(terms, basis.terms)
    coefficients = basis.solve(basis.block(basis.terms, outside))
    return basis.terms, outside, RATIONALS.nearest(coefficients)


class Basis(ABC):
    """Linearly independent `terms`. A relative size below `resolution` counts as 0."""

    resolution: Fraction

    def __init__(self, block: Block) -> None:
        self.block = block
        self.terms: Indices = np.zeros(0, dtype=np.intp)

    def add(self, candidates: Indices, proceed: Callable[[], bool] = lambda: True) -> int:
        """Add, in order, those that keep the terms independent, and return how many did.

        `proceed` is asked before each costly update, and stops the work by returning False.
        """
        before = len(self.terms)
        candidates = candidates[~np.isin(candidates, self.terms)]
        for start in range(0, len(candidates), _CHUNK):
            self._add(candidates[start : start + _CHUNK], proceed)
        return len(self.terms) - before

    def remove(self, term: int) -> None:
        self.terms = self.terms[self.terms != term]

    @abstractmethod
    def solve(self, right: Numbers) -> Numbers:
        """M⁻¹ right, with M on the terms."""

    @abstractmethod
    def _add(self, candidates: Indices, proceed: Callable[[], bool]) -> None: ...


class _RationalBasis(Basis):
    """In rationals. An inverse would have huge entries, so each system is solved afresh."""

    resolution = Fraction(0)

    def solve(self, right: Numbers) -> Numbers:
        return RATIONALS.solve(self.block(self.terms, self.terms), right)

    def _add(self, candidates: Indices, proceed: Callable[[], bool]) -> None:
        if not proceed():
            return
        both = np.concatenate([self.terms, candidates])
        self.terms = both[RATIONALS.independent_columns(self.block(both, both))]


class _FloatBasis(Basis):
    """In floats of many bits, with M⁻¹ updated by rank one as terms come and go.

    Its error grows with the square of the condition number, so it resolves a third of the bits.
    """

    def __init__(self, block: Block, numbers: NumberSystem, size: Number) -> None:
        super().__init__(block)
        self.resolution = Fraction(1, 2 ** ((numbers.bits or 0) // 3))
        self._min_curvature = numbers.number(self.resolution * size).mid()
        self._zero, self._one = numbers.array([0, 1])
        self._inverse = np.empty((0, 0), dtype=object)

    def solve(self, right: Numbers) -> Numbers:
        return midpoints(inner_products(self._inverse, midpoints(right).T))

    def remove(self, term: int) -> None:
        kept = self.terms != term
        column, pivot = self._inverse[kept][:, ~kept], self._inverse[~kept][0, ~kept]
        self._inverse = midpoints(self._inverse[np.ix_(kept, kept)] - column * (column.T / pivot))
        super().remove(term)

    def _add(self, candidates: Indices, proceed: Callable[[], bool]) -> None:
        for term in candidates:
            both = np.append(self.terms, term)
            column = self.block(both, both[-1:])
            direction = np.append(self.solve(column[:-1]), -self._one)
            curvature = -(direction @ column[:, 0]).mid()  # the Schur complement
            if curvature > self._min_curvature:
                if not proceed():
                    return
                bordered = np.full((len(both), len(both)), self._zero)
                bordered[:-1, :-1] = self._inverse
                self._inverse = midpoints(bordered + np.outer(direction, direction / curvature))
                self.terms = both
