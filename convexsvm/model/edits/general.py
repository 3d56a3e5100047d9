"""The road for any convex statement: CVXPY's cones, and bounds from the derived dual."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from convexsvm.certificate.program_report import ProgramCertificate
from convexsvm.errors import InputError, NotCertifiedError
from convexsvm.model.edits.admissible import require_meaning_in_sketch
from convexsvm.model.edits.bounds import at_zero, with_bounds
from convexsvm.model.edits.solve import checked_solution, plan_edited, solve_edited
from convexsvm.model.edits.spectral import require_small_spectral_norms
from convexsvm.model.edits.through_dual import DERIVED_DUAL, DualRoute
from convexsvm.model.lowering.kernel import KernelLowering
from convexsvm.model.solutions.stated import StatedSolution
from convexsvm.model.subclasses.primal import require_meaning
from convexsvm.numerics.arrays import entries
from convexsvm.numerics.limits import GRAM_ROWS, PROGRAM_ENTRIES
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.options import Options
from convexsvm.solvers.steps import Plan

if TYPE_CHECKING:
    from convexsvm.model.program import AnyProgram


def solve_general(
    program: "AnyProgram", options: Options, obstacle: str, raise_if_impossible: Callable[[], None]
) -> StatedSolution:
    """The `obstacle` is a clause that says why the structured solvers do not have the program."""
    require_small_spectral_norms(program, options.cvxpy_solver)
    prepare(program, obstacle, options.deadline)
    if (solution := _through_dual(program, options)) is not None:
        return solution
    try:
        solution, multipliers = solve_edited(program, options, raise_if_impossible)
    except NotCertifiedError as error:
        if error.solution is None or (found := at_zero(error.solution, program, options)) is None:
            raise
        return found
    return with_bounds(solution, program, options, multipliers)


def plan_general(program: "AnyProgram", options: Options, obstacle: str) -> Plan:
    """The plan that `solve_general` runs."""
    prepare(program, obstacle, options.deadline)
    plan = plan_edited(program, options)
    if DualRoute.if_cheaper(program, options) is None:
        return plan
    remark = (
        "The derived dual is smaller than the primal, so these steps are tried on the dual first."
    )
    return replace(plan, remarks=(*plan.remarks, remark))


def prepare(program: "AnyProgram", obstacle: str, deadline: Deadline) -> None:
    """Compute any factor of K, unless the program has no meaning or is too large for CVXPY."""
    lowering = program.problem.lowering()
    if is_sketched := program.as_written is not program:
        require_meaning_in_sketch(program.as_written, lowering.kernel)
    if isinstance(lowering, KernelLowering):
        _require_room(lowering, obstacle)
    if is_sketched:
        lowering.prepare_features(deadline)
    require_meaning(program)


def _through_dual(program: "AnyProgram", options: Options) -> StatedSolution | None:
    """None unless the derived dual is the cheaper, and its answer has bounds that meet."""
    if (route := DualRoute.if_cheaper(program, options)) is None:
        return None
    with suppress(NotCertifiedError):
        if (found := route.solve(options)) is not None:
            solution = checked_solution(program, found, options, DERIVED_DUAL)
            solution = with_bounds(solution, program, options, route.multipliers)
            if isinstance(solution.certificate, ProgramCertificate):
                return solution
    return None


def _require_room(lowering: KernelLowering, obstacle: str) -> None:
    """Refuse a problem whose features would not fit in CVXPY, before they are computed."""
    problem, data = lowering.problem, lowering.model.data
    outputs = 1 if lowering.targets is None else lowering.targets[0].size
    if not data.has_explicit_features:
        rows = problem.stated_features.all_points.shape[0]
        count, most = outputs * rows**2, int(GRAM_ROWS / outputs**0.5)
        size = f"a factor of the Gram matrix of {rows:,} points. The limit is {most:,} points"
    else:
        count = problem.n_samples * (data.dimension or 0)
        count = outputs * (entries(problem.X).size if problem.kernel.keeps_inputs else count)
        size = f"{count:,} entries of the features. The limit is {PROGRAM_ENTRIES:,}"
    if count > PROGRAM_ENTRIES:
        raise InputError(
            f"The fast solvers cannot take this {type(problem).__name__}, since {obstacle}. A "
            f"general solver needs {size}. Use fewer rows, or write that term in another way."
        )
