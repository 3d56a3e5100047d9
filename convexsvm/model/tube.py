"""What the support vector regressors share: a row has one term above its tube and one below."""

from typing import Any

import cvxpy as cp
import numpy as np

from convexsvm.duality.form import Form
from convexsvm.duality.statement import PRIMAL
from convexsvm.features.base import Features
from convexsvm.model.regressor import Regressor, RegressorProgram
from convexsvm.model.solutions.kernel import RegressorSolution
from convexsvm.numerics.arrays import Floats, Indices, Numbers

PRIMAL_LINES = {
    "above": "tᵢ − (w·{point}{b}) ≤ ε + ξᵢ⁺",
    "below": "(w·{point}{b}) − tᵢ ≤ ε + ξᵢ⁻",
    "slack": "ξᵢ⁺, ξᵢ⁻ ≥ 0",
}
DUAL_LINES = {
    "nonnegative": "αᵢ⁺, αᵢ⁻ ≥ 0",
    "cap": "αᵢ⁺, αᵢ⁻ ≤ {weight}C",
    "balance": "Σᵢ αᵢ = 0",
}


class TubeRegressor(Regressor):
    """α = α⁺ − α⁻. The terms are α⁺ for every row, and then −α⁻."""

    copies = 2

    def pair(self, name: str) -> tuple[cp.Variable, cp.Variable]:
        """The variables for above the tube, and for below it."""
        plus, minus = (f"{name}_{side}" for side in ("plus", "minus"))
        return cp.Variable(self.n_samples, name=plus), cp.Variable(self.n_samples, name=minus)

    def _tube_form(self, space: Features, epsilon: Any, **others: Any) -> Form:
        t, costs = self._targets(space.arithmetic), self._costs(space.arithmetic)
        zeros = space.arithmetic.read(np.zeros(len(t)))
        targets = np.concatenate([t - epsilon, t + epsilon])
        box = np.concatenate([zeros, zeros - costs]), np.concatenate([costs, zeros])
        rounding = int(epsilon != 0)
        return Form.of(space, targets, *box, level=self._level, t_rounding=rounding, **others)

    @property
    def _sides(self) -> Indices:
        return np.repeat([1, -1], self.n_samples)

    def _terms(self, alpha: Numbers) -> Numbers:
        return np.concatenate([np.maximum(alpha, 0 * alpha), np.minimum(alpha, 0 * alpha)])

    def _stated_alpha(self, program: RegressorProgram) -> Floats:
        variables, constraints = program.variables, program.constraints
        if "w" in variables:
            return np.asarray(constraints["above"].dual_value - constraints["below"].dual_value)
        return np.asarray(variables["alpha_plus"].value - variables["alpha_minus"].value)

    def _named_values(self, solution: RegressorSolution) -> dict[str, Any]:
        alphas = np.abs(self._terms(solution.alpha)).reshape(2, -1)
        beyond = np.outer([-1, 1], solution.residuals) - (solution.epsilon or 0)
        slacks = np.maximum(beyond, 0) * (alphas >= self.costs)
        return {
            **dict(zip(("alpha_plus", "alpha_minus"), alphas, strict=True)),
            **dict(zip(("above", "below"), alphas, strict=True)),
            **dict(zip(("xi_plus", "xi_minus"), slacks, strict=True)),
            **dict.fromkeys(("b", "balance"), solution.b),
            **dict.fromkeys(("epsilon", "total"), solution.epsilon),
            "width": 0,
            "slack": self.costs - alphas,
            "cap": slacks,
            "nonnegative": np.maximum(-beyond, 0) * (alphas == 0),
        }

    def _definitions(self, statement: str) -> list[str]:
        return ["αᵢ = αᵢ⁺ − αᵢ⁻"] * (statement != PRIMAL) + super()._definitions(statement)
