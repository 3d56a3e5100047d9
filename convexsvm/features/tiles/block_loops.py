"""Compiled loops that sum or copy a block, whose entry [j, i] is in column j and row i of K.

So a column of K is contiguous in memory. Each inner loop runs along it, and vectorises without any
sum being reordered. Indices are cast to unsigned where Numba's test for a negative one would
prevent that.
"""

import numpy as np

from convexsvm.numerics.arrays import Floats, Indices, Number, Numbers
from convexsvm.numerics.machine.jit import compiled, compiled_helper
from convexsvm.numerics.machine.scalars import from_bits, smaller, to_bits


@compiled
def add_columns(
    block: Numbers, slots: Indices, start: int | np.intp, weights: Numbers, total: Numbers
) -> None:
    """total += Σⱼ weights[j]·block[slots[j], start:], two columns at a time."""
    first, last = np.uint64(start), len(weights) - 1
    for j in range(0, last, 2):
        one, other, a, b = slots[j], slots[j + 1], weights[j], weights[j + 1]
        for i in range(np.uint64(len(total))):
            total[i] += a * block[one, first + i] + b * block[other, first + i]
    if last % 2 == 0:
        one, a = slots[last], weights[last]
        for i in range(np.uint64(len(total))):
            total[i] += a * block[one, first + i]


@compiled
def add_compensated(
    block: Numbers,
    slots: Indices,
    start: int | np.intp,
    weights: Numbers,
    column_rounding: Floats,
    row_rounding: Floats,
    floor: float,
    sums: Floats,
) -> None:
    """As `add_columns`, but compensated, into the four rows of `Sums.parts`.

    The product of a weight's and an entry's first 26 bits is exact. It is added by Knuth's TwoSum,
    whose error goes into the compensation together with the small rest of the product. Entry
    [j, i] errs by column_rounding[j] + row_rounding[i] roundoffs of its size plus `floor`.
    """
    first = np.uint64(start)
    totals, compensations, squared_errors, sizes = sums[0], sums[1], sums[2], sums[3]
    for j in range(len(weights)):
        slot, weight, rounding = slots[j], weights[j], column_rounding[j]
        of_floor, leading_weight = abs(weight) * floor, _leading(weight)
        for i in range(np.uint64(len(totals))):
            entry = block[slot, first + i]
            leading = _leading(entry)
            term, before = leading_weight * leading, totals[i]
            rest = leading_weight * (entry - leading) + (weight - leading_weight) * entry
            totals[i] = after = before + term
            added = after - before
            compensations[i] += (before - (after - added)) + (term - added) + rest
            error = (abs(term) + of_floor) * (rounding + row_rounding[i])
            squared_errors[i] += error * error
            sizes[i] += abs(term)


@compiled_helper
def _leading(number: Number) -> Number:
    """The number cut to its first 26 bits."""
    return from_bits(to_bits(np.float64(number)) & -(2**27))


@compiled
def gather(block: Numbers, columns: Indices, rows: Indices, into: Numbers, slots: Indices) -> None:
    """into[slots[j], i] = block[columns[j], rows[i]]."""
    for j in range(len(columns)):
        column, slot = columns[j], slots[j]
        for i in range(len(rows)):
            into[slot, i] = block[column, np.uint64(rows[i])]


@compiled
def join(
    cache: Numbers, origins: Indices, columns: Indices, rest: Numbers, into: Numbers, slots: Indices
) -> None:
    """Assemble columns of K, whose row i is in the cache, transposed, or else in the `rest`.

    into[slots[j], i] is cache[origins[i], columns[j]], or rest[j, ~origins[i]] if origins[i] < 0.
    """
    for first in range(0, len(origins), 32):  # few enough rows to stay in the processor's cache
        for j in range(len(columns)):
            slot, column = slots[j], columns[j]
            for i in range(first, smaller(first + 32, len(origins))):
                origin = origins[i]
                into[slot, i] = cache[origin, column] if origin >= 0 else rest[j, ~origin]


@compiled
def mirror(block: Numbers, start: int, stop: int) -> None:
    """block[start:stop, :start] = block[:start, start:stop].T."""
    for first in range(0, start, 16):
        for i in range(np.uint64(start), np.uint64(stop)):
            for j in range(np.uint64(first), np.uint64(smaller(first + 16, start))):
                block[i, j] = block[j, i]
