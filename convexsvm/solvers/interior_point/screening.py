"""Finding the few rows near the margin, so that the interior-point method can leave out the rest.

Each loss is smoothed, as Huber's is, over a zone of residuals around its kink, and a few Newton
steps minimise the smooth primal. The zone then narrows, and rows far from it are held at their
bounds. Nothing here has to be right: the rows left out are checked against the final answer.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from convexsvm.numerics.arrays import Floats, Indices, Mask
from convexsvm.solvers.budget import Budget
from convexsvm.solvers.interior_point.explicit_qp import ExplicitQP, with_held_terms
from convexsvm.solvers.interior_point.normal_equations import NormalEquations
from convexsvm.solvers.progress import estimated_gap

# The width of the zone, relative to the targets.
_COLD_ZONE, _WARM_ZONE, _LAST_ZONE = 4, 0.25, 0.01
_NARROWING = 4
_FEW_ROWS = 400
_FEW_IN_ZONE = 150  # below this many, and below the unknowns, Newton's method gains little
_SETTLED = 1 / 32  # the share of the damped rows in the zone that a step may move in or out
_VANISHING = 1e-6  # residuals that have shrunk by this factor are on their way to w = 0
_MAX_NEWTON_STEPS = 8
_UNKNOWNS_PER_STEP = 12  # many unknowns take more steps, each far cheaper than one of Mehrotra's
_WIDE = 500  # unknowns
_CONVERGED = 0.1  # the length of a Newton step, relative to the zone
_ROWS_PER_FEATURE = 20  # that are enough to estimate a dense Hessian
_STIFFNESS = 1.0
_MAX_TRIALS, _MAX_LENGTH = 20, 8  # in a line search


class Guess(NamedTuple):
    """v = (w, b), its residuals `r`, and the terms so `near` the margin that they may be free."""

    v: Floats
    r: Floats
    typical_beta: float
    near: Mask


def few_rows(qp: ExplicitQP) -> int:
    """The number of rows up to which screening is not worth its time."""
    most = 3 * qp.n_unknowns
    if _has_cheap_steps(qp):
        most = min(most, _FEW_ROWS + qp.n_unknowns // 2)
    return max(_FEW_ROWS, most)


def _has_cheap_steps(qp: ExplicitQP) -> bool:
    """On wide sparse rows a step's cost is its Cholesky factor, as large as one of Mehrotra's."""
    return isinstance(qp.features, np.ndarray) or qp.n_unknowns <= _WIDE


def _near_the_margin(qp: ExplicitQP, r: Floats, radius: float) -> tuple[Mask, Floats]:
    """The terms that a change of `radius` in r could make free, and the bound that r gives each."""
    bounds, multipliers = np.where(r > 0, qp.hi, qp.lo), np.abs(r)
    if not qp.is_piecewise_linear:
        multipliers -= qp.d * np.abs(bounds)  # NaN or −∞ where the bound is infinite
    return ~(multipliers > radius) & (qp.lo < qp.hi), bounds


def screen(qp: ExplicitQP, start: Floats | None, budget: Budget) -> Guess:
    """A rough optimum. `start` is a v that is thought to be near it, if there is one."""
    widths = _box_widths(qp)
    zone, v = (_COLD_ZONE, np.zeros(qp.n_unknowns)) if start is None else (_WARM_ZONE, start)
    first_zone, guess = zone, Guess(v, qp.t - qp.times(v), float(widths.mean()), qp.loss.movable)
    in_zone, scale = np.zeros(len(widths), bool), qp.residual_scale(guess.r)
    subproblem, bounds = qp, np.zeros(len(widths))
    chosen: slice | Indices = slice(None)
    while len(subproblem.t) > few_rows(qp) and not budget.exhausted:
        primal = _SmoothedPrimal(subproblem, widths[chosen], zone * scale, guess.v, guess.r[chosen])
        with budget.progress.reading(partial(with_held_terms, bounds, chosen)):
            has_converged = primal.minimise(in_zone[chosen], budget)
        if not has_converged:
            if zone < first_zone:  # the last zone's guess stands
                break
            if start is not None:  # the warm start was too far off
                return screen(qp, None, budget)
        r = primal.r if subproblem is qp else qp.t - qp.times(primal.v)
        near, new_bounds = _near_the_margin(qp, r, zone * scale)
        if subproblem is not qp:  # a row that crossed the margin while it was held is in doubt
            has_crossed = new_bounds != bounds
            has_crossed[chosen] = False
            near |= has_crossed
        guess, bounds = guess._replace(v=primal.v, r=r, near=near), new_bounds
        in_zone[chosen] = primal.in_zone

        count = np.count_nonzero(near)
        is_narrow = zone * scale < _LAST_ZONE * max(qp.residual_scale(r), _VANISHING * scale)
        zone_size = np.count_nonzero(in_zone)
        is_thin = zone_size < min(qp.n_unknowns, _FEW_IN_ZONE)
        # Up to a row for each unknown lies on the margin itself, and no narrowing sheds those.
        are_few = count <= max(few_rows(qp), min(2 * qp.n_unknowns, 1.5 * zone_size))
        if are_few or is_narrow or is_thin or primal.is_settled:
            break
        if subproblem is qp:
            budget.progress.objective = float(primal.beta @ qp.t - primal.v**2 @ qp.penalty / 2)
        zone, subproblem, chosen = zone / _NARROWING, qp, slice(None)
        if count < len(near) / 3:  # few enough to be worth copying
            chosen = np.flatnonzero(near)
            subproblem = qp.subproblem(chosen, bounds)
    return guess


def _box_widths(qp: ExplicitQP) -> Floats:
    """hi − lo or, where that is infinite, a guess at the size of β."""
    widths = qp.hi - qp.lo
    if np.isinf(widths).any():
        widths = np.where(np.isinf(widths), np.where(qp.d > 0, 1 / qp.d, 0), widths)
    if constraints := np.count_nonzero(qp.is_hard):
        # A constraint may have to stand up to all the losses, unless it is one of many.
        against_losses = _STIFFNESS * widths.sum() * min(qp.n_unknowns / constraints, 1)
        for_sums = np.abs(qp.constant[qp.n_features :]) / np.abs(qp.groups).sum(axis=1)
        on_hard_margin = 100 / (qp.typical_squared_norm() or 1.0)
        widths[qp.is_hard] = max(on_hard_margin, against_losses, 2 * for_sums.max(initial=0))
    return np.asarray(widths)


class _Trial(NamedTuple):
    """A step length, and the slope of the primal there."""

    length: float
    slope: float


class _SmoothedPrimal:
    """The primal in which loss j has the slope βⱼ = clip(middleⱼ + θⱼrⱼ, loⱼ, hiⱼ).

    θⱼ is such that βⱼ crosses its box while rⱼ crosses the zone. A damped loss is left as it is.
    So if all are damped, and `is_settled` says that few rows still cross a kink, crossover can
    finish.
    """

    def __init__(self, qp: ExplicitQP, widths: Floats, zone: float, v: Floats, r: Floats) -> None:
        self._qp, self._zone, self.v, self.r = qp, zone, v, r
        self._theta, middle = widths / zone, (qp.lo + qp.hi) / 2
        if not qp.is_piecewise_linear:
            self._theta = np.where(qp.d > 0, 1 / qp.d, self._theta)
            middle = np.where(np.isfinite(middle) & (qp.d == 0), middle, 0)
        self._unclipped = middle + self._theta * r
        self.beta, self.is_settled = self._clipped(self._unclipped), False

    @property
    def in_zone(self) -> Mask:
        """The rows on the quadratic part of their loss."""
        return np.asarray(self.beta == self._unclipped)

    def minimise(self, were_in_zone: Mask, budget: Budget) -> bool:
        """Run Newton's method, and say whether it converged.

        Rows on the margin move in with the zone, so the first step expects the same rows in it.
        """
        qp = self._qp
        if were_in_zone.any():
            self._newton_step(were_in_zone, np.where(were_in_zone, self._unclipped, self.beta))
        cheap_steps = qp.n_unknowns // _UNKNOWNS_PER_STEP if _has_cheap_steps(qp) else 0
        for _ in range(max(_MAX_NEWTON_STEPS, cheap_steps)):
            budget.progress.show(partial(estimated_gap, qp.lo, qp.hi, self.beta, self.r))
            if not budget.spend(4.0 * len(self.r) * len(self.v)):
                break
            change = self._newton_step(self.in_zone, self.beta)
            budget.progress.report((self.beta, self.v))
            if change <= _CONVERGED * self._zone:
                return True
        return False

    def _newton_step(self, in_zone: Mask, beta: Floats) -> float:
        """Take a step, and return the root mean square of a full one's change in the zone's r."""
        qp, (rows, theta) = self._qp, self._sample(np.flatnonzero(in_zone))
        hessian, penalised = NormalEquations(qp, theta, rows, is_rough=True), qp.penalty * self.v
        dv = hessian.solve(qp.combined(beta) - penalised)
        df = qp.times(dv)
        offset, curvature = float(dv @ (penalised - qp.constant)), float(dv**2 @ qp.penalty)
        length = self._line_search(df, offset, curvature)
        self.v, self.r = self.v + length * dv, self.r - length * df
        if length >= 1 and qp.d.all():
            crossed = np.count_nonzero(in_zone != self.in_zone)
            self.is_settled = bool(crossed <= _SETTLED * np.count_nonzero(in_zone))
        return float(np.sqrt(np.mean(df[rows] ** 2))) if len(rows) else np.inf

    def _sample(self, rows: Indices) -> tuple[Indices, Floats]:
        """Some of these rows, and weights with which they give about the Hessian of them all."""
        theta, stride = self._theta[rows], len(rows) // (_ROWS_PER_FEATURE * self._qp.n_unknowns)
        # A sample of sparse rows would miss rare features.
        if stride < 2 or not isinstance(self._qp.features, np.ndarray):
            return rows, theta
        is_heavy = theta > stride * theta[::stride].mean()
        is_kept = is_heavy.copy()
        is_kept[::stride] = True
        return rows[is_kept], np.where(is_heavy[is_kept], 1, stride) * theta[is_kept]

    def _line_search(self, df: Floats, offset: float, curvature: float) -> float:
        """Move β to where the slope along the step is nearly 0, and return that length, or 0.

        At the length s the slope is offset + s·curvature − β(s)·df, which rises with s. Doubling
        brackets its root, and safeguarded secant steps close in on it.
        """
        rate, first_slope = self._theta * df, offset - float(self.beta @ df)
        if not first_slope < 0:
            return 0.0
        length, below, above = 1.0, _Trial(0.0, first_slope), None
        for _ in range(_MAX_TRIALS):
            unclipped = self._unclipped - length * rate
            beta = self._clipped(unclipped)
            slope = offset + length * curvature - float(beta @ df)
            if abs(slope) <= -first_slope / 4 or (slope < 0 and length >= _MAX_LENGTH):
                self._unclipped, self.beta = unclipped, beta
                return length
            if slope < 0:
                below = _Trial(length, slope)
            else:
                above = _Trial(length, slope)
            if above is None:
                length *= 2
            else:
                secant = below.slope / (below.slope - above.slope)
                length = below.length + min(max(secant, 0.1), 0.9) * (above.length - below.length)
        return 0.0

    def _clipped(self, beta: Floats) -> Floats:
        result = np.maximum(beta, self._qp.lo)
        return np.asarray(np.minimum(result, self._qp.hi, out=result))
