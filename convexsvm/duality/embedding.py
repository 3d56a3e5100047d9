"""From a kernel and data to a space, and from a vector of that space back to a predictor."""

from abc import ABC, abstractmethod

import numpy as np

from convexsvm.arrays import Floats, Indices, Matrix, dense, entries, folded, repeated
from convexsvm.data import Columns
from convexsvm.duality.gram_features import expansion
from convexsvm.duality.predictor import ExpansionPredictor, FeaturePredictor, Predictor
from convexsvm.duality.space import FeatureSpace, GramSpace, KernelSpace, LargeFeatureSpace, Space
from convexsvm.duality.streamed import StreamedSpace
from convexsvm.kernels.base import Kernel
from convexsvm.kernels.gram import checked_gram, doubly_centred
from convexsvm.limits import (
    CACHE_BYTES,
    DENSE_ENTRIES,
    SMALL_ROWS,
    require_gram_fits,
    require_moderate,
)
from convexsvm.number_systems import Exactness
from convexsvm.tiles.base import Tiles, shared_rounding
from convexsvm.tiles.choice import distinct_tiles, matrix_tiles
from convexsvm.tiles.duplicates import distinct_rows

# Features that outnumber the points are still worth forming while they are cheap: they keep
# digits that the Gram matrix, which squares their range, has lost.
_CHEAP_FEATURES = 20_000
_CHEAP_ENTRIES = 2_000_000
# Past this many, a kernel's own formula is quicker than its features.
FEW_FEATURES, _COSTLY_ENTRIES = 300, 20_000_000
_SMALL_ENTRIES = 100_000
_NEAR_ONE = 0.9  # a typical value at which a streamed kernel is lowered


