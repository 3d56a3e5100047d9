"""A `Form` as an exercise: solving it, and the quick tests that spare most solves."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from convexsvm.certificate.duality_gap import Assessment
from convexsvm.certificate.intercept import intercept_intervals, mean_intercept, middles
from convexsvm.duality.form import Form
from convexsvm.duality.model import Model
from convexsvm.errors import NotCertifiedError
from convexsvm.numerics.arrays import Floats, folded, largest
from convexsvm.solvers.options import Options
from convexsvm.solvers.plan import plan, plan_to_continue
from convexsvm.solvers.run import run_plan
from convexsvm.verification.appraisal import assess_candidate
from convexsvm.verification.candidate import Candidate
from convexsvm.verification.exercise import Answer, Exercise, Mistake, Worked
from convexsvm.verification.matching import NEAR, SOLVER_NOISE
from convexsvm.verification.optima.models import form_kkt
from convexsvm.verification.optima.polytope import Moves, Polytope, Range
from convexsvm.verification.report import VERIFY_TOL

_OPERATIONS = 3e11  # some seconds, for one solve
_MOST_TIED = 300  # terms on their margin, up to which the other optima are searched
_INFEASIBILITY = 10.0  # solvers keep their constraints so much better than their tolerance
_GAP = 5.0  # and a relative gap counts so much more than an error in the decision values


class FormExercise(Exercise):
    """The `form`, whose terms are those of the `model`. `optimal_beta` spares its solve.

    Without `has_own_b`, a b is right if any row gives it, as yᵢ − w·φ(xᵢ).
    """

    def __init__(
        self,
        model: Model,
        form: Form,
        optimal_beta: Floats | None = None,
        *,
        has_own_b: bool = True,
    ) -> None:
        self.model = with_form(model, form)
        self.form, self.signs, self._has_own_b = form, model.signs, has_own_b
        self.alpha_gives_w = form.penalty.is_strongly_convex
        self.alpha_is_nonnegative = not model.alpha_may_be_negative(form)
        self.has_coordinates = form.space.is_explicit
        self._start = optimal_beta

    def worked(self, lead: Answer) -> Worked:
        form, space, w = self.form, self.form.space, lead.w
        if w is None and not self.alpha_gives_w:
            w = self._own_w
        elif w is None:
            beta = self.model.beta_of(lead.lead)
            w = space.uncentred(space.combine(beta).value, form.imbalance(beta).value.sum())
        values = space.values(w).value
        intervals = intercept_intervals(form, values)
        ends = mean_intercept(intervals)
        if not self._has_own_b:
            ends = np.array([min((form.t - values).min(), 0), max((form.t - values).max(), 0)])
        least, greatest = (ends - float(form.offset(w)))[:, None]
        return Worked(lead.alpha, w, values, least, greatest, form.unit(middles(intervals)))

    def optimum_near(self, lead: Answer | None, error: Floats | None = None) -> Worked | None:
        if self._start is None and lead is not None and lead.alpha is not None:
            self._start = self.model.beta_of(lead.alpha)
        if self._solved is None:
            return None
        beta, w, _ = self._solved.point
        if lead is not None and lead.alpha is not None and error is not None:
            beta = self.nearest_beta(lead.alpha, error)
        return self.worked(Answer(self.model.alpha_of(beta), w))

    def accepts(self, answer: Answer, tol: float) -> bool:
        alpha, w, b = answer
        if b is not None and not len(self.form.sums):
            return not b.any() and self.accepts(Answer(alpha, w), tol)
        if alpha is not None:
            beta = self.model.beta_of(alpha)
        elif self._solved is not None:
            beta = self._solved.point.beta
        else:
            return False
        if w is None and not self.alpha_gives_w:
            w = self._own_w
        return assess_candidate(self.form, Candidate(beta, w, b), tol).certificate.optimal

    def mistakes(self, lead: Answer, error: Floats, b: Floats | None) -> Iterator[Mistake]:
        """A mistaken problem has no further ones."""
        return iter(())

    def may_be_near(self, lead: Answer, error: Floats) -> bool:
        if lead.alpha is None or self.model.data.is_small:
            return True
        beta, errors = self.model.beta_of(lead.alpha), np.tile(error, self.model.data.copies)
        return misfit(self.form, beta, values_of(self.form, beta), errors) <= 4 * NEAR

    def stopping_error(self, alpha: Floats) -> float:
        if not self.alpha_gives_w:
            return np.inf
        beta = self.model.beta_of(alpha)
        return misfit(self.form, beta, values_of(self.form, beta), 0 * beta)

    def average_b(self, alpha: Floats) -> float:
        form, worked = self.form, self.worked(Answer(alpha))
        if not (form.is_margin and alpha.any() and self.alpha_gives_w):
            return np.nan
        return float(np.mean((form.t - worked.values)[alpha != 0]) - form.offset(worked.w))

    @property
    def _own_w(self) -> Floats:
        """The w that goes with an α which does not give one."""
        if self._solved is None:
            raise NotCertifiedError("No optimal w could be certified.")
        return self._solved.point.w

    @cached_property
    def _solved(self) -> Assessment | None:
        form, options = self.form, Options(progress=False, max_operations=_OPERATIONS)
        if self.alpha_gives_w:
            start = self.model.zeros() if self._start is None else self._start
            steps = plan_to_continue(form, start, options)
        else:
            steps = plan(self.model.with_data(given=self.model.data.X), options)
        best = run_plan(steps).best
        found: Assessment | None = None if best is None else best.assessment
        return found if found is not None and found.certificate.relative_gap <= 1e-7 else None

    def nearest_beta(self, wanted: Floats, error: Floats, images: Floats | None = None) -> Floats:
        """Of all the optimal β, that whose α is nearest to the `wanted` one, beyond its `error`.

        With `images`, which has a row for each point, it is Σ αᵢ·imagesᵢ that is to be nearest.
        """
        assert self._solved is not None
        beta, moves = self._solved.point.beta, self._other_optima
        if moves is None:
            return beta
        whole = moves.changes["u"][: len(beta)]
        effects = np.array([self.signs * folded(each, self.model.data.copies) for each in whole.T])
        reached = self.model.alpha_of(beta)
        if images is not None:
            effects, reached = effects @ images, reached @ images
        # A linear program is needed only if the optima come close when their box is ignored.
        lack = wanted - reached
        lack -= effects.T @ np.linalg.lstsq(effects.T, lack, 1e-6)[0]
        if np.sqrt(np.mean(lack**2)) > largest(error) + NEAR * largest(wanted):
            return beta
        moves = moves._replace(changes={"beta": whole, "seen": effects.T})
        optima = Polytope({"beta": beta, "seen": reached}, lambda: moves)
        width = error + VERIFY_TOL * largest(wanted)
        found = optima.nearest({"seen": Range(wanted - width, wanted + width)})
        return np.asarray(np.clip(found["beta"], self.form.lo, self.form.hi))

    @cached_property
    def _other_optima(self) -> Moves | None:
        """The moves from our optimal β to the others, if there are any and they are few."""
        assert self._solved is not None
        (beta, w, b), r = self._solved.point, self.form.t - self._solved.f.value
        kkt = form_kkt(self.model, self.form, beta, r, w, b)
        if not 0 < kkt.kinks <= _MOST_TIED:
            return None
        moves = kkt.dual_moves()
        return moves if moves.changes["u"].any() else None


def with_form(model: Model, form: Form) -> Model:
    """The model with other terms."""
    return replace(model, build_form=lambda _: form, zero_width_tube=None)


# Quick tests.


def values_of(form: Form, beta: Floats) -> Floats:
    """Kβ."""
    return form.space.values(form.space.combine(beta).value).value


def infeasibility(form: Form, beta: Floats, error: Floats) -> float:
    """How far β is from the dual's constraints beyond its `error`, on the scale of a `misfit`."""
    outside = np.max(-form.room(beta) - error, initial=0)
    imbalance = np.max(np.abs(form.groups @ beta - form.sums) - error.sum(), initial=0)
    return float(_INFEASIBILITY * max(outside, imbalance) / (largest(beta) or 1.0))


