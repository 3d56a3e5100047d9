"""Two-level decomposition, for a kernel whose matrix is too large to factor or to hold.

Rounds of SMO on a working set, with the kernel in float32, find which terms are free. Those and
their near neighbours are then solved for exactly, and one pass over the kernel checks the rest.
The certificate needs that pass anyway.
"""

import dataclasses
import os

import numpy as np

from convexsvm.arithmetic import COMPENSATED, ROUNDOFF
from convexsvm.arrays import Floats, Indices, largest
from convexsvm.certificate.repair import repair
from convexsvm.duality.form import Form
from convexsvm.limits import CACHE_BYTES, WORKSPACE_BYTES
from convexsvm.solvers.budget import Budget
from convexsvm.solvers.newton import Newton
from convexsvm.solvers.rounds import Rounds
from convexsvm.solvers.terms import Merger
from convexsvm.solvers.workspace import Workspace
from convexsvm.tiles.base import Sums, Tiles
from convexsvm.tiles.stored import CachedTiles, StoredTiles


def P(n, v):
    return float(os.environ.get(n, v))


V = P("V", 0)
import time

_NEAR = P(
    "NEAR", 1e-4
)  # the violation, relative to the targets, from which the exact solve sets out
_ENOUGH = P("ENOUGH", 1e-2)
_WORTH_CACHING = P("WC", 2e-9)  # seconds for an entry
_MOST_PASSES = 30


def decompose(form: Form, tiles: Tiles, sites: Indices, start: Floats, budget: Budget) -> Floats:
    """The optimal β, or the best found. Term j of the form lies at point sites[j] of the tiles."""
    with np.errstate(all="ignore"):
        return _Decomposition(form, tiles, sites, budget).run(start)


class _Decomposition:
    def __init__(self, form: Form, tiles: Tiles, sites: Indices, budget: Budget) -> None:
        self._form, self._tiles, self._budget = form, tiles, budget
        self._merger = Merger(form, sites)
        self._terms = self._merger.terms
        self._workspace = Workspace(WORKSPACE_BYTES, len(self._terms.t) + 128)

    def run(self, start: Floats) -> Floats:
        terms, budget = self._terms, self._budget
        beta = self._merger.merged(repair(self._form, start))
        pull, noise = self._measured(beta)
        urge, _, violation = terms.standing(beta, pull)
        scale = largest(terms.t) or largest(pull)
        goal, single, previous = _NEAR * scale, True, np.inf
        for _ in range(_MOST_PASSES):
            if not (urge > noise).any() or budget.exhausted or not noise.max() < scale:
                break
            t0 = time.perf_counter()
            is_measured = violation <= _ENOUGH * scale and self._fits(beta)
            if not is_measured:
                goal = (
                    min(goal, max(violation * 1e-4, noise.min() / 2))
                    if not self._fits(beta)
                    else goal
                )
                rounds = Rounds(terms, self._rough(single), beta, pull, self._workspace, budget)
                single = rounds.run(goal, _ENOUGH * scale) and single
                beta, pull = rounds.beta, rounds.pull
                if V:
                    print(
                        "rounds",
                        rounds.count,
                        rounds.work,
                        "free",
                        terms.free(beta).sum(),
                        "sv",
                        (beta != 0).sum(),
                        "/",
                        len(beta),
                        single,
                        time.perf_counter() - t0,
                    )
                del rounds
            beta = self._balanced(beta)
            t0 = time.perf_counter()
            if self._fits(beta) and not budget.exhausted:
                beta = self._solved(beta, pull, noise if is_measured else None)
            t1 = time.perf_counter()
            pull, noise = self._measured(beta)
            urge, _, violation = terms.standing(beta, pull)
            if V:
                print(
                    "  solved",
                    t1 - t0,
                    "pass",
                    time.perf_counter() - t1,
                    "viol",
                    violation,
                    noise.max(),
                    (urge > noise).sum(),
                )
            if previous / 2 < violation < 100 * noise.max():
                break
            previous = violation
        return self._merger.split(beta)

    def _fits(self, beta: Floats) -> bool:
        return np.count_nonzero(self._terms.free(beta)) < 0.95 * self._workspace.side(np.float32)

    def _rough(self, single: bool) -> Tiles:
        if isinstance(self._tiles, StoredTiles):
            return self._tiles
        tiles = self._tiles.rough() if single else self._tiles
        return CachedTiles(tiles, CACHE_BYTES) if self._tiles.cost > _WORTH_CACHING else tiles

    def _measured(self, beta: Floats) -> tuple[Floats, Floats]:
        """The pulls t − Kβ − dβ as the certificate will find them, and their rounding noise."""
        space, firsts = self._form.space, self._merger.firsts
        values, error = space.values(space.combine(self._merger.split(beta)).value)
        return self._pulls(slice(None), beta, values[firsts], error[firsts])

    def _pulls(self, chosen, beta: Floats, values: Floats, error: Floats) -> tuple[Floats, Floats]:
        t, damping = self._terms.t[chosen], (self._terms.d * beta)[chosen]
        noise = error + 2 * ROUNDOFF * (np.abs(t) + np.abs(values) + np.abs(damping))
        return t - values - damping, noise + noise.mean()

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

    def _solved(self, beta: Floats, pull: Floats, noise: Floats | None) -> Floats:
        """β, optimal over the free terms and those nearly so. Without `noise`, `pull` is rough."""
        urge, _, violation = self._terms.standing(beta, pull)
        free = self._terms.free(beta)
        urge[free] = np.inf
        count = int(np.count_nonzero(urge > -P("BAND", 4) * violation))
        count = min(max(count, int(free.sum()) + 32), int(2 * free.sum()) + 1000, len(urge))
        chosen = np.sort(np.argpartition(-urge, count - 1)[:count])
        terms, tiles = self._terms.taken(chosen), self._tiles
        t0 = time.perf_counter()
        inside = np.flatnonzero(beta[chosen])
        if noise is None:
            outside = np.setdiff1d(np.flatnonzero(beta), chosen, assume_unique=True)
            sums = tiles.added(
                Sums.zeros(count), terms.sites, self._terms.sites[outside], beta[outside]
            )
        if not isinstance(tiles, StoredTiles) and 8 * count**2 <= CACHE_BYTES:
            tiles = StoredTiles(
                tiles.block(terms.sites), tiles.rounding[terms.sites], tiles.largest
            )
            terms = dataclasses.replace(terms, sites=np.arange(count))
        if noise is None:
            sums = tiles.added(sums, terms.sites, terms.sites[inside], beta[chosen[inside]])
            pull, noise = self._pulls(chosen, beta, *sums.enclosure())
        else:
            pull, noise = pull[chosen], noise[chosen]
        t1 = time.perf_counter()
        s0 = self._budget.steps_taken
        method = Newton(terms, tiles, beta[chosen], pull, self._workspace)
        t2 = time.perf_counter()
        method.run(noise, self._budget)
        if V:
            print(
                "  block",
                count,
                "%.4f chol %.4f" % (t1 - t0, t2 - t1),
                "as %.4f" % (time.perf_counter() - t2),
                self._budget.steps_taken - s0,
                method._factor.dtype.__name__,
            )
        result = beta.copy()
        result[chosen] = method.beta
        return result
