"""Support vector regression that chooses its own ε."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import cvxpy as cp
import numpy as np

from convexsvm.arithmetic import EXACT, FLOAT64, Arithmetic
from convexsvm.arrays import Number, Numbers
from convexsvm.data import as_positive, as_share
from convexsvm.duality.form import Form
from convexsvm.duality.space import Space
from convexsvm.errors import NotCertifiedError
from convexsvm.formulations.epsilon_svr import EpsilonSVR
from convexsvm.formulations.priced import require_moderate_costs
from convexsvm.formulations.regressor import RegressorProgram
from convexsvm.formulations.tube import DUAL_LINES, PRIMAL_LINES, TubeRegressor
from convexsvm.kernel_problem import Result
from convexsvm.notation import Notation
from convexsvm.rationals import nearest
from convexsvm.solvers.auto import SMO
from convexsvm.solvers.request import Request
from convexsvm.solvers.structured import WarmStart

_PRIMAL = Notation(
    "ν-SVR, primal",
    "minimise",
    "½‖w‖² + C(νnε + Σᵢ {weight}(ξᵢ⁺ + ξᵢ⁻))",
    PRIMAL_LINES | {"width": "ε ≥ 0"},
)
_DUAL = Notation(
    "ν-SVR, dual",
    "maximise",
    "Σᵢ tᵢαᵢ − ½{quadratic}",
    DUAL_LINES | {"total": "Σᵢ (αᵢ⁺ + αᵢ⁻) ≤ Cνn"},
)
_LARGE_C = 20  # for Cν, in units of the targets


class NuSVR(TubeRegressor):
    """Minimise ½‖w‖² + C(νnε + Σ sᵢ max(0, |w·φ(xᵢ) + b − tᵢ| − ε)) over w, b and ε ≥ 0.

    n is Σ sᵢ. At most a share ν of the points are outside the tube and, unless ε is 0, at least
    that share are support vectors.
    """

    nu: float

    def __init__(
        self,
        X: Any,
        t: Any,
        C: float = 1.0,
        nu: float = 0.5,
        *,
        kernel: Any = None,
        sample_weight: Any = None,
    ) -> None:
        C, nu = as_positive(C, "C"), as_share(nu, "nu")
        super().__init__(X, t, C=C, nu=nu, kernel=kernel, sample_weight=sample_weight)
        require_moderate_costs(C, self.weights)

    def primal(self) -> RegressorProgram:
        """Minimise ½‖w‖² + C(νnε + Σ sᵢ(ξᵢ⁺ + ξᵢ⁻)), with −ε − ξᵢ⁻ ≤ tᵢ − f(xᵢ) ≤ ε + ξᵢ⁺."""
        w = cp.Variable(self.features.shape[1], name="w")
        f = self.features @ w + cp.Variable(name="b")
        epsilon = cp.Variable(name="epsilon")
        plus, minus = self.pair("xi")
        loss = self.nu * self.costs.sum() * epsilon + self.costs @ (plus + minus)
        return self.program(
            _PRIMAL,
            cp.Minimize(cp.sum_squares(w) / 2 + loss),
            above=self.t - f <= epsilon + plus,
            below=f - self.t <= epsilon + minus,
            slack=cp.vstack([plus, minus]) >= 0,
            width=epsilon >= 0,
        )

    def dual(self, factored: bool | None = None) -> RegressorProgram:
        """Maximise Σ tᵢαᵢ − ½ αᵀKα subject to 0 ≤ αᵢ^± ≤ sᵢC, Σ αᵢ = 0, Σ (αᵢ⁺ + αᵢ⁻) ≤ Cνn."""
        statement = self.dual_statement(factored)
        plus, minus = self.pair("alpha")
        alpha, both = plus - minus, cp.vstack([plus, minus])
        return self.program(
            _DUAL,
            cp.Maximize(self.t @ alpha - self.quadratic(alpha, statement) / 2),
            statement,
            nonnegative=both >= 0,
            cap=both <= self.costs[None, :],
            balance=cp.sum(alpha) == 0,
            total=cp.sum(both) <= self.nu * self.costs.sum(),
        )

    def form(self, space: Space) -> Form:
        """α⁺ and α⁻ each sum to Cνn/2, and their intercepts are b + ε and b − ε."""
        if self._fits_a_constant:  # then α⁺ = α⁻ = 0, and the sums are slack
            return self._tube_form(space, 0, sums=[0])
        total = self._side_sum(space.arithmetic)
        return self._tube_form(space, 0, sums=[total, -total], first=self._sides > 0)

    def _solve_structured(
        self, solver: str, request: Request, warm: WarmStart | None
    ) -> tuple[Result, bool]:
        """Where ε is 0, SMO would spend its time on α⁺ and α⁻ that cancel. A large C makes that
        likely, and then the tube of width 0 is tried first.
        """
        if solver == SMO and warm is None and self._has_large_c:
            flat = EpsilonSVR(
                self.X, self.t, self.C, 0, kernel=self.kernel, sample_weight=self.weights
            )
            with suppress(NotCertifiedError):
                found = flat._solve_structured(solver, replace(request, tol=1e-4), None)[0]
                alpha = flat._alpha(found.assessment.feasible)
                if np.abs(alpha).sum() <= 2 * self._side_sum(FLOAT64):
                    warm = WarmStart(self._terms(alpha))
        return super()._solve_structured(solver, request, warm)

    @property
    def _has_large_c(self) -> bool:
        return self.kernel.decay is not None and self.C * self.nu > _LARGE_C * float(self.t.std())

    def _side_sum(self, arithmetic: Arithmetic) -> Number:
        return (
            (not self._fits_a_constant)
            * arithmetic.read(self.nu)[()]
            * self._costs(arithmetic).sum()
            / 2
        )

    def _terms(self, alpha: Numbers) -> Numbers:
        """Where ε = 0, Σ|α| may be less than Cνn. The rest goes to both α⁺ and α⁻ of some rows."""
        arithmetic = EXACT if alpha.dtype == object else FLOAT64
        total, both = self._side_sum(arithmetic), 0 * alpha
        room = np.maximum(self._costs(arithmetic) - np.abs(alpha), both)
        for rows in (alpha != 0, alpha == 0):  # the first are on their targets
            lack = total - np.abs(alpha).sum() / 2 - both.sum()
            if lack > 64 * arithmetic.roundoff * total and room[rows].any():
                both[rows] = room[rows] * min(lack / room[rows].sum(), 1)
        return np.asarray(super()._terms(alpha) + np.concatenate([both, -both]))

    def _scaled_parameters(self, scale: float, unit: float) -> dict[str, float]:
        return {"C": self.C * scale / unit}

    def _edge(self, b: Numbers) -> float:
        return max(nearest((b[0] - b[-1]) / 2), 0.0)
