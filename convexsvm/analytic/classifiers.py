"""Support vector machines that can be solved by hand."""

import numpy as np
from numpy.typing import ArrayLike

from convexsvm.analytic.check import AnalyticSolution
from convexsvm.errors import InputError
from convexsvm.features.base import Features
from convexsvm.features.kernels.supplied import KernelLike, as_kernel
from convexsvm.features.training_set import TrainingSet
from convexsvm.numerics.arrays import Floats, MatrixLike, dense
from convexsvm.numerics.labels import Labels
from convexsvm.numerics.validation import as_matrix, as_positive


def two_points(
    X: MatrixLike, y: ArrayLike, C: float = np.inf, *, kernel: KernelLike = None
) -> AnalyticSolution:
    """The SVM on two points: α₊ = α₋ = min(2/D², C), where D = ‖φ(x₊) − φ(x₋)‖.

    Σ αᵢyᵢ = 0 makes both α equal, so the dual is 2α − ½α²D². That peaks at α = 2/D², unless the
    upper bound C is smaller. Then w = α(φ₊ − φ₋), and the central b puts f = 0 halfway between the
    points. Each of them lies at |f| = ½αD², so b can move by up to 1 − ½αD² in either direction and
    stay optimal.

    Parameters
    ----------
    X : array-like of shape (2, d)
        The two points.
    y : array-like of shape (2,)
        Their labels, which differ.
    C : float, default=inf
        The cost of each unit of slack. Infinity gives the hard margin.
    kernel : Kernel, Basis or callable, optional
        The kernel k. The default is linear.

    Returns
    -------
    AnalyticSolution

    Examples
    --------
    >>> exact = cs.analytic.two_points([-1, 1], [-1, 1], C=0.25)
    >>> exact.alpha, exact.b_interval
    (array([0.25, 0.25]), (-0.5, 0.5))
    """
    features, signs = _in_feature_space(X, y, kernel)
    if len(signs) != 2:
        raise InputError(f"X has {len(signs)} rows, but two_points needs exactly two.")
    C = as_positive(C, "C", infinite=True)
    squared_distance = float(signs @ _values(features, signs))
    if squared_distance <= 0 and np.isinf(C):
        raise InputError(
            "The two points coincide in feature space. No hard margin separates them, so give a "
            "finite C."
        )
    alpha = C if C * squared_distance <= 2 else 2 / squared_distance
    return _at_equal_alpha("Two points", features, signs, alpha)


def small_c_limit(
    X: MatrixLike, y: ArrayLike, C: float, *, kernel: KernelLike = None
) -> AnalyticSolution:
    """The soft margin at a small C: α = C everywhere, so w = C(n/2)(mean φ₊ − mean φ₋).

    With classes of equal size, α = C is feasible. It is optimal if some b leaves every point on
    or inside the margin, yᵢ(gᵢ + b) ≤ 1 with g = C·Ky. That is the interval from −1 − min g₋ to
    1 − max g₊, which is not empty while C ≤ 2/(max (Ky)₊ − min (Ky)₋).

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d)
        The points, one in each row.
    y : array-like of shape (n,)
        The labels of two classes of equal size.
    C : float
        The price of slack. A C above that limit raises `InputError`.
    kernel : Kernel, Basis or callable, optional
        The kernel k. The default is linear.

    Returns
    -------
    AnalyticSolution

    Examples
    --------
    >>> cs.analytic.small_c_limit([0, 1, 2, 3], [0, 0, 1, 1], C=0.1).w.round(6)
    array([0.4])
    """
    features, signs = _in_feature_space(X, y, kernel)
    if signs.sum():
        raise InputError("y has classes of unequal size, but the small-C limit needs equal ones.")
    C = as_positive(C, "C")
    values = _values(features, signs)
    spread = values[signs > 0].max() - values[signs < 0].min()
    if C * spread > 2:
        raise InputError(f"C is {C:g}, but the small-C limit holds only up to {2 / spread:.6g}.")
    return _at_equal_alpha("Small-C limit", features, signs, C)


def midpoint_threshold(x: ArrayLike, y: ArrayLike) -> AnalyticSolution:
    """The hard margin on a line cuts halfway between the two nearest points of opposite class.

    Call them p (positive) and q (negative). wp + b ≥ 1 and wq + b ≤ −1 give |w| ≥ 2/|p − q|.
    Equality, w = 2/(p − q), satisfies every other point as well, so it is optimal. The threshold
    is (p + q)/2, the margin is |p − q|/2, and α = 2/(p − q)² on those two points.

    Parameters
    ----------
    x : array-like of shape (n,)
        The points on the line.
    y : array-like of shape (n,)
        The labels of two classes that a threshold separates.

    Returns
    -------
    AnalyticSolution

    Examples
    --------
    >>> exact = cs.analytic.midpoint_threshold([1, 2, 6, 9], [0, 0, 1, 1])
    >>> exact.threshold, exact.margin
    (4.0, 2.0)
    """
    points = dense(as_matrix(x, "x"))
    if points.shape[1] != 1:
        raise InputError(f"x has {points.shape[1]} columns, but a threshold needs exactly one.")
    line, signs = points[:, 0], Labels.read(y, len(points)).signs
    positive, negative = line[signs > 0], line[signs < 0]
    if positive.min() > negative.max():
        p, q = float(positive.min()), float(negative.max())
    elif positive.max() < negative.min():
        p, q = float(positive.max()), float(negative.min())
    else:
        raise InputError("No threshold on x separates the classes of y. Use a soft margin.")
    w, threshold, nearest = 2 / (p - q), (p + q) / 2, (line == p) | (line == q)
    return AnalyticSolution(
        "Midpoint threshold",
        objective=w**2 / 2,
        # Repeated points may share their α in any way.
        alpha=np.where(nearest, w**2 / 2, 0.0) if nearest.sum() == 2 else None,
        w=np.array([w]),
        b=-w * threshold,
        b_interval=(-w * threshold, -w * threshold),
        margin=abs(p - q) / 2,
        threshold=threshold,
    )


