"""The least-squares solution to the last digit: QR, refinement, and if need be more bits."""

import numpy as np

from convexsvm.certificate.orthogonality import (
    Fit,
    assess_fit,
    assess_precise_fit,
    needs_given_digits,
)
from convexsvm.duality.least_squares import Regression
from convexsvm.features.design.factorisation import WELL_CONDITIONED
from convexsvm.features.design.orthonormal import Design
from convexsvm.numerics.arithmetic import ROUNDOFF
from convexsvm.numerics.arrays import Floats, largest
from convexsvm.numerics.limits import MOST_BITS
from convexsvm.numerics.rationals import ONE, floats

_REFINEMENTS = 12


def best_fit(data: Regression, design: Design, tol: float) -> Fit:
    """Certified, or else as good as float64 gives."""
    fit = float_fit(data, design, tol)
    return _in_more_bits(data, design, fit, tol) if needs_more_bits(data, design, fit) else fit


def float_fit(data: Regression, design: Design, tol: float) -> Fit:
    return assess_fit(data, design, *refined_fit(design), tol)


def needs_more_bits(data: Regression, design: Design, fit: Fit) -> bool:
    """Whether the `float_fit` is in doubt, and more bits can be had."""
    if not data.has_more_digits:
        return False
    # A fit that passes as exact may yet be wrong on light rows, or in a direction that is unclear.
    counted = data.weights[data.weights > 0]
    is_blurred = not design.has_clear_rank or counted.max() > 1e8 * counted.min()
    in_doubt = not fit.certificate.optimal or (is_blurred and fit.certificate.lower == 0)
    return in_doubt or needs_given_digits(data, fit)


def _in_more_bits(data: Regression, design: Design, fit: Fit, tol: float) -> Fit:
    fallback = fit
    if not design.has_clear_rank and (trusting := data.design(last_resort=True)).has_clear_rank:
        fallback = float_fit(data, trusting, tol)
    for numbers in data.number_systems():
        if numbers.bits == MOST_BITS and fallback.certificate.optimal:
            break  # columns that look dependent in thousands of bits are so
        try:
            precise = data.precise_design(numbers)
            (w, error), b = precise.fit()
            if (error <= np.abs(w) / 2**100 + ONE / 2**300).all():
                better = assess_precise_fit(data, precise, w, b, tol)
                if better.certificate.optimal and np.isfinite(floats(w)).all():
                    return better
                fallback = fit
        except ZeroDivisionError:
            continue
    return fallback


def refined_fit(design: Design, start: tuple[Floats, float] | None = None) -> tuple[Floats, float]:
    """Iterative refinement: fit the residual, which is computed without cancellation, and add."""
    w, b = start or design.coefficients(design.project_target())
    step_w, step_b = design.coefficients(design.project(design.residual(w, b)[0], w))
    small_step = largest(step_w) < 1e-6 * largest(w)
    if design.condition_number <= WELL_CONDITIONED and (small_step or start is None):
        return w - step_w, b - step_b

    # Projecting a large residual on a rounded basis errs by the square of the condition number.
    # Its exact product with the design does not. The iterate has twice the digits of a float.
    high, low = np.append(w, b), np.append(-step_w, -step_b)
    best, least = high, np.inf
    for _ in range(_REFINEMENTS):
        total = high + low
        high, low = total, low - (total - high)
        coordinates = design.project_exactly(high, low)
        size = float(np.linalg.norm(coordinates))
        if not size < least:
            break
        step = np.append(*design.coefficients(coordinates))
        best, least, low = high + (low - step), size, low - step
        if (np.abs(step) <= ROUNDOFF * np.abs(high)).all():
            break
    return best[:-1], float(best[-1])
