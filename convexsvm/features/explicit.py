"""Features that are held as a matrix Φ of floats, dense or sparse."""

from collections.abc import Callable
from copy import deepcopy
from fractions import Fraction
from functools import cached_property, wraps
from typing import Any, Self, TypeVar

import numpy as np

from convexsvm.features.base import Features
from convexsvm.features.kernels.base import Kernel
from convexsvm.features.kernels.dot_product import Linear
from convexsvm.features.predictor import FeaturePredictor
from convexsvm.features.tiles.base import Tiles
from convexsvm.features.tiles.choice import distinct_tiles
from convexsvm.numerics.arithmetic import BLOCKED, ROUNDOFF, Enclosure
from convexsvm.numerics.arrays import (
    Floats,
    Indices,
    Matrix,
    centred,
    column_maxima,
    dense,
    entries,
    exact_origin,
    largest,
    nonzeros_by_row,
    repeated,
    squared_row_norms,
)
from convexsvm.numerics.columns import Columns
from convexsvm.numerics.limits import LARGEST_VALUE, require_moderate
from convexsvm.numerics.rationals import fractions
from convexsvm.numerics.tall import combination, combination_of_sizes, sizes_times, times

_Result = TypeVar("_Result")

_LINEAR = Linear()


class ExplicitFeatures(Features):
    """The rows of `matrix` are φⱼ − `origin`.

    Only a problem with an intercept may `centre` them. Built from a bare matrix, they are the
    features of the linear kernel on its rows.
    """

    is_explicit = True

    def __init__(self, matrix: Matrix, rounding: float, *, centre: bool) -> None:
        super().__init__(_LINEAR, matrix, copies=1)
        self.origin = exact_origin(matrix) if centre else np.zeros(matrix.shape[1])
        self.matrix = centred(matrix, self.origin)
        self.rounding = rounding
        self._was_rounded_off_centre = bool(rounding and self.origin.any())
        if self._was_rounded_off_centre:
            self.magnitudes = np.maximum(abs(matrix), abs(self.matrix))

    @classmethod
    def of_kernel(cls, kernel: Kernel, X: Matrix, copies: int, *, centre: bool) -> Self:
        matrix = kernel.checked_features(X)
        with np.errstate(over="ignore", invalid="ignore"):
            features = cls(repeated(matrix, copies), kernel.rounding, centre=centre)
            # The certificate needs the longest row anyway, and it nearly always settles this.
            size = features.largest_product + np.square(features.origin).sum()
        if not 1 / LARGEST_VALUE < size < LARGEST_VALUE:
            require_moderate(matrix, "features")
        features.kernel, features.X, features.copies = kernel, X, copies
        return features

    def values(self, w: Floats) -> Enclosure:
        return self._product(self.matrix, w, self.sizes(np.abs(w)))

    def combine(self, beta: Floats) -> Enclosure:
        return self._product(self.matrix.T, beta, self.combined_size(beta))

    def _product(self, matrix: Matrix, vector: Floats, size: Floats) -> Enclosure:
        value, error = self.arithmetic.product(matrix, vector, size)
        return Enclosure(value, error + self.rounding * ROUNDOFF * size)

    def combined_size(self, beta: Floats) -> Floats:
        return np.asarray(np.abs(beta) @ self.magnitudes)

    def block(self, terms: Indices) -> tuple[Floats, float]:
        rows, size = self.matrix[terms], largest(squared_row_norms(self.magnitudes[terms]))
        roundoffs = nonzeros_by_row(rows).max() + 2 * self.rounding + 1
        return dense(rows @ rows.T), roundoffs * ROUNDOFF * size

    def tiles(self) -> tuple[Tiles, Indices]:
        points = self.matrix if self.kernel.keeps_inputs else self.X
        if self.copies > 1:
            points = points[: self.X.shape[0]]
        tiles, sites = distinct_tiles(self.kernel, points)
        return tiles, np.tile(sites, self.copies)

    @cached_property
    def largest_product(self) -> float:
        return largest(squared_row_norms(self.matrix))

    def predictor(self, columns: Columns, w: Floats, b: float) -> FeaturePredictor:
        return FeaturePredictor(columns, self.kernel, w.copy(), float(b), self.origin)

    def offset(self, w: Floats) -> Fraction:
        moved = (self.origin != 0) & np.isfinite(w)
        return Fraction(sum(fractions(self.origin[moved]) * fractions(w[moved])))

    def uncentred(self, combined: Floats, total: float) -> Floats:
        return combined + self.origin * total

    def without_rounding_errors(self, w: Floats) -> Floats:
        small = np.abs(w) < ROUNDOFF * largest(w)
        if not w[small].any():
            return w
        effects = np.abs(w) * column_maxima(self.magnitudes)
        return np.where(small & (effects < ROUNDOFF * largest(effects)), 0.0, w)


def _keeps_last(method: Callable[[Any, Floats], _Result]) -> Callable[[Any, Floats], _Result]:
    """Keep a method's last result, since the certificate repeats a solver's last products."""
    name = f"_last_{method.__name__}"

    @wraps(method)
    def keeping(self: object, vector: Floats) -> _Result:
        last: tuple[Floats, _Result] | None = vars(self).get(name)
        if last is None or not np.array_equal(last[0], vector):
            last = vars(self)[name] = vector.copy(), method(self, vector)
        return deepcopy(last[1])

    return keeping


class LargeExplicitFeatures(ExplicitFeatures):
    """Its sums are quicker and a little looser, and it makes no second copy of a dense Φ."""

    is_large = True
    arithmetic = BLOCKED

    @_keeps_last
    def values(self, w: Floats) -> Enclosure:
        return super().values(w) if w.any() else Enclosure(*np.zeros((2, self.matrix.shape[0])))

    @_keeps_last
    def combine(self, beta: Floats) -> Enclosure:
        if not beta.any():
            return Enclosure(*np.zeros((2, self.matrix.shape[1])))
        return super().combine(beta)

    def sizes(self, vector: Floats) -> Floats:
        held = self._held_magnitudes
        return sizes_times(dense(self.matrix), vector) if held is None else times(held, vector)

    @_keeps_last
    def combined_size(self, beta: Floats) -> Floats:
        if (held := self._held_magnitudes) is None:
            return combination_of_sizes(np.abs(beta), dense(self.matrix))
        return combination(np.abs(beta), held)

    def unavoidable_error(self, error: Floats, roundoff: Floats) -> Floats:
        return self.rounding * roundoff

    @cached_property
    def _is_nonnegative(self) -> bool:
        """As counts and pixels are. Most other data show a negative entry at once."""
        stored = entries(self.matrix)
        return all(part.min(initial=0) >= 0 for part in (stored[:16], stored))

    @property
    def _held_magnitudes(self) -> Matrix | None:
        """The `magnitudes`, unless they would be a second copy of a dense Φ."""
        if self._is_nonnegative and not self._was_rounded_off_centre:
            return self.matrix
        if self._was_rounded_off_centre or not isinstance(self.matrix, np.ndarray):
            return self.magnitudes
        return None
