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
    arithmetic = form.arithmetic
    linear, linear_error = arithmetic.inner(form.t, beta)
    damping, damping_error = arithmetic.inner(form.d * beta, beta)
    value = linear - (combined.squared_norm + damping) / 2
    error = linear_error + (combined.norm_error + damping_error) / 2
    error += 2 * arithmetic.roundoff * (abs(linear) + abs(combined.squared_norm) + damping)

    # If the sums are not exact, one coefficient could make them so, and lose this much of D.
    for members, excess, doubt in zip(form.groups, *form.imbalance(beta), strict=True):
        if move := abs(excess) + doubt:
            slope = np.abs(form.t - combined.values.value - form.d * beta) + combined.values.error
            curvature = len(form.sums) * (form.space.largest_product + form.d)
            costs = move * (slope + move * curvature / 2)
            able = (members > 0) & (form.room_toward(beta, -excess) >= move)
            error += np.min(costs[able], initial=costs.max())
    return Bound(value, value - error)


def primal_bound(form: Form, w: Vector, b: Numbers, stretch: Number = 1) -> Bound:
    """P(stretch·w, stretch·b)."""
    roundoff = form.arithmetic.roundoff
    f, doubt = decision_values(form, w, b)
    r = form.t - stretch * f
    doubt = stretch * doubt + roundoff * (np.abs(r) + int(stretch != 1) * np.abs(stretch * f))
    worst = np.maximum(form.loss(r - doubt), form.loss(r + doubt))  # ℓ is convex
    if not (worst < np.inf).all():
        return Bound(np.inf, np.inf)

    smooth = stretch**2 * w.squared_norm / 2 + stretch * (b @ form.sums)
    losses, error = form.arithmetic.inner(worst, np.ones_like(worst))
    size = stretch**2 * abs(w.squared_norm) + np.abs(b) @ np.abs(form.sums) + np.abs(worst).sum()
    error += stretch**2 * w.norm_error / 2 + 4 * roundoff * size
    return Bound(smooth + form.loss(r).sum(), smooth + losses + error)


def clearing_stretch(form: Form, w: Vector, b: Numbers, beta: Numbers) -> Number:
    """The factor on (w, b) that takes every fⱼ beyond tⱼ where β says that it has no loss.

    A hard margin missed by 1e-16 makes P infinite, and one with C = 1e10 adds 1e-6 to it.
    Stretching by 1 + 1e-16 costs next to nothing.
    """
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
