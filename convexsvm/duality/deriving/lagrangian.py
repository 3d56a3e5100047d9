"""The Lagrangian of a derivation, and each part's share of the duality gap, in CVXPY.

These hold products of the primal's and the dual's variables. They can be printed and evaluated, but
not solved.
"""

import cvxpy as cp
import numpy as np

from convexsvm.duality import cvxpy_internals as internals
from convexsvm.duality.deriving.combination import Combination, is_literal_zero
from convexsvm.duality.deriving.cones import kind_of, sign_constraint
from convexsvm.duality.deriving.dual import LagrangianDual
from convexsvm.duality.deriving.parts import Kind, Part


def lagrangian(derived: LagrangianDual) -> cp.Expression:
    """The objective, plus each multiplier times its constraint.

    An atom that has a multiplier stands as multiplier·argument − cost.
    """
    replaced = {id(part.source) for part in derived.parts if part.is_atom and not part.is_direct}
    objective = _without(derived.rewritten.objective, replaced)
    addends = []
    for part in derived.parts:
        if not (part.is_atom and part.is_direct):
            for arg, multiplier in pairs(part):
                if (rest := _without(arg, replaced)) is not None:
                    addends.append(inner_product(multiplier * derived.sense, rest))
            addends += [(-part.cost * derived.sense).expression()] if part.cost.addends else []
    return _added(addends if objective is None else [objective, *addends])


def pairs(part: Part) -> list[tuple[cp.Expression, Combination]]:
    """Each argument with its multiplier. The two sides of a constraint count as one argument."""
    if part.symbol is not None and (signed := sign_constraint(part.source)):
        return [(signed[0], Combination.of(part.symbol) * -signed[1])]
    passed = [(arg, each) for arg, each in part.passed if not is_literal_zero(arg)]
    if len(passed) == 2 and not part.is_atom and kind_of(part.source) is not Kind.FREE:
        return [(part.source.expr, passed[0][1])]
    return passed


def inner_product(multiplier: Combination, arg: cp.Expression) -> cp.Expression:
    """Σ multiplierᵢ·argᵢ, with any minus sign in front."""
    ((coefficient, addend),) = multiplier.gathered().addends
    product = cp.multiply(addend.expression, arg)
    if product.size < np.prod(multiplier.shape):
        product = cp.broadcast_to(product, multiplier.shape)
    return (
        Combination.of(cp.sum(product) if product.shape else product) * coefficient
    ).expression()


def weighted_atom(part: Part) -> cp.Expression:
    """Σ weightᵢ·atomᵢ, as it stands in the Lagrangian of a minimisation."""
    assert part.weight is not None
    return inner_product(part.weight, part.source)


def linearised_atom(part: Part) -> cp.Expression:
    """Σ multiplier·argument − cost, whose maximum over the multipliers is the `weighted_atom`."""
    addends = [inner_product(each, arg) for arg, each in pairs(part) if each.addends]
    return _added([*addends, (-part.cost).expression()] if part.cost.addends else addends)


def _added(addends: list[cp.Expression]) -> cp.Expression:
    return sum(addends[1:], addends[0]) if addends else cp.Constant(0.0)


def _without(node: cp.Expression, replaced: set[int]) -> cp.Expression | None:
    """The expression with 0 in place of these atoms, or None if nothing else is left."""
    if id(node) in replaced:
        return None
    if node.is_constant() or not isinstance(node, internals.AffAtom) or node.is_affine():
        return node
    args = [_without(each, replaced) for each in node.args]
    left = [each for each in args if each is not None]
    if not left or (isinstance(node, internals.PRODUCTS) and len(left) < len(args)):
        return None
    if isinstance(node, cp.AddExpression):
        return _added(left)
    zeros = [cp.Constant(np.zeros(each.shape)) for each in node.args]
    return internals.rebuilt(
        node, [z if a is None else a for a, z in zip(args, zeros, strict=True)]
    )
