"""The duality gap of a primal and a dual point, split among the constraints and the terms.

Where the dual point is feasible, the slopes in the variables cancel, and

    primal − dual = Σ over constraints of −λ·g(x) + Σ over atoms of (λg)(z) + (λg)*(u) − u·z

Each addend is ≥ 0 at a feasible x, and 0 just where its part meets the KKT conditions.
"""

from collections.abc import Mapping

import cvxpy as cp
import numpy as np

from convexsvm.duality.cvxpy_internals import Atom, Leaf, rebuilt
from convexsvm.duality.deriving.dual import LagrangianDual
from convexsvm.duality.deriving.naming import atom_name
from convexsvm.duality.deriving.parts import Part
from convexsvm.numerics.arrays import Floats, dense


def gap_shares(derived: LagrangianDual, values: Mapping[int, Floats], gap: float) -> dict[str, float]:
    """By the name of each part. `values` has the variables of both problems, by their ids.

    The atoms that went through their cone forms have what is left of the `gap` between them.
    """
    evaluator, shares, others = _Evaluator(derived, values), {}, {}
    for part in derived.parts:
        try:
            with np.errstate(all="ignore"):
                shares[part.name] = evaluator.share(part)
        except KeyError:  # it has a variable that only a cone form has
            if part.cone_form_of is not None:
                others[atom_name(part.cone_form_of)] = None
    if len(shares) < len(derived.parts):
        shares[" and ".join(others) or "the rest"] = gap - sum(shares.values())
    return shares


class _Evaluator:
    """It leaves the values in CVXPY's variables alone."""

    def __init__(self, derived: LagrangianDual, values: Mapping[int, Floats]) -> None:
        self._originals, self._values = derived.rewritten.originals, values
        self._constants: dict[int, tuple[cp.Expression, cp.Expression]] = {}

    def share(self, part: Part) -> float:
        share = float(self._value(part.cost.expression()))
        if part.weight is not None:
            share += np.sum(self._value(part.weight.expression()) * self._value(part.source))
        for arg, multiplier in part.passed:
            share -= np.sum(self._value(multiplier.expression(full=True)) * self._value(arg))
        return float(share) + 0.0

    def _value(self, expression: cp.Expression) -> Floats:
        value = self._constant(expression).value
        return np.reshape(dense(value) if expression.shape else value, expression.shape)

    def _constant(self, node: cp.Expression) -> cp.Expression:
        node = self._originals.get(id(node), node)
        if isinstance(node, cp.Variable):
            return cp.Constant(self._values[node.id])
        if isinstance(node, Leaf) or node.is_constant():
            return node
        if not isinstance(node, Atom):  # an indicator or a partial optimisation
            raise KeyError(node)
        if id(node) not in self._constants:
            value = rebuilt(node, [self._constant(each) for each in node.args]).value
            self._constants[id(node)] = node, cp.Constant(value)
        return self._constants[id(node)][1]
