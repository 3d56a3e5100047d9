"""Telling a model that was fitted with weights on its rows from one that has not converged."""

from typing import Any

import numpy as np

from convexsvm.interop.pairwise import Part
from convexsvm.interop.sklearn_parts import sklearn_parts
from convexsvm.numerics.machine.silence import silenced
from convexsvm.numerics.validation import as_matrix
from convexsvm.verification.report import Verification

_BEYOND_TOLERANCES = 0.01  # a KKT residual that no solver leaves at its default settings
_CLEARLY = 30


def is_far_off(result: Verification) -> bool:
    return result.largest_residual > _BEYOND_TOLERANCES


def suggests_weights(model: Any, X: Any, y: Any, judged: list[tuple[Part, Verification]]) -> bool:
    """Whether the model is far from the optimum in a way that weights would explain."""
    far_off = [(part, result) for part, result in judged if is_far_off(result)]
    if not far_off:
        return False
    if "alpha" in far_off[0][0].answer:
        return all(_fits_other_caps(part, result) for part, result in far_off)
    # w alone shows nothing. But if the solver was at fault, it does no better a second time.
    return _CLEARLY * _gap_of_a_refit(model, X, y) < max(each.relative_gap for _, each in far_off)


def _gap_of_a_refit(model: Any, X: Any, y: Any) -> float:
    from sklearn.base import clone  # slow to import

    with silenced():  # the user has seen them, in the first fit
        again = clone(getattr(model, "best_estimator_", model)).fit(
            as_matrix(X) if np.ndim(X) == 1 else X, y
        )
    parts = sklearn_parts(again, X, y, None)
    return max(part.problem.verify(**part.answer).relative_gap for part in parts)


def _fits_other_caps(part: Part, result: Verification) -> bool:
    if result.residuals["box"] > _BEYOND_TOLERANCES:  # no solver lets α pass its cap
        return True

    # Weights move only the caps. Whatever they are, no support vector is clear of the margin or
    # inside the tube, and every other row is. A solver that stops early breaks that order.
    problem: Any = part.problem
    alpha, f = np.asarray(part.answer["alpha"]), result.decision_values
    used = alpha != 0
    if hasattr(problem, "t"):
        errors = problem.t - f
        pull = np.where(used, np.sign(alpha) * errors, np.abs(errors))
        edge, unit = getattr(problem, "epsilon", 0.0), np.std(problem.t)
    else:
        pull = -getattr(problem, "y", 1) * f
        edge, unit = (-1.0, 1.0) if hasattr(problem, "C") else (-np.inf, np.abs(f).max())
    overlap = pull[~used].max(initial=edge) - pull[used].min(initial=np.inf)
    return bool(overlap <= unit * min(_BEYOND_TOLERANCES, result.largest_residual) / 4)
