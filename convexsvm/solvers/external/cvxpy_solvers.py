"""Handing a program to one of CVXPY's solvers."""

from collections.abc import Mapping
from functools import cache, partial
from typing import NamedTuple

import cvxpy as cp
import numpy as np

from convexsvm.duality.statement import Statement
from convexsvm.errors import InputError
from convexsvm.numerics.arrays import entries
from convexsvm.numerics.limits import require_program_fits
from convexsvm.numerics.machine.processes import CallError
from convexsvm.numerics.machine.worker import in_worker
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.external.cvxpy_call import size_of, solve_in_time

# CVXPY's own choice for a quadratic program is OSQP, which seldom finishes a hard-margin dual.
DEFAULT_SOLVER = "CLARABEL"


class _Options(NamedTuple):
    """A solver's names for its settings."""

    tolerances: tuple[str, ...] = ()
    tight: float = 1e-9  # a tolerance that it can be expected to reach
    time_limit: str | None = None
    always: Mapping[str, object] = {}  # an iteration cap, where its own is next to none
    when_refining: Mapping[str, object] = {}
    infeasibility: tuple[str, ...] = ()  # the tolerances for saying "infeasible" or "unbounded"
    least: float = 0.0  # the tightest tolerance that it accepts
    most: float = np.inf  # and the loosest
    group: str | None = None  # the dict that CVXPY wants the tolerances and the time limit in
    one_thread: Mapping[
        str, object
    ] = {}  # a pool of threads would hang a fork of the user's process
    small: int = 200_000  # the `size_of` a program that takes it up to about half a second
    iteration_limits: tuple[str, ...] = ()  # only of a solver that gives its point when it stops


_OPTIONS = {
    "CLARABEL": _Options(
        ("tol_gap_abs", "tol_gap_rel", "tol_feas"),
        1e-10,
        "time_limit",
        infeasibility=("tol_infeas_abs", "tol_infeas_rel"),
        one_thread={"max_threads": 1},
        small=1_200_000,
        iteration_limits=("max_iter",),
    ),
    # Refinement does the work of OSQP's polishing, which may print to the terminal.
    "OSQP": _Options(
        ("eps_abs", "eps_rel"),
        1e-7,
        "time_limit",
        when_refining={"polishing": False},
        iteration_limits=("max_iter",),
    ),
    "SCS": _Options(
        ("eps_abs", "eps_rel"),
        1e-7,
        "time_limit_secs",
        {"max_iters": 20_000},
        iteration_limits=("max_iters",),
    ),
    # Refinement undoes its qp_regularization_value too. Set to 0, that makes highspy 1.15.1 fail.
    "HIGHS": _Options(
        ("primal_feasibility_tolerance", "dual_feasibility_tolerance"),
        1e-7,
        least=1e-10,
        time_limit="time_limit",
        always={"qp_iteration_limit": 100_000},
        iteration_limits=("qp_iteration_limit", "simplex_iteration_limit", "ipm_iteration_limit"),
    ),
    "PIQP": _Options(
        ("eps_abs", "eps_rel", "eps_duality_gap_abs", "eps_duality_gap_rel"),
        iteration_limits=("max_iter",),
    ),
    "DAQP": _Options(("primal_tol",)),
    "PROXQP": _Options(("eps_abs",), 1e-8, small=20_000, iteration_limits=("max_iter",)),
    "QOCO": _Options(("abstol", "reltol"), iteration_limits=("max_iters",)),
    "CVXOPT": _Options(("abstol", "reltol", "feastol"), 1e-7),
    "ECOS": _Options(("abstol", "reltol", "feastol"), iteration_limits=("max_iters",)),
    "MOSEK": _Options(
        tuple(
            f"MSK_DPAR_INTPNT_{optimiser}TOL_{measure}"
            for optimiser in ("CO_", "")  # the conic one, and the linear one
            for measure in ("PFEAS", "DFEAS", "REL_GAP")
        ),
        time_limit="MSK_DPAR_OPTIMIZER_MAX_TIME",
        group="mosek_params",
    ),
    "GUROBI": _Options(
        ("BarConvTol", "BarQCPConvTol", "FeasibilityTol", "OptimalityTol"),
        time_limit="TimeLimit",
        least=1e-9,
        most=1e-2,
    ),
    "CPLEX": _Options(
        (
            "barrier.convergetol",
            "barrier.qcpconvergetol",
            "simplex.tolerances.feasibility",
            "simplex.tolerances.optimality",
        ),
        time_limit="timelimit",
        least=1e-9,
        most=1e-1,
        group="cplex_params",
    ),
}

_LINEAR_ONLY = {"CBC", "GLOP", "GLPK", "GLPK_MI", "PDLP", "SCIPY"}


class Outcome(NamedTuple):
    """What a solver claimed, and whether it left finite values in the program.

    `detail` is the text of its error, if it raised one.
    """

    status: str
    has_values: bool
    detail: str = ""

    @property
    def claims_no_optimum(self) -> bool:
        return self.status.startswith(("infeasible", "unbounded"))


_OUT_OF_TIME = Outcome("out of time", has_values=False)


@cache
def installed_solvers() -> tuple[str, ...]:
    """CVXPY tries to import every solver each time that it is asked."""
    return tuple(cp.installed_solvers())


@cache
def quadratic_solvers() -> tuple[str, ...]:
    return tuple(name for name in installed_solvers() if name not in _LINEAR_ONLY)


