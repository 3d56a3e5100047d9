"""A table's delimiter, title and header, as its first lines show them.

`csv.Sniffer`, which pandas uses too, is no help here. It divides 1,200;a at the comma, and gives up
on a file with a title or a short row.
"""

import csv
import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from statistics import multimode
from typing import NamedTuple

from convexsvm.errors import InputError
from convexsvm.interop.reading.cells import is_missing
from convexsvm.numerics.numerals import is_number

# In order of preference. Commas come late, since numbers may hold them.
DELIMITERS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " "}
_PADDED_DELIMITER = re.compile(r" *[\t;|] *| *, +| +,")
_ENOUGH_ROWS = 8  # to tell that a column holds no whole numbers


class Row(NamedTuple):
    """One line, split into cells."""

    line: int
    cells: list[str]  # without the empty ones at the end
    length: int  # with them
    starts_with_quote: bool

    @classmethod
    def split(cls, line: int, text: str, delimiter: str) -> "Row":
        if delimiter == " ":
            text = text.replace("\t", " ").strip()
        try:
            record = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
        except csv.Error:  # one huge cell, as a wide line is with the wrong delimiter
            record = [text]
        cells = [cell.strip() for cell in record]
        while cells and not cells[-1]:
            cells.pop()
        return cls(line, cells, len(record), text.startswith('"'))

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def has_number(self) -> bool:
        return any(map(is_number, self.cells))

    @property
    def is_all_words(self) -> bool:
        return not any(map(_looks_like_data, self.filled))


class Layout(NamedTuple):
    title_lines: list[int]
    names: list[str] | None  # a heading for each column, or None if there is no header
    width: int
    rows: list[Row]  # the first rows of data


def guess_delimiter(sample: Sequence[str]) -> str:
    """Of the delimiters that divide most lines, the name of the one that gives most numbers."""

    def merit(name: str) -> tuple[bool, int, bool]:
        delimiter, lines = DELIMITERS[name], sample
        if name == "space":
            # Beside another delimiter, a space is padding, or part of a label such as "class 1".
            lines = [_PADDED_DELIMITER.sub("|", line) for line in sample]
        rows = [Row.split(0, double_quoted(line, delimiter), delimiter) for line in lines]
        divided = [row for row in rows if row.length > 1]
        length = _commonest(row.length for row in divided)
        numbers = sum(sum(map(is_number, row.cells)) for row in divided if row.length == length)
        return 2 * len(divided) >= len(sample), numbers, bool(divided)

    return max(DELIMITERS, key=merit)


def double_quoted(line: str, delimiter: str) -> str:
    """Put whole cells in single quotes into double ones, since a parser takes only one kind."""
    if "'" not in line:
        return line
    mark, padding = (r"\s", "") if delimiter == " " else (re.escape(delimiter), " *")
    # Cells in double quotes are matched too, so that what they hold is passed over.
    quoted = r"""(?:"(?:[^"]|"")*"|'(?P<single>(?:[^']|'')*)')"""

    def requoted(cell: re.Match[str]) -> str:
        if cell["single"] is None:
            return cell[0]
        return '"' + cell["single"].replace("''", "'").replace('"', '""') + '"'

    return re.sub(f"(?<![^{mark}]){padding}{quoted}{padding}(?![^{mark}])", requoted, line)


def find_layout(rows: list[Row], has_header: bool | None) -> Layout:
    """Divide the first rows into a title, a header and data. `has_header` is None if not known."""
    title = _title(rows)
    title_lines, rows = [row.line for row in title], rows[len(title) :]
    if has_header is None:
        has_header = _is_numbered_header(rows) if rows[0].has_number else _is_worded_header(rows)
    if not has_header:
        return Layout(title_lines, None, _width(rows), rows)

    header, *rows = rows
    if not rows:
        raise InputError("It has a header but no data.")
    _refuse_second_header(header, rows)
    names, width = header.cells, _width(rows)
    is_one_short = len(names) == width - 1 and header.length < _commonest(r.length for r in rows)
    if is_one_short and _start_with_row_names(rows):
        names = ["", *names]  # R's write.table gives the row names no heading
    names = names + [""] * (min(width, header.length) - len(names))
    return Layout(title_lines, names, len(names), rows)


