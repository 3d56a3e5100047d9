"""From an approximate β to an exact point of the form, with its certificate."""

from typing import NamedTuple

import numpy as np

from convexsvm.arithmetic import COMPENSATED
from convexsvm.arrays import Floats, largest
from convexsvm.certificate.duality_gap import Assessment, assess
from convexsvm.certificate.intercept import intercept_intervals
from convexsvm.certificate.report import TOLERANCE_TOO_TIGHT
from convexsvm.duality.form import Form, Point
from convexsvm.solvers.active_set import ActiveSet
from convexsvm.solvers.budget import Budget, Deadline

_OPERATIONS = 2e12  # some minutes at the most


class Finish(NamedTuple):
    """`intervals` holds the optimal intercepts. `ray`, if any, is yet to be checked."""

    assessment: Assessment
    intervals: Floats
    ray: Floats | None
    converged: bool
    steps: int

    def cause(self, form: Form) -> str:
        """The likely reason why this point is not certified, and what to do about it."""
        if not self.converged:
            return (
                "The refinement ran out of steps, as it can when the solver's answer is far off. "
                "Standardise the features, or try another solver."
            )
        terms = largest(form.space.magnitudes @ np.abs(self.assessment.point.w))
        terms = max(terms, largest(self.assessment.point.beta) * form.space.largest_product)
        if form.may_be_unbounded and (self.ray is not None or terms > 1e4):
            return (
                "The classes come so close in feature space that float64 cannot measure the "
                "margin, if there is one. Use a finite C, a narrower kernel or scaled features."
            )
        if terms > 1e4:
            return (
                f"Terms as large as {terms:.0e} cancel in the decision values, and float64 loses "
                "the digits. Standardise the features, loosen tol, or lower C or any degree."
            )
        return TOLERANCE_TOO_TIGHT


def finish(form: Form, start: Floats, tol: float, deadline: Deadline) -> Finish:
    budget = Budget(500 + 20 * len(start), _OPERATIONS, deadline)
    method = ActiveSet(form, start, budget)
    converged = method.run()
    with np.errstate(over="ignore", invalid="ignore"):
        w = form.space.without_dust(method.w)
        assessment, intervals = _with_best_intercept(form, method.beta, w, tol)
    return Finish(assessment, intervals, method.ray, converged, budget.steps_taken)


def _with_best_intercept(
    form: Form, beta: Floats, w: Floats, tol: float
) -> tuple[Assessment, Floats]:
    intervals = intercept_intervals(form, form.space.values(w, COMPENSATED).value)
    ends = np.where(np.isfinite(intervals), intervals, intervals[:, ::-1])
    result = assess(form, Point(beta, w, ends.mean(axis=1)), tol)

    # At a huge C, missing the margin by one bit has a visible price. The predictor that the user
    # gets should not pay it, so it is moved just clear of the margin.
    certificate = result.certificate
    overpaid = result.primal_at_most - certificate.upper > tol / 10 * abs(certificate.upper)
    if certificate.optimal and overpaid and not form.may_be_unbounded:
        for factor in (1 + 2 * (certificate.stretch - 1), certificate.stretch):
            cleared = assess(form, Point(beta, factor * w, factor * result.point.b), tol)
            if cleared.certificate.optimal:
                return cleared, factor * intervals
    return result, intervals
