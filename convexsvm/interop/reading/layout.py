"""A table's delimiter, title and header, as its first lines show them."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple

from convexsvm.errors import InputError
from convexsvm.interop.reading.cells import is_missing, is_number

# In order of preference. Commas come late, since numbers may hold them.
DELIMITERS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " "}
SAMPLE_LINES = 100
_ENOUGH_ROWS = 8  # to tell that a column holds no whole numbers
_PADDED = re.compile(r" *[\t;|] *| *, +| +,")


class Row(NamedTuple):
    """`cells` lacks the empty ones at the end, which `length` counts too."""

    line: int
    cells: list[str]
    length: int
    is_quoted: bool

    @classmethod
    def split(cls, line: int, text: str, delimiter: str) -> "Row":
        text = text.replace("\t", " ").strip() if delimiter == " " else text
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


class Layout(NamedTuple):
    """`names` has a heading for each column, or is None. `rows` is the sample of the data."""

    titles: list[int]
    names: list[str] | None
    width: int
    rows: list[Row]


def double_quoted(line: str, delimiter: str) -> str:
    """Whole cells in single quotes are put in double ones, since a parser takes only one kind."""
    if "'" not in line:
        return line
    mark, padding = (r"\s", "") if delimiter == " " else (re.escape(delimiter), " *")
    cell = rf"""(?<![^{mark}]){padding}(?:"(?:[^"]|"")*"|'((?:[^']|'')*)'){padding}(?![^{mark}])"""

    def requoted(found: re.Match[str]) -> str:
        if found[1] is None:
            return found[0]
        return '"' + found[1].replace("''", "'").replace('"', '""') + '"'

    return re.sub(cell, requoted, line)


def guess_delimiter(sample: Sequence[str]) -> str:
    """Of those that divide most lines alike, the one that gives the most numbers."""

    def merit(name: str) -> tuple[bool, int, bool]:
        mark = DELIMITERS[name]
        # Beside another delimiter, a space is padding, or is part of a label such as "class 1".
        texts = [_PADDED.sub("|", text) for text in sample] if name == "space" else sample
        rows = [Row.split(0, double_quoted(text, mark), mark) for text in texts]
        rows = [row for row in rows if row.length > 1]
        usual = _commonest(row.length for row in rows)
        numbers = sum(sum(map(is_number, row.cells)) for row in rows if row.length == usual)
        return 2 * len(rows) >= len(sample), numbers, bool(rows)

    return max(DELIMITERS, key=merit)


