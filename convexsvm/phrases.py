"""Lists and counts in messages."""

from collections.abc import Collection, Iterable


def counted(count: int, noun: str) -> str:
    """As in "1 row" and "1,200 rows"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def listed(items: Iterable[object], most: int = 10) -> str:
    """The first few, and how many more there are."""
    words = list(map(str, items))
    shown = ", ".join(words[:most])
    return f"{shown} and {len(words) - most:,} more" if len(words) > most else shown


def on_lines(lines: Collection[int]) -> str:
    return f"lines {listed(lines)}" if len(lines) > 1 else f"line {listed(lines)}"
