"""Answers that have been through the certificate, and the record of a plan's run."""

from dataclasses import dataclass, field
from typing import Any, Generic, Protocol, TypeAlias, TypeVar

from convexsvm.certificate.duality_gap import Assessment
from convexsvm.certificate.report import Certificate
from convexsvm.solvers.base import AnswerT, AnyModel, DualAnswer, SolverFailed
from convexsvm.solvers.options import Options
from convexsvm.stored import stored


@stored
@dataclass(frozen=True)
class Provenance:
    """Who solved what. `status` is the solver's own claim, and `steps` counts the refinement."""

    solver: str
    statement: str | None = None
    status: str | None = None
    steps: int = 0
    raw: bool = False

    def __str__(self) -> str:
        if self.statement is None:
            return f"{self.solver}, then refined" if self.status else self.solver
        if self.raw:
            return f"{self.solver} on the {self.statement}, untouched; it said {self.status!r}"
        return f"{self.solver} on the {self.statement}, then refined"


class _Certified(Protocol):
    @property
    def certificate(self) -> Certificate: ...


AssessmentT = TypeVar("AssessmentT", bound=_Certified)


@dataclass(eq=False)
class Result(Generic[AnswerT, AssessmentT]):
    """An answer, and the `assessment` that holds its certificate.

    Attributes
    ----------
    answer : Answer
        As a start for another solver: feasible, where the certificate has repaired it.
    is_final : bool
        Whether to ask its solver for no more.
    is_certified : bool
        Whether it is optimal for the data as they were given, and may be returned.
    error : float
        How far from optimal it is, by which uncertified results are ranked.
    parent : Result, optional
        The one that its solver started from.
    """

    answer: AnswerT
    assessment: AssessmentT
    is_final: bool
    is_certified: bool
    error: float
    provenance: Provenance = Provenance("")
    notes: tuple[str, ...] = ()
    parent: "AnyResult | None" = None

    @property
    def certificate(self) -> Certificate:
        return self.assessment.certificate


AnyResult: TypeAlias = Result[Any, Any]
DualResult: TypeAlias = Result[DualAnswer, Assessment]


@dataclass(eq=False)
class Run:
    """What has happened so far. `gave_up` is the reason, if a solver ended the plan."""

    model: AnyModel
    options: Options
    results: list[AnyResult] = field(default_factory=list)
    failures: list[SolverFailed] = field(default_factory=list)
    has_overflowed: bool = False
    gave_up: str | None = None

    @property
    def best(self) -> AnyResult | None:
        """The latest final result. Failing that, the nearest of those that were not improved on."""
        for result in reversed(self.results):
            if result.is_final:
                return result
        parents = [result.parent for result in self.results]
        latest = [result for result in self.results if result not in parents]
        return min(
            latest, key=lambda each: (not each.certificate.optimal, each.error), default=None
        )

    @property
    def has_optimal(self) -> bool:
        """Whether some result is optimal in the numbers that it was judged in."""
        return any(result.certificate.optimal for result in self.results)

    @property
    def is_certified(self) -> bool:
        best = self.best
        return best is not None and best.is_certified

    @property
    def has_time(self) -> bool:
        return not self.options.deadline.passed
