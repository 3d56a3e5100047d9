"""Handing a statement to the CVXPY solver that a solve's options name."""

from convexsvm.duality.statement import Statement
from convexsvm.solvers.base import SolverFailed
from convexsvm.solvers.external.cvxpy_solvers import Outcome, run
from convexsvm.solvers.options import Options


def solve_statement(program: Statement, options: Options, *, is_bounded: bool = True) -> Outcome:
    """Leave the solver's answer in the program, and give what it said."""
    solver, settings = options.cvxpy_solver, options.cvxpy_settings
    return run(program, solver, options.deadline, settings, raw=options.raw, bounded=is_bounded)


def failure(options: Options, statement: str, outcome: Outcome) -> SolverFailed:
    said = f"it said {outcome.status!r}. {outcome.detail}".strip()
    reason = f"{options.cvxpy_solver} gave no usable answer to the {statement}: {said}"
    return SolverFailed(reason, outcome.status)
