"""Opening a data file."""

import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from convexsvm.errors import InputError
from convexsvm.interop.dataset import Dataset
from convexsvm.interop.libsvm_format import is_libsvm, read_libsvm
from convexsvm.interop.tables import read_table
from convexsvm.limits import FILE_BYTES


def read_file(
    path: Path,
    *,
    label: str | None = None,
    header: bool | None = None,
    numeric: bool = False,
    labelled: bool = True,
) -> Dataset:
    """A LIBSVM file or a table. `numeric` says that the labels must be numbers, and
    `labelled` that a table has some.
    """
    with reading(path) as text:
        if not is_libsvm(text):
            return read_table(text, label, header, numeric=numeric, labelled=labelled)
        if label is not None or header is not None:
            raise InputError("--label and --header are for tables, and this is LIBSVM format.")
        return read_libsvm(text)


@contextmanager
def reading(path: Path) -> Iterator[str]:
    """The file's text. Errors within the block name the file."""
    try:
        if path.stat().st_size > FILE_BYTES:
            raise InputError(f"The limit on a file is {FILE_BYTES // 10**6} MB. Take a subsample.")
        # Numbers are ASCII in any encoding, and escapes keep other words distinct.
        text = path.read_text(encoding="utf-8-sig", errors="backslashreplace")
        if "\0" in text:
            raise InputError("This is not UTF-8 text. Unpack it, or save it as text in UTF-8.")
        yield unicodedata.normalize("NFC", text)  # é is one label, however it was typed
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
