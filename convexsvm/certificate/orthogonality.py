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
from convexsvm.numerics.arithmetic import COMPENSATED, ROUNDOFF, Enclosure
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


class _Excess(NamedTuple):
    """‖Qᵀr‖², which is how far the objective is above the optimum."""

    least: Number
    likely: Number
    most: Number


def assess_fit(model: LeastSquaresModel, design: Design, w: Floats, b: float, tol: float) -> Fit:
    """Judge a fit in float64.

    If the rank is not clear, the range may be larger than it looks, and the lower bound is 0.
    """
    residual, residual_error = design.residual(w, b)
    objective = _objective(model, w, residual, residual_error)

    coordinates = design.project(residual, w)
    in_range = np.hypot(np.linalg.norm(coordinates), design.outside_span(w))
    error = residual_error + design.angle * np.sqrt(objective.value) + design.distortion * in_range
    most = w_distance = np.inf
    if design.has_clear_rank:
        most = (in_range + error) ** 2
        w_distance = float(np.sqrt(most) * design.sensitivity)
    excess = _Excess(max(in_range - error, 0) ** 2, in_range**2, most)

    def forgiven() -> float:
        best = design.coefficients(design.project_target())[0]
        return _explained_by_rounding(model, w, best, residual, residual_error)

    return Fit(
        numbers=None,
        rank=design.rank,
        intercept=fraction(b) - design.offset(w) if np.isfinite(b) else b,
        w=w,
        b=b,
        certificate=_certificate(model, objective, excess, forgiven, tol, "float64"),
        residual=residual,
        objective=objective.value,
        excess=float(most),
        w_distance=w_distance,
        fit_errors=Deferred(partial(design.fitted, coordinates)),
    )


def _objective(
    model: LeastSquaresModel, w: Floats, residual: Floats, residual_error: float
) -> Enclosure:
    """The sum of the model's terms. `residual_error` bounds the weighted length of that error."""
    loss = model.loss_term.value(Enclosure(residual, np.zeros(len(residual))), COMPENSATED)
    penalty = model.penalty.value(Enclosure(w, np.zeros(len(w))), COMPENSATED)
    value = loss.value + penalty.value
    from_residual = residual_error * (2 * np.sqrt(value) + residual_error)
    # Five roundoffs cover the products in both terms, the short sum of the ridge, and the addition.
    return Enclosure(value, loss.error + from_residual + 5 * ROUNDOFF * value)


def assess_precise_fit(
    model: LeastSquaresModel, design: PreciseDesign, w: Numbers, b: Number | None, tol: float
) -> Fit:
    """Judge a fit in balls or rationals. b is the best for w, unless it is given."""
    measure, b = design.measure(w, b)
    objective = Enclosure(measure.objective.value[0], measure.objective.error[0])
    (likely,), (error,) = measure.excess
    excess = _Excess(max(likely - error, 0), likely, likely + error)

    def forgiven() -> float:
        best = floats(w - measure.step.value)
        return _explained_by_rounding(model, floats(w), best, _at_most(measure.residual), 0.0)

    return Fit(
        numbers=design.numbers,
        rank=design.rank,
        intercept=fraction(b),
        w=w,
        b=b,
        certificate=_certificate(model, objective, excess, forgiven, tol, str(design.numbers)),
        residual=measure.residual.value,
        objective=objective.value,
        excess=float_above(excess.most),
        w_distance=length(_at_most(measure.step)) * (1 + 1e3 * ROUNDOFF),
        fit_errors=Deferred(partial(floats, measure.fit_step)),
    )


def needs_given_digits(model: LeastSquaresModel, fit: Fit) -> bool:
    """Whether a fit of the floats may be no fit of the data, which have more digits."""
    if model.input_exceeds_float64:
        return True
    if not model.has_unused_digits:
        return False
    moved = length(np.sqrt(model.weights) * fit_rounding(model.features, model.t, fit.w, False))
    is_deficient = fit.rank < (model.functions + 1 if model.intercept else model.functions)
    return is_deficient or not 2 * moved <= fit.certificate.tol * np.sqrt(fit.objective)


def _explained_by_rounding(
    model: LeastSquaresModel, w: Floats, best: Floats, residual: Floats, residual_error: float
) -> float:
    """The weighted length of as much of the residual as rounding could have left, row by row.

    A w that is larger than the `best` one is forgiven no more than that is.
    """
    roots = np.sqrt(model.weights)
    with np.errstate(over="ignore", invalid="ignore"):
        limits = [
            fit_rounding(model.features, model.t, each, model.intercept) for each in (w, best)
        ]
        rounding = np.fmin(*limits)
        # One row that is huge, or heavy, excuses its own error and not those of the others.
        errors = np.clip(2 * np.abs(residual), ROUNDOFF * rounding, rounding)
        return min(length(roots * errors) + 2 * residual_error, length(roots * rounding))


def _at_most(enclosure: Enclosure) -> Floats:
    return floats(np.abs(enclosure.value) + enclosure.error)


def _certificate(
    model: LeastSquaresModel,
    objective: Enclosure,
    excess: _Excess,
    forgiven: Callable[[], float],
    tol: float,
    precision: str,
) -> Certificate:
    """The bounds and the verdict.

    An exact fit has the optimum 0, which no gap can be relative to, and floats for w and b cannot
    attain it. So a gap of `forgiven`² counts as `tol`, if that is more than `tol` of the objective.
    """
    (value, allowance), (least, likely, most) = objective, excess
    if not value + allowance < np.inf:
        return Certificate(
            0.0, np.inf, np.inf, {"orthogonality": np.inf}, tol, "not certified", 0.0
        )
    upper, lower = value + allowance, max(value - allowance - most, 0)

    scale: Number = upper or 1
    if tol and nearest((upper - lower) / scale) > tol:
        floor = _least_scale(model, forgiven(), tol)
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


def _least_scale(model: LeastSquaresModel, forgiven: float, tol: float) -> Fraction:
    """The least that a gap is relative to."""
    weights, roots = model.weights, np.sqrt(model.weights)
    mean = np.average(model.t, weights=weights) if model.intercept else 0.0
    # A few heavy rows must not make the errors on the light ones pass for an exact fit.
    lightness = max(weights[weights > 0].min() / weights.max(), 1e-8)
    variation = np.sqrt(tol * _EXACT_FIT * lightness) * length(roots * (model.t - mean))
    most = np.hypot(variation, _LAST_BITS * length(roots * model.t))
    return Fraction(fraction(np.fmin(forgiven, most)) ** 2 / fraction(tol))
