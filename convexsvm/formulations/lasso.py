"""Least squares with the penalty ‖w‖₁, which selects features."""

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike

from convexsvm.advice import Message, Phrase
from convexsvm.duality.form import Form
from convexsvm.features.base import Features
from convexsvm.features.kernels.function_basis import BasisLike, as_basis
from convexsvm.model.kernel_problem import reciprocal
from convexsvm.model.named_data import NamedData
from convexsvm.model.regressor import Regressor, RegressorProgram
from convexsvm.numerics.arithmetic import Arithmetic
from convexsvm.numerics.arrays import MatrixLike, Numbers
from convexsvm.numerics.validation import as_positive


class Lasso(Regressor):
    """Least squares with the penalty ‖w‖₁, which selects features.

    Minimise Σ sᵢ(w·φ(xᵢ) + b − tᵢ)² + λ‖w‖₁. α is 2sᵢ(tᵢ − f(xᵢ)). Solving gives a
    `RegressorSolution`.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d)
        The points, one in each row.
    t : array-like of shape (n,)
        The targets.
    penalty : float, default=1.0
        The penalty λ > 0. scikit-learn's `alpha` is λ/(2n).
    basis : Basis or callable, optional
        The functions φ. The default is the inputs themselves.
    sample_weight : array-like of shape (n,), optional
        The weights sᵢ ≥ 0 of the rows. The default is 1.
    intercept : bool, default=True
        Whether to fit the intercept b. If False, b is 0.

    Examples
    --------
    >>> X = [[-1, -1], [-1, 1], [1, -1], [1, 1]]
    >>> cs.Lasso(X, [0, 1, 4, 5], penalty=8).solve().w.round(6)
    array([1., 0.])
    """

    penalty: float
    w_follows_from_alpha = False

    def __init__(
        self,
        X: MatrixLike,
        t: ArrayLike,
        penalty: float = 1.0,
        *,
        basis: BasisLike = None,
        sample_weight: ArrayLike | None = None,
        intercept: bool = True,
    ) -> None:
        mend = Message(
            "For no penalty, use ", Phrase("LeastSquares", "--formulation least-squares"), "."
        )
        penalty = as_positive(penalty, "penalty", mend=mend)
        kernel = None if basis is None else as_basis(basis)
        super().__init__(
            X,
            t,
            penalty=penalty,
            basis=basis,
            kernel=kernel,
            sample_weight=sample_weight,
            intercept=intercept,
        )

    def primal(self) -> RegressorProgram:
        """Minimise Σ sᵢeᵢ² + λ‖w‖₁ subject to tᵢ − (w·φ(xᵢ) + b) = eᵢ."""
        data = NamedData(self)
        w = cp.Variable(self.features.shape[1], name="w")
        b = self.bias()
        e = cp.Variable(self.n_samples, name="e")
        penalty = data.parameter("penalty") * cp.norm1(w)
        return self.program(
            "Lasso, primal",
            cp.Minimize(data.weighted_sum(cp.square(e)) + penalty),
            fit=data.t - (data.features @ w + b) == e,
        )

    def dual(self, factored: bool | None = None) -> RegressorProgram:
        """Maximise Σ tᵢαᵢ − Σ αᵢ²/(4sᵢ) subject to ‖Σ αᵢφ(xᵢ)‖∞ ≤ λ and Σ αᵢ = 0."""
        data = NamedData(self)
        alpha = cp.Variable(self.n_samples, name="alpha")
        correlations, penalty = self.correlations(alpha), data.parameter("penalty")
        return self.program(
            "Lasso, dual",
            cp.Maximize(data.t @ alpha - data.squares_over_weights(alpha) / 4),
            self.dual_statement(factored),
            upper=correlations <= penalty,
            lower=correlations >= -penalty,
            left_out=self.left_out(alpha),
            balance=cp.sum(alpha) == 0 if self.intercept else None,
        )

    def correlations(self, alpha: cp.Expression) -> cp.Expression:
        """The vector Σ αᵢφ(xᵢ), which the dual bounds.

        Parameters
        ----------
        alpha : cvxpy.Expression of shape (n,)
        """
        return self._combined_features(alpha)

    def form(self, space: Features) -> Form:
        """α has no bounds, dᵢ = 1/(2sᵢ), and the penalty is λ‖w‖₁."""
        d = reciprocal(2 * self._weights(space.arithmetic))
        return self.terms(space, -np.inf, np.inf, d, l1=space.arithmetic.read(self.penalty)[()])

    def _costs(self, arithmetic: Arithmetic) -> Numbers:
        return self._weights(arithmetic)
