"""The way through a solve: statement → model → plan → solver → certificate → solution."""

from dataclasses import replace
from typing import TYPE_CHECKING

from convexsvm.model.narrowing import Narrowing
from convexsvm.model.solutions.base import Solution
from convexsvm.numerics.arrays import Numbers
from convexsvm.solvers.options import Options
from convexsvm.solvers.refusal import likely_cause, refusal
from convexsvm.solvers.run import run_plan
from convexsvm.solvers.steps import Plan
from convexsvm.verification.report import Verification

if TYPE_CHECKING:
    from convexsvm.model.problem import AnyProblem
    from convexsvm.model.program import AnyProgram


def solve(problem: "AnyProblem", options: Options, program: "AnyProgram | None" = None) -> Solution:
    """The certified solution of the problem's model, which is also left in any `program`."""
    lowering = problem.lowering(options.shared)
    if narrowing := Narrowing.for_solving(lowering, options, program):
        with narrowing.widened_errors():
            solution = narrowing.widened(solve(*narrowing.arguments(options, program)))
        result = None
    else:
        run = run_plan(lowering.plan(options, program))
        found, result = lowering.solution(run), run.best
        if found is None or not (options.raw or run.is_certified):
            raise refusal(options, found, likely_cause(run), lowering.scaling_advice())
        solution = found
    if program is not None and not options.raw:
        program.assign(lowering.values_by_name(solution, program, result))
    return solution


def plan(problem: "AnyProblem", options: Options, program: "AnyProgram | None" = None) -> Plan:
    """The plan that `solve` runs."""
    lowering = problem.lowering()
    if narrowing := Narrowing.for_solving(lowering, options, program):
        return plan(*narrowing.arguments(options, program))
    return lowering.plan(options, program)


def verify(
    problem: "AnyProblem", alpha: object, b: Numbers | None, w: object, tol: float, rigorous: bool
) -> Verification:
    """The verdict of the problem's model on someone else's answer."""
    lowering = problem.lowering()
    if narrowing := Narrowing.for_verifying(lowering, w):
        report = verify(narrowing.narrow_problem(), alpha, b, narrowing.kept_w(w), tol, rigorous)
        f = report.predictor and report.predictor.widened(problem.columns, narrowing.kept)
        return replace(report, title=repr(problem), w=narrowing.widened_w(report.w), predictor=f)
    return lowering.verify(alpha, b, w, tol, rigorous)
