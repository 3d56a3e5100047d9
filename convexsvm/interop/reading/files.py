"""From a path to text. The file may be compressed, whatever its name is."""

import importlib
import io
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from convexsvm.errors import InputError
from convexsvm.numerics.limits import FILE_BYTES

# How each kind of file starts, by the module of the standard library that unpacks it.
_COMPRESSED = {"gzip": rb"\x1f\x8b", "bz2": rb"BZh[1-9](1AY&SY|\x17rE8P)", "lzma": rb"\xfd7zXZ"}
_FROM_A_SHEET = "Save the sheet as CSV."
_FROM_MATLAB = "Save its matrix as CSV, with MATLAB's writematrix or by way of scipy.io.loadmat."
_UNPACK = "Unpack it, and give the data file that is in it."
# How the files start that people take for data files, and what to do with each.
_NOT_TEXT = {
    rb"PK\x03\x04.*xl/workbook": f"an Excel workbook (.xlsx). {_FROM_A_SHEET}",
    rb"\xd0\xcf\x11\xe0": f"an Excel workbook (.xls), or another Office file. {_FROM_A_SHEET}",
    rb"PK\x03\x04.{26}mimetype.{,60}spreadsheet": f"an OpenDocument spreadsheet. {_FROM_A_SHEET}",
    rb"PK\x03\x04": f"a zip archive. {_UNPACK}",
    rb".{257}ustar(\x00| {2}\x00)": f"a tar archive. {_UNPACK}",
    rb"MATLAB \d\.\d MAT-file": f"a MATLAB file. {_FROM_MATLAB}",
    # Version 4 starts with five integers of 32 bits, and then a variable's name.
    rb"[\x00-\x34]\0{3}.{8}[\0\x01]\0{3}.\0{3}[A-Za-z]": f"a MATLAB file. {_FROM_MATLAB}",
}
_BLOCK_BYTES = 1 << 22


@contextmanager
def reading(path: Path, encoding: str | None = None) -> Iterator[str]:
    """The file's text. Errors within the block name the file."""
    text = ""
    try:
        text = _decoded(_content(path), encoding)
        yield text
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error
    except InputError as error:
        hint = encoding_hint(text, encoding)
        raise InputError(f"{path}: {error}\n  {hint}" if hint else f"{path}: {error}") from None


def encoding_hint(text: str, encoding: str | None) -> str | None:
    """A sentence on the signs of a wrong encoding, if there are any."""
    if encoding and text and "\n" not in text:
        return f"Read as {encoding}, it has no line break. Check --encoding."
    escape = re.search(r"\\x[89a-f][0-9a-f]", text)
    if not escape:
        return None
    advice = "Check --encoding." if encoding else "For a file from Windows, try --encoding cp1252."
    return f"{escape[0]} is shown for a byte that is not {encoding or 'UTF-8'}. {advice}"


def _content(path: Path) -> bytes:
    with path.open("rb") as file:
        content = _read_limited(file)
    for module, start in _COMPRESSED.items():
        if re.match(start, content):
            content = _unpacked(content, module)
    for start, kind in _NOT_TEXT.items():
        if re.match(start, content, re.DOTALL):
            raise InputError(f"This is {kind}")
    return content


def _unpacked(content: bytes, module: str) -> bytes:
    with importlib.import_module(module).open(io.BytesIO(content)) as archive:
        try:
            return _read_limited(archive)
        except (InputError, MemoryError):
            raise
        except Exception as error:  # each module has errors of its own
            raise InputError(
                f"This compressed file is cut short or damaged ({error}). Copy or download it "
                "again."
            ) from error


def _read_limited(file: IO[bytes]) -> bytes:
    """Read in blocks up to the limit, since neither a pipe nor an archive tells its size."""
    content = io.BytesIO()
    while block := file.read(_BLOCK_BYTES):
        content.write(block)
        if content.tell() > FILE_BYTES:
            raise InputError(
                f"The limit on a file is {FILE_BYTES // 10**6} MB, unpacked. Take a subsample."
            )
    return content.getvalue()


def _decoded(content: bytes, encoding: str | None) -> str:
    try:
        # Numbers are ASCII in any encoding, and escapes keep other words distinct.
        text = io.TextIOWrapper(io.BytesIO(content), encoding or "utf-8", "backslashreplace").read()
    except UnicodeError as error:
        raise InputError(f"This is not {encoding} text ({error}). Check --encoding.") from error
    if "\0" in text:
        raise InputError(
            f"This is not {encoding or 'UTF-8'} text. Save it as UTF-8, or for a data file that is "
            "Excel's Unicode text give --encoding utf-16."
        )
    # é is one label, however it was typed.
    return unicodedata.normalize("NFC", text.removeprefix("\ufeff"))
