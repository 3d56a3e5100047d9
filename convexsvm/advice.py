"""Messages that the library and the command each put in their own terms.

A message is a row of parts. Plain text is shown as it is. The other parts stand for what a
caller in Python and a user of the command know by different names:

    Message("Raise ", Argument("time_limit"), f", or leave out {label!r} at ", Rows([3]))

In Python that reads "Raise time_limit, or leave out 'a' at row 3". The command, whose half is
`cli/wording.py`, says "Raise --time-limit, or leave out 'a' at line 5".
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self, SupportsIndex, TypeAlias

_SHOWN_ROWS = 6


@dataclass(frozen=True)
class Argument:
    """An argument of the library, such as `X` or `C`, or with a value, as in `tol=1e-6`."""

    name: str
    value: str | bool | None = None

    def __str__(self) -> str:
        return self.name if self.value is None else f"{self.name}={self.value}"


class Rows:
    """Rows of the data, counted from 0: "row 3" or "rows 3, 4". A long list is cut short."""

    def __init__(self, indices: Iterable[SupportsIndex]) -> None:
        self.indices = [int(index) for index in indices]

    def __str__(self) -> str:
        return numbered("row", self.indices)


@dataclass(frozen=True)
class RowNumber:
    """One row of the data, where a heading has already said that it is a row: "3"."""

    index: int

    def __str__(self) -> str:
        return str(self.index)


@dataclass(frozen=True)
class Phrase:
    """Words that differ as a whole. Without `command`, they are for callers in Python only."""

    python: str
    command: str = ""

    def __str__(self) -> str:
        return self.python


Part: TypeAlias = str | Argument | Rows | RowNumber | Phrase


# Where a NotSeparableError keeps its evidence.
SEE_WEIGHTS = Phrase(" (the weights are in this error's .weights)")


class Message(str):
    """The text for a caller in Python, which remembers the `parts` that it was joined from.

    It goes wherever a string does. To extend one, make it a part of another: an f-string or `+`
    keeps only the text. So does pickling, so that no stored result depends on this module.
    """

    parts: tuple[Part, ...]

    def __new__(cls, *parts: Part) -> Self:
        message = super().__new__(cls, "".join(map(str, parts)))
        message.parts = ()
        for part in parts:
            message.parts += part.parts if isinstance(part, Message) else (part,)
        return message

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str(self),)


def numbered(noun: str, numbers: list[int]) -> str:
    """The noun and the first few numbers, as in "line 3" or "lines 3, 4"."""
    shown = ", ".join(map(str, numbers[:_SHOWN_ROWS]))
    if len(numbers) > _SHOWN_ROWS:
        shown += ", ..."
    return f"{noun}s {shown}" if len(numbers) > 1 else f"{noun} {shown}"
