"""Identities that hold at the optimum of any support vector classifier."""

import numpy as np
from numpy.typing import ArrayLike

from convexsvm.analytic.check import CHECK_TOL, Check, relative_error
from convexsvm.errors import InputError
from convexsvm.features.training_set import TrainingSet
from convexsvm.model.solutions.kernel import ClassifierSolution
from convexsvm.numerics.arrays import MatrixLike
from convexsvm.numerics.labels import Labels
from convexsvm.numerics.validation import as_matrix, as_weights


def check_alpha_sum(solution: ClassifierSolution, tol: float = CHECK_TOL) -> Check:
    """Σα = ‖w‖² for a hard margin, and Σα = ‖w‖² + Σ αᵢξᵢ with slack.

    Complementary slackness says αᵢ(yᵢf(xᵢ) − 1 + ξᵢ) = 0. Sum it over i: Σ αᵢyᵢf(xᵢ) is
    w·Σ αᵢyᵢφ(xᵢ) + b Σ αᵢyᵢ, and that is ‖w‖². Where the margin is at ρ, the left side is ρ Σα.

    Parameters
    ----------
    solution : ClassifierSolution
        The solution to check.
    tol : float, default=1e-7
        The largest relative error that counts as agreement.

    Returns
    -------
    Check

    Examples
    --------
    >>> solution = cs.SoftMargin([0, 1, 2, 3], [0, 1, 0, 1]).solve()
    >>> bool(cs.analytic.check_alpha_sum(solution))
    True
    """
    capped = solution.at_bound  # only these may have slack
    right = (solution.rho / solution.margin) ** 2 + solution.alpha[capped] @ solution.slack[capped]
    right /= solution.rho
    return Check("Σα = ‖w‖² + Σαξ", {"sum": relative_error(solution.alpha.sum(), right)}, tol)


def check_hull_distance(
    solution: ClassifierSolution,
    X: MatrixLike,
    y: ArrayLike,
    tol: float = CHECK_TOL,
    *,
    sample_weight: ArrayLike | None = None,
) -> Check:
    """The hard margin, with an intercept, is half the distance between the classes' hulls.

    α, scaled to sum to 1 on each class, picks a point in each hull: the distance is at most that
    between these two. It is at least the width of the empty slab across the line that joins
    them. Both are computed here from the data and α alone, and at the optimum both are 2/‖w‖.

    Parameters
    ----------
    solution : ClassifierSolution
        The solution to check.
    X : array-like or sparse matrix of shape (n, d)
        The points that it was fitted to.
    y : array-like of shape (n,)
        Their labels.
    tol : float, default=1e-7
        The largest relative error that counts as agreement.
    sample_weight : array-like of shape (n,), optional
        Rows of weight 0 belong to neither hull.

    Returns
    -------
    Check

    Examples
    --------
    >>> X, y = [[3, 3], [4, 3], [1, 1]], [1, 1, -1]
    >>> bool(cs.analytic.check_hull_distance(cs.HardMargin(X, y).solve(), X, y))
    True
    """
    points = as_matrix(X)
    signs = Labels.read(y, points.shape[0]).signs
    if len(signs) != len(solution.alpha):
        raise InputError(
            f"X has {len(signs)} rows but the solution has {len(solution.alpha)}. "
            "Give the data that it was fitted to."
        )
    name = "Margin = half the distance between the hulls"
    alpha = np.maximum(solution.alpha, 0)
    totals = np.where(signs > 0, alpha[signs > 0].sum(), alpha[signs < 0].sum())
    if not totals.all():
        return Check(name, {"distance": np.inf}, tol)
    joining = signs * alpha / totals

    features = TrainingSet(solution.kernel, points, points, centre=True).held_features
    heights = features.values(features.combine(joining).value).value
    at_most = np.sqrt(max(joining @ heights, 0))
    sides = signs * as_weights(sample_weight, len(signs))
    at_least = (heights[sides > 0].min() - heights[sides < 0].max()) / (at_most or 1.0)
    errors = {
        "distance, at most": relative_error(at_most, 2 * solution.margin),
        "distance, at least": relative_error(at_least, 2 * solution.margin),
    }
    return Check(name, errors, tol)
