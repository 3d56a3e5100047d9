"""What a problem's methods do, by whose statement it is.

A built-in formulation with arrays of its own goes straight through `pipeline.py`. Any other primal,
and any edited program, takes one of the roads in `roads/`.
"""

import copy
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from convexsvm.certificate.program_report import ProgramReport
from convexsvm.duality.lowering import PlainForm
from convexsvm.model import pipeline
from convexsvm.model.arguments import in_fractions
from convexsvm.model.derived.exact_edited import solve_exact_edited
from convexsvm.model.edits.predictor import half_width_in
from convexsvm.model.edits.verifying import verify_program
from convexsvm.model.lowering.kernel import KernelLowering
from convexsvm.model.roads import choice
from convexsvm.model.roads.plain import ROUNDED_WEIGHTS, PlainRoad
from convexsvm.model.roads.verifying import with_problem
from convexsvm.model.solutions.base import Solution
from convexsvm.model.solutions.exact import ExactSolution
from convexsvm.model.subclasses.overrides import has_built_in_form
from convexsvm.model.subclasses.own_dual import check_own_dual, solve_own_dual
from convexsvm.model.subclasses.primal import checked_primal
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.options import Options
from convexsvm.solvers.steps import Plan
from convexsvm.verification.candidate import read_intercept
from convexsvm.verification.report import Verification

if TYPE_CHECKING:
    from convexsvm.model.problem import AnyProblem
    from convexsvm.model.program import AnyProgram


def solve(problem: "AnyProblem", options: Options, program: "AnyProgram | None" = None) -> Solution:
    """Solve through this program, or in the way that suits best."""
    if _is_built_in(problem, program):
        return pipeline.solve(problem, options, program)
    if program is None or program.is_primal:
        primal = checked_primal(problem, program=program)
        if program is None and options.shared is None:  # not for each solve of a series
            check_own_dual(problem, options)
        return choice.solve(primal, replace(options, leaves_values=program is not None))
    if not (has_built_in_form(problem) or options.raw):
        if not program.later_edits:
            return solve_own_dual(program, options)
        solve_own_dual(problem.state(program.statement), options)
    return choice.solve(program, options)


def plan_of(problem: "AnyProblem", options: Options, program: "AnyProgram | None" = None) -> Plan:
    """The plan that `solve` would run."""
    if _is_built_in(problem, program):
        plan = pipeline.plan(problem, options, program)
    else:
        plan = choice.plan(program or checked_primal(problem), options)
    return replace(plan, title=f"Plan for {problem!r}")


def _is_built_in(problem: "AnyProblem", program: "AnyProgram | None") -> bool:
    return has_built_in_form(problem) and (program is None or not program.edits)


def plain_form_of(problem: "AnyProblem") -> PlainForm | None:
    """The form that the problem's primal comes to, if it does."""
    road = choice.road_by_statement(checked_primal(problem))
    return road.form if isinstance(road, PlainRoad) else None


def solve_exact(problem: "AnyProblem", deadline: Deadline) -> ExactSolution:
    lowering = problem.lowering()
    lowering.require_rational()
    if has_built_in_form(problem) and not lowering.has_l1_penalty:
        return in_fractions(problem).lowering().solve_exact(deadline)
    road = choice.road_by_statement(checked_primal(problem))
    if isinstance(road, PlainRoad) and (solution := road.solve_exact(deadline)) is not None:
        return solution
    return solve_exact_edited(checked_primal(problem, deadline), deadline)


def solve_program_exactly(program: "AnyProgram", deadline: Deadline) -> ExactSolution:
    if program.later_edits:
        return solve_exact_edited(program, deadline)
    return solve_exact(program.problem, deadline)


def verify(
    problem: "AnyProblem", alpha: object, b: ArrayLike | None, w: object, tol: float, rigorous: bool
) -> Verification:
    if problem.form_holds:
        intercept = read_intercept(b, problem.intercept)
        found = pipeline.verify(problem, alpha, intercept, w, tol, rigorous)
        if rigorous and not has_built_in_form(problem):
            found = replace(found, notes=(*found.notes, ROUNDED_WEIGHTS))
    else:
        found = choice.verify(checked_primal(problem), alpha, b, w, tol, rigorous)
    return with_problem(found, problem, {"alpha": alpha, "w": w, "b": b})


def verify_edited(
    program: "AnyProgram", given: Mapping[str, Any], tol: float, rigorous: bool
) -> ProgramReport:
    """A primal's answer is judged row by row only if its table or its picture is asked for."""
    found = verify_program(program, given, tol, rigorous)
    if not program.is_primal:
        return found
    answer = {name: copy.copy(given.get(name)) for name in ("alpha", "w", "b")}
    if not given:  # it is what a solver left in the variables
        answer["w"] = copy.copy(program.variables["w"].value)
        answer["b"] = copy.copy(program.problem.lowering().intercept_in(program).value)
    elif all(part is None for part in answer.values()):
        return found

    @cache
    def by_row() -> Verification:
        primal = copy.copy(program)
        result = choice.verify_rows(primal, answer["alpha"], answer["b"], answer["w"], tol)
        if isinstance(lowering := program.problem.lowering(), KernelLowering):
            for name, value in getattr(found, "point", {}).items():  # which has any ρ or ε
                primal.variables[name].save_value(value)
            result = replace(result, edge=half_width_in(lowering, primal))
        result = with_problem(result, program.problem, answer)
        return replace(result, program=primal, title=f"{program.problem!r}, edited")

    return replace(found, by_row=by_row)
