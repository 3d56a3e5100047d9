"""Two-level decomposition, for a kernel whose matrix is too large to factor or to hold.

Each pass has three stages:

1. One product with K gives the gradient in full precision. The certificate needs it anyway.
2. SMO on working sets, with K in float32, finds which terms are free (`outer_loop.py`).
3. Newton's method solves exactly for those terms and the nearly free ones (`newton.py`). For
   thousands of them, conjugate gradients with no factor are tried first (`projected_gradients.py`).

If the next gradient shows violations, the next pass corrects them, so that float32 only ever errs
in proportion to a correction. `kernel_qp.py` states the problem and defines the terms used here.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from convexsvm.certificate.repair import repair
from convexsvm.duality.form import Form
from convexsvm.features.tiles.base import Measured, Sums, Tiles
from convexsvm.features.tiles.stored import CachedTiles, hold
from convexsvm.numerics.arithmetic import COMPENSATED, ROUNDOFF
from convexsvm.numerics.arrays import Floats, Indices, largest, length
from convexsvm.numerics.limits import CACHE_BYTES
from convexsvm.solvers.budget import Budget
from convexsvm.solvers.progress import with_part
from convexsvm.solvers.smo.free_factor import SPARE_SLOTS
from convexsvm.solvers.smo.held_columns import FEW_TERMS, HeldColumns, bytes_needed
from convexsvm.solvers.smo.kernel_qp import KernelQP
from convexsvm.solvers.smo.merged_terms import Merger
from convexsvm.solvers.smo.newton import Newton
from convexsvm.solvers.smo.outer_loop import OuterLoop
from convexsvm.solvers.smo.projected_gradients import ProjectedGradients, many_free
from convexsvm.solvers.smo.sparse_ascent import SparseAscent
from convexsvm.solvers.smo.stopping import StoppingRule
from convexsvm.solvers.smo.working_set import nearly_free
from convexsvm.solvers.smo.workspace import Workspace

_MAX_PASSES = 100
_SMO_GOAL = 1e-4  # the relative violation at which SMO hands over to Newton's method
_SMO_GOAL_IF_SLOW = 1e-2
_FLOAT32_GOAL = 1e-5  # down to which a gradient that was updated in float32 can be trusted
_WORTH_CACHING = 4e-9  # seconds to compute an entry of K
_WORTH_HOLDING = 1.9e-9  # the same, if all of K is wanted as one block anyway
_BYTES_PER_ENTRY = 24  # of K: room for a cache, a block and a factor, all in float64
_NEGLIGIBLE_GAP = 1e-11  # relative to the objective


class _Gradient(NamedTuple):
    """∇D, and the last measurement of its rounding. That is None after updates in float32."""

    values: Floats
    measured: Measured | None


def decompose(
    form: Form,
    tiles: Tiles,
    sites: Indices,
    start: Floats,
    tol: float,
    budget: Budget,
    limit: float = np.inf,
) -> Floats:
    """The optimal β, or the best found. Term j of the form lies at point sites[j] of the tiles.

    If some |βⱼ| passes the `limit`, the dual is taken to be unbounded, and that β is returned.
    """
    with np.errstate(all="ignore"):
        return _Decomposition(form, tiles, sites, tol, budget, limit).run(start)


class _Decomposition:
    """Works in the merged terms, whose targets `_shift_targets` may move a little."""

    def __init__(
        self, form: Form, tiles: Tiles, sites: Indices, tol: float, budget: Budget, limit: float
    ) -> None:
        self._form, self._tiles, self._budget, self._limit = form, tiles, budget, limit
        self._merger = Merger(form, sites)
        self._qp = self._merger.terms
        side = max(len(sites), tiles.size) + 2 * SPARE_SLOTS
        self._workspace = Workspace(min(CACHE_BYTES, _BYTES_PER_ENTRY * side**2))
        self._float32_suffices, self._many_free = True, many_free(tiles)
        self._rule = StoppingRule(tol)
        is_sparse = sparse.issparse(tiles.linear_points)
        self._ascent = SparseAscent(self._qp, tiles, budget) if is_sparse else None

    def run(self, start: Floats) -> Floats:
        with self._budget.progress.reading(self._merger.split):
            return self._passes(self._first_point(start))

    def _passes(self, beta: Floats) -> Floats:
        for number in range(_MAX_PASSES):
            if largest(beta) > self._limit:
                return self._merger.split(beta)
            qp, gradient = self._qp, self._measure_gradient(beta, is_start=number == 0)
            state = qp.kkt_state(beta, gradient.value)
            objective = qp.objective(beta, gradient.value)
            self._budget.progress.objective = objective
            should_stop = self._rule.should_stop(qp, beta, state, gradient.noise, objective)
            if should_stop or self._budget.exhausted:
                break
            beta = self._improve(beta, gradient, state.max_violation)
        return self._merger.split_sparsely(self._rule.best)

    def _first_point(self, start: Floats) -> Floats:
        """A feasible β, improved by a cheaper method where the problem has one."""
        qp, tiles, budget = self._qp, self._tiles, self._budget
        beta = self._feasible(start)
        if self._ascent is None and self._is_small_and_cold(beta):
            return self._restore_sums(HeldColumns(qp, tiles, self._workspace).solve(beta, budget))
        return beta

    def _improve(self, beta: Floats, measured: Measured, max_violation: float) -> Floats:
        """Stages 2 and 3. SMO is skipped near the optimum, and does it all if nothing else can."""
        if self._ascent is not None and self._ascent.is_promising:
            return self._feasible(self._merger.split(self._ascent.improve(beta, measured.value)))
        gradient = _Gradient(measured.value, measured)
        scale = self._qp.violation_scale(measured.value)
        violation = np.divide(max_violation, scale)
        can_finish = self._factor_fits(beta) or self._has_many_free(beta)
        if not (violation <= _SMO_GOAL_IF_SLOW or (self._form.is_linear_system and can_finish)):
            beta, gradient = self._run_smo(beta, gradient, _SMO_GOAL, _SMO_GOAL_IF_SLOW)
        elif not can_finish:
            goal = max(_SMO_GOAL * violation, measured.noise.min() / 2 / scale)
            beta, gradient = self._run_smo(beta, gradient, goal, goal)
        if self._has_many_free(beta) and self._may_go_on(beta):
            if (finished := self._run_gradients(beta, gradient)) is not None:
                return finished
            self._many_free = np.inf
            if not (self._form.is_linear_system and self._factor_fits(beta)):
                beta, gradient = self._run_smo(beta, gradient, _SMO_GOAL, _SMO_GOAL_IF_SLOW)
        if self._factor_fits(beta) and self._may_go_on(beta):
            return self._run_newton(beta, gradient)
        return beta

    def _may_go_on(self, beta: Floats) -> bool:
        return not (self._budget.exhausted or largest(beta) > self._limit)

    def _has_many_free(self, beta: Floats) -> bool:
        return bool(np.count_nonzero(self._qp.free(beta)) > self._many_free)

    def _is_small_and_cold(self, beta: Floats) -> bool:
        """From a warm start Newton's method is quicker, and an explicit w needs its last bits."""
        is_small = len(beta) <= FEW_TERMS and bytes_needed(len(beta)) <= self._workspace.size
        is_cold = self._qp.free(beta).sum() <= len(self._form.sums)
        return bool(
            is_small and is_cold and self._tiles.fits_float32 and not self._form.space.is_explicit
        )

    def _factor_fits(self, beta: Floats) -> bool:
        """Whether there is room for a float32 factor on the free terms, and on a few more."""
        side = 1.02 * np.count_nonzero(self._qp.free(beta)) + 2 * SPARE_SLOTS
        return bool(4 * side**2 <= self._workspace.size)

    def _feasible(self, beta: Floats) -> Floats:
        """A feasible merged β near this β of the form."""
        if not (beta.any() or self._form.sums.any()):
            return np.zeros(len(self._qp.t))
        return self._restore_sums(self._merger.merged(repair(self._form, beta)))

    def _restore_sums(self, beta: Floats) -> Floats:
        """β with the rounding in each group's sum taken up by the term that has the most room."""
        qp, beta = self._qp, beta.copy()
        room = np.minimum(beta - qp.lo, qp.hi - beta)
        for group, total in zip(qp.groups, self._form.sums, strict=True):
            imbalance = COMPENSATED.total(np.append(beta[group], -total))[0]
            if room[group].max(initial=0) > abs(imbalance):
                beta[group.start + np.argmax(room[group])] -= imbalance
        return beta

    def _measure_gradient(self, beta: Floats, *, is_start: bool) -> Measured:
        """∇D and its rounding, from the same product Kβ that the certificate will use."""
        space = self._form.space
        w = space.combine(self._merger.split(beta)).value
        values = space.measured_values(w, is_start=is_start)
        if space.precision != "float64":  # then the rounding of β itself is the larger error
            of_beta = ROUNDOFF * space.largest_product * length(beta[self._qp.free(beta)]) / 8
            values = Measured(values.value, values.error + of_beta, values.noise + of_beta)
        return _gradient_from(self._qp, beta, values.taken(self._merger.firsts))

    def _run_smo(
        self, beta: Floats, gradient: _Gradient, goal: float, goal_if_slow: float
    ) -> tuple[Floats, _Gradient]:
        """β and its gradient after SMO has brought the relative violation down to the goal."""
        self._release_memory()
        tiles = self._tiles_for_smo()
        can_narrow = self._float32_suffices and tiles.is_stored and tiles.fits_float32
        dtype = np.float32 if can_narrow else tiles.dtype
        settings = goal_if_slow, self._many_free, self._hold_all
        loop = OuterLoop(self._qp, tiles, dtype, self._workspace, self._budget, *settings)
        was_warm = bool(beta.any())
        beta, values = beta.copy(), gradient.values.copy()
        loop.run(beta, values, goal)
        if loop.at_rounding_floor and not loop.violation <= _SMO_GOAL_IF_SLOW:
            self._float32_suffices, self._many_free = False, np.inf
        if loop.was_hard and self._factor_fits(beta):  # K is then too ill conditioned to do without
            self._many_free = np.inf
        # A stored K has updated the gradient in float64, and a warm start has measured its noise.
        is_accurate = tiles is self._tiles and tiles.is_stored and was_warm
        measured = gradient.measured if is_accurate else None
        return self._restore_sums(beta), _Gradient(values, measured)

    def _tiles_for_smo(self) -> Tiles:
        """K in float32 while that suffices, behind a cache of columns if it is costly."""
        tiles = self._tiles.for_low_precision() if self._float32_suffices else self._tiles
        if self._tiles.cost > _WORTH_CACHING and tiles.linear_points is None:
            cache_bytes = self._workspace.size * 2 // 5  # the rest is for the working set's block
            columns = min(tiles.size, cache_bytes // np.dtype(tiles.dtype).itemsize // tiles.size)
            return CachedTiles(tiles, self._workspace.reserve(columns, tiles.size, tiles.dtype))
        return tiles

    def _hold_all(self) -> Tiles | None:
        """A costly K in memory, in float64, for the rest of the solve and for the certificate."""
        tiles = self._tiles
        is_costly = tiles.cost > _WORTH_HOLDING and tiles.linear_points is None
        if not (is_costly and tiles.fits_float32 and self._can_hold(tiles.size, len(self._qp.t))):
            return None
        self._tiles = self._held(np.arange(tiles.size))
        return self._tiles

    def _can_hold(self, points: int, terms: int) -> bool:
        """Whether a block of K on so many points fits beside a float32 factor on so many terms."""
        return 8 * points**2 + 4 * (terms + 2 * SPARE_SLOTS) ** 2 <= self._workspace.size

    def _held(self, sites: Indices) -> Tiles:
        return hold(self._tiles, sites, self._workspace.reserve(len(sites), len(sites), np.float64))

    def _release_memory(self) -> None:
        if not self._tiles.is_stored:  # or the reserved memory may be the tiles' own
            self._tiles.held = None
            self._workspace.release()

    def _run_gradients(self, beta: Floats, gradient: _Gradient) -> Floats | None:
        """As `_run_newton`, with no factor. None if that takes too many steps."""
        self._release_memory()
        beta = self._qp.cancelled(beta)
        chosen = nearly_free(self._qp, beta, gradient.values)
        subproblem, part = self._qp.subproblem(chosen), beta[chosen]
        harmless = self._rule.harmless_violation(
            subproblem, self._qp.objective(beta, gradient.values)
        )
        method = ProjectedGradients(subproblem, self._tiles, self._workspace, self._budget)
        with self._budget.progress.reading(partial(with_part, beta, chosen)):
            if gradient.measured is None:  # SMO's gradient is good for a few more digits
                goal = np.full(len(part), _FLOAT32_GOAL * self._qp.violation_scale(gradient.values))
                if not method.run(part, gradient.values[chosen], goal):
                    return None
                beta[chosen] = part
                beta = self._restore_sums(beta)  # now, so that the gradient has this change too
                part = beta[chosen]
            values, error, noise = self._accurate_gradient(beta, gradient, chosen, subproblem)
            values = values + self._shift_targets(chosen, part, error)
            goal = np.maximum(noise / 4, harmless)
            if not method.run(part, values, goal):
                return None
        beta[chosen] = part
        return self._restore_sums(beta)

    def _run_newton(self, beta: Floats, gradient: _Gradient) -> Floats:
        """β, made optimal over the free terms and those that are nearly free."""
        self._release_memory()
        beta = self._merger.terms.cancelled(beta)
        chosen = nearly_free(self._qp, beta, gradient.values)
        subproblem, tiles = self._held_in_memory(self._qp.subproblem(chosen))
        values, error, noise = self._accurate_gradient(beta, gradient, chosen, subproblem)
        values = values + self._shift_targets(chosen, beta[chosen], error)
        newton = Newton(subproblem, tiles, beta[chosen], values, self._workspace)
        with self._budget.progress.reading(partial(with_part, beta, chosen)):
            newton.run(noise, self._budget, self._limit)
        beta[chosen] = newton.beta
        return self._restore_sums(beta)

    def _held_in_memory(self, subproblem: KernelQP) -> tuple[KernelQP, Tiles]:
        """The subproblem on its own block of K, if that fits beside a float32 factor."""
        size = len(subproblem.t)
        if self._tiles.is_stored or not self._can_hold(size, size):
            return subproblem, self._tiles
        return replace(subproblem, sites=np.arange(size)), self._held(subproblem.sites)

    def _accurate_gradient(
        self, beta: Floats, gradient: _Gradient, chosen: Indices, subproblem: KernelQP
    ) -> Measured:
        """∇D on the chosen terms in full precision, computed again if SMO updated it in float32."""
        if gradient.measured is not None:
            _, error, noise = gradient.measured.taken(chosen)
            return Measured(gradient.values[chosen], error, noise)
        tiles, support = self._tiles, np.flatnonzero(beta)
        rows, columns = self._qp.sites[chosen], self._qp.sites[support]
        sums = tiles.added(Sums.zeros(len(chosen)), rows, columns, beta[support])
        values = sums.measured(tiles.rounding[rows], tiles.shared_rounding)
        return _gradient_from(subproblem, beta[chosen], values)

    def _shift_targets(self, chosen: Indices, beta: Floats, error: Floats) -> Floats:
        """Move the targets outwards by twice the error of f, if that makes the gap smaller.

        A free term that falls short of its margin by δ adds (C − α)δ to the gap, and one that
        clears it adds αδ, which at a large C is far less. The targets move at most once in a
        solve. `beta` and `error` are on the chosen terms, and so is the shift that is returned.
        """
        qp, before = self._qp, self._qp.subproblem(chosen)
        free = before.free(beta) & (before.d == 0)
        gap_if_short = error[free] @ (before.hi - before.lo)[free]
        gap_if_clear = error[free] @ (5 * np.abs(beta))[free]
        negligible = _NEGLIGIBLE_GAP * abs(before.t @ beta)
        if qp is self._merger.terms and max(gap_if_clear, negligible) < gap_if_short < np.inf:
            distances = np.full(len(qp.t), np.median(error))
            distances[chosen] = error
            targets = qp.t + 2 * distances * np.sign(qp.lo + qp.hi)
            lower, upper = qp.pairs_at_one_point
            if (targets[lower] < targets[upper]).all():  # a thin tube's sides must not cross
                self._qp = replace(qp, t=targets)
        return np.asarray(self._qp.t[chosen] - before.t)


def _gradient_from(qp: KernelQP, beta: Floats, values: Measured) -> Measured:
    """∇D = t − f − dβ for f = Kβ, with the rounding of f, the subtraction and the intercept."""
    damping = qp.d * beta
    of_subtraction = 2 * ROUNDOFF * (np.abs(qp.t) + np.abs(values.value) + np.abs(damping))
    of_intercept = np.mean(values.noise + of_subtraction)
    return Measured(
        value=qp.t - values.value - damping,
        error=values.error + of_subtraction + of_intercept,
        noise=values.noise + of_subtraction + of_intercept,
    )
