"""A small change that makes equalities hold exactly, in fractions."""

import numpy as np
from scipy.linalg import qr

from convexsvm.certificate.programs.equalities import Elimination
from convexsvm.errors import InputError
from convexsvm.numerics.arrays import Floats, Indices, Numbers
from convexsvm.numerics.enclosures import exactly, in_floats, zeros
from convexsvm.numerics.number_systems import RATIONALS
from convexsvm.numerics.rationals import floats
from convexsvm.numerics.sparse_enclosures import Affine, SparseEnclosure

# The solution of m dense rows has some 53m bits in each entry.
_MOST_ROWS, _MOST_ENTRIES = 1_000, 20_000


def exact_step(equalities: Affine, x: Numbers, weights: Floats) -> Numbers | None:
    """A δ with E(x + δ) + e = 0 that moves few unknowns, and those of large weight if it can.

    None if there is none, or if the data are irrational.
    """
    residual, step = equalities.at(x), zeros(len(x), x).value
    if residual.error.any() or equalities.matrix.entries.error.any():
        return None
    if not residual.value.any():
        return step
    matrix = equalities.matrix.only(weights[equalities.matrix.columns] > 0)
    rounded = SparseEnclosure(matrix.shape, matrix.rows, matrix.columns, in_floats(matrix.entries))
    order = Elimination(rounded, np.where(weights > 0, np.maximum(weights, 1e-200), 0))

    has_entries = np.bincount(matrix.rows, minlength=matrix.shape[0]) > 0
    if residual.value[order.core].any():
        rows = np.flatnonzero(order.core & has_entries)
        if not rows.size:
            return None
        _require_few(len(rows), _MOST_ROWS, "rows")
        columns = _best_columns(order, rows)
        is_inside = order.core[matrix.rows] & np.isin(matrix.columns, columns)
        _require_few(int(is_inside.sum()), _MOST_ENTRIES, "entries")
        step[columns] = _basic_solution(matrix, rows, columns, -residual.value[rows])
    for private in reversed(order.layers):
        ranked = private[np.argsort(-order.strengths[private], kind="stable")]
        rows, first = np.unique(matrix.rows[ranked], return_index=True)
        left = (residual.value + matrix.times(exactly(step)).value)[rows]
        step[matrix.columns[ranked[first]]] = -left / matrix.entries.value[ranked[first]]
    return None if (residual.value + matrix.times(exactly(step)).value).any() else step


def _require_few(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(
            f"The equalities that must be solved together have {count:,} {what}, and the limit "
            f"for exact arithmetic is {limit:,}."
        )


def _best_columns(order: Elimination, rows: Indices) -> Indices:
    """Those that a pivoted QR factorisation takes first, and as many again to spare."""
    matrix = order.matrix
    weighted = matrix.csr(floats(matrix.entries.value) * order.weights[matrix.columns])[rows]
    columns = np.unique(weighted.indices)
    block = weighted[:, columns].toarray()
    sizes = np.abs(block).max(axis=1, keepdims=True, initial=np.finfo(float).tiny)
    _, pivots = qr(block / sizes, mode="r", pivoting=True, check_finite=False)
    return np.asarray(columns[pivots[: 2 * len(rows)]], np.intp)


def _basic_solution(
    matrix: SparseEnclosure, rows: Indices, columns: Indices, side: Numbers
) -> Numbers:
    """It solves a largest independent set of the rows, in the first columns that can."""
    row_at, column_at = (np.full(each, -1) for each in matrix.shape)
    row_at[rows], column_at[columns] = np.arange(len(rows)), np.arange(len(columns))
    inside = matrix.only((row_at[matrix.rows] >= 0) & (column_at[matrix.columns] >= 0))
    block = np.full((len(rows), len(columns)), RATIONALS.number(0))
    block[row_at[inside.rows], column_at[inside.columns]] = RATIONALS.array(inside.entries.value)
    basis = RATIONALS.independent_columns(block)
    kept = RATIONALS.independent_columns(block[:, basis].T)
    solved = RATIONALS.solve(block[kept][:, basis], RATIONALS.array(side[kept])[:, None])
    solution = zeros(len(columns), side).value
    solution[basis] = RATIONALS.nearest(solved[:, 0])
    return solution
