"""From a training table, and then a test table, to points and labels."""

import dataclasses

import numpy as np

from convexsvm.interop.reading.arff_format import is_arff, read_arff
from convexsvm.interop.reading.cells import Column, Label, Table, label_order, normalized
from convexsvm.interop.reading.csv_format import read_csv
from convexsvm.interop.reading.dataset import Account, Dataset, LabelArray, ReadOptions
from convexsvm.interop.reading.faults import Faults
from convexsvm.interop.reading.labels import Targets
from convexsvm.interop.reading.roles import Roles, unnamed_columns
from convexsvm.numerics.arrays import Floats, Indices, Mask
from convexsvm.numerics.limits import require_dense_fits
from convexsvm.phrases import counted, listed, on_lines


class TableReader:
    """Reads the `training` file, and keeps what it takes to read a test file alike."""

    def __init__(self, text: str, options: ReadOptions, account: Account) -> None:
        self.options, self.targets = options, Targets(options)
        table = _read(text, options, account)
        self.first_line = int(table.lines[0])
        self._roles = Roles.choose(table, options)
        rows, y = self._labels(self._roles, account, is_test=False)
        self._categories = _find_categories(self._roles, rows, account)
        self.training = self._dataset(self._roles, rows, y, account)

    def read_test(self, text: str, account: Account) -> Dataset:
        options, training = self.options, self._roles.table
        if not training.has_header and all(column.is_text.all() for column in training.columns):
            options = dataclasses.replace(options, header=False)  # words are no sign of one here
        roles = self._roles.for_test(_read(text, options, account, training.decimal), account)
        rows, y = self._labels(roles, account, is_test=True)
        return self._dataset(roles, rows, y, account)

    def _labels(self, roles: Roles, account: Account, *, is_test: bool) -> tuple[Mask, LabelArray]:
        """The rows that are used, and their labels. A table with any fault is refused here."""
        table = roles.table
        label = None if self.options.target == "none" else roles.label
        used = [*roles.features, label] if label else roles.features
        wanted = self.targets.wanted_rows(label) if label else np.ones(len(table.lines), bool)
        incomplete = wanted & np.any([table.short, *(column.missing for column in used)], axis=0)
        rows = wanted & ~incomplete if self.options.drop_missing else wanted

        faults = Faults(table.lines, self.options, roles.argument_for, is_test)
        if rows.any():
            self._check(roles, label, rows, faults)
        else:
            faults.check_missing(roles.features, label, wanted, table.short)
            faults.flags.pop("--drop-missing", None)  # which was given
            faults.add("No row is left." if wanted.any() else "No row is left of those classes.")
        faults.raise_any()

        _describe_dropped(roles, table.lines[incomplete].tolist(), account)
        if roles.label:
            text = str(roles.label) if label else f"{roles.label}, not used"
            account.say("label", text, label=roles.label.title)
        if label is None:
            return rows, np.zeros(rows.sum())
        return rows, self.targets.values(label, rows, table.lines, account)

    def _check(self, roles: Roles, label: Column | None, rows: Mask, faults: Faults) -> None:
        full_rows = rows & ~roles.table.short  # the cells of a short row may be in any column
        if label:
            self.targets.check(label, full_rows, faults, roles.features)
        unnamed = [] if faults.is_test else unnamed_columns(roles.table)
        encoded = set(roles.encoded)
        for column in roles.features:
            if column in encoded:
                continue
            if column in unnamed:
                found = f"Column {column.number} has no heading, but does not look like row names."
                faults.add(
                    f"{found} Give it a heading, or drop it.", "--drop", roles.argument_for(column)
                )
            faults.check_numbers(column, full_rows)
        faults.check_missing(roles.features, label, rows, roles.table.short)

    def _dataset(self, roles: Roles, rows: Mask, y: LabelArray, account: Account) -> Dataset:
        width = sum(1 if each is None else len(each) for each in self._categories)
        require_dense_fits("The features", len(y), width)
        lines = roles.table.lines
        blocks, names = [], []
        for column, categories in zip(roles.features, self._categories, strict=True):
            if categories is None:
                blocks.append(column.values[None, rows])
                names.append(column.title)
            else:
                blocks.append(_one_hot(column, categories, rows, lines, account))
                names += [f"{column.title}={category}" for category in categories]
        account.say("features", listed(names, 8), features=names)
        X = np.ascontiguousarray(np.vstack(blocks).T)
        return Dataset(X, y, lines[rows], account, names if roles.table.has_header else None)


