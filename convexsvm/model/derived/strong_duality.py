"""Why the dual has the primal's optimum, by Slater's condition."""

import cvxpy as cp

from convexsvm.duality.deriving.cones import kind_of
from convexsvm.duality.deriving.dual import LagrangianDual
from convexsvm.duality.deriving.parts import Kind
from convexsvm.numerics.machine.silence import silenced
from convexsvm.solvers.budget import deadline_for
from convexsvm.verification.programs.feasible import has_slater_point

_SEARCH_SECONDS = 5
_WEAK = (
    "Weak duality holds in any case: each feasible point of the dual bounds the primal's optimum."
)


def strong_duality(derived: LagrangianDual) -> str:
    """Affine and piecewise linear constraints need only hold. The others must hold strictly."""
    constraints = [part.source for part in derived.parts if not part.is_atom]
    has_domain = any(part.is_atom and _has_domain(part.source) for part in derived.parts)
    if not (constraints or has_domain):
        return (
            "There are no constraints, and every term is finite everywhere. So Slater's condition "
            "holds, and the two optima are equal."
        )
    if not has_domain and all(map(_is_polyhedral, constraints)):
        kind = (
            "affine" if all(each.expr.is_affine() for each in constraints) else "piecewise linear"
        )
        return (
            f"Every constraint is {kind}, so Slater's condition asks only that the primal be "
            "feasible. If it is, the two optima are equal."
        )
    if unset := [each.name() for each in derived.primal.parameters() if each.value is None]:
        return f"We could not tell, since the parameter {unset[0]} has no value. {_WEAK}"
    with silenced():
        is_proved = has_slater_point(derived.primal, deadline_for(_SEARCH_SECONDS))
    if is_proved:
        now = " for the parameters' present values" if derived.primal.parameters() else ""
        return (
            "Some feasible point lies strictly inside every nonlinear constraint and domain"
            f"{now}. That is Slater's condition, so the two optima are equal."
        )
    return (
        "We could not tell. Slater's condition asks for a feasible point strictly inside every "
        f"nonlinear constraint and domain, and none was found. {_WEAK}"
    )


def _is_polyhedral(constraint: cp.Constraint) -> bool:
    is_cone = kind_of(constraint) in (Kind.FREE, Kind.SYMMETRIC)
    return not is_cone and all(each.is_pwl() for each in constraint.args)


def _has_domain(atom: cp.Expression) -> bool:
    """Whether it is infinite somewhere. CVXPY's `domain` also has those of its arguments."""
    own = [each for each in atom.domain if each.variables()]
    return len(own) > sum(bool(each.variables()) for arg in atom.args for each in arg.domain)
