"""Sequential minimal optimisation on a block of the kernel matrix, compiled.

Each step moves the pair of terms, in one group, that gains most by a second-order estimate. The
searches have no branch, so that they vectorise: an arg-max is the maximum of whole numbers, which
hold a float32 in their high bits and the position in their low ones.
"""

import numpy as np

from convexsvm.numerics.arrays import Floats, Indices, Number, Numbers
from convexsvm.numerics.machine.jit import compiled

_POSITION = 2**14 - 1
MOST_TERMS = _POSITION + 1
_BARRED = -1e30  # added to the pull of a term that has no room to follow it
_FLAT = 1e-12  # the least curvature, relative to the largest


@compiled
def _ranked(value: Number, position: Number) -> Number:
    bits = np.float32(value).view(np.int32)
    in_order = np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF))  # negative floats count backwards
    return np.int32((in_order & ~_POSITION) | position)


@compiled
def smo(
    block: Numbers,
    pull: Numbers,
    unit: float,
    beta: Floats,
    lo: Floats,
    hi: Floats,
    starts: Indices,
    tolerance: float,
    most_steps: int,
) -> int:
    """Improve `beta` and update `pull`, in place, and give the number of steps taken.

    `block` is K + diag(d), and `pull` is t − f − dβ in multiples of `unit`, as is the tolerance.
    Group g is the terms from starts[g] to starts[g + 1]. With no groups,
    terms move singly.
    """
    real, size, groups = pull.dtype.type, len(beta), len(starts) - 1
    rising, falling = np.empty_like(pull), np.empty_like(pull)
    diagonal, scale = np.empty_like(pull), real(0)
    for k in range(size):
        rising[k], falling[k] = _BARRED * (beta[k] >= hi[k]), _BARRED * (beta[k] <= lo[k])
        diagonal[k] = block[k, k]
        scale = max(scale, abs(block[k, k]), abs(block[0, k]))
    scale = scale if scale > 0 else real(1)
    zero, flat, lowest = real(0), real(_FLAT * scale), np.int32(-(2**31))
    centres = np.zeros(max(groups, 1), pull.dtype)
    settled = steps = turn = 0

    while settled < len(centres) and steps < most_steps:
        group, turn = turn % len(centres), turn + 1
        worst, best = np.int32(0), lowest
        if groups:
            first, last = np.uint64(starts[group]), np.uint64(starts[group + 1])
            centre, top = centres[group], lowest
            for k in range(first, last):
                top = max(top, _ranked(pull[k] - centre + rising[k], k))
            i = top & _POSITION
            highest, own = pull[i] + rising[i], diagonal[i]
            for k in range(first, last):
                excess = max(highest - pull[k] + falling[k], zero)
                curvature = max(own + diagonal[k] - block[i, k] - block[i, k], flat)
                worst = max(worst, np.float32(excess).view(np.int32))
                best = max(best, _ranked(excess * excess * scale / curvature, k))
        else:
            for k in range(size):
                excess = max(max(pull[k] + rising[k], falling[k] - pull[k]), zero)
                worst = max(worst, np.float32(excess).view(np.int32))
                best = max(best, _ranked(excess * excess * scale / max(diagonal[k], flat), k))
            i = best & _POSITION
        j = best & _POSITION
        if not np.int32(worst).view(np.float32) > tolerance:
            settled += 1
            continue
        settled, steps = 0, steps + 1

        if groups:
            curvature = max(diagonal[i] + diagonal[j] - block[i, j] - block[i, j], flat)
            rise, fall = hi[i] - beta[i], beta[j] - lo[j]
            change = min(unit * (pull[i] - pull[j]) / curvature, rise, fall)
            beta[i] = hi[i] if change == rise else min(beta[i] + change, hi[i])
            beta[j] = lo[j] if change == fall else max(beta[j] - change, lo[j])
            step = real(change / unit)
            for k in range(size):
                pull[k] -= step * (block[i, k] - block[j, k])
            centres[group] = pull[i]
        else:
            moved = min(max(beta[i] + unit * pull[i] / max(diagonal[i], flat), lo[i]), hi[i])
            step, beta[i] = real((moved - beta[i]) / unit), moved
            for k in range(size):
                pull[k] -= step * block[i, k]
        for m in (i, j):
            rising[m], falling[m] = _BARRED * (beta[m] >= hi[m]), _BARRED * (beta[m] <= lo[m])
    return steps
