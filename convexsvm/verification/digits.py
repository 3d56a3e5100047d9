"""Telling numbers that were rounded for printing."""

import numpy as np

from convexsvm.arrays import Floats, largest

_MOST_DIGITS = 9


def last_place(numbers: Floats) -> Floats:
    """The unit of each one's last digit, if all have few decimals or few digits. Otherwise 0."""
    sample, counts = numbers[numbers != 0][:200], range(_MOST_DIGITS + 1)
    decimals = next((k for k in counts if (np.round(sample, k) == sample).all()), np.inf)
    digits = next((k for k in counts if all(float(f"{x:.{k}e}") == x for x in sample)), np.inf)
    leading = np.floor(np.log10(np.abs(numbers)))
    return np.asarray(10.0 ** np.maximum(-decimals, leading - digits))


def is_rounding(given: Floats, true: Floats, size: float = 0.0) -> bool:
    """A difference above a twentieth of the numbers, or of `size`, is no mere rounding."""
    allowed = np.minimum(last_place(given), 0.05 * max(largest(true), size))
    return bool((np.abs(given - true) <= allowed + 1e-12 * largest(true)).all())
