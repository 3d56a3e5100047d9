"""LIBSVM's sparse format, read by scikit-learn: a label and then index:value pairs on each line."""

import dataclasses
import io
import re
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from convexsvm.errors import InputError
from convexsvm.interop.reading.cells import Column
from convexsvm.interop.reading.dataset import Account, Dataset, LabelArray, ReadOptions
from convexsvm.interop.reading.faults import Faults
from convexsvm.interop.reading.kernel_values import numbers_its_rows, serial_numbers
from convexsvm.interop.reading.labels import Targets
from convexsvm.numerics.arrays import Floats, Indices, Mask, dense
from convexsvm.numerics.limits import COLUMNS, require_dense_fits
from convexsvm.phrases import counted, listed

_DATA_LINE = re.compile(r"^[ \t]*[-+.\deE]+([ \t]+\w+:[^\s:]+)+[ \t]*(#.*)?$", re.MULTILINE)
_WORD_LINE = re.compile(r"^[\w-]+( +\d+:[-+.\deE]+)+ *$", re.MULTILINE)
_QUOTED_LABEL = re.compile(r"""^[ \t]*(['"])([-+.\deE]+)\1(?=\s)""", re.MULTILINE)
_IF_A_FEATURE = "If index 0 is a feature, give --no-precomputed."


class _SparseFile(NamedTuple):
    X: sparse.csr_matrix  # with the file's index k in column k
    labels: Floats
    lines: Indices  # each row's line in the file

    @property
    def indices(self) -> range:
        """They count from 1, unless one of them is 0."""
        return range(0 if (self.X.indices == 0).any() else 1, self.X.shape[1])


def is_libsvm(text: str) -> bool:
    """One line will do if its label is a number. After a word, 12:30 may be a title's time."""
    head = _unquote_labels(text[:1_000_000])
    return bool(_DATA_LINE.search(head)) or 2 * len(_WORD_LINE.findall(head)) > head.count("\n") + 1


class LibsvmReader:
    """Reads the `training` file, and keeps what it takes to read a test file alike."""

    def __init__(self, text: str, options: ReadOptions, account: Account) -> None:
        options.refuse(
            ["label", "header", "decimal", "encode"], "is for tables, and this is LIBSVM format."
        )
        self.options, self.targets = options, Targets(options)
        file = _read(text)
        self.first_line = int(file.lines[0])
        serials = _serials(file, options)
        self._indices = file.indices
        self._dropped = _dropped_indices(options.drop, file.indices)
        rows, y = self._labels(file, account, is_test=False)
        self._serials = None if serials is None else serials[rows]
        self.training = self._dataset(file, rows, y, account)

    def read_test(self, text: str, account: Account) -> Dataset:
        """An index means the same in both files, as it does to LIBSVM."""
        if self._serials is not None:  # a test row has no serial number, and may say so
            text = text.replace(" 0:? ", " 0:0 ")
        file = _read(text)
        self._require_same_indices(file)
        file.X.resize(file.X.shape[0], max(self._indices.stop, file.indices.stop))
        rows, y = self._labels(file, account, is_test=True)
        return self._dataset(file, rows, y, account)

    def _require_same_indices(self, test: _SparseFile) -> None:
        ours, theirs = self._indices, test.indices
        if self._serials is not None:
            if theirs.stop != ours.stop:
                raise InputError(
                    f"Its indices end at {theirs[-1]}, and the training file's precomputed kernel "
                    f"values at {ours[-1]}. Give a value for every training row, zeros too."
                )
        elif ours.start == 1 and self.options.precomputed is None and _looks_precomputed(test):
            raise InputError(
                "It looks like precomputed kernel values, with serial numbers at index 0, and the "
                f"training file holds features. Give --test a file of features. {_IF_A_FEATURE}"
            )
        elif theirs != ours and len(theirs) == len(ours):
            raise InputError(
                f"Its indices run from {theirs[0]} to {theirs[-1]}, and the training file's from "
                f"{ours[0]} to {ours[-1]}. Write both files with the same first index."
            )

    def _labels(
        self, file: _SparseFile, account: Account, *, is_test: bool
    ) -> tuple[Mask, LabelArray]:
        """The rows that are used, and their labels."""
        label = Column(0, None, file.labels, np.zeros(len(file.labels), bool))
        rows = self.targets.wanted_rows(label)
        if not rows.any():
            raise InputError("No row is left of those classes.")
        faults = Faults(file.lines, self.options, is_test=is_test)
        self.targets.check(label, rows, faults, features=[])
        faults.raise_any()
        return rows, self.targets.values(label, rows, file.lines, account)

    def _dataset(self, file: _SparseFile, rows: Mask, y: LabelArray, account: Account) -> Dataset:
        X, lines = file.X[rows], file.lines[rows]
        if self._serials is not None:
            account.form = "LIBSVM format, precomputed kernel values"
            require_dense_fits("The kernel values", X.shape[0], len(self._serials))
            K = dense(_padded(X, self._serials.max() + 1)[:, self._serials])
            return Dataset(K, y, lines, account, indices=self._serials, has_kernel_values=True)

        start, stop = self._indices.start, self._indices.stop
        account.form = "LIBSVM format" if start == 1 else "LIBSVM format, indices from 0"
        if self._dropped:
            account.say("dropped", f"index {listed(self._dropped)}", dropped_columns=self._dropped)
        kept = np.setdiff1d(np.arange(start, stop), self._dropped, assume_unique=True)
        indices = None if self._dropped or self.options.precomputed else kept
        data = Dataset(X[:, kept], y, lines, account, indices=indices)

        unseen = np.unique(X.indices[(X.indices < start) | (X.indices >= stop)])
        if not len(unseen):
            return data
        text = f"{counted(len(unseen), 'feature')} that the training file lacks, and so has as 0"
        account.say("note", f"{text}: index {listed(unseen)}")
        return dataclasses.replace(data, beyond=X[:, unseen])


