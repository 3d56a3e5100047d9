"""The two sides of a classifier, and which labels of a file are on each."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from convexsvm.arrays import Indices, Mask
from convexsvm.errors import InputError
from convexsvm.interop.reading.cells import Column, Label, find_label, folded, in_order
from convexsvm.interop.reading.dataset import Account
from convexsvm.phrases import counted, listed, on_lines

REST = "rest"


@dataclass(frozen=True, eq=False)
class Classes:
    """`names` are the two values of y, the lesser first. `sides` gives each label of the training
    file its place among them, or −1 if it is left out, and `others` is that of any other label.
    """

    names: NDArray[Any]
    sides: dict[Label, int]
    others: int = -1

    @classmethod
    def choose(cls, counts: Mapping[Label, int], words: Sequence[str]) -> "Classes":
        """Those that --classes names, or without it the only two."""
        labels = list(counts)
        groups = [labels[:1], labels[1:]]
        if words:
            words = words[0].split(",") if len(words) == 1 else words
            if len(words) != 2:
                raise InputError(
                    "--classes takes two sides, as in --classes a b, --classes a b,c or "
                    f"--classes a {REST}. The labels are {tally(counts)}."
                )
            groups = [_group(word, counts) for word in words]
        named = {*groups[0], *groups[1]}
        rest = [label for label in labels if label not in named]
        if len(named) < sum(map(len, groups)) or not named or not (all(groups) or rest):
            raise InputError(
                f"--classes needs other labels on each side. The labels are {tally(counts)}."
            )

        names = [_name(group) for group in groups]
        if any(isinstance(name, str) for name in names):
            names = list(map(str, names))
        order = in_order([group[-1] for group in groups] if all(groups) else names)
        if order[0] != (groups[0][-1] if all(groups) else names[0]):
            names, groups = names[::-1], groups[::-1]
        if in_order(names) != names:  # as text, 8,9 would come after 10,11
            names[0] = f"({names[0]})"
        others = -1 if all(groups) else groups.index([])
        sides = {label: side for side, group in enumerate(groups) for label in group}
        return cls(np.array(names), dict.fromkeys(rest, others) | sides, others)

    def places(self, column: Column) -> Indices:
        """Each row's side, or −1."""
        known = list(self.sides)
        return column.mapped(
            {
                label: self.sides.get(self._known(label, known), self.others)
                for label in column.counts(~column.missing)
            }
        )

    def strangers(self, column: Column, rows: Mask) -> list[Label]:
        """The labels on these rows that the training file lacks."""
        known = list(self.sides)
        return [label for label in column.counts(rows) if self._known(label, known) not in known]

    def _known(self, label: Label, known: list[Label]) -> Label:
        found = label if label in self.sides else find_label(label, known)
        return label if found is None else found

    def describe(
        self, column: Column, kept: Mask, seen: Mask, lines: Indices, account: Account
    ) -> None:
        """`seen` are the rows that are `kept`, and those of other classes."""
        places = self.places(column)
        names, sizes = self.names.tolist(), np.bincount(places[kept], minlength=2).tolist()
        both = [f"{name!r} ({counted(n, 'row')})" for name, n in zip(names, sizes, strict=True)]
        account.say(
            "classes",
            f"{' and '.join(both)}; the greater, {names[1]!r}, is +1",
            class_counts=dict(zip(map(str, names), sizes, strict=True)),
            positive_class=names[1],
        )
        if self.others >= 0:
            account.say(REST, tally(column.counts(kept & (places == self.others))))
        if outside := column.counts(seen & ~kept):
            total = sum(outside.values())
            text = f"{counted(total, 'row')} of other classes: {tally(outside)}"
            account.say("left out", text, rows_left_out=total)
        if strangers := self.strangers(column, seen):
            where = on_lines(lines[column.holds(strangers) & seen])
            account.say(
                "note", f"the training file lacks {listed(map(repr, strangers))}, on {where}"
            )
        for label in in_order(column.counts(seen).keys() - self.sides.keys() - set(strangers)):
            account.say("note", f"{label!r} is taken for {find_label(label, list(self.sides))!r}")
        for group in spellings(list(self.sides)):
            if len({self.sides[label] for label in group}) > 1:
                text = "differ only in case or spacing, and are kept apart"
                account.say("note", f"{listed(map(repr, group))} {text}")


def tally(counts: Mapping[Label, int]) -> str:
    return listed((f"{label!r:.40} ({count:,})" for label, count in counts.items()), 12) or "none"


def spellings(labels: Sequence[Label]) -> list[list[Label]]:
    """The labels, in groups that differ only in case or spacing."""
    groups: dict[str, list[Label]] = {}
    for label in labels:
        groups.setdefault(folded(label), []).append(label)
    return list(groups.values())


def classes_flag(groups: Sequence[Sequence[Label]]) -> str:
    words = (",".join(map(str, group)) for group in groups)
    # A leading space keeps a word such as -ve from being read as a flag.
    words = (f" {w}" if w[0] == "-" and w[1:2].isalpha() else w for w in words)
    return f"--classes {shlex.join(words)}"


def _group(word: str, counts: Mapping[Label, int]) -> list[Label]:
    """No labels stand for the rest. Commas divide a word, unless it is a label as it stands."""
    labels = list(counts)
    is_whole = find_label(word, labels) is not None
    if not is_whole and folded(word) == REST:
        return []
    group = set()
    for name in [word] if is_whole else word.split(","):
        if (label := find_label(name, labels)) is None:
            raise InputError(
                f"--classes names {name.strip()!r}, which is no label. The labels are "
                f"{tally(counts)}. If they are in another column, give --label."
            )
        group.add(label)
    return in_order(group)


def _name(group: list[Label]) -> Label:
    return group[0] if len(group) == 1 else ",".join(map(str, group)) or REST
