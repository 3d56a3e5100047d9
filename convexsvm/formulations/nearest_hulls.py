"""The nearest points of the two classes' convex hulls, or of their reduced hulls."""

from dataclasses import replace

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike

from convexsvm.advice import SEE_WEIGHTS, Argument, Message
from convexsvm.duality.form import Form
from convexsvm.duality.model import Model
from convexsvm.errors import InfeasibleError
from convexsvm.features.base import Features
from convexsvm.features.kernels.supplied import KernelLike
from convexsvm.features.training_set import TrainingSet
from convexsvm.model.classifier import ROUNDED_LIMIT, Classifier, ClassifierProgram
from convexsvm.model.named_data import NamedData
from convexsvm.model.tasks.classification import HullDistance
from convexsvm.numerics.arithmetic import Arithmetic
from convexsvm.numerics.arrays import MatrixLike, Numbers
from convexsvm.numerics.validation import as_real


class NearestHulls(Classifier):
    """The nearest points of the two classes' convex hulls, or of their reduced hulls.

    Minimise ½‖Σ₊ αᵢφ(xᵢ) − Σ₋ αᵢφ(xᵢ)‖², where 0 ≤ αᵢ ≤ sᵢμ sums to 1 on each class. That is the
    dual, so the objective is −½ distance². Solving gives a `HullsSolution`, or raises
    `NotSeparableError` if the hulls meet.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d)
        The points, one in each row.
    y : array-like of shape (n,)
        The labels, of any two values. The greater value is class +1.
    mu : float, default=1.0
        μ = 1 gives the convex hulls. A smaller μ shrinks them toward the class means, and may be as
        small as 1 over the smaller class's size.
    kernel : Kernel, Basis or callable, optional
        The kernel k. The default is linear.
    sample_weight : array-like of shape (n,), optional
        The weights sᵢ ≥ 0 of the rows. The default is 1.

    Examples
    --------
    >>> x, y = [0, 1, 3, 5], [0, 0, 1, 1]
    >>> [round(cs.NearestHulls(x, y, mu).solve().distance, 6) for mu in (1, 0.5)]
    [2.0, 3.5]
    """

    learning_task = HullDistance
    mu: float

    def __init__(
        self,
        X: MatrixLike,
        y: ArrayLike,
        mu: float = 1.0,
        *,
        kernel: KernelLike = None,
        sample_weight: ArrayLike | None = None,
    ) -> None:
        super().__init__(X, y, mu=as_real(mu, "mu"), kernel=kernel, sample_weight=sample_weight)
        if self.mu * self._smaller_class < 1 - ROUNDED_LIMIT:
            raise InfeasibleError(
                Message(
                    Argument("mu"),
                    f" is {self.mu:g}, but the feasible range is mu ≥ "
                    f"{1 / self._smaller_class:.15g}, which is 1 over the size of the smaller "
                    "class. With mu ≥ 1 the hulls are the whole convex hulls.",
                )
            )

    def primal(self) -> ClassifierProgram:
        """Minimise ½‖w‖² − 2ρ + μ Σ sᵢξᵢ subject to yᵢ(w·φ(xᵢ) + b) ≥ ρ − ξᵢ and ξ ≥ 0."""
        data = NamedData(self)
        w = cp.Variable(self.features.shape[1], name="w")
        b, rho = cp.Variable(name="b"), cp.Variable(name="rho")
        title, objective = "Nearest points of the hulls, primal", cp.sum_squares(w) / 2 - 2 * rho
        margins = cp.multiply(data.y, data.features @ w + b)
        if not self.is_reduced:
            return self.program(title, cp.Minimize(objective), margin=margins >= rho)
        xi = cp.Variable(self.n_samples, name="xi")
        return self.program(
            title,
            cp.Minimize(objective + data.costs(data.parameter("mu")).of(xi)),
            margin=margins >= rho - xi,
            slack=xi >= 0,
        )

    def dual(self, factored: bool | None = None) -> ClassifierProgram:
        """Maximise −½‖Σ αᵢyᵢφ(xᵢ)‖² subject to 0 ≤ αᵢ ≤ sᵢμ and Σ αᵢ = 1 on each class."""
        data, statement = NamedData(self), self.dual_statement(factored)
        alpha = cp.Variable(self.n_samples, name="alpha")
        return self.program(
            "Nearest points of the hulls, dual",
            cp.Maximize(-self.quadratic(alpha, statement) / 2),
            statement,
            nonnegative=alpha >= 0,
            cap=alpha <= data.costs(data.parameter("mu")).each if self.is_reduced else None,
            positive=cp.sum(alpha[self.y > 0]) == 1,
            negative=cp.sum(alpha[self.y < 0]) == 1,
        )

    def form(self, space: Features) -> Form:
        """α sums to 1 on each class."""
        return self._terms_with_free_margin(space, space.arithmetic.read(1)[()])

    @property
    def is_reduced(self) -> bool:
        """Whether μ makes the hulls any smaller than the convex ones."""
        return bool((self.mu * self.weights < 1).any())

    def _costs(self, arithmetic: Arithmetic) -> Numbers:
        """A cap of 1 limits no α, but would leave b free to move where one α reaches it."""
        costs = arithmetic.read(self.mu) * self._weights(arithmetic)
        return np.asarray(costs if self.is_reduced else arithmetic.read(np.full(len(costs), 2)))

    def _dual_model(self, data: TrainingSet) -> Model:
        return replace(super()._dual_model(data), overlap_message=self._overlap_message)

    def _overlap_message(self, reach: float) -> str:
        least, most = 1 / self._smaller_class, (self.mu if self.is_reduced else 2) / reach
        mend = f"The hulls are apart for {least:.6g} ≤ mu < {most:.6g}."
        if most <= least * (1 + 1e-9) or (self.has_row_weights and not self.is_reduced):
            mend = (
                "Use a more flexible kernel, or a smaller mu."
                if self.has_row_weights
                else "Use a more flexible kernel."
            )
        return Message(
            f"At mu = {self.mu:g} the hulls of the classes meet with {self.kernel!r}, to within "
            "rounding",
            SEE_WEIGHTS,
            f": their distance is 0. {mend}",
        )
