"""A Cholesky factor of the free terms' Hessian that follows them as they change, compiled.

Slot s of the upper triangular R holds the term members[s]. A slot that holds none (−1) is a row
and a column of the identity. The Hessian is shifted by multiples of the group sums, which a step
leaves alone, so that it is positive definite off the face as well as on it.
"""

import numpy as np

from convexsvm.arrays import Floats, Indices
from convexsvm.machine.jit import compiled, compiled_in_any_order


@compiled
def shifted_column(
    block: Floats, shifts: Floats, groups: Indices, members: Indices, term: int, into: Floats
) -> None:
    """The Hessian between a term and the `members`."""
    own = groups[term]
    for slot in range(len(members)):
        other = members[slot]
        shift = shifts[own, other] + shifts[groups[other], term]
        into[slot] = block[term, other] - shift if other >= 0 else 0.0


@compiled
def upper_hessian(
    block: Floats, shifts: Floats, groups: Indices, members: Indices, ridge: Floats, into: Floats
) -> None:
    for slot in range(len(members)):
        term, line = members[slot], into[slot, slot:]
        if term < 0:
            line[0] = 1.0
        else:
            shifted_column(block, shifts, groups, members[slot:], term, line)
            line[0] += ridge[term]


@compiled
def solve_lower(factor: Floats, sides: Floats) -> None:
    """Rᵀx = side in place, for each row of `sides`, on as many slots as those are long."""
    size = np.uint64(sides.shape[1])
    for slot in range(size):
        for side in range(len(sides)):
            sides[side, slot] = value = sides[side, slot] / factor[slot, slot]
            for other in range(slot + np.uint64(1), size):
                sides[side, other] -= value * factor[slot, other]


@compiled_in_any_order
def solve_upper(factor: Floats, side: Floats) -> None:
    """Rx = side, in place."""
    for slot in range(len(side) - 1, -1, -1):
        known = 0.0
        for other in range(np.uint64(slot + 1), np.uint64(len(side))):
            known += factor[slot, other] * side[other]
        side[slot] = (side[slot] - known) / factor[slot, slot]


@compiled
def vacate(factor: Floats, slot: int, size: int) -> None:
    """Givens rotations fold the slot's row into the later ones."""
    for later in range(slot + 1, size):
        radius = np.sqrt(factor[later, later] ** 2 + factor[slot, later] ** 2)
        cosine, sine = factor[later, later] / radius, factor[slot, later] / radius
        kept, folded = factor[later, later:size], factor[slot, later:size]
        for k in range(len(kept)):
            one, other = kept[k], folded[k]
            kept[k], folded[k] = cosine * one + sine * other, cosine * other - sine * one
    for other in range(size):
        factor[slot, other] = factor[other, slot] = 0.0
    factor[slot, slot] = 1.0
