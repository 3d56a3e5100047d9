"""What keeps a solve from running for ever."""

import math
import time

from convexsvm.advice import Message, Phrase
from convexsvm.numerics.machine.compiling import compile_seconds
from convexsvm.numerics.machine.interruption import raise_if_stopped
from convexsvm.numerics.validation import as_positive
from convexsvm.solvers.progress import Progress


def _now() -> float:
    """The time on a clock that stops while this process compiles."""
    return time.monotonic() - compile_seconds()


class Deadline:
    """The moment, `seconds` after it is made, at which a solve must stop. Compiling is free."""

    def __init__(self, seconds: float = math.inf) -> None:
        self.seconds = seconds
        self._end = _now() + seconds

    @property
    def remaining(self) -> float:
        """In seconds. Asking is also how a solve notices that it has been interrupted."""
        raise_if_stopped()
        return self._end - _now()

    @property
    def passed(self) -> bool:
        return self.remaining <= 0

    def postpone(self, seconds: float) -> None:
        """Give back time that went on something other than the solve."""
        self._end += seconds

    def as_time_limit(self) -> float:
        """What remains, as the `time_limit` of another solve, which must be positive."""
        return max(self.remaining, 1e-9)

    @property
    def message(self) -> str:
        """What to say once it has passed."""
        return Message(
            f"The time limit of {self.seconds:g} s ran out. ",
            Phrase("Allow more time", "Raise --time-limit"),
            ".",
        )

    def __getstate__(self) -> dict[str, float]:
        """Another process shares the machine's clock, but has its own time spent on compiling."""
        return {"seconds": self.seconds, "_end": self._end + compile_seconds()}

    def __setstate__(self, state: dict[str, float]) -> None:
        self.seconds, self._end = state["seconds"], state["_end"] - compile_seconds()


def deadline_for(time_limit: float | None) -> Deadline:
    """For the user's `time_limit` in seconds, which is checked. None is no limit."""
    seconds = math.inf if time_limit is None else time_limit
    return Deadline(as_positive(seconds, "time_limit", infinite=True))


class Budget:
    """Limits on a method's steps and arithmetic operations, which unlike time are repeatable.

    It also carries the deadline, and the `progress` bar that the method reports to.
    """

    def __init__(
        self,
        steps: int,
        operations: float,
        deadline: Deadline | None = None,
        progress: Progress | None = None,
    ) -> None:
        self._max_steps, self._operations_left, self._deadline = steps, operations, deadline
        self.progress = progress or Progress()
        self.steps_taken = 0

    @classmethod
    def for_terms(
        cls,
        terms: int,
        deadline: Deadline | None = None,
        progress: Progress | None = None,
        operations: float = math.inf,
    ) -> "Budget":
        """A budget with far more steps than a converging solve of this many terms takes."""
        return cls(500 + 20 * terms, operations, deadline, progress)

    @property
    def exhausted(self) -> bool:
        is_late = self._deadline is not None and self._deadline.passed
        return is_late or self._operations_left < 0 or self.steps_taken >= self._max_steps

    def spend(self, operations: float) -> bool:
        """Pay for one step, and say whether it may be taken."""
        self._operations_left -= operations
        if self.exhausted:
            return False
        self.steps_taken += 1
        return True
