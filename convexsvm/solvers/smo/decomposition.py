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

from convexsvm.certificate.repair import repair
from convexsvm.duality.form import Form
from convexsvm.features.tiles.base import Measured, Sums, Tiles
from convexsvm.features.tiles.stored import CachedTiles, hold
from convexsvm.numerics.arithmetic import COMPENSATED, ROUNDOFF
from convexsvm.numerics.arrays import Floats, Indices, length
from convexsvm.numerics.limits import CACHE_BYTES
from convexsvm.solvers.budget import Budget
from convexsvm.solvers.smo.coordinate import ascend
from convexsvm.solvers.smo.free_factor import SPARE_SLOTS
from convexsvm.solvers.smo.merged_terms import Merger, Terms
from convexsvm.solvers.smo.newton import Newton
from convexsvm.solvers.smo.rounds import Rounds
from convexsvm.solvers.smo.stopping import Watch
from convexsvm.solvers.smo.whole_block import FEW_TERMS, improved_at_once
from convexsvm.solvers.smo.workspace import Workspace

# Violations, relative to the terms' scale: SMO's goal, and what will do where SMO is slow.
_NEAR, _NEAR_ENOUGH = 1e-4, 1e-2
_WORTH_CACHING = 4e-9  # seconds for an entry
_MOST_PASSES = 100


