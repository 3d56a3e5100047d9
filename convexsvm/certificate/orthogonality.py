"""The certificate of a least-squares fit.

Let r be the stacked residual and Q an orthonormal basis of the design's range. The part of r
outside the range is a feasible dual point, so the optimum is ‖r‖² − ‖Qᵀr‖²: a fit is optimal
exactly when its residual is orthogonal to the range.
"""

from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np

from convexsvm.certificate.report import Certificate, judge
from convexsvm.duality.least_squares import LeastSquaresModel
from convexsvm.features.design.orthonormal import Design
from convexsvm.features.design.precise import PreciseDesign
from convexsvm.features.design.rounding import fit_rounding
from convexsvm.numerics.arithmetic import COMPENSATED, ROUNDOFF, Enclosure, sum_of_positives
from convexsvm.numerics.arrays import Floats, Number, Numbers, length
from convexsvm.numerics.deferred import Deferred
from convexsvm.numerics.number_systems import NumberSystem
from convexsvm.numerics.rationals import float_above, float_below, floats, fraction, nearest

# Huge coefficients round coarsely, but excuse no more than tol times this share of t's variation.
_EXACT_FIT = 1e-6
_LAST_BITS = 4 * ROUNDOFF


class Fit(NamedTuple):
    """A (w, b) in its design's coordinates, and what is known of it.

    `numbers` are those that it was judged in, or None for float64. `intercept` is b for the
    features as they are, and `rank` is the design's. The objective is at most `excess` above the
    optimum, and w at most `w_distance` from an optimal one. `fit_errors` estimates how far the
    fitted values are from the optimal ones.
    """

    numbers: NumberSystem | None
    rank: int
    intercept: Number
    w: Numbers
    b: Number
    certificate: Certificate
    residual: Numbers
    objective: Number
    excess: float
    w_distance: float
    fit_errors: Deferred[Floats]


def assess_fit(data: LeastSquaresModel, design: Design, w: Floats, b: float, tol: float) -> Fit:
    """Where the rank is in doubt, the range may be larger than it looks: the lower bound is 0."""
    weights = data.weights
    residual, error = design.residual(w, b)
    squares, squares_error = sum_of_positives(weights * residual * residual)
    objective = squares + COMPENSATED.inner(data.ridge * w, w)[0]
    root = np.sqrt(objective)
    allowance = squares_error + error * (2 * root + error) + 5 * ROUNDOFF * objective

    coordinates = design.project(residual, w)
    within = np.hypot(np.linalg.norm(coordinates), design.outside_span(w))
    doubt = error + design.angle * root
    most = (within + doubt) ** 2 if design.has_clear_rank else np.inf
    excess = max(within - doubt, 0) ** 2, within**2, most

    def forgiven() -> float:
        best = design.coefficients(design.project_target())[0]
        return _explained_by_rounding(data, w, best, residual, error)

    certificate = _judged(data, (objective, allowance), excess, forgiven, tol, "float64")
    in_w = float(np.sqrt(most) * design.sensitivity) if design.has_clear_rank else np.inf
    errors = Deferred(partial(design.fitted, coordinates))
    intercept = fraction(b) - design.offset(w) if np.isfinite(b) else b
    figures = objective, float(most), in_w, errors
    return Fit(None, design.rank, intercept, w, b, certificate, residual, *figures)


def assess_precise_fit(
    data: LeastSquaresModel, design: PreciseDesign, w: Numbers, b: Number | None, tol: float
) -> Fit:
    measure, b = design.measure(w, b)
    (objective,), (allowance,) = measure.objective
    (middle,), (doubt,) = measure.excess
    excess = max(middle - doubt, 0), middle, middle + doubt

    def forgiven() -> float:
        best = floats(w - measure.step.value)
        return _explained_by_rounding(data, floats(w), best, _at_most(measure.residual), 0.0)

    certificate = _judged(data, (objective, allowance), excess, forgiven, tol, str(design.numbers))
    in_w = length(_at_most(measure.step)) * (1 + 1e3 * ROUNDOFF)
    figures = objective, float_above(excess[2]), in_w, Deferred(partial(floats, measure.fit_step))
    return Fit(
        design.numbers,
        design.rank,
        fraction(b),
        w,
        b,
        certificate,
        measure.residual.value,
        *figures,
    )


def needs_given_digits(data: LeastSquaresModel, fit: Fit) -> bool:
    """Whether a fit of the floats may be no fit of the data, which have more digits."""
    if data.input_exceeds_float64:
        return True
    if not data.has_unused_digits:
        return False
    moved = length(np.sqrt(data.weights) * fit_rounding(data.features, data.t, fit.w, False))
    is_deficient = fit.rank < data.functions + int(data.intercept)
    return is_deficient or not 2 * moved <= fit.certificate.tol * np.sqrt(fit.objective)


def _explained_by_rounding(
    data: LeastSquaresModel, w: Floats, best: Floats, residual: Floats, doubt: float
) -> float:
    """The weighted length of as much of the residual as rounding could have left, row by row.

    A w that is larger than the `best` has no claim to more.
    """
    roots = np.sqrt(data.weights)
    with np.errstate(over="ignore", invalid="ignore"):
        limits = [fit_rounding(data.features, data.t, each, data.intercept) for each in (w, best)]
        rounding = np.fmin(*limits)
        # One row that is huge, or heavy, excuses its own error and not those of the others.
        errors = np.clip(2 * np.abs(residual), ROUNDOFF * rounding, rounding)
        return min(length(roots * errors) + 2 * doubt, length(roots * rounding))


def _at_most(enclosure: Enclosure) -> Floats:
    return floats(np.abs(enclosure.value) + enclosure.error)


def _judged(
    data: LeastSquaresModel,
    objective: tuple[Number, Number],
    excess: tuple[Number, Number, Number],
    forgiven: Callable[[], float],
    tol: float,
    precision: str,
) -> Certificate:
    """`objective` is a value and its error. `excess` is the least, likely and most ‖Qᵀr‖².

    An exact fit has the optimum 0, which no gap can be relative to, and floats for w and b cannot
    reach it. So a gap of `forgiven`² counts as `tol`, if that is more than `tol` of the objective.
    """
    (value, allowance), (least, likely, most) = objective, excess
    if not value + allowance < np.inf:
        return Certificate(
            0.0, np.inf, np.inf, {"orthogonality": np.inf}, tol, "not certified", 0.0
        )
    upper, lower = value + allowance, max(value - allowance - most, 0)

    scale = upper or 1
    if tol and nearest((upper - lower) / scale) > tol:
        floor = _floor(data, forgiven(), tol)
        scale = max(upper, floor if isinstance(upper, Fraction) else nearest(floor))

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


def _floor(data: LeastSquaresModel, forgiven: float, tol: float) -> Fraction:
    """The least that a gap is relative to."""
    weights, roots = data.weights, np.sqrt(data.weights)
    mean = np.average(data.t, weights=weights) if data.intercept else 0.0
    # A few heavy rows must not make the errors on the light ones pass for an exact fit.
    lightness = max(weights[weights > 0].min() / weights.max(), 1e-8)
    variation = np.sqrt(tol * _EXACT_FIT * lightness) * length(roots * (data.t - mean))
    most = np.hypot(variation, _LAST_BITS * length(roots * data.t))
    return Fraction(fraction(np.fmin(forgiven, most)) ** 2 / fraction(tol))
