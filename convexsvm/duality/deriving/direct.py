"""Arguments that are just entries of the variables, such as w, w[:2] or x − a.

An atom or a sign constraint on such an argument needs no variable in the dual. Stationarity in
those entries says what its multiplier is.
"""

from collections.abc import Callable, Iterator

import cvxpy as cp
import numpy as np

from convexsvm.duality import cvxpy_internals as internals
from convexsvm.duality.cvxpy_internals import NegExpression
from convexsvm.duality.deriving.combination import Combination
from convexsvm.numerics.arrays import Indices

STACKS = internals.Hstack, internals.Vstack


def entries(arg: cp.Expression, *, may_shift: bool) -> dict[cp.Variable, Indices] | None:
    """The flat positions that it takes of each variable, or None unless it takes each only once.

    If it `may_shift`, it may also negate them or add a constant.
    """
    while may_shift and (shifted := _shifted(arg)) is not None:
        arg = shifted
    variables = arg.variables()
    starts = np.cumsum([0, *(each.size for each in variables)])
    numbers = _numbers(
        arg, {each.id: start for each, start in zip(variables, starts, strict=False)}
    )
    if numbers is None or numbers.min() < 0 or np.bincount(numbers.ravel()).max() > 1:
        return None
    return {
        each: numbers[(numbers >= start) & (numbers < start + each.size)] - start
        for each, start in zip(variables, starts, strict=False)
    }


def _numbers(node: cp.Expression, starts: dict[int, int]) -> Indices | None:
    if isinstance(node, cp.Variable):
        return np.arange(starts[node.id], starts[node.id] + node.size).reshape(node.shape)
    if not isinstance(node, internals.REARRANGEMENTS):
        return None
    parts = []
    for arg in node.args:
        if (numbers := _numbers(arg, starts)) is None:
            return None
        parts.append(numbers.ravel())
    return np.append(np.concatenate(parts), -1)[internals.sources(node)]


def _shifted(node: cp.Expression) -> cp.Expression | None:
    """The z of −z or of z + c."""
    if not isinstance(node, NegExpression | cp.AddExpression):
        return None
    first, *others = (each for each in node.args if not each.is_constant())
    return None if others or first.shape != node.shape else first


def picked(arg: cp.Expression, slope: Callable[[cp.Variable], Combination]) -> Combination:
    """The entries of each variable's `slope` that the argument takes, in the argument's shape."""
    if isinstance(arg, cp.Variable):
        return slope(arg)
    if (shifted := _shifted(arg)) is not None:
        return picked(shifted, slope) * (-1 if isinstance(arg, NegExpression) else 1)
    parts = [picked(each, slope) for each in arg.args]
    if len(parts) == 1 and not isinstance(arg, STACKS):
        return parts[0].rearranged(lambda e: internals.rebuilt(arg, [e]), arg.shape)
    sign = 1 if parts[0].up_to_sign() is parts[0] else -1
    whole = internals.rebuilt(arg, [(each * sign).expression(full=True) for each in parts])
    return Combination.of(whole) * sign


def unstacked(arg: cp.Expression) -> Iterator[cp.Expression]:
    """The pieces of a stack, or else the argument itself."""
    if isinstance(arg, STACKS) or (isinstance(arg, cp.reshape) and len(arg.args) == 1):
        for each in arg.args:
            yield from unstacked(each)
    else:
        yield arg
