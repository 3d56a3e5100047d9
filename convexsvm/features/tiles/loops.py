"""The compiled loops over a tile, whose entry [j, i] belongs to column j and row i of K.

Each inner loop runs along i, so that it vectorises without any sum being reordered.
"""

from math import factorial, log
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from convexsvm.numerics.arrays import Floats, Indices, Number, Numbers
from convexsvm.numerics.machine.jit import compiled

# How the exponents of a radial kernel are found, and what is done with its values.
ABSOLUTE_DIFFERENCES, SQUARED_DIFFERENCES, PRODUCTS, WIDE_PRODUCTS, SPARSE_PRODUCTS = range(5)
STORE, ADD, ENCLOSE = range(3)

_LEAST_EXPONENT = -708.0  # below it the exponential is taken as 0


def _exponential(x: Number, less: Number) -> Number:
    """eˣ − less, for x up to about 0. Unlike the C library's, it vectorises."""
    raise NotImplementedError("It exists only in compiled code.")


@overload(_exponential, jit_options={"fastmath": {"contract"}, "forceinline": True})  # type: ignore[untyped-decorator]
def _exponential_for(x: Any, less: Any) -> Any:
    """eˣ = 2ᵏ(1 + p(r)) with r = x − k ln 2, where p is the Taylor polynomial of eʳ − 1."""
    single = x == types.float32
    real: Any = np.float32 if single else np.float64
    whole: Any = np.int32 if single else np.int64
    digits, bias, degree = (23, 127, 7) if single else (52, 1023, 13)
    least = real(-60.0 if single else _LEAST_EXPONENT)
    # Adding this rounds to a whole number k, and leaves k + bias in the last bits.
    shifter = real(1.5 * 2.0**digits + bias)
    per_ln2, ln2_head = real(1 / log(2)), real(355 / 512)
    ln2_tail = real(-2.1219444005469058277e-4)
    odd = tuple(real(1 / factorial(k)) for k in range(degree, 2, -2))
    even = tuple(real(1 / factorial(k)) for k in range(degree - 1, 1, -2))

    def exponential(x: Any, less: Any) -> Any:
        shifted = real(x * per_ln2 + shifter)
        k = shifted - shifter
        r = x - k * ln2_head - k * ln2_tail
        square, odds, evens = r * r, odd[0], even[0]
        for place in range(1, len(odd)):
            odds, evens = odds * square + odd[place], evens * square + even[place]
        power = whole(shifted.view(whole) << digits).view(real)
        value = power * (r + square * (evens + r * odds)) + (power - less)
        return -less if x < least else value

    return exponential


@compiled
def radial_rows(
    task: int,
    method: int,
    points: Numbers,
    stored: tuple[Indices, Indices, Numbers],
    scales: Numbers,
    squares: Numbers,
    factors: Numbers,
    rounding: Floats,
    floor: float,
    rows: Indices,
    columns: Indices,
    column_points: Numbers,
    height: int,
    weights: Numbers,
    sums: Floats,
    slots: Indices,
    start: int,
    block: Numbers,
) -> None:
    """Do the task with exp(factors[0]·scalesᵢ·scalesⱼ·entry − squaresᵢ − squaresⱼ) − factors[1].

    The entries are distances or inner products, of the `points` or the `stored` CSR matrix, and
    are found `height` columns at a time. ADD and ENCLOSE are `add_lines` and `enclose_lines`.
    STORE puts column j in block[slots[j]], from `start` on.
    """
    places = np.zeros(points.shape[1] if method == SPARSE_PRODUCTS else 0, np.int32)
    if method == SPARSE_PRODUCTS:
        own = _spread_out(stored, rows, places)
    elif method == WIDE_PRODUCTS:
        own = _gathered(points, rows)
    else:
        own = _transposed(points, rows)
    row_scales, row_squares = _taken(scales, rows), _taken(squares, rows)
    row_rounding, less = _taken(rounding, rows), factors[1]
    total = np.zeros(len(rows), points.dtype)
    whole_tile = np.empty((height, len(rows)), points.dtype)
    lines = np.arange(height)

    for first in range(0, len(columns), height):
        last = min(first + height, len(columns))
        tile, chosen = whole_tile[: last - first], columns[first:last]
        if method == PRODUCTS:
            np.dot(column_points[first:last], own, tile)
        elif method == WIDE_PRODUCTS:
            np.dot(column_points[first:last], own.T, tile)
        elif method == SPARSE_PRODUCTS:
            _sparse_products(stored, chosen, places, own, tile)
        else:
            _distances(column_points[first:last], own, method == SQUARED_DIFFERENCES, tile)

        for j in range(len(tile)):
            scale, square = factors[0] * scales[chosen[j]], squares[chosen[j]]
            for i in range(len(rows)):
                exponent = scale * row_scales[i] * tile[j, i] - (row_squares[i] + square)
                tile[j, i] = _exponential(exponent, less)

        if task == ADD:
            add_lines(tile, lines, 0, weights[first:last], total)
        elif task == ENCLOSE:
            both = _taken(rounding, chosen), row_rounding
            enclose_lines(tile, lines, 0, weights[first:last], both[0], both[1], floor, sums)
        else:
            for j in range(len(tile)):
                line = block[slots[first + j], start:]
                for i in range(len(rows)):
                    line[i] = tile[j, i]
    if task == ADD:
        for i in range(len(rows)):
            sums[0, i] = total[i]


