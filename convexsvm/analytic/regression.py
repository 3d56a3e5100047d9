"""Least squares and ridge regression in closed form."""

from typing import Any

import numpy as np

from convexsvm.analytic.check import AnalyticSolution
from convexsvm.arithmetic import COMPENSATED
from convexsvm.arrays import Floats, largest
from convexsvm.data import as_flag, as_matrix, as_positive, as_vector, as_weights
from convexsvm.duality.design import Design
from convexsvm.errors import InputError
from convexsvm.kernels.bases import Basis, as_basis

_REFINEMENTS = 6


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
    targets = as_vector(t, "t", points.shape[0])
    weights = as_weights(sample_weight, len(targets))
    ridge = as_positive(ridge, "ridge", zero=True)
    features = as_basis(basis).design(points)
    design = Design(features, targets, weights, ridge, intercept=as_flag(intercept, "intercept"))
    if not design.has_clear_rank:
        raise InputError(
            "The features of X have lost rank to rounding, so the formula cannot be evaluated in "
            "float64. Centre and scale X, use fewer basis functions, or use a ridge."
        )
    w, b = refined_fit(design)
    squares = float(weights @ design.residual(w, b, COMPENSATED).value ** 2)
    size = largest(targets)
    return AnalyticSolution(
        "Ridge regression" if ridge else "Least squares",
        objective=squares + float(ridge * w @ w),
        w=w,
        b=b - design.space.offset(w),
        rmse=float(np.sqrt(squares / weights.sum())),
        sizes={
            "w": 1e-3 * size / (largest(features) or 1.0),
            "b": size,
            "rmse": 1e-3 * size,
            "objective": 1e-12 * weights.sum() * size**2,
        },
    )


def ridge(X: Any, t: Any, ridge: float, **options: Any) -> AnalyticSolution:
    """w = (ΦᵀSΦ + λI)⁻¹ΦᵀS t, with λ = `ridge`. See `least_squares`, whose options it takes."""
    return least_squares(X, t, ridge=ridge, **options)


def refined_fit(design: Design, start: tuple[Floats, float] | None = None) -> tuple[Floats, float]:
    """Iterative refinement: fit the residual, which is computed without cancellation, and add."""
    w, b = start or design.coefficients(design.target @ design.basis)
    best, least = (w, b), np.inf
    for _ in range(_REFINEMENTS):
        coordinates = design.project(design.residual(w, b, COMPENSATED).value, w)
        size = float(np.linalg.norm(coordinates))
        if size < least:
            best = w, b
        if not size < least / 2:
            break
        least = size
        step_w, step_b = design.coefficients(coordinates)
        w, b = w - step_w, b - step_b
        if design.angle < 1e-10 and largest(step_w) < 1e-10 * largest(w):
            return w, b  # the next step would be below the last bit
    return best
