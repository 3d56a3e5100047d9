"""Lemke's method in rationals, for the KKT conditions as a linear complementarity problem.

It finds u such that r = Mu + c has rᵢ = 0 at each free place, and uᵢ ≥ 0, rᵢ ≥ 0 and uᵢrᵢ = 0 at
the others. M + Mᵀ must be positive semidefinite. A basis holds one of uᵢ and rᵢ for each i, and the
other is 0: for a constraint, that says whether it is active.

The method starts from the basis that is guessed. If some of its values are negative, t is added to
all of them, and pivots bring t down to 0. The lexicographic rule breaks ties, so that no basis
comes twice. It ends on a ray only if there is no solution.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from convexsvm.errors import NotCertifiedError
from convexsvm.numerics.arrays import Number, Numbers
from convexsvm.numerics.elimination import Elimination, SparseVector, negated
from convexsvm.numerics.number_systems import RATIONALS
from convexsvm.solvers.budget import Budget, Deadline
from convexsvm.solvers.external.in_time import out_of_time

_OPERATIONS = 2e8  # entries of the bases that are factorised, which is some minutes


def basis_from(M: Sequence[SparseVector], first: list[int], others: list[int]) -> list[int]:
    """Places at which uᵢ can be basic together: as many of the `first` as can, and then `others`.

    Since M + Mᵀ is semidefinite, independent columns of a principal block make a nonsingular one.
    """
    places = first + others
    rows = set(places)
    block = [{i: entry for i, entry in M[j].items() if i in rows} for j in places]
    return [places[k] for k in Elimination(block, len(first)).independent_columns()]


def solve_complementarity(
    M: Sequence[SparseVector], c: Numbers, free: int, basic: list[int], deadline: Deadline
) -> Numbers | None:
    """u, or None if there is none. M is a list of its columns, and the first so many are `free`."""
    # A free uᵢ that is left out becomes the difference of two that have a sign.
    split = sorted(set(range(free)) - set(basic))
    twins = {place: len(c) + k for k, place in enumerate(split)}
    columns = [each | {twins[i]: -each[i] for i in each.keys() & twins.keys()} for each in M]
    columns += [negated(columns[place]) for place in split]
    never_leave = {place for place in basic if place < free}
    u = _Lemke(columns, np.append(c, -c[split]), basic, never_leave).solve(deadline)
    if u is None:
        return None
    u[split] -= u[len(c) :]
    return u[: len(c)]


class _Lemke:
    """The system is r − Mu − t·d = c. Its unknowns are numbered: first u, then r, and last t."""

    def __init__(
        self, M: Sequence[SparseVector], c: Numbers, basic: Sequence[int], free: set[int]
    ) -> None:
        self._size, self._c = len(c), dict(enumerate(c))
        one = RATIONALS.number(1)
        self._columns = [*map(negated, M), *({i: one} for i in range(self._size))]
        self._basis = [self._size + i for i in range(self._size)]
        for place in basic:
            self._basis[place] = place
        self._signed = [k for k in range(self._size) if k not in free]
        self._first_columns = [self._columns[self._basis[k]] for k in self._signed]
        self._factorise()

    def solve(self, deadline: Deadline) -> Numbers | None:
        values = self._factors.solve(self._c)
        if any(values[k] < 0 for k in self._signed) and not self._pivot(values, deadline):
            return None
        unknowns = RATIONALS.array(np.zeros(2 * self._size))
        unknowns[self._basis] = values
        return unknowns[: self._size]

    def _pivot(self, values: list[Number], deadline: Deadline) -> bool:
        """Whether t has left the basis. The basic `values` are updated."""
        budget = Budget.for_terms(self._size, deadline, operations=_OPERATIONS)
        t = entering = len(self._columns)
        self._columns.append(_combination(self._first_columns, [-1] * len(self._signed)))
        while budget.spend(sum(len(self._columns[each]) for each in self._basis)):
            falls = self._factors.solve(self._columns[entering])
            # At first t rises until every value is ≥ 0. Later the first value to reach 0 leaves.
            blocking = [k for k in self._signed if entering == t or falls[k] > 0]
            if not blocking:
                return False
            position = self._leaving(blocking, values, falls, t)
            step = values[position] / falls[position]
            for k, fall in enumerate(falls):
                if fall:
                    values[k] -= step * fall
            leaving = self._basis[position]
            self._basis[position], values[position] = entering, step
            if leaving == t:
                return True
            entering = (leaving + self._size) % (2 * self._size)  # its complement
            self._factorise()
        if deadline.passed:
            raise out_of_time(deadline)
        raise NotCertifiedError(
            f"The exact solve gave up after {budget.steps_taken:,} pivots. Scale the data, so "
            "that a solve in floats can find the active constraints first, or use a smaller "
            "program."
        )

    def _leaving(self, tied: list[int], values: list[Number], falls: list[Number], t: int) -> int:
        """The ratio test. Ties are broken as if c were moved by ever smaller amounts."""
        perturbations = self._perturbations()
        while True:
            ratios = {k: values[k] / abs(falls[k]) for k in tied}
            least = min(ratios.values())
            tied = [k for k in tied if ratios[k] == least]
            tied = [k for k in tied if self._basis[k] == t] or tied
            if len(tied) == 1:
                return tied[0]
            values = self._factors.solve(next(perturbations))

    def _perturbations(self) -> Iterator[SparseVector]:
        """The first basis's columns break every tie. A mixture of them mostly does, at once."""
        shares = np.random.default_rng(0).integers(1, 2**20, len(self._signed))
        yield _combination(self._first_columns, shares.tolist())
        yield from self._first_columns

    def _factorise(self) -> None:
        self._factors = Elimination([self._columns[each] for each in self._basis])


def _combination(vectors: Sequence[SparseVector], shares: Sequence[int]) -> SparseVector:
    total: SparseVector = defaultdict(int)
    for vector, share in zip(vectors, shares, strict=True):
        for place, entry in vector.items():
            total[place] += share * entry
    return {place: entry for place, entry in total.items() if entry}