@compiled
def add_lines(block: Numbers, slots: Indices, start: int, weights: Numbers, total: Numbers) -> None:
    """total += Σⱼ weights[j]·block[slots[j], start:]."""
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
def enclose_lines(
    block: Numbers,
    slots: Indices,
    start: int,
    weights: Numbers,
    column_rounding: Floats,
    row_rounding: Floats,
    floor: float,
    sums: Floats,
) -> None:
    """As `add_lines`, into sums[0], with what each addition rounds away in sums[1] (Knuth).

    The product of the factors' first 26 bits is exact, and the small rest goes into sums[1] too.
    Entry [j, i] errs by column_rounding[j] + row_rounding[i] roundoffs of its size plus `floor`.
    The squares of the terms' errors go into sums[2], and the terms' sizes into sums[3].
    """
    first, totals, losses, spreads, sizes = np.uint64(start), sums[0], sums[1], sums[2], sums[3]
    for j in range(len(weights)):
        slot, weight, rounding = slots[j], weights[j], column_rounding[j]
        least, leading_weight = abs(weight) * floor, _leading(weight)
        for i in range(np.uint64(len(totals))):
            entry = block[slot, first + i]
            leading = _leading(entry)
            term, before = leading_weight * leading, totals[i]
            rest = leading_weight * (entry - leading) + (weight - leading_weight) * entry
            totals[i] = after = before + term
            added = after - before
            losses[i] += (before - (after - added)) + (term - added) + rest
            error = (abs(term) + least) * (rounding + row_rounding[i])
            spreads[i] += error * error
            sizes[i] += abs(term)


@compiled
def _leading(number: Number) -> Number:
    """Its first 26 bits."""
    return np.int64(np.float64(number).view(np.int64) & -(2**27)).view(np.float64)


@compiled
def pick(block: Numbers, lines: Indices, places: Indices, into: Numbers, slots: Indices) -> None:
    """into[slots] = block[np.ix_(lines, places)]."""
    for j in range(len(lines)):
        line, slot = lines[j], slots[j]
        for i in range(len(places)):
            into[slot, i] = block[line, np.uint64(places[i])]


@compiled
def join(
    block: Numbers, lines: Indices, places: Indices, rest: Numbers, into: Numbers, slots: Indices
) -> None:
    """into[slots[j], i] = block[lines[i], places[j]], or rest[j, ~lines[i]] if lines[i] < 0."""
    for first in range(0, len(lines), 32):  # few enough lines to stay in the processor's cache
        for j in range(len(places)):
            slot, place = slots[j], places[j]
            for i in range(first, min(first + 32, len(lines))):
                into[slot, i] = block[lines[i], place] if lines[i] >= 0 else rest[j, ~lines[i]]


