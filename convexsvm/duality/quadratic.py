"""A linear or quadratic program in FLINT's rationals.

    minimise ½ xᵀPx + q·x + constant   subject to   Ax = b in the first rows, Ax ≤ b in the others

With P positive semidefinite, x is optimal just if it is feasible and some z has Px + q + Aᵀz = 0,
with z ≥ 0 and z·(b − Ax) = 0 on the inequalities. Those are the KKT conditions.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from convexsvm.duality.conic import Conic
from convexsvm.numerics.arrays import Number, Numbers
from convexsvm.numerics.elimination import SparseVector, as_dense, common_denominator, dot, negated
from convexsvm.numerics.number_systems import RATIONALS
from convexsvm.numerics.rationals import floats


class KKTPoint(NamedTuple):
    x: Numbers
    z: Numbers


@dataclass(frozen=True, eq=False)
class QuadraticProgram:
    """P and A are lists of their rows, and P is symmetric."""

    P: Sequence[SparseVector]
    q: Numbers
    constant: Number
    A: Sequence[SparseVector]
    b: Numbers
    equalities: int

    @property
    def entries(self) -> int:
        return sum(map(len, (*self.P, *self.A)))

    def objective(self, x: Numbers) -> Number:
        return (times(self.P, x) / 2 + self.q) @ x + self.constant

    def slacks(self, x: Numbers) -> Numbers:
        """b − Ax."""
        return np.asarray(self.b - times(self.A, x))

    def least_violation(self) -> "QuadraticProgram":
        """Minimise the t ≥ 0 by which x breaks any constraint. It is 0 just if one is feasible."""
        one, t, equal = RATIONALS.number(1), len(self.q), self.equalities
        rows = [*self.A, *map(negated, self.A[:equal]), {}]
        b = np.concatenate([self.b, -self.b[:equal], [0 * one]])
        return linear_program({t: one}, t + 1, [row | {t: -one} for row in rows], b, 0)

    def steepest_ray(self) -> "QuadraticProgram":
        """Minimise q·d ≥ −1 over the d with Pd = 0 along which a feasible x stays so.

        That is 0 unless the objective falls without limit.
        """
        q = {place: entry for place, entry in enumerate(self.q) if entry}
        flat = [row for row in self.P if row]
        b = RATIONALS.array(np.append(np.zeros(len(flat) + len(self.A)), 1))
        rows = [*flat, *self.A, negated(q)]
        return linear_program(q, len(self.q), rows, b, len(flat) + self.equalities)

    def in_floats(self) -> Conic:
        P, A = (_in_floats(rows, len(self.q)) for rows in (self.P, self.A))
        inequalities = len(self.b) - self.equalities
        return Conic(P, floats(self.q), 0.0, A, floats(self.b), self.equalities, inequalities, ())


def linear_program(
    q: SparseVector, size: int, A: Sequence[SparseVector], b: Numbers, equalities: int
) -> QuadraticProgram:
    """In so many unknowns."""
    return QuadraticProgram([{}] * size, as_dense([q], range(size))[0], 0, A, b, equalities)


def times(rows: Sequence[SparseVector], x: Numbers) -> Numbers:
    scale = common_denominator(x)
    whole = [scale * each for each in x]
    return np.array([dot(row, whole) / scale for row in rows], object)


def _in_floats(rows: Sequence[SparseVector], width: int) -> sparse.csr_array:
    values = floats(np.array([entry for row in rows for entry in row.values()], object))
    columns = np.array([place for row in rows for place in row], np.intp)
    return sparse.csr_array((values, columns, np.cumsum([0, *map(len, rows)])), (len(rows), width))
