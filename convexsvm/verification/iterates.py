"""Following a solver of the user's own that is a generator, and yields its iterates."""

import copy
import time
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from convexsvm.verification.answer import PARTS


class Iterates:
    """The `last` iterate so far, their `count`, and the `seconds` that the generator has run.

    Once it `has_ended`, `returned` is the value of its `return`.
    """

    def __init__(self, source: Iterator[object]) -> None:
        self._source = source
        self.last: object = None
        self.returned: object = None
        self.count, self.seconds, self.has_ended = 0, 0.0, False

    def advance(self) -> bool:
        """Take one more iterate. False if there is none."""
        start = time.perf_counter()
        try:
            iterate = next(self._source)
        except StopIteration as end:
            self.returned, self.has_ended = end.value, True
            return False
        finally:
            self.seconds += time.perf_counter() - start
        self.last, self.count = _snapshot(iterate), self.count + 1
        return True

    @property
    def answer(self) -> object:
        """What it returned, or else its last iterate. To return only a status keeps the iterate."""
        return self.last if _is_only_a_report(self.returned) else self.returned


def _is_only_a_report(returned: object) -> bool:
    """Whether it is nothing, a word or a number, or a dict of those with no part of an answer."""
    if isinstance(returned, Mapping):
        return not returned.keys() & PARTS and all(map(_is_only_a_report, returned.values()))
    return returned is None or np.isscalar(returned)


def _snapshot(iterate: Any) -> object:
    """A copy, since a solver may go on to change its arrays in place. A history is not copied."""
    if isinstance(iterate, np.ndarray):
        return iterate.copy()
    if isinstance(iterate, dict):
        return _with_copied_arrays(iterate)
    if isinstance(iterate, tuple) and hasattr(iterate, "_asdict"):
        return type(iterate)(**_with_copied_arrays(iterate._asdict()))
    if isinstance(iterate, tuple | list):
        return [copy.copy(each) for each in iterate] if len(iterate) == 2 else list(iterate)
    if not any(name in getattr(iterate, "__dict__", ()) for name in PARTS):
        return copy.copy(iterate)
    record = copy.copy(iterate)
    vars(record).update(_with_copied_arrays(vars(record)))
    return record


def _with_copied_arrays(members: Mapping[Any, object]) -> dict[Any, object]:
    """An array that cannot be written to, as a problem's data cannot, needs no copy."""
    return {
        name: copy.copy(each) if _may_change(name, each) else each for name, each in members.items()
    }


def _may_change(name: object, member: object) -> bool:
    if isinstance(member, np.ndarray):
        return member.flags.writeable
    return isinstance(name, str) and name in PARTS
