"""The same trees, with names on the constants that someone knows by name.

A name only ever replaces an equal value, so that a wrong guess can be odd but never false.
"""

from collections.abc import Mapping
from enum import IntEnum
from typing import Any, TypeVar, cast

import cvxpy as cp

from convexsvm.duality import cvxpy_internals as internals
from convexsvm.duality.cvxpy_internals import nonneg_wrap, nonpos_wrap, nsd_wrap
from convexsvm.duality.printing.constraints import bounds
from convexsvm.duality.printing.known_arrays import KnownArrays, as_constant
from convexsvm.duality.trees import children, nodes
from convexsvm.errors import InputError

Parts = TypeVar("Parts")


class Likelihood(IntEnum):
    """That a number in some place is the named one that it equals, and not a literal."""

    NONE = 0
    LAST_RESORT = 1
    LIKELY = 2


def with_names(parts: Parts, names: Mapping[str, Any], *, strict: bool = True) -> Parts:
    """The same trees, in which each constant that equals one of `names` is a named constant.

    The variables and parameters are the same objects, shared subtrees stay shared, and the given
    trees are not changed. A constraint that has changed is a new one, with no multiplier yet.

    Parameters
    ----------
    parts : cvxpy.Problem, objective, constraint or expression, or a list, tuple or dict of them
    names : mapping from str to array, number, cvxpy.Variable or cvxpy.Parameter
        An array is also found transposed, one row at a time, and with its rows scaled by a named
        vector. A vector is found negated or as a column, and a number as a factor or a bound.
        A variable or a parameter keeps its own name in the tree: give `names` to `Printer` too.
    strict : bool, default=True
        Whether a name that matches nothing is an `InputError`.

    Returns
    -------
    The same kind of thing as `parts`.
    """
    if not isinstance(names, Mapping) or not all(isinstance(name, str) and name for name in names):
        raise InputError('names must be a dict from names to values, such as {"X": X, "C": 10}.')
    if not names:
        return parts
    if isinstance(parts, Mapping):
        named = with_names(list(parts.values()), names, strict=strict)
        return cast(Parts, dict(zip(parts, named, strict=True)))
    if isinstance(parts, cp.Problem):
        objective, *rest = with_names([parts.objective, *parts.constraints], names, strict=strict)
        return cast(Parts, cp.Problem(objective, rest))
    if not isinstance(parts, list | tuple):
        return with_names([parts], names, strict=strict)[0]
    namer = _Namer(list(parts), names)
    if strict and (missing := [name for name in names if name not in namer.found]):
        raise InputError(
            f"names has {missing[0]!r}, but no constant in the problem has that value. Python "
            "computes C / 2 or 2 * X before CVXPY sees it, so the original value is lost. Write "
            f"it as cp.Constant(value, name={missing[0]!r}) instead."
        )
    return cast(Parts, type(parts)(namer.new[id(each)] for each in parts))


