"""The outer level of the decomposition: choose a working set, solve on it, update the rest."""

import os

import numpy as np

from convexsvm.arrays import Floats, Indices
from convexsvm.solvers.budget import Budget
from convexsvm.solvers.smo import MOST_TERMS, smo
from convexsvm.solvers.terms import Standing, Terms
from convexsvm.solvers.workspace import Workspace
from convexsvm.tiles.base import Tiles
from convexsvm.tiles.stored import StoredTiles


def P(n, v):
    return float(os.environ.get(n, v))


V = P("V", 0)

_PICKS = int(P("PICKS", 128))  # violators on each side
_GROW = P("GROW", 4)
_INNER = P("INNER", 0.1)  # what a round leaves of the violation on its working set
_STEPS_PER_TERM = P("SPT", 20)
_SHRINK = P("SHRINK", 1)
_PART = P("PART", 0.03)
_LATE = P("LATE", 0.01)
_BETWEEN_LOOKS = 200_000_000  # entries of the block that SMO reads before the clock is


class Rounds:
    """`beta` and `pull` = t − Kβ − dβ, which is only as accurate as the tiles."""

    def __init__(
        self,
        terms: Terms,
        tiles: Tiles,
        beta: Floats,
        pull: Floats,
        workspace: Workspace,
        budget: Budget,
    ) -> None:
        self._terms, self._tiles, self._workspace, self._budget = terms, tiles, workspace, budget
        self.beta, self.pull = beta.copy(), pull.copy()
        self._roundoff = np.finfo(tiles.dtype).eps * tiles.largest
        self._drowned = False
        self.count = 0
        self.work = [0, 0, 0]

    def run(self, goal: float, enough: float) -> bool:
        """Until no violation exceeds the goal. False if the tiles' rounding came in the way."""
        self._enough, self._content = enough, False
        self._converge(self._terms, self.beta, self.pull, goal)
        return not self._drowned

    def _converge(self, terms: Terms, beta: Floats, pull: Floats, goal: float) -> None:
        """In place. Terms that look settled are set aside while the others converge."""
        origin, patience = beta.copy(), 2
        while not (self._budget.exhausted or self._drowned):
            standing = terms.standing(beta, pull)
            violation = standing.violation
            if V > 1:
                print(len(beta), violation, terms.free(beta).sum(), (beta != 0).sum(), self.work)
            if not violation > goal or (self._content and violation <= self._enough):
                return
            if violation < self._roundoff * np.linalg.norm(beta - origin):
                self._drowned = True
                return
            unsettled = np.flatnonzero(standing.urge > -_SHRINK * violation)
            patience -= 1
            if (
                patience < 0
                and P("MINS", 1000) < len(beta) > 2 * len(unsettled)
                and not isinstance(self._tiles, StoredTiles)
            ):
                part, inner = beta[unsettled], pull[unsettled]
                self._converge(terms.taken(unsettled), part, inner, max(goal, _PART * violation))
                others = np.flatnonzero(standing.urge <= -_SHRINK * violation)
                self._update(terms, pull, others, unsettled, part - beta[unsettled])
                beta[unsettled], pull[unsettled], patience = part, inner, 1
                continue
            chosen, complete = self._working_set(terms, beta, standing)
            working = terms.taken(chosen)
            tolerance = max((_LATE if complete else _INNER) * violation, goal / 2)
            solved = self._solved(
                working, beta[chosen], standing.excess[chosen], violation, tolerance
            )
            change, beta[chosen] = solved - beta[chosen], solved
            self._drowned = not change.any()
            self._update(terms, pull, np.arange(len(beta)), chosen, change)
            pull[chosen] -= working.d * change

    def _solved(
        self, terms: Terms, beta: Floats, excess: Floats, unit: float, tolerance: float
    ) -> Floats:
        size = len(beta)
        block = self._workspace.square(size, self._tiles.dtype)
        self._tiles.fill(terms.sites, terms.sites, block, np.arange(size))
        block.ravel()[:: size + 1] += terms.d
        # Only the leading bits count in SMO's searches, so it gets the pulls centred and scaled.
        scaled, left = (excess / unit).astype(block.dtype), int(_STEPS_PER_TERM * size)
        self.count += 1
        self.work[0] += size**2 / 1e6
        while left > 0:
            allowed = min(left, _BETWEEN_LOOKS // size)
            box = terms.lo, terms.hi, terms.starts
            steps = smo(block, scaled, unit, beta, *box, tolerance / unit, allowed)
            left -= steps
            self.work[1] += steps * size / 1e6
            if not self._budget.spend(10.0 * steps * size) or steps < allowed:
                return beta
        self._content = True
        return beta

    def _update(
        self, terms: Terms, pull: Floats, rows: Indices, columns: Indices, change: Floats
    ) -> None:
        moved = np.flatnonzero(change)
        if len(moved):
            self.work[2] += len(rows) * len(moved) / 1e6
            sites = terms.sites
            pull[rows] -= self._tiles.product(sites[rows], sites[columns[moved]], change[moved])

    def _working_set(self, terms: Terms, beta: Floats, standing: Standing) -> Indices:
        """The free terms, and those at a bound that most want to rise, and to fall."""
        urge, chosen = standing.urge, terms.free(beta)
        free = np.flatnonzero(chosen)
        most = min(MOST_TERMS, self._workspace.side(self._tiles.dtype))
        picks = min(max(_PICKS, int(len(free) // _GROW)), most // 16)
        complete = True
        for group in terms.groups or [slice(0, len(beta))]:
            for at_bound in (beta[group] <= terms.lo[group], beta[group] >= terms.hi[group]):
                waiting = group.start + np.flatnonzero(
                    at_bound & (urge[group] > -standing.violation * P("REACH", 1))
                )
                if len(waiting) > picks:
                    waiting = waiting[np.argpartition(urge[waiting], -picks)[-picks:]]
                    complete &= urge[waiting[0]] < 0
                chosen[waiting] = True
        if (surplus := np.count_nonzero(chosen) - most) > 0:
            chosen[free[np.argpartition(urge[free], surplus)[:surplus]]] = False
            complete = False
        return np.flatnonzero(chosen), complete
