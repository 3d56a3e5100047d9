"""A vertex of a linear program, from the dual simplex method of HiGHS that SciPy has."""

from functools import partial
from typing import NamedTuple

import numpy as np

from convexsvm.numerics.arrays import Floats, Matrix, entries
from convexsvm.numerics.machine.processes import CallError
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.external.native import call_native, in_own_thread

_TIGHTEST = 1e-10  # that HiGHS accepts
_SMALL = 100_000_000  # entries times rows, which take it most of a second


class Vertex(NamedTuple):
    """`multipliers` are the slopes of the maximum in the right-hand sides."""

    values: Floats
    multipliers: Floats
    steps: int


def solve_linear_program(
    gains: Floats,
    matrix: Matrix,
    sides: Floats,
    bounds: tuple[Floats, Floats],
    deadline: Deadline | None = None,
) -> Vertex | None:
    """Maximise gains·x subject to matrix·x = sides and the bounds. None if not found in time."""
    deadline = deadline or Deadline()
    if deadline.passed:
        return None
    try:
        return call_native(
            partial(_simplex, gains, matrix, sides, np.column_stack(bounds)),
            deadline,
            is_small=entries(matrix).size * max(len(sides), 100) <= _SMALL,
            is_finished=lambda found: found is not None,
        )
    except CallError:
        return None


def _simplex(
    gains: Floats, matrix: Matrix, sides: Floats, limits: Floats, deadline: Deadline
) -> Vertex | None:
    from scipy.optimize import linprog  # slow to import

    options = {
        "presolve": False,  # which takes longer than the solve, where rows are few and dense
        "primal_feasibility_tolerance": _TIGHTEST,
        "dual_feasibility_tolerance": _TIGHTEST,
        "time_limit": max(deadline.remaining, 1e-6),
    }
    program = -gains, None, None, matrix, sides, limits
    found = in_own_thread(partial(linprog, *program, "highs-ds", options=options))
    return Vertex(found.x, -found.eqlin.marginals, found.nit) if found.status == 0 else None
