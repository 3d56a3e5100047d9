"""A condition of optimality that an answer fails, in words and with its numbers."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from convexsvm.advice import Message, Phrase, RowNumber
from convexsvm.numerics.arrays import Floats, Indices, Mask
from convexsvm.stored import stored

SHOWN_ROWS = 5
NO_ROWS: Indices = np.zeros(0, np.intp)


@stored
class Failure(NamedTuple):
    """One condition, and the rows that fail it.

    Attributes
    ----------
    finding : str
        What those rows have, such as "y·f < 1". If no row is to blame, it is a whole clause.
    is_constraint : bool
        Whether the condition is a constraint, of the primal or of the dual.
    rows : int array, or None
        The worst first. None if the condition was not checked row by row.
    condition : str
        What the KKT table says on each of the rows.
    worst : str
        The `finding` on the worst row, with its numbers, such as "y·f = 0.5 < 1".
    are_alike : bool
        Whether every row has those numbers.
    """

    finding: str
    is_constraint: bool
    rows: Indices | None = NO_ROWS
    condition: str = ""
    worst: str = ""
    are_alike: bool = False

    def clause(self, places: Indices | None = None) -> str:
        """As part of a sentence. `places` has each row's place in a larger X, if there is one."""
        if self.rows is None or not len(self.rows):
            return self.finding
        rows = self.rows if places is None else places[self.rows]
        verb = " have " if len(rows) > 1 else " has "
        if self.are_alike:
            return Message(_named(rows), verb, self.worst)
        worst = Message(", and the worst is ", _named(rows[:1]), ", with ", self.worst)
        return Message(_named(rows), verb, self.finding, worst)


def at_rows(
    failing: Mask,
    misses: Floats,
    describe: Callable[[int], str],
    *,
    finding: str,
    condition: str,
    is_constraint: bool = False,
) -> list[Failure]:
    """The failure of these rows, if there are any. `describe` gives one row's numbers."""
    rows = worst_first(np.flatnonzero(failing), misses)
    if not len(rows):
        return []
    worst = describe(rows[0])
    is_same = len(rows) <= SHOWN_ROWS and all(describe(row) == worst for row in rows)
    are_alike = is_same or worst == finding
    return [Failure(finding, is_constraint, rows, condition, worst, are_alike)]


def worst_first(rows: Indices, sizes: Floats) -> Indices:
    """These rows by falling size. Those that differ only by rounding stay in their order."""
    fraction, exponent = np.frexp(sizes[rows])
    return rows[np.argsort(-np.ldexp(fraction.round(10), exponent), kind="stable")]


def missed_sum(name: str, total: float, wanted: float, limit: str = "") -> Failure:
    """An equality of the dual, as in "Σ αᵢyᵢ is 0.3, and must be 0"."""
    found, needed = apart(total, wanted)
    return Failure(f"{name} is {found}, and must be {limit}{needed}", is_constraint=True)


def apart(first: float, second: float) -> tuple[str, str]:
    """Both numbers as text, with as many digits as it takes to tell them apart."""
    digits = next((k for k in range(6, 17) if number(first, k) != number(second, k)), 6)
    return number(first, digits), number(second, digits)


def number(value: float, digits: int = 6) -> str:
    return "too large to compute" if np.isnan(value) else f"{value + 0.0:.{digits}g}"


def _named(rows: Indices) -> Message:
    """As in "rows 0, 1 and 2". Of many rows, only the first few are named."""
    names: Sequence[RowNumber | str] = [RowNumber(int(row)) for row in sorted(rows[:SHOWN_ROWS])]
    if len(rows) > SHOWN_ROWS:
        names = [*names, f"{len(rows) - SHOWN_ROWS:,} more"]
    *others, last = names
    if not others:
        return Message(Phrase("row "), last)
    first, *between = others
    listed = (Message(", ", each) for each in between)
    return Message(Phrase("rows "), first, *listed, " and ", last)
