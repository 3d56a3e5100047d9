"""The compiled loops that compute a tile of K, laid out as `block_loops.py` describes."""

from collections.abc import Callable
from functools import cache
from math import factorial, log
from typing import TypeAlias

import numpy as np
from numba import types
from numba.extending import overload

from convexsvm.features.tiles.block_loops import add_columns, add_compensated
from convexsvm.numerics.arrays import Floats, Indices, Number, Numbers
from convexsvm.numerics.machine.jit import compiled, compiled_helper
from convexsvm.numerics.machine.scalars import from_bits, smaller, to_bits

CSR: TypeAlias = tuple[Indices, Indices, Numbers]  # the indptr, indices and data of a matrix

# How the arguments of a kernel are found, and what is done with its values.
ABSOLUTE_DIFFERENCES, SQUARED_DIFFERENCES, PRODUCTS, WIDE_PRODUCTS, SPARSE_PRODUCTS = range(5)
STORE, ADD, ADD_COMPENSATED = range(3)

_LEAST_EXPONENT = -708.0  # below it the exponential is taken as 0


def _exponential(x: Number, less: Number) -> Number:
    """eˣ − less, for x up to about 0. Unlike the C library's, it vectorises."""
    raise NotImplementedError("It exists only in compiled code.")


@overload(_exponential, jit_options={"fastmath": {"contract"}, "forceinline": True})  # type: ignore[untyped-decorator]
def _exponential_for(x: Number, less: Number) -> Callable[[Number, Number], Number]:
    """The code of `_exponential` for these arguments' Numba types.

    eˣ = 2ᵏ(1 + p(r)) with r = x − k ln 2, where p is the Taylor polynomial of eʳ − 1. Its odd and
    even terms are summed apart, by Horner's rule in r².
    """
    single = x == types.float32
    real: Callable[[Number], Number] = np.float32 if single else np.float64
    integer: Callable[[Number], Number] = np.int32 if single else np.int64
    digits, bias, degree = (23, 127, 7) if single else (52, 1023, 13)
    least = real(-60.0 if single else _LEAST_EXPONENT)
    # Adding this rounds to an integer k, and leaves k + bias in the last bits.
    shifter = real(1.5 * 2.0**digits + bias)
    # ln 2 is split into a head, whose multiples are exact, and a tail.
    per_ln2, ln2_head = real(1 / log(2)), real(355 / 512)
    ln2_tail = real(-2.1219444005469058277e-4)
    odd = tuple(real(1 / factorial(k)) for k in range(degree, 2, -2))
    even = tuple(real(1 / factorial(k)) for k in range(degree - 1, 1, -2))

    def exponential(x: Number, less: Number) -> Number:
        shifted = real(x * per_ln2 + shifter)
        k = shifted - shifter
        r = x - k * ln2_head - k * ln2_tail
        square, odds, evens = r * r, odd[0], even[0]
        for place in range(1, len(odd)):
            odds, evens = odds * square + odd[place], evens * square + even[place]
        power = from_bits(integer(to_bits(shifted) << digits))
        value = power * (r + square * (evens + r * odds)) + (power - less)
        return -less if x < least else value

    return exponential


