"""Which rows of a file are used, the label or target of each, and a classifier's classes."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from convexsvm.errors import InputError
from convexsvm.interop.reading.cells import (
    Column,
    Label,
    find_label,
    label_order,
    normalized,
    spellings,
    tally,
)
from convexsvm.interop.reading.dataset import Account, LabelArray, ReadOptions, whole_if_possible
from convexsvm.interop.reading.faults import Faults, classes_flag
from convexsvm.numerics.arrays import Indices, Mask
from convexsvm.phrases import counted, listed, on_lines

_REST = "rest"
_LEFT_OUT = -1


@dataclass(frozen=True, eq=False)
class Classes:
    """The sides that a classifier tells apart. Of two, side 0 is −1 and side 1 is +1."""

    names: LabelArray  # the value of y on each side, the lesser first
    sides: dict[Label, int]  # the side of each label of the training file, or −1 if it is left out
    side_of_others: int  # that of any other label

    @classmethod
    def choose(cls, counts: Mapping[Label, int], options: ReadOptions) -> "Classes":
        """The sides that --classes names, or without that a side for each label."""
        groups = _named_groups(options, counts) if options.classes else [[each] for each in counts]
        if [] in groups:  # which stands for the rest, and compares as that word
            groups.sort(key=lambda group: str(_side_name(group)))
            side_of_others = groups.index([])
        else:
            groups.sort(key=lambda group: label_order(group[-1]))
            side_of_others = _LEFT_OUT

        names = [_side_name(group) for group in groups]
        if any(isinstance(name, str) for name in names):
            texts = [str(name) for name in names]
            # Two names must sort as the sides do, and as text 8,9 would come after 10,11.
            if len(texts) == 2 and texts[0] > texts[1]:
                texts[0] = f"({texts[0]})"
            names = list(texts)
        named = {label: side for side, group in enumerate(groups) for label in group}
        rest = {label: side_of_others for label in counts if label not in named}
        return cls(np.array(names), rest | named, side_of_others)

    def sides_of(self, column: Column) -> Indices:
        """Each row's side, or −1 if it is left out."""
        matches = {label: self._match(label) for label in column.counts(~column.missing)}
        return column.map(
            {
                label: self.side_of_others if match is None else self.sides[match]
                for label, match in matches.items()
            }
        )

    def unknown_labels(self, column: Column, rows: Mask) -> list[Label]:
        """The labels on these rows that the training file lacks."""
        return [label for label in column.counts(rows) if self._match(label) is None]

    def _match(self, label: Label) -> Label | None:
        """The training file's label that this is, perhaps in another case."""
        return label if label in self.sides else find_label(label, list(self.sides))

    def describe(
        self, column: Column, kept: Mask, left_out: Mask, lines: Indices, account: Account
    ) -> None:
        """Tell the size of each side, and what became of any other label."""
        sides, names = self.sides_of(column), self.names.tolist()
        sizes = dict(
            zip(names, np.bincount(sides[kept], minlength=len(names)).tolist(), strict=True)
        )
        class_counts = {str(name): size for name, size in sizes.items()}
        if len(names) == 2:
            both = " and ".join(f"{name!r} ({counted(n, 'row')})" for name, n in sizes.items())
            text = f"{both}; the greater, {names[1]!r}, is +1"
            account.say("classes", text, class_counts=class_counts, positive_class=names[1])
        else:
            account.say("classes", tally(sizes), class_counts=class_counts)
        if self.side_of_others != _LEFT_OUT:
            account.say(_REST, tally(column.counts(kept & (sides == self.side_of_others))))
        if outside := column.counts(left_out):
            total = sum(outside.values())
            text = f"{counted(total, 'row')} of other classes: {tally(outside)}"
            account.say("left out", text, rows_left_out=total)

        seen = kept | left_out
        if unknown := self.unknown_labels(column, seen):
            where = on_lines(lines[column.isin(unknown) & seen])
            account.say("note", f"the training file lacks {listed(map(repr, unknown))}, on {where}")
        for label in column.counts(seen):
            if self._match(label) not in (label, None):
                account.say("note", f"{label!r} is taken for {self._match(label)!r}")
        for group in spellings(self.sides):
            if len({self.sides[label] for label in group}) > 1:
                text = "differ only in case or spacing, and are kept apart"
                account.say("note", f"{listed(map(repr, group))} {text}")


