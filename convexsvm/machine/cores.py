"""Sharing work among the cores.

A structured solve makes many small calls to BLAS, whose idle threads spin and would take the
cores from ours. So BLAS is held to one thread, and we use as many as it was allowed.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, NamedTuple, TypeVar

_Part = TypeVar("_Part")

WORTH_SHARING = 2e-4  # seconds; waking a thread takes a quarter of that


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


class _Crew(NamedTuple):
    """`cores` counts the calling thread too."""

    helpers: ThreadPoolExecutor
    cores: int


# BLAS's limit is the whole process's, and only the thread that set it can restore it.
_OWNER = threading.Lock()
_crew: ContextVar[_Crew | None] = ContextVar("crew", default=None)


@contextmanager
def all_cores() -> Iterator[_Crew]:
    """Keep the same threads for every `share` inside. None outlives it, so a fork is safe.

    A solve that starts while another has the cores keeps to its own thread.
    """
    with ExitStack() as stack:
        if (crew := _crew.get()) is None:
            cores = 1
            if _OWNER.acquire(blocking=False):
                stack.callback(_OWNER.release)
                allowed = [each.num_threads for each in _blas().lib_controllers]
                cores = min(allowed, default=os.cpu_count() or 1)
                stack.enter_context(_blas().limit(limits=1))
            crew = _Crew(stack.enter_context(ThreadPoolExecutor(cores)), cores)
            stack.callback(_crew.reset, _crew.set(crew))
        yield crew


def share(task: Callable[[_Part], object], parts: Iterable[_Part], seconds: float) -> None:
    """Run the task on each part. `seconds` is a guess at what they take together on one core.

    The calling thread works too, and so sees Ctrl-C after one part.
    """
    waiting = deque(parts)
    if seconds < WORTH_SHARING and _crew.get() is not None:  # BLAS is held already
        for part in waiting:
            task(part)
        return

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

    with all_cores() as (helpers, cores):
        count = min(cores, len(waiting), int(1 + seconds / WORTH_SHARING)) - 1
        # The context carries NumPy's error state.
        running = [helpers.submit(copy_context().run, work) for _ in range(count)]
        work()
        for each in running:
            if not each.cancel():
                each.result()
