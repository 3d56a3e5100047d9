"""Pairs of sparse rows that are nearly equal, as a message and a reply that quotes it are.

The dual is almost flat along the direction that raises one's β and lowers the other's. Steps in one
coordinate at a time would take thousands of sweeps to go that way, so it gets a step of its own.

The pairs are found by MinHash (Broder): give each column a random priority, and each row the least
priority among its entries. The more entries two rows share, the likelier they are to get the same.
"""

import numpy as np
from scipy import sparse

from convexsvm.numerics.arithmetic import ROUNDOFF
from convexsvm.numerics.arrays import Floats, Indices, squared_row_norms
from convexsvm.numerics.machine.jit import compiled_without_allocation
from convexsvm.numerics.machine.sparse_loops import add_row, row_times
from convexsvm.solvers.smo.kernel_qp import KernelQP

_HASHES = 3  # of which two must agree
_NEAR = 0.25  # the curvature along a pair's direction, relative to the sum of its terms' own


class NearDuplicates:
    """Pairs of terms in one group. `squares` has ‖x‖² for each term."""

    def __init__(self, qp: KernelQP, X: sparse.csr_array, squares: Floats) -> None:
        pairs = _candidates(qp, X)
        differences = X[qp.sites[pairs[:, 0]]] - X[qp.sites[pairs[:, 1]]]
        curvatures = squared_row_norms(differences) + qp.d[pairs].sum(axis=1)
        of_terms = (squares + qp.d)[pairs].sum(axis=1)
        near = np.flatnonzero(curvatures < _NEAR * of_terms)
        self._pairs, self._differences = pairs[near], differences[near]
        self._curvatures = np.maximum(curvatures, ROUNDOFF * of_terms)[near]

    def sweep(self, terms: Floats, w: Floats, beta: Floats) -> None:
        """Maximise along each pair's direction. The arguments are as in `sweeps.py`."""
        if len(self._pairs):
            rows = self._differences
            arrays = rows.indptr, rows.indices, rows.data
            _sweep_pairs(self._pairs, *arrays, self._curvatures, terms, w, beta)


def _candidates(qp: KernelQP, X: sparse.csr_array) -> Indices:
    """Pairs whose rows agree in two hashes. Where many agree, each is paired with the next."""
    random, filled = np.random.default_rng(0), np.flatnonzero(np.diff(X.indptr))
    columns = X.indices.astype(np.intp)
    # Common words tell little about a row, so they seldom get the least priority.
    commonness = np.sqrt(np.bincount(columns, minlength=X.shape[1]))
    hashes = np.zeros((_HASHES, X.shape[0]))
    for each in hashes:
        priorities = random.exponential(commonness)
        each[filled] = np.minimum.reduceat(priorities[columns], X.indptr[filled])
    found = []
    for number in range(_HASHES):
        keys = np.vstack([np.roll(hashes, number, axis=0)[:, qp.sites], qp.group_of])
        order = np.lexsort(keys)
        agree = (np.diff(keys[-3:, order]) == 0).all(axis=0)
        found.append(np.column_stack([order[:-1][agree], order[1:][agree]]))
    return np.unique(np.sort(np.concatenate(found)), axis=0)


@compiled_without_allocation
def _sweep_pairs(
    pairs: Indices,
    starts: Indices,
    features: Indices,
    values: Floats,
    curvatures: Floats,
    terms: Floats,
    w: Floats,
    beta: Floats,
) -> None:
    """`starts`, `features` and `values` are the differences xᵢ − xⱼ in CSR form."""
    for pair in range(len(pairs)):
        i, j = pairs[pair, 0], pairs[pair, 1]
        slope = terms[i, 0] - terms[i, 2] * (beta[i] - terms[i, 1])
        slope -= terms[j, 0] - terms[j, 2] * (beta[j] - terms[j, 1])
        slope -= row_times(starts, features, values, pair, w)
        least = max(terms[i, 3] - beta[i], beta[j] - terms[j, 4])
        most = min(terms[i, 4] - beta[i], beta[j] - terms[j, 3])
        step = min(max(slope / curvatures[pair], least), most)
        beta[i] = min(max(beta[i] + step, terms[i, 3]), terms[i, 4])
        beta[j] = min(max(beta[j] - step, terms[j, 3]), terms[j, 4])
        add_row(starts, features, values, pair, step, w)
