"""Which constraints of a quadratic program are active, as far as floats can tell.

The unknowns of its KKT conditions are u = (x, z), and a guess lists places in that vector.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from convexsvm.duality.conic import Conic, ConicModel, ConicPoint
from convexsvm.duality.quadratic import QuadraticProgram
from convexsvm.numerics.arrays import Mask, largest
from convexsvm.numerics.limits import LARGEST_VALUE
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.external.linear_program import solve_linear_program
from convexsvm.solvers.options import Options
from convexsvm.solvers.plan import plan
from convexsvm.solvers.run import run_plan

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

    def vertex(self, deadline: Deadline) -> Guess | None:
        """Where optima are many, the point is amid them. The simplex method finds a corner."""
        (x, s, z), conic, is_active = self.point, self.conic, self._is_active
        # Each row has one unknown: its multiplier if it is active, and otherwise its slack.
        active, slack = (sparse.diags_array(each.astype(float)) for each in (is_active, ~is_active))
        matrix = sparse.block_array([[conic.P, conic.A.T @ active], [conic.A, slack]], format="csr")
        start = np.append(x, np.where(is_active, z, s))
        is_signed = np.arange(len(start)) >= len(x) + conic.equalities
        bounds = np.where(is_signed, 0, -np.inf), np.full(len(start), np.inf)
        gains = np.where(is_signed, -1.0, 0.0)
        found = solve_linear_program(gains, matrix, matrix @ start, bounds, deadline)
        if found is None:
            return None
        is_slack = np.append(np.zeros(len(x), bool), ~is_active)
        is_multiplier = np.append(np.zeros(len(x), bool), is_active)
        sizes = np.abs(found.values)
        scales = np.where(is_multiplier, largest(sizes[is_multiplier]), largest(sizes[: len(x)]))
        is_zero = sizes <= _NEGLIGIBLE * scales
        return Guess(*(np.flatnonzero(each).tolist() for each in (~is_zero & ~is_slack, is_zero)))


@np.errstate(all="ignore")
def float_optimum(program: QuadraticProgram, deadline: Deadline) -> FloatOptimum | None:
    """None if there seems to be none, or if floats cannot hold the program."""
    conic = program.in_floats()
    size = max(map(largest, (conic.P.data, conic.q, conic.A.data, conic.b)))
    if not (conic.q.size and size < LARGEST_VALUE):
        return None
    model = ConicModel(conic, "program", maximising=False)
    best = run_plan(plan(model, Options(deadline=deadline))).best
    return None if best is None else FloatOptimum(model.scaled, best.answer.point)
