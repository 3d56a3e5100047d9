"""Two-level decomposition, for a kernel whose matrix is too large to factor or to hold.

Rounds of SMO on working sets, with the kernel in float32, find which terms are free. Those and
their near neighbours are then solved for exactly, and one pass over the kernel checks the rest.
The certificate needs that pass anyway. Should it find violations, all this is done again from
there, so that float32 only ever errs in proportion to a correction.
"""

import dataclasses
from typing import NamedTuple

import numpy as np
from scipy import sparse

from convexsvm.arithmetic import COMPENSATED, ROUNDOFF, Enclosure
from convexsvm.arrays import Floats, Indices, largest
from convexsvm.certificate.repair import repair
from convexsvm.duality.form import Form
from convexsvm.limits import CACHE_BYTES, WORKSPACE_BYTES
from convexsvm.solvers.budget import Budget
from convexsvm.solvers.coordinate import ascend
from convexsvm.solvers.newton import Newton
from convexsvm.solvers.progress import estimated_gap
from convexsvm.solvers.rounds import Rounds
from convexsvm.solvers.terms import Merger, Terms
from convexsvm.solvers.workspace import Workspace
from convexsvm.tiles.base import Sums, Tiles
from convexsvm.tiles.general import LinearTiles
from convexsvm.tiles.stored import CachedTiles, StoredTiles
import os,time
def P(n,v): return float(os.environ.get(n,v))
V=P('V',0)

# Violations, relative to the targets: SMO's goal, what will do where it is slow, and none at all.
_NEAR, _NEAR_ENOUGH, _NEGLIGIBLE = P('NEAR',1e-4), P('ENOUGH',1e-2), 1e-12
_WORTH_CACHING = P('WC',2e-9)  # seconds for an entry
_MOST_PASSES = 100
_HOPELESS = 100  # noise, in multiples of the tolerance, at which no answer can be certified


class _Pulls(NamedTuple):
    """t − Kβ − dβ, and its rounding noise. That is None if the values are only rough."""

    values: Floats
    noise: Floats | None


def decompose(
    form: Form, tiles: Tiles, sites: Indices, start: Floats, tol: float, budget: Budget
) -> Floats:
    """The optimal β, or the best found. Term j of the form lies at point sites[j] of the tiles."""
    with np.errstate(all="ignore"):
        return _Decomposition(form, tiles, sites, budget).run(start, tol)


