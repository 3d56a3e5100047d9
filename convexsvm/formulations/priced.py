"""What the classifiers that put a price on slack share: C, and the weights on it."""

from typing import Any, Self

import numpy as np

from convexsvm.arithmetic import FLOAT64, Arithmetic
from convexsvm.arrays import Indices, Matrix, Numbers, frozen
from convexsvm.data import as_given, as_positive, as_weights
from convexsvm.errors import InputError
from convexsvm.formulations.classifier import Classifier
from convexsvm.kernels.base import Kernel
from convexsvm.labels import ClassWeight
from convexsvm.limits import LARGEST_VALUE


class PricedClassifier(Classifier):
    """`weights` holds sᵢ, which is the sample weight times the class weight."""

    def __init__(
        self,
        X: Any,
        y: Any,
        C: float = 1.0,
        *,
        kernel: Any = None,
        sample_weight: Any = None,
        class_weight: ClassWeight = None,
        intercept: bool = True,
    ) -> None:
        super().__init__(X, y, kernel, intercept)
        self.C = as_positive(C, "C", infinite=True, mend="Try C=1, or C=inf for a hard margin.")
        given = as_weights(sample_weight, self.n_samples)
        self._given_weights = as_given(sample_weight, given)
        self._class_weights = self.labels.weights(class_weight)
        self.weights = frozen(self._weights(FLOAT64))
        if np.isfinite(self.C) and self.C * float(self.weights.max()) > LARGEST_VALUE:
            raise InputError(
                f"C times a weight exceeds {LARGEST_VALUE:g}. Use a smaller C, or inf."
            )
        for label, sign in zip(self.classes.tolist(), (-1, 1), strict=True):
            if not self.weights[self.y == sign].any():
                raise InputError(
                    f"sample_weight is 0 on every row of class {label!r}. "
                    "Give some of them a positive weight."
                )
        self._freeze(
            y=self.labels.values,
            C=self.C,
            kernel=self._given_kernel,
            sample_weight=None if sample_weight is None else self._given_weights,
            class_weight=class_weight if isinstance(class_weight, str | None) else {**class_weight},
        )

    def _weights(self, arithmetic: Arithmetic) -> Numbers:
        by_class = arithmetic.read(self._class_weights).take(self.y > 0)
        return np.asarray(arithmetic.read(self._given_weights) * by_class)

    def _costs(self, arithmetic: Arithmetic) -> Numbers:
        weights = self._weights(arithmetic)
        return np.asarray(np.where(weights > 0, arithmetic.read(self.C), 0) * weights)

    def _restated(self, X: Matrix, kernel: Kernel, rows: Indices, scale: float) -> Self:
        return self.replace(
            X=X,
            y=self.y[rows],
            C=self.C * scale,
            kernel=kernel,
            sample_weight=self.weights[rows],
            class_weight=None,
        )

    @property
    def _weighted(self) -> bool:
        return bool((self.weights != 1).any())

    def _settings(self) -> list[str]:
        return [*super()._settings(), f"C = {self.C:g}", *["weighted"] * self._weighted]

    def _fields(self, statement: str) -> dict[str, str]:
        return super()._fields(statement) | {"weight": "sᵢ" * self._weighted}

    def _definitions(self, statement: str) -> list[str]:
        cost = [f"C = {self.C:g}"] if np.isfinite(self.C) else []
        return [*cost, *["sᵢ = weight of row i"] * self._weighted, *super()._definitions(statement)]