class Targets:
    """Turns a column into y. The training file settles the `classes`, and a test file follows."""

    def __init__(self, options: ReadOptions) -> None:
        if options.classes and options.target in ("numbers", "none"):
            raise InputError("--classes applies only to a classifier.")
        self.options = options
        self.classes: Classes | None = None

    def wanted_rows(self, label: Column) -> Mask:
        """The rows that --classes does not rule out."""
        if not self.options.classes:
            return np.ones(len(label.values), bool)
        if self.classes is None:
            self.classes = Classes.choose(label.counts(~label.missing), self.options)
        return np.asarray(label.missing | (self.classes.sides_of(label) != _LEFT_OUT))

    def check(self, label: Column, rows: Mask, faults: Faults, features: list[Column]) -> None:
        """Add to the `faults` what keeps these labels from being used."""
        if self.options.target == "numbers":
            faults.check_numbers(label, rows, is_label=True)
        elif self.classes is None:
            if self.options.target == "two classes":
                faults.check_two_classes(label, rows, features)
            elif self.options.target == "several classes":
                faults.check_several_classes(label, rows, features)
        elif not self.options.classes:
            if unknown := self.classes.unknown_labels(label, rows):
                faults.add(
                    f"The training file lacks the label {listed(map(repr, unknown))}, on "
                    f"{on_lines(faults.lines[label.isin(unknown) & rows])}. Its labels are "
                    f"{listed(map(repr, self.classes.sides))}, and --classes leaves out the rows "
                    "of others.",
                    classes_flag([[name] for name in self.classes.names.tolist()]),
                )
        elif not faults.is_test:
            sides = self.classes.sides_of(label)[rows & ~label.missing]
            if len(np.unique(sides)) < len(self.classes.names):
                faults.add(
                    "Every row of one class has a missing cell. Use --drop to leave out the "
                    "column with the missing cells."
                )

    def values(self, label: Column, rows: Mask, lines: Indices, account: Account) -> LabelArray:
        """y on these rows, once they have passed the `check`."""
        if self.options.target == "numbers":
            return label.values[rows]
        if self.options.target == "none":
            return np.zeros(rows.sum())
        counts = label.counts(rows)
        if self.classes is None and (len(counts) == 2 or self.options.target == "several classes"):
            self.classes = Classes.choose(counts, self.options)
            rare = [each for each, count in counts.items() if count == 1]
            if rare and len(counts) > 2:  # it may be misspelt
                where = on_lines(lines[label.isin(rare) & rows])
                account.say(
                    "note", f"a class has only one row: {listed(map(repr, rare))}, on {where}"
                )
        if self.classes is not None:
            self.classes.describe(label, rows, ~self.wanted_rows(label), lines, account)
            return self.classes.names[self.classes.sides_of(label)[rows]]

        # A model file may have any number of classes.
        account.say("classes", tally(counts), class_counts={str(k): n for k, n in counts.items()})
        if label.cells is not None and label.is_text[rows].any():
            return label.cells[rows]
        return whole_if_possible(label.values[rows])


def _named_groups(options: ReadOptions, counts: Mapping[Label, int]) -> list[list[Label]]:
    """The labels on each side of --classes, in order. An empty list stands for the rest."""
    words = options.classes[0].split(",") if len(options.classes) == 1 else options.classes
    takes_more = options.target == "several classes"
    if len(words) < 2 or (len(words) > 2 and not takes_more):
        how_many = "two or more" if takes_more else "two"
        raise InputError(
            f"--classes takes {how_many} sides, as in --classes a b, --classes a b,c or "
            f"--classes a {_REST}. The labels are {tally(counts)}."
        )
    groups = [_named_group(word, counts) for word in words]
    rest = set(counts).difference(*groups)
    sides = [set(group) or rest for group in groups]
    if not all(sides) or sum(map(len, sides)) > len(set().union(*sides)):
        raise InputError(
            f"--classes needs different labels on each side. The labels are {tally(counts)}."
        )
    return groups


def _named_group(word: str, counts: Mapping[Label, int]) -> list[Label]:
    """Commas divide the word, unless it is a label as it stands."""
    labels = list(counts)
    if (label := find_label(word, labels)) is not None:
        return [label]
    if normalized(word) == _REST:
        return []
    group = set()
    for name in word.split(","):
        if (label := find_label(name, labels)) is None:
            raise InputError(
                f"--classes names {name.strip()!r}, which is not one of the labels. The labels "
                f"are {tally(counts)}. If they are in another column, give --label."
            )
        group.add(label)
    return sorted(group, key=label_order)


def _side_name(group: list[Label]) -> Label:
    if not group:
        return _REST
    return group[0] if len(group) == 1 else ",".join(map(str, group))