class _Decomposition:
    def __init__(self, form: Form, tiles: Tiles, sites: Indices, budget: Budget) -> None:
        self._form, self._tiles, self._budget = form, tiles, budget
        self._merger = Merger(form, sites)
        self._terms = self._merger.terms
        self._workspace = Workspace(WORKSPACE_BYTES, len(self._terms.t) + 128)
        self._float32_will_do = True

    def run(self, start: Floats, tol: float) -> Floats:
        tiles, budget = self._tiles, self._budget
        beta = self._feasible(start)
        if isinstance(tiles, LinearTiles) and sparse.issparse(tiles.X):
            beta = ascend(self._terms, self._form.sums, tiles.X, beta, budget)
            beta = self._feasible(self._merger.split(beta))
        least, idle, best = np.inf, 0, -np.inf
        for passes in range(_MOST_PASSES):
            t0=time.perf_counter()
            terms, (pull, noise) = self._terms, self._measured(beta)
            urge, excess, violation = terms.standing(beta, pull)
            scale = largest(terms.t) or largest(pull)
            budget.progress.objective = objective = float(beta @ (terms.t + pull) / 2)
            if V: print('  pass',time.perf_counter()-t0,'viol',violation,noise.max(),(urge>noise).sum(),objective)
            is_negligible = violation <= _NEGLIGIBLE * scale and (
                estimated_gap(terms.lo, terms.hi, beta, excess) <= min(tol, 1e-9) / 100 * abs(objective)
            )
            gains = violation < least / 2 or objective > best + 1e-9 * abs(objective)
            least, best, idle = min(least, violation), max(best, objective), 0 if gains else idle + 1
            is_stuck = idle >= (1 if violation < 100 * noise.max() else 3)
            is_stuck |= passes > 0 and not noise.max() < _HOPELESS * max(tol, 1e-9) * scale
            if is_negligible or is_stuck or budget.exhausted or not (urge > noise).any():
                break

            pulls = _Pulls(pull, noise)
            is_near = violation <= _NEAR_ENOUGH * terms.scale(pull)
            if not is_near:
                beta, pulls = self._approached(beta, pull, _NEAR, _NEAR_ENOUGH)
            elif not self._fits(beta):
                goal = max(_NEAR * violation, noise.min() / 2) / terms.scale(pull)
                beta, pulls = self._approached(beta, pull, goal, goal)
            if self._fits(beta) and not budget.exhausted:
                beta = self._solved(beta, pulls)
        return self._merger.split(beta)

    def _fits(self, beta: Floats) -> bool:
        """Whether there is room for a factor on the free terms."""
        return np.count_nonzero(self._terms.free(beta)) < 0.95 * self._workspace.side(np.float32)

    def _feasible(self, beta: Floats) -> Floats:
        return self._balanced(self._merger.merged(repair(self._form, beta)))

    def _balanced(self, beta: Floats) -> Floats:
        """With the drift of each sum taken up by the term that has the most room."""
        terms, beta = self._terms, beta.copy()
        room = np.minimum(beta - terms.lo, terms.hi - beta)
        for group, total in zip(terms.groups, self._form.sums, strict=True):
            used = np.append(beta[group][beta[group] != 0], -total)
            drift = COMPENSATED.inner(used, np.ones(len(used)))[0]
            if room[group].max(initial=0) > abs(drift):
                beta[group.start + np.argmax(room[group])] -= drift
        return beta

    def _measured(self, beta: Floats) -> tuple[Floats, Floats]:
        """The pulls as the certificate will find them, and their noise."""
        space, firsts = self._form.space, self._merger.firsts
        values, error = space.values(space.combine(self._merger.split(beta)).value)
        return _pulls(self._terms, beta, Enclosure(values[firsts], error[firsts]))

    def _approached(self, beta: Floats, pull: Floats, goal: float, enough: float) -> tuple[Floats, _Pulls]:
        t0=time.perf_counter()
        tiles = self._tiles.rough() if self._float32_will_do else self._tiles
        if self._tiles.cost > _WORTH_CACHING and not isinstance(tiles, LinearTiles):
            tiles = CachedTiles(tiles, CACHE_BYTES)
        rounds = Rounds(self._terms, tiles, beta, pull, self._workspace, self._budget)
        rounds.run(goal, enough)
        self._float32_will_do &= not rounds.drowned or rounds.left <= _NEAR_ENOUGH
        if V: print('rounds',rounds.count,np.round(rounds.work),'free',self._terms.free(rounds.beta).sum(),'sv',(rounds.beta!=0).sum(),'/',len(beta),rounds.drowned,rounds.left,time.perf_counter()-t0)
        return self._balanced(rounds.beta), _Pulls(rounds.pull, None)

    def _solved(self, beta: Floats, pulls: _Pulls) -> Floats:
        """β, made optimal over the free terms and those that are nearly so."""
        t0=time.perf_counter()
        chosen = self._nearly_free(beta, pulls.values)
        terms, tiles, part = self._terms.taken(chosen), self._tiles, beta[chosen]
        sites = terms.sites
        if not isinstance(tiles, StoredTiles) and 8 * len(chosen) ** 2 <= CACHE_BYTES:
            tiles = StoredTiles(tiles.block(sites), tiles.rounding[sites], tiles.largest)
            terms = dataclasses.replace(terms, sites=np.arange(len(chosen)))
        if pulls.noise is None:
            inside, outside = np.flatnonzero(part), np.setdiff1d(np.flatnonzero(beta), chosen, True)
            sums = tiles.added(Sums.zeros(len(part)), terms.sites, terms.sites[inside], part[inside])
            sums = self._tiles.added(sums, sites, self._terms.sites[outside], beta[outside])
            pull, noise = _pulls(terms, part, sums.enclosure())
        else:
            pull, noise = pulls.values[chosen], pulls.noise[chosen]
        pull = pull + self._clearance(chosen, part, noise)
        t1=time.perf_counter(); s0=self._budget.steps_taken
        method = Newton(terms, tiles, part, pull, self._workspace)
        t2=time.perf_counter()
        method.run(noise, self._budget)
        if V: print('  block',len(chosen),'%.4f chol %.4f'%(t1-t0,t2-t1),'as %.4f'%(time.perf_counter()-t2),self._budget.steps_taken-s0,method._factor.dtype.__name__)
        result = beta.copy()
        result[chosen] = method.beta
        return self._balanced(result)

    def _clearance(self, chosen: Indices, beta: Floats, noise: Floats) -> Floats:
        """Move the targets out by their noise, if that is cheaper than falling short.

        A free term that misses its margin by δ costs (C − α)δ, and one that clears it αδ.
        Gives how far the chosen targets have moved.
        """
        terms, part = self._terms, self._terms.taken(chosen)
        free = part.free(beta) & (part.d == 0)
        short, clear = (noise[free] @ each[free] for each in (part.hi - part.lo, 5 * np.abs(beta)))
        is_worth_it = max(clear, 1e-11 * abs(part.t @ beta)) < short < np.inf
        if terms is self._merger.terms and is_worth_it:
            distances = np.full(len(terms.t), np.median(noise))
            distances[chosen] = noise
            moved = terms.t + 2 * distances * np.sign(terms.lo + terms.hi)
            self._terms = dataclasses.replace(terms, t=moved)
        return np.asarray(self._terms.t[chosen] - part.t)

    def _nearly_free(self, beta: Floats, pull: Floats) -> Indices:
        urge, _, violation = self._terms.standing(beta, pull)
        free = np.flatnonzero(self._terms.free(beta))
        urge[free] = np.inf
        within_reach = np.count_nonzero(urge > -P('BAND',4) * violation)
        count = min(max(within_reach, len(free) + 32), 2 * len(free) + 1000, len(urge))
        return np.sort(np.argpartition(-urge, count - 1)[:count])


def _pulls(terms: Terms, beta: Floats, values: Enclosure) -> tuple[Floats, Floats]:
    damping = terms.d * beta
    noise = values.error + 2 * ROUNDOFF * (np.abs(terms.t) + np.abs(values.value) + np.abs(damping))
    return terms.t - values.value - damping, noise + noise.mean()  # the intercept has its own
