"""What went wrong in each of many answers.

Judging an answer is quick, but seeking its slips solves many mistaken problems. So in a table of
very many wrong answers, they are sought only in the most common.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from convexsvm.certificate.report import Certificate
from convexsvm.errors import ConvexSVMError
from convexsvm.model.marking.verifying import report_on
from convexsvm.verification.optima.polytope import Optima, Parts
from convexsvm.verification.optima.rounding import Judgement, finding
from convexsvm.verification.report import Slip

_MOST_SEARCHES = 1_000
_NOT_SOUGHT = "No slip was sought, since there are so many answers. Verify this one alone."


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
    texts = [""] * len(answers)
    wrong = [k for k, each in enumerate(answers) if not each.judgement.is_whole]
    for searches, k in enumerate(sorted(wrong, key=lambda k: -answers[k].students)):
        given, judgement, _ = answers[k]
        sentences = [_NOT_SOUGHT]
        if searches < _MOST_SEARCHES:
            slips: tuple[Slip, ...] = ()
            with suppress(ConvexSVMError):  # numbers that overflow have no slips, and stop nothing
                slips = getattr(report_on(verify, optima, judgement, given, decimals), "slips", ())
            sentences = [slip.message for slip in slips]
        clause = finding(judgement, given, decimals, headings)
        if all(judgement.is_right.values()):
            clause = clause.capitalize()
        texts[k] = " ".join([f"{clause}.", *sentences])
    return texts
