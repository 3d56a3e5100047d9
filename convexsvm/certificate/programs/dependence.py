"""Confirming exactly that a combination of equalities is 0, so that one of them may be dropped."""

import numpy as np

from convexsvm.numerics.arrays import Indices, Mask, Numbers
from convexsvm.numerics.enclosures import exactly, is_zero, zeros
from convexsvm.numerics.rationals import ONE
from convexsvm.numerics.sparse_enclosures import Affine, SparseEnclosure

_MOST_ROUNDS = 20


def vanishing(
    combinations: SparseEnclosure, equalities: Affine, x: Numbers, moves: Mask
) -> tuple[Mask, Mask]:
    """Which are proved to be 0 at x and wherever the unknowns move, and which are proved not to."""
    matrix = (combinations @ equalities.matrix).merged()
    slopes = matrix.only(moves[matrix.columns])
    values = Affine(matrix, combinations.times(equalities.offset)).at(x)
    is_proved, is_refuted = is_zero(values), np.asarray(np.abs(values.value) > values.error)
    is_proved[slopes.rows] = False
    is_refuted[slopes.rows[np.abs(slopes.entries.value) > slopes.entries.error]] = True
    return is_proved, is_refuted


def cancelling(
    matrix: SparseEnclosure, row: int, involved: Indices, moves: Mask
) -> SparseEnclosure | None:
    """Weights in fractions for the `involved` rows, with 1 on `row`, that may cancel their columns.

    A column that has just one row without a weight fixes that weight. This finds weights that are
    no small fractions, such as those of the points in the dual of a weighted multiclass problem.
    """
    matrix = matrix.only(np.isin(matrix.rows, involved) & moves[matrix.columns])
    rows, columns, (count, width) = matrix.rows, matrix.columns, matrix.shape
    transposed = SparseEnclosure((width, count), columns, rows, matrix.entries)
    weights, is_known = zeros(count, matrix.entries.value).value, np.zeros(count, bool)
    weights[row], is_known[row] = ONE, True
    for _ in range(_MOST_ROUNDS):
        if is_known[involved].all():
            places = np.full(len(involved), row), involved
            return SparseEnclosure((count, count), *places, exactly(weights[involved]))
        is_open = ~is_known[rows]
        is_last = is_open & (np.bincount(columns[is_open], minlength=width)[columns] == 1)
        entries = np.flatnonzero(is_last & np.isin(columns, columns[~is_open]))
        found, first = np.unique(rows[entries], return_index=True)
        entries = entries[first]
        sums = transposed.only(np.isin(columns, columns[entries])).times(exactly(weights)).value
        weights[found] = -sums[columns[entries]] / matrix.entries.value[entries]
        is_known[found] = True
    return None
