"""A table's cells as numbers and labels, and the columns that hold them."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from convexsvm.numerics.arrays import Floats, Indices, Mask
from convexsvm.numerics.numerals import is_number
from convexsvm.phrases import listed

Label: TypeAlias = int | float | str

MISSING = ("", "?", "na", "n/a", "#n/a", "<na>", "nan", "null")
# Numbers with thousands separators, by their decimal mark.
WITH_THOUSANDS = {
    "point": re.compile(r"[-+−]?[1-9]\d{0,2}([,'’\s]\d{3})+(\.\d*)?"),
    "comma": re.compile(r"[-+−]?[1-9]\d{0,2}([.'’\s]\d{3})+(,\d*)?"),
}


@dataclass(frozen=True, eq=False)
class Column:
    """One column of a file. Each array has an entry for each row."""

    number: int  # from 1
    name: str | None  # None if the table has no header
    values: Floats  # NaN where a cell is missing or is no number
    missing: Mask
    cells: NDArray[np.object_] | None = None  # the text, unless all are numbers or missing
    is_nominal: bool = False  # whether the file declares it to hold categories

    def __str__(self) -> str:
        return f"column {self.number} ({self.name!r})" if self.name else f"column {self.number}"

    @property
    def title(self) -> str:
        return self.name or f"column {self.number}"

    @property
    def is_text(self) -> Mask:
        """The cells that are neither numbers nor missing."""
        return np.asarray(np.isnan(self.values) & ~self.missing)

    def counts(self, rows: Mask) -> dict[Label, int]:
        """How often each label occurs on these rows, in order. 1, +1 and 1.0 are one label."""
        codes, labels = self._factorized
        counts = np.bincount(codes[rows & ~self.missing], minlength=len(labels)).tolist()
        found = {label: count for label, count in zip(labels, counts, strict=True) if count}
        return {label: found[label] for label in sorted(found, key=label_order)}

    def map(self, numbers: Mapping[Label, int]) -> Indices:
        """The number given for each row's label, or −1 if there is none."""
        codes, labels = self._factorized
        # A missing cell has the code −1, and so takes the last entry.
        return np.asarray(np.array([*(numbers.get(label, -1) for label in labels), -1])[codes])

    def isin(self, labels: Iterable[Label]) -> Mask:
        return np.asarray(self.map(dict.fromkeys(labels, 0)) == 0)

    @cached_property
    def _factorized(self) -> tuple[Indices, list[Label]]:
        import pandas as pd  # slow to import

        if self.cells is None:
            codes, labels = pd.factorize(self.values)
        else:
            codes, labels = pd.factorize(np.where(self.is_text, self.cells, self.values))
        return codes, [_int_if_whole(label) for label in labels.tolist()]


@dataclass(frozen=True, eq=False)
class Table:
    """The columns of a delimited file or an ARFF file."""

    columns: list[Column]
    lines: Indices  # each row's line in the file
    short: Mask  # the rows with too few cells
    decimal: str | None  # "point" or "comma", or None if no number shows it
    outputs: Sequence[Column] = ()  # the columns that the file itself names as labels
    not_inputs: Sequence[Column] = ()  # and those that it does not count as features

    @property
    def has_header(self) -> bool:
        return self.columns[0].name is not None

    def with_heading(self, word: str) -> list[Column]:
        """The columns with this heading, or else those whose heading differs in case or spacing."""
        alike = self._by_heading.get(normalized(word))
        if not alike:  # a header that was written as a comment has lost its #
            alike = self._by_heading.get(normalized(word.lstrip("#")), [])
        return [column for column in alike if column.name == word] or alike

    @cached_property
    def _by_heading(self) -> dict[str, list[Column]]:
        found: dict[str, list[Column]] = {}
        for column in self.columns:
            if column.name is not None:
                found.setdefault(normalized(column.name), []).append(column)
        return found


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def value_of(cell: str, decimal: str = "point", *, thousands: bool = False) -> float:
    """NaN unless the cell is a finite number with this decimal mark."""
    other_mark = "," if decimal == "point" else "."
    if thousands and WITH_THOUSANDS[decimal].fullmatch(cell):
        cell = re.sub(rf"[{other_mark}'’\s]", "", cell)
    if not is_number(cell) or other_mark in cell:
        return math.nan
    value = float(cell.replace(",", ".").replace("−", "-"))
    return value if math.isfinite(value) else math.nan


def normalized(word: Label) -> str:
    """Without case, spacing, width or a final full stop."""
    return "".join(unicodedata.normalize("NFKC", str(word)).casefold().split()).removesuffix(".")


def label_order(label: Label) -> tuple[bool, Label]:
    """A key for sorting that puts numbers before words."""
    return isinstance(label, str), label


def find_label(name: Label, labels: Sequence[Label]) -> Label | None:
    """The label that is this word or number, or else the only one that differs in case alone."""
    if isinstance(name, str) and not math.isnan(value := value_of(name.strip())):
        name = value
    alike = [label for label in labels if label == name]
    alike = alike or [label for label in labels if normalized(label) == normalized(name)]
    return alike[0] if len(alike) == 1 else None


def spellings(labels: Iterable[Label]) -> list[list[Label]]:
    """The labels, in groups that differ only in case or spacing."""
    groups: dict[str, list[Label]] = {}
    for label in labels:
        groups.setdefault(normalized(label), []).append(label)
    return list(groups.values())


def tally(counts: Mapping[Label, int]) -> str:
    """Labels with their counts, for a message: 'a' (3), 'b' (5)."""
    return listed((f"{label!r:.40} ({count:,})" for label, count in counts.items()), 12) or "none"


def _int_if_whole(label: Label) -> Label:
    is_whole = isinstance(label, float) and label.is_integer() and abs(label) < 2**53
    return int(label) if is_whole else label