@cache
def kernel_loop(method: int, *, is_polynomial: bool, compensates: bool) -> Callable[..., None]:
    """`kernel_block` for one kind of kernel. Numba does not compile the branches for the others.

    It can do the task ADD_COMPENSATED only if it `compensates`.
    """

    def kernel_block(
        task: int,
        points: Numbers,
        csr: CSR,
        scales: Numbers,
        squares: Numbers,
        constants: Numbers,
        degree: int,
        rounding: Floats,
        floor: float,
        rows: Indices,
        columns: Indices,
        column_points: Numbers,
        tile_columns: int,
        weights: Numbers,
        sums: Floats,
        slots: Indices,
        start: int,
        block: Numbers,
    ) -> None:
        """Compute K[rows, columns], `tile_columns` columns at a time, and do the task with each.

            aᵢⱼ = constants[0]·scalesᵢ·scalesⱼ·eᵢⱼ − squaresᵢ − squaresⱼ
            Kᵢⱼ = aᵢⱼ^degree, or with the degree 0, exp(aᵢⱼ) − constants[1]

        The `method` says whether eᵢⱼ is a distance or an inner product, and whether it is of the
        dense `points` or of the sparse `csr`. `column_points` is points[columns]. The tasks are:

        - STORE puts column j in block[slots[j]], from `start` on.
        - ADD puts K @ weights in sums[0].
        - ADD_COMPENSATED adds K @ weights to the `sums`, as the function `add_compensated` does.
        """
        size, real, less = len(rows), points.dtype, constants[1]
        if method == SPARSE_PRODUCTS:
            places = np.zeros(points.shape[1], np.int32)
            row_points = _densified(csr, rows, places)
        elif method == WIDE_PRODUCTS:
            row_points = _gathered(points, rows)
        else:
            row_points = np.empty((points.shape[1], size), real)
            _transpose(points, rows, row_points)
        row_scales, row_squares = np.empty(size, real), np.empty(size, real)
        row_rounding, total = np.empty(size, rounding.dtype), np.empty(size, real)
        for i in range(size):
            row = rows[i]
            row_scales[i], row_squares[i] = scales[row], squares[row]
            row_rounding[i], total[i] = rounding[row], 0
        whole_tile, bases = np.empty((tile_columns, size), real), np.empty(size, real)
        in_turn = np.empty(tile_columns, columns.dtype)
        errors = np.empty(tile_columns, rounding.dtype)

        for first in range(0, len(columns), tile_columns):
            last = smaller(first + tile_columns, len(columns))
            tile, chosen = whole_tile[: last - first], columns[first:last]
            if method == PRODUCTS:
                np.dot(column_points[first:last], row_points, tile)
            elif method == WIDE_PRODUCTS:
                np.dot(column_points[first:last], row_points.T, tile)
            elif method == SPARSE_PRODUCTS:
                _sparse_products(csr, chosen, places, row_points, tile)
            else:
                _distances(
                    column_points[first:last], row_points, method == SQUARED_DIFFERENCES, tile
                )

            for j in range(len(tile)):
                scale, square = constants[0] * scales[chosen[j]], squares[chosen[j]]
                in_turn[j], errors[j] = j, rounding[chosen[j]]
                if is_polynomial:
                    for i in range(len(rows)):
                        tile[j, i] = scale * row_scales[i] * tile[j, i] - (row_squares[i] + square)
                    _raise(tile[j], degree, bases)
                else:
                    for i in range(len(rows)):
                        exponent = scale * row_scales[i] * tile[j, i] - (row_squares[i] + square)
                        tile[j, i] = _exponential(exponent, less)

            if task == ADD:
                add_columns(tile, in_turn, np.intp(0), weights[first:last], total)
            elif compensates and task == ADD_COMPENSATED:
                add_compensated(
                    tile,
                    in_turn,
                    np.intp(0),
                    weights[first:last],
                    errors,
                    row_rounding,
                    floor,
                    sums,
                )
            else:
                for j in range(len(tile)):
                    column = block[slots[first + j], start:]
                    for i in range(len(rows)):
                        column[i] = tile[j, i]
        if task == ADD:
            for i in range(len(rows)):
                sums[0, i] = total[i]

    # The name is that of its file in the cache, and of its machine code.
    kernel_block.__qualname__ = f"kernel_block_{method}_{is_polynomial}_{compensates}"
    return compiled(kernel_block)


