"""Mehrotra's predictor-corrector method on the normal equations.

Each finite bound has a slack s and a multiplier z, and the iterates follow s·z = μ down to 0.
Arrays of these have a row for the lower bounds and one for the upper. At an infinite bound, s
stays 1 and z stays 0. Eliminating β, s and z from the Newton system leaves the normal equations,
with Θ = 1/(d + z_lower/s_lower + z_upper/s_upper). For an equality rⱼ = 0 that would be infinite,
and a weight far above all the others takes its place.
"""

from typing import NamedTuple

import numpy as np

from convexsvm.numerics.arrays import Floats, largest
from convexsvm.solvers.box import snapped
from convexsvm.solvers.budget import Budget
from convexsvm.solvers.interior_point.crossover import crossover
from convexsvm.solvers.interior_point.explicit_qp import ExplicitQP
from convexsvm.solvers.interior_point.normal_equations import NormalEquations
from convexsvm.solvers.interior_point.row_equations import RowEquations, has_few_terms

_SIGNS = np.array([[1.0], [-1.0]])  # of the change in each slack as β rises
_MAX_STEPS, _MAX_RESTARTS, _MAX_CROSSOVERS = 200, 6, 8
_FRACTION_TO_BOUNDARY = 0.995
_SHORT_STEP = 0.1  # a first step shorter than this means that the start was badly centred
_CROSSOVER_AT = 1e-7  # μ, relative to the first
_DIVERGED = 1e12  # times a typical β
_EQUALITY_WEIGHT = 1e3  # times the sum of the other entries of Θ
_ON_BOUND = 1e-6  # times a typical β: a slack that is taken as 0 if crossover has failed


class _Direction(NamedTuple):
    """The changes of a Newton step. s and z stay positive up to a length of 1/`inverse_length`."""

    v: Floats
    f: Floats
    beta: Floats
    s: Floats
    z: Floats
    inverse_length: float


