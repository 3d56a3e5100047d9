"""The rows as CSV, which is also what a run resumes from."""

import csv
import io
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from convexsvm.comparison.rows import COLUMNS, Row
from convexsvm.errors import InputError

# A spreadsheet runs a cell that starts with one of these. An apostrophe before it keeps it text.
_ACTIVE = tuple("=+-@'\t\r\n ")


def to_csv(rows: Iterable[Row], *, header: bool = True) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\r\n")
    writer.writerows([COLUMNS] * header)
    writer.writerows([_written(row.get(name)) for name in COLUMNS] for row in rows)
    return text.getvalue()


def _written(value: Any) -> str:
    if isinstance(value, str):
        return "'" * value.startswith(_ACTIVE) + value
    return "" if pd.isna(value) else str(value)


class Journal:
    """`rows` holds those in the file, by their keys. It is only ever appended to."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            text = path.read_bytes().decode("utf-8-sig", "replace") if path.exists() else ""
            self.rows = _read(text, path) if text else {}
            if not text.endswith("\n"):  # a run that was killed may have left half a row
                self._append('"' * (text.count('"') % 2) + "\r\n" if text else to_csv([]))
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}.") from error

    def add(self, row: Row) -> None:
        try:
            self._append(to_csv([row], header=False))
        except OSError as error:
            raise InputError(f"{self._path}: {error.strerror}.") from error

    def _append(self, text: str) -> None:
        with self._path.open("a", encoding="utf-8", errors="backslashreplace", newline="") as file:
            file.write(text)


def _read(text: str, path: Path) -> dict[str, Row]:
    """A line that is no whole row is passed over."""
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


def _value(cell: str, kind: Any) -> Any:
    if kind is str:
        return cell.removeprefix("'")
    if kind is bool:
        return {"true": True, "false": False}[cell.lower()]
    return None if not cell else float(cell) if kind is float else int(float(cell))
