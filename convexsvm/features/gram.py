"""Features that are known by their whole Gram matrix K, which is held in memory."""

from functools import cached_property

import numpy as np

from convexsvm.features.base import Features
from convexsvm.features.expansion import ExpansionFeatures, gram_roundings, tested_gram
from convexsvm.features.kernels.base import Kernel
from convexsvm.features.streamed import double_double_features
from convexsvm.features.tiles.base import Tiles
from convexsvm.features.tiles.choice import matrix_tiles
from convexsvm.numerics.arithmetic import ROUNDOFF, Enclosure
from convexsvm.numerics.arrays import Floats, Indices, Matrix
from convexsvm.numerics.limits import require_gram_fits

_NEAR_ONE = 0.5  # the mean of K from which the kernel is lowered


class GramFeatures(ExpansionFeatures):
    """`matrix` holds all the products. Many may have `shared_rounding` roundoffs in common."""

    def __init__(self, kernel: Kernel, X: Matrix, copies: int, *, centre: bool) -> None:
        require_gram_fits(X.shape[0])
        matrix, _, adjustment = tested_gram(kernel, X)
        self.rounding, self.shared_rounding = gram_roundings(kernel, X)
        lowered = kernel.lowered() if centre and matrix.mean() > _NEAR_ONE else None
        if lowered is not None:
            kernel, matrix, adjustment = lowered, lowered.gram(X), adjustment._replace(lowered_by=1)
        super().__init__(kernel, X, copies, adjustment)
        self.matrix = matrix if copies == 1 else np.tile(matrix, (copies, copies))

    def values(self, w: Floats) -> Enclosure:
        size = self.magnitudes @ np.abs(w)
        value, error = self.arithmetic.product(self.matrix, w, size)
        if self.shared_rounding:  # near repeats and equal distances are rounded alike
            return Enclosure(value, error + self.shared_rounding * ROUNDOFF * size)
        return Enclosure(value, error + self.noise(w))

    def block(self, terms: Indices) -> tuple[Floats, float]:
        error = (self.rounding + 1) * ROUNDOFF * self.largest_squared_length
        return self.matrix[np.ix_(terms, terms)] + self.adjustment.lowered_by, error

    def tiles(self) -> tuple[Tiles, Indices]:
        return matrix_tiles(self.matrix, self.rounding, self.shared_rounding)

    @cached_property
    def largest_product(self) -> float:
        return float(self.magnitudes.max())

    def noise(self, w: Floats) -> Floats:
        spread = np.sqrt(np.einsum("ij,ij,j->i", self.matrix, self.matrix, w**2))
        return np.asarray(self.rounding * ROUNDOFF * spread)

    def in_double_double(self) -> Features | None:
        return double_double_features(self)
