"""The clock of one solve, which stands still while an iterate is judged."""

import time
from collections.abc import Callable
from typing import Any, TypeAlias

from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.progress import Sampler

# It gets a function that gives the iterate, the number of that iteration, and the seconds so far.
Look: TypeAlias = Callable[[Callable[[], Any], int, float], None]


class Stopwatch:
    """It starts when it is made. A solver counts its iterations on the `sampler`.

    The time that `look` takes counts neither in `seconds` nor toward the `deadline`.
    """

    def __init__(self, time_limit: float, look: Look | None = None) -> None:
        self._look, self.sampler = look, Sampler(None if look is None else self._pause_for)
        self.deadline = Deadline(time_limit)
        self._start = time.perf_counter()
        self._timed_by_solver: float | None = None

    @property
    def seconds(self) -> float:
        if self._timed_by_solver is not None:
            return self._timed_by_solver
        return time.perf_counter() - self._start

    def set_to(self, seconds: float) -> None:
        """For a generator, whose steps are timed one by one. The watch then stays at this."""
        self._timed_by_solver = seconds

    def _pause_for(self, iterate: Callable[[], Any]) -> None:
        assert self._look is not None
        began = time.perf_counter()
        self._look(iterate, self.sampler.iterations, self.seconds)
        pause = time.perf_counter() - began
        self.deadline.postpone(pause)
        self._start += pause
