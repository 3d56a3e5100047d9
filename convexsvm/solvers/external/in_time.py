"""Holding work that never looks at the clock to a time limit."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from convexsvm.advice import Message
from convexsvm.errors import ConvexSVMError, NotCertifiedError
from convexsvm.numerics.arrays import Floats
from convexsvm.numerics.machine.processes import CallError
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.external.native import call_native

_Result = TypeVar("_Result")

_QUICKLY_FACTORED = 2_000  # rows, whose eigenvectors take about a second


def call_in_time(
    task: Callable[[], _Result], deadline: Deadline, *, is_quick: bool, verbose: bool = False
) -> _Result:
    """What `task` returns. Unless it `is_quick`, it runs in a worker process that can be killed."""

    def result_or_error(_: Deadline) -> _Result | ConvexSVMError:
        try:
            return task()
        except ConvexSVMError as error:
            return error

    if is_quick:
        return task()
    if deadline.passed:
        raise out_of_time(deadline)
    try:
        result = call_native(result_or_error, deadline, verbose=verbose)
    except CallError as error:
        if deadline.passed:
            raise out_of_time(deadline) from None
        raise NotCertifiedError(f"No answer was found. {error.detail}") from None
    if isinstance(result, ConvexSVMError):
        raise result
    return result


def factor_in_time(
    factor: Callable[[Floats], _Result], gram: Floats, deadline: Deadline
) -> _Result:
    """factor(gram), which takes the eigenvectors of that matrix."""
    return call_in_time(partial(factor, gram), deadline, is_quick=len(gram) <= _QUICKLY_FACTORED)


def out_of_time(deadline: Deadline) -> NotCertifiedError:
    return NotCertifiedError(Message("No answer was found. ", deadline.message))
