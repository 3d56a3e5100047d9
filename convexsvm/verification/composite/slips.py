"""The mistaken problems that may have been solved in place of a `Composite`.

Most give another weight to the ridge or to one block of losses. A solve is dear, so the answer is
first compared with a few points near it. If one of them is better under some weights, the answer is
not optimal for those.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from convexsvm.certificate.composite.assessment import CompositeAssessment
from convexsvm.certificate.composite.kkt import units_at
from convexsvm.certificate.composite.primal import Primal
from convexsvm.duality.composite import CompositeModel, Residuals
from convexsvm.numerics.arrays import Floats, Mask, largest
from convexsvm.numerics.rationals import floats
from convexsvm.verification import slip_texts as texts
from convexsvm.verification.candidate import Candidate
from convexsvm.verification.composite.completion import Completion
from convexsvm.verification.exercise import Answer, Exercise, Mistake, Worked
from convexsvm.verification.explanation import explain
from convexsvm.verification.matching import NEAR
from convexsvm.verification.report import Slip
from convexsvm.verification.scalings import Factor, factors, ratio, stray_factors

_STEPS = (-0.2, -0.02, 0.02, 0.2)  # to the points nearby, as shares of a whole move
_MOST_WEIGHTS = 4  # that are tried by a solve
_BLIND_ROWS = 100  # up to which weights are tried with no test first
_BEATEN = 1e-4  # the share of the objective that a point nearby may gain on a loose answer


def diagnose(
    completion: Completion, candidate: Candidate, signs: Floats, decimals: int | None = None
) -> tuple[Slip, ...]:
    """The slips that explain a candidate. `signs` are the yᵢ in βᵢ = yᵢαᵢ."""
    beta, w, b = (None if part is None else floats(part) for part in candidate)
    given = Answer(None if beta is None else signs[:, None] * beta, w, b)
    return explain(lambda: _CompositeExercise(completion, signs), given, decimals, completion.tol)


class _Weights(NamedTuple):
    """A factor on the ridge and on each block, in that order, and the slips that put them there."""

    factors: Floats
    slips: tuple[Slip, ...]
    is_fitted: bool = False


class _CompositeExercise(Exercise):
    def __init__(self, completion: Completion, signs: Floats) -> None:
        self._completion, self._terms, self.signs = (
            completion,
            completion.model.terms,
            signs[:, None],
        )
        self.alpha_gives_w = not self._terms.needs_coordinates
        self.has_coordinates = completion.rows.space.is_explicit
        self._last: tuple[object, CompositeAssessment] | None = None

    def worked(self, lead: Answer) -> Worked:
        return self._worked(self._assess(lead), lead.alpha)

    def optimum_near(self, lead: Answer | None, error: Floats | None = None) -> Worked | None:
        own = self._completion.own
        alpha = self.signs * own.beta[: len(self.signs)]
        return self._worked(own, alpha) if own.certificate.optimal else None

    def accepts(self, answer: Answer, tol: float) -> bool:
        if answer.b is not None and not self._terms.has_intercept:
            return not answer.b.any() and self.accepts(answer._replace(b=None), tol)
        certificate = self._assess(answer).certificate
        return certificate.optimal and certificate.relative_gap <= tol

    def stopping_error(self, alpha: Floats) -> float:
        certificate = self._assess(Answer(alpha)).certificate
        broken = max(certificate.residuals["box"], certificate.residuals["balance"])
        return 10 * max(certificate.relative_gap, broken)

    def _assess(self, answer: Answer) -> CompositeAssessment:
        """The search asks about a lead several times running, so the last one is kept."""
        key = tuple(None if part is None else part.tobytes() for part in answer)
        if self._last is None or self._last[0] != key:
            beta = None if answer.alpha is None else self.signs * answer.alpha
            self._last = key, self._completion.assess(Candidate(beta, answer.w, answer.b))
        return self._last[1]

    def _worked(self, assessment: CompositeAssessment, alpha: Floats | None) -> Worked:
        point, b = assessment.given, self._completion.intercept(assessment)
        if not self._terms.has_intercept:
            b = np.zeros(self._terms.outputs)
        return Worked(alpha, point.w.value, point.values.value, b, b, units_at(point).f)

    # Mistakes.

    def mistakes(self, lead: Answer, error: Floats, b: Floats | None) -> Iterator[Mistake]:
        n, optimum = len(self.signs), self.optimum_near(None)
        point = self._point_of(lead)
        for weights in self._plausible_weights(point, has_few_digits=bool(error.any())):
            other = self._other(_reweighted(self._completion, weights.factors))
            yield Mistake(other, weights.slips, is_fitted=weights.is_fitted)
        is_alpha_alone = lead.alpha is not None and not self.alpha_gives_w
        if is_alpha_alone and n <= _BLIND_ROWS:
            yield from self._solved_by(lead.lead, error)
        if optimum is None:
            return
        if self._terms.has_free_origin and (b is None or largest(b) <= NEAR * optimum.unit):
            yield Mistake(self._other(_without_b(self._completion.model)), (texts.NO_INTERCEPT,))
        part = "w" if lead.alpha is None else "α"
        fitted = ratio(point.values.value, optimum.values)
        if is_alpha_alone:
            fitted = ratio(lead.lead, optimum.part_like(lead))
        for k in stray_factors(n, fitted, NEAR):
            yield Mistake(self, (texts.scaled(k, part),), k.value, k.is_fitted)

    def _solved_by(self, alpha: Floats, error: Floats) -> Iterator[Mistake]:
        """For an α that gives no w to test. Each usual factor is tried by a solve.

        α is in the scale of the objective, where either the ridge or the losses kept their weight.
        """
        for weights, other, optimal in self._usual_mistakes:
            for k in np.unique([1.0, *(weights.factors[0] / weights.factors)]):
                if (np.abs(alpha - k * optimal) <= error + NEAR * largest(alpha)).all():
                    yield Mistake(other, weights.slips, k)

    @cached_property
    def _usual_mistakes(self) -> list[tuple[_Weights, Exercise, Floats]]:
        """Each with its optimal α."""
        found: list[tuple[_Weights, Exercise, Floats]] = []
        for weights in self._weights(np.ones(len(self._terms.blocks) + 2)):
            other = self._other(_reweighted(self._completion, weights.factors))
            if (optimum := other.optimum_near(None)) is not None:
                found.append((weights, other, np.asarray(optimum.alpha)))
        return found

    def _other(self, model: CompositeModel) -> "_CompositeExercise":
        return _CompositeExercise(Completion(model, self._completion.tol), self.signs[:, 0])

    def _point_of(self, lead: Answer) -> Primal:
        """The lead's w with the best of the other variables. α may be outside the right bounds."""
        if lead.alpha is not None and self.alpha_gives_w:
            beta = np.zeros((self._terms.n_points, self._terms.outputs))
            beta[: len(self.signs)] = self.signs * lead.alpha
            space = self._completion.rows.space
            lead = Answer(w=np.column_stack([space.combine(each.copy()).value for each in beta.T]))
        return self._assess(lead).given

    def _plausible_weights(self, point: Primal, *, has_few_digits: bool) -> list[_Weights]:
        """The few weights under which the points nearby gain least on this one."""
        own, here = self._completion.own.given, _parts(point)
        counted = np.isfinite(here)  # which leaves out a constraint that rounding has broken

        def change(step: float, w: Floats, z: Floats) -> Floats:
            moved = Primal.at(point.rows, point.w.value + step * w, point.z.value + step * z)
            return np.where(counted, _parts(moved) - here, 0)

        stretch = point.w.value, point.z.value
        toward = own.w.value - point.w.value, own.z.value - point.z.value
        changes = np.array([change(step, *move) for step in _STEPS for move in (stretch, toward)])
        slopes = change(1e-5, *stretch) - change(-1e-5, *stretch)

        def gain(weights: _Weights) -> float:
            size = np.abs(np.where(counted, here, 0)) @ weights.factors
            return float(max(-np.nanmin(changes @ weights.factors) / size, 0))

        limit = NEAR if has_few_digits else _BEATEN
        found = [each for each in self._weights(slopes) if gain(each) <= limit]
        ranked = sorted(found, key=lambda each: (each.is_fitted, gain(each), len(each.slips)))
        return ranked[:_MOST_WEIGHTS] + [each for each in ranked[_MOST_WEIGHTS:] if each.is_fitted]

    def _weights(self, slopes: Floats) -> Iterator[_Weights]:
        """All that are tried. With those that are fitted, the terms' `slopes` add up to 0."""
        terms, n = self._terms, len(self.signs)
        places = np.arange(len(terms.blocks) + 2)
        on_f = [bool(terms.residuals.A[block.rows].nnz) for block in terms.blocks]
        penalties = [place for place, is_loss in enumerate(on_f, 1) if not is_loss]

        def tried(chosen: Mask) -> Iterator[tuple[Factor, Floats]]:
            for k in factors(n, [-slopes[~chosen].sum() / slopes[chosen].sum()]):
                yield k, np.where(chosen, k.value, 1.0)

        losses = ~np.isin(places, [0, *penalties])
        for k, weights in tried(losses):
            slips = [texts.factor_in_c(k)]
            if penalties:
                ridge = [texts.factor_in_ridge(k.inverse)] if terms.has_ridge else []
                slips = [texts.factor_in_penalty(k.inverse), *ridge]
            yield _Weights(weights, tuple(slips), k.is_fitted)
        if terms.has_ridge and penalties:
            for k, weights in tried(places == 0):
                yield _Weights(weights, (texts.factor_in_ridge(k),), k.is_fitted)
            # scikit-learn's elastic net has a ½ on its ridge, beside the 1/(2n) on its squares.
            twice, once = Factor(2 * n, "2n"), Factor(n, "n")
            weights = np.where(losses, 1.0, np.where(places == 0, once.value, twice.value))
            yield _Weights(weights, (texts.factor_in_penalty(twice), texts.factor_in_ridge(once)))
        for place, block in enumerate(terms.blocks, 1):
            if len(terms.blocks) > 1 and slopes[place]:
                for k, weights in tried(places == place):
                    slip = texts.factor_in_term(k, block.name)
                    if penalties == [place]:
                        slip = texts.factor_in_penalty(k)
                    yield _Weights(weights, (slip,), k.is_fitted)


