"""Trying someone's own solver on every kind of case."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

from convexsvm.display import Table
from convexsvm.errors import InputError
from convexsvm.formulations.soft_margin import SoftMargin
from convexsvm.numerics.validation import as_tolerance
from convexsvm.testing.cases import NOT_SEPARABLE, Case, cases
from convexsvm.verification.answer import answer_parts
from convexsvm.verification.report import VERIFY_TOL, Verification

_BUGS = (AttributeError, ImportError, LookupError, NameError, TypeError)


class Result(NamedTuple):
    """`verification` is None if there was no answer to verify. `error` is what was raised."""

    case: Case
    passed: bool
    finding: str
    verification: Verification | None = None
    error: Exception | None = None


@dataclass(frozen=True, repr=False)
class SolverReport:
    """True if every case passed. It prints a line for each kind."""

    results: tuple[Result, ...]
    tol: float

    @property
    def failures(self) -> tuple[Result, ...]:
        """The results of the cases that failed."""
        return tuple(result for result in self.results if not result.passed)

    @property
    def failed_kinds(self) -> tuple[str, ...]:
        """The kinds of those cases."""
        return tuple(dict.fromkeys(result.case.kind for result in self.failures))

    def __bool__(self) -> bool:
        return not self.failures

    def __repr__(self) -> str:
        rows = []
        for kind in dict.fromkeys(result.case.kind for result in self.results):
            failed = [result for result in self.failures if result.case.kind == kind]
            lines = [f"FAILS on {result.case.name}: {result.finding}" for result in failed]
            rows += [(kind * (k == 0), line) for k, line in enumerate(lines or ["passes"])]
        passed = len(self.results) - len(self.failures)
        return str(
            Table(f"{passed} of {len(self.results)} cases pass at tolerance {self.tol:g}", rows)
        )


def check_solver(
    solver: Callable[[SoftMargin], Any],
    *,
    tol: float = VERIFY_TOL,
    kinds: Collection[str] | None = None,
) -> SolverReport:
    """Call `solver(problem)` on each of the `cases`, or on those of these `kinds`, and verify.

    The solver reads `problem.X`, `problem.y` (±1), `problem.gram` and `problem.costs`, which is the
    cap on each α and may be infinite. It returns α, or (α, b), or a dict or an object with alpha,
    w or both, and b if it has one. A case fails if another key or attribute may be one of those.
    Where no hard margin exists it must raise an error or return None.
    """
    if not callable(solver):
        raise InputError(f"solver must be a function of one problem, but is {solver!r:.60}.")
    tol, chosen = as_tolerance(tol), cases()
    if kinds is not None:
        known, kinds = [case.kind for case in chosen], [kinds] if isinstance(kinds, str) else kinds
        if not kinds or not set(kinds) <= set(known):
            raise InputError(f"kinds is {kinds!r}. Choose from {list(dict.fromkeys(known))}.")
        chosen = [case for case in chosen if case.kind in kinds]
    return SolverReport(tuple(_try(solver, case, tol) for case in chosen), tol)


def _try(solver: Callable[[SoftMargin], Any], case: Case, tol: float) -> Result:
    impossible = case.kind == NOT_SEPARABLE
    try:
        answer = solver(case.problem)
    except Exception as error:  # one case's crash must not hide the others' results
        finding = f"raised {type(error).__name__}: {str(error).partition(chr(10))[0]:.100}"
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
