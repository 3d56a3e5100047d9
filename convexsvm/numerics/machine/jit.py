"""Compiling a loop with Numba.

Numba is slow to import, so a module that uses this one is imported only where it is called. Its
cache notices a change only in a function's own file, so compiled functions call no other file's.
"""

import pickle
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from numba import njit
from numba.core.caching import FunctionCache

_Function = TypeVar("_Function", bound=Callable[..., Any])

_FILE_ERRORS = OSError, EOFError, pickle.UnpicklingError


def compiled(function: _Function) -> _Function:
    """Compile so that operations keep their order. A product and a sum may share one rounding."""
    return _compile(function, {"contract"})


def compiled_in_any_order(function: _Function) -> _Function:
    """Compile so that sums may be regrouped, without which they do not vectorise."""
    return _compile(function, {"contract", "reassoc"})


def _compile(function: _Function, fastmath_flags: set[str]) -> _Function:
    result: _Function = njit(nogil=True, fastmath=fastmath_flags, error_model="numpy")(function)
    with suppress(RuntimeError, OSError):  # there is no folder that can be written
        vars(result)["_cache"] = _OptionalCache(function)  # where cache=True puts Numba's own
    return result


class _OptionalCache(FunctionCache):  # type: ignore[misc]
    """A cache only saves time, so a full disk or a damaged file must not stop a solve."""

    def load_overload(self, signature: object, context: object) -> object:
        with suppress(*_FILE_ERRORS):
            return super().load_overload(signature, context)
        return None

    def save_overload(self, signature: object, code: object) -> None:
        try:
            super().save_overload(signature, code)
        except _FILE_ERRORS:
            # The index is written first, and may now name a file of an older version's code.
            with suppress(OSError):
                self.flush()
