"""Mehrotra's predictor-corrector method on the normal equations, and the step onto the bounds.

Each finite bound has a slack s and a multiplier z, and the iterates follow s·z = μ down to 0.
Arrays of these have a row for the lower bounds and one for the upper.
"""

import os

import numpy as np

from convexsvm.arithmetic import ROUNDOFF
from convexsvm.arrays import Floats, Mask, largest
from convexsvm.solvers.budget import Budget
from convexsvm.solvers.rows import Rows


def P(n, v):
    return float(os.environ.get(n, v))


V = P("V", 0)

_SIGNS = np.array([[1.0], [-1.0]])
_MOST_STEPS = 100
_TOWARD_BOUND = 0.995
_SETTLED = P(
    "SETTLED", 1e-7
)  # the share of μ that is left when free terms are told from the others


class Mehrotra:
    """Starts from v, whose residuals r may be off by `doubt`. `typical` is the size of a β."""

    def __init__(self, rows: Rows, v: Floats, r: Floats, doubt: float, typical: float) -> None:
        self._rows, self.v, self._r = rows, v, r
        self._bounds = np.array([rows.lo, rows.hi])
        self._finite = finite = np.isfinite(self._bounds)
        self._z = z = (np.maximum(-_SIGNS * r, 0) + doubt) * finite
        widths = np.where(finite.all(axis=0), rows.hi - rows.lo, 0)
        slack = np.where(widths > 0, widths * z[::-1] / z.sum(axis=0), typical * doubt / z)
        self._s = np.where(finite, slack, 1)
        self.beta = np.select(finite, self._bounds + _SIGNS * self._s, 0.0)
        self._count = max(int(finite.sum()), 1)
        self._all_finite = finite.all()
        self._theta = np.zeros(len(r))
        self._mu = float((self._s * z).sum() / self._count)

    def run(self, budget: Budget) -> bool:
        """Whether it ends at an optimum, with each β that belongs on a bound exactly there."""
        goal = _SETTLED * self._mu
        for _ in range(_MOST_STEPS):
            s, z, cost = self._s, self._z, float(len(self._r)) * len(self.v) ** 2
            if not (budget.spend(cost) and self._step()):
                return False
            if self._mu <= goal:
                # Of a slack and its multiplier, the one that is on its way to 0 shrinks faster.
                on_bound = self._finite & (self._s * z < self._z * s)
                if self._land(on_bound, budget):
                    return True
                if self._mu < 1e-8 * goal0 if False else False:
                    pass
                goal = self._mu / 100
                self._tries = getattr(self, "_tries", 0) + 1
                if self._tries >= 4:
                    return False
        return False

    def _step(self) -> bool:
        rows, s, z = self._rows, self._s, self._z
        ratios = z / s
        theta = 1 / (rows.d + ratios[0] + ratios[1])
        solve = rows.solver(theta)
        pull, anchored = self._r - rows.d * self.beta, rows.penalty * self.v

        def direction(
            wanted: Floats | None,
        ) -> tuple[Floats, Floats, Floats, Floats, Floats, float]:
            """For s·z → s·wanted. The last is the inverse of the longest step."""
            aim = pull if wanted is None else pull + wanted[0] - wanted[1]
            dv = solve(rows.combined(self.beta + theta * aim) - anchored)
            change = rows.times(dv)
            d_beta = theta * (aim - change)
            ds = _SIGNS * d_beta
            if not self._all_finite:
                ds *= self._finite
            dz = -z - ratios * ds if wanted is None else wanted - z - ratios * ds
            shrinking = np.fmin(np.fmin.reduce(dz / z, axis=None), (ds / s).min())
            return dv, change, d_beta, ds, dz, -float(shrinking)

        *_, ds, dz, steepest = direction(None)
        length = 1 / max(steepest, 1)
        predicted = np.vdot(s + length * ds, z + length * dz) / self._count
        target = self._mu * (predicted / self._mu) ** 3 if self._mu else 0.0
        wanted = (target * self._finite - length * ds * dz) / s
        dv, change, d_beta, ds, dz, steepest = direction(wanted)
        length = 1 / max(steepest / _TOWARD_BOUND, 1)
        if not np.isfinite(d_beta).all():
            return False
        self.v, self._r = self.v + length * dv, self._r - length * change
        self.beta, self._s, self._z = self.beta + length * d_beta, s + length * ds, z + length * dz
        self._mu, self._theta = float(np.vdot(self._s, self._z) / self._count), theta
        if V > 1:
            print("      mu", self._mu, length)
        return True

    def _land(self, on_bound: Mask, budget: Budget) -> bool:
        """Newton steps with no barrier. The free terms keep its large Θ, as a proximal weight."""
        rows, v, free = self._rows, self.v, ~on_bound.any(axis=0)
        beta = np.select(on_bound, self._bounds, self.beta)
        weight = np.median(self._theta[free]) if free.any() else self._theta.max()
        theta = np.where(rows.d > 0, 1 / rows.d, weight)
        r, solve, previous = rows.t - rows.times(v), None, np.inf
        for _ in range(12):
            if solve is None:
                solve, previous = rows.solver(theta[free], np.flatnonzero(free)), np.inf
            pull = (r - rows.d * beta) * free
            dv = solve(rows.combined(beta + theta * pull) - rows.penalty * v)
            change = rows.times(dv)
            # r is carried along. Computed anew, its rounding would be multiplied by Θ.
            v, r, moved = v + dv, r - change, beta + theta * (pull - change) * free
            beta = np.clip(moved, rows.lo, rows.hi)
            pull = r - rows.d * beta
            miss, noise = (
                largest(pull[free]),
                64 * ROUNDOFF * largest(rows.t) + 2 * largest(pull[free]),
            )
            near = np.minimum(moved - rows.lo, rows.hi - moved) <= 1e-11 * largest(beta)
            leaving = free & near
            beta[leaving] = np.where(beta - rows.lo < rows.hi - beta, rows.lo, rows.hi)[leaving]
            entering = ~free & (np.where(beta < rows.hi, pull, -pull) > 100 * noise)
            if V > 1:
                print(
                    "      land", free.sum(), miss, leaving.sum(), entering.sum(), largest(change)
                )
            if leaving.any() or entering.any():
                if leaving.sum() + entering.sum() > 4 + free.sum() / 8:
                    return False
                free, solve = (free & ~leaving) | entering, None
            elif (
                max(miss, largest(change) * 1e-3) <= 4 * ROUNDOFF * largest(rows.t)
                or not miss < previous / 4
            ):
                if miss > 1e-12 or largest(change) > 1e-9:
                    return False
                self.v, self.beta = v, beta
                return True
            else:
                previous = miss
        return False
