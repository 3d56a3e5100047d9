"""Holding work that never looks at the clock to a time limit."""

from collections.abc import Callable
from typing import TypeVar

from convexsvm.errors import NotCertifiedError
from convexsvm.machine.processes import CallError
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.native import call_native

_Result = TypeVar("_Result")


def call_in_time(task: Callable[[], _Result], deadline: Deadline, *, is_quick: bool) -> _Result:
    """What `task` returns. Unless it `is_quick`, it runs in a worker process that can be killed."""
    if is_quick:
        return task()
    if deadline.passed:
        raise out_of_time(deadline)
    try:
        return call_native(lambda _: task(), deadline, is_small=False, is_finished=lambda _: True)
    except CallError as error:
        if deadline.passed:
            raise out_of_time(deadline) from None
        raise NotCertifiedError(f"No answer was found. {error.detail}") from None


def out_of_time(deadline: Deadline) -> NotCertifiedError:
    return NotCertifiedError(
        f"No answer was found. The time limit of {deadline.seconds:g} s ran out. Allow more time."
    )
