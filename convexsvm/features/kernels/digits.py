"""Estimating, from the numbers alone, how coarsely they were rounded when they were stored."""

from typing import NamedTuple

import numpy as np

from convexsvm.numerics.arrays import Floats, largest, length

_SAMPLE, _SAMPLED_ROWS = 200, 64
_SINGLE_ROUNDOFF = 2.0**-24
_SINGLE_BITS = 26  # float32 has 24, and the mean of two of its numbers may have a few more
_MOST_STORED_DIGITS = 12
_NINE_DIGITS = 1e-10  # a larger error hides whether the numbers were float32 before it
# Numbers with fewer than five digits were more likely typed than rounded.
COARSEST = 5e-5


class Storage(NamedTuple):
    """What storing a matrix has lost.

    `error` is the relative error of a typical entry, which is 0 for whole numbers and for float64.
    `may_be_single` says whether the entries may once have been float32.
    """

    error: float
    may_be_single: bool


def last_place(numbers: Floats, most_digits: int = 9) -> Floats:
    """The unit of each number's last digit, if all have few decimals or few digits. Otherwise 0."""
    sample, counts = numbers[numbers != 0][:_SAMPLE], range(most_digits + 1)
    decimals = next((k for k in counts if (np.round(sample, k) == sample).all()), np.inf)
    digits = next((k for k in counts if all(float(f"{x:.{k}e}") == x for x in sample)), np.inf)
    leading = np.floor(np.log10(np.abs(numbers)))
    return np.asarray(10.0 ** np.maximum(-decimals, leading - digits))


def storage_of(matrix: Floats) -> Storage:
    """What a matrix has lost by being printed or held in float32, from a sample of its rows."""
    values = np.unique(np.abs(matrix[:: 1 + len(matrix) // _SAMPLED_ROWS]))
    values = values[values > 0]
    values = values[::-1][:: 1 + len(values) // _SAMPLE]
    are_whole = np.array_equal(values, np.round(values))
    with np.errstate(over="ignore", invalid="ignore"):
        errors = last_place(values, _MOST_STORED_DIGITS) / 2
    if are_whole:
        errors[errors < 1] = 0
    if not length(errors) <= COARSEST * length(values):
        errors[:] = 0
    error = length(errors) / (length(values) or 1.0)

    fractions, exponents = np.frexp(values)
    shortened = np.ldexp(np.round(np.ldexp(fractions, _SINGLE_BITS)), exponents - _SINGLE_BITS)
    # Small whole numbers fit float32 without having been rounded to it.
    is_single = (np.abs(values - shortened) <= errors).all()
    if is_single and not (are_whole and largest(values) < 2**24):
        return Storage(max(error, _SINGLE_ROUNDOFF), may_be_single=True)
    return Storage(error, may_be_single=error > _NINE_DIGITS)
