"""Any convex program in one shape: minimise f(x) subject to h(x) = 0 and g(x) ≤ 0."""

from dataclasses import dataclass

import numpy as np

from convexsvm.duality.graph.nodes import Node
from convexsvm.numerics.arrays import Indices, Mask, Numbers


@dataclass(frozen=True, eq=False)
class GraphProgram:
    """Cones, the variables' attributes and the domains of the atoms are all among the g.

    Attributes
    ----------
    size : int
        The length of x.
    places : dict
        From each variable's id to the places of its entries in x, in an array of its shape. An
        entry that must be 0 has −1, and the two halves of a symmetric matrix share their places.
    objective, equalities, inequalities : Node
        f, the affine h, and g. For a maximisation, f is the negated objective.
    is_curved : array of bool
        The rows of g that Slater's condition wants to hold strictly.
    """

    size: int
    places: dict[int, Indices]
    objective: Node
    equalities: Node
    inequalities: Node
    is_curved: Mask

    def values(self, x: Numbers) -> dict[int, Numbers]:
        """Each variable's part of x, by its id."""
        padded = np.append(x, np.zeros(1, x.dtype))
        return {key: np.asarray(padded[each], x.dtype) for key, each in self.places.items()}
