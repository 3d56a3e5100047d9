"""The ν-SVM, whose parameter is a share of the points and not a price."""

from dataclasses import replace

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike

from convexsvm.advice import Argument, Message
from convexsvm.duality.form import Form
from convexsvm.duality.model import Model
from convexsvm.duality.notation import Notation
from convexsvm.errors import InfeasibleError
from convexsvm.features.base import Features
from convexsvm.features.kernels.supplied import KernelLike
from convexsvm.features.training_set import TrainingSet
from convexsvm.model.classifier import ROUNDED_LIMIT, Classifier, ClassifierProgram
from convexsvm.numerics.arithmetic import Arithmetic
from convexsvm.numerics.arrays import MatrixLike, Numbers
from convexsvm.numerics.validation import as_real

_PRIMAL = Notation(
    "ν-SVM, primal",
    "minimise",
    "½‖w‖² − νρ + Σᵢ {weight}ξᵢ/n",
    {"margin": "yᵢ(w·{point} + b) ≥ ρ − ξᵢ", "slack": "ξᵢ ≥ 0", "width": "ρ ≥ 0"},
)
_DUAL = Notation(
    "ν-SVM, dual",
    "maximise",
    "−½{quadratic}",
    {
        "nonnegative": "αᵢ ≥ 0",
        "cap": "αᵢ ≤ {one}/n",
        "balance": "Σᵢ αᵢyᵢ = 0",
        "total": "Σᵢ αᵢ ≥ ν",
    },
)


class NuSVM(Classifier):
    """Minimise ½‖w‖² − νρ + Σ sᵢξᵢ/n subject to yᵢ(w·φ(xᵢ) + b) ≥ ρ − ξᵢ, ξ ≥ 0 and ρ ≥ 0.

    n is Σ sᵢ. At most a share ν of the points are inside the margin or misclassified, and at least
    that share are support vectors. ν may be up to twice the smaller class's share. Solving raises
    `NotSeparableError` if it is so small that the optimum is w = 0.
    """

    nu: float

    def __init__(
        self,
        X: MatrixLike,
        y: ArrayLike,
        nu: float = 0.5,
        *,
        kernel: KernelLike = None,
        sample_weight: ArrayLike | None = None,
    ) -> None:
        super().__init__(X, y, nu=as_real(nu, "nu"), kernel=kernel, sample_weight=sample_weight)
        if not 0 < self.nu <= self._most * (1 + ROUNDED_LIMIT):
            raise InfeasibleError(
                Message(
                    Argument("nu"),
                    f" is {self.nu:g}, but the feasible range is 0 < nu ≤ {self._most:.15g}, "
                    "which is twice the share of the smaller class.",
                )
            )

    def primal(self) -> ClassifierProgram:
        """Minimise ½‖w‖² − νρ + Σ sᵢξᵢ/n subject to yᵢ(w·φ(xᵢ) + b) ≥ ρ − ξᵢ, ξ ≥ 0, ρ ≥ 0."""
        w = cp.Variable(self.features.shape[1], name="w")
        b, rho = cp.Variable(name="b"), cp.Variable(name="rho")
        xi = cp.Variable(self.n_samples, name="xi")
        return self.program(
            _PRIMAL,
            cp.Minimize(cp.sum_squares(w) / 2 - self.nu * rho + self.costs @ xi),
            margin=cp.multiply(self.y, self.features @ w + b) >= rho - xi,
            slack=xi >= 0,
            width=rho >= 0,
        )

    def dual(self, factored: bool | None = None) -> ClassifierProgram:
        """Maximise −½ ΣΣ αᵢαⱼyᵢyⱼk(xᵢ, xⱼ) subject to 0 ≤ αᵢ ≤ sᵢ/n, Σ αᵢyᵢ = 0, Σ αᵢ ≥ ν."""
        statement = self.dual_statement(factored)
        alpha = cp.Variable(self.n_samples, name="alpha")
        return self.program(
            _DUAL,
            cp.Maximize(-self.quadratic(alpha, statement) / 2),
            statement,
            nonnegative=alpha >= 0,
            cap=alpha <= self.costs,
            balance=self.y @ alpha == 0,
            total=cp.sum(alpha) >= self.nu,
        )

    def form(self, space: Features) -> Form:
        """α sums to ν/2 on each class."""
        return self._terms_with_free_margin(space, space.arithmetic.read(self.nu)[()] / 2)

    @property
    def _most(self) -> float:
        return 2 * self._smaller_class / float(self.weights.sum())

    def _costs(self, arithmetic: Arithmetic) -> Numbers:
        weights = self._weights(arithmetic)
        return np.asarray(weights / weights.sum())

    def _model(self, data: TrainingSet) -> Model:
        return replace(super()._model(data), overlap_message=self._overlap_message)

    def _overlap_message(self, reach: float) -> str:
        least = reach * self.nu
        mend = f"The range that gives a classifier is {least:.6g} < nu ≤ {self._most:.6g}."
        if least >= self._most * (1 - 1e-9):
            mend = "That is so for every feasible nu. Use a richer kernel."
        return Message(
            Argument("nu"),
            f" = {self.nu:g} is too small for these data with {self.kernel!r}: the reduced hulls "
            f"of the classes meet, to within rounding, so that the optimum is w = 0. {mend}",
        )
