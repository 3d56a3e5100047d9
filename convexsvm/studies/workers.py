"""Running a study's tasks through joblib."""

import time
from collections.abc import Iterator
from numbers import Integral
from typing import Any

from joblib import Parallel
from joblib.parallel import get_active_backend

from convexsvm.errors import InputError

_WORTH_PROCESSES = 3.0  # seconds of work left, which is about what starting them takes


def as_jobs(n_jobs: Any) -> int | None:
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"n_jobs is {n_jobs!r}. Give a number of workers, or -1 for every core.")
    return None if n_jobs is None else int(n_jobs)


def results(tasks: Iterator[Any], count: int, n_jobs: Any, *, may_spread: bool) -> Iterator[Any]:
    """Of `count` delayed calls, in any order.

    If no `n_jobs` and no backend is set, they start here, and spread once that is seen to pay.
    """
    n_jobs = as_jobs(n_jobs)
    backend, configured = get_active_backend()
    is_default = type(backend).__name__ == "LokyBackend" and not backend.nesting_level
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
    yield from Parallel(n_jobs, return_as="generator_unordered")(tasks)
