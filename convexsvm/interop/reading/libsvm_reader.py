"""From a training file in LIBSVM format, and then a test file, to points and labels."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from convexsvm.errors import InputError
from convexsvm.interop.reading.cells import Column
from convexsvm.interop.reading.dataset import Account, Dataset, ReadOptions
from convexsvm.interop.reading.faults import Faults
from convexsvm.interop.reading.libsvm_format import SparseFile, read_libsvm
from convexsvm.interop.reading.phrases import counted, listed, on_lines
from convexsvm.interop.reading.targets import Targets
from convexsvm.limits import COLUMNS

_FOR_TABLES = ("label", "header", "decimal", "encode")


class LibsvmReader:
    def __init__(self, text: str, options: ReadOptions) -> None:
        if stated := [name for name in _FOR_TABLES if getattr(options, name) not in (None, (), [])]:
            raise InputError(f"--{stated[0]} is for tables, and this is LIBSVM format.")
        self.options, self.targets = options, Targets(options)
        lines = text.split("\n")
        skipped = [k for span in options.skip for k in span[: len(lines)] if k <= len(lines)]
        for k in skipped:
            lines[k - 1] = ""
        file = _read("\n".join(lines))
        self._indices = file.indices
        self._dropped = _indices(options.drop, file.indices)
        self.training = self._dataset(file, is_test=False)
        if skipped:
            self.training.account.say("skipped", on_lines(skipped), skipped_lines=skipped)

    def test(self, text: str) -> Dataset:
        """An index means the same in both files, as it does to LIBSVM."""
        file = _read(text)
        ours, theirs = self._indices, file.indices
        if theirs != ours and len(theirs) == len(ours):
            raise InputError(
                f"Its indices run from {theirs[0]} to {theirs[-1]}, and the training file's from "
                f"{ours[0]} to {ours[-1]}. Write both files with the same first index."
            )
        file.X.resize(file.X.shape[0], max(ours.stop, theirs.stop))
        return self._dataset(file, is_test=True)

    def _dataset(self, file: SparseFile, is_test: bool) -> Dataset:
        account = Account("LIBSVM format" + ", indices from 0" * (self._indices.start == 0))
        label = Column(0, None, file.labels, np.zeros(len(file.labels), bool))
        faults, rows = Faults(file.lines, self.options, is_test=is_test), self.targets.wanted(label)
        if not rows.any():
            raise InputError("No row is left of those classes.")
        self.targets.check(label, rows, faults, [])
        faults.raise_any()
        y = self.targets.values(label, rows, faults, account)
        if self._dropped:
            account.say("dropped", f"index {listed(self._dropped)}", dropped_columns=self._dropped)

        X, start, stop = file.X[rows], self._indices.start, self._indices.stop
        kept = np.ones(stop, bool)
        kept[[*range(start), *self._dropped]] = False
        data = Dataset(X[:, np.flatnonzero(kept)], y, file.lines[rows], account)
        unseen = np.unique(X.indices[(X.indices < start) | (X.indices >= stop)])
        if not len(unseen):
            return data
        text = f"{counted(len(unseen), 'feature')} that the training file lacks, and so has as 0"
        account.say("note", f"{text}: index {listed(unseen)}")
        return dataclasses.replace(data, beyond=X[:, unseen])


def _read(text: str) -> SparseFile:
    file = read_libsvm(text)
    if not file.X.nnz:
        raise InputError("There is no data in it.")
    if file.indices[-1] > COLUMNS:
        raise InputError(f"It has the index {file.indices[-1]:,}, and the limit is {COLUMNS:,}.")
    return file


def _indices(words: Sequence[str], indices: range) -> list[int]:
    names = [name.strip() for word in words for name in word.split(",") if name.strip()]
    if wrong := [name for name in names if not (name.isdecimal() and int(name[:20]) in indices)]:
        raise InputError(
            f"--drop {wrong[0]} is no feature. Give indices from {indices[0]} to {indices[-1]}."
        )
    return sorted(set(map(int, names)))
