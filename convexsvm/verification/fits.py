"""`verify` for least squares."""

from functools import partial

import numpy as np

from convexsvm.advice import Argument, Message
from convexsvm.certificate.orthogonality import (
    Fit,
    assess_fit,
    assess_precise_fit,
    needs_given_digits,
)
from convexsvm.duality.least_squares import PRECISE_FIT_LIMITS, LeastSquaresModel
from convexsvm.errors import InputError
from convexsvm.numerics.arithmetic import ROUNDOFF
from convexsvm.numerics.arrays import Numbers, largest, or_infinite
from convexsvm.numerics.deferred import Deferred
from convexsvm.numerics.number_systems import Exactness
from convexsvm.numerics.rationals import ZERO, floats, fraction, fractions, nearest
from convexsvm.verification.fit_slips import diagnose
from convexsvm.verification.report import Verification, no_slips


def verify_fit(
    model: LeastSquaresModel, title: str, w: Numbers, b: Numbers | None, tol: float, rigorous: bool
) -> Verification:
    """The verdict on a fit. b is the best for w, unless it is given."""
    if rigorous and not model.fits_precisely:
        raise InputError(
            Message(
                Argument("rigorous", True), f" is limited to {PRECISE_FIT_LIMITS}. Leave it out."
            )
        )
    notes = []
    if rigorous and model.basis.exactness == Exactness.FLOATS:
        notes.append(f"The proof takes the float64 values of {model.basis!r} as the data.")

    fit = _appraise(model, w, b, tol, rigorous)
    if rigorous and fit.numbers is None:
        notes.append("No number of bits proved the design's rank, so the bounds are no proof.")
    counted = model.weights[model.weights > 0]
    with np.errstate(over="ignore", invalid="ignore"):
        f = floats(fit.residual) + model.t
        gaps = or_infinite(model.weights * fit.fit_errors.value**2)
        in_f = np.sqrt(fit.excess / counted.min()) + 2 * ROUNDOFF * largest([f, model.t])
        in_w, in_f = or_infinite([fit.w_distance, in_f])
        rest = np.nan_to_num(fit.excess - gaps.sum(), posinf=0, neginf=0)
    optimal = fit.certificate.optimal
    return Verification(
        **vars(fit.certificate),
        title=title,
        b=nearest(fit.intercept) if abs(fit.b) < np.inf else np.nan,
        decision_values=f,
        sample_gaps=gaps,
        weight_gap=max(float(rest), 0.0),
        w_distance=float(in_w),
        decision_distance=float(in_f),
        rigorous=rigorous and fit.numbers is not None,
        notes=tuple(notes),
        diagnosis=Deferred(
            no_slips
            if optimal
            else partial(diagnose, partial(_appraise, tol=tol, rigorous=False), model, w, b)
        ),
    )


def _appraise(
    model: LeastSquaresModel, w: Numbers, b: Numbers | None, tol: float, rigorous: bool
) -> Fit:
    """Assess a fit in float64 where that decides it, and else or if `rigorous` in more bits."""
    design, rounded = model.design(), floats(w)
    with np.errstate(all="ignore"):
        if b is None:
            centred_b = design.best_intercept(rounded)
        else:
            centred_b = nearest(fraction(b.sum()) + design.offset(rounded))
        fit = assess_fit(model, design, rounded, centred_b, tol)
    verdict = fit.certificate.verdict
    may_be_rounding = verdict == "not certified" or (verdict != "optimal" and w.dtype == object)
    if not (
        rigorous or needs_given_digits(model, fit) or (may_be_rounding and model.has_more_digits)
    ):
        return fit
    if precise := _in_more_bits(model, w, b, tol):
        return precise
    if design.has_clear_rank:
        return fit
    return assess_fit(model, model.design(last_resort=True), rounded, centred_b, tol)


def _in_more_bits(
    model: LeastSquaresModel, w: Numbers, b: Numbers | None, tol: float
) -> Fit | None:
    """None if no number of bits proves the rank of the design."""
    exact_b = None if model.intercept else ZERO
    if b is not None:
        exact_b = fraction(b.sum())
    fit = None
    for numbers in model.number_systems():
        try:
            fit = assess_precise_fit(
                model, model.precise_design(numbers), fractions(w), exact_b, tol
            )
        except ZeroDivisionError:
            continue
        if fit.certificate.rounding <= tol * 1e-6:
            break
    return fit
