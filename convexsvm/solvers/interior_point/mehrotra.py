"""Mehrotra's predictor-corrector method on the normal equations.

Each finite bound has a slack s and a multiplier z, and the iterates follow s·z = μ down to 0.
Arrays of these have a row for the lower bounds and one for the upper.
"""

from typing import NamedTuple

import numpy as np

from convexsvm.numerics.arrays import Floats, largest
from convexsvm.solvers.budget import Budget
from convexsvm.solvers.interior_point.landing import land
from convexsvm.solvers.interior_point.rows import Rows

_SIGNS = np.array([[1.0], [-1.0]])
_MOST_STEPS, _MOST_RESTARTS, _MOST_LANDINGS = 200, 6, 8
_TOWARD_BOUND = 0.995
_SHORT_STEP = 0.1
_SETTLED = 1e-7  # the share of μ that is left when free terms are told from the others
_DIVERGED = 1e12  # times a typical β


class _Direction(NamedTuple):
    """`steepest` is the inverse of the longest step that keeps s and z positive."""

    v: Floats
    f: Floats
    beta: Floats
    s: Floats
    z: Floats
    steepest: float


class Mehrotra:
    """Starts from v, whose residuals r may be off by `doubt`. `typical` is the size of a β."""

    def __init__(self, rows: Rows, v: Floats, r: Floats, doubt: float, typical: float) -> None:
        self._rows, self._typical = rows, typical
        self._bounds = np.array([rows.lo, rows.hi])
        self._finite = np.isfinite(self._bounds)
        self._count = max(int(self._finite.sum()), 1)
        self._start(v, r, doubt)

    def run(self, budget: Budget) -> tuple[Floats, Floats] | None:
        """β and v, with each β that belongs on a bound exactly there. None if β grows for ever."""
        first, restarts, landings = self._point, 0, 0
        goal, cost = _SETTLED * self._mu, float(len(first.r)) * len(first.v) ** 2
        for _ in range(_MOST_STEPS):
            s, z, before = self._s, self._z, self._point
            length = self._step() if budget.spend(cost) else 0.0
            budget.progress.show(lambda: self._mu * self._count)
            if 0 < length < _SHORT_STEP and before is first and restarts < _MOST_RESTARTS:
                self._start(first.v, first.r, 10 * self._doubt)  # it was further off than thought
                first, goal, restarts = self._point, _SETTLED * self._mu, restarts + 1
                continue
            if (
                self._count < self._finite.size
                and largest(self._point.beta) > _DIVERGED * self._typical
            ):
                return None
            # Of a slack and its multiplier, the one that is on its way to 0 shrinks faster.
            if self._mu <= goal or not length > 0:
                on_bound = self._finite & (self._s * z < self._z * s)
                beta, v = self._point[:2]
                if length > 0 and (landed := land(self._rows, beta, v, on_bound, self._theta)):
                    return landed
                goal, landings = self._mu / 100, landings + 1
                if landings >= _MOST_LANDINGS or not length > 0:
                    break
        near = self._finite & (self._s < 1e-6 * self._typical)
        return np.select(list(near), list(self._bounds), self._point.beta), self._point.v

    def _start(self, v: Floats, r: Floats, doubt: float) -> None:
        """A term has equal products s·z at its two bounds, and leans to the one that r favours."""
        rows, finite, self._doubt = self._rows, self._finite, doubt
        self._z = z = (np.maximum(-_SIGNS * r, 0) + doubt) * finite
        two_sided = (rows.hi - rows.lo) * z[::-1] / z.sum(axis=0)
        slack = np.where(finite.all(axis=0), two_sided, self._typical * doubt / z)
        self._s = np.where(finite, slack, 1)
        from_bounds = self._bounds + _SIGNS * self._s
        beta = np.where(finite[0], from_bounds[0], np.where(finite[1], from_bounds[1], 0))
        self._point = rows.at(beta, v)
        self._mu, self._theta = float(np.vdot(self._s, z) / self._count), np.zeros(len(r))

    def _step(self) -> float:
        """Gives its length."""
        rows, point, s, z = self._rows, self._point, self._s, self._z
        ratios = z / s
        self._theta = theta = 1 / (rows.d + ratios[0] + ratios[1])
        solve, pull = rows.solver(theta), point.r - rows.d * point.beta

        def direction(aim: Floats, z_change: Floats) -> _Direction:
            dv = solve(rows.transposed_times(theta * aim) + point.drift)
            df = rows.times(dv)
            d_beta = theta * (aim - df)
            ds = _SIGNS * d_beta
            if self._count < ds.size:
                ds *= self._finite
            dz = z_change - ratios * ds
            steepest = -np.fmin(np.fmin.reduce(dz / z, axis=None), (ds / s).min())
            return _Direction(dv, df, d_beta, ds, dz, float(steepest))

        affine = direction(pull, -z)
        length = 1 / max(affine.steepest, 1)
        predicted = np.vdot(s + length * affine.s, z + length * affine.z) / self._count
        target = self._mu * (predicted / self._mu) ** 3 if self._mu else 0.0
        wanted = (target * self._finite - length * affine.s * affine.z) / s
        step = direction(pull + wanted[0] - wanted[1], wanted - z)
        if not np.isfinite(step.beta).all():
            return 0.0
        length = 1 / max(step.steepest / _TOWARD_BOUND, 1)
        beta = point.beta + length * step.beta
        self._point = rows.moved(point, beta, length * step.v, length * step.f)
        self._s, self._z = s + length * step.s, z + length * step.z
        self._mu = float(np.vdot(self._s, self._z) / self._count)
        return length
