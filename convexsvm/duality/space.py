"""The training points φⱼ in feature space, known by their coordinates or by their inner products.

A vector w of the space is an array: its coordinates in a `FeatureSpace`, and in a `GramSpace` the
coefficients c of w = Σ cⱼφⱼ.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property

import numpy as np

from convexsvm.arithmetic import BLOCKED, COMPENSATED, ROUNDOFF, Arithmetic, Enclosure
from convexsvm.arrays import (
    Floats,
    Indices,
    Matrix,
    Number,
    Numbers,
    centred,
    column_maxima,
    dense,
    entries,
    exact_origin,
    largest,
    nonzeros_by_row,
    row_blocks,
    squared_row_norms,
    with_entries,
)
from convexsvm.rationals import fractions
from convexsvm.tiles.duplicates import first_equal_rows

_CACHED_ENTRIES = 64_000


class Space(ABC):
    """In floats, `matrix @ w` gives the products w·φⱼ. Its entries err by `rounding` roundoffs."""

    arithmetic: Arithmetic = COMPENSATED
    precision = "float64"
    # The roundoffs that a candidate's own features had, where the space's have none to match.
    candidate_rounding = 0
    matrix: Matrix
    rounding: float
    # The rows of X, and how many terms lie at each.
    inputs: tuple[Matrix, int]

    @cached_property
    def sites(self) -> Indices:
        """A number for each term. Terms with the same number lie at the same point."""
        X, copies = self.inputs
        return np.tile(first_equal_rows(X), copies)

    @abstractmethod
    def gram(self, terms: Indices) -> tuple[Floats, float]:
        """A new array of φᵢ·φⱼ for these terms, and the most that one of them errs."""

    def coordinates(self, terms: Indices, columns: Indices) -> Floats:
        """These entries of the φⱼ, to about the digits of a float."""
        return dense(self.matrix[terms][:, columns])

    @property
    def largest_squared_length(self) -> float:
        """max ‖φⱼ‖²."""
        return self.largest_product

    @cached_property
    def magnitudes(self) -> Matrix:
        """The sizes that the rounding of the entries is relative to."""
        if isinstance(self.matrix, np.ndarray):
            return np.abs(self.matrix)
        return with_entries(self.matrix, np.abs(entries(self.matrix)))

    def sizes(self, vector: Floats) -> Floats:
        """magnitudes @ vector."""
        return np.asarray(self.magnitudes @ vector)

    @abstractmethod
    def values(self, w: Numbers) -> Enclosure:
        """w·φⱼ for every j."""

    def enclosed_values(self, w: Enclosure) -> Enclosure:
        """The `values` of every vector within w."""
        value, error = self.values(w.value)
        return Enclosure(value, error + self.sizes(w.error) if w.error.any() else error)

    @abstractmethod
    def combine(self, beta: Numbers) -> Enclosure:
        """The vector Σ βⱼφⱼ."""

    @abstractmethod
    def combined_size(self, beta: Numbers) -> Numbers:
        """What `combine` would give if nothing cancelled."""

    @abstractmethod
    def squared_norm(self, w: Enclosure, values: Enclosure) -> tuple[Number, Number]:
        """‖w‖² and its error, given w's `values`."""

    def inherent(self, error: Numbers, roundoff: Numbers) -> Numbers:
        """The part of `combine`'s error that no better summation would remove.

        `roundoff` is that of the `combined_size`.
        """
        return error

    def without_dust(self, w: Floats) -> Floats:
        """w with 0 for the entries that are rounding errors by any measure."""
        return w

    def offset(self, w: Numbers) -> Fraction:
        """What the `values` of w lack of the uncentred ones, and the intercept makes up."""
        return Fraction(0)

    @property
    @abstractmethod
    def largest_product(self) -> float:
        """max |φᵢ·φⱼ|: the furthest that a unit of β can move a decision value."""


class Coordinates(Space):
    """A space in which a vector is its coordinates."""

    def squared_norm(self, w: Enclosure, values: Enclosure) -> tuple[Number, Number]:
        value, error = self.arithmetic.inner(w.value, w.value)
        return value, error + w.error @ (2 * np.abs(w.value) + w.error)


class Expansions(Space):
    """A space in which a vector is the coefficients c of Σ cⱼφⱼ."""

    def combine(self, beta: Numbers) -> Enclosure:
        return Enclosure(beta.copy(), np.zeros_like(beta))

    def combined_size(self, beta: Numbers) -> Numbers:
        return np.abs(beta)

    def squared_norm(self, w: Enclosure, values: Enclosure) -> tuple[Number, Number]:
        value, error = self.arithmetic.inner(w.value, values.value)
        return value, error + np.abs(w.value) @ values.error


