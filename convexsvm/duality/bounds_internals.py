"""What reading a program into a graph uses of CVXPY beyond its documented names."""

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.add_expr import AddExpression
from cvxpy.atoms.affine.binary_operators import MulExpression
from cvxpy.atoms.affine.trace import Trace
from cvxpy.atoms.affine.wraps import nonneg_wrap, nonpos_wrap, nsd_wrap, symmetric_wrap
from cvxpy.atoms.elementwise.huber import HuberAtom
from cvxpy.atoms.elementwise.power import PowerApprox
from cvxpy.atoms.geo_mean import GeoMeanApprox
from cvxpy.atoms.pnorm import PnormApprox

from convexsvm.numerics.arrays import Floats

__all__ = [
    "AddExpression",
    "GeoMeanApprox",
    "HuberAtom",
    "MulExpression",
    "PnormApprox",
    "PowerApprox",
    "Trace",
    "nonneg_wrap",
    "nonpos_wrap",
    "nsd_wrap",
    "symmetric_wrap",
]


def mean_terms(node: cp.GeoMean) -> tuple[cp.Expression, Floats]:
    """The entries of nonzero weight, with a column for each mean in F order, and their weights."""
    return node._aligned_arg(), np.array(node.w, dtype=float)


def has_domain(node: cp.Power) -> bool:
    """Whether CVXPY holds the argument to be ≥ 0."""
    return bool(node._domain())
