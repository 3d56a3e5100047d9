"""The mistaken problems that may have been solved in place of a least-squares fit."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from convexsvm.certificate.orthogonality import Fit
from convexsvm.duality.least_squares import LeastSquaresModel
from convexsvm.numerics.arrays import Floats, Numbers, largest
from convexsvm.numerics.rationals import floats
from convexsvm.solvers.options import FAST, Options
from convexsvm.solvers.plan import plan
from convexsvm.solvers.run import run_plan
from convexsvm.verification import slip_texts as texts
from convexsvm.verification.exercise import Answer, Exercise, Mistake, Worked
from convexsvm.verification.explanation import explain
from convexsvm.verification.matching import NEAR
from convexsvm.verification.report import VERIFY_TOL, Slip
from convexsvm.verification.scalings import factors, ratio, stray_factors

Appraise = Callable[[LeastSquaresModel, Numbers, Numbers | None], Fit]


def diagnose(
    appraise: Appraise,
    model: LeastSquaresModel,
    w: Numbers,
    b: Numbers | None,
    decimals: int | None = None,
) -> tuple[Slip, ...]:
    """The slips that explain a fit. `appraise` gives the certificate of any model's w and b."""
    given = Answer(w=floats(w), b=None if b is None else floats(b))
    return explain(partial(_FitExercise, model, appraise), given, decimals, VERIFY_TOL)


class _FitExercise(Exercise):
    def __init__(self, model: LeastSquaresModel, appraise: Appraise) -> None:
        self._model, self._appraise, self.signs = model, appraise, np.ones(len(model.t))

    def worked(self, lead: Answer) -> Worked:
        model = self._model
        values = model.features @ lead.lead
        b = np.zeros(1)
        if model.intercept:
            b += np.average(model.t - values, weights=model.weights)
            values = values - values.mean()
        return Worked(None, lead.lead, values, b, b, float(np.std(model.t)) or 1.0)

    def optimum_near(self, lead: Answer | None, error: Floats | None = None) -> Worked | None:
        return None if self._optimal_w is None else self.worked(Answer(w=self._optimal_w))

    @cached_property
    def _optimal_w(self) -> Floats | None:
        best = run_plan(plan(self._model, Options(FAST, progress=False))).best
        return None if best is None else floats(best.assessment.w)

    def accepts(self, answer: Answer, tol: float) -> bool:
        if answer.b is not None and answer.b.any() and not self._model.intercept:
            return False
        certificate = self._appraise(self._model, answer.lead, answer.b).certificate
        return certificate.optimal and certificate.relative_gap <= tol

    def mistakes(self, lead: Answer, error: Floats, b: Floats | None) -> Iterator[Mistake]:
        model, given = self._model, self.worked(lead)
        n = len(model.t)
        yield from self._other_ridges(lead, error, ())
        if model.intercept and (b is None or largest(b) <= NEAR * given.unit):
            other = self._with(intercept=False)
            yield Mistake(other, (texts.NO_INTERCEPT,))
            yield from other._other_ridges(lead, error, (texts.NO_INTERCEPT,))
        if optimum := self.optimum_near(None):
            for k in stray_factors(n, ratio(given.values, optimum.values), NEAR):
                yield Mistake(self, (texts.scaled(k, "w"),), k.value, k.is_fitted)

    def _other_ridges(
        self, lead: Answer, error: Floats, slips: tuple[Slip, ...]
    ) -> Iterator[Mistake]:
        """Those near the λ that this w suggests: an optimal one has λ‖w‖² = Σ sᵢ(w·φᵢ)(tᵢ − fᵢ)."""
        model, w = self._model, lead.lead
        if not model.ridge:
            return
        values = model.features @ w
        residuals = model.weights * (model.t - values - self.worked(lead).least_b)
        fitted = float(values @ residuals / (w @ w) / model.ridge)
        usual = factors(len(model.t), [fitted])
        for k in usual:
            # Rounding w can move the suggestion by any amount.
            if error.any() or abs(fitted / k.value - 1) <= 0.5:
                other = self._with(ridge=model.ridge * k.value)
                yield Mistake(other, (*slips, texts.factor_in_ridge(k)), is_fitted=k.is_fitted)
        if error.any() or abs(fitted) <= NEAR:
            yield Mistake(self._with(ridge=0.0), (*slips, texts.NO_RIDGE))

    def _with(self, **changes: Any) -> "_FitExercise":
        return _FitExercise(replace(self._model, **changes), self._appraise)