class FeatureSpace(Coordinates):
    """The rows of `matrix` are φⱼ − `origin`. Only a problem with an intercept may be centred."""

    def __init__(self, features: Matrix, rounding: float, *, centre: bool) -> None:
        self.origin = exact_origin(features) if centre else np.zeros(features.shape[1])
        self.matrix = centred(features, self.origin)
        self.rounding = rounding
        if rounding and self.origin.any():  # features were rounded at their uncentred size
            self.magnitudes = np.maximum(abs(features), abs(self.matrix))

    def values(self, w: Floats) -> Enclosure:
        return self._product(self.matrix, w, self.sizes(np.abs(w)))

    def combine(self, beta: Floats) -> Enclosure:
        return self._product(self.matrix.T, beta, self.combined_size(beta))

    def _product(self, matrix: Matrix, vector: Floats, size: Floats) -> Enclosure:
        value, error = self.arithmetic.product(matrix, vector, size)
        return Enclosure(value, error + self.rounding * ROUNDOFF * size)

    def combined_size(self, beta: Floats) -> Floats:
        return np.asarray(np.abs(beta) @ self.magnitudes)

    def gram(self, terms: Indices) -> tuple[Floats, float]:
        rows, size = self.matrix[terms], largest(squared_row_norms(self.magnitudes[terms]))
        roundoffs = nonzeros_by_row(rows).max() + 2 * self.rounding + 1
        return dense(rows @ rows.T), roundoffs * ROUNDOFF * size

    def without_dust(self, w: Floats) -> Floats:
        small = np.abs(w) < ROUNDOFF * largest(w)
        if not w[small].any():
            return w
        effects = np.abs(w) * column_maxima(self.magnitudes)
        return np.where(small & (effects < ROUNDOFF * largest(effects)), 0.0, w)

    def offset(self, w: Floats) -> Fraction:
        moved = (self.origin != 0) & np.isfinite(w)
        return Fraction(sum(fractions(self.origin[moved]) * fractions(w[moved])))

    @cached_property
    def largest_product(self) -> float:
        return largest(squared_row_norms(self.matrix))


class LargeFeatureSpace(FeatureSpace):
    """Its sums are quicker and a little looser, and it makes no second copy of the features."""

    arithmetic = BLOCKED

    def sizes(self, vector: Floats) -> Floats:
        return np.concatenate([block @ vector for _, block in self._magnitude_blocks()])

    def combined_size(self, beta: Floats) -> Floats:
        return np.asarray(
            sum(np.abs(beta[rows]) @ block for rows, block in self._magnitude_blocks())
        )

    def inherent(self, error: Floats, roundoff: Floats) -> Floats:
        return self.rounding * roundoff

    def _magnitude_blocks(self) -> Iterator[tuple[slice, Matrix]]:
        if "magnitudes" in vars(self) or not isinstance(self.matrix, np.ndarray):
            return iter([(slice(None), self.magnitudes)])
        blocks = row_blocks(len(self.matrix), self.matrix.shape[1], _CACHED_ENTRIES)
        return ((rows, np.abs(self.matrix[rows])) for rows in blocks)


class KernelSpace(Expansions):
    """The products are K − `lowered_by`. Where Σβ = 0, a constant in K changes nothing."""

    lowered_by: int

    @abstractmethod
    def noise(self, w: Floats) -> Floats:
        """The error of the `values` where the products are rounded independently, as is usual."""

    def squared_norm(self, w: Enclosure, values: Enclosure) -> tuple[Number, Number]:
        value, error = super().squared_norm(w, values)
        return value + self._lowering(w.value, 2), error

    def offset(self, w: Floats) -> Fraction:
        total = self._lowering(w, 1)
        return Fraction(total if np.isfinite(total) else 0)

    @property
    def largest_squared_length(self) -> float:
        return self.largest_product + self.lowered_by

    def _lowering(self, w: Floats, power: int) -> Number:
        return self.lowered_by and self.arithmetic.total(w)[0] ** power


class GramSpace(KernelSpace):
    """`matrix` holds all the products. Many may have `shared_rounding` roundoffs in common."""

    def __init__(
        self, matrix: Floats, rounding: float, shared_rounding: float, *, lowered_by: int = 0
    ) -> None:
        self.matrix = matrix
        self.rounding, self.shared_rounding = rounding, shared_rounding
        self.lowered_by = lowered_by

    def values(self, w: Floats) -> Enclosure:
        size = self.magnitudes @ np.abs(w)
        value, error = self.arithmetic.product(self.matrix, w, size)
        if self.shared_rounding:  # near repeats and equal distances are rounded alike
            return Enclosure(value, error + self.shared_rounding * ROUNDOFF * size)
        return Enclosure(value, error + self.noise(w))

    def gram(self, terms: Indices) -> tuple[Floats, float]:
        error = (self.rounding + 1) * ROUNDOFF * self.largest_squared_length
        return self.matrix[np.ix_(terms, terms)] + self.lowered_by, error

    def noise(self, w: Floats) -> Floats:
        spread = np.sqrt(np.einsum("ij,ij,j->i", self.matrix, self.matrix, w**2))
        return np.asarray(self.rounding * ROUNDOFF * spread)

    @cached_property
    def largest_product(self) -> float:
        return float(self.magnitudes.max())
