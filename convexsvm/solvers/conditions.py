"""The conditions on which the steps of a plan are taken. `plan.py` says which step has which."""

from collections.abc import Callable

import numpy as np

from convexsvm.certificate.last_bits import gains_from_double_double, misses_the_margin
from convexsvm.certificate.orthogonality import needs_given_digits
from convexsvm.duality.least_squares import LeastSquaresModel
from convexsvm.duality.model import Model
from convexsvm.solvers.results import DualResult, Run
from convexsvm.solvers.steps import Condition

MOST_FREE = 1_300  # free terms, whose factor in balls is more than the budget of steps
_NEAR = 1e-2  # a relative gap from which an answer is a good start

_Test = Callable[[Run], bool]


def _condition(words: str) -> Callable[[_Test], Condition]:
    return lambda test: Condition(words, test)


@_condition("there is no answer yet")
def no_answer(run: Run) -> bool:
    return not (run.results or run.has_overflowed)


@_condition("nothing is certified yet")
def nothing_optimal(run: Run) -> bool:
    """Even past the deadline, one solver gets its turn, so that the error has a solution."""
    if run.has_optimal or run.has_overflowed:
        return False
    return run.has_time or not run.results


@_condition("nothing is certified and time remains")
def nothing_optimal_in_time(run: Run) -> bool:
    return not run.has_optimal and run.has_time


@_condition("that falls short")
def fell_short(run: Run) -> bool:
    return nothing_optimal.holds(run) and _first_is_near(run)


@_condition("the first step ended far from the optimum")
def went_astray(run: Run) -> bool:
    """Its multipliers may have run far away, which makes a worse start than none."""
    return nothing_optimal.holds(run) and not _first_is_near(run)


def _first_is_near(run: Run) -> bool:
    return bool(run.results) and run.results[0].error < _NEAR


@_condition("nothing has converged yet")
def not_converged(run: Run) -> bool:
    """Once the active-set method has come to its end, another start would end the same."""
    has_converged = bool(run.results) and run.results[-1].answer.converged
    return nothing_optimal.holds(run) and not has_converged


@_condition("nothing has converged yet")
def worth_another_statement(run: Run) -> bool:
    """A solver that finds a hard margin infeasible may well be right. The proof comes next."""
    assert isinstance(run.model, Model)
    claimed = any(failure.claims_no_optimum for failure in run.failures)
    return not_converged.holds(run) and not (claimed and run.model.bare_form.may_be_unbounded)


@_condition("only rounding errors prevent a certificate")
def rounding_is_in_the_way(run: Run) -> bool:
    best = run.best
    if best is None or not (best.answer.converged and run.has_time):
        return False
    return gains_from_double_double(best.answer.form, best.assessment)


@_condition("that falls short")
def worth_refining(run: Run) -> bool:
    """The active-set method keeps w apart from β, and so gets past the noise of β's last bits."""
    assert isinstance(run.model, Model)
    data, best = run.model.data, run.best
    if best is None or not run.has_time:
        return False
    if not best.is_certified or _stretch_can_be_spared(run.model, best):
        return True
    is_noisy = best.certificate.largest_residual > run.options.tol / 100
    return is_noisy and data.is_small and data.has_explicit_features


@_condition("float64 has too few digits")
def needs_more_bits(run: Run) -> bool:
    assert isinstance(run.model, Model)
    best = run.best
    if not run.has_time or (best is not None and best.answer.form.space.is_precise):
        return False
    if best is None:
        return run.has_overflowed
    if best.is_certified and not _stretch_can_be_spared(run.model, best):
        return False
    return not has_too_many_free(best)


@_condition("float64 has too few digits")
def composite_needs_more_bits(run: Run) -> bool:
    return run.has_time and not run.is_certified


@_condition("float64 has too few digits and ε seems to be 0")
def zero_width_needs_more_bits(run: Run) -> bool:
    """It may be only the α⁺ and α⁻ that cancel which cost the digits."""
    assert isinstance(run.model, Model)
    best = run.best
    if best is None or best.is_certified or not run.has_time:
        return False
    return run.model.tube_may_have_no_width(best.answer.beta)


@_condition("float64 has too few digits and ε seems to be 0")
def zero_width_can_have_more_bits(run: Run) -> bool:
    return zero_width_needs_more_bits.holds(run) and needs_more_bits.holds(run)


@_condition("float64 has too few digits")
def fit_needs_more_bits(run: Run) -> bool:
    assert isinstance(run.model, LeastSquaresModel)
    model, best = run.model, run.best
    if best is None:
        return False
    # A fit that passes as exact may yet be wrong on light rows, or in a direction that is unclear.
    counted = model.weights[model.weights > 0]
    is_blurred = not best.answer.design.has_clear_rank or counted.max() > 1e8 * counted.min()
    in_doubt = not best.is_certified or (is_blurred and best.certificate.lower == 0)
    return in_doubt or needs_given_digits(model, best.assessment)


def _stretch_can_be_spared(model: Model, result: DualResult) -> bool:
    """More bits spare a predictor its stretch. On a large problem that would take minutes."""
    return model.data.is_small and misses_the_margin(result.answer.form, result.assessment)


def has_too_many_free(result: DualResult) -> bool:
    """For more bits, in an answer that is near enough to the optimum to tell."""
    form = result.answer.form
    if form.space.is_explicit or not result.certificate.relative_gap < 1e-4:
        return False
    return bool(np.count_nonzero(form.room(result.assessment.feasible) > 0) > MOST_FREE)
