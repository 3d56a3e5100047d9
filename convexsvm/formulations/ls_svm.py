"""The least-squares SVM, which pays for each point's squared distance from the margin."""

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike

from convexsvm.duality.form import Form
from convexsvm.duality.notation import Notation
from convexsvm.features.base import Features
from convexsvm.features.kernels.supplied import KernelLike
from convexsvm.model.classifier import Classifier, ClassifierProgram, as_finite_c
from convexsvm.model.kernel_problem import reciprocal
from convexsvm.numerics.arrays import MatrixLike
from convexsvm.numerics.labels import ClassWeight

_PRIMAL = Notation(
    "Least-squares SVM, primal",
    "minimise",
    "½‖w‖² + ½C Σᵢ {weight}ξᵢ²",
    {"margin": "1 − ξᵢ = yᵢ(w·{point}{b})"},
)
_DUAL = Notation(
    "Least-squares SVM, dual",
    "maximise",
    "Σᵢ αᵢ − ½{quadratic} − Σᵢ αᵢ²/(2{weight}C)",
    {"left_out": "αᵢ = 0 where sᵢ = 0", "balance": "Σᵢ αᵢyᵢ = 0"},
)


class LSSVM(Classifier):
    """The least-squares SVM, which pays for a point on either side of the margin.

    Minimise ½‖w‖² + ½C Σ sᵢξᵢ² subject to yᵢ(w·φ(xᵢ) + b) = 1 − ξᵢ. α is Csᵢξᵢ, and both are
    negative on a point that is outside the margin. Solving gives a `ClassifierSolution`.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d)
        The points, one in each row.
    y : array-like of shape (n,)
        The labels, of any two values. The greater is class +1.
    C : float, default=1.0
        The price of slack, finite and > 0.
    kernel : Kernel, Basis or callable, optional
        The kernel k. The default is linear.
    sample_weight : array-like of shape (n,), optional
        The weights sᵢ ≥ 0 of the rows. The default is 1.
    class_weight : dict or "balanced", optional
        A factor on the weights of each class.
    intercept : bool, default=True
        False holds b at 0.

    Examples
    --------
    >>> cs.LSSVM([-1, 1], [-1, 1], C=0.5).solve().w.round(6)
    array([0.5])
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
        C = as_finite_c(C, "the least-squares SVM.")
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
        """Minimise ½‖w‖² + ½C Σ sᵢξᵢ² subject to yᵢ(w·φ(xᵢ) + b) = 1 − ξᵢ."""
        w = cp.Variable(self.features.shape[1], name="w")
        b = self.bias()
        xi = cp.Variable(self.n_samples, name="xi")
        return self.program(
            _PRIMAL,
            cp.Minimize(cp.sum_squares(w) / 2 + self.costs @ cp.square(xi) / 2),
            margin=1 - xi == cp.multiply(self.y, self.features @ w + b),
        )

    def dual(self, factored: bool | None = None) -> ClassifierProgram:
        """Maximise Σ αᵢ − ½ ΣΣ αᵢαⱼyᵢyⱼk(xᵢ, xⱼ) − Σ αᵢ²/(2sᵢC) subject to Σ αᵢyᵢ = 0."""
        statement = self.dual_statement(factored)
        alpha = cp.Variable(self.n_samples, name="alpha")
        damping = cp.square(alpha) @ reciprocal(2 * self.costs)
        return self.program(
            _DUAL,
            cp.Maximize(cp.sum(alpha) - self.quadratic(alpha, statement) / 2 - damping),
            statement,
            left_out=self.left_out(alpha),
            balance=self.y @ alpha == 0 if self.intercept else None,
        )

    def form(self, space: Features) -> Form:
        """α has no bounds, and dᵢ = 1/(Csᵢ)."""
        return self.terms(space, -np.inf, np.inf, reciprocal(self._costs(space.arithmetic)))
