"""Following the optimum of a form while its box grows in proportion to C.

While the same terms are free, β and the pulls are linear in C. A piece ends when a free term meets
a bound, or a term at a bound comes onto its target. One term then changes sides. Ties are taken
one at a time, the lowest number first, which cannot cycle. A term that depends on the free ones
keeps its pull, so it never needs to join them, and a singular Gram matrix does no harm.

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
from convexsvm.solvers.budget import Budget
from convexsvm.solvers.smo.free_factor import SPARE_SLOTS, FreeFactor
from convexsvm.solvers.smo.merged_terms import Terms
from convexsvm.solvers.smo.workspace import Workspace

MOST_VIOLATION = 1e-6  # of a KKT condition, in decision values
_BETWEEN_CHECKS = 40
_TIE = 1e-11  # relative to C
_STILL = 1e-10  # a relative change, while C doubles, that is no change


class Piece(NamedTuple):
    """From `start` on, the `free` terms have β + (C − start)·rate, and the `capped` their cap."""

    start: float
    capped: Mask
    free: Indices
    beta: Floats
    rate: Floats


class Homotopy:
    """The `terms` have the box for C = 1, which is one-sided, and no damping. β is optimal at `C`.

    The pieces are right up to `checked`, where the KKT conditions were last recomputed and held.
    """

    def __init__(self, terms: Terms, tiles: Tiles, beta: Floats, C: float) -> None:
        self._terms, self._tiles, self._C, self.checked = terms, tiles, C, C
        self._caps, self._widths = terms.lo + terms.hi, terms.hi - terms.lo
        shares = beta / (C * self._caps)
        is_free = (shares > _TIE * shares.max()) & (shares < 1 - _TIE)
        # +1 at the upper bound, −1 at the lower, and 0 for a member.
        self._sides = np.where(is_free, 0, np.sign(self._caps) * np.where(shares > 0.5, 1, -1))
        self._beta = np.where(is_free, beta, C * self._bounds())
        self._rate = self._beta / C
        if terms.groups and not is_free.any():
            pull = terms.t - self._product(self._beta)
            self._sides[np.argmax(np.where(self._sides < 0, pull, -np.inf))] = 0
        workspace = Workspace(min(CACHE_BYTES, 8 * (len(beta) + 2 * SPARE_SLOTS) ** 2))
        self._most_members = workspace.side(np.float64) - SPARE_SLOTS
        members = np.flatnonzero(self._sides == 0)
        self._factor = FreeFactor(terms, tiles, members, np.float64, workspace)

    def pieces(self, end: float, budget: Budget) -> Iterator[Piece]:
        """They stop short of the `end` if a check fails or the budget runs out."""
        steps = 0
        while budget.spend(0) and len(self._factor.members) < self._most_members:
            if steps % _BETWEEN_CHECKS == 0 or end <= self._C:
                if not self._refresh():
                    return
                if end <= self._C:
                    return
            steps += 1
            self._settle(self._rate, self._slopes, _STILL / self._C / 100)
            distances = self._distances()
            term = int(np.argmin(distances))
            distance = min(float(distances[term]), end - self._C)
            if distance > 0:
                if distance > 100 * _TIE * self._C or steps == 1 or distance == end - self._C:
                    yield self._piece(distance)
                self._beta += distance * self._rate
                self._pull += distance * self._slopes
                self._C = end if distance == end - self._C else self._C + distance
            if end > self._C:
                self._pivot(term)

    def _bounds(self) -> Floats:
        return np.asarray(np.where(self._sides > 0, self._terms.hi, self._terms.lo))

    def _product(self, vector: Floats, chosen: Indices | None = None) -> Floats:
        """K times the vector, which is given on the chosen terms or on all."""
        if chosen is None:
            chosen = np.flatnonzero(vector)
            vector = vector[chosen]
        sites = self._terms.sites
        return self._tiles.product(sites, sites[chosen], vector) if len(chosen) else 0 * self._caps

    def _refresh(self) -> bool:
        """Compute the pulls and their slopes anew. Whether the KKT conditions still hold."""
        is_member, members = self._sides == 0, self._factor.members
        self._beta = np.where(is_member, self._beta, self._C * self._bounds())
        if self._terms.groups:
            for vector in (self._beta, self._rate):
                vector[members] -= vector.sum() / len(members)
        self._pull = self._terms.t - self._product(self._beta)
        self._slopes = -self._product(self._rate)
        self._settle(self._beta, self._pull, _STILL)
        shares = self._beta / (self._C * self._caps)
        broken = np.max(np.where(is_member, np.abs(self._pull), -self._sides * self._pull))
        outside = np.maximum(-shares, shares - 1) * self._widths * self._C
        holds = broken <= MOST_VIOLATION and outside.max() <= 1e-4 * largest(self._beta)
        self.checked = self._C if holds else self.checked
        return bool(holds)

    def _settle(self, vector: Floats, pull: Floats, enough: float) -> None:
        """Move the vector's members, and the intercept, until their pulls are 0."""
        factor, last = self._factor, np.inf
        members, is_used = factor.members, factor.slots >= 0
        while len(members):
            if self._terms.groups:
                pull -= pull[members].mean()
            miss = float(np.abs(pull[members]).max())
            if not enough < miss < last / 4:
                return
            step, last = factor.newton_step(pull)[is_used], miss
            if self._terms.groups:
                step -= step.mean()
            vector[members] += step
            pull -= self._product(step, members)

    def _distances(self) -> Floats:
        """How much further C can grow before each term must change sides."""
        C, members, terms = self._C, self._factor.members, self._terms
        noise = 16 * ROUNDOFF * self._tiles.largest * length(self._rate)
        speeds, rooms = -self._sides * self._slopes, self._sides * self._pull
        speeds[speeds <= max(noise, _STILL / C)] = 0
        beta, rate, lo, hi = (
            each[members] for each in (self._beta, self._rate, terms.lo, terms.hi)
        )
        own = np.maximum(rate - hi, lo - rate)
        speeds[members] = own * (own > _STILL * np.minimum(hi - lo, largest(self._beta) / C))
        rooms[members] = np.where(rate > hi, C * hi - beta, beta - C * lo)
        distances = np.divide(rooms, speeds, out=np.full(len(rooms), np.inf), where=speeds > 0)
        distances[distances < _TIE * C] = 0
        return np.asarray(distances)

    def _pivot(self, term: int) -> None:
        if self._sides[term]:
            self._enter(term)
            return
        side = 1 if self._rate[term] > self._terms.hi[term] else -1
        if self._terms.groups and len(self._factor.members) == 1:
            successor = int(np.argmax(np.where(self._sides == -side, side * self._pull, -np.inf)))
            self._pull -= self._pull[successor]
            self._enter(successor)
        self._factor.vacate(int(np.argmax(self._factor.slots == term)))
        self._sides[term] = side
        bound = (self._terms.hi if side > 0 else self._terms.lo)[term]
        movers = np.append(term, self._factor.members[: len(self._terms.groups)])
        changes = (bound - self._rate[term]) * np.array([1.0, -1.0])[: len(movers)]
        self._rate[movers] += changes
        self._beta[term], self._rate[term] = self._C * bound, bound
        self._slopes -= self._product(changes, movers)

    def _enter(self, term: int) -> None:
        self._factor.admit(np.array([term]))
        self._sides[term] = 0

    def _piece(self, distance: float) -> Piece:
        """A member may stay on its bound all the way, and then is not free."""
        members = self._factor.members
        beta, rate = self._beta[members], self._rate[members]
        middle = np.abs(beta + rate * distance / 2)
        room = (self._C + distance / 2) * self._widths[members] - middle
        near = _STILL * np.minimum(middle + room, largest(self._beta))
        is_free, capped = (middle > near) & (room > near), self._sides * self._caps > 0
        capped[members] = room <= near
        return Piece(self._C, capped, members[is_free], beta[is_free], rate[is_free])
