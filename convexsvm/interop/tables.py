"""Delimited text: a row for each point, with numbers in every column but the label's."""

import csv
import io
import re
from typing import NamedTuple

import numpy as np

from convexsvm.errors import InputError
from convexsvm.interop.cells import Column, is_missing, is_number, uses_decimal_commas
from convexsvm.interop.dataset import Dataset

_DELIMITERS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_SAMPLE_LINES = 50


class _Row(NamedTuple):
    line: int
    cells: list[str]


def read_table(
    text: str, label: str | None, header: bool | None, *, numeric: bool, labelled: bool
) -> Dataset:
    """`label` is a heading or a column number from 1. `header` is found out if it is None.

    Unless it is `labelled`, a table has labels only if `label` names them.
    """
    columns, delimiter, reading = read_columns(without_comments(text), header)
    if len(columns) < 2:
        raise InputError("There is only one column. A table needs a label and a feature.")
    target = _label_column(columns, label) if labelled or label is not None else None
    reading.append("every column a feature" if target is None else f"labels from {target}")

    commas = delimiter != "," and uses_decimal_commas(columns)
    if commas:
        reading.append("decimal commas")
    advice = " If this column holds the labels, give --label." if label is None else ""
    X = [column.numbers(commas, advice) for column in columns if column is not target]
    y = np.zeros(len(X[0]))
    if target is not None:
        y = target.numbers(commas) if numeric else target.labels(commas)
    return Dataset(np.column_stack(X), y, ", ".join(reading))


def without_comments(text: str) -> str:
    return re.sub(r"(?m)^#([ \t].*)?$", "", text)


def read_columns(text: str, header: bool | None) -> tuple[list[Column], str, list[str]]:
    """The columns but for any row names, the delimiter, and words on how they were found."""
    text, delimiter = _with_delimiter(text)
    reading = [f"a table with {_DELIMITERS[delimiter]}"]
    rows = _rows(text, delimiter)

    titles = _count_titles(rows)
    if titles:
        reading.append(f"title skipped up to line {rows[titles - 1].line}")
    rows = rows[titles:]
    names = None
    if _has_header(rows) if header is None else header:
        names, rows = rows[0].cells, rows[1:]
    reading.append("a header" if names else "no header")

    columns = _columns(rows, names)
    if names and columns[0].name in ("", "Unnamed: 0"):
        _require_row_names(columns[0])
        reading.append("row names dropped")
        columns = columns[1:]
    return columns, delimiter, reading


def _with_delimiter(text: str) -> tuple[str, str]:
    """The first delimiter that most lines have. Commas come late, since numbers may hold them."""
    if stated := re.match(r"sep=([\t;|,])\n", text):  # Excel's hint
        return text[stated.end() - 1 :], stated[1]
    sample = [line.strip() for line in text[:1_000_000].split("\n") if line.strip()]
    sample = [re.sub(r'"[^"]*"', "", line) for line in sample[:_SAMPLE_LINES]]
    if not sample:
        raise InputError("There is no data in it.")
    for delimiter in _DELIMITERS:
        if 2 * sum(delimiter in line for line in sample) >= len(sample):
            return text, delimiter
    raise InputError("No commas, semicolons, tabs or spaces divide its lines into columns.")


def _rows(text: str, delimiter: str) -> list[_Row]:
    """The rows that hold something, without the empty cells at their ends."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    rows = []
    try:
        for record in reader:
            cells = [cell.strip() for cell in record]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                rows.append(_Row(reader.line_num, cells))
    except csv.Error as error:
        raise InputError(f"Line {reader.line_num}: {error}. Is a quote left open?") from None
    if not rows:
        raise InputError("There is no data in it.")
    return rows


def _count_titles(rows: list[_Row]) -> int:
    """The leading rows that start with a word and are too short to be a header."""
    width = int(np.median([len(row.cells) for row in rows[:_SAMPLE_LINES]]))
    for count, row in enumerate(rows):
        filled = [cell for cell in row.cells if cell]
        heads_row_names = width == len(row.cells) == 2
        if _is_like_data(filled[0]) or heads_row_names or len(filled) >= max(2, width - 1):
            return count
    raise InputError("There is only one column. A table needs a label and a feature.")


def _has_header(rows: list[_Row]) -> bool:
    line, cells = rows[0]
    named = cells[1:] if cells[0] == "" else cells
    later = {cell for row in rows[1:] for cell in (row.cells[0], row.cells[-1])}
    if not any(map(is_number, cells)):
        return not all(_is_like_data(cell) or cell in later for cell in named)

    # pandas heads unnamed columns 0, 1, ..., and writes a point in every float below them.
    counts_up = [str(index) for index in range(len(named))]
    floats_below = any("." in cell for row in rows[1:2] for cell in row.cells)
    unlike_the_rest = len(named) > 2 and named[-1] not in later
    if (named == counts_up and floats_below) or (named[:-1] == counts_up[:-1] and unlike_the_rest):
        raise InputError(
            f"Line {line} reads 0, 1, ..., which may be headings or data. "
            "Give --header or --no-header."
        )
    return False


def _is_like_data(cell: str) -> bool:
    """A number, a gap, or a number gone wrong, such as 5kg."""
    return is_missing(cell) or re.fullmatch(r"[-+−]?[.,]?\d\S*", cell) is not None


def _columns(rows: list[_Row], names: list[str] | None) -> list[Column]:
    if not rows:
        raise InputError("It has a header but no data.")
    width = int(np.argmax(np.bincount([len(row.cells) for row in rows])))
    numbered = all(row.cells[0] == str(index + 1) for index, row in enumerate(rows))
    worded = not any(is_number(row.cells[0]) for row in rows)
    if names is not None and len(names) == width - 1 and (numbered or worded):
        names = ["", *names]  # R's write.table gives the row names no heading
    width = width if names is None else len(names)
    for line, cells in rows:
        if len(cells) != width:
            raise InputError(
                f"Line {line} has {len(cells)} filled column(s), but the table has {width}. "
                "Complete that line or remove it."
            )
    lines = [row.line for row in rows]
    columns = [
        Column(index + 1, None if names is None else names[index], cells, lines)
        for index, cells in enumerate(zip(*(row.cells for row in rows), strict=True))
    ]
    return [column for column in columns if column.name or any(column.cells)]


def _require_row_names(column: Column) -> None:
    """R and pandas write distinct words or whole numbers under an empty heading."""
    plain = all(cell.isdigit() or not is_number(cell) for cell in column.cells)
    if not (plain and len(set(column.cells)) == len(column.cells)):
        raise InputError(
            "Column 1 has no heading, but does not look like row names. Name it or remove it."
        )


def _label_column(columns: list[Column], label: str | None) -> Column:
    if label is None:
        return columns[-1]
    found = [column for column in columns if column.name == label]
    found = found or [c for c in columns if c.name and c.name.casefold() == label.casefold()]
    found = found or [column for column in columns if str(column.number) == label]
    if len(found) != 1:
        names = ", ".join(repr(column.name) for column in columns[:20] if column.name)
        numbers = f"a column number from {columns[0].number} to {columns[-1].number}"
        raise InputError(
            f"--label {label} matches {len(found) or 'no'} columns. "
            f"Give {numbers}{names and f', or a heading: {names}'}."
        )
    return found[0]
