"""The slips that together turn an answer into an optimal one.

First α, or failing that w, must solve the problem or a mistaken one: see `matching.py`. Then each
other part that was given is held against that solution. It is right, or it has a known slip, or it
is named as wrong. So no part is passed over. If neither α nor w solves anything, no slip is named.
"""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from convexsvm.errors import ConvexSVMError
from convexsvm.numerics.arrays import Floats, largest
from convexsvm.verification import slip_texts as texts
from convexsvm.verification.digits import allowed_error, rounding_error
from convexsvm.verification.exercise import Answer, Exercise, Mistake, Worked
from convexsvm.verification.matching import (
    NEAR,
    SOLVER_NOISE,
    Agreement,
    Match,
    best_match,
    sign_readings,
)
from convexsvm.verification.report import VERIFY_TOL, Slip
from convexsvm.verification.scalings import ratio, stray_factors

_LARGEST = 1e100  # beyond which the squares of an answer may overflow
_FEW_VALUES = 3  # which some factor may fit by chance
_ERROR_CARRIED_ON = 3.0  # how many times the error in the lead may show in a part that follows


def explain(
    make_exercise: Callable[[], Exercise], given: Answer, decimals: int | None, tol: float
) -> tuple[Slip, ...]:
    """The slips in an answer that is not optimal. Rounding to the `decimals` is none."""
    with np.errstate(all="ignore"), suppress(ConvexSVMError):  # floats cannot hold this problem
        exercise = make_exercise()
        for lead in _leads(exercise, given):
            if largest(lead.lead) > _LARGEST:
                continue
            if match := best_match(exercise, lead, given.b, decimals, tol):
                return _Review(exercise, given, lead, match, decimals, tol).slips()
    return ()


def _leads(exercise: Exercise, given: Answer) -> list[Answer]:
    """The parts from which the rest may follow. Where none that was given gives w, ours does."""
    alpha = [] if given.alpha is None else [Answer(alpha=given.alpha)]
    if given.w is not None:
        return [*(alpha if exercise.alpha_gives_w else []), Answer(w=given.w)]
    if alpha and (exercise.alpha_gives_w or given.b is None):
        return alpha
    optimum = exercise.optimum_near(None)
    return alpha if optimum is None else [*alpha, Answer(w=optimum.w)]


