"""A 0/1 feature for each value of a column."""

import numpy as np

from convexsvm.arrays import Floats, Mask
from convexsvm.interop.reading.cells import Column, Label, folded, in_order
from convexsvm.interop.reading.tables import Table
from convexsvm.phrases import on_lines


def levels_of(column: Column, rows: Mask) -> list[Label]:
    """Of a word's several spellings, the commonest."""
    counts = column.counts(rows)
    return in_order(
        {_key(label, column): label for label in sorted(counts, key=counts.__getitem__)}.values()
    )


def one_hot(column: Column, levels: list[Label], rows: Mask, table: Table) -> Floats:
    """A row of the result for each level. Any other value is named in the table's account."""
    by_key = {_key(level, column): place for place, level in enumerate(levels)}
    places = {label: by_key.get(_key(label, column), -1) for label in column.counts(rows)}
    for label, place in places.items():
        if place < 0:
            where = on_lines(table.lines[column.holds([label]) & rows])
            text = f"the training rows lack {label!r} in {column}, so it is all 0 on {where}"
            table.account.say("note", text)
        elif label != levels[place]:
            table.account.say("note", f"{label!r} in {column} is taken for {levels[place]!r}")
    return np.equal.outer(np.arange(len(levels)), column.mapped(places)[rows]).astype(float)


def _key(label: Label, column: Column) -> tuple[bool, Label]:
    """Red, RED and red are one word, but codes such as Aa and aa differ by their case.

    Declared values are distinct as they stand.
    """
    if column.is_nominal or not isinstance(label, str) or len(label) < 3:
        return False, label
    if label.isupper() or label.istitle() or label[1:].islower():
        return True, folded(label)
    return False, label
