"""The corners of a regular simplex: k points, each at the distance D from all others.

With a class for each corner, symmetry gives w_c = a(φ_c − mean φ) for one number a, and the same f
for all classes at the centre. Then ½‖w‖² = ¼a²D²(k − 1), and at each corner its own class leads
every other by ½aD².
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq

from convexsvm.analytic.check import AnalyticSolution
from convexsvm.errors import InputError
from convexsvm.features.kernels.base import Kernel
from convexsvm.features.kernels.supplied import KernelLike, as_kernel
from convexsvm.numerics.arrays import Matrix, MatrixLike, dense
from convexsvm.numerics.labels import Labels
from convexsvm.numerics.validation import as_matrix, as_positive


class _Simplex(NamedTuple):
    """The k corners, and their D²."""

    X: Matrix
    kernel: Kernel
    k: int
    squared_distance: float

    @classmethod
    def of(cls, X: MatrixLike, kernel: KernelLike) -> "_Simplex":
        points = as_matrix(X)
        fitted, k = as_kernel(kernel).fitted(points), points.shape[0]
        distances = fitted.distance(points)[np.triu_indices(k, 1)]
        if not distances.any() or np.ptp(distances) > 1e-12 * distances.max():
            raise InputError(
                "This formula needs two or more distinct points that are all equally far apart in "
                "feature space, such as the rows of an identity matrix."
            )
        return cls(points, fitted, k, float(np.mean(distances**2)))

    def classifier(
        self, name: str, y: ArrayLike, a: float, loss: float, has_unique_b: bool = True
    ) -> AnalyticSolution:
        """The solution for this a, at which the losses cost `loss` in all."""
        positions = Labels.read(y, self.k, many=True).positions
        if positions.max() + 1 < self.k:
            raise InputError(
                "y repeats a label, but this formula needs each point to be in a class of its own."
            )
        coefficients = a * (np.eye(self.k)[positions] - 1 / self.k)
        b = -self.kernel(self.X).mean(axis=0) @ coefficients
        w = dense(self.X).T @ coefficients if self.kernel.keeps_inputs else None
        objective = a**2 * self.squared_distance * (self.k - 1) / 4 + loss
        return AnalyticSolution(name, objective, b if has_unique_b else None, coefficients, w)


def simplex_crammer_singer(
    X: MatrixLike, y: ArrayLike, C: float, *, kernel: KernelLike = None
) -> AnalyticSolution:
    """`CrammerSinger` on k points at the distance D from each other, with a class for each.

    By symmetry w_c = a(φ_c − mean φ), and each point's own class leads by ½aD². The objective
    ¼a²D²(k − 1) + Ck max(0, 1 − ½aD²) is least at a = min(2/D², Ck/(k − 1)).

    Parameters
    ----------
    X : array-like of shape (k, d)
        Points that are all equally far apart in feature space.
    y : array-like of shape (k,)
        Their labels, which all differ.
    C : float
        The price of the loss.
    kernel : Kernel, Basis or callable, optional
        The kernel. The default is linear.

    Returns
    -------
    AnalyticSolution

    Examples
    --------
    >>> round(cs.analytic.simplex_crammer_singer(np.eye(3), [0, 1, 2], C=0.5).objective, 6)
    0.9375
    """
    simplex, C = _Simplex.of(X, kernel), as_positive(C, "C")
    k, hard = simplex.k, 2 / simplex.squared_distance
    a = min(hard, C * k / (k - 1))
    loss = C * k * (1 - a / hard)
    return simplex.classifier("Simplex, Crammer-Singer", y, a, loss, k > 2 or a == hard)


def simplex_weston_watkins(
    X: MatrixLike, y: ArrayLike, C: float, *, kernel: KernelLike = None
) -> AnalyticSolution:
    """`WestonWatkins` on k points at the distance D from each other, with a class for each.

    By symmetry w_c = a(φ_c − mean φ), and each point's own class leads by ½aD². The objective
    ¼a²D²(k − 1) + Ck(k − 1) max(0, 1 − ½aD²) is least at a = min(2/D², Ck). Where there is slack,
    b is not unique.

    Parameters
    ----------
    X : array-like of shape (k, d)
        Points that are all equally far apart in feature space.
    y : array-like of shape (k,)
        Their labels, which all differ.
    C : float
        The price of the loss.
    kernel : Kernel, Basis or callable, optional
        The kernel. The default is linear.

    Returns
    -------
    AnalyticSolution

    Examples
    --------
    >>> round(cs.analytic.simplex_weston_watkins(np.eye(3), [0, 1, 2], C=0.25).objective, 6)
    0.9375
    """
    simplex, C = _Simplex.of(X, kernel), as_positive(C, "C")
    k, hard = simplex.k, 2 / simplex.squared_distance
    a = min(hard, C * k)
    loss = C * k * (k - 1) * (1 - a / hard)
    return simplex.classifier("Simplex, Weston-Watkins", y, a, loss, a == hard)


def simplex_softmax(
    X: MatrixLike, y: ArrayLike, C: float, *, kernel: KernelLike = None
) -> AnalyticSolution:
    """`Logistic` on k ≥ 3 points at the distance D from each other, with a class for each.

    By symmetry w_c = a(φ_c − mean φ), and each point's own class leads by ½aD². The objective
    ¼a²D²(k − 1) + Ck log(1 + (k − 1)exp(−½aD²)) is least at the one root of
    a = Ck/(k − 1 + exp(½aD²)).

    Parameters
    ----------
    X : array-like of shape (k, d)
        Points that are all equally far apart in feature space.
    y : array-like of shape (k,)
        Their labels, which all differ.
    C : float
        The price of the loss.
    kernel : Kernel, Basis or callable, optional
        The kernel. The default is linear.

    Returns
    -------
    AnalyticSolution

    Examples
    --------
    >>> cs.analytic.simplex_softmax(np.eye(3), [0, 1, 2], C=1).w[0].round(4)
    array([ 0.4897, -0.2448, -0.2448])
    """
    simplex, C = _Simplex.of(X, kernel), as_positive(C, "C")
    k = simplex.k
    if k == 2:
        raise InputError(
            "This formula needs three or more classes. For two, use two_points_logistic."
        )
    lead = softmax_lead(C * k * simplex.squared_distance / 2, rivals=k - 1)
    loss = C * k * float(np.log1p((k - 1) * np.exp(-lead)))
    return simplex.classifier("Simplex, softmax", y, 2 * lead / simplex.squared_distance, loss)


def softmax_lead(product: float, rivals: int) -> float:
    """The z for which z(rivals + exp z) is the `product`."""
    most = min(product, float(np.log1p(product)) + 1)
    return float(brentq(lambda z: z * (rivals + np.exp(z)) - product, 0, most, xtol=1e-300))


def simplex_ball(X: MatrixLike, *, kernel: KernelLike = None) -> AnalyticSolution:
    """`SVDD` at any ν, on n points at the distance D from each other: R² = D²(n − 1)/(2n).

    By symmetry α = 1/n, so that the centre is their mean and all of them are on the sphere.

    Parameters
    ----------
    X : array-like of shape (n, d)
        Points that are all equally far apart in feature space, as any two are.
    kernel : Kernel, Basis or callable, optional
        The kernel k. The default is linear.

    Returns
    -------
    AnalyticSolution

    Examples
    --------
    >>> exact = cs.analytic.simplex_ball([1, 5])
    >>> exact.radius, exact.alpha
    (2.0, array([0.5, 0.5]))
    """
    simplex = _Simplex.of(X, kernel)
    n = simplex.k
    square = simplex.squared_distance * (n - 1) / (2 * n)
    return AnalyticSolution("Simplex, ball", square, None, np.full(n, 1 / n), radius=square**0.5)
