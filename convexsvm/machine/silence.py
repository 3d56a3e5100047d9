"""Ignoring warnings in one thread.

`warnings.catch_warnings` swaps the filters of the whole process, and two threads that overlap in
it leave one's filters in force for good. The filter here matches only where it was asked for.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

_ignored: ContextVar[tuple[type[Warning], ...]] = ContextVar("ignored", default=())


class _MatchesIgnored(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return issubclass(category, _ignored.get())


class _Ignored(Warning, metaclass=_MatchesIgnored):
    """The base, as a filter sees it, of all that the present thread ignores."""


_FILTER = ("ignore", None, _Ignored, None, 0)


@contextmanager
def silenced(category: type[Warning] = Warning) -> Iterator[None]:
    """Ignore these warnings, in this thread alone."""
    token = _ignored.set((*_ignored.get(), category))
    # Each use adds a copy and takes one away, where `warnings.simplefilter` would merge them.
    filters: Any = warnings.filters
    filters.insert(0, _FILTER)
    try:
        yield
    finally:
        _ignored.reset(token)
        with suppress(ValueError):  # the filters were reset meanwhile
            filters.remove(_FILTER)
