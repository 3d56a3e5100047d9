"""`mark`: a verdict on each row of a table of answers."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from decimal import Decimal
from numbers import Real
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from convexsvm.certificate.report import Certificate
from convexsvm.errors import InputError
from convexsvm.model.marking.columns import find_parts, in_order
from convexsvm.model.marking.diagnoses import Judged, diagnoses
from convexsvm.numerics.numerals import number
from convexsvm.numerics.rationals import nearest
from convexsvm.verification.optima.polytope import Optima
from convexsvm.verification.optima.rounding import as_decimals, judge

if TYPE_CHECKING:
    import pandas as pd

_Answer: TypeAlias = tuple[tuple[str, tuple[float, ...]], ...]  # each part's name and numbers


def mark_table(
    verify: Callable[..., Certificate], solve: Callable[[], Optima], table: Any, decimals: object
) -> "pd.DataFrame":
    """`verify` judges parts as they are, and `solve` gives the optima to hold these against."""
    import pandas as pd  # slow to import

    if not isinstance(table, pd.DataFrame):
        raise InputError(
            f"mark takes a DataFrame with a row for each answer, not a {type(table).__name__}."
        )
    places, labels = as_decimals(decimals), list(table.columns)
    found, optima = find_parts(labels), solve()
    if "w" in found:
        optima.add_stated_w()
    shapes = {name: part.shape for name, part in optima.own.items()}
    positions = dict(in_order(part, columns, shapes) for part, columns in found.items())

    headings = {name: [labels[k] for k in columns] for name, columns in positions.items()}
    cells = table.astype(object).where(table.notna(), "").to_numpy()
    read = [_read_row(row, positions, headings) for row in cells]

    judged = {}
    for answer, students in Counter(answer for answer, _ in read).items():
        given = {name: np.reshape(values, shapes[name]) for name, values in answer}
        judged[answer] = Judged(given, judge(optima, given, places), students)
    texts = diagnoses(verify, optima, list(judged.values()), places, headings)
    diagnosis = dict(zip(judged, texts, strict=True))

    rows = []
    for answer, faults in read:
        judgement = judged[answer].judgement
        verdicts = [judgement.is_right.get(name, False) for name in positions]
        text = " ".join([*faults, diagnosis[answer]]).strip()
        rows.append((judgement.is_whole and not faults, *verdicts, text))
    kinds = dict.fromkeys(["correct", *found], bool) | {"diagnosis": str}
    return pd.DataFrame(rows, table.index, list(kinds)).astype(kinds)


def _read_row(
    cells: Sequence[object], positions: dict[str, list[int]], headings: dict[str, list[Hashable]]
) -> tuple[_Answer, list[str]]:
    """The parts that can be read, and a sentence on each of the others."""
    answer, faults = [], []
    for name, columns in positions.items():
        part = [cells[k] for k in columns]
        values = tuple(map(_value, part))
        if fault := _fault(headings[name], part, values):
            faults.append(fault)
        else:
            answer.append((name, values))
    return tuple(answer), faults


def _value(cell: object) -> float:
    """NaN unless the cell holds a number."""
    if isinstance(cell, str):
        with suppress(ValueError):
            cell = number(cell)
    is_number = isinstance(cell, Real | Decimal) and not isinstance(cell, bool)
    return nearest(cell) if is_number else math.nan


def _fault(headings: Sequence[Hashable], cells: Sequence[object], values: Sequence[float]) -> str:
    """A sentence on the first cell of a part that holds no finite number, if there is one."""
    for heading, cell, value in zip(headings, cells, values, strict=True):
        if not str(cell).strip():
            return f"{heading} is blank."
        if not math.isfinite(value):
            return f"{heading} is {cell!r:.40}, which is not a number."
    return ""
