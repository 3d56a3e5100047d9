"""A table with a row for each student. Every cell stays the text that was typed.

A data table is told apart by its numbers. Here any cell may hold anything, so it is the headings of
the answers that show the delimiter and where the table starts.
"""

import csv
import io
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from convexsvm.errors import InputError
from convexsvm.interop.reading.csv_format import COMMENT
from convexsvm.interop.reading.files import encoding_hint, reading
from convexsvm.interop.reading.layout import DELIMITERS, Row, double_quoted
from convexsvm.model.marking.columns import read_heading

if TYPE_CHECKING:
    import pandas as pd

_LINES_ABOVE = 100  # that may stand above the header


class Answers(NamedTuple):
    """The index of the `table` is each row's line in the file.

    The `misaligned` lines have more cells than the header, so their answers are left blank.
    """

    table: "pd.DataFrame"
    misaligned: list[int]
    hint: str | None


def read_answers(path: Path, encoding: str | None = None) -> Answers:
    import pandas as pd  # slow to import

    with reading(path, encoding) as text:
        lines = text.split("\n")
        header, delimiter = _find_header(lines)
        is_answer = [read_heading(cell) is not None for cell in header.cells]
        rows, misaligned = {}, []
        for line, cells in _records(lines, header.line, delimiter):
            if [cell.strip() for cell in cells] == header.cells:  # files that were joined
                continue
            if len(cells) > len(is_answer):
                misaligned.append(line)
                first = is_answer.index(True)
                cells = cells[:first]
            rows[line] = cells + [""] * (len(is_answer) - len(cells))
        if not rows:
            raise InputError("It has a header but no answers.")
        table = pd.DataFrame(list(rows.values()), list(rows), header.cells, dtype=object)
        return Answers(table, misaligned, encoding_hint(text, encoding))


def _find_header(lines: list[str]) -> tuple[Row, str]:
    """The first line with the most headings of answers, and the delimiter that gives those."""
    splits = [
        (Row.split(number, double_quoted(line.removeprefix("# "), delimiter), delimiter), delimiter)
        for number, line in enumerate(islice(lines, _LINES_ABOVE), 1)
        for delimiter in DELIMITERS.values()
        if line.strip()
    ]

    def merit(split: tuple[Row, str]) -> tuple[int, bool, int]:
        row, delimiter = split
        count = len({read_heading(cell) for cell in row.cells} - {None})
        # A title such as "Find w and b" has as many between its spaces as the header has.
        return count, delimiter != " ", len(row.cells) > 1

    divided = [split for split in splits if split[1] != " " and merit(split)[0]]
    best = max(divided or splits, key=merit, default=None)
    if best is None or not merit(best)[0]:
        raise InputError(
            "It has no column of answers. Head them alpha1, alpha2, … or w1, w2, … or b."
        )
    header, delimiter = best
    # With one column, a comma can only be a decimal mark.
    return header, delimiter if header.length > 1 else "\t"


def _records(lines: list[str], start: int, delimiter: str) -> list[tuple[int, list[str]]]:
    """The rows below line `start` with their lines, and without the empty cells at their ends."""
    body = "\n".join(double_quoted(line, delimiter) for line in lines[start:])
    # The empty line at the end is a record of its own, unless a quote is still open.
    reader = csv.reader(io.StringIO(f"{body}\n\n"), delimiter=delimiter, skipinitialspace=True)
    records, line = [], start + 1
    try:
        for cells in reader:
            records.append((line, cells))
            line = start + reader.line_num + 1
    except csv.Error:  # the open cell has passed the module's limit on size
        records.append((line, [""]))
    if records[-1][1]:
        raise InputError(f"Line {records[-1][0]} opens a quote that is never closed.")
    for _, cells in records:
        while cells and not cells[-1].strip():
            cells.pop()
    return [
        (line, cells)
        for line, cells in records
        if cells and not (len(cells) == 1 and COMMENT.match(cells[0]))
    ]
