"""Real bounds for an edited program: on its own solution, and on anyone's answer."""

import dataclasses
import textwrap
from collections.abc import Mapping
from typing import TYPE_CHECKING

import cvxpy as cp
import numpy as np

from convexsvm.certificate.conic_kkt import KKTCheck
from convexsvm.certificate.program_report import ProgramCertificate
from convexsvm.certificate.report import judge
from convexsvm.duality.statement import GRAM_DUAL
from convexsvm.duality.trees import products_with
from convexsvm.errors import InputError
from convexsvm.model.derived.certify import Certifier
from convexsvm.model.solutions.stated import StatedSolution
from convexsvm.numerics.arrays import Floats, largest
from convexsvm.solvers.options import Options

if TYPE_CHECKING:
    from convexsvm.model.program import AnyProgram

_KERNEL = (
    "The bounds are widened by a first-order estimate of the effect of rounding in the features "
    "or the kernel's values."
)


def with_bounds(
    solution: StatedSolution,
    program: "AnyProgram",
    options: Options,
    dual_point: Mapping[str, object] | Floats,
) -> StatedSolution:
    """The solution with a certificate in place of its KKT check, if the bounds meet the tolerance.

    The untouched answer of a `raw` solve gets them however far apart they are. The `dual_point`
    has the multipliers of the conic form, or the variables of a solved derived dual by name.
    """
    check = solution.certificate
    assert isinstance(check, KKTCheck)
    found = _bounds(program, solution, dual_point, options)
    if isinstance(found, ProgramCertificate):
        found = widened(found, program, check.kernel_allowance)
        if found.optimal or options.raw:
            residuals = {**check.residuals, **found.residuals} if options.raw else check.residuals
            verdict = (
                judge(found.relative_gap, residuals, found.tol) if found.optimal else found.verdict
            )
            return _certified(
                solution, dataclasses.replace(found, residuals=residuals, verdict=verdict)
            )
        reason = (
            f"The proved bounds, {found.lower:.12g} and {found.upper:.12g}, are further apart "
            "than the tolerance."
        )
    else:
        reason = found
    return _certified(solution, dataclasses.replace(check, checks=f"{reason} {check.checks}"))


def at_zero(
    solution: StatedSolution, program: "AnyProgram", options: Options
) -> StatedSolution | None:
    """A primal's solution with a certificate, if its optimum is 0, as that of an exact fit is.

    The KKT check is relative to the optimum and its multipliers, and so fails there. The bounds are
    held against the objective at w = 0 instead. A penalty on w makes a small optimum matter, so an
    objective that has one is left to that check.
    """
    check, objective = solution.certificate, program.cvxpy.objective.expr
    if not (program.is_primal and isinstance(check, KKTCheck)):
        return None
    w = program.variables["w"]
    without_f = {id(each): cp.Variable(each.shape) for each in products_with(w, program.cvxpy)}
    if any(each is w for each in objective.tree_copy(without_f).variables()):
        return None
    zeros = {id(each): cp.Constant(np.zeros(each.shape)) for each in objective.variables()}
    with np.errstate(all="ignore"):
        allowed = options.tol * abs(float(np.sum(objective.tree_copy(zeros).value)))
    stated = program.problem.features @ solution.variables["w"] + solution.b
    is_same_f = largest(stated - solution.decision_values) <= options.tol * largest(stated)
    if not (is_same_f and abs(solution.objective) < allowed < np.inf):
        return None
    solution = dataclasses.replace(solution, alpha=None)  # which is only noise
    found = _bounds(program, solution, {}, options)
    if not isinstance(found, ProgramCertificate):
        return None
    found = widened(found, program, check.kernel_allowance)
    is_proved = found.optimal and -allowed <= found.lower <= 0 <= found.upper <= allowed
    return _certified(solution, found) if is_proved else None


def _bounds(
    program: "AnyProgram",
    solution: StatedSolution,
    dual_point: Mapping[str, object] | Floats,
    options: Options,
) -> ProgramCertificate | str:
    """Or a sentence on why there are none."""
    if options.deadline.passed:
        return "No time was left to prove bounds."
    values = {program.variables[name].id: value for name, value in solution.variables.items()}
    try:
        certifier = Certifier(program.cvxpy, program.constraints)
        if not isinstance(dual_point, Mapping):
            dual_point = {} if options.raw else certifier.term_multipliers(dual_point)
        multipliers = {**dual_point, **solution.multipliers}
        found = certifier.certify(values, multipliers, options, judges_multipliers=options.raw)
    except InputError as error:  # CVXPY has solved a program that has no derivation
        return str(error)
    return (
        found
        if isinstance(found, ProgramCertificate)
        else ("No feasible point was found from which to prove bounds.")
    )


def has_exact_features(program: "AnyProgram") -> bool:
    """Whether its matrix is X itself."""
    return program.problem.lowering().kernel.keeps_inputs and program.statement != GRAM_DUAL


def widened(
    found: ProgramCertificate, program: "AnyProgram", allowance: float
) -> ProgramCertificate:
    """The program has rounded features, or a factor of K. The `allowance` is what that is worth."""
    if has_exact_features(program):
        return found
    lower, upper = found.lower - allowance, found.upper + allowance
    more = 2 * allowance / found.scale
    is_lost = found.optimal and not found.relative_gap + more <= found.tol
    return dataclasses.replace(
        found,
        lower=lower,
        upper=upper,
        relative_gap=found.relative_gap + more,
        rounding=found.rounding + more,
        kernel_allowance=allowance,
        verdict="not certified" if is_lost else found.verdict,
        checks=f"{found.checks} {_KERNEL}",
    )


def _certified(
    solution: StatedSolution, certificate: ProgramCertificate | KKTCheck
) -> StatedSolution:
    """The last remark of an edited solution says what was checked."""
    remarks = solution.remarks[:-1]
    if isinstance(certificate, KKTCheck):
        remarks += (textwrap.fill(certificate.checks, 96),)
    return dataclasses.replace(solution, certificate=certificate, remarks=remarks)
