"""The best intercepts for a given w."""

from bisect import bisect_left

import numpy as np

from convexsvm.arithmetic import ROUNDOFF
from convexsvm.arrays import Floats
from convexsvm.duality.form import Form


def intercept_intervals(form: Form, values: Floats) -> Floats:
    """For each group, the ends of the interval of b that minimises Σ ℓⱼ(tⱼ − w·φⱼ − b) + b·s.

    Where hard constraints leave no b, both ends are the b that breaks them least.
    """
    intervals = np.empty((len(form.sums), 2))
    for interval, members, total in zip(intervals, form.groups, form.sums, strict=True):
        chosen = (members > 0) & ((form.lo != 0) | (form.hi != 0))
        kinks, lo, hi, d = (array[chosen] for array in (form.t - values, form.lo, form.hi, form.d))
        floor = np.max(kinks[np.isinf(hi) & (d == 0)], initial=-np.inf)
        ceiling = np.min(kinks[np.isinf(lo) & (d == 0)], initial=np.inf)
        if floor > ceiling:
            interval[:] = (floor + ceiling) / 2
            continue
        # Between the floor and the ceiling, a hard constraint's slope is its finite bound.
        finite = np.clip(0.0, lo, hi)
        lo, hi = (np.where(np.isinf(bound) & (d == 0), finite, bound) for bound in (lo, hi))
        ends = [_left_end(kinks, lo, hi, d, total), -_left_end(-kinks, -hi, -lo, d, -total)]
        interval[:] = np.clip(sorted(ends), floor, ceiling)
    return intervals


def _left_end(kinks: Floats, lo: Floats, hi: Floats, d: Floats, total: float) -> float:
    """The least b at which the slope of the objective, s − Σ βⱼ(b), reaches 0."""
    smooth = d > 0
    # βⱼ(b) falls from hiⱼ to loⱼ as b goes from startⱼ to stopⱼ.
    start, stop = (kinks - d * np.where(smooth, bound, 0) for bound in (hi, lo))

    def slope(b: float, *, from_left: bool = False) -> float:
        step = np.where((b < kinks) | (from_left & (b == kinks)), hi, lo)
        beta = np.clip(np.divide(kinks - b, d, out=step, where=smooth), lo, hi)
        result = total - beta.sum()
        # 0.1 + 0.1 + 0.1 against 0.3 is a flat piece, and flat pieces are the interval.
        return float(result) if abs(result) > 32 * ROUNDOFF * np.abs(beta).sum() else 0.0

    corners = np.unique(np.concatenate([start, kinks, stop]))
    corners = corners[np.isfinite(corners)]
    index = bisect_left(range(len(corners)), True, key=lambda i: slope(corners[i]) >= 0)
    if index == len(corners):  # past the last corner, only unbounded smooth terms still move
        curvature = np.sum(1 / d[smooth & np.isinf(stop)])
        return float(corners[-1] - slope(corners[-1]) / curvature) if curvature else np.inf
    corner = float(corners[index])
    before = slope(corner, from_left=True)
    curvature = np.sum(1 / d[smooth & (start < corner) & (corner <= stop)])
    if before < 0:
        return corner
    if curvature:
        return float(corner - before / curvature)
    return corner if index else -np.inf
