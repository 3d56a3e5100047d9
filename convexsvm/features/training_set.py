"""A kernel and its training points, from which the features of any kind are made."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self, TypeAlias

from convexsvm.features import sizes
from convexsvm.features.base import Features
from convexsvm.features.explicit import ExplicitFeatures, LargeExplicitFeatures
from convexsvm.features.gram import GramFeatures
from convexsvm.features.kernels.base import Kernel
from convexsvm.features.precise import (
    PreciseExplicitFeatures,
    PreciseFeatures,
    PreciseGramFeatures,
)
from convexsvm.features.streamed import StreamedFeatures
from convexsvm.numerics.arrays import Indices, Matrix
from convexsvm.numerics.limits import GRAM_ROWS
from convexsvm.numerics.number_systems import Exactness, NumberSystem
from convexsvm.numerics.validation import has_lost_digits

# What a series of solves on the same points and kernel has computed so far.
SharedFeatures: TypeAlias = dict[object, Features]
# Which features a solver is to work on, such as `TrainingSet.large_features`.
FeatureChoice: TypeAlias = Callable[["TrainingSet"], Features]


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """The inputs of a problem, and the kernel that maps them to feature space.

    Attributes
    ----------
    X, given : array of shape (n, d)
        The inputs as floats, and as they were given, with any digits that the floats have lost.
    centre : bool
        Whether the origin may be moved, as it may where an intercept makes up for that.
    copies : int
        The number of terms that each row has in the dual.
    shared : dict, optional
        Where a series of solves keeps its features.
    """

    kernel: Kernel
    X: Matrix
    given: Matrix
    centre: bool
    copies: int = 1
    shared: SharedFeatures | None = None

    # The features.

    @cached_property
    def held_features(self) -> Features:
        """Φ or K in memory, with the tightest bounds that float64 allows."""
        return self._make(
            ExplicitFeatures.of_kernel if self.has_explicit_features else GramFeatures
        )

    def large_features(self) -> Features:
        """They take far less time and memory, and allow a few times more for rounding."""
        if self.has_explicit_features:
            return self._make(LargeExplicitFeatures.of_kernel)
        return self.streamed_features()

    def streamed_features(self) -> Features:
        """Kernel values, computed as they are needed, even if Φ could be formed."""
        return self._make(StreamedFeatures.of_kernel)

    def features(self) -> Features:
        """Those that suit the size of the problem."""
        return self.held_features if self.is_small else self.large_features()

    def precise_features(self, numbers: NumberSystem, *, explicit: bool = False) -> PreciseFeatures:
        """In balls or rationals. With `explicit`, vectors are coordinates whatever the size."""
        kernel, rational = self.kernel, numbers.bits is None
        if kernel.exactness == Exactness.FLOATS:
            explicit = self.has_explicit_features
        else:
            explicit = explicit or sizes.has_precise_features(kernel, self.X, rational=rational)
        kind = PreciseExplicitFeatures if explicit else PreciseGramFeatures
        return kind(kernel, self.given, self.copies, numbers)

    def _make(self, constructor: Callable[..., Features]) -> Features:
        # The points may come with and without empty columns, and a parameter may change the rest.
        key = constructor, self.X.shape, self.copies, self.centre
        if self.shared is not None and key in self.shared:
            return self.shared[key]
        features = constructor(self.kernel, self.X, self.copies, centre=self.centre)
        if self.shared is not None:
            if sizes.repays_keeping(self.kernel, self.X):
                features = features.for_many_solves()
            self.shared[key] = features
        return features

    # What can be had.

    @property
    def is_small(self) -> bool:
        return sizes.is_small(self.kernel, self.X)

    @property
    def has_low_rank(self) -> bool:
        return sizes.has_low_rank(self.kernel, self.X)

    @property
    def has_explicit_features(self) -> bool:
        return sizes.has_explicit_features(self.kernel, self.X)

    @property
    def dimension(self) -> int | None:
        """The number of the kernel's features, or None if that is infinite or unknown."""
        return self.kernel.dimension(self.X.shape[1])

    @property
    def can_be_held(self) -> bool:
        """Whether the `held_features` are within the limits."""
        return self.copies * self.X.shape[0] <= GRAM_ROWS or self.has_explicit_features

    @property
    def has_more_digits(self) -> bool:
        """Whether the kernel can be evaluated beyond float64, at this size."""
        is_exact = self.kernel.exactness > Exactness.FLOATS
        return is_exact and sizes.fits_precisely(self.kernel, self.X)

    @cached_property
    def input_exceeds_float64(self) -> bool:
        """Whether a float64 certificate would be for other data, and a true one can be had."""
        return self.has_more_digits and has_lost_digits(self.given, self.X)

    # Copies.

    def on_rows(self, rows: Indices) -> Self:
        return replace(self, X=self.X[rows], given=self.given[rows], shared=None)

    def __getstate__(self) -> dict[str, object]:
        """A worker process computes its own features."""
        return {each.name: getattr(self, each.name) for each in fields(self)} | {"shared": None}