class _Pulls(NamedTuple):
    """t − Kβ − dβ, and how that was last `measured`, which is None if it is only rough."""

    values: Floats
    measured: Measured | None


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
        self._workspace = Workspace(min(CACHE_BYTES, 24 * (max(len(sites), tiles.size) + 128) ** 2))
        self._float32_will_do = True

    def run(self, start: Floats, tol: float) -> Floats:
        tiles, budget = self._tiles, self._budget
        beta = self._feasible(start)
        if sparse.issparse(tiles.linear_points):
            beta = ascend(self._terms, self._form.sums, tiles.linear_points, beta, budget)
            beta = self._feasible(self._merger.split(beta))
        elif self._is_small_and_cold(beta):
            beta = improved_at_once(self._terms, tiles, beta, self._workspace, budget)
            beta = self._balanced(beta)
        watch = Watch(tol)
        for turn in range(_MOST_PASSES):
            terms, measured = self._terms, self._measured(beta, is_start=not turn)
            pull, _, noise = measured
            standing = terms.standing(beta, pull)
            budget.progress.objective = objective = float(beta @ (terms.t + pull) / 2)
            if watch.is_over(terms, beta, standing, noise, objective) or budget.exhausted:
                break
            pulls = _Pulls(pull, measured)
            violation = np.divide(standing.violation, terms.scale(pull))
            is_a_linear_system = self._form.is_linear_system and self._fits(beta)
            if not (violation <= _NEAR_ENOUGH or is_a_linear_system):
                beta, pulls = self._approached(beta, pulls, _NEAR, _NEAR_ENOUGH)
            elif not self._fits(beta):
                goal = max(_NEAR * violation, noise.min() / 2 / terms.scale(pull))
                beta, pulls = self._approached(beta, pulls, goal, goal)
            if self._fits(beta) and not budget.exhausted:
                beta = self._solved(beta, pulls)
        return self._merger.split(watch.best)

    def _is_small_and_cold(self, beta: Floats) -> bool:
        """From a warm start Newton's method is quicker, and an explicit w needs its last bits."""
        is_small = len(beta) <= min(FEW_TERMS, self._workspace.side(np.float64))
        is_cold = self._terms.free(beta).sum() <= len(self._form.sums)
        return bool(is_small and is_cold and not self._form.space.is_explicit)

    def _fits(self, beta: Floats) -> bool:
        """Whether there is room for a float32 factor on the free terms, and on a few more."""
        side = 1.02 * np.count_nonzero(self._terms.free(beta)) + 2 * SPARE_SLOTS
        return bool(4 * side**2 <= self._workspace.size)

    def _feasible(self, beta: Floats) -> Floats:
        if not (beta.any() or self._form.sums.any()):
            return np.zeros(len(self._terms.t))
        return self._balanced(self._merger.merged(repair(self._form, beta)))

    def _balanced(self, beta: Floats) -> Floats:
        """With the drift of each sum taken up by the term that has the most room."""
        terms, beta = self._terms, beta.copy()
        room = np.minimum(beta - terms.lo, terms.hi - beta)
        for group, total in zip(terms.groups, self._form.sums, strict=True):
            drift = COMPENSATED.total(np.append(beta[group], -total))[0]
            if room[group].max(initial=0) > abs(drift):
                beta[group.start + np.argmax(room[group])] -= drift
        return beta

    def _measured(self, beta: Floats, *, is_start: bool) -> Measured:
        """The pulls as the certificate will find them."""
        space = self._form.space
        w = space.combine(self._merger.split(beta)).value
        values = space.measured_values(w, is_start=is_start)
        if space.precision != "float64":  # the last bits of β are then what is left
            bits = ROUNDOFF * space.largest_product * length(beta[self._terms.free(beta)]) / 8
            values = Measured(values.value, values.error + bits, values.noise + bits)
        return _pulls(self._terms, beta, values.taken(self._merger.firsts))

    def _approached(
        self, beta: Floats, pulls: _Pulls, goal: float, enough: float
    ) -> tuple[Floats, _Pulls]:
        self._release()
        tiles = self._tiles.rough() if self._float32_will_do else self._tiles
        if self._tiles.cost > _WORTH_CACHING and tiles.linear_points is None:
            room = self._workspace.size * 2 // 5 // np.dtype(tiles.dtype).itemsize
            lines = min(tiles.size, room // tiles.size)
            tiles = CachedTiles(tiles, self._workspace.reserve(lines, tiles.size, tiles.dtype))
        can_narrow = tiles.is_stored and tiles.fits_float32
        dtype = np.float32 if self._float32_will_do and can_narrow else tiles.dtype
        rounds = Rounds(self._terms, tiles, dtype, self._workspace, self._budget)
        was_warm = bool(beta.any())
        beta, pull = beta.copy(), pulls.values.copy()
        rounds.run(beta, pull, goal, enough)
        self._float32_will_do &= not rounds.drowned or rounds.left <= _NEAR_ENOUGH
        # Stored values have updated the pulls in float64, and a warm start knows their noise.
        is_exact = tiles is self._tiles and tiles.is_stored and was_warm
        return self._balanced(beta), _Pulls(pull, pulls.measured if is_exact else None)

    def _release(self) -> None:
        self._tiles.held = None
        self._workspace.release()

    def _solved(self, beta: Floats, pulls: _Pulls) -> Floats:
        """β, made optimal over the free terms and those that are nearly so."""
        self._release()
        beta = self._merger.terms.cancelled(beta)
        chosen = self._nearly_free(beta, pulls.values)
        terms, tiles, part = self._terms.taken(chosen), self._tiles, beta[chosen]
        sites, support, size = terms.sites, np.flatnonzero(beta), len(chosen)
        with_its_factor = 8 * size**2 + 4 * (size + 2 * SPARE_SLOTS) ** 2
        if not tiles.is_stored and with_its_factor <= self._workspace.size:
            tiles = hold(tiles, sites, self._workspace.reserve(size, size, np.float64))
            terms = dataclasses.replace(terms, sites=np.arange(size))
        if pulls.measured is None:
            columns, source = self._terms.sites[support], self._tiles
            sums = source.added(Sums.zeros(len(part)), sites, columns, beta[support])
            values = sums.measured(source.rounding[sites], source.shared_rounding)
            pull, error, noise = _pulls(terms, part, values)
        else:
            pull, (_, error, noise) = pulls.values[chosen], pulls.measured.taken(chosen)
        pull = pull + self._clearance(chosen, part, error)
        method = Newton(terms, tiles, part, pull, self._workspace)
        method.run(noise, self._budget)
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
            lower, upper = terms.neighbours
            if (moved[lower] < moved[upper]).all():  # a tube may be thinner than that
                self._terms = dataclasses.replace(terms, t=moved)
        return np.asarray(self._terms.t[chosen] - part.t)

    def _nearly_free(self, beta: Floats, pull: Floats) -> Indices:
        urge, _, violation = self._terms.standing(beta, pull)
        free = np.flatnonzero(self._terms.free(beta))
        urge[free] = np.inf
        within_reach = int(np.count_nonzero(urge > -4 * violation))
        count = min(max(within_reach, len(free) + 32), 2 * len(free) + 1000, len(urge))
        return np.sort(np.argpartition(-urge, count - 1)[:count])


def _pulls(terms: Terms, beta: Floats, values: Measured) -> Measured:
    damping = terms.d * beta
    own = 2 * ROUNDOFF * (np.abs(terms.t) + np.abs(values.value) + np.abs(damping))
    of_intercept = np.mean(values.noise + own)
    error, noise = (each + own + of_intercept for each in (values.error, values.noise))
    return Measured(terms.t - values.value - damping, error, noise)
