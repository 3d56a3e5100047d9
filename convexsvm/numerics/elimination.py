"""Gaussian elimination on a sparse matrix of FLINT's rationals.

Pivots that cause little fill are taken first, by Markowitz's count. They remove bounds, slacks and
definitions, and leave a small dense core, which FLINT solves.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from convexsvm.errors import InputError
from convexsvm.numerics.arrays import Number, Numbers
from convexsvm.numerics.limits import EXACT_DENSE_ROWS
from convexsvm.numerics.number_systems import RATIONALS

SparseVector: TypeAlias = dict[int, Number]  # the entries that are not 0, by their place

_FILL_PER_ROW = 4  # times the rows that remain: past that, a pivot is cheaper in the dense core


def dot(vector: SparseVector, values: Sequence[Number] | Numbers) -> Number:
    return sum((entry * values[place] for place, entry in vector.items()), RATIONALS.number(0))


def common_denominator(values: Numbers) -> Number:
    """Long fractions add far more quickly once they are multiplied by it."""
    whole = RATIONALS.number(1).denominator
    for value in values:
        if whole % value.denominator:
            whole = whole.lcm(value.denominator)
    return whole


def negated(vector: SparseVector) -> SparseVector:
    return {place: -entry for place, entry in vector.items()}


def transposed(vectors: Sequence[SparseVector], length: int) -> list[SparseVector]:
    """The columns of the matrix with these rows, or the other way round."""
    result: list[SparseVector] = [{} for _ in range(length)]
    for position, vector in enumerate(vectors):
        for place, entry in vector.items():
            result[place][position] = entry
    return result


def as_dense(rows: Sequence[SparseVector], columns: Sequence[int]) -> Numbers:
    """These columns of the matrix."""
    if min(len(rows), len(columns)) > EXACT_DENSE_ROWS:
        raise InputError(
            f"Exact arithmetic on this program needs a dense matrix of {len(rows):,} x "
            f"{len(columns):,} fractions, and the limit is {EXACT_DENSE_ROWS:,} rows."
        )
    zero = RATIONALS.number(0)
    entries = (row.get(column, zero) for row in rows for column in columns)
    return np.fromiter(entries, object).reshape(len(rows), len(columns))


class _Pivot(NamedTuple):
    """`factors` says how much of this row, whose `other` entries are given, left each other row."""

    row: int
    column: int
    value: Number
    others: SparseVector
    factors: SparseVector


class Elimination:
    """Of the matrix with these columns. No later one takes the place of the `preferred` first."""

    def __init__(self, columns: Sequence[SparseVector], preferred: int = 0) -> None:
        self._width, self._preferred = len(columns), preferred
        self._rows: dict[int, SparseVector] = defaultdict(dict)
        self._rows_of = {position: set(column) for position, column in enumerate(columns)}
        for position, column in enumerate(columns):
            for row, entry in column.items():
                self._rows[row][position] = entry
        self._pivots: list[_Pivot] = []
        fill = 0
        while self._rows_of:
            if self._take_pivots(fill):
                continue
            if fill >= (most := _FILL_PER_ROW * len(self._rows_of)):
                break
            fill = min(4 * fill + 1, most)
        self._core_rows = [row for row, entries in self._rows.items() if entries]
        self._core_columns = list(self._rows_of)
        self._core = as_dense([self._rows[row] for row in self._core_rows], self._core_columns)

    def independent_columns(self) -> list[int]:
        """As many as the rank."""
        in_core = [self._core_columns[k] for k in RATIONALS.independent_columns(self._core)]
        return sorted([each.column for each in self._pivots] + in_core)

    def solve(self, right: Mapping[int, Number]) -> list[Number]:
        """The x with matrix @ x = right. The matrix must be square and nonsingular."""
        zero = RATIONALS.number(0)
        side, x = defaultdict(lambda: zero, right), [zero] * self._width
        for pivot in self._pivots:
            if value := side[pivot.row]:
                for row, factor in pivot.factors.items():
                    side[row] -= factor * value
        core_side = np.array([side[row] for row in self._core_rows], object)
        solved = RATIONALS.solve(self._core, core_side[:, None])[:, 0]
        scale = common_denominator(solved)
        for column, value in zip(self._core_columns, solved, strict=True):
            x[column] = scale * value
        for pivot in reversed(self._pivots):
            known = sum(entry * x[column] for column, entry in pivot.others.items() if x[column])
            x[pivot.column] = (scale * side[pivot.row] - known) / pivot.value
        return [each / scale for each in x]

    def _take_pivots(self, fill: int) -> bool:
        """One pass over the columns, for pivots that change at most so many entries."""
        before = len(self._rows_of)
        for column, rows in list(self._rows_of.items()):
            if not rows:  # it is a combination of those that were eliminated
                del self._rows_of[column]
                continue
            row = min(rows, key=lambda each: len(self._rows[each]))
            is_cheap = (len(self._rows[row]) - 1) * (len(rows) - 1) <= fill
            if is_cheap and not min(self._rows[row]) < self._preferred <= column:
                self._eliminate(row, column)
        return len(self._rows_of) < before

    def _eliminate(self, row: int, column: int) -> None:
        others, factors = self._rows.pop(row), {}
        value = others.pop(column)
        for place in others:
            self._rows_of[place].remove(row)
        for target in self._rows_of.pop(column) - {row}:
            entries = self._rows[target]
            factors[target] = factor = entries.pop(column) / value
            for place, entry in others.items():
                if changed := entries.get(place, 0) - factor * entry:
                    entries[place] = changed
                    self._rows_of[place].add(target)
                else:
                    del entries[place]
                    self._rows_of[place].remove(target)
        self._pivots.append(_Pivot(row, column, value, others, factors))
