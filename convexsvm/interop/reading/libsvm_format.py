"""LIBSVM's sparse format: a label and then index:value pairs on each line."""

import io
import re
from bisect import bisect_left
from typing import Any, NamedTuple

import numpy as np

from convexsvm.arrays import Floats, Indices
from convexsvm.errors import InputError

_DATA_LINE = re.compile(r"^[ \t]*[-+.\deE]+([ \t]+\w+:[^\s:]+)+[ \t]*(#.*)?$", re.MULTILINE)
_WORD_LINE = re.compile(r"^[\w-]+( +\d+:[-+.\deE]+)+ *$", re.MULTILINE)
_QUOTED_LABEL = re.compile(r"""^[ \t]*(['"])([-+.\deE]+)\1(?=\s)""", re.MULTILINE)


class SparseFile(NamedTuple):
    """`X` has the file's index k in column k, and `lines` holds each row's line."""

    X: Any
    labels: Floats
    lines: Indices

    @property
    def indices(self) -> range:
        """They count from 1, unless one of them is 0."""
        return range(0 if (self.X.indices == 0).any() else 1, self.X.shape[1])


def is_libsvm(text: str) -> bool:
    """One line will do if its label is a number. After a word, 12:30 may be a title's time."""
    head = _with_bare_labels(text[:1_000_000])
    return bool(_DATA_LINE.search(head)) or 2 * len(_WORD_LINE.findall(head)) > head.count("\n") + 1


def read_libsvm(text: str) -> SparseFile:
    text = _with_bare_labels(text)
    lines = text.split("\n")
    if parsed := _parse(text):
        filled = [line.partition("#")[0].encode().strip() != b"" for line in lines]
        return SparseFile(*parsed, np.flatnonzero(filled) + 1)
    # scikit-learn's reader does not say where it stopped.
    bad = bisect_left(range(len(lines)), True, key=lambda i: not _parse("\n".join(lines[: i + 1])))
    raise InputError(
        f"Line {bad + 1} is not in LIBSVM format: {lines[bad][:60]!r}. A line is a numeric label "
        "and then index:value pairs, with rising indices and finite values. Mend it, or leave it "
        f"out with --skip {bad + 1}."
    )


def _with_bare_labels(text: str) -> str:
    return _QUOTED_LABEL.sub(r"\2", text) if "'" in text or '"' in text else text


def _parse(text: str) -> tuple[Any, Floats] | None:
    from sklearn.datasets import load_svmlight_file  # slow to import

    try:
        X, y = load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)
    except (ValueError, OverflowError):
        return None
    return (X, y) if np.isfinite(X.data).all() and np.isfinite(y).all() else None
