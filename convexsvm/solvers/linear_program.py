"""A vertex of a linear program, from the dual simplex method of HiGHS that SciPy has."""

from typing import NamedTuple

import numpy as np

from convexsvm.arrays import Floats, Matrix
from convexsvm.solvers.budget import Deadline

_TIGHTEST = 1e-10  # that HiGHS accepts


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
    """Maximise gains·x subject to matrix·x = sides and the bounds. None if none is found."""
    from scipy.optimize import linprog  # slow to import

    options = {
        "presolve": False,  # which takes longer than the solve, where rows are few and dense
        "primal_feasibility_tolerance": _TIGHTEST,
        "dual_feasibility_tolerance": _TIGHTEST,
        "time_limit": max(deadline.remaining, 1e-6) if deadline else np.inf,
    }
    limits = np.column_stack(bounds)
    found = linprog(-gains, None, None, matrix, sides, limits, "highs-ds", options=options)
    return Vertex(found.x, -found.eqlin.marginals, found.nit) if found.status == 0 else None
