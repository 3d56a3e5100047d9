"""All that keeps a file from being solved, in one refusal with the flags that would mend it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from convexsvm.arrays import Indices, Mask
from convexsvm.errors import InputError
from convexsvm.interop.reading.cells import GROUPED, Column, is_number, value_of
from convexsvm.interop.reading.classes import Classes, classes_flag, spellings, tally
from convexsvm.interop.reading.dataset import ReadOptions
from convexsvm.phrases import counted, listed, on_lines

_FEW_LEVELS = 30
_FEW_LINES = 10
_MOST_FINDINGS = 30
_HEADER = "If line {} holds headings, give --header."


@dataclass(eq=False)
class Faults:
    """`word_for` names a column for a flag. In a test file, columns cannot be changed by flags."""

    lines: Indices
    options: ReadOptions
    word_for: Callable[[Column], str] = str
    is_test: bool = False
    findings: list[str] = field(default_factory=list)
    flags: dict[str, list[str]] = field(default_factory=dict)

    def add(self, finding: str, flag: str = "", *words: str) -> None:
        self.findings.append(finding)
        if flag:
            self.flags[flag] = list(dict.fromkeys([*self.flags.get(flag, []), *words]))

    def raise_any(self) -> None:
        if not self.findings:
            return
        said = self.findings[:_MOST_FINDINGS]
        if more := len(self.findings) - len(said):
            said.append(f"There are {more} more findings like these.")
        if self.flags:
            flags = (" ".join([flag, *words]) for flag, words in self.flags.items())
            said.append(f"To go on, add: {' '.join(flags)}")
        raise InputError("\n  ".join(["It cannot be used as it is.", *said]))

    def is_set_aside(self, column: Column) -> bool:
        """Whether the advice so far makes it no feature."""
        return any(self.word_for(column) in self.flags.get(f, []) for f in ("--drop", "--label"))

    def check_numbers(self, column: Column, rows: Mask, *, is_label: bool = False) -> None:
        worded = column.worded & rows
        if column.cells is None or not worded.any():
            return
        cells, lines = column.cells[worded].tolist(), self.lines[worded]
        found = f"Line {lines[0]}, {column}: {cells[0][:40]!r}"
        marks = [mark for mark, form in GROUPED.items() if all(map(form.fullmatch, cells))]
        if marks and self.options.decimal is None:
            self._doubt_thousands(found, marks, all(map(is_number, cells)))
        elif 2 * len(cells) <= np.sum(rows & ~column.missing) or self.is_test:
            self._advise_on_typos(found, column, cells[0], lines, is_label)
        elif is_label:
            self.add(f"{found} is not a number, and a regression needs numbers. Give --label.")
            if self.options.label is None:
                self._propose_label(column, rows, [])
        elif not self.is_set_aside(column) and 2 * np.sum(column.missing & rows) <= rows.sum():
            self._advise_on_text(column, rows, cells[0], lines[0])

    def _advise_on_typos(
        self, found: str, column: Column, cell: str, lines: Indices, is_label: bool
    ) -> None:
        found += " is not a number"
        if len(lines) > 1:
            found += f", and the same goes for {on_lines(lines[1:])}"
        found += ". Write a plain number there"
        if any(np.isfinite(value_of(cell, mark)) for mark in GROUPED):
            found += ", with the same decimal mark as the rest"
        if column.name is None and lines[0] == self.lines[0]:
            self.add(f"{found}. {_HEADER.format(lines[0])}")
        elif len(lines) <= np.clip(len(self.lines) / 20, 2, _FEW_LINES) and not self.is_test:
            self.add(f"{found}, or leave the line out.", "--skip", *map(str, lines))
        elif self.is_test or is_label:
            self.add(f"{found}.")
        else:
            word = self.word_for(column)
            self.add(f"{found}, or give --drop {word} or --encode {word}.")

    def _doubt_thousands(self, found: str, marks: list[str], is_ambiguous: bool) -> None:
        if not is_ambiguous:
            self.add(f"{found} has thousands separators.", "--decimal", marks[0])
        elif marks == ["point"]:
            self.add(
                f"{found} may have a decimal comma or a thousands separator. Give --decimal comma "
                "for the first, or --decimal point for the second."
            )
        else:
            self.add(
                f"{found} has a point, and other numbers a decimal comma. If points mark "
                "thousands, give --decimal comma."
            )

    def _advise_on_text(self, column: Column, rows: Mask, cell: str, line: int) -> None:
        levels, word = len(column.counts(rows)), self.word_for(column)
        found = (
            f"Text in {column}, from line {line}: {counted(levels, 'value')} such as {cell[:40]!r}."
        )
        if re.fullmatch(r"[-+.\deE]+([\s,;|]+[-+.\deE]+)+", cell):
            self.add(f"{found} If that is several cells, give --delimiter.")
        elif re.fullmatch(r"[^\w\s]?\s?[-+]?[\d.,]+\s?[^\d\s]{0,4}", cell) and levels > 5:
            self.add(f"{found} Write them as plain numbers, or give --drop {word}.")
        elif 1 < levels <= min(_FEW_LEVELS, max(2, 0.7 * rows.sum())):
            might_label = levels == 2 and self.options.label is None
            found += f" If these are the labels, give --label {word}." * might_label
            self.add(found, "--encode", word)
        else:
            self.add(found, "--drop", word)

    def check_gaps(
        self, columns: list[Column], label: Column | None, rows: Mask, short: Mask
    ) -> None:
        if (rows & short).any():
            where = on_lines(self.lines[rows & short])
            self.add(f"Too few cells on {where}.", "--drop-missing")
        for column in [*columns, *filter(None, [label])]:
            gaps = column.missing & rows & ~short
            if gaps.any() and self.word_for(column) not in self.flags.get("--drop", []):
                where = on_lines(self.lines[gaps])
                found = f"{counted(gaps.sum(), 'missing cell')} in {column}, on {where}."
                is_needed = self.is_test or (column is label and self.options.label is not None)
                if 2 * gaps.sum() > rows.sum() and not is_needed:
                    self.add(found, "--drop", self.word_for(column))
                else:
                    self.add(found, "--drop-missing")

    def check_two_classes(self, label: Column, rows: Mask, others: list[Column]) -> None:
        """`others` are the columns that might hold the labels instead."""
        counts = label.counts(rows)
        if len(counts) == 2 or (not counts and not self.options.drop_missing):
            return
        where = f"The labels{f' in {label}' * bool(others)}"
        elsewhere = " If they are in another column, give --label." * bool(others)
        if len(counts) < 2:
            self.add(f"{where} have only one class: {tally(counts)}.{elsewhere}")
            worded = (each for each in others if each.worded.any())
            if self.options.label is None and any(len(each.counts(rows)) == 2 for each in worded):
                self.flags.setdefault("--drop", []).append(self.word_for(label))
                self._propose_label(label, rows, others)
            return
        found = (
            f"{where} have {len(counts):,} classes, and a classifier takes two: {tally(counts)}."
        )
        groups = sorted(spellings(list(counts)), key=lambda g: -sum(counts[each] for each in g))
        if not (label.worded & rows).any():
            elsewhere += " To predict a number, give --formulation least-squares or epsilon-svr."
        is_measured = len(groups) > 3 and any(isinstance(each, float) for each in counts)
        if is_measured or len(groups) > min(_FEW_LEVELS, max(5, rows.sum() / 2)):
            self.add(f"{found} --classes A B keeps two.{elsewhere}")
            if self.options.label is None and others:
                self._propose_label(label, rows, others)
            return
        for group in groups:
            if len(group) > 1:
                found += f" {listed(map(repr, group))} differ only in case or spacing."
        if rare := [each for each in counts if counts[each] == 1]:
            lines = self.lines[label.holds(rare) & rows]
            found += f" A label occurs only once on {on_lines(lines)}."
            if others and label.name is None and lines[0] == self.lines[0]:
                found += f" {_HEADER.format(lines[0])}"
        found += " --classes keeps two, and a side may be a list such as a,b or the word rest."
        self.add(found + elsewhere, classes_flag(groups[:2]))

    def _propose_label(self, label: Column, rows: Mask, others: list[Column]) -> None:
        pairs = [column for column in others if len(column.counts(rows)) == 2]
        pairs.sort(key=lambda column: not column.worded.any())
        if pairs:
            found = f"There are two values in {pairs[0]}: {tally(pairs[0].counts(rows))}."
            self.add(found, "--label", self.word_for(pairs[0]))
        else:
            self.flags["--label"] = ["COLUMN"]
        self.check_numbers(label, rows)

    def check_known(self, label: Column, rows: Mask, classes: Classes) -> None:
        if strangers := classes.strangers(label, rows):
            self.add(
                f"The training file lacks the label {listed(map(repr, strangers))}, on "
                f"{on_lines(self.lines[label.holds(strangers) & rows])}. Its labels are "
                f"{listed(map(repr, classes.sides))}, and --classes leaves out the rows of others.",
                classes_flag([[name] for name in classes.names.tolist()]),
            )
