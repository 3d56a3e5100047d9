"""The worker processes of a comparison."""

import threading
from typing import Self

from convexsvm.comparison.rows import Row
from convexsvm.numerics.machine.processes import Worker


class WorkerPool:
    """Starts workers from any thread, and kills them all when its `with` block ends.

    `finished` collects the rows of the tasks in this process, so that Ctrl-C loses none of them.
    """

    def __init__(self, threads: int) -> None:
        self._threads = threads  # that each worker may use
        self._lock = threading.Lock()
        self._is_closed = False
        self._workers: list[Worker] = []
        self.finished: list[Row] = []

    def start_worker(self) -> Worker:
        with self._lock:
            if self._is_closed:
                raise InterruptedError
            self._workers = [worker for worker in self._workers if worker.is_alive]
            self._workers.append(Worker(self._threads))
            return self._workers[-1]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._is_closed = True
            for worker in self._workers:
                worker.kill()

    def __reduce__(self) -> tuple[type[Self], tuple[int]]:
        """A task that joblib sends to another process gets an empty pool of its own."""
        return type(self), (self._threads,)
