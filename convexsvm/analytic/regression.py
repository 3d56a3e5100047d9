"""Least squares and ridge regression in closed form."""

from numpy.typing import ArrayLike

from convexsvm.analytic.check import AnalyticSolution
from convexsvm.duality.least_squares import LeastSquaresModel
from convexsvm.errors import InputError
from convexsvm.features.kernels.function_basis import BasisLike
from convexsvm.features.kernels.scale import scaling_advice
from convexsvm.numerics.arrays import MatrixLike, largest
from convexsvm.numerics.rationals import floats, nearest
from convexsvm.numerics.validation import as_flag, as_given, as_matrix
from convexsvm.solvers.options import FAST, Options
from convexsvm.solvers.plan import plan
from convexsvm.solvers.run import run_plan


def least_squares(
    X: MatrixLike,
    t: ArrayLike,
    *,
    basis: BasisLike = None,
    ridge: float = 0.0,
    sample_weight: ArrayLike | None = None,
    intercept: bool = True,
) -> AnalyticSolution:
    """w = (ΦᵀSΦ + λI)⁺ΦᵀS t on centred Φ and t, and b = mean t − w·mean φ.

    The derivative of Σ sᵢ(w·φᵢ + b − tᵢ)² + λ‖w‖² in b is 0 when the fit passes through the
    weighted means. With those removed, the gradient in w is 0 when (ΦᵀSΦ + λI)w = ΦᵀSt. That
    matrix is RᵀR where [√SΦ; √λI] = QR, so w = R⁻¹Qᵀ[√St; 0], and it is computed in this way.
    If R is singular, its singular value decomposition gives the solution of least ‖w‖.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d)
        The points, one in each row.
    t : array-like of shape (n,)
        The targets.
    basis : Basis or callable, optional
        The functions φ. The default is the inputs themselves.
    ridge : float, default=0.0
        The penalty λ ≥ 0 on ‖w‖².
    sample_weight : array-like of shape (n,), optional
        The weights sᵢ ≥ 0 of the rows. The default is 1.
    intercept : bool, default=True
        Whether to fit the intercept b. If False, b is 0.

    Returns
    -------
    AnalyticSolution

    Examples
    --------
    >>> exact = cs.analytic.least_squares([0, 1, 2], [1, 3, 5])
    >>> exact.w.round(6), round(exact.b, 6)
    (array([2.]), 1.0)
    """
    points = as_matrix(X)
    options = sample_weight, basis, ridge, as_flag(intercept, "intercept")
    data = LeastSquaresModel.read(points, as_given(X, points), t, *options)
    result = run_plan(plan(data, Options(FAST))).best
    if result is None or not result.is_certified:
        raise InputError(
            "The features of X are too close to linearly dependent for the formula to be "
            f"evaluated. Use fewer basis functions, or a ridge.{scaling_advice(points)}"
        )
    size = largest(data.t)
    fit = result.assessment
    return AnalyticSolution(
        "Ridge regression" if data.ridge else "Least squares",
        objective=nearest(fit.objective),
        w=floats(fit.w),
        b=nearest(fit.intercept),
        rmse=data.rmse(floats(fit.residual)),
        sizes={
            "w": 1e-3 * size / (largest(data.features) or 1.0),
            "b": size,
            "rmse": 1e-3 * size,
            "objective": 1e-12 * data.weights.sum() * size**2,
        },
    )


def ridge(
    X: MatrixLike,
    t: ArrayLike,
    ridge: float,
    *,
    basis: BasisLike = None,
    sample_weight: ArrayLike | None = None,
    intercept: bool = True,
) -> AnalyticSolution:
    """Ridge regression, w = (ΦᵀSΦ + λI)⁻¹ΦᵀS t. `least_squares` has the derivation.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d)
        The points, one in each row.
    t : array-like of shape (n,)
        The targets.
    ridge : float
        The penalty λ ≥ 0 on ‖w‖².
    basis : Basis or callable, optional
        The functions φ. The default is the inputs themselves.
    sample_weight : array-like of shape (n,), optional
        The weights sᵢ ≥ 0 of the rows. The default is 1.
    intercept : bool, default=True
        Whether to fit the intercept b. If False, b is 0.

    Returns
    -------
    AnalyticSolution

    Examples
    --------
    >>> cs.analytic.ridge([0, 1, 2], [1, 3, 5], ridge=2).w.round(6)
    array([1.])
    """
    return least_squares(
        X, t, basis=basis, ridge=ridge, sample_weight=sample_weight, intercept=intercept
    )
