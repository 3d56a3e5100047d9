"""Writing files, so that one that exists is replaced only by one that is complete."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from convexsvm.errors import InputError

_FORMULA_STARTS = tuple("=+-@'\t\r\n ")


class UnwritableError(InputError):
    """A file cannot be written. `reason` says why, without naming the file."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(f"{path} cannot be written: {reason}")
        self.reason = reason


def as_text(cell: str) -> str:
    """For CSV. A spreadsheet may run a cell as a formula, unless an apostrophe is before it."""
    return f"'{cell}" if cell.startswith(_FORMULA_STARTS) else cell


def write(contents: Mapping[Path, bytes]) -> None:
    """Files that belong together. None is replaced until all are written, each beside its place.

    A pipe or a device, which cannot be replaced, is written to.
    """
    with ExitStack() as stack:
        drafts = {
            path: stack.enter_context(_draft(path, content))
            for path, content in contents.items()
            if not is_stream(path)
        }
        for path in contents.keys() - drafts.keys():
            with _naming(path):
                _send(path, contents[path])
        for path, draft in drafts.items():
            with _naming(path):
                draft.replace(os.path.realpath(path))


def require_writable(path: Path) -> None:
    """Raise now what `write` would, short of a full disk. Nothing is changed."""
    if not is_stream(path):
        with _draft(path, b""):
            pass
    elif not os.access(path, os.W_OK):  # a pipe's reader would take a trial for the end
        raise UnwritableError(path, "Permission denied.")


def is_stream(path: Path) -> bool:
    """A pipe, a device, or a file that the shell has opened for us, as /dev/stdout may be."""
    if not os.path.exists(path) or os.path.isdir(path):
        return False
    is_descriptor = os.path.realpath(path.parent) == os.path.realpath("/dev/fd")
    return not os.path.isfile(path) or is_descriptor or _own_output(path) is not None


def _own_output(path: Path) -> int | None:
    """The descriptor of the standard output or error, if that is this file."""
    for descriptor in (1, 2):
        with suppress(OSError):
            if os.path.samestat(os.fstat(descriptor), path.stat()):
                return descriptor
    return None


def _send(path: Path, content: bytes) -> None:
    descriptor = _own_output(path)
    if descriptor is None:
        path.write_bytes(content)
        return
    # Opening it again would write over what has been printed.
    print(end="", file=sys.stdout if descriptor == 1 else sys.stderr, flush=True)
    with open(descriptor, "wb", closefd=False) as stream:
        stream.write(content)


@contextmanager
def _draft(path: Path, content: bytes) -> Iterator[Path]:
    """A hidden file beside the one that `path` leads to, which is gone after the block."""
    target = Path(os.path.realpath(path))
    draft = target.parent / f".convexsvm-{secrets.token_hex(6)}"
    try:
        with _naming(path):
            is_new = not os.path.lexists(target)
            if not is_new:
                os.close(os.open(target, os.O_WRONLY))  # a read-only file is to stay as it is
                if not os.access(target.parent, os.W_OK):
                    raise UnwritableError(
                        path,
                        "it is replaced by writing a new file beside it, and its folder does not "
                        "allow new files. Name a file in another folder.",
                    )
            with draft.open("xb") as new:
                if not is_new:
                    _copy_rights(target, draft)
                new.write(content)
                new.flush()
                os.fsync(new.fileno())
        yield draft
    finally:
        with suppress(OSError):
            draft.unlink()


def _copy_rights(target: Path, draft: Path) -> None:
    """As far as this user and this file system allow."""
    if sys.platform != "win32":
        old = target.stat()
        with suppress(OSError):
            os.chown(draft, -1, old.st_gid)
            os.chown(draft, old.st_uid, -1)
    with suppress(OSError):
        shutil.copymode(target, draft)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UnwritableError(path, f"{error.strerror}.") from error
