"""`verify` for an answer that was rounded to so many decimals."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from convexsvm.certificate.report import Certificate
from convexsvm.errors import InputError, NotCertifiedError, NotSeparableError
from convexsvm.numerics.arrays import dense
from convexsvm.numerics.deferred import Deferred
from convexsvm.numerics.rationals import floats
from convexsvm.numerics.validation import as_matrix
from convexsvm.verification.optima.polytope import STACKED, Optima, Parts
from convexsvm.verification.optima.rounding import Judgement, finding, judge
from convexsvm.verification.report import Slip, Verification
from convexsvm.verification.slip_texts import ROUNDED, TOO_FEW_DECIMALS

_Report = TypeVar("_Report", bound=Certificate)


def verify_rounded(
    verify: Callable[..., _Report],
    solve: Callable[[], Optima],
    given: Mapping[str, Any],
    decimals: int,
) -> _Report:
    """`verify` judges parts as they are, and `solve` gives the optima to hold these against."""
    as_given = verify(**given)  # which refuses a part of the wrong shape
    try:
        optima = solve()
    except (NotCertifiedError, NotSeparableError) as error:
        if isinstance(error, NotSeparableError):  # with no optimum, no answer is right
            return as_given
        cause = "no optimal answer could be certified, to compare its decimals with"
        return replace(as_given, verdict="not certified", rounded_reason=cause)
    parts = _in_own_shapes(given, optima)
    judgement = judge(optima, parts, decimals)
    if not any(judgement.is_right.values()):
        return _rejudged(as_given, judgement, parts, decimals)
    return report_on(verify, optima, judgement, parts, decimals)


def report_on(
    verify: Callable[..., _Report],
    optima: Optima,
    judgement: Judgement,
    given: Parts,
    decimals: int | None,
) -> _Report:
    """Each right part gets its lost digits back, so that the figures show only what is wrong."""
    parts: dict[str, Any] = dict(given)
    right = [name for name, is_right in judgement.is_right.items() if is_right]
    if judgement.is_whole and "b" in given and "w" in optima.own:
        right.append("w")  # where w is not unique, b goes only with some
    if judgement.is_whole or len(right) < len(given):
        for name in right:
            part = judgement.optimum[name]
            parts[name] = optima.unrounded.get(name, part) if part is optima.own[name] else part
    report = verify(**{"alpha" if name == STACKED else name: part for name, part in parts.items()})
    return _rejudged(report, judgement, given, decimals)


def _rejudged(report: _Report, judgement: Judgement, given: Parts, decimals: int | None) -> _Report:
    changes: dict[str, Any] = {"rounded_reason": finding(judgement, given, decimals)}
    if judgement.is_whole:
        changes["verdict"] = "optimal"
    elif report.verdict != "infeasible":
        changes["verdict"] = "suboptimal"
    if isinstance(report, Verification):
        changes["given"] = tuple("alpha" if name == STACKED else name for name in given)
        if not (judgement.is_whole or report.optimal):
            changes["diagnosis"] = Deferred(partial(_slips, report.diagnosis, given, decimals))
    return replace(report, **changes)


def _slips(
    diagnosis: Deferred[tuple[Slip, ...]], given: Parts, decimals: int | None
) -> tuple[Slip, ...]:
    """Once the decimals are known, rounding explains an error only if fewer were kept."""
    found = diagnosis.with_options(decimals=decimals).value
    if decimals is None:
        return found
    numbers = np.concatenate([part.ravel() for part in given.values()]).tolist()
    if all(round(each, decimals - 1) == each for each in numbers):
        return tuple(TOO_FEW_DECIMALS if slip == ROUNDED else slip for slip in found)
    return tuple(slip for slip in found if slip != ROUNDED)


def _in_own_shapes(given: Mapping[str, Any], optima: Optima) -> Parts:
    """The parts as floats. `verify` has already taken them, so each has a fitting size."""
    parts = {}
    if "w" in given:
        optima.add_stated_w()
    for name, value in given.items():
        numbers = floats(dense(as_matrix(value, name)))
        is_stacked = name == "alpha" and STACKED in optima.own
        key = STACKED if is_stacked and numbers.size == optima.own[STACKED].size else name
        if key not in optima.own or numbers.size != optima.own[key].size:
            raise InputError(f"decimals cannot judge {name} in this problem. Leave {name} out.")
        parts[key] = np.reshape(numbers, optima.own[key].shape)
    return parts
