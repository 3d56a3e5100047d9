"""Compiling a loop with Numba.

Numba is slow to import, so a module that uses this one is imported only where it is called. Its
cache notices a change only in a function's own file, so compiled functions call no other file's.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from numba import njit

_Function = TypeVar("_Function", bound=Callable[..., Any])


def compiled(function: _Function) -> _Function:
    """Operations keep their order, though a product and a sum may share one rounding."""
    return _compile(function, {"contract"})


def compiled_in_any_order(function: _Function) -> _Function:
    """Sums may be regrouped, without which they do not vectorise."""
    return _compile(function, {"contract", "reassoc"})


def _compile(function: _Function, freedoms: set[str]) -> _Function:
    options = {"nogil": True, "fastmath": freedoms, "error_model": "numpy"}
    result: _Function
    try:
        result = njit(cache=True, **options)(function)
    except RuntimeError:  # neither the package's folder nor the user's cache can be written
        result = njit(**options)(function)
    return result
