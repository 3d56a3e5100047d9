"""A candidate for the structured form, judged in as many digits as that takes."""

import dataclasses
from typing import NamedTuple

import numpy as np

from convexsvm.certificate.duality_gap import Assessment, assess
from convexsvm.certificate.intercept import mean_intercept
from convexsvm.certificate.report import FORGIVEN_MISS
from convexsvm.duality.form import Form, Point
from convexsvm.duality.model import Model
from convexsvm.duality.terms.vector import Vector
from convexsvm.errors import FloatRangeError
from convexsvm.features.base import Features
from convexsvm.features.sizes import has_explicit_features, is_small
from convexsvm.numerics.arithmetic import ROUNDOFF
from convexsvm.numerics.arrays import Floats, folded, largest, or_infinite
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
    """The model's form on its usual features, in float64."""
    return model.form(model.data.features())


def appraise(
    model: Model, candidate: Candidate, tol: float, *, rigorous: bool
) -> tuple[Form, Assessment]:
    """Assess a candidate in float64 where that decides it, and else or if `rigorous` in balls."""
    needs_balls = rigorous or model.data.input_exceeds_float64
    if not needs_balls and (decided := _in_floats(model, candidate, tol)):
        return decided
    return _in_balls(model, candidate, tol)


def _in_floats(model: Model, candidate: Candidate, tol: float) -> tuple[Form, Assessment] | None:
    """None if more bits can be had, and may change the verdict."""
    try:
        features = model.data.features()
    except FloatRangeError:
        require_moderate(model.data.X, "features")  # or no number of bits would help
        if model.data.has_more_digits:
            return None
        raise
    form = model.form(features)
    assessment = assess_candidate(form, candidate.in_floats(), tol)
    is_undecided = assessment.certificate.verdict == "not certified"
    if is_undecided and (tighter := _tighter_features(model, features)):
        form = model.form(tighter)
        assessment = assess_candidate(form, candidate.in_floats(), tol)
    if model.data.has_more_digits and _may_be_rounding(form, assessment, candidate):
        return None
    return form, assessment


def _in_balls(model: Model, candidate: Candidate, tol: float) -> tuple[Form, Assessment]:
    """With as many bits as it takes to make the rounding a millionth of `tol`."""
    exact = Candidate(*(None if part is None else fractions(part) for part in candidate))
    explicit = candidate.w is not None and has_explicit_features(model.data.kernel, model.data.X)
    for numbers in rising_precision(128):
        form, features = model.precise_form(numbers, explicit=explicit)
        assessment = assess_candidate(form, exact, tol)
        if _relative_rounding(form, assessment) <= tol * 1e-6 or not features.gains_from_bits:
            break
    return form, assessment


def _relative_rounding(form: Form, assessment: Assessment) -> float:
    """The largest allowance for rounding, in the decision values or in the gap."""
    errors, combined = assessment.f.error, form.space.combine(assessment.feasible)
    if combined.error.any():  # w was taken from the middle of this
        errors = errors + form.space.enclosed_values(combined).error
    sizes = np.maximum(np.abs(assessment.f.value), fraction(form.unit(assessment.point.b)))
    return max(largest(floats(errors / sizes)), _finite(assessment.certificate.rounding))


def _tighter_features(model: Model, features: Features) -> Features | None:
    """The same points with a smaller allowance for rounding, short of balls."""
    if finer := features.in_double_double():
        return finer
    is_held_already = is_small(model.data.kernel, model.data.X)
    return model.data.held_features if model.data.can_be_held and not is_held_already else None


def assess_candidate(form: Form, candidate: Candidate, tol: float) -> Assessment:
    """Assess a candidate that has a β. A missing w follows from β, and a missing b is the best."""
    beta, w, b = candidate
    assert beta is not None
    space = form.space
    with np.errstate(all="ignore"):
        is_beta_alone = w is None and b is None
        if is_beta_alone:
            assessment = _blaming_only_beta(assess(form, beta, None, None, tol))
            if assessment.certificate.verdict != "infeasible":
                return assessment
        if w is None:
            combined = space.uncentred(space.combine(beta).value, form.imbalance(beta).value.sum())
            w = form.penalty.weights_for(Vector.exactly(space, combined)).entries.value
        if b is not None:
            b = form.arithmetic.read(fractions(b) + form.offset(w))
        # A predictor that is given pays for every margin that it misses, except by its last digits.
        longest = np.inf if form.may_be_unbounded or is_beta_alone else 1 + min(FORGIVEN_MISS, tol)
        return assess(form, beta, w, b, tol, longest_stretch=longest)


