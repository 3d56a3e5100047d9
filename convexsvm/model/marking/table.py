"""`mark`: a verdict on each row of a table of answers."""

import math
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cache
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from convexsvm.certificate.report import Certificate
from convexsvm.errors import ConvexSVMError, InputError
from convexsvm.model.marking.columns import find_parts, in_order
from convexsvm.model.marking.verifying import report_on
from convexsvm.numerics.numerals import number
from convexsvm.numerics.rationals import nearest
from convexsvm.verification.optima.polytope import Optima, Parts
from convexsvm.verification.optima.rounding import Judgement, as_decimals, finding, judge
from convexsvm.verification.report import Slip

if TYPE_CHECKING:
    import pandas as pd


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

    @cache  # many students hand in the same answer
    def marked(*answer: tuple[str, tuple[float, ...]]) -> tuple[Judgement, str]:
        given = {name: np.reshape(values, shapes[name]) for name, values in answer}
        judgement = judge(optima, given, places)
        return judgement, _diagnosis(verify, optima, judgement, given, places, headings)

    headings = {name: [labels[k] for k in columns] for name, columns in positions.items()}
    rows = []
    for cells in table.astype(object).where(table.notna(), "").itertuples(index=False, name=None):
        parts = {name: [cells[k] for k in columns] for name, columns in positions.items()}
        values = {name: tuple(map(_value, part)) for name, part in parts.items()}
        faults = {name: _fault(headings[name], parts[name], values[name]) for name in parts}
        judgement, diagnosis = marked(*(each for each in values.items() if not faults[each[0]]))
        verdicts = [judgement.is_right.get(name, False) for name in parts]
        sentences = filter(None, [*faults.values(), diagnosis])
        rows.append((judgement.is_whole and all(verdicts), *verdicts, " ".join(sentences)))
    kinds = dict.fromkeys(["correct", *found], bool) | {"diagnosis": str}
    return pd.DataFrame(rows, table.index, list(kinds)).astype(kinds)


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


def _diagnosis(
    verify: Callable[..., Certificate],
    optima: Optima,
    judgement: Judgement,
    given: Parts,
    decimals: int | None,
    headings: dict[str, list[Hashable]],
) -> str:
    """Where the answer is wrong, and then any slips that explain it."""
    if judgement.is_whole:
        return ""
    slips: tuple[Slip, ...] = ()
    with suppress(ConvexSVMError):  # numbers that overflow have no diagnosis, and stop nothing
        slips = getattr(report_on(verify, optima, judgement, given, decimals), "slips", ())
    clause = finding(judgement, given, decimals, headings)
    if all(judgement.is_right.values()):
        clause = clause.capitalize()
    return " ".join([f"{clause}.", *(slip.message for slip in slips)])
