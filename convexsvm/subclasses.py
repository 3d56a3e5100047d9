"""A class from outside the package, which is solved and judged by its own `primal`.

The certificate and the fast solvers read only the structured form, which such a class has inherited
or written by hand. So its primal is solved as an edited program is, and the form's answer is given
only once it has been found to solve that primal too.
"""

import dataclasses
from functools import cache
from typing import Any

import cvxpy as cp
import numpy as np

from convexsvm.admissible import require_continuous
from convexsvm.arrays import Floats, largest
from convexsvm.certificate.report import DEFAULT_TOL, Verdict
from convexsvm.deferred import Deferred
from convexsvm.edited.solve import solve_edited
from convexsvm.errors import ConvexSVMError, InputError, NotCertifiedError, NotSeparableError
from convexsvm.program import Program
from convexsvm.rationals import floats
from convexsvm.solution import EditedSolution, Solution
from convexsvm.solvers.auto import AUTO, FAST, STRUCTURED_SOLVERS, WITHOUT_CVXPY
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.request import Request
from convexsvm.verification.candidate import read_numbers
from convexsvm.verification.report import Verification

# Methods that no statement calls.
_ENTRY_POINTS = {"solve", "solve_exact", "verify", "check_dual", "path", "replace", "_repr_html_"}
_PLAINLY_DIFFERENT = 1e-6  # relative, between two optima or two sets of decision values


class _NoOptimumError(NotCertifiedError):
    """A solver finds the program infeasible or unbounded."""


def _is_ours(kind: type) -> bool:
    return kind.__module__.startswith("convexsvm.")


@cache
def changes_the_statement(kind: type) -> bool:
    """Whether a class from outside overrides anything that a statement or a form may rest on."""
    ours = {name for each in kind.__mro__ if _is_ours(each) for name in vars(each)}
    theirs = {name for each in kind.__mro__ if not _is_ours(each) for name in vars(each)}
    shared = (ours & theirs) - _ENTRY_POINTS
    return any(not name.startswith(("__", "_abc_")) for name in shared)


def _form_was_written_for(kind: type) -> bool:
    """Whether the user wrote a form with this primal or after it, and so says that they agree."""
    first = next(each for each in kind.__mro__ if {"form", "primal"} & vars(each).keys())
    return "form" in vars(first) and not _is_ours(first)


def require_predictor(problem: Any, primal: Program[Any]) -> None:
    """Raise unless this primal is convex, and has the w and b of f = w·φ(x) + b."""
    require_continuous(primal.cvxpy)
    name, w, width = type(problem).__name__, primal.variables.get("w"), problem.features.shape[1]
    if w is None or w.shape != (width,):
        raise InputError(
            f'The primal of {name} needs the variable cp.Variable({width}, name="w"), with an '
            "entry for each column of self.features."
        )
    if not primal.cvxpy.is_dcp():
        raise InputError(f"CVXPY cannot tell that the primal of {name} is convex.")
    try:
        problem._intercept_in(primal)
    except KeyError as error:
        raise InputError(
            f"The primal of {name} has no variable {error}, which is its intercept. Name it so, "
            "or give intercept=False."
        ) from None


def solve_subclass(problem: Any, request: Request, program: Program[Any] | None) -> Solution:
    """The form's answer if that solves the primal, and otherwise the primal's own."""
    primal = _checked_primal(problem, request, program)
    by_form, name = _solve_form(problem, request), type(problem).__name__

    def raise_if_impossible() -> None:
        if isinstance(by_form, NotSeparableError):
            raise by_form

    stated = asked = solve_edited(request, primal, raise_if_impossible)
    if program is not None and program is not primal:
        asked = solve_edited(request, program, raise_if_impossible)
        _require_same_optimum(name, stated, asked, program.statement)
    if isinstance(by_form, Solution):
        if _form_was_written_for(type(problem)):
            _require_same_optimum(name, stated, by_form, "form")
        if _solves_the_primal(problem, by_form, stated, request):
            if request.named in WITHOUT_CVXPY:
                return by_form
            return dataclasses.replace(by_form, provenance=asked.provenance)
    if request.named in STRUCTURED_SOLVERS:
        raise no_form_error(problem, request.named)
    remark = f"No form of {name} gives this answer, so its primal was solved as an edit is."
    return dataclasses.replace(stated, remarks=(remark, *stated.remarks))


def _checked_primal(problem: Any, request: Request, program: Program[Any] | None) -> Program[Any]:
    name = type(problem).__name__
    problem._form_features(request.deadline)
    primal = program if program and program.is_primal else problem.primal()
    if not isinstance(primal, Program):
        raise InputError(
            f"The primal of {name} is a {type(primal).__name__}. Return self.program(...), or an "
            "edit of super().primal()."
        )
    problem._require_meaning(primal)
    return primal


def form_holds(problem: Any) -> bool:
    """Whether the form has the primal's answer, or like it has none."""
    try:
        solution = solve_subclass(problem, Request(AUTO, DEFAULT_TOL, Deadline()), None)
    except NotSeparableError:
        return True
    return not isinstance(solution, EditedSolution)


def no_form_error(problem: Any, what: str) -> InputError:
    return InputError(
        f"{what} needs the structured form, and the one that {type(problem).__name__} has is not "
        "that of its primal. Use solve(), or write a form() that is."
    )


def _solve_form(problem: Any, request: Request) -> Solution | ConvexSVMError:
    """Without CVXPY, since a statement of the user's is no start for this form."""
    named = request.named if request.named in STRUCTURED_SOLVERS else FAST
    try:
        solution: Solution = problem._solve(dataclasses.replace(request, named=named), None)
    except ConvexSVMError as error:
        if isinstance(error, InputError) and _form_was_written_for(type(problem)):
            raise
        return error
    return solution


