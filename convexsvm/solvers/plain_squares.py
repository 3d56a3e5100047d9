"""Losses that are plain squares, as in the lasso, the LS-SVM and kernel ridge regression.

With the penalty ½‖w‖² the optimum solves (I + G)w = Φᵀβ₀, where G is the Gram matrix of the
centred, weighted columns and β₀ has the slopes of the losses at w = 0.
"""

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from convexsvm.duality.form import Form
from convexsvm.numerics.arithmetic import HALF_THE_DIGITS
from convexsvm.numerics.arrays import Floats, largest
from convexsvm.numerics.tall import centred_gram, combination, times

_MOST_STEPS = 3


class PlainSquares:
    """The squared losses rⱼ²/2dⱼ, with the intercept, if there is one, at its optimum.

    `weights` is 1/d. A weighted mean is `averaging @ x`, which is 0 without an intercept.
    """

    def __init__(self, form: Form) -> None:
        self.weights: Floats = np.where(form.movable, 1 / form.d, 0)
        self.averaging = np.zeros(len(form.t))
        if len(form.sums):
            self.averaging = self.weights / self.weights.sum()

    def slopes(self, r: Floats) -> Floats:
        """The β for these residuals, from which the intercept has not been subtracted yet."""
        return np.asarray(self.weights * (r - self.averaging @ r))

    def after(self, beta: Floats, change: Floats) -> Floats:
        """β after this change in the values w·φⱼ. It keeps digits that a new one would lose."""
        beta = beta - self.slopes(change)
        beta -= self.averaging * beta.sum()
        return beta


def by_normal_equations(form: Form) -> tuple[Floats, Floats] | None:
    """The optimal β and w. None unless the losses are plain squares on dense features, and
    refinement with one Cholesky factor converges at once.
    """
    features, is_ridge = form.space.matrix, len(form.sums) <= 1 and not form.sums.any()
    if not (isinstance(features, np.ndarray) and is_ridge and form.has_no_box):
        return None
    losses = PlainSquares(form)
    system = centred_gram(features, losses.weights, combination(losses.averaging, features))
    system[np.diag_indices_from(system)] += 1
    factor, failed = dpotrf(system.T, lower=True, clean=False, overwrite_a=True)
    if failed:
        return None
    beta, w = losses.slopes(form.t), np.zeros(len(system))
    for _ in range(_MOST_STEPS):
        step = dpotrs(factor, combination(beta, features) - w, lower=True)[0]
        beta, w = losses.after(beta, times(features, step)), w + step
        if largest(step) <= HALF_THE_DIGITS * largest(w):
            return beta, w
    return None