def _parts(point: Primal) -> Floats:
    """The ridge, the loss of each block, and the affine part."""
    return np.array([point.ridge.value, *(each.value for each in point.losses), point.r.value[-1]])


def _reweighted(completion: Completion, weights: Floats) -> CompositeModel:
    """The statement with these factors on its `_parts`. The ridge must stay ½‖w‖²."""
    terms, row = completion.model.terms, completion.model.terms.affine_part
    *on_blocks, k = weights[1:] / weights[0]
    triples = zip(terms.blocks, completion.rows.losses(), on_blocks, strict=True)
    blocks = tuple(block._replace(loss=loss.times(each)) for block, (_, loss), each in triples)
    affine_part = Residuals(k * row.t, k * row.A, k * row.D, k * row.B)
    return replace(completion.model, terms=replace(terms, blocks=blocks, affine_part=affine_part))


def _without_b(model: CompositeModel) -> CompositeModel:
    terms = model.terms
    residuals, affine_part = (
        Residuals(rows.t, rows.A, rows.D, rows.B[:, terms.outputs :])
        for rows in (terms.residuals, terms.affine_part)
    )
    terms = replace(terms, residuals=residuals, affine_part=affine_part, has_intercept=False)
    return CompositeModel(replace(model.data, centre=False), terms)
