"""What printing uses of CVXPY beyond its documented names, and `cvxpy_internals.py` lacks."""

import cvxpy as cp
from cvxpy.atoms.affine.wraps import nonneg_wrap, nonpos_wrap, nsd_wrap
from cvxpy.atoms.elementwise.elementwise import Elementwise
from cvxpy.atoms.perspective import PerspectiveAtom
from cvxpy.atoms.suppfunc import SuppFuncAtom

__all__ = [
    "Elementwise",
    "PerspectiveAtom",
    "SuppFuncAtom",
    "nonneg_wrap",
    "nonpos_wrap",
    "nsd_wrap",
]


def support_set(node: SuppFuncAtom) -> tuple[cp.Variable, list[cp.Constraint]]:
    """The variable and the constraints of the set whose support function this is."""
    return node._parent.x, node._parent.constraints
