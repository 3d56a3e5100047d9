"""The products of sparse rows that SciPy is too slow at or too inexact for, compiled."""

import numpy as np

from convexsvm.numerics.arrays import Floats, Indices
from convexsvm.numerics.machine.jit import compiled, compiled_without_allocation


@compiled
def add_outer_products(
    starts: Indices, features: Indices, values: Floats, rows: Indices, weights: Floats, into: Floats
) -> None:
    """The upper triangle of Σ weights[k]·xxᵀ over the chosen rows x of a sorted CSR matrix."""
    for k in range(len(rows)):
        last = np.uint64(starts[rows[k] + 1])
        for entry in range(np.uint64(starts[rows[k]]), last):
            feature, scaled = np.uint64(features[entry]), weights[k] * values[entry]
            for other in range(entry, last):
                into[feature, np.uint64(features[other])] += scaled * values[other]


@compiled
def add_rows(
    starts: Indices,
    features: Indices,
    values: Floats,
    weights: Floats,
    totals: Floats,
    losses: Floats,
) -> None:
    """totals += Σ weights[k]·(row k of a CSR matrix), with what the additions lose in `losses`."""
    for row in range(len(weights)):
        if weights[row]:
            for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
                feature = np.uint64(features[entry])
                term, before = weights[row] * values[entry], totals[feature]
                totals[feature] = after = before + term
                added = after - before
                losses[feature] += (before - (after - added)) + (term - added)


@compiled_without_allocation
def row_times(starts: Indices, features: Indices, values: Floats, row: int, w: Floats) -> float:
    """x·w for one row x of a CSR matrix. Two running sums are quicker than vector instructions."""
    entry, last, one = np.uint64(starts[row]), np.uint64(starts[row + 1]), np.uint64(1)
    even = odd = 0.0
    while entry + one < last:
        even += values[entry] * w[np.uint64(features[entry])]
        odd += values[entry + one] * w[np.uint64(features[entry + one])]
        entry += one + one
    if entry < last:
        even += values[entry] * w[np.uint64(features[entry])]
    return even + odd


@compiled_without_allocation
def add_row(
    starts: Indices, features: Indices, values: Floats, row: int, factor: float, w: Floats
) -> None:
    """w += factor·x for one row x of a CSR matrix."""
    for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
        w[np.uint64(features[entry])] += factor * values[entry]
