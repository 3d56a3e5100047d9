"""The matrix Φ on which a problem's statements are written, or a placeholder for it."""

from collections.abc import Iterable, Sequence
from functools import cached_property, reduce
from typing import NamedTuple, Self

import cvxpy as cp

from convexsvm.errors import InputError
from convexsvm.features.gram_factor import GramFactor
from convexsvm.features.kernels.base import Kernel
from convexsvm.features.kernels.gram import checked_gram
from convexsvm.features.sizes import has_explicit_features
from convexsvm.numerics.arrays import Matrix, are_equal, frozen, stacked
from convexsvm.numerics.limits import require_gram_fits
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.external.in_time import factor_in_time


class UnknownPointsError(InputError):
    """The factor of K has no rows for these `points`."""

    points: Matrix


class StatedFeatures:
    """The kernel's explicit features or else a `factor` of K, computed when first asked for.

    The factor has a row for each row of X, and then for each of the `further_points`.
    """

    def __init__(self, kernel: Kernel, X: Matrix, further_points: Sequence[Matrix] = ()) -> None:
        self._kernel, self._X, self.further_points = kernel, X, tuple(further_points)
        self._matrix: Matrix | None = None
        self.factor: GramFactor | None = None

    @cached_property
    def is_explicit(self) -> bool:
        return has_explicit_features(self._kernel, self._X)

    @property
    def all_points(self) -> Matrix:
        return reduce(stacked, self.further_points, self._X)

    def matrix(self, deadline: Deadline | None = None) -> Matrix:
        """The rows φ(xᵢ)."""
        if self._matrix is None:
            self._matrix = frozen(self._computed(deadline or Deadline()))
        return self._matrix

    def at(self, points: Matrix) -> Matrix:
        """The rows φ(z), in the same coordinates."""
        if self.is_explicit:
            return self._kernel.checked_features(points)
        start = 0
        for known in (self._X, *self.further_points):
            if are_equal(known, points):
                self.matrix()
                assert self.factor is not None
                return self.factor.matrix[start : start + known.shape[0]]
            start += known.shape[0]
        error = UnknownPointsError(
            f"{self._kernel!r} has no explicit features here, so features exist only for the "
            "points that the program uses. Your formulation or edit must use the same points each "
            "time it is called. To evaluate f at new points, use the solution."
        )
        error.points = points
        raise error

    def including(self, sets: Iterable[Matrix]) -> "StatedFeatures":
        """Features that have rows for these sets of points too: these ones, if they do."""
        known = self._X, *self.further_points
        new = [each for each in sets if not any(are_equal(each, other) for other in known)]
        if self.is_explicit or not new:
            return self
        return StatedFeatures(self._kernel, self._X, [*self.further_points, *new])

    def _computed(self, deadline: Deadline) -> Matrix:
        if self.is_explicit:
            return self._kernel.checked_features(self._X)
        points = self.all_points
        require_gram_fits(points.shape[0])
        gram = checked_gram(self._kernel, points).matrix
        self.factor = factor_in_time(GramFactor.of, gram, deadline)
        frozen(self.factor.matrix)
        return self.factor.matrix[: self._X.shape[0]]


class Placeholder(cp.Parameter):  # type: ignore[misc]
    """Stands for the rows φ(z) of these `points`. It has no value, and so takes no memory."""

    def __init__(self, points: Matrix, width: int, name: str) -> None:
        super().__init__((points.shape[0], width), name=name)
        self.points = points

    def __mul__(self, other: object) -> cp.Expression:
        """Entry by entry, as for the array that it stands for."""
        return cp.multiply(self, other)

    __rmul__ = __mul__

    def __deepcopy__(self, memo: object) -> Self:
        return self


class Placeholders:
    """The features of a sketch: a `Placeholder` for X, and one for each further set of points."""

    def __init__(self, kernel: Kernel, X: Matrix, name: str) -> None:
        # A factor of K has at most n + 1 columns, so nothing that is written for it fits by chance.
        is_explicit = has_explicit_features(kernel, X)
        width = kernel.dimension(X.shape[1]) if is_explicit else X.shape[0] + 2
        assert width is not None
        self.blocks = [Placeholder(X, width, name)]

    @property
    def further_points(self) -> list[Matrix]:
        return [each.points for each in self.blocks[1:]]

    def at(self, points: Matrix) -> Placeholder:
        for each in self.blocks:
            if are_equal(each.points, points):
                return each
        name = "Z" if self.blocks[0].name() == "X" else "Psi"
        if len(self.blocks) > 1:
            name += str(len(self.blocks))
        self.blocks.append(Placeholder(points, self.blocks[0].shape[1], name))
        return self.blocks[-1]


class FeatureBlock(NamedTuple):
    """The `features` of these `points`, as a statement has them."""

    points: Matrix
    features: Matrix | cp.Parameter


def feature_blocks(statement: cp.Problem, features: Matrix, X: Matrix) -> list[FeatureBlock]:
    """The `features` of X, and then those of each further set of points in the statement."""
    blocks = [FeatureBlock(X, features)]
    for leaf in (*statement.parameters(), *statement.constants()):
        points = vars(leaf).get("points")
        if points is not None and not any(are_equal(points, each.points) for each in blocks):
            rows = leaf if isinstance(leaf, Placeholder) else leaf.value
            blocks.append(FeatureBlock(points, rows))
    return blocks
