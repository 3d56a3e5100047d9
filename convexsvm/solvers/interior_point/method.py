"""An interior-point method for explicit features, on the rows that are near the margin.

1. `screening.py` guesses v = (w, b), and so which terms are near the margin: the working set.
2. `mehrotra.py` solves for those, with the other terms held at their bounds.
3. `crossover.py` takes its interior point to the exact optimum.

Held terms that violate their KKT conditions then join the working set, and it is solved again.
`explicit_qp.py` states the problem and defines the notation.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from convexsvm.numerics.arrays import Floats, Indices, Mask, widened
from convexsvm.solvers.budget import Budget
from convexsvm.solvers.interior_point.crossover import crossover
from convexsvm.solvers.interior_point.explicit_qp import ExplicitQP, with_held_terms
from convexsvm.solvers.interior_point.mehrotra import Mehrotra
from convexsvm.solvers.interior_point.screening import Guess, few_rows, screen

# Both are relative to the targets.
_UNCERTAINTY = 0.1  # of the residuals at the start
_MAX_VIOLATION = 1e-14

_MANY_FEATURES, _MOSTLY_USED, _FIRST_ROWS = 200, 0.92, 64


def interior_point(qp: ExplicitQP, start: Floats | None, budget: Budget) -> tuple[Floats, Floats]:
    """The optimal β and v = (w, b), or the best found, or zeros. `start` is a guess at v."""
    kept = _unknowns_in_use(qp)
    if kept is None:
        return _solve(qp, start, budget)

    def widen(found: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
        return found[0], np.asarray(widened(found[1], kept, qp.n_unknowns))

    features = np.take(qp.features, kept[kept < qp.n_features], axis=1)
    narrow = replace(qp, features=features, constant=qp.constant[kept])
    with budget.progress.reading(widen):
        return widen(_solve(narrow, None if start is None else start[kept], budget))


def _unknowns_in_use(qp: ExplicitQP) -> Indices | None:
    """The entries of v but those of dense columns of zeros, as at the edges of images.

    It is None if too few can be left out to repay a copy.
    """
    if qp.n_features < _MANY_FEATURES or not isinstance(qp.features, np.ndarray):
        return None
    is_used = qp.constant != 0
    is_used[[0, *range(qp.n_features, qp.n_unknowns)]] = True
    for rows in (qp.features[:_FIRST_ROWS], qp.features):  # most often the first rows settle it
        is_used[: qp.n_features] |= rows.any(axis=0)
        if is_used.mean() > _MOSTLY_USED:
            return None
    return np.flatnonzero(is_used)


def _solve(qp: ExplicitQP, start: Floats | None, budget: Budget) -> tuple[Floats, Floats]:
    if qp.loss.has_no_bounds and not qp.is_hard.any():
        guess = Guess(np.zeros(qp.n_unknowns), qp.t, float(np.mean(1 / qp.d)), qp.loss.movable)
    else:
        guess = screen(qp, start, budget)
    found = _without_barrier(qp, guess) if qp.d.all() else None
    return found or _on_working_sets(qp, guess, budget)


def _without_barrier(qp: ExplicitQP, guess: Guess) -> tuple[Floats, Floats] | None:
    """Damped terms have a smooth loss, so that near the optimum Newton's method is enough."""
    beta = qp.loss.slopes(guess.r)
    return crossover(qp, beta, guess.v, beta <= qp.lo, beta >= qp.hi, 1 / qp.d)


def _on_working_sets(qp: ExplicitQP, guess: Guess, budget: Budget) -> tuple[Floats, Floats]:
    """β and v, from a working set that grows until no other term violates its condition."""
    v, r, typical_beta, near = guess
    scale = qp.residual_scale(r)
    working, beta = near.copy(), np.where(r > 0, qp.hi, qp.lo)
    if qp.is_hard.any():  # a few hard constraints are enough to show that they conflict
        nearest = _highest(-np.abs(r), among=working & qp.is_hard, count=few_rows(qp))
        working = nearest | (working & ~qp.is_hard)
        beta[np.isinf(beta)] = 0
    while True:
        chosen, held = np.flatnonzero(working), qp.loss.movable & ~working
        subproblem = qp if working.all() else qp.subproblem(chosen, beta)
        if not subproblem.is_strictly_feasible and held.any():
            working |= _highest(-np.abs(r), among=held, count=max(len(chosen), few_rows(qp)))
            continue
        method = Mehrotra(subproblem, v, r[chosen], _UNCERTAINTY * scale, typical_beta)
        with budget.progress.reading(partial(with_held_terms, beta, chosen)):
            found = method.run(budget)
        if found is None:
            return np.zeros(len(r)), np.zeros(len(v))
        beta[chosen], solved = found
        violations = qp.violations(beta, qp.t - qp.times(solved) - qp.d * beta)
        violators = int(np.count_nonzero(held & (violations > _MAX_VIOLATION * scale)))
        if not violators or budget.exhausted:
            return beta, solved
        # The near violators come too, since the next answer will be a little different.
        count = min(2 * violators + len(chosen) // 8, len(chosen))
        working |= _highest(violations, among=held, count=max(count, 1))


def _highest(scores: Floats, *, among: Mask, count: int) -> Mask:
    """At most `count` of these terms, those with the highest scores."""
    candidates, result = np.flatnonzero(among), np.zeros(len(among), bool)
    if len(candidates) > count:
        candidates = candidates[np.argpartition(scores[candidates], -count)[-count:]]
    result[candidates] = True
    return result
