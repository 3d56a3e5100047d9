"""The rows as CSV, which is also what a comparison resumes from."""

import csv
import io
from contextlib import suppress
from pathlib import Path

import pandas as pd

from convexsvm.comparison.rows import COLUMNS, Row, as_frame
from convexsvm.errors import InputError

# A spreadsheet may run a cell that starts with one of these. An apostrophe before it keeps it text.
_FORMULA_STARTS = tuple("=+-@'\t\r\n ")


def to_csv(frame: pd.DataFrame, *, header: bool = True) -> str:
    cells = frame.reindex(columns=list(COLUMNS))
    texts = [name for name, kind in COLUMNS.items() if kind is str]
    cells[texts] = cells[texts].map(_as_text, na_action="ignore")
    return str(cells.to_csv(index=False, header=header, lineterminator="\r\n"))


def _as_text(cell: str) -> str:
    return f"'{cell}" if cell.startswith(_FORMULA_STARTS) else cell


class CsvFile:
    """A file that is only ever appended to. `rows` holds those that it had, by their keys."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            text = path.read_bytes().decode("utf-8-sig", "replace") if path.exists() else ""
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}.") from error
        self.rows = _read(text, path) if text else {}
        if not text:
            self._append(to_csv(as_frame([])))
        elif not text.endswith("\n"):  # a run that was killed has left half a row
            is_in_quotes = text.count('"') % 2 == 1
            self._append('"\r\n' if is_in_quotes else "\r\n")

    def add(self, row: Row) -> None:
        self._append(to_csv(as_frame([row]), header=False))

    def _append(self, text: str) -> None:
        try:
            with self._path.open("ab") as file:
                file.write(text.encode("utf-8", "backslashreplace"))
        except OSError as error:
            raise InputError(f"{self._path}: {error.strerror}.") from error


def _read(text: str, path: Path) -> dict[str, Row]:
    """A line that is no whole row is passed over, where pandas would fill it up."""
    lines, rows = csv.reader(io.StringIO(text, newline="")), {}
    with suppress(csv.Error):
        if next(lines) == list(COLUMNS):
            for line in lines:
                with suppress(ValueError, KeyError, OverflowError):
                    cells = zip(COLUMNS.items(), line, strict=True)
                    rows[line[-1]] = {name: _value(cell, kind) for (name, kind), cell in cells}
            return rows
    raise InputError(
        f"{path} exists, but lacks the commas and the very columns that compare writes, so a run "
        "cannot resume from it. Name another file."
    )


def _value(cell: str, kind: type | str) -> str | bool | float | None:
    if kind is str:
        return cell.removeprefix("'")
    if kind is bool:
        return {"true": True, "false": False}[cell.lower()]
    if not cell:
        return None
    return float(cell) if kind is float else int(float(cell))
