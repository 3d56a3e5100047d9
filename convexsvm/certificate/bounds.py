"""D(β) ≤ optimum ≤ P(w, b), each with an allowance for the rounding of its own evaluation."""

from typing import NamedTuple

import numpy as np

from convexsvm.arithmetic import ROUNDOFF, Arithmetic, Enclosure
from convexsvm.arrays import Floats
from convexsvm.duality.form import Form


class Bound(NamedTuple):
    """An objective as computed, and the nearest value to it that is surely a bound."""

    value: float
    safe: float


class Vector(NamedTuple):
    """A vector w of the space, with its products w·φⱼ and its squared norm."""

    w: Enclosure
    values: Enclosure
    squared_norm: float
    norm_error: float

    @classmethod
    def measure(cls, form: Form, w: Enclosure, arithmetic: Arithmetic) -> "Vector":
        value, error = form.space.values(w.value, arithmetic)
        if w.error.any():
            error = error + form.space.magnitudes @ w.error
        values = Enclosure(value, error)
        return cls(w, values, *form.space.squared_norm(w, values, arithmetic))


def dual_bound(form: Form, beta: Floats, combined: Vector, arithmetic: Arithmetic) -> Bound:
    """D(β), for a β that is in its box and has its sums right to within rounding."""
    linear, linear_error = arithmetic.inner(form.t, beta)
    damping, damping_error = arithmetic.inner(form.d * beta, beta)
    value = linear - (combined.squared_norm + damping) / 2
    error = linear_error + (combined.norm_error + damping_error) / 2
    error += 2 * ROUNDOFF * (abs(linear) + abs(combined.squared_norm) + damping)

    # The sums are not exact. One coefficient could make them so, and lose this much of D.
    slope = np.abs(form.t - combined.values.value - form.d * beta) + combined.values.error
    curvature = len(form.sums) * (form.space.largest_product + form.d)
    for members, excess, doubt in zip(form.groups, *form.imbalance(beta, arithmetic), strict=True):
        move = abs(excess) + doubt
        costs = move * (slope + move * curvature / 2)
        able = (members > 0) & (form.room_toward(beta, -excess) >= move)
        error += np.min(costs[able], initial=costs.max())
    return Bound(value, float(value - error))


def primal_bound(
    form: Form, w: Vector, b: Floats, arithmetic: Arithmetic, stretch: float = 1.0
) -> Bound:
    """P(stretch·w, stretch·b)."""
    f, doubt = decision_values(form, w, b)
    r = form.t - stretch * f
    doubt = stretch * doubt + ROUNDOFF * (np.abs(r) + (stretch != 1) * np.abs(stretch * f))
    smooth = stretch**2 * w.squared_norm / 2 + stretch * float(b @ form.sums)
    value = smooth + float(form.loss(r).sum())

    worst = np.maximum(form.loss(r - doubt), form.loss(r + doubt))  # ℓ is convex
    if not np.isfinite(worst).all():
        return Bound(value, np.inf)
    losses, error = arithmetic.inner(worst, np.ones_like(worst))
    size = stretch**2 * abs(w.squared_norm) + np.abs(b) @ np.abs(form.sums) + np.abs(worst).sum()
    error += stretch**2 * w.norm_error / 2 + 4 * ROUNDOFF * size
    return Bound(value, float(smooth + losses + error))


def clearing_stretch(form: Form, w: Vector, b: Floats, beta: Floats) -> float:
    """The factor on (w, b) that takes every fⱼ beyond tⱼ where β says that it has no loss.

    A hard margin missed by 1e-16 makes P infinite, and one with C = 1e10 adds 1e-6 to it.
    Stretching by 1 + 1e-16 costs next to nothing.
    """
    f, doubt = decision_values(form, w, b)
    reach = np.sign(form.t) * f - doubt
    capped = beta == np.where(form.t > 0, form.hi, form.lo)
    short = ~capped & (reach > 0) & (reach < np.abs(form.t) * (1 + 8 * ROUNDOFF))
    if not short.any():
        return 1.0
    return float(np.max(np.abs(form.t[short]) / reach[short])) * (1 + 8 * ROUNDOFF)


def decision_values(form: Form, w: Vector, b: Floats) -> Enclosure:
    """fⱼ = w·φⱼ + b."""
    f = w.values.value + b @ form.groups
    return Enclosure(f, w.values.error + ROUNDOFF * np.abs(f))
