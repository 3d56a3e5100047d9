"""Finding the few rows near the margin, so that the interior-point method can leave out the rest.

Each loss's kink is rounded off over a zone of residuals, and a few Newton steps minimise the
smooth primal. The zone then narrows. Rows far from it are held at their bounds meanwhile. Nothing
here has to be right: the rows that were left out are checked against the final answer.
"""

import os
from typing import NamedTuple

import numpy as np

from convexsvm.arrays import Floats, Mask, largest, squared_row_norms
from convexsvm.solvers.budget import Budget
from convexsvm.solvers.rows import Rows


def P(n, v):
    return float(os.environ.get(n, v))


V = P("V", 0)

_NARROWING = P("NARROW", 4)
_REACH = P("LREACH", 1)  # how far, in widths of the zone, the residuals are expected still to move
_MOST_STEPS = int(P("MS", 8))
_NARROWEST = P("NARROWEST", 0.01)
_DONE = P("DONE", 0.1)


class Guess(NamedTuple):
    """v = (w, b), with residuals `r` that are thought to be within `reach` of the optimal ones."""

    v: Floats
    r: Floats
    reach: float
    typical: float


def unsettled(rows: Rows, r: Floats, reach: float) -> tuple[Mask, Floats]:
    """The terms that a change of `reach` in r could take off a bound, and each term's bound."""
    bounds = np.where(r > 0, rows.hi, rows.lo)
    with np.errstate(invalid="ignore"):
        pressure = np.abs(r) - rows.d * np.abs(bounds)
    return ~(pressure > reach) & (rows.lo < rows.hi), bounds


def screen(rows: Rows, v: Floats | None, budget: Budget) -> Guess:
    """`v` is a point that is thought to be near the optimum, if there is one."""
    scale = largest(rows.t) or 1.0
    zone, v = (P("Z0", 4) * scale, np.zeros(len(rows.constant))) if v is None else (scale / 2, v)
    part, chosen, widths = rows, np.arange(len(rows.t)), _widths(rows)
    guess = Guess(v, rows.t - rows.times(v), np.inf, float(widths.mean()))
    few, inside = max(P("FEW", 400), P("FEWD", 3) * len(v)), np.zeros(len(chosen), bool)
    while len(chosen) > few and not budget.exhausted:
        found = _minimised(
            part, widths[chosen], zone, guess.v, guess.r[chosen], inside[chosen], budget
        )
        v, r, inside[chosen], converged = found
        if not converged and guess.reach < np.inf:
            break
        guess = guess._replace(
            v=v, r=r if part is rows else rows.t - rows.times(v), reach=_REACH * zone
        )
        near, bounds = unsettled(rows, guess.r, guess.reach)
        count = np.count_nonzero(near)
        if V:
            print("   zone", zone, "inside", inside.sum(), "near", count, budget.steps_taken)
        if count <= few or zone < _NARROWEST * scale or inside.sum() < P("INS", 1) * len(v):
            break
        zone /= _NARROWING
        if count < len(near) / 3:
            chosen = np.flatnonzero(near)
            part = rows.part(chosen, bounds)
        else:
            part, chosen = rows, np.arange(len(near))
    return guess


def _widths(rows: Rows) -> Floats:
    """Of the boxes. For an infinite one, a guess at the size of its β."""
    widths = rows.hi - rows.lo
    if np.isinf(widths).any():
        typical = 100 / (squared_row_norms(rows.features[:1000]).mean() or 1.0)
        widths = np.where(
            np.isinf(widths),
            np.divide(1, rows.d, out=np.full(len(widths), typical), where=rows.d > 0),
            widths,
        )
    return np.asarray(widths)


def _minimised(
    rows: Rows, widths: Floats, zone: float, v: Floats, r: Floats, last_inside, budget: Budget
) -> tuple[Floats, Floats, int]:
    """Newton's method where β is clip(middle + θr). Gives v, r and the number of rows in the zone."""
    theta, middle = widths / zone, (rows.lo + rows.hi) / 2
    if rows.d.any() or not np.isfinite(middle).all():
        theta = np.divide(1, rows.d, out=theta, where=rows.d > 0)
        middle = np.where(np.isfinite(middle) & (rows.d == 0), middle, 0)
    unclipped, penalty = middle + theta * r, rows.penalty
    beta = _clipped(rows, unclipped)
    sample = int(P("SAMP", 20)) * len(v) if isinstance(rows.features, np.ndarray) else len(r)
    converged = False
    for turn in range(_MOST_STEPS):
        predicts = turn == 0 and last_inside.any() and P("PRED", 1)
        inside = np.flatnonzero(last_inside if predicts else beta == unclipped)
        stride = max(1, len(inside) // sample)
        descent = rows.combined(beta) - penalty * v
        taken = inside[::stride]
        step = rows.solver(stride * theta[taken], taken)(
            rows.combined(np.where(last_inside, unclipped, beta)) - penalty * v
            if predicts
            else descent
        )
        change = rows.times(step)
        rate, gain, curvature = theta * change, descent @ step, step @ (penalty * step)
        if predicts and not gain > 0:
            continue
        if not (gain > 0 and budget.spend(4.0 * len(r) * len(v))):
            break

        # The slope along the step rises from −gain. Secants find where it is nearly 0.
        base, length, low, high = beta @ change, 1.0, (0.0, -gain), None
        for _ in range(20):
            trial = unclipped - length * rate
            beta = _clipped(rows, trial)
            slope = length * curvature - gain + (base - beta @ change)
            if abs(slope) <= gain / 4 or (slope < 0 and length >= 8):
                break
            low, high = ((length, slope), high) if slope < 0 else (low, (length, slope))
            if high is None:
                length *= 2
            else:
                share = min(max(low[1] / (low[1] - high[1]), 0.1), 0.9)
                length = low[0] + share * (high[0] - low[0])
        else:
            beta = _clipped(rows, unclipped)
            break
        v, r, unclipped = v + length * step, r - length * change, trial
        rms = np.sqrt(np.mean(change[taken] ** 2)) if len(taken) else np.inf
        if V > 1:
            print("      ", len(inside), length, rms / zone)
        if converged := rms <= _DONE * zone and not predicts:
            break
    return v, r, beta == unclipped, converged


def _clipped(rows: Rows, beta: Floats) -> Floats:
    return np.asarray(np.minimum(np.maximum(beta, rows.lo), rows.hi))
