"""The training points in feature space, evaluated from the data in balls or in rationals.

Vectors and their values are fractions, so that the certificate runs on them without rounding.
"""

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property

import numpy as np

from convexsvm.arithmetic import EXACT, ROUNDOFF, Enclosure
from convexsvm.arrays import (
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
from convexsvm.data import Columns
from convexsvm.duality.embedding import embed, has_explicit_features, has_low_rank
from convexsvm.duality.predictor import PrecisePredictor
from convexsvm.duality.space import Coordinates, Expansions, Space
from convexsvm.kernels.base import Kernel
from convexsvm.limits import PRECISE_ENTRIES, PRECISE_GRAM_ROWS
from convexsvm.number_systems import Exactness, IrrationalError, NumberSystem, inner_products
from convexsvm.rationals import float_above, floats

PRECISE_LIMITS = (
    f"{PRECISE_ENTRIES:,} entries in X and in its features, and {PRECISE_GRAM_ROWS:,} rows where "
    "a Gram matrix is needed"
)


def fits_precisely(kernel: Kernel, X: Matrix, *, rational: bool = False) -> bool:
    rows, width = X.shape
    if rows * width > PRECISE_ENTRIES:
        return False
    return rows <= PRECISE_GRAM_ROWS or _goes_by_features(kernel, X, rational)


def precise_space(
    kernel: Kernel, X: Matrix, numbers: NumberSystem, *, explicit: bool = False, copies: int = 1
) -> "PreciseSpace":
    """`explicit` asks for vectors in the coordinates of the kernel's features."""
    if kernel.exactness == Exactness.FLOATS:
        explicit = has_explicit_features(kernel, X)
    if explicit or _goes_by_features(kernel, X, rational=numbers.bits is None):
        return PreciseFeatures(kernel, X, numbers, copies)
    return PreciseGram(kernel, X, numbers, copies)


def _goes_by_features(kernel: Kernel, X: Matrix, rational: bool) -> bool:
    if kernel.keeps_inputs or rational:  # a polynomial's features have square roots in them
        return kernel.keeps_inputs
    entries = X.shape[0] * (kernel.dimension(X.shape[1]) or 0)
    return has_low_rank(kernel, X) and entries <= PRECISE_ENTRIES


class PreciseSpace(Space):
    arithmetic = EXACT

    def __init__(self, kernel: Kernel, X: Matrix, numbers: NumberSystem, copies: int) -> None:
        self.kernel, self.X, self.numbers = kernel, repeated(X, copies), numbers
        self._rows, self._copies = X, copies
        self.inputs = X, copies
        self.precision = str(numbers)
        self.gains_from_bits = kernel.exactness > Exactness.FLOATS

    @abstractmethod
    def products(self, rows: Indices, columns: Indices) -> Numbers:
        """φᵢ·φⱼ, in the space's `numbers`, which must be active."""

    @abstractmethod
    def kernel_values(self, beta: Numbers) -> Numbers:
        """Σⱼ βⱼ φᵢ·φⱼ for every i, as `products` are given."""

    @abstractmethod
    def predictor(self, columns: Columns, w: Numbers, b: Number) -> PrecisePredictor:
        """The function whose values on the training points are values(w) + b."""

    @abstractmethod
    def explicit(self, w: Numbers) -> Numbers | None:
        """w in the kernel's named features, if they are at hand."""

    def gram(self, terms: Indices) -> tuple[Floats, float]:
        value, error = map(floats, self._enclosed(lambda: self.products(terms, terms)))
        return value, 2 * (largest(error) + ROUNDOFF * largest(value))

    def _enclosed(self, compute: Callable[[], Numbers]) -> Enclosure:
        with self.numbers.active():
            return self.numbers.enclose(compute())

    @cached_property
    def size(self) -> Number:
        """`largest_product`, which may be beyond the range of floats."""
        return max(np.add(*self._enclosed(self._squared_lengths)))

    @property
    def largest_product(self) -> float:
        return float_above(self.size)

    @abstractmethod
    def _squared_lengths(self) -> Numbers: ...

    @cached_property
    def _points(self) -> Numbers:
        return self.numbers.array(dense(self.X))

    @cached_property
    def _from_floats(self) -> Numbers:
        """The features or the Gram matrix of a kernel that knows only floats, as wider balls."""
        space = embed(
            self.kernel, self._rows.astype(float), intercept=False, copies=self._copies
        ).space
        values = dense(space.matrix)
        return self.numbers.around(Enclosure(values, space.rounding * ROUNDOFF * np.abs(values)))


class PreciseFeatures(PreciseSpace, Coordinates):
    def __init__(self, kernel: Kernel, X: Matrix, numbers: NumberSystem, copies: int) -> None:
        super().__init__(kernel, X, numbers, copies)
        self.candidate_rounding = int(kernel.rounding)

    @cached_property
    def _features(self) -> Numbers:
        if not self.gains_from_bits:
            return self._from_floats
        return dense(self.kernel.feature_matrix(self._points))

    def products(self, rows: Indices, columns: Indices) -> Numbers:
        return inner_products(self._features[rows], self._features[columns])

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

    def explicit(self, w: Numbers) -> Numbers:
        return w.copy()

    def combine(self, beta: Numbers) -> Enclosure:
        return self._enclosed(lambda: self._combined(beta))

    def combined_size(self, beta: Numbers) -> Numbers:
        return self._enclosed(lambda: self._combined(np.abs(beta), np.abs)).value

    def _combined(self, beta: Numbers, view: Callable[[Numbers], Numbers] = np.asarray) -> Numbers:
        used = np.flatnonzero(beta)
        return self.numbers.times(view(self._features[used]).T, self.numbers.array(beta[used]))

    def _squared_lengths(self) -> Numbers:
        return squared_row_norms(self._features)


class PreciseGram(PreciseSpace, Expansions):
    """A column of the Gram matrix is computed when it is first needed."""

    @cached_property
    def _columns(self) -> dict[int, Numbers]:
        if not self.gains_from_bits:
            return dict(enumerate(self._from_floats))
        return {}

    def products(self, rows: Indices, columns: Indices) -> Numbers:
        if missing := [j for j in columns.tolist() if j not in self._columns]:
            block = self.kernel.matrix(self._points[missing], self._points)
            self._columns.update(zip(missing, block, strict=True))
        result = np.empty((len(rows), len(columns)), dtype=object)
        for position, column in enumerate(columns.tolist()):
            result[:, position] = self._columns[column][rows]
        return result

    def kernel_values(self, beta: Numbers) -> Numbers:
        used = np.flatnonzero(beta)
        block = self.products(np.arange(len(beta)), used)
        return self.numbers.times(block, self.numbers.array(beta[used]))

    def values(self, w: Numbers) -> Enclosure:
        return self._enclosed(lambda: self.kernel_values(w))

    def predictor(self, columns: Columns, w: Numbers, b: Number) -> PrecisePredictor:
        used = np.flatnonzero(w)
        return PrecisePredictor(columns, self.kernel, w[used], b, self.X[used], self.numbers)

    def explicit(self, w: Numbers) -> Numbers | None:
        if not has_explicit_features(self.kernel, self._rows):
            return None
        used = np.flatnonzero(w) if w.any() else np.arange(1)
        try:
            return (
                PreciseFeatures(self.kernel, self.X[used], self.numbers, 1).combine(w[used]).value
            )
        except IrrationalError:
            return None

    def _squared_lengths(self) -> Numbers:
        if not self.gains_from_bits:
            return np.diag(self._from_floats)
        return self.kernel.diagonal(self._points)
