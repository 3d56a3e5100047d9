"""The maximal margin classifier."""

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike

from convexsvm.duality.form import Form
from convexsvm.features.base import Features
from convexsvm.features.kernels.supplied import KernelLike
from convexsvm.model.classifier import Classifier, ClassifierProgram
from convexsvm.model.named_data import NamedData
from convexsvm.numerics.arithmetic import Arithmetic
from convexsvm.numerics.arrays import MatrixLike, Numbers


class HardMargin(Classifier):
    """The hard-margin SVM: the widest empty slab between two classes.

    Minimise ½‖w‖² subject to yᵢ(w·φ(xᵢ) + b) ≥ 1. Solving gives a `ClassifierSolution`, or raises
    `NotSeparableError` if no such slab exists.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d)
        The points, one in each row.
    y : array-like of shape (n,)
        The labels, of any two values. The greater value is class +1.
    kernel : Kernel, Basis or callable, optional
        The kernel k. The default is linear.
    intercept : bool, default=True
        Whether to fit the intercept b. If False, b is 0.

    Examples
    --------
    >>> solution = cs.HardMargin([[1, 1], [3, 3], [4, 3]], ["no", "yes", "yes"]).solve()
    >>> solution.w.round(6), round(solution.b, 6)
    (array([0.5, 0.5]), -2.0)
    """

    def __init__(
        self, X: MatrixLike, y: ArrayLike, *, kernel: KernelLike = None, intercept: bool = True
    ) -> None:
        super().__init__(X, y, kernel=kernel, intercept=intercept)

    def primal(self) -> ClassifierProgram:
        """Minimise ½‖w‖² subject to yᵢ(w·φ(xᵢ) + b) ≥ 1."""
        data = NamedData(self)
        w = cp.Variable(self.features.shape[1], name="w")
        b = self.bias()
        return self.program(
            "Hard-margin SVM, primal",
            cp.Minimize(cp.sum_squares(w) / 2),
            margin=cp.multiply(data.y, data.features @ w + b) >= 1,
        )

    def dual(self, factored: bool | None = None) -> ClassifierProgram:
        """Maximise Σ αᵢ − ½ ΣΣ αᵢαⱼyᵢyⱼk(xᵢ, xⱼ) subject to α ≥ 0 and Σ αᵢyᵢ = 0."""
        data, statement = NamedData(self), self.dual_statement(factored)
        alpha = cp.Variable(self.n_samples, name="alpha")
        return self.program(
            "Hard-margin SVM, dual",
            cp.Maximize(cp.sum(alpha) - self.quadratic(alpha, statement) / 2),
            statement,
            nonnegative=alpha >= 0,
            balance=data.y @ alpha == 0 if self.intercept else None,
        )

    def form(self, space: Features) -> Form:
        """The bounds are 0 ≤ αᵢ < ∞."""
        return self.terms(space, 0, np.inf)

    def _costs(self, arithmetic: Arithmetic) -> Numbers:
        return arithmetic.read(np.full(self.n_samples, np.inf))
