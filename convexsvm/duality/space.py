"""The training points φⱼ in feature space, known by their coordinates or by their inner products.

A vector w of the space is an array: its coordinates in a `FeatureSpace`, and in a `GramSpace` the
coefficients c of w = Σ cⱼφⱼ.
"""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from convexsvm.arithmetic import ROUNDOFF, Arithmetic, Enclosure
from convexsvm.arrays import (
    Floats,
    Matrix,
    centred,
    column_maxima,
    exact_origin,
    largest,
    squared_row_norms,
)


class Space(ABC):
    """`matrix @ w` gives the products w·φⱼ. Its entries err by `rounding` times the roundoff."""

    matrix: Matrix
    rounding: float

    @cached_property
    def magnitudes(self) -> Matrix:
        """The sizes that the rounding of the entries is relative to."""
        return abs(self.matrix)

    @abstractmethod
    def values(self, w: Floats, arithmetic: Arithmetic) -> Enclosure:
        """w·φⱼ for every j."""

    @abstractmethod
    def combine(self, beta: Floats, arithmetic: Arithmetic) -> Enclosure:
        """The vector Σ βⱼφⱼ."""

    @abstractmethod
    def combined_size(self, beta: Floats) -> Floats:
        """What `combine` would give if nothing cancelled."""

    @abstractmethod
    def squared_norm(
        self, w: Enclosure, values: Enclosure, arithmetic: Arithmetic
    ) -> tuple[float, float]:
        """‖w‖² and its error, given w's `values`."""

    def without_dust(self, w: Floats) -> Floats:
        """w with 0 for the entries that are rounding errors by any measure."""
        return w

    @abstractmethod
    def offset(self, w: Floats) -> float:
        """What the `values` of w lack of the uncentred ones, and the intercept makes up."""

    @property
    @abstractmethod
    def largest_product(self) -> float:
        """max |φᵢ·φⱼ|: the furthest that a unit of β can move a decision value."""


class FeatureSpace(Space):
    """The rows of `matrix` are φⱼ − `origin`. Only a problem with an intercept may be centred."""

    def __init__(self, features: Matrix, rounding: float, *, centre: bool) -> None:
        self.origin = exact_origin(features) if centre else np.zeros(features.shape[1])
        self.matrix = centred(features, self.origin)
        self.rounding = rounding
        if rounding:  # features were rounded at their uncentred size
            self.magnitudes = np.maximum(abs(features), abs(self.matrix))

    def values(self, w: Floats, arithmetic: Arithmetic) -> Enclosure:
        return self._product(self.matrix, w, self.magnitudes @ np.abs(w), arithmetic)

    def combine(self, beta: Floats, arithmetic: Arithmetic) -> Enclosure:
        return self._product(self.matrix.T, beta, self.combined_size(beta), arithmetic)

    def _product(
        self, matrix: Matrix, vector: Floats, size: Floats, arithmetic: Arithmetic
    ) -> Enclosure:
        value, error = arithmetic.product(matrix, vector, size)
        return Enclosure(value, error + self.rounding * ROUNDOFF * size)

    def combined_size(self, beta: Floats) -> Floats:
        return np.asarray(np.abs(beta) @ self.magnitudes)

    def squared_norm(
        self, w: Enclosure, values: Enclosure, arithmetic: Arithmetic
    ) -> tuple[float, float]:
        value, error = arithmetic.inner(w.value, w.value)
        return value, error + float(w.error @ (2 * np.abs(w.value) + w.error))

    def without_dust(self, w: Floats) -> Floats:
        effects = np.abs(w) * column_maxima(self.magnitudes)
        small = (np.abs(w) < ROUNDOFF * largest(w)) & (effects < ROUNDOFF * largest(effects))
        return np.where(small, 0.0, w)

    def offset(self, w: Floats) -> float:
        return float(self.origin @ w)

    @cached_property
    def largest_product(self) -> float:
        return largest(squared_row_norms(self.matrix))


class GramSpace(Space):
    """`matrix` is K − `lowered_by`. Where Σβ = 0, a constant in K changes nothing."""

    def __init__(self, matrix: Floats, rounding: float, *, lowered_by: float = 0.0) -> None:
        self.matrix = matrix
        self.rounding = rounding
        self.lowered_by = lowered_by

    def values(self, w: Floats, arithmetic: Arithmetic) -> Enclosure:
        value, error = arithmetic.product(self.matrix, w, self.magnitudes @ np.abs(w))
        # Kernel values are rounded independently, so their errors add in squares. Adding them
        # outright would refuse ordinary problems for an error that is 100 times too large.
        spread = np.sqrt(np.einsum("ij,ij,j->i", self.matrix, self.matrix, w**2))
        return Enclosure(value, error + self.rounding * ROUNDOFF * spread)

    def combine(self, beta: Floats, arithmetic: Arithmetic) -> Enclosure:
        return Enclosure(beta.copy(), np.zeros_like(beta))

    def combined_size(self, beta: Floats) -> Floats:
        return np.abs(beta)

    def squared_norm(
        self, w: Enclosure, values: Enclosure, arithmetic: Arithmetic
    ) -> tuple[float, float]:
        value, error = arithmetic.inner(w.value, values.value)
        total, _ = arithmetic.inner(w.value, np.ones_like(w.value))
        return value + self.lowered_by * total**2, error + float(np.abs(w.value) @ values.error)

    def offset(self, w: Floats) -> float:
        return self.lowered_by * float(w.sum())

    @cached_property
    def largest_product(self) -> float:
        return float(self.magnitudes.max())
