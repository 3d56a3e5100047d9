"""The third road: any convex program, on a conic solver of CVXPY's."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from convexsvm.errors import NotCertifiedError
from convexsvm.model.edits.general import plan_general, solve_general
from convexsvm.model.roads.base import Road
from convexsvm.model.solutions.base import Solution
from convexsvm.solvers.options import Options
from convexsvm.solvers.steps import Plan

if TYPE_CHECKING:
    from convexsvm.model.program import AnyProgram


class ConicRoad(Road):
    """The `obstacle` is a clause that says why the `program` is not on another road."""

    def __init__(self, program: "AnyProgram", obstacle: str) -> None:
        self.program, self.obstacle = program, obstacle

    @property
    def words(self) -> str:
        return f"a general solver, since {self.obstacle}"

    def plan(self, options: Options) -> Plan:
        return plan_general(self.program, options, self.obstacle)

    def solve(self, options: Options) -> Solution:
        if_impossible = partial(raise_if_impossible, self.program, options)
        solution = solve_general(self.program, options, self.obstacle, if_impossible)
        return replace(solution, road=self.words)


def raise_if_impossible(program: "AnyProgram", options: Options) -> None:
    """Raise the problem's own error if it has no optimum even without the edits."""
    problem = program.problem
    if program.later_edits and problem.lowering().has_alpha:  # least squares always has one
        with suppress(NotCertifiedError):
            problem.solve(time_limit=options.deadline.as_time_limit())
