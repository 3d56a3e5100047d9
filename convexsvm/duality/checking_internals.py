"""What comparing two duals uses of CVXPY beyond its documented names."""

import cvxpy as cp

from convexsvm.duality.cvxpy_internals import Atom


def atom_domain(atom: Atom) -> list[cp.Constraint]:
    """Where this one atom is finite, without the domains of its arguments."""
    return list(atom._domain())
