"""A problem as the certificate takes it: at its parameters' values, and convex in fact."""

from collections.abc import Mapping

import cvxpy as cp
import numpy as np
from scipy import linalg

from convexsvm.certificate.exact_kkt import require_semidefinite
from convexsvm.duality.cvxpy_internals import Wrap, given_name, nsd_wrap
from convexsvm.duality.trees import nodes
from convexsvm.errors import InputError, NotConvexError
from convexsvm.numerics.arrays import Floats, dense, largest
from convexsvm.numerics.number_systems import RATIONALS

_ROUNDED_MATRIX = 1e-10  # how far below 0 its eigenvalues may be, relative to its trace


def at_present_values(
    problem: cp.Problem, constraints: Mapping[str, cp.Constraint]
) -> tuple[cp.Problem, Mapping[str, cp.Constraint]]:
    """With constants for its parameters, so that a weight of 0 or an infinite bound is seen."""
    if unset := [each.name() for each in problem.parameters() if each.value is None]:
        raise InputError(f"The parameter {unset[0]} has no value. Give it one.")
    if not problem.parameters():
        return problem, constraints
    constants = {id(each): _constant(each) for each in problem.parameters()}
    fixed = {name: each.tree_copy(constants) for name, each in constraints.items()}
    return cp.Problem(problem.objective.tree_copy(constants), list(fixed.values())), fixed


def _constant(parameter: cp.Parameter) -> cp.Expression:
    constant = cp.Constant(parameter.value, name=given_name(parameter))
    if parameter.attributes["PSD"]:
        return cp.psd_wrap(constant)
    return nsd_wrap(constant) if parameter.attributes["NSD"] else constant


def require_convex_forms(problem: cp.Problem, *, exactly: bool) -> None:
    """CVXPY takes a matrix in `psd_wrap` on trust, and weak duality fails if that is misplaced."""
    for node in nodes([problem.objective, *problem.constraints]):
        if not isinstance(node, cp.QuadForm) or node.is_constant():
            continue
        if exactly or isinstance(node.args[1], Wrap):
            P = dense(node.args[1].value) * (1 if node.is_atom_convex() else -1)
            if not _is_nearly_semidefinite((P + P.T) / 2):
                raise InputError(
                    "The matrix of a quad_form is not semidefinite, so the problem is not convex."
                )
            if exactly:
                _require_exactly_semidefinite(P)


def _is_nearly_semidefinite(P: Floats) -> bool:
    P[np.diag_indices(len(P))] += _ROUNDED_MATRIX * max(np.trace(P), largest(P)) or 1.0
    return bool(linalg.lapack.dpotrf(P, overwrite_a=True)[1] == 0)


def _require_exactly_semidefinite(P: Floats) -> None:
    doubled = [
        {
            j: RATIONALS.number(P[i, j]) + RATIONALS.number(P[j, i])
            for j in np.flatnonzero(P[i] + P[:, i]).tolist()
        }
        for i in range(len(P))
    ]
    try:
        require_semidefinite(doubled)
    except NotConvexError:
        raise InputError(
            "rigorous=True needs the matrix of a quad_form to be exactly semidefinite, but "
            "because of rounding it is not. For the matrix FᵀF, write cp.sum_squares(F @ x)."
        ) from None
