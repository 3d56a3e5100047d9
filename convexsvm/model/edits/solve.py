"""Solve an edited program through its conic form, and hold the answer against the data."""

import copy
import dataclasses
import textwrap
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.spatial import KDTree

from convexsvm.advice import Message
from convexsvm.certificate.conic_kkt import KKTCheck
from convexsvm.certificate.report import RESIDUAL_TO_GAP
from convexsvm.duality.lowering import NotLowered
from convexsvm.duality.statement import Statement
from convexsvm.errors import InfeasibleError, InputError, UnboundedError
from convexsvm.model.edits.conic_solve import ConicOutcome, Primal, conic_model, solve_conic
from convexsvm.model.edits.expansion import RowsInW
from convexsvm.model.edits.no_optimum import why_infeasible, why_unbounded
from convexsvm.model.edits.predictor import EditedPredictor
from convexsvm.model.lowering.base import Lowering
from convexsvm.model.roads.reading import ReadPrimal
from convexsvm.model.solutions.building import solution_with
from convexsvm.model.solutions.stated import StatedSolution
from convexsvm.model.subclasses.overrides import has_built_in_form, writes_f_itself
from convexsvm.numerics.arrays import Floats, largest
from convexsvm.solvers.base import SolverFailed
from convexsvm.solvers.conic.canonical import Canonical
from convexsvm.solvers.options import Options
from convexsvm.solvers.plan import plan
from convexsvm.solvers.refusal import refusal
from convexsvm.solvers.results import Provenance
from convexsvm.solvers.steps import Plan

if TYPE_CHECKING:
    from convexsvm.model.program import AnyProgram

_NO_WEIGHT = 1e-18  # relative to the multipliers
_FAR_OFF, _RUNAWAY = 1e-3, 1e9  # a relative gap, and the size of a variable
_SAME_VALUE = 1e-6  # relative to the largest decision value


def solve_edited(
    program: "AnyProgram", options: Options, raise_if_impossible: Callable[[], None]
) -> tuple[StatedSolution, Floats]:
    """The solution, and the multipliers of the conic form.

    `raise_if_impossible` may have a better error for a program that seems to have no optimum.
    """
    problem, lowering, primal = program.problem, program.problem.lowering(), None
    if program.is_primal:
        w, b = program.variables["w"], lowering.intercept_in(program)
        is_doubted = writes_f_itself(problem) and w.ndim == 1
        needs_beta = lowering.has_alpha and not has_built_in_form(problem)
        primal = Primal(w, b, problem.features, lowering.target_size, is_doubted, needs_beta)
    found = solve_conic(program, _name(program), options, primal)
    if not isinstance(found, SolverFailed):
        return checked_solution(program, found, options, _name(program)), found.rows.multipliers
    if not found.claims_no_optimum:
        raise refusal(options, None, Message(found.reason, lowering.scaling_advice()))
    raise_if_impossible()
    is_infeasible = found.status.startswith("infeasible")
    explain = why_infeasible if is_infeasible else why_unbounded
    if (finding := explain(copy.copy(program), options.deadline)) is None:
        doubt = " A second solve did not confirm that."
        raise refusal(options, None, Message(found.reason, doubt, lowering.scaling_advice()))
    if program.edits or options.raw:
        raise refusal(options, None, f"{found.reason} {finding}")
    raise (InfeasibleError if is_infeasible else UnboundedError)(finding)


def checked_solution(
    program: "AnyProgram", found: ConicOutcome, options: Options, statement: str
) -> StatedSolution:
    """The answer that is now in the program, and was `found` by solving this `statement`."""
    problem, lowering = program.problem, program.problem.lowering()
    read = _read(lowering, program, found.rows)
    objective, values = float(program.cvxpy.value), read.predictor(problem.X)
    check = _with_errors(found.check, read, found.drift, objective)
    if check.optimal:
        require_same_values(type(problem).__name__, found.stated_values, values)
    remarks = [*read.remarks, check.checks]
    noise = _NO_WEIGHT * largest(found.rows.multipliers)
    fields = {
        "predictor": read.predictor,
        "w": read.w,
        "b": read.b,
        "alpha": _alpha(program, found.beta) if read.alpha is None else read.alpha,
        "remarks": tuple(textwrap.fill(each, 96) for each in remarks),
        "w_is_zero": not largest(read.predictor.weights) > noise,
        "sample": lowering.sample(values, read.half_width),
        "objective": objective,
        "certificate": check,
        "provenance": Provenance(options.cvxpy_solver, statement, found.status, raw=options.raw),
        "unrounded": {"w": read.w, "b": read.b},
    }
    solution = solution_with(problem, fields | values_in(program), is_edited=bool(program.edits))
    if not (check.optimal or options.raw):
        raise refusal(
            options, solution, _cause(check, solution.variables), lowering.scaling_advice()
        )
    return solution


