"""Reading CVXPY's expressions into nodes: the leaves and the affine atoms."""

import math
from collections.abc import Mapping
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from convexsvm.duality import cvxpy_internals as internals
from convexsvm.duality.cvxpy_internals import (
    AddExpression,
    Leaf,
    MulExpression,
    NegExpression,
    Promote,
    Trace,
    Wrap,
)
from convexsvm.duality.graph import atoms
from convexsvm.duality.graph.nodes import (
    Add,
    Data,
    DenseProduct,
    Gather,
    Negate,
    Node,
    Products,
    QuadraticForm,
    RowSums,
    Scale,
    Unknowns,
)
from convexsvm.duality.trees import nodes
from convexsvm.errors import InputError
from convexsvm.numerics.arrays import Indices, Matrix, dense


class Reader:
    """Gives the node of an expression, whose variables have these `places` among `size` unknowns.

    Parameters have their current values. `atoms` gathers the nonlinear atoms that were read.
    """

    def __init__(self, places: Mapping[int, Indices], size: int) -> None:
        self._places, self._unknowns = places, Unknowns(size)
        # The expression is kept with its node, so that its id cannot pass to another object.
        self._done: dict[int, tuple[cp.Expression, Node]] = {}
        self.atoms: list[cp.Expression] = []

    def __call__(self, expression: cp.Expression) -> Node:
        if id(expression) not in self._done:
            # From the leaves up, since a tree that a loop has built may be too deep to recurse on.
            for each in nodes([expression]):
                if id(each) not in self._done and (each is expression or not each.is_constant()):
                    self._done[id(each)] = each, self._read(each)
        return self._done[id(expression)][1]

    def broadcast(self, expression: cp.Expression, shape: tuple[int, ...]) -> Node:
        if expression.size == math.prod(shape):
            return self(expression)
        return Gather(np.broadcast_to(_numbered(expression.shape), shape), self(expression))

    def in_rows(self, expression: cp.Expression, axis: int | tuple[int, ...] | None) -> Node:
        """As a matrix with a row for each entry of a reduction along these axes."""
        if axis is None:
            return self(expression)
        axes = np.atleast_1d(axis).tolist()
        order = np.moveaxis(_numbered(expression.shape), axes, range(-len(axes), 0))
        return Gather(order, self(expression))

    def _read(self, node: Any) -> Node:
        if not node.size:
            return Data(np.zeros(0))
        if isinstance(node, cp.Variable):
            return Gather(self._places[node.id], self._unknowns)
        if isinstance(node, Leaf):
            return Data(dense(_value(node)))
        if isinstance(node, internals.AffAtom) and (affine := self._affine(node)) is not None:
            return affine
        if isinstance(node, cp.QuadForm):
            x, matrix = self(node.args[0]), node.args[1]
            products = (self._matrix_times(matrix, x, flip) for flip in (False, True))
            return QuadraticForm(*products)
        if atoms.is_known(node):
            self.atoms.append(node)
            return atoms.function(node, self)
        if node.is_constant():  # CVXPY too takes its value for data
            return Data(dense(_value(node)))
        raise InputError(
            f"Bounds cannot be proved for a problem that uses the function {type(node).__name__}."
        )

    def _affine(self, node: Any) -> Node | None:
        args, shape = node.args, node.shape
        if isinstance(node, Wrap):
            return self(args[0])
        if isinstance(node, internals.REARRANGEMENTS):
            return Gather(internals.sources(node), *map(self, args))
        if isinstance(node, AddExpression):
            return Add(*(self.broadcast(each, shape) for each in args))
        if isinstance(node, NegExpression):
            return Negate(self(args[0]))
        if isinstance(node, internals.DivExpression) and args[1].is_constant():
            return Scale(*(self.broadcast(each, shape) for each in args), divides=True)
        if isinstance(node, cp.Sum):
            if not args[0].size:
                return Data(np.zeros(shape))
            return RowSums(self.in_rows(args[0], node.axis), node.size)
        if isinstance(node, Trace):
            diagonal = np.diagonal(_numbered(args[0].shape), axis1=-2, axis2=-1)
            return RowSums(Gather(diagonal, self(args[0])), node.size)
        if isinstance(node, cp.cumsum):
            return self._cumulative_sums(args[0], node.axis)
        if isinstance(node, cp.imag):
            return Data(np.zeros(shape))
        is_product = isinstance(node, MulExpression | cp.kron | cp.conv | cp.convolve)
        if is_product and any(each.is_constant() for each in args):
            return self._product(node)
        return None

    def _cumulative_sums(self, arg: cp.Expression, axis: int | None) -> Node:
        """By doubling, which takes n·log n additions."""
        places = _numbered(arg.shape if axis is not None and arg.ndim else (arg.size,))
        node, reach = self(arg), 1
        along = np.moveaxis(places, axis or 0, 0)
        while reach < len(along):
            earlier = np.full(along.shape, -1)
            earlier[reach:] = along[:-reach]
            node, reach = Add(node, Gather(np.moveaxis(earlier, 0, axis or 0), node)), 2 * reach
        return node

    def _product(self, node: Any) -> Node:
        left, right = node.args
        is_left = left.is_constant() and not (right.is_constant() and right.ndim > left.ndim)
        constant, other = (left, right) if is_left else (right, left)
        if not (left.size and right.size):
            return Data(np.zeros(node.shape))
        if isinstance(node, cp.multiply) or not (left.ndim and right.ndim):
            return Scale(self.broadcast(other, node.shape), self.broadcast(constant, node.shape))
        if isinstance(node, MulExpression) and max(left.ndim, right.ndim) <= 2:
            if is_left or (other.ndim == 1 and constant.ndim == 2):
                return self._matrix_product(constant, self(other), not is_left)
            if constant.ndim == 2:  # AB = (BᵀAᵀ)ᵀ
                product = self._matrix_product(constant, self.in_rows(other, 0), True)
                return Gather(_numbered(node.shape[::-1]).T, product)
        results, lefts, rights = _places_of_products(node)
        places = (results, rights, lefts) if is_left else (results, lefts, rights)
        return Products(node.size, self(other), self(constant), places)

    def _matrix_product(self, matrix: Any, arg: Node, transposed: bool) -> Node:
        """Signs and scalar factors are taken out of the matrix, which so stays as it is stored."""
        if isinstance(matrix, NegExpression):
            return Negate(self._matrix_product(matrix.args[0], arg, transposed))
        if _is_transpose(matrix):
            return self._matrix_product(matrix.args[0], arg, not transposed)
        divides = isinstance(matrix, internals.DivExpression)
        if divides or isinstance(matrix, cp.multiply):
            for inner, factor in [matrix.args] if divides else [matrix.args, matrix.args[::-1]]:
                if isinstance(factor, Promote) and inner.shape == matrix.shape:
                    product = self._matrix_product(inner, arg, transposed)
                    factors = self.broadcast(factor.args[0], (product.size,))
                    return Scale(product, factors, divides=divides)
        return self._matrix_times(matrix, arg, transposed)

    def _matrix_times(self, matrix: Any, arg: Node, transposed: bool) -> Products:
        """matrix @ arg, or its transpose @ arg. A vector counts as one row."""
        while isinstance(matrix, Wrap):
            matrix = matrix.args[0]
        shape = matrix.shape if matrix.ndim == 2 else (1, matrix.size)
        if not isinstance(matrix, Leaf):
            constant = self(matrix)
            rows, columns = np.indices(shape).reshape(2, -1)
        elif sparse.issparse(value := _value(matrix)):
            stored = sparse.coo_array(value).reshape(shape)
            constant = Data(stored.data)
            rows, columns = stored.row.astype(np.intp), stored.col.astype(np.intp)
        else:
            value = value.reshape(shape)
            return DenseProduct(value.T if transposed else value, arg)
        if transposed:
            shape, rows, columns = shape[::-1], columns, rows
        width = arg.size // shape[1]
        results, args = (each[:, None] * width + np.arange(width) for each in (rows, columns))
        return Products(shape[0] * width, arg, constant, (results, args, _numbered((len(rows), 1))))


