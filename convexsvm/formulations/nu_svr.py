"""Support vector regression that chooses its own ε."""

from dataclasses import replace

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike

from convexsvm.duality.form import Form
from convexsvm.duality.model import Model
from convexsvm.features.base import Features
from convexsvm.features.kernels.supplied import KernelLike
from convexsvm.features.training_set import TrainingSet
from convexsvm.formulations.epsilon_svr import EpsilonSVR
from convexsvm.model.named_data import NamedData
from convexsvm.model.regressor import Regressor, RegressorProgram
from convexsvm.model.tasks.regression import TubeRegression
from convexsvm.numerics.arrays import MatrixLike
from convexsvm.numerics.validation import as_positive, as_share


class NuSVR(Regressor):
    """Support vector regression that chooses the half width ε of its tube.

    Minimise ½‖w‖² + C(νnε + Σ sᵢ max(0, |w·φ(xᵢ) + b − tᵢ| − ε)) over w, b and ε ≥ 0, where n is
    Σ sᵢ. Solving gives a `RegressorSolution`.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d)
        The points, one in each row.
    t : array-like of shape (n,)
        The targets.
    C : float, default=1.0
        The price of an error beyond ε, finite and > 0.
    nu : float, default=0.5
        At most this share of the points are outside the tube and, unless ε is 0, at least this
        share are support vectors. 0 < ν ≤ 1.
    kernel : Kernel, Basis or callable, optional
        The kernel k. The default is linear.
    sample_weight : array-like of shape (n,), optional
        The weights sᵢ ≥ 0 of the rows. The default is 1.

    Examples
    --------
    >>> round(cs.NuSVR([0, 2], [0, 3], C=1, nu=0.5).solve().epsilon, 6)
    0.5
    """

    learning_task = TubeRegression
    pair = EpsilonSVR.pair
    nu: float

    def __init__(
        self,
        X: MatrixLike,
        t: ArrayLike,
        C: float = 1.0,
        nu: float = 0.5,
        *,
        kernel: KernelLike = None,
        sample_weight: ArrayLike | None = None,
    ) -> None:
        C, nu = as_positive(C, "C"), as_share(nu, "nu")
        super().__init__(X, t, C=C, nu=nu, kernel=kernel, sample_weight=sample_weight)

    def primal(self) -> RegressorProgram:
        """Minimise ½‖w‖² + C(νnε + Σ sᵢ(ξᵢ⁺ + ξᵢ⁻)), with −ε − ξᵢ⁻ ≤ tᵢ − f(xᵢ) ≤ ε + ξᵢ⁺."""
        data = NamedData(self)
        w = cp.Variable(self.features.shape[1], name="w")
        f = data.features @ w + cp.Variable(name="b")
        epsilon = cp.Variable(name="epsilon")
        plus, minus = self.pair("xi")
        costs = data.costs(data.parameter("C"))
        budget = costs.share_of_total(data.parameter("nu"), data.n)
        loss = budget * epsilon + costs.of(plus + minus)
        return self.program(
            "ν-SVR, primal",
            cp.Minimize(cp.sum_squares(w) / 2 + loss),
            above=data.t - f <= epsilon + plus,
            below=f - data.t <= epsilon + minus,
            slack=cp.vstack([plus, minus]) >= 0,
            width=epsilon >= 0,
        )

    def dual(self, factored: bool | None = None) -> RegressorProgram:
        """Maximise Σ tᵢαᵢ − ½ αᵀKα subject to 0 ≤ αᵢ^± ≤ sᵢC, Σ αᵢ = 0, Σ (αᵢ⁺ + αᵢ⁻) ≤ Cνn."""
        data, statement = NamedData(self), self.dual_statement(factored)
        plus, minus = self.pair("alpha")
        alpha, both = (plus - minus).set_label("alpha"), cp.vstack([plus, minus])
        costs = data.costs(data.parameter("C"))
        return self.program(
            "ν-SVR, dual",
            cp.Maximize(data.t @ alpha - self.quadratic(alpha, statement) / 2),
            statement,
            nonnegative=both >= 0,
            cap=both <= costs.in_a_row,
            balance=cp.sum(alpha) == 0,
            total=cp.sum(both) <= costs.share_of_total(data.parameter("nu"), data.n),
        )

    def form(self, space: Features) -> Form:
        """α⁺ and α⁻ each sum to Cνn/2, and their intercepts are b + ε and b − ε."""
        if self._fits_a_constant:  # then α⁺ = α⁻ = 0, and the sums are slack
            return self._form_without_width(space)
        arithmetic = space.arithmetic
        total = arithmetic.read(self.nu)[()] * self._costs(arithmetic).sum() / 2
        is_above = np.repeat([True, False], self.n_samples)
        return self._terms_of_a_tube(space, 0, sums=[total, -total], first=is_above)

    def _form_without_width(self, space: Features) -> Form:
        """The ε-SVR with ε = 0, which this is wherever Σ|α| stays below Cνn."""
        return self._terms_of_a_tube(space, 0, sums=[0])

    def _dual_model(self, data: TrainingSet) -> Model:
        model = super()._dual_model(data)
        if model.fits_a_constant:
            return model
        return replace(model, zero_width_tube=replace(model, build_form=self._form_without_width))
