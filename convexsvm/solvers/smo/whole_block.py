"""SMO on all the terms at once, in float64, where they are so few that the set-up is the cost.

On a well-conditioned problem it gains digits at a steady rate, and reaches the last of them sooner
than Newton's method could be started. Otherwise it stops early, and leaves a start for that.
"""

import numpy as np

from convexsvm.features.tiles.base import Tiles
from convexsvm.numerics.arrays import Floats, largest
from convexsvm.solvers.budget import Budget
from convexsvm.solvers.smo.inner_loop import smo
from convexsvm.solvers.smo.merged_terms import Terms
from convexsvm.solvers.smo.workspace import Workspace

FEW_TERMS = 1_000

# Each stage's violation, relative to the targets, and the entries of the block that it may read.
# Newton's method takes about as long as reading a million.
_STAGES = (1e-4, 3_000_000), (1e-7, 500_000), (4e-14, 1_500_000)
_NEGLIGIBLE = 1e-11  # relative to the largest coefficient


def improved_at_once(
    terms: Terms, tiles: Tiles, start: Floats, workspace: Workspace, budget: Budget
) -> Floats:
    size, beta = len(start), start.copy()
    block = workspace.square(size, np.float64)
    tiles.fill_square(terms.sites, block)
    block.ravel()[:: size + 1] += terms.d
    pull = terms.t - block @ beta if beta.any() else terms.t
    unit = terms.target_size or largest(pull) or 1.0
    pull, box = pull / unit, (terms.lo, terms.hi, terms.starts)
    for tolerance, entries in _STAGES:
        allowed = min(entries // size, 40 * size)
        steps = smo(block, pull, unit, beta, *box, tolerance, allowed)
        if not budget.spend(10.0 * steps * size) or steps == allowed:
            return beta
    # A term that belongs on a bound, but is not pressed there, comes ever nearer without arriving.
    least = _NEGLIGIBLE * largest(beta)
    near_lo, near_hi = beta - terms.lo < least, terms.hi - beta < least
    return np.where(near_lo == near_hi, beta, np.where(near_lo, terms.lo, terms.hi))
