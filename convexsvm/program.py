"""A CVXPY problem with named variables and constraints, tied to the problem that it states."""

import dataclasses
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Any, Generic, TypeVar

import cvxpy as cp
import numpy as np
from cvxpy.reductions.solution import Solution

from convexsvm.arrays import largest
from convexsvm.certificate.report import DEFAULT_TOL
from convexsvm.deferred import higher
from convexsvm.edits import Edit, Variables, adopt, named
from convexsvm.errors import InputError
from convexsvm.notation import Notation, line
from convexsvm.solution import EditedSolution

SolutionT = TypeVar("SolutionT")


class Statement:
    """`cvxpy` is a plain `cvxpy.Problem`. `variables` and `constraints` give its parts by name."""

    def __init__(
        self,
        objective: cp.Minimize | cp.Maximize,
        constraints: Mapping[str, cp.Constraint],
        others: Iterable[cp.Constraint] = (),
    ) -> None:
        self.cvxpy = cp.Problem(objective, [*constraints.values(), *others])
        self.variables = MappingProxyType(named(self.cvxpy))
        self.constraints = MappingProxyType(dict(constraints))


class Program(Statement, Generic[SolutionT]):
    """One statement of a `problem`. `print` shows it as mathematics, and a notebook as LaTeX.

    `statement` says which it is: "primal", "Gram dual" or "factored dual". `edits` holds what
    `subject_to` and `plus` have added. A copy or a pickle has those too, and no solver's values.
    """

    def __init__(
        self,
        problem: Any,
        statement: str,
        objective: cp.Minimize | cp.Maximize,
        constraints: Mapping[str, cp.Constraint],
        notation: Notation,
        edits: tuple[Edit, ...] = (),
    ) -> None:
        super().__init__(objective, constraints)
        adopt(self.variables)
        self.problem, self.statement, self.notation, self.edits = (
            problem,
            statement,
            notation,
            edits,
        )

    def solve(
        self,
        solver: str = "auto",
        *,
        tol: float = DEFAULT_TOL,
        time_limit: float | None = None,
        raw: bool = False,
        **options: Any,
    ) -> SolutionT:
        """Solve this statement on a CVXPY solver, to which `options` are passed.

        By default the solver gets an equivalent, better scaled copy. Its answer is refined and
        certified to `tol`, and left in `cvxpy` as if that had been solved exactly.

        With `raw=True` the solver gets `cvxpy` itself, at CVXPY's default tolerances. Its answer
        comes back untouched, right or wrong, and `solution.certificate` says which.
        """
        solution: SolutionT = self.problem._solve_program(
            self, solver, tol, time_limit, raw, options
        )
        return solution

    def subject_to(self, *edits: Any, **by_name: Any) -> "Program[EditedSolution]":
        """A new program with more constraints.

        An edit is a function of the variables, as in `lambda v: {"positive": v["w"] >= 0}`, in
        which `v.problem` is the problem. It returns a constraint, a list of them or a dict from
        their names. Any of those may also be given directly, written on `program.variables`.
        """
        given = [*edits, *[by_name] * bool(by_name)]
        if not given:
            raise InputError("subject_to needs a constraint, or a function that gives one.")
        return self.on(self.problem, *(Edit.of(each, is_term=False) for each in given))

    def plus(self, term: Any) -> "Program[EditedSolution]":
        """A new program with a term added to its objective, given as in `subject_to`.

        It must be convex where the program minimises, and concave where it maximises.
        """
        return self.on(self.problem, Edit.of(term, is_term=True))

    def replace(self, **changes: Any) -> "Program[SolutionT]":
        """The same statement, with the same edits, of `problem.replace(**changes)`."""
        return self.on(self.problem.replace(**changes))

    def path(self, **parameter: Any) -> Any:
        """As `problem.path`, on a grid, and with the edits."""
        return higher("studies.trace").trace(self, **parameter)

    def on(self, problem: Any, *more: Edit) -> "Program[Any]":
        """The same statement, with the same edits, of another problem."""
        return _restated(problem, self.statement, self.edits + more)

    def _with(self, edit: Edit) -> "Program[Any]":
        objective, variables = self.cvxpy.objective, Variables(self.variables, self.problem)
        added = {} if edit.is_term else edit.constraints(variables, self.constraints)
        lines = [("", line(each), name) for name, each in added.items()]
        if edit.is_term:
            term = edit.term(variables, minimising=isinstance(objective, cp.Minimize))
            objective, lines = type(objective)(objective.expr + term), [("plus", line(term), "")]
        notation = dataclasses.replace(
            self.notation,
            title=self.notation.title + ", edited" * (not self.edits),
            edits=(*self.notation.edits, *lines),
        )
        constraints, edits = {**self.constraints, **added}, (*self.edits, edit)
        return Program(self.problem, self.statement, objective, constraints, notation, edits)

    def assign(self, values: Mapping[str, Any]) -> None:
        """Leave a certified answer in `cvxpy`, given its variables and multipliers by name.

        Any that are not given keep what a solver left in them.
        """

        def by_id(parts: Mapping[str, Any]) -> dict[int, Any]:
            known = {name: part for name, part in parts.items() if name in values}
            return {part.id: np.reshape(values[name], part.shape) for name, part in known.items()}

        # CVXPY evaluates the objective itself, from the variables.
        primal = {each.id: each.value for each in self.variables.values()} | by_id(self.variables)
        self.cvxpy.unpack(Solution(cp.OPTIMAL, None, primal, by_id(self.constraints), {}))

    def require_optimum(self, optimum: float, claimed: float) -> None:
        """A user's statement may disagree with their form, whose answer has been assigned here.

        A solver that `claimed` another value may only have fallen short of that answer.
        """
        sign, spare = (
            1 if isinstance(self.cvxpy.objective, cp.Minimize) else -1,
            1e-4 * abs(optimum) + 1e-7,
        )
        if abs(claimed - optimum) <= spare:
            return
        size = max(largest(each.value) for each in self.variables.values())
        misses = [largest(each.violation()) for each in self.constraints.values()]
        is_attained = abs(self.cvxpy.value - optimum) <= spare and largest(misses) <= 1e-6 * size
        if sign * (claimed - optimum) < 0 or not is_attained:
            raise InputError(
                f"A solver finds the optimum {claimed:.7g} for the {self.statement} of "
                f"{type(self.problem).__name__}, but its form has {optimum:.7g}. Unless the data "
                "are too badly scaled for that solver, they do not state the same problem."
            )

    def latex(self) -> str:
        """The printed mathematics, as LaTeX."""
        return self.notation.latex()

    def __repr__(self) -> str:
        return self.notation.text()

    def _repr_latex_(self) -> str:
        return f"$${self.latex()}$$"

    def __reduce__(self) -> tuple[Any, ...]:
        return _restated, (self.problem, self.statement, self.edits)


def _restated(problem: Any, statement: str, edits: tuple[Edit, ...]) -> Program[Any]:
    program: Program[Any] = problem.state(statement)
    for edit in edits:
        program = program._with(edit)
    return program
