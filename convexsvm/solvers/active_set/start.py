"""A feasible β to start from, with few terms off their bounds."""

import numpy as np

from convexsvm.duality.form import Form
from convexsvm.numerics.arrays import Floats

_LEFT_TO_REPAIR = 1e-6  # a relative shortfall in a sum


def filled(form: Form, beta: Floats) -> Floats:
    """β in its box, with each group's sum made up greedily, in the order of the gradient.

    Sharing the shortfall among all terms, as `repair` does, would leave every one of them free.
    """
    beta = np.clip(beta, form.lo, form.hi)
    shortfalls = form.sums - form.groups @ beta
    if not form.sums.any() or (np.abs(shortfalls) <= _LEFT_TO_REPAIR * np.abs(form.sums)).all():
        return beta
    gradient = form.t
    if beta.any():
        gradient = gradient - form.space.values(form.space.combine(beta).value).value
    shuffled = np.random.default_rng(0).permutation(len(beta))  # to break ties
    for members, shortfall in zip(form.groups, shortfalls, strict=True):
        sign = np.sign(shortfall)
        order = shuffled[np.argsort(-sign * gradient[shuffled], stable=True)]
        order = order[members[order] > 0]
        room = np.minimum(form.room_toward(beta, shortfall)[order], abs(shortfall))
        still_short = np.maximum(abs(shortfall) - (np.cumsum(room) - room), 0)
        bounds = (form.hi if shortfall > 0 else form.lo)[order]
        beta[order] = np.where(still_short > room, bounds, beta[order] + sign * still_short)
    return np.clip(beta, form.lo, form.hi)
