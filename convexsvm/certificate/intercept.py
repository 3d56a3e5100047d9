"""The best intercepts for a given w."""

import dataclasses
from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from convexsvm.duality.form import Form
from convexsvm.numerics.arrays import Indices, Mask, Number, Numbers, infinite

_NEWTON_STEPS = 8


def intercept_intervals(form: Form, values: Numbers) -> Numbers:
    """For each group, the ends of the interval of b that minimises Σ ℓⱼ(tⱼ − w·φⱼ − b) + b·s.

    Where hard constraints leave no b, both ends are the b that breaks them least.
    """
    intervals = np.empty((len(form.sums), 2), dtype=values.dtype)
    for interval, members, total in zip(intervals, form.groups, form.sums, strict=True):
        chosen = (members > 0) & ((form.lo != 0) | (form.hi != 0))
        losses = _Losses(form.t - values, form.lo, form.hi, form.d)
        interval[:] = _best_interval(form, losses if chosen.all() else losses.only(chosen), total)
    return intervals


def middles(intervals: Numbers) -> Numbers:
    """The midpoint of each interval, or its finite end."""
    return np.asarray(np.where(infinite(intervals), intervals[:, ::-1], intervals).sum(axis=1) / 2)


def with_best_width(form: Form, values: Numbers, b: Numbers) -> Numbers:
    """An intercept for each group, if b is only the mean of two: b ± h, with the best h.

    h is −ρ in a margin and ε in a tube. With the second group mirrored, it is one intercept.
    """
    if len(b) == len(form.sums):
        return b
    flips = form.groups[0] - form.groups[1]
    mirrored = dataclasses.replace(
        form,
        t=flips * (form.t - b[0]),
        lo=np.where(flips > 0, form.lo, -form.hi),
        hi=np.where(flips > 0, form.hi, -form.lo),
        groups=np.abs(flips)[None, :],
        sums=form.sums[:1] - form.sums[1:],
    )
    width = middles(intercept_intervals(mirrored, flips * values))
    return np.concatenate([b + width, b - width])


def mean_intercept(b: Numbers) -> Number:
    """The predictor's intercept: the mean of those of the groups, or 0 if there are none."""
    return b.sum(axis=0) / len(b) if len(b) > 1 else b.sum(axis=0)


class _Losses(NamedTuple):
    """As b passes kinkⱼ, the slope βⱼ(b) falls from hiⱼ to loⱼ: at once, or at the rate 1/dⱼ."""

    kinks: Numbers
    lo: Numbers
    hi: Numbers
    d: Numbers

    def mirrored(self) -> "_Losses":
        return _Losses(-self.kinks[::-1], -self.hi[::-1], -self.lo[::-1], self.d[::-1])

    def only(self, chosen: Mask | Indices) -> "_Losses":
        return _Losses(*(array[chosen] for array in self))


def _best_interval(form: Form, losses: _Losses, total: Number) -> tuple[Number, Number]:
    """For the losses of one group, whose β must sum to `total`."""
    kinks, lo, hi, d = losses
    if d.all() and (root := _smooth_root(losses, total)) is not None:
        return root, root
    floor, ceiling = -np.inf, np.inf
    if form.may_be_unbounded:
        floor = np.max(kinks[infinite(hi) & (d == 0)], initial=-np.inf)
        ceiling = np.min(kinks[infinite(lo) & (d == 0)], initial=np.inf)
        if floor > ceiling:
            middle = (floor + ceiling) / 2
            return middle, middle
        # Between the floor and the ceiling, a hard constraint's slope is its finite bound.
        finite = np.clip(0 * d, lo, hi)
        lo, hi = (np.where(infinite(bound) & (d == 0), finite, bound) for bound in (lo, hi))
    # 0.1 + 0.1 + 0.1 against 0.3 is a flat piece, and flat pieces are the interval.
    flat = 32 * form.arithmetic.roundoff
    left, right = sorted(_flat_piece(_Losses(kinks, lo, hi, d), total, flat))
    return min(max(left, floor), ceiling), min(max(right, floor), ceiling)


