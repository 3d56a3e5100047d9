"""The support vector classifier with the penalty ‖w‖₁, which selects features."""

import cvxpy as cp
from numpy.typing import ArrayLike

from convexsvm.duality.form import Form
from convexsvm.features.base import Features
from convexsvm.features.kernels.supplied import KernelLike
from convexsvm.model.classifier import Classifier, ClassifierProgram, as_finite_c
from convexsvm.model.named_data import NamedData
from convexsvm.numerics.arrays import MatrixLike
from convexsvm.numerics.labels import ClassWeight


class L1SVM(Classifier):
    """The SVM with the penalty ‖w‖₁, which selects features. It is a linear program.

    Minimise ‖w‖₁ + C Σ sᵢξᵢ subject to yᵢ(w·φ(xᵢ) + b) ≥ 1 − ξᵢ and ξ ≥ 0. Here w is not
    Σ αᵢyᵢφ(xᵢ), and need not be unique. Solving gives a `ClassifierSolution`.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d)
        The points, one in each row.
    y : array-like of shape (n,)
        The labels, of any two values. The greater value is class +1.
    C : float, default=1.0
        The price of slack, finite and > 0.
    kernel : Kernel or Basis, optional
        A kernel that has explicit features. The default is linear.
    sample_weight : array-like of shape (n,), optional
        The weights sᵢ ≥ 0 of the rows. The default is 1.
    class_weight : dict or "balanced", optional
        Multiplies the weights of each class's rows, as in `SoftMargin`.
    intercept : bool, default=True
        Whether to fit the intercept b. If False, b is 0.

    Examples
    --------
    >>> cs.L1SVM([[0, 0], [1, 4]], [-1, 1]).solve().w.round(6)
    array([0. , 0.5])
    """

    w_follows_from_alpha = False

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
        C = as_finite_c(C, "the L1 SVM. On separable data, a large C gives its hard margin.")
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
        """Minimise ‖w‖₁ + C Σ sᵢξᵢ subject to yᵢ(w·φ(xᵢ) + b) ≥ 1 − ξᵢ and ξ ≥ 0."""
        data = NamedData(self)
        w = cp.Variable(self.features.shape[1], name="w")
        b = self.bias()
        xi = cp.Variable(self.n_samples, name="xi")
        return self.program(
            "L1 SVM, primal",
            cp.Minimize(cp.norm1(w) + data.costs(data.parameter("C")).of(xi)),
            margin=cp.multiply(data.y, data.features @ w + b) >= 1 - xi,
            slack=xi >= 0,
        )

    def dual(self, factored: bool | None = None) -> ClassifierProgram:
        """Maximise Σ αᵢ subject to ‖Σ αᵢyᵢφ(xᵢ)‖∞ ≤ 1, 0 ≤ αᵢ ≤ sᵢC and Σ αᵢyᵢ = 0."""
        data = NamedData(self)
        alpha = cp.Variable(self.n_samples, name="alpha")
        correlations = self.correlations(alpha)
        return self.program(
            "L1 SVM, dual",
            cp.Maximize(cp.sum(alpha)),
            self.dual_statement(factored),
            upper=correlations <= 1,
            lower=correlations >= -1,
            nonnegative=alpha >= 0,
            cap=alpha <= data.costs(data.parameter("C")).each,
            balance=data.y @ alpha == 0 if self.intercept else None,
        )

    def correlations(self, alpha: cp.Expression) -> cp.Expression:
        """The vector Σ αᵢyᵢφ(xᵢ), which the dual bounds.

        Parameters
        ----------
        alpha : cvxpy.Expression of shape (n,)
        """
        return self._combined_features(alpha)

    def form(self, space: Features) -> Form:
        """The bounds are 0 ≤ αᵢ ≤ sᵢC, and the penalty is ‖w‖₁."""
        return self.terms(space, 0, self._costs(space.arithmetic), l1=space.arithmetic.read(1)[()])
