"""Least squares and ridge regression in closed form."""

from typing import Any

from convexsvm.analytic.check import AnalyticSolution
from convexsvm.duality.least_squares import LeastSquaresModel
from convexsvm.errors import InputError
from convexsvm.features.kernels.bases import Basis
from convexsvm.features.kernels.scale import scaling_advice
from convexsvm.numerics.arrays import largest
from convexsvm.numerics.rationals import floats, nearest
from convexsvm.numerics.validation import as_flag, as_given, as_matrix
from convexsvm.solvers.options import FAST, Options
from convexsvm.solvers.plan import plan
from convexsvm.solvers.run import run_plan


def least_squares(
    X: Any,
    t: Any,
    *,
    basis: Basis | None = None,
    ridge: float = 0.0,
    sample_weight: Any = None,
    intercept: bool = True,
) -> AnalyticSolution:
    """w = (ΦᵀSΦ + λI)⁺ΦᵀS t on centred Φ and t, and b = mean t − w·mean φ.

    The derivative of Σ sᵢ(w·φᵢ + b − tᵢ)² + λ‖w‖² in b is 0 when the fit passes through the
    weighted means. With those removed, the gradient in w is 0 when (ΦᵀSΦ + λI)w = ΦᵀSt. That
    matrix is RᵀR where [√SΦ; √λI] = QR, so w = R⁻¹Qᵀ[√St; 0], and it is computed in this way.
    If R is singular, its SVD gives the solution of least ‖w‖.
    """
    points = as_matrix(X)
    options = sample_weight, basis, ridge, as_flag(intercept, "intercept")
    data = LeastSquaresModel.read(points, as_given(X, points), t, *options)
    result = run_plan(plan(data, Options(FAST))).best
    if result is None or not result.is_certified:
        raise InputError(
            "The features of X are too close to dependent for the formula to be evaluated. "
            f"Use fewer basis functions, or a ridge.{scaling_advice(points)}"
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


def ridge(X: Any, t: Any, ridge: float, **options: Any) -> AnalyticSolution:
    """w = (ΦᵀSΦ + λI)⁻¹ΦᵀS t, with λ = `ridge`. See `least_squares`, whose options it takes."""
    return least_squares(X, t, ridge=ridge, **options)
