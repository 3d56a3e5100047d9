"""A case that can be solved by hand for each of the other formulations.

For two points, D = ‖φ(x₁) − φ(x₀)‖, and Σβ = 0 leaves the dual one variable.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import solve

from convexsvm.analytic.check import AnalyticSolution
from convexsvm.analytic.pair import Pair, signs_of, targets_of
from convexsvm.errors import InputError
from convexsvm.features.kernels.supplied import KernelLike, as_kernel
from convexsvm.numerics.arrays import MatrixLike, dense, largest
from convexsvm.numerics.validation import as_flag, as_matrix, as_positive, as_share


def two_points_squared_hinge(
    X: MatrixLike, y: ArrayLike, C: float, *, kernel: KernelLike = None
) -> AnalyticSolution:
    """`SquaredHinge` on two points at the distance D: α = 2/(D² + 1/C).

    That is the peak of the dual, 2α − ½α²D² − α²/(2C). By symmetry f is 0 halfway.

    Parameters
    ----------
    X : array-like of shape (2, d)
        The two points.
    y : array-like of shape (2,)
        Their labels, which differ.
    C : float
        The price of slack.
    kernel : Kernel, Basis or callable, optional
        The kernel k. The default is linear.

    Returns
    -------
    AnalyticSolution

    Examples
    --------
    >>> cs.analytic.two_points_squared_hinge([0, 2], [-1, 1], C=1).alpha
    array([0.4, 0.4])
    """
    pair = Pair.of(X, signs_of(X, y), kernel)
    alpha = 2 / (pair.squared_distance + 1 / as_positive(C, "C"))
    margin = 1 / (alpha * pair.squared_distance**0.5)
    return AnalyticSolution(
        "Two points, squared hinge", alpha, -alpha * pair.middle, np.full(2, alpha), margin=margin
    )


def two_points_nu(
    X: MatrixLike, y: ArrayLike, nu: float, *, kernel: KernelLike = None
) -> AnalyticSolution:
    """`NuSVM` on two points: the constraints alone give α = ν/2.

    Both points are on the margin, which is half their distance in feature space.

    Parameters
    ----------
    X : array-like of shape (2, d)
        The two points.
    y : array-like of shape (2,)
        Their labels, which differ.
    nu : float
        ν, with 0 < ν ≤ 1.
    kernel : Kernel, Basis or callable, optional
        The kernel k. The default is linear.

    Returns
    -------
    AnalyticSolution

    Examples
    --------
    >>> exact = cs.analytic.two_points_nu([0, 2], [-1, 1], nu=0.5)
    >>> exact.alpha, exact.margin
    (array([0.25, 0.25]), 1.0)
    """
    pair, alpha = Pair.of(X, signs_of(X, y), kernel), as_share(nu, "nu") / 2
    return AnalyticSolution(
        "Two points, ν-SVM",
        objective=-(alpha**2) * pair.squared_distance / 2,
        b=-alpha * pair.middle,
        alpha=np.full(2, alpha),
        margin=pair.squared_distance**0.5 / 2,
    )


def two_points_l1(X: MatrixLike, y: ArrayLike, C: float) -> AnalyticSolution:
    """`L1SVM` on two points: α = min(1/‖x₊ − x₋‖∞, C).

    The dual maximises 2α subject to α‖x₊ − x₋‖∞ ≤ 1. If α reaches its upper bound C, then w = 0.
    Otherwise the feature that differs most, by Δ, has the weight 2/Δ, and the others have none.

    Parameters
    ----------
    X : array-like of shape (2, d)
        The two points.
    y : array-like of shape (2,)
        Their labels, which differ.
    C : float
        The price of slack.

    Returns
    -------
    AnalyticSolution

    Examples
    --------
    >>> cs.analytic.two_points_l1([[0, 0], [1, 4]], [-1, 1], C=1).w
    array([0. , 0.5])
    """
    signs, points, C = signs_of(X, y), dense(as_matrix(X)), as_positive(C, "C")
    difference = Pair.of(X, signs, None).signs @ points
    size = largest(difference)
    is_best = np.abs(difference) == size
    if C * size == 1 or (C * size > 1 and is_best.sum() > 1):
        raise InputError(
            "w is not unique here, so the formula does not apply: two features share the largest "
            "difference between the points, or C = 1/‖x₊ − x₋‖∞."
        )
    alpha, w = min(1 / size, C), np.zeros(len(difference))
    if C * size > 1:
        w[is_best] = 2 * difference[is_best] / size**2
    b = -float(np.mean(points @ w))
    return AnalyticSolution("Two points, L1 SVM", 2 * alpha, b, np.full(2, alpha), w)


def two_points_svr(
    X: MatrixLike, t: ArrayLike, C: float, epsilon: float, *, kernel: KernelLike = None
) -> AnalyticSolution:
    """`EpsilonSVR` on two points at the distance D: α = (|Δt| − 2ε)/D², clipped to [0, C].

    That is the peak of the dual, α(|Δt| − 2ε) − ½α²D².

    Parameters
    ----------
    X : array-like of shape (2, d)
        The two points.
    t : array-like of shape (2,)
        Their targets.
    C : float
        The price of slack.
    epsilon : float
        ε ≥ 0, half the width of the tube.
    kernel : Kernel, Basis or callable, optional
        The kernel k. The default is linear.

    Returns
    -------
    AnalyticSolution

    Examples
    --------
    >>> cs.analytic.two_points_svr([0, 2], [0, 3], C=1, epsilon=0.5).alpha
    array([-0.5,  0.5])
    """
    width = 2 * as_positive(epsilon, "epsilon", zero=True)
    return _tube("Two points, ε-SVR", X, t, as_positive(C, "C"), width, kernel)


def two_points_nu_svr(
    X: MatrixLike, t: ArrayLike, C: float, nu: float, *, kernel: KernelLike = None
) -> AnalyticSolution:
    """`NuSVR` on two points at the distance D: α = min(|Δt|/D², Cν).

    The dual is α|Δt| − ½α²D², subject to 2α ≤ 2Cν.

    Parameters
    ----------
    X : array-like of shape (2, d)
        The two points.
    t : array-like of shape (2,)
        Their targets.
    C : float
        The price of slack.
    nu : float
        ν, with 0 < ν ≤ 1.
    kernel : Kernel, Basis or callable, optional
        The kernel k. The default is linear.

    Returns
    -------
    AnalyticSolution

    Examples
    --------
    >>> cs.analytic.two_points_nu_svr([0, 2], [0, 3], C=1, nu=0.5).alpha
    array([-0.5,  0.5])
    """
    return _tube("Two points, ν-SVR", X, t, as_positive(C, "C") * as_share(nu, "nu"), 0, kernel)


def _tube(
    name: str, X: MatrixLike, t: ArrayLike, cap: float, width: float, kernel: KernelLike
) -> AnalyticSolution:
    """Maximise α(|Δt| − width) − ½α²D² over 0 ≤ α ≤ cap.

    By symmetry, the central b puts f at the mean target halfway between the points.
    """
    targets = targets_of(X, t)
    pair = Pair.of(X, targets, kernel)
    gain = float(pair.signs @ targets) - width
    alpha = min(max(gain / pair.squared_distance, 0), cap)
    objective = alpha * gain - alpha**2 * pair.squared_distance / 2
    b = float(targets.mean()) - alpha * pair.middle
    return AnalyticSolution(name, objective, b, alpha * pair.signs, sizes={"b": largest(targets)})


def class_means(X: MatrixLike, y: ArrayLike, *, kernel: KernelLike = None) -> AnalyticSolution:
    """`NearestHulls` at μ = 2/n on classes of one size: each hull has shrunk to its mean.

    b is not unique. The one here has the furthest point of each class on the margin.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d)
        The points, one in each row.
    y : array-like of shape (n,)
        The labels of two classes of equal size.
    kernel : Kernel, Basis or callable, optional
        The kernel k. The default is linear.

    Returns
    -------
    AnalyticSolution

    Examples
    --------
    >>> cs.analytic.class_means([0, 2, 4, 6], [0, 0, 1, 1]).objective  # −½(5 − 1)²
    -8.0
    """
    signs = signs_of(X, y)
    if signs.sum():
        raise InputError("y has classes of unequal size, but this formula needs equal ones.")
    alpha = np.full(len(signs), 2 / len(signs))
    values = as_kernel(kernel)(X) @ (alpha * signs)
    b = -float(values[signs > 0].max() + values[signs < 0].min()) / 2
    return AnalyticSolution("Class means", -float(alpha * signs @ values) / 2, b, alpha)


def parzen_window(X: MatrixLike, *, kernel: KernelLike = None) -> AnalyticSolution:
    """`OneClass` at ν = 1: α = 1/n, so f is the Parzen estimate Σ k(xᵢ, x)/n less a constant.

    Any ρ is optimal that is at least the greatest value of that estimate on the points. The
    smallest such ρ is returned.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d)
        The points, one in each row.
    kernel : Kernel, Basis or callable, optional
        The kernel k. The default is linear.

    Returns
    -------
    AnalyticSolution

    Examples
    --------
    >>> x, kernel = [0, 1, 3], cs.RBF(1)
    >>> solution = cs.OneClass(x, nu=1, kernel=kernel).solve()
    >>> bool(cs.analytic.parzen_window(x, kernel=kernel).check(solution))
    True
    """
    density = as_kernel(kernel)(X).mean(axis=0)
    alpha = np.full(len(density), 1 / len(density))
    return AnalyticSolution(
        "Parzen window", -float(density.mean()) / 2, -float(density.max()), alpha
    )


def kernel_ridge(
    X: MatrixLike, t: ArrayLike, ridge: float, *, kernel: KernelLike = None, intercept: bool = True
) -> AnalyticSolution:
    """`KernelRidge` by its linear system, (K + λI)α + b = t and Σα = 0.

    The dual has no inequality, so those equations are all its optimality conditions. The objective
    is then λ tᵀα.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d)
        The points, one in each row.
    t : array-like of shape (n,)
        The targets.
    ridge : float
        The penalty λ > 0 on ‖w‖².
    kernel : Kernel, Basis or callable, optional
        The kernel k. The default is linear.
    intercept : bool, default=True
        Whether to fit the intercept b. If False, b is 0.

    Returns
    -------
    AnalyticSolution

    Examples
    --------
    >>> cs.analytic.kernel_ridge([-1, 1], [0, 2], ridge=2).alpha.round(6)
    array([-0.25,  0.25])
    """
    targets, ridge = targets_of(X, t), as_positive(ridge, "ridge")
    matrix = as_kernel(kernel)(X) + ridge * np.eye(len(targets))
    alpha, ones = solve(matrix, np.column_stack([targets, np.ones(len(targets))])).T
    b = float(alpha.sum() / ones.sum()) if as_flag(intercept, "intercept") else 0.0
    alpha = alpha - b * ones
    objective = ridge * float((targets - b) @ alpha)
    return AnalyticSolution("Kernel ridge", objective, b, alpha, sizes={"b": largest(targets)})


def ls_svm(
    X: MatrixLike, y: ArrayLike, C: float, *, kernel: KernelLike = None, intercept: bool = True
) -> AnalyticSolution:
    """`LSSVM` by its linear system: it is `kernel_ridge` on the labels ±1, with λ = 1/C.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d)
        The points, one in each row.
    y : array-like of shape (n,)
        The labels, of any two values. The greater value is class +1.
    C : float
        The price of the squared errors.
    kernel : Kernel, Basis or callable, optional
        The kernel k. The default is linear.
    intercept : bool, default=True
        Whether to fit the intercept b. If False, b is 0.

    Returns
    -------
    AnalyticSolution

    Examples
    --------
    >>> cs.analytic.ls_svm([-1, 1], [-1, 1], C=0.5).alpha.round(6)
    array([0.25, 0.25])
    """
    signs = signs_of(X, y)
    fit = kernel_ridge(X, signs, 1 / as_positive(C, "C"), kernel=kernel, intercept=intercept)
    return AnalyticSolution("LS-SVM", C * fit.objective / 2, fit.b, signs * np.asarray(fit.alpha))


def soft_threshold(
    X: MatrixLike, t: ArrayLike, penalty: float, ridge: float = 0.0
) -> AnalyticSolution:
    """`Lasso` and `ElasticNet` on columns that are orthogonal once centred: they split by column.

    Each part is wₖ²(‖xₖ‖² + ridge) − 2wₖ xₖ·t + λ|wₖ|, so wₖ is xₖ·t shrunk toward 0 by λ/2, over
    ‖xₖ‖² + ridge.

    Parameters
    ----------
    X : array-like of shape (n, d)
        Points whose centred columns are orthogonal, and not 0.
    t : array-like of shape (n,)
        The targets.
    penalty : float
        The penalty λ > 0 on ‖w‖₁. With a ridge it may be 0.
    ridge : float, default=0.0
        The elastic net's penalty on ‖w‖².

    Returns
    -------
    AnalyticSolution

    Examples
    --------
    >>> X = [[-1, -1], [-1, 1], [1, -1], [1, 1]]
    >>> cs.analytic.soft_threshold(X, [0, 1, 4, 5], penalty=8).w
    array([1., 0.])
    """
    points, targets = dense(as_matrix(X)), targets_of(X, t)
    ridge, centred = as_positive(ridge, "ridge", zero=True), points - points.mean(axis=0)
    penalty = as_positive(penalty, "penalty", zero=ridge > 0)
    gram, products = centred.T @ centred, targets @ centred
    squares = np.diag(gram)
    skew = np.abs(gram - np.diag(squares)) > 1e-12 * np.sqrt(np.outer(squares, squares))
    if skew.any() or not squares.all():
        raise InputError("The centred columns of X must be orthogonal, and none of them 0.")
    w = np.sign(products) * np.maximum(np.abs(products) - penalty / 2, 0) / (squares + ridge)
    b = float(np.mean(targets - points @ w))
    errors = targets - points @ w - b
    objective = float(errors @ errors + penalty * np.abs(w).sum() + ridge * w @ w)
    alpha = errors / ridge if ridge else 2 * errors
    return AnalyticSolution("Soft threshold", objective, b, alpha, w, sizes={"b": largest(targets)})
