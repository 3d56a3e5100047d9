"""The `convexsvm` command.

Exit status 0 is a certified answer, 1 the lack of one, and 2 bad input.
"""

import argparse
import io
import os
import re
import sys
from collections.abc import Sequence

from convexsvm import __version__
from convexsvm.cli import compare, demo, solve, verify
from convexsvm.errors import ConvexSVMError, InputError


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # the reports are full of α and ‖w‖

    parser = argparse.ArgumentParser(
        prog="convexsvm", description="Support vector machines and least squares, certified."
    )
    parser.add_argument("--version", action="version", version=f"convexsvm {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in (demo, solve, verify, compare):
        name = command.__name__.rpartition(".")[2]
        subparser = commands.add_parser(name, help=command.__doc__, description=command.__doc__)
        command.configure(subparser)
        subparser.set_defaults(run=command.run)

    options = parser.parse_args(_shielded(sys.argv[1:] if arguments is None else arguments))
    try:
        status = int(options.run(options))
        sys.stdout.flush()
        return status
    except ConvexSVMError as error:
        print(f"convexsvm: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except BrokenPipeError:  # the reader has left, and Python must not flush to it again at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130


def _shielded(arguments: Sequence[str]) -> list[str]:
    """argparse would take a value such as -1/2 or -1,0 for an option, but not after a space."""
    return [f" {word}" if re.match(r"-\.?\d", word) else word for word in arguments]