def has_low_rank(kernel: Kernel, X: Matrix) -> bool:
    """Whether Φ serves better than K = ΦΦᵀ: it is X itself, or is tall and not too large."""
    dimension = kernel.dimension(X.shape[1])
    rows = X.shape[0]
    most = min(rows - 1, max(FEW_FEATURES, _COSTLY_ENTRIES // rows), DENSE_ENTRIES // rows)
    return kernel.keeps_inputs or (dimension is not None and dimension <= most)


def has_explicit_features(kernel: Kernel, X: Matrix) -> bool:
    dimension = kernel.dimension(X.shape[1])
    cheap = min(_CHEAP_FEATURES, _CHEAP_ENTRIES // X.shape[0])
    return has_low_rank(kernel, X) or (dimension is not None and dimension <= cheap)


def is_small(kernel: Kernel, X: Matrix) -> bool:
    """Whether CVXPY and plain NumPy are quick enough, so that nothing need be compiled."""
    return X.shape[0] <= SMALL_ROWS and (
        not kernel.keeps_inputs or entries(X).size <= _SMALL_ENTRIES
    )


def embed(kernel: Kernel, X: Matrix, *, intercept: bool, copies: int = 1) -> "HeldEmbedding":
    """It has the tightest bounds that float64 allows, and is what the active-set method needs."""
    if has_explicit_features(kernel, X):
        return FeatureEmbedding(kernel, X, intercept, copies, FeatureSpace)
    return GramEmbedding(kernel, X, intercept, copies)


def embed_large(kernel: Kernel, X: Matrix, *, intercept: bool, copies: int = 1) -> "Embedding":
    """It takes far less time and memory, and allows a few times more for rounding."""
    if has_explicit_features(kernel, X):
        return FeatureEmbedding(kernel, X, intercept, copies, LargeFeatureSpace)
    return StreamedEmbedding(kernel, X, intercept, copies)


class Embedding(ABC):
    """The points of a problem in feature space. With an intercept, the origin is free to move.

    The space has all the rows once for each of the `copies`, which is the number of terms to a row.
    """

    space: Space
    notes: tuple[str, ...] = ()

    @abstractmethod
    def predictor(self, columns: Columns, w: Floats, b: float) -> Predictor:
        """The function whose values on the training points are space.values(w) + b."""

    @abstractmethod
    def explicit(self, w: Floats) -> Floats | None:
        """w in the kernel's named features, if they are at hand."""

    @abstractmethod
    def tiles(self) -> tuple[Tiles, Indices]:
        """Tiles of the kernel, and each row's place in them."""

    def extended_space(self) -> Space | None:
        """The same space with a few more digits in its values, if there is one."""
        return None

    def keep_values(self) -> "Embedding":
        """Compute the kernel's values once, for many solves, if that pays and there is room."""
        return self


class HeldEmbedding(Embedding):
    """The features or the Gram matrix are in memory, where a CVXPY statement can have them."""

    @abstractmethod
    def from_coordinates(self, features: Matrix, w: Floats) -> Floats:
        """The vector of the space that is `w` in a program stated on these `features`."""

    @abstractmethod
    def gram_of(self, rows: Indices) -> Floats:
        """The Gram matrix of these points, with the origin moved where the intercept allows."""


class FeatureEmbedding(HeldEmbedding):
    space: FeatureSpace

    def __init__(
        self, kernel: Kernel, X: Matrix, intercept: bool, copies: int, kind: type[FeatureSpace]
    ) -> None:
        features = kernel.checked_features(X)
        require_moderate(features, "features")
        self._kernel, self._X, self._copies = kernel, X, copies
        self.space = kind(repeated(features, copies), kernel.rounding, centre=intercept)
        self.space.inputs = X, copies

    def predictor(self, columns: Columns, w: Floats, b: float) -> Predictor:
        return FeaturePredictor(columns, self._kernel, w.copy(), float(b), self.space.origin)

    def explicit(self, w: Floats) -> Floats:
        return w.copy()

    def tiles(self) -> tuple[Tiles, Indices]:
        points = self.space.matrix if self._kernel.keeps_inputs else self._X
        points = points if self._copies == 1 else points[: self._X.shape[0]]
        return _for_copies(*distinct_tiles(self._kernel, points), self._copies)

    def from_coordinates(self, features: Matrix, w: Floats) -> Floats:
        return w

    def gram_of(self, rows: Indices) -> Floats:
        features = self.space.matrix[rows]
        return dense(features @ features.T)


class _KernelEmbedding(Embedding):
    """A vector is the coefficients of an expansion in `_kernel`, which may have been lowered."""

    space: KernelSpace
    _kernel: Kernel
    _X: Matrix
    _copies: int
    _dropped: Floats | None = None

    def predictor(self, columns: Columns, w: Floats, b: float) -> Predictor:
        w = folded(w, self._copies)
        if self._dropped is not None:  # so that the user's matrix gives the certified values
            w = w - self._dropped @ (w @ self._dropped)
        rows = np.flatnonzero(w)
        points = self._kernel.reference_points(self._X, rows)
        return ExpansionPredictor(columns, self._kernel, w[rows], float(b), points)

    def explicit(self, w: Floats) -> None:
        return None

    def extended_space(self) -> Space | None:
        if self._kernel.exactness == Exactness.FLOATS:
            return None
        from convexsvm.tiles.extended import ExtendedTiles, has_double_double  # which loads Numba

        if not has_double_double(self._kernel):
            return None
        points, sites = distinct_rows(self._X)
        tiles = ExtendedTiles(self._kernel, points, self.space.largest_product or 1.0)
        sites = np.tile(sites, self._copies)
        return StreamedSpace(tiles, sites, lowered_by=self.space.lowered_by)

    def _checked_matrix(self) -> Floats:
        matrix, self._dropped, self.notes = checked_gram(self._kernel, self._X)
        require_moderate(matrix, "kernel values")
        return matrix


class StreamedEmbedding(_KernelEmbedding):
    space: StreamedSpace

    def __init__(self, kernel: Kernel, X: Matrix, intercept: bool, copies: int) -> None:
        self._X, self._kernel, self._copies = X, kernel, copies
        if not kernel.is_psd:  # only its whole matrix can show that it is
            stored = matrix_tiles(self._checked_matrix(), *_roundings(kernel, X))
            self.space = StreamedSpace(*_for_copies(*stored, copies))
            return
        lowered = kernel.lowered() if intercept else None
        sample = X[:: 1 + X.shape[0] // 16]
        if lowered is not None and kernel.gram(sample).mean() > _NEAR_ONE:
            self._kernel = lowered
        tiles, sites = _for_copies(*distinct_tiles(self._kernel, X), copies)
        self.space = StreamedSpace(tiles, sites, lowered_by=int(self._kernel is lowered))

    def tiles(self) -> tuple[Tiles, Indices]:
        return self.space.tiles, self.space.sites

    def keep_values(self) -> Embedding:
        from convexsvm.tiles.stored import StoredTiles, hold  # which loads Numba

        tiles, size = self.space.tiles, self.space.tiles.size
        if not isinstance(tiles, StoredTiles) and 8 * size**2 <= CACHE_BYTES / 2:
            stored = hold(tiles, np.arange(size), np.empty((size, size)))
            self.space = StreamedSpace(stored, self.space.sites, lowered_by=self.space.lowered_by)
        return self


class GramEmbedding(_KernelEmbedding, HeldEmbedding):
    space: GramSpace

    def __init__(self, kernel: Kernel, X: Matrix, intercept: bool, copies: int) -> None:
        require_gram_fits(X.shape[0])
        self._X, self._kernel, self._intercept, self._copies = X, kernel, intercept, copies
        matrix = self._checked_matrix()
        lowered = kernel.lowered() if intercept and matrix.mean() > 0.5 else None
        if lowered is not None:  # near 1, all that matters of k is in the digits of k − 1
            self._kernel, matrix = lowered, lowered.gram(X)
        matrix = matrix if copies == 1 else np.tile(matrix, (copies, copies))
        self.space = GramSpace(matrix, *_roundings(kernel, X), lowered_by=int(lowered is not None))
        self.space.inputs = X, copies

    def tiles(self) -> tuple[Tiles, Indices]:
        return matrix_tiles(self.space.matrix, self.space.rounding, self.space.shared_rounding)

    def from_coordinates(self, features: Matrix, w: Floats) -> Floats:
        least = expansion(features, w)
        return np.pad(least, (0, (self._copies - 1) * len(least)))

    def gram_of(self, rows: Indices) -> Floats:
        matrix = self.space.matrix[np.ix_(rows, rows)]
        return doubly_centred(matrix) if self._intercept else matrix


def _roundings(kernel: Kernel, X: Matrix) -> tuple[float, float]:
    return kernel.gram_rounding(X), shared_rounding(kernel, X)


def _for_copies(tiles: Tiles, sites: Indices, copies: int) -> tuple[Tiles, Indices]:
    return tiles, np.tile(sites, copies)
