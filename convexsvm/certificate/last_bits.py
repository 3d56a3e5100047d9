"""An answer's last bits: whether they alone keep it from being certified, and mending them."""

import dataclasses

import numpy as np

from convexsvm.certificate.duality_gap import Assessment, assess
from convexsvm.certificate.report import FORGIVEN_MISS, RESIDUAL_TO_GAP
from convexsvm.duality.form import Form
from convexsvm.numerics.arrays import Floats, largest


def gains_from_double_double(form: Form, assessment: Assessment) -> bool:
    """Whether the allowance for the rounding of K may be all that is amiss.

    The predictor stays in float64, and so its own noise must be within the limit on the residuals.
    """
    certificate, space = assessment.certificate, form.space
    if certificate.optimal or space.is_explicit:
        return False
    unit, limit = form.unit(assessment.point.b), RESIDUAL_TO_GAP * certificate.tol
    is_near = certificate.largest_residual <= limit + 10 * largest(assessment.f.error) / unit
    return is_near and largest(space.noise(assessment.point.w)) <= limit * unit


def extended_form(form: Form, assessment: Assessment) -> Form | None:
    """The form in double-double arithmetic, if that can be had and may certify the answer."""
    finer = form.space.in_double_double() if gains_from_double_double(form, assessment) else None
    return None if finer is None else dataclasses.replace(form, space=finer)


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
