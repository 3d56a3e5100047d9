"""The KKT conditions, each as the amount by which its worst point misses it."""

import numpy as np

from convexsvm.duality.form import Form, Point
from convexsvm.duality.terms.piecewise import PiecewiseLoss
from convexsvm.duality.terms.vector import Vector
from convexsvm.numerics.arithmetic import ROUNDOFF, Enclosure
from convexsvm.numerics.arrays import Floats, Numbers, largest
from convexsvm.numerics.rationals import floats

# A candidate's coefficients are floats, and cannot be blamed for their last bits.
LAST_BITS = 8 * ROUNDOFF

CONSTRAINTS = "box", "balance", "margin"  # the residuals that make an answer infeasible


def kkt_residuals(form: Form, point: Point, f: Enclosure, combined: Vector) -> dict[str, float]:
    """The residuals of a point with decision values `f`, and with Σ βⱼφⱼ as `combined`.

    box, balance      lo ≤ β ≤ hi and Σβ = s, relative to the largest |βⱼ|
    margin            the hard constraints on f
    stationarity      Σ βⱼφⱼ is a subgradient of the penalty at w, as the penalty measures that
    complementarity   βⱼ is at a bound or fⱼ is on its target, as a difference in decision values

    Decision values are in the form's `unit`.
    """
    unit = form.unit(point.b)
    gradient = form.t - f.value - form.d * point.beta  # of the dual objective
    by_term = row_residuals(
        form.loss_term, point.beta, gradient, f.error, unit, form.space.largest_product
    )
    size = largest(floats(point.beta)) or 1.0
    return {
        "box": largest(by_term["box"]),
        "balance": largest(floats(form.imbalance(point.beta).value)) / size,
        "margin": largest(by_term["margin"]),
        "stationarity": _stationarity(form, point, combined, unit),
        "complementarity": largest(by_term["complementarity"]),
    }


def row_residuals(
    loss: PiecewiseLoss,
    beta: Numbers,
    gradient: Numbers,
    error: Numbers,
    unit: float,
    largest_product: float,
) -> dict[str, Floats]:
    """The box, margin and complementarity residuals of each term.

    `gradient` is that of the dual objective in β, to within `error`.
    """
    sizes = np.abs(floats(beta))
    size = largest(sizes) or 1.0
    room = np.maximum(floats(loss.room_toward(beta, gradient)) - LAST_BITS * sizes, 0)
    miss, noise = np.abs(floats(gradient)) / unit, floats(error) / unit

    # A coefficient off its bound matters if it is large for its box, or moves a decision value.
    width = np.minimum(np.where(loss.movable, floats(loss.hi - loss.lo), np.inf), size)
    leverage = np.maximum(1 / width, largest_product / unit)
    return {
        "box": np.maximum(-floats(loss.room(beta)), 0) / size,
        "margin": np.where(np.isinf(room) & (loss.d == 0), np.maximum(miss - noise, 0), 0),
        "complementarity": np.where(room > 0, np.minimum(miss + noise, room * leverage), 0),
    }


def _stationarity(form: Form, point: Point, combined: Vector, unit: float) -> float:
    # At C = 1e10 no float64 β reproduces w: its last bit is 1e-6. What such bits explain is waived.
    last_bit = form.space.combined_size(point.beta) * form.arithmetic.read(ROUNDOFF)[()]
    waived = (
        form.space.unavoidable_error(combined.entries.error, last_bit)
        + (8 + form.space.candidate_rounding) * last_bit
    )
    return form.penalty.stationarity(
        point.w, combined, waived, unit, free_origin=form.has_free_origin
    )
