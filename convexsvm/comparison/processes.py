"""Calling into worker processes under a hard time limit."""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from typing import Any, Self

import cloudpickle

STARTING_SECONDS = 180.0  # for what is not timed: imports, copying the data, and compiling loops
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS")


class CallError(Exception):
    """`kind` is "error", "out of memory", "time limit" or "crashed"."""

    def __init__(self, kind: str, detail: str) -> None:
        super().__init__(kind, detail)
        self.kind, self.detail = kind, detail


class Worker:
    def __init__(self, threads: int) -> None:
        # It must import the same modules as we do, and use as many threads as we are allowed.
        paths = os.pathsep.join(os.path.abspath(path) for path in sys.path)
        settings = {"PYTHONPATH": paths, **dict.fromkeys(_THREAD_LIMITS, str(threads))}
        self._log = tempfile.TemporaryFile()  # noqa: SIM115, closed with the process
        self._process: Any = subprocess.Popen(
            [sys.executable, "-P", "-m", "convexsvm.comparison.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=os.environ | settings,
            start_new_session=True,  # so that Ctrl-C comes to us alone, and we can end its children
        )
        self.is_alive, self._is_late = True, False

    def call(self, method: str, *arguments: Any) -> Any:
        """A method of the worker's `Trial`, which says as it goes how long each part may take."""
        try:
            message = pickle.dumps(cloudpickle.dumps((method, arguments)))
        except Exception as error:
            raise CallError("error", f"It cannot be sent to a worker process: {error}") from None
        value: Any
        kind, value = "allow", STARTING_SECONDS
        while kind == "allow":
            timer = threading.Timer(min(value, threading.TIMEOUT_MAX), self._time_out)
            timer.start()
            try:
                self._process.stdin.write(message)
                self._process.stdin.flush()
                (kind, value), message = pickle.load(self._process.stdout), b""
            except (EOFError, OSError, ValueError, pickle.UnpicklingError):
                raise self._death() from None
            finally:
                timer.cancel()
        if self._is_late:  # just as it answered
            raise self._death()
        if kind == "failed":
            raise CallError(*value)
        return value

    def _time_out(self) -> None:
        self._is_late = True
        self.kill()

    def _death(self) -> CallError:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(5)
        status = self._process.returncode
        self._log.seek(max(self._log.seek(0, os.SEEK_END) - 200, 0))
        last = "".join(self._log.read().decode(errors="replace").strip().splitlines()[-1:])
        self.close()
        if self._is_late:
            return CallError("time limit", "It was stopped at the hard time limit.")
        if status == -9:
            return CallError("crashed", "It was killed, as happens when memory runs out.")
        cause = signal.strsignal(-status) if status and status < 0 else f"exit status {status}"
        return CallError("crashed", f"The worker ended: {cause}. {last}".strip())

    def kill(self) -> None:
        with suppress(OSError):
            if hasattr(os, "killpg") and self.is_alive:
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.kill()

    def close(self) -> None:
        self.kill()
        self._process.wait()
        self.is_alive = False
        for stream in (self._process.stdin, self._process.stdout, self._log):
            with suppress(OSError):
                stream.close()


class Crew:
    """All the workers of a run in this process. Leaving it ends them, for good.

    `finished` has the rows of tasks in this process, for a run that ends before they do.
    """

    def __init__(self, threads: int) -> None:
        self._threads, self._lock, self._is_over = threads, threading.Lock(), False
        self._workers: list[Worker] = []
        self.finished: list[Any] = []

    def hire(self) -> Worker:
        with self._lock:
            if self._is_over:
                raise InterruptedError
            self._workers = [each for each in self._workers if each.is_alive]
            self._workers.append(Worker(self._threads))
            return self._workers[-1]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._is_over = True
            for worker in self._workers:
                worker.kill()
                worker._process.wait()

    def __reduce__(self) -> tuple[Any, ...]:
        return Crew, (self._threads,)
