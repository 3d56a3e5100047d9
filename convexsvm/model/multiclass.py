"""The base of the problems with any number of classes."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from convexsvm.duality.form import Form
from convexsvm.features.base import Features
from convexsvm.features.kernels.supplied import KernelLike
from convexsvm.model.kernel_problem import KernelProblem
from convexsvm.model.solutions.exact import ExactSolution
from convexsvm.model.solutions.stated import StatedSolution
from convexsvm.model.tasks.base import Task
from convexsvm.model.tasks.classification import Classification
from convexsvm.numerics.arithmetic import FLOAT64, Arithmetic
from convexsvm.numerics.arrays import Floats, MatrixLike, Numbers, frozen
from convexsvm.numerics.labels import ClassWeight, Labels


class Multiclass(KernelProblem[StatedSolution, ExactSolution]):
    """The base of a formulation with k ≥ 2 classes, in which f(x) = wᵀφ(x) + b has k outputs.

    A subclass defines `primal`, whose variables w and b have the shapes (p, k) and (k,).
    `PrimalParts` makes them. Solving gives a `MulticlassSolution`.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d)
        The points, one in each row.
    y : array-like of shape (n,)
        The labels, of any values that can be sorted.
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
    y : ndarray of shape (n, k)
        1 in the column of each row's class, and else 0.
    classes : ndarray of shape (k,)
        The sorted labels.
    two_classes_share_an_output : bool
        A subclass sets this to treat two classes as a `Classifier` does. Then y is ±1, and f has
        one output.

    Examples
    --------
    >>> class Nearest(cs.Multiclass):
    ...     def primal(self):
    ...         m = cs.PrimalParts(self)
    ...         return m.minimize(cp.sum_squares(m.w) + cp.sum_squares(m.y - m.f))
    >>> Nearest([0, 1, 2], ["a", "b", "c"], kernel=cs.RBF(1)).solve().predict([0.9]).tolist()
    ['b']
    """

    learning_task: ClassVar[type[Task]] = Classification
    two_classes_share_an_output: ClassVar[bool] = False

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
        self.labels = Labels.read(y, self.n_samples, many=True)
        self.classes: NDArray[Any] = self.labels.classes
        has_one_output = self.two_classes_share_an_output and len(self.classes) == 2
        self.y: Floats = self.labels.signs if has_one_output else self.labels.indicators
        self.signs = self.y if has_one_output else frozen(np.ones(self.n_samples))
        self._class_weights = self.labels.weights(class_weight)
        self.weights = frozen(self._weights(FLOAT64))
        self.labels.require_weight_in_each_class(self.weights)
        by_class = class_weight if isinstance(class_weight, str | None) else {**class_weight}
        self._freeze_with(parameters, y=self.labels.values, class_weight=by_class)

    def _weights(self, arithmetic: Arithmetic) -> Numbers:
        by_class = arithmetic.read(self._class_weights).take(self.labels.positions)
        return np.asarray(super()._weights(arithmetic) * by_class)

    def _class_rows(self) -> list[tuple[str, str]]:
        sizes = np.bincount(self.labels.positions).tolist()
        pairs = zip(self.classes.tolist(), sizes, strict=True)
        return [(f"class {label!r}", f"{size:,} rows") for label, size in pairs]

    def _blank_form(self, space: Features) -> Form:
        """Targets of 1 give f its unit, which a class whose f is 0 could not."""
        return replace(super()._blank_form(space), t=space.arithmetic.read(np.ones(self.n_samples)))
