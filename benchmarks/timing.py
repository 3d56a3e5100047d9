"""Timing calls side by side."""

import math
import time
from typing import Any, NamedTuple


class Timed(NamedTuple):
    seconds: float
    result: Any


def race(*calls, rounds=7):
    """Each call's best time, taking turns. One that has used 3 s in all is not run again."""
    best, spent = [Timed(math.inf, None)] * len(calls), [0.0] * len(calls)
    for _ in range(rounds):
        for number, call in enumerate(calls):
            if spent[number] < 3:
                time.sleep(0.1 * (rounds > 1))  # for the last call's threads to stop spinning
                start = time.perf_counter()
                result = call()
                seconds = time.perf_counter() - start
                spent[number] += seconds
                best[number] = Timed(min(seconds, best[number].seconds), result)
    return best


def geometric_mean(ratios):
    return math.exp(sum(map(math.log, ratios)) / len(ratios))


def figure(number):
    """Two significant digits, or a whole number."""
    return f"{number:,.0f}" if number >= 9.95 else f"{number:#.2g}"


def row(*cells):
    return "| " + " | ".join(c if isinstance(c, str) else figure(c) for c in cells) + " |"


def heading(*titles):
    return row(*titles) + "\n|---|" + "--:|" * (len(titles) - 1)
