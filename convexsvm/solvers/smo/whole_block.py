"""SMO on all the terms at once, in float64, for problems so small that the set-up is the cost.

On a well-conditioned problem it gains digits at a steady rate, and reaches the last of them sooner
than Newton's method could be started. Otherwise it stops early, and leaves a start for that.
"""

from typing import NamedTuple

import numpy as np

from convexsvm.features.tiles.base import Tiles
from convexsvm.numerics.arrays import Floats, largest
from convexsvm.solvers.box import NEGLIGIBLE, snapped
from convexsvm.solvers.budget import Budget
from convexsvm.solvers.smo.inner_loop import OPERATIONS_PER_ENTRY, hessian_block, smo
from convexsvm.solvers.smo.kernel_qp import KernelQP
from convexsvm.solvers.smo.workspace import Workspace

FEW_TERMS = 1_000
_MAX_STEPS_PER_TERM = 40


class _Stage(NamedTuple):
    """A violation relative to the targets, and the entries of K that SMO may read to reach it."""

    tolerance: float
    entries: int


# Newton's method takes about as long as reading a million entries.
_STAGES = _Stage(1e-4, 3_000_000), _Stage(1e-7, 500_000), _Stage(4e-14, 1_500_000)


def smo_on_all_terms(
    qp: KernelQP, tiles: Tiles, start: Floats, workspace: Workspace, budget: Budget
) -> Floats:
    """The optimal β, or that at the end of the first stage that SMO does not finish."""
    size, beta = len(start), start.copy()
    hessian = hessian_block(qp, tiles, workspace, np.float64)
    gradient = qp.t - hessian @ beta if beta.any() else qp.t
    unit = qp.target_size or largest(gradient) or 1.0
    gradient = gradient / unit
    for tolerance, entries in _STAGES:
        allowed = min(entries // size, _MAX_STEPS_PER_TERM * size)
        steps = smo(hessian, gradient, unit, beta, qp.lo, qp.hi, qp.starts, tolerance, allowed)
        if not budget.spend(OPERATIONS_PER_ENTRY * steps * size) or steps == allowed:
            return beta
    # A term on a bound with a multiplier of 0 is approached, but never reached.
    distance = NEGLIGIBLE * largest(beta)
    near_lo, near_hi = beta - qp.lo < distance, qp.hi - beta < distance
    return snapped(beta, qp.lo, qp.hi, near_lo & ~near_hi, near_hi & ~near_lo)
