"""Atoms that lie directly inside one another, and have one multiplier between them in a textbook.

Taken one by one, max(0, z)² would have a v for the square and a u for the maximum, with 0 ≤ u ≤ v.
The square's cost rises with v, so v = u at the optimum. The same holds for |z| inside an atom, with
v = |u|.
"""

from typing import NamedTuple

import cvxpy as cp

from convexsvm.duality.cvxpy_internals import NegExpression
from convexsvm.duality.deriving.combination import Combination, is_literal_zero


class Inner(NamedTuple):
    """An atom's argument is `sign`·z, or max(0, `sign`·z) if it is `one_sided`.

    With a `tube` ε it is max(0, |z| − ε). An atom that is itself a max(0, ·) is included in those.
    """

    z: cp.Expression
    sign: int = 1
    one_sided: bool = False
    tube: Combination | None = None


def inner(atom: cp.Expression, *, is_even: bool) -> Inner:
    """What the multiplier of this atom is passed to."""
    z = next(each for each in atom.args if not each.is_constant())
    if _positive_part(atom) is not None:
        return _tube(z) or Inner(z)
    if not is_even:
        return Inner(z)
    if isinstance(z, cp.abs) and z.args[0].is_affine():
        return Inner(z.args[0])
    if (part := _positive_part(z)) is not None:
        return _tube(part) or Inner(part, one_sided=True)
    negated = z.args[0] if isinstance(z, NegExpression) else z  # CVXPY's neg(z) is −min(z, 0)
    if (part := _positive_part(negated, cp.minimum)) is not None:
        return Inner(part, -1, one_sided=True)
    return Inner(z)


def _positive_part(
    node: cp.Expression, kind: type[cp.Expression] = cp.maximum
) -> cp.Expression | None:
    """The z of max(0, z)."""
    if type(node) is not kind:
        return None
    pieces = [each for each in node.args if not is_literal_zero(each)]
    return pieces[0] if len(pieces) == 1 and pieces[0].shape == node.shape else None


def _tube(node: cp.Expression) -> Inner | None:
    """The z and the ε ≥ 0 of |z| − ε."""
    addends = node.args if isinstance(node, cp.AddExpression) else [node]
    first, *others = (each for each in addends if not each.is_constant())
    constants = [each for each in addends if each.is_constant()]
    if others or not (isinstance(first, cp.abs) and first.shape == node.shape):
        return None
    if not all(each.is_nonpos() for each in constants):
        return None
    offset = Combination.sum((Combination.of(each, node.shape) for each in constants), node.shape)
    return Inner(first.args[0], tube=-offset)
