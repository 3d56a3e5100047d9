"""From a training file in LIBSVM format, and then a test file, to points and labels."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from convexsvm.arrays import Indices, Matrix, dense
from convexsvm.errors import InputError
from convexsvm.interop.reading.cells import Column
from convexsvm.interop.reading.dataset import Account, Dataset, ReadOptions
from convexsvm.interop.reading.faults import Faults
from convexsvm.interop.reading.kernel_values import numbers_its_rows, serial_numbers
from convexsvm.interop.reading.libsvm_format import SparseFile, read_libsvm
from convexsvm.interop.reading.targets import Targets
from convexsvm.limits import COLUMNS, require_dense_fits
from convexsvm.phrases import counted, listed, on_lines

_FOR_TABLES = ("label", "header", "decimal", "encode")
_IF_A_FEATURE = "If index 0 is a feature, give --no-precomputed."


class LibsvmReader:
    def __init__(self, text: str, options: ReadOptions) -> None:
        options.refuse(_FOR_TABLES, "is for tables, and this is LIBSVM format.")
        self.options, self.targets = options, Targets(options)
        text, skipped = options.without_skipped(text)
        file = _read(text)
        self._serials = _serials(file, options)
        self._indices = file.indices
        self._dropped = _indices(options.drop, file.indices)
        self.training = self._dataset(file, is_test=False)
        if skipped:
            self.training.account.say("skipped", on_lines(skipped), skipped_lines=skipped)

    def test(self, text: str) -> Dataset:
        """An index means the same in both files, as it does to LIBSVM."""
        if self._serials is not None:  # a test row has no serial number, and may say so
            text = text.replace(" 0:? ", " 0:0 ")
        file = _read(text)
        ours, theirs = self._indices, file.indices
        if self._serials is not None:
            if theirs.stop != ours.stop:
                raise InputError(
                    f"Its indices end at {theirs[-1]}, and the training file's precomputed kernel "
                    f"values at {ours[-1]}. Give a value for every training row, zeros too."
                )
        elif ours.start == 1 and self.options.precomputed is None and _looks_precomputed(file):
            raise InputError(
                "It looks like precomputed kernel values, with serial numbers at index 0, and the "
                f"training file holds features. Give --test a file of features. {_IF_A_FEATURE}"
            )
        elif theirs != ours and len(theirs) == len(ours):
            raise InputError(
                f"Its indices run from {theirs[0]} to {theirs[-1]}, and the training file's from "
                f"{ours[0]} to {ours[-1]}. Write both files with the same first index."
            )
        file.X.resize(file.X.shape[0], max(ours.stop, theirs.stop))
        return self._dataset(file, is_test=True)

    def _dataset(self, file: SparseFile, is_test: bool) -> Dataset:
        account = Account("LIBSVM format")
        if self._serials is not None:
            account.form += ", precomputed kernel values"
        elif self._indices.start == 0:
            account.form += ", indices from 0"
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
        if self._serials is not None:
            if not is_test:
                self._serials = self._serials[rows]
            require_dense_fits("The kernel values", X.shape[0], len(self._serials))
            values = dense(_widened(X, self._serials.max() + 1)[:, self._serials])
            return Dataset(
                values, y, file.lines[rows], account, indices=self._serials, has_kernel_values=True
            )
        kept = np.ones(stop, bool)
        kept[[*range(start), *self._dropped]] = False
        columns = np.flatnonzero(kept)
        indices = None if self._dropped or self.options.precomputed else columns
        data = Dataset(X[:, columns], y, file.lines[rows], account, indices=indices)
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


def _serials(file: SparseFile, options: ReadOptions) -> Indices | None:
    """Each row's serial number, if this is a file of precomputed kernel values."""
    if options.precomputed is False or file.indices.start == 1:
        return None
    serials = serial_numbers(_widened(file.X, file.X.shape[0] + 1))
    if serials is not None:
        options.refuse(
            ("drop", "scaling"),
            f"is for features, and these are precomputed kernel values. {_IF_A_FEATURE}",
        )
    elif numbers_its_rows(file.X) and 0 not in _indices(options.drop, file.indices):
        raise InputError(
            "Index 0 numbers the rows, as in a file of precomputed kernel values. But those count "
            "from 1, and the training rows' values are a symmetric matrix. If index 0 is an ID, "
            f"give --drop 0. {_IF_A_FEATURE}"
        )
    return serials


def _widened(X: Any, width: int) -> Matrix:
    """A point at the origin has only zeros for its linear kernel, which a file may leave out."""
    return sparse.csr_array((X.data, X.indices, X.indptr), (X.shape[0], max(X.shape[1], width)))


def _looks_precomputed(file: SparseFile) -> bool:
    return serial_numbers(file.X) is not None or numbers_its_rows(file.X)


def _indices(words: Sequence[str], indices: range) -> list[int]:
    names = [name.strip() for word in words for name in word.split(",") if name.strip()]
    if wrong := [name for name in names if not (name.isdecimal() and int(name[:20]) in indices)]:
        raise InputError(
            f"--drop {wrong[0]} is no feature. Give indices from {indices[0]} to {indices[-1]}."
        )
    return sorted(set(map(int, names)))
