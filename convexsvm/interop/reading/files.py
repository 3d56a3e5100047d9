"""Opening a file."""

import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from convexsvm.errors import InputError
from convexsvm.limits import FILE_BYTES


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


def write(path: Path, text: str) -> None:
    try:
        path.write_text(text, encoding="ascii", newline="\n")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error
