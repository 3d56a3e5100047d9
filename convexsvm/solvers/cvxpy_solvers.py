"""Handing a program to one of CVXPY's solvers."""

import warnings
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from convexsvm.arrays import entries
from convexsvm.errors import InputError
from convexsvm.limits import require_program_fits
from convexsvm.program import Statement
from convexsvm.solvers.budget import Deadline

# CVXPY's own choice for a quadratic program is OSQP, which seldom finishes a hard-margin dual.
DEFAULT_SOLVER = "CLARABEL"


class _Options(NamedTuple):
    """A solver's names for its settings."""

    tolerances: tuple[str, ...] = ()
    tight: float = 1e-9  # a tolerance that it can be expected to reach
    time_limit: str | None = None
    always: Mapping[str, Any] = {}  # an iteration cap, where its own is next to none
    when_refining: Mapping[str, Any] = {}
    infeasibility: tuple[str, ...] = ()  # the tolerances for saying "infeasible" or "unbounded"
    least: float = 0.0  # the tightest tolerance that it accepts


_OPTIONS = {
    "CLARABEL": _Options(
        ("tol_gap_abs", "tol_gap_rel", "tol_feas"),
        1e-10,
        "time_limit",
        infeasibility=("tol_infeas_abs", "tol_infeas_rel"),
    ),
    # Refinement does the work of OSQP's polishing, which may print to the terminal.
    "OSQP": _Options(
        ("eps_abs", "eps_rel"), 1e-7, "time_limit", when_refining={"polishing": False}
    ),
    "SCS": _Options(("eps_abs", "eps_rel"), 1e-7, "time_limit_secs", {"max_iters": 20_000}),
    "HIGHS": _Options(
        ("primal_feasibility_tolerance", "dual_feasibility_tolerance"),
        1e-7,
        least=1e-10,
        time_limit="time_limit",
        always={"qp_iteration_limit": 100_000},
        when_refining={"qp_regularization_value": 0.0},  # or it solves another problem
    ),
    "PIQP": _Options(("eps_abs", "eps_rel", "eps_duality_gap_abs", "eps_duality_gap_rel")),
    "DAQP": _Options(("primal_tol",)),
    "PROXQP": _Options(("eps_abs",), 1e-8),
    "QOCO": _Options(("abstol", "reltol")),
    "CVXOPT": _Options(("abstol", "reltol", "feastol"), 1e-7),
}

_LINEAR_ONLY = {"CBC", "GLOP", "GLPK", "GLPK_MI", "PDLP", "SCIPY"}


class Outcome(NamedTuple):
    """What a solver claimed, and whether it left finite values in the program."""

    status: str
    has_values: bool

    @property
    def claims_no_optimum(self) -> bool:
        return self.status.startswith(("infeasible", "unbounded"))


@cache
def quadratic_solvers() -> tuple[str, ...]:
    return tuple(name for name in cp.installed_solvers() if name not in _LINEAR_ONLY)


def own_options(solver: str, tolerance: float | None, seconds: float = np.inf) -> dict[str, float]:
    """One tolerance and one time limit under the solver's names, as far as it has any."""
    known = _OPTIONS.get(solver, _Options())
    options = (
        {} if tolerance is None else dict.fromkeys(known.tolerances, max(tolerance, known.least))
    )
    if known.time_limit and np.isfinite(seconds):
        options[known.time_limit] = max(seconds, 1e-6)
    return options


def tightest(solver: str) -> dict[str, float]:
    """Tolerances that it may not reach, and then ends near."""
    return own_options(solver, _OPTIONS.get(solver, _Options()).tight / 1e3)


def solve_tightly(problem: cp.Problem) -> Outcome:
    """Someone else's problem, on the default solver."""
    try:
        problem.solve(DEFAULT_SOLVER, **own_options(DEFAULT_SOLVER, _OPTIONS[DEFAULT_SOLVER].tight))
    except (cp.SolverError, ArithmeticError):
        return Outcome("solver error", has_values=False)
    return Outcome(problem.status, all(each.value is not None for each in problem.variables()))


def run(
    program: Statement,
    solver: str,
    deadline: Deadline,
    options: Mapping[str, Any],
    *,
    raw: bool,
    bounded: bool,
) -> Outcome:
    """Solve at a tight tolerance, or if `raw` at CVXPY's default one. `options` override both.

    A program that is known to be `bounded` and feasible must not be given up as anything else.
    """
    if deadline.passed:
        return Outcome("out of time", has_values=False)
    require_fits(program)
    known = _OPTIONS.get(solver, _Options())
    # A warm start would carry one solve's options over into the next.
    settings: dict[str, Any] = {"warm_start": False, **known.always}
    settings |= own_options(solver, None if raw else known.tight, deadline.remaining)
    if not raw:
        settings |= known.when_refining
        settings |= dict.fromkeys(known.infeasibility if bounded else (), 1e-30)

    try:
        with warnings.catch_warnings():
            # The certificate, and not the solver's opinion of itself, judges accuracy.
            warnings.filterwarnings("ignore", r"\s*(Solution may be inaccurate|The problem is eit)")
            program.cvxpy.solve(solver=solver, **{**settings, **options})
    except (cp.SolverError, ValueError, TypeError, ArithmeticError) as error:
        if options and (isinstance(error, TypeError) or any(key in str(error) for key in options)):
            raise InputError(f"{solver} refused the options {dict(options)}: {error}") from error
        return Outcome("solver error", has_values=False)

    return outcome_of(program)


def require_fits(program: Statement) -> None:
    constants = [entries(constant.value) for constant in program.cvxpy.constants()]
    require_program_fits(max(int(np.count_nonzero(constant)) for constant in constants))


def outcome_of(solved: Statement) -> Outcome:
    values = [variable.value for variable in solved.cvxpy.variables()]
    values += [constraint.dual_value for constraint in solved.constraints.values()]
    complete = all(value is not None and np.isfinite(value).all() for value in values)
    return Outcome(solved.cvxpy.status, complete)