def _places_of_products(node: Any) -> tuple[Indices, Indices, Indices]:
    """For each product of two entries: its place in the result, and theirs in the two factors."""
    left, right = (_numbered(each.shape) for each in node.args)
    if isinstance(node, cp.kron):
        lefts, rights = np.kron(left, np.ones_like(right)), np.kron(np.ones_like(left), right)
        return _numbered(lefts.shape), lefts, rights
    if not isinstance(node, MulExpression):  # a convolution
        return left.reshape(-1, 1) + right.ravel(), left.reshape(-1, 1), right.ravel()
    left = left[None, :] if left.ndim == 1 else left
    right = right[:, None] if right.ndim == 1 else right
    stack = np.broadcast_shapes(left.shape[:-2], right.shape[:-2])
    results = _numbered((*stack, left.shape[-2], 1, right.shape[-1]))
    return results, left[..., None], right[..., None, :, :]


def _is_transpose(node: Any) -> bool:
    return isinstance(node, cp.transpose) and node.ndim == 2 and node.axes in (None, (1, 0), [1, 0])


def _numbered(shape: tuple[int, ...]) -> Indices:
    return np.arange(math.prod(shape)).reshape(shape)


def _value(constant: Any) -> Matrix:
    is_sparse = isinstance(constant, cp.Parameter) and constant.attributes["sparsity"]
    value = constant.value_sparse if is_sparse else constant.value
    if value is None:
        raise InputError(f"The parameter {constant.name()} has no value.")
    if np.iscomplexobj(value):
        raise InputError("The problem has complex data, and bounds are only for real problems.")
    return value.astype(float, copy=False) if sparse.issparse(value) else np.asarray(value, float)
