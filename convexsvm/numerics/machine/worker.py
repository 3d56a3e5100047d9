"""A worker process: it makes the calls that come on its input, until that is closed.

It is started on its own, so the user's script is never run a second time. It replies to a call
with any number of ("allow", seconds) and ("sent", value), and then ("done", result) or
("failed", (kind, detail)).
"""

import ctypes
import os
import pickle
import queue
import signal
import sys
import threading
import warnings
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import cloudpickle

READY = b"The worker is ready.\n"  # what Python prints as it starts comes before this line
_SET_PARENT_DEATH_SIGNAL = 1

_replies: BinaryIO | None = None


def in_worker() -> bool:
    """Whether this process is a worker."""
    return _replies is not None


def allow(seconds: float) -> None:
    """Tell the parent how long to wait for the present call, from now on."""
    _reply("allow", seconds)


def send(value: object) -> None:
    """Give the parent a part of the result, which it keeps even if this call never ends."""
    _reply("sent", value)


def serve(idle_seconds: float | None) -> None:
    """Answer calls until the input is closed, or until none has come for `idle_seconds`."""
    global _replies
    # Solvers print, and a user's function may read. Neither must touch the messages.
    calls, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    _replies = replies
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    if hasattr(os, "register_at_fork"):  # or a solver's own child would hide our death
        os.register_at_fork(after_in_child=lambda: os.dup2(2, replies.fileno()))
    if sys.platform == "linux":  # where a solver that holds the GIL cannot keep us alive either
        ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
        with suppress(OSError):  # when memory runs out, this process is the one to go
            Path("/proc/self/oom_score_adj").write_text("1000")
    waiting: queue.Queue[bytes] = queue.Queue()
    threading.Thread(target=_listen, args=(calls, waiting), daemon=True).start()
    warnings.simplefilter("ignore")
    replies.write(b"\n" + READY)
    replies.flush()
    try:
        while True:
            _answer(waiting.get(timeout=idle_seconds))
    except queue.Empty:
        os._exit(0)


def _answer(message: bytes) -> None:
    try:
        function, arguments = pickle.loads(message)
        del message  # which is as large as the data
        _reply("done", function(*arguments))
    except MemoryError:
        _reply("failed", ("out of memory", ""))
    except (Exception, SystemExit) as error:
        _reply("failed", ("error", f"{type(error).__name__}: {error}"))


def _reply(kind: str, value: object) -> None:
    assert _replies is not None
    _replies.write(cloudpickle.dumps((kind, value)))  # which can hold a script's own classes
    _replies.flush()


def _listen(calls: BinaryIO, waiting: queue.Queue[bytes]) -> None:
    """In a thread of its own, so that the worker ends with its parent even during a call."""
    try:
        while True:
            waiting.put(pickle.load(calls))
    finally:
        os._exit(0)
