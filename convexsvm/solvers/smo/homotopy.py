"""The exact regularisation path: following the optimum while the box grows in proportion to C.

While the same terms are free, β and the gradient are linear in C. A piece of the path ends when a
free term meets a bound, or the reduced gradient of a term at a bound reaches 0. That one term then
pivots: it leaves or joins the members of the Cholesky factor. Ties are taken one at a time, the
lowest number first, which cannot cycle. A term that depends linearly on the free ones keeps its
gradient, so it never needs to join them, and a singular Gram matrix does no harm.

A group always keeps one member, which fixes its intercept. If that is the only one and it must
leave, the intercept jumps to the other end of its interval, where the next member is.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from convexsvm.features.tiles.base import Tiles
from convexsvm.numerics.arithmetic import ROUNDOFF
from convexsvm.numerics.arrays import Floats, Indices, Mask, largest, length
from convexsvm.numerics.limits import CACHE_BYTES
from convexsvm.solvers.box import NEGLIGIBLE
from convexsvm.solvers.budget import Budget
from convexsvm.solvers.smo.free_factor import SPARE_SLOTS, FreeFactor
from convexsvm.solvers.smo.kernel_qp import KernelQP
from convexsvm.solvers.smo.workspace import Workspace

_MAX_VIOLATION = 1e-6  # of a KKT condition, in decision values
_MAX_INFEASIBILITY = 1e-4  # relative to the largest coefficient
_STEPS_BETWEEN_CHECKS = 40
_TIE = 1e-11  # breakpoints this close, relative to C, are one
_NO_CHANGE = 1e-10  # a relative change, while C doubles, that is taken for rounding

_AT_LOWER, _MEMBER, _AT_UPPER = -1, 0, 1  # a term's side, which also serves as a sign


class Piece(NamedTuple):
    """From C = `start` on, the `free` terms have β + (C − start)·rate.

    The `capped` terms are at the bound that grows with C, and all the others at 0.
    """

    start: float
    capped: Mask
    free: Indices
    beta: Floats
    rate: Floats


class Homotopy:
    """Follows the path upwards from `C`, where `beta` is optimal.

    The `qp` has the box for C = 1, with one bound of each term at 0, and no damping. The pieces are
    right up to C = `checked`, where the KKT conditions were last computed afresh and held.
    """

    _gradient: Floats  # ∇D − b
    _gradient_rate: Floats  # its derivative in C, as `_rate` is that of β

    def __init__(self, qp: KernelQP, tiles: Tiles, beta: Floats, C: float) -> None:
        self._qp, self._tiles, self._C, self.checked = qp, tiles, C, C
        self._caps, self._widths = qp.lo + qp.hi, qp.hi - qp.lo
        shares = beta / (C * self._caps)
        is_free = (shares > NEGLIGIBLE * shares.max()) & (shares < 1 - NEGLIGIBLE)
        nearer_sides = np.sign(self._caps) * np.where(shares > 0.5, 1, -1)
        self._sides = np.where(is_free, _MEMBER, nearer_sides)
        self._beta = np.where(is_free, beta, C * self._bounds())
        self._rate = self._beta / C
        if qp.groups and not is_free.any():
            gradient = qp.t - self._kernel_times(self._beta)
            self._sides[np.argmax(np.where(self._sides == _AT_LOWER, gradient, -np.inf))] = _MEMBER
        workspace = Workspace(min(CACHE_BYTES, 8 * (len(beta) + 2 * SPARE_SLOTS) ** 2))
        self._max_members = workspace.max_side(np.float64) - SPARE_SLOTS
        members = np.flatnonzero(self._sides == _MEMBER)
        self._factor = FreeFactor(qp, tiles, members, np.float64, workspace)

    def pieces(self, end: float, budget: Budget) -> Iterator[Piece]:
        """The pieces up to C = `end`. They stop short if a check fails or the budget runs out."""
        steps = 0
        while budget.spend(0) and len(self._factor.members) < self._max_members:
            if end <= self._C:
                self._recompute_and_check()
                return
            if steps % _STEPS_BETWEEN_CHECKS == 0 and not self._recompute_and_check():
                return
            steps += 1
            self._solve_on_members(self._rate, self._gradient_rate, _NO_CHANGE / self._C / 100)
            distances = self._distances_to_pivots()
            term = int(np.argmin(distances))
            distance = min(float(distances[term]), end - self._C)
            if distance > 0:
                is_last = distance == end - self._C
                if distance > 100 * _TIE * self._C or steps == 1 or is_last:
                    yield self._piece(distance)
                self._beta += distance * self._rate
                self._gradient += distance * self._gradient_rate
                self._C = end if is_last else self._C + distance
            if end > self._C:
                self._pivot(term)

    def _bounds(self) -> Floats:
        """For each term that is on a bound, that bound at C = 1."""
        return np.asarray(np.where(self._sides == _AT_UPPER, self._qp.hi, self._qp.lo))

    def _kernel_times(self, vector: Floats, chosen: Indices | None = None) -> Floats:
        """K times the vector, which is given on the chosen terms or on all."""
        if chosen is None:
            chosen = np.flatnonzero(vector)
            vector = vector[chosen]
        sites = self._qp.sites
        if not len(chosen):
            return np.zeros(len(sites))
        return self._tiles.product(sites, sites[chosen], vector)

    def _recompute_and_check(self) -> bool:
        """Compute the gradient and its rate afresh, and say whether the KKT conditions hold."""
        is_member, members = self._sides == _MEMBER, self._factor.members
        self._beta = np.where(is_member, self._beta, self._C * self._bounds())
        if self._qp.groups:
            for vector in (self._beta, self._rate):
                vector[members] -= vector.sum() / len(members)
        self._gradient = self._qp.t - self._kernel_times(self._beta)
        self._gradient_rate = -self._kernel_times(self._rate)
        self._solve_on_members(self._beta, self._gradient, _NO_CHANGE)

        violations = np.where(is_member, np.abs(self._gradient), -self._sides * self._gradient)
        shares = self._beta / (self._C * self._caps)
        outside = np.maximum(-shares, shares - 1) * self._widths * self._C
        is_feasible = outside.max() <= _MAX_INFEASIBILITY * largest(self._beta)
        if not (is_feasible and violations.max() <= _MAX_VIOLATION):
            return False
        self.checked = self._C
        return True

    def _solve_on_members(self, vector: Floats, gradient: Floats, tolerance: float) -> None:
        """Refine the vector and the intercept, in place, until the gradient is 0 on the members.

        The two are β and its gradient, or their rates.
        """
        factor, last_residual = self._factor, np.inf
        members, is_used = factor.members, factor.slots >= 0
        while len(members):
            if self._qp.groups:
                gradient -= gradient[members].mean()
            residual = float(np.abs(gradient[members]).max())
            if not tolerance < residual < last_residual / 4:
                return
            step, last_residual = factor.newton_step(gradient)[is_used], residual
            if self._qp.groups:
                step -= step.mean()
            vector[members] += step
            gradient -= self._kernel_times(step, members)

    def _distances_to_pivots(self) -> Floats:
        """How much further C can grow before each term must pivot.

        That is a slack over the speed at which it shrinks. For a term on a bound the slack is its
        reduced gradient, and for a member its distance from the bound that it is moving towards.
        """
        C, members = self._C, self._factor.members
        noise = 16 * ROUNDOFF * self._tiles.largest * length(self._rate)
        speeds, slacks = -self._sides * self._gradient_rate, self._sides * self._gradient
        speeds[speeds <= max(noise, _NO_CHANGE / C)] = 0

        beta, rate = self._beta[members], self._rate[members]
        lo, hi = self._qp.lo[members], self._qp.hi[members]
        closing = np.maximum(rate - hi, lo - rate)
        slowest = _NO_CHANGE * np.minimum(hi - lo, largest(self._beta) / C)
        speeds[members] = np.where(closing > slowest, closing, 0)
        slacks[members] = np.where(rate > hi, C * hi - beta, beta - C * lo)

        distances = np.divide(slacks, speeds, out=np.full(len(slacks), np.inf), where=speeds > 0)
        distances[distances < _TIE * C] = 0
        return np.asarray(distances)

    def _pivot(self, term: int) -> None:
        if self._sides[term] == _MEMBER:
            self._leave(term)
        else:
            self._enter(term)

    def _enter(self, term: int) -> None:
        self._factor.add(np.array([term]))
        self._sides[term] = _MEMBER

    def _leave(self, term: int) -> None:
        """Put a member on the bound that it has met. Another takes up the change in its rate."""
        qp, factor = self._qp, self._factor
        side = _AT_UPPER if self._rate[term] > qp.hi[term] else _AT_LOWER
        if qp.groups and len(factor.members) == 1:
            opposite = np.where(self._sides == -side, side * self._gradient, -np.inf)
            successor = int(np.argmax(opposite))
            self._gradient -= self._gradient[successor]
            self._enter(successor)
        factor.remove(int(np.argmax(factor.slots == term)))
        self._sides[term] = side
        bound = qp.hi[term] if side == _AT_UPPER else qp.lo[term]
        changed = np.append(term, factor.members[: len(qp.groups)])
        changes = (bound - self._rate[term]) * np.array([1.0, -1.0])[: len(changed)]
        self._rate[changed] += changes
        self._beta[term], self._rate[term] = self._C * bound, bound
        self._gradient_rate -= self._kernel_times(changes, changed)

    def _piece(self, distance: float) -> Piece:
        """The piece from C to C + distance. A member that stays on a bound is not free in it."""
        members = self._factor.members
        beta, rate = self._beta[members], self._rate[members]
        from_zero = np.abs(beta + rate * distance / 2)  # both are taken at the middle of the piece
        from_cap = (self._C + distance / 2) * self._widths[members] - from_zero
        near = _NO_CHANGE * np.minimum(from_zero + from_cap, largest(self._beta))
        is_free, capped = (from_zero > near) & (from_cap > near), self._sides * self._caps > 0
        capped[members] = from_cap <= near
        return Piece(self._C, capped, members[is_free], beta[is_free], rate[is_free])
