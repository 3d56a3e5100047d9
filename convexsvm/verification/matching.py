"""Whether α or w solves a problem: exactly, to its digits, or as a solver that stopped early.

A match counts only if an unrelated answer would be unlikely to match as well. One number with two
digits fits some mistake or other by chance, and so it is evidence of none.
"""

from collections.abc import Iterator
from contextlib import suppress
from enum import IntEnum, auto
from itertools import islice
from typing import NamedTuple

import numpy as np

from convexsvm.errors import ConvexSVMError
from convexsvm.numerics.arrays import Floats, largest
from convexsvm.verification import slip_texts as texts
from convexsvm.verification.digits import allowed_error, last_unit, may_be_by_hand, rounding_error
from convexsvm.verification.exercise import Answer, Exercise, Mistake, Worked
from convexsvm.verification.report import VERIFY_TOL, Slip

NEAR = 0.05  # the miss up to which a solver may have stopped early
SOLVER_NOISE = 1e-3  # and that which its default tolerance leaves
_LAST_DIGITS = 2e-5  # the miss of a good solver, before its answer is rounded
_CLEARLY = 20.0  # how much better a further mistake must fit
_CHANCE = 0.01  # the most that an unrelated answer's chance of a match may be
_MISTAKES_OF_A_KIND = 10  # by so much each slip multiplies that chance
_FEW_ROWS = 100
_MOST_SOLVES, _MOST_ROWS_SOLVED = 40, 20_000


class Agreement(IntEnum):
    """How well a lead agrees with an optimum, the best first."""

    ACCEPTED = auto()  # by the certificate
    TO_DECIMALS = auto()  # that were asked for
    ROUNDED = auto()  # to the digits that it shows
    CUT_OFF = auto()  # after those digits
    LOOSE = auto()


class Match(NamedTuple):
    """A lead that solves the problem of a `mistake`, once it is multiplied by `signs`.

    `given` is that lead with the signs and the mistake's factor undone, and `optimum` is the
    nearest optimal answer. `miss` is their relative distance.
    """

    mistake: Mistake
    signs: Floats
    sign_slip: Slip | None
    given: Worked
    optimum: Worked
    miss: float
    agreement: Agreement


def best_match(
    exercise: Exercise, lead: Answer, b: Floats | None, decimals: int | None, tol: float
) -> Match | None:
    """The simplest mistake, or none at all, under which the lead is optimal or nearly so."""
    error, best = rounding_error(lead.lead, decimals), None
    for signs, sign_slip, mistake in _hypotheses(exercise, lead, error, b):
        # At a loose tolerance, many a nearby problem would pass.
        limit = min(tol, VERIFY_TOL) if mistake.slips else tol
        found = None
        with suppress(ConvexSVMError):  # a mistaken problem need not have an optimum
            found = _match(mistake, signs, sign_slip, lead, error, decimals, limit)
        if found is None or _may_be_chance(found, lead, error, b, decimals):
            continue
        if found.agreement <= (Agreement.ROUNDED if mistake.slips else Agreement.CUT_OFF):
            return found
        if _improves(found, best):
            best = found
            is_noise = found.agreement == Agreement.LOOSE and found.miss <= SOLVER_NOISE
            if is_noise and not _may_hide_a_mistake(lead):
                break
    return None if best is None or _is_merely_near(best, lead) else best


def _is_merely_near(match: Match, lead: Answer) -> bool:
    """A near w has no constraints to keep, as α has. So only its digits show a solver's work."""
    is_far = match.agreement == Agreement.LOOSE and match.miss > SOLVER_NOISE
    return is_far and lead.alpha is None and may_be_by_hand(lead.lead)


def _may_hide_a_mistake(lead: Answer) -> bool:
    """Where the classes are far apart, the labels in Q hardly change α. Only an exact fit tells.

    That is no evidence if α is at its cap, as it is for many problems at once.
    """
    if lead.alpha is None or len(lead.alpha) > _FEW_ROWS:
        return False
    return bool(np.count_nonzero(np.abs(lead.alpha) == largest(lead.alpha)) == 1)


def _improves(found: Match, best: Match | None) -> bool:
    """Some other problem always fits a loose answer a little better, so that is not enough."""
    if best is not None and best.agreement < Agreement.LOOSE:
        return False
    if found.agreement < Agreement.LOOSE:
        return True
    most = NEAR if best is None else best.miss / _CLEARLY
    if found.mistake.slips:
        most = min(most, NEAR / 10)
    if len(found.mistake.slips) > 1:
        most = min(most, SOLVER_NOISE)
    if found.mistake.is_fitted:
        most = min(most, SOLVER_NOISE if best is None else SOLVER_NOISE / 10)
    return found.miss <= most


def _hypotheses(
    exercise: Exercise, lead: Answer, error: Floats, b: Floats | None
) -> Iterator[tuple[Floats, Slip | None, Mistake]]:
    """Each choice of signs on the right problem, and then on the mistaken ones."""
    readings = sign_readings(exercise, lead)
    for signs, slip in readings:
        if exercise.may_be_near(lead.with_lead(signs * lead.lead), error):
            yield signs, slip, Mistake(exercise)
    most = int(np.clip(_MOST_ROWS_SOLVED / len(exercise.signs), 4, _MOST_SOLVES))
    for signs, slip in readings:
        mistakes = exercise.mistakes(lead.with_lead(signs * lead.lead), error, b)
        yield from ((signs, slip, mistake) for mistake in islice(mistakes, most))


