"""A feasible β to start from, with few terms off their bounds."""

import numpy as np

from convexsvm.duality.form import Form
from convexsvm.numerics.arrays import Floats


def filled(form: Form, beta: Floats) -> Floats:
    """β in its box, with what each sum lacks made up by the terms that are most pulled that way.

    Sharing it among all terms, as `repair` does, would leave every one of them free.
    """
    beta = np.clip(beta, form.lo, form.hi)
    lacks = form.sums - form.groups @ beta
    if not form.sums.any() or (np.abs(lacks) <= 1e-6 * np.abs(form.sums)).all():
        return beta
    pull = form.t
    if beta.any():
        pull = pull - form.space.values(form.space.combine(beta).value).value
    shuffled = np.random.default_rng(0).permutation(len(beta))  # for the ties
    for members, lack in zip(form.groups, lacks, strict=True):
        order = shuffled[np.argsort(-np.sign(lack) * pull[shuffled], stable=True)]
        order = order[members[order] > 0]
        room = np.minimum(form.room_toward(beta, lack)[order], abs(lack))
        left = abs(lack) - (np.cumsum(room) - room)
        bounds = (form.hi if lack > 0 else form.lo)[order]
        beta[order] = np.where(left > room, bounds, beta[order] + np.sign(lack) * left * (left > 0))
    return np.clip(beta, form.lo, form.hi)
