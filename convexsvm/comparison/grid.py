"""From the arguments of `compare` to its cells: problem x form x solver x tolerance."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any, NamedTuple

import cvxpy as cp
import joblib
import numpy as np

from convexsvm.comparison.contestants import (
    Contestant,
    CvxpySolver,
    Formula,
    Function,
    Ours,
    ScikitLearn,
    Settings,
)
from convexsvm.comparison.fingerprints import of_problem
from convexsvm.duality.statement import FACTORED_DUAL, GRAM_DUAL, PRIMAL
from convexsvm.errors import InputError
from convexsvm.interop.closed_forms import ROUTES
from convexsvm.model.kernel_problem import KernelProblem
from convexsvm.model.problem import Problem
from convexsvm.numerics.validation import as_flag, as_tolerance
from convexsvm.solvers.auto import AUTO, STRUCTURED_SOLVERS
from convexsvm.solvers.external.cvxpy_solvers import quadratic_solvers
from convexsvm.verification.report import VERIFY_TOL

NATIVE = "native"  # the form of a solver that takes no CVXPY statement
FORMS = (PRIMAL, GRAM_DUAL, FACTORED_DUAL)
_ALL_FORMS_ROWS = 300  # beyond which the default is only the forms that suit the problem

_NAMED: dict[str, Contestant] = {
    each.name.casefold(): each
    for each in (
        *(ScikitLearn(name, name) for name in ("libsvm", "liblinear")),
        *(Ours(name, name) for name in STRUCTURED_SOLVERS),
        Ours("auto", AUTO),
        *(Formula(name, name) for name in ("analytic", *ROUTES)),
    )
}


class Cell(NamedTuple):
    """One row to be run. `key` stands for all that it depends on."""

    problem: str
    contestant: Contestant
    settings: Settings
    judged_at: float
    key: str


def read_problems(given: Any) -> dict[str, Problem[Any, Any]]:
    if not isinstance(given, Mapping):
        listed = given if isinstance(given, list | tuple) else [given]
        given = dict(zip(numbered([repr(each) for each in listed]), listed, strict=True))
    if strangers := [each for each in given.values() if not isinstance(each, Problem)]:
        raise InputError(
            "compare takes a problem such as SoftMargin(X, y), a list of them or a dict from their "
            f"names, and this is a {type(strangers[0]).__name__}."
        )
    if not given:
        raise InputError("There is no problem to compare the solvers on.")
    return dict(zip(numbered([str(name) for name in given]), given.values(), strict=True))


def numbered(names: list[str]) -> list[str]:
    """With a number on each repeat."""
    result: list[str] = []
    for name in names:
        tries = (f"{name} ({k})" if k > 1 else name for k in range(1, len(names) + 2))
        result.append(next(each for each in tries if each not in result))
    return result


def cells(
    problems: Mapping[str, Problem[Any, Any]],
    *,
    solvers: Any,
    forms: Any,
    tolerances: Any,
    precondition: Any,
    repeats: int | None,
    time_limit: float,
    tol: float | None,
) -> Iterator[Cell]:
    chosen = None if solvers is None else _read_solvers(solvers)
    wanted = None if forms is None else list(dict.fromkeys(map(_form, _listed(forms, "forms"))))
    levels = [
        None if each is None else as_tolerance(each) for each in _listed(tolerances, "tolerances")
    ]
    scalings = [as_flag(each, "precondition") for each in _listed(precondition, "precondition")]
    for name, problem in problems.items():
        mark = of_problem(problem)
        for contestant in chosen or _read_solvers(_usual_solvers(problem)):
            parts = name, mark, contestant.name, contestant.identity, contestant.version
            stated = product(wanted or _usual_forms(problem), dict.fromkeys(scalings))
            for (form, is_scaled), tolerance in product(
                stated if contestant.takes_statements else [(NATIVE, False)],
                dict.fromkeys(levels) if contestant.takes_tolerance else [None],
            ):
                settings = Settings(form, tolerance, is_scaled, float(time_limit))
                judged_at = tol or tolerance or VERIFY_TOL
                key = joblib.hash(repr((parts, settings, judged_at, repeats)))
                yield Cell(name, contestant, settings, judged_at, f"r{key:.16}")


def _listed(given: Any, name: str) -> list[Any]:
    listed = [given] if isinstance(given, str) or not np.iterable(given) else list(given)
    if not listed:
        raise InputError(f"{name} is empty. Leave it out for the default.")
    return listed


def _words(name: Any) -> str:
    return str(name).casefold().replace("-", " ").replace("_", " ")


def _form(given: Any) -> str:
    words = _words(given)
    for form in FORMS:
        if words in (form.casefold(), form.casefold().split()[0]):
            return form
    raise InputError(f"The form {given!r} is none of {', '.join(map(repr, FORMS))}.")


def _usual_forms(problem: Any) -> list[str]:
    has_all = isinstance(problem, KernelProblem) and problem._has_route("IPM")
    is_small = has_all and problem.n_samples <= _ALL_FORMS_ROWS
    return list(FORMS if is_small else problem._statements())


def _usual_solvers(problem: Any) -> list[str]:
    if not isinstance(problem, KernelProblem):
        return [*quadratic_solvers(), *ROUTES, "analytic"]
    others = ["libsvm", "liblinear", *STRUCTURED_SOLVERS, "analytic"]
    if any(map(problem._has_route, STRUCTURED_SOLVERS)):
        return [*quadratic_solvers(), *others]
    linear = (name for name in cp.installed_solvers() if name != "GLPK_MI")  # which is GLPK again
    return [*linear, *others, "auto"]


def _read_solvers(given: Any) -> list[Contestant]:
    if isinstance(given, Mapping):
        pairs = [(str(name), given[name]) for name in _listed(list(given), "solvers")]
        names, methods = [name for name, _ in pairs], [method for _, method in pairs]
    else:
        methods = _listed(given, "solvers")
        names = [_contestant(None, method).name for method in methods]
    return [_contestant(*pair) for pair in zip(numbered(names), methods, strict=True)]


def _contestant(name: str | None, method: Any) -> Contestant:
    if callable(method):
        own = getattr(getattr(method, "func", method), "__name__", type(method).__name__)
        return Function(own.strip("<>") if name is None else name, method)
    words = _words(method)
    if known := _NAMED.get(words):
        return type(known)(known.name if name is None else name, known.method)
    if (solver := str(method).upper()) in cp.settings.SOLVERS:
        return CvxpySolver(solver if name is None else name, solver)
    choices = [*cp.installed_solvers(), *(each.name for each in _NAMED.values())]
    raise InputError(f"The solver {method!r:.60} is no function, and none of {', '.join(choices)}.")
