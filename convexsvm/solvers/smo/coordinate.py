"""Dual coordinate ascent for wide sparse features, where a step costs one row of X and none of K.

Each group's sum is kept by the method of multipliers: the square of its imbalance is penalised,
and after each sweep its intercept grows in proportion to that imbalance. A group with a slack
needs neither: a term at the origin, with no bounds, takes up whatever the others leave.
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
from convexsvm.solvers.smo.kernel_qp import KernelQP
from convexsvm.solvers.stalling import StallCounter

_MAX_SWEEPS = 10  # between checks of all the terms
_PATIENCE = 10  # checks that do not gain a digit
_TERMS_FOR_MORE_PATIENCE = 150  # this many free terms allow one more such check
_PENALTY = 0.01  # on the squared imbalance, relative to the mean of ‖x‖²
_NEARLY_CONVERGED, _CONVERGED = 1e-11, 1e-13  # violations, relative to the targets


def coordinate_ascent(
    qp: KernelQP, sums: Floats, X: sparse.csr_array, start: Floats, budget: Budget
) -> Floats:
    """The optimal β for K = XXᵀ, or as near as this method gets quickly. Its sums may be off."""
    beta, random = start.copy(), np.random.default_rng(0)
    squares = squared_row_norms(X)[qp.sites]
    typical_square = squares.mean() or 1.0
    slacks = np.flatnonzero((squares + qp.d == 0) & (qp.lo == -np.inf) & (qp.hi == np.inf))
    penalty = np.full(max(len(sums), 1), _PENALTY * typical_square if len(sums) else 0.0)
    penalty[qp.group_of[slacks]] = 0
    curvatures = np.maximum(squares + qp.d + penalty[qp.group_of], ROUNDOFF * typical_square)
    rows = X.indptr, X.indices, X.data, qp.sites, qp.group_of
    terms = qp.t, qp.d, qp.lo, qp.hi, curvatures
    b, scale = np.zeros(max(len(sums), 1)), largest(qp.t) or 1.0
    stall, sweeps = StallCounter(), 2
    while stall.count < _patience(qp, beta, is_nearly_done=stall.best <= _NEARLY_CONVERGED * scale):
        w = np.bincount(qp.sites, beta, X.shape[0]) @ X  # afresh, or its rounding would build up
        if len(slacks) and len(sums):
            beta[slacks] -= _imbalance(qp, beta, sums)[qp.group_of[slacks]]
        imbalance = _imbalance(qp, beta, sums)
        gradient = qp.t - (X @ w)[qp.sites] - qp.d * beta
        violations, reduced_gradient, max_violation = qp.kkt_state(beta, gradient)
        max_violation = max(max_violation, squares.mean() * largest(imbalance))
        budget.progress.objective = qp.objective(beta, gradient)
        budget.progress.show(partial(estimated_gap, qp.lo, qp.hi, beta, reduced_gradient))
        stall.record(max_violation)
        if not max_violation > _CONVERGED * scale or not budget.spend(sweeps * X.nnz):
            break
        may_move = np.flatnonzero((violations > -max_violation) | qp.free(beta))
        for _ in range(sweeps):
            random.shuffle(may_move)
            _sweep(may_move, *rows, *terms, penalty, b, imbalance, w, beta)
            b += penalty * imbalance
            budget.progress.report(beta, iterations=len(may_move))
        sweeps = min(sweeps + 2, _MAX_SWEEPS)
    return beta


def _patience(qp: KernelQP, beta: Floats, *, is_nearly_done: bool) -> float:
    """Many free terms make the other methods slow, so they are worth more checks here."""
    if is_nearly_done:
        return _PATIENCE
    return _PATIENCE + int(np.count_nonzero(qp.free(beta))) / _TERMS_FOR_MORE_PATIENCE


def _imbalance(qp: KernelQP, beta: Floats, sums: Floats) -> Floats:
    """Each group's sum less what it should be. With no groups, a single 0 for `_sweep` to read."""
    totals = np.array([fsum(beta[group]) for group in qp.groups] or [0.0])
    return totals - sums if len(sums) else totals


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
    penalty: Floats,
    b: Floats,
    imbalance: Floats,
    w: Floats,
    beta: Floats,
) -> None:
    """Maximise over each βⱼ in this order, and update `beta`, `w` and `imbalance` in place.

    `starts`, `features` and `values` are the arrays of X in CSR form.
    """
    for j in order:
        first, last = np.uint64(starts[sites[j]]), np.uint64(starts[sites[j] + 1])
        f = b[groups[j]] + penalty[groups[j]] * imbalance[groups[j]]
        for entry in range(first, last):
            f += values[entry] * w[np.uint64(features[entry])]
        gradient = t[j] - f - d[j] * beta[j]
        moved = min(max(beta[j] + gradient / curvatures[j], lo[j]), hi[j])
        change = moved - beta[j]
        if change != 0:
            beta[j] = moved
            imbalance[groups[j]] += change
            for entry in range(first, last):
                w[np.uint64(features[entry])] += change * values[entry]
