"""A program that has no form, whose answers its derived dual judges."""

import copy
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cvxpy as cp
import numpy as np

from convexsvm.certificate.conic_kkt import KKTCheck
from convexsvm.certificate.program_report import ProgramCertificate
from convexsvm.comparison.fingerprints import program_fingerprint
from convexsvm.comparison.programs import points
from convexsvm.comparison.programs.judge import (
    decision_values,
    has_no_optimum,
    optimal_shifts,
    without_noise,
)
from convexsvm.comparison.programs.points import Point
from convexsvm.comparison.rows import ONLY_A_KKT_CHECK, Row
from convexsvm.comparison.subject import (
    DERIVED_DUAL,
    NO_OPTIMUM_EXISTS,
    Answer,
    AnyProblem,
    Optimum,
    Reference,
    Subject,
    cvxpy_solvers,
    verdict_of,
)
from convexsvm.duality.cvxpy_internals import can_take
from convexsvm.duality.statement import Statement
from convexsvm.errors import InfeasibleError, InputError, UnboundedError
from convexsvm.model import solving
from convexsvm.model.derived.certify import Certifier
from convexsvm.model.edits.bounds import has_exact_features, widened
from convexsvm.model.edits.edit import Edit
from convexsvm.model.lowering.base import Staged
from convexsvm.model.program import AnyProgram, restate
from convexsvm.model.solutions.base import Solution
from convexsvm.model.subclasses.overrides import is_users_own
from convexsvm.model.subclasses.primal import checked_primal
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.options import AUTO, Options
from convexsvm.solvers.registry import own_solver_names
from convexsvm.verification.answer import answer_parts

_NO_PREDICTOR = "The answer gives multipliers and no predictor, so only those are judged."
_ONLY_ALPHA = "The answer to a dual is its α. The w or b that came with it was not judged."
_NOT_WIDENED = "The gap does not include the error from rounding the kernel's features."


