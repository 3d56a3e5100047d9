"""The intercept of an edited dual.

b is the multiplier of an equality such as Σ βⱼ = s. An edit whose slope is the same in every βⱼ is
constant where that equality holds. It changes no α, and yet adds its slope to the multiplier.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cvxpy as cp
import numpy as np
from scipy import sparse

from convexsvm.duality.cvxpy_internals import AddExpression, Equality, Inequality
from convexsvm.duality.form import Form
from convexsvm.numerics.arrays import Floats, largest

_ROUNDING, _JUST_POSITIVE = 1e-9, 1e-100


class Slope(NamedTuple):
    """What a part of the edits adds to the gradient of a solved maximisation's Lagrangian."""

    gradient: Floats
    is_term: bool
    is_affine: bool


def slopes(
    problem: cp.Problem,
    parts: Iterable[cp.Expression | cp.Constraint],
    variables: Sequence[cp.Variable],
) -> list[Slope]:
    """One for each constraint and for each addend of a term, and one for what those leave out.

    At a kink CVXPY's gradient need not be the solver's. Stationarity gives the difference.
    """
    # |α| has a kink at 0, where only the side of α > 0 counts.
    values, found = [each.value for each in variables], []
    for each, value in zip(variables, values, strict=True):
        each.save_value(np.where(value == 0, _JUST_POSITIVE, value))
    for part in parts:
        is_term = isinstance(part, cp.Expression)
        addends = part.args if isinstance(part, AddExpression) else [_share(part)]
        for addend in addends:
            if (gradient := _gradient(addend, variables)) is not None:
                found.append(Slope(gradient, is_term, addend.is_affine()))
    if not all(each.is_affine for each in found):
        lagrangian = problem.objective.expr + sum(map(_share, problem.constraints))
        if (gradient := _gradient(lagrangian, variables)) is not None:
            found.append(Slope(-gradient, is_term=False, is_affine=False))
    for each, value in zip(variables, values, strict=True):
        each.save_value(value)
    return found


def _share(part: cp.Expression | cp.Constraint) -> cp.Expression:
    """What a term or a constraint adds to the Lagrangian. A cone is left out."""
    if isinstance(part, Equality | Inequality):
        return -cp.sum(cp.multiply(part.dual_value, part.expr))
    return part if isinstance(part, cp.Expression) else cp.Constant(0)


@np.errstate(all="ignore")
def _gradient(addend: cp.Expression, variables: Sequence[cp.Variable]) -> Floats | None:
    try:
        by_variable = addend.grad
    except NotImplementedError:  # CVXPY has none for some atoms, such as norm_inf
        return None
    pieces = [by_variable.get(each, np.zeros(each.size)) for each in variables]
    if any(piece is None for piece in pieces):
        return None
    dense = (piece.toarray() if sparse.issparse(piece) else piece for piece in pieces)
    return np.concatenate(list(map(np.ravel, dense)))


def without_shift(form: Form, found: list[Slope]) -> tuple[float, list[Slope]]:
    """The slope that is common to all of β, and the parts that have no share in it.

    A constant may be written in pieces, as in Σα⁺ − Σα⁻, so the parts are also tried together.
    """
    shift, choices = 0.0, [[each] for each in found]
    choices += [[each for each in found if each.is_term and each.is_affine]]
    choices += [[each for each in found if each.is_affine], found]
    rest = {id(each): each for each in found}
    for choice in choices:
        chosen = [each for each in choice if id(each) in rest]
        if (
            chosen
            and (slope := _common(form, np.sum([each.gradient for each in chosen], axis=0)))
            is not None
        ):
            shift += slope
            for each in chosen:
                del rest[id(each)]
    return shift, list(rest.values())


def _common(form: Form, slope: Floats) -> float | None:
    """The mean over the form's groups of a slope in β that is the same throughout each."""
    by_group = [slope[(members > 0) & form.movable] for members in form.groups]
    if any(np.ptp(each) > _ROUNDING * largest(each) for each in by_group):
        return None
    return float(np.mean([each.mean() for each in by_group]))
