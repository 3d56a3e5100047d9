"""A file with an α for each row of the data: a printed list, a column, or a column of a table."""

import re
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from convexsvm.errors import InputError
from convexsvm.interop.reading.cells import is_missing, is_number
from convexsvm.interop.reading.dataset import ReadOptions
from convexsvm.interop.reading.files import reading
from convexsvm.interop.reading.roles import unnamed_columns
from convexsvm.interop.reading.tables import COMMENT, read_table

_FRACTION = re.compile(r"[-+]?\d{1,4000}/0*[1-9]\d{0,4000}")
_HEADINGS = ("alpha", "alphas", "α")


class _Cells(NamedTuple):
    number: int
    name: str | None
    cells: list[str]
    lines: list[int]


def read_alpha(path: Path, length: int) -> list[float | Fraction]:
    with reading(path) as text:
        column = _alpha_column(re.sub(rf"(?m)^(?:{COMMENT.pattern}).*", "", text))
        # pandas heads a series 0, and writes a point or an exponent in every float below that.
        bare = [row for row, cell in enumerate(column.cells) if cell.isdigit()]
        headed = len(column.cells) == length + 1 and bare == [0] and column.cells[0] == "0"
        numbers = []
        for row, cell in list(enumerate(column.cells))[headed:]:
            try:
                numbers.append(number(cell))
            except ValueError:
                raise InputError(
                    f"Line {column.lines[row]}, column {column.number}: {cell[:40]!r} is not a "
                    "number or a fraction."
                ) from None
        if len(numbers) != length:
            raise InputError(
                f"It has {len(numbers)} numbers, but the data have {length} rows. Give one α for "
                "each row, with 0 where it is no support vector."
            )
        return numbers


def number(text: str) -> float | Fraction:
    """A decimal or a fraction. Raises ValueError otherwise."""
    text = text.strip().replace("−", "-")
    if _FRACTION.fullmatch(text):
        return Fraction(text)
    if not is_number(text):
        raise ValueError(text)
    return float(text.replace(",", "."))


def _alpha_column(text: str) -> _Cells:
    lines = [
        (k, re.sub("[\"']", "", line).strip(" \t,;")) for k, line in enumerate(text.split("\n"), 1)
    ]
    lines = [(k, line) for k, line in lines if line]
    headings = next((k for k, (_, line) in enumerate(lines) if not _is_heading(line)), len(lines))
    body = lines[headings:]
    if len(body) == 2 and _counts_up(cells := body[0][1].split(","), len(cells)) and len(cells) > 2:
        body = body[1:]  # a row under pandas' headings 0, 1, ...
    if len(body) == 1 or any("[" in line for _, line in body):
        return _listed(body)

    # 1,0 is a number, unless the lines count up before the comma.
    numbered = _counts_up([line.split(",")[0] for _, line in body if "," in line], len(body))
    undivided = [is_number(line) or not re.search(r"[\s,;|]", line) for _, line in body]
    if not numbered and 2 * sum(undivided) >= len(body):
        columns = [_Cells(1, None, [line for _, line in body], [k for k, _ in body])]
        if not headings or lines[headings - 1][1].casefold() in _HEADINGS:
            return columns[0]
    else:
        # pandas heads an unnamed column 0, beside the empty heading of its index.
        options = ReadOptions(header=None if headings else text[1:3] == "0\n")
        table = read_table(text, options, as_text=True)
        columns = [
            _Cells(column.number, column.name, column.cells.tolist(), table.lines.tolist())
            for column in table.columns
            if column.cells is not None
        ]
        firsts = columns.pop(0).cells if unnamed_columns(table) else [""]
        if firsts[0].isdigit() and not _counts_up(firsts, len(firsts)):
            raise InputError("Its row numbers do not count up. Give every row's α, in order.")

    found = [column for column in columns if (column.name or "").casefold() in _HEADINGS]
    found = found or [c for c in columns if not _counts_up(c.cells, len(c.cells))]
    if len(found) != 1:
        raise InputError("It is not clear which column holds α. Head that column alpha.")
    return found[0]


def _listed(lines: list[tuple[int, str]]) -> _Cells:
    """One row, or a list as Python or NumPy prints it."""
    cells = []
    for k, line in lines:
        line = re.sub(r"""^\w+ *=|(np\.)?(array|float64)\(|[][()]""", " ", line).strip(" ,")
        divider = r"\s*[;\t]\s*" if re.search(r"[;\t]", line) else r"\s*,\s*|\s+"
        cells += [(cell, k) for cell in re.split(divider, line) if line]
    return _Cells(1, None, [cell for cell, _ in cells], [k for _, k in cells])


def _is_heading(line: str) -> bool:
    first = re.split(r"[,;\t]", line)[0]
    return not (re.search(r"\[|^[-+−.(]*\d|^#|^inf$", line) or is_missing(first))


def _counts_up(cells: list[str], length: int) -> bool:
    values = [number(cell) for cell in cells if is_number(cell)]
    return length > 1 and values in (list(range(length)), list(range(1, length + 1)))
