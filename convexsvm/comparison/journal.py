"""The rows as CSV, which is also what a run resumes from."""

import csv
import io
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from convexsvm.comparison.rows import COLUMNS, KEY_LENGTH, Row
from convexsvm.errors import InputError

# A spreadsheet runs a cell that starts with one of these. An apostrophe before it keeps it text.
_ACTIVE = tuple("=+-@'\t\r\n ")
_NEEDED = {"problem", "solver", "verdict", "key"}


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
    """`rows` holds those in the file, by their keys. Each new one is appended at once."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            content = path.read_bytes() if path.exists() else b""
            self.rows, is_whole = _read(content.decode("utf-8-sig", "replace"), path)
            if not is_whole:
                write_whole(path, to_csv(self.rows.values()))
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}.") from error

    def add(self, row: Row) -> None:
        with self._path.open("a", encoding="utf-8", errors="backslashreplace", newline="") as file:
            file.write(to_csv([row], header=False))


def _read(text: str, path: Path) -> tuple[dict[str, Row], bool]:
    """The rows, and whether more can be appended as the file stands."""
    if not text.strip():
        return {}, False
    refusal = InputError(
        f"{path} exists, and is not a comparison's CSV as it was written, so it cannot be resumed. "
        "Name another file."
    )
    try:
        names, *lines = (line for line in csv.reader(io.StringIO(text, newline="")) if any(line))
        if not (_NEEDED <= set(names) <= set(COLUMNS)):
            raise refusal
        # A run that was killed may have left half of its last row.
        is_cut = bool(lines) and (len(lines[-1]) < len(names) or len(lines[-1][-1]) < KEY_LENGTH)
        is_cut &= names[-1] == "key"
        rows = [
            {name: _value(cell, COLUMNS[name]) for name, cell in zip(names, line, strict=True)}
            for line in lines[: len(lines) - is_cut]
        ]
    except (csv.Error, ValueError, KeyError):
        raise refusal from None
    return {row["key"]: row for row in rows}, names == list(COLUMNS) and text.endswith(
        "\n"
    ) and not is_cut


def _value(cell: str, kind: Any) -> Any:
    if kind is str:
        return cell.removeprefix("'")
    if kind is bool:
        return {"true": True, "false": False}[cell.lower()]
    return None if not cell else float(cell) if kind is float else int(float(cell))


def write_whole(path: Path, text: str) -> None:
    """The old content stays until the new is all there."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_text(text, "utf-8", "backslashreplace", newline="")
        draft.replace(path)
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise InputError(f"{path}: {error.strerror}.") from error
