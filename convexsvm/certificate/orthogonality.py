"""The certificate of a least-squares fit.

Let r be the stacked residual and Q an orthonormal basis of the design's range. The part of r
outside the range is a feasible dual point, so the optimum is ‖r‖² − ‖Qᵀr‖²: a fit is optimal
exactly when its residual is orthogonal to the range.
"""

from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np

from convexsvm.arithmetic import COMPENSATED, ROUNDOFF, Enclosure, sum_of_positives
from convexsvm.arrays import Floats, Number, Numbers, length
from convexsvm.certificate.report import Certificate, judge
from convexsvm.deferred import Deferred
from convexsvm.duality.design import Design
from convexsvm.duality.precise_design import PreciseDesign
from convexsvm.duality.regression import Regression
from convexsvm.rationals import float_above, float_below, floats, fraction, nearest

# An exact fit has the optimum 0, which no gap can be relative to. Below this share of the
# variation in t, the gap is relative to that share.
_EXACT_FIT = 1e-6
_LAST_BITS = 4 * ROUNDOFF


class Fit(NamedTuple):
    """A (w, b) in its design's numbers and coordinates, and what is known of it.

    The objective is at most `excess` above the optimum, and w at most `w_distance` from an optimal
    one. `fit_errors` estimates how far the fitted values are from the optimal ones.
    """

    design: Design | PreciseDesign
    w: Numbers
    b: Number
    certificate: Certificate
    residual: Numbers
    objective: Number
    excess: float
    w_distance: float
    fit_errors: Deferred[Floats]

    @property
    def intercept(self) -> Fraction:
        """b for the features as they are."""
        return Fraction(fraction(self.b) - self.design.offset(self.w))


def assess_fit(data: Regression, design: Design, w: Floats, b: float, tol: float) -> Fit:
    """Where the rank is in doubt, the range may be larger than it looks: the lower bound is 0."""
    weights = data.weights
    residual, doubt = design.residual(w, b)
    squares, squares_error = sum_of_positives(weights * residual * residual)
    objective = squares + COMPENSATED.inner(data.ridge * w, w)[0]
    root = np.sqrt(objective)
    allowance = squares_error + doubt * (2 * root + doubt) + 5 * ROUNDOFF * objective

    coordinates = design.project(residual, w)
    within = np.hypot(np.linalg.norm(coordinates), design.outside_span(w))
    doubt += design.angle * root
    most = (within + doubt) ** 2 if design.has_clear_rank else np.inf
    excess = max(within - doubt, 0) ** 2, within**2, most
    certificate = _judged(data, (objective, allowance), excess, tol, "float64")
    in_w = float(np.sqrt(most) * design.sensitivity) if design.has_clear_rank else np.inf
    errors = Deferred(partial(design.fitted, coordinates))
    return Fit(design, w, b, certificate, residual, objective, float(most), in_w, errors)


def assess_precise_fit(
    data: Regression, design: PreciseDesign, w: Numbers, b: Number | None, tol: float
) -> Fit:
    measure, b = design.measure(w, b)
    (objective,), (allowance,) = measure.objective
    (middle,), (doubt,) = measure.excess
    excess = max(middle - doubt, 0), middle, middle + doubt
    certificate = _judged(data, (objective, allowance), excess, tol, str(design.numbers))
    in_w = length(_at_most(measure.step)) * (1 + 1e3 * ROUNDOFF)
    figures = objective, float_above(excess[2]), in_w, Deferred(partial(floats, measure.fit_step))
    return Fit(design, w, b, certificate, measure.residual.value, *figures)


def _at_most(enclosure: Enclosure) -> Floats:
    return floats(np.abs(enclosure.value) + enclosure.error)


def _judged(
    data: Regression,
    objective: tuple[Number, Number],
    excess: tuple[Number, Number, Number],
    tol: float,
    precision: str,
) -> Certificate:
    """`objective` is a value and its error. `excess` is the least, likely and most ‖Qᵀr‖²."""
    (value, allowance), (least, likely, most), weights = objective, excess, data.weights
    if not value + allowance < np.inf:
        return Certificate(
            0.0, np.inf, np.inf, {"orthogonality": np.inf}, tol, "not certified", 0.0
        )
    upper, lower = value + allowance, max(value - allowance - most, 0)

    mean = np.average(data.t, weights=weights) if data.intercept else 0.0
    # A few heavy rows must not make the errors on the light ones pass for an exact fit.
    lightness = max(weights[weights > 0].min() / weights.max(), 1e-8)
    variation = fraction(length(np.sqrt(weights) * (data.t - mean))) ** 2
    floor = fraction(_EXACT_FIT * lightness) * variation
    if tol:  # floats for w and b cannot meet t to better than its last bits
        floor += fraction(_LAST_BITS * length(np.sqrt(weights) * data.t)) ** 2 / fraction(tol)
    scale = max(upper, floor if isinstance(upper, Fraction) else nearest(floor)) or 1

    relative_gap, share = nearest((upper - lower) / scale), nearest(likely / scale)
    residuals = {"orthogonality": share}
    return Certificate(
        lower=float_below(lower),
        upper=float_above(upper),
        relative_gap=relative_gap,
        residuals=residuals,
        tol=tol,
        verdict=judge(relative_gap, residuals, tol, proved_excess=nearest(least / scale)),
        rounding=max(relative_gap - share, 0.0),
        precision=precision,
    )
