"""Whether an answer is an optimal one, to so many decimals."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from convexsvm.numerics.arrays import Floats, largest
from convexsvm.numerics.validation import as_count
from convexsvm.verification.optima.polytope import STACKED, Optima, Parts, Range
from convexsvm.verification.report import VERIFY_TOL

MOST_DECIMALS = 12

# Our own optimum is in floats, so an exact half may lie a little to either side. These are the
# usual allowance for that and the least, relative to the largest entry of the part.
_OWN_ERROR, _LAST_BITS = 1e-9, 1e-13
_MOST_SPANS = 5  # each takes two linear programs


class Judgement(NamedTuple):
    """`is_right` says of each part whether some optimum has it, and `is_whole` whether one has all.

    `optimum` is the one that is nearest to the answer, and `ranges` has what the answer stands for.
    """

    is_right: dict[str, bool]
    is_whole: bool
    optimum: Parts
    ranges: dict[str, Range]
    optima: Optima


def as_decimals(value: object) -> int | None:
    return None if value is None else as_count(value, "decimals", 0, MOST_DECIMALS)


def judge(optima: Optima, given: Mapping[str, Floats], decimals: int | None) -> Judgement:
    """Without `decimals`, each entry must be right to about six digits of its part's largest."""
    ranges = {name: _range(name, part, optima.own, decimals) for name, part in given.items()}
    optimum = optima.nearest(ranges)
    is_right = {name: each.holds(optimum[name]) for name, each in ranges.items()}
    is_whole = all(is_right.values())
    for name in [name for name in ranges if not is_right[name] and len(ranges) > 1]:
        alone = optima.nearest({name: ranges[name]})
        is_right[name] = ranges[name].holds(alone[name])
    if not is_whole and any(is_right.values()) and not all(is_right.values()):
        kept = optima.nearest({name: ranges[name] for name in ranges if is_right[name]})
        optimum |= {name: kept[name] for name in ranges if is_right[name]}
    return Judgement(is_right, is_whole, optimum, ranges, optima)


def _range(name: str, given: Floats, own: Parts, decimals: int | None) -> Range:
    size = largest(own[name])
    if decimals is None:
        # A part that is 0 at the optimum has no size of its own.
        others = max(largest(part) for part in own.values())
        allowed = VERIFY_TOL * (max(size, others if name == "b" else 1e-6 * others) or 1.0)
        return Range(given - allowed, given + allowed)
    unit = 10.0**-decimals
    half = unit / 2 + max(min(_OWN_ERROR * size, unit / 100), _LAST_BITS * size)
    # An entry with more digits must also round as the optimum does. A half may round either way.
    with np.errstate(over="ignore"):
        down, up = (np.floor(given / unit + 0.5 + tie) * unit for tie in (-1e-6, 1e-6))
    return Range(np.maximum(given, down) - half, np.minimum(given, up) + half)


def finding(
    judgement: Judgement,
    given: Mapping[str, Floats],
    decimals: int | None,
    headings: Mapping[str, Sequence[object]] | None = None,
) -> str:
    """Why the answer is right, or where it is wrong. `headings` has a name for each entry."""
    if judgement.is_whole:
        return f"it is an optimal answer, rounded to {_places(decimals)}"
    wrong = [name for name, is_right in judgement.is_right.items() if not is_right]
    if not wrong:
        return "each part belongs to an optimal answer, but not all to the same one"
    name = wrong[0]
    worst, span = _worst_entry(judgement, name)
    index = np.unravel_index(worst, given[name].shape)
    label = "α" if name in ("alpha", STACKED) else name
    entry = f"{label}[{', '.join(map(str, index))}]" if index else label
    if headings is not None:
        entry = str(headings[name][worst])
    found = f"{entry} is {given[name][index]:.15g}"
    nearest = judgement.optimum[name][index]
    ends = np.array(span or (nearest, nearest))
    ends[np.abs(ends) < _OWN_ERROR * largest(ends)] = 0
    least, greatest = (_rounded(each, decimals) for each in ends)
    if span is None or least == greatest:
        return f"{found}, but the nearest optimal answer has {_rounded(nearest, decimals)}"
    if _is_outside(judgement.ranges[name], worst, span):
        return f"{found}, but its optimal values run from {least} to {greatest}"
    return (
        f"{found}, which is in its optimal range of {least} to {greatest}, but no optimal answer "
        f"has it together with the rest of this {label}"
    )


def _worst_entry(judgement: Judgement, name: str) -> tuple[int, tuple[float, float] | None]:
    """An entry to blame, with its optimal values. One that no optimum has is the best to name."""
    optimal, allowed = judgement.optimum[name], judgement.ranges[name]
    misses = np.maximum(allowed.low - optimal, optimal - allowed.high).ravel()
    entries = np.argsort(-misses, kind="stable")[:_MOST_SPANS].tolist()
    for entry in entries:
        span = judgement.optima.span(name, entry)
        if span is not None and _is_outside(allowed, entry, span):
            return entry, span
    return entries[0], judgement.optima.span(name, entries[0])


def _is_outside(allowed: Range, entry: int, span: tuple[float, float]) -> bool:
    return bool(allowed.high.flat[entry] < span[0] or span[1] < allowed.low.flat[entry])


def _rounded(value: float, decimals: int | None) -> str:
    if decimals is None:
        return f"{value + 0.0:.8g}"
    return f"{round(float(value), decimals) + 0.0:.{decimals}f}"


def _places(decimals: int | None) -> str:
    return {0: "whole numbers", 1: "1 decimal"}.get(decimals or 0, f"{decimals} decimals")
