"""The maximal margin classifier."""

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike

from convexsvm.duality.form import Form
from convexsvm.duality.notation import Notation
from convexsvm.features.base import Features
from convexsvm.features.kernels.supplied import KernelLike
from convexsvm.model.classifier import Classifier, ClassifierProgram
from convexsvm.numerics.arithmetic import Arithmetic
from convexsvm.numerics.arrays import MatrixLike, Numbers

_PRIMAL = Notation(
    "Hard-margin SVM, primal", "minimise", "½‖w‖²", {"margin": "yᵢ(w·{point}{b}) ≥ 1"}
)
_DUAL = Notation(
    "Hard-margin SVM, dual",
    "maximise",
    "Σᵢ αᵢ − ½{quadratic}",
    {"nonnegative": "αᵢ ≥ 0", "balance": "Σᵢ αᵢyᵢ = 0"},
)


class HardMargin(Classifier):
    """Minimise ½‖w‖² subject to yᵢ(w·φ(xᵢ) + b) ≥ 1: the widest slab between two classes.

    `y` holds any two labels, the greater of which is +1. `kernel` is linear by default. With
    `intercept=False`, b is 0. Solving raises `NotSeparableError` if no such slab exists.
    """

    def __init__(
        self, X: MatrixLike, y: ArrayLike, *, kernel: KernelLike = None, intercept: bool = True
    ) -> None:
        super().__init__(X, y, kernel=kernel, intercept=intercept)

    def primal(self) -> ClassifierProgram:
        """Minimise ½‖w‖² subject to yᵢ(w·φ(xᵢ) + b) ≥ 1."""
        w = cp.Variable(self.features.shape[1], name="w")
        b = self.bias()
        return self.program(
            _PRIMAL,
            cp.Minimize(cp.sum_squares(w) / 2),
            margin=cp.multiply(self.y, self.features @ w + b) >= 1,
        )

    def dual(self, factored: bool | None = None) -> ClassifierProgram:
        """Maximise Σ αᵢ − ½ ΣΣ αᵢαⱼyᵢyⱼk(xᵢ, xⱼ) subject to α ≥ 0 and Σ αᵢyᵢ = 0."""
        statement = self.dual_statement(factored)
        alpha = cp.Variable(self.n_samples, name="alpha")
        return self.program(
            _DUAL,
            cp.Maximize(cp.sum(alpha) - self.quadratic(alpha, statement) / 2),
            statement,
            nonnegative=alpha >= 0,
            balance=self.y @ alpha == 0 if self.intercept else None,
        )

    def form(self, space: Features) -> Form:
        """0 ≤ α ≤ ∞."""
        return self.terms(space, 0, np.inf)

    def _costs(self, arithmetic: Arithmetic) -> Numbers:
        return arithmetic.read(np.full(self.n_samples, np.inf))
