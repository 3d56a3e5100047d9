"""Two points under the logistic, Huber and quantile losses.

D = ‖φ(x₁) − φ(x₀)‖, and Σβ = 0 leaves the dual one variable α, with w = α(φ₊ − φ₋).
"""

import numpy as np
from numpy.typing import ArrayLike

from convexsvm.analytic.check import AnalyticSolution
from convexsvm.analytic.pair import Pair, signs_of, targets_of
from convexsvm.analytic.simplex import softmax_lead
from convexsvm.features.kernels.supplied import KernelLike
from convexsvm.numerics.arrays import MatrixLike, largest
from convexsvm.numerics.validation import as_inner_share, as_positive


def two_points_logistic(
    X: MatrixLike, y: ArrayLike, C: float, *, kernel: KernelLike = None
) -> AnalyticSolution:
    """`Logistic` on two points at the distance D: α = C/(1 + exp(½αD²)), which has one root.

    By symmetry f is 0 halfway, so yf = ½αD² at both points. The objective is then
    ½α²D² + 2C log(1 + exp(−½αD²)), and the equation says that its slope is 0.

    Parameters
    ----------
    X : array-like of shape (2, d)
        The two points.
    y : array-like of shape (2,)
        Their labels, which differ.
    C : float
        The price of the loss.
    kernel : Kernel, Basis or callable, optional
        The kernel k. The default is linear.

    Returns
    -------
    AnalyticSolution

    Examples
    --------
    >>> cs.analytic.two_points_logistic([-1, 1], [-1, 1], C=1).alpha.round(4)
    array([0.3374, 0.3374])
    """
    pair, C = Pair.of(X, signs_of(X, y), kernel), as_positive(C, "C")
    lead = softmax_lead(C * pair.squared_distance / 2, rivals=1)
    alpha = 2 * lead / pair.squared_distance
    objective = alpha * lead + 2 * C * float(np.log1p(np.exp(-lead)))
    b = -alpha * pair.middle
    return AnalyticSolution("Two points, logistic", objective, b, np.full(2, alpha))


def two_points_huber(
    X: MatrixLike, t: ArrayLike, C: float, delta: float, *, kernel: KernelLike = None
) -> AnalyticSolution:
    """`HuberRegression` on two points at the distance D: α = min(|Δt|/(D² + 1/C), 2Cδ).

    That is the peak of the dual, α|Δt| − ½α²(D² + 1/C), subject to α ≤ 2Cδ. Below that bound both
    errors are within δ, and halfway between the points f is the mean of the targets. At the bound b
    is not unique.

    Parameters
    ----------
    X : array-like of shape (2, d)
        The two points.
    t : array-like of shape (2,)
        Their targets.
    C : float
        The price of the loss.
    delta : float
        δ > 0, the error at which the loss turns from a square into a line.
    kernel : Kernel, Basis or callable, optional
        The kernel k. The default is linear.

    Returns
    -------
    AnalyticSolution

    Examples
    --------
    >>> cs.analytic.two_points_huber([0, 2], [0, 3], C=1, delta=1).alpha
    array([-0.6,  0.6])
    """
    targets, C = targets_of(X, t), as_positive(C, "C")
    pair, cap = Pair.of(X, targets, kernel), 2 * C * as_positive(delta, "delta")
    rise, curvature = float(pair.signs @ targets), pair.squared_distance + 1 / C
    alpha = min(rise / curvature, cap)
    return AnalyticSolution(
        "Two points, Huber",
        objective=alpha * rise - alpha**2 * curvature / 2,
        b=float(targets.mean()) - alpha * pair.middle if alpha < cap else None,
        alpha=alpha * pair.signs,
        sizes={"b": largest(targets)},
    )


def two_points_quantile(
    X: MatrixLike, t: ArrayLike, C: float, quantile: float, *, kernel: KernelLike = None
) -> AnalyticSolution:
    """`QuantileRegression` on two points at the distance D: α = min(|Δt|/D², Cq, C(1 − q)).

    That is the peak of the dual, α|Δt| − ½α²D², subject to the two upper bounds. If α reaches one
    of them, f cannot reach both targets. It passes through the greater if q > ½, and through the
    lesser if q < ½.

    Parameters
    ----------
    X : array-like of shape (2, d)
        The two points.
    t : array-like of shape (2,)
        Their targets.
    C : float
        The price of the loss.
    quantile : float
        q, with 0 < q < 1.
    kernel : Kernel, Basis or callable, optional
        The kernel k. The default is linear.

    Returns
    -------
    AnalyticSolution

    Examples
    --------
    >>> exact = cs.analytic.two_points_quantile([0, 2], [0, 3], C=1, quantile=0.75)
    >>> exact.alpha, exact.b
    (array([-0.25,  0.25]), 2.0)
    """
    targets, q = targets_of(X, t), as_inner_share(quantile, "quantile")
    pair, cap = Pair.of(X, targets, kernel), as_positive(C, "C") * min(q, 1 - q)
    rise = float(pair.signs @ targets)
    alpha = min(rise / pair.squared_distance, cap)
    shortfall = rise - alpha * pair.squared_distance
    b = float(targets.mean() + np.sign(q - 0.5) * shortfall / 2) - alpha * pair.middle
    return AnalyticSolution(
        "Two points, quantile",
        objective=alpha * rise - alpha**2 * pair.squared_distance / 2,
        b=None if q == 0.5 and alpha == cap else b,
        alpha=alpha * pair.signs,
        sizes={"b": largest(targets)},
    )
