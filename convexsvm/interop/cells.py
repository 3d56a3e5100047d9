"""From the text of a table's cells to numbers and labels."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from convexsvm.arrays import Floats
from convexsvm.errors import InputError
from convexsvm.interop.dataset import whole_if_possible

_NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+−]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}")
_MISSING = {"", "?", "na", "n/a", "#n/a", "nan", "null"}


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


@dataclass(frozen=True, eq=False)
class Column:
    """`number` counts from 1, and `lines` holds each cell's line in the file."""

    number: int
    name: str | None
    cells: Sequence[str]
    lines: Sequence[int]

    def __str__(self) -> str:
        return f"column {self.number}" + (f" ({self.name!r})" if self.name else "")

    def numbers(self, decimal_commas: bool, advice: str = "") -> Floats:
        values = np.array([_value(cell, decimal_commas) for cell in self.cells])
        if not np.isfinite(values).all():
            row = int(np.argmin(np.isfinite(values)))
            if is_missing(self.cells[row]):
                raise self.error(row, "is a missing value. Fill it in or remove the line.")
            mend = "Write it as a plain number, or remove the line or the column."
            if row == 0 and self.name is None:
                advice += " If the line holds headings, give --header."
            raise self.error(row, f"is not a number. {mend}{advice}")
        return values

    def labels(self, decimal_commas: bool) -> NDArray[Any]:
        """Numbers if they all are, so that 1, +1 and 1.0 are one class. Otherwise words."""
        distinct = set(self.cells)
        if missing := [self.cells.index(cell) for cell in distinct if is_missing(cell)]:
            raise self.error(min(missing), "is a missing label. Fill it in or remove the line.")
        if all(map(is_number, distinct)):
            return whole_if_possible(self.numbers(decimal_commas))
        return np.array(self.cells)

    def error(self, row: int, complaint: str) -> InputError:
        return InputError(f"Line {self.lines[row]}, {self}: {self.cells[row][:40]!r} {complaint}")


def uses_decimal_commas(columns: list[Column]) -> bool:
    """True if some number has a comma that can only be a decimal one, such as 0,25."""
    doubtful = None
    for column in columns:
        for row, cell in enumerate(column.cells):
            if "," in cell and is_number(cell):
                if not _MAYBE_THOUSANDS.fullmatch(cell):
                    return True
                doubtful = doubtful or (column, row)
    if doubtful:
        complaint = "may have a decimal comma or a thousands separator. Use points for decimals."
        raise doubtful[0].error(doubtful[1], complaint)
    return False


def _value(cell: str, decimal_commas: bool) -> float:
    """NaN if the cell is no number. Beside decimal commas, a point would mark thousands."""
    if decimal_commas:
        if "." in cell:
            return np.nan
        cell = cell.replace(",", ".")
    try:
        return float(cell.replace("−", "-"))
    except ValueError:
        return np.nan
