"""The compiled loops of `FreeFactor`, on an upper triangular R in float32 or float64."""

import numpy as np

from convexsvm.numerics.arrays import Floats, Indices, Numbers
from convexsvm.numerics.machine.jit import compiled, compiled_in_any_order


@compiled
def shift_upper(matrix: Numbers, shifts: Floats, groups: Indices, scales: Floats) -> None:
    """Mᵢⱼ ← (Mᵢⱼ − shifts[groups[i], j] − shifts[groups[j], i])·scalesᵢ·scalesⱼ, for j ≥ i."""
    for i in range(len(groups)):
        own, first, last = groups[i], shifts[0, i], shifts[-1, i]
        for j in range(np.uint64(i), np.uint64(len(groups))):
            shift = shifts[own, j] + (last if groups[j] else first)
            matrix[i, j] = (matrix[i, j] - shift) * (scales[i] * scales[j])


@compiled
def solve_lower(factor: Numbers, sides: Numbers) -> None:
    """Solve Rᵀx = side in place for each row of `sides`, with the leading block of R."""
    size = np.uint64(sides.shape[1])
    for slot in range(size):
        for side in range(len(sides)):
            sides[side, slot] = value = sides[side, slot] / factor[slot, slot]
            for other in range(slot + np.uint64(1), size):
                sides[side, other] -= value * factor[slot, other]


@compiled_in_any_order
def solve_upper(factor: Numbers, side: Numbers) -> None:
    """Solve Rx = side in place, with the leading block of R."""
    for slot in range(len(side) - 1, -1, -1):
        known = side.dtype.type(0)
        for other in range(np.uint64(slot + 1), np.uint64(len(side))):
            known += factor[slot, other] * side[other]
        side[slot] = (side[slot] - known) / factor[slot, slot]


@compiled
def remove_slot(factor: Numbers, slot: int, size: int) -> None:
    """Make the slot a row and a column of the identity, by Givens rotations with the later rows."""
    for later in range(slot + 1, size):
        radius = np.hypot(factor[later, later], factor[slot, later])
        cosine, sine = factor[later, later] / radius, factor[slot, later] / radius
        kept, folded = factor[later, later:size], factor[slot, later:size]
        for k in range(len(kept)):
            one, other = kept[k], folded[k]
            kept[k], folded[k] = cosine * one + sine * other, cosine * other - sine * one
    for other in range(size):
        factor[slot, other] = factor[other, slot] = 0
    factor[slot, slot] = 1
