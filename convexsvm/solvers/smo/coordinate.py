"""Coordinate ascent for wide sparse features, where a step costs one row and no kernel value.

Each group's sum is kept by the method of multipliers: its intercept grows with its imbalance.
"""

from functools import partial
from math import fsum

import numpy as np
from scipy import sparse

from convexsvm.numerics.arithmetic import ROUNDOFF
from convexsvm.numerics.arrays import Floats, Indices, largest, squared_row_norms
from convexsvm.numerics.machine.jit import compiled
from convexsvm.solvers.budget import Budget
from convexsvm.solvers.progress import estimated_gap
from convexsvm.solvers.smo.merged_terms import Terms

_SWEEPS = 10  # between looks at all the terms
_PATIENCE = 10  # looks that do not gain a digit, and one more for each 150 free terms
_PENALTY = 0.01  # on the squared imbalance, relative to a typical ‖x‖²


def ascend(
    terms: Terms, sums: Floats, X: sparse.csr_array, start: Floats, budget: Budget
) -> Floats:
    """β to within rounding, or as far as this method gets quickly. Its sums may be a little off."""
    beta, random = start.copy(), np.random.default_rng(0)
    lengths = squared_row_norms(X)[terms.sites]
    penalty = _PENALTY * (lengths.mean() or 1.0) * bool(len(sums))
    curvatures = np.maximum(lengths + terms.d + penalty, ROUNDOFF * (lengths.mean() or 1.0))
    b, totals = np.zeros(max(len(sums), 1)), sums if len(sums) else 0.0
    least, idle, scale, sweeps = np.inf, 0, largest(terms.t) or 1.0, 2
    # Many free terms make the other methods slow, but near the rounding there is nothing to gain.
    while idle < _PATIENCE + (least > 1e-11 * scale) * np.count_nonzero(terms.free(beta)) / 150:
        w = np.bincount(terms.sites, beta, X.shape[0]) @ X  # anew, or its rounding would build up
        imbalance = np.array([fsum(beta[group]) for group in terms.groups] or [0.0]) - totals
        pull = terms.t - (X @ w)[terms.sites] - terms.d * beta
        urge, excess, violation = terms.standing(beta, pull)
        violation = max(violation, (lengths.mean() * largest(imbalance) if penalty else 0))
        budget.progress.objective = float(beta @ (terms.t + pull) / 2)
        budget.progress.show(partial(estimated_gap, terms.lo, terms.hi, beta, excess))
        least, idle = (violation, 0) if violation < least / 10 else (least, idle + 1)
        active = np.flatnonzero((urge > -violation) | terms.free(beta))
        if not violation > 1e-13 * scale or not budget.spend(sweeps * X.nnz):
            break
        for _ in range(sweeps):
            random.shuffle(active)
            rows = X.indptr, X.indices, X.data, terms.sites, terms.group_of
            box = terms.t, terms.d, terms.lo, terms.hi, curvatures
            _sweep(active, *rows, *box, penalty, b, imbalance, w, beta)
            b += penalty * imbalance
        sweeps = min(sweeps + 2, _SWEEPS)
    return beta


@compiled
def _sweep(
    order: Indices,
    starts: Indices,
    features: Indices,
    values: Floats,
    sites: Indices,
    groups: Indices,
    t: Floats,
    d: Floats,
    lo: Floats,
    hi: Floats,
    curvatures: Floats,
    penalty: float,
    b: Floats,
    imbalance: Floats,
    w: Floats,
    beta: Floats,
) -> None:
    for j in order:
        first, last = np.uint64(starts[sites[j]]), np.uint64(starts[sites[j] + 1])
        f = b[groups[j]] + penalty * imbalance[groups[j]]
        for entry in range(first, last):
            f += values[entry] * w[np.uint64(features[entry])]
        pull = t[j] - f - d[j] * beta[j]
        moved = min(max(beta[j] + pull / curvatures[j], lo[j]), hi[j])
        change = moved - beta[j]
        if change != 0:
            beta[j] = moved
            imbalance[groups[j]] += change
            for entry in range(first, last):
                w[np.uint64(features[entry])] += change * values[entry]
