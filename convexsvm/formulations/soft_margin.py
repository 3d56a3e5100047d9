"""The support vector classifier, which buys a wider margin with slack."""

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike

from convexsvm.advice import Argument, Message
from convexsvm.duality.form import Form
from convexsvm.features.base import Features
from convexsvm.features.kernels.supplied import KernelLike
from convexsvm.formulations.hard_margin import HardMargin
from convexsvm.model.classifier import Classifier, ClassifierProgram
from convexsvm.model.named_data import NamedData
from convexsvm.numerics.arrays import MatrixLike
from convexsvm.numerics.labels import ClassWeight
from convexsvm.numerics.validation import as_positive

_TRY_ONE_OR_INFINITY = Message(
    "Try ", Argument("C", "1"), ", or ", Argument("C", "inf"), " for a hard margin."
)


class SoftMargin(Classifier):
    """The soft-margin SVM, which lets points into the margin at a price.

    Minimise ½‖w‖² + C Σ sᵢξᵢ subject to yᵢ(w·φ(xᵢ) + b) ≥ 1 − ξᵢ and ξ ≥ 0. The slack ξᵢ is how far
    point i falls short of the margin. Solving gives a `ClassifierSolution`.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d)
        The points, one in each row.
    y : array-like of shape (n,)
        The labels, of any two values. The greater value is class +1.
    C : float, default=1.0
        The price of slack, > 0. A smaller C gives a wider margin, and `inf` the hard margin.
    kernel : Kernel, Basis or callable, optional
        The kernel k. The default is linear.
    sample_weight : array-like of shape (n,), optional
        The weights sᵢ ≥ 0 of the rows. The default is 1.
    class_weight : dict or "balanced", optional
        Multiplies the weights of each class's rows. Give a dict from label to factor, or "balanced"
        for n/(2·size of the class).
    intercept : bool, default=True
        Whether to fit the intercept b. If False, b is 0.

    Examples
    --------
    >>> solution = cs.SoftMargin([0, 1, 3, 5], [0, 0, 1, 1], C=0.1).solve()
    >>> solution.alpha.round(6), solution.predict([1.5, 4])
    (array([0.04, 0.1 , 0.1 , 0.04]), array([0, 1]))
    """

    linear_in = "C"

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
        C = as_positive(C, "C", infinite=True, mend=_TRY_ONE_OR_INFINITY)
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
        """Minimise ½‖w‖² + C Σ sᵢξᵢ subject to yᵢ(w·φ(xᵢ) + b) ≥ 1 − ξᵢ and ξ ≥ 0."""
        if np.isinf(self.C):
            return self._adopted(HardMargin.primal(self))  # type: ignore[arg-type]
        data = NamedData(self)
        w = cp.Variable(self.features.shape[1], name="w")
        b = self.bias()
        xi = cp.Variable(self.n_samples, name="xi")
        return self.program(
            "Soft-margin SVM, primal",
            cp.Minimize(cp.sum_squares(w) / 2 + data.costs(data.parameter("C")).of(xi)),
            margin=cp.multiply(data.y, data.features @ w + b) >= 1 - xi,
            slack=xi >= 0,
        )

    def dual(self, factored: bool | None = None) -> ClassifierProgram:
        """Maximise Σ αᵢ − ½ ΣΣ αᵢαⱼyᵢyⱼk(xᵢ, xⱼ) subject to 0 ≤ αᵢ ≤ sᵢC and Σ αᵢyᵢ = 0."""
        if np.isinf(self.C):
            return self._adopted(self._hard_margin().dual(factored))
        data, statement = NamedData(self), self.dual_statement(factored)
        alpha = cp.Variable(self.n_samples, name="alpha")
        return self.program(
            "Soft-margin SVM, dual",
            cp.Maximize(cp.sum(alpha) - self.quadratic(alpha, statement) / 2),
            statement,
            nonnegative=alpha >= 0,
            cap=alpha <= data.costs(data.parameter("C")).each,
            balance=data.y @ alpha == 0 if self.intercept else None,
        )

    def form(self, space: Features) -> Form:
        """The bounds are 0 ≤ αᵢ ≤ sᵢC."""
        return self.terms(space, 0, self._costs(space.arithmetic))

    def _hard_margin(self) -> HardMargin:
        return HardMargin(self.X, self.y, kernel=self.kernel, intercept=self.intercept)

    def _adopted(self, hard: ClassifierProgram) -> ClassifierProgram:
        """A hard-margin program as this problem's own, with the rows of weight 0 set free."""
        constraints, unused = dict(hard.constraints), NamedData(self).unused
        if unused is not None and "margin" in constraints:
            constraints["margin"] = cp.multiply(1 - unused, constraints["margin"].expr) <= unused
        elif unused is not None:
            constraints["cap"] = cp.multiply(unused, hard.variables["alpha"]) <= 1 - unused
        return self.program(hard.notation, hard.cvxpy.objective, hard.statement, **constraints)
