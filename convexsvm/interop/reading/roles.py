"""Which columns of a table are the label and the features, and which are left out."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from convexsvm.errors import InputError
from convexsvm.interop.reading.cells import Column, Table, normalized
from convexsvm.interop.reading.dataset import Account, ReadOptions
from convexsvm.phrases import counted, listed

_UNNAMED = re.compile(r"|Unnamed: 0(\.\d+)*", re.IGNORECASE)
_ROW_NAMES = ("row.names", "rownames")


@dataclass(frozen=True, eq=False)
class Roles:
    table: Table
    label: Column | None
    features: list[Column]
    encoded: list[Column]  # those of the features that get a 0 or 1 for each value
    dropped: list[Column]
    row_names: list[Column]

    @classmethod
    def choose(cls, table: Table, options: ReadOptions) -> "Roles":
        """The flags come first, then what the file declares, and then the defaults."""
        dropped = _columns(table, "--drop", options.drop)
        encoded = [c for c in _columns(table, "--encode", options.encode) if c not in dropped]
        flagged = [*dropped, *encoded]
        if options.label is None:
            label = _declared_label(table, options, flagged)
        else:
            label = _column(table, "--label", options.label)
            if label in flagged:
                raise InputError(
                    f"--label names {label}, so that column cannot also be given to --drop or "
                    "--encode."
                )
            flagged.append(label)

        row_names = [column for column in _row_names(table) if column not in flagged]
        dropped += [c for c in table.not_inputs if c not in flagged and c is not label]
        features = [column for column in table.columns if column not in dropped + row_names]
        if label is None and options.target != "none" and features:
            label = features[-1]
            if label in encoded:
                raise InputError(
                    f"--encode names {label}, but that is the last column, so it holds the "
                    "labels. Labels need no encoding. If they are in another column, give --label."
                )
        features = [column for column in features if column is not label]
        if not features:
            raise InputError("No column is left for a feature. A table needs a label and one more.")
        encoded += [column for column in features if column.is_nominal]
        return cls(table, label, features, list(dict.fromkeys(encoded)), dropped, row_names)

    def for_test(self, test: Table, account: Account) -> "Roles":
        """The same roles in a test file: by heading, or by position if there are none."""
        if [c.name for c in test.columns] == [c.name for c in self.table.columns]:
            matches = dict(zip(self.table.columns, test.columns, strict=True))
        elif self.table.has_header and test.has_header:
            matches = self._match_by_heading(test)
            account.say("columns", "matched to the training file's by heading")
        else:
            matches = self._match_by_position(test)
            account.say("columns", "matched to the training file's by position")

        def matched(columns: list[Column]) -> list[Column]:
            return [matches[column] for column in columns if column in matches]

        label = matches[self.label] if self.label else None
        features, dropped = matched(self.features), matched(self.dropped)
        placed = {label, *features, *dropped}
        row_names = [column for column in test.columns if column not in placed]
        return Roles(test, label, features, matched(self.encoded), dropped, row_names)

    def _match_by_position(self, test: Table) -> dict[Column, Column]:
        row_names = _row_names(test)
        ours = [column for column in self.table.columns if column not in self.row_names]
        theirs = [column for column in test.columns if column not in row_names]
        if len(theirs) != len(ours):
            raise InputError(
                f"It has {counted(len(theirs), 'column')}, but the training file has "
                f"{len(ours)}. Give the same columns in the same order."
            )
        return dict(zip(ours, theirs, strict=True))

    def _match_by_heading(self, test: Table) -> dict[Column, Column]:
        matches = {}
        for column in self.table.columns:
            found = test.with_heading(column.name or "")
            if len(found) == len(self.table.with_heading(column.name or "")) == 1:
                matches[column] = found[0]

        needed = [*self.features, self.label] if self.label else self.features
        placed = {*matches.values(), *_row_names(test)}
        faults = []
        if lacking := [column for column in needed if column not in matches]:
            faults.append(f"It lacks the training file's {listed(lacking)}, or repeats a heading.")
        if extra := [column for column in test.columns if column not in placed]:
            faults.append(f"The training file lacks {listed(extra)}.")
        if faults:
            raise InputError(f"{' '.join(faults)} Give both files the same headings.")
        return matches

    def argument_for(self, column: Column) -> str:
        """What names this column on a command line: its heading if possible, or its number."""
        name = column.name
        if name and not name.startswith("-") and _matching(self.table, name) == [column]:
            return shlex.quote(name)
        return str(column.number)


def unnamed_columns(table: Table) -> list[Column]:
    """The leading ones, where R and pandas put row names. Each further save by pandas adds one."""
    return list(takewhile(_is_unnamed, table.columns))


def _is_unnamed(column: Column) -> bool:
    return column.name is not None and _UNNAMED.fullmatch(column.name) is not None


def _row_names(table: Table) -> list[Column]:
    """The columns of distinct words or whole numbers that are headed as row names are."""
    leading = unnamed_columns(table)

    def is_headed_so(column: Column) -> bool:
        if _is_unnamed(column):  # among other columns, it must also rise
            return column in leading or bool((np.diff(column.values) > 0).all())
        return normalized(column.name or "") in _ROW_NAMES

    def holds_names(column: Column) -> bool:
        is_name = column.is_text | (column.values == np.round(column.values))
        return bool(is_name.all()) and len(column.counts(~column.missing)) == len(table.lines)

    return [column for column in table.columns if is_headed_so(column) and holds_names(column)]


def _declared_label(table: Table, options: ReadOptions, flagged: list[Column]) -> Column | None:
    """KEEL's output. Weka's class comes last, and is no feature even where no labels are needed."""
    if options.target == "none":
        last = table.columns[-1]
        return last if last.is_nominal and not table.outputs and last not in flagged else None
    if not table.outputs:
        return None
    outputs = [column for column in table.outputs if column not in flagged]
    if len(outputs) != 1:
        raise InputError(f"Its @outputs line has {listed(table.outputs)}. Choose one with --label.")
    return outputs[0]


def _columns(table: Table, flag: str, words: Sequence[str]) -> list[Column]:
    """The columns that a flag lists. Commas divide a word, unless it is a heading as it stands."""
    names: list[str] = []
    for word in words:
        names += [word] if _matching(table, word) else filter(None, word.split(","))
    return list(dict.fromkeys(_column(table, flag, name) for name in names))


def _column(table: Table, flag: str, word: str) -> Column:
    found = _matching(table, word)
    if len(found) == 1:
        return found[0]
    choices = f"a column number from {table.columns[0].number} to {table.columns[-1].number}"
    if headings := [repr(column.name) for column in table.columns if column.name]:
        choices += f", or a heading: {listed(headings, 20)}"
    raise InputError(f"{flag} {word.strip()} matches {len(found) or 'no'} columns. Give {choices}.")


def _matching(table: Table, word: str) -> list[Column]:
    """The columns with this heading, or else the one with this number."""
    word = word.strip()
    return table.with_heading(word) or [c for c in table.columns if str(c.number) == word]
