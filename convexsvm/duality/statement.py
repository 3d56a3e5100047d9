"""A CVXPY problem whose variables and constraints have names."""

from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Any

import cvxpy as cp

from convexsvm.duality.trees import nodes
from convexsvm.errors import InputError

# The statements that a problem has.
PRIMAL, GRAM_DUAL, FACTORED_DUAL = "primal", "Gram dual", "factored dual"


class Statement:
    """`cvxpy` is a plain `cvxpy.Problem`. `variables` and `constraints` give its parts by name."""

    statement = PRIMAL

    def __init__(
        self,
        objective: cp.Minimize | cp.Maximize,
        constraints: Mapping[str, cp.Constraint],
        others: Iterable[cp.Constraint] = (),
    ) -> None:
        self.cvxpy = cp.Problem(objective, [*constraints.values(), *others])
        self.variables = MappingProxyType(named(self.cvxpy))
        self.constraints = MappingProxyType(dict(constraints))


def named(part: cp.Problem | cp.Expression | cp.Constraint) -> dict[str, cp.Variable]:
    """Its variables, by name."""
    return {each.name(): each for each in part.variables()}


def require_continuous(part: Any) -> None:
    """Raise if this problem, expression or constraint holds anything that CVXPY makes integer."""
    for node in nodes([part]):
        if isinstance(node, cp.FiniteSet):
            raise InputError(
                "A FiniteSet is not convex. Solve once for each of its values, or use an interval."
            )
        if isinstance(node, cp.Variable) and (
            node.attributes["boolean"] or node.attributes["integer"]
        ):
            raise InputError(f"The variable {node.name()} is an integer, which is not convex.")
