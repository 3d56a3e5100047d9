"""A case that can be solved by hand for each of the other formulations.

For two points, D = ‖φ(x₁) − φ(x₀)‖, and Σβ = 0 leaves the dual one variable.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import solve

from convexsvm.analytic.check import AnalyticSolution
from convexsvm.errors import InputError
from convexsvm.features.kernels.supplied import as_kernel
from convexsvm.numerics.arrays import Floats, dense, largest
from convexsvm.numerics.labels import Labels
from convexsvm.numerics.validation import as_flag, as_matrix, as_positive, as_share, as_vector


class _Pair(NamedTuple):
    """`signs` is +1 on the row with the greater label or target, and −1 on the other.

    With β = α·signs, the mean of w·φ over the two is α·`middle`.
    """

    signs: Floats
    squared_distance: float
    middle: float

    @classmethod
    def of(cls, X: Any, order: Floats, kernel: Any) -> "_Pair":
        if len(order) != 2:
            raise InputError(f"X has {len(order)} rows, but this formula needs exactly two.")
        kernel, signs = (
            as_kernel(kernel),
            np.array([-1.0, 1.0]) * (np.sign(order[1] - order[0]) or 1),
        )
        distance = float(kernel.distance(X)[0, 1])
        if not distance:
            raise InputError("The two points coincide in feature space.")
        return cls(signs, distance**2, float(np.mean(kernel(X) @ signs)))


def two_points_squared_hinge(X: Any, y: Any, C: float, *, kernel: Any = None) -> AnalyticSolution:
    """The dual is 2α − ½α²D² − α²/(2C), so α = 2/(D² + 1/C). By symmetry f is 0 halfway."""
    pair = _Pair.of(X, _signs(X, y), kernel)
    alpha = 2 / (pair.squared_distance + 1 / as_positive(C, "C"))
    margin = 1 / (alpha * pair.squared_distance**0.5)
    return AnalyticSolution(
        "Two points, squared hinge", alpha, -alpha * pair.middle, np.full(2, alpha), margin=margin
    )


def two_points_nu(X: Any, y: Any, nu: float, *, kernel: Any = None) -> AnalyticSolution:
    """The constraints alone give α = ν/2. Both points are on the margin, which is D/2."""
    pair, alpha = _Pair.of(X, _signs(X, y), kernel), as_share(nu, "nu") / 2
    return AnalyticSolution(
        "Two points, ν-SVM",
        objective=-(alpha**2) * pair.squared_distance / 2,
        b=-alpha * pair.middle,
        alpha=np.full(2, alpha),
        margin=pair.squared_distance**0.5 / 2,
    )


def two_points_l1(X: Any, y: Any, C: float) -> AnalyticSolution:
    """The dual maximises 2α subject to α‖x₊ − x₋‖∞ ≤ 1, so α = min(1/‖x₊ − x₋‖∞, C).

    If the cap binds, w = 0. Otherwise the feature that differs most, by Δ, has the weight 2/Δ.
    """
    signs, points, C = _signs(X, y), dense(as_matrix(X)), as_positive(C, "C")
    difference = _Pair.of(X, signs, None).signs @ points
    size = largest(difference)
    is_best = np.abs(difference) == size
    if C * size == 1 or (C * size > 1 and is_best.sum() > 1):
        raise InputError("w is not unique here: two features differ equally, or C = 1/‖x₊ − x₋‖∞.")
    alpha, w = min(1 / size, C), 2 * difference * is_best * (C * size > 1) / size**2
    b = -float(np.mean(points @ w))
    return AnalyticSolution("Two points, L1 SVM", 2 * alpha, b, np.full(2, alpha), w)


def two_points_svr(
    X: Any, t: Any, C: float, epsilon: float, *, kernel: Any = None
) -> AnalyticSolution:
    """The dual is α(|Δt| − 2ε) − ½α²D², so α is (|Δt| − 2ε)/D², clipped to [0, C]."""
    width = 2 * as_positive(epsilon, "epsilon", zero=True)
    return _tube("Two points, ε-SVR", X, t, as_positive(C, "C"), width, kernel)


def two_points_nu_svr(
    X: Any, t: Any, C: float, nu: float, *, kernel: Any = None
) -> AnalyticSolution:
    """The dual is α|Δt| − ½α²D², and 2α ≤ 2Cν. So α = min(|Δt|/D², Cν)."""
    return _tube("Two points, ν-SVR", X, t, as_positive(C, "C") * as_share(nu, "nu"), 0, kernel)


def _tube(name: str, X: Any, t: Any, cap: float, width: float, kernel: Any) -> AnalyticSolution:
    """By symmetry, the central b has f at the mean target halfway between the points."""
    targets = _targets(X, t)
    pair = _Pair.of(X, targets, kernel)
    gain = float(pair.signs @ targets) - width
    alpha = min(max(gain / pair.squared_distance, 0), cap)
    objective = alpha * gain - alpha**2 * pair.squared_distance / 2
    b = float(targets.mean()) - alpha * pair.middle
    return AnalyticSolution(name, objective, b, alpha * pair.signs, sizes={"b": largest(targets)})


def class_means(X: Any, y: Any, *, kernel: Any = None) -> AnalyticSolution:
    """`NearestHulls` at μ = 2/n on classes of one size: each hull has shrunk to its mean.

    b is not unique. The one here has the furthest point of each class on the margin.
    """
    signs = _signs(X, y)
    if signs.sum():
        raise InputError("y has classes of unequal size, but this formula needs equal ones.")
    alpha = np.full(len(signs), 2 / len(signs))
    values = as_kernel(kernel)(X) @ (alpha * signs)
    b = -float(values[signs > 0].max() + values[signs < 0].min()) / 2
    return AnalyticSolution("Class means", -float(alpha * signs @ values) / 2, b, alpha)


def parzen_window(X: Any, *, kernel: Any = None) -> AnalyticSolution:
    """`OneClass` at ν = 1: α = 1/n, so f is the Parzen estimate Σ k(xᵢ, x)/n less a constant.

    Every ρ from its greatest value on the points upward is optimal. This is the least.
    """
    density = as_kernel(kernel)(X).mean(axis=0)
    alpha = np.full(len(density), 1 / len(density))
    return AnalyticSolution(
        "Parzen window", -float(density.mean()) / 2, -float(density.max()), alpha
    )


def kernel_ridge(
    X: Any, t: Any, ridge: float, *, kernel: Any = None, intercept: bool = True
) -> AnalyticSolution:
    """The dual has no inequality, so its optimum solves (K + λI)α + b = t and Σα = 0.

    The objective is then λ tᵀα.
    """
    targets, ridge = _targets(X, t), as_positive(ridge, "ridge")
    matrix = as_kernel(kernel)(X) + ridge * np.eye(len(targets))
    alpha, ones = solve(matrix, np.column_stack([targets, np.ones(len(targets))])).T
    b = float(alpha.sum() / ones.sum()) * as_flag(intercept, "intercept")
    alpha = alpha - b * ones
    objective = ridge * float((targets - b) @ alpha)
    return AnalyticSolution("Kernel ridge", objective, b, alpha, sizes={"b": largest(targets)})


def ls_svm(X: Any, y: Any, C: float, **options: Any) -> AnalyticSolution:
    """`kernel_ridge` on the labels ±1 with λ = 1/C, whose options it takes."""
    signs = _signs(X, y)
    fit = kernel_ridge(X, signs, 1 / as_positive(C, "C"), **options)
    return AnalyticSolution("LS-SVM", C * fit.objective / 2, fit.b, signs * np.asarray(fit.alpha))


def soft_threshold(X: Any, t: Any, penalty: float) -> AnalyticSolution:
    """The lasso on columns that are orthogonal once centred, where it splits by column.

    Each part is wₖ²‖xₖ‖² − 2wₖ xₖ·t + λ|wₖ|, so wₖ is xₖ·t shrunk toward 0 by λ/2, over ‖xₖ‖².
    """
    points, targets = dense(as_matrix(X)), _targets(X, t)
    penalty, centred = as_positive(penalty, "penalty"), points - points.mean(axis=0)
    gram, products = centred.T @ centred, targets @ centred
    squares = np.diag(gram)
    skew = np.abs(gram - np.diag(squares)) > 1e-12 * np.sqrt(np.outer(squares, squares))
    if skew.any() or not squares.all():
        raise InputError("The centred columns of X must be orthogonal, and none of them 0.")
    w = np.sign(products) * np.maximum(np.abs(products) - penalty / 2, 0) / squares
    b = float(np.mean(targets - points @ w))
    errors = targets - points @ w - b
    objective = float(errors @ errors + penalty * np.abs(w).sum())
    return AnalyticSolution(
        "Soft threshold", objective, b, 2 * errors, w, sizes={"b": largest(targets)}
    )


def _signs(X: Any, y: Any) -> Floats:
    return Labels.read(y, as_matrix(X).shape[0]).signs


def _targets(X: Any, t: Any) -> Floats:
    return as_vector(t, "t", as_matrix(X).shape[0])
