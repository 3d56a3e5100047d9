"""The optimum of any piecewise linear-quadratic program, as fractions."""

from collections.abc import Mapping
from typing import Any

import cvxpy as cp
import numpy as np

from convexsvm.duality.deriving.naming import UniqueNames
from convexsvm.duality.quadratic import KKTPoint
from convexsvm.duality.quadratic_reading import ReadQuadratic, read_quadratic
from convexsvm.model.solutions.exact_program import ExactProgramSolution
from convexsvm.numerics.arrays import Indices, Numbers, frozen
from convexsvm.numerics.number_systems import RATIONALS
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.rational.optimum import proved_optimum


def solve_exact(
    problem: cp.Problem, constraints: Mapping[str, cp.Constraint], deadline: Deadline
) -> ExactProgramSolution:
    """`constraints` are the problem's, by name. Floats are read as the decimals they print as."""
    read = read_quadratic(problem, constraints)
    return by_name(problem, read, proved_optimum(read.program, deadline))


def by_name(problem: cp.Problem, read: ReadQuadratic, point: KKTPoint) -> ExactProgramSolution:
    """An optimum of the program that was `read`, in the problem's own terms."""
    objective = np.array([read.sign * read.program.objective(point.x)])
    x, z = (RATIONALS.nearest(np.append(each, 0)) for each in point)
    unique = UniqueNames()
    return ExactProgramSolution(
        objective=RATIONALS.nearest(objective)[0],
        variables={
            unique(each.name()): _taken(x, read.places[each.id]) for each in problem.variables()
        },
        multipliers={name: _taken(z, rows) for name, rows in read.rows.items()},
    )


def _taken(values: Numbers, places: Indices) -> Any:
    return frozen(values[places]) if places.ndim else values[int(places)]
