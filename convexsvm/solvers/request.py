"""The arguments of a solve, and what to say when it fails."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from convexsvm.advice import Argument, Message, Phrase
from convexsvm.duality.statement import Statement
from convexsvm.errors import NotCertifiedError
from convexsvm.solvers.auto import AUTO, FAST, WITHOUT_CVXPY
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.external.cvxpy_solvers import DEFAULT_SOLVER, Outcome, run


@dataclass(frozen=True)
class Request:
    """The arguments of one solve. `named` is the solver that was asked for, or "AUTO"."""

    named: str
    tol: float
    deadline: Deadline
    raw: bool = False
    options: Mapping[str, Any] = field(default_factory=dict)
    warm_start: Any = None
    progress: bool | None = None
    advice: Callable[[], str] = str  # on the data, for an answer that falls short

    @property
    def automatic(self) -> bool:
        return self.named in (AUTO, FAST)

    @property
    def solver(self) -> str:
        """The one that a CVXPY statement goes to."""
        return DEFAULT_SOLVER if self.named in (AUTO, *WITHOUT_CVXPY) else self.named

    def run(self, program: Statement, *, bounded: bool = True) -> Outcome:
        return run(program, self.solver, self.deadline, self.options, raw=self.raw, bounded=bounded)

    def failure(self, statement: str, outcome: Outcome) -> str:
        said = f"it said {outcome.status!r}. {outcome.detail}".strip()
        return f"{self.solver} gave no usable answer to the {statement}: {said}"

    def refusal(self, best: Any, cause: str) -> NotCertifiedError:
        if self.deadline.passed:
            cause = self.deadline.message
        elif best is not None:
            cause = Message(cause, self.advice())
        if best is None:
            return NotCertifiedError(Message("No answer was found. ", cause))
        return NotCertifiedError(
            Message(
                "No answer could be certified to ",
                Argument("tol", f"{self.tol:g}"),
                ": the best",
                Phrase(", which is this error's .solution,"),
                f" has a relative gap of {best.certificate.relative_gap:.2e} and a KKT residual "
                f"of {best.certificate.largest_residual:.1e}. ",
                cause,
            ),
            best,
        )
