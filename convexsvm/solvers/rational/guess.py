"""Which constraints of a quadratic program are active, as far as floats can tell.

The unknowns of its KKT conditions are u = (x, z), and a guess lists places in that vector.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from convexsvm.duality.conic import Conic, ConicModel, ConicPoint
from convexsvm.duality.quadratic import QuadraticProgram
from convexsvm.numerics.arrays import Floats, Mask, largest
from convexsvm.numerics.limits import LARGEST_VALUE
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.external.linear_program import solve_linear_program
from convexsvm.solvers.options import Options
from convexsvm.solvers.plan import plan
from convexsvm.solvers.run import run_plan

_STEEP, _DENSE_ROWS, _SMALL_PIVOT = 1e3, 1_600, 1e-7
_NEGLIGIBLE = 1e-12  # of a value at a vertex, relative to the largest of its kind


class Guess(NamedTuple):
    """The places at which u is `nonzero`, and the `others` at which its residual is 0."""

    nonzero: list[int]
    others: list[int]


class FloatOptimum(NamedTuple):
    """A `point` of the equilibrated `conic` form."""

    conic: Conic
    point: ConicPoint

    @property
    def _is_active(self) -> Mask:
        _, s, z = self.point
        return (np.arange(len(z)) < self.conic.equalities) | (z > s)

    def guess(self) -> Guess:
        size = len(self.point.x)
        return Guess([*range(size), *(size + np.flatnonzero(self._is_active)).tolist()], [])

    def vertex(self, rank: int, deadline: Deadline) -> Guess | None:
        """Where optima are many, the point is amid them. The simplex method finds a corner.

        `rank` is that of the conditions in `guess`.
        """
        (x, s, z), conic, is_active = self.point, self.conic, self._is_active
        # Each row has one unknown: its multiplier if it is active, and otherwise its slack.
        active, slack = (sparse.diags_array(each.astype(float)) for each in (is_active, ~is_active))
        matrix = sparse.block_array([[conic.P, conic.A.T @ active], [conic.A, slack]], format="csr")
        start = np.append(x, np.where(is_active, z, s))
        is_signed = np.arange(len(start)) >= len(x) + conic.equalities
        bounds = np.where(is_signed, 0, -np.inf), np.full(len(start), np.inf)
        gains = np.where(is_signed, -1.0, 0.0)
        is_slack = np.append(np.zeros(len(x), bool), ~is_active)
        found = solve_linear_program(gains, matrix, matrix @ start, bounds, deadline)
        if found is not None:
            corner = found.values
        elif (~is_slack).sum() <= _DENSE_ROWS:  # dependent rows may clash once they are rounded
            held, rest = np.flatnonzero(~is_slack), np.flatnonzero(is_slack)
            moves = np.zeros((len(held) - rank, len(start)))
            moves[:, held] = np.linalg.svd(matrix[held][:, held].toarray()).Vh[rank:]
            moves[:, rest] = -moves @ matrix[rest].T
            corner = _walk_to_corner(start, moves, is_signed)
        else:
            return None
        is_multiplier = np.append(np.zeros(len(x), bool), is_active)
        sizes = np.abs(corner)
        scales = np.where(is_multiplier, largest(sizes[is_multiplier]), largest(sizes[: len(x)]))
        is_zero = sizes <= _NEGLIGIBLE * scales
        return Guess(*(np.flatnonzero(each).tolist() for each in (~is_zero & ~is_slack, is_zero)))


def _walk_to_corner(point: Floats, moves: Floats, is_signed: Mask) -> Floats:
    """Go along each of the `moves` until an entry is 0, and keep that entry out of the others."""
    point = point.copy()
    while len(moves):
        move = moves[0] / largest(moves[0])
        stops = np.flatnonzero(is_signed & (np.abs(move) > _SMALL_PIVOT))
        if len(stops):  # the nearest in either direction
            stop = stops[np.argmin(np.abs(point[stops] / move[stops]))]
        else:
            stop = np.argmax(np.abs(move))
        point -= point[stop] / move[stop] * move
        pivot = np.argmax(np.abs(moves[:, stop]))
        moves = moves - np.outer(moves[:, stop] / moves[pivot, stop], moves[pivot])
        moves = np.delete(moves, pivot, axis=0)
        point[stop] = moves[:, stop] = 0
    return point


@np.errstate(all="ignore")
def float_optimum(program: QuadraticProgram, deadline: Deadline) -> FloatOptimum | None:
    """None if there seems to be none, or if floats cannot hold the program."""
    conic = program.in_floats()
    size = max(map(largest, (conic.P.data, conic.q, conic.A.data, conic.b)))
    if not (conic.q.size and size < LARGEST_VALUE):
        return None
    # Solvers may take a huge objective, such as that of C = 1e10, for an unbounded one.
    steepest = largest(conic.q)
    for unit in (1.0, steepest) if steepest > _STEEP else (1.0,):
        scaled = replace(conic, P=conic.P / unit, q=conic.q / unit)
        model = ConicModel(scaled, "program", maximising=False)
        if (best := run_plan(plan(model, Options(deadline=deadline))).best) is not None:
            return FloatOptimum(model.scaled, best.answer.point)
    return None
