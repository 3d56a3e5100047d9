"""The outer level of the decomposition: choose a working set, solve on it, update the rest."""

from functools import partial

import numpy as np

from convexsvm.arrays import Floats, Indices
from convexsvm.solvers.budget import Budget
from convexsvm.solvers.progress import estimated_gap
from convexsvm.solvers.smo import MOST_TERMS, smo
from convexsvm.solvers.terms import Standing, Terms
from convexsvm.solvers.workspace import Workspace
from convexsvm.tiles.base import Tiles
from convexsvm.tiles.stored import StoredTiles
import os
def P(n,v): return float(os.environ.get(n,v))
V=P('V',0)

_PICKS = int(P('PICKS',128))  # violators on each side, at the least
_GROW=P('GROW',4)
# What a round leaves of the violation, on a set that lacks some violators and on one that has all.
_EARLY, _LATE = P('INNER',0.1), P('LATE',0.01)
_STEPS_PER_TERM = P('SPT',20)
_SHRINK=P('SHRINK',1)
_PART=P('PART',0.03)  # what is left of the violation when the terms set aside are looked at again
_PATIENCE = P('PAT',10)  # rounds in which SMO runs out of steps, and the violation does not halve
_BETWEEN_LOOKS = 200_000_000  # entries of the block that SMO reads before the clock is


