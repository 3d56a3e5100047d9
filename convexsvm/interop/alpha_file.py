"""A file of numbers, one for each row of the data."""

import re
from fractions import Fraction
from pathlib import Path

from convexsvm.errors import InputError
from convexsvm.interop.cells import is_missing, is_number
from convexsvm.interop.files import reading

_FRACTION = re.compile(r"[-+]?\d{1,4000}/\d{1,4000}")


def read_alpha(path: Path, length: int) -> list[float | Fraction]:
    """A column or a row of numbers or fractions, with or without a heading and row numbers."""
    with reading(path) as text:
        text = re.sub(r"(?m)#.*$|^sep=.$", "", text).replace("−", "-")
        text = re.sub(r"""(?:np\.)?(?:array|float64)\(|[][()"']""", " ", text)
        lines = [(k, line.strip(" \t,;")) for k, line in enumerate(text.split("\n"), 1)]
        lines = [(k, line) for k, line in lines if line]
        while lines and _is_heading(lines[0][1]):
            lines = lines[1:]
        if len(lines) == length + 1 and re.match(
            r"\s*[,;\t]\s*0\s*$", text.lstrip("\n").split("\n")[0]
        ):
            lines = lines[1:]  # pandas heads an unnamed column 0

        is_column = len(lines) == length
        rows = [(k, _cells(line, is_column)) for k, line in lines]
        if is_column and _is_numbered([cells for _, cells in rows]):
            rows = [(k, cells[1:]) for k, cells in rows]
        numbers = [_number(cell, k) for k, cells in rows for cell in cells]
        if len(numbers) != length:
            raise InputError(
                f"It has {len(numbers)} numbers, but the data have {length} rows. Give one α on "
                "each line, with 0 for a row that is no support vector."
            )
        return numbers


def read_number(text: str) -> float | Fraction:
    """A decimal or a fraction. Raises ValueError otherwise."""
    if _FRACTION.fullmatch(text) and int(text.split("/")[1]):
        return Fraction(text)
    if not is_number(text):
        raise ValueError(text)
    return float(text.replace(",", "."))


def _is_heading(line: str) -> bool:
    return re.match(r"[-+.,]*\d", line) is None and not is_missing(line) and line.lower() != "inf"


def _cells(line: str, is_column: bool) -> list[str]:
    """A comma within a cell is a decimal one where something else divides the cells."""
    if re.search(r"[;\t]", line) or (is_column and re.fullmatch(r"[-+]?\d+,\d+([eE]\S+)?", line)):
        return re.split(r"\s*[;\t]\s*", line)
    return re.split(r"\s*,\s*|\s+", line)


def _is_numbered(rows: list[list[str]]) -> bool:
    firsts = [cells[0] for cells in rows]
    counts = ([str(k + start) for k in range(len(rows))] for start in (0, 1))
    return all(len(cells) == 2 for cells in rows) and firsts in counts


def _number(cell: str, line: int) -> float | Fraction:
    try:
        return read_number(cell)
    except ValueError:
        raise InputError(f"Line {line}: {cell[:40]!r} is not a number.") from None