def _read(text: str) -> _SparseFile:
    text = _unquote_labels(text)
    lines, parsed = text.split("\n"), _parse(text)
    if parsed is None:
        # scikit-learn does not say where it stopped, so bisection finds the line.
        bad = bisect_left(range(len(lines)), True, key=lambda n: not _parse("\n".join(lines[:n])))
        raise InputError(
            f"Line {bad} is not in LIBSVM format: {lines[bad - 1][:60]!r}. A line is a numeric "
            "label and then index:value pairs, with rising indices and finite values. Mend it, or "
            f"leave it out with --skip {bad}."
        )
    is_row = [line.partition("#")[0].encode().strip() != b"" for line in lines]
    file = _SparseFile(*parsed, np.flatnonzero(is_row) + 1)
    if not file.X.nnz:
        raise InputError("There is no data in it.")
    if file.indices[-1] > COLUMNS:
        raise InputError(f"It has the index {file.indices[-1]:,}, and the limit is {COLUMNS:,}.")
    return file


def _parse(text: str) -> tuple[sparse.csr_matrix, Floats] | None:
    """The points and the labels, or None if a line is faulty."""
    from sklearn.datasets import load_svmlight_file  # slow to import

    try:
        X, y = load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)
    except (ValueError, OverflowError):
        return None
    return (X, y) if np.isfinite(X.data).all() and np.isfinite(y).all() else None


def _unquote_labels(text: str) -> str:
    return _QUOTED_LABEL.sub(r"\2", text) if "'" in text or '"' in text else text


def _serials(file: _SparseFile, options: ReadOptions) -> Indices | None:
    """Each row's serial number, if this is a file of precomputed kernel values."""
    if options.precomputed is False or file.indices.start == 1:
        return None
    serials = serial_numbers(_padded(file.X, file.X.shape[0] + 1))
    if serials is not None:
        options.refuse(
            ["drop", "scaling"],
            f"is for features, and these are precomputed kernel values. {_IF_A_FEATURE}",
        )
    elif numbers_its_rows(file.X) and 0 not in _dropped_indices(options.drop, file.indices):
        raise InputError(
            "Index 0 numbers the rows, as in a file of precomputed kernel values. But in such a "
            "file the rows count from 1, and the training rows' values form a symmetric matrix. "
            f"If index 0 is an ID, give --drop 0. {_IF_A_FEATURE}"
        )
    return serials


def _looks_precomputed(file: _SparseFile) -> bool:
    return serial_numbers(file.X) is not None or numbers_its_rows(file.X)


def _padded(X: sparse.csr_matrix, width: int) -> sparse.csr_array:
    """With at least so many columns, since a file may leave out kernel values that are 0."""
    return sparse.csr_array((X.data, X.indices, X.indptr), (X.shape[0], max(X.shape[1], width)))


def _dropped_indices(words: Sequence[str], indices: range) -> list[int]:
    names = [name.strip() for word in words for name in word.split(",") if name.strip()]
    if wrong := [name for name in names if not (name.isdecimal() and int(name[:20]) in indices)]:
        raise InputError(
            f"--drop {wrong[0]} is not a feature. Give indices from {indices[0]} to {indices[-1]}."
        )
    return sorted(set(map(int, names)))
