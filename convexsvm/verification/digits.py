"""How far the numbers of an answer may have been moved by rounding them."""

from fractions import Fraction

import numpy as np

from convexsvm.features.kernels.digits import last_place
from convexsvm.numerics.arrays import Floats, largest

_COARSEST = 0.05  # of the largest number. So a 2 is not taken for a rounded 1.6.
_TWO_DECIMALS = 0.005
_FINEST_BY_HAND = 1e-6  # a last digit, relative to the largest number
_DENOMINATOR_BY_HAND = 1_000


def allowed_error(numbers: Floats, decimals: int | None) -> Floats:
    """Half a unit in the last of the `decimals` that were asked for, or else 0."""
    return np.full(numbers.shape, 0.0 if decimals is None else 0.5 * 10.0**-decimals)


def last_unit(numbers: Floats) -> Floats:
    """The unit of each number's last digit, or 0 if they have many."""
    return last_place(numbers.ravel()).reshape(numbers.shape)


def may_be_by_hand(numbers: Floats) -> bool:
    """Whether they have about six digits at most, or are simple fractions. A solver's have more."""
    if largest(last_unit(numbers)) >= _FINEST_BY_HAND * largest(numbers):
        return True
    return all(
        float(Fraction(each).limit_denominator(_DENOMINATOR_BY_HAND)) == each
        for each in numbers.flat
    )


def rounding_error(numbers: Floats, decimals: int | None, size: float = 0.0) -> Floats:
    """The error that the digits shown allow for each number, be it rounded or cut off.

    `size` is what the numbers are measured by, if that is more than the largest of them.
    """
    size = max(largest(numbers), size)
    most = max(_COARSEST * size, min(_TWO_DECIMALS, size / 2))
    shown = np.minimum(last_unit(numbers), most)
    return np.asarray(np.maximum(shown, allowed_error(numbers, decimals)))
