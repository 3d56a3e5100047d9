"""Lists and counts in messages."""

from collections.abc import Iterable
from typing import Any

from convexsvm.arrays import Indices


def counted(count: Any, noun: str) -> str:
    return f"{count:,} {noun}{'s' * bool(count != 1)}"


def listed(items: Iterable[Any], most: int = 10) -> str:
    words = list(map(str, items))
    return ", ".join(words[:most]) + f" and {len(words) - most:,} more" * (len(words) > most)


def on_lines(lines: Indices | list[int]) -> str:
    return f"line{'s' * (len(lines) > 1)} {listed(lines)}"