@compiled_helper
def _raise(values: Numbers, degree: int, bases: Numbers) -> None:
    """Raise the values to the `degree` in place, by squaring. `bases` is memory to work in."""
    for i in range(len(values)):
        bases[i] = values[i]
    bit = 1
    while 2 * bit <= degree:
        bit *= 2
    while bit > 1:
        bit //= 2
        is_set = degree & bit
        for i in range(len(values)):
            square = values[i] * values[i]
            values[i] = square * bases[i] if is_set else square


@compiled_helper
def _gathered(points: Numbers, rows: Indices) -> Numbers:
    """points[rows], as a view if the rows are consecutive."""
    in_order = 0
    for i in range(len(rows)):
        in_order += rows[i] == rows[0] + i  # with no branch, so that it vectorises
    if in_order == len(rows):
        return points[rows[0] : rows[0] + len(rows)]
    result = np.empty((len(rows), points.shape[1]), points.dtype)
    for i in range(len(rows)):
        row = rows[i]
        for k in range(points.shape[1]):
            result[i, k] = points[row, k]
    return result


@compiled_helper
def _transpose(points: Numbers, rows: Indices, into: Numbers) -> None:
    """into = points[rows].T."""
    for first in range(0, points.shape[1], 8):  # 8 numbers fill a cache line
        for i in range(len(rows)):
            for k in range(first, smaller(first + 8, points.shape[1])):
                into[k, i] = points[rows[i], k]


@compiled_helper
def _distances(points: Numbers, row_points: Numbers, squared: bool, tile: Numbers) -> None:
    """tile[j, i] = the distance from points[j] to row_points[:, i], four features at a time."""
    for j in range(len(tile)):
        for i in range(tile.shape[1]):
            tile[j, i] = 0
        for k in range(0, len(row_points), 4):
            p, q, r, s = points[j, k], points[j, k + 1], points[j, k + 2], points[j, k + 3]
            if squared:
                for i in range(tile.shape[1]):
                    a, b = row_points[k, i] - p, row_points[k + 1, i] - q
                    c, d = row_points[k + 2, i] - r, row_points[k + 3, i] - s
                    tile[j, i] += a * a + b * b + c * c + d * d
            else:
                for i in range(tile.shape[1]):
                    pair = abs(row_points[k, i] - p) + abs(row_points[k + 1, i] - q)
                    tile[j, i] += (
                        pair + abs(row_points[k + 2, i] - r) + abs(row_points[k + 3, i] - s)
                    )


@compiled_helper
def _densified(csr: CSR, rows: Indices, places: Numbers) -> Numbers:
    """The transpose of these sparse rows, dense on the features that they use.

    It fills in `places`, so that feature k is row places[k]. Row 0 is all zero, for the others.
    """
    starts, features, values = csr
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


@compiled_helper
def _sparse_products(
    csr: CSR,
    columns: Indices,
    places: Numbers,
    row_points: Numbers,
    tile: Numbers,
) -> None:
    """tile[j, i] = the sparse row columns[j] times row_points[:, i], which `_densified` made."""
    starts, features, values = csr
    common, weights = (
        np.empty(len(row_points) + 4, np.uint64),
        np.empty(len(row_points) + 4, values.dtype),
    )
    for j in range(len(columns)):
        count = 0  # of the features that both use, which are collected with no branch
        for entry in range(starts[columns[j]], starts[columns[j] + 1]):
            common[count], weights[count] = places[features[entry]], values[entry]
            count += common[count] > 0
        for spare in range(count, count + 3):  # the sum takes four at a time
            common[spare], weights[spare] = 0, 0
        for i in range(tile.shape[1]):
            tile[j, i] = 0
        for k in range(0, count, 4):
            p, q, r, s = common[k], common[k + 1], common[k + 2], common[k + 3]
            a, b, c, d = weights[k], weights[k + 1], weights[k + 2], weights[k + 3]
            for i in range(tile.shape[1]):
                tile[j, i] += (
                    a * row_points[p, i]
                    + b * row_points[q, i]
                    + c * row_points[r, i]
                    + d * row_points[s, i]
                )
