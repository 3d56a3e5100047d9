"""The multipliers of each kind of constraint, with the signs of CVXPY's dual values."""

from collections.abc import Callable
from typing import NamedTuple

import cvxpy as cp
import numpy as np

from convexsvm.duality.cvxpy_internals import PSD, Equality, Inequality, NegExpression, dual_cone
from convexsvm.duality.deriving.combination import Combination, is_literal_zero
from convexsvm.duality.deriving.parts import Kind


class Priced(NamedTuple):
    """The Lagrangian gains multiplier·argument for each pair that is `passed`."""

    passed: list[tuple[cp.Expression, Combination]]
    constraints: list[cp.Constraint]


def signed_arguments(constraint: cp.Constraint) -> list[tuple[cp.Expression, int]]:
    """Each argument, and the sign with which its multiplier enters the Lagrangian."""
    if isinstance(constraint, Inequality | Equality):
        return list(zip(constraint.args, (1, -1), strict=True))
    sign = 1 if isinstance(constraint, cp.Zero | cp.NonPos) else -1
    return [(each, sign) for each in constraint.args]


def kind_of(constraint: cp.Constraint) -> Kind:
    if isinstance(constraint, Equality | cp.Zero):
        return Kind.EQUALITY
    if isinstance(constraint, Inequality | cp.NonNeg | cp.NonPos):
        return Kind.NONNEGATIVE
    return Kind.SYMMETRIC if isinstance(constraint, PSD) else Kind.FREE


def priced(
    constraint: cp.Constraint, new_variable: Callable[[tuple[int, ...], Kind], cp.Variable]
) -> Priced:
    """An equality or an inequality has one multiplier, and a cone one for each of its arguments."""
    kind, arguments = kind_of(constraint), signed_arguments(constraint)
    if kind is Kind.FREE:
        variables = [new_variable(each.shape, kind) for each in constraint.args]
        constraints = [_in_dual_cone(constraint, variables)]
    else:
        variable = new_variable(constraint.shape, kind)
        variables = [variable] * len(arguments)
        constraints = [] if kind is Kind.EQUALITY else [variable >= 0]
        if kind is Kind.SYMMETRIC:
            constraints = [variable >> 0]
    pairs = zip(arguments, variables, strict=True)
    return Priced([(arg, Combination.of(each) * sign) for (arg, sign), each in pairs], constraints)


def _in_dual_cone(cone: cp.Constraint, multipliers: list[cp.Variable]) -> cp.Constraint:
    if isinstance(cone, cp.ExpCone):  # CVXPY's own form of it has a rounded e
        u, v, w = multipliers
        return cp.ExpCone(u - v, -u, w)
    if isinstance(cone, cp.PowCone3D):
        x, y, z, power = (cp.vec(each, order="C") for each in (*multipliers, cone.alpha))
        return cp.PowCone3D(x / power, y / (1 - power), z, np.asarray(power.value))
    return dual_cone(cone, multipliers)


def sign_constraint(constraint: cp.Constraint) -> tuple[cp.Expression, int] | None:
    """The z and the s of a constraint s·z ≥ 0, or s·z ⪰ 0, where s is 1 or −1."""
    if kind_of(constraint) not in (Kind.NONNEGATIVE, Kind.SYMMETRIC):
        return None
    sides = [(z, -sign) for z, sign in signed_arguments(constraint) if not is_literal_zero(z)]
    if len(sides) != 1 or sides[0][0].shape != constraint.shape:
        return None
    z, sign = sides[0]
    while isinstance(constraint, PSD) and not isinstance(z, cp.Variable):  # X − 0, or 0 − X
        rest = [each for each in z.args if not is_literal_zero(each)]
        if len(rest) != 1 or not isinstance(z, cp.AddExpression | NegExpression):
            return None
        z, sign = rest[0], -sign if isinstance(z, NegExpression) else sign
    return z, sign
