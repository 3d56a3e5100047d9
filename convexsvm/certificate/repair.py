"""A feasible β near a given one. Only a feasible point gives a true lower bound."""

import numpy as np

from convexsvm.arrays import Numbers
from convexsvm.duality.form import Form


def repair(form: Form, beta: Numbers) -> Numbers:
    """Clip β to its box, then restore each group's sum, to within rounding.

    The free coefficients move first. At an optimum the objective is flat along them, so that
    costs second order, where moving a coefficient off its bound costs first order.
    """
    beta = np.clip(beta, form.lo, form.hi)
    for members, excess in zip(form.groups, form.imbalance(beta).value, strict=True):
        if abs(excess) <= 2 * form.arithmetic.roundoff * (members @ np.abs(beta)):
            continue
        direction, left = (-1 if excess > 0 else 1), abs(excess)
        # First the free ones, then those that can shrink toward zero, then any.
        for willing in (form.room(beta), np.maximum(-direction * beta, 0), np.inf):
            room = form.room_toward(beta, direction)
            shares = members * np.minimum(np.minimum(room, willing), np.abs(beta) + left)
            moved = min(left, shares.sum())
            if moved > 0:
                beta = np.clip(beta + direction * shares * (moved / shares.sum()), form.lo, form.hi)
            left -= moved
    return beta
