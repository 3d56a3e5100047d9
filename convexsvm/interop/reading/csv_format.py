"""Delimited text, read by pandas into columns that know their place in the file."""

import csv
import io
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from convexsvm.errors import InputError
from convexsvm.interop.reading.cells import (
    MISSING,
    WITH_THOUSANDS,
    Column,
    Table,
    is_missing,
    value_of,
)
from convexsvm.interop.reading.dataset import Account, ReadOptions
from convexsvm.interop.reading.layout import (
    DELIMITERS,
    Layout,
    Row,
    double_quoted,
    find_layout,
    guess_delimiter,
)
from convexsvm.numerics.arrays import Mask
from convexsvm.numerics.numerals import is_number
from convexsvm.phrases import listed, on_lines

if TYPE_CHECKING:
    import pandas as pd

COMMENT = re.compile(r"#( |$)|```")
_SAMPLE_LINES = 100
_IN_EMPTY_ROWS = ' \t\xa0\u3000\f\x1a,;|"'
_HUNDREDS = re.compile(r"\b[1-9]\d\d\b")
_NA_VALUES = sorted({*MISSING, *map(str.upper, MISSING), "NaN"})

Lines: TypeAlias = dict[int, str]  # by their number in the file


def read_csv(
    text: str,
    options: ReadOptions,
    account: Account,
    *,
    keep_text: bool = False,
    default_decimal: str | None = None,
) -> Table:
    """Find the delimiter, the header and the decimal mark, and parse the rows.

    `keep_text` keeps the text of every cell, and not only of the columns that hold words.
    `default_decimal` is the mark of another file, which holds unless this one shows its own.
    """
    text, declared = _without_sep_line(text)
    lines, comments = _rows_and_comments(text)
    name = options.delimiter or declared or guess_delimiter([*lines.values()][:_SAMPLE_LINES])
    delimiter = DELIMITERS[name]
    if '"' in text and any(line.count('"') % 2 for line in lines.values()):
        lines = _join_quoted_breaks(lines, delimiter, account)
    if "'" in text:
        lines = {number: double_quoted(line, delimiter) for number, line in lines.items()}

    layout = _layout(lines, comments, delimiter, options.header, account)
    lines = {number: line for number, line in lines.items() if number >= layout.rows[0].line}
    body = _Body(lines, delimiter, layout, options.decimal is not None, keep_text)
    body.refuse_long(layout.rows)

    # Most often the first rows show the decimal mark. If not, the others may, once parsed.
    decimal = options.decimal or _decimal_mark(cell for row in layout.rows for cell in row.cells)
    columns = body.columns(decimal or "point")
    if decimal is None:
        unparsed = (cell for each in columns if each.cells is not None for cell in each.cells)
        decimal = _decimal_mark(unparsed) or body.meaning_of_points(default_decimal)
        if decimal == "comma":
            columns = body.columns(decimal)
    short = body.short_rows(columns[-1])

    account.form = f"a table with {name}s, {'a' if layout.names else 'no'} header"
    if decimal == "comma":
        account.form += ", decimal commas"
    if empty := [column for column in columns if not column.name and column.missing.all()]:
        account.say("skipped", f"{listed(empty)}, with no heading and no value")
        columns = [column for column in columns if column not in empty]
    if not columns:
        raise InputError("There is no data in it.")
    return Table(columns, np.array(list(lines)), short, decimal)


def _without_sep_line(text: str) -> tuple[str, str | None]:
    """Excel may name the delimiter on the first line, as in sep=;"""
    found = re.match(r'"?sep=([\t;|,])"?(?=\n)', text)
    if not found:
        return text, None
    return text[found.end() :], next(name for name in DELIMITERS if DELIMITERS[name] == found[1])


def _rows_and_comments(text: str) -> tuple[Lines, Lines]:
    rows, comments = {}, {}
    for number, line in enumerate(text.split("\n"), 1):
        if COMMENT.match(line):
            comments[number] = line
        elif line.strip(_IN_EMPTY_ROWS) or line.count('"') % 2:  # a lone quote may close a cell
            rows[number] = line
    if not rows:
        raise InputError("There is no data in it.")
    return rows, comments


def _join_quoted_breaks(lines: Lines, delimiter: str, account: Account) -> Lines:
    """A quoted cell may hold line breaks. They become spaces, so that a row is one line."""
    numbers, texts = list(lines), list(lines.values())
    # The empty line at the end is a record of its own, unless a quote is still open.
    reader = csv.reader([*texts, ""], delimiter=delimiter, skipinitialspace=True)
    starts = [0]
    try:
        for _ in reader:
            starts.append(reader.line_num)
        starts.pop()
    except csv.Error:  # the open cell has passed the module's limit on size
        pass
    if starts[-1] != len(texts):
        raise InputError(f"Line {numbers[starts[-1]]} opens a quote that is never closed.")
    if joined := [numbers[start] for start, stop in pairwise(starts) if stop > start + 1]:
        account.say("joined", f"a quoted cell runs on from {on_lines(joined)}")
    return {numbers[start]: " ".join(texts[start:stop]) for start, stop in pairwise(starts)}


