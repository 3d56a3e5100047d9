"""`verify` for a problem that has a structured form."""

import dataclasses
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from convexsvm.advice import Argument, Message
from convexsvm.certificate.duality_gap import Assessment
from convexsvm.certificate.residuals import LAST_BITS
from convexsvm.duality.form import Form
from convexsvm.duality.model import Model
from convexsvm.errors import InputError, NotCertifiedError, NotSeparableError
from convexsvm.features.sizes import PRECISE_LIMITS, fits_precisely, has_explicit_features
from convexsvm.numerics.arrays import Matrix, Numbers
from convexsvm.numerics.deferred import Deferred
from convexsvm.numerics.number_systems import Exactness
from convexsvm.numerics.rationals import floats
from convexsvm.verification.appraisal import appraise, consequences, largest_terms
from convexsvm.verification.candidate import Candidate, read_numbers
from convexsvm.verification.report import Slip, Verification
from convexsvm.verification.slips import diagnose

_ALPHA = (
    "one for each row of X, with 0 where it is no support vector. For a fitted scikit-learn or "
    "LIBSVM model, use convexsvm.audit"
)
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

    def own_answer(self) -> Mapping[str, Any]:
        """The `unrounded` answer of its own solve."""

    def roles(self, form: Form, assessment: Assessment) -> NDArray[np.str_] | None: ...


def verify_form(
    problem: Subject, alpha: object, b: Numbers | None, w: object, tol: float, rigorous: bool
) -> Verification:
    """The verdict on any part of an answer."""
    if report := _on_tube_of_width_0(problem, alpha, b, w, tol, rigorous):
        return report
    return _verified(problem.model, problem, alpha, b, w, tol, rigorous)


def _on_tube_of_width_0(
    problem: Subject, alpha: object, b: Numbers | None, w: object, tol: float, rigorous: bool
) -> Verification | None:
    """A ν-SVR's α is passed if it is optimal for ε = 0, and so small that ε must be 0."""
    model, given = problem.model, None
    if (tube := model.zero_width_tube) is None:
        return None
    with suppress(InputError):  # which the ordinary route raises in its own words
        given = read_numbers(alpha, "alpha", len(model.signs), "")
    # Making α feasible may add to Σ|α|, by far less than this.
    if given is None or not model.tube_may_have_no_width(tube.beta_of(floats(given)) * (1 + 1e-3)):
        return None
    report = _verified(tube, problem, alpha, b, w, tol, rigorous)
    return report if report.optimal and report.repair * len(model.signs) < 1e-3 else None


def _verified(
    model: Model,
    problem: Subject,
    alpha: object,
    b: Numbers | None,
    w: object,
    tol: float,
    rigorous: bool,
) -> Verification:
    w_follows_from_alpha = not model.terms.l1
    notes: list[str] = []
    if rigorous and not fits_precisely(model.data.kernel, model.data.X):
        raise InputError(
            Message(Argument("rigorous", True), f" is limited to {PRECISE_LIMITS}. Leave it out.")
        )
    if rigorous and model.data.kernel.exactness == Exactness.FLOATS:
        notes.append(_FROM_FLOATS.format(model.data.kernel))

    numbers = read_numbers(alpha, "alpha", model.data.X.shape[0], _ALPHA)
    beta = None if numbers is None else model.beta_of(numbers)
    given = candidate = Candidate(beta, _read_w(model, problem, w), b)
    trusted, needs_w = True, w is None and not w_follows_from_alpha
    if alpha is None or needs_w:
        ours, trusted = _own_answer(problem, model.data.X.shape[0], notes)
        if needs_w and ours["w"] is None:
            raise InputError(Message("Give w too: α does not determine it here. ", notes[-1]))
        w = given.w if given.w is not None else ours["w"]
        candidate = Candidate(model.beta_of(ours["alpha"]) if beta is None else beta, w, b)

    form, assessment = appraise(model, candidate, tol, rigorous=rigorous)
    certificate = assessment.certificate
    if certificate.verdict == "suboptimal" and not trusted:
        certificate = dataclasses.replace(certificate, verdict="not certified")
    with np.errstate(all="ignore"):
        roles = problem.roles(form, assessment)

    terms = largest_terms(form, assessment.point)
    missed = certificate.residuals["complementarity"]
    if not certificate.optimal and w is None and 0 < missed < LAST_BITS * terms > tol / 100:
        notes.append(_TOO_FEW_DIGITS.format(terms))

    diagnosis: Deferred[tuple[Slip, ...]] = Deferred(tuple)
    if not (certificate.optimal or (needs_w and b is None)) and trusted:
        stand_in = floats(assessment.point.beta) if alpha is None else None
        given = given if w_follows_from_alpha else given._replace(w=candidate.w)
        diagnosis = Deferred(partial(diagnose, model.with_data(), given, stand_in, tol))
    return Verification(
        **vars(dataclasses.replace(certificate, roles=roles)),
        **consequences(form, assessment, model.data.copies)._asdict(),
        title=problem.title,
        rigorous=rigorous,
        notes=tuple(notes),
        diagnosis=diagnosis,
    )


def _read_w(model: Model, problem: Subject, w: object) -> Numbers | None:
    """As a vector of the model's space."""
    if w is None:
        return None
    kernel, X = model.data.kernel, model.data.X
    if has_explicit_features(kernel, X):
        width = kernel.dimension(X.shape[1]) or 0
        return read_numbers(w, "w", width, f"one for each feature of {kernel!r}")
    wanted = f"one for each column of problem.features. With {kernel!r}, give alpha instead"
    stated = np.asarray(read_numbers(w, "w", problem.stated_features.shape[1], wanted))
    return model.data.held_features.from_stated(problem.stated_features, floats(stated))


def _own_answer(problem: Subject, rows: int, notes: list[str]) -> tuple[dict[str, Any], bool]:
    """The best α that can be found for the lower bound, and whether it is optimal."""
    try:
        return dict(problem.own_answer()), True
    except (NotCertifiedError, NotSeparableError) as error:
        notes.append(error.message)
        best = getattr(error, "solution", None)
        return dict(best.unrounded if best else {"alpha": np.zeros(rows), "w": None}), False
