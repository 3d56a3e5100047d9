"""`verify` for a class from outside the package."""

import dataclasses
from typing import TYPE_CHECKING, Any

import numpy as np

from convexsvm.certificate.program_report import ProgramCertificate
from convexsvm.certificate.report import Certificate
from convexsvm.model import pipeline
from convexsvm.model.edits.verifying import verify_program
from convexsvm.model.subclasses.primal import checked_primal
from convexsvm.model.subclasses.solving import (
    no_form_error,
)
from convexsvm.numerics.arrays import Numbers
from convexsvm.numerics.deferred import Deferred
from convexsvm.solvers.budget import Deadline
from convexsvm.verification.report import Verification

if TYPE_CHECKING:
    from convexsvm.model.problem import AnyProblem


def verify_subclass(
    problem: "AnyProblem", alpha: object, b: Numbers | None, w: object, tol: float, rigorous: bool
) -> Verification:
    """By the form, if that has the primal's answer. It may have other optima too, so a w or a b
    that it passes is also tried in the primal.
    """
    if not problem.form_holds:
        if alpha is not None:
            raise no_form_error(problem, "Verifying alpha")
        return _verify_by_primal(problem, b, w, tol, rigorous)
    found = pipeline.verify(problem, alpha, b, w, tol, rigorous)
    if found.optimal and not (w is None and b is None):
        by_primal = _verify_by_primal(problem, b, w, tol)
        if not by_primal.optimal:
            return by_primal
    note = "The proof is about this class's form, which agrees with its primal in float64."
    return dataclasses.replace(found, notes=(*found.notes, note)) if rigorous else found


def _verify_by_primal(
    problem: "AnyProblem", b: Numbers | None, w: object, tol: float, rigorous: bool = False
) -> Verification:
    """By the primal and its derived dual, in the shape of any problem's report."""
    primal = checked_primal(problem, Deadline(), None)
    given: dict[str, Any] = {"w": w, "b": b if b is not None and len(b) else None}
    found = verify_program(primal, {k: v for k, v in given.items() if v is not None}, tol, rigorous)
    intercept, values = np.nan, np.full(problem.n_samples, np.nan)
    if isinstance(found, ProgramCertificate):
        for name, value in found.point.items():
            primal.variables[name].save_value(value)
        intercept = float(np.sum(problem.lowering().intercept_in(primal).value))
        values = problem.features @ found.point["w"] + intercept
    return Verification(
        **{each.name: getattr(found, each.name) for each in dataclasses.fields(Certificate)},
        title=repr(problem),
        b=intercept,
        decision_values=values,
        sample_gaps=np.zeros(problem.n_samples),
        weight_gap=found.upper - found.lower,
        w_distance=np.inf,
        decision_distance=np.inf,
        rigorous=rigorous,
        notes=(f"This w and b were judged by the class's own primal. {found.checks}",),
        diagnosis=Deferred(tuple),
    )
