"""`verify` for a problem that has a structured form."""

import dataclasses
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from convexsvm.advice import Argument, Message
from convexsvm.certificate.duality_gap import Assessment
from convexsvm.certificate.form_failures import with_failures
from convexsvm.certificate.intercept import mean_intercept
from convexsvm.certificate.report import RESIDUAL_TO_GAP
from convexsvm.certificate.residuals import LAST_BITS
from convexsvm.duality.form import Form
from convexsvm.duality.model import Model
from convexsvm.errors import InputError, NotCertifiedError, NotSeparableError
from convexsvm.features.sizes import PRECISE_LIMITS, fits_precisely, has_explicit_features
from convexsvm.numerics.arrays import Floats, Matrix, MatrixLike, Numbers, folded
from convexsvm.numerics.columns import Columns
from convexsvm.numerics.deferred import Deferred
from convexsvm.numerics.number_systems import Exactness
from convexsvm.numerics.rationals import floats, fraction
from convexsvm.verification.appraisal import appraise, consequences, float_form, largest_terms
from convexsvm.verification.candidate import Candidate, read_beta, read_numbers
from convexsvm.verification.form_exercise import l1_share
from convexsvm.verification.report import Slip, Verification, no_slips
from convexsvm.verification.slips import diagnose

_FROM_FLOATS = (
    "{!r} gives its values in float64 only. The proof holds for every positive semidefinite "
    "kernel whose values are within rounding of those."
)
_TOO_FEW_DIGITS = (
    "Terms as large as {:.0e} cancel in the decision values, so the last bits of α can explain "
    "this. Give w too, or α as fractions with more digits."
)


class Subject(Protocol):
    """A problem, as far as verifying needs more than its `model`."""

    @property
    def model(self) -> Model: ...

    @property
    def title(self) -> str: ...

    @property
    def stated_features(self) -> Matrix:
        """The rows φ(xᵢ) of its statements, in which a w is given."""

    @property
    def columns(self) -> Columns: ...

    @property
    def targets(self) -> Floats | None: ...

    def half_width(self, b: Numbers) -> float | None: ...

    def own_answer(self) -> Mapping[str, Numbers | None]:
        """The `unrounded` answer of its own solve."""

    def roles(self, form: Form, assessment: Assessment) -> NDArray[np.str_] | None: ...


def verify_form(
    problem: Subject,
    alpha: MatrixLike | None,
    b: Numbers | None,
    w: MatrixLike | None,
    tol: float,
    rigorous: bool,
) -> Verification:
    """The verdict on any part of an answer."""
    if report := _on_tube_of_width_0(problem, alpha, b, w, tol, rigorous):
        return report
    return _verified(problem.model, problem, alpha, b, w, tol, rigorous)


def _on_tube_of_width_0(
    problem: Subject,
    alpha: MatrixLike | None,
    b: Numbers | None,
    w: MatrixLike | None,
    tol: float,
    rigorous: bool,
) -> Verification | None:
    """A ν-SVR's α is passed if it is optimal for ε = 0, and so small that ε must be 0."""
    model, given = problem.model, None
    if (tube := model.zero_width_tube) is None or alpha is None:
        return None
    with suppress(InputError):  # which the ordinary route raises in its own words
        given = read_beta(alpha, tube)
    # Making α feasible may add to Σ|α|, by far less than this.
    if given is None or not model.tube_may_have_no_width(floats(given) * (1 + 1e-3)):
        return None
    if np.abs(floats(given)).sum() > 2 * model.bare_form.sums[0]:  # α⁺ and α⁻ that cancel
        return None
    report = _verified(tube, problem, alpha, b, w, tol, rigorous)
    return report if report.optimal and report.repair * len(model.signs) < 1e-3 else None


