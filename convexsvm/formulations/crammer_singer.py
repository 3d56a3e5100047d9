"""The multiclass SVM in which each row pays for its worst rival."""

import cvxpy as cp
from numpy.typing import ArrayLike

from convexsvm.features.kernels.supplied import KernelLike
from convexsvm.model.classifier import as_finite_c
from convexsvm.model.formulated.parts import PrimalParts
from convexsvm.model.multiclass import Multiclass
from convexsvm.model.program import Program
from convexsvm.model.solutions.stated import StatedSolution
from convexsvm.numerics.arrays import MatrixLike
from convexsvm.numerics.labels import ClassWeight


class CrammerSinger(Multiclass):
    """Crammer and Singer's SVM: each row's own class should lead all others by 1.

    Minimise ½‖w‖² + C Σ sᵢξᵢ, where the slack ξᵢ is 0 if the f of row i's own class exceeds that of
    every other class by 1, and is otherwise the largest shortfall. Each class has a column of w.
    Solving gives a `MulticlassSolution`.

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
    >>> solution = cs.CrammerSinger([0, 2, 4], ["a", "b", "c"], C=10).solve()
    >>> round(solution.objective, 6), solution.predict([0.5, 2.5, 9]).tolist()
    (1.0, ['a', 'b', 'c'])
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
        super().__init__(
            X,
            y,
            C=as_finite_c(C, "CrammerSinger. For a hard margin, use a large finite value."),
            kernel=kernel,
            sample_weight=sample_weight,
            class_weight=class_weight,
            intercept=intercept,
        )

    def primal(self) -> Program[StatedSolution]:
        """Minimise ½‖w‖² + C Σ sᵢ(maxⱼ (fⱼ(xᵢ) + 1 − yᵢⱼ) − Σⱼ yᵢⱼfⱼ(xᵢ))."""
        m = PrimalParts(self, "Crammer-Singer SVM, primal")
        losses = cp.max(m.f + 1 - m.y, axis=1) - cp.sum(cp.multiply(m.y, m.f), axis=1)
        return m.minimize(cp.sum_squares(m.w) / 2 + m.parameter("C") * m.weighted_sum(losses))
