"""The dual of any convex CVXPY problem, with the steps that lead to it."""

from collections.abc import Mapping
from types import MappingProxyType

import cvxpy as cp

from convexsvm.duality.deriving.dual import LagrangianDual, constraint_names
from convexsvm.errors import InputError


class Derivation:
    """The Lagrangian dual of a convex problem, and how it follows from the primal.

    Attributes
    ----------
    primal, dual : cvxpy.Problem
        The dual has variables of its own, the primal's parameters, and the primal's optimum.
    multipliers : mapping from str to cvxpy.Variable
        The dual's variables, by the name of the constraint or term that each belongs to.

    Examples
    --------
    >>> x = cp.Variable(2, name="x")
    >>> derivation = cs.derive(cp.Problem(cp.Minimize(cp.sum_squares(x)), [cp.sum(x) == 2]))
    >>> list(derivation.multipliers)
    ['constraints[0]']
    """

    def __init__(self, primal: cp.Problem, constraints: Mapping[str, cp.Constraint]) -> None:
        self._derived = LagrangianDual(primal, constraints)
        self.primal, self.dual = primal, self._derived.cvxpy
        self.multipliers = MappingProxyType(self._derived.multipliers)


def derive(problem: cp.Problem) -> Derivation:
    """Derive the Lagrangian dual of a convex problem.

    Parameters
    ----------
    problem : cvxpy.Problem
        It must be continuous, real and convex by CVXPY's DCP rules. It is left unchanged.

    Returns
    -------
    Derivation

    Examples
    --------
    >>> x = cp.Variable(2, name="x")
    >>> dual = cs.derive(cp.Problem(cp.Minimize(cp.sum_squares(x)), [cp.sum(x) == 2])).dual
    >>> round(float(dual.solve("CLARABEL")), 6)
    2.0
    """
    if not isinstance(problem, cp.Problem):
        raise InputError(f"derive takes a cvxpy.Problem, not a {type(problem).__name__}.")
    return Derivation(problem, constraint_names(problem))
