"""Features that are evaluated from the data in balls or in rationals.

Vectors and their values are fractions, so that the certificate runs on them without rounding.
"""

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property

import numpy as np

from convexsvm.features.base import Features
from convexsvm.features.explicit import ExplicitFeatures
from convexsvm.features.gram import GramFeatures
from convexsvm.features.kernels.base import Kernel
from convexsvm.features.predictor import PrecisePredictor
from convexsvm.features.sizes import has_explicit_features
from convexsvm.numerics.arithmetic import EXACT, ROUNDOFF, Enclosure
from convexsvm.numerics.arrays import (
    Floats,
    Indices,
    Matrix,
    Number,
    Numbers,
    dense,
    largest,
    repeated,
    squared_row_norms,
)
from convexsvm.numerics.columns import Columns
from convexsvm.numerics.number_systems import (
    Exactness,
    IrrationalError,
    NumberSystem,
    inner_products,
)
from convexsvm.numerics.rationals import float_above, floats


class PreciseFeatures(Features):
    """The kernel is evaluated in these `numbers`, unless it knows only floats."""

    is_precise = True
    arithmetic = EXACT

    def __init__(self, kernel: Kernel, X: Matrix, copies: int, numbers: NumberSystem) -> None:
        super().__init__(kernel, X, copies)
        self.numbers, self.precision = numbers, str(numbers)
        self.gains_from_bits = kernel.exactness > Exactness.FLOATS
        self._inputs = repeated(X, copies)  # a row for each term

    @abstractmethod
    def products(self, rows: Indices, columns: Indices) -> Numbers:
        """φᵢ·φⱼ, in the `numbers`, which must be active."""

    @abstractmethod
    def whole_matrix(self) -> Numbers:
        """Φ or K, in the `numbers`, which must be active."""

    @abstractmethod
    def kernel_values(self, beta: Numbers) -> Numbers:
        """Σⱼ βⱼ φᵢ·φⱼ for every i, in the `numbers`, which must be active."""

    @abstractmethod
    def predictor(self, columns: Columns, w: Numbers, b: Number) -> PrecisePredictor: ...

    def block(self, terms: Indices) -> tuple[Floats, float]:
        value, error = map(floats, self._enclosed(lambda: self.products(terms, terms)))
        return value, 2 * (largest(error) + ROUNDOFF * largest(value))

    @cached_property
    def size(self) -> Number:
        """`largest_product` as a fraction, since it may be beyond the range of floats."""
        return max(np.add(*self._enclosed(self._squared_lengths)))

    @property
    def largest_product(self) -> float:
        return float_above(self.size)

    @abstractmethod
    def _squared_lengths(self) -> Numbers: ...

    def _enclosed(self, compute: Callable[[], Numbers]) -> Enclosure:
        with self.numbers.active():
            return self.numbers.enclose(compute())

    @cached_property
    def _points(self) -> Numbers:
        return self.numbers.array(dense(self._inputs))

    def _as_balls(self, in_floats: Features) -> Numbers:
        """The Φ or K of a kernel that knows only floats, widened by its rounding."""
        values = dense(in_floats.matrix)
        errors = in_floats.rounding * ROUNDOFF * np.abs(values)
        return self.numbers.around(Enclosure(values, errors))


class PreciseExplicitFeatures(PreciseFeatures):
    """A vector is its coordinates."""

    is_explicit = True

    def __init__(self, kernel: Kernel, X: Matrix, copies: int, numbers: NumberSystem) -> None:
        super().__init__(kernel, X, copies, numbers)
        self.candidate_rounding = int(kernel.rounding)

    @cached_property
    def _features(self) -> Numbers:
        if self.gains_from_bits:
            return dense(self.kernel.feature_matrix(self._points))
        X = self.X.astype(float)
        return self._as_balls(ExplicitFeatures.of_kernel(self.kernel, X, self.copies, centre=False))

    def products(self, rows: Indices, columns: Indices) -> Numbers:
        return inner_products(self._features[rows], self._features[columns])

    def whole_matrix(self) -> Numbers:
        return self._features

    def coordinates(self, terms: Indices, columns: Indices) -> Floats:
        return floats(self._enclosed(lambda: self._features[np.ix_(terms, columns)]).value)

    def kernel_values(self, beta: Numbers) -> Numbers:
        return self.numbers.times(self._features, self._combined(beta))

    def values(self, w: Numbers) -> Enclosure:
        return self.enclosed_values(Enclosure(w, np.zeros_like(w)))

    def enclosed_values(self, w: Enclosure) -> Enclosure:
        return self._enclosed(lambda: self.numbers.times(self._features, self.numbers.around(w)))

    def predictor(self, columns: Columns, w: Numbers, b: Number) -> PrecisePredictor:
        return PrecisePredictor(columns, self.kernel, w, b, None, self.numbers)

    def combine(self, beta: Numbers) -> Enclosure:
        return self._enclosed(lambda: self._combined(beta))

    def combined_size(self, beta: Numbers) -> Numbers:
        return self._enclosed(lambda: self._combined(np.abs(beta), np.abs)).value

    def _combined(self, beta: Numbers, view: Callable[[Numbers], Numbers] = np.asarray) -> Numbers:
        used = np.flatnonzero(beta)
        return self.numbers.times(view(self._features[used]).T, self.numbers.array(beta[used]))

    def _squared_lengths(self) -> Numbers:
        return squared_row_norms(self._features)


class PreciseGramFeatures(PreciseFeatures):
    """A vector is the coefficients of an expansion. A column of K is computed on first use."""

    @cached_property
    def _from_floats(self) -> Numbers:
        X = self.X.astype(float)
        return self._as_balls(GramFeatures(self.kernel, X, self.copies, centre=False))

    @cached_property
    def _columns(self) -> dict[int, Numbers]:
        return {} if self.gains_from_bits else dict(enumerate(self._from_floats))

    def products(self, rows: Indices, columns: Indices) -> Numbers:
        if missing := [j for j in columns.tolist() if j not in self._columns]:
            block = self.kernel.matrix(self._points[missing], self._points)
            self._columns.update(zip(missing, block, strict=True))
        result = np.empty((len(rows), len(columns)), dtype=object)
        for position, column in enumerate(columns.tolist()):
            result[:, position] = self._columns[column][rows]
        return result

    def whole_matrix(self) -> Numbers:
        every = np.arange(self._inputs.shape[0])
        return self.products(every, every)

    def kernel_values(self, beta: Numbers) -> Numbers:
        used = np.flatnonzero(beta)
        block = self.products(np.arange(len(beta)), used)
        return self.numbers.times(block, self.numbers.array(beta[used]))

    def values(self, w: Numbers) -> Enclosure:
        return self._enclosed(lambda: self.kernel_values(w))

    def predictor(self, columns: Columns, w: Numbers, b: Number) -> PrecisePredictor:
        used = np.flatnonzero(w)
        return PrecisePredictor(columns, self.kernel, w[used], b, self._inputs[used], self.numbers)

    def explicit_weights(self, w: Numbers) -> Numbers | None:
        if not has_explicit_features(self.kernel, self.X):
            return None
        used = np.flatnonzero(w) if w.any() else np.arange(1)
        explicit = PreciseExplicitFeatures(self.kernel, self._inputs[used], 1, self.numbers)
        try:
            return explicit.combine(w[used]).value
        except IrrationalError:
            return None

    def _squared_lengths(self) -> Numbers:
        if self.gains_from_bits:
            return self.kernel.diagonal(self._points)
        return np.diag(self._from_floats)
