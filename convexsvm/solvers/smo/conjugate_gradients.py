"""Conjugate gradients for an LS-SVM or a ridge regression on sparse rows, where β has no bounds.

Let Θ = diag(1/d), and let g be the dual's gradient. The optimum is at β + Θ(g − XΔw − Δb), where

    (I + XᵀΘX)Δw = XᵀΘg,

with X and g centred on their weighted means if there is an intercept. The diagonal of that matrix
is the preconditioner, which evens out common and rare words. Unlike a sweep of coordinate ascent,
a product with it can be shared among the cores.
"""

import math

import numpy as np
from scipy import sparse

from convexsvm.numerics.arrays import Floats, Indices, largest
from convexsvm.numerics.machine.cores import sum_of_halves
from convexsvm.numerics.machine.jit import (
    compiled,
    compiled_in_any_order,
    compiled_without_allocation,
)
from convexsvm.numerics.machine.sparse_loops import add_row, row_times
from convexsvm.solvers.smo.kernel_qp import KernelQP

_SECONDS_PER_ENTRY = 1e-9
_COLUMNS_PER_ROW = 2  # with more, coordinate ascent on the dual takes fewer passes over X


def suits_conjugate_gradients(qp: KernelQP, X: sparse.csr_array) -> bool:
    is_linear_system = qp.d.all() and np.isinf(qp.lo).all() and np.isinf(qp.hi).all()
    is_tall = X.shape[1] <= _COLUMNS_PER_ROW * X.shape[0]
    return bool(is_linear_system and len(qp.groups) <= 1 and is_tall)


class ConjugateGradients:
    """Starts from a feasible `beta`, at which the dual has this reduced gradient."""

    def __init__(self, qp: KernelQP, X: sparse.csr_array, beta: Floats, gradient: Floats) -> None:
        self._qp, self._X, self._start, self._gradient = qp, X, beta, gradient
        self.terms_in_step, self.cost = len(beta), 4.0 * X.nnz
        self._weights = np.bincount(qp.sites, 1 / qp.d, X.shape[0]).astype(float)
        targets = np.bincount(qp.sites, self._change_in_beta(gradient), X.shape[0]).astype(float)
        self._sums, diagonal, self._residual = np.zeros((3, X.shape[1]))
        rows = X.indptr, X.indices, X.data
        _add_moments(*rows, self._weights, targets, self._sums, diagonal, self._residual)
        self._centring = 1 / self._weights.sum() if qp.groups else 0.0
        self._scales = 1 / (1 + np.maximum(diagonal - self._centring * self._sums**2, 0))
        self._w, self._direction = np.zeros(X.shape[1]), self._scales * self._residual
        self._decrement = float(self._direction @ self._residual)
        middle = int(np.searchsorted(X.indptr, X.nnz // 2))
        self._halves = [(0, middle), (middle, X.shape[0])]
        self._violation_per_residual = 0.0

    @property
    def beta(self) -> Floats:
        values = (self._X @ self._w)[self._qp.sites]
        return self._start + self._change_in_beta(self._gradient - values)

    def step(self, goal: float) -> float:
        """Take a step, and return the worst violation of a KKT condition.

        For the residual ρ that is max |x·ρ|. Until it meets the goal, it is only estimated from
        the size of ρ.
        """
        if not self._decrement > 0:
            return 0.0
        product = sum_of_halves(self._product, self._halves, _SECONDS_PER_ENTRY * self._X.nnz)
        vectors = self._sums, self._scales, self._direction, self._w, self._residual
        self._decrement = _advance(product, self._centring, self._decrement, *vectors)
        size = math.sqrt(self._decrement)
        if size and self._violation_per_residual * size <= goal:
            self._violation_per_residual = largest(self._X @ self._residual) / size
        return self._violation_per_residual * size

    def _product(self, rows: tuple[int, int]) -> Floats:
        X, result = self._X, np.zeros(len(self._w))
        _add_product(*rows, X.indptr, X.indices, X.data, self._weights, self._direction, result)
        return result

    def _change_in_beta(self, gradient: Floats) -> Floats:
        """Θ(gradient − b), with the b that makes its sum 0 if there is an intercept."""
        theta = 1 / self._qp.d
        b = np.average(gradient, weights=theta) if self._qp.groups else 0.0
        return np.asarray(theta * (gradient - b))


@compiled
def _add_moments(
    starts: Indices,
    features: Indices,
    values: Floats,
    weights: Floats,
    targets: Floats,
    sums: Floats,
    squares: Floats,
    products: Floats,
) -> None:
    """Over the rows x of a CSR matrix, add up weight·x, weight·x² and target·x."""
    for row in range(len(weights)):
        weight, target = weights[row], targets[row]
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            feature, value = np.uint64(features[entry]), values[entry]
            sums[feature] += weight * value
            squares[feature] += weight * value * value
            products[feature] += target * value


@compiled_without_allocation
def _add_product(
    first_row: int,
    end_row: int,
    starts: Indices,
    features: Indices,
    values: Floats,
    weights: Floats,
    vector: Floats,
    into: Floats,
) -> None:
    """Add weight·(x·vector)·x for each of these rows x of a CSR matrix."""
    for row in range(first_row, end_row):
        value = weights[row] * row_times(starts, features, values, row, vector)
        add_row(starts, features, values, row, value, into)


@compiled_in_any_order
def _advance(
    product: Floats,
    centring: float,
    decrement: float,
    sums: Floats,
    scales: Floats,
    direction: Floats,
    w: Floats,
    residual: Floats,
) -> float:
    """Go to the minimum along the direction, choose the next, and return the new decrement.

    `product` is XᵀΘX times the direction, for the uncentred X. The last three arrays are updated.
    """
    total = curvature = 0.0
    for k in range(len(w)):
        total += sums[k] * direction[k]
        curvature += (product[k] + direction[k]) * direction[k]
    mean = centring * total
    distance, new_decrement = decrement / (curvature - mean * total), 0.0
    for k in range(len(w)):
        residual[k] -= distance * (product[k] + direction[k] - mean * sums[k])
        new_decrement += scales[k] * residual[k] * residual[k]
    for k in range(len(w)):
        w[k] += distance * direction[k]
        direction[k] = scales[k] * residual[k] + new_decrement / decrement * direction[k]
    return new_decrement
