"""Regression whose loss is a square for small errors, and a line for large ones."""

import cvxpy as cp
from numpy.typing import ArrayLike

from convexsvm.features.kernels.supplied import KernelLike
from convexsvm.model.classifier import as_finite_c
from convexsvm.model.formulated.parts import PrimalParts
from convexsvm.model.regressor import Regressor, RegressorProgram
from convexsvm.numerics.arrays import MatrixLike
from convexsvm.numerics.validation import as_positive


class HuberRegression(Regressor):
    """Huber's robust regression: minimise ½‖w‖² + C Σ sᵢh(tᵢ − f(xᵢ)).

    h(e) is e² while |e| ≤ δ, and 2δ|e| − δ² beyond. So no target pulls on f with more than
    |αᵢ| = 2δsᵢC, however far off it is.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d)
        The points, one in each row.
    t : array-like of shape (n,)
        The targets.
    C : float, default=1.0
        The price of the loss, > 0.
    delta : float, default=1.0
        δ > 0, in the units of t. A little more than the usual size of an error is a good choice.
    kernel : Kernel, Basis or callable, optional
        The kernel k. The default is linear.
    sample_weight : array-like of shape (n,), optional
        The weights sᵢ ≥ 0 of the rows. The default is 1.
    intercept : bool, default=True
        Whether to fit the intercept b. If False, b is 0.

    Examples
    --------
    >>> cs.HuberRegression([0, 1, 2, 3, 4], [0, 1, 50, 3, 4], C=10).solve().predict([2]).round(6)
    array([2.25])
    """

    delta: float

    def __init__(
        self,
        X: MatrixLike,
        t: ArrayLike,
        C: float = 1.0,
        delta: float = 1.0,
        *,
        kernel: KernelLike = None,
        sample_weight: ArrayLike | None = None,
        intercept: bool = True,
    ) -> None:
        super().__init__(
            X,
            t,
            C=as_finite_c(C, "Huber's loss."),
            delta=as_positive(delta, "delta"),
            kernel=kernel,
            sample_weight=sample_weight,
            intercept=intercept,
        )

    def primal(self) -> RegressorProgram:
        """Minimise ½‖w‖² + C Σ sᵢh(tᵢ − f(xᵢ)), where h is Huber's function."""
        m = PrimalParts(self, "Huber regression, primal")
        losses = cp.huber(m.t - m.f, m.parameter("delta"))
        return m.minimize(cp.sum_squares(m.w) / 2 + m.parameter("C") * m.weighted_sum(losses))
