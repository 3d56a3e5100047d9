"""What to tell the user when no answer was certified."""

from typing import Protocol

from convexsvm.advice import Argument, Message, Phrase
from convexsvm.certificate.report import TOLERANCE_TOO_TIGHT, Certificate
from convexsvm.duality.composite import CompositeModel
from convexsvm.duality.least_squares import PRECISE_FIT_LIMITS, LeastSquaresModel
from convexsvm.duality.model import Model
from convexsvm.errors import NotCertifiedError
from convexsvm.features.design.orthonormal import Design
from convexsvm.features.sizes import PRECISE_LIMITS
from convexsvm.numerics.arrays import largest
from convexsvm.numerics.number_systems import Exactness
from convexsvm.solvers.conditions import MOST_FREE, has_too_many_free
from convexsvm.solvers.options import Options
from convexsvm.solvers.results import DualResult, Run

_LARGE_TERMS = 1e4  # relative to a decision value


class _Solution(Protocol):
    @property
    def certificate(self) -> Certificate: ...


def refusal(
    options: Options, best: _Solution | None, cause: str, advice: str = ""
) -> NotCertifiedError:
    """The error, with the `best` solution if there is one. `advice` is on the user's data."""
    if options.deadline.passed:
        cause, advice = options.deadline.message, ""
    if best is None:
        return NotCertifiedError(Message("No answer was found. ", cause))
    return NotCertifiedError(
        Message(
            "No answer could be certified to ",
            Argument("tol", f"{options.tol:g}"),
            ": the best",
            Phrase(", which is this error's .solution,"),
            f" has a relative gap of {best.certificate.relative_gap:.2e} and a KKT residual of "
            f"{best.certificate.largest_residual:.1e} (how far it is from meeting the "
            "Karush–Kuhn–Tucker conditions for an optimum). ",
            cause,
            advice,
        ),
        best,
    )


def likely_cause(run: Run) -> str:
    """Why the run's best result is not certified, and what to do about it."""
    model, best = run.model, run.best
    if run.gave_up is not None:
        return run.gave_up
    if run.options.raw:
        mend = " Try without raw=True, or another solver." if isinstance(model, Model) else ""
        return run.failures[0].reason + mend
    if best is None:
        return " ".join(failure.reason for failure in run.failures)
    if isinstance(model, LeastSquaresModel):
        return _cause_in_design(model, best.answer.design)
    if isinstance(model, CompositeModel):
        return "Standardise the features, put less weight on the loss, or loosen tol."
    assert isinstance(model, Model)
    if model.bare_form.l1 and best.answer.form.space.is_precise:
        return Message(
            Argument("X"),
            " has more digits than float64 can hold, and they affect the answer. Problems with "
            "the penalty ‖w‖₁ are solved in float64 only. Standardise its columns.",
        )
    if model.bare_form.l1:
        return "Put more weight on the penalty, or loosen tol."
    return _cause_in_form(best) + _limit_of_precision(model, best)


def _cause_in_form(result: DualResult) -> str:
    form, (beta, w, b) = result.answer.form, result.assessment.point
    if not result.answer.converged:
        return (
            "The refinement ran out of steps, as it can when the solver's answer is far off. "
            "Try another solver."
        )
    terms = max(largest(form.space.sizes(abs(w))), largest(beta) * form.space.largest_product)
    terms /= form.unit(b)
    if form.may_be_unbounded and (result.answer.ray is not None or terms > _LARGE_TERMS):
        return (
            "The classes come so close in feature space that float64 cannot measure the margin, "
            "if there is one. Use a finite C, or a narrower kernel (for RBF, a larger gamma)."
        )
    if terms > _LARGE_TERMS and form.sums.any() and not form.target_size:
        return (
            f"The margin is only {1 / terms:.0e} times the size of the terms that add up to it, "
            "so float64 loses its digits. Use a larger nu or a smaller mu, or loosen tol."
        )
    if terms > _LARGE_TERMS:
        return (
            f"Terms as large as {terms:.0e} cancel in the decision values, so float64 loses "
            "digits. Loosen tol, or lower C or the degree of a polynomial."
        )
    return TOLERANCE_TOO_TIGHT


def _limit_of_precision(model: Model, result: DualResult) -> str:
    """Why more bits were not tried."""
    data = model.data
    if not data.can_be_held:
        return ""
    if has_too_many_free(result):
        return f" Higher precision is limited to {MOST_FREE:,} free support vectors."
    if data.kernel.exactness == Exactness.FLOATS:
        return f" {data.kernel!r} gives its values in float64 only."
    return "" if data.has_more_digits else f" Higher precision is limited to {PRECISE_LIMITS}."


def _cause_in_design(model: LeastSquaresModel, design: Design) -> str:
    if design.condition_number.value < 1e6 and design.has_clear_rank:
        return TOLERANCE_TOO_TIGHT
    finding, loosen = "lost rank to rounding", ""
    if design.has_clear_rank:
        finding, loosen = (
            f"a condition number of {design.condition_number.value:.0e}",
            "loosen tol, ",
        )
    ridge = "a larger ridge" if model.ridge else "a ridge"
    return Message(
        "The features are too close to linearly dependent for float64: the design matrix has "
        f"{finding}. Fit the basis (its centres, knots or period) to the range of ",
        Argument("X"),
        f", use fewer functions, {loosen}or use {ridge}.",
        "" if model.fits_precisely else f" Higher precision is limited to {PRECISE_FIT_LIMITS}.",
    )
