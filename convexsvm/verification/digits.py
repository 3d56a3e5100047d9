"""Telling numbers that were rounded for printing."""

import numpy as np

from convexsvm.features.kernels.digits import last_place
from convexsvm.numerics.arrays import Floats, largest


def is_rounding(given: Floats, true: Floats, size: float = 0.0) -> bool:
    """Whether the `given` numbers are the `true` ones, rounded to the digits that they show.

    A difference above a twentieth of the numbers, or of `size`, is no mere rounding.
    """
    allowed = np.minimum(last_place(given), 0.05 * max(largest(true), size))
    return bool((np.abs(given - true) <= allowed + 1e-12 * largest(true)).all())
