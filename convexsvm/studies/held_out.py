"""Decision values on a fold's held-out rows, from kernel values that are computed once."""

import dataclasses
from typing import cast

import numpy as np

from convexsvm.features.kernels.base import Kernel
from convexsvm.features.predictor import ExpansionPredictor, Predictor
from convexsvm.features.sizes import repays_keeping
from convexsvm.model.solutions.base import Solution
from convexsvm.model.solutions.stated import ColumnPredictors
from convexsvm.numerics.arrays import Floats, Indices, Matrix, MatrixLike, are_equal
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
        whole = solution.predictor
        is_small = 8 * self.X.shape[0] * self._training.shape[0] <= CACHE_BYTES / 8
        if not (is_small and whole.kernel.is_psd and repays_keeping(whole.kernel, self._training)):
            return solution
        parts = whole.parts if isinstance(whole, ColumnPredictors) else (whole,)
        columns = []
        for part, rows in zip(parts, _supports(solution), strict=False):
            if not isinstance(part, ExpansionPredictor):
                return solution
            if are_equal(self._training[rows], part.points):  # a statement may have added others
                columns.append(self._evaluated(part, rows))
        if len(columns) < len(parts):
            return solution
        values = np.column_stack(columns) if isinstance(whole, ColumnPredictors) else columns[0]

        def predictor(Z: MatrixLike) -> Floats:
            return values if Z is self.X else whole(Z)

        # A scorer only calls the predictor, so a function will do.
        return dataclasses.replace(solution, predictor=cast(Predictor, predictor))

    def _evaluated(self, expansion: ExpansionPredictor, rows: Indices) -> Floats:
        if expansion.kernel != self._kernel:
            self._kernel = expansion.kernel
            self._values = expansion.kernel.matrix(as_matrix(self._training), as_matrix(self.X))
        weights = np.zeros(self._training.shape[0])
        weights[rows] = expansion.weights
        return np.asarray(weights @ self._values + expansion.intercept)


def _supports(solution: Solution) -> list[Indices]:
    """For each output, the rows whose α is not 0."""
    alpha = getattr(solution, "alpha", None)
    return [] if alpha is None else [np.flatnonzero(each) for each in np.atleast_2d(alpha.T)]
