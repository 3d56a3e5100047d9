"""D(β) ≤ optimum ≤ P(w, b), each with an allowance for the rounding of its own evaluation."""

from typing import NamedTuple

import numpy as np

from convexsvm.certificate.repair import correction
from convexsvm.duality.form import Form
from convexsvm.numerics.arithmetic import ROUNDOFF, Enclosure
from convexsvm.numerics.arrays import Number, Numbers
from convexsvm.numerics.rationals import floats, nearest

_LAST_BITS = 32 * ROUNDOFF  # of a sum of terms that were each solved for


class Bound(NamedTuple):
    """An objective as computed, and the nearest value to it that is surely a bound."""

    value: Number
    safe: Number

    @property
    def at_best(self) -> Number:
        """The other end of what the objective may be."""
        return self.value if self.value == self.safe else 2 * self.value - self.safe


class Vector(NamedTuple):
    """A vector w of the space, with its products w·φⱼ and its squared norm."""

    w: Enclosure
    values: Enclosure
    squared_norm: Number
    norm_error: Number

    @classmethod
    def measure(cls, form: Form, w: Enclosure) -> "Vector":
        values = form.space.enclosed_values(w)
        return cls(w, values, *form.space.squared_norm(w, values))


def dual_bound(form: Form, beta: Numbers, combined: Vector) -> Bound:
    """D(β), for a β that is in its box and has its sums right to within rounding."""
    moves = _moves(form.imbalance(beta))
    bound = _dual_objective(form, beta, combined.squared_norm, combined.norm_error)
    if not moves.any():
        return bound
    slopes = np.abs(form.t - combined.values.value - form.d * beta) + combined.values.error
    return bound._replace(safe=bound.safe - _price_of_moves(form, beta, moves, slopes))


def l1_dual_bound(form: Form, beta: Numbers, combined: Enclosure, tol: float) -> Bound:
    """D(sβ), where s ≤ 1 brings ‖Σ βⱼφⱼ‖∞ down to λ. The sums are 0, so sβ is feasible.

    Times a large feature, the last bits of β are a large part of λ. Where s would pay for them,
    β is first given more digits.
    """
    reach = form.arithmetic.read(form.space.largest_product**0.5)[()]  # of a unit of β
    bound = _scaled_bound(form, beta, combined, form.imbalance(beta), reach)
    if not bound.safe < (1 - tol / 4) * _dual_objective(form, beta, 0, 0).value:
        return bound
    reach = form.space.combined_size(np.ones_like(beta))  # the same, feature by feature
    if (change := _further_digits(form, beta, combined, reach, tol)) is None:
        return bound

    arithmetic, both = form.arithmetic, np.concatenate([beta, change])
    extra = form.space.combine(change)
    total = combined.value + extra.value
    moved = Enclosure(total, combined.error + extra.error + arithmetic.roundoff * np.abs(total))
    imbalance = form.on_terms(np.tile(np.arange(len(beta)), 2)).imbalance(both)
    better = _scaled_bound(form, beta, moved, imbalance, reach)
    price = sum(np.abs(arithmetic.inner(each, change)).sum() for each in (form.t, form.d * beta))
    price += (form.d * np.abs(change)) @ (np.abs(change) + 2 * arithmetic.roundoff * np.abs(beta))
    price += form.t_rounding * arithmetic.roundoff * (np.abs(form.t) @ np.abs(change))
    return max(bound, Bound(better.value - price, better.safe - price), key=lambda each: each.safe)


def _scaled_bound(
    form: Form, beta: Numbers, combined: Enclosure, imbalance: Enclosure, reach: Numbers
) -> Bound:
    moves, roundoff, sizes = _moves(imbalance), form.arithmetic.roundoff, np.abs(combined.value)
    furthest = (sizes + combined.error + np.abs(moves).sum() * reach).max()
    seemingly, surely = (form.l1 / max(each, form.l1) for each in (sizes.max(), furthest))
    bound = _dual_objective(form, beta, 0, 0, surely * (1 - 4 * roundoff))
    price = _price_of_moves(form, beta, moves, np.abs(form.t) + np.abs(form.d * beta))
    return Bound(_dual_objective(form, beta, 0, 0, seemingly).value, bound.safe - price)


def _further_digits(
    form: Form, beta: Numbers, combined: Enclosure, reach: Numbers, tol: float
) -> Numbers | None:
    """A change in the free βⱼ that brings Σ βⱼφⱼ within λ, if only their last bits keep it out."""
    l1, value, error = nearest(form.l1), floats(combined.value), floats(combined.error)
    last_bits = _LAST_BITS * floats(form.space.combined_size(beta)) + error
    if not (np.abs(value) <= l1 * (1 + tol / 4) + last_bits).all():
        return None
    columns = np.flatnonzero(np.abs(value) + last_bits >= l1 * (1 - tol / 16))
    unbalanced = nearest(form.imbalance(beta).error.sum()) * floats(reach)
    limits = np.maximum(l1 * (1 - tol / 16) - 2 * (error + 2 * unbalanced), 0)
    misses = (np.clip(value, -limits, limits) - value)[columns]
    room = floats(form.room(beta))
    free = np.flatnonzero(room > _LAST_BITS * np.abs(floats(beta)))
    change = correction(form, beta, free, columns, misses)
    return form.arithmetic.read(change) if (np.abs(change) <= room / 2).all() else None


