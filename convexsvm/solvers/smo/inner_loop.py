"""Sequential minimal optimisation on a block of the kernel matrix, compiled.

Each step takes the term i that can rise and has the largest gradient, pairs it with the term j of
its group that gains most by a second-order estimate, and maximises D over that pair.

The searches have no branch, so that they vectorise. A term that cannot move is masked by adding a
huge negative number, and an arg-max is the maximum of integers that hold a float32 in their high
bits and the position in their low bits.
"""

import numpy as np

from convexsvm.features.tiles.base import FloatType, Tiles
from convexsvm.numerics.arrays import Floats, Indices, Number, Numbers
from convexsvm.numerics.machine.jit import compiled, compiled_helper
from convexsvm.numerics.machine.scalars import from_bits, larger, smaller, to_bits
from convexsvm.solvers.progress import Progress
from convexsvm.solvers.smo.kernel_qp import KernelQP
from convexsvm.solvers.smo.workspace import Workspace

_POSITION_BITS = 2**14 - 1
MAX_TERMS = _POSITION_BITS + 1
OPERATIONS_PER_ENTRY = 10.0  # what a step costs the budget, for each term of the block
_MASKED = -1e30
_MIN_CURVATURE = 1e-12  # relative to the largest entry


def hessian_block(qp: KernelQP, tiles: Tiles, workspace: Workspace, dtype: FloatType) -> Numbers:
    """K + diag(d) on the terms of the QP, in the workspace."""
    size = len(qp.t)
    block = workspace.square(size, dtype)
    tiles.fill_square(qp.sites, block)
    block.ravel()[:: size + 1] += qp.d
    return block


def reported_smo(
    hessian: Numbers,
    gradient: Numbers,
    unit: float,
    beta: Floats,
    qp: KernelQP,
    tolerance: float,
    max_steps: int,
    progress: Progress,
) -> int:
    """`smo` on this QP. It pauses to report β wherever a convergence curve wants a point."""
    taken, terms = 0, (qp.lo, qp.hi, qp.starts)
    state = np.zeros(max(len(qp.starts) - 1, 1), gradient.dtype), np.zeros(1, np.intp)
    while taken < max_steps:
        allowed = min(max_steps - taken, progress.until_next_report)
        steps = smo(hessian, gradient, unit, beta, *terms, *state, tolerance, allowed)
        taken += steps
        progress.report(beta, iterations=steps)
        if steps < allowed:
            break
    return taken


@compiled_helper
def _sort_key(value: Number, position: Number) -> Number:
    """An int32 that sorts as the value does, and has the position in its low bits."""
    bits = to_bits(np.float32(value))
    in_order = np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF))  # negative floats count backwards
    return np.int32((in_order & ~_POSITION_BITS) | position)


@compiled
def smo(
    hessian: Numbers,
    gradient: Numbers,
    unit: float,
    beta: Floats,
    lo: Floats,
    hi: Floats,
    starts: Indices,
    intercepts: Numbers,
    turns: Indices,
    tolerance: float,
    max_steps: int,
) -> int:
    """Improve `beta` and update `gradient`, both in place, and return the number of steps taken.

    `hessian` is K + diag(d). The gradient and the tolerance are in multiples of `unit`. Group g is
    the terms from starts[g] to starts[g + 1], and the groups take turns. With no groups, a step
    moves a single term. The groups' `intercepts` and the count in `turns` start at 0. They are
    updated too, so that a second call goes on exactly as a longer first one would.
    """
    real, size, groups = gradient.dtype.type, len(beta), len(starts) - 1
    # Each mask is 0 where the term can move that way. A product sets it without a branch.
    rise_mask, fall_mask = np.empty(size, gradient.dtype), np.empty(size, gradient.dtype)
    diagonal, scale = np.empty(size, gradient.dtype), real(0)
    for k in range(size):
        rise_mask[k], fall_mask[k] = _MASKED * (beta[k] >= hi[k]), _MASKED * (beta[k] <= lo[k])
        diagonal[k] = hessian[k, k]
        scale = larger(larger(scale, abs(hessian[k, k])), abs(hessian[0, k]))
    scale = scale if scale > 0 else real(1)
    zero, floor, lowest_key = real(0), real(_MIN_CURVATURE * scale), np.int32(-(2**31))
    optimal_groups, steps, turn = 0, 0, turns[0]

    while optimal_groups < len(intercepts) and steps < max_steps:
        # Choose i and j. `worst` holds the bits of the largest violation.
        group, turn = turn % len(intercepts), turn + 1
        worst, best = np.int32(0), lowest_key
        if groups:
            first, last = np.uint64(starts[group]), np.uint64(starts[group + 1])
            intercept, top = intercepts[group], lowest_key
            for k in range(first, last):  # a key has few bits, so the intercept is taken off
                top = larger(top, _sort_key(gradient[k] - intercept + rise_mask[k], k))
            i = top & _POSITION_BITS
            highest, own = gradient[i] + rise_mask[i], diagonal[i]
            for k in range(first, last):
                slope = larger(highest - gradient[k] + fall_mask[k], zero)
                curvature = larger(own + diagonal[k] - hessian[i, k] - hessian[i, k], floor)
                worst = larger(worst, to_bits(np.float32(slope)))
                best = larger(best, _sort_key(slope * slope * scale / curvature, k))
        else:
            for k in range(np.uint64(size)):
                slope = larger(larger(gradient[k] + rise_mask[k], fall_mask[k] - gradient[k]), zero)
                worst = larger(worst, to_bits(np.float32(slope)))
                best = larger(
                    best, _sort_key(slope * slope * scale / larger(diagonal[k], floor), k)
                )
            i = best & _POSITION_BITS
        j = best & _POSITION_BITS
        if not from_bits(np.int32(worst)) > tolerance:
            optimal_groups += 1
            continue
        optimal_groups, steps = 0, steps + 1

        # Go to the maximum along that direction, or to a bound, and update the gradient.
        if groups:
            curvature = larger(diagonal[i] + diagonal[j] - hessian[i, j] - hessian[i, j], floor)
            rise, fall = hi[i] - beta[i], beta[j] - lo[j]
            change = smaller(smaller(unit * (gradient[i] - gradient[j]) / curvature, rise), fall)
            beta[i] = hi[i] if change == rise else smaller(beta[i] + change, hi[i])
            beta[j] = lo[j] if change == fall else larger(beta[j] - change, lo[j])
            step = real(change / unit)
            for k in range(size):
                gradient[k] -= step * (hessian[i, k] - hessian[j, k])
            intercepts[group] = gradient[i]
        else:
            moved = smaller(
                larger(beta[i] + unit * gradient[i] / larger(diagonal[i], floor), lo[i]), hi[i]
            )
            step, beta[i] = real((moved - beta[i]) / unit), moved
            for k in range(size):
                gradient[k] -= step * hessian[i, k]
        for m in (i, j):
            rise_mask[m], fall_mask[m] = _MASKED * (beta[m] >= hi[m]), _MASKED * (beta[m] <= lo[m])
    turns[0] = turn
    return steps
