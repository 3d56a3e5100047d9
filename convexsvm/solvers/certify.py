"""Holding a solver's answer against its model, on the data themselves.

Each kind of model has its own mathematics, which is in `certificate/`. This picks it, tidies the
answer's last bits, and raises where the answer proves that there is no optimum of use.
"""

from dataclasses import replace
from functools import singledispatch

import numpy as np

from convexsvm.certificate.composite.assessment import (
    CompositeAssessment,
    assess_composite,
    tighter_features,
)
from convexsvm.certificate.composite.exact_zeros import with_exact_zeros
from convexsvm.certificate.composite.in_balls import assess_in_balls
from convexsvm.certificate.conic_kkt import is_to_last_digits
from convexsvm.certificate.duality_gap import Assessment, assess
from convexsvm.certificate.last_bits import assess_answer, extended_form
from convexsvm.certificate.orthogonality import assess_fit
from convexsvm.certificate.report import RESIDUAL_TO_GAP, Certificate
from convexsvm.certificate.zero_weights import without_noise
from convexsvm.duality.composite import CompositeModel
from convexsvm.duality.conic import ConicModel
from convexsvm.duality.form import Form
from convexsvm.duality.least_squares import LeastSquaresModel
from convexsvm.duality.model import Model, carried_over
from convexsvm.features.base import Features
from convexsvm.features.precise import PreciseFeatures
from convexsvm.features.streamed import StreamedFeatures
from convexsvm.numerics.arrays import Numbers, folded
from convexsvm.numerics.number_systems import Balls
from convexsvm.numerics.rationals import fractions
from convexsvm.solvers.base import Answer, AnyModel, CompositeAnswer, DualAnswer, GaveUp
from convexsvm.solvers.conic.solvers import ConicAnswer, assess_conic
from convexsvm.solvers.least_squares import FitAnswer
from convexsvm.solvers.options import Options
from convexsvm.solvers.results import AnyResult, Result
from convexsvm.solvers.separability import raise_if_unbounded, raise_if_zero_margin

_GIVEN_BITS = 256


def check_before_solving(model: AnyModel, options: Options) -> None:
    """Raise if a glance at the data shows that there is no optimum."""
    if isinstance(model, Model):
        raise_if_unbounded(model, model.bare_form, None, options.deadline)


def restarted(model: AnyModel, answer: Answer) -> Answer:
    """An answer as a start for this model. A ν-SVR and its tube of width 0 share only α."""
    if not (isinstance(model, Model) and isinstance(answer, DualAnswer)):
        return answer
    if len(answer.form.sums) == len(model.bare_form.sums):
        return answer
    return DualAnswer(model.bare_form, model.beta_of(folded(answer.beta, model.data.copies)))


def certify_iterate(model: AnyModel, iterate: Answer, tol: float) -> Certificate:
    """The certificate of a point on a solver's way, which is not tidied first."""
    if isinstance(iterate, DualAnswer):
        form = replace(iterate.form, space=_apart(iterate.form.space))
        return assess(form, iterate.beta, iterate.w, None, tol).certificate
    assert isinstance(model, CompositeModel)
    assert isinstance(iterate, CompositeAnswer)
    return assess_composite(model.terms, _apart(iterate.space), iterate.point, tol).certificate


def _apart(space: Features) -> Features:
    """The same features, but the solver will not find our products with K ready for it."""
    return space.without_products() if isinstance(space, StreamedFeatures) else space


@singledispatch
def certify(model: AnyModel, answer: Answer, options: Options) -> AnyResult | None:
    """The answer with its certificate, or None if it is of no use."""
    raise NotImplementedError(type(model))


@certify.register
def _certify_dual(model: Model, answer: DualAnswer, options: Options) -> AnyResult | None:
    form = answer.form
    if answer.ray is not None:
        raise_if_unbounded(model, form, answer.ray, options.deadline)
    if answer.claimed is not None:
        assessment = _assess_untouched(answer, options.tol)
    elif form.space.is_precise:
        assessment = _assess_precise(answer, options.tol)
    else:
        form, assessment = _assess_floats(model, answer, options.tol)
        raise_if_zero_margin(model, form, assessment, options.deadline)
        if form.l1 and assessment.certificate.optimal and model.needs_given_digits:
            form, assessment = _on_given_digits(model, assessment)

    is_optimal = assessment.certificate.optimal
    if answer.only_if_certified and not is_optimal:
        return None
    return Result(
        replace(answer, form=form, beta=assessment.feasible),
        assessment,
        is_final=is_optimal,
        is_certified=is_optimal and (form.space.is_precise or not model.needs_given_digits),
        error=assessment.certificate.relative_gap,
        notes=form.space.notes,
    )


