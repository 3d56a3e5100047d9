"""A statement on irrational features, such as the √2·x of (xz + 1)², written with K alone.

A dual has them only in ‖Φᵀβ‖² = βᵀKβ. If a primal has w only in Φw and ‖w‖², then an optimal w is
Σ cⱼφ(xⱼ), over any points whose features span those of the others. So Φw = Kc and ‖w‖² = cᵀKc.
"""

from typing import TYPE_CHECKING, Any

import cvxpy as cp
import numpy as np
from scipy.linalg import qr

from convexsvm.duality.cone_form import simplified
from convexsvm.duality.cvxpy_internals import Leaf, rebuilt
from convexsvm.duality.statement import Statement
from convexsvm.errors import InputError
from convexsvm.model.derived.exact_data import ExactData
from convexsvm.numerics.arrays import Indices, Numbers, dense
from convexsvm.numerics.number_systems import RATIONALS
from convexsvm.numerics.rationals import floats

if TYPE_CHECKING:
    from convexsvm.model.program import AnyProgram


class KernelStatement(Statement):
    """In a primal, the variable named w is c, on the `points`."""

    def __init__(self, program: "AnyProgram", data: ExactData) -> None:
        self._data, self._features = data, dense(program.problem.features)
        self._w = program.variables["w"] if program.is_primal else None
        if self._w is not None and any(self._w.attributes.values()):  # a sign, or bounds
            raise self._refusal()
        width = program.problem.n_features
        self.points = _spanning(data, width) if program.is_primal else np.zeros(1, np.intp)
        self._coefficients = cp.Variable(len(self.points), name="w")
        self._constants: dict[str, cp.Constant] = {}
        constraints = {name: self._part(each) for name, each in program.constraints.items()}
        objective = program.cvxpy.objective
        super().__init__(type(objective)(self._part(objective.expr)), constraints)

    def _part(self, node: Any) -> Any:
        if node is self._w or self._is_features(node):
            raise self._refusal()
        if isinstance(node, Leaf):
            return node
        gram, points, c = self._data.gram, self.points, self._coefficients
        if _is_matrix_product(node) and self._is_features(node.args[0]) and node.args[1] is self._w:
            return self._constant("columns", gram[:, points]) @ c
        squares = simplified(node)
        if isinstance(squares, cp.quad_over_lin):
            vector, divisor = squares.args
            if vector is self._w:
                block = self._constant("block", gram[np.ix_(points, points)])
                return cp.quad_form(c, block, assume_PSD=True) / self._part(divisor)
            if (beta := self._combination(vector)) is not None:
                whole = self._constant("whole", gram)
                return cp.quad_form(self._part(beta), whole, assume_PSD=True) / self._part(divisor)
        return rebuilt(node, list(map(self._part, node.args)))

    def _refusal(self) -> InputError:
        return InputError(
            f"The features of {self._data.kernel!r} are irrational or not explicit, so "
            "solve_exact() can take them only in features @ w, ‖w‖² and a dual's quadratic "
            "term. For rational features, use a PolynomialBasis or pass them as X."
        )

    def _combination(self, vector: cp.Expression) -> cp.Expression | None:
        """The β of β @ Φ, or of Φᵀ @ β."""
        if not (_is_matrix_product(vector) and vector.ndim == 1):
            return None
        left, right = vector.args
        if self._is_features(right):
            return left
        is_transpose = left.is_constant() and np.array_equal(left.value, self._features.T)
        return right if is_transpose else None

    def _is_features(self, node: Any) -> bool:
        has_shape = isinstance(node, cp.Constant) and node.shape == self._features.shape
        return has_shape and np.array_equal(dense(node.value), self._features)

    def _constant(self, name: str, exact: Numbers) -> cp.Constant:
        if name not in self._constants:
            self._data.note(floats(exact), exact, is_computed=True)
            self._constants[name] = cp.Constant(floats(exact))
        return self._constants[name]


def _is_matrix_product(node: Any) -> bool:
    return type(node) is cp.MulExpression


def _spanning(data: ExactData, width: int) -> Indices:
    """Rows whose features are a basis for all. A pivoted QR finds well conditioned ones first."""
    gram = RATIONALS.array(data.gram)
    order = qr(floats(data.gram), mode="r", pivoting=True)[1]
    first = order[: data.kernel.dimension(width)]  # no more can be independent
    if len(RATIONALS.independent_columns(gram[np.ix_(first, first)])) == len(first):
        return np.asarray(first)
    return np.asarray(order[RATIONALS.independent_columns(gram[:, order]) or [0]])