def _layout(
    lines: Lines, comments: Lines, delimiter: str, has_header: bool | None, account: Account
) -> Layout:
    """The layout of the first lines. The header may be the comment just above them."""
    sample = [Row.split(k, line, delimiter) for k, line in islice(lines.items(), _SAMPLE_LINES)]
    rows = [row for row in sample if row.cells]
    layout, comment_lines = find_layout(rows, has_header), list(comments)

    # NumPy writes its header as a comment, and a heading such as "# of rooms" looks like one.
    above = sample[0].line - 1
    lacks_header = sample[0].has_number if has_header else layout.names is None
    if above in comments and lacks_header and has_header is not False and not layout.title_lines:
        header = Row.split(above, comments[above].removeprefix("#"), delimiter)
        if len(header.cells) == layout.width and not header.has_number:
            comment_lines.remove(above)
            layout = find_layout([header, *rows], has_header=True)

    if comment_lines:
        where = on_lines(comment_lines)
        account.say("skipped", f"a comment on {where}", comment_lines=comment_lines)
    if layout.title_lines:
        where = on_lines(layout.title_lines)
        account.say("skipped", f"a title on {where}", title_lines=layout.title_lines)
    return layout


def _decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark of most numbers that leave no doubt, as 0,25 does and 1,200 does not."""
    numbers = [cell for cell in cells if ("," in cell or "." in cell) and is_number(cell)]
    commas = sum("," in cell and not WITH_THOUSANDS["point"].fullmatch(cell) for cell in numbers)
    points = sum("." in cell and not WITH_THOUSANDS["comma"].fullmatch(cell) for cell in numbers)
    if commas > points:
        return "comma"
    return "point" if points else None


@dataclass(frozen=True, eq=False)
class _Body:
    """The rows of data, one to a line."""

    lines: Lines
    delimiter: str
    layout: Layout
    thousands: bool  # whether numbers may have thousands separators
    keep_text: bool

    def columns(self, decimal: str) -> list[Column]:
        """Only finite numbers are taken on trust from pandas, which reads inf and True too."""
        frame = self._parse(decimal="," if decimal == "comma" else ".", na_values=_NA_VALUES)
        numbers = {k: each.to_numpy(float) for k, each in frame.items() if each.dtype.kind in "iuf"}
        finite = {k for k in numbers if not np.isinf(numbers[k]).any()}
        textual = [k for k in frame if self.keep_text or k not in finite]
        texts = self._parse(usecols=textual, dtype=object, na_filter=False) if textual else {}

        columns = []
        for k, name in enumerate(self.layout.names or [None] * self.layout.width):
            if k in texts:
                codes, distinct = texts[k].factorize()
                cells = np.array([cell.strip() for cell in distinct], dtype=object)
                values = np.array([value_of(c, decimal, thousands=self.thousands) for c in cells])
                missing = np.array([is_missing(cell) for cell in cells])
                columns.append(Column(k + 1, name, values[codes], missing[codes], cells[codes]))
            else:
                columns.append(Column(k + 1, name, numbers[k], np.isnan(numbers[k])))
        return columns

    @cached_property
    def _content(self) -> bytes:
        """pandas takes the width from the first row, so a full one is put there."""
        first, padding = self.delimiter.join("0" * self.layout.width), self.delimiter + " \t"
        return "\n".join([first, *(line.rstrip(padding) for line in self.lines.values())]).encode()

    def _parse(self, **settings: object) -> "pd.DataFrame":
        import pandas as pd  # slow to import

        if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1):
            settings["float_precision"] = "round_trip"  # which later versions always are
        try:
            frame = pd.read_csv(
                io.BytesIO(self._content),
                sep=r"\s+" if self.delimiter == " " else self.delimiter,
                header=None,
                skipinitialspace=True,
                skip_blank_lines=False,
                keep_default_na=False,
                low_memory=False,
                **settings,
            ).iloc[1:]
            if len(frame) == len(self.lines):
                return frame
        except pd.errors.ParserError:
            self.refuse_long(map(self._row, self.lines))
        raise InputError('A quote is left open. Within a quoted cell, write " as "".')

    def refuse_long(self, rows: Iterable[Row]) -> None:
        for row in rows:
            if len(row.cells) > self.layout.width:
                raise InputError(
                    f"Line {row.line} has {len(row.cells)} cells, but the table has "
                    f"{self.layout.width} columns. Mend it, or leave it out with --skip "
                    f"{row.line}. A cell that holds the delimiter needs quotes. If the delimiter "
                    "was guessed wrongly, give --delimiter."
                )

    def short_rows(self, last: Column) -> Mask:
        """pandas pads a row with too few cells, so they are among those whose last is missing."""
        short = last.missing.copy()
        suspects = np.array(list(self.lines))[short].tolist()
        short[last.missing] = [self._row(number).length < self.layout.width for number in suspects]
        return short

    def meaning_of_points(self, default: str | None) -> str | None:
        """The decimal mark of a file without decimal commas, where 1.200 may mean thousands.

        That is likely beside semicolons, which go with decimal commas, or numbers such as 800.
        """
        if self.delimiter == ",":
            return default
        doubt, has_hundreds = None, False
        for number, line in self.lines.items():
            if "." not in line:
                has_hundreds = has_hundreds or _HUNDREDS.search(line) is not None
                continue
            numbers = [cell for cell in self._row(number).cells if "." in cell and is_number(cell)]
            if _decimal_mark(numbers):
                return "point"
            if numbers and doubt is None:
                doubt = f"Line {number}: {numbers[0]!r}"
        if doubt and default is None and (self.delimiter == ";" or has_hundreds):
            raise InputError(
                f"{doubt} may have a decimal point or a thousands separator. Give --decimal point "
                "for the first, or --decimal comma for the second."
            )
        return default

    def _row(self, number: int) -> Row:
        return Row.split(number, self.lines[number], self.delimiter)
