"""A plain `cvxpy.Problem`, whose answers its derived dual judges."""

import pickle
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, NoReturn, Self

import cloudpickle
import cvxpy as cp
import numpy as np

from convexsvm.certificate.conic_kkt import KKTCheck
from convexsvm.comparison.fingerprints import expression_fingerprint
from convexsvm.comparison.programs.judge import has_no_optimum
from convexsvm.comparison.rows import ONLY_A_KKT_CHECK, Row
from convexsvm.comparison.subject import (
    NO_OPTIMUM_EXISTS,
    Answer,
    Optimum,
    Reference,
    Subject,
    cvxpy_solvers,
    verdict_of,
)
from convexsvm.duality.cvxpy_internals import can_take, value_of
from convexsvm.duality.deriving.dual import constraint_names
from convexsvm.duality.statement import PRIMAL, Statement, require_continuous
from convexsvm.errors import InputError, NotCertifiedError
from convexsvm.model.derived.certify import Certifier
from convexsvm.model.edits.conic_solve import ConicOutcome, solve_conic
from convexsvm.model.lowering.base import Staged
from convexsvm.model.solutions.base import Solution
from convexsvm.phrases import counted, listed
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.external.cvxpy_call import portable
from convexsvm.solvers.options import Options

_ONLY_CVXPY = "A cvxpy.Problem goes only to CVXPY's solvers and to your own functions."


@dataclass(frozen=True, eq=False)
class PlainSubject(Subject):
    """An answer has "values" by the position of each variable, and may have "multipliers"."""

    problem: Any

    @classmethod
    def of(cls, problem: cp.Problem) -> Self:
        require_continuous(problem)
        if not problem.is_dcp():
            raise InputError("This cvxpy.Problem is not convex by CVXPY's rules (DCP).")
        return cls(problem, None)

    @classmethod
    def _rebuilt(cls, build: Callable[[], cp.Problem]) -> Self:
        """Without the values of an earlier solve, which would pass for a solver's answer."""
        problem = build()
        for variable in problem.variables():
            variable.save_value(None)
        return cls(problem, None)

    def __reduce__(self) -> tuple[object, ...]:
        return self._rebuilt, (portable(self.problem),)

    @cached_property
    def _stated(self) -> Statement:
        return Statement(self.problem.objective, constraint_names(self.problem))

    @cached_property
    def _certifier(self) -> Certifier:
        return Certifier(self._stated.cvxpy, self._stated.constraints)

    # For the grid.

    @property
    def name(self) -> str:
        rows, unknowns = self.size
        return f"cvxpy.Problem: {counted(unknowns, 'unknown')}, {counted(rows, 'constraint')}"

    @property
    def formulation(self) -> str:
        return "cvxpy.Problem"

    @property
    def size(self) -> tuple[int, int]:
        rows = sum(each.size for each in self.problem.constraints)
        return int(rows), int(sum(each.size for each in self.problem.variables()))

    def fingerprint(self) -> str:
        return expression_fingerprint(self.problem)

    def default_forms(self) -> list[str]:
        return [PRIMAL]

    def default_solvers(self) -> list[str]:
        return [name for name in cvxpy_solvers() if can_take(name, self.problem)]

    # For a run.

    def fresh(self) -> Self:
        """With variables of its own, so that judging an iterate changes nothing for its solver."""
        copy: Self = pickle.loads(cloudpickle.dumps(self))
        return copy

    def standard_problem(self) -> NoReturn:
        raise InputError(_ONLY_CVXPY)

    def own_solver(self, name: str) -> NoReturn:
        raise InputError(_ONLY_CVXPY)

    def read_solution(self, solution: Solution) -> NoReturn:
        raise InputError(_ONLY_CVXPY)

    def staged(self, form: str, *, is_scaled: bool) -> Staged:
        if form != PRIMAL or is_scaled:
            raise InputError("A cvxpy.Problem is compared as it is stated: the primal, unscaled.")
        return Staged(Statement(self.problem.objective, {}, self.problem.constraints), self._left)

    def _left(self) -> Answer:
        """What a solver has left in the problem."""
        constraints = self._stated.constraints.items()
        found = {name: each.dual_value for name, each in constraints if each.dual_value is not None}
        return self._left_values() | {"multipliers": found}

    def _left_values(self) -> Answer:
        values = dict(enumerate(map(value_of, self.problem.variables())))
        if any(each is None for each in values.values()):
            return {}
        return {"values": {position: np.array(each) for position, each in values.items()}}

    def read_result(self, result: object) -> Answer:
        """From a dict by variable or by name, the only variable's value, or the variables."""
        variables = self.problem.variables()
        if not isinstance(result, Mapping):
            left = self._left_values()
            if result is None or isinstance(result, str | cp.Problem):
                return left
            if left and isinstance(result, Real):  # the objective, as `problem.solve()` returns it
                return left
            if len(variables) > 1:
                names = listed(each.name() for each in variables)
                raise InputError(f"The problem has several variables. Return a dict with {names}.")
            result = {variables[0]: result}
        given = {getattr(key, "id", key): each for key, each in result.items()}
        values = {}
        for position, variable in enumerate(variables):
            value = given.pop(variable.id, given.pop(variable.name(), None))
            if value is not None:
                values[position] = _shaped(value, variable)
        others = given.keys() - {"status", "iterations"}
        if others and len(values) < len(variables):  # a misnamed one would be taken as the best
            raise InputError(
                f"The answer has {listed(sorted(map(str, others)))}: no such variable."
            )
        return {"values": values} if values else self._left_values()

    # For judging.

    def reference(self, seconds: float) -> Reference:
        """A solver's word that there is no optimum is not taken without a proof."""
        found = super().reference(seconds)
        if found.optimum is None:
            with suppress(InputError):  # it has no derivation
                if has_no_optimum(self._stated, Deadline(seconds / 2)):
                    return NO_OPTIMUM_EXISTS
        return found

    def _optimum(self, seconds: float) -> Optimum:
        solved = solve_conic(self._stated, PRIMAL, Options(deadline=Deadline(seconds)), None)
        if not (isinstance(solved, ConicOutcome) and solved.check.optimal):
            raise NotCertifiedError("No solve of the problem could be certified.")
        answer = {"multipliers": self._certifier.completed(self._left()["multipliers"])}
        return Optimum(float(self.problem.objective.value), answer, np.zeros(0), (0.0, 0.0))

    def judge(self, answer: Answer, optimum: Optimum | None, tol: float) -> Row:
        variables = self.problem.variables()
        values = {variables[position].id: each for position, each in answer["values"].items()}
        best = optimum.answer["multipliers"] if optimum else {}
        multipliers = answer.get("multipliers") or best
        report = self._certifier.certify(
            values, multipliers, Options(tol=tol), judges_multipliers=bool(multipliers)
        )
        row = verdict_of(report, ("feasibility", "multipliers"))
        if isinstance(report, KKTCheck):
            row["note"] = ONLY_A_KKT_CHECK
        if optimum is not None:
            minimises = isinstance(self.problem.objective, cp.Minimize)
            row |= optimum.errors(report.upper if minimises else report.lower, None)
        return row


def _shaped(value: Any, variable: cp.Variable) -> object:
    array = np.array(value, float)
    if array.size != variable.size:
        wanted = f"but needs {variable.size}"
        raise InputError(f"{variable.name()} has {counted(array.size, 'value')}, {wanted}.")
    return array.reshape(variable.shape)
