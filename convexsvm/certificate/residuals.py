"""The KKT conditions, each as the amount by which its worst point misses it."""

import numpy as np

from convexsvm.arithmetic import ROUNDOFF, Arithmetic, Enclosure
from convexsvm.arrays import largest
from convexsvm.duality.form import Form, Point


def kkt_residuals(
    form: Form, point: Point, f: Enclosure, combined: Enclosure, arithmetic: Arithmetic
) -> dict[str, float]:
    """`combined` is Σ βⱼφⱼ, and `f` holds the decision values of the point's w and b.

    box, balance      lo ≤ β ≤ hi and Σβ = s, relative to the largest |βⱼ|
    margin            the hard constraints on f
    stationarity      w = Σ βⱼφⱼ, as the largest difference between their decision values
    complementarity   βⱼ is at a bound or fⱼ is on its target, as a difference in decision values
    """
    beta = point.beta
    size = largest(beta) or 1.0
    pull = form.t - f.value - form.d * beta
    room = np.maximum(form.room_toward(beta, pull), 0)

    # A coefficient off its bound matters if it is large for its box, or moves a decision value.
    width = np.minimum(np.where(form.movable, form.hi - form.lo, np.inf), size)
    leverage = np.maximum(1 / width, form.space.largest_product)
    return {
        "box": largest(np.minimum(form.room(beta), 0)) / size,
        "balance": largest(form.imbalance(beta, arithmetic).value) / size,
        "margin": largest(pull[np.isinf(room) & (form.d == 0)]),
        "stationarity": _stationarity(form, point, combined, arithmetic),
        "complementarity": largest(np.minimum(np.abs(pull) + f.error, room * leverage)),
    }


def _stationarity(form: Form, point: Point, combined: Enclosure, arithmetic: Arithmetic) -> float:
    # At C = 1e10 no float64 β reproduces w: its last bit is 1e-6. What such bits explain is waived.
    waived = combined.error + 8 * ROUNDOFF * form.space.combined_size(point.beta)
    difference = point.w - combined.value
    unexplained = np.sign(difference) * np.maximum(np.abs(difference) - waived, 0)
    return largest(form.space.values(unexplained, arithmetic).value)
