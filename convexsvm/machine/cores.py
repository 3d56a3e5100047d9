"""Sharing work among the cores.

A structured solve makes many small calls to BLAS, whose idle threads spin and would take the
cores from ours. So BLAS is held to one thread, and we use as many as it was allowed.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

_Part = TypeVar("_Part")

_WORTH_SHARING = 2e-4  # seconds; waking a thread takes a quarter of that


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


class _BlasLimit:
    """The limit is the whole process's, so solves that overlap must share it."""

    def __init__(self) -> None:
        self._lock, self._holders, self.threads = threading.Lock(), 0, 1

    def __enter__(self) -> None:
        with self._lock:
            if not self._holders:
                self.threads = min((each["num_threads"] for each in _blas().info()), default=1)
                self._limit = _blas().limit(limits=1)
            self._holders += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._holders -= 1
            if not self._holders:
                self._limit.restore_original_limits()


_LIMIT = _BlasLimit()
_helpers: ContextVar[ThreadPoolExecutor | None] = ContextVar("helpers", default=None)


@contextmanager
def all_cores() -> Iterator[ThreadPoolExecutor]:
    """Keep the same threads for every `share` inside. None outlives it, so a fork is safe."""
    if (helpers := _helpers.get()) is not None:
        yield helpers
        return
    with _LIMIT, ThreadPoolExecutor(_LIMIT.threads) as helpers:
        token = _helpers.set(helpers)
        try:
            yield helpers
        finally:
            _helpers.reset(token)


def share(task: Callable[[_Part], object], parts: Iterable[_Part], seconds: float) -> None:
    """Run the task on each part. `seconds` is a guess at what they take together on one core.

    The calling thread works too, and so sees Ctrl-C after one part.
    """
    waiting = deque(parts)

    def work() -> None:
        try:
            while waiting:
                try:
                    part = waiting.popleft()
                except IndexError:  # another thread was quicker
                    return
                task(part)
        finally:
            waiting.clear()

    with all_cores() as helpers:
        count = min(_LIMIT.threads, len(waiting), int(1 + seconds / _WORTH_SHARING)) - 1
        # The context carries NumPy's error state.
        running = [helpers.submit(copy_context().run, work) for _ in range(count)]
        work()
        for each in running:
            if not each.cancel():
                each.result()
