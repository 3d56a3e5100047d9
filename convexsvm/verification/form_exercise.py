"""A `Form` as an exercise: solving it, and the quick tests that spare most solves."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.optimize import linprog

from convexsvm.certificate.duality_gap import Assessment
from convexsvm.certificate.intercept import intercept_intervals, mean_intercept, middles
from convexsvm.duality.form import Form
from convexsvm.duality.model import Model
from convexsvm.numerics.arrays import Floats, Indices, dense, folded, largest
from convexsvm.solvers.options import Options
from convexsvm.solvers.plan import plan, plan_to_continue
from convexsvm.solvers.run import run_plan
from convexsvm.verification.appraisal import assess_candidate
from convexsvm.verification.candidate import Candidate
from convexsvm.verification.exercise import Answer, Exercise, Mistake, Worked
from convexsvm.verification.matching import NEAR, SOLVER_NOISE

_OPERATIONS = 3e11  # some seconds, for one solve
_MOST_TIED = 300  # terms on their margin, up to which the other optima are searched
_LP_LIMITS = {"maxiter": 5 * _MOST_TIED, "time_limit": 2.0}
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
        if w is None:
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
        beta = self.model.beta_of(alpha)
        return misfit(self.form, beta, values_of(self.form, beta), 0 * beta)

    def average_b(self, alpha: Floats) -> float:
        form, worked = self.form, self.worked(Answer(alpha))
        if not (form.is_margin and alpha.any()):
            return np.nan
        return float(np.mean((form.t - worked.values)[alpha != 0]) - form.offset(worked.w))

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
        """Of all the optimal β, that whose α is nearest to the `wanted` one, in units of `error`.

        With `images`, which has a row for each point, it is Σ αᵢ·imagesᵢ that is to be nearest.
        """
        assert self._solved is not None
        form, beta, solved = self.form, self._solved.point.beta, self._solved
        is_on_target = np.abs(form.t - solved.f.value) <= 1e-7 * form.unit(solved.point.b)
        tied = np.flatnonzero(is_on_target & form.movable & (form.d == 0))
        if not 0 < len(tied) <= _MOST_TIED or not (moves := _idle_moves(form, tied)).size:
            return beta
        whole = np.zeros((moves.shape[1], len(beta)))
        whole[:, tied] = moves.T
        copies = self.model.data.copies
        effects = np.array([self.signs * folded(each, copies) for each in whole])
        reached = self.model.alpha_of(beta)
        if images is not None:
            effects, reached = effects @ images, reached @ images
        size = largest(beta) or 1.0
        noise = 1e-6 * (1.0 if images is None else largest(images))
        rows = np.flatnonzero(np.abs(effects).max(axis=0) > noise)
        # A linear program is needed only if the optima come close when their box is ignored.
        lack = wanted - reached
        lack[rows] -= effects[:, rows].T @ np.linalg.lstsq(effects[:, rows].T, lack[rows], 1e-6)[0]
        if not len(rows) or np.sqrt(np.mean(lack**2)) > largest(error) + NEAR * largest(wanted):
            return beta
        units = np.maximum(error[rows] / (largest(error) or 1.0), 1e-3)
        box = ((end - beta)[tied] / size for end in (form.lo, form.hi))
        step = _least_miss(effects[:, rows].T, (wanted - reached)[rows] / size, units, moves, *box)
        return np.asarray(np.clip(beta + size * step @ whole, form.lo, form.hi))


def with_form(model: Model, form: Form) -> Model:
    """The model with other terms."""
    return replace(model, build_form=lambda _: form, zero_width_tube=None)


def _idle_moves(form: Form, terms: Indices) -> Floats:
    """Columns that span the changes of these βⱼ which alter neither w nor the sum of a group."""
    gram, groups = dense(form.space.block(terms)[0]), form.groups[:, terms]
    sizes, directions = np.linalg.eigh(gram / (largest(gram) or 1.0) + groups.T @ groups)
    return np.asarray(directions[:, sizes <= 1e-11 * len(terms)])


def _least_miss(
    effects: Floats, wanted: Floats, units: Floats, moves: Floats, lo: Floats, hi: Floats
) -> Floats:
    """The z with lo ≤ moves @ z ≤ hi that minimises max |effects @ z − wanted| / units."""
    none = np.zeros((len(moves), 1))
    sides = np.concatenate([wanted, -wanted, hi, -lo])
    rows = np.block(
        [[effects, -units[:, None]], [-effects, -units[:, None]], [moves, none], [-moves, none]]
    )
    kept, count = np.isfinite(sides), moves.shape[1]
    bounds = [*[(None, None)] * count, (0, None)]
    result = linprog(
        np.eye(count + 1)[-1], rows[kept], sides[kept], bounds=bounds, options=_LP_LIMITS
    )
    return np.asarray(result.x[:-1]) if result.success else np.zeros(count)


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


def with_finite_prices(form: Form, cap: float) -> Form:
    """The form with a finite price, `cap`, on its hard constraints."""
    lo, hi = (
        np.where(np.isinf(end) & (form.d == 0), np.sign(end) * cap, end)
        for end in (form.lo, form.hi)
    )
    return replace(form, lo=lo, hi=hi)
