"""What a problem's methods do, by whose statement it is: ours, an edited one, or a user's own.

Each kind becomes a model in its own way. All of them then go through `solvers.run.run_plan`.
"""

import copy
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, cast

from convexsvm.errors import NotCertifiedError
from convexsvm.model import pipeline
from convexsvm.model.arguments import in_fractions
from convexsvm.model.derived.exact_edited import solve_exact_edited
from convexsvm.model.edits.bounds import with_bounds
from convexsvm.model.edits.solve import plan_edited, solve_edited
from convexsvm.model.solutions.base import Solution
from convexsvm.model.solutions.exact import ExactSolution
from convexsvm.model.solutions.kernel import KernelSolution
from convexsvm.model.subclasses.overrides import is_users_own
from convexsvm.model.subclasses.primal import checked_primal, require_meaning
from convexsvm.model.subclasses.solving import solve_subclass
from convexsvm.model.subclasses.verifying import verify_subclass
from convexsvm.numerics.arrays import Numbers
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.options import Options
from convexsvm.solvers.steps import Plan
from convexsvm.verification import dual_check
from convexsvm.verification.report import Verification

if TYPE_CHECKING:
    from convexsvm.model.problem import AnyProblem
    from convexsvm.model.program import AnyProgram

_LARGEST_NAMED_GRAM = 2000  # rows, beyond which K is not formed just to be printed by name


def solve(problem: "AnyProblem", options: Options, program: "AnyProgram | None" = None) -> Solution:
    """Solve through this program, or in the way that suits best."""
    if program is not None and _has_no_form(program, options):
        require_meaning(program)
        if is_users_own(problem) and not (program.is_primal or options.raw):
            solve_subclass(problem, options, problem.state(program.statement))  # is it the dual?
        solution = solve_edited(program, options, partial(_raise_if_impossible, problem, options))
        return with_bounds(solution, program, options)
    if is_users_own(problem) and not options.raw:
        return solve_subclass(problem, options, program)
    return pipeline.solve(problem, options, program)


def plan_of(problem: "AnyProblem", options: Options, program: "AnyProgram | None" = None) -> Plan:
    """The plan that `solve` would run. For a user's own class, it is that of the statement."""
    if program is not None and _has_no_form(program, options):
        plan = plan_edited(program, options)
    elif is_users_own(problem) and not options.raw:
        plan = plan_edited(program or checked_primal(problem, options.deadline, None), options)
        plan = replace(plan, remarks=("Its form is solved too, and the answers are compared.",))
    else:
        plan = pipeline.plan(problem, options, program)
    return replace(plan, title=f"Plan for {problem!r}")


def _has_no_form(program: "AnyProgram", options: Options) -> bool:
    return bool(program.edits) or (options.raw and not program.problem.form_holds)


def _raise_if_impossible(problem: "AnyProblem", options: Options) -> None:
    """Raise the problem's own error if it has no optimum even without the edits."""
    if problem.lowering().has_alpha:  # least squares always has one
        with suppress(NotCertifiedError):
            problem.solve(time_limit=options.deadline.as_time_limit())


def solve_exact(problem: "AnyProblem", deadline: Deadline) -> ExactSolution:
    lowering = problem.lowering()
    lowering.require_rational()
    if not problem.form_holds or lowering.has_l1_penalty:
        return solve_exact_edited(checked_primal(problem, deadline, None), deadline)
    return in_fractions(problem).lowering().solve_exact(deadline)


def solve_program_exactly(program: "AnyProgram", deadline: Deadline) -> ExactSolution:
    if program.later_edits:
        return solve_exact_edited(program, deadline)
    return solve_exact(program.problem, deadline)


def verify(
    problem: "AnyProblem", alpha: object, b: Numbers | None, w: object, tol: float, rigorous: bool
) -> Verification:
    if is_users_own(problem):
        return verify_subclass(problem, alpha, b, w, tol, rigorous)
    return pipeline.verify(problem, alpha, b, w, tol, rigorous)


def check_dual(program: "AnyProgram", dual: object, tol: float) -> dual_check.DualCheck:
    """Against the dual that is derived from this program."""
    problem, derived, known = program.problem, program.derive().derived, None
    is_the_problem = program.is_primal and not program.later_edits
    solution = problem.solve() if is_the_problem else copy.copy(program).solve()
    if is_the_problem and isinstance(solution, KernelSolution):
        known = dual_check.KnownAlpha(solution.alpha, problem.verify)
    names = {
        name: getattr(problem, name) for name in ("y", "t", "X", "C") if hasattr(problem, name)
    }
    if hasattr(type(problem), "gram") and problem.n_samples <= _LARGEST_NAMED_GRAM:
        names["K"] = cast(Any, problem).gram
    return dual_check.check_dual(dual, derived, tol, solution.objective, names=names, known=known)
