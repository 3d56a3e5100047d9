"""The base of the problems that fit real targets with a kernel."""

from functools import cached_property
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from convexsvm.duality.form import Form
from convexsvm.duality.lowering import PlainForm
from convexsvm.duality.model import Model
from convexsvm.features.base import Features
from convexsvm.features.kernels.supplied import KernelLike
from convexsvm.features.training_set import TrainingSet
from convexsvm.model.kernel_problem import KernelProblem
from convexsvm.model.program import Program
from convexsvm.model.solutions.exact import ExactKernelSolution
from convexsvm.model.solutions.kernel import RegressorSolution
from convexsvm.model.tasks.base import Task
from convexsvm.model.tasks.regression import Regression, TubeRegression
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
    """The base of a kernel regression. A subclass needs only `primal`.

    The fit is f(x) = Σ αᵢk(xᵢ, x) + b, where α may have either sign. In a primal, name the
    variables w and b, and give the name "fit" to the constraint t − f == e, whose multiplier is α.
    In a dual, name the variable alpha, and give the name "balance" to the constraint whose
    multiplier is b.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d)
        The points, one in each row.
    t : array-like of shape (n,)
        The targets.
    kernel : Kernel, Basis or callable, optional
        The kernel k. The default is linear.
    sample_weight : array-like of shape (n,), optional
        The weights sᵢ ≥ 0 of the rows. The default is 1.
    intercept : bool, default=True
        Whether to fit the intercept b. If False, b is 0.
    **parameters
        The formulation's own parameters, such as C. Each becomes an attribute, and an argument of
        `replace`.

    Attributes
    ----------
    t : ndarray of shape (n,)
        A read-only copy of the targets.
    kernel : Kernel
        The kernel, with any γ filled in.

    Examples
    --------
    >>> problem = cs.KernelRidge([0, 1, 2], [1, 3, 5])
    >>> isinstance(problem, cs.Regressor), problem.t
    (True, array([1., 3., 5.]))
    """

    learning_task: ClassVar[type[Task]] = Regression
    keeps_kernel_solution: ClassVar[bool] = True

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
        """The dual as arrays, with this problem's targets. A formulation's `form` returns this.

        Parameters
        ----------
        space : Features
            The points in feature space, as the library passes them.
        lo, hi : float or array-like of shape (n,)
            The bounds on α, with lo ≤ 0 ≤ hi. They may be infinite.
        d : float or array-like of shape (n,), default=0
            The weights of the term −½ Σ dᵢαᵢ² in the dual.
        **others
            Further fields of the `Form`.

        Returns
        -------
        Form
        """
        t, box = self._targets(space.arithmetic), self._box(space.arithmetic, lo, hi)
        sums = self._intercept_sums()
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

    def _blank_form(self, space: Features) -> Form:
        if self.learning_task.copies > 1:
            return super()._blank_form(space)
        return Regressor.terms(self, space, -1, 1)

    def _dual_model(self, data: TrainingSet) -> Model:
        is_constant = self._fits_a_constant and self.w_follows_from_alpha
        return Model(data, self._form_builder, self.signs, fits_a_constant=is_constant)

    def _read_model(self, data: TrainingSet, form: PlainForm) -> Model:
        has_no_loss_at_0 = not (form.loss.losses(form.t).any() or form.sums.any() or form.l1)
        is_constant = self._fits_a_constant and has_no_loss_at_0
        return Model(data, form.form, self.signs, fits_a_constant=is_constant)

    def _task_for(self, form: PlainForm) -> type[Task]:
        return Regression if form.copies == 1 else TubeRegression