class _Namer:
    def __init__(self, roots: list[Any], names: Mapping[str, Any]) -> None:
        leaves = {
            n: each for n, each in names.items() if isinstance(each, cp.Variable | cp.Parameter)
        }
        constants = {n: as_constant(n, each) for n, each in names.items() if n not in leaves}
        self._numbers = {name: each for name, each in constants.items() if not each.shape}
        self._arrays = KnownArrays({name: each for name, each in constants.items() if each.shape})
        ordered = nodes(roots)
        # The bounds of a variable stay as they are, but a name that is only there is no mistake.
        declared = [
            one for each in ordered if isinstance(each, cp.Variable) for one in bounds(each)
        ]
        ordered = nodes([*roots, *declared])
        self._best: dict[float, Likelihood] = {}
        for node in ordered:
            for place, child in enumerate(children(node)):
                if (value := _literal(child)) is not None:
                    best = self._best.get(value, Likelihood.LAST_RESORT)
                    self._best[value] = max(best, _likelihood(node, place, value))
        self.new: dict[int, Any] = {}
        self._rows: dict[int, frozenset[tuple[int, int]]] = {}  # each a position, of so many
        for node in ordered:
            self.new[id(node)] = self._named(node)
        present = nodes(self.new[id(each)] for each in (*roots, *declared))
        inside = {id(each) for root in roots if leaves for each in root.parameters()}
        inside |= {id(each) for each in present}
        self.found = {name for name, each in (leaves | constants).items() if id(each) in inside}
        self.found |= {internals.given_name(each) or "" for each in present if _is_constant(each)}

    def _named(self, node: Any) -> Any:
        if _is_constant(node) and node.shape and internals.given_name(node) is None:
            named, row = self._arrays.expression_for(node)
            self._rows[id(node)] = frozenset([row] if row else [])
            return node if named is None else _with_sign_of(node, named)
        old = children(node)
        rows = frozenset[tuple[int, int]]().union(*(self._rows[id(each)] for each in old))
        self._rows[id(node)] = rows if len(rows) <= 2 else frozenset(list(rows)[:2])
        if isinstance(node, internals.PartialProblem | cp.Problem):
            return node
        new = [self._argument(node, place) for place in range(len(old))]
        if all(first is second for first, second in zip(old, new, strict=True)):
            return node
        if isinstance(node, internals.indicator):
            return internals.indicator(new, node.err_tol)
        return internals.rebuilt(node, new)

    def _argument(self, node: Any, place: int) -> Any:
        child = node.args[place]
        if (value := _literal(child)) is None:
            new = self.new[id(child)]
            is_rewritten = _is_constant(child) and not _is_constant(new)
            if isinstance(node, cp.QuadForm) and place == 1 and is_rewritten:
                return _with_curvature_of(child, new)
            return new
        likelihood, named = _likelihood(node, place, value), None
        is_factor = isinstance(node, cp.multiply)
        if len(rows := self._rows[id(node)]) == 1 and likelihood and (is_factor or abs(value) != 1):
            named = self._arrays.entry_for(value, *next(iter(rows)), is_factor)
        if named is None and likelihood >= self._best[value]:
            named = next((each for each in self._numbers.values() if each.value == value), None)
        return child if named is None else _in_place_of(child, named)


def _is_constant(node: Any) -> bool:
    return isinstance(node, cp.Constant)


def _literal(node: Any) -> float | None:
    """The unnamed number that the node is, perhaps promoted or with a minus before it."""
    while isinstance(node, internals.Promote | internals.NegExpression):
        node = node.args[0]
    is_number = _is_constant(node) and not node.shape and internals.given_name(node) is None
    return float(node.value) if is_number and node.is_real() and node.value == node.value else None


def _in_place_of(node: cp.Expression, named: cp.Expression) -> cp.Expression:
    if _is_constant(node):
        return _with_sign_of(node, named)
    return internals.rebuilt(node, [_in_place_of(node.args[0], named)])


def _with_sign_of(constant: cp.Constant, equal: cp.Expression) -> cp.Expression:
    """CVXPY knows the sign of y[3] only if all of y has it, and convexity may rest on that."""
    if _is_constant(equal):
        return equal
    if constant.is_nonneg() and not equal.is_nonneg():
        return nonneg_wrap(equal)
    return nonpos_wrap(equal) if constant.is_nonpos() and not equal.is_nonpos() else equal


def _with_curvature_of(matrix: cp.Constant, equal: cp.Expression) -> cp.Expression:
    if matrix.is_psd():
        return cp.psd_wrap(equal)
    return nsd_wrap(equal) if matrix.is_nsd() else cp.symmetric_wrap(equal)


def _likelihood(node: Any, place: int, value: float) -> Likelihood:
    is_plain = value in (0, 1, -1)
    if isinstance(node, cp.multiply | internals.DivExpression):
        half = 0.5 if isinstance(node, cp.multiply) else 2
        other = node.args[1 - place]
        is_square = isinstance(other, cp.Power) or (other.is_quadratic() and not other.is_affine())
        return Likelihood.LAST_RESORT if is_square and value == half else Likelihood.LIKELY
    if isinstance(node, internals.Inequality | internals.Equality):
        if not is_plain:
            return Likelihood.LIKELY
        is_upper = isinstance(node, internals.Inequality) and place == 1 and value == 1
        return Likelihood.LAST_RESORT if is_upper else Likelihood.NONE
    if isinstance(node, cp.AddExpression | cp.maximum | cp.minimum) and not is_plain:
        return Likelihood.LAST_RESORT
    return Likelihood.NONE
