"""Coordinate descent on the lasso's working set, with Anderson's extrapolation.

It minimises ½ δᵀGδ − g·δ + λ‖w + δ‖₁ over the change δ. A sweep takes the best step in each δₖ in
turn. Every few sweeps, the combination of the last iterates whose steps cancel best is taken if it
lowers the objective (Bertrand and Massias, 2021). Where the columns are so correlated that this
is slow, it gives up.

This module loads Numba.
"""

from abc import ABC, abstractmethod
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.linalg.lapack import dposv

from convexsvm.numerics.arrays import Floats, Indices
from convexsvm.numerics.machine.jit import compiled, compiled_in_any_order
from convexsvm.solvers.budget import Budget

_MEMORY = 6  # sweeps between extrapolations
_PATIENCE = 4  # extrapolations in which the violation must fall to a third
_RIDGE = 1e-12  # relative, on the products of the steps


class Curvature(ABC):
    """G, through an `image` of δ that is linear in it, and from which Gδ is quick to find."""

    squares: Floats  # the diagonal of G, and infinite for a column that must stay as it is
    image_length: int

    @abstractmethod
    def sweep(self, g: Floats, w: Floats, l1: float, change: Floats, image: Floats) -> float:
        """Update δ and its image in place. It returns the worst violation that it met."""

    @abstractmethod
    def quadratic(self, change: Floats, image: Floats) -> float:
        """δᵀGδ."""


class GramCurvature(Curvature):
    """G is held, and the image is Gδ."""

    def __init__(self, gram: Floats, squares: Floats) -> None:
        self._gram, self.squares, self.image_length = gram, squares, len(gram)

    def sweep(self, g: Floats, w: Floats, l1: float, change: Floats, image: Floats) -> float:
        return _sweep_gram(self._gram, self.squares, g, w, l1, change, image)

    def quadratic(self, change: Floats, image: Floats) -> float:
        return float(change @ image)


class SparseCurvature(Curvature):
    """G = AᵀA − mmᵀ for sparse columns A. The image is Aδ, with m·δ at its end."""

    def __init__(self, columns: sparse.csc_array, means: Floats, squares: Floats) -> None:
        self._arrays = columns.indptr, columns.indices, columns.data, means
        self.squares, self.image_length = squares, columns.shape[0] + 1

    def sweep(self, g: Floats, w: Floats, l1: float, change: Floats, image: Floats) -> float:
        return _sweep_sparse(*self._arrays, self.squares, g, w, l1, change, image)

    def quadratic(self, change: Floats, image: Floats) -> float:
        return float(image[:-1] @ image[:-1] - image[-1] ** 2)


def descend(
    curvature: Curvature, g: Floats, w: Floats, l1: float, target: float, budget: Budget
) -> tuple[Floats, bool]:
    """δ, and whether it has no violation above the `target`."""
    size = len(w)
    iterates = np.zeros((_MEMORY + 1, size + curvature.image_length))  # δ, and then its image

    def objective(iterate: Floats) -> float:
        change, signs = iterate[:size], np.sign(w + iterate[:size])
        # ‖w + δ‖₁ − ‖w‖₁ is written so that a tiny δ is not lost in it.
        linear = (l1 * signs - g) @ change + l1 * (signs - np.sign(w)) @ w
        return float(curvature.quadratic(change, iterate[size:]) / 2 + linear)

    violations: list[float] = []
    while True:
        for earlier, iterate in pairwise(iterates):
            iterate[:] = earlier
            violation = curvature.sweep(g, w, l1, iterate[:size], iterate[size:])
            if violation <= target:
                return iterate[:size], True
        violations.append(violation)
        is_slow = len(violations) > _PATIENCE and not violation < violations[-1 - _PATIENCE] / 3
        if is_slow or not budget.spend(0):
            return iterates[-1, :size], False
        combined = _extrapolation(np.diff(iterates[:, :size], axis=0)) @ iterates[1:]
        iterates[0] = combined if objective(combined) < objective(iterates[-1]) else iterates[-1]


def _extrapolation(steps: Floats) -> Floats:
    """The shares, which add up to 1, of the shortest combination of the steps."""
    products = steps @ steps.T
    products.flat[:: len(steps) + 1] *= 1 + _RIDGE
    shares = dposv(products, np.ones(len(steps)))[1]
    return np.asarray(shares / shares.sum())


@compiled
def _best_change(slope: float, square: float, weight: float, change: float, l1: float) -> float:
    """The best δₖ, where the smooth part falls with this slope at the present one."""
    if square == np.inf:
        return change
    at_zero = slope + square * (weight + change)
    if abs(at_zero) <= l1:
        return -weight
    return change + (slope - l1 if at_zero > 0 else slope + l1) / square


@compiled
def _sweep_gram(
    gram: Floats, squares: Floats, g: Floats, w: Floats, l1: float, change: Floats, image: Floats
) -> float:
    worst = 0.0
    for k in range(len(w)):
        best = _best_change(g[k] - image[k], squares[k], w[k], change[k], l1)
        step = best - change[k]
        if step != 0:
            change[k], worst = best, max(worst, abs(step) * squares[k])
            for other in range(len(w)):
                image[other] += step * gram[k, other]
    return worst


@compiled_in_any_order
def _sweep_sparse(
    starts: Indices,
    rows: Indices,
    values: Floats,
    means: Floats,
    squares: Floats,
    g: Floats,
    w: Floats,
    l1: float,
    change: Floats,
    image: Floats,
) -> float:
    worst = 0.0
    for k in range(len(w)):
        first, last = np.uint64(starts[k]), np.uint64(starts[k + 1])
        product = -means[k] * image[-1]
        for entry in range(first, last):
            product += values[entry] * image[np.uint64(rows[entry])]
        best = _best_change(g[k] - product, squares[k], w[k], change[k], l1)
        step = best - change[k]
        if step != 0:
            change[k], worst = best, max(worst, abs(step) * squares[k])
            image[-1] += step * means[k]
            for entry in range(first, last):
                image[np.uint64(rows[entry])] += step * values[entry]
    return worst
