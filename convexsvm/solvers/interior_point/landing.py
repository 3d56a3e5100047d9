"""From an interior point near the optimum to the optimum itself, with terms exactly on bounds."""

import numpy as np

from convexsvm.numerics.arithmetic import ROUNDOFF
from convexsvm.numerics.arrays import Floats, Mask, largest
from convexsvm.solvers.interior_point.rows import Rows

_MOST_STEPS = 12
_NEGLIGIBLE = 1e-11  # relative to the median free one, a coefficient this small is a rounded zero


def land(
    rows: Rows, beta: Floats, v: Floats, on_bound: Mask, theta: Floats
) -> tuple[Floats, Floats] | None:
    """β and v, or None if the terms `on_bound`, the lower and the upper, are not nearly right.

    These are Newton steps with no barrier. The free terms keep its large Θ as a proximal weight,
    so that they may be dependent and the steps still use the normal equations.
    """
    free = ~on_bound.any(axis=0)
    weight = np.median(theta[free]) if free.any() else theta.max()
    theta = np.where(rows.d > 0, 1 / rows.d, weight)
    beta = np.where(on_bound[0], rows.lo, np.where(on_bound[1], rows.hi, beta))
    point = rows.at(beta, v)  # anew, without the rounding of the first, long steps
    least = _NEGLIGIBLE * (np.median(np.abs(beta[free])) if free.any() else 0)
    noise = 4 * ROUNDOFF * (largest(rows.t) or largest(point.r))
    solve, previous = None, np.inf
    for _ in range(_MOST_STEPS):
        solve = solve or rows.solver(theta[free], np.flatnonzero(free))
        pull = (point.r - rows.d * point.beta) * free
        dv = solve(rows.transposed_times(theta * pull) + point.drift)
        df = rows.times(dv)
        beta = point.beta + theta * (pull - df) * free
        below, above = (free & (room <= least) for room in (beta - rows.lo, rows.hi - beta))
        point = rows.moved(point, np.where(below, rows.lo, np.where(above, rows.hi, beta)), dv, df)

        pull = point.r - rows.d * point.beta
        miss = max(largest(pull[free]), 1e-3 * largest(df))
        inward = np.where(point.beta < rows.hi, pull, -pull)
        changing = (
            below | above | (~free & (rows.lo < rows.hi) & (inward > 16 * noise + 200 * miss))
        )
        if np.count_nonzero(changing) > 4 + np.count_nonzero(free) / 8:
            return None
        if changing.any():
            free, solve, previous = free ^ changing, None, np.inf
        elif miss <= noise or not miss < previous / 4:
            return (point.beta, point.v) if miss <= 1e3 * noise else None
        else:
            previous = miss
    return None
