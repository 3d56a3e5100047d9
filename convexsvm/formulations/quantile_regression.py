"""Regression that leaves a chosen share of the targets below the fit."""

import cvxpy as cp
from numpy.typing import ArrayLike

from convexsvm.features.kernels.supplied import KernelLike
from convexsvm.model.classifier import as_finite_c
from convexsvm.model.formulated.parts import PrimalParts
from convexsvm.model.named_data import NamedData
from convexsvm.model.regressor import Regressor, RegressorProgram
from convexsvm.numerics.arrays import MatrixLike
from convexsvm.numerics.validation import as_inner_share


class QuantileRegression(Regressor):
    """Quantile regression: minimise ½‖w‖² + C Σ sᵢ max(qeᵢ, (q − 1)eᵢ), for eᵢ = tᵢ − f(xᵢ).

    With an intercept, at most a share q of the targets lie below f, and at most 1 − q above it.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d)
        The points, one in each row.
    t : array-like of shape (n,)
        The targets.
    C : float, default=1.0
        The price of the loss, > 0.
    quantile : float, default=0.5
        q, with 0 < q < 1. The default fits the median.
    kernel : Kernel, Basis or callable, optional
        The kernel k. The default is linear.
    sample_weight : array-like of shape (n,), optional
        The weights sᵢ ≥ 0 of the rows. The default is 1.
    intercept : bool, default=True
        Whether to fit the intercept b. If False, b is 0.

    Examples
    --------
    >>> x, t = [0, 0, 0, 1, 1, 1], [0, 1, 2, 1, 3, 5]
    >>> cs.QuantileRegression(x, t, C=100, quantile=0.9).solve().predict([0, 1]).round(6)
    array([2., 5.])
    """

    quantile: float

    def __init__(
        self,
        X: MatrixLike,
        t: ArrayLike,
        C: float = 1.0,
        quantile: float = 0.5,
        *,
        kernel: KernelLike = None,
        sample_weight: ArrayLike | None = None,
        intercept: bool = True,
    ) -> None:
        super().__init__(
            X,
            t,
            C=as_finite_c(C, "quantile regression."),
            quantile=as_inner_share(quantile, "quantile"),
            kernel=kernel,
            sample_weight=sample_weight,
            intercept=intercept,
        )

    def primal(self) -> RegressorProgram:
        """Minimise ½‖w‖² + C Σ sᵢ max(qeᵢ, (q − 1)eᵢ), for eᵢ = tᵢ − f(xᵢ)."""
        m = PrimalParts(self, "Quantile regression, primal")
        q, errors = cp.Constant(self.quantile, name="q"), m.t - m.f
        losses = cp.maximum(q * errors, (q - 1) * errors)
        return m.minimize(cp.sum_squares(m.w) / 2 + m.parameter("C") * m.weighted_sum(losses))

    def dual(self, factored: bool | None = None) -> RegressorProgram:
        """Maximise Σ tᵢαᵢ − ½ ΣΣ αᵢαⱼk(xᵢ, xⱼ) subject to (q − 1)sᵢC ≤ αᵢ ≤ qsᵢC and Σ αᵢ = 0."""
        data, statement = NamedData(self), self.dual_statement(factored)
        alpha = cp.Variable(self.n_samples, name="alpha")
        q, costs = cp.Constant(self.quantile, name="q"), data.costs(data.parameter("C")).each
        return self.program(
            "Quantile regression, dual",
            cp.Maximize(data.t @ alpha - self.quadratic(alpha, statement) / 2),
            statement,
            floor=alpha >= (q - 1) * costs,
            cap=alpha <= q * costs,
            balance=cp.sum(alpha) == 0 if self.intercept else None,
        )
