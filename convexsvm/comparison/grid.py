"""From the arguments of `compare` to its cells: problem x solver x form x tolerance."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import product
from typing import Any, NamedTuple, TypeAlias, cast

import cvxpy as cp
import joblib
import numpy as np

from convexsvm.comparison.adapters import (
    Adapter,
    BuiltInAdapter,
    ClosedFormAdapter,
    CvxpyAdapter,
    ScikitLearnAdapter,
    Settings,
)
from convexsvm.comparison.fingerprints import code_fingerprint
from convexsvm.comparison.function_adapter import FunctionAdapter
from convexsvm.comparison.problem_subject import STATEMENTS, ProblemSubject
from convexsvm.comparison.programs.plain import PlainSubject
from convexsvm.comparison.programs.stated import StatedSubject
from convexsvm.comparison.programs.subject import ProgramSubject
from convexsvm.comparison.subject import DERIVED_DUAL, AnyProblem, Subject
from convexsvm.duality.statement import PRIMAL
from convexsvm.errors import InputError
from convexsvm.interop.closed_forms import ROUTES
from convexsvm.model.derived.dual_program import DerivedDual
from convexsvm.model.problem import Problem
from convexsvm.model.program import Program
from convexsvm.model.subclasses.overrides import has_built_in_form
from convexsvm.numerics.validation import as_flag, as_tolerance
from convexsvm.solvers.external.cvxpy_solvers import installed_solvers
from convexsvm.solvers.options import AUTO
from convexsvm.solvers.registry import own_solver_names
from convexsvm.verification.report import VERIFY_TOL

_NameOrFunction: TypeAlias = str | Callable[..., object]
_Solver: TypeAlias = _NameOrFunction | tuple[_NameOrFunction, Mapping[str, object]]
Solvers: TypeAlias = _Solver | Iterable[_Solver] | Mapping[str, _Solver]

NATIVE = "native"  # the form of a solver that takes no CVXPY statement
FORMS = (*STATEMENTS, DERIVED_DUAL)

# The solvers that have a name and are not CVXPY's.
_NAMED: dict[str, Adapter] = {
    adapter.name.casefold(): adapter
    for adapter in (
        *(ScikitLearnAdapter(name, name) for name in ("libsvm", "liblinear")),
        *(BuiltInAdapter(name, name) for name in own_solver_names()),
        BuiltInAdapter("auto", AUTO),
        *(ClosedFormAdapter(name, name) for name in ("analytic", *ROUTES)),
    )
}


class Cell(NamedTuple):
    """One row to be run, on the `problem` of that name. `key` is a hash of all it depends on."""

    problem: str
    adapter: Adapter
    settings: Settings
    judged_at: float
    key: str


def read_subjects(given: object) -> dict[str, Subject]:
    """By their names."""
    if isinstance(given, Mapping):
        listed = list(given.values())
    else:
        listed = list(given) if isinstance(given, list | tuple) else [given]
    if not listed:
        raise InputError("There is no problem to compare the solvers on.")
    subjects = [_read_subject(each) for each in listed]
    names = list(map(str, given)) if isinstance(given, Mapping) else [s.name for s in subjects]
    return dict(zip(_distinct(names), subjects, strict=True))


def _read_subject(given: object) -> Subject:
    if isinstance(given, cp.Problem):
        return PlainSubject.of(given)
    if isinstance(given, Problem):
        return _subject_of(cast(AnyProblem, given), None)
    program = given.program if isinstance(given, DerivedDual) else given
    if not isinstance(program, Program):
        raise InputError(
            "compare takes a problem such as SoftMargin(X, y), a program of one or a "
            "cvxpy.Problem. It also takes a list of them, or a dict from their names. "
            f"This is a {type(given).__name__}."
        )
    problem, is_dual_only = cast(AnyProblem, program.problem), program is not given
    if program.edits or is_dual_only:
        return ProgramSubject.of(program, problem, is_dual_only=is_dual_only)
    return _subject_of(problem, program.statement)


def _subject_of(problem: AnyProblem, statement: str | None) -> Subject:
    """For a problem, or for one of its statements with no edits."""
    if has_built_in_form(problem):
        return ProblemSubject(problem, statement)
    is_primal = statement in (None, PRIMAL)
    kind = StatedSubject if is_primal and StatedSubject.suits(problem) else ProgramSubject
    return kind(problem, statement)


def cells(
    subjects: Mapping[str, Subject],
    *,
    solvers: Solvers | None,
    forms: str | Iterable[str] | None,
    tolerances: float | Iterable[float | None] | None,
    precondition: bool | Iterable[bool],
    repeats: int | None,
    time_limit: float,
    tol: float | None,
) -> list[Cell]:
    """The grid for these arguments of `compare`, in the order in which it is run."""
    given_solvers = None if solvers is None else _read_solvers(solvers)
    given_forms = None if forms is None else [_read_form(each) for each in _listed(forms, "forms")]
    given_tolerances = [
        None if each is None else as_tolerance(each) for each in _listed(tolerances, "tolerances")
    ]
    scalings = [as_flag(each, "precondition") for each in _listed(precondition, "precondition")]

    grid = []
    for name, subject in subjects.items():
        fingerprint = subject.fingerprint()
        statements = list(product(given_forms or subject.default_forms(), scalings))
        for adapter in given_solvers or _read_solvers(subject.default_solvers()):
            identity = name, fingerprint, adapter.name, _identity(adapter), adapter.version
            for settings in _settings(adapter, statements, given_tolerances, time_limit):
                judged_at = tol or settings.tolerance or VERIFY_TOL
                # Users' CSV files hold these keys, so any change here has all their rows run again.
                key = joblib.hash(repr((identity, settings, judged_at, repeats)))
                grid.append(Cell(name, adapter, settings, judged_at, f"r{key:.16}"))
    return grid


def _identity(adapter: Adapter) -> str:
    """Its options may be anything that a function can be given."""
    if not adapter.options:
        return adapter.identity
    return adapter.identity + code_fingerprint(partial(dict, sorted(adapter.options.items())))


def _settings(
    adapter: Adapter,
    statements: list[tuple[str, bool]],
    tolerances: list[float | None],
    time_limit: float,
) -> list[Settings]:
    """Each combination that this solver can tell apart, once."""
    combinations = product(
        statements if adapter.takes_statements else [(NATIVE, False)],
        tolerances if adapter.takes_tolerance else [None],
    )
    return [
        Settings(form, tolerance, preconditioned, float(time_limit))
        for (form, preconditioned), tolerance in dict.fromkeys(combinations)
    ]


def _read_form(given: object) -> str:
    """Its first word is enough."""
    for form in FORMS:
        if _normalised(given) in (form.casefold(), form.casefold().split()[0]):
            return form
    raise InputError(f"The form {given!r} is none of {', '.join(map(repr, FORMS))}.")


def _read_solvers(given: Solvers) -> list[Adapter]:
    if isinstance(given, Mapping):
        names = [str(name) for name in given]
        adapters = [_read_solver(each) for each in _listed(given.values(), "solvers")]
    else:
        listed = [given] if _has_options(given) else _listed(given, "solvers")
        adapters = [_read_solver(each) for each in listed]
        names = [_name_with_options(adapter) for adapter in adapters]
    pairs = zip(adapters, _distinct(names), strict=True)
    return [dataclasses.replace(adapter, name=name) for adapter, name in pairs]


def _has_options(given: object) -> bool:
    return isinstance(given, tuple | list) and len(given) == 2 and isinstance(given[1], Mapping)


def _name_with_options(adapter: Adapter) -> str:
    options = ", ".join(f"{name}={value!r:.20}" for name, value in adapter.options.items())
    return f"{adapter.name}({options})" if options else adapter.name


def _read_solver(given: Any) -> Adapter:
    """A name or a function, alone or in a pair with its options."""
    if not _has_options(given):
        return _read_bare_solver(given)
    options = {str(name): value for name, value in given[1].items()}
    adapter = dataclasses.replace(_read_bare_solver(given[0]), options=options)
    if options:
        adapter.check_options()
    return adapter


def _read_bare_solver(given: object) -> Adapter:
    if isinstance(given, Mapping | tuple | list):
        raise InputError(
            f"The solver {given!r:.60} cannot be read. Give options in a pair with their solver, "
            'as in ("OSQP", {"rho": 1}).'
        )
    if callable(given):
        function = getattr(given, "func", given)  # that of a functools.partial
        name = getattr(function, "__name__", type(given).__name__)
        return FunctionAdapter(name.strip("<>"), given)
    if _normalised(given) in _NAMED:
        return _NAMED[_normalised(given)]
    if (solver := str(given).upper()) in cp.settings.SOLVERS:
        return CvxpyAdapter(solver, solver)
    choices = [*installed_solvers(), *(adapter.name for adapter in _NAMED.values())]
    raise InputError(f"The solver {given!r:.60} is no function, and none of {', '.join(choices)}.")


def _listed(given: object, argument: str) -> list[object]:
    """An argument that is one value or several, as a list."""
    listed = list(given) if np.iterable(given) and not isinstance(given, str) else [given]
    if not listed:
        raise InputError(f"{argument} is empty. Leave it out for the default.")
    return listed


def _normalised(name: object) -> str:
    return str(name).casefold().replace("-", " ").replace("_", " ")


def _distinct(names: list[str]) -> list[str]:
    """A name that has come before gets a number, as in "SMO (2)"."""
    result: list[str] = []
    for name in names:
        candidate, number = name, 1
        while candidate in result:
            number += 1
            candidate = f"{name} ({number})"
        result.append(candidate)
    return result
