"""Ridge regression with any kernel, through its dual."""

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike

from convexsvm.advice import Message, Phrase
from convexsvm.duality.form import Form
from convexsvm.features.base import Features
from convexsvm.features.kernels.supplied import KernelLike
from convexsvm.model.kernel_problem import reciprocal
from convexsvm.model.named_data import NamedData
from convexsvm.model.regressor import Regressor, RegressorProgram
from convexsvm.numerics.arithmetic import Arithmetic
from convexsvm.numerics.arrays import MatrixLike, Numbers
from convexsvm.numerics.validation import as_positive


class KernelRidge(Regressor):
    """Ridge regression with a kernel: minimise Σ sᵢ(w·φ(xᵢ) + b − tᵢ)² + λ‖w‖².

    α is sᵢ(tᵢ − f(xᵢ))/λ. scikit-learn's `KernelRidge` is this with `intercept=False`. Solving
    gives a `RegressorSolution`.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d)
        The points, one in each row.
    t : array-like of shape (n,)
        The targets.
    ridge : float, default=1.0
        The penalty λ > 0.
    kernel : Kernel, Basis or callable, optional
        The kernel k. The default is linear.
    sample_weight : array-like of shape (n,), optional
        The weights sᵢ ≥ 0 of the rows. The default is 1.
    intercept : bool, default=True
        Whether to fit the intercept b. If False, b is 0.

    Examples
    --------
    >>> problem = cs.KernelRidge([-1, 0, 1], [1, 0, 1], ridge=1e-6, kernel=cs.Polynomial(2))
    >>> problem.solve().predict([2]).round(3)
    array([4.])
    """

    ridge: float

    def __init__(
        self,
        X: MatrixLike,
        t: ArrayLike,
        ridge: float = 1.0,
        *,
        kernel: KernelLike = None,
        sample_weight: ArrayLike | None = None,
        intercept: bool = True,
    ) -> None:
        mend = Message(
            "For no ridge, use ",
            Phrase("the primal of LeastSquares", "--formulation least-squares"),
            ".",
        )
        ridge = as_positive(ridge, "ridge", mend=mend)
        super().__init__(
            X, t, ridge=ridge, kernel=kernel, sample_weight=sample_weight, intercept=intercept
        )

    def primal(self) -> RegressorProgram:
        """Minimise Σ sᵢeᵢ² + λ‖w‖² subject to tᵢ − (w·φ(xᵢ) + b) = eᵢ."""
        data = NamedData(self)
        w = cp.Variable(self.features.shape[1], name="w")
        b = self.bias()
        e = cp.Variable(self.n_samples, name="e")
        penalty = data.parameter("ridge") * cp.sum_squares(w)
        return self.program(
            "Kernel ridge regression, primal",
            cp.Minimize(data.weighted_sum(cp.square(e)) + penalty),
            fit=data.t - (data.features @ w + b) == e,
        )

    def dual(self, factored: bool | None = None) -> RegressorProgram:
        """Maximise λ(2 Σ tᵢαᵢ − λ Σ αᵢ²/sᵢ − ΣΣ αᵢαⱼk(xᵢ, xⱼ)) subject to Σ αᵢ = 0."""
        data, statement = NamedData(self), self.dual_statement(factored)
        alpha = cp.Variable(self.n_samples, name="alpha")
        ridge = data.parameter("ridge")
        damping = ridge * data.squares_over_weights(alpha)
        gain = 2 * (data.t @ alpha) - damping - self.quadratic(alpha, statement)
        return self.program(
            "Kernel ridge regression, dual",
            cp.Maximize(ridge * gain),
            statement,
            left_out=self.left_out(alpha),
            balance=cp.sum(alpha) == 0 if self.intercept else None,
        )

    def form(self, space: Features) -> Form:
        """α has no bounds, and dᵢ = λ/sᵢ. The objective is 2λ times the form's."""
        ridge = space.arithmetic.read(self.ridge)[()]
        d = ridge * reciprocal(self._weights(space.arithmetic))
        return self.terms(space, -np.inf, np.inf, d, factor=2 * ridge)

    def _costs(self, arithmetic: Arithmetic) -> Numbers:
        return self._weights(arithmetic)
