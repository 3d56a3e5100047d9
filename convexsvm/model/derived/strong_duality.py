"""Why the dual has the primal's optimum, by Slater's condition."""

import cvxpy as cp

from convexsvm.duality.cvxpy_internals import atom_domain
from convexsvm.duality.deriving.cones import kind_of
from convexsvm.duality.deriving.dual import LagrangianDual
from convexsvm.duality.deriving.parts import Kind
from convexsvm.model.lowering.stated_features import Placeholder
from convexsvm.numerics.machine.silence import silenced
from convexsvm.solvers.budget import deadline_for
from convexsvm.verification.programs.feasible import has_slater_point

_SEARCH_SECONDS = 3


def strong_duality(derived: LagrangianDual) -> str:
    """Affine and piecewise linear constraints need only hold. The others must hold strictly."""
    constraints = [part.source for part in derived.parts if not part.is_atom]
    has_domain = any(part.is_atom and _has_domain(part.source) for part in derived.parts)
    if not (constraints or has_domain):
        return (
            "There are no constraints, and every term is finite everywhere. So Slater's condition "
            "holds, and the two optima are equal."
        )
    primal, condition = derived.primal, _condition(constraints, has_domain)
    if any(isinstance(each, Placeholder) for each in primal.parameters()):
        return (
            f"{condition} If there is one, the two optima are equal. Solve the problem to find out."
        )
    if unset := [each.name() for each in primal.parameters() if each.value is None]:
        return f"{condition} We could not tell if there is one: {unset[0]} has no value."
    with silenced():
        if not has_slater_point(primal, deadline_for(_SEARCH_SECONDS)):
            return f"{condition} We found none, and so could not tell if the optima are equal."
    now = " at the parameters' present values" if primal.parameters() else ""
    return f"{condition} There is one{now}, so the two optima are equal."


def _condition(constraints: list[cp.Constraint], has_domain: bool) -> str:
    if has_domain or not all(map(_is_polyhedral, constraints)):
        return (
            "Slater's condition asks for a feasible point that is strictly inside every nonlinear "
            "constraint and domain."
        )
    kind = "affine" if all(each.expr.is_affine() for each in constraints) else "piecewise linear"
    return f"Every constraint is {kind}, so Slater's condition asks only for a feasible point."


def _is_polyhedral(constraint: cp.Constraint) -> bool:
    is_cone = kind_of(constraint) in (Kind.FREE, Kind.SYMMETRIC)
    return not is_cone and all(each.is_pwl() for each in constraint.args)


def _has_domain(atom: cp.Expression) -> bool:
    """Whether it is infinite somewhere."""
    return any(each.variables() for each in atom_domain(atom))
