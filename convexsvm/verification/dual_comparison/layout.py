"""Expressions as functions of one vector x, which has the entries of all variables in C order.

No variable is given a value, so the trees may be the user's own.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from scipy import sparse

from convexsvm.duality import cvxpy_internals as internals
from convexsvm.duality.graph import nodes
from convexsvm.duality.graph.evaluation import Evaluator
from convexsvm.duality.graph.expressions import Reader
from convexsvm.numerics.arrays import Floats, Indices


class Affine(NamedTuple):
    """x ↦ matrix·x + offset."""

    matrix: sparse.csr_array
    offset: Floats

    def __call__(self, x: Floats) -> Floats:
        return np.asarray(self.matrix @ x + self.offset)

    def at(self, points: Floats) -> Floats:
        """Each column of `points` is a point."""
        return np.asarray(self.matrix @ points + self.offset[:, None])

    def after(self, inner: "Affine") -> "Affine":
        product = sparse.csr_array(self.matrix @ inner.matrix)
        return Affine(product, self.matrix @ inner.offset + self.offset)

    def take(self, rows: Indices) -> "Affine":
        return Affine(self.matrix[rows], self.offset[rows])


def selection(columns: Indices, width: int, factors: Floats | float = 1.0) -> sparse.csr_array:
    """The matrix of x ↦ factors·x[columns]."""
    entries = np.ones(len(columns)) * factors
    return sparse.csr_array((entries, columns, np.arange(len(columns) + 1)), (len(columns), width))


def is_affine(node: cp.Expression) -> bool:
    """CVXPY's own test also passes a nonlinear atom that is multiplied by 0."""
    if isinstance(node, internals.Leaf) or node.is_constant():
        return True
    return isinstance(node, internals.AffAtom) and all(map(is_affine, node.args))


class Layout:
    """The `places` of some `variables` in x, by their ids."""

    def __init__(self, variables: Iterable[cp.Variable]) -> None:
        self.variables, self.size = list(variables), 0
        self.places: dict[int, Indices] = {}
        for each in self.variables:
            self.places[each.id] = self.size + np.arange(each.size)
            self.size += each.size
        # The node is kept with its value, so that its id cannot pass to another object.
        self._constants: dict[int, tuple[cp.Expression, Any]] = {}

    def value(self, node: cp.Expression, x: Floats) -> Any:
        """NaN where CVXPY would need a solve to tell."""
        if isinstance(node, cp.Variable):
            return x[self.places[node.id]].reshape(node.shape)
        if id(node) not in self._constants and node.is_constant():
            self._constants[id(node)] = node, node.value
        if id(node) in self._constants:
            return self._constants[id(node)][1]
        value = internals.numeric(node, [self.value(each, x) for each in node.args])
        return np.full(node.shape, np.nan) if value is None else value

    def affine(self, expressions: Iterable[cp.Expression]) -> Affine:
        """Affine expressions, with a row for each entry."""
        read = Reader({v.id: self.places[v.id].reshape(v.shape) for v in self.variables}, self.size)
        enclosed, _ = Evaluator(self.size).affine(
            nodes.stacked([read(each) for each in expressions])
        )
        matrix = enclosed.matrix.csr(enclosed.matrix.entries.value)
        return Affine(matrix, np.asarray(enclosed.offset.value, dtype=float))