def _require_same_optimum(name: str, stated: Solution, other: Solution, what: str) -> None:
    if not _bounds_meet(stated, other, max(_PLAINLY_DIFFERENT, stated.certificate.tol)):
        raise InputError(
            f"The primal of {name} has the optimum {stated.objective:.9g}, but its {what} has "
            f"{other.objective:.9g}. They do not state the same problem."
        )


def _bounds_meet(first: Solution, second: Solution, tol: float) -> bool:
    one, other = first.certificate, second.certificate
    return max(one.lower, other.lower) - min(one.upper, other.upper) <= tol * abs(first.objective)


def _solves_the_primal(
    problem: Any, by_form: Any, stated: EditedSolution, request: Request
) -> bool:
    if not _bounds_meet(stated, by_form, request.tol):
        return False
    low, high = getattr(by_form, "b_interval", (by_form.b, by_form.b))
    pairs = [(by_form.sample.values, stated.sample.values), (by_form.w, stated.w)]
    if low == high == by_form.b and all(_are_close(*pair) for pair in pairs):
        return True
    # The optimum may not be unique, and then the form's must be tried in the primal.
    w = by_form.w if by_form.w is not None else _stated_w(problem, by_form.alpha)
    try:
        ends = {end if np.isfinite(end) else by_form.b for end in (low, high)}
        held = (_solve_held(problem, request, w, b) for b in ends)
        return all(_bounds_meet(each, by_form, request.tol) for each in held)
    except NotCertifiedError:
        return False


def _are_close(first: Floats | None, second: Floats | None) -> bool:
    if first is None or second is None:
        return True
    return largest(first - second) <= _PLAINLY_DIFFERENT * (np.ptp(second) or largest(second))


def _stated_w(problem: Any, alpha: Floats) -> Floats:
    return np.asarray((problem.signs * alpha) @ problem.features)


def _solve_held(problem: Any, request: Request, w: Any, b: Any, play: float = 0) -> EditedSolution:
    """The primal with w and b held at these values, to within the relative `play`, if given."""
    primal: Program[Any] = problem.primal()
    held = []
    for part, value in ((primal.variables["w"], w), (problem._intercept_in(primal), b)):
        if value is not None and part.variables():
            held.append(cp.abs(part - value) <= play * np.abs(value) if play else part == value)

    def raise_if_impossible() -> None:
        raise _NoOptimumError("The primal has no feasible point with this w and b.")

    # These are no edit, which could not use the single entries of a kernel's w.
    constraints = {**primal.constraints, **{f"held {k}": each for k, each in enumerate(held)}}
    objective = primal.cvxpy.objective
    program = Program[Any](problem, primal.statement, objective, constraints, primal.notation)
    return solve_edited(request, program, raise_if_impossible)


def verify_subclass(
    problem: Any, alpha: Any, b: Any, w: Any, tol: float, rigorous: bool
) -> Verification:
    """By the form, if that has the primal's answer. It may have other optima too, so a w or a b
    that it passes is also tried in the primal.
    """
    if not problem._form_holds:
        if alpha is not None or rigorous:
            raise no_form_error(problem, "rigorous=True" if rigorous else "Verifying alpha")
        return _verify_by_primal(problem, b, w, tol)
    found: Verification = problem._verify(alpha, b, w, tol, rigorous)
    if found.optimal and not (w is None and b is None):
        by_primal = _verify_by_primal(problem, b, w, tol)
        if not by_primal.optimal:
            return by_primal
    note = "The proof is about this class's form, which agrees with its primal in float64."
    return dataclasses.replace(found, notes=(*found.notes, note)) if rigorous else found


def _verify_by_primal(problem: Any, b: Any, w: Any, tol: float) -> Verification:
    """The best that the primal can do with this w and b, against the best that it can do at all."""
    w = read_numbers(w, "w", problem.features.shape[1], "one for each column of problem.features")
    given = None if w is None else floats(w), None if b is None else float(b.sum())
    request, best = Request(AUTO, DEFAULT_TOL, Deadline()), problem.solve()
    lower, upper, gap = best.certificate.lower, np.inf, np.inf
    held, values = None, np.full(problem.n_samples, np.nan)
    verdict: Verdict
    for play in (0, tol):  # an answer may miss a hard constraint by its tolerance
        try:
            held = _solve_held(problem, request, *given, play)
        except NotCertifiedError as error:
            verdict = "infeasible" if isinstance(error, _NoOptimumError) else "not certified"
        else:
            upper, values = held.certificate.upper, held.sample.values
            gap = (upper - lower) / (max(abs(upper), abs(lower)) or 1.0)
            verdict = "optimal" if _bounds_meet(best, held, tol) else "suboptimal"
            break
    return Verification(
        lower=lower,
        upper=upper,
        relative_gap=gap,
        residuals=(held or best).certificate.residuals,
        tol=tol,
        verdict=verdict,
        rounding=best.certificate.rounding,
        title=repr(problem),
        b=np.nan if held is None else held.b,
        decision_values=values,
        sample_gaps=np.zeros(problem.n_samples),
        weight_gap=upper - lower,
        w_distance=np.inf,
        decision_distance=np.inf,
        rigorous=False,
        notes=(
            "This w and b were held fixed in the class's own primal. The bounds are estimates.",
        ),
        diagnosis=Deferred(tuple),
    )
