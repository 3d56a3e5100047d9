"""Trying someone's own solver on every kind of case."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from convexsvm.display import Table
from convexsvm.errors import InputError
from convexsvm.formulations.soft_margin import SoftMargin
from convexsvm.numerics.validation import as_tolerance
from convexsvm.phrases import listed
from convexsvm.solvers.budget import Deadline, deadline_for
from convexsvm.testing.cases import NOT_SEPARABLE, Case, cases
from convexsvm.verification.answer import answer_parts
from convexsvm.verification.iterates import Iterates
from convexsvm.verification.report import VERIFY_TOL, Verification

# These are faults in the solver's code, and never its way to say that there is no answer.
_BUGS = (AttributeError, ImportError, LookupError, NameError, TypeError)
_FIRST_LOOK = 64  # iterates. A generator that yields fewer is judged by its last alone.


class Result(NamedTuple):
    """How a solver did on one case.

    `finding` says so in words. `verification` is None if there was no answer to verify, and `error`
    is what was raised, if anything. `is_too_slow` says that a generator ran out of time.
    """

    case: Case
    passed: bool
    finding: str
    verification: Verification | None = None
    error: Exception | None = None
    is_too_slow: bool = False


@dataclass(frozen=True, repr=False)
class SolverReport:
    """What `check_solver` found. It is true if every case passed, and prints a line for each kind.

    Attributes
    ----------
    results : tuple
        For each case: the `case`, whether it `passed`, the `finding` in words, the `verification`
        of the answer if there was one, and the `error` if one was raised.
    tol : float
        The tolerance of the verifications.

    Examples
    --------
    >>> report = cs.testing.check_solver(lambda problem: None, kinds=["thin margin"])
    >>> bool(report), report.failed_kinds, report.failures[0].finding
    (False, ('thin margin',), 'gave no answer')
    """

    results: tuple[Result, ...]
    tol: float

    @property
    def failures(self) -> tuple[Result, ...]:
        """The results of the cases that failed."""
        return tuple(result for result in self.results if not result.passed)

    @property
    def failed_kinds(self) -> tuple[str, ...]:
        """The kinds in which a case failed."""
        return tuple(dict.fromkeys(result.case.kind for result in self.failures))

    def __bool__(self) -> bool:
        return not self.failures

    def __repr__(self) -> str:
        rows = []
        for kind in dict.fromkeys(result.case.kind for result in self.results):
            failed = [result for result in self.failures if result.case.kind == kind]
            lines = [
                f'{"TOO SLOW" if each.is_too_slow else "FAILS"} on the case "{each.case.name}": '
                f"{each.finding}"
                for each in failed
            ]
            first, *others = lines or ["passes"]
            rows += [(kind, first), *(("", line) for line in others)]
        passed = len(self.results) - len(self.failures)
        count = f"{passed} of {len(self.results)} cases pass at tolerance {self.tol:g}"
        verdicts = []
        for verb, is_too_slow in (("fails", False), ("runs out of time", True)):
            kinds = {
                f'"{r.case.kind}"': None for r in self.failures if r.is_too_slow == is_too_slow
            }
            verdicts += [f"{verb} on {listed(kinds, 4)}"] if kinds else []
        verdict = ", and ".join(verdicts) or "is right on every case"
        return str(Table(f"Your solver {verdict}: {count}.", rows))


def check_solver(
    solver: Callable[[SoftMargin], object],
    *,
    tol: float = VERIFY_TOL,
    kinds: Collection[str] | None = None,
    intercept: bool = True,
    time_limit: float | None = 2.0,
) -> SolverReport:
    """Try your own SVM solver on the `cases`, and verify each of its answers.

    Parameters
    ----------
    solver : callable
        `solver(problem)` reads `problem.X`, `problem.y` (±1), `problem.gram` and `problem.costs`,
        which is the cap on each α and may be infinite. It returns α, or (α, b), or a dict or an
        object with alpha, w or both, and b if it has one. A case fails if another key or attribute
        may be one of those. Where no hard margin exists it must raise an error or return None.
        It may also be a generator that yields such answers as its iterates.
    tol : float, default=1e-6
        The relative gap and residuals up to which an answer passes.
    kinds : collection of str, optional
        The kinds of cases to try. The default is all of them.
    intercept : bool, default=True
        False is for a method that has no b, such as dual coordinate ascent. The cases then have
        none either.
    time_limit : float or None, default=2
        The seconds that a generator gets for each case. It is stopped sooner once it is optimal.

    Returns
    -------
    SolverReport

    Examples
    --------
    >>> cs.testing.check_solver(lambda problem: problem.solve().alpha, kinds=["hard margin"])
    Your solver is right on every case: 3 of 3 cases pass at tolerance 1e-06.
      hard margin  passes
    """
    if not callable(solver):
        raise InputError(f"solver must be a function of one problem, but is {solver!r:.60}.")
    tol, chosen = as_tolerance(tol), cases(intercept=intercept)
    seconds = deadline_for(time_limit).seconds
    if kinds is not None:
        known = [case.kind for case in chosen]
        kinds = [kinds] if isinstance(kinds, str) else kinds
        if not kinds or not set(kinds) <= set(known):
            raise InputError(f"kinds is {kinds!r}. Choose from {list(dict.fromkeys(known))}.")
        chosen = [case for case in chosen if case.kind in kinds]
    return SolverReport(tuple(_run_case(solver, case, tol, seconds) for case in chosen), tol)


def _run_case(
    solver: Callable[[SoftMargin], object], case: Case, tol: float, seconds: float
) -> Result:
    impossible, iterates = case.kind == NOT_SEPARABLE, None
    try:
        answer = solver(case.problem)
        if isinstance(answer, Iterator):
            iterates = _followed(answer, case, tol, Deadline(seconds))
            if impossible and not iterates.has_ended:
                return Result(case, True, "did not end, and so claimed no answer")
            answer = iterates.answer
    except Exception as error:  # one case's crash must not hide the others' results
        first_line = str(error).partition("\n")[0]
        finding = f"raised {type(error).__name__}: {first_line:.100}"
        return Result(case, impossible and not isinstance(error, _BUGS), finding, error=error)
    if answer is None or impossible:
        finding = "gave no answer" if answer is None else "gave an answer where there is none"
        return Result(case, impossible and answer is None, finding)
    if iterates is None or iterates.has_ended:
        return _verified(answer, case, tol)
    # A mistaken problem may fit an unfinished iterate by chance, so none is sought.
    verified = _verified(answer, case, tol, with_slips=False)
    if verified.passed or verified.error:
        return verified
    stopped = f"when it was stopped after {iterates.count:,} iterates and {seconds:g} s"
    return verified._replace(finding=f"{verified.finding}, {stopped}", is_too_slow=True)


def _followed(source: Iterator[object], case: Case, tol: float, deadline: Deadline) -> Iterates:
    """Up to its end, the deadline, or an optimal iterate. They are looked at ever more seldom."""
    iterates, next_look = Iterates(source), _FIRST_LOOK
    while iterates.advance() and not deadline.passed:
        if iterates.count >= next_look and case.kind != NOT_SEPARABLE:
            remaining, next_look = deadline.remaining, 2 * next_look
            with suppress(InputError):  # a later iterate may be readable
                if _verification(iterates.last, case, tol).optimal:
                    break
            deadline.postpone(remaining - deadline.remaining)
    return iterates


def _verification(answer: object, case: Case, tol: float) -> Verification:
    return case.problem.verify(**answer_parts(answer, case.problem), tol=tol)


def _verified(answer: object, case: Case, tol: float, *, with_slips: bool = True) -> Result:
    try:
        verification = _verification(answer, case, tol)
    except InputError as error:
        return Result(case, False, str(error), error=error)
    finding = f"{verification.verdict}, relative gap {verification.relative_gap:.1e}"
    if verification.relative_gap <= tol:
        kind, size = max(verification.residuals.items(), key=lambda item: item[1])
        finding += f", {kind} residual {size:.1e}"
    if with_slips and (slips := ", ".join(slip.kind for slip in verification.slips)):
        finding += f" ({slips})"
    return Result(case, verification.optimal, finding, verification)
