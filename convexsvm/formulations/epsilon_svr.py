"""Support vector regression, which ignores errors up to ε."""

import cvxpy as cp
from numpy.typing import ArrayLike

from convexsvm.duality.form import Form
from convexsvm.features.base import Features
from convexsvm.features.kernels.supplied import KernelLike
from convexsvm.model.named_data import NamedData
from convexsvm.model.regressor import Regressor, RegressorProgram
from convexsvm.model.tasks.regression import TubeRegression
from convexsvm.numerics.arrays import MatrixLike
from convexsvm.numerics.validation import as_positive


class EpsilonSVR(Regressor):
    """Support vector regression, which ignores the errors within a tube of half width ε.

    Minimise ½‖w‖² + C Σ sᵢ max(0, |w·φ(xᵢ) + b − tᵢ| − ε). Solving gives a `RegressorSolution`.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d)
        The points, one in each row.
    t : array-like of shape (n,)
        The targets.
    C : float, default=1.0
        The price of an error beyond ε, finite and > 0.
    epsilon : float, default=0.1
        The largest error ε ≥ 0 that costs nothing.
    kernel : Kernel, Basis or callable, optional
        The kernel k. The default is linear.
    sample_weight : array-like of shape (n,), optional
        The weights sᵢ ≥ 0 of the rows. The default is 1.
    intercept : bool, default=True
        Whether to fit the intercept b. If False, b is 0.

    Examples
    --------
    >>> solution = cs.EpsilonSVR([0, 1, 2], [0, 1.5, 3], epsilon=0.5).solve()
    >>> solution.w.round(6), solution.support
    (array([1.]), array([0, 2]))
    """

    learning_task = TubeRegression
    epsilon: float

    def __init__(
        self,
        X: MatrixLike,
        t: ArrayLike,
        C: float = 1.0,
        epsilon: float = 0.1,
        *,
        kernel: KernelLike = None,
        sample_weight: ArrayLike | None = None,
        intercept: bool = True,
    ) -> None:
        C, epsilon = as_positive(C, "C"), as_positive(epsilon, "epsilon", zero=True)
        super().__init__(
            X,
            t,
            C=C,
            epsilon=epsilon,
            kernel=kernel,
            sample_weight=sample_weight,
            intercept=intercept,
        )

    def primal(self) -> RegressorProgram:
        """Minimise ½‖w‖² + C Σ sᵢ(ξᵢ⁺ + ξᵢ⁻) subject to −ε − ξᵢ⁻ ≤ tᵢ − f(xᵢ) ≤ ε + ξᵢ⁺, ξ ≥ 0."""
        data = NamedData(self)
        w = cp.Variable(self.features.shape[1], name="w")
        f = data.features @ w + self.bias()
        plus, minus = self.pair("xi")
        epsilon, costs = data.parameter("epsilon"), data.costs(data.parameter("C"))
        return self.program(
            "ε-SVR, primal",
            cp.Minimize(cp.sum_squares(w) / 2 + costs.of(plus + minus)),
            above=data.t - f <= epsilon + plus,
            below=f - data.t <= epsilon + minus,
            slack=cp.vstack([plus, minus]) >= 0,
        )

    def dual(self, factored: bool | None = None) -> RegressorProgram:
        """Maximise Σ tᵢαᵢ − ε Σ (αᵢ⁺ + αᵢ⁻) − ½ αᵀKα subject to 0 ≤ αᵢ^± ≤ sᵢC and Σ αᵢ = 0."""
        data, statement = NamedData(self), self.dual_statement(factored)
        plus, minus = self.pair("alpha")
        alpha, both = (plus - minus).set_label("alpha"), cp.vstack([plus, minus])
        gain = data.t @ alpha - data.parameter("epsilon") * cp.sum(both)
        return self.program(
            "ε-SVR, dual",
            cp.Maximize(gain - self.quadratic(alpha, statement) / 2),
            statement,
            nonnegative=both >= 0,
            cap=both <= data.costs(data.parameter("C")).in_a_row,
            balance=cp.sum(alpha) == 0 if self.intercept else None,
        )

    def form(self, space: Features) -> Form:
        """The targets are t − ε for α⁺, and t + ε for −α⁻."""
        epsilon = space.arithmetic.read(self.epsilon)[()]
        return self._terms_of_a_tube(space, epsilon, sums=self._intercept_sums())

    def pair(self: Regressor, name: str) -> tuple[cp.Variable, cp.Variable]:
        """The variables for above the tube, and for below it, each of shape (n,).

        Parameters
        ----------
        name : str
            They are named with this, and "_plus" or "_minus".
        """
        plus, minus = (f"{name}_{side}" for side in ("plus", "minus"))
        return cp.Variable(self.n_samples, name=plus), cp.Variable(self.n_samples, name=minus)