def _verified(
    model: Model,
    problem: Subject,
    alpha: MatrixLike | None,
    b: Numbers | None,
    w: MatrixLike | None,
    tol: float,
    rigorous: bool,
) -> Verification:
    notes = _notes_on_proof(model) if rigorous else []
    beta = None if alpha is None else read_beta(alpha, model)
    candidate = given = Candidate(beta, _read_w(model, problem, w), b)

    # What is missing, and does not follow from the rest, comes from our own solve.
    needs_w = w is None and not model.bare_form.penalty.is_strongly_convex
    is_trusted = True
    if beta is None or needs_w:
        own = _own_answer(problem, model.data.X.shape[0])
        if own.failure is not None:
            is_trusted = False
            notes.append(own.failure)
        candidate = _completed(model, given, own, needs_w=needs_w)

    form, assessment = appraise(model, candidate, tol, rigorous=rigorous)
    certificate = assessment.certificate
    if certificate.verdict == "suboptimal" and not is_trusted:
        certificate = dataclasses.replace(certificate, verdict="not certified")
    elif certificate.verdict == "not certified" and needs_w and _is_too_large(model, beta, tol):
        certificate = dataclasses.replace(certificate, verdict="infeasible")
    with np.errstate(all="ignore"):
        roles = problem.roles(form, assessment)
    if candidate.w is None:
        notes += _notes_on_digits(form, assessment)

    diagnosis: Deferred[tuple[Slip, ...]] = Deferred(no_slips)
    if is_trusted and not certificate.optimal:
        optimal_beta = floats(assessment.point.beta) if beta is None else None
        diagnosis = Deferred(partial(diagnose, model.with_data(), given, optimal_beta, tol))
    has_targets = problem.targets is not None
    certificate = with_failures(certificate, model, form, assessment, has_targets=has_targets)
    point = assessment.point
    with np.errstate(all="ignore"):
        slack = model.slack_of(form, floats(form.t - assessment.f.value))
    weights, level = form.space.explicit_weights(point.w), fraction(form.level)
    intercept = fraction(mean_intercept(point.b)) + level
    return Verification(
        **vars(dataclasses.replace(certificate, roles=roles)),
        **consequences(form, assessment, model.data.copies)._asdict(),
        title=problem.title,
        rigorous=rigorous,
        notes=tuple(notes),
        diagnosis=diagnosis,
        alpha=floats(model.alpha_of(point.beta)) + 0.0,
        w=None if weights is None else floats(weights),
        slack=folded(slack, model.data.copies) + 0.0,
        edge=problem.half_width(point.b),
        predictor=form.space.predictor(problem.columns, point.w, intercept),
    )


def _is_too_large(model: Model, beta: Numbers | None, tol: float) -> bool:
    """Whether ‖Σ βⱼφⱼ‖∞ > λ. The gap cannot show that, since it is that of β shrunk to fit."""
    limit = 1 + RESIDUAL_TO_GAP * tol
    return beta is not None and l1_share(float_form(model), floats(beta)) > limit


def _notes_on_proof(model: Model) -> list[str]:
    """What a proof assumes of the kernel. Raises if the problem is too large for one."""
    kernel = model.data.kernel
    if not fits_precisely(kernel, model.data.X):
        raise InputError(
            Message(Argument("rigorous", True), f" is limited to {PRECISE_LIMITS}. Leave it out.")
        )
    return [_FROM_FLOATS.format(kernel)] if kernel.exactness == Exactness.FLOATS else []


def _notes_on_digits(form: Form, assessment: Assessment) -> list[str]:
    """For an α that came without w, whether its last bits can explain why it is not optimal."""
    certificate, terms = assessment.certificate, largest_terms(form, assessment.point)
    noise = LAST_BITS * terms
    is_explained = 0 < certificate.residuals["complementarity"] < noise
    if not certificate.optimal and is_explained and noise > certificate.tol / 100:
        return [_TOO_FEW_DIGITS.format(terms)]
    return []


def _read_w(model: Model, problem: Subject, w: MatrixLike | None) -> Numbers | None:
    """The user's w as a vector of the model's features."""
    if w is None:
        return None
    kernel, X = model.data.kernel, model.data.X
    if has_explicit_features(kernel, X):
        width = kernel.dimension(X.shape[1]) or 0
        return read_numbers(w, "w", width, f"one for each feature of {kernel!r}")
    wanted = f"one for each column of problem.features. With {kernel!r}, give alpha instead"
    stated = np.asarray(read_numbers(w, "w", problem.stated_features.shape[1], wanted))
    return model.data.held_features.from_stated(problem.stated_features, floats(stated))


class _OwnAnswer(NamedTuple):
    """The best that our own solve finds. `failure` says why it is not optimal, if it is not."""

    alpha: Numbers
    w: Numbers | None
    failure: str | None


def _own_answer(problem: Subject, rows: int) -> _OwnAnswer:
    failure = None
    try:
        parts = problem.own_answer()
    except (NotCertifiedError, NotSeparableError) as error:
        best, failure = getattr(error, "solution", None), error.message
        parts = best.unrounded if best else {"alpha": np.zeros(rows), "w": None}
    return _OwnAnswer(np.asarray(parts["alpha"]), parts["w"], failure)


def _completed(model: Model, given: Candidate, own: _OwnAnswer, *, needs_w: bool) -> Candidate:
    """The candidate with our own α and w in place of those that it lacks."""
    if needs_w and own.w is None:
        raise InputError(Message("Give w too: α does not determine it here. ", own.failure or ""))
    beta = model.beta_of(own.alpha) if given.beta is None else given.beta
    return Candidate(beta, own.w if given.w is None else given.w, given.b)
