"""The best intercepts for a given w."""

from bisect import bisect_left

import numpy as np

from convexsvm.arrays import Number, Numbers, infinite
from convexsvm.duality.form import Form


def intercept_intervals(form: Form, values: Numbers) -> Numbers:
    """For each group, the ends of the interval of b that minimises Σ ℓⱼ(tⱼ − w·φⱼ − b) + b·s.

    Where hard constraints leave no b, both ends are the b that breaks them least.
    """
    intervals = np.empty((len(form.sums), 2), dtype=values.dtype)
    # 0.1 + 0.1 + 0.1 against 0.3 is a flat piece, and flat pieces are the interval.
    flat = 32 * form.arithmetic.roundoff
    for interval, members, total in zip(intervals, form.groups, form.sums, strict=True):
        chosen = (members > 0) & ((form.lo != 0) | (form.hi != 0))
        kinks, lo, hi, d = (array[chosen] for array in (form.t - values, form.lo, form.hi, form.d))
        floor = np.max(kinks[infinite(hi) & (d == 0)], initial=-np.inf)
        ceiling = np.min(kinks[infinite(lo) & (d == 0)], initial=np.inf)
        if floor > ceiling:
            interval[:] = (floor + ceiling) / 2
            continue
        # Between the floor and the ceiling, a hard constraint's slope is its finite bound.
        finite = np.clip(0 * d, lo, hi)
        lo, hi = (np.where(infinite(bound) & (d == 0), finite, bound) for bound in (lo, hi))
        left = _left_end(kinks, lo, hi, d, total, flat)
        right = -_left_end(-kinks, -hi, -lo, d, -total, flat)
        interval[:] = [min(max(end, floor), ceiling) for end in sorted([left, right])]
    return intervals


def middles(intervals: Numbers) -> Numbers:
    """The midpoint of each interval, or its finite end."""
    return np.asarray(np.where(infinite(intervals), intervals[:, ::-1], intervals).sum(axis=1) / 2)


def _left_end(
    kinks: Numbers, lo: Numbers, hi: Numbers, d: Numbers, total: Number, flat: Number
) -> Number:
    """The least b at which the slope of the objective, s − Σ βⱼ(b), reaches 0."""
    smooth = d > 0
    # βⱼ(b) falls from hiⱼ to loⱼ as b goes from startⱼ to stopⱼ.
    start, stop = (
        np.where(infinite(bound), -bound, kinks - d * np.where(infinite(bound), 0, bound))
        for bound in (hi, lo)
    )

    def slope(b: Number, *, from_left: bool = False) -> Number:
        step = np.where((b < kinks) | (from_left & (b == kinks)), hi, lo)
        step[smooth] = np.clip((kinks[smooth] - b) / d[smooth], lo[smooth], hi[smooth])
        result = total - step.sum()
        return result if abs(result) > flat * np.abs(step).sum() else 0

    corners = np.unique(np.concatenate([start[smooth], kinks, stop[smooth]]))
    corners = corners[np.abs(corners) < np.inf]
    if not len(corners):  # the values have overflowed
        return np.nan
    index = bisect_left(range(len(corners)), True, key=lambda i: slope(corners[i]) >= 0)
    if index == len(corners):  # past the last corner, only unbounded smooth terms still move
        curvature = np.sum(1 / d[smooth & infinite(stop)])
        return corners[-1] - slope(corners[-1]) / curvature if curvature else np.inf
    corner = corners[index]
    before = slope(corner, from_left=True)
    curvature = np.sum(1 / d[smooth & (start < corner) & (corner <= stop)])
    if before < 0:
        return corner
    if curvature:
        return corner - before / curvature
    return corner if index else -np.inf
