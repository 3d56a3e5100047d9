"""The worker processes of a comparison."""

import threading
from typing import Any, Self

from convexsvm.numerics.machine.processes import Worker

STARTING_SECONDS = 180.0  # for what is not timed: imports, copying the data, and compiling loops


def ask(worker: Worker, method: str, *arguments: Any) -> Any:
    """A method of the worker's `Trial`, which says as it goes how long each part may take."""
    return worker.call(STARTING_SECONDS, _on_trial, method, *arguments)


def _on_trial(method: str, *arguments: Any) -> Any:
    from convexsvm.comparison.trial import the_trial  # which imports Numba

    return getattr(the_trial(), method)(*arguments)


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

    def __reduce__(self) -> tuple[Any, ...]:
        return Crew, (self._threads,)
