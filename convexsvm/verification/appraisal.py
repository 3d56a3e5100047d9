"""A candidate for the structured form, judged in as many digits as that takes."""

import dataclasses
from typing import NamedTuple

import numpy as np

from convexsvm.certificate.duality_gap import Assessment, assess
from convexsvm.certificate.intercept import mean_intercept
from convexsvm.certificate.report import FORGIVEN_MISS
from convexsvm.duality.form import Form, Point
from convexsvm.duality.model import Model
from convexsvm.errors import FloatRangeError
from convexsvm.features.base import Features
from convexsvm.features.sizes import has_explicit_features, is_small
from convexsvm.numerics.arithmetic import ROUNDOFF
from convexsvm.numerics.arrays import Floats, Numbers, folded, largest, or_infinite
from convexsvm.numerics.limits import require_moderate
from convexsvm.numerics.number_systems import rising_precision
from convexsvm.numerics.rationals import float_above, floats, fraction, fractions, nearest
from convexsvm.verification.candidate import Candidate

_FEW_ROWS = 5_000


class Consequences(NamedTuple):
    """The fields of a `Verification` that follow from the gap."""

    b: float
    decision_values: Floats
    sample_gaps: Floats
    weight_gap: float
    w_distance: float
    decision_distance: float


def float_form(model: Model) -> Form:
    return model.form(model.data.features())


def appraise(
    model: Model, candidate: Candidate, tol: float, *, rigorous: bool
) -> tuple[Form, Assessment]:
    """In float64 where that decides it, and otherwise or if `rigorous` in balls."""
    if not (rigorous or model.data.input_exceeds_float64):
        try:
            embedding = model.data.features()
        except FloatRangeError:
            require_moderate(model.data.X, "features")  # or no number of bits would help
            if not model.data.has_more_digits:
                raise
        else:
            form = model.form(embedding)
            assessment = assess_candidate(form, candidate.in_floats(), tol)
            is_undecided = assessment.certificate.verdict == "not certified"
            if is_undecided and (space := _tighter_space(model, embedding)):
                form = model.form(space)
                assessment = assess_candidate(form, candidate.in_floats(), tol)
            if not (model.data.has_more_digits and _is_in_doubt(form, assessment, candidate)):
                return form, assessment

    exact = Candidate(*(None if part is None else fractions(part) for part in candidate))
    explicit = candidate.w is not None and has_explicit_features(model.data.kernel, model.data.X)
    for numbers in rising_precision(128):
        form, space = model.precise_form(numbers, explicit=explicit)
        assessment = assess_candidate(form, exact, tol)
        doubt, combined = assessment.f.error, space.combine(assessment.feasible)
        if combined.error.any():  # w was taken from the middle of this
            doubt = doubt + space.enclosed_values(combined).error
        sizes = np.maximum(np.abs(assessment.f.value), fraction(form.unit(assessment.point.b)))
        blur = max(largest(floats(doubt / sizes)), _finite(assessment.certificate.rounding))
        if blur <= tol * 1e-6 or not space.gains_from_bits:
            break
    return form, assessment


def _tighter_space(model: Model, embedding: Features) -> Features | None:
    if finer := embedding.in_double_double():
        return finer
    is_held_already = is_small(model.data.kernel, model.data.X)
    return model.data.held_features if model.data.can_be_held and not is_held_already else None


def assess_candidate(form: Form, candidate: Candidate, tol: float) -> Assessment:
    """`candidate.beta` must be there."""
    beta, w, b = candidate
    assert beta is not None
    space = form.space
    with np.errstate(all="ignore"):
        alone = w is None and b is None
        if alone:
            assessment = _blaming_only_beta(assess(form, beta, None, None, tol))
            if assessment.certificate.verdict != "infeasible":
                return assessment
        if w is None:
            w = space.uncentred(space.combine(beta).value, form.imbalance(beta).value.sum())
        if b is not None:
            b = form.arithmetic.read(fractions(b) + form.offset(w))
        # A predictor that is given pays for every margin that it misses, except by its last digits.
        longest = np.inf if form.may_be_unbounded or alone else 1 + min(FORGIVEN_MISS, tol)
        return assess(form, beta, w, b, tol, longest_stretch=longest)


