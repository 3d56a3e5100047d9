"""Calling into a worker process under a hard time limit.

loky and Pebble do not do this job. They build on `multiprocessing`, which starts no process from a
daemon such as a Dask worker, and a call cannot move its own time limit, as it must while Numba
compiles. Their workers also write to our terminal, and outlive a parent that is killed.
"""

import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import IO, Any, TypeVar, TypeVarTuple, cast

import cloudpickle

from convexsvm.numerics.machine.interruption import raise_if_stopped
from convexsvm.numerics.machine.worker import READY

_Arguments = TypeVarTuple("_Arguments")
_Result = TypeVar("_Result")

_THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "RAYON_NUM_THREADS",
)
_LONGEST_WAIT = 0.1  # seconds. On Windows, Ctrl-C does not end a wait.
_STANDARD_OUTPUT = 1

# A reply is a kind and a value, as `worker` lists them, or "ended" if the worker has died.
# A SimpleQueue may wait for ever when a signal comes just as its timeout ends.
_Replies = queue.Queue[tuple[str, Any]]


class CallError(Exception):
    """A call that gave no result. `kind` is "error", "out of memory", "time limit" or "crashed"."""

    def __init__(self, kind: str, detail: str) -> None:
        super().__init__(kind, detail)
        self.kind, self.detail = kind, detail


class Worker:
    """A process that ends when this is closed or dropped, or after `idle_seconds` with no call.

    What it prints is dropped, unless it is `verbose`.
    """

    def __init__(
        self, threads: int, *, idle_seconds: float | None = None, verbose: bool = False
    ) -> None:
        # It must import the same modules as we do, and use as many threads as we are allowed.
        paths = os.pathsep.join(os.path.abspath(path) for path in sys.path)
        settings = {"PYTHONPATH": paths, **dict.fromkeys(_THREAD_LIMITS, str(threads))}
        code = f"from convexsvm.numerics.machine.worker import serve; serve({idle_seconds})"
        with ExitStack() as unless_started:
            self._log = None if verbose else unless_started.enter_context(tempfile.TemporaryFile())
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-u", "-c", code],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log or _STANDARD_OUTPUT,
                env=os.environ | settings,
                start_new_session=True,  # so that Ctrl-C comes to us alone, and its children end
            )
            unless_started.pop_all()
        self._parent, self._is_ready = os.getpid(), False
        self._end = weakref.finalize(self, _end, self._process, self._parent, self._log)

    @property
    def is_alive(self) -> bool:
        """Whether it can take a call. In a fork of its parent it cannot."""
        return self._parent == os.getpid() and self._process.poll() is None

    def call(
        self,
        seconds: float,
        function: Callable[[*_Arguments], _Result],
        *arguments: *_Arguments,
        sent: list[Any] | None = None,
    ) -> _Result:
        """What the function returns in the worker, or a `CallError`.

        The worker is killed at Ctrl-C or after `seconds`, unless the function moves that limit by
        calling `allow`. What it passes to `send` is appended to `sent`.
        """
        end = time.monotonic() + seconds
        try:
            message = cloudpickle.dumps((function, arguments))
        except Exception as error:
            raise CallError("error", f"It cannot be sent to a worker process: {error}") from None
        except KeyboardInterrupt:
            self.close()
            raise
        replies = _Replies()
        # Pipes block, so another thread waits on them.
        messenger = threading.Thread(target=self._exchange, args=(message, replies), daemon=True)
        try:
            messenger.start()
            kind, value = _wait(replies, end, [] if sent is None else sent)
            if kind == "ended":
                raise self._crash_error()
        except BaseException:
            self.close()
            raise
        finally:
            if messenger.is_alive():
                messenger.join()
        if kind == "failed":
            raise CallError(*value)
        return cast(_Result, value)

    def _exchange(self, message: bytes, replies: _Replies) -> None:
        """Send a call, and pass on the worker's replies up to the last."""
        to_worker, from_worker = self._process.stdin, self._process.stdout
        assert to_worker is not None
        assert from_worker is not None
        try:
            self._is_ready = self._is_ready or READY in from_worker
            if not self._is_ready:
                replies.put(("failed", ("error", "A worker process could not be started.")))
                return
            pickle.dump(message, to_worker)
            to_worker.flush()
            kind = "allow"
            while kind in ("allow", "sent"):
                kind, value = pickle.load(from_worker)
                replies.put((kind, value))
        except Exception:
            replies.put(("ended", None))

    def _crash_error(self) -> CallError:
        """Why the worker has ended, with the last line that it printed."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(5)
        status, last = self._process.returncode, ""
        if status == -9:
            return CallError("crashed", "It was killed, as happens when memory runs out.")
        if self._log is not None:
            self._log.seek(max(self._log.seek(0, os.SEEK_END) - 200, 0))
            last = "".join(self._log.read().decode(errors="replace").strip().splitlines()[-1:])
        cause = signal.strsignal(-status) if status and status < 0 else f"exit status {status}"
        return CallError("crashed", f"The worker ended: {cause}. {last}".strip())

    def kill(self) -> None:
        """End the process. Unlike `close`, this is safe while another thread is in `call`."""
        if self._end.alive:
            _kill(self._process)

    def close(self) -> None:
        """End the process, and close its pipes."""
        self._end()


def _wait(replies: _Replies, end: float, sent: list[Any]) -> tuple[str, Any]:
    """The last reply to a call, which must come by the monotonic time `end`."""
    while True:
        try:
            kind, value = replies.get(timeout=max(min(end - time.monotonic(), _LONGEST_WAIT), 0))
        except queue.Empty:
            raise_if_stopped()
            if time.monotonic() >= end:
                raise CallError("time limit", "It was stopped at the hard time limit.") from None
            continue
        if kind == "sent":
            sent.append(value)
        elif kind == "allow":
            end = time.monotonic() + value
        else:
            return kind, value


def _kill(process: subprocess.Popen[bytes]) -> None:
    """Kill it, and any processes that it has started."""
    with suppress(OSError):
        if hasattr(os, "killpg"):
            os.killpg(process.pid, signal.SIGKILL)
        process.kill()
    process.wait()


def _end(process: subprocess.Popen[bytes], parent: int, log: IO[bytes] | None) -> None:
    streams: list[Any] = list(filter(None, (process.stdin, process.stdout, log)))
    if os.getpid() == parent:
        _kill(process)
    else:  # A fork lets go of its copies and no more. Their buffers may be locked for good.
        process.returncode = 0
        streams = [stream.raw for stream in streams]
    for stream in streams:
        with suppress(OSError):
            stream.close()
