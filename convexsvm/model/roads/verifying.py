"""`verify` for a primal that has no plain form."""

import dataclasses
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike

from convexsvm.certificate.program_report import ProgramCertificate
from convexsvm.certificate.report import Certificate
from convexsvm.features.gram_factor import expansion
from convexsvm.features.predictor import ExpansionPredictor, FeaturePredictor, Predictor
from convexsvm.model.edits.verifying import read_parts, verify_program
from convexsvm.model.solutions.base import sample_of
from convexsvm.model.solutions.stated import ColumnPredictors
from convexsvm.model.subclasses.primal import require_meaning
from convexsvm.numerics.arrays import Floats
from convexsvm.numerics.deferred import Deferred
from convexsvm.numerics.rationals import floats
from convexsvm.verification.report import Verification, no_slips

if TYPE_CHECKING:
    from convexsvm.model.problem import AnyProblem
    from convexsvm.model.program import AnyProgram


def verify_primal(
    primal: "AnyProgram", alpha: object, b: ArrayLike | None, w: object, tol: float, rigorous: bool
) -> Verification:
    """By the primal and its derived dual, in the shape of any problem's report."""
    problem = primal.problem
    require_meaning(primal)
    given: dict[str, Any] = {"alpha": alpha, "w": w, "b": b}
    given = {name: part for name, part in given.items() if part is not None}
    found = verify_program(primal, given, tol, rigorous)
    outputs = primal.variables["w"].shape[1:]
    intercept, values = np.full(outputs, np.nan), np.full((problem.n_samples, *outputs), np.nan)
    weights, predictor = None, None
    if isinstance(found, ProgramCertificate):
        # Its `point` was moved to make it feasible, and the report is on the answer as it came.
        own, _ = read_parts(primal, given)
        point = {**found.point, **{name: floats(value) for name, value in own.items()}}
        for name, value in point.items():
            primal.variables[name].save_value(value)
        intercept = np.resize(problem.intercept_in(primal.variables).value, outputs)
        values = problem.features @ point["w"] + intercept
        weights = point["w"] if problem.has_explicit_features else None
        predictor = _predictor(problem, point["w"], intercept)
    elif found.optimal:  # a KKT check, whose estimates a `Verification` would show as bounds
        found = dataclasses.replace(found, lower=-np.inf, upper=np.inf, relative_gap=np.inf)
        found = dataclasses.replace(found, verdict="not certified")
    return Verification(
        **{each.name: getattr(found, each.name) for each in dataclasses.fields(Certificate)},
        title=repr(problem),
        b=intercept if outputs else float(intercept),
        decision_values=values,
        sample_gaps=np.zeros(problem.n_samples),
        weight_gap=found.upper - found.lower,
        w_distance=np.inf,
        decision_distance=np.inf,
        rigorous=rigorous,
        notes=(f"This answer was judged by the primal and its derived dual. {found.checks}",),
        diagnosis=Deferred(no_slips),
        w=weights,
        is_maximised=isinstance(primal.cvxpy.objective, cp.Maximize),
        predictor=predictor,
    )


def with_problem(
    found: Verification, problem: "AnyProblem", answer: Mapping[str, object]
) -> Verification:
    """The verification, with what only the problem and the caller know."""
    given = tuple(name for name, part in answer.items() if part is not None)
    if found.predictor is not None:
        f, values = problem.finished_function(found.predictor, found.decision_values)
        if f is not found.predictor:  # the table then takes the slacks from this f
            found = dataclasses.replace(found, predictor=f, decision_values=values, slack=None)
    return dataclasses.replace(
        found,
        problem=problem,
        given=given,
        sample=sample_of(problem, found.decision_values, found.edge),
        classes=getattr(problem, "classes", None),
    )


def _predictor(problem: Any, w: Floats, b: Floats) -> Predictor:
    """w·φ(x) + b, for a w in the coordinates of `problem.features`."""
    if w.ndim > 1:
        return ColumnPredictors.of(
            [_predictor(problem, *pair) for pair in zip(w.T, b, strict=True)]
        )
    columns, kernel = problem.columns, problem.feature_kernel
    if problem.has_explicit_features:
        return FeaturePredictor(columns, kernel, w, float(b), 0 * w)
    stated = problem.stated_features
    coefficients = expansion(stated.factor.matrix, w)
    points = kernel.reference_points(stated.all_points, np.arange(len(coefficients)))
    return ExpansionPredictor(columns, kernel, coefficients, float(b), points)
