"""Decision values on a fold's held-out rows, from kernel values that are computed once."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from convexsvm.features.kernels.base import Kernel
from convexsvm.features.predictor import ExpansionPredictor
from convexsvm.numerics.arrays import Floats, Matrix
from convexsvm.numerics.limits import CACHE_BYTES
from convexsvm.numerics.validation import as_matrix


class HeldOut:
    """`X` has the held-out rows, and `training` the others."""

    def __init__(self, X: Any, training: Any) -> None:
        self.X, self._training = X, training
        self._kernel: Kernel | None = None
        self._values: Matrix | None = None

    def prepared(self, solution: Any) -> Any:
        """The same solution, with its values on `X` at hand where that saves time."""
        predictor: Callable[[Any], Floats] = solution.predictor
        is_small = 8 * self.X.shape[0] * self._training.shape[0] <= CACHE_BYTES / 8
        is_plain = isinstance(predictor, ExpansionPredictor) and predictor.kernel.is_psd
        expansion = solution.predictor
        support = getattr(solution, "support", None)  # which an edited solution lacks
        if not (is_plain and is_small) or support is None or len(support) != len(expansion.weights):
            return solution
        if expansion.kernel != self._kernel:
            self._kernel = expansion.kernel
            self._values = expansion.kernel.matrix(as_matrix(self._training), as_matrix(self.X))
        weights = np.zeros(self._training.shape[0])
        weights[support] = expansion.weights
        values = weights @ self._values + expansion.intercept
        return dataclasses.replace(
            solution, predictor=lambda Z: values if Z is self.X else predictor(Z)
        )
