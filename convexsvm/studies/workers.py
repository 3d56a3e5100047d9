"""Running a study's tasks through joblib."""

import multiprocessing
import os
import pickle
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from multiprocessing.process import BaseProcess
from numbers import Integral
from typing import TypeAlias, TypeVar, cast

import cloudpickle
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import LokyBackend, MultiprocessingBackend, get_active_backend

from convexsvm.errors import InputError
from convexsvm.numerics.machine.interruption import run_until

_Result = TypeVar("_Result")
# What joblib's `delayed` gives: a function, with its arguments and its keywords.
Task: TypeAlias = tuple[Callable[..., _Result], tuple[object, ...], dict[str, object]]

_WORTH_PROCESSES = 3.0  # seconds of work left, which is about what starting them takes
_TASKS_PER_WORKER = 8  # in a round, on a backend that hands over results only when all are done
_POLLING_INTERVAL = 0.2  # seconds


def as_jobs(n_jobs: object) -> int | None:
    """Validate the argument `n_jobs`."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"n_jobs is {n_jobs!r}. Give a number of workers, or -1 for every core.")
    return None if n_jobs is None else int(n_jobs)


def results(
    tasks: Iterator[Task[_Result]], count: int, n_jobs: int | None, *, may_spread: bool
) -> Iterator[_Result]:
    """The results of `count` delayed calls, in any order.

    If no `n_jobs` and no backend is set, the calls start in this process. With `may_spread`, they
    move to a process for each core once enough work is seen to be left.
    """
    n_jobs = as_jobs(n_jobs)
    backend, configured = get_active_backend()
    is_default = type(backend) is LokyBackend and not backend.nesting_level
    if n_jobs is None and configured is None and is_default:
        seconds = []
        for function, arguments, options in tasks:
            start = time.perf_counter()
            yield function(*arguments, **options)
            seconds.append(time.perf_counter() - start)
            left = count - len(seconds)
            # The first may have paid for compiling.
            if may_spread and len(seconds) > 1 and min(seconds[-2:]) * left > _WORTH_PROCESSES:
                break
        n_jobs = -1
        if len(seconds) == count:
            return
    yield from in_parallel(tasks, n_jobs)


def in_parallel(
    tasks: Iterator[Task[_Result]], n_jobs: int | None, **hints: str
) -> Iterator[_Result]:
    """The results of delayed calls, in any order, on whichever backend is set."""
    backend = get_active_backend(**hints)[0]
    settings: dict[str, object] = dict(hints)
    if isinstance(backend, LokyBackend | MultiprocessingBackend):
        theirs = [backend.backend_kwargs.get(name) for name in ("initializer", "initargs")]
        settings |= {"initializer": _start_worker, "initargs": tuple(theirs)}
    if not backend.supports_return_generator:
        yield from _in_rounds(tasks, Parallel(n_jobs, **settings))
        return
    stop = threading.Event()
    if getattr(backend, "uses_threads", False):  # which joblib cannot end, and would leave running
        tasks = (delayed(run_until)(stop, partial(call, *a, **kw)) for call, a, kw in tasks)
    try:
        yield from Parallel(n_jobs, return_as="generator_unordered", **settings)(tasks)
    finally:
        stop.set()


def _in_rounds(tasks: Iterator[Task[_Result]], parallel: Parallel) -> Iterator[_Result]:
    """Run the tasks in batches, for a backend that neither streams results nor pickles lambdas."""
    with parallel:
        while some := list(islice(tasks, _TASKS_PER_WORKER * effective_n_jobs(parallel.n_jobs))):
            done = parallel(delayed(_run_pickled)(cloudpickle.dumps(task)) for task in some)
            yield from map(pickle.loads, done)


def _run_pickled(task: bytes) -> bytes:
    function, arguments, options = pickle.loads(task)
    return bytes(cloudpickle.dumps(function(*arguments, **options)))


def _start_worker(
    initializer: Callable[..., None] | None, arguments: tuple[object, ...] | None
) -> None:
    """Make this worker end with its parent, even a killed one. `initializer` is the user's."""
    threading.Thread(target=_end_with_parent, daemon=True).start()
    if initializer is not None:
        initializer(*arguments or ())


def _end_with_parent() -> None:
    parent = cast(BaseProcess, multiprocessing.parent_process())  # a worker always has one
    if parent.sentinel is not None:
        parent.join()
    else:  # loky gives none on POSIX, where an orphan gets another parent
        while os.getppid() == parent.pid:
            time.sleep(_POLLING_INTERVAL)
    os._exit(1)
