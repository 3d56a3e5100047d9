"""All optimal β, which form a polytope.

At an optimum only the terms on their target may move, within their box and along directions that
change neither Σ βⱼφⱼ nor the sums. Those directions are the null space of a simplex tableau.
"""

from collections.abc import Iterator

import numpy as np

from convexsvm.numerics.arrays import Indices, Number, Numbers
from convexsvm.numerics.rationals import ONE, ZERO
from convexsvm.stored import stored


@stored
class OptimalSet:
    """The optimal β as a simplex tableau, in fractions, with one of them as its current vertex.

    Raising β on the term `outside[k]` by 1 lowers it on the `basis` terms by `shares[:, k]`.
    """

    def __init__(
        self,
        beta: Numbers,
        box: tuple[Numbers, Numbers],
        basis: Indices,
        outside: Indices,
        shares: Numbers,
    ) -> None:
        self.beta, (self._lo, self._hi) = beta.copy(), box
        self._basis, self._outside, self._shares = basis.copy(), outside.copy(), shares.copy()
        # A term that is held inside its box has the digits of the float that it started from.
        for position, term in enumerate(outside):
            if self._lo[term] < beta[term] < self._hi[term]:
                self._move(position, -1 if beta[term] > 0 else 1)

    def contains(self, beta: Numbers, slack: Number) -> bool:
        """Whether β meets every condition, each to within `slack` on every entry."""
        change = beta - self.beta
        allowed = np.full(len(beta), slack)
        allowed[self._basis] += slack * np.abs(self._shares).sum(axis=1)
        change[self._basis] += self._shares @ change[self._outside]
        change[self._outside] = 0
        in_box = (self._lo <= beta + slack) & (beta - slack <= self._hi)
        return bool(((np.abs(change) <= allowed) & in_box).all())

    def is_one_point(self) -> bool:
        start = self.beta.copy()
        return all(np.array_equal(vertex, start) for vertex in self._extreme_points())

    def ranges(self) -> Numbers:
        """The least and the greatest value of each βⱼ."""
        low, high = self.beta.copy(), self.beta.copy()
        for vertex in self._extreme_points():
            low, high = np.minimum(low, vertex), np.maximum(high, vertex)
        return np.column_stack([low, high])

    def _extreme_points(self) -> Iterator[Numbers]:
        """Vertices, among which each βⱼ takes its least and its greatest value."""
        terms = (
            np.concatenate([self._outside, self._basis]) if len(self._outside) else self._outside
        )
        attained = {1: self.beta == self._hi, -1: self.beta == self._lo}
        for term in terms:
            for sign in (1, -1):
                while not attained[sign][term] and self._improve(term, sign):
                    attained[1] |= self.beta == self._hi
                    attained[-1] |= self.beta == self._lo
                    yield self.beta

    def _improve(self, term: int, sign: int) -> bool:
        """One simplex step that raises sign·β on this term, by Bland's rule, if there is one."""
        rows = np.flatnonzero(self._basis == term)
        if len(rows):
            gains = -sign * self._shares[rows[0]]
        else:
            gains = np.where(self._outside == term, sign, 0)
        at, outside = self.beta[self._outside], self._outside
        able = ((gains > 0) & (at < self._hi[outside])) | ((gains < 0) & (at > self._lo[outside]))
        if not able.any():
            return False
        position = int(np.flatnonzero(able)[np.argmin(outside[able])])
        self._move(position, 1 if gains[position] > 0 else -1)
        return True

    def _move(self, position: int, sign: int) -> None:
        """Move a term from outside until some term meets a bound, and if need be pivot."""
        terms = np.append(self._basis, self._outside[position])
        direction = sign * np.append(-self._shares[:, position], ONE)
        bounds = np.where(direction > 0, self._hi[terms], self._lo[terms])
        length, _, row = min(
            ((bounds[k] - self.beta[terms[k]]) / direction[k], terms[k], k)
            for k in np.flatnonzero(direction)
            if abs(bounds[k]) < np.inf
        )
        self.beta[terms] += length * direction
        if row < len(self._basis):
            column = self._shares[:, position].copy()
            self._shares[:, position] = ZERO
            self._shares[row, position] = ONE
            pivot_row = self._shares[row] / column[row]
            self._shares -= np.outer(column, pivot_row)
            self._shares[row] = pivot_row
            self._basis[row], self._outside[position] = terms[-1], terms[row]
