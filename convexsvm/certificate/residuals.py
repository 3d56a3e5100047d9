"""The KKT conditions, each as the amount by which its worst point misses it."""

import numpy as np

from convexsvm.duality.form import Form, Point
from convexsvm.duality.terms.vector import Vector
from convexsvm.numerics.arithmetic import ROUNDOFF, Enclosure
from convexsvm.numerics.arrays import largest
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
    beta = floats(point.beta)
    size, unit = largest(beta) or 1.0, form.unit(point.b)
    gradient = form.t - f.value - form.d * point.beta  # of the dual objective
    room = np.maximum(floats(form.room_toward(point.beta, gradient)) - LAST_BITS * np.abs(beta), 0)
    miss, error = np.abs(floats(gradient)) / unit, floats(f.error) / unit

    # A coefficient off its bound matters if it is large for its box, or moves a decision value.
    width = np.minimum(np.where(form.movable, floats(form.hi - form.lo), np.inf), size)
    leverage = np.maximum(1 / width, form.space.largest_product / unit)
    return {
        "box": largest(np.minimum(floats(form.room(point.beta)), 0)) / size,
        "balance": largest(floats(form.imbalance(point.beta).value)) / size,
        "margin": largest(np.maximum(miss - error, 0)[np.isinf(room) & (form.d == 0)]),
        "stationarity": _stationarity(form, point, combined, unit),
        "complementarity": largest(np.minimum(miss + error, room * leverage)[room > 0]),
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