def xor(C: float = np.inf) -> AnalyticSolution:
    """f(x) = −x₁x₂ on the corners (±1, ±1), labelled −x₁x₂, with k(x, z) = (x·z + 1)².

    K is 9 on its diagonal and 1 elsewhere, so where Σ αᵢyᵢ = 0 the dual is Σ (αᵢ − 4αᵢ²). Each
    term peaks at α = 1/8, or at C if that is less. Of the features (√2x₁, √2x₂, x₁², √2x₁x₂,
    x₂², 1) only the fourth survives in w = Σ αᵢyᵢφ(xᵢ), with the weight −4√2α. The corners may
    come in any order.

    Parameters
    ----------
    C : float, default=inf
        The cost of each unit of slack. Infinity gives the hard margin.

    Returns
    -------
    AnalyticSolution

    Examples
    --------
    >>> corners, y = [[-1, -1], [-1, 1], [1, -1], [1, 1]], [-1, 1, 1, -1]
    >>> solution = cs.HardMargin(corners, y, kernel=cs.Polynomial(2)).solve()
    >>> bool(cs.analytic.xor().check(solution))
    True
    """
    alpha = min(as_positive(C, "C", infinite=True), 1 / 8)
    return AnalyticSolution(
        "XOR",
        objective=4 * alpha - 16 * alpha**2,
        alpha=np.full(4, alpha),
        w=np.array([0, 0, 0, -4 * np.sqrt(2) * alpha, 0, 0]),
        b=0.0,
        b_interval=(8 * alpha - 1, 1 - 8 * alpha),
        margin=1 / (4 * np.sqrt(2) * alpha),
    )


def identity_gram(y: ArrayLike, C: float = np.inf) -> AnalyticSolution:
    """K = I, the limit of the RBF kernel as γ → ∞: α is 2n₋/n on class +1 and 2n₊/n on class −1.

    A point on the margin has αᵢ + yᵢb = 1, so α is constant on each class, and Σ αᵢyᵢ = 0 gives
    b = (n₊ − n₋)/n. The smaller class has the larger α and reaches the upper bound C first. The
    other class then balances it and stays on the margin, which fixes b. Classes of equal size reach
    the bound together, and then any b with |b| ≤ 1 − C is optimal.

    Parameters
    ----------
    y : array-like of shape (n,)
        The labels, of any two values. The greater value is class +1.
    C : float, default=inf
        The cost of each unit of slack. Infinity gives the hard margin.

    Returns
    -------
    AnalyticSolution

    Examples
    --------
    >>> exact = cs.analytic.identity_gram([-1, -1, -1, 1])
    >>> exact.alpha, exact.b
    (array([0.5, 0.5, 0.5, 1.5]), -0.5)
    """
    signs = Labels.read(y).signs
    C = as_positive(C, "C", infinite=True)
    larger = np.sign(signs.sum())
    few, many = sorted([int(np.sum(signs > 0)), int(np.sum(signs < 0))])
    on_few = min(2 * many / len(signs), C)
    on_many = on_few * few / many
    alpha = np.where(signs == larger, on_many, on_few)
    b, freedom = float(larger * (1 - on_many)), 0.0 if larger else 1 - on_few
    return AnalyticSolution(
        "Identity Gram matrix",
        objective=float(alpha.sum() - alpha @ alpha / 2),
        alpha=alpha,
        b=b,
        b_interval=(b - freedom, b + freedom),
        margin=float(1 / np.linalg.norm(alpha)),
    )


def _in_feature_space(X: MatrixLike, y: ArrayLike, kernel: KernelLike) -> tuple[Features, Floats]:
    """The features of the points, and their labels as ±1."""
    points = as_matrix(X)
    signs = Labels.read(y, points.shape[0]).signs
    data = TrainingSet(as_kernel(kernel).fitted(points), points, points, centre=True)
    return data.held_features, signs


def _values(features: Features, beta: Floats) -> Floats:
    """The values w·φ(xᵢ) for w = Σ βⱼφ(xⱼ), which are Kβ, up to a constant."""
    return features.values(features.combine(beta).value).value


def _at_equal_alpha(name: str, features: Features, y: Floats, alpha: float) -> AnalyticSolution:
    """The solution with one α on all points, none of which lies outside the margin."""
    w = alpha * features.combine(y).value
    centred = alpha * _values(features, y)
    squared_norm = float(alpha * y @ centred)
    values = centred + float(features.offset(w))
    low, high = float(-1 - values[y < 0].min()), float(1 - values[y > 0].max())
    return AnalyticSolution(
        name,
        objective=len(y) * alpha - squared_norm / 2,
        alpha=np.full(len(y), alpha),
        w=features.explicit_weights(w),
        b=(low + high) / 2,
        b_interval=(min(low, high), max(low, high)),
        margin=squared_norm**-0.5 if squared_norm > 0 else np.inf,
    )