class Mehrotra:
    """Starts from v, whose residuals `r` may be `uncertainty` away from the optimal ones.

    `typical_beta` is the size that a βⱼ is expected to have.
    """

    def __init__(
        self, qp: ExplicitQP, v: Floats, r: Floats, uncertainty: float, typical_beta: float
    ) -> None:
        self._qp, self._typical_beta = qp, typical_beta
        self._bounds = np.array([qp.lo, qp.hi])
        self._finite = np.isfinite(self._bounds)
        self._n_bounds = max(int(self._finite.sum()), 1)
        self._has_infinite_bounds = self._n_bounds < self._finite.size
        self._equalities = np.flatnonzero(~self._finite.any(axis=0) & (qp.d == 0))
        self._suits_rows = has_few_terms(qp)
        self._start(v, r, uncertainty)

    def run(self, budget: Budget) -> tuple[Floats, Floats] | None:
        """β and v, with each βⱼ that belongs on a bound exactly there. None if β diverges."""
        first, restarts, crossovers = self._point, 0, 0
        goal, cost = _CROSSOVER_AT * self._mu, float(len(first.r)) * len(first.v) ** 2
        for _ in range(_MAX_STEPS):
            last_s, last_z, is_first_step = self._s, self._z, self._point is first
            length = self._step() if budget.spend(cost) else 0.0
            budget.progress.show(lambda: self._mu * self._n_bounds)
            if is_first_step and 0 < length < _SHORT_STEP and restarts < _MAX_RESTARTS:
                self._start(first.v, first.r, 10 * self._uncertainty)
                first, goal, restarts = self._point, _CROSSOVER_AT * self._mu, restarts + 1
                continue
            if self._has_diverged():
                return None
            if not length > 0:
                break
            budget.progress.report((self._point.beta, self._point.v))
            if self._mu <= goal:
                if (optimum := self._cross_over(last_s, last_z)) is not None:
                    return optimum
                goal, crossovers = self._mu / 100, crossovers + 1
                if crossovers >= _MAX_CROSSOVERS:
                    break
        at_lower, at_upper = self._finite & (self._s < _ON_BOUND * self._typical_beta)
        beta = snapped(self._point.beta, self._qp.lo, self._qp.hi, at_lower, at_upper)
        return beta, self._point.v

    def _has_diverged(self) -> bool:
        limit = _DIVERGED * self._typical_beta
        return self._has_infinite_bounds and largest(self._point.beta) > limit

    def _cross_over(self, last_s: Floats, last_z: Floats) -> tuple[Floats, Floats] | None:
        """A bound is taken as active if its slack shrank faster than its multiplier."""
        at_lower, at_upper = self._finite & (self._s * last_z < self._z * last_s)
        return crossover(self._qp, self._point.beta, self._point.v, at_lower, at_upper, self._theta)

    def _start(self, v: Floats, r: Floats, uncertainty: float) -> None:
        """A term has equal products s·z at its two bounds, and is nearer the one that r favours."""
        qp, finite, self._uncertainty = self._qp, self._finite, uncertainty
        self._z = z = np.where(finite, np.maximum(-_SIGNS * r, 0) + uncertainty, 0)
        two_sided = (qp.hi - qp.lo) * z[::-1] / z.sum(axis=0)
        one_sided = self._typical_beta * uncertainty / z
        self._s = np.where(finite, np.where(finite.all(axis=0), two_sided, one_sided), 1)
        from_lower, from_upper = self._bounds + _SIGNS * self._s
        beta = np.where(finite[0], from_lower, np.where(finite[1], from_upper, 0))
        self._point = qp.iterate_at(beta, v)
        self._mu, self._theta = float(np.vdot(self._s, z) / self._n_bounds), np.zeros(len(r))

    def _step(self) -> float:
        """Take one predictor-corrector step, and return its length, which is 0 if it failed."""
        qp, point, s, z = self._qp, self._point, self._s, self._z
        ratios = z / s
        self._theta = theta = 1 / (qp.d + ratios[0] + ratios[1])
        if len(self._equalities):
            theta[self._equalities] = 0
            least = 1 / (qp.typical_squared_norm() or 1.0)
            theta[self._equalities] = _EQUALITY_WEIGHT * (theta.sum() + least)
        system, gradient = self._equations(), point.r - qp.d * point.beta

        affine = self._direction(system, ratios, gradient, -z)
        length = 1 / max(affine.inverse_length, 1)
        affine_mu = np.vdot(s + length * affine.s, z + length * affine.z) / self._n_bounds
        target_mu = self._mu * (affine_mu / self._mu) ** 3 if self._mu else 0.0

        # The z that would give each product its target, after the predictor's second-order term.
        target_z = (np.where(self._finite, target_mu, 0) - length * affine.s * affine.z) / s
        step = self._direction(system, ratios, gradient + target_z[0] - target_z[1], target_z - z)
        if not np.isfinite(step.beta).all():
            return 0.0
        length = 1 / max(step.inverse_length / _FRACTION_TO_BOUNDARY, 1)
        beta = point.beta + length * step.beta
        self._point = qp.moved(point, beta, length * step.v, length * step.f)
        self._s, self._z = s + length * step.s, z + length * step.z
        self._mu = float(np.vdot(self._s, self._z) / self._n_bounds)
        return length

    def _equations(self) -> NormalEquations | RowEquations:
        if self._suits_rows:
            by_row = RowEquations(self._qp, self._theta)
            if by_row.is_accurate:
                return by_row
            self._suits_rows = False
        return NormalEquations(self._qp, self._theta)

    def _direction(
        self, system: NormalEquations | RowEquations, ratios: Floats, side: Floats, z_side: Floats
    ) -> _Direction:
        """The Newton direction with Δβ = Θ(side − AΔv) and Δz = z_side − (z/s)Δs."""
        dv, df, d_beta = system.step(side, self._point.stationarity)
        ds = _SIGNS * d_beta
        if self._has_infinite_bounds:
            ds = np.where(self._finite, ds, 0)
        dz = z_side - ratios * ds
        # fmin skips the 0/0 at the infinite bounds.
        inverse_length = -np.fmin(np.fmin.reduce(dz / self._z, axis=None), (ds / self._s).min())
        return _Direction(dv, df, d_beta, ds, dz, float(inverse_length))
