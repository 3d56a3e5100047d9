"""From the text of a table's cells to numbers and labels."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from convexsvm.arrays import Floats, Indices, Mask

Label = int | float | str

MISSING = ("", "?", "na", "n/a", "#n/a", "<na>", "nan", "null")
_NUMBER = re.compile(r"[-+−]?(\d+(\.\d*|,\d+)?|[.,]\d+)([eE][-+−]?\d+)?")
# Numbers with thousands separators, by their decimal mark.
GROUPED = {
    "point": re.compile(r"[-+−]?[1-9]\d{0,2}([,'’\s]\d{3})+(\.\d*)?"),
    "comma": re.compile(r"[-+−]?[1-9]\d{0,2}([.'’\s]\d{3})+(,\d*)?"),
}


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark of most numbers that leave no doubt, as 0,25 does and 1,200 does not."""
    numbers = [cell for cell in cells if ("," in cell or "." in cell) and is_number(cell)]
    commas = sum("," in cell and not GROUPED["point"].fullmatch(cell) for cell in numbers)
    points = sum("." in cell and not GROUPED["comma"].fullmatch(cell) for cell in numbers)
    return "comma" if commas > points else "point" if points else None


def value_of(cell: str, decimal: str = "point", grouped: bool = False) -> float:
    """NaN unless the cell is a finite number with this decimal mark."""
    if grouped and GROUPED[decimal].fullmatch(cell):
        cell = re.sub(r"[,'’\s]" if decimal == "point" else r"[.'’\s]", "", cell)
    if not is_number(cell) or ("," if decimal == "point" else ".") in cell:
        return math.nan
    value = float(cell.replace(",", ".").replace("−", "-"))
    return value if math.isfinite(value) else math.nan


def folded(word: Label) -> str:
    """Without case, spacing, width or a final full stop."""
    return "".join(unicodedata.normalize("NFKC", str(word)).casefold().split()).removesuffix(".")


def find_label(name: Label, labels: Sequence[Label]) -> Label | None:
    """The label that is this word or number, or else the only one that differs in case alone."""
    if isinstance(name, str) and not math.isnan(value := value_of(name.strip())):
        name = value
    alike = [label for label in labels if label == name]
    alike = alike or [label for label in labels if folded(label) == folded(name)]
    return alike[0] if len(alike) == 1 else None


def in_order(labels: Iterable[Label]) -> list[Label]:
    return sorted(labels, key=lambda label: (isinstance(label, str), label))


@dataclass(frozen=True, eq=False)
class Column:
    """`number` counts from 1. `values` is NaN where a cell is missing or is no number.

    `cells` holds the text, or is None if there is nothing but numbers and gaps. A column
    `is_nominal` if its file declares it to hold categories.
    """

    number: int
    name: str | None
    values: Floats
    missing: Mask
    cells: NDArray[Any] | None = None
    is_nominal: bool = False

    def __str__(self) -> str:
        return f"column {self.number}" + (f" ({self.name!r})" if self.name else "")

    @property
    def title(self) -> str:
        return self.name or f"column {self.number}"

    @property
    def worded(self) -> Mask:
        return np.asarray(np.isnan(self.values) & ~self.missing)

    @cached_property
    def _coded(self) -> tuple[Indices, list[Label]]:
        import pandas as pd  # slow to import

        held = self.values if self.cells is None else np.where(self.worded, self.cells, self.values)
        codes, distinct = pd.factorize(held)
        return codes, [_plain(label) for label in distinct.tolist()]

    def counts(self, rows: Mask) -> dict[Label, int]:
        """Of each label on these rows, in order. 1, +1 and 1.0 are one label."""
        codes, labels = self._coded
        counts = np.bincount(codes[rows & ~self.missing], minlength=len(labels)).tolist()
        found = {label: count for label, count in zip(labels, counts, strict=True) if count}
        return {label: found[label] for label in in_order(found)}

    def mapped(self, places: dict[Any, int]) -> Indices:
        """Each row's entry in `places`, or −1 if it has none."""
        codes, labels = self._coded
        return np.asarray(np.array([*(places.get(label, -1) for label in labels), -1])[codes])

    def holds(self, labels: Iterable[Label]) -> Mask:
        return np.asarray(self.mapped(dict.fromkeys(labels, 0)) == 0)


def _plain(label: Label) -> Label:
    is_whole = isinstance(label, float) and label.is_integer() and abs(label) < 2**53
    return int(label) if is_whole else label
