"""Calling native code, and giving up at the deadline or at Ctrl-C.

Native code sees neither, and a thread cannot be stopped. So a call that may be long is made in a
worker process, which can be killed. A small one is first tried here, on a short limit of its own.
"""

import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

from convexsvm.numerics.machine.cores import allowed_cores
from convexsvm.numerics.machine.processes import CallError, Worker
from convexsvm.numerics.machine.worker import in_worker
from convexsvm.solvers.budget import Deadline

_Result = TypeVar("_Result")

# All in seconds.
_PATIENCE = 1.0  # with a small call, during which Ctrl-C waits
_GRACE = 0.5  # past the deadline, for a solver that has stopped itself to hand over its point
_REUSE = 10.0  # for which a worker is kept, since starting one takes most of a second

# A worker ends with the thread that started it, so each thread has its own.
_spare = threading.local()


def call_native(
    task: Callable[[Deadline], _Result],
    deadline: Deadline,
    *,
    is_small: bool = False,
    is_finished: Callable[[_Result], bool] = lambda _: True,
    verbose: bool = False,
) -> _Result:
    """What `task` returns, or a `CallError` if it was killed at the deadline or crashed.

    The task hands the deadline that it gets to its solver, and may run on a copy of its data.
    It `is_small` if its solver would notice that deadline within a moment, or end as soon.
    `is_finished` tells a result that more time would not change.
    """
    # A worker's parent keeps the time. A frozen program would start itself in place of Python.
    if in_worker() or getattr(sys, "frozen", False):
        return task(deadline)
    if is_small:
        short = Deadline(min(deadline.remaining, _PATIENCE))
        result = task(short)
        if is_finished(result) or not short.passed or deadline.passed:
            return result
    try:
        worker = _worker(verbose)
    except OSError:  # no process can be started
        return task(deadline)
    try:
        result = worker.call(deadline.remaining + _GRACE, task, deadline)
    except CallError as error:
        if error.kind == "out of memory":
            raise MemoryError("The solver ran out of memory.") from None
        if error.kind != "error":
            raise
    else:
        return result
    finally:
        _spare.until = time.monotonic() + _REUSE
    # No worker starts, or the task cannot be copied, as a handle to a licence cannot, or it raises.
    return task(deadline)


def in_own_thread(call: Callable[[], _Result]) -> _Result:
    """For HiGHS, whose pool of threads lasts as long as its caller, and would crash a fork."""
    with ThreadPoolExecutor(1) as caller:
        return caller.submit(copy_context().run, call).result()


def _worker(verbose: bool) -> Worker:
    settings = allowed_cores(), verbose
    worker: Worker | None = getattr(_spare, "worker", None)
    if worker is not None:
        if worker.is_alive and _spare.settings == settings and time.monotonic() < _spare.until:
            return worker
        worker.close()
    worker = Worker(settings[0], idle_seconds=1.5 * _REUSE, verbose=verbose)
    _spare.worker, _spare.settings, _spare.until = worker, settings, 0.0
    return worker