@compiled
def mirror(block: Numbers, start: int, stop: int) -> None:
    """block[start:stop, :start] = block[:start, start:stop].T."""
    for first in range(0, start, 16):
        for i in range(np.uint64(start), np.uint64(stop)):
            for j in range(np.uint64(first), np.uint64(min(first + 16, start))):
                block[i, j] = block[j, i]


@compiled
def _taken(values: Numbers, rows: Indices) -> Numbers:
    result = np.empty(len(rows), values.dtype)
    for i in range(len(rows)):
        result[i] = values[rows[i]]
    return result


@compiled
def _gathered(points: Numbers, rows: Indices) -> Numbers:
    in_order = 0
    for i in range(len(rows)):
        in_order += rows[i] == rows[0] + i
    if in_order == len(rows):
        return points[rows[0] : rows[0] + len(rows)]
    result = np.empty((len(rows), points.shape[1]), points.dtype)
    for i in range(len(rows)):
        row = rows[i]
        for k in range(points.shape[1]):
            result[i, k] = points[row, k]
    return result


@compiled
def _transposed(points: Numbers, rows: Indices) -> Numbers:
    result = np.empty((points.shape[1], len(rows)), points.dtype)
    for first in range(0, points.shape[1], 8):  # what one line of the processor's cache holds
        for i in range(len(rows)):
            for k in range(first, min(first + 8, points.shape[1])):
                result[k, i] = points[rows[i], k]
    return result


@compiled
def _distances(points: Numbers, own: Numbers, squared: bool, tile: Numbers) -> None:
    """Four features at a time, of which there is a whole number."""
    for j in range(len(tile)):
        for i in range(tile.shape[1]):
            tile[j, i] = 0
        for k in range(0, len(own), 4):
            p, q, r, s = points[j, k], points[j, k + 1], points[j, k + 2], points[j, k + 3]
            if squared:
                for i in range(tile.shape[1]):
                    a, b = own[k, i] - p, own[k + 1, i] - q
                    c, d = own[k + 2, i] - r, own[k + 3, i] - s
                    tile[j, i] += a * a + b * b + c * c + d * d
            else:
                for i in range(tile.shape[1]):
                    pair = abs(own[k, i] - p) + abs(own[k + 1, i] - q)
                    tile[j, i] += pair + abs(own[k + 2, i] - r) + abs(own[k + 3, i] - s)


@compiled
def _spread_out(
    stored: tuple[Indices, Indices, Numbers], rows: Indices, places: Numbers
) -> Numbers:
    """The rows' transpose, dense in the features that they use: feature k is in line places[k].

    Line 0 is all zero, and stands for the others.
    """
    starts, features, values = stored
    used = 0
    for row in rows:
        for entry in range(starts[row], starts[row + 1]):
            if places[features[entry]] == 0:
                used += 1
                places[features[entry]] = used
    result = np.zeros((used + 1, len(rows)), values.dtype)
    for i in range(len(rows)):
        for entry in range(starts[rows[i]], starts[rows[i] + 1]):
            result[places[features[entry]], i] = values[entry]
    return result


@compiled
def _sparse_products(
    stored: tuple[Indices, Indices, Numbers],
    columns: Indices,
    places: Numbers,
    own: Numbers,
    tile: Numbers,
) -> None:
    starts, features, values = stored
    lines, weights = np.empty(len(own) + 4, np.uint64), np.empty(len(own) + 4, values.dtype)
    for j in range(len(columns)):
        shared = 0
        for entry in range(starts[columns[j]], starts[columns[j] + 1]):
            lines[shared], weights[shared] = places[features[entry]], values[entry]
            shared += lines[shared] > 0
        for spare in range(shared, shared + 3):
            lines[spare], weights[spare] = 0, 0
        for i in range(tile.shape[1]):
            tile[j, i] = 0
        for k in range(0, shared, 4):
            p, q, r, s = lines[k], lines[k + 1], lines[k + 2], lines[k + 3]
            a, b, c, d = weights[k], weights[k + 1], weights[k + 2], weights[k + 3]
            for i in range(tile.shape[1]):
                tile[j, i] += a * own[p, i] + b * own[q, i] + c * own[r, i] + d * own[s, i]
