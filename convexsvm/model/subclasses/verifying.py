"""`verify` for a class from outside the package."""

import dataclasses
from typing import TYPE_CHECKING

import numpy as np

from convexsvm.certificate.report import Verdict
from convexsvm.errors import NotCertifiedError
from convexsvm.model import pipeline
from convexsvm.model.subclasses.solving import (
    NoOptimumError,
    bounds_meet,
    no_form_error,
    solve_held,
)
from convexsvm.numerics.arrays import Numbers
from convexsvm.numerics.deferred import Deferred
from convexsvm.numerics.rationals import floats
from convexsvm.solvers.options import Options
from convexsvm.verification.candidate import read_numbers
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
        if alpha is not None or rigorous:
            raise no_form_error(problem, "rigorous=True" if rigorous else "Verifying alpha")
        return _verify_by_primal(problem, b, w, tol)
    found = pipeline.verify(problem, alpha, b, w, tol, rigorous)
    if found.optimal and not (w is None and b is None):
        by_primal = _verify_by_primal(problem, b, w, tol)
        if not by_primal.optimal:
            return by_primal
    note = "The proof is about this class's form, which agrees with its primal in float64."
    return dataclasses.replace(found, notes=(*found.notes, note)) if rigorous else found


def _verify_by_primal(
    problem: "AnyProblem", b: Numbers | None, w: object, tol: float
) -> Verification:
    """The best that the primal can do with this w and b, against the best that it can do at all."""
    weights = read_numbers(
        w, "w", problem.features.shape[1], "one for each column of problem.features"
    )
    given = None if weights is None else floats(weights), None if b is None else float(b.sum())
    options, best = Options(), problem.solve()
    lower, upper, gap = best.certificate.lower, np.inf, np.inf
    held, values = None, np.full(problem.n_samples, np.nan)
    verdict: Verdict
    for slack in (0, tol):  # an answer may miss a hard constraint by its tolerance
        try:
            held = solve_held(problem, options, *given, slack)
        except NotCertifiedError as error:
            verdict = "infeasible" if isinstance(error, NoOptimumError) else "not certified"
        else:
            ends = [
                end
                for each in (best, held)
                for end in (each.certificate.lower, each.certificate.upper)
            ]
            lower, upper, values = min(ends), max(ends), held.sample.values
            gap = (upper - lower) / (max(abs(upper), abs(lower)) or 1.0)
            verdict = "optimal" if bounds_meet(best, held, tol) else "suboptimal"
            break
    return Verification(
        lower=lower,
        upper=upper,
        relative_gap=gap,
        residuals=(held or best).certificate.residuals,
        tol=tol,
        verdict=verdict,
        rounding=best.certificate.rounding,
        title=repr(problem),
        b=np.nan if held is None else held.b,
        decision_values=values,
        sample_gaps=np.zeros(problem.n_samples),
        weight_gap=upper - lower,
        w_distance=np.inf,
        decision_distance=np.inf,
        rigorous=False,
        notes=(
            "This w and b were held fixed in the class's own primal. The bounds are estimates.",
        ),
        diagnosis=Deferred(tuple),
    )