def sign_readings(exercise: Exercise, lead: Answer) -> list[tuple[Floats, Slip | None]]:
    """The signs by which the lead may have been multiplied, each with its slip."""
    one, y = np.ones(1), exercise.signs
    if exercise.is_zero(lead):  # the signs of noise say nothing
        return [(one, None)]
    if lead.alpha is None:
        return [(one, None), (-one, texts.SIGN_OF_W)]
    signed = [(y, texts.SIGNED), (-y, texts.SIGNED_FLIPPED)] if exercise.has_labels else []
    readings: list[tuple[Floats, Slip | None]] = [(one, None), *signed, (-one, texts.NEGATED)]
    if not exercise.alpha_is_nonnegative:
        return readings
    floor = -SOLVER_NOISE * largest(lead.alpha)
    return [next((each for each in readings if (each[0] * lead.alpha >= floor).all()), readings[0])]


def _match(
    mistake: Mistake,
    signs: Floats,
    sign_slip: Slip | None,
    lead: Answer,
    error: Floats,
    decimals: int | None,
    tol: float,
) -> Match | None:
    exercise, as_given = mistake.exercise, lead.lead
    numbers = signs * as_given / mistake.factor
    lead, error = lead.with_lead(numbers), error / mistake.factor
    optimum, given = exercise.optimum_near(lead, error), exercise.worked(lead)
    if (optimum is not None or lead.alpha is not None) and exercise.accepts(lead, tol):
        if given.alpha is None and optimum is not None:
            given = given._replace(alpha=optimum.alpha)
        return Match(mistake, signs, sign_slip, given, given, 0.0, Agreement.ACCEPTED)

    miss = np.inf if lead.alpha is None else exercise.stopping_error(lead.alpha)
    if optimum is None:
        return Match(mistake, signs, sign_slip, given, given, miss, Agreement.LOOSE)
    differences = np.abs(numbers - optimum.part_like(lead))
    size = largest(optimum.part_like(lead)) or largest(numbers) or 1.0
    in_lead, in_values = largest(differences) / size, _relative_change(given, optimum)
    if lead.alpha is not None:
        miss = min(miss, max(in_lead, in_values))
        if mistake.slips:  # or a mistaken problem might be met merely by being flat
            miss = max(miss, in_values / 4)
    else:
        miss = max(in_values, min(in_lead, NEAR)) if in_values <= NEAR else in_values

    bounds = {
        Agreement.TO_DECIMALS: allowed_error(numbers, decimals) / mistake.factor,
        Agreement.ROUNDED: np.minimum(error, last_unit(as_given) / 2 / mistake.factor),
        Agreement.CUT_OFF: error,
    }
    # A number that was read off a rounded answer has its rounding too.
    excess = (differences - _LAST_DIGITS * size) / (2 if mistake.is_fitted else 1)
    met = (name for name, bound in bounds.items() if bound.any() and (excess <= bound).all())
    return Match(mistake, signs, sign_slip, given, optimum, miss, next(met, Agreement.LOOSE))


def _relative_change(given: Worked, optimum: Worked) -> float:
    """How far the decision values are from the optimal ones, as a share of how those vary."""
    change = np.std(given.values - optimum.values, axis=0)
    variation = np.std(optimum.values, axis=0)
    return float(largest(change) / (largest(variation) + 1e-9 * optimum.unit))


def _may_be_chance(
    match: Match, lead: Answer, error: Floats, b: Floats | None, decimals: int | None
) -> bool:
    """Whether unrelated numbers of this size would match some such mistake too often."""
    mistake, optimum = match.mistake, match.optimum
    if not mistake.slips and match.agreement < Agreement.LOOSE:
        return False
    shares = np.full(error.size, 2 * max(match.miss, 1e-9))
    if Agreement.ACCEPTED < match.agreement < Agreement.LOOSE and match.miss > VERIFY_TOL:
        shares = error.ravel() / (largest(lead.lead) or 1.0)
    # An equality constraint fixes one α, and fitting a factor uses up one more number.
    used = [lead.alpha is not None, mistake.is_fitted].count(True)
    chance = np.prod(np.minimum(np.sort(shares)[used:], 1))
    if b is not None and b.any():
        b = b * match.signs[0] / mistake.factor if lead.alpha is None else b
        room = rounding_error(b, decimals) + largest(match.given.values - optimum.values)
        room += VERIFY_TOL * optimum.unit
        if ((optimum.least_b - room <= b) & (b <= optimum.greatest_b + room)).all():
            width = optimum.greatest_b - optimum.least_b + room
            chance *= min(largest(width) / max(largest(b), optimum.unit), 1)
    return bool(chance * _MISTAKES_OF_A_KIND ** len(mistake.slips) > _CHANCE)
