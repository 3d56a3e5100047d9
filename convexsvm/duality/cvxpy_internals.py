"""What the library imports from CVXPY beyond its documented names, and its private attributes.

If a new release of CVXPY moves or changes one of these, this is the file to mend.
"""

import re
from collections.abc import Sequence
from contextlib import nullcontext
from fractions import Fraction
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.add_expr import AddExpression
from cvxpy.atoms.affine.affine_atom import AffAtom
from cvxpy.atoms.affine.binary_operators import DivExpression, MulExpression
from cvxpy.atoms.affine.broadcast_to import broadcast_to as BroadcastTo
from cvxpy.atoms.affine.concatenate import Concatenate
from cvxpy.atoms.affine.diag import diag_mat, diag_vec
from cvxpy.atoms.affine.hstack import Hstack
from cvxpy.atoms.affine.index import index, special_index
from cvxpy.atoms.affine.promote import Promote
from cvxpy.atoms.affine.trace import Trace
from cvxpy.atoms.affine.unary_operators import NegExpression
from cvxpy.atoms.affine.upper_tri import upper_tri
from cvxpy.atoms.affine.vstack import Vstack
from cvxpy.atoms.affine.wraps import Wrap, nonneg_wrap, nonpos_wrap, nsd_wrap, symmetric_wrap
from cvxpy.atoms.atom import Atom
from cvxpy.atoms.elementwise.elementwise import Elementwise
from cvxpy.atoms.elementwise.huber import HuberAtom
from cvxpy.atoms.elementwise.power import PowerApprox
from cvxpy.atoms.geo_mean import GeoMeanApprox
from cvxpy.atoms.perspective import PerspectiveAtom
from cvxpy.atoms.pnorm import PnormApprox
from cvxpy.atoms.suppfunc import SuppFuncAtom
from cvxpy.constraints import PSD, SOC, Equality, Inequality
from cvxpy.constraints.second_order import RSOC
from cvxpy.expressions import expression as expression_module
from cvxpy.expressions.leaf import Leaf
from cvxpy.lin_ops.lin_utils import ID_COUNTER, get_id
from cvxpy.problems.problem import SolverStats
from cvxpy.problems.problem_form import ProblemForm
from cvxpy.reductions.cone2cone.approx import ApproxCone2Cone
from cvxpy.reductions.dcp2cone.canonicalizers import CANON_METHODS
from cvxpy.reductions.dcp2cone.cone_matrix_stuffing import ConeDims
from cvxpy.reductions.solution import Solution
from cvxpy.reductions.solvers.defines import SOLVER_MAP_CONIC, SOLVER_MAP_QP
from cvxpy.transforms.indicator import indicator
from cvxpy.transforms.partial_optimize import PartialProblem
from cvxpy.utilities.solver_context import SolverInfo
from scipy import sparse

from convexsvm.errors import InputError
from convexsvm.numerics.arrays import Floats, Indices, Mask
from convexsvm.numerics.machine.silence import silenced

__all__ = [
    "ID_COUNTER",
    "PSD",
    "RSOC",
    "SOC",
    "SOLVER_MAP_QP",
    "AddExpression",
    "AffAtom",
    "Atom",
    "BroadcastTo",
    "Concatenate",
    "ConeDims",
    "DivExpression",
    "Elementwise",
    "Equality",
    "GeoMeanApprox",
    "Hstack",
    "HuberAtom",
    "Inequality",
    "Leaf",
    "MulExpression",
    "NegExpression",
    "PartialProblem",
    "PerspectiveAtom",
    "PnormApprox",
    "PowerApprox",
    "Promote",
    "Solution",
    "SolverStats",
    "SuppFuncAtom",
    "Trace",
    "Vstack",
    "Wrap",
    "diag_mat",
    "diag_vec",
    "index",
    "indicator",
    "nonneg_wrap",
    "nonpos_wrap",
    "nsd_wrap",
    "special_index",
    "symmetric_wrap",
    "upper_tri",
]

# Each entry of their result is one entry of an argument, or 0.
REARRANGEMENTS = (
    *(index, special_index, cp.reshape, cp.transpose, Promote, BroadcastTo),
    *(Hstack, Vstack, Concatenate, diag_vec, diag_mat, upper_tri, Wrap, cp.conj, cp.real),
)

# One argument of these is a constant coefficient.
PRODUCTS = (cp.MulExpression, DivExpression, cp.kron, cp.conv, cp.convolve)

_DEPRECATED = (cp.conv, cp.NonPos)

# CVXPY asks this for the cones that it may use. It has no power cone, since CVXPY then warns.
_CONES = SolverInfo(cp.CLARABEL, frozenset({cp.Zero, cp.NonNeg, SOC, PSD, cp.ExpCone}))
_WITH_POWER_CONES = SolverInfo(
    cp.SCS, _CONES.solver_supported_constraints | {cp.PowCone3D, cp.PowConeND}
)


def given_name(leaf: Leaf) -> str | None:
    """The name that someone gave a constant, a parameter or a variable, and not CVXPY's own."""
    name: str | None = leaf._name
    return None if name is None or re.fullmatch(r"(var|param)\d+", name) else name


def star_products() -> int:
    """How often `*` has been taken for a matrix product in this process."""
    return int(vars(expression_module)["__STAR_MATMUL_COUNT__"])


def constant_on(array: Floats, name: str) -> cp.Constant:
    """A constant that holds this read-only matrix itself, where CVXPY would copy it."""
    leaf = cp.Constant(np.zeros((1, 1), int), name=name)
    leaf._value, leaf._shape = array, array.shape
    return leaf


def rename(variable: cp.Variable, name: str) -> None:
    variable._name = name


