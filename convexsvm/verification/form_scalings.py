"""The factors, on the losses of a `Form` or on the answer, that may explain a candidate."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from convexsvm.certificate.intercept import intercept_intervals, middles
from convexsvm.duality.form import Form
from convexsvm.duality.model import Model
from convexsvm.numerics.arrays import Floats, largest
from convexsvm.verification import slip_texts as texts
from convexsvm.verification.exercise import Answer, Worked
from convexsvm.verification.form_exercise import l1_share, with_finite_prices
from convexsvm.verification.report import Slip
from convexsvm.verification.scalings import Factor, factors, ratio, stray_factors

_KINK = 0.005  # of its unit, how far from a kink a loose solver leaves a decision value


class Scaling(NamedTuple):
    """The answer is `factor` times that of the problem whose losses weigh `cost` times as much."""

    factor: float = 1.0
    cost: float = 1.0
    slips: tuple[Slip, ...] = ()
    is_fitted: bool = False


def scalings(
    model: Model, form: Form, lead: Answer, values: Floats, error: Floats, optimum: Worked | None
) -> Iterator[Scaling]:
    """Those to try, the likeliest first. The lead is β or w, and `values` are its w·φⱼ.

    A stray factor on w is sought only if the form's `optimum` is given.
    """
    yield Scaling()
    n, beta = len(model.signs), lead.alpha
    caps = _caps(form)
    is_capped = bool(np.isfinite(caps).all())
    if is_capped and not form.l1 and not form.d.any():
        yield Scaling(cost=np.inf, slips=(texts.NO_CAP,))
    has_cost = is_capped or bool(form.d.any())
    if has_cost:
        for k in factors(n):
            yield Scaling(cost=k.value, slips=(_factor_in_cost(model, form, k),))
    # With a factor on the penalty, α has that factor too. But for a lost ½, a stray one is simpler.
    on_penalty = []
    if beta is not None and has_cost and not form.sums.any():
        slip = texts.factor_in_penalty if form.l1 else texts.factor_in_quadratic
        fitted = [l1_share(form, beta)] if form.l1 else []
        on_penalty = [
            Scaling(k.value, 1 / k.value, (slip(k),), k.is_fitted) for k in factors(n, fitted)
        ]
    yield from on_penalty[:2]

    stray, fitted_costs = [], []
    if beta is None:
        fitted_costs = [_cost_for(form, lead.lead, values)] if form.d.all() else []
    else:
        share_of_cap = largest(beta[form.movable] / caps) if is_capped else np.nan
        # With no α at a cap, βᵀ(K + d)β = t·β at the optimum.
        stray = [share_of_cap, float(beta @ (values + form.d * beta) / (form.t @ beta))]
        fitted_costs = [share_of_cap, float(beta @ (form.d * beta) / (beta @ (form.t - values)))]
        if form.l1:
            stray, fitted_costs = [l1_share(form, beta)], [share_of_cap]
    if beta is not None and form.sums.any():
        k = Factor(np.abs(beta).sum() / np.abs(form.sums).sum())
        if abs(k.value - 1) > 1e-3:
            yield Scaling(k.value, 1, (texts.scaled_sums(k.value),), is_fitted=True)
    elif beta is not None:
        for k in factors(n, stray):
            if not k.is_fitted:
                yield Scaling(k.value, 1, (texts.scaled(k, "α"),))
    elif optimum is not None:
        for k in stray_factors(n, ratio(values, optimum.values), 0.2):
            yield Scaling(k.value, 1, (texts.scaled(k, "w"),), k.is_fitted)
    yield from on_penalty[2:]

    for k in factors(n, fitted_costs if has_cost else []):
        if k.is_fitted:
            yield Scaling(1, k.value, (_factor_in_cost(model, form, k),), is_fitted=True)
    for k in factors(n, [] if form.sums.any() else stray):
        if k.is_fitted:
            yield Scaling(k.value, 1, (texts.scaled(k, "α"),), is_fitted=True)


def _caps(form: Form) -> Floats:
    """The C in α ≤ C for each term that can move. It is infinite where there is none."""
    ends = np.abs([form.lo, form.hi])[:, form.movable]
    is_one_sided = np.isinf(ends).any(axis=0) & (ends.min(axis=0) > 0)
    return np.asarray(np.where(is_one_sided, ends.min(axis=0), ends.max(axis=0)))


def _factor_in_cost(model: Model, form: Form, cost: Factor) -> Slip:
    """The slip, told of the parameter that the problem has. A penalty weighs against the losses."""
    has_labels = bool((model.signs < 0).any())
    if form.has_no_box and not has_labels:
        return (texts.factor_in_penalty if form.l1 else texts.factor_in_ridge)(cost.inverse)
    if form.sums.any() and model.data.copies == 1:
        return texts.factor_in_cap(cost)
    return texts.factor_in_c(cost)


def with_cost(model: Model, form: Form, cost: float) -> Form:
    """The form with losses that weigh `cost` times as much."""
    lo, hi = (np.where(end == 0, 0.0, end * cost) for end in (form.lo, form.hi))
    # A ν-SVR has C in its sums too.
    sums = form.sums * cost if model.data.copies > 1 and cost < np.inf else form.sums
    return replace(form, lo=lo, hi=hi, d=form.d / cost, sums=sums)


def _penalty_slope(form: Form, w: Floats, values: Floats) -> float:
    """How fast the penalty grows as w is stretched: ‖w‖², or λ‖w‖₁."""
    if form.l1:
        return float(form.l1 * np.abs(w).sum())
    return float(w @ w if form.space.is_explicit else w @ values)


def _residuals(form: Form, values: Floats) -> tuple[Floats, Floats]:
    """t − f for the best intercepts, and those."""
    b = middles(intercept_intervals(form, values))
    return form.t - values - b @ form.groups, b


def _cost_for(form: Form, w: Floats, values: Floats) -> float:
    """The weight of smooth losses at which stretching w gains nothing."""
    beta = form.response(_residuals(form, values)[0])
    return float(_penalty_slope(form, w, values) / (beta @ values))


def scale_misfit(form: Form, w: Floats, values: Floats, error: Floats) -> float:
    """Stretching an optimal w gains nothing. This is how clearly that fails, beyond w's `error`.

    The penalty's slope is then Σ βⱼ(w·φⱼ), where βⱼ is a slope of the loss at its residual.
    """
    slope, (r, b) = _penalty_slope(form, w, values), _residuals(form, values)
    doubt = 2 * largest(form.space.sizes(error)) if error.any() else 0.0
    shift, unit = doubt + _KINK * form.unit(b), form.unit(b)
    is_hard = np.isinf(form.response(r - np.sign(r) * np.minimum(shift, np.abs(r))))
    if is_hard.any():
        return np.inf
    priced = with_finite_prices(form, 1e3 * max(slope / unit, largest(form.sums)))
    f = form.t - r
    ends = np.array([priced.response(r + each) for each in (-shift, shift)]) * f
    low, high = np.array([ends.min(axis=0).sum(), ends.max(axis=0).sum()]) - b @ form.sums
    spread = 2 * largest(error) * len(w) / (np.abs(w).sum() or 1.0)
    return float(max(low - slope, slope - high, 0) / (slope or 1.0) - spread)
