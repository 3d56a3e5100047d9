"""D(β) ≤ optimum ≤ P(w, b), each with an allowance for the rounding of its own evaluation."""

from typing import NamedTuple

import numpy as np

from convexsvm.arithmetic import Enclosure
from convexsvm.arrays import Number, Numbers
from convexsvm.duality.form import Form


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
    moves = _moves(form, beta)
    bound = _dual_objective(form, beta, combined.squared_norm, combined.norm_error)
    if not moves.any():
        return bound
    slopes = np.abs(form.t - combined.values.value - form.d * beta) + combined.values.error
    return bound._replace(safe=bound.safe - _price_of_moves(form, beta, moves, slopes))


def l1_dual_bound(form: Form, beta: Numbers, combined: Enclosure) -> Bound:
    """D(sβ), where s ≤ 1 brings ‖Σ βⱼφⱼ‖∞ down to λ. The sums are 0, so sβ is feasible."""
    moves, roundoff = _moves(form, beta), form.arithmetic.roundoff
    reach = np.abs(combined.value)
    furthest = (reach + combined.error).max()
    furthest += np.abs(moves).sum() * form.arithmetic.read(form.space.largest_product**0.5)[()]
    seemingly, surely = (form.l1 / max(each, form.l1) for each in (reach.max(), furthest))
    bound = _dual_objective(form, beta, 0, 0, surely * (1 - 4 * roundoff))
    price = _price_of_moves(form, beta, moves, np.abs(form.t) + np.abs(form.d * beta))
    return Bound(_dual_objective(form, beta, 0, 0, seemingly).value, bound.safe - price)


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


def _moves(form: Form, beta: Numbers) -> Numbers:
    """For each group, the most that one coefficient must move to make its sum exact."""
    excess, doubt = form.imbalance(beta)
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
    roundoff = form.arithmetic.roundoff
    f, doubt = decision_values(form, w, b)
    r = form.t - stretch * f
    doubt = stretch * doubt + roundoff * (np.abs(r) + int(stretch != 1) * np.abs(stretch * f))
    if form.t_rounding:
        doubt += form.t_rounding * roundoff * np.abs(form.t)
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
