"""What solvers are compared on: a problem, or a program.

A subject says how it is stated to a solver, and how an answer to it is judged.
"""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from convexsvm.certificate.report import Certificate
from convexsvm.comparison.rows import Row
from convexsvm.errors import InputError, NotCertifiedError, NotSeparableError
from convexsvm.formulations.least_squares import LeastSquares
from convexsvm.model.derived.dual_program import DerivedDual
from convexsvm.model.kernel_problem import KernelProblem
from convexsvm.model.lowering.base import Staged
from convexsvm.model.program import AnyProgram
from convexsvm.model.solutions.base import Solution
from convexsvm.model.subclasses.overrides import has_built_in_form
from convexsvm.numerics.arrays import Floats, largest
from convexsvm.solvers.external.cvxpy_solvers import installed_solvers
from convexsvm.solvers.options import Options

AnyProblem: TypeAlias = KernelProblem[Any, Any] | LeastSquares
Answer: TypeAlias = dict[str, Any]  # by the names of its parts, such as alpha, w and b

DERIVED_DUAL = DerivedDual.statement


class Optimum(NamedTuple):
    """What a certified solve found. b is still optimal after any shift within `b_shifts`.

    Its `answer` supplies the parts that a solver's own lacks, which spares the certificate a solve.
    """

    objective: float
    answer: Answer
    decision_values: Floats
    b_shifts: tuple[float, float]

    def errors(self, objective: float, values: Floats | None) -> Row:
        """That of f is over half the range of f, and any optimal b counts as right."""
        row = {"objective_error": abs(objective - self.objective) / (abs(self.objective) or 1.0)}
        if values is not None:
            right = self.decision_values
            shift = np.clip(np.median(values - right), *self.b_shifts)
            row["decision_error"] = float(largest(values - right - shift) / scale_of(right))
        return row


class Reference(NamedTuple):
    """The `optimum` that answers are held against, or a `note` on why there is none.

    `has_no_optimum` says that none exists, which is more than that none was found.
    """

    optimum: Optimum | None
    note: str = ""
    has_no_optimum: bool = False


NO_OPTIMUM_EXISTS = Reference(None, "The problem has no optimum.", has_no_optimum=True)


@dataclass(frozen=True, eq=False)
class Subject(ABC):
    """`statement` is that of the program that the user gave, or None if they gave a problem."""

    problem: AnyProblem
    statement: str | None

    # For the grid.

    @property
    def name(self) -> str:
        """What the tables call it, if the user has not named it."""
        return f"{self.problem!r}, {self.statement}" if self.statement else repr(self.problem)

    @property
    def formulation(self) -> str:
        kind = type(self.problem).__name__
        if isinstance(self.problem, KernelProblem):
            return f"{kind}, {type(self.problem.kernel).__name__}"
        return kind

    @property
    def size(self) -> tuple[int, int]:
        """The rows and the features."""
        return self.problem.n_samples, self.problem.n_features

    @abstractmethod
    def fingerprint(self) -> str:
        """A hash of all that its rows depend on."""

    @abstractmethod
    def default_forms(self) -> list[str]: ...

    @abstractmethod
    def default_solvers(self) -> list[str]: ...

    # For a run. An `InputError` is the reason why a solver does not apply.

    def fresh(self) -> Self:
        """A copy that has computed no features yet."""
        return dataclasses.replace(self, problem=self.problem.replace())

    def as_given(self) -> AnyProblem | AnyProgram:
        """What the user's functions get."""
        return self.problem.state(self.statement) if self.statement else self.problem

    @abstractmethod
    def standard_problem(self) -> AnyProblem:
        """The problem, for a solver that knows its formulation and takes no statement."""

    @abstractmethod
    def own_solver(self, name: str) -> Callable[[Options], Solution]:
        """The call that solves it with options that name this solver of ours, or `AUTO`."""

    @abstractmethod
    def staged(self, form: str, *, is_scaled: bool) -> Staged:
        """The statement for one of CVXPY's solvers."""

    @abstractmethod
    def read_solution(self, solution: Solution) -> Answer:
        """The answer in one of our own solutions."""

    @abstractmethod
    def read_result(self, result: object) -> Answer:
        """The answer in what a user's function has returned. It is empty if there is none."""

    # For judging.

    def reference(self, seconds: float) -> Reference:
        try:
            return Reference(self._optimum(seconds))
        except NotSeparableError as error:
            if not has_built_in_form(self.problem) or _has_hard_margin(self.problem):
                return NO_OPTIMUM_EXISTS
            raise InputError(str(error)) from None
        except NotCertifiedError as error:
            return Reference(None, f"There is no reference. {error}")

    @abstractmethod
    def _optimum(self, seconds: float) -> Optimum:
        """From a certified solve."""

    @abstractmethod
    def judge(self, answer: Answer, optimum: Optimum | None, tol: float) -> Row:
        """The certificate's verdict on an answer, and its errors against the optimum."""


def _has_hard_margin(problem: AnyProblem) -> bool:
    return not isinstance(problem, LeastSquares) and bool(np.isinf(problem.costs).any())


def verdict_of(report: Certificate, constraints: tuple[str, ...]) -> Row:
    """`constraints` are the names of the residuals that make an answer infeasible."""
    row: Row = {
        "verdict": report.verdict,
        "relative_gap": report.relative_gap,
        "infeasibility": max(report.residuals.get(kind, 0.0) for kind in constraints),
    }
    if report.verdict == "not certified" and report.relative_gap <= report.tol:
        row["note"] = (
            "The gap is small enough, but an optimality condition is off by over 100 times the "
            "tolerance."
        )
    return row


def scale_of(decision_values: Floats) -> float:
    return float(np.ptp(decision_values) / 2 or largest(decision_values) or 1.0)


def cvxpy_solvers() -> list[str]:
    return [name for name in installed_solvers() if name != "GLPK_MI"]  # which is GLPK again


def checking_seconds(time_limit: float) -> float:
    """The time limit of the reference solve, and of judging an answer, from that of a run."""
    return max(60.0, 4 * time_limit)
