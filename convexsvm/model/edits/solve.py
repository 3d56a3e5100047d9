"""Solve an edited program through its conic form, and hold the answer against the data."""

import dataclasses
import textwrap
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from convexsvm.certificate.conic_kkt import KKTCheck
from convexsvm.certificate.report import RESIDUAL_TO_GAP
from convexsvm.errors import InputError
from convexsvm.features.predictor import Predictor
from convexsvm.model.edits.conic_solve import ConicAnswer, Primal, solve_conic
from convexsvm.model.edits.expansion import RowsInW
from convexsvm.model.program import Program
from convexsvm.model.solutions.base import EditedSolution, Provenance
from convexsvm.numerics.arrays import Floats, largest
from convexsvm.solvers.request import Request

_NO_WEIGHT = 1e-18  # relative to the multipliers
_SAME_VALUE = 1e-6  # relative to the largest decision value


class EditedModel(NamedTuple):
    """What a formulation reads from its solved program.

    `value_error` is how far f may be from the program's own values, relative to them, and
    `objective_error` what that is worth.
    """

    predictor: Predictor
    w: Floats | None
    b: float
    alpha: Floats | None = None
    classes: NDArray[Any] | None = None
    threshold: float = 0.0
    edge: float | None = None
    remarks: tuple[str, ...] = ()
    value_error: float = 0.0
    objective_error: float = 0.0


def solve_edited(
    request: Request, program: Program[Any], raise_if_impossible: Callable[[], None]
) -> EditedSolution:
    """`raise_if_impossible` may have a better error for a program that seems to have no optimum."""
    statement = f"edited {program.statement}" if program.edits else program.statement
    problem, primal = program.problem, None
    if program.is_primal:
        primal = Primal(
            program.variables["w"],
            problem._intercept_in(program),
            problem.features,
            problem._target_size,
            problem._is_users_own,
        )
    if not isinstance(found := solve_conic(request, program, primal), ConicAnswer):
        cause = request.failure(statement, found)
        if found.claims_no_optimum:
            raise_if_impossible()
            is_infeasible = found.status.startswith("infeasible")
            finding = "leave no feasible point" if is_infeasible else "leave the objective no limit"
            cause += f" The {'edits' if program.edits else 'constraints'} seem to {finding}."
        else:
            cause += request.advice()
        raise request.refusal(None, cause)

    model = _read(program, found.rows)
    objective, values = float(program.cvxpy.value), model.predictor(problem.X)
    check = _with_errors(found.check, model, found.drift, objective)
    if problem._is_users_own and check.optimal:
        _require_decision_values(type(problem).__name__, found.stated_values, values)
    remarks = [*model.remarks, check.checks]
    if not largest(model.predictor.weights) > _NO_WEIGHT * largest(found.rows.multipliers):
        remarks.insert(0, "The optimum has w = 0, so every point gets the same prediction.")
    solution = EditedSolution(
        predictor=model.predictor,
        w=model.w,
        b=model.b,
        alpha=model.alpha,
        classes=model.classes,
        threshold=model.threshold,
        remarks=tuple(textwrap.fill(each, 96) for each in remarks),
        sample=problem._sample(values, model.edge),
        title=f"{problem!r}, edited" if program.edits else repr(problem),
        objective=objective,
        certificate=check,
        provenance=Provenance(request.solver, statement, found.status, raw=request.raw),
        unrounded={"w": model.w, "b": model.b},
        variables={name: _copied(each.value) for name, each in program.variables.items()},
        multipliers={name: _copied(each.dual_value) for name, each in program.constraints.items()},
    )
    if not (check.optimal or request.raw):
        raise request.refusal(solution, _cause(check))
    return solution


def _read(program: Program[Any], rows: RowsInW) -> EditedModel:
    try:
        model: EditedModel = program.problem._edited_model(program, rows)
    except KeyError as error:
        raise InputError(
            f"The {program.statement} of {type(program.problem).__name__} has no variable or "
            f"constraint named {error}, from which the predictor is read."
        ) from None
    return model


def _require_decision_values(name: str, stated: Floats, values: Floats) -> None:
    """Where a primal has w and b in a row for most points, those rows must hold f."""
    if 2 * len(stated) < len(values):
        return
    distances = KDTree(stated[:, None]).query(values[:, None])[0]
    if np.mean(distances <= _SAME_VALUE * largest(values)) < 0.25:
        raise InputError(
            f"The primal of {name} uses w and b in another way than self.features @ w + b, so its "
            "predictions would be wrong. Write + b, and change any features before they become X."
        )


def _with_errors(check: KKTCheck, model: EditedModel, drift: float, objective: float) -> KKTCheck:
    """The check was of the program's matrices. This takes it to the data and the kernel."""
    size, worth = max(abs(check.lower), abs(check.upper)) or 1.0, model.objective_error
    outside = max(check.lower - objective, objective - check.upper)
    rounding = max(
        check.residuals["rounding"], model.value_error, drift, max(worth, outside) / size
    )
    is_lost = check.optimal and not rounding <= RESIDUAL_TO_GAP * check.tol
    return dataclasses.replace(
        check,
        lower=check.lower - worth,
        upper=check.upper + worth,
        residuals={**check.residuals, "rounding": rounding},
        verdict="not certified" if is_lost else check.verdict,
    )


def _cause(check: KKTCheck) -> str:
    if check.residuals["rounding"] > RESIDUAL_TO_GAP * check.tol:
        return "Large terms cancel in it. Lower C or any degree, centre any targets, or loosen tol."
    cause = "Try another solver, or loosen tol."
    if max(check.relative_gap, check.largest_residual) <= check.tol:
        return f"Here feasibility and stationarity must hold to tol/1000, and do not. {cause}"
    return cause


def _copied(value: Any) -> Any:
    """A cone's multiplier is a list of arrays."""
    if isinstance(value, list):
        return [np.array(part) for part in value]
    return np.array(value)[()]
