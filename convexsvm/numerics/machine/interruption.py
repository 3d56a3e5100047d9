"""Passing Ctrl-C on to threads that work for the main one, which alone hears it."""

import threading
from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar

_Result = TypeVar("_Result")

_stop: ContextVar[threading.Event | None] = ContextVar("stop", default=None)


def run_until(stop: threading.Event, task: Callable[[], _Result]) -> _Result:
    """Run a task. Once `stop` is set, it is interrupted where it next looks at its time limit."""
    token = _stop.set(stop)
    try:
        return task()
    finally:
        _stop.reset(token)


def raise_if_stopped() -> None:
    if (stop := _stop.get()) is not None and stop.is_set():
        raise KeyboardInterrupt
