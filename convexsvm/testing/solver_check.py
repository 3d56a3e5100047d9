"""Trying someone's own solver on every kind of case."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import NamedTuple

from convexsvm.display import Table
from convexsvm.errors import InputError
from convexsvm.formulations.soft_margin import SoftMargin
from convexsvm.numerics.validation import as_tolerance
from convexsvm.testing.cases import NOT_SEPARABLE, Case, cases
from convexsvm.verification.answer import answer_parts
from convexsvm.verification.report import VERIFY_TOL, Verification

# These are faults in the solver's code, and never its way to say that there is no answer.
_BUGS = (AttributeError, ImportError, LookupError, NameError, TypeError)


class Result(NamedTuple):
    """How a solver did on one case.

    `finding` says so in words. `verification` is None if there was no answer to verify, and `error`
    is what was raised, if anything.
    """

    case: Case
    passed: bool
    finding: str
    verification: Verification | None = None
    error: Exception | None = None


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
            lines = [f"FAILS on {result.case.name}: {result.finding}" for result in failed]
            first, *others = lines or ["passes"]
            rows += [(kind, first), *(("", line) for line in others)]
        passed = len(self.results) - len(self.failures)
        return str(
            Table(f"{passed} of {len(self.results)} cases pass at tolerance {self.tol:g}", rows)
        )


def check_solver(
    solver: Callable[[SoftMargin], object],
    *,
    tol: float = VERIFY_TOL,
    kinds: Collection[str] | None = None,
) -> SolverReport:
    """Try your own SVM solver on the `cases`, and verify each of its answers.

    Parameters
    ----------
    solver : callable
        `solver(problem)` reads `problem.X`, `problem.y` (±1), `problem.gram` and `problem.costs`,
        which is the cap on each α and may be infinite. It returns α, or (α, b), or a dict or an
        object with alpha, w or both, and b if it has one. A case fails if another key or attribute
        may be one of those. Where no hard margin exists it must raise an error or return None.
    tol : float, default=1e-6
        The relative gap and residuals up to which an answer passes.
    kinds : collection of str, optional
        The kinds of cases to try. The default is all of them.

    Returns
    -------
    SolverReport

    Examples
    --------
    >>> cs.testing.check_solver(lambda problem: problem.solve().alpha, kinds=["hard margin"])
    3 of 3 cases pass at tolerance 1e-06
      hard margin  passes
    """
    if not callable(solver):
        raise InputError(f"solver must be a function of one problem, but is {solver!r:.60}.")
    tol, chosen = as_tolerance(tol), cases()
    if kinds is not None:
        known = [case.kind for case in chosen]
        kinds = [kinds] if isinstance(kinds, str) else kinds
        if not kinds or not set(kinds) <= set(known):
            raise InputError(f"kinds is {kinds!r}. Choose from {list(dict.fromkeys(known))}.")
        chosen = [case for case in chosen if case.kind in kinds]
    return SolverReport(tuple(_run_case(solver, case, tol) for case in chosen), tol)


def _run_case(solver: Callable[[SoftMargin], object], case: Case, tol: float) -> Result:
    impossible = case.kind == NOT_SEPARABLE
    try:
        answer = solver(case.problem)
    except Exception as error:  # one case's crash must not hide the others' results
        first_line = str(error).partition("\n")[0]
        finding = f"raised {type(error).__name__}: {first_line:.100}"
        return Result(case, impossible and not isinstance(error, _BUGS), finding, error=error)
    if answer is None or impossible:
        finding = "gave no answer" if answer is None else "gave an answer where there is none"
        return Result(case, impossible and answer is None, finding)
    try:
        verification = case.problem.verify(**answer_parts(answer, case.problem), tol=tol)
    except InputError as error:
        return Result(case, False, str(error), error=error)
    finding = f"{verification.verdict}, relative gap {verification.relative_gap:.1e}"
    if verification.relative_gap <= tol:
        kind, size = max(verification.residuals.items(), key=lambda item: item[1])
        finding += f", {kind} residual {size:.1e}"
    if slips := ", ".join(slip.kind for slip in verification.slips):
        finding += f" ({slips})"
    return Result(case, verification.optimal, finding, verification)
