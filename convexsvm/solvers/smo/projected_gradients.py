"""Projected conjugate gradients, for thousands of free terms on which K is well conditioned.

A Cholesky factor of n terms takes n³/3 operations and n² numbers. A step here takes one product
with K in float32, and after every few digits one in float64 corrects the gradient. Each round goes
towards the maximum over the terms that may move, as if they had no bounds, and then back into the
box. So many terms can change sides at once.
"""

from math import isqrt

import numpy as np

from convexsvm.features.tiles.base import Tiles
from convexsvm.features.tiles.triangle import Triangle
from convexsvm.numerics.arrays import Floats, Mask, largest
from convexsvm.solvers.budget import Budget
from convexsvm.solvers.smo.directions import ConjugateDirections
from convexsvm.solvers.smo.kernel_qp import KernelQP
from convexsvm.solvers.smo.low_rank_inverse import LowRankInverse
from convexsvm.solvers.smo.sparse_inverse import SparseInverse
from convexsvm.solvers.smo.workspace import Workspace

_MANY_FREE = 3_000  # terms
_TERMS_PER_STEP = 500  # allow one step for each digit. With more steps, a factor would be quicker.
_DIGITS_ON_TRUST = 2  # whose steps may be taken before any progress shows
_FLOAT32_REDUCTION = 1e-5  # of the violation, after which the gradient is corrected

# A round ends once its residual is this much smaller than what it cannot correct.
_WORTH_GOING_ON = 0.3
_MAX_PROJECTIONS = 50
_NARROW = 0.05  # the mean cosine between two points in feature space
_SAMPLE = 128  # terms


def many_free(tiles: Tiles) -> float:
    """The number of free terms past which this method is tried before a factor."""
    is_possible = tiles.fits_float32 and tiles.linear_points is None and tiles.diagonal.min() > 0
    return _MANY_FREE if is_possible else np.inf


def _is_narrow(qp: KernelQP, tiles: Tiles) -> bool:
    """Whether most points are nearly orthogonal in feature space, so that only neighbours count."""
    sites = qp.sites[:: 1 + len(qp.sites) // _SAMPLE].copy()  # a view would be compiled anew
    lengths = np.sqrt(tiles.diagonal[sites])
    cosines = np.abs(tiles.block(sites, sites)) / np.outer(lengths, lengths)
    return bool(np.triu(cosines, 1).mean() < _NARROW / 2)


class ProjectedGradients:
    """For tiles whose `many_free` is finite."""

    def __init__(self, qp: KernelQP, tiles: Tiles, workspace: Workspace, budget: Budget) -> None:
        self._qp, self._budget, rough = qp, budget, tiles.for_low_precision()
        self._exact, self._rough = Triangle(tiles, qp.sites), Triangle(rough, qp.sites)
        dtype = np.float32 if rough.is_stored else rough.dtype
        side = min(isqrt(self._rough.entries) + 1, workspace.max_side(dtype))
        self._rough.store(workspace.square(side, dtype).ravel())
        self._inverse = (SparseInverse if _is_narrow(qp, rough) else LowRankInverse)(qp, rough)
        self._curvatures = rough.diagonal[qp.sites] + qp.d

    def run(self, beta: Floats, gradient: Floats, goal: Floats) -> bool:
        """Update β in place, until no term violates its condition beyond its `goal`.

        It gives up, and returns False, if digits take too many steps.
        """
        qp, self._steps = self._qp, 0
        self._first = self._least = violation = qp.kkt_state(beta, gradient).max_violation
        while True:
            start, within_reach = beta.copy(), _FLOAT32_REDUCTION * violation
            if not self._rounds(beta, gradient.copy(), np.maximum(goal, within_reach)):
                return False
            if within_reach <= np.median(goal):
                return True
            gradient = gradient - self._exact.times(beta - start) - qp.d * (beta - start)
            violation, before = qp.kkt_state(beta, gradient).max_violation, violation
            if not violation < before / 2:
                return bool(violation < self._first / 2)

    def _rounds(self, beta: Floats, gradient: Floats, goal: Floats) -> bool:
        """As `run`, but in float32 alone. The gradient is updated in place too."""
        qp = self._qp
        while True:
            free = qp.free(beta)
            if not all(free[group].any() for group in qp.groups):
                return False
            reduced = qp.reduced_over(gradient, np.flatnonzero(free))
            violations = qp.violations(beta, reduced)
            if (violations <= goal).all():
                return True
            if not self._may_go_on(violations.max()):
                return False
            members = free | (violations > np.maximum(goal, largest(reduced[free]) / 2))
            step, fall = self._towards_maximum(beta, reduced, members, goal)
            moved = self._projected(beta, step)
            if not np.array_equal(moved, beta + step):
                fall = self._hessian_times(moved - beta)
            beta[:] = moved
            gradient -= fall
            self._budget.progress.report(beta)

    def _may_go_on(self, residual: float) -> bool:
        """Pay for a step, if the digits gained so far have been quick enough."""
        self._least = min(self._least, residual)
        digits = np.log10(self._first / self._least) + _DIGITS_ON_TRUST
        is_quick = self._steps < digits * len(self._qp.t) / _TERMS_PER_STEP
        return bool(is_quick and self._budget.spend(2.0 * len(self._qp.t) ** 2))

    def _hessian_times(self, vector: Floats) -> Floats:
        """The vector is scaled, since float32 has little range."""
        self._steps, size = self._steps + 1, largest(vector) or 1.0
        return size * self._rough.times(vector / size) + self._qp.d * vector

    def _towards_maximum(
        self, beta: Floats, gradient: Floats, members: Mask, goal: Floats
    ) -> tuple[Floats, Floats]:
        """A step of the members that keeps each group's sum, and the fall in the gradient."""
        qp, inverse, places = self._qp, self._inverse, np.flatnonzero(members)
        inverse.restrict(members)
        groups = np.equal.outer(np.arange(len(qp.groups)), qp.group_of) & members
        normals = np.reshape([inverse.times(group) for group in groups], groups.shape)
        normals = np.linalg.solve(normals @ groups.T, normals)
        step, fall = np.zeros((2, len(beta)))
        reduced, directions = qp.reduced_over(gradient, places), ConjugateDirections()
        while True:
            ascent = inverse.times(reduced)
            direction = directions.next(reduced, ascent - (groups @ ascent) @ normals)
            product = self._hessian_times(direction)
            length = directions.decrement / (direction @ product)
            if not 0 < length < np.inf:
                return step, fall
            step += length * direction
            fall += length * product

            reduced = qp.reduced_over(gradient - fall, places)
            residual = largest(reduced[places])
            overshoot = np.maximum(qp.lo - beta - step, beta + step - qp.hi) * self._curvatures
            uncorrected = np.where(members, overshoot, qp.violations(beta, reduced)).max()
            is_solved = (np.abs(reduced) <= goal)[places].all()
            if is_solved or residual < _WORTH_GOING_ON * uncorrected:
                return step, fall
            if not self._may_go_on(residual):
                return step, fall

    def _projected(self, beta: Floats, step: Floats) -> Floats:
        """β + step, cut to the box. The free terms share what that takes from their group's sum."""
        qp, moved = self._qp, beta + step
        for _ in range(_MAX_PROJECTIONS):
            inside = np.clip(moved, qp.lo, qp.hi)
            cut, moved, free = moved - inside, inside, qp.free(inside)
            if not cut.any():
                return moved
            for group in qp.groups:
                if not free[group].any():
                    return beta
                moved[group][free[group]] += cut[group].sum() / np.count_nonzero(free[group])
        return beta
