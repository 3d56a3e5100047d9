"""The base of the problems that have points, and neither labels nor targets."""

from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from convexsvm.features.kernels.supplied import KernelLike
from convexsvm.model.kernel_problem import KernelProblem
from convexsvm.model.solutions.exact import ExactSolution
from convexsvm.model.solutions.stated import StatedSolution
from convexsvm.model.tasks.base import Task
from convexsvm.model.tasks.outliers import Region
from convexsvm.numerics.arrays import MatrixLike, frozen


class Unlabelled(KernelProblem[StatedSolution, ExactSolution]):
    """The base of a formulation without labels. It predicts 1 where w·φ(x) + b ≥ 0, and else −1.

    A subclass defines `primal`, with the variables w and b that `PrimalParts` makes.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d)
        The points, one in each row.
    kernel : Kernel, Basis or callable, optional
        The kernel k. The default is linear.
    sample_weight : array-like of shape (n,), optional
        The weights sᵢ ≥ 0 of the rows. The default is 1.
    intercept : bool, default=True
        Whether to fit the intercept b. If False, b is 0.
    **parameters
        The formulation's own parameters, such as C. Each becomes an attribute, and an argument of
        `replace`.

    Examples
    --------
    >>> class AllInside(cs.Unlabelled):
    ...     def primal(self):
    ...         m = cs.PrimalParts(self)
    ...         return m.minimize(cp.sum_squares(m.w) / 2 + m.b, inside=m.f >= 0)
    >>> AllInside([0, 1, 2], kernel=cs.RBF(0.1)).solve().predict([1.5, 10])
    array([ 1, -1])
    """

    learning_task: ClassVar[type[Task]] = Region

    def __init__(
        self,
        X: MatrixLike,
        *,
        kernel: KernelLike = None,
        sample_weight: ArrayLike | None = None,
        intercept: bool = True,
        **parameters: object,
    ) -> None:
        super().__init__(X, kernel, sample_weight, intercept)
        self.signs = frozen(np.ones(self.n_samples))
        self._freeze_with(parameters)
