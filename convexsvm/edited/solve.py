"""Solve an edited program's conic form, polish the answer, and check it."""

import dataclasses
import textwrap
from collections.abc import Callable, Iterator
from itertools import product
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from numpy.typing import NDArray

from convexsvm.arrays import Floats, largest
from convexsvm.certificate.conic_kkt import KKTCheck, check_kkt
from convexsvm.certificate.report import RESIDUAL_TO_GAP
from convexsvm.duality.conic import Cones, Conic, ConicPoint
from convexsvm.duality.predictor import Predictor
from convexsvm.edited.canonical import Canonical, ConicStatement
from convexsvm.edited.polish import polished
from convexsvm.program import Program
from convexsvm.solution import EditedSolution, Provenance
from convexsvm.solvers.cvxpy_solvers import Outcome, tightest
from convexsvm.solvers.request import Request

_SLACK = 1e-4  # how far inside a cone a point must be, relatively, for it to seem not to matter
_NO_WEIGHT = 1e-18  # relative to the multipliers


class EditedModel(NamedTuple):
    """The fields of an `EditedSolution` that its formulation supplies."""

    predictor: Predictor
    w: Floats | None
    b: float
    alpha: Floats | None = None
    classes: NDArray[Any] | None = None
    threshold: float = 0.0
    edge: float | None = None
    remarks: tuple[str, ...] = ()
    rounding: float = 0.0  # of its decision values, relative to them


def solve_edited(
    request: Request,
    program: Program[Any],
    read: Callable[[Program[Any]], EditedModel],
    raise_if_impossible: Callable[[], None],
) -> EditedSolution:
    canonical = Canonical(program.cvxpy)
    conic, columns, rows = canonical.conic.equilibrated()
    how = {"maximising": isinstance(program.cvxpy.objective, cp.Maximize), "raw": request.raw}
    best: tuple[KKTCheck, ConicPoint, Outcome] | None = None
    for outcome, point in _answers(request, canonical.conic, conic, columns, rows):
        if point is not None:
            check = check_kkt(conic, point, request.tol, **how)
            if best is None or check.optimal or _error(check) < _error(best[0]):
                best = check, point, outcome
            if check.optimal:
                break
    if best is None:
        cause = request.failure(f"edited {program.statement}", outcome)
        if outcome.claims_no_optimum:
            raise_if_impossible()
            is_infeasible = outcome.status.startswith("infeasible")
            finding = "leave no feasible point" if is_infeasible else "leave the objective no limit"
            cause += f" The edits seem to {finding}."
        raise request.refusal(None, cause)

    check, point, outcome = best
    canonical.unpack(columns * point.x, rows * point.z)
    model = read(program)
    if model.rounding > check.residuals["rounding"]:
        is_lost = check.optimal and not model.rounding <= RESIDUAL_TO_GAP * request.tol
        check = dataclasses.replace(
            check,
            residuals={**check.residuals, "rounding": model.rounding},
            verdict="not certified" if is_lost else check.verdict,
        )
    remarks = [*model.remarks, check.checks]
    if not largest(model.predictor.weights) > _NO_WEIGHT * largest(rows * point.z):
        remarks.insert(0, "The optimum has w = 0, so every point gets the same prediction.")
    solution = EditedSolution(
        **{
            name: value
            for name, value in model._asdict().items()
            if name not in ("edge", "remarks", "rounding")
        },
        remarks=tuple(textwrap.fill(each, 96) for each in remarks),
        sample=program.problem._sample(model.predictor(program.problem.X), model.edge),
        title=f"{program.problem!r}, edited",
        objective=float(program.cvxpy.value),
        certificate=check,
        provenance=Provenance(
            request.solver, f"edited {program.statement}", outcome.status, raw=request.raw
        ),
        unrounded={"w": model.w, "b": model.b},
        variables={name: _copied(each.value) for name, each in program.variables.items()},
        multipliers={name: _copied(each.dual_value) for name, each in program.constraints.items()},
    )
    if not (check.optimal or request.raw):
        cause = "Standardise the features, or loosen tol."
        if check.residuals["rounding"] > RESIDUAL_TO_GAP * request.tol:
            cause = "Large terms cancel in it. Centre and scale the data, lower C, or loosen tol."
        elif _error(check) <= request.tol:
            cause = f"Here stationarity must hold to tol/1000, and does not. {cause}"
        raise request.refusal(solution, cause)
    return solution


def _answers(
    request: Request, given: Conic, scaled: Conic, columns: Floats, rows: Floats
) -> Iterator[tuple[Outcome, ConicPoint | None]]:
    """Points of the scaled program, each computed only if those before it failed."""
    attempts = [(request, given)]
    if not request.raw:
        attempts.insert(0, (request, scaled))
    if given.cones and not request.raw:  # which only the solver can take to the last digits
        options = {**tightest(request.solver), **request.options}
        attempts[:0] = [(dataclasses.replace(request, options=options), c) for c in (scaled, given)]
    # Solvers do badly with a huge bound, which seldom binds. The check has every row.
    far, infinite = given.far_rows(1e8), given.far_rows(1e150)
    omissions = [infinite] if request.raw or (far == infinite).all() else [far, infinite]
    for omitted, (attempt, conic) in product(omissions, attempts):
        statement = ConicStatement(conic, omitted)
        outcome = attempt.run(statement, bounded=False)
        if not outcome.has_values or outcome.claims_no_optimum:
            yield outcome, None
            continue
        x, s, z = point = statement.point
        if conic is given:
            point = ConicPoint(x / columns, s * rows, z / rows)
        if not request.raw and all(_are_slack(cones, point.s) for cones in given.cones):
            yield from ((outcome, each) for each in polished(scaled, point, request.deadline))
        yield outcome, point


def _are_slack(cones: Cones, s: Floats) -> bool:
    with np.errstate(all="ignore"):
        return bool((cones.excess(s, dual=False) < -_SLACK * largest(s[cones.rows])).all())


def _error(check: KKTCheck) -> float:
    return max(check.relative_gap, check.largest_residual)


def _copied(value: Any) -> Any:
    """A cone's multiplier is a list of arrays."""
    if isinstance(value, list):
        return [np.array(part) for part in value]
    return np.array(value)[()]
