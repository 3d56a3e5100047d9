"""An interior-point method for explicit features, on the rows that are near the margin."""

import numpy as np

from convexsvm.duality.form import Form
from convexsvm.numerics.arrays import Floats, Mask
from convexsvm.solvers.budget import Budget
from convexsvm.solvers.interior_point.landing import land
from convexsvm.solvers.interior_point.mehrotra import Mehrotra
from convexsvm.solvers.interior_point.rows import Rows
from convexsvm.solvers.interior_point.screening import Guess, few_rows, screen, unsettled

_DOUBT = 0.1  # in the residuals at the start, relative to the targets
_NOISE = 1e-14


def interior_point(form: Form, start: Floats | None, budget: Budget) -> tuple[Floats, Floats]:
    """The optimal β and w, or the best found, or zeros. `start` is a guess at (w, b)."""
    rows = Rows.of(form)
    if form.is_linear_system:
        guess = Guess(np.zeros(len(rows.constant)), rows.t, np.inf, float(np.mean(1 / rows.d)))
    else:
        guess = screen(rows, start, budget)
    v, r, reach, typical = guess
    if rows.d.all() and (landed := _without_barrier(form, rows, v, r)):
        return landed[0], landed[1][: rows.width]
    scale = rows.scale(r)
    near, beta = unsettled(rows, r, reach)
    if form.may_be_unbounded:  # a few hard constraints are enough to show that they conflict
        near = _most(near, -np.abs(r), few_rows(rows))
        beta[np.isinf(beta)] = 0
    while True:
        chosen = np.flatnonzero(near)
        part = rows if near.all() else rows.part(chosen, beta)
        if not part.can_balance and len(chosen) < np.count_nonzero(form.movable):
            near |= _most(form.movable & ~near, -np.abs(r), max(len(chosen), few_rows(rows)))
            continue
        found = Mehrotra(part, v, r[chosen], _DOUBT * scale, typical).run(budget)
        if found is None:
            return np.zeros(len(r)), np.zeros(rows.width)
        beta[chosen], solved = found
        pull = rows.t - rows.times(solved) - rows.d * beta
        inward = np.where(beta < rows.hi, pull, -pull)
        wrong = form.movable & ~near & (inward > _NOISE * scale)
        if not wrong.any() or budget.exhausted:
            return beta, solved[: rows.width]
        # Those that are nearly wrong come too, since the next answer will be a little different.
        count = min(2 * int(np.count_nonzero(wrong)) + len(chosen) // 8, len(chosen))
        near |= _most(form.movable & ~near, inward, max(count, 1))


def _without_barrier(form: Form, rows: Rows, v: Floats, r: Floats) -> tuple[Floats, Floats] | None:
    """Damped terms have a smooth loss, so that near the optimum Newton's method needs none."""
    beta = form.response(r)
    on_bound = np.array([beta <= rows.lo, beta >= rows.hi])
    return land(rows, beta, v, on_bound, 1 / rows.d)


def _most(among: Mask, merit: Floats, count: int) -> Mask:
    """At most `count` of these terms, those of the highest merit."""
    candidates, result = np.flatnonzero(among), np.zeros(len(among), bool)
    if len(candidates) > count:
        candidates = candidates[np.argpartition(merit[candidates], -count)[-count:]]
    result[candidates] = True
    return result
