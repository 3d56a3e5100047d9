"""The outer level of the decomposition: choose a working set, solve on it, update the rest."""

from functools import partial
from typing import Any

import numpy as np

from convexsvm.features.tiles.base import Tiles
from convexsvm.numerics.arrays import Floats, Indices, Mask
from convexsvm.solvers.budget import Budget
from convexsvm.solvers.progress import estimated_gap
from convexsvm.solvers.smo.inner_loop import MOST_TERMS, smo
from convexsvm.solvers.smo.merged_terms import Standing, Terms
from convexsvm.solvers.smo.working_set import working_set
from convexsvm.solvers.smo.workspace import Workspace

# What a round leaves of the violation, on a set that lacks some violators and on one that has all.
_EARLY, _LATE = 0.15, 0.005
_BEFORE_A_RECHECK = 0.03  # what is left of it when the terms set aside are looked at again
_WORTH_SHRINKING = 1_000  # terms
# One block of all the terms pays from these seconds for an entry and this share in play.
_COSTLY, _MANY, _MOST_FOR_ONE_BLOCK = 8e-10, 0.45, 9_000
_STEPS_PER_TERM = 12  # a round that needs more is slow
_PATIENCE = 10  # slow rounds in which the violation does not halve
_BETWEEN_LOOKS = 200_000_000  # entries of the block that SMO reads before the clock is


class Rounds:
    """SMO works in the `dtype`. Goals are violations relative to the terms' scale.

    After `run`, `left` is that violation, and `drowned` says whether rounding ended the work.
    """

    def __init__(
        self, terms: Terms, tiles: Tiles, dtype: type[Any], workspace: Workspace, budget: Budget
    ) -> None:
        self._terms, self._tiles, self._dtype = terms, tiles, dtype
        self._workspace, self._budget = workspace, budget
        self._reads_whole_columns = tiles.is_stored
        self._random = np.random.default_rng(0)
        self._slow_rounds, self._least_when_slow = 0.0, np.inf
        self.drowned, self.left = False, np.inf

    def run(self, beta: Floats, pull: Floats, goal: float, enough: float) -> None:
        """Update β and its pulls in place, to the goal or, once SMO is slow, until `enough`."""
        self._enough = enough
        self._converge(self._terms, beta, pull, goal)

    def _converge(self, terms: Terms, beta: Floats, pull: Floats, goal: float) -> None:
        origin, rounds_due = beta.copy(), 2
        roundoff = np.finfo(self._dtype).eps * self._tiles.largest
        while True:
            standing = terms.standing(beta, pull)
            if terms is self._terms:
                self._scale = np.float64(terms.scale(pull))
            self.left = standing.violation / self._scale
            self.drowned |= bool(standing.violation < roundoff * np.linalg.norm(beta - origin))
            if self._is_over(goal):
                return
            gap = partial(estimated_gap, terms.lo, terms.hi, beta, standing.excess)
            self._budget.progress.show(gap)

            unsettled = standing.urge > -standing.violation
            is_worth_it = len(beta) > max(_WORTH_SHRINKING, 2 * int(np.count_nonzero(unsettled)))
            if rounds_due <= 0 and is_worth_it and not self._reads_whole_columns:
                self._shrink(terms, beta, pull, unsettled, goal)
                rounds_due = 1
            else:
                self._round(terms, beta, pull, standing, goal)
                rounds_due -= 1

    def _is_over(self, goal: float) -> bool:
        is_content = self._least_when_slow < np.inf and self.left <= self._enough
        gives_up = self.drowned or self._slow_rounds >= _PATIENCE or self._budget.exhausted
        return not self.left > goal or is_content or gives_up

    def _shrink(self, terms: Terms, beta: Floats, pull: Floats, kept: Mask, goal: float) -> None:
        """Go on without the terms that look settled, and then bring their pulls up to date."""
        chosen = np.flatnonzero(kept)
        part, inner = beta[chosen], pull[chosen]
        goal = max(goal, _BEFORE_A_RECHECK * min(self.left, 2))
        self._converge(terms.taken(chosen), part, inner, goal)
        self._update(terms, pull, np.flatnonzero(~kept), chosen, part - beta[chosen])
        beta[chosen], pull[chosen] = part, inner

    def _round(
        self, terms: Terms, beta: Floats, pull: Floats, standing: Standing, goal: float
    ) -> None:
        most, unit = min(MOST_TERMS, self._workspace.side(self._dtype)), standing.violation
        if self._is_for_all(beta, standing, most):
            chosen, left, self._tiles = np.arange(len(beta)), 0.0, self._tiles.uncached
            self._reads_whole_columns = self._tiles.is_stored
        else:
            chosen, has_all = working_set(terms, beta, standing, most, self._random)
            left = _LATE if has_all else _EARLY
        part, before, excess = beta[chosen], pull[chosen], standing.excess[chosen]
        # Only the leading bits count in SMO's searches, so it gets the pulls centred and scaled.
        scaled = (excess / unit).astype(self._dtype)
        tolerance = max(left, goal / self.left / 2)
        self._run_smo(terms.taken(chosen), part, scaled, unit, tolerance)

        change, stale = part - beta[chosen], np.ones(len(beta), bool)
        if self._reads_whole_columns:  # which may have more digits than the block
            pull[chosen] -= terms.d[chosen] * change
        else:
            pull[chosen] += unit * scaled.astype(float) - excess
            stale[chosen] = False
        self._update(terms, pull, np.flatnonzero(stale), chosen, change)
        beta[chosen] = part
        self._budget.progress.objective += float(change @ (before + pull[chosen])) / 2
        self.drowned |= not change.any()

    def _is_for_all(self, beta: Floats, standing: Standing, most: int) -> bool:
        """Whether so many terms are in play that one symmetric block of all is the least work."""
        in_play = np.count_nonzero((beta != 0) | (standing.urge > 0))
        is_worth_it = self._tiles.uncached.cost > _COSTLY and in_play > _MANY * len(beta)
        return bool(is_worth_it and len(beta) <= min(most, _MOST_FOR_ONE_BLOCK) and beta.any())

    def _run_smo(
        self, terms: Terms, beta: Floats, scaled: Floats, unit: float, tolerance: float
    ) -> None:
        size, box = len(beta), (terms.lo, terms.hi, terms.starts)
        block = self._workspace.square(size, self._dtype)
        self._tiles.fill_square(terms.sites, block)
        block.ravel()[:: size + 1] += terms.d
        left = _STEPS_PER_TERM * size
        while left > 0:
            allowed = min(left, _BETWEEN_LOOKS // size)
            steps = smo(block, scaled, unit, beta, *box, tolerance, allowed)
            left -= steps
            if not self._budget.spend(10.0 * steps * size) or steps < allowed:
                return
        # Newton's method would have to drop the free terms one by one, so many deserve patience.
        self._slow_rounds += 1 / (1 + size / 150)
        if unit < self._least_when_slow / 2:
            self._slow_rounds, self._least_when_slow = 0, unit

    def _update(
        self, terms: Terms, pull: Floats, rows: Indices, columns: Indices, change: Floats
    ) -> None:
        moved, sites = np.flatnonzero(change), terms.sites
        if len(moved) and len(rows):
            pull[rows] -= self._tiles.product(sites[rows], sites[columns[moved]], change[moved])