def consequences(form: Form, assessment: Assessment, copies: int) -> Consequences:
    """Split the gap by row, and bound the errors in w and in f. Each row has `copies` terms."""
    _, w, b = assessment.point
    with np.errstate(all="ignore"):
        residuals = form.t - assessment.stretch * assessment.f.value
        gaps = floats(form.loss_term.gaps(residuals, assessment.feasible))
        in_w, in_f = _distances(form, assessment)
        factor, spare = nearest(form.factor), 1 + 1e3 * ROUNDOFF
        return Consequences(
            b=nearest(mean_intercept(b) - form.offset(w)),
            decision_values=floats(assessment.predictions(form, copies)),
            sample_gaps=or_infinite(factor * folded(gaps, copies)),
            weight_gap=factor * max(_finite(float_above(assessment.gap) - gaps.sum()), 0.0),
            w_distance=float(or_infinite(in_w * spare)),
            decision_distance=float(or_infinite(in_f * spare)),
        )


def _distances(form: Form, assessment: Assessment) -> tuple[float, float]:
    """Bound the distances of w, and of every decision value, from those of an optimum.

    With a strongly convex penalty, ½‖w − w*‖² is at most the gap. Each w·φⱼ is then within
    ‖w − w*‖‖φⱼ‖ of its optimal value. The best b for a w moves no further than the values do, and
    the candidate's b is as far again from that as it is.

    With any other penalty the gap says nothing of w. A squared loss is still strongly convex in f.
    """
    gap, f_error = float_above(assessment.gap), largest(floats(assessment.f.error))
    if not form.penalty.is_strongly_convex:
        d = floats(form.d[form.movable])
        return np.inf, np.sqrt(2 * gap * d.max()) + f_error if d.all() else np.inf

    in_w = np.sqrt(2 * gap)
    if assessment.stretch != 1:
        in_w += float_above(assessment.stretch - 1) * np.sqrt(float_above(assessment.squared_norm))
    in_w += assessment.distance
    in_values = in_w * np.sqrt(form.space.largest_product) + f_error
    if not len(b := assessment.point.b):
        return in_w, in_values
    low, high = assessment.intervals.T
    return in_w, 2 * in_values + largest(floats(b - np.clip(b, low, high)))


def _blaming_only_beta(assessment: Assessment) -> Assessment:
    """A feasible β whose classifier misses a hard margin is not infeasible, only not optimal."""
    certificate = assessment.certificate
    own = max(certificate.residuals["box"], certificate.residuals["balance"])
    if certificate.verdict == "infeasible" and own <= certificate.tol:
        certificate = dataclasses.replace(certificate, verdict="suboptimal")
    return assessment._replace(certificate=certificate)


def _may_be_rounding(form: Form, assessment: Assessment, candidate: Candidate) -> bool:
    """Whether rounding, of the candidate or in the kernel, may be why it is not optimal."""
    certificate, tol = assessment.certificate, assessment.certificate.tol
    if certificate.optimal:
        return False
    if certificate.verdict == "not certified" and certificate.rounding > tol / 10:
        return True
    noise = 1e3 * ROUNDOFF * largest_terms(form, assessment.point)
    if noise > tol and certificate.residuals["complementarity"] < noise:
        return True
    has_lost_digits = candidate.has_more_digits and any(
        part is not None and (part != floats(part)).any() for part in (candidate.beta, candidate.w)
    )
    return has_lost_digits and (len(form.t) <= _FEW_ROWS or noise > tol / 100)


def largest_terms(form: Form, point: Point) -> float:
    """Bound the sum of the sizes |βⱼ φᵢ·φⱼ| that make up a decision value, in the form's unit."""
    if not form.penalty.is_strongly_convex:  # the decision values then come from w alone
        return 0.0
    with np.errstate(over="ignore", invalid="ignore"):
        size = np.abs(floats(point.beta)).sum() * form.space.largest_product
        return float(size / form.unit(point.b))


def _finite(number: float) -> float:
    return float(number) if np.isfinite(number) else 0.0
