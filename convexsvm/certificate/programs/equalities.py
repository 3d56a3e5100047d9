"""Equalities Ex + e = 0: a step towards them, and a proof that an exact solution lies near.

Floats seldom satisfy them. With a residual r and a weight dⱼ for each unknown, the change
δ = −D(ED)⁺r does, and |δⱼ| ≤ dⱼ‖r‖/σ, where σ is the least singular value of ED. An unknown of
weight 0 stays as it is.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from convexsvm.certificate.programs.gram import RowGram
from convexsvm.numerics.arithmetic import Enclosure
from convexsvm.numerics.arrays import Floats, Indices, Mask, Numbers, largest
from convexsvm.numerics.enclosures import (
    UNDERFLOW,
    absolute,
    exactly,
    is_zero,
    lower,
    magnitude,
    multiply,
    rounded_up,
)
from convexsvm.numerics.sparse_enclosures import SparseEnclosure

# Given some rows, and for each a combination of the others that seems to equal it in the unknowns
# that move: whether those rows are proved to hold wherever the others do.
AreImplied = Callable[[Indices, SparseEnclosure], bool]

_MOST_LAYERS = 8
_LEAST_SHARE = 2.0**-16  # of its row's weight, that the private unknowns must have


class Elimination:
    """The rows in an order in which they can be solved.

    An unknown that is in just one row is private to it, and can mend that row last, whatever the
    others do. Such rows are peeled off in `layers`, which list the private entries of `matrix`.
    The rows that are left are the `core`.
    """

    def __init__(self, matrix: SparseEnclosure, weights: Floats) -> None:
        # With powers of two, scaling rounds nothing.
        self.weights = np.where(weights > UNDERFLOW, np.ldexp(0.5, np.frexp(weights)[1]), 0)
        self.matrix = matrix = matrix.only(self.weights[matrix.columns] > 0)
        self._scaled = multiply(matrix.entries, exactly(self.weights[matrix.columns]))
        self.strengths = np.maximum(lower(absolute(self._scaled)), 0)
        totals = matrix.row_sums(self.strengths)
        self.layers: list[Indices] = []
        self.core: Mask = np.ones(matrix.shape[0], bool)
        while self.core.any() and len(self.layers) < _MOST_LAYERS:
            is_left = self.core[matrix.rows]
            uses = np.bincount(matrix.columns[is_left], minlength=matrix.shape[1])
            is_private = is_left & (uses[matrix.columns] == 1) & (self.strengths > 0)
            is_peeled = matrix.row_sums(self.strengths * is_private) > _LEAST_SHARE * totals
            if not is_peeled.any():
                break
            self.layers.append(np.flatnonzero(is_private & is_peeled[matrix.rows]))
            self.core = self.core & ~is_peeled

    def step(self, residual: Floats) -> Floats:
        """A small change that takes this residual to about 0, as far as any does."""
        matrix, values = self.matrix, self.matrix.entries.value
        step = np.zeros(matrix.shape[1])
        if residual[self.core].any() and self._gram.rows.size:
            step = -self.weights * self._gram.least_change(residual)
        for private in reversed(self.layers):
            left = residual + matrix.row_sums(values * step[matrix.columns])
            step[matrix.columns[private]] = -np.sign(values[private]) * self._shares(private, left)
        return step

    def radius(self, residual: Enclosure, are_implied: AreImplied) -> Floats | None:
        """How far each unknown may be from an exact solution, or None if that is not proved."""
        matrix, misses = self.matrix, magnitude(residual)
        radius = np.zeros(matrix.shape[1])
        if not is_zero(residual)[self.core].all():
            if (reach := self._reach(misses, are_implied)) is None:
                return None
            columns = matrix.columns[self.core[matrix.rows]]
            radius[columns] = self.weights[columns] * reach + (UNDERFLOW if reach else 0)
        sizes, terms = magnitude(matrix.entries), len(matrix.rows) + 4
        for private in reversed(self.layers):
            moves = magnitude(multiply(exactly(sizes), exactly(radius[matrix.columns])))
            left = misses + matrix.row_sums(moves)
            floor = np.where(left[matrix.rows[private]] == 0, 0, UNDERFLOW)
            radius[matrix.columns[private]] = (
                rounded_up(
                    self._shares(private, left + np.where(left == 0, 0, UNDERFLOW)), 2 * terms
                )
                + floor
            )
        return radius if np.isfinite(radius).all() else None

    def _shares(self, private: Indices, misses: Numbers) -> Floats:
        """The moves, in proportion to their weights, by which these entries make up their rows."""
        rows, columns = self.matrix.rows[private], self.matrix.columns[private]
        totals = np.bincount(rows, self.strengths[private])
        return np.asarray(misses[rows] * (self.weights[columns] / totals[rows]))

    def _reach(self, misses: Floats, are_implied: AreImplied) -> float | None:
        """A bound on ‖r‖/σ for the core, once the rows that depend on others are dropped."""
        if (found := self._gram.dependence()) is None:
            return None
        gram, combinations = found
        is_dropped = self.core.copy()
        is_dropped[gram.rows] = False
        has_entries = np.bincount(self.matrix.rows, minlength=len(misses)) > 0
        doubtful = np.flatnonzero(is_dropped & (has_entries | (misses != 0)))
        if doubtful.size and not are_implied(doubtful, combinations):
            return None
        return gram.reach(misses) if largest(misses[gram.rows]) != 0 else 0.0

    @cached_property
    def _gram(self) -> RowGram:
        matrix = self.matrix
        scaled = SparseEnclosure(matrix.shape, matrix.rows, matrix.columns, self._scaled)
        return RowGram(scaled, self.core & (matrix.row_sums(self.strengths) > 0))
