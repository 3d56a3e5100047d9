"""The KKT conditions, each as the amount by which its worst point misses it."""

import numpy as np

from convexsvm.duality.form import Form, Point
from convexsvm.numerics.arithmetic import ROUNDOFF, Enclosure
from convexsvm.numerics.arrays import Numbers, largest
from convexsvm.numerics.rationals import floats

# A candidate's coefficients are floats, and cannot be blamed for their last bits.
LAST_BITS = 8 * ROUNDOFF

CONSTRAINTS = "box", "balance", "margin"  # the residuals that make an answer infeasible


def kkt_residuals(form: Form, point: Point, f: Enclosure, combined: Enclosure) -> dict[str, float]:
    """`combined` is Σ βⱼφⱼ, and `f` holds the decision values of the point's w and b.

    box, balance      lo ≤ β ≤ hi and Σβ = s, relative to the largest |βⱼ|
    margin            the hard constraints on f
    stationarity      w = Σ βⱼφⱼ, as the largest difference between their decision values
    complementarity   βⱼ is at a bound or fⱼ is on its target, as a difference in decision values

    Decision values are in the form's `unit`. With the penalty λ‖w‖₁, stationarity is that Σ βⱼφⱼ
    is a slope of it, relative to λ.
    """
    beta, doubt = floats(point.beta), floats(f.error)
    size, unit = largest(beta) or 1.0, form.unit(point.b)
    pull = form.t - f.value - form.d * point.beta
    room = np.maximum(floats(form.room_toward(point.beta, pull)) - LAST_BITS * np.abs(beta), 0)
    miss, doubt = np.abs(floats(pull)) / unit, doubt / unit

    # A coefficient off its bound matters if it is large for its box, or moves a decision value.
    width = np.minimum(np.where(form.movable, floats(form.hi - form.lo), np.inf), size)
    leverage = np.maximum(1 / width, form.space.largest_product / unit)
    return {
        "box": largest(np.minimum(floats(form.room(point.beta)), 0)) / size,
        "balance": largest(floats(form.imbalance(point.beta).value)) / size,
        "margin": largest(np.maximum(miss - doubt, 0)[np.isinf(room) & (form.d == 0)]),
        "stationarity": _stationarity(form, point, combined, unit),
        "complementarity": largest(np.minimum(miss + doubt, room * leverage)[room > 0]),
    }


def _stationarity(form: Form, point: Point, combined: Enclosure, unit: float) -> float:
    # At C = 1e10 no float64 β reproduces w: its last bit is 1e-6. What such bits explain is waived.
    size = form.space.combined_size(point.beta) * form.arithmetic.read(ROUNDOFF)[()]
    waived = (
        form.space.unavoidable_error(combined.error, size)
        + (8 + form.space.candidate_rounding) * size
    )
    if form.l1:
        return _l1_stationarity(form, point.w, combined.value, waived, unit)
    difference = point.w - combined.value
    unexplained = np.sign(difference) * np.maximum(np.abs(difference) - waived, 0)
    if not unexplained.any():
        return 0.0
    shifts = floats(form.space.values(unexplained).value)
    # With an intercept the origin is arbitrary, and so is a shift that all points share.
    return largest(shifts - shifts.mean() if form.has_free_origin else shifts) / unit


def _l1_stationarity(
    form: Form, w: Numbers, combined: Numbers, waived: Numbers, unit: float
) -> float:
    """A weight whose slope is not ±λ matters only as far as it moves a decision value."""
    beyond, short = np.abs(combined) - form.l1, form.l1 - np.sign(w) * combined
    beyond, short = (floats(np.maximum(each - waived, 0) / form.l1) for each in (beyond, short))
    effects = np.abs(floats(w)) * np.sqrt(form.space.largest_product) / unit
    return largest(np.maximum(beyond, np.minimum(short, effects)))
