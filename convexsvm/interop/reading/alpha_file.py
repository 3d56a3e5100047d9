"""A file with an α for each row of the data: a printed list, a column, or a column of a table.

A file of weights has the same forms.
"""

import re
from fractions import Fraction
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from convexsvm.errors import InputError
from convexsvm.interop.reading.cells import is_missing
from convexsvm.interop.reading.csv_format import COMMENT, read_csv
from convexsvm.interop.reading.dataset import Account, ReadOptions
from convexsvm.interop.reading.files import reading
from convexsvm.interop.reading.roles import unnamed_columns
from convexsvm.numerics.numerals import is_number, number

_AROUND_A_LIST = re.compile(r"^\w+ *=|(np\.)?(array|float64)\(|[][()]")
_HEADINGS = ("alpha", "alphas", "α")
_UNCLEAR = "It is not clear which column holds α. Give that column the heading alpha."


class _Cell(NamedTuple):
    line: int
    text: str
    column: int = 1


def read_alpha(path: Path, length: int) -> list[float | Fraction]:
    """The file's numbers, of which there must be so many. Fractions stay exact."""
    with reading(path) as text:
        lines = ["" if COMMENT.match(line) else line for line in text.split("\n")]
        cells = _alpha_cells(lines)
        # pandas heads a series 0, and writes a point or an exponent in every float below that.
        is_headed = len(cells) == length + 1 and cells[0].text == "0"
        if is_headed and not any(cell.text.isdigit() for cell in cells[1:]):
            cells = cells[1:]
        numbers = [_cell_value(cell) for cell in cells]
        if len(numbers) != length:
            raise InputError(
                f"It has {len(numbers)} numbers, but the data have {length} rows. Give one α for "
                "each row, with 0 for a row that is not a support vector."
            )
        return numbers


def read_alpha_table(path: Path, length: int, outputs: int) -> list[list[float | Fraction]]:
    """A row of numbers for each row of the data, with one for each of several outputs."""
    with reading(path) as text:
        lines = ["" if COMMENT.match(line) else line.strip() for line in text.split("\n")]
        filled = [_Cell(k, re.sub("[\"']", "", line)) for k, line in enumerate(lines, 1) if line]
        if "[" in text:  # a printed list, whose lines may break anywhere
            cells = [cell for line in filled for cell in _split_list(line)]
            rows = [cells[at : at + outputs] for at in range(0, len(cells), outputs)]
        else:
            rows = [_split_list(line) for line in filled]
            if len(rows) == length + 1:  # the first has headings, which may be labels such as 0
                rows = rows[1:]
            if all(len(row) == outputs + 1 for row in rows) and _count_up(
                [r[0].text for r in rows]
            ):
                rows = [row[1:] for row in rows]
        if len(rows) != length or any(len(row) != outputs for row in rows):
            raise InputError(
                f"The data have {length} rows and {outputs} classes. Give α as a table of that "
                "size, with a column for each class in their sorted order."
            )
        return [
            [_cell_value(cell._replace(column=k)) for k, cell in enumerate(row, 1)] for row in rows
        ]


def read_weights(path: Path, outputs: int = 1) -> list[float | Fraction]:
    """All the file's numbers, row by row. `verify` knows how many there must be."""
    with reading(path) as text:
        lines = ["" if COMMENT.match(line) else line for line in text.split("\n")]
        if outputs == 1:
            return [_cell_value(cell) for cell in _alpha_cells(lines)]
        rows = (_Cell(k, line) for k, line in enumerate(lines, 1))
        return [_cell_value(cell) for row in rows for cell in _split_list(row)]


def _cell_value(cell: _Cell) -> float | Fraction:
    try:
        return number(cell.text)
    except ValueError:
        raise InputError(
            f"Line {cell.line}, column {cell.column}: {cell.text[:40]!r} is not a number or a "
            "fraction."
        ) from None


def _alpha_cells(lines: list[str]) -> list[_Cell]:
    """Tell the three forms apart. Each line is one cell until then."""
    bare = (re.sub("[\"']", "", line).strip(" \t,;") for line in lines)
    filled = [_Cell(k, line) for k, line in enumerate(bare, 1) if line]
    headings = list(takewhile(_is_heading, (line.text for line in filled)))
    body = filled[len(headings) :]
    if len(body) == 2 and body[0].text.count(",") >= 2 and _count_up(body[0].text.split(",")):
        body = body[1:]  # a row under pandas' headings 0, 1, ...
    texts = [line.text for line in body]
    if len(body) == 1 or any("[" in text for text in texts):
        return [cell for line in body for cell in _split_list(line)]

    # 1,0 is a number, unless the lines count up before the comma.
    is_numbered = all("," in text for text in texts) and _count_up([t.split(",")[0] for t in texts])
    undivided = [text for text in texts if is_number(text) or not re.search(r"[\s,;|]", text)]
    if is_numbered or 2 * len(undivided) < len(texts):
        return _column_of_table("\n".join(lines), has_heading=bool(headings))
    if headings and headings[-1].casefold() not in _HEADINGS and _count_up(texts):
        raise InputError(_UNCLEAR)
    return body


def _split_list(line: _Cell) -> list[_Cell]:
    """One row, or one line of a list as Python or NumPy prints it."""
    text = _AROUND_A_LIST.sub(" ", line.text).strip(" ,")
    divider = r"\s*[;\t]\s*" if re.search(r"[;\t]", text) else r"\s*,\s*|\s+"
    return [_Cell(line.line, cell) for cell in re.split(divider, text)] if text else []


def _column_of_table(text: str, *, has_heading: bool) -> list[_Cell]:
    """The column headed alpha, or else the only one besides row numbers."""
    # pandas heads an unnamed column 0, beside the empty heading of its index.
    options = ReadOptions(header=None if has_heading else text[1:3] == "0\n")
    table = read_csv(text, options, Account(), keep_text=True)
    texts = {column: column.cells.tolist() for column in table.columns if column.cells is not None}
    if unnamed_columns(table):
        row_names = texts.pop(table.columns[0])
        if row_names[0].isdigit() and not _count_up(row_names):
            raise InputError("Its row numbers are not in sequence. Give every row's α, in order.")

    found = [column for column in texts if (column.name or "").casefold() in _HEADINGS]
    found = found or [column for column in texts if not _count_up(texts[column])]
    if len(found) != 1:
        raise InputError(_UNCLEAR)
    rows = zip(table.lines.tolist(), texts[found[0]], strict=True)
    return [_Cell(line, cell, found[0].number) for line, cell in rows]


def _is_heading(line: str) -> bool:
    first = re.split(r"[,;\t]", line)[0]
    return not (re.search(r"\[|^[-+−.(]*\d|^#|^inf$", line) or is_missing(first))


def _count_up(cells: list[str]) -> bool:
    """Whether they read 0, 1, 2, ... or 1, 2, 3, ..."""
    n = len(cells)
    values = [number(cell) for cell in cells if is_number(cell)]
    return n > 1 and values in (list(range(n)), list(range(1, n + 1)))