def misfit(form: Form, beta: Floats, values: Floats, error: Floats) -> float:
    """The least tolerance at which a solver may stop within `error` of β, whose Kβ is `values`.

    SMO stops when no pair of terms breaks the KKT conditions by much. An interior-point method
    stops when the duality gap is small. Either will do.
    """
    if not (broken := infeasibility(form, beta, error)) <= 4 * NEAR:
        return np.inf
    if form.l1:
        return max(broken, _l1_misfit(form, beta, error))
    b = middles(intercept_intervals(form, values))
    gradient, unit = form.t - values - form.d * beta, form.unit(b)
    moved = error[beta != 0].sum() + 2 * largest(error)
    doubt = form.space.largest_product * moved + form.d * error
    width = np.where(form.movable, form.hi - form.lo, np.inf)
    edge = error + SOLVER_NOISE * np.minimum(largest(beta), width)
    rising = np.where(beta + edge < form.hi, gradient - doubt, -np.inf)
    falling = np.where(beta - edge > form.lo, gradient + doubt, np.inf)
    violation = max(rising.max(), -falling.min())
    if len(form.sums):
        violation = max((rising[g].max() - falling[g].min()) / 2 for g in form.groups > 0)

    priced = with_finite_prices(form, 2 * largest(beta))
    gaps = priced.loss_term.gaps(
        form.t - values - b @ form.groups, np.clip(beta, priced.lo, priced.hi)
    )
    gain = abs(beta @ (form.t - values / 2 - form.d * beta / 2))
    return float(max(broken, np.fmin(violation / unit, _GAP * gaps.sum() / gain)))


def l1_share(form: Form, beta: Floats) -> float:
    """‖Σ βⱼφⱼ‖∞/λ. With the penalty λ‖w‖₁ it is at most 1, and is 1 at an optimum with w ≠ 0."""
    return float(largest(form.space.combine(beta).value) / form.l1)


def _l1_misfit(form: Form, beta: Floats, error: Floats) -> float:
    """β does not give w, so this is only a condition that every optimal β meets."""
    share = l1_share(form, beta)
    doubt = np.sqrt(form.space.largest_product) * error.sum() / form.l1
    at_zero_w = misfit(replace(form, l1=0.0), beta, 0 * beta, error) if share < 1 else np.inf
    return float(min(max(abs(share - 1) - doubt, 0), at_zero_w))


def with_finite_prices(form: Form, cap: float) -> Form:
    """The form with a finite price, `cap`, on its hard constraints."""
    lo, hi = (
        np.where(np.isinf(end) & (form.d == 0), np.sign(end) * cap, end)
        for end in (form.lo, form.hi)
    )
    return replace(form, lo=lo, hi=hi)