class _Review:
    """Goes through the parts of an answer whose `lead` has a `match`."""

    def __init__(
        self,
        right: Exercise,
        given: Answer,
        lead: Answer,
        match: Match,
        decimals: int | None,
        tol: float,
    ) -> None:
        self._right, self._given, self._lead, self._match = right, given, lead, match
        self._decimals, self._tol = decimals, tol
        self._mistake: Mistake = match.mistake
        self._exercise = match.mistake.exercise
        self._mended = lead.with_lead(match.optimum.part_like(lead))
        self._also_scaled: list[str] = []  # the other parts that have the lead's factor
        self._is_other_problem = self._exercise is not right
        # Another problem must be solved again anyway, so a solver's last digits are no slip there.
        self._noise = SOLVER_NOISE if self._is_other_problem else 0.0
        self._is_rounded = match.agreement in (Agreement.ROUNDED, Agreement.CUT_OFF)
        self._is_early = match.agreement == Agreement.LOOSE
        if self._is_early and self._mistake.slips:  # which were held to a tolerance of their own
            undone = lead.with_lead(match.given.part_like(lead))
            is_noise = self._is_other_problem and match.miss <= self._noise
            self._is_early = not (is_noise or self._exercise.accepts(undone, tol))
        if self._is_other_problem and match.miss <= VERIFY_TOL:
            self._is_rounded = False

    def slips(self) -> tuple[Slip, ...]:
        if self._lead.alpha is None:
            second, is_w_flipped = self._review_alpha(), self._match.sign_slip is not None
        else:
            second = self._review_w()
            is_w_flipped = second == texts.SIGN_OF_W
        third = self._review_b()
        first = [
            self._match.sign_slip,
            *(self._with_other_parts(each, third) for each in self._mistake.slips),
        ]
        found = [*first, texts.ROUNDED if self._is_rounded else None, second, third]
        is_b_flipped = self._given.b is None or (third is not None and third.kind == "sign of b")
        if is_w_flipped and self._right.has_labels and (is_b_flipped or self._is_b_zero()):
            found = [texts.FLIPPED if each == texts.SIGN_OF_W else each for each in found[:-1]]
        if self._is_early:
            found.append(texts.stopped_early("w" if self._lead.alpha is None else "α"))
        return tuple(each for each in found if each)

    def _with_other_parts(self, slip: Slip, slip_in_b: Slip | None) -> Slip:
        if slip.kind != "scaled":
            return slip
        if self._also_scaled:
            slip = texts.also_scaled(slip, self._also_scaled)
        has_b_in_step = self._given.b is not None and (
            "b" in self._also_scaled or self._is_b_zero()
        )
        has_other_slips = slip_in_b or self._match.sign_slip or self._is_other_problem
        is_boundary = self._right.has_labels and self._lead.alpha is None
        if is_boundary and has_b_in_step and not has_other_slips:
            return texts.only_scaled(slip, self._mistake.factor)
        return slip

    def _is_b_zero(self) -> bool:
        return largest(np.asarray(self._given.b)) <= self._tol * self._match.optimum.unit

    # Each part.

    def _review_w(self) -> Slip | None:
        """The slip in a w that came with the α."""
        w, match = self._given.w, self._match
        if w is None:
            return None
        # It may have been worked out from the α that was handed in, or from one with more digits.
        ends = [self._comparable(each.w) for each in (match.given, match.optimum)]
        size = largest(ends[1]) or match.optimum.unit
        room = _ERROR_CARRIED_ON * largest(ends[0] - ends[1]) + self._lost_accuracy() * size
        for sign, slip in ((1, None), (-1, texts.SIGN_OF_W)):
            for factor in self._factors():
                undone = sign * w / factor
                miss = np.abs(self._comparable(undone) - ends[1])
                if self._is_right(self._mended._replace(w=undone), w, miss * factor, room * factor):
                    self._also_scaled += ["w"] if factor != 1 and w.any() else []
                    return slip
        return texts.WRONG_W

    def _review_alpha(self) -> Slip | None:
        """The slip in an α that came with the w, and does not give it."""
        alpha, optimum = self._given.alpha, self._match.optimum
        if alpha is None or optimum.alpha is None:
            return None
        size = largest(optimum.alpha)
        room = self._lost_accuracy() * size
        if self._is_early and not self._exercise.alpha_gives_w:
            room = _ERROR_CARRIED_ON * self._match.miss * size
        readings = sign_readings(self._right, Answer(alpha))
        tried = [(signs, 1.0, slip) for signs, slip in readings]
        if not self._exercise.alpha_gives_w:  # or else this α has been tried as the lead
            # A factor on one term scales α or not, by whether the other terms were divided by it.
            for k in stray_factors(len(alpha), ratio(alpha, optimum.alpha), NEAR):
                slip = None if self._is_other_problem else texts.scaled(k, "α")
                if not k.is_fitted or len(np.unique(np.abs(alpha))) > _FEW_VALUES:
                    tried.append((np.ones(1), k.value, slip))
        for signs, factor, slip in tried:
            undone = signs * alpha / factor
            miss = np.abs(undone - optimum.alpha) * factor
            if self._is_right(self._mended._replace(alpha=undone), alpha, miss, room * factor):
                return slip
        return texts.WRONG_ALPHA

    def _review_b(self) -> Slip | None:
        b, match = self._given.b, self._match
        if b is None or not len(b):
            return None
        optimum = match.optimum
        change = match.given.values - optimum.values
        room = _ERROR_CARRIED_ON * largest(change) + self._lost_accuracy() * optimum.unit
        for sign in (1, -1):
            for factor in self._factors():
                undone = sign * b / factor
                miss = min((_miss_of_b(undone, each) for each in (match.given, optimum)), key=max)
                mended = self._mended._replace(b=undone)
                if self._is_right(mended, b, miss * factor, room * factor, optimum.unit):
                    self._also_scaled += ["b"] if factor != 1 and not self._is_b_zero() else []
                    return (
                        None if sign > 0 else texts.sign_of_b(-b, has_labels=self._right.has_labels)
                    )

        # The b to tell is that for the lead as it stands, unless that is to be changed.
        worked = match.given if self._is_early else optimum
        has_own_w = self._given.alpha is not None and self._exercise.alpha_gives_w
        is_ours = self._given.w is None and not has_own_w
        where = "for this w" if self._given.w is not None else "for this α"
        if self._is_other_problem:
            where = "in that problem"
        elif self._mistake.slips or match.sign_slip or is_ours:
            where = "for the optimal w"
        average = np.nan if worked.alpha is None else self._exercise.average_b(worked.alpha)
        near = largest(rounding_error(b, self._decimals)) + room + SOLVER_NOISE * optimum.unit
        is_average = bool(abs(b[0] - average) <= near)
        return texts.wrong_b(worked.least_b, worked.greatest_b, where, averaged=is_average)

    # One test for them all.

    def _is_right(
        self, mended: Answer, part: Floats, miss: Floats, room: float, size: float = 0.0
    ) -> bool:
        """Whether a `part` needs no mending of its own. `mended` has it beside the mended lead.

        It needs none if the certificate accepts the two together, or if it `miss`es by no more
        than its digits and the `room` that the error in the lead leaves.
        """
        if self._exercise.accepts(mended, self._tol):
            return True
        if miss.shape != part.shape:  # the values of an expansion, whose digits say nothing
            return bool((miss <= room).all())
        if (miss <= room + allowed_error(part, self._decimals) * (1 + 1e-9)).all():
            return True
        is_rounded = bool((miss <= room + rounding_error(part, self._decimals, size)).all())
        self._is_rounded = self._is_rounded or is_rounded
        return is_rounded

    def _lost_accuracy(self) -> float:
        """The relative error in any part of an answer whose lead is this accurate."""
        return max(self._noise, _ERROR_CARRIED_ON * self._match.miss if self._is_early else 0.0)

    def _factors(self) -> list[float]:
        """A factor on the lead may or may not have been carried on to the other parts."""
        return list(dict.fromkeys([self._mistake.factor, 1.0]))

    def _comparable(self, w: Floats) -> Floats:
        return w if self._exercise.has_coordinates else self._exercise.worked(Answer(w=w)).values


def _miss_of_b(b: Floats, worked: Worked) -> Floats:
    miss = b - np.clip(b, worked.least_b, worked.greatest_b)
    # With several classes, only the differences of their intercepts matter.
    return np.asarray(np.abs(miss - miss.mean() if len(b) > 1 else miss))