def _flat_piece(losses: _Losses, total: Number, flat: Number) -> tuple[Number, Number]:
    """The ends of the piece on which the objective's slope is within `flat` of 0, relatively.

    The slope of a loss is a step in b if its d is 0, and otherwise a ramp.
    """
    sharp, smooth = np.flatnonzero(losses.d == 0), np.flatnonzero(losses.d > 0)
    steps, ramps = losses.only(sharp[np.argsort(losses.kinks[sharp])]), losses.only(smooth)
    if len(sharp) and not len(smooth) and (ends := _ends_of_steps(steps, total, flat)):
        return ends
    left = _left_end(steps, ramps, total, flat)
    return left, -_left_end(steps.mirrored(), ramps.mirrored(), -total, flat)


def _smooth_root(ramps: _Losses, total: Number) -> Number | None:
    """The one best b, if Newton's method soon finds it. That spares sorting the kinks."""
    kinks, lo, hi, d = ramps
    rates, b = 1 / d, 0
    if infinite(lo).all() and infinite(hi).all():
        return (kinks @ rates - total) / rates.sum()
    below = above = np.zeros(0, bool)
    for _ in range(_NEWTON_STEPS):
        slopes = (kinks - b) * rates
        if np.array_equal(below, slopes <= lo) and np.array_equal(above, slopes >= hi):
            return b if _is_clear(slopes, lo, hi) else None
        below, above = slopes <= lo, slopes >= hi
        moving = np.where(below | above, 0 * rates, rates)
        if not moving.any():
            return None
        b = (kinks @ moving + lo[below].sum() + hi[above].sum() - total) / moving.sum()
    return None


def _is_clear(slopes: Numbers, lo: Numbers, hi: Numbers) -> bool:
    """Whether some term is well inside its box, so that no flat piece begins here."""
    inside = np.abs(slopes[(slopes > lo) & (slopes < hi)])
    return bool(inside.max(initial=0) > np.abs(slopes).max() / 10**9)


def _ends_of_steps(steps: _Losses, total: Number, flat: Number) -> tuple[Number, Number] | None:
    """With no ramps, running sums give every slope at once. None if rounding may hide an end."""
    kinks, lo, hi, _ = steps
    widths = hi - lo
    slopes = np.cumsum(widths) + (total - hi.sum())  # just past each kink
    rounding = flat * (widths.sum() + abs(total))
    error = len(kinks) * rounding
    left, right = np.count_nonzero(slopes < -error), np.count_nonzero(slopes <= error)
    if not (left > 0 and right < len(kinks) and widths.min() > 2 * error):
        return None
    is_clear = left == right or 32 * abs(slopes[left]) <= rounding
    return (kinks[left], kinks[right]) if is_clear and abs(kinks.sum()) < np.inf else None


def _left_end(steps: _Losses, ramps: _Losses, total: Number, flat: Number) -> Number:
    """The least b at which the slope of the objective, s − Σ βⱼ(b), is no longer negative.

    The `steps` have d = 0, and are in the order of their kinks.
    """
    kinks, lo, hi, d = ramps
    start, stop = (
        np.where(infinite(bound), -bound, kinks - d * np.where(infinite(bound), 0, bound))
        for bound in (hi, lo)
    )
    most = np.abs(steps.lo).sum() + np.abs(steps.hi).sum()

    def slope(b: Number, *, from_left: bool = False) -> Number:
        passed = np.searchsorted(steps.kinks, b, "left" if from_left else "right")
        parts = [steps.lo[:passed], steps.hi[passed:]]
        parts += [np.clip((kinks - b) / d, lo, hi)] if len(d) else []
        result = total - sum(part.sum() for part in parts)
        if not len(d) and abs(result) > flat * most:
            return result
        return result if abs(result) > flat * sum(np.abs(part).sum() for part in parts) else 0

    corners = np.sort(np.concatenate([start, steps.kinks, kinks, stop])) if len(d) else steps.kinks
    corners = corners[np.abs(corners) < np.inf]
    if not len(corners):  # the values have overflowed
        return np.nan
    index = bisect_left(range(len(corners)), True, key=lambda i: slope(corners[i]) >= 0)
    if index == len(corners):  # past the last corner, only unbounded smooth terms still move
        curvature = np.sum(1 / d[infinite(stop)])
        return corners[-1] - slope(corners[-1]) / curvature if curvature else np.inf
    corner = corners[index]
    before = slope(corner, from_left=True)
    curvature = np.sum(1 / d[(start < corner) & (corner <= stop)])
    if before < 0:
        return corner
    if curvature:
        return corner - before / curvature
    return corner if index else -np.inf