def plan_edited(program: "AnyProgram", options: Options) -> Plan:
    """The plan that `solve_edited` runs."""
    return plan(conic_model(Canonical(program.cvxpy), program.cvxpy, _name(program)), options)


def _alpha(primal: "AnyProgram", beta: Floats | None) -> Floats | None:
    """With a norm of w in the statement, Φᵀβ is a multiple of w. α is scaled to give w itself.

    Where the statement has a ridge, that is the multiple, as it is for the structured solvers.
    """
    if beta is None or (signs := getattr(primal.problem, "signs", None)) is None:
        return None
    alpha, w = beta.reshape(len(beta), -1).copy(), primal.variables["w"].value
    with suppress(NotLowered):
        if (terms := ReadPrimal.of(primal).terms).has_ridge:
            return np.reshape(signs[:, None] * alpha / abs(terms.factor) + 0.0, beta.shape)
    for column, weights in zip(alpha.T, w.reshape(len(w), -1).T, strict=True):
        combined = column @ primal.problem.features
        if not weights.any():
            column[:] = 0
        elif (multiple := combined @ weights / (weights @ weights)) > 0:
            is_along_w = largest(combined - multiple * weights) <= _SAME_VALUE * largest(combined)
            column /= multiple if is_along_w else 1
    return np.reshape(signs[:, None] * alpha + 0.0, beta.shape)


def _name(program: "AnyProgram") -> str:
    return f"edited {program.statement}" if program.edits else program.statement


def _read(lowering: Lowering, program: "AnyProgram", rows: RowsInW) -> EditedPredictor:
    try:
        return lowering.edited_predictor(program, rows)
    except KeyError as error:
        raise InputError(
            f"The {program.statement} of {type(program.problem).__name__} has no variable or "
            f"constraint named {error}, from which the predictor is read."
        ) from None


def require_same_values(name: str, stated: Floats, values: Floats) -> None:
    """Where a primal has w and b in a row for most points, those rows must hold f."""
    if 2 * len(stated) < len(values):
        return
    distances = KDTree(stated[:, None]).query(values[:, None])[0]
    if np.mean(distances <= _SAME_VALUE * largest(values)) < 0.25:
        raise InputError(
            f"The primal of {name} uses w and b other than as self.features @ w + b, so its "
            "predictions would be wrong. Write + b, and change any features before they become X."
        )


def _with_errors(
    check: KKTCheck, read: EditedPredictor, drift: float, objective: float
) -> KKTCheck:
    """The check was of the program's matrices. This takes it to the data and the kernel."""
    size, worth = max(abs(check.lower), abs(check.upper)) or 1.0, read.objective_error
    outside = max(check.lower - objective, objective - check.upper)
    rounding = max(check.residuals["rounding"], read.value_error, drift, max(worth, outside) / size)
    is_lost = check.optimal and not rounding <= RESIDUAL_TO_GAP * check.tol
    return dataclasses.replace(
        check,
        lower=check.lower - worth,
        upper=check.upper + worth,
        residuals={**check.residuals, "rounding": rounding},
        kernel_allowance=worth,
        verdict="not certified" if is_lost else check.verdict,
    )


def _cause(check: KKTCheck, variables: Mapping[str, Floats]) -> str:
    name = max(variables, key=lambda each: largest(variables[each]))
    if check.relative_gap > _FAR_OFF and (size := largest(variables[name])) > _RUNAWAY:
        return f"The variable {name} has grown to {size:.0e}, so the objective may be unbounded."
    if check.residuals["rounding"] > RESIDUAL_TO_GAP * check.tol:
        return (
            "Large terms cancel, so digits are lost. Lower C or the degree of a polynomial, "
            "centre the targets of a regression, or loosen tol."
        )
    cause = "Try another solver, or loosen tol."
    if max(check.relative_gap, check.largest_residual) <= check.tol:
        return (
            "For this program, feasibility and stationarity must hold to within tol/1000, and "
            f"they do not. {cause}"
        )
    return cause


def values_in(solved: Statement) -> dict[str, Any]:
    """The `variables` and the `multipliers` of an edited solution."""
    return {
        "variables": {name: _copied(each.value) for name, each in solved.variables.items()},
        "multipliers": {
            name: _copied(each.dual_value) for name, each in solved.constraints.items()
        },
    }


def _copied(value: Any) -> Any:
    """A cone's multiplier is a list of arrays."""
    if isinstance(value, list):
        return [np.array(part) for part in value]
    return np.array(value)[()]
