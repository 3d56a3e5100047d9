"""The rows and the curves as CSV, which is also what a comparison resumes from."""

import csv
import io
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from convexsvm.comparison.rows import COLUMNS, CURVE_COLUMNS, Point, Row, as_frame
from convexsvm.errors import InputError
from convexsvm.interop.writing import as_text

_Columns: TypeAlias = Mapping[str, type | str]
_POINT_COLUMNS = {
    **CURVE_COLUMNS,
    **dict.fromkeys(("iteration", "point", "points"), "Int64"),
    "key": str,
}


def to_csv(frame: pd.DataFrame, columns: _Columns = COLUMNS, *, header: bool = True) -> str:
    cells = frame.reindex(columns=list(columns))
    texts = [name for name, kind in columns.items() if kind is str]
    cells[texts] = cells[texts].map(as_text, na_action="ignore")
    return str(cells.to_csv(index=False, header=header, lineterminator="\r\n"))


class _AppendedFile:
    """A file with these columns that is only ever appended to."""

    def __init__(self, path: Path, columns: _Columns) -> None:
        self._path, self._columns = path, columns

    def _open(self) -> list[Row]:
        """The lines that it has. It is made ready for more."""
        path = self._path
        try:
            text = path.read_bytes().decode("utf-8-sig", "replace") if path.exists() else ""
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}.") from error
        lines = _read(text, path, self._columns) if text else []
        if not text:
            self._add([], header=True)
        elif not text.endswith("\n"):  # a run that was killed has left half a line
            is_in_quotes = text.count('"') % 2 == 1
            self._append('"\r\n' if is_in_quotes else "\r\n")
        return lines

    def _add(self, lines: list[Row], *, header: bool = False) -> None:
        self._append(to_csv(as_frame(lines, self._columns), self._columns, header=header))

    def _append(self, text: str) -> None:
        try:
            with self._path.open("ab") as file:
                file.write(text.encode("utf-8", "backslashreplace"))
        except OSError as error:
            raise InputError(f"{self._path}: {error.strerror}.") from error


class RowsFile(_AppendedFile):
    """`rows` holds those that it had, by their keys."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, COLUMNS)
        self.rows = {row["key"]: row for row in self._open()}

    def add(self, row: Row) -> None:
        self._add([row])


class CurvesFile(_AppendedFile):
    """The file beside that of the rows. `curves` holds those that it had whole, by their keys.

    Each line says that it is the "point" of so many "points". An empty curve has the point 0 of 0.
    """

    def __init__(self, path_of_rows: Path) -> None:
        super().__init__(path_of_rows.with_suffix(f".curves{path_of_rows.suffix}"), _POINT_COLUMNS)
        self.curves: dict[str, list[Point]] = {}
        curve: list[Point] = []
        for line in self._open():
            if line["point"] in (0, 1):
                curve = []
            if line["point"] == len(curve) + 1:
                curve = [*curve, Point(*(line[name] for name in Point._fields))]
            if len(curve) == line["point"] == line["points"]:
                self.curves[line["key"]] = curve

    def add(self, row: Row) -> None:
        """The "curve" of this row."""
        whole = row | {"point": 0, "points": len(row["curve"])}
        points = enumerate(row["curve"], 1)
        lines = [whole | point._asdict() | {"point": number} for number, point in points]
        self._add(lines or [whole])


def _read(text: str, path: Path, columns: _Columns) -> list[Row]:
    """A line that is not whole is passed over, where pandas would fill it up."""
    lines, rows = csv.reader(io.StringIO(text, newline="")), []
    with suppress(csv.Error):
        if next(lines) == list(columns):
            for line in lines:
                with suppress(ValueError, KeyError, OverflowError):
                    cells = zip(columns.items(), line, strict=True)
                    rows.append({name: _value(cell, kind) for (name, kind), cell in cells})
            return rows
    raise InputError(
        f"{path} exists, but its columns are not those that compare writes, with commas between "
        "them. So a run cannot resume from it. Name another file."
    )


def _value(cell: str, kind: type | str) -> str | bool | float | None:
    if kind is str:
        return cell.removeprefix("'")
    if kind is bool:
        return {"true": True, "false": False}[cell.lower()]
    if not cell:
        return None
    return float(cell) if kind is float else int(float(cell))