def index_key(node: index | special_index) -> Any:
    """What stands between the square brackets."""
    return node._orig_key if isinstance(node, index) else node.key


def is_transposed_matrix(node: cp.Expression) -> bool:
    """CVXPY writes Mᵀ with or without its axes."""
    if not (isinstance(node, cp.transpose) and node.ndim == 2):
        return False
    return node.axes is None or bool(node.axes[0] % 2)


def exponent(node: cp.Power | cp.Pnorm) -> Fraction | float:
    """The p that CVXPY solves with. It may have put a nearby fraction in place of the given one."""
    p: Fraction | float = node.p_used if isinstance(node, cp.Power) else node.p
    return p


def sources(node: Atom) -> Indices:
    """For one of the `REARRANGEMENTS`, where each entry comes from, in an array of its shape.

    The arguments' entries are numbered from 0, each argument's in C order. An entry of 0 has −1.
    """
    if isinstance(node, Promote):
        return np.zeros(node.shape, np.intp)
    starts = np.cumsum([0, *(each.size for each in node.args)])
    numbered = [
        np.arange(start + 1.0, start + 1 + each.size).reshape(each.shape)
        for start, each in zip(starts, node.args, strict=False)
    ]
    return np.asarray(np.reshape(node.numeric(numbered), node.shape), dtype=np.intp) - 1


def free_entries(variable: cp.Variable) -> Mask | None:
    """For a diagonal or sparse variable, the entries that need not be 0."""
    if variable.attributes["diag"]:
        return np.eye(variable.shape[0], dtype=bool)
    if variable.sparse_idx is None:
        return None
    free = np.zeros(variable.shape, bool)
    free[variable.sparse_idx] = True
    return free


def value_of(variable: cp.Variable) -> Any:
    """Its value. CVXPY warns if that of a sparse variable is read in the usual way."""
    if variable.sparse_idx is None or variable._value is None:
        return variable.value
    return variable.value_sparse.toarray()


def numeric(node: cp.Expression, values: Sequence[Any]) -> Any:
    """Its value at these of its arguments. None where CVXPY would solve, or set variables."""
    if not isinstance(node, Atom) or isinstance(node, PerspectiveAtom | SuppFuncAtom):
        return None
    if isinstance(node, cp.quad_over_lin) and not np.any(values[0]):
        return np.zeros(node.shape)  # as in its cone form, even over 0
    value = node.numeric(list(values))
    return value if sparse.issparse(value) else np.reshape(value, node.shape)


def rebuilt(node: Any, args: Sequence[Any]) -> Any:
    """The same atom or constraint on other arguments. A constraint gets an id of its own."""
    with silenced() if isinstance(node, _DEPRECATED) else nullcontext():  # the user has been told
        copy = node.copy(list(args))
    if isinstance(copy, cp.Constraint):
        copy.id = get_id()
    return copy


def dual_cone(cone: cp.Constraint, multipliers: Sequence[cp.Expression]) -> cp.Constraint:
    """The constraint that these lie in the dual cone. There is one for each of its arguments."""
    return cone._dual_cone(*multipliers)


def has_cone_form(node: Any) -> bool:
    return type(node) in CANON_METHODS


def cone_form(node: Atom, args: Sequence[cp.Expression]) -> tuple[cp.Expression, list[Any]]:
    """An affine t in new variables, and constraints that allow just the t ≥ node(args).

    For a concave atom they allow just the t ≤ node(args). The arguments must be affine.
    """
    context = _CONES
    if isinstance(node, PerspectiveAtom) and node.f.parameters():
        raise InputError(
            f"The parameter {node.f.parameters()[0].name()} is inside a perspective, where CVXPY "
            "keeps only its value. Use a constant there."
        )
    if isinstance(node, SuppFuncAtom):  # CVXPY keeps notes in the atom and in its set
        the_set = cp.suppfunc(*support_set(node))
        node, context = the_set(args[0]), _WITH_POWER_CONES
    value, constraints = CANON_METHODS[type(node)](node, list(args), solver_context=context)
    return cp.Expression.cast(value), list(constraints)


def approximation(cone: cp.Constraint) -> list[cp.Constraint] | None:
    """The second-order or semidefinite cones by which CVXPY defines this one, if it does."""
    if (method := ApproxCone2Cone.CANON_METHODS.get(type(cone))) is None:
        return None
    first, others = method(cone, cone.args)
    return [first, *others]


def mean_terms(node: cp.GeoMean) -> tuple[cp.Expression, Floats]:
    """The entries of nonzero weight, with a column for each mean in F order, and their weights."""
    return node._aligned_arg(), np.array(node.w, dtype=float)


def has_domain(node: cp.Power) -> bool:
    """Whether CVXPY holds the argument to be ≥ 0."""
    return bool(node._domain())


def support_set(node: SuppFuncAtom) -> tuple[cp.Variable, list[cp.Constraint]]:
    """The variable and the constraints of the set whose support function this is."""
    return node._parent.x, node._parent.constraints


def can_take(solver: str, problem: cp.Problem) -> bool:
    """Whether the solver has the cones that the problem needs. Nothing is compiled."""
    form = ProblemForm(problem)
    interfaces = (each[solver] for each in (SOLVER_MAP_QP, SOLVER_MAP_CONIC) if solver in each)
    return any(each.can_solve(form) for each in interfaces)


def settings_of(node: Any) -> list[Any]:
    """What defines an atom or a constraint beside its arguments, such as an axis or a power."""
    data = list(node.get_data() or ())
    return data[:-1] if isinstance(node, cp.Constraint) else data  # which ends with its id


def atom_domain(atom: Atom) -> list[cp.Constraint]:
    """Where this one atom is finite, without the domains of its arguments."""
    return list(atom._domain())
