"""`verify` for least squares."""

import dataclasses
from collections.abc import Iterator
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
from convexsvm.verification.report import Slip, Verification

_EARLY = Slip(
    "stopped early",
    "w is part of the way to the optimum, as when an iterative solver stops early or a direct one "
    "loses digits. The fit to other weights, or other data, would look the same.",
)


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
        diagnosis=Deferred(tuple if optimal else partial(_diagnose, model, w, b, tol)),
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


def _diagnose(
    model: LeastSquaresModel, w: Numbers, b: Numbers | None, tol: float
) -> tuple[Slip, ...]:
    for slip, other, other_b in _mends(model, b):
        if _appraise(other, w, other_b, tol, rigorous=False).certificate.optimal:
            return (slip,)
    given, start = (_appraise(model, *answer, tol, False) for answer in ((w, b), (0 * w, None)))
    is_on_the_way = given.certificate.verdict == "suboptimal" and given.objective < start.objective
    return (_EARLY,) if is_on_the_way else ()


def _mends(
    model: LeastSquaresModel, b: Numbers | None
) -> Iterator[tuple[Slip, LeastSquaresModel, Numbers | None]]:
    """Each usual slip, with the problem and the b for which w would then be optimal."""
    if b is not None and len(b):
        yield Slip("sign of b", "The sign of b is flipped. Here f = w·φ(x) + b."), model, -b
        yield Slip("wrong b", "w is right, but b is wrong. Was X centred for the fit?"), model, None
    if model.intercept:
        slip = Slip("no intercept", "The intercept was left out: this is the fit with b = 0.")
        yield slip, dataclasses.replace(model, intercept=False), None
    if model.ridge:
        n = len(model.t)
        for name, k in {"2λ": 2, "λ/2": 1 / 2, "nλ": n, "λ/n": 1 / n, "0": 0}.items():
            slip = Slip("factor in ridge", f"This is the fit with {name} in place of the ridge λ.")
            yield slip, dataclasses.replace(model, ridge=model.ridge * k), b
