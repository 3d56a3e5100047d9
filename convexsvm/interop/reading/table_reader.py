"""From a training table, and then a test table, to points and labels."""

import dataclasses

import numpy as np

from convexsvm.arrays import Floats, Mask
from convexsvm.interop.reading.arff_format import read_arff
from convexsvm.interop.reading.arff_header import is_arff
from convexsvm.interop.reading.cells import Column, Label, folded
from convexsvm.interop.reading.dataset import Dataset, ReadOptions
from convexsvm.interop.reading.encoding import levels_of, one_hot
from convexsvm.interop.reading.faults import Faults
from convexsvm.interop.reading.roles import Roles, unnamed_columns
from convexsvm.interop.reading.tables import Table, read_table
from convexsvm.interop.reading.targets import Targets
from convexsvm.limits import require_dense_fits
from convexsvm.phrases import counted, listed, on_lines


class TableReader:
    def __init__(self, text: str, options: ReadOptions) -> None:
        self.options, self.targets = options, Targets(options)
        self._roles = Roles.choose(_read(text, options), options)
        self._levels: dict[int, list[Label]] = {}  # by the position among the features
        self.training = self._dataset(self._roles)

    def test(self, text: str) -> Dataset:
        # The same lines of another file are other points, so only those above the data are skipped.
        start = int(self._roles.table.lines[0])
        skip = [range(span.start, min(span.stop, start)) for span in self.options.skip]
        options, first = dataclasses.replace(self.options, skip=skip), self._roles.table
        if not first.has_header and all(column.worded.all() for column in first.columns):
            options = dataclasses.replace(options, header=False)  # words are no sign of one here
        table = _read(text, options, first.decimal)
        return self._dataset(self._roles.on(table))

    def _dataset(self, roles: Roles) -> Dataset:
        table, account = roles.table, roles.table.account
        label = None if self.options.target == "none" else roles.label
        faults = Faults(table.lines, self.options, roles.word_for, roles is not self._roles)
        used = [*roles.features, *filter(None, [label])]
        wanted = self.targets.wanted(label) if label else np.ones(len(table.lines), bool)
        gaps = wanted & np.any([table.short, *(column.missing for column in used)], axis=0)
        rows = wanted & ~gaps if self.options.drop_missing else wanted
        if not rows.any():
            faults.check_gaps(roles.features, label, wanted, table.short)
            faults.flags.pop("--drop-missing", None)
            faults.add("No row is left" + " of those classes" * (not wanted.any()) + ".")
            faults.raise_any()
        self._check(roles, label, rows, faults)

        for role, columns in (("row names in ", roles.row_names), ("", roles.dropped)):
            if columns:
                account.say("dropped", role + listed(columns))
        account.fields["dropped_columns"] = [c.title for c in roles.row_names + roles.dropped]
        if gaps.any():
            lines = table.lines[gaps].tolist()
            text = f"{counted(len(lines), 'row')} with a missing cell, on {on_lines(lines)}"
            account.say("dropped", text, dropped_lines=lines)
        if roles.label:
            text = f"{roles.label}{', not used' * (label is None)}"
            account.say("label", text, label=roles.label.title)
        y = self.targets.values(label, rows, faults, account) if label else np.zeros(rows.sum())
        X, names = self._features(roles, rows)
        account.say("features", listed(names, 8), features=names)
        return Dataset(X, y, table.lines[rows], account, names if table.has_header else None)

    def _check(self, roles: Roles, label: Column | None, rows: Mask, faults: Faults) -> None:
        table = roles.table
        whole = rows & ~table.short  # the cells of a short row may be in any column
        if label:
            self.targets.check(label, whole, faults, roles.features)
        unnamed = [] if faults.is_test else unnamed_columns(table)
        encoded = set(roles.encoded)
        for column in roles.features:
            if column in encoded:
                continue
            if column in unnamed:
                found = f"Column {column.number} has no heading, but does not look like row names."
                faults.add(f"{found} Head it, or drop it.", "--drop", roles.word_for(column))
            faults.check_numbers(column, whole)
        faults.check_gaps(roles.features, label, rows, table.short)
        faults.raise_any()

    def _features(self, roles: Roles, rows: Mask) -> tuple[Floats, list[str]]:
        account, is_training = roles.table.account, roles is self._roles
        encoded = set(roles.encoded)
        for position, column in enumerate(roles.features):
            if is_training and column in encoded:
                self._levels[position] = levels = levels_of(column, rows)
                account.fields.setdefault("encoded", {})[column.title] = levels
                if not column.is_nominal:
                    account.say(
                        "encoded", f"{column}, a 0 or 1 for each of {listed(map(repr, levels))}"
                    )
            elif is_training and _is_identifier(column):
                mend = f"--drop {roles.word_for(column)} leaves it out"
                account.say("note", f"{column} looks like an ID, but is a feature: {mend}")
        if is_training and (nominal := [c.title for c in roles.features if c.is_nominal]):
            account.say("encoded", f"a 0 or 1 for each value of the nominal {listed(nominal)}")
        width = len(roles.features) + sum(len(levels) - 1 for levels in self._levels.values())
        require_dense_fits("The features", int(rows.sum()), width)

        blocks, names = [], []
        for position, column in enumerate(roles.features):
            if position in self._levels:
                blocks.append(one_hot(column, self._levels[position], rows, roles.table))
                names += [f"{column.title}={level}" for level in self._levels[position]]
            else:
                blocks.append(column.values[None, rows])
                names.append(column.title)
        return np.ascontiguousarray(np.vstack(blocks).T), names


def _read(text: str, options: ReadOptions, usual_mark: str | None = None) -> Table:
    if is_arff(options.without_skipped(text)[0]):
        return read_arff(text, options)
    return read_table(text, options, usual_mark=usual_mark)


def _is_identifier(column: Column) -> bool:
    """Distinct whole numbers: headed so, or counting the rows, or first in a long table."""
    values = column.values
    if not (values == np.round(values)).all() or len(np.unique(values)) < len(values):
        return False
    counts_up = len(values) > 3 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())
    is_first = column.number == 1 and len(values) >= 50
    return counts_up or is_first or folded(column.name or "") in ("id", "index")
