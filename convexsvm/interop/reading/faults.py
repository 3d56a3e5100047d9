"""All that keeps a file from being solved, in one refusal with the flags that would mend it."""

import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from convexsvm.errors import InputError
from convexsvm.interop.reading.cells import (
    WITH_THOUSANDS,
    Column,
    Label,
    spellings,
    tally,
    value_of,
)
from convexsvm.interop.reading.dataset import ReadOptions
from convexsvm.numerics.arrays import Indices, Mask
from convexsvm.numerics.numerals import is_number
from convexsvm.phrases import counted, listed, on_lines

_MOST_CATEGORIES = 30  # that are worth encoding, or choosing two classes from
_FEW_CLASSES = 10  # which even a short file may have
_MOST_LINES_TO_SKIP = 10
_MOST_FINDINGS = 30
_SEVERAL_NUMBERS = re.compile(r"[-+.\deE]+([\s,;|]+[-+.\deE]+)+")
_NUMBER_WITH_UNIT = re.compile(r"[^\w\s]?\s?[-+]?[\d.,]+\s?[^\d\s]{0,4}")  # $5 or 5 kg
_MAY_BE_HEADER = "If line {} holds headings, give --header."


@dataclass(eq=False)
class Faults:
    """The `check_` methods collect findings and flags, and `raise_any` reports them together."""

    lines: Indices  # each row's line in the file
    options: ReadOptions
    argument_for: Callable[[Column], str] = str  # what names a column after a flag
    is_test: bool = False  # no flag can drop or encode a column of a test file alone
    findings: list[str] = field(default_factory=list)
    flags: dict[str, list[str]] = field(default_factory=dict)

    def add(self, finding: str, flag: str = "", *arguments: str) -> None:
        self.findings.append(finding)
        if flag:
            self.flags[flag] = list(dict.fromkeys([*self.flags.get(flag, []), *arguments]))

    def raise_any(self) -> None:
        if not self.findings:
            return
        said = self.findings[:_MOST_FINDINGS]
        if more := len(self.findings) - len(said):
            said.append(f"There are {more} more problems like these.")
        if self.flags:
            flags = (" ".join([flag, *arguments]) for flag, arguments in self.flags.items())
            said.append(f"To go on, add: {' '.join(flags)}")
        raise InputError("\n  ".join(["It cannot be used as it is.", *said]))

    def check_numbers(self, column: Column, rows: Mask, *, is_label: bool = False) -> None:
        """Where numbers are needed, text is a thousands separator, a typo or a column of words."""
        is_text = column.is_text & rows
        if column.cells is None or not is_text.any():
            return
        cells, lines = column.cells[is_text].tolist(), self.lines[is_text]
        first = f"Line {lines[0]}, {column}: {cells[0][:40]!r}"
        marks = [mark for mark, form in WITH_THOUSANDS.items() if all(map(form.fullmatch, cells))]
        is_mostly_numbers = 2 * len(cells) <= np.sum(rows & ~column.missing)
        is_mostly_missing = 2 * np.sum(rows & column.missing) > rows.sum()
        is_set_aside = self._is_advised("--drop", column) or self._is_advised("--label", column)
        if marks and self.options.decimal is None:
            self._add_thousands(first, marks, cells)
        elif is_mostly_numbers or self.is_test:
            self._add_typos(first, column, cells[0], lines, is_label)
        elif is_label:
            self.add(f"{first} is not a number, and a regression needs numbers. Give --label.")
            if self.options.label is None:
                self._propose_label(column, rows, features=[])
        elif not is_set_aside and not is_mostly_missing:
            self._add_text_column(column, rows, cells[0], lines[0])

    def _add_thousands(self, first: str, marks: list[str], cells: list[str]) -> None:
        """`marks` are the decimal marks with which the `cells` would be numbers."""
        if not all(map(is_number, cells)):
            self.add(f"{first} has thousands separators.", "--decimal", marks[0])
        elif marks == ["point"]:
            self.add(
                f"{first} may have a decimal comma or a thousands separator. Give --decimal comma "
                "for the first, or --decimal point for the second."
            )
        else:
            self.add(
                f"{first} has a point, and other numbers a decimal comma. If points mark "
                "thousands, give --decimal comma."
            )

    def _add_typos(
        self, first: str, column: Column, cell: str, lines: Indices, is_label: bool
    ) -> None:
        found = f"{first} is not a number"
        if len(lines) > 1:
            found += f", and the same goes for {on_lines(lines[1:])}"
        found += ". Write a plain number there"
        if any(np.isfinite(value_of(cell, mark)) for mark in WITH_THOUSANDS):
            found += ", with the same decimal mark as the rest"
        are_few = len(lines) <= np.clip(len(self.lines) / 20, 2, _MOST_LINES_TO_SKIP)
        if column.name is None and lines[0] == self.lines[0]:
            self.add(f"{found}. {_MAY_BE_HEADER.format(lines[0])}")
        elif are_few and not self.is_test:
            self.add(f"{found}, or leave the line out.", "--skip", *map(str, lines))
        elif self.is_test or is_label:
            self.add(f"{found}.")
        else:
            name = self.argument_for(column)
            self.add(f"{found}, or give --drop {name} or --encode {name}.")

    def _add_text_column(self, column: Column, rows: Mask, cell: str, line: int) -> None:
        count, name = len(column.counts(rows)), self.argument_for(column)
        found = (
            f"Text in {column}, from line {line}: {counted(count, 'value')} such as {cell[:40]!r}."
        )
        if _SEVERAL_NUMBERS.fullmatch(cell):
            self.add(f"{found} If that is several cells, give --delimiter.")
        elif _NUMBER_WITH_UNIT.fullmatch(cell) and count > 5:
            self.add(f"{found} Write them as plain numbers, or give --drop {name}.")
        elif 1 < count <= np.clip(0.7 * rows.sum(), 2, _MOST_CATEGORIES):
            if count == 2 and self.options.label is None:
                found += f" If these are the labels, give --label {name}."
            self.add(found, "--encode", name)
        else:  # names, or the same remark on every row
            self.add(found, "--drop", name)

    def check_missing(
        self, features: list[Column], label: Column | None, rows: Mask, short: Mask
    ) -> None:
        """Advise dropping the rows with a missing cell, or a column that is mostly missing."""
        if (rows & short).any():
            self.add(f"Too few cells on {on_lines(self.lines[rows & short])}.", "--drop-missing")
        for column in [*features, label] if label else features:
            missing = column.missing & rows & ~short
            if not missing.any() or self._is_advised("--drop", column):
                continue
            where = on_lines(self.lines[missing])
            found = f"{counted(missing.sum(), 'missing cell')} in {column}, on {where}."
            is_needed = self.is_test or (column is label and self.options.label is not None)
            if 2 * missing.sum() > rows.sum() and not is_needed:
                self.add(found, "--drop", self.argument_for(column))
            else:
                self.add(found, "--drop-missing")

    def check_two_classes(self, label: Column, rows: Mask, features: list[Column]) -> None:
        """One of the `features` might hold the labels instead. A LIBSVM file gives none."""
        counts = label.counts(rows)
        if len(counts) == 2 or (not counts and not self.options.drop_missing):
            return  # where every label is missing, `check_missing` says so
        subject, remedy = _subject_and_remedy(label, rows, features)
        may_propose = bool(features) and self.options.label is None
        if len(counts) < 2:
            self.add(f"{subject} have only one class: {tally(counts)}.{remedy}")
            textual = (column for column in features if column.is_text.any())
            if may_propose and any(len(column.counts(rows)) == 2 for column in textual):
                self.flags.setdefault("--drop", []).append(self.argument_for(label))
                self._propose_label(label, rows, features)
            return

        found = (
            f"{subject} have {len(counts):,} classes, and a classifier takes two: {tally(counts)}."
        )
        groups = sorted(spellings(counts), key=lambda group: -sum(counts[each] for each in group))
        if _are_measurements(groups) or len(groups) > np.clip(rows.sum() / 2, 5, _MOST_CATEGORIES):
            self.add(f"{found} Choose two with --classes A B.{remedy}")
            if may_propose:
                self._propose_label(label, rows, features)
            return

        found += self._signs_of_typos(label, rows, groups, is_table=bool(features))
        found += (
            " Choose two with --classes A B. Each of A and B may also be a list such as a,b, or "
            "the word rest."
        )
        if len(groups) > 2:
            found += " To keep them all, give --formulation crammer-singer or logistic."
        self.add(found + remedy, classes_flag(groups[:2]))

    def check_several_classes(self, label: Column, rows: Mask, features: list[Column]) -> None:
        """Any label would become a class, even a misspelt one, a name or a measurement."""
        counts = label.counts(rows)
        if len(counts) <= 2:
            self.check_two_classes(label, rows, features)
            return
        subject, remedy = _subject_and_remedy(label, rows, features)
        groups = spellings(counts)
        if _are_measurements(groups) or len(groups) > max(rows.sum() / 3, _FEW_CLASSES):
            self.add(
                f"{subject} have {len(counts):,} values on {counted(rows.sum(), 'row')}, and do "
                f"not look like classes: {tally(counts)}. If they are, list them after --classes."
                + remedy
            )
            if features and self.options.label is None:
                self._propose_label(label, rows, features)
        elif len(groups) < len(counts):
            signs = self._signs_of_typos(label, rows, groups, is_table=bool(features))
            self.add(
                f"{subject} have {len(counts):,} classes: {tally(counts)}.{signs} After "
                "--classes, labels joined by a comma become one class, and labels separated by a "
                "space stay apart.",
                classes_flag(groups),
            )

    def _signs_of_typos(
        self, label: Column, rows: Mask, groups: list[list[Label]], *, is_table: bool
    ) -> str:
        """Sentences on labels that are spelled alike, or that occur only once."""
        said = ""
        for group in groups:
            if len(group) > 1:
                said += f" {listed(map(repr, group))} differ only in case or spacing."
        if rare := [each for each, count in label.counts(rows).items() if count == 1]:
            lines = self.lines[label.isin(rare) & rows]
            said += f" A label occurs only once on {on_lines(lines)}."
            if is_table and label.name is None and lines[0] == self.lines[0]:
                said += f" {_MAY_BE_HEADER.format(lines[0])}"
        return said

    def _propose_label(self, label: Column, rows: Mask, features: list[Column]) -> None:
        """Advise a column with few values, words if possible. The present one is then a feature."""
        most = _FEW_CLASSES if self.options.target == "several classes" else 2
        suited = [column for column in features if 2 <= len(column.counts(rows)) <= most]
        if suited:
            best = next((column for column in suited if column.is_text.any()), suited[0])
            counts = best.counts(rows)
            how_many = "two" if len(counts) == 2 else len(counts)
            found = f"There are {how_many} values in {best}: {tally(counts)}."
            self.add(found, "--label", self.argument_for(best))
        else:
            self.flags["--label"] = ["COLUMN"]
        self.check_numbers(label, rows)

    def _is_advised(self, flag: str, column: Column) -> bool:
        return self.argument_for(column) in self.flags.get(flag, [])


def _subject_and_remedy(label: Column, rows: Mask, features: list[Column]) -> tuple[str, str]:
    """What to call labels that are not the classes expected, and what else they may be for."""
    remedy = " If they are in another column, give --label." if features else ""
    if len(label.counts(rows)) > 2 and not (label.is_text & rows).any():
        remedy += " To predict a number, give --formulation least-squares or epsilon-svr."
    return f"The labels in {label}" if features else "The labels", remedy


def _are_measurements(groups: list[list[Label]]) -> bool:
    return len(groups) > 3 and any(isinstance(each, float) for group in groups for each in group)


def classes_flag(groups: Sequence[Sequence[Label]]) -> str:
    """--classes with these labels on its sides, quoted for a shell."""
    sides = [",".join(map(str, group)) for group in groups]
    # A leading space keeps a word such as -ve from being read as a flag.
    sides = [f" {side}" if side[0] == "-" and side[1:2].isalpha() else side for side in sides]
    return f"--classes {shlex.join(sides)}"