def _dual_objective(
    form: Form, beta: Numbers, squared_norm: Number, norm_error: Number, share: Number = 1
) -> Bound:
    """At this share of β, of which `squared_norm` has been taken already."""
    arithmetic = form.arithmetic
    linear, linear_error = (  # a product by ±1 is not rounded
        arithmetic.total(form.t * beta) if form.is_margin else arithmetic.inner(form.t, beta)
    )
    damping, damping_error = arithmetic.total(form.d * beta * beta)
    damping_error += 2 * arithmetic.roundoff * damping
    value = share * linear - (squared_norm + share * share * damping) / 2
    error = linear_error + (norm_error + damping_error) / 2
    error += 2 * arithmetic.roundoff * (abs(linear) + abs(squared_norm) + damping)
    if form.t_rounding:
        error += form.t_rounding * arithmetic.roundoff * (np.abs(form.t) @ np.abs(beta))
    return Bound(value, value - error)


def _moves(imbalance: Enclosure) -> Numbers:
    """For each group, the most that one coefficient must move to make its sum exact."""
    excess, doubt = imbalance
    return np.asarray(np.where(excess > 0, -excess - doubt, doubt - excess))


def _price_of_moves(form: Form, beta: Numbers, moves: Numbers, slopes: Numbers) -> Number:
    """What D loses by them."""
    total, curvature = 0, len(form.sums) * (form.space.largest_product + form.d)
    for members, move in zip(form.groups, moves, strict=True):
        if size := abs(move):
            costs = size * (slopes + size * curvature / 2)
            able = (members > 0) & (form.room_toward(beta, move) >= size)
            total += np.min(costs[able], initial=costs.max())
    return total


def primal_bound(form: Form, w: Vector, b: Numbers, stretch: Number = 1) -> Bound:
    """P(stretch·w, stretch·b)."""
    return primal_bound_at(form, w, b, residuals_at(form, w, b, stretch), stretch)


def residuals_at(form: Form, w: Vector, b: Numbers, stretch: Number = 1) -> Enclosure:
    """t − stretch·f."""
    roundoff = form.arithmetic.roundoff
    f, doubt = decision_values(form, w, b)
    r = form.t - stretch * f
    doubt = stretch * doubt + roundoff * (np.abs(r) + int(stretch != 1) * np.abs(stretch * f))
    if form.t_rounding:
        doubt += form.t_rounding * roundoff * np.abs(form.t)
    return Enclosure(r, doubt)


def primal_bound_at(
    form: Form, w: Vector, b: Numbers, residuals: Enclosure, stretch: Number = 1
) -> Bound:
    """As `primal_bound`, given the residuals."""
    roundoff, (r, doubt) = form.arithmetic.roundoff, residuals
    worst = np.maximum(form.loss(r - doubt), form.loss(r + doubt))  # ℓ is convex
    if not (worst < np.inf).all():
        return Bound(np.inf, np.inf)

    penalty, penalty_error = _penalty(form, w, stretch)
    smooth = penalty + stretch * (b @ form.sums)
    losses, error = form.arithmetic.total(worst)
    size = 2 * abs(penalty) + np.abs(b) @ np.abs(form.sums) + np.abs(worst).sum()
    error += penalty_error + 4 * roundoff * size
    return Bound(smooth + form.loss(r).sum(), smooth + losses + error)


def _penalty(form: Form, w: Vector, stretch: Number) -> tuple[Number, Number]:
    """½‖w‖² or λ‖w‖₁, and its error."""
    if not form.l1:
        return stretch**2 * w.squared_norm / 2, stretch**2 * w.norm_error / 2
    norm, error = form.arithmetic.total(np.abs(w.w.value))
    return stretch * form.l1 * norm, stretch * form.l1 * error


def clearing_stretch(form: Form, w: Vector, b: Numbers, beta: Numbers) -> Number:
    """The factor on (w, b) that takes every fⱼ beyond tⱼ where β says that it has no loss.

    A hard margin missed by 1e-16 makes P infinite, and one with C = 1e10 adds 1e-6 to it.
    Stretching by 1 + 1e-16 costs next to nothing.
    """
    if not form.is_margin:
        return 1
    f, doubt = decision_values(form, w, b)
    reach = np.sign(form.t) * f - doubt
    capped = beta == np.where(form.t > 0, form.hi, form.lo)
    spare = 1 + 8 * form.arithmetic.roundoff
    short = ~capped & (form.d == 0) & (reach > 0) & (reach < np.abs(form.t) * spare)
    return np.max(np.abs(form.t[short]) / reach[short]) * spare if short.any() else 1


def decision_values(form: Form, w: Vector, b: Numbers) -> Enclosure:
    """fⱼ = w·φⱼ + b."""
    f = w.values.value + b @ form.groups
    return Enclosure(f, w.values.error + form.arithmetic.roundoff * np.abs(f))
