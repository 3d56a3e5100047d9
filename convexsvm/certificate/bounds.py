"""D(β) ≤ optimum ≤ P(w, b), each with an allowance for the rounding of its own evaluation.

With the form's penalty g and its loss ℓ, and with β's sums right,

    P(w, b) = g(w) + ℓ(t − f) + b·s
    D(β)    = t·β − ℓ*(β) − g*(Σ βⱼφⱼ)

The terms evaluate themselves and their conjugates. This module adds them up.
"""

from typing import NamedTuple

import numpy as np

from convexsvm.certificate.repair import correction
from convexsvm.duality.form import Form
from convexsvm.duality.terms.base import SIZE_ROUNDOFFS, ZERO_TERM, Evaluation
from convexsvm.duality.terms.vector import Vector
from convexsvm.numerics.arithmetic import ROUNDOFF, Enclosure
from convexsvm.numerics.arrays import Number, Numbers, length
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


# The upper bound.


def primal_bound(form: Form, w: Vector, b: Numbers, stretch: Number = 1) -> Bound:
    """P(stretch·w, stretch·b)."""
    return primal_bound_at(form, w, b, residuals_at(form, w, b, stretch), stretch)


def primal_bound_at(
    form: Form, w: Vector, b: Numbers, residuals: Enclosure, stretch: Number = 1
) -> Bound:
    """As `primal_bound`, given the residuals."""
    arithmetic = form.arithmetic
    loss = form.loss_term.value(residuals, arithmetic)
    if loss.value == np.inf:
        return Bound(np.inf, np.inf)

    penalty = form.penalty.value(w, arithmetic, stretch)
    without_loss = penalty.value + stretch * (b @ form.sums)
    size = 2 * penalty.size + np.abs(b) @ np.abs(form.sums) + loss.size
    error = loss.error + (penalty.error + SIZE_ROUNDOFFS * arithmetic.roundoff * size)
    return Bound(without_loss + form.loss(residuals.value).sum(), without_loss + loss.value + error)


def decision_values(form: Form, w: Vector, b: Numbers) -> Enclosure:
    """fⱼ = w·φⱼ + b."""
    f = w.values.value + b @ form.groups
    return Enclosure(f, w.values.error + form.arithmetic.roundoff * np.abs(f))


def residuals_at(form: Form, w: Vector, b: Numbers, stretch: Number = 1) -> Enclosure:
    """t − stretch·f."""
    roundoff = form.arithmetic.roundoff
    f, f_error = decision_values(form, w, b)
    r = form.t - stretch * f
    rounded = np.abs(r) if stretch == 1 else np.abs(r) + np.abs(stretch * f)
    error = stretch * f_error + roundoff * rounded
    if form.t_rounding:
        error += form.t_rounding * roundoff * np.abs(form.t)
    return Enclosure(r, error)


def clearing_stretch(form: Form, w: Vector, b: Numbers, beta: Numbers) -> Number:
    """The factor on (w, b) that takes every fⱼ beyond tⱼ where β says that it has no loss.

    A hard margin missed by 1e-16 makes P infinite, and one with C = 1e10 adds 1e-6 to it.
    Stretching by 1 + 1e-16 costs next to nothing.
    """
    if not form.is_margin:
        return 1
    f, f_error = decision_values(form, w, b)
    margins = np.sign(form.t) * f - f_error
    capped = beta == np.where(form.t > 0, form.hi, form.lo)
    spare = 1 + 8 * form.arithmetic.roundoff
    short = ~capped & (form.d == 0) & (margins > 0) & (margins < np.abs(form.t) * spare)
    return np.max(np.abs(form.t[short]) / margins[short]) * spare if short.any() else 1


# The lower bound.


def dual_bound(form: Form, beta: Numbers, combined: Vector, tol: float) -> Bound:
    """A lower bound from a β that is in its box, and has its sums right to within rounding.

    `combined` is Σ βⱼφⱼ.
    """
    if form.penalty.is_strongly_convex:
        return _smooth_bound(form, beta, combined)

    # The penalty is a norm, and β must be scaled down until its conjugate is finite.
    longest_point = form.arithmetic.read(form.space.largest_product**0.5)[()]
    bound = _scaled_bound(form, beta, combined, form.imbalance(beta), longest_point)
    # Times a large feature, the last bits of β are large too, and the scale pays for them.
    if bound.safe < (1 - tol / 4) * _dual_objective(form, beta, ZERO_TERM).value:
        finer = _bound_with_more_digits(form, beta, combined.entries, tol)
        if finer is not None and finer.safe > bound.safe:
            return finer
    return bound


def _smooth_bound(form: Form, beta: Numbers, combined: Vector) -> Bound:
    """D(β), where the penalty's conjugate is finite and smooth."""
    moves = _balancing_moves(form.imbalance(beta))
    bound = _dual_objective(form, beta, form.penalty.conjugate(combined, form.arithmetic))
    if not moves.any():
        return bound
    space, w = form.space, form.penalty.weights_for(combined)
    if space.is_large and space.is_explicit:
        # |w·φⱼ| ≤ ‖w‖‖φⱼ‖ saves three passes over Φ, and mostly costs far less than rounding.
        reach = length(np.abs(w.entries.value) + w.entries.error) * space.largest_product**0.5
        cost = _cost_of_moves(form, beta, moves, np.abs(form.t - form.d * beta) + 2 * reach)
        if cost <= (bound.value - bound.safe) / 10:
            return bound._replace(safe=bound.safe - cost)
    values, errors = w.values
    slopes = np.abs(form.t - values - form.d * beta) + errors
    return bound._replace(safe=bound.safe - _cost_of_moves(form, beta, moves, slopes))