def sample_gaps(form: Form, beta: Numbers, f: Numbers) -> Numbers:
    """ℓ(r) − βr + ½dβ², with r = t − f. It is 0 where a term meets its KKT condition."""
    r = form.t - f
    loss = form.loss(r)
    finite = loss < np.inf
    gaps = np.where(finite, loss, 0) - beta * (r - form.d * beta / 2)
    return np.where(finite, np.maximum(gaps, 0), np.inf)


def consequences(form: Form, assessment: Assessment, copies: int) -> Consequences:
    """P is 1-strongly convex in w, so ½‖w − w*‖² is at most the gap.

    Each w·φⱼ is then within ‖w − w*‖‖φⱼ‖ of its optimal value. The best b for a w moves no
    further than the values do, and the candidate's b is as far again from that as it is.

    The penalty ‖w‖₁ is not strongly convex. A squared loss still is, in f.
    """
    (_, w, b), stretch = assessment.point, assessment.stretch
    with np.errstate(all="ignore"):
        gaps = floats(sample_gaps(form, assessment.feasible, stretch * assessment.f.value))
        gap = float_above(assessment.gap)
        length = np.sqrt(float_above(assessment.squared_norm))
        in_w = np.sqrt(2 * gap) + (float_above(stretch - 1) * length if stretch != 1 else 0)
        in_w += assessment.distance
        doubt = largest(floats(assessment.f.error))
        in_values = in_w * np.sqrt(form.space.largest_product) + doubt
        low, high = assessment.intervals.T
        in_f = in_values * (1 + bool(len(b))) + largest(floats(b - np.clip(b, low, high)))
        if form.l1:
            d = floats(form.d[form.movable])
            in_w, in_f = np.inf, np.sqrt(2 * gap * d.max()) + doubt if d.all() else np.inf
        factor, spare = nearest(form.factor), 1 + 1e3 * ROUNDOFF
        return Consequences(
            b=nearest(mean_intercept(b) - form.offset(w)),
            decision_values=floats(assessment.predictions(form, copies)),
            sample_gaps=or_infinite(factor * folded(gaps, copies)),
            weight_gap=factor * max(_finite(gap - gaps.sum()), 0.0),
            w_distance=float(or_infinite(in_w * spare)),
            decision_distance=float(or_infinite(in_f * spare)),
        )


def _blaming_only_beta(assessment: Assessment) -> Assessment:
    """A feasible β whose classifier misses a hard margin is not infeasible, only not optimal."""
    certificate = assessment.certificate
    own = max(certificate.residuals["box"], certificate.residuals["balance"])
    if certificate.verdict == "infeasible" and own <= certificate.tol:
        certificate = dataclasses.replace(certificate, verdict="suboptimal")
    return assessment._replace(certificate=certificate)


def _is_in_doubt(form: Form, assessment: Assessment, candidate: Candidate) -> bool:
    """Whether rounding, of the candidate or in the kernel, may be why it is not optimal."""
    certificate = assessment.certificate
    if certificate.optimal:
        return False
    lost = candidate.has_more_digits and any(
        part is not None and (part != floats(part)).any() for part in candidate[:2]
    )
    noise = 1e3 * ROUNDOFF * largest_terms(form, assessment.point)
    drowned = certificate.residuals["complementarity"] < noise > certificate.tol
    blurred = certificate.verdict == "not certified" and certificate.rounding > certificate.tol / 10
    return bool(
        blurred or drowned or (lost and (len(form.t) <= _FEW_ROWS or noise > certificate.tol / 100))
    )


def largest_terms(form: Form, point: Point) -> float:
    """Of those that make up the decision values, in the form's unit."""
    if form.l1:  # where they come from w alone
        return 0.0
    with np.errstate(over="ignore", invalid="ignore"):
        size = np.abs(floats(point.beta)).sum() * form.space.largest_product
        return float(size / form.unit(point.b))


def _finite(number: float) -> float:
    return float(number) if np.isfinite(number) else 0.0
