"""Finding the few rows near the margin, so that the interior-point method can leave out the rest.

Each loss's kink is rounded off over a zone of residuals, and a few Newton steps minimise the
smooth primal. The zone then narrows, and rows far from it are held at their bounds. Nothing here
has to be right: the rows that were left out are checked against the final answer.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from convexsvm.numerics.arrays import Floats, Indices, Mask, squared_row_norms
from convexsvm.solvers.budget import Budget
from convexsvm.solvers.interior_point.rows import Rows
from convexsvm.solvers.progress import estimated_gap

# The zone's width, relative to the targets: from 0, from a warm start, and at the end.
_WIDEST, _WARM, _NARROWEST = 4, 0.25, 0.01
_NARROWING = 4
_FLAT = 1e-6  # residuals that have shrunk to this are on their way to w = 0
_MOST_STEPS = 8
_CONVERGED = 0.1  # the length of a Newton step, relative to the zone
_ROWS_PER_FEATURE = 20  # that are enough to estimate a dense Hessian


class Guess(NamedTuple):
    """v = (w, b), whose residuals `r` seem within `reach` of the optimal ones, and a β's size."""

    v: Floats
    r: Floats
    reach: float
    typical: float


def few_rows(rows: Rows) -> int:
    """As many as are not worth screening."""
    return max(400, 3 * len(rows.constant))


def unsettled(rows: Rows, r: Floats, reach: float) -> tuple[Mask, Floats]:
    """The terms that a change of `reach` in r could take off a bound, and each term's bound."""
    bounds, pressure = np.where(r > 0, rows.hi, rows.lo), np.abs(r)
    if not rows.is_boxed:
        pressure -= rows.d * np.abs(bounds)  # NaN where the bound is infinite
    return ~(pressure > reach) & (rows.lo < rows.hi), bounds


def screen(rows: Rows, start: Floats | None, budget: Budget) -> Guess:
    """`start` is a v that is thought to be near the optimum, if there is one."""
    widths = _widths(rows)
    zone, v = (_WIDEST, np.zeros(len(rows.constant))) if start is None else (_WARM, start)
    guess = Guess(v, rows.t - rows.times(v), np.inf, float(widths.mean()))
    part, inside, scale = rows, np.zeros(len(widths), bool), rows.scale(guess.r)
    chosen: slice | Indices = slice(None)
    while len(part.t) > few_rows(rows) and not budget.exhausted:
        smooth = _Smoothed(part, widths[chosen], zone * scale, guess.v, guess.r[chosen])
        if not smooth.minimise(inside[chosen], budget):
            if guess.reach < np.inf:
                break
            if start is not None:
                return screen(rows, None, budget)
        r = smooth.r if part is rows else rows.t - rows.times(smooth.v)
        guess, inside[chosen] = guess._replace(v=smooth.v, r=r, reach=zone * scale), smooth.inside
        near, bounds = unsettled(rows, r, guess.reach)
        count = np.count_nonzero(near)
        is_narrow = zone * scale < _NARROWEST * max(rows.scale(r), _FLAT * scale)
        if count <= few_rows(rows) or is_narrow or np.count_nonzero(inside) < len(v):
            break
        if part is rows:
            budget.progress.objective = float(smooth.beta @ rows.t - smooth.v**2 @ rows.penalty / 2)
        zone, part, chosen = zone / _NARROWING, rows, slice(None)
        if count < len(near) / 3:
            chosen = np.flatnonzero(near)
            part = rows.part(chosen, bounds)
    return guess


def _widths(rows: Rows) -> Floats:
    """Of the boxes. For an infinite one, a guess at the size of its β."""
    widths = rows.hi - rows.lo
    if np.isinf(widths).any():
        typical = 100 / (squared_row_norms(rows.features[:1000]).mean() or 1.0)
        widths = np.where(np.isinf(widths), np.where(rows.d > 0, 1 / rows.d, typical), widths)
    return np.asarray(widths)


class _Smoothed:
    """The primal in which the slope of loss j is βⱼ = clip(middleⱼ + θⱼrⱼ)."""

    def __init__(self, rows: Rows, widths: Floats, zone: float, v: Floats, r: Floats) -> None:
        self._rows, self._zone, self.v, self.r = rows, zone, v, r
        self._theta, middle = widths / zone, (rows.lo + rows.hi) / 2
        if not rows.is_boxed:
            self._theta = np.where(rows.d > 0, 1 / rows.d, self._theta)
            middle = np.where(np.isfinite(middle) & (rows.d == 0), middle, 0)
        self._unclipped = middle + self._theta * r
        self.beta = self._clipped(self._unclipped)

    @property
    def inside(self) -> Mask:
        """The rows in the zone."""
        return np.asarray(self.beta == self._unclipped)

    def minimise(self, were_inside: Mask, budget: Budget) -> bool:
        """Newton's method. Whether it converged.

        Rows on the margin move in with the zone, so the first step expects the same rows in it.
        """
        rows = self._rows
        if were_inside.any():
            self._step(were_inside, np.where(were_inside, self._unclipped, self.beta))
        for _ in range(_MOST_STEPS):
            budget.progress.show(partial(estimated_gap, rows.lo, rows.hi, self.beta, self.r))
            if not budget.spend(4.0 * len(self.r) * len(self.v)):
                break
            if self._step(self.inside, self.beta) <= _CONVERGED * self._zone:
                return True
        return False

    def _step(self, inside: Mask, beta: Floats) -> float:
        """Gives the root mean square of a full step's change in the residuals of the zone."""
        rows, taken = self._rows, np.flatnonzero(inside)
        is_dense = isinstance(rows.features, np.ndarray)  # a sample would miss rare features
        stride = max(1, is_dense * len(taken) // (_ROWS_PER_FEATURE * len(self.v)))
        taken, held = taken[::stride], rows.penalty * self.v
        dv = rows.solver(stride * self._theta[taken], taken)(rows.combined(beta) - held)
        df = rows.times(dv)
        length = self._search(df, float(dv @ (held - rows.constant)), float(dv**2 @ rows.penalty))
        self.v, self.r = self.v + length * dv, self.r - length * df
        return float(np.sqrt(np.mean(df[taken] ** 2))) if len(taken) else np.inf

    def _search(self, df: Floats, offset: float, curvature: float) -> float:
        """Move β to where the slope along the step, which rises, is nearly 0. Gives the length."""
        rate, first = self._theta * df, offset - float(self.beta @ df)
        length, low, high = 1.0, (0.0, first), None
        for _ in range(20 * bool(first < 0)):
            trial = self._unclipped - length * rate
            beta = self._clipped(trial)
            slope = offset + length * curvature - float(beta @ df)
            if abs(slope) <= -first / 4 or (slope < 0 and length >= 8):
                self._unclipped, self.beta = trial, beta
                return length
            low, high = ((length, slope), high) if slope < 0 else (low, (length, slope))
            if high is None:
                length *= 2
            else:
                secant = low[1] / (low[1] - high[1])
                length = low[0] + min(max(secant, 0.1), 0.9) * (high[0] - low[0])
        return 0.0

    def _clipped(self, beta: Floats) -> Floats:
        result = np.maximum(beta, self._rows.lo)
        return np.asarray(np.minimum(result, self._rows.hi, out=result))
