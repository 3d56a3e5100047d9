"""From an approximate β to an exact point of the form, with its certificate."""

import dataclasses
from typing import NamedTuple

import numpy as np

from convexsvm.certificate.duality_gap import Assessment, assess
from convexsvm.certificate.report import FORGIVEN_MISS, RESIDUAL_TO_GAP, TOLERANCE_TOO_TIGHT
from convexsvm.duality.form import Form
from convexsvm.features.base import Features
from convexsvm.numerics.arrays import Floats, largest
from convexsvm.solvers.active_set.method import ActiveSet
from convexsvm.solvers.active_set.start import filled
from convexsvm.solvers.budget import Budget, Deadline

_OPERATIONS = 2e12  # some minutes at the most


class Finish(NamedTuple):
    """`ray`, if any, is yet to be checked."""

    assessment: Assessment
    ray: Floats | None
    converged: bool
    steps: int

    def cause(self, form: Form) -> str:
        """The likely reason why this point is not certified, and what to do about it."""
        if not self.converged:
            return (
                "The refinement ran out of steps, as it can when the solver's answer is far off. "
                "Try another solver."
            )
        terms = largest(form.space.sizes(np.abs(self.assessment.point.w)))
        terms = max(terms, largest(self.assessment.point.beta) * form.space.largest_product)
        terms /= form.unit(self.assessment.point.b)
        if form.may_be_unbounded and (self.ray is not None or terms > 1e4):
            return (
                "The classes come so close in feature space that float64 cannot measure the "
                "margin, if there is one. Use a finite C or a narrower kernel."
            )
        if terms > 1e4 and form.sums.any() and not form.target_size:
            return (
                f"The margin is {1 / terms:.0e} of the terms that make it up, and float64 loses "
                "the digits. Use a larger nu or a smaller mu, or loosen tol."
            )
        if terms > 1e4:
            return (
                f"Terms as large as {terms:.0e} cancel in the decision values, and float64 loses "
                "the digits. Loosen tol, or lower C or any degree."
            )
        return TOLERANCE_TOO_TIGHT


def finish(
    form: Form, start: Floats, tol: float, deadline: Deadline, operations: float = _OPERATIONS
) -> Finish:
    budget = Budget.for_terms(len(start), deadline, operations=operations)
    method = ActiveSet(form, filled(form, start), budget)
    converged = method.run()
    with np.errstate(over="ignore", invalid="ignore"):
        assessment = assess_answer(form, method.beta, method.w, tol)
    return Finish(assessment, method.ray, converged, budget.steps_taken)


def extended_form(form: Form, embedding: Features, assessment: Assessment) -> Form | None:
    """The form in double-double arithmetic, if the allowance for rounding may be all that is amiss.

    The predictor stays in float64, and so its own noise must be within the limit on the residuals.
    """
    certificate, space = assessment.certificate, form.space
    if certificate.optimal or space.is_explicit:
        return None
    unit, limit = form.unit(assessment.point.b), RESIDUAL_TO_GAP * certificate.tol
    is_near = certificate.largest_residual <= limit + 10 * largest(assessment.f.error) / unit
    if not (is_near and largest(space.noise(assessment.point.w)) <= limit * unit):
        return None
    finer = embedding.in_double_double()
    return None if finer is None else dataclasses.replace(form, space=finer)


def with_more_digits(form: Form, embedding: Features, assessment: Assessment) -> Assessment:
    """The same point, judged in double-double arithmetic if float64 does not certify it."""
    if (finer := extended_form(form, embedding, assessment)) is None:
        return assessment
    beta, w, _ = assessment.point
    return assess_answer(finer, beta, w, assessment.certificate.tol)


def misses_the_margin(form: Form, assessment: Assessment) -> bool:
    """Whether the upper bound holds only for a stretch of this predictor, not for itself."""
    return _overpays(form, assessment) and assessment.certificate.stretch > 1 + FORGIVEN_MISS


def _overpays(form: Form, assessment: Assessment) -> bool:
    """Whether the predictor, taken as it is, leaves a gap that a stretch of it does not."""
    certificate = assessment.certificate
    own_gap = assessment.primal_at_most - certificate.lower
    is_priced = form.is_margin and not form.may_be_unbounded
    return is_priced and own_gap > certificate.tol * abs(certificate.upper)


def assess_answer(form: Form, beta: Floats, w: Floats, tol: float) -> Assessment:
    """At a huge C, missing the margin by one bit has a price that the predictor should not pay."""
    w = form.space.without_rounding_errors(w)
    result = assess(form, beta, w, None, tol)
    stretch = result.certificate.stretch
    if result.certificate.optimal and _overpays(form, result):
        for factor in (1 + 2 * (stretch - 1), stretch):
            new_beta, new_w = beta, factor * w
            if not form.space.is_explicit:  # w's coefficients are the α that the user gets
                new_beta = new_w = np.clip(new_w, form.lo, form.hi)
            cleared = assess(form, new_beta, new_w, factor * result.point.b, tol)
            if cleared.certificate.optimal:
                return cleared._replace(intervals=factor * result.intervals)
    return result
