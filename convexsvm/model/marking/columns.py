"""Which column of a table of answers holds which number."""

import re
import unicodedata
from collections.abc import Hashable, Mapping, Sequence
from itertools import product
from typing import NamedTuple

from convexsvm.errors import InputError
from convexsvm.phrases import counted, listed
from convexsvm.verification.optima.polytope import STACKED

_HEADING = re.compile(r"(alpha|α|w|b)(?:[ _\[(]*(\d{1,9})(?:[ _,]+(\d{1,9}))?[ \])]*)?")


class Heading(NamedTuple):
    """The `part` that a column belongs to, and the `numbers` after that name."""

    part: str
    numbers: tuple[int, ...]


def read_heading(label: Hashable) -> Heading | None:
    """alpha1, Alpha 1, alpha_1 and α₁ are the same. None for a column of something else."""
    found = _HEADING.fullmatch(unicodedata.normalize("NFKC", str(label)).casefold().strip())
    if not found:
        return None
    name, *numbers = found.groups()
    return Heading("alpha" if name == "α" else name, tuple(int(n) for n in numbers if n))


def find_parts(labels: Sequence[Hashable]) -> dict[str, dict[tuple[int, ...], int]]:
    """For each part that the table has, the position of the column with each index."""
    parts: dict[str, dict[tuple[int, ...], int]] = {"alpha": {}, "w": {}, "b": {}}
    for position, label in enumerate(labels):
        if (heading := read_heading(label)) is None:
            continue
        if (first := parts[heading.part].setdefault(heading.numbers, position)) != position:
            raise InputError(
                f"The columns {labels[first]!r} and {label!r} are for the same number. Keep one."
            )
    if not any(parts.values()):
        raise InputError(
            "The table has no column of answers. Head them alpha1, alpha2, … or w1, w2, … or b. "
            f"Its columns are: {listed(map(repr, labels)) or 'none'}."
        )
    return {part: columns for part, columns in parts.items() if columns}


def in_order(
    part: str, columns: Mapping[tuple[int, ...], int], shapes: Mapping[str, tuple[int, ...]]
) -> tuple[str, list[int]]:
    """The name among the `shapes` that these columns fill, and their positions, row by row."""
    if part not in shapes:
        raise InputError(f"This problem has no {part} to mark. Leave those columns out.")
    for name in (part, STACKED) if part == "alpha" and STACKED in shapes else (part,):
        shape = shapes[name]
        if len(columns) == 1 and shape in ((), (1,)) and set(columns) <= {(), (0,), (1,)}:
            return name, list(columns.values())
        for first in (1, 0):
            wanted = list(product(*(range(first, first + size) for size in shape)))
            if set(wanted) == set(columns):
                return name, [columns[index] for index in wanted]
    shape = shapes[part]
    wanted = list(product(*(range(1, 1 + size) for size in shape)))
    span = " to ".join(dict.fromkeys(_named(part, index) for index in (wanted[0], wanted[-1])))
    has = listed(_named(part, index) for index in columns)
    raise InputError(
        f"{part} needs {counted(len(wanted), 'column')} in this problem: {span}. "
        f"The table has {len(columns)}: {has}."
    )


def _named(part: str, index: tuple[int, ...]) -> str:
    return part + "_".join(map(str, index))
