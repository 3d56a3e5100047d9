"""The report on someone's α, w and b."""

from functools import partial
from typing import Protocol

import numpy as np

from convexsvm.certificate.composite.assessment import CompositeAssessment
from convexsvm.certificate.composite.failures import with_failures
from convexsvm.duality.composite import CompositeModel
from convexsvm.features.base import Features
from convexsvm.features.predictor import Predictor
from convexsvm.numerics.arrays import Floats, Matrix, MatrixLike, Numbers, largest, or_infinite
from convexsvm.numerics.deferred import Deferred
from convexsvm.numerics.rationals import floats
from convexsvm.verification.candidate import Candidate, read_columns, read_intercept
from convexsvm.verification.composite.completion import Completion
from convexsvm.verification.composite.slips import diagnose
from convexsvm.verification.report import Verification, no_slips

_ALPHA = "one for each row of X, with 0 where it is no support vector"
_UNSURE = "Our own solve is not certified either, so the gap may be in the part that it supplied."


class Subject(Protocol):
    """A problem, as far as verifying needs more than its `model`."""

    @property
    def model(self) -> CompositeModel: ...

    @property
    def title(self) -> str: ...

    @property
    def stated_features(self) -> Matrix:
        """The rows φ(xᵢ) of its statements, in which a w is given."""

    @property
    def signs(self) -> Floats:
        """The yᵢ in w = Σ αᵢyᵢφ(xᵢ) for each training row, or 1 where that sum has none."""

    def predictor(self, space: Features, w: Floats, b: Floats) -> Predictor:
        """The function whose outputs on the training rows are `space.values(w[:, j]) + b[j]`."""


def verify_composite(
    problem: Subject,
    alpha: MatrixLike | None,
    b: MatrixLike | None,
    w: MatrixLike | None,
    tol: float,
) -> Verification:
    """The verdict on any part of an answer. With k outputs, each part has k columns."""
    terms, signs = problem.model.terms, problem.signs
    completion, k = Completion(problem.model, tol), terms.outputs
    candidate = Candidate(
        None
        if alpha is None
        else signs[:, None] * floats(read_columns(alpha, "alpha", (len(signs), k), _ALPHA)),
        None if w is None else _read_w(problem, completion.rows.space, w),
        read_intercept(b, terms.has_intercept, k),
    )
    assessment = completion.assess(candidate)
    is_trusted = completion.own.certificate.optimal
    is_optimal = assessment.certificate.optimal
    is_undecided = assessment.certificate.verdict == "not certified"
    intercept = completion.intercept(assessment) if terms.has_intercept else np.zeros(k)
    with np.errstate(all="ignore"):
        gaps = _gaps_by_point(assessment)[: len(signs)]
        in_w, in_f = _distances(assessment)
        f, rest = assessment.given.F[: len(signs)], abs(terms.factor) * assessment.gap - gaps.sum()
    judged = assessment.given
    space, levels = judged.rows.space, judged.z.value[:k] if terms.has_intercept else np.zeros(k)
    weights = judged.w.value if space.is_explicit else None
    beta = candidate.in_floats().beta
    alphas = signs[:, None] * (assessment.beta[: len(signs)] if beta is None else beta) + 0.0
    return Verification(
        **vars(with_failures(assessment, signs, beta)),
        title=problem.title,
        b=intercept if k > 1 else float(intercept[0]),
        decision_values=f if k > 1 else f[:, 0],
        sample_gaps=gaps,
        weight_gap=max(float(rest), 0.0) if np.isfinite(rest) else 0.0,
        w_distance=in_w,
        decision_distance=in_f,
        rigorous=False,
        is_maximised=terms.factor < 0,
        alpha=alphas if k > 1 else alphas[:, 0],
        w=weights if weights is None or k > 1 else weights[:, 0],
        predictor=problem.predictor(space, judged.w.value, levels),
        notes=(_UNSURE,) if is_undecided and not is_trusted else (),
        diagnosis=Deferred(
            partial(diagnose, completion, candidate, signs)
            if is_trusted and not is_optimal
            else no_slips
        ),
    )


def _read_w(problem: Subject, space: Features, w: MatrixLike) -> Numbers:
    """The user's w, with a vector of the model's features for each output."""
    data, k = problem.model.data, problem.model.terms.outputs
    if space.is_explicit:
        shape = space.matrix.shape[1], k
        return read_columns(w, "w", shape, f"one for each feature of {data.kernel!r}")
    wanted = f"one for each column of problem.features. With {data.kernel!r}, give alpha instead"
    features = problem.stated_features
    stated = floats(read_columns(w, "w", (features.shape[1], k), wanted))
    coefficients = np.column_stack([space.from_stated(features, each) for each in stated.T])
    return np.pad(coefficients, ((0, problem.model.terms.n_points - len(coefficients)), (0, 0)))


def _gaps_by_point(assessment: CompositeAssessment) -> Floats:
    """Each row's gap is shared among its points, in proportion to their weights in it."""
    rows, r, u = assessment.given.rows, assessment.given.r.value, assessment.point.u
    gaps = np.zeros(rows.count)
    for block, loss in rows.losses():
        gaps[block] = loss.gaps(r[block], u[block])
    # A constraint that is missed by its last digits has an infinite loss, but is not to blame.
    if assessment.certificate.residuals["feasibility"] <= assessment.certificate.tol:
        gaps[gaps == np.inf] = 0
    sizes = abs(rows.terms.residuals.A)
    totals = sizes.sum(axis=1)
    shares = (gaps / np.where(totals > 0, totals, 1)) @ sizes
    by_point = shares.reshape(-1, rows.outputs).sum(axis=1)
    return np.asarray(or_infinite(abs(rows.terms.factor) * by_point))


def _distances(assessment: CompositeAssessment) -> tuple[float, float]:
    """With a ridge, ½‖w − w*‖² is at most the gap. That says nothing of an intercept."""
    given, moved, rows = assessment.given, assessment.primal, assessment.primal.rows
    if not rows.terms.has_ridge:
        return np.inf, np.inf
    longest = np.sqrt(rows.space.largest_squared_length)
    move = np.abs(moved.w.value - given.w.value) + moved.w.error
    in_w = np.linalg.norm(move) if rows.space.is_explicit else longest * move.sum()
    in_w = 1.001 * float(or_infinite(in_w + np.sqrt(2 * assessment.gap)))
    if rows.terms.has_intercept:
        return in_w, np.inf
    return in_w, float(in_w * longest + largest(given.values.error))
