"""A feasible β near a given one. Only a feasible point gives a true lower bound."""

import numpy as np
from scipy.linalg import lstsq

from convexsvm.duality.form import Form
from convexsvm.numerics.arrays import Floats, Indices, Numbers
from convexsvm.numerics.rationals import floats

_MOST_ENTRIES = 20_000_000


def repair(form: Form, beta: Numbers) -> Numbers:
    """Clip β to its box, then restore each group's sum, to within rounding.

    The free coefficients move first. At an optimum the objective is flat along them, so that
    costs second order, where moving a coefficient off its bound costs first order.
    """
    beta = form.loss_term.repair(beta, form.arithmetic).multiplier
    for members, excess in zip(form.groups, form.imbalance(beta).value, strict=True):
        if abs(excess) <= 2 * form.arithmetic.roundoff * (members @ np.abs(beta)):
            continue
        direction, left = (-1 if excess > 0 else 1), abs(excess)
        # First the free ones, then those that can shrink toward zero, then any.
        for limit in (form.room(beta), np.maximum(-direction * beta, 0), np.inf):
            room = form.room_toward(beta, direction)
            shares = members * np.minimum(np.minimum(room, limit), np.abs(beta) + left)
            moved = min(left, shares.sum())
            if moved > 0:
                beta = np.clip(beta + direction * shares * (moved / shares.sum()), form.lo, form.hi)
            left -= moved
    return beta


def correction(
    form: Form, beta: Numbers, free: Indices, columns: Indices, misses: Floats
) -> Floats:
    """The least change in the `free` βⱼ that restores the sums and moves Σ βⱼφⱼ as asked.

    It adds the `misses` to these `columns` of Σ βⱼφⱼ, or comes as near to that as it can. The space
    must have explicit features.
    """
    change, room = np.zeros(len(beta)), floats(form.room(beta))
    free = free[np.argsort(-room[free])[: _MOST_ENTRIES // (len(columns) + 1)]]
    if not len(free):
        return change
    matrix = np.hstack([form.space.coordinates(free, columns), floats(form.groups[:, free]).T])
    wanted = np.append(misses, -floats(form.imbalance(beta).value))
    if not (len(wanted) and np.isfinite(wanted).all() and np.isfinite(matrix).all()):
        return change
    # A term with little room is moved the less.
    shares = np.minimum(room[free], np.median(room[free]))
    shares = shares / shares.max() if shares.max() < np.inf else np.ones(len(free))
    matrix *= shares[:, None]
    sizes = np.abs(matrix).max(axis=0)
    sizes[sizes == 0] = 1
    change[free] = shares * lstsq((matrix / sizes).T, wanted / sizes)[0]
    return change


def corrected(form: Form, beta: Floats, w: Floats) -> Floats:
    """β with the terms at their kinks moved so that Σ βⱼφⱼ is w, or as near to it as they can."""
    free = np.flatnonzero(form.loss_term.at_kink(beta))
    misses = w - form.space.combine(beta).value
    change = correction(form, beta, free, np.arange(len(w)), misses)
    return np.asarray(np.clip(beta + change, form.lo, form.hi))
