"""Support vector regression that chooses its own ε."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np

from convexsvm.duality.form import Form
from convexsvm.duality.notation import Notation
from convexsvm.errors import InputError, NotCertifiedError
from convexsvm.features.base import Features
from convexsvm.formulations.epsilon_svr import EpsilonSVR
from convexsvm.model.kernel_problem import Result
from convexsvm.model.priced import require_moderate_costs
from convexsvm.model.regressor import RegressorProgram
from convexsvm.model.solving import Start
from convexsvm.model.tube import DUAL_LINES, PRIMAL_LINES, TubeRegressor
from convexsvm.numerics.arithmetic import EXACT, FLOAT64, Arithmetic
from convexsvm.numerics.arrays import Number, Numbers
from convexsvm.numerics.rationals import floats, nearest
from convexsvm.numerics.validation import as_positive, as_share
from convexsvm.solvers.request import Request
from convexsvm.solvers.structured import WarmStart
from convexsvm.verification.candidate import read_numbers
from convexsvm.verification.report import Verification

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

    def form(self, space: Features) -> Form:
        """α⁺ and α⁻ each sum to Cνn/2, and their intercepts are b + ε and b − ε."""
        if self._fits_a_constant:  # then α⁺ = α⁻ = 0, and the sums are slack
            return self._tube_form(space, 0, sums=[0])
        total = self._side_sum(space.arithmetic)
        return self._tube_form(space, 0, sums=[total, -total], first=self._sides > 0)

    def _solve_structured(
        self, solver: str, request: Request, warm: WarmStart | None
    ) -> tuple[Result, bool]:
        """Where ε is 0, a solver would spend its time and its digits on α⁺ and α⁻ that cancel.
        A large C makes that likely, and then the tube of width 0 is tried first.
        """
        if self._has_large_c and (warm is None or self._leaves_room(warm.beta)):
            with suppress(NotCertifiedError):
                result, is_final = self._flat._solve_structured(solver, request, None)
                beta = result.assessment.feasible
                if self._leaves_room(beta):
                    if is_final:
                        return result, True
                    warm = WarmStart(self._terms(self._alpha(beta)))
        return super()._solve_structured(solver, request, warm)

    def _solve_in_more_bits(self, request: Request, rough: Result | None, cause: str) -> Result:
        """Where ε is 0, it may be only the α⁺ and α⁻ that cancel which cost the digits."""
        if rough and self._leaves_room(rough.assessment.feasible):
            flat, embedding = self._flat, self._instance.data.held_features
            start = Start(flat._terms(self._alpha(rough.assessment.feasible)), rough.provenance)
            result, _ = flat._solve_in_floats(request, embedding, flat.form(embedding), [start])
            if (
                not result.assessment.certificate.optimal
                or flat._instance.data.input_exceeds_float64
            ):
                result = flat._solve_in_more_bits(request, result, cause)
            if self._leaves_room(result.assessment.feasible):
                return result
        return super()._solve_in_more_bits(request, rough, cause)

    def _verify(
        self, alpha: Any, b: Numbers | None, w: Any, tol: float, rigorous: bool
    ) -> Verification:
        given = None
        with suppress(InputError):  # which the ordinary route raises in its own words
            given = read_numbers(alpha, "alpha", self.n_samples, "")
        # Making α feasible may add to Σ|α|, by far less than this.
        if given is not None and self._leaves_room(self._flat._terms(floats(given)) * (1 + 1e-3)):
            report = self._flat._verify(alpha, b, w, tol, rigorous)
            if report.optimal and report.repair * self.n_samples < 1e-3:
                return replace(report, title=repr(self))
        return super()._verify(alpha, b, w, tol, rigorous)

    @cached_property
    def _flat(self) -> EpsilonSVR:
        """The tube of width 0. Its bounds are this problem's too, if its α `_leaves_room`."""
        weights = self._given_weights
        return EpsilonSVR(
            self._given_X, self._given_t, self.C, 0, kernel=self.kernel, sample_weight=weights
        )

    def _leaves_room(self, beta: Numbers) -> bool:
        """Whether Σ|α| is below Cνn, as it can be at the optimum only if ε is 0."""
        total = np.abs(floats(self._alpha(beta))).sum()
        return bool(total < 2 * self._side_sum(FLOAT64) * (1 - 1e-9))

    @property
    def _has_large_c(self) -> bool:
        can_interpolate = (self.kernel.dimension(self.n_features) or np.inf) >= self.n_samples
        return can_interpolate and self.C * self.nu > _LARGE_C * float(self.t.std())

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
