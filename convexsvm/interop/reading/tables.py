"""Delimited text, read by pandas into columns that know their place in the file."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from convexsvm.arrays import Indices, Mask
from convexsvm.errors import InputError
from convexsvm.interop.reading.cells import (
    MISSING,
    Column,
    decimal_mark,
    folded,
    is_missing,
    is_number,
    value_of,
)
from convexsvm.interop.reading.dataset import Account, ReadOptions
from convexsvm.interop.reading.layout import (
    DELIMITERS,
    SAMPLE_LINES,
    Row,
    double_quoted,
    find_layout,
    guess_delimiter,
)
from convexsvm.phrases import listed, on_lines

COMMENT = re.compile(r"#( |$)|```")
_BLANK = ' \t\xa0\u3000\f\x1a,;|"'
_HUNDREDS = re.compile(r"\b[1-9]\d\d\b")
_GAPS = sorted({*MISSING, *map(str.upper, MISSING), "NaN"})

Lines = dict[int, str]  # by their number in the file


@dataclass(frozen=True, eq=False)
class Table:
    """`lines` holds each row's line in the file. A `short` row has too few cells.

    The file itself may name its `outputs`, and with them the columns that are `no_features`.
    """

    columns: list[Column]
    lines: Indices
    short: Mask
    account: Account
    decimal: str | None
    outputs: Sequence[Column] = ()
    no_features: Sequence[Column] = ()

    @property
    def has_header(self) -> bool:
        return self.columns[0].name is not None

    def headed(self, word: str) -> list[Column]:
        """The columns with this heading, or else those whose heading differs in case or spacing."""
        alike = self._by_heading.get(folded(word)) or self._by_heading.get(
            folded(word.lstrip("#")), []
        )
        return [column for column in alike if column.name == word] or alike

    @cached_property
    def _by_heading(self) -> dict[str, list[Column]]:
        found: dict[str, list[Column]] = {}
        for column in self.columns:
            if column.name is not None:
                found.setdefault(folded(column.name), []).append(column)
        return found


def read_table(
    text: str, options: ReadOptions, *, as_text: bool = False, usual_mark: str | None = None
) -> Table:
    """`as_text` keeps the text of every cell, and not only of the columns that hold words.

    `usual_mark` is the decimal mark of another file, which holds unless this one shows its own.
    """
    account = Account("")
    hint = re.match(r'"?sep=([\t;|,])"?\n', text)  # Excel's
    lines, comments = _content(text[hint.end() - 1 :] if hint else text, options, account)
    hinted = next((name for name, mark in DELIMITERS.items() if hint and mark == hint[1]), None)
    name = options.delimiter or hinted or guess_delimiter(list(lines.values())[:SAMPLE_LINES])
    delimiter = DELIMITERS[name]
    if '"' in text and any(line.count('"') % 2 for line in lines.values()):
        lines = _whole_records(lines, delimiter, account)
    if "'" in text:
        lines = {k: double_quoted(line, delimiter) for k, line in lines.items()}

    sample = [Row.split(k, lines[k], delimiter) for k in list(lines)[:SAMPLE_LINES]]
    layout = find_layout([row for row in sample if row.cells], options.header)
    if not layout.titles and (layout.names is None or (options.header and sample[0].has_number)):
        # NumPy writes its header as a comment, and a heading such as "# of rooms" looks like one.
        above = sample[0].line - 1
        head = Row.split(above, comments.get(above, "#").removeprefix("#"), delimiter)
        if options.header is not False and len(head.cells) == layout.width and not head.has_number:
            del comments[above]
            layout = find_layout([head, *(row for row in sample if row.cells)], True)
    if comments:
        account.say("skipped", f"a comment on {on_lines([*comments])}", comment_lines=[*comments])
    if layout.titles:
        account.say("skipped", f"a title on {on_lines(layout.titles)}", title_lines=layout.titles)
    lines = {k: line for k, line in lines.items() if k >= layout.rows[0].line}
    _require_width(layout.rows, layout.width)

    decimal = options.decimal or decimal_mark(cell for row in layout.rows for cell in row.cells)
    grouped = options.decimal is not None
    parser = _Parser(lines, delimiter, layout.names, layout.width, grouped, as_text)
    columns = parser.columns(decimal or "point")
    if decimal is None:
        decimal = decimal_mark(cell for c in columns if c.cells is not None for cell in c.cells)
        decimal = decimal or _mark_of_points(lines, delimiter, usual_mark)
        columns = parser.columns(decimal) if decimal == "comma" else columns

    # pandas pads a short row, whose cells may then stand in the wrong columns.
    numbers, short = np.array(list(lines)), columns[-1].missing.copy()
    ends = [Row.split(k, lines[k], delimiter).length for k in numbers[short].tolist()]
    short[short] = np.less(ends, layout.width)

    account.form = f"a table with {name}s, {'a' if layout.names else 'no'} header"
    account.form += ", decimal commas" * (decimal == "comma")
    if empty := [column for column in columns if not column.name and column.missing.all()]:
        account.say("skipped", f"{listed(empty)}, with no heading and no value")
        columns = [column for column in columns if column not in empty]
    if not columns:
        raise InputError("There is no data in it.")
    return Table(columns, numbers, short, account, decimal)


def _mark_of_points(lines: Lines, delimiter: str, usual: str | None) -> str | None:
    """Where 1.200 is all that shows a mark, it may mark thousands.

    That is likely beside semicolons, which go with decimal commas, or beside numbers such as 800.
    """
    if delimiter == ",":
        return usual
    doubtful, has_hundreds = None, False
    for k, line in lines.items():
        if "." in line:
            cells = [cell for cell in Row.split(k, line, delimiter).cells if "." in cell]
            if decimal_mark(cells):
                return "point"
            doubtful = doubtful or next(((k, cell) for cell in cells if is_number(cell)), None)
        else:
            has_hundreds = has_hundreds or _HUNDREDS.search(line) is not None
    if doubtful and usual is None and (delimiter == ";" or has_hundreds):
        raise InputError(
            f"Line {doubtful[0]}: {doubtful[1]!r} may have a decimal point or a thousands "
            "separator. Give --decimal point for the first, or --decimal comma for the second."
        )
    return usual


def _content(text: str, options: ReadOptions, account: Account) -> tuple[Lines, Lines]:
    """The rows and the comments, without empty rows and the lines to skip."""
    lines = {
        k: line
        for k, line in enumerate(text.split("\n"), 1)
        if line.strip(_BLANK) or line.count('"') % 2  # which may close a cell that began above
    }
    skipped = [k for k in lines if any(k in span for span in options.skip)] if options.skip else []
    if skipped:
        account.say("skipped", on_lines(skipped), skipped_lines=skipped)
    for k in skipped:
        del lines[k]
    comments = {k: lines.pop(k) for k in [k for k, line in lines.items() if COMMENT.match(line)]}
    if not lines:
        raise InputError("There is no data in it.")
    return lines, comments


def _whole_records(lines: Lines, delimiter: str, account: Account) -> Lines:
    """A quoted cell may hold line breaks. They become spaces, so that a row is one line."""
    numbers, texts = list(lines), list(lines.values())
    reader = csv.reader([*texts, ""], delimiter=delimiter, skipinitialspace=True)
    ends = [0]
    try:
        for _ in reader:
            ends.append(reader.line_num)
    except csv.Error:  # a cell has passed the module's limit on size
        ends.append(len(texts) + 1)
    if ends[-2] != len(texts):
        raise InputError(f"Line {numbers[ends[-2]]} opens a quote that is never closed.")
    spans = list(pairwise(ends[:-1]))
    if broken := [numbers[start] for start, stop in spans if stop > start + 1]:
        account.say("joined", f"a quoted cell runs on from {on_lines(broken)}")
    return {numbers[start]: " ".join(texts[start:stop]) for start, stop in spans}


def _require_width(rows: list[Row], width: int) -> None:
    if long := [row for row in rows if len(row.cells) > width]:
        raise InputError(
            f"Line {long[0].line} has {len(long[0].cells)} cells, but the table has {width} "
            f"columns. Mend it, or leave it out with --skip {long[0].line}. A cell that holds the "
            "delimiter needs quotes, and --delimiter names another."
        )


@dataclass(frozen=True, eq=False)
class _Parser:
    lines: Lines
    delimiter: str
    names: list[str] | None
    width: int
    grouped: bool
    as_text: bool

    def columns(self, decimal: str) -> list[Column]:
        """Only numbers are taken on trust from pandas. It would read True, inf and None too."""
        import pandas as pd  # slow to import

        # pandas takes the width from the first row, so a full one is put there, and then dropped.
        ends, first = self.delimiter + " \t", self.delimiter.join("0" * self.width)
        body = "\n".join([first, *(line.rstrip(ends) for line in self.lines.values())]).encode()
        settings: dict[str, Any] = {
            "sep": r"\s+" if self.delimiter == " " else self.delimiter,
            "header": None,
            "skipinitialspace": True,
            "skip_blank_lines": False,
            "keep_default_na": False,
            "low_memory": False,
        }
        if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1):
            settings["float_precision"] = "round_trip"  # which later versions always are

        def parse(**more: Any) -> Any:
            return pd.read_csv(io.BytesIO(body), **settings, **more).iloc[1:]

        try:
            frame = parse(decimal="," if decimal == "comma" else ".", na_values=_GAPS)
        except pd.errors.ParserError:
            rows = [Row.split(k, line, self.delimiter) for k, line in self.lines.items()]
            _require_width(rows, self.width)
            frame = None
        if frame is None or len(frame) != len(self.lines):
            raise InputError('A quote is left open. Within a quoted cell, write " as "".')
        numeric = {
            k: cells.to_numpy(float) for k, cells in frame.items() if cells.dtype.kind in "iuf"
        }
        numeric = {k: v for k, v in numeric.items() if not (self.as_text or np.isinf(v).any())}
        worded = [index for index in range(self.width) if index not in numeric]
        text = parse(usecols=worded, dtype=object, na_filter=False) if worded else None

        columns = []
        for index in range(self.width):
            place = index + 1, None if self.names is None else self.names[index]
            if text is None or index in numeric:
                columns.append(Column(*place, numeric[index], np.isnan(numeric[index])))
                continue
            codes, distinct = pd.factorize(text[index].to_numpy())
            cells = np.array([cell.strip() for cell in distinct], dtype=object)
            values = np.array([value_of(cell, decimal, self.grouped) for cell in cells])
            missing = np.array([is_missing(cell) for cell in cells])
            columns.append(Column(*place, values[codes], missing[codes], cells[codes]))
        return columns
