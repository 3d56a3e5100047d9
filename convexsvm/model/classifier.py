"""The base of the problems with two classes."""

from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from convexsvm.advice import Argument, Message
from convexsvm.duality.form import Form
from convexsvm.duality.lowering import PlainForm
from convexsvm.duality.model import Model
from convexsvm.errors import InputError
from convexsvm.features.base import Features
from convexsvm.features.kernels.supplied import KernelLike
from convexsvm.features.training_set import TrainingSet
from convexsvm.model.kernel_problem import KernelProblem
from convexsvm.model.program import Program
from convexsvm.model.solutions.exact import ExactClassifierSolution
from convexsvm.model.solutions.kernel import ClassifierSolution
from convexsvm.model.tasks.base import Task
from convexsvm.model.tasks.classification import Classification
from convexsvm.numerics.arithmetic import FLOAT64, Arithmetic
from convexsvm.numerics.arrays import Floats, MatrixLike, Number, Numbers, frozen
from convexsvm.numerics.labels import ClassWeight, Labels
from convexsvm.numerics.validation import as_positive

ClassifierProgram: TypeAlias = Program[ClassifierSolution]

# ν or μ may be this much beyond its range, relatively, as 2/3 is once it has been rounded.
ROUNDED_LIMIT = 1e-14


class Classifier(KernelProblem[ClassifierSolution, ExactClassifierSolution]):
    """The base of a formulation with two classes. A subclass needs only `primal`.

    In a primal, name the variables w and b, and give the name "margin" to the constraint whose
    multiplier is α. In a dual, name the variable alpha, and give the name "balance" to the
    constraint whose multiplier is b.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d)
        The points, one in each row.
    y : array-like of shape (n,)
        The labels, of any two values. The greater value is class +1.
    kernel : Kernel, Basis or callable, optional
        The kernel k. The default is linear.
    sample_weight : array-like of shape (n,), optional
        The weights sᵢ ≥ 0 of the rows. The default is 1.
    class_weight : dict or "balanced", optional
        Multiplies the weights of each class's rows, as in `SoftMargin`.
    intercept : bool, default=True
        Whether to fit the intercept b. If False, b is 0.
    **parameters
        The formulation's own parameters, such as C. Each becomes an attribute, and an argument of
        `replace`.

    Attributes
    ----------
    y : ndarray of shape (n,)
        The labels as ±1.
    classes : ndarray of shape (2,)
        The labels that −1 and +1 stand for.
    kernel : Kernel
        The kernel, with any γ filled in.

    Examples
    --------
    >>> problem = cs.SoftMargin([0, 1, 2], ["no", "no", "yes"])
    >>> isinstance(problem, cs.Classifier), problem.y, problem.classes.tolist()
    (True, array([-1., -1.,  1.]), ['no', 'yes'])
    """

    learning_task: ClassVar[type[Task]] = Classification
    keeps_kernel_solution: ClassVar[bool] = True

    def __init__(
        self,
        X: MatrixLike,
        y: ArrayLike,
        *,
        kernel: KernelLike = None,
        sample_weight: ArrayLike | None = None,
        class_weight: ClassWeight = None,
        intercept: bool = True,
        **parameters: object,
    ) -> None:
        super().__init__(X, kernel, sample_weight, intercept)
        self.labels = Labels.read(y, self.n_samples)
        self.y: Floats = self.labels.signs
        self.classes: NDArray[Any] = self.labels.classes
        self.signs, self._class_weights = self.y, self.labels.weights(class_weight)
        self.weights = frozen(self._weights(FLOAT64))
        self.labels.require_weight_in_each_class(self.weights)
        by_class = class_weight if isinstance(class_weight, str | None) else {**class_weight}
        self._freeze_with(parameters, y=self.labels.values, class_weight=by_class)

    def terms(
        self, space: Features, lo: ArrayLike, hi: ArrayLike, d: ArrayLike = 0, **others: Any
    ) -> Form:
        """The dual as arrays, with the labels ±1 as targets. A formulation's `form` returns this.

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
        box = self._box(space.arithmetic, lo, hi)
        return Form.of(space, self.y, *box, self._damping(d), sums=self._intercept_sums(), **others)

    def _terms_with_free_margin(self, space: Features, class_sum: Number) -> Form:
        """The form where ρ is a variable, and so α has the `class_sum` on either class.

        t is 0, and each class is a group. Their intercepts are b − ρ and b + ρ.
        """
        costs = self._costs(space.arithmetic)
        most = [space.arithmetic.total(costs[self.y == sign])[0] for sign in (-1, 1)]
        total, box = min(class_sum, *most), self._box(space.arithmetic, 0, costs)
        return Form.of(space, 0, *box, sums=[total, -total], first=self.y > 0)

    @property
    def _smaller_class(self) -> float:
        """Its total weight."""
        return float(min(self.weights[self.y == sign].sum() for sign in (-1, 1)))

    def _weights(self, arithmetic: Arithmetic) -> Numbers:
        by_class = arithmetic.read(self._class_weights).take(self.y > 0)
        return np.asarray(super()._weights(arithmetic) * by_class)

    def _blank_form(self, space: Features) -> Form:
        return Classifier.terms(self, space, 0, 1)

    def _dual_model(self, data: TrainingSet) -> Model:
        return Model(data, self._form_builder, self.signs, is_classifier=True)

    def _task_for(self, form: PlainForm) -> type[Task]:
        return Classification

    def _class_rows(self) -> list[tuple[str, str]]:
        return [
            (f"y = {sign:+}", f"{label!r}, on {(self.y == sign).sum():,} rows")
            for label, sign in zip(self.classes.tolist(), (-1, 1), strict=True)
        ]


def as_finite_c(C: object, loss: str) -> float:
    """C, for a `loss` that has no hard margin as a case of its own."""
    price = as_positive(C, "C", infinite=True, mend=Message("Try ", Argument("C", "1"), "."))
    if np.isinf(price):
        raise InputError(Message(Argument("C"), " must be finite for ", loss))
    return price
