"""Finding out, before a long run, whether one of CVXPY's solvers takes the user's options."""

from collections.abc import Collection, Mapping
from importlib import import_module

import cvxpy as cp

from convexsvm.duality.cvxpy_internals import SOLVER_MAP_QP
from convexsvm.errors import InputError
from convexsvm.solvers.external.cvxpy_solvers import solve_with

# These are arguments of `cvxpy.Problem.solve`, and never reach a solver as its options.
_OF_CVXPY = ("solver", "verbose", "solver_verbose", "warm_start", "canon_backend", "gp", "qcp")
_CVXOPT = ("abstol", "reltol", "feastol", "max_iters", "maxiters", "refinement", "kktsolver")
_PROXQP = ("backend", "eps_abs", "eps_rel", "max_iter", "rho", "mu_eq", "mu_in")


def require_options(solver: str, options: Mapping[str, object]) -> None:
    """Raise an `InputError` if the solver refuses one of them on a tiny problem, or ignores it."""
    known = _names_that_count(solver)
    for name in options:
        if name in _OF_CVXPY:
            raise InputError(f"{name!r} is an argument of CVXPY's, and no option of {solver}.")
        if known is not None and name not in known:
            raise InputError(f"{solver} has no option {name!r}. It has {', '.join(known)}.")
    if solver == "CVXOPT":  # which raises at its iteration limit, as it does for a wrong value
        return
    x = cp.Variable(2)
    if failure := solve_with(cp.Problem(cp.Minimize(cp.sum(x)), [x >= 1]), solver, options):
        raise InputError(f"{solver} refused the options {dict(options)}. {failure.detail}".strip())


def _names_that_count(solver: str) -> Collection[str] | None:
    """For the solvers that pass over any other name in silence."""
    match solver:
        case "CVXOPT":
            return _CVXOPT
        case "PROXQP":
            return _PROXQP
        case "DAQP":
            return tuple(SOLVER_MAP_QP[solver].ALLOWED_SOLVER_OPTS)
        case "QOCO":
            settings = import_module("qoco").QOCO().ext.QOCOSettings
            return ["algebra", *(name for name in dir(settings) if not name.startswith("_"))]
    return None
