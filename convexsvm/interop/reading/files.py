"""Opening a file."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from convexsvm.errors import InputError
from convexsvm.limits import FILE_BYTES


@contextmanager
def reading(path: Path, encoding: str | None = None) -> Iterator[str]:
    """The file's text. Errors within the block name the file."""
    text = ""
    try:
        if path.stat().st_size > FILE_BYTES:
            raise InputError(f"The limit on a file is {FILE_BYTES // 10**6} MB. Take a subsample.")
        # Numbers are ASCII in any encoding, and escapes keep other words distinct.
        text = path.read_text(encoding or "utf-8", errors="backslashreplace").removeprefix("\ufeff")
        if "\0" in text:
            raise InputError(
                f"This is not {encoding or 'UTF-8'} text. Unpack it or save it as CSV, or "
                "for Excel's Unicode text give --encoding utf-16."
            )
        yield unicodedata.normalize("NFC", text)  # é is one label, however it was typed
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error
    except InputError as error:
        hint = "" if "\0" in text else "".join(f"\n  {each}" for each in garbled(text))
        raise InputError(f"{path}: {error}{hint}") from None


def garbled(text: str) -> list[str]:
    """A sentence on the bytes that could not be decoded, if there are any."""
    escape = re.search(r"\\x[89a-f][0-9a-f]", text)
    advice = (
        "is shown for a byte that is not UTF-8. For a file from Windows, try --encoding cp1252."
    )
    return [f"{escape[0]} {advice}"] if escape else []


def write(path: Path, text: str) -> None:
    try:
        path.write_text(text, encoding="ascii", newline="\n")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error
