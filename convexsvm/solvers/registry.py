"""Finding the solvers of this package, and reading a solver's name."""

import inspect
import pkgutil
from collections.abc import Iterator
from functools import cache
from importlib import import_module

from convexsvm import solvers
from convexsvm.certificate.report import DEFAULT_TOL
from convexsvm.errors import InputError
from convexsvm.numerics.validation import as_flag, as_tolerance
from convexsvm.solvers.base import AnyModel, AnySolver, Solver
from convexsvm.solvers.budget import deadline_for
from convexsvm.solvers.external.cvxpy_solvers import DEFAULT_SOLVER, quadratic_solvers
from convexsvm.solvers.options import AUTO, FAST, Options


@cache
def all_solvers() -> tuple[type[AnySolver], ...]:
    """Every solver that a file here, or the `__init__.py` of a folder, defines or imports."""
    for module in pkgutil.iter_modules(solvers.__path__, f"{solvers.__name__}."):
        import_module(module.name)
    ours = {kind for kind in _descendants(Solver) if kind.__module__.startswith(solvers.__name__)}
    found = (kind for kind in ours if not inspect.isabstract(kind))
    return tuple(sorted(found, key=lambda kind: kind.__name__))


def _descendants(kind: type) -> Iterator[type]:
    child: type
    for child in kind.__subclasses__():
        yield child
        yield from _descendants(child)


def own_solver_names(model_type: type | None = None) -> list[str]:
    """Those that a user may give as `solver=`, in capitals: SMO, IPM, and then longer ones."""
    kinds = [kind for kind in all_solvers() if kind.can_be_named]
    if model_type is not None:
        kinds = [kind for kind in kinds if issubclass(model_type, kind.model_type)]
    return sorted(sorted({kind.name.upper() for kind in kinds}, reverse=True), key=len)


def named_solver(name: str, model: AnyModel) -> AnySolver:
    """Our solver of this name for this model, or an `InputError` that says why there is none."""
    named = [kind() for kind in all_solvers() if kind.can_be_named and kind.name.upper() == name]
    fitting = [solver for solver in named if isinstance(model, solver.model_type)]
    for solver in fitting:
        if solver.supports(model):
            return solver
    raise InputError(fitting[0].why_not(model) if fitting else Solver.why_not(named[0], model))


def read_options(
    solver: object,
    tol: object = DEFAULT_TOL,
    time_limit: float | None = None,
    *,
    warm_start: object = None,
    progress: object = None,
    for_a_program: bool = False,
) -> Options:
    """The options for these arguments of `solve`. A program goes only to a solver of CVXPY's."""
    name = solver.upper() if isinstance(solver, str) else ""
    if name in (AUTO, DEFAULT_SOLVER):
        cvxpy_solver = DEFAULT_SOLVER
    elif name == FAST or name in own_solver_names():
        if for_a_program:
            raise InputError(
                f"{name} works on a problem's data directly, and cannot solve its CVXPY program. "
                f"Use problem.solve({name!r})."
            )
        cvxpy_solver = DEFAULT_SOLVER
    elif name in quadratic_solvers():
        cvxpy_solver = name
    else:
        ours = [] if for_a_program else [FAST, *own_solver_names()]
        raise InputError(
            f"solver is {solver!r}, which is not an installed solver for quadratic programs. Use "
            f"'auto' or one of {', '.join([*ours, *quadratic_solvers()])}."
        )
    if warm_start is not None and name == cvxpy_solver:
        raise InputError(f"{name} takes no warm_start. Leave out either that or the solver.")
    shown = None if progress is None else as_flag(progress, "progress")
    tolerance, deadline = as_tolerance(tol), deadline_for(time_limit)
    return Options(name, tolerance, deadline, cvxpy_solver, warm_start=warm_start, progress=shown)
