"""Several squares of one variable, multiplied out so that they share a single ‖c‖².

    ‖c − k‖² = ‖c‖² − 2k·c + ‖k‖²

The weights of all those squares then add up on one term, which sits directly on c. That gives the
textbook's dual for the smallest ball around points, with no vector of multipliers for each point.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import cvxpy as cp

from convexsvm.duality.cone_form import simplified
from convexsvm.duality.cvxpy_internals import (
    BroadcastTo,
    NegExpression,
    exponent,
    free_entries,
)
from convexsvm.duality.deriving.combination import Combination
from convexsvm.duality.trees import nodes
from convexsvm.numerics.arrays import dense, largest

_LARGEST_CENTRE = 1e3  # beyond which ‖k‖² would cancel too many digits


class _Square(NamedTuple):
    """‖variable − centre‖². A `centre` that is a matrix has a row for each such square."""

    node: cp.Expression
    variable: cp.Variable
    centre: Combination


def shared_squares(parts: Iterable[object], *, may_shift: bool) -> dict[int, cp.Expression]:
    """By the `id` of each square that is to be multiplied out, what takes its place.

    Those with a centre other than 0 are left alone unless it `may_shift`.
    """
    by_variable: dict[int, list[_Square]] = defaultdict(list)
    for node in nodes(parts):
        square = _as_square(node) if isinstance(node, cp.Expression) else None
        if square is not None and _is_safe(square, may_shift):
            by_variable[square.variable.id].append(square)
    replacements: dict[int, cp.Expression] = {}
    for squares in by_variable.values():
        if sum(each.node.size for each in squares) > 1:
            shared = cp.sum_squares(squares[0].variable)
            replacements |= {id(each.node): _multiplied_out(each, shared) for each in squares}
    return replacements


def _is_safe(square: _Square, may_shift: bool) -> bool:
    if free_entries(square.variable) is not None:
        return False
    if not square.centre.addends:
        return True
    centre = square.centre.expression()
    if not may_shift or centre.parameters():
        return False
    return largest(dense(centre.value) if centre.shape else centre.value) <= _LARGEST_CENTRE


def _multiplied_out(square: _Square, shared: cp.Expression) -> cp.Expression:
    node, variable, centre = square
    result = shared
    if centre.addends:
        k = centre.up_to_sign().expression(full=True)
        twice = 2 if centre.up_to_sign() is centre else -2
        if node.size > 1:
            result = shared - twice * (k @ variable) + cp.sum(cp.square(k), axis=1)
        else:
            products = cp.multiply(cp.reshape(k, variable.shape, order="C"), variable)
            result = shared - twice * cp.sum(products) + cp.sum_squares(k)
    return result if result.shape == node.shape else cp.reshape(result, node.shape, order="C")


def _as_square(node: cp.Expression) -> _Square | None:
    if (summed := _summed_squares(node)) is None:
        return None
    arg, axis = summed
    addends = arg.args if isinstance(arg, cp.AddExpression) else [arg]
    moving = [each for each in addends if not each.is_constant()]
    if len(moving) != 1:
        return None
    inner, sign = _without_sign(moving[0])
    if node.size > 1:
        if (row := _each_row(inner)) is inner:
            return None
        inner, inner_sign = _without_sign(row)
        sign *= inner_sign
        inner = inner.args[0] if isinstance(inner, cp.reshape) else inner
    if not (isinstance(inner, cp.Variable) and moving[0].shape == arg.shape):
        return None
    if node.size > 1 and (arg.ndim != 2 or inner.shape != arg.shape[1:] or axis not in (1, -1)):
        return None
    constants = (Combination.of(each, arg.shape) for each in addends if each.is_constant())
    offset = Combination.sum(constants, arg.shape)
    if node.size > 1 and not offset.addends:
        return None
    return _Square(node, inner, offset * -sign)


def _summed_squares(node: cp.Expression) -> tuple[cp.Expression, object] | None:
    """The z and the axis of Σ z²."""
    atom = simplified(node)
    if isinstance(atom, cp.quad_over_lin) and atom.args[1].is_constant():
        return (atom.args[0], atom.axis) if Combination.of(atom.args[1]).is_one else None
    square = atom.args[0] if isinstance(atom, cp.Sum) and atom.args[0].size > 1 else atom
    if isinstance(square, cp.Power) and exponent(square) == 2 and not square.is_constant():
        is_summed = square is not atom
        return (
            (square.args[0], atom.axis if is_summed else None)
            if is_summed or atom.size == 1
            else None
        )
    return None


def _without_sign(node: cp.Expression) -> tuple[cp.Expression, int]:
    return (node.args[0], -1) if isinstance(node, NegExpression) else (node, 1)


def _each_row(node: cp.Expression) -> cp.Expression:
    """The row that a broadcast repeats, or else the node itself."""
    if type(node) is cp.MulExpression and node.args[0].is_constant():  # CVXPY's own broadcasting
        ones, row = node.args
        return row if ones.shape[1:] == (1,) and Combination.of(ones).is_one else node
    is_repeated = isinstance(node, BroadcastTo) and node.args[0].shape[-1:] == node.shape[1:]
    return node.args[0] if is_repeated else node
