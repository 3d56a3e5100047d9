"""The certificate of a least-squares fit.

Let r be the stacked residual and Q an orthonormal basis of the design's range. The part of r
outside the range is a feasible dual point, so the optimum is ‖r‖² − ‖Qᵀr‖²: a fit is optimal
exactly when its residual is orthogonal to the range.
"""

from typing import NamedTuple

import numpy as np

from convexsvm.arithmetic import COMPENSATED, ROUNDOFF, Arithmetic
from convexsvm.arrays import Floats
from convexsvm.certificate.report import Certificate, judge
from convexsvm.duality.design import Design

# An exact fit has the optimum 0, which no gap can be relative to. Below this share of the
# variation in t, the gap is relative to that share.
_EXACT_FIT = 1e-6


class FitAssessment(NamedTuple):
    certificate: Certificate
    residual: Floats
    objective: float


def assess_fit(
    design: Design,
    w: Floats,
    b: float,
    tol: float,
    *,
    arithmetic: Arithmetic = COMPENSATED,
) -> FitAssessment:
    """Where the rank is in doubt, the range may be larger than it looks: the lower bound is 0."""
    weights = design.weights
    residual, error = design.residual(w, b, arithmetic)
    squares, squares_error = arithmetic.inner(weights * residual, residual)
    objective = squares + arithmetic.inner(design.ridge * w, w)[0]
    length, doubt = np.sqrt(objective), np.sqrt(weights @ error**2)
    allowance = squares_error + doubt * (2 * length + doubt) + 4 * ROUNDOFF * objective

    within = np.hypot(np.linalg.norm(design.project(residual, w)), design.outside_span(w))
    doubt += design.angle * length
    upper = float(objective + allowance)
    lower = (
        max(float(objective - allowance - (within + doubt) ** 2), 0.0)
        if design.has_clear_rank
        else 0.0
    )

    mean = np.average(design.t, weights=weights) if design.intercept else 0.0
    # A few heavy rows must not make the errors on the light ones pass for an exact fit.
    lightness = max(weights[weights > 0].min() / weights.max(), 1e-8)
    # The second term is the rounding of t itself, which is all that a constant t varies by.
    spread = lightness * (weights @ (design.t - mean) ** 2) + 1e-14 * (weights @ design.t**2)
    scale = max(upper, _EXACT_FIT * float(spread)) or 1.0

    relative_gap = (upper - lower) / scale
    residuals = {"orthogonality": float(within**2 / scale)}
    excess = float(max(within - doubt, 0) ** 2 / scale)
    certificate = Certificate(
        lower=lower,
        upper=upper,
        relative_gap=relative_gap,
        residuals=residuals,
        tol=tol,
        verdict=judge(relative_gap, residuals, tol, proved_excess=excess),
        rounding=max(relative_gap - float(within**2 / scale), 0.0),
    )
    return FitAssessment(certificate, residual, objective)
