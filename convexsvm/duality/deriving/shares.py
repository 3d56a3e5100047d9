"""The duality gap of a primal and a dual point, split among the constraints and the terms.

Where the dual point is feasible, the slopes in the variables cancel, and

    primal − dual = Σ over constraints of −λ·g(x) + Σ over atoms of (λg)(z) + (λg)*(u) − u·z

Each addend is ≥ 0 at a feasible x, and 0 just where its part meets the KKT conditions.
"""

from collections.abc import Mapping
from contextlib import suppress

import cvxpy as cp
import numpy as np
from scipy import sparse

from convexsvm.duality.cvxpy_internals import Atom, numeric
from convexsvm.duality.deriving.dual import LagrangianDual
from convexsvm.duality.deriving.naming import atom_name
from convexsvm.duality.deriving.parts import Part
from convexsvm.numerics.arrays import Floats, Matrix, dense


def gap_shares(
    derived: LagrangianDual, values: Mapping[int, Floats], gap: float
) -> dict[str, float]:
    """By the name of each part. `values` has the variables of both problems, by their ids.

    The atoms that went through their cone forms have what is left of the `gap` between them.
    """
    evaluator, shares, others = _Evaluator(derived, values), {}, dict[str, None]()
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


def with_gradients(derived: LagrangianDual, values: Mapping[int, Floats]) -> dict[int, Floats]:
    """These values, and those of the multipliers that follow from them, as a square's does."""
    known = dict(values)
    evaluator = _Evaluator(derived, known)
    for (
        part
    ) in derived.parts:  # an outer atom comes before those that have its multiplier as weight
        if part.gradient is not None and not part.is_direct:
            variable, multiplier = part.variables[0][0], part.passed[0][1]
            sign = 1 if multiplier.up_to_sign() is multiplier else -1
            with suppress(KeyError), np.errstate(all="ignore"):
                if np.isfinite(value := evaluator.value(part.gradient())).all():
                    known[variable.id] = sign * value
    return known


class _Evaluator:
    """It leaves the values in CVXPY's variables alone."""

    def __init__(self, derived: LagrangianDual, values: Mapping[int, Floats]) -> None:
        self._originals, self._values = derived.rewritten.originals, values
        self._done: dict[int, tuple[cp.Expression, Matrix]] = {}

    def share(self, part: Part) -> float:
        share = float(self.value(part.cost.expression()))
        if part.weight is not None:
            share += np.sum(self.value(part.weight.expression()) * self.value(part.source))
        for arg, multiplier in part.passed:
            share -= np.sum(self.value(multiplier.expression(full=True)) * self.value(arg))
        return float(share) + 0.0

    def value(self, node: cp.Expression) -> Floats:
        value = self._numeric(node)
        return np.reshape(dense(value) if sparse.issparse(value) else value, node.shape)

    def _numeric(self, node: cp.Expression) -> Matrix:
        """A KeyError if it has no value without a solve."""
        node = self._originals.get(id(node), node)
        if isinstance(node, cp.Variable):
            return self._values[node.id]
        if node.is_constant():
            return node.value
        if id(node) not in self._done:
            value = numeric(
                node, [self._numeric(each) for each in node.args if isinstance(node, Atom)]
            )
            if value is None:
                raise KeyError(node)
            self._done[id(node)] = node, value
        return self._done[id(node)][1]