def _read(text: str, options: ReadOptions, account: Account, decimal: str | None = None) -> Table:
    if is_arff(text):
        return read_arff(text, options, account)
    return read_csv(text, options, account, default_decimal=decimal)


def _describe_dropped(roles: Roles, lines: list[int], account: Account) -> None:
    if roles.row_names:
        account.say("dropped", f"row names in {listed(roles.row_names)}")
    if roles.dropped:
        account.say("dropped", listed(roles.dropped))
    account.fields["dropped_columns"] = [column.title for column in roles.row_names + roles.dropped]
    if lines:
        text = f"{counted(len(lines), 'row')} with a missing cell, on {on_lines(lines)}"
        account.say("dropped", text, dropped_lines=lines)


def _find_categories(roles: Roles, rows: Mask, account: Account) -> list[list[Label] | None]:
    """For each feature the values to encode, or None if it is a number. An ID is pointed out."""
    found = {column: _categories(column, rows) for column in roles.encoded}
    for column in roles.features:
        if column in found and not column.is_nominal:
            values = listed(map(repr, found[column]))
            account.say("encoded", f"{column}, a 0 or 1 for each of {values}")
        elif column not in found and _looks_like_id(column):
            remedy = f"--drop {roles.argument_for(column)} leaves it out"
            account.say("note", f"{column} looks like an ID, but is a feature: {remedy}")
    if nominal := [column.title for column in roles.features if column.is_nominal]:
        account.say("encoded", f"a 0 or 1 for each value of the nominal {listed(nominal)}")
    if found:
        account.fields["encoded"] = {c.title: found[c] for c in roles.features if c in found}
    return [found.get(column) for column in roles.features]


def _categories(column: Column, rows: Mask) -> list[Label]:
    """The values on these rows, in order. Of a word's several spellings, the commonest."""
    counts = column.counts(rows)
    rarest_first = sorted(counts, key=lambda label: counts[label])
    commonest = {_category_key(label, column): label for label in rarest_first}
    return sorted(commonest.values(), key=label_order)


def _one_hot(
    column: Column, categories: list[Label], rows: Mask, lines: Indices, account: Account
) -> Floats:
    """A row of 0 and 1 for each category. Any other value or spelling gets a note."""
    by_key = {_category_key(category, column): k for k, category in enumerate(categories)}
    codes = {label: by_key.get(_category_key(label, column), -1) for label in column.counts(rows)}
    for label, code in codes.items():
        if code < 0:
            where = on_lines(lines[column.isin([label]) & rows])
            text = f"the training rows lack {label!r} in {column}, so it is all 0 on {where}"
            account.say("note", text)
        elif label != categories[code]:
            account.say("note", f"{label!r} in {column} is taken for {categories[code]!r}")
    return np.equal.outer(np.arange(len(categories)), column.map(codes)[rows]).astype(float)


def _category_key(label: Label, column: Column) -> tuple[bool, Label]:
    """Red, RED and red share a key. Codes such as Aa and aa do not, nor do declared values."""
    if isinstance(label, str) and len(label) >= 3 and not column.is_nominal:
        is_word = label.isupper() or label.istitle() or label[1:].islower()
        return is_word, normalized(label) if is_word else label
    return False, label


def _looks_like_id(column: Column) -> bool:
    """Distinct whole numbers: headed so, or counting the rows, or first in a long table."""
    values = column.values
    if not (values == np.round(values)).all() or len(np.unique(values)) < len(values):
        return False
    counts_up = len(values) > 3 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())
    is_first = column.number == 1 and len(values) >= 50
    return counts_up or is_first or normalized(column.name or "") in ("id", "index")
