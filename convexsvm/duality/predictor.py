"""The fitted function f, which can be evaluated on new points."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from convexsvm.arrays import Floats, Matrix, centred, row_blocks
from convexsvm.data import Columns
from convexsvm.errors import InputError
from convexsvm.kernels.base import Kernel

_BLOCK = 2_000_000


@dataclass(frozen=True, eq=False)
class Predictor(ABC):
    """f(z) = Σₖ weightₖ·termₖ(z) + intercept, evaluated a block of rows at a time."""

    columns: Columns
    kernel: Kernel
    weights: Floats
    intercept: float

    def __call__(self, Z: Any) -> Floats:
        points = self.columns.read(Z)
        values = np.full(points.shape[0], self.intercept)
        with np.errstate(over="ignore", invalid="ignore"):
            for block in row_blocks(len(values), self._row_length(points), _BLOCK):
                values[block] += self._terms(points[block]) @ self.weights
        if not np.isfinite(values).all():
            raise InputError(
                f"Z is too large at row {np.argmin(np.isfinite(values))}: the prediction "
                "overflows. Give points on the scale of X."
            )
        return values

    @abstractmethod
    def _terms(self, points: Matrix) -> Matrix: ...

    def _row_length(self, points: Matrix) -> int:
        return len(self.weights)


@dataclass(frozen=True, eq=False)
class FeaturePredictor(Predictor):
    """f(z) = w·(φ(z) − origin) + intercept."""

    origin: Floats

    def _terms(self, points: Matrix) -> Matrix:
        return centred(self.kernel.feature_matrix(points), self.origin)

    def _row_length(self, points: Matrix) -> int:
        stays_sparse = sparse.issparse(points) and self.kernel.keeps_inputs
        return 1 if stays_sparse else len(self.weights)


@dataclass(frozen=True, eq=False)
class ExpansionPredictor(Predictor):
    """f(z) = Σ cⱼ k(z, xⱼ) + intercept, over the points with cⱼ ≠ 0."""

    points: Matrix

    def _terms(self, points: Matrix) -> Matrix:
        if not len(self.weights):
            return np.zeros((points.shape[0], 0))
        return self.kernel.matrix(points, self.points)
