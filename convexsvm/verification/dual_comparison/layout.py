"""Expressions as functions of one vector x, which has the entries of all variables in C order.

No variable is given a value, so the trees may be the user's own.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from scipy import sparse

from convexsvm.duality import cvxpy_internals as internals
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


def stacked(maps: Iterable[Affine], width: int) -> Affine:
    matrices, offsets = zip(Affine(sparse.csr_array((0, width)), np.zeros(0)), *maps, strict=True)
    return Affine(sparse.csr_array(sparse.vstack(matrices)), np.concatenate(offsets))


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
        if isinstance(node, cp.Variable):
            return x[self.places[node.id]].reshape(node.shape)
        if id(node) in self._constants or node.is_constant():
            return self._constant(node)
        return _numeric(node, [self.value(each, x) for each in node.args])

    def affine(self, node: cp.Expression) -> Affine:
        """An affine expression, with a row for each entry."""
        offset = _dense(self.value(node, np.zeros(self.size))).ravel()
        return Affine(self._jacobian(node), offset)

    def _constant(self, node: cp.Expression) -> Any:
        if id(node) not in self._constants:
            self._constants[id(node)] = node, node.value
        return self._constants[id(node)][1]

    def _jacobian(self, node: cp.Expression) -> sparse.csr_array:
        if isinstance(node, cp.Variable):
            return selection(self.places[node.id], self.size)
        parts = [
            self._step(node, position) @ self._jacobian(arg)
            for position, arg in enumerate(node.args)
            if not arg.is_constant()
        ]
        return sparse.csr_array(sum(parts[1:], parts[0]) if parts else (node.size, self.size))

    def _step(self, node: cp.Expression, position: int) -> sparse.csr_array:
        """The Jacobian of an affine atom in one of its arguments."""
        arg = node.args[position]
        if isinstance(node, internals.REARRANGEMENTS):
            taken = internals.sources(node).ravel() - sum(a.size for a in node.args[:position])
            is_taken = (taken >= 0) & (taken < arg.size)
            return selection(np.where(is_taken, taken, 0), arg.size, is_taken.astype(float))
        if isinstance(node, cp.Sum) and node.size == 1:
            return sparse.csr_array(np.ones((1, arg.size)))

        def image(value: Floats) -> Floats:
            """Of this argument alone."""
            is_sum = isinstance(node, cp.AddExpression)
            values = [np.zeros(a.shape) if is_sum else self._constant(a) for a in others]
            values.insert(position, value.reshape(arg.shape))
            return _dense(_numeric(node, values)).ravel()

        others = [*node.args[:position], *node.args[position + 1 :]]
        if isinstance(node, _ENTRYWISE):
            taken = np.broadcast_to(np.arange(arg.size).reshape(arg.shape), node.shape).ravel()
            return selection(taken, arg.size, image(np.ones(arg.size)))
        if isinstance(node, cp.MulExpression) and {arg.ndim, others[0].ndim} <= {1, 2}:
            factor = self._constant(others[0])
            factor = factor if position == 1 else factor.T
            factor = sparse.csr_array(factor if factor.ndim == 2 else factor.reshape(1, -1))
            copies = sparse.eye_array(arg.size // factor.shape[1])
            pair = (factor, copies) if position == 1 else (copies, factor)
            return factor if copies.shape == (1, 1) else sparse.csr_array(sparse.kron(*pair))
        units = (np.eye(1, arg.size, k) for k in range(arg.size))
        return sparse.csr_array(sparse.vstack([sparse.csr_array([image(e)]) for e in units]).T)


_ENTRYWISE = cp.AddExpression, internals.NegExpression, cp.multiply, internals.DivExpression


def _numeric(node: cp.Expression, values: list[Any]) -> Any:
    result = node.numeric(values)
    return result if sparse.issparse(result) else np.asarray(result).reshape(node.shape)


def _dense(value: Any) -> Floats:
    return np.asarray(value.toarray() if sparse.issparse(value) else value, dtype=float)