def _title(rows: list[Row]) -> list[Row]:
    """The rows above the table. They end at the latest where a row is plainly data."""
    width = _commonest(len(row.cells) for row in rows if len(row.cells) > 1)
    if not width:
        raise InputError(
            "There is only one column, and a table needs a label and a feature. Separate the "
            "columns by commas, semicolons, tabs or spaces. If you give --delimiter, it must be "
            "the one that the file uses."
        )
    lower_half = rows[len(rows) // 2 :]
    start_with_numbers = 2 * sum(is_number(row.cells[0]) for row in lower_half) > len(lower_half)

    def is_plainly_data(row: Row) -> bool:
        starts_alike = _looks_like_data(row.cells[0]) or not start_with_numbers
        return row.has_number and len(row.cells) == width and starts_alike

    end = next((k for k, row in enumerate(rows) if is_plainly_data(row)), len(rows) - 1)
    for k, row in enumerate(rows[:end]):
        headers = [
            r for r in rows[k + 1 : end] if r.is_all_words and len(r.cells) >= max(2, width - 1)
        ]
        if headers and rows[end].has_number:
            is_title = _is_title_above(row, headers[-1], width)
        else:
            is_title = _is_title_by_shape(row, rows[k + 1 :], width)
        if not is_title:
            return rows[:k]
    return rows[:end]


def _is_title_above(row: Row, header: Row, width: int) -> bool:
    """Whether the row makes a worse header than the one below it."""
    misfit, header_misfit = abs(len(row.filled) - width), abs(len(header.filled) - width)
    is_set_apart = header.line > row.line + 1
    return row.has_number or misfit > header_misfit or (misfit == header_misfit and is_set_apart)


def _is_title_by_shape(row: Row, below: list[Row], width: int) -> bool:
    """Whether the row has the wrong number of cells to be a header or data."""
    filled, is_set_apart = row.filled, below[0].line > row.line + 1
    if _looks_like_data(filled[0]):  # a year on a line of its own, or else a short row
        return is_set_apart and len(filled) == 1
    if row.has_number:  # such as "Mice, 2026"
        return row.length != below[-1].length and (is_set_apart or not is_number(filled[1]))
    # A header's first cells are empty over row names, of which pandas may write several levels.
    ends_filled = len(row.cells) == width and row.cells[-len(filled) :] == filled
    heads_row_names = ends_filled and (width == 2 or len(filled) > 1)
    return len(filled) < max(2, width - 1) and not heads_row_names


def _is_worded_header(rows: list[Row]) -> bool:
    """A first row without numbers is a header, unless a cell recurs or stands in for a number."""
    below = _cells_by_column(_below_first(rows))
    headings = [(column, cell) for column, cell in enumerate(rows[0].cells) if cell]
    if not below.isdisjoint(headings):
        return False
    numeric = {column for column, cell in below if is_number(cell)}
    above_numbers = [cell for column, cell in headings if column in numeric or not numeric]
    return not (above_numbers and all(map(_looks_like_data, above_numbers)))


def _is_numbered_header(rows: list[Row]) -> bool:
    """pandas heads unnamed columns 0, 1, ... Only an index's empty heading puts it beyond doubt."""
    first, below = rows[0], _below_first(rows)
    has_index = first.cells[0] == ""
    cells = first.cells[1:] if has_index else first.cells
    numbering = [str(column) for column in range(len(cells))]
    is_numbered_up_to_label = len(cells) > 2 and cells[:-1] == numbering[:-1]
    if has_index and is_numbered_up_to_label:
        return True

    # pandas writes a point in every float, and a label's heading is none of the labels.
    is_above_floats = any("." in cell for row in below[:1] for cell in row.cells)
    label_recurs = (len(first.cells) - 1, cells[-1]) in _cells_by_column(below)
    if (
        (cells == numbering and is_above_floats)
        or (is_numbered_up_to_label and not label_recurs)
        or _are_integers_above_floats(cells, below)
    ):
        shown = [*cells[:4], "..."] if len(cells) > 4 else cells
        raise InputError(
            f"Line {first.line} reads {', '.join(shown)}, which may be headings or data. Give "
            "--header or --no-header."
        )
    return False


def _are_integers_above_floats(cells: list[str], below: list[Row]) -> bool:
    """Rising years, or the 0, 1, 0 of joined data frames, over columns with no whole number."""
    if not all(cell.isdecimal() for cell in cells) or len(below) < _ENOUGH_ROWS:
        return False
    columns = zip(*(row.cells for row in below), strict=False)
    float_columns = sum(all(map(_is_float, column)) for column in columns)
    numbers = list(map(float, cells))
    if 1 in numbers and all(b in (0, a + 1) for a, b in pairwise([-1, *numbers])):
        return float_columns >= 1
    return float_columns >= 2 and all(a < b for a, b in pairwise(numbers))


def _refuse_second_header(header: Row, rows: list[Row]) -> None:
    """A row of units under the header looks the same as a header under a title."""
    first, *below = rows
    words = {(column, cell) for column, cell in enumerate(first.cells) if cell}
    stands_out = first.is_all_words and words.isdisjoint(_cells_by_column(below))
    if stands_out and len(below) >= 2 and below[0].has_number and below[1].has_number:
        raise InputError(
            f"Lines {header.line} and {first.line} both hold only words, so either could be the "
            f"header. Leave out the one that is not the header: give --skip {header.line} or "
            f"--skip {first.line}."
        )


def _below_first(rows: list[Row]) -> list[Row]:
    """Without copies of the first row, since files that were joined repeat their header."""
    if not any(row.has_number for row in rows):  # among words alone, a copy is a repeated row
        return rows[1:]
    return [row for row in rows[1:] if row.cells != rows[0].cells]


def _start_with_row_names(rows: list[Row]) -> bool:
    firsts = [row.cells[0] for row in rows]
    return (
        firsts == [str(number) for number in range(1, len(rows) + 1)]
        or all(row.starts_with_quote for row in rows)
        or not any(map(is_number, firsts))
    )


def _cells_by_column(rows: list[Row]) -> set[tuple[int, str]]:
    return {(column, cell) for row in rows for column, cell in enumerate(row.cells)}


def _width(rows: list[Row]) -> int:
    length = _commonest(row.length for row in rows)
    return max(len(row.cells) for row in rows if row.length == length)


def _commonest(values: Iterable[int]) -> int:
    return max(multimode(values), default=0)


def _looks_like_data(cell: str) -> bool:
    """A number, a missing cell, or a number gone wrong, such as 5kg."""
    return is_missing(cell) or re.fullmatch(r"[-+−]?[.,]?\d\S*", cell) is not None


def _is_float(cell: str) -> bool:
    return is_number(cell) and not cell.lstrip("+-−").isdecimal()
