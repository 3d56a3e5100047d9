"""Which columns of a table are the label and the features, and which are left out."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from convexsvm.errors import InputError
from convexsvm.interop.reading.cells import Column, folded
from convexsvm.interop.reading.dataset import ReadOptions
from convexsvm.interop.reading.tables import Table
from convexsvm.phrases import counted, listed

_UNNAMED = re.compile(r"|Unnamed: 0(\.\d+)*", re.IGNORECASE)
_ROW_NAMES = ("row.names", "rownames")


@dataclass(frozen=True, eq=False)
class Roles:
    """`encoded` are some of the `features`."""

    table: Table
    label: Column | None
    features: list[Column]
    encoded: list[Column]
    dropped: list[Column]
    row_names: list[Column]

    @classmethod
    def choose(cls, table: Table, options: ReadOptions) -> "Roles":
        dropped = _named(table, "--drop", options.drop)
        encoded = [c for c in _named(table, "--encode", options.encode) if c not in dropped]
        labels = [_one(table, "--label", options.label)] if options.label is not None else []
        claimed = [*dropped, *encoded, *labels]
        if twice := [column for column in claimed if claimed.count(column) > 1]:
            raise InputError(f"--label names {twice[0]}, so --drop and --encode may not.")
        row_names = [column for column in _row_names(table) if column not in claimed]
        labels = labels or _declared_label(table, options, claimed)
        dropped += [c for c in table.no_features if c not in claimed + labels]
        kept = [column for column in table.columns if column not in dropped + row_names]
        if not labels and options.target != "none":
            labels = kept[-1:]
            if kept and kept[-1] in encoded:
                raise InputError(
                    f"--encode names {kept[-1]}, which as the last holds the labels. Labels need "
                    "no encoding. If they are in another column, give --label."
                )
        features = [column for column in kept if column not in labels]
        if not features:
            raise InputError("No column is left for a feature. A table needs a label and one more.")
        encoded = list(dict.fromkeys(encoded + [c for c in features if c.is_nominal]))
        return cls(table, labels[0] if labels else None, features, encoded, dropped, row_names)

    def on(self, test: Table) -> "Roles":
        """The same roles in a test file: by heading, or by position if there are none."""
        row_names = _row_names(test)
        ours = [column for column in self.table.columns if column not in self.row_names]
        same_width = len(test.columns) == len(self.table.columns)
        if same_width and _headings(test.columns) == _headings(self.table.columns):
            twins = dict(zip(self.table.columns, test.columns, strict=True))
        elif self.table.has_header and test.has_header:
            twins = self._by_heading(test, row_names)
        else:
            theirs = [column for column in test.columns if column not in row_names]
            if len(theirs) != len(ours):
                raise InputError(
                    f"It has {counted(len(theirs), 'column')}, but the training file has "
                    f"{len(ours)}. Give the same columns in the same order."
                )
            twins = dict(zip(ours, theirs, strict=True))
            test.account.say("columns", "matched to the training file's by position")
        features, encoded, dropped = (
            [twins[column] for column in columns if column in twins]
            for columns in (self.features, self.encoded, self.dropped)
        )
        label = twins.get(self.label) if self.label else None
        placed = {label, *features, *dropped}
        rest = [column for column in test.columns if column not in placed]
        return Roles(test, label, features, encoded, dropped, rest)

    def _by_heading(self, test: Table, row_names: list[Column]) -> dict[Column, Column]:
        twins: dict[Column, Column] = {}
        for column in self.table.columns:
            found = test.headed(column.name or "")
            if len(found) == len(self.table.headed(column.name or "")) == 1:
                twins[column] = found[0]
        needed = [*self.features, *filter(None, [self.label])]
        lacking = [column for column in needed if column not in twins]
        placed = {*twins.values(), *row_names}
        extra = [column for column in test.columns if column not in placed]
        if lacking or extra:
            said = [f"It lacks the training file's {listed(lacking)}, or repeats a heading."]
            said = said * bool(lacking) + [f"The training file lacks {listed(extra)}."] * bool(
                extra
            )
            raise InputError(f"{' '.join(said)} Give both files the same headings.")
        test.account.say("columns", "matched to the training file's by heading")
        return twins

    def word_for(self, column: Column) -> str:
        """What names this column on a command line."""
        name = column.name or ""
        is_clear = name[:1] not in ("", "-") and _matches(self.table, name) == [column]
        return shlex.quote(name) if is_clear else str(column.number)


def _declared_label(table: Table, options: ReadOptions, claimed: list[Column]) -> list[Column]:
    """KEEL's output. Weka's class comes last, and is no feature even where no labels are needed."""
    outputs = [column for column in table.outputs if column not in claimed]
    if options.target == "none":
        last = table.columns[-1]
        return [last] if last.is_nominal and not table.outputs and last not in claimed else []
    if table.outputs and len(outputs) != 1:
        raise InputError(f"Its @outputs line has {listed(table.outputs)}. Choose one with --label.")
    return outputs


def unnamed_columns(table: Table) -> list[Column]:
    """The leading ones, where R and pandas put row names. Each further save by pandas adds one."""
    return list(takewhile(_is_unnamed, table.columns))


def _is_unnamed(column: Column) -> bool:
    return column.name is not None and _UNNAMED.fullmatch(column.name) is not None


def _row_names(table: Table) -> list[Column]:
    """They are distinct words or whole numbers. Among other columns, unheaded ones also rise."""
    leading = unnamed_columns(table)
    return [
        column
        for column in table.columns
        if column in leading
        or folded(column.name or "") in _ROW_NAMES
        or (_is_unnamed(column) and (np.diff(column.values) > 0).all())
        if (column.worded | (column.values == np.round(column.values))).all()
        and len(column.counts(~column.missing)) == len(table.lines)
    ]


def _headings(columns: list[Column]) -> list[str | None]:
    return [column.name for column in columns]


def _matches(table: Table, word: str) -> list[Column]:
    word = word.strip()
    return table.headed(word) or [c for c in table.columns if str(c.number) == word]


def _named(table: Table, flag: str, words: Sequence[str]) -> list[Column]:
    """Commas divide a word, unless it is a heading as it stands."""
    names = [n for w in words for n in ([w] if _matches(table, w) else filter(None, w.split(",")))]
    return list(dict.fromkeys(_one(table, flag, name) for name in names))


def _one(table: Table, flag: str, word: str) -> Column:
    found, columns = _matches(table, word), table.columns
    if len(found) != 1:
        names = listed((repr(column.name) for column in columns if column.name), 20)
        numbers = f"a column number from {columns[0].number} to {columns[-1].number}"
        raise InputError(
            f"{flag} {word.strip()} matches {len(found) or 'no'} columns. "
            f"Give {numbers}{names and f', or a heading: {names}'}."
        )
    return found[0]
