"""The fitted function f, which can be evaluated on new points."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy import sparse

from convexsvm.advice import Message, Phrase, Rows
from convexsvm.errors import InputError
from convexsvm.features.kernels.base import Kernel
from convexsvm.features.kernels.empty_columns import columns_to_keep
from convexsvm.features.tiles.choice import tiles_for
from convexsvm.numerics.arithmetic import ROUNDOFF, Enclosure
from convexsvm.numerics.arrays import (
    Floats,
    Indices,
    Matrix,
    MatrixLike,
    Number,
    Numbers,
    centred,
    dense,
    entries,
    on_columns,
    row_blocks,
    stacked,
    widened,
)
from convexsvm.numerics.columns import Columns
from convexsvm.numerics.limits import SMALL_ROWS
from convexsvm.numerics.machine.cores import share
from convexsvm.numerics.number_systems import RATIONALS, NumberSystem, rising_precision
from convexsvm.numerics.rationals import decimals, floats
from convexsvm.numerics.validation import as_given
from convexsvm.stored import stored

_BLOCK = 2_000_000
_FEW_POINTS, _POINTS_AT_ONCE = 8, 64


@stored
@dataclass(frozen=True, eq=False)
class Predictor(ABC):
    """The fitted function f(z) = Σₖ weightₖ·termₖ(z) + intercept. Call it on new points.

    A term is a feature or a kernel value, as the subclass says. `columns` are those that new points
    must have. If `kept` is set, the terms are computed from only those columns.
    """

    columns: Columns
    kernel: Kernel
    weights: Numbers
    intercept: Number
    kept: Indices | None = field(default=None, kw_only=True)

    def __call__(self, Z: MatrixLike) -> Floats:
        predictor, points = self._without_empty_columns(self._read(Z))
        return predictor._in_blocks(points)

    def widened(self, columns: Columns, kept: Indices) -> Self:
        """The same function for points with these `columns`, of which training used the `kept`."""
        if (support := self._support()) is None:
            used = kept if self.kept is None else kept[self.kept]
            return replace(self, columns=columns, kept=used)
        # A distance also depends on the columns that only the new point has.
        return replace(self._with_support(widened(support, kept, columns.width)), columns=columns)

    def _without_empty_columns(self, points: Matrix) -> tuple[Self, Matrix]:
        if self.kept is not None:
            return self, on_columns(points, self.kept)
        support = self._support()
        if support is None or (used := columns_to_keep(self.kernel, points, support)) is None:
            return self, points
        return self._with_support(on_columns(support, used)), on_columns(points, used)

    def _support(self) -> Matrix | None:
        """The training `points` of a kernel expansion. A sum over the features has none."""
        return getattr(self, "points", None)

    def _with_support(self, points: Matrix) -> Self:
        return replace(self, points=points)  # type: ignore[call-arg]

    def _in_blocks(self, points: Matrix) -> Floats:
        values = np.empty((points.shape[0], *np.shape(self.intercept)))
        with np.errstate(over="ignore", invalid="ignore"):
            for block in row_blocks(len(values), self._row_length(points), _BLOCK):
                values[block] = self._values(points[block])
        if not np.isfinite(values).all():
            raise InputError(
                Message(
                    Phrase("Z", "A point"),
                    " is too large at ",
                    Rows([np.argwhere(~np.isfinite(values))[0, 0]]),
                    ": the prediction overflows. Give points on the scale of ",
                    Phrase("X", "the training file"),
                    ".",
                )
            )
        return values

    def _read(self, Z: MatrixLike) -> Matrix:
        return self.columns.read(Z)

    @abstractmethod
    def _values(self, points: Matrix) -> Floats:
        """f at a block of validated points."""

    def _row_length(self, points: Matrix) -> int:
        """The memory, in floats, that evaluating one point takes."""
        return len(self.weights)


@dataclass(frozen=True, eq=False)
class FeaturePredictor(Predictor):
    """f(z) = w·(φ(z) − origin) + intercept."""

    origin: Floats

    def _values(self, points: Matrix) -> Floats:
        if not len(self.weights):  # least squares on a basis with no function
            return np.full(points.shape[0], self.intercept)
        terms = centred(self.kernel.feature_matrix(points), self.origin)
        return np.asarray(terms @ self.weights + self.intercept)

    def _row_length(self, points: Matrix) -> int:
        stays_sparse = sparse.issparse(points) and self.kernel.keeps_inputs
        return 1 if stays_sparse else len(self.weights)


@dataclass(frozen=True, eq=False)
class ExpansionPredictor(Predictor):
    """f(z) = Σ cⱼ k(z, xⱼ) + intercept, over the points with cⱼ ≠ 0."""

    points: Matrix

    def _values(self, points: Matrix) -> Floats:
        if not len(self.weights):
            return np.full(points.shape[0], self.intercept)
        count, kept = points.shape[0], len(self.weights)
        if not self._is_worth_tiling(count):
            return np.asarray(
                self.kernel.matrix(points, self.points) @ self.weights + self.intercept
            )
        tiles = tiles_for(self.kernel, stacked(self.points, points), kept)
        rows, columns = kept + np.arange(count), np.arange(kept)
        return np.asarray(tiles.product(rows, columns, self.weights) + self.intercept)

    def _row_length(self, points: Matrix) -> int:
        if self._is_worth_tiling(points.shape[0]):  # tiles hold no kernel values
            return 1 + entries(points).size // (8 * int(points.shape[0]))
        return len(self.weights)

    def _is_worth_tiling(self, rows: int) -> bool:
        is_large = self.points.shape[0] * rows > SMALL_ROWS**2
        return self.kernel.decay is not None and rows > _FEW_POINTS and is_large


@dataclass(frozen=True, eq=False)
class SharedExpansionPredictor(ExpansionPredictor):
    """Several expansions over the same points, so that each kernel value is computed once.

    `weights` is a sparse matrix with a row for each, and f has a column for each.
    """

    weights: Matrix

    def _values(self, points: Matrix) -> Floats:
        count, kept = points.shape[0], self.points.shape[0]
        if not self._is_worth_tiling(count):
            block = self.kernel.matrix(self.points, points)
            return np.asarray((self.weights @ block).T + self.intercept)
        tiles = tiles_for(self.kernel, stacked(self.points, points), kept)
        rows, columns = kept + np.arange(count), np.arange(kept)
        values = np.empty((count, self.weights.shape[0]))

        def evaluate(chunk: slice) -> None:
            block = np.empty((kept, len(rows[chunk])))
            tiles.fill(rows[chunk], columns, block, columns)
            values[chunk] = (self.weights @ block).T

        share(evaluate, row_blocks(count, 1, _POINTS_AT_ONCE), count * kept * tiles.cost)
        return np.asarray(values + self.intercept)

    def _row_length(self, points: Matrix) -> int:
        if self._is_worth_tiling(points.shape[0]):
            return super()._row_length(points) + int(self.weights.shape[0])
        return int(self.points.shape[0])


@dataclass(frozen=True, eq=False)
class PrecisePredictor(Predictor):
    """A predictor with fractions for weights, for sums that would cancel to nothing in floats.

    It is a kernel expansion over the `points`, or a sum over the features if there are none.
    """

    points: Matrix | None
    numbers: NumberSystem

    def exactly(self, Z: MatrixLike) -> Numbers:
        """f at each row of Z, as fractions. Floats are read as the decimals that they print as."""
        return self._enclose(decimals(dense(self._read(Z))), RATIONALS).value

    def _read(self, Z: MatrixLike) -> Matrix:
        return as_given(Z, self.columns.read(Z))

    def _values(self, points: Matrix) -> Floats:
        """Far from the training points, a value may take more bits than they did."""
        for numbers in rising_precision(self.numbers.bits or 256):
            value, error = map(floats, self._enclose(dense(points), numbers))
            if (error <= ROUNDOFF * np.maximum(np.abs(value), 1e-3)).all():
                break
        return value

    def _enclose(self, points: Numbers, numbers: NumberSystem) -> Enclosure:
        with numbers.active():
            terms = numbers.array(points)
            if not (len(points) and len(self.weights)):
                terms = terms[:, :0]
            elif self.points is None:
                terms = dense(self.kernel.feature_matrix(terms))
            else:
                terms = self.kernel.matrix(terms, numbers.array(dense(self.points)))
            values = numbers.times(terms, numbers.array(self.weights))
            return numbers.enclose(values + numbers.number(self.intercept))

    def _row_length(self, points: Matrix) -> int:
        return 16 * max(len(self.weights), int(points.shape[1]))  # the size of a ball, in floats
