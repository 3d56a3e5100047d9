"""Holding someone's dual against a program: on its own data, and for a function on others too."""

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

from convexsvm.errors import ConvexSVMError, InputError
from convexsvm.model.solutions.kernel import KernelSolution
from convexsvm.model.trial_problems import trial_problems
from convexsvm.numerics.deferred import Deferred
from convexsvm.verification import dual_check
from convexsvm.verification.dual_report import DualCheck

if TYPE_CHECKING:
    from convexsvm.model.problem import AnyProblem
    from convexsvm.model.program import AnyProgram

_LARGEST_NAMED_GRAM = 2000  # rows, beyond which K is not formed just to be printed by name


def check_dual(program: "AnyProgram", dual: object, tol: float) -> DualCheck:
    """Against the dual that is derived from this program."""
    if not callable(dual):
        return _Reference(program, tol).check(dual)
    given = _Reference(program, tol).check(dual(program.problem))
    if not given:
        return given
    untested, trials = None, 0
    for problem in trial_problems(program.problem):
        try:
            reference = _Reference(program.on(problem), tol)
        except (ConvexSVMError, ValueError):  # it has no optimum, or an edit does not fit it
            continue
        left = reference.untested()
        if untested is not None and untested <= left:
            continue
        check = reference.check(_dual_of(problem, dual))
        if not check:
            return replace(check, counterexample=problem)
        untested, trials = left if untested is None else untested & left, trials + 1
        if not untested:
            break
    if untested is None:
        return given
    never = tuple(each for each in given.untested if each in untested) if untested else ()
    return replace(given, trials=trials, untested_constraints=Deferred(lambda: never))


class _Reference:
    """A program with its certified optimum and its derived dual."""

    def __init__(self, program: "AnyProgram", tol: float) -> None:
        problem, self._known, self._tol = program.problem, None, tol
        self._derived = program.derive().derived
        is_the_problem = program.is_primal and not program.later_edits
        solution = problem.solve() if is_the_problem else copy.copy(program).solve()
        self._optimum = solution.objective
        if is_the_problem and isinstance(solution, KernelSolution):
            self._known = dual_check.KnownAlpha(solution.alpha, problem.verify)
        self._names = {
            name: getattr(problem, name) for name in ("y", "t", "X", "C") if hasattr(problem, name)
        }
        if hasattr(type(problem), "gram") and problem.n_samples <= _LARGEST_NAMED_GRAM:
            self._names["K"] = cast(Any, problem).gram

    def check(self, dual: object) -> DualCheck:
        return dual_check.check_dual(
            dual, self._derived, self._tol, self._optimum, names=self._names, known=self._known
        )

    def untested(self) -> set[str]:
        """Here a constraint counts as tested only if it changes the optimum far beyond `tol`."""
        clearly = max(self._tol, min(100 * self._tol, 1e-2))
        return set(dual_check.untested(self._derived, self._optimum, clearly, self._names))


def _dual_of(problem: "AnyProblem", function: Callable[..., object]) -> object:
    try:
        return function(problem)
    except Exception as error:
        raise InputError(
            f"Your function failed on other data ({problem!r}), with {type(error).__name__}: "
            f"{error}. It must take all its sizes, data and parameters from the problem that it is "
            "given."
        ) from error
