"""Stationarity in a variable whose entries are tied: a symmetric, diagonal or sparse one."""

from fractions import Fraction

import cvxpy as cp
import numpy as np

from convexsvm.duality.cvxpy_internals import Promote, diag_vec, free_entries, is_transposed_matrix
from convexsvm.duality.deriving.combination import Combination, is_zero
from convexsvm.numerics.arrays import Indices, Mask


def _is_symmetric(variable: cp.Variable) -> bool:
    return any(variable.attributes[each] for each in ("symmetric", "PSD", "NSD"))


def are_plain(entries: dict[cp.Variable, Indices], *, symmetric: bool) -> bool:
    """Whether the entries vary freely, or for a `symmetric` multiplier are a symmetric matrix."""
    return all(
        free_entries(variable) is None
        and _is_symmetric(variable) == symmetric
        and not (
            symmetric and (len(entries) > 1 or not np.array_equal(places, range(variable.size)))
        )
        for variable, places in entries.items()
    )


def symmetrised(slope: Combination, variable: cp.Variable) -> Combination:
    """Only the symmetric part of a slope acts on a symmetric variable."""
    if not _is_symmetric(variable):
        return slope
    already = slope.where(lambda _, e: not e.shape or _is_surely_symmetric(e))
    rest, already = slope - already, already.each(_untransposed)
    if not rest.addends:
        return already
    return already + rest.each(_untransposed).mapped(
        lambda e: e + cp.swapaxes(e, -2, -1)
    ) * Fraction(1, 2)


def _untransposed(matrix: cp.Expression) -> cp.Expression:
    """CVXPY turns trace(CX) into Σ Cᵀ∘X, and the transpose has the same symmetric part."""
    return matrix.args[0] if is_transposed_matrix(matrix) else matrix


def _is_surely_symmetric(matrix: cp.Expression) -> bool:
    """CVXPY's test of a constant allows for rounding, and so is not enough."""
    if isinstance(matrix, cp.Constant):
        return bool(matrix.ndim == 2 and abs(matrix.value - matrix.value.T).max() == 0)
    if isinstance(matrix, cp.multiply | cp.transpose | Promote) and matrix.ndim == 2:
        return all(each.size == 1 or _is_surely_symmetric(each) for each in matrix.args)
    if isinstance(matrix, diag_vec):
        return bool(matrix.k == 0)
    return isinstance(matrix, cp.Variable) and _is_symmetric(matrix)


def vanishing(slope: Combination, variable: cp.Variable, taken: Mask | None) -> list[cp.Constraint]:
    """The slope is 0 in each entry that can vary, and that no direct part has."""
    rest = free_entries(variable) if taken is None else ~taken
    if rest is None or rest.all():
        return is_zero(slope)
    if not rest.any():
        return []
    places = np.flatnonzero(rest)
    is_run = rest.ndim == 1 and places[-1] - places[0] == len(places) - 1
    key = slice(places[0], places[-1] + 1) if is_run else rest
    return is_zero(slope.rearranged(lambda e: e[key], (len(places),)))
