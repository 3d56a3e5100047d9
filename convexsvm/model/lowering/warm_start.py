"""From a user's `warm_start` to a start for the solvers."""

import numpy as np

from convexsvm.duality.model import Model
from convexsvm.errors import InputError
from convexsvm.numerics.arrays import Floats, Indices, folded
from convexsvm.numerics.validation import as_vector
from convexsvm.solvers.base import DualAnswer
from convexsvm.verification.candidate import read_numbers


def read_warm_start(model: Model, given: object) -> DualAnswer | None:
    """`given` is a solution on the same rows, or its α, or with the penalty ‖w‖₁ its w."""
    if given is None:
        return None
    if model.bare_form.l1:
        width = model.data.dimension or 0
        w = read_numbers(getattr(given, "w", given), "warm_start", width, "a solution, or its w")
        return DualAnswer(model.bare_form, model.zeros(), None if w is None else w.astype(float))

    alpha = as_vector(getattr(given, "alpha", given), "warm_start", len(model.signs))
    is_typed = model.is_classifier and not hasattr(given, "alpha")
    if is_typed and (alpha < 0).any() and not model.alpha_may_be_negative(model.bare_form):
        row = np.argmax(alpha < 0)
        raise InputError(f"warm_start is negative at row {row}. Give α ≥ 0, not y·α.")
    factor = _box_factor(model, alpha, np.asarray(getattr(given, "at_bound", [])))
    return DualAnswer(model.bare_form, model.beta_of(factor * alpha) / factor, box_factor=factor)


def _box_factor(model: Model, alpha: Floats, capped: Indices) -> float:
    """The factor that brings the α which were at their caps to this model's caps."""
    if not len(capped):
        return 1.0
    terms, coefficients = model.bare_form, (model.signs * alpha)[capped]
    lo, hi = (folded(bound, model.data.copies)[capped] for bound in (terms.lo, terms.hi))
    factor = float(np.median(np.where(coefficients > 0, hi, lo) / coefficients))
    return factor if 0 < factor < np.inf else 1.0
