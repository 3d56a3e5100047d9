"""Sharing work among the cores.

A structured solve makes many small calls to BLAS, whose idle threads spin and would take the
cores from ours. So BLAS is held to one thread, and we use as many as it was allowed.
"""

import operator
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext
from contextvars import ContextVar, copy_context
from functools import cache, reduce
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from convexsvm.numerics.arrays import Floats

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController

_Part = TypeVar("_Part")

WORTH_SHARING = 2e-4  # seconds; waking a thread takes a quarter of that
_LIMIT_VARIABLES = "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"


@cache
def _blas() -> "ThreadpoolController":
    import scipy.linalg  # noqa: F401, since only libraries that are loaded are found
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@cache
def _blas_limited_by_thread() -> "ThreadpoolController":
    """The libraries that keep a limit for each thread. The others have one for the process."""
    paths = [
        each["filepath"]
        for each in _blas().info()
        if each["internal_api"] == "mkl" or each.get("threading_layer") == "openmp"
    ]
    return _blas().select(filepath=paths)


def allowed_cores() -> int:
    """The number of cores to use: BLAS's thread limit, or failing that the environment's."""
    if (pool := _pool.get()) is not None:
        return pool.cores
    # A library that was built without threads, such as one that CVXPY loads, is no limit.
    limits: list[int] = [
        each.num_threads
        for each in _blas().lib_controllers
        if getattr(each, "threading_layer", None) not in ("disabled", "sequential")
    ]
    if not limits:  # as with Apple's Accelerate, which threadpoolctl does not see
        from joblib import cpu_count

        # OpenMP's variable may be a list, for nested levels.
        given = (os.environ.get(name, "").split(",")[0].strip() for name in _LIMIT_VARIABLES)
        limits = [cpu_count(), *(int(each) for each in given if each.isdecimal() and int(each))]
    return min(limits)


class _Pool(NamedTuple):
    """The threads that share the work. `cores` counts the calling thread too."""

    executor: ThreadPoolExecutor
    cores: int


# BLAS's limit may be the whole process's, and only the thread that set it can restore it.
_OWNER = threading.Lock()
_pool: ContextVar[_Pool | None] = ContextVar("pool", default=None)


@contextmanager
def all_cores() -> Iterator[_Pool]:
    """Keep the same threads for every `share` inside. None outlives it, so a fork is safe.

    A solve that starts while another has the cores keeps to its own thread.
    """
    with ExitStack() as stack:
        if (pool := _pool.get()) is None:
            cores, held = 1, _blas_limited_by_thread()
            if _OWNER.acquire(blocking=False):
                stack.callback(_OWNER.release)
                cores, held = allowed_cores(), _blas()
            stack.enter_context(held.limit(limits=1))
            executor = ThreadPoolExecutor(cores, initializer=_hold_this_threads_blas)
            pool = _Pool(stack.enter_context(executor), cores)
            stack.callback(_pool.reset, _pool.set(pool))
        yield pool


@contextmanager
def cores_for_blas() -> Iterator[None]:
    """Inside `all_cores`, give BLAS its threads back, for long calls that we cannot share out."""
    pool = _pool.get()
    with nullcontext() if pool is None or pool.cores == 1 else _blas().limit(limits=pool.cores):
        yield


def _hold_this_threads_blas() -> None:
    for library in _blas_limited_by_thread().lib_controllers:
        library.set_num_threads(1)


def share(
    task: Callable[[_Part], object],
    parts: Iterable[_Part],
    seconds: float,
    most_threads: int = sys.maxsize,
) -> None:
    """Run the task on each part. `seconds` is a guess at what they take together on one core.

    The calling thread works too, and so sees Ctrl-C after one part. While the cores are busy with
    these parts, a task that shares its own work does it alone.
    """
    waiting = deque(parts)
    pool = _pool.get()
    if pool is not None and (seconds < WORTH_SHARING or pool.cores == 1):  # BLAS is held already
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

    with all_cores() as (executor, cores):
        count = min(cores, most_threads, len(waiting), int(1 + seconds / WORTH_SHARING)) - 1
        context = copy_context()  # which carries NumPy's error state
        if count > 0:
            context.run(_pool.set, _Pool(executor, 1))
        running = [executor.submit(context.copy().run, work) for _ in range(count)]
        context.run(work)
        for each in running:
            if not each.cancel():
                each.result()


def sum_of_halves(task: Callable[[_Part], Floats], parts: list[_Part], seconds: float) -> Floats:
    """The sum of the task's new arrays. Its rounding does not depend on the number of cores."""
    sums: dict[int, Floats] = {}

    def add_half(half: int) -> None:
        sums[half] = reduce(operator.iadd, map(task, parts[half::2]))

    share(add_half, range(min(len(parts), 2)), seconds)
    return reduce(operator.iadd, sums.values())
