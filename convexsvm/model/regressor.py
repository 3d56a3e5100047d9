"""The base of the problems that fit real targets with a kernel."""

from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from convexsvm.duality.form import Form
from convexsvm.duality.model import Model
from convexsvm.features.base import Features
from convexsvm.features.kernels.supplied import KernelLike
from convexsvm.features.training_set import TrainingSet
from convexsvm.model.kernel_problem import KernelProblem
from convexsvm.model.program import Program
from convexsvm.model.solutions.exact import ExactKernelSolution
from convexsvm.model.solutions.kernel import RegressorSolution
from convexsvm.model.tasks.base import Task
from convexsvm.model.tasks.regression import Regression
from convexsvm.numerics.arithmetic import Arithmetic
from convexsvm.numerics.arrays import (
    Floats,
    MatrixLike,
    Number,
    Numbers,
    exact_origin,
    frozen,
    largest,
)
from convexsvm.numerics.limits import require_moderate
from convexsvm.numerics.rationals import fraction, fractions
from convexsvm.numerics.validation import as_given, as_vector

RegressorProgram: TypeAlias = Program[RegressorSolution]


class Regressor(KernelProblem[RegressorSolution, ExactKernelSolution]):
    """The base of a regressor: f(x) = Σ αᵢk(xᵢ, x) + b, where α may have either sign.

    Any further keyword becomes an attribute, and an argument of `replace`. A primal names its
    variables w and b, and the constraint t − f == e, whose multiplier is α, "fit". A dual names its
    variable alpha, and the constraint whose multiplier is b "balance".
    """

    learning_task: ClassVar[type[Task]] = Regression

    def __init__(
        self,
        X: MatrixLike,
        t: ArrayLike,
        *,
        kernel: KernelLike = None,
        sample_weight: ArrayLike | None = None,
        intercept: bool = True,
        **parameters: object,
    ) -> None:
        super().__init__(X, kernel, sample_weight, intercept)
        self.t: Floats = as_vector(t, "t", self.n_samples)
        require_moderate(self.t, "targets")
        self._given_t, self.signs = as_given(t, self.t), frozen(np.ones(self.n_samples))
        self._freeze_with(parameters, t=self._given_t)

    def terms(
        self, space: Features, lo: ArrayLike, hi: ArrayLike, d: ArrayLike = 0, **others: Any
    ) -> Form:
        """The form with these targets and lo ≤ α ≤ hi."""
        t, box = self._targets(space.arithmetic), self._box(space.arithmetic, lo, hi)
        sums = self._sums()
        return Form.of(space, t, *box, self._damping(d), sums=sums, level=self._level, **others)

    def _terms_of_a_tube(self, space: Features, epsilon: Number, **others: Any) -> Form:
        """The form with α⁺ for every row, whose target is t − ε, and then −α⁻ with t + ε."""
        t, costs = self._targets(space.arithmetic), self._costs(space.arithmetic)
        zeros = space.arithmetic.read(np.zeros(len(t)))
        targets = np.concatenate([t - epsilon, t + epsilon])
        box = np.concatenate([zeros, zeros - costs]), np.concatenate([costs, zeros])
        rounding = 0 if epsilon == 0 else 1
        return Form.of(space, targets, *box, level=self._level, t_rounding=rounding, **others)

    @cached_property
    def _level(self) -> float:
        """What is taken off targets such as years, which loses no bit, and given back in b."""
        return float(exact_origin(self.t[self.weights > 0, None])[0]) if self.intercept else 0.0

    def _targets(self, arithmetic: Arithmetic) -> Numbers:
        if self._given_t.dtype == object:  # whose last digits may be all that the level leaves
            return arithmetic.read(fractions(self._given_t) - fraction(self._level))
        return np.asarray(arithmetic.read(self._given_t) - arithmetic.read(self._level))

    @cached_property
    def _fits_a_constant(self) -> bool:
        return largest(self.t[self.weights > 0] - self._level) == 0

    def _model(self, data: TrainingSet) -> Model:
        is_constant = self._fits_a_constant and self.w_follows_from_alpha
        return replace(super()._model(data), fits_a_constant=is_constant)
