"""What comparing solvers uses of CVXPY beyond its documented names."""

from typing import Any

import cvxpy as cp
from cvxpy.problems.problem_form import ProblemForm
from cvxpy.reductions.solvers.defines import SOLVER_MAP_CONIC, SOLVER_MAP_QP


def can_take(solver: str, problem: cp.Problem) -> bool:
    """Whether the solver has the cones that the problem needs. Nothing is compiled."""
    form = ProblemForm(problem)
    interfaces = (each[solver] for each in (SOLVER_MAP_QP, SOLVER_MAP_CONIC) if solver in each)
    return any(each.can_solve(form) for each in interfaces)


def settings_of(node: Any) -> list[Any]:
    """What defines an atom or a constraint beside its arguments, such as an axis or a power."""
    data = list(node.get_data() or ())
    return data[:-1] if isinstance(node, cp.Constraint) else data  # which ends with its id