@dataclass(frozen=True, eq=False)
class ProgramSubject(Subject):
    """The statement with these `edits`, or without a statement the problem's primal.

    An answer is a whole "point", or "parts" by name as `Program.verify` takes them.
    """

    edits: tuple[Edit, ...] = ()
    is_dual_only: bool = False  # whether the user gave the derived dual

    @classmethod
    def of(cls, program: AnyProgram, problem: AnyProblem, *, is_dual_only: bool) -> Self:
        """With what the edits gave. Called again, a function might find other values around it."""
        own = len(problem.state(program.statement).added) if is_users_own(problem) else 0
        names = {id(each): name for name, each in program.constraints.items()}
        edits = tuple(
            Edit.of({names[id(part)]: part}, is_term=False)
            if isinstance(part, cp.Constraint)
            else Edit.of(part, is_term=True)
            for part in list(program.added.values())[own:]
        )
        return cls(problem, program.statement, edits, is_dual_only)

    @cached_property
    def program(self) -> AnyProgram:
        if self.statement is None:
            return checked_primal(self.problem, Deadline(), None)
        return restate(self.problem, self.statement, self.edits)

    @cached_property
    def _certifier(self) -> Certifier:
        return Certifier(self.program.cvxpy, self.program.constraints)

    def __reduce__(self) -> tuple[object, ...]:
        """Without what it has cached."""
        return type(self), (self.problem, self.statement, self.edits, self.is_dual_only)

    # For the grid.

    @property
    def name(self) -> str:
        name = f"{self.problem!r}, edited {self.statement}" if self.edits else super().name
        return f"{name}, {DERIVED_DUAL}" if self.is_dual_only else name

    @property
    def formulation(self) -> str:
        return f"{super().formulation}, edited" if self.edits else super().formulation

    def fingerprint(self) -> str:
        return program_fingerprint(self.problem, self.program) + (self.statement or "")

    def default_forms(self) -> list[str]:
        return [DERIVED_DUAL] if self.is_dual_only else [self.program.statement, DERIVED_DUAL]

    def default_solvers(self) -> list[str]:
        written = self.program.as_written.cvxpy
        theirs = [name for name in cvxpy_solvers() if can_take(name, written)]
        return [*theirs, *filter(self._applies, own_solver_names()), "auto"]

    def _applies(self, name: str) -> bool:
        with suppress(InputError):
            self.own_solver(name)
            return True
        return False

    # For a run.

    def as_given(self) -> AnyProblem | AnyProgram:
        return self.program if self.statement else self.problem

    def standard_problem(self) -> AnyProblem:
        kind = "an edited program" if self.edits else "a program that is compared as it is stated"
        raise InputError(f"This solver knows only the standard problems, and not {kind}.")

    def own_solver(self, name: str) -> Callable[[Options], Solution]:
        if name != AUTO:  # a plan is refused if the solver does not apply
            solving.plan_of(self.problem, Options(name, falls_back=False), self.program)
        return lambda options: solving.solve(self.problem, options, self.program)

    def staged(self, form: str, *, is_scaled: bool) -> Staged:
        if is_scaled:
            raise InputError(
                "There is no preconditioning for a program that is compared as stated."
            )
        program = self.program
        if form == DERIVED_DUAL:
            dual = program.derive().derived
            return Staged(_bare(dual.cvxpy), lambda: {"point": points.left_in_dual(program, dual)})
        if form != program.statement:
            raise InputError(
                f"This program has only the {program.statement} and the {DERIVED_DUAL}."
            )
        return Staged(_bare(program.cvxpy), lambda: {"point": points.left_in(program)})

    def read_solution(self, solution: Solution) -> Answer:
        """A certified solve leaves the program its values, even a w that had no coordinates."""
        if solution.certificate.optimal:
            return {"point": points.left_in(self.program)}
        return self.read_result(solution)

    def read_result(self, result: object) -> Answer:
        if (point := points.in_solution(self.program, result)) is not None:
            return {"point": point}
        variables = {}
        if isinstance(result, Mapping):
            names = self.program.variables.keys() - {"alpha", "w", "b"}
            if names & result.keys() and not {"alpha", "w"} & result.keys():
                names.add("b")  # which `answer_parts` refuses alone
            variables = {name: each for name, each in result.items() if name in names}
            result = {name: each for name, each in result.items() if name not in names}
        given = answer_parts(result, self.problem) | variables
        parts = {name: np.asarray(each) for name, each in given.items() if each is not None}
        return {"parts": parts} if parts else {}

    # For judging.

    def reference(self, seconds: float) -> Reference:
        """A solver's word that there is no optimum is not taken without a proof."""
        try:
            found = super().reference(seconds)
        except (InfeasibleError, UnboundedError) as error:
            found = Reference(None, f"There is no reference. {error}")
        if found.optimum is None and not found.has_no_optimum:
            with suppress(InputError):  # it has no derivation
                if has_no_optimum(self.program, Deadline(seconds / 2)):
                    return NO_OPTIMUM_EXISTS
        return found

    def _optimum(self, seconds: float) -> Optimum:
        program = self.program
        solution = program.solve(time_limit=seconds)
        variables, multipliers = solved = points.left_in(program)
        values = decision_values(program, solved)
        assert values is not None
        values = without_noise(program, values)
        answer = {
            "point": Point(variables, self._certifier.completed(multipliers)),
            "allowance": self._kernel_allowance(solution, seconds),
        }
        return Optimum(solution.objective, answer, values, optimal_shifts(program, values))

    def _kernel_allowance(self, solution: Solution, seconds: float) -> float:
        """What the rounding of the program's features is worth. Only a solve on those shows it."""
        if has_exact_features(self.program):
            return 0.0
        check = solution.certificate
        if not isinstance(check, ProgramCertificate | KKTCheck):
            check = copy.copy(self.program).solve(raw=True, time_limit=seconds).certificate
        assert isinstance(check, ProgramCertificate | KKTCheck)
        return check.kernel_allowance

    def judge(self, answer: Answer, optimum: Optimum | None, tol: float) -> Row:
        program, parts = self.program, answer.get("parts", {})
        given: Point = answer["point"] if "point" in answer else points.from_parts(program, parts)
        known = optimum.answer if optimum else {}
        best: Point = known.get("point", Point({}, {}))
        point = Point(given.variables or best.variables, given.multipliers or best.multipliers)
        values = {each.id: value for each, value in point.by_variable(program).items()}
        # The multipliers are judged with the variables, as α is with w and b.
        report = self._certifier.certify(
            values, point.multipliers, Options(tol=tol), judges_multipliers=bool(point.multipliers)
        )
        notes = []

        if isinstance(report, KKTCheck):
            notes.append(ONLY_A_KKT_CHECK)
        elif "allowance" in known:
            report = widened(report, program, known["allowance"])
        elif not has_exact_features(program):
            notes.append(_NOT_WIDENED)
        if not given.variables:
            notes.append(_NO_PREDICTOR)
        if not program.is_primal and parts.keys() & {"w", "b"}:
            notes.append(_ONLY_ALPHA)

        row = verdict_of(report, ("feasibility", "multipliers"))
        if notes:
            row["note"] = " ".join([*notes, row.get("note", "")]).strip()
        if optimum is not None:
            given = Point(given.variables, best.multipliers | given.multipliers)
            row |= self._errors(given, report, optimum, parts.get("b"))
        return row

    def _errors(
        self, given: Point, report: ProgramCertificate | KKTCheck, optimum: Optimum, b: float | None
    ) -> Row:
        """The objective is that of the answer's variables, or if it has none of its multipliers."""
        minimises = isinstance(self.program.cvxpy.objective, cp.Minimize)
        own, other = (report.upper, report.lower) if minimises else (report.lower, report.upper)
        if not given.variables:
            return optimum.errors(other, None)
        completed = dict(enumerate(getattr(report, "point", {}).values()))
        whole = Point(completed | given.variables, given.multipliers)
        return optimum.errors(own, decision_values(self.program, whole, b))


def _bare(problem: cp.Problem) -> Statement:
    """With no named constraints, so that an answer counts even if it lacks some multipliers."""
    return Statement(problem.objective, {}, problem.constraints)
