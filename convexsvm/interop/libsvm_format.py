"""LIBSVM's sparse format: a label and then index:value pairs on each line."""

import io
import re
from bisect import bisect_left

import numpy as np

from convexsvm.errors import InputError
from convexsvm.interop.dataset import Dataset, whole_if_possible

_DATA_LINE = re.compile(r"^[ \t]*[-+.\deE]+([ \t]+\w+:[^\s:]+)+[ \t]*(#.*)?$", re.MULTILINE)


def is_libsvm(text: str) -> bool:
    return _DATA_LINE.search(text, 0, 1_000_000) is not None


def read_libsvm(text: str) -> Dataset:
    dataset = _parse(text)
    if dataset is not None:
        return dataset
    # scikit-learn's reader does not say where it stopped.
    lines = text.split("\n")
    bad = bisect_left(range(len(lines)), True, key=lambda i: not _parse("\n".join(lines[: i + 1])))
    raise InputError(
        f"Line {bad + 1} is not in LIBSVM format: {lines[bad][:60]!r}. A line is a numeric label "
        "and then index:value pairs, with rising indices and finite values."
    )


def _parse(text: str) -> Dataset | None:
    from sklearn.datasets import load_svmlight_file  # slow to import

    try:
        X, y = load_svmlight_file(io.BytesIO(text.encode()))
    except (ValueError, OverflowError):
        return None
    if not (np.isfinite(X.data).all() and np.isfinite(y).all()):
        return None
    return Dataset(X, whole_if_possible(y), "LIBSVM format")