def _scaled_bound(
    form: Form, beta: Numbers, combined: Vector, imbalance: Enclosure, feature_sizes: Numbers
) -> Bound:
    """D(sβ), with the scale s that the penalty asks for. The sums are 0, so sβ is feasible.

    A unit of any βⱼ moves the entries of Σ βⱼφⱼ by at most `feature_sizes`.
    """
    penalty, moves = form.penalty, _balancing_moves(imbalance)
    drift = np.abs(moves).sum() * feature_sizes
    _, scale, nominal_scale = penalty.repair(combined, form.arithmetic, drift)
    conjugate = penalty.conjugate(combined, form.arithmetic, scale)
    safe = _dual_objective(form, beta, conjugate, scale).safe
    cost = _cost_of_moves(form, beta, moves, np.abs(form.t) + np.abs(form.d * beta))
    return Bound(_dual_objective(form, beta, conjugate, nominal_scale).value, safe - cost)


def _bound_with_more_digits(
    form: Form, beta: Numbers, combined: Enclosure, tol: float
) -> Bound | None:
    """The `_scaled_bound` of β plus a tiny change, which is kept apart so as not to be rounded."""
    feature_sizes = form.space.combined_size(np.ones_like(beta))
    change = _further_digits(form, beta, combined, feature_sizes, tol)
    if change is None:
        return None
    extra = form.space.combine(change)
    total = combined.value + extra.value
    error = combined.error + extra.error + form.arithmetic.roundoff * np.abs(total)
    doubled = form.on_terms(np.tile(np.arange(len(beta)), 2))
    imbalance = doubled.imbalance(np.concatenate([beta, change]))
    moved = Vector(form.space, Enclosure(total, error))
    bound = _scaled_bound(form, beta, moved, imbalance, feature_sizes)
    cost = _cost_of_change(form, beta, change)
    return Bound(bound.value - cost, bound.safe - cost)


def _further_digits(
    form: Form, beta: Numbers, combined: Enclosure, feature_sizes: Numbers, tol: float
) -> Numbers | None:
    """A change in the free βⱼ after which Σ βⱼφⱼ needs no repair, if only last bits are amiss."""
    value, error = floats(combined.value), floats(combined.error)
    last_bits = _LAST_BITS * floats(form.space.combined_size(beta)) + error
    drift = nearest(form.imbalance(beta).error.sum()) * floats(feature_sizes)
    wanted = form.penalty.last_bit_changes(value, last_bits, 2 * (error + 2 * drift), tol)
    if wanted is None:
        return None
    room = floats(form.room(beta))
    free = np.flatnonzero(room > _LAST_BITS * np.abs(floats(beta)))
    change = correction(form, beta, free, *wanted)
    return form.arithmetic.read(change) if (np.abs(change) <= room / 2).all() else None


def _dual_objective(form: Form, beta: Numbers, penalty: Evaluation, scale: Number = 1) -> Bound:
    """D(scale·β), given the conjugate of the `penalty` there."""
    arithmetic = form.arithmetic
    if form.is_margin:  # a product by ±1 is not rounded
        linear, linear_error = arithmetic.total(form.t * beta)
    else:
        linear, linear_error = arithmetic.inner(form.t, beta)
    loss = form.loss_term.conjugate(beta, arithmetic, scale)
    value = scale * linear - (penalty.value + loss.value)
    error = linear_error + (penalty.error + loss.error)
    error += SIZE_ROUNDOFFS * arithmetic.roundoff * (abs(linear) / 2 + penalty.size + loss.size)
    if form.t_rounding:
        error += form.t_rounding * arithmetic.roundoff * (np.abs(form.t) @ np.abs(beta))
    return Bound(value, value - error)


def _balancing_moves(imbalance: Enclosure) -> Numbers:
    """For each group, the most that one coefficient must move to make its sum exact."""
    excess, error = imbalance
    return np.asarray(np.where(excess > 0, -excess - error, error - excess))


def _cost_of_moves(form: Form, beta: Numbers, moves: Numbers, slopes: Numbers) -> Number:
    """Bound the fall in the dual objective from restoring the equality constraints.

    `slopes` bounds the size of its gradient. In each group the cheapest βⱼ with room is moved.
    """
    total, curvature = 0, len(form.sums) * (form.space.largest_product + form.d)
    for members, move in zip(form.groups, moves, strict=True):
        if size := abs(move):
            costs = size * (slopes + size * curvature / 2)
            has_room = (members > 0) & (form.room_toward(beta, move) >= size)
            total += np.min(costs[has_room], initial=costs.max())
    return total


def _cost_of_change(form: Form, beta: Numbers, change: Numbers) -> Number:
    """Bound the fall in t·β − ℓ*(β) from adding `change` to β."""
    arithmetic, sizes = form.arithmetic, np.abs(change)
    cost = sum(np.abs(arithmetic.inner(slope, change)).sum() for slope in (form.t, form.d * beta))
    cost += (form.d * sizes) @ (sizes + 2 * arithmetic.roundoff * np.abs(beta))
    cost += form.t_rounding * arithmetic.roundoff * (np.abs(form.t) @ sizes)
    return cost