def own_options(solver: str, tolerance: float | None, seconds: float = np.inf) -> dict[str, object]:
    """One tolerance and one time limit under the solver's names, as far as it has any."""
    known = _OPTIONS.get(solver, _Options())
    options: dict[str, object] = {}
    if tolerance is not None:
        options = dict.fromkeys(known.tolerances, min(max(tolerance, known.least), known.most))
    if known.time_limit and np.isfinite(seconds):
        options[known.time_limit] = max(seconds, 1e-6)
    return {known.group: options} if known.group and options else options


def iteration_limit(solver: str, limit: int) -> dict[str, object]:
    """The options that stop it after so many iterations. There may be none."""
    return dict.fromkeys(_OPTIONS.get(solver, _Options()).iteration_limits, limit)


def merged(ours: Mapping[str, object], users: Mapping[str, object]) -> dict[str, object]:
    """The user's options win. A dict of parameters that both have gets the entries of both."""
    settings = {**ours, **users}
    for name, group in ours.items():
        if isinstance(group, Mapping) and isinstance(given := users.get(name), Mapping):
            settings[name] = {**group, **given}
    return settings


def solve_with(problem: cp.Problem, solver: str, options: Mapping[str, object]) -> Outcome | None:
    """With the user's options alone. None if the solver's answer is in the problem."""
    return _solve(problem, solver, Deadline(), None, {}, options)


def tightest(solver: str) -> dict[str, object]:
    """Tolerances that it may not reach, and then ends near."""
    return own_options(solver, _OPTIONS.get(solver, _Options()).tight / 1e3)


def solve_tightly(problem: cp.Problem) -> Outcome:
    """Someone else's problem, on the default solver."""
    tolerance = _OPTIONS[DEFAULT_SOLVER].tight
    if failure := _solve(problem, DEFAULT_SOLVER, Deadline(), tolerance, {}, {}):
        return failure
    return Outcome(problem.status, all(each.value is not None for each in problem.variables()))


def run(
    program: Statement,
    solver: str,
    deadline: Deadline,
    options: Mapping[str, object],
    *,
    raw: bool,
    bounded: bool,
) -> Outcome:
    """Solve at a tight tolerance, or if `raw` at CVXPY's default one. `options` override both.

    A program that is known to be `bounded` and feasible must not be given up as anything else.
    """
    if deadline.passed:
        return _OUT_OF_TIME
    require_fits(program)
    known = _OPTIONS.get(solver, _Options())
    tolerance, ours = None, dict(known.always)
    if not raw:
        tolerance = known.tight
        ours |= known.when_refining
        ours |= dict.fromkeys(known.infeasibility if bounded else (), 1e-30)
    return _solve(program.cvxpy, solver, deadline, tolerance, ours, options) or outcome_of(program)


def _solve(
    problem: cp.Problem,
    solver: str,
    deadline: Deadline,
    tolerance: float | None,
    ours: Mapping[str, object],
    options: Mapping[str, object],
) -> Outcome | None:
    """None if the solver's answer is in the problem. `options` are the user's."""
    known = _OPTIONS.get(solver, _Options())
    grouped = options.get(known.group or "", {})
    if not isinstance(grouped, Mapping):
        raise InputError(f"{known.group} is {grouped!r:.60}. Give a dict of {solver}'s parameters.")
    if solver == "MOSEK" and "eps" in options:  # CVXPY's one word for its tolerances
        tolerance = None
    names = [str(name) for name in (*options, *grouped)]
    # Without a time limit of ours, only its default cap on iterations keeps a solver brief.
    can_be_stopped = known.time_limit not in (None, *names) or not options
    try:
        failure = solve_in_time(
            problem,
            solver,
            partial(_settings, solver, tolerance, ours, options),
            deadline,
            is_small=can_be_stopped and size_of(problem) <= known.small,
            verbose=bool(options.get("verbose") or options.get("solver_verbose")),
        )
    except CallError as error:
        return _OUT_OF_TIME if deadline.passed else Outcome("solver error", False, error.detail)
    if failure and options and (failure.is_type_error or any(n in failure.message for n in names)):
        raise InputError(f"{solver} refused the options {dict(options)}: {failure.message}")
    # What a solver makes of a problem that it was stopped on is no finding.
    doubtful = cp.INFEASIBLE_INACCURATE, cp.UNBOUNDED_INACCURATE
    if deadline.passed and (failure or problem.status in doubtful):
        return _OUT_OF_TIME
    return None if failure is None else Outcome("solver error", False, failure.message)


def _settings(
    solver: str,
    tolerance: float | None,
    ours: Mapping[str, object],
    options: Mapping[str, object],
    seconds: float,
) -> dict[str, object]:
    known, limits = _OPTIONS.get(solver, _Options()), own_options(solver, tolerance, seconds)
    # A warm start would carry one solve's options over into the next.
    settings = merged({"warm_start": False, **ours, **limits}, options)
    return settings if in_worker() else {**known.one_thread, **settings}


def require_fits(program: Statement) -> None:
    constants = [entries(constant.value) for constant in program.cvxpy.constants()]
    require_program_fits(max(int(np.count_nonzero(constant)) for constant in constants))


def outcome_of(solved: Statement) -> Outcome:
    values = [variable.value for variable in solved.cvxpy.variables()]
    values += [constraint.dual_value for constraint in solved.constraints.values()]
    complete = all(value is not None and np.isfinite(value).all() for value in values)
    return Outcome(solved.cvxpy.status, complete)
