"""What the rest of the package knows of compiling, without importing Numba.

The user is told why the first large solve is slow, and time limits leave that time out.
"""

import multiprocessing
import sys
import time
from functools import cache

_NOTICE = "convexsvm is compiling a solver. This takes a few seconds, and is saved for later runs."

# The seconds spent on finished work, and when the present work began. Other threads read both.
_clock: tuple[float, float | None] = 0.0, None


def is_interactive() -> bool:
    """Whether this is a notebook, or the error stream is a terminal."""
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    return hasattr(shell, "kernel") or (sys.stderr is not None and sys.stderr.isatty())


def compile_seconds() -> float:
    """The time that this process has spent so far on compiling the package's loops."""
    finished, began = _clock
    return finished if began is None else finished + time.monotonic() - began


def start_compiling() -> None:
    global _clock
    _give_notice()
    _clock = compile_seconds(), time.monotonic()


def stop_compiling() -> None:
    global _clock
    _clock = compile_seconds(), None


@cache
def _give_notice() -> None:
    """Once, and only from the process that a person is watching."""
    if multiprocessing.parent_process() is None and is_interactive():
        from tqdm import tqdm

        tqdm.write(_NOTICE, file=sys.stderr)  # above any progress bar
