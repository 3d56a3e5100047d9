"""Logistic regression, whose decision values are log-odds."""

import cvxpy as cp
from numpy.typing import ArrayLike

from convexsvm.features.kernels.supplied import KernelLike
from convexsvm.model.classifier import as_finite_c
from convexsvm.model.formulated.parts import PrimalParts
from convexsvm.model.multiclass import Multiclass
from convexsvm.model.program import Program
from convexsvm.model.solutions.probabilities import with_probabilities
from convexsvm.model.solutions.stated import StatedSolution
from convexsvm.numerics.arrays import MatrixLike
from convexsvm.numerics.labels import ClassWeight


class Logistic(Multiclass):
    """Logistic regression: minimise ½‖w‖² − C Σ sᵢ log pᵢ, where pᵢ is the chance of row i's class.

    With two classes there is one f, and −log pᵢ = log(1 + exp(−yᵢf(xᵢ))). With more, each class has
    its own, and its probability is proportional to exp f(x). Solving gives a `LogisticSolution` or
    a `SoftmaxSolution`, which have `predict_proba`.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d)
        The points, one in each row.
    y : array-like of shape (n,)
        The labels, of two or more values.
    C : float, default=1.0
        The price of the loss, > 0.
    kernel : Kernel, Basis or callable, optional
        The kernel k. The default is linear.
    sample_weight : array-like of shape (n,), optional
        The weights sᵢ ≥ 0 of the rows. The default is 1.
    class_weight : dict or "balanced", optional
        Multiplies the weights of each class's rows. Give a dict from label to factor, or "balanced"
        for n/(k·size of the class).
    intercept : bool, default=True
        Whether to fit the intercept b. If False, b is 0.

    Examples
    --------
    >>> solution = cs.Logistic([-1, 1], ["no", "yes"]).solve()
    >>> solution.predict_proba([0, 1]).round(4)
    array([[0.5   , 0.5   ],
           [0.3374, 0.6626]])
    """

    two_classes_share_an_output = True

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
        super().__init__(
            X,
            y,
            C=as_finite_c(
                C, "logistic regression. For almost no penalty on w, use a large finite value."
            ),
            kernel=kernel,
            sample_weight=sample_weight,
            class_weight=class_weight,
            intercept=intercept,
        )

    def primal(self) -> Program[StatedSolution]:
        """Minimise ½‖w‖² + C Σ sᵢ log(1 + exp(−yᵢf(xᵢ))), or the same with the softmax loss."""
        m = PrimalParts(self, "Logistic regression, primal")
        return m.minimize(cp.sum_squares(m.w) / 2 + m.parameter("C") * m.weighted_sum(log_loss(m)))

    def finished(self, solution: StatedSolution) -> StatedSolution:
        return with_probabilities(solution)


def log_loss(m: PrimalParts) -> cp.Expression:
    """−log of the probability of each row's own class."""
    if m.y.ndim == 1:
        return cp.logistic(-cp.multiply(m.y, m.f))
    return cp.log_sum_exp(m.f, axis=1) - cp.sum(cp.multiply(m.y, m.f), axis=1)
