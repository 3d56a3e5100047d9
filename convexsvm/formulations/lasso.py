"""Least squares with the penalty ‖w‖₁, which selects features."""

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike

from convexsvm.advice import Message, Phrase
from convexsvm.duality.form import Form
from convexsvm.duality.notation import Notation
from convexsvm.features.base import Features
from convexsvm.features.kernels.bases import Basis, as_basis
from convexsvm.model.kernel_problem import reciprocal
from convexsvm.model.regressor import Regressor, RegressorProgram
from convexsvm.numerics.arithmetic import Arithmetic
from convexsvm.numerics.arrays import MatrixLike, Numbers
from convexsvm.numerics.validation import as_positive

_PRIMAL = Notation(
    "Lasso, primal", "minimise", "Σᵢ {weight}eᵢ² + λ‖w‖₁", {"fit": "tᵢ − (w·{point}{b}) = eᵢ"}
)
_DUAL = Notation(
    "Lasso, dual",
    "maximise",
    "Σᵢ tᵢαᵢ − Σᵢ αᵢ²{over_weight}/4",
    {
        "upper": "Σᵢ αᵢ{point} ≤ λ",
        "lower": "Σᵢ αᵢ{point} ≥ −λ",
        "left_out": "αᵢ = 0 where sᵢ = 0",
        "balance": "Σᵢ αᵢ = 0",
    },
)


class Lasso(Regressor):
    """Minimise Σ sᵢ(w·φ(xᵢ) + b − tᵢ)² + λ‖w‖₁, with λ = `penalty` > 0.

    φ is the `basis`, by default the inputs themselves. α is 2sᵢ(tᵢ − f(xᵢ)). scikit-learn's `alpha`
    is λ/(2n).
    """

    penalty: float
    w_follows_from_alpha = False

    def __init__(
        self,
        X: MatrixLike,
        t: ArrayLike,
        penalty: float = 1.0,
        *,
        basis: Basis | None = None,
        sample_weight: ArrayLike | None = None,
        intercept: bool = True,
    ) -> None:
        mend = Message(
            "Without one, use ", Phrase("LeastSquares", "--formulation least-squares"), "."
        )
        penalty = as_positive(penalty, "penalty", mend=mend)
        kernel = None if basis is None else as_basis(basis)
        super().__init__(
            X,
            t,
            penalty=penalty,
            basis=basis,
            kernel=kernel,
            sample_weight=sample_weight,
            intercept=intercept,
        )

    def primal(self) -> RegressorProgram:
        """Minimise Σ sᵢeᵢ² + λ‖w‖₁ subject to tᵢ − (w·φ(xᵢ) + b) = eᵢ."""
        w = cp.Variable(self.features.shape[1], name="w")
        b = self.bias()
        e = cp.Variable(self.n_samples, name="e")
        return self.program(
            _PRIMAL,
            cp.Minimize(self.weights @ cp.square(e) + self.penalty * cp.norm1(w)),
            fit=self.t - (self.features @ w + b) == e,
        )

    def dual(self, factored: bool | None = None) -> RegressorProgram:
        """Maximise Σ tᵢαᵢ − Σ αᵢ²/(4sᵢ) subject to ‖Σ αᵢφ(xᵢ)‖∞ ≤ λ and Σ αᵢ = 0."""
        alpha = cp.Variable(self.n_samples, name="alpha")
        return self.program(
            _DUAL,
            cp.Maximize(self.t @ alpha - cp.square(alpha) @ reciprocal(4 * self.weights)),
            self.dual_statement(factored),
            upper=self.correlations(alpha) <= self.penalty,
            lower=self.correlations(alpha) >= -self.penalty,
            left_out=self.left_out(alpha),
            balance=cp.sum(alpha) == 0 if self.intercept else None,
        )

    def form(self, space: Features) -> Form:
        """No box, and d = 1/(2s)."""
        d = reciprocal(2 * self._weights(space.arithmetic))
        return self.terms(space, -np.inf, np.inf, d, l1=space.arithmetic.read(self.penalty)[()])

    def _costs(self, arithmetic: Arithmetic) -> Numbers:
        return self._weights(arithmetic)
