"""Moving β within its box lo ≤ β ≤ hi, as every active-set method does."""

import numpy as np

from convexsvm.numerics.arrays import Mask, Number, Numbers, infinite

# Relative to the other coefficients, a distance from a bound this small may be a rounded zero.
NEGLIGIBLE = 1e-11


class RatioTest:
    """How far β can go along a direction before each of its entries meets a bound.

    Entry j meets its bound at β + lengths[j]·direction. No entry of the direction may be 0. The
    arrays hold floats or fractions.
    """

    def __init__(self, beta: Numbers, direction: Numbers, lo: Numbers, hi: Numbers) -> None:
        self._lo, self._hi = lo, hi
        self._bounds = bounds = np.where(direction > 0, hi, lo)
        if beta.dtype == object:  # a fraction may be too large to be subtracted from infinity
            finite = ~infinite(bounds)
            self.lengths = np.full(len(beta), np.inf, dtype=object)
            self.lengths[finite] = (bounds[finite] - beta[finite]) / direction[finite]
        else:
            self.lengths = (bounds - beta) / direction

    def blocking(self, length: Number) -> Mask:
        """The entries that meet their bounds within a step of this length."""
        return np.asarray(self.lengths <= length)

    def projected(self, moved: Numbers, blocking: Mask) -> Numbers:
        """The end of a step, inside the box and with the blocking entries exactly on bounds."""
        return np.where(blocking, self._bounds, np.clip(moved, self._lo, self._hi))


def snapped(beta: Numbers, lo: Numbers, hi: Numbers, to_lower: Mask, to_upper: Mask) -> Numbers:
    """β with the marked entries exactly on their bounds. The lower wins if both are marked."""
    return np.where(to_lower, lo, np.where(to_upper, hi, beta))
