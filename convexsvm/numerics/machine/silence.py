"""Ignoring warnings in one thread, and keeping the user's filters as they were.

`warnings.catch_warnings` swaps the filters of the whole process, and two threads that overlap in
it leave one's filters in force for good. The filter here matches only where it was asked for.
"""

import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import cast

_ignored: ContextVar[tuple[type[Warning], ...]] = ContextVar("ignored", default=())


class _MatchesIgnored(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return issubclass(category, _ignored.get())


class _Ignored(Warning, metaclass=_MatchesIgnored):
    """A class that a filter takes for the base of every warning that this thread ignores."""


_FILTER = ("ignore", None, _Ignored, None, 0)


@contextmanager
def silenced(category: type[Warning] = Warning) -> Iterator[None]:
    """Ignore these warnings, in this thread alone."""
    token = _ignored.set((*_ignored.get(), category))
    # Each use adds a copy and takes one away, where `warnings.simplefilter` would merge them.
    filters = cast(list[object], warnings.filters)
    filters.insert(0, _FILTER)
    try:
        yield
    finally:
        _ignored.reset(token)
        with suppress(ValueError):  # the filters were reset meanwhile
            filters.remove(_FILTER)


_turn = threading.RLock()


@contextmanager
def one_thread_at_a_time() -> Iterator[None]:
    """A lock for a short call that uses `catch_warnings`, as scikit-learn's checks do."""
    with _turn:
        yield


def _forget_other_threads() -> None:
    global _turn
    _turn = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_other_threads)
