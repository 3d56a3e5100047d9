"""The `convexsvm` command.

Exit status 0 is a certified answer, and 1 the lack of one. 2 is bad input or an output that cannot
be written, and 3 any other failure.
"""

import argparse
import io
import os
import re
import sys
import traceback
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from convexsvm import __version__
from convexsvm.errors import ConvexSVMError, InputError


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, by default on `sys.argv`, and give its exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # the reports are full of α and ‖w‖
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        try:
            words = sys.argv[1:] if arguments is None else arguments
            return _run(_with_negative_values(words))
        finally:
            _flush(sys.stdout)
    except ConvexSVMError as error:
        return _failed(2 if isinstance(error, InputError) else 1, str(error))
    except BrokenPipeError:  # the program that read the output has ended
        return 141
    except KeyboardInterrupt:
        return 130
    except OSError as error:
        place = error.filename or "Reading or writing failed"
        return _failed(2, f"{place}: {error.strerror or error}.")
    except MemoryError:
        return _failed(3, "There is not enough memory. Use fewer rows or features.")
    except SystemExit:  # argparse's
        raise
    except BaseException as error:  # Python would exit with 1. A panic in Rust is no Exception.
        frame = traceback.extract_tb(error.__traceback__)[-1]
        place = f"{Path(frame.filename).name}, line {frame.lineno}"
        return _failed(3, f"An unexpected failure in {place}: {type(error).__name__}: {error}")


def _parser() -> argparse.ArgumentParser:
    # These load the solvers, which takes a while and may fail or be interrupted.
    from convexsvm.cli import compare, demo, mark, solve, verify

    parser = argparse.ArgumentParser(
        prog="convexsvm", description="Support vector machines and least squares, certified."
    )
    parser.add_argument("--version", action="version", version=f"convexsvm {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in (demo, solve, verify, mark, compare):
        name = command.__name__.rpartition(".")[2]
        subparser = commands.add_parser(name, help=command.__doc__, description=command.__doc__)
        command.configure(subparser)
        subparser.set_defaults(run=command.run)
    return parser


def _run(words: list[str]) -> int:
    from convexsvm.cli.formulations import naming_lines_of

    parser = _parser()
    options, unknown = parser.parse_known_args(words)
    file = getattr(getattr(options, "formulation", None), "file", None)
    if unknown:
        hint = ". Give your formulation's parameters as --set NAME=VALUE." if file else ""
        parser.error(f"unrecognized arguments: {' '.join(unknown)}{hint}")
    with naming_lines_of(file):
        return int(options.run(options))


def _with_negative_values(arguments: Sequence[str]) -> list[str]:
    """Put a space before a value such as -1/2 or -1,0, or argparse would take it for a flag."""
    return [f" {word}" if re.match(r"-\.?\d", word) else word for word in arguments]


def _failed(status: int, message: str) -> int:
    """Print the message as an error, and give the status back."""
    if sys.stderr is None:  # the shell has closed it
        return status
    with suppress(OSError):  # where even that cannot be said, the status has to do
        try:
            print(f"convexsvm: {message}", file=sys.stderr)
        finally:
            _flush(sys.stderr)
    return status


def _flush(stream: TextIO | None) -> None:
    """Flush the stream. If that fails, keep Python from trying again at exit with a new status."""
    if stream is None:  # the shell has closed it
        return
    try:
        stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        raise
