"""The support vector classifier that pays for the square of its slack."""

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike

from convexsvm.advice import Message, Phrase
from convexsvm.duality.form import Form
from convexsvm.features.base import Features
from convexsvm.features.kernels.supplied import KernelLike
from convexsvm.model.classifier import Classifier, ClassifierProgram, as_finite_c
from convexsvm.model.kernel_problem import reciprocal
from convexsvm.model.named_data import NamedData
from convexsvm.numerics.arrays import MatrixLike
from convexsvm.numerics.labels import ClassWeight

_WHY_FINITE = Message(
    "the squared hinge. For an infinite C, use ",
    Phrase("HardMargin", "--formulation hard-margin"),
    ".",
)


class SquaredHinge(Classifier):
    """The SVM that pays for the square of its slack.

    Minimise ½‖w‖² + C Σ sᵢξᵢ² subject to yᵢ(w·φ(xᵢ) + b) ≥ 1 − ξᵢ. α has no upper bound: it is
    2Csᵢξᵢ. Solving gives a `ClassifierSolution`.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d)
        The points, one in each row.
    y : array-like of shape (n,)
        The labels, of any two values. The greater value is class +1.
    C : float, default=1.0
        The price of slack, finite and > 0.
    kernel : Kernel, Basis or callable, optional
        The kernel k. The default is linear.
    sample_weight : array-like of shape (n,), optional
        The weights sᵢ ≥ 0 of the rows. The default is 1.
    class_weight : dict or "balanced", optional
        Multiplies the weights of each class's rows, as in `SoftMargin`.
    intercept : bool, default=True
        Whether to fit the intercept b. If False, b is 0.

    Examples
    --------
    >>> solution = cs.SquaredHinge([0, 2], [-1, 1], C=1).solve()
    >>> solution.alpha.round(6), solution.slack.round(6)
    (array([0.4, 0.4]), array([0.2, 0.2]))
    """

    def __init__(
        self,
        X: MatrixLike,
        y: ArrayLike,
        C: float = 1.0,
        *,
        kernel: KernelLike = None,
        sample_weight: ArrayLike | None = None,
        class_weight: ClassWeight = None,
        intercept: bool = True,
    ) -> None:
        C = as_finite_c(C, _WHY_FINITE)
        super().__init__(
            X,
            y,
            C=C,
            kernel=kernel,
            sample_weight=sample_weight,
            class_weight=class_weight,
            intercept=intercept,
        )

    def primal(self) -> ClassifierProgram:
        """Minimise ½‖w‖² + C Σ sᵢξᵢ² subject to yᵢ(w·φ(xᵢ) + b) ≥ 1 − ξᵢ."""
        data = NamedData(self)
        w = cp.Variable(self.features.shape[1], name="w")
        b = self.bias()
        xi = cp.Variable(self.n_samples, name="xi")
        loss = data.costs(data.parameter("C")).of(cp.square(xi))
        return self.program(
            "Squared-hinge SVM, primal",
            cp.Minimize(cp.sum_squares(w) / 2 + loss),
            margin=cp.multiply(data.y, data.features @ w + b) >= 1 - xi,
        )

    def dual(self, factored: bool | None = None) -> ClassifierProgram:
        """Maximise Σ αᵢ − ½ ΣΣ αᵢαⱼyᵢyⱼk(xᵢ, xⱼ) − Σ αᵢ²/(4sᵢC) subject to α ≥ 0, Σ αᵢyᵢ = 0."""
        data, statement = NamedData(self), self.dual_statement(factored)
        alpha = cp.Variable(self.n_samples, name="alpha")
        damping, unused = data.costs(data.parameter("C")).damping(alpha, 4), data.unused
        return self.program(
            "Squared-hinge SVM, dual",
            cp.Maximize(cp.sum(alpha) - self.quadratic(alpha, statement) / 2 - damping),
            statement,
            nonnegative=alpha >= 0,
            cap=None if unused is None else cp.multiply(unused, alpha) <= 1 - unused,
            balance=data.y @ alpha == 0 if self.intercept else None,
        )

    def form(self, space: Features) -> Form:
        """The bounds are 0 ≤ αᵢ < ∞, and dᵢ = 1/(2Csᵢ)."""
        return self.terms(space, 0, np.inf, reciprocal(2 * self._costs(space.arithmetic)))