class Rounds:
    """`beta` and `pull` = t − Kβ − dβ, which is only as accurate as the tiles.

    After `run`, `left` is the violation, and `drowned` says if the tiles' rounding ended the work.
    """

    def __init__(
        self, terms: Terms, tiles: Tiles, beta: Floats, pull: Floats, workspace: Workspace, budget: Budget
    ) -> None:
        self._terms, self._tiles, self._workspace, self._budget = terms, tiles, workspace, budget
        self.beta, self.pull = beta.copy(), pull.copy()
        self._roundoff = np.finfo(tiles.dtype).eps * tiles.largest
        self.drowned, self.left = False, np.inf
        self._slow_rounds, self._least_when_slow, self._enough = 0.0, np.inf, 0.0
        self.count=0; self.work=[0,0,0]

    def run(self, goal: float, enough: float) -> None:
        """Until no violation exceeds the goal or, once SMO has become slow, `enough`.

        These and `left` are relative to the terms' scale.
        """
        self._enough = enough
        self._converge(self._terms, self.beta, self.pull, goal)

    def _converge(self, terms: Terms, beta: Floats, pull: Floats, goal: float) -> None:
        """In place. Terms that look settled are set aside while the others converge."""
        origin, patience, picks = beta.copy(), 2, _PICKS
        while True:
            standing = terms.standing(beta, pull)
            if terms is self._terms:
                self._scale = np.float64(terms.scale(pull))
            violation = standing.violation
            self.left = violation / self._scale
            if V>1: print(len(beta),violation,terms.free(beta).sum(),(beta!=0).sum(),np.round(self.work),picks)
            self.drowned |= bool(violation < self._roundoff * np.linalg.norm(beta - origin))
            if self._is_over(goal):
                return
            self._budget.progress.show(partial(estimated_gap, terms.lo, terms.hi, beta, standing.excess))
            is_unsettled, patience = standing.urge > -_SHRINK * violation, patience - 1
            if patience < 0 and self._is_worth_shrinking(np.count_nonzero(is_unsettled), len(beta)):
                unsettled = np.flatnonzero(is_unsettled)
                part, inner = beta[unsettled], pull[unsettled]
                self._converge(terms.taken(unsettled), part, inner, max(goal, _PART * min(self.left, 2)))
                others = np.flatnonzero(~is_unsettled)
                self._update(terms, pull, others, unsettled, part - beta[unsettled])
                beta[unsettled], pull[unsettled], patience = part, inner, 1
                continue

            chosen, has_all = self._working_set(terms, beta, standing, picks)
            tolerance = max((_LATE if has_all else _EARLY) * violation, goal * self._scale / 2)
            solved = self._solved(terms.taken(chosen), beta[chosen], standing.excess[chosen], violation, tolerance)
            change, beta[chosen], before = solved - beta[chosen], solved, pull[chosen]
            self._update(terms, pull, np.arange(len(beta)), chosen, change)
            pull[chosen] -= terms.d[chosen] * change
            self._budget.progress.objective += change @ (before + pull[chosen]) / 2
            self.drowned |= not change.any()
            jumped = np.count_nonzero(np.abs(change) >= (terms.hi - terms.lo)[chosen])
            picks = min(2 * picks, int(P('MAXP',1024))) if jumped > P('JUMP',1.5) * picks else max(picks // 2, _PICKS) if jumped < picks/2 else picks

    def _is_over(self, goal: float) -> bool:
        is_content = self._least_when_slow < np.inf and self.left <= self._enough
        gives_up = self.drowned or self._slow_rounds >= _PATIENCE or self._budget.exhausted
        return not self.left > goal or is_content or gives_up

    def _is_worth_shrinking(self, kept: int, size: int) -> bool:
        reads_whole_columns = isinstance(self._tiles, StoredTiles)
        return size > max(P('MINS',1000), P('SHF',2) * kept) and not reads_whole_columns

    def _working_set(self, terms: Terms, beta: Floats, standing: Standing, picks: int) -> tuple[Indices, bool]:
        """The free terms, and those at a bound that most want to rise, and to fall.

        Says too whether that is all the violators.
        """
        urge, chosen = standing.urge, terms.free(beta)
        free, has_all = np.flatnonzero(chosen), True
        most = min(MOST_TERMS, self._workspace.side(self._tiles.dtype))
        picks = min(max(picks, int(len(free) // _GROW)), most // 16)
        within_reach = urge > -standing.violation * P('REACH',1)
        for at_bound in (beta <= terms.lo, beta >= terms.hi):
            for group in terms.groups or [slice(0, len(beta))]:
                waiting = group.start + np.flatnonzero((at_bound & within_reach)[group])
                if len(waiting) > picks:
                    waiting = waiting[np.argpartition(urge[waiting], -picks)[-picks:]]
                    has_all &= urge[waiting[0]] < 0
                chosen[waiting] = True
        if (surplus := np.count_nonzero(chosen) - most) > 0:
            chosen[free[np.argpartition(urge[free], surplus)[:surplus]]], has_all = False, False
        return np.flatnonzero(chosen), has_all

    def _solved(self, terms: Terms, beta: Floats, excess: Floats, violation: float, tolerance: float) -> Floats:
        size = len(beta)
        block = self._workspace.square(size, self._tiles.dtype)
        self._tiles.fill(terms.sites, terms.sites, block, np.arange(size))
        block.ravel()[:: size + 1] += terms.d
        # Only the leading bits count in SMO's searches, so it gets the pulls centred and scaled.
        scaled, left = (excess / violation).astype(block.dtype), int(_STEPS_PER_TERM * size)
        self.count+=1; self.work[0]+=size**2/1e6
        while left > 0:
            allowed, box = min(left, _BETWEEN_LOOKS // size), (terms.lo, terms.hi, terms.starts)
            steps = smo(block, scaled, violation, beta, *box, tolerance / violation, allowed)
            left -= steps
            self.work[1]+=steps*size/1e6
            if not self._budget.spend(10.0 * steps * size) or steps < allowed:
                return beta
        # The active-set method would have to drop the free terms one by one, so patience pays.
        self._slow_rounds += 1 / (1 + size / 250)
        if violation < self._least_when_slow / 2:
            self._slow_rounds, self._least_when_slow = 0, violation
        return beta

    def _update(
        self, terms: Terms, pull: Floats, rows: Indices, columns: Indices, change: Floats
    ) -> None:
        moved, sites = np.flatnonzero(change), terms.sites
        if len(moved):
            self.work[2]+=len(rows)*len(moved)/1e6
            pull[rows] -= self._tiles.product(sites[rows], sites[columns[moved]], change[moved])
