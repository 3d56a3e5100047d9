"""Support vector regression, which ignores errors up to ε."""

from typing import Any

import cvxpy as cp

from convexsvm.duality.form import Form
from convexsvm.duality.notation import Notation
from convexsvm.features.base import Features
from convexsvm.model.priced import require_moderate_costs
from convexsvm.model.regressor import RegressorProgram
from convexsvm.model.tube import DUAL_LINES, PRIMAL_LINES, TubeRegressor
from convexsvm.numerics.arrays import Numbers
from convexsvm.numerics.validation import as_positive

_PRIMAL = Notation("ε-SVR, primal", "minimise", "½‖w‖² + C Σᵢ {weight}(ξᵢ⁺ + ξᵢ⁻)", PRIMAL_LINES)
_DUAL = Notation("ε-SVR, dual", "maximise", "Σᵢ tᵢαᵢ − ε Σᵢ (αᵢ⁺ + αᵢ⁻) − ½{quadratic}", DUAL_LINES)


class EpsilonSVR(TubeRegressor):
    """Minimise ½‖w‖² + C Σ sᵢ max(0, |w·φ(xᵢ) + b − tᵢ| − ε).

    `kernel` is linear by default, and sᵢ is `sample_weight`. With `intercept=False`, b is 0.
    """

    epsilon: float

    def __init__(
        self,
        X: Any,
        t: Any,
        C: float = 1.0,
        epsilon: float = 0.1,
        *,
        kernel: Any = None,
        sample_weight: Any = None,
        intercept: bool = True,
    ) -> None:
        C, epsilon = as_positive(C, "C"), as_positive(epsilon, "epsilon", zero=True)
        options = {"kernel": kernel, "sample_weight": sample_weight, "intercept": intercept}
        super().__init__(X, t, C=C, epsilon=epsilon, **options)
        require_moderate_costs(C, self.weights)

    def primal(self) -> RegressorProgram:
        """Minimise ½‖w‖² + C Σ sᵢ(ξᵢ⁺ + ξᵢ⁻) subject to −ε − ξᵢ⁻ ≤ tᵢ − f(xᵢ) ≤ ε + ξᵢ⁺, ξ ≥ 0."""
        w = cp.Variable(self.features.shape[1], name="w")
        f = self.features @ w + self.bias()
        plus, minus = self.pair("xi")
        return self.program(
            _PRIMAL,
            cp.Minimize(cp.sum_squares(w) / 2 + self.costs @ (plus + minus)),
            above=self.t - f <= self.epsilon + plus,
            below=f - self.t <= self.epsilon + minus,
            slack=cp.vstack([plus, minus]) >= 0,
        )

    def dual(self, factored: bool | None = None) -> RegressorProgram:
        """Maximise Σ tᵢαᵢ − ε Σ (αᵢ⁺ + αᵢ⁻) − ½ αᵀKα subject to 0 ≤ αᵢ^± ≤ sᵢC and Σ αᵢ = 0."""
        statement = self.dual_statement(factored)
        plus, minus = self.pair("alpha")
        alpha, both = plus - minus, cp.vstack([plus, minus])
        gain = self.t @ alpha - self.epsilon * cp.sum(both)
        return self.program(
            _DUAL,
            cp.Maximize(gain - self.quadratic(alpha, statement) / 2),
            statement,
            nonnegative=both >= 0,
            cap=both <= self.costs[None, :],
            balance=cp.sum(alpha) == 0 if self.intercept else None,
        )

    def form(self, space: Features) -> Form:
        """The targets are t − ε for α⁺, and t + ε for −α⁻."""
        epsilon = space.arithmetic.read(self.epsilon)[()]
        return self._tube_form(space, epsilon, sums=[0] * self.intercept)

    def _scaled_parameters(self, scale: float, unit: float) -> dict[str, float]:
        return {"C": self.C * scale / unit, "epsilon": self.epsilon / unit}

    def _edge(self, b: Numbers) -> float:
        return float(self.epsilon)
