"""Work that is done only if someone wants its result."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any, Generic, TypeVar

from convexsvm.stored import stored

_Value = TypeVar("_Value")


@stored
class Deferred(Generic[_Value]):
    """`value` is computed when it is first read or pickled."""

    def __init__(self, compute: Callable[[], _Value]) -> None:
        self._compute = compute

    @property
    def value(self) -> _Value:
        if (compute := vars(self).get("_compute")) is not None:  # two threads may both get here
            self._value: _Value = compute()
            vars(self).pop("_compute", None)
        return self._value

    def with_options(self, **options: object) -> "Deferred[_Value]":
        """The same work, which must not have been done yet, with these keyword arguments."""
        return Deferred(partial(self._compute, **options))

    def __str__(self) -> str:
        return str(self.value)

    def __getstate__(self) -> dict[str, _Value]:
        return {"_value": self.value}


def higher(module: str) -> Any:
    """Import a module of a higher layer, for a method such as `plot` that only forwards to it."""
    return import_module(f"convexsvm.{module}")
