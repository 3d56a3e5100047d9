"""What went wrong in each of many answers.

Judging an answer is quick, but seeking its slips solves many mistaken problems. So the answers that
most likely have a known slip go first, and the search ends once it has often found nothing.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from convexsvm.certificate.report import Certificate
from convexsvm.errors import ConvexSVMError
from convexsvm.model.marking.verifying import report_on
from convexsvm.numerics.arrays import Floats, largest
from convexsvm.verification.optima.polytope import Optima, Parts
from convexsvm.verification.optima.rounding import Judgement, finding
from convexsvm.verification.report import Slip

_FRUITLESS_SEARCHES = 25
_NOT_SOUGHT = "No slip was sought, since many answers have none. Verify this one alone to seek it."


class Judged(NamedTuple):
    """An answer, and how many `students` gave it."""

    given: Parts
    judgement: Judgement
    students: int


def diagnoses(
    verify: Callable[..., Certificate],
    optima: Optima,
    answers: Sequence[Judged],
    decimals: int | None,
    headings: Mapping[str, Sequence[object]],
) -> list[str]:
    """For each answer where it is wrong, and then any slips that explain it."""
    texts, fruitless = [""] * len(answers), 0
    wrong = [k for k, each in enumerate(answers) if not each.judgement.is_whole]
    for k in sorted(wrong, key=lambda k: (not _is_multiple(answers[k]), -answers[k].students)):
        given, judgement, _ = answers[k]
        sentences = [_NOT_SOUGHT]
        if _has_only_stray_alpha(answers[k]):
            sentences = []
        elif fruitless < _FRUITLESS_SEARCHES:
            slips: tuple[Slip, ...] = ()
            with suppress(ConvexSVMError):  # numbers that overflow have no slips, and stop nothing
                slips = getattr(report_on(verify, optima, judgement, given, decimals), "slips", ())
            sentences = [slip.message for slip in slips]
            if all(slip.kind.startswith("wrong ") for slip in slips):  # which the marks say already
                fruitless += 1
        clause = finding(judgement, given, decimals, headings)
        if all(judgement.is_right.values()):
            clause = clause.capitalize()
        texts[k] = " ".join([f"{clause}.", *sentences])
    return texts


def _has_only_stray_alpha(answer: Judged) -> bool:
    """With w and the rest right, the right problem was solved, so no other need be tried."""
    is_right = answer.judgement.is_right
    wrong = [name for name in is_right if not is_right[name]]
    return wrong == ["alpha"] and "w" in is_right and not _is_multiple(answer)


def _is_multiple(answer: Judged) -> bool:
    """Whether a wrong part is the optimum's, but for its signs or a factor."""
    given, judgement, _ = answer
    wrong = (name for name, is_right in judgement.is_right.items() if not is_right)
    return any(_are_alike(np.abs(given[name]), np.abs(judgement.optimum[name])) for name in wrong)


def _are_alike(one: Floats, other: Floats) -> bool:
    if one.size > 1:  # one number is a multiple of any other
        one, other = one / (largest(one) or 1.0), other / (largest(other) or 1.0)
    return largest(one - other) <= 5e-3 * largest(other)
