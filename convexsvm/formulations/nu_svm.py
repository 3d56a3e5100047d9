"""The ν-SVM, whose parameter is a share of the points and not a price."""

from dataclasses import replace

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike

from convexsvm.advice import Argument, Message
from convexsvm.duality.form import Form
from convexsvm.duality.model import Model
from convexsvm.errors import InfeasibleError
from convexsvm.features.base import Features
from convexsvm.features.kernels.supplied import KernelLike
from convexsvm.features.training_set import TrainingSet
from convexsvm.model.classifier import ROUNDED_LIMIT, Classifier, ClassifierProgram
from convexsvm.model.named_data import NamedData
from convexsvm.numerics.arithmetic import Arithmetic
from convexsvm.numerics.arrays import MatrixLike, Numbers
from convexsvm.numerics.validation import as_real


class NuSVM(Classifier):
    """The ν-SVM, whose parameter is a share ν of the points, in place of the cost C.

    Minimise ½‖w‖² − νρ + Σ sᵢξᵢ/n subject to yᵢ(w·φ(xᵢ) + b) ≥ ρ − ξᵢ, ξ ≥ 0 and ρ ≥ 0, where n is
    Σ sᵢ. Solving gives a `ClassifierSolution`, or raises `NotSeparableError` if ν is so small that
    the optimum is w = 0.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d)
        The points, one in each row.
    y : array-like of shape (n,)
        The labels, of any two values. The greater value is class +1.
    nu : float, default=0.5
        At most this share of the points are inside the margin or misclassified, and at least this
        share are support vectors. It is > 0, and at most twice the smaller class's share.
    kernel : Kernel, Basis or callable, optional
        The kernel k. The default is linear.
    sample_weight : array-like of shape (n,), optional
        The weights sᵢ ≥ 0 of the rows. The default is 1.

    Examples
    --------
    >>> solution = cs.NuSVM([0, 1, 3, 5], [0, 0, 1, 1], nu=0.75).solve()
    >>> solution.alpha.round(6)
    array([0.125, 0.25 , 0.25 , 0.125])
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
        if not 0 < self.nu <= self._max_nu * (1 + ROUNDED_LIMIT):
            raise InfeasibleError(
                Message(
                    Argument("nu"),
                    f" is {self.nu:g}, but the feasible range is 0 < nu ≤ {self._max_nu:.15g}, "
                    "which is twice the share of the smaller class.",
                )
            )

    def primal(self) -> ClassifierProgram:
        """Minimise ½‖w‖² − νρ + Σ sᵢξᵢ/n subject to yᵢ(w·φ(xᵢ) + b) ≥ ρ − ξᵢ, ξ ≥ 0, ρ ≥ 0."""
        data = NamedData(self)
        w = cp.Variable(self.features.shape[1], name="w")
        b, rho = cp.Variable(name="b"), cp.Variable(name="rho")
        xi = cp.Variable(self.n_samples, name="xi")
        loss = data.costs(over=data.n).of(xi)
        return self.program(
            "ν-SVM, primal",
            cp.Minimize(cp.sum_squares(w) / 2 - data.parameter("nu") * rho + loss),
            margin=cp.multiply(data.y, data.features @ w + b) >= rho - xi,
            slack=xi >= 0,
            width=rho >= 0,
        )

    def dual(self, factored: bool | None = None) -> ClassifierProgram:
        """Maximise −½ ΣΣ αᵢαⱼyᵢyⱼk(xᵢ, xⱼ) subject to 0 ≤ αᵢ ≤ sᵢ/n, Σ αᵢyᵢ = 0, Σ αᵢ ≥ ν."""
        data, statement = NamedData(self), self.dual_statement(factored)
        alpha = cp.Variable(self.n_samples, name="alpha")
        return self.program(
            "ν-SVM, dual",
            cp.Maximize(-self.quadratic(alpha, statement) / 2),
            statement,
            nonnegative=alpha >= 0,
            cap=alpha <= data.costs(over=data.n).each,
            balance=data.y @ alpha == 0,
            total=cp.sum(alpha) >= data.parameter("nu"),
        )

    def form(self, space: Features) -> Form:
        """α sums to ν/2 on each class."""
        return self._terms_with_free_margin(space, space.arithmetic.read(self.nu)[()] / 2)

    @property
    def _max_nu(self) -> float:
        """The greatest feasible ν."""
        return 2 * self._smaller_class / float(self.weights.sum())

    def _costs(self, arithmetic: Arithmetic) -> Numbers:
        weights = self._weights(arithmetic)
        return np.asarray(weights / weights.sum())

    def _dual_model(self, data: TrainingSet) -> Model:
        return replace(super()._dual_model(data), overlap_message=self._overlap_message)

    def _overlap_message(self, reach: float) -> str:
        least = reach * self.nu
        mend = f"The range that gives a classifier is {least:.6g} < nu ≤ {self._max_nu:.6g}."
        if least >= self._max_nu * (1 - 1e-9):
            mend = "The same happens for every feasible nu. Use a more flexible kernel."
        return Message(
            Argument("nu"),
            f" = {self.nu:g} is too small for these data with {self.kernel!r}: the reduced hulls "
            f"of the classes meet, to within rounding, so that the optimum is w = 0. {mend}",
        )
