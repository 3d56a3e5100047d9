"""Decision values on a fold's held-out rows, from kernel values that are computed once."""

import dataclasses
from typing import cast

import numpy as np

from convexsvm.features.kernels.base import Kernel
from convexsvm.features.predictor import ExpansionPredictor, Predictor
from convexsvm.model.solutions.base import Solution
from convexsvm.numerics.arrays import Floats, Matrix, MatrixLike
from convexsvm.numerics.limits import CACHE_BYTES
from convexsvm.numerics.validation import as_matrix


class HeldOut:
    """The kernel values between a fold's held-out rows `X` and its `training` rows."""

    def __init__(self, X: Matrix, training: Matrix) -> None:
        self.X, self._training = X, training
        self._kernel: Kernel | None = None
        self._values: Floats = np.zeros((0, 0))  # of that kernel

    def prepared(self, solution: Solution) -> Solution:
        """The same solution, with f already evaluated on `X` where that saves time."""
        expansion = solution.predictor
        if not (isinstance(expansion, ExpansionPredictor) and expansion.kernel.is_psd):
            return solution
        is_small = 8 * self.X.shape[0] * self._training.shape[0] <= CACHE_BYTES / 8
        support = getattr(solution, "support", None)  # which an edited solution lacks
        if not is_small or support is None or len(support) != len(expansion.weights):
            return solution
        if expansion.kernel != self._kernel:
            self._kernel = expansion.kernel
            self._values = expansion.kernel.matrix(as_matrix(self._training), as_matrix(self.X))
        weights = np.zeros(self._training.shape[0])
        weights[support] = expansion.weights
        values = weights @ self._values + expansion.intercept

        def predictor(Z: MatrixLike) -> Floats:
            return values if Z is self.X else expansion(Z)

        # A scorer only calls the predictor, so a function will do.
        return dataclasses.replace(solution, predictor=cast(Predictor, predictor))
