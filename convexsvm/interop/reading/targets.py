"""Which rows of a file are used, and the label or the target of each."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from convexsvm.arrays import Mask
from convexsvm.errors import InputError
from convexsvm.interop.reading.cells import Column
from convexsvm.interop.reading.classes import Classes, tally
from convexsvm.interop.reading.dataset import Account, ReadOptions, whole_if_possible
from convexsvm.interop.reading.faults import Faults


class Targets:
    """The first file that passes through decides the `classes`, and a test file follows it."""

    def __init__(self, options: ReadOptions) -> None:
        self.options = options
        self.classes: Classes | None = None
        if options.classes and options.target in ("numbers", "none"):
            raise InputError("--classes applies only to a classifier.")

    def wanted(self, label: Column) -> Mask:
        """The rows that --classes does not rule out."""
        if not self.options.classes:
            return np.ones(len(label.values), bool)
        if self.classes is None:
            self.classes = Classes.choose(label.counts(~label.missing), self.options.classes)
        return label.missing | (self.classes.places(label) >= 0)

    def check(self, label: Column, rows: Mask, faults: Faults, others: list[Column]) -> None:
        if self.options.target == "numbers":
            faults.check_numbers(label, rows, is_label=True)
        elif self.classes is None and self.options.target == "two classes":
            faults.check_two_classes(label, rows, others)
        elif self.classes and not self.options.classes:
            faults.check_known(label, rows, self.classes)
        elif self.classes and not faults.is_test:
            sides = set(self.classes.places(label)[rows & ~label.missing].tolist())
            if len(sides) < 2:
                faults.add("Every row of one class has a missing cell. --drop such a column.")

    def values(self, label: Column, rows: Mask, faults: Faults, account: Account) -> NDArray[Any]:
        if self.options.target == "numbers":
            return label.values[rows]
        if self.options.target == "none":
            return np.zeros(rows.sum())
        counts = label.counts(rows)
        if self.classes is None and len(counts) == 2:
            self.classes = Classes.choose(counts, ())
        if self.classes is None:  # a model file may have any number of classes
            account.say(
                "classes", tally(counts), class_counts={str(k): n for k, n in counts.items()}
            )
            if label.cells is not None and label.worded[rows].any():
                return np.asarray(label.cells[rows])
            return whole_if_possible(label.values[rows])
        shown = rows | (self.classes.places(label) < 0) if self.options.classes else rows
        self.classes.describe(label, rows, shown, faults.lines, account)
        return np.asarray(self.classes.names[self.classes.places(label)[rows]])