def find_layout(rows: list[Row], header: bool | None) -> Layout:
    usual = _commonest(len(row.cells) for row in rows if len(row.cells) > 1)
    if not usual:
        raise InputError(
            "There is only one column, and a table needs a label and a feature. Divide them by "
            "commas, semicolons, tabs or spaces, and if you give --delimiter, give that one."
        )
    late = rows[len(rows) // 2 :]
    numbers_lead = 2 * sum(is_number(row.cells[0]) for row in late) > len(late)

    def is_data(row: Row) -> bool:
        leads_well = _is_like_data(row.cells[0]) or not numbers_lead
        return row.has_number and len(row.cells) == usual and leads_well

    preamble = next((k for k, row in enumerate(rows) if is_data(row)), len(rows) - 1)
    titled = (_is_title(rows[k:], rows[k + 1 : preamble], usual) for k in range(preamble))
    start = len(list(takewhile(bool, titled)))
    titles, rows = [row.line for row in rows[:start]], rows[start:]
    head = None
    if _has_header(rows) if header is None else header:
        head, rows = rows[0], rows[1:]
        if not rows:
            raise InputError("It has a header but no data.")
        later = {place for row in rows[1:] for place in enumerate(row.cells) if place[1]}
        is_apart = _is_heading(rows[0]) and later.isdisjoint(enumerate(rows[0].cells))
        if is_apart and len(rows) > 2 and all(row.has_number for row in rows[1:3]):
            raise InputError(
                f"Lines {head.line} and {rows[0].line} both hold words alone. Leave out the one "
                f"that is not the header: give --skip {head.line} or --skip {rows[0].line}."
            )

    length = _commonest(row.length for row in rows)
    width = max(len(row.cells) for row in rows if row.length == length)
    if head is None:
        return Layout(titles, None, width, rows)
    names = head.cells
    if len(names) == width - 1 and head.length < length and _starts_with_row_names(rows):
        names = ["", *names]  # R's write.table gives the row names no heading
    names = names + [""] * (min(width, head.length) - len(names))
    return Layout(titles, names, len(names), rows)


def _commonest(values: Iterable[int]) -> int:
    counts = Counter(values)
    return max(counts, key=lambda value: (counts[value], value), default=0)


def _is_title(rows: list[Row], preamble: list[Row], width: int) -> bool:
    """Whether the first row is words above the header, or too few or too many words for a row.

    The `preamble` lies between it and the first row that is plainly data.
    """
    row, *below = rows
    filled, is_set_off = row.filled, below[0].line > row.line + 1
    headers = [r for r in preamble if _is_heading(r) and len(r.cells) >= max(2, width - 1)]
    if headers and below[len(preamble)].has_number:
        ours, theirs = (abs(len(each.filled) - width) for each in (row, headers[-1]))
        is_apart = headers[-1].line > row.line + 1
        return row.has_number or ours > theirs or (ours == theirs and is_apart)
    if _is_like_data(filled[0]):
        return is_set_off and len(filled) == 1
    if row.has_number:
        return row.length != below[-1].length and (is_set_off or not is_number(filled[1]))
    # Its first cells are empty over row names, of which pandas may write several levels.
    ends_filled = len(row.cells) == width and row.cells[-len(filled) :] == filled
    heads_row_names = ends_filled and (width == 2 or len(filled) > 1)
    return len(filled) < max(2, width - 1) and not heads_row_names


def _is_heading(row: Row) -> bool:
    return not any(map(_is_like_data, row.filled))


def _is_like_data(cell: str) -> bool:
    """A number, a gap, or a number gone wrong, such as 5kg."""
    return is_missing(cell) or re.fullmatch(r"[-+−]?[.,]?\d\S*", cell) is not None


def _has_header(rows: list[Row]) -> bool:
    first = rows[0]
    # Files that were joined repeat their header. Among words alone, that is a repeated row.
    has_numbers = any(row.has_number for row in rows)
    below = [row for row in rows[1:] if row.cells != first.cells or not has_numbers]
    later = {place for row in below for place in enumerate(row.cells)}
    if not first.has_number:
        named = [(index, cell) for index, cell in enumerate(first.cells) if cell]
        numeric = {index for index, cell in later if is_number(cell)}
        telling = [cell for index, cell in named if index in numeric or not numeric]
        return later.isdisjoint(named) and not (telling and all(map(_is_like_data, telling)))

    # pandas heads unnamed columns 0, 1, ..., and writes a point in every float below them.
    cells = first.cells[1:] if first.cells[0] == "" else first.cells
    counts_up = [str(index) for index in range(len(cells))]
    if first.cells[0] == "" and len(cells) > 1 and cells[:-1] == counts_up[:-1] != ["0"]:
        return True
    floats_below = any("." in cell for row in below[:1] for cell in row.cells)
    odd_one = len(cells) > 2 and (len(first.cells) - 1, cells[-1]) not in later
    is_counted = (cells == counts_up and floats_below) or (cells[:-1] == counts_up[:-1] and odd_one)
    if is_counted or _is_unlike_the_floats_below(cells, below):
        raise InputError(
            f"Line {first.line} reads {', '.join(cells[:4])}{', ...' * (len(cells) > 4)}, which "
            "may be headings or data. Give --header or --no-header."
        )
    return False


def _is_unlike_the_floats_below(cells: list[str], below: list[Row]) -> bool:
    """Whole numbers, such as years or the 0, 1, 0 of joined frames, over columns with none."""
    if not all(cell.isdecimal() for cell in cells) or len(below) < _ENOUGH_ROWS:
        return False
    columns = zip(*(row.cells for row in below), strict=False)
    floats = sum(all(map(_is_float, column)) for column in columns)
    numbers = list(map(float, cells))
    restarts = 1 in numbers and all(b in (0, a + 1) for a, b in pairwise([-1, *numbers]))
    return floats >= 1 if restarts else floats >= 2 and all(a < b for a, b in pairwise(numbers))


def _is_float(cell: str) -> bool:
    return is_number(cell) and not cell.lstrip("+-−").isdecimal()


def _starts_with_row_names(rows: list[Row]) -> bool:
    firsts = [row.cells[0] for row in rows]
    numbered = firsts == [str(index + 1) for index in range(len(rows))]
    return numbered or all(row.is_quoted for row in rows) or not any(map(is_number, firsts))