def _assess_untouched(answer: DualAnswer, tol: float) -> Assessment:
    form, w = answer.form, _vector(answer)
    b = np.asarray(answer.b) + float(form.offset(w))
    return assess(form, answer.beta, w, b, tol, claimed=answer.claimed)


def _assess_precise(answer: DualAnswer, tol: float) -> Assessment:
    assessment = assess(answer.form, answer.beta, answer.w, None, tol)
    if not 1e-300 < abs(assessment.dual_value or 1) < 1e300:
        raise GaveUp("The optimum is beyond the range of floats. Scale the features or C.")
    return assessment


def _assess_floats(model: Model, answer: DualAnswer, tol: float) -> tuple[Form, Assessment]:
    """Where only the allowance for rounding is in the way, tighter features get a second look."""
    form, w = answer.form, _vector(answer)
    assessment = assess_answer(form, answer.beta, w, tol)
    is_undecided = assessment.certificate.verdict == "not certified"
    if is_undecided and form.space.is_large and not form.penalty.is_euclidean:
        form = model.held_form()
        assessment = assess_answer(form, answer.beta, w, tol)
    elif not form.space.is_large and (finer := extended_form(form, assessment)):
        assessment = assess_answer(finer, assessment.point.beta, assessment.point.w, tol)
    return form, without_noise(form, assessment)


def _on_given_digits(model: Model, in_floats: Assessment) -> tuple[Form, Assessment]:
    """‖w‖₁ has no solver in more bits, but its answer can be held against the inputs as given."""
    form, _ = model.precise_form(Balls(_GIVEN_BITS), explicit=True)
    beta, w, _ = in_floats.point
    tol = in_floats.certificate.tol
    return form, assess(form, carried_over(beta, form), fractions(w), None, tol)


def _vector(answer: DualAnswer) -> Numbers:
    return answer.form.space.combine(answer.beta).value if answer.w is None else answer.w


@certify.register
def _certify_composite(
    model: CompositeModel, answer: CompositeAnswer, options: Options
) -> AnyResult | None:
    space = answer.space
    assessment = (
        assess_in_balls(model.terms, space, answer.point, options.tol)
        if isinstance(space, PreciseFeatures)
        else _assess_composite_in_floats(model, answer, options)
    )
    certificate = assessment.certificate
    is_on_given_digits = space.is_precise or not model.data.input_exceeds_float64
    if answer.only_if_certified and not certificate.optimal:
        return None
    return Result(
        replace(answer, point=assessment.point),
        assessment,
        is_final=certificate.optimal,
        is_certified=certificate.optimal and is_on_given_digits,
        error=max(certificate.relative_gap, certificate.largest_residual / RESIDUAL_TO_GAP),
        notes=space.notes,
    )


def _assess_composite_in_floats(
    model: CompositeModel, answer: CompositeAnswer, options: Options
) -> CompositeAssessment:
    """The point with exact zeros, unless only the one without them is certified."""
    tidied = with_exact_zeros(model.terms, answer.space, answer.point)
    if tidied is not None:
        assessment = _with_second_look(model, replace(answer, point=tidied), options)
        if assessment.certificate.optimal:
            return assessment
    return _with_second_look(model, answer, options)


def _with_second_look(
    model: CompositeModel, answer: CompositeAnswer, options: Options
) -> CompositeAssessment:
    """Where only the allowance for rounding is in the way, tighter features are tried."""
    assessment = assess_composite(model.terms, answer.space, answer.point, options.tol)
    if options.deadline.passed or not (finer := tighter_features(model, assessment)):
        return assessment
    again = assess_composite(model.terms, finer, answer.point, options.tol)
    is_closer = again.certificate.relative_gap < assessment.certificate.relative_gap
    return again if again.certificate.optimal or is_closer else assessment


@certify.register
def _certify_fit(model: LeastSquaresModel, answer: FitAnswer, options: Options) -> AnyResult:
    fit = answer.fit or assess_fit(model, answer.design, answer.w, answer.b, options.tol)
    is_optimal, gap = fit.certificate.optimal, fit.certificate.relative_gap
    return Result(answer, fit, is_final=is_optimal, is_certified=is_optimal, error=gap)


@certify.register
def _certify_conic(model: ConicModel, answer: ConicAnswer, options: Options) -> AnyResult:
    assessment = assess_conic(model, model.scaled, answer.point, options)
    check = assessment.certificate
    return Result(
        answer,
        assessment,
        is_final=check.optimal and is_to_last_digits(check.residuals, options.tol),
        is_certified=check.optimal,
        error=max(check.relative_gap, check.largest_residual),
    )
