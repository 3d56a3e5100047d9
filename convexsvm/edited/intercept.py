"""The intercept of an edited dual.

b is the multiplier of an equality such as Σ βⱼ = s. An edit whose slope is the same in every βⱼ is
constant where that equality holds. It changes no α, and yet adds its slope to the multiplier.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.add_expr import AddExpression
from cvxpy.constraints import Equality, Inequality
from scipy import sparse

from convexsvm.arrays import Floats, largest
from convexsvm.duality.form import Form

_ROUNDING = 1e-9


def slopes(parts: Iterable[Any], variables: Sequence[cp.Variable]) -> Iterator[tuple[Floats, bool]]:
    """The gradient that each constraint, and each addend of a term, gives to the Lagrangian of a
    solved maximisation, and whether it is a term's. Those at a kink are left out.
    """
    for part in parts:
        if isinstance(part, Equality | Inequality):
            addends = [-cp.sum(cp.multiply(part.dual_value, part.expr))]
        else:
            addends = part.args if isinstance(part, AddExpression) else [part]
        for addend in addends:
            gradient = addend.grad if isinstance(addend, cp.Expression) else {}
            pieces = [gradient.get(each, np.zeros(each.size)) for each in variables]
            if not any(piece is None for piece in pieces):
                dense = (piece.toarray() if sparse.issparse(piece) else piece for piece in pieces)
                yield np.concatenate(list(map(np.ravel, dense))), isinstance(part, cp.Expression)


def common_slope(form: Form, slope: Floats) -> float | None:
    """The mean over the form's groups of a slope in β that is the same throughout each."""
    by_group = [slope[(members > 0) & form.movable] for members in form.groups]
    if any(np.ptp(each) > _ROUNDING * largest(each) for each in by_group):
        return None
    return float(np.mean([each.mean() for each in by_group]))
