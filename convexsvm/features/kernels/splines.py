"""The values of B-splines, in floats or in FLINT's numbers."""

import numpy as np

from convexsvm.numerics.arrays import Floats, Numbers, dense
from convexsvm.numerics.number_systems import is_precise, like


def spline_values(x: Numbers, knots: Floats, degree: int) -> Numbers:
    """The value of each B-spline (a column) at each x. The end pieces continue past the knots."""
    clamped = np.pad(knots, degree, mode="edge")
    if not is_precise(x):
        from scipy.interpolate import BSpline  # slow to import

        return dense(BSpline.design_matrix(x, clamped, degree, extrapolate=True))

    # The recurrence of Cox and de Boor, on the degree + 1 splines that are not 0 at each x.
    pieces = np.searchsorted(like(x, knots[1:-1]), x, side="right")[:, None]
    places, points = like(x, clamped), x[:, None]
    zeros = np.full((len(x), 1), like(x, 0))
    values = zeros + 1
    for level in range(1, degree + 1):
        ends = pieces + degree + 1 + np.arange(level)
        left, right = places[ends - level], places[ends]
        shares = values / (right - left)
        falling, rising = (right - points) * shares, (points - left) * shares
        values = np.hstack([falling, zeros]) + np.hstack([zeros, rising])
    result = np.tile(zeros, len(knots) + degree - 1)
    np.put_along_axis(result, pieces + np.arange(degree + 1), values, axis=1)
    return result
