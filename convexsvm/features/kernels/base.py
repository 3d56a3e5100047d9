"""What a kernel is.

A new kernel defines `matrix` and `formula`. The other members tell the solver and the certificate
what else they may rely on, and their defaults promise nothing.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple, Self

import numpy as np

from convexsvm.advice import Message, Rows
from convexsvm.errors import FloatRangeError, InputError
from convexsvm.features.kernels.distances import distances
from convexsvm.numerics.arrays import (
    Floats,
    Indices,
    Matrix,
    dense,
    entries,
    largest,
    nonzeros_by_row,
    row_blocks,
    squared_row_norms,
)
from convexsvm.numerics.limits import DEGREE, require_dense_fits
from convexsvm.numerics.number_systems import Exactness, is_precise
from convexsvm.numerics.rationals import decimal
from convexsvm.numerics.validation import Columns, as_count, as_matrix, as_positive, column_names
from convexsvm.stored import stored

Inputs = int | Sequence[str]


class Decay(NamedTuple):
    """k(x, z) = exp(−γ Σₖ |xₖ − zₖ|ᵖ) − `less`, for which there are compiled loops."""

    gamma: float
    power: int
    less: int = 0


def input_names(inputs: Inputs) -> list[str]:
    """The given names, or for a count x alone or x1, x2, ..."""
    if isinstance(inputs, int | np.integer):
        return ["x"] if inputs == 1 else [f"x{column + 1}" for column in range(inputs)]
    return [inputs] if isinstance(inputs, str) else [str(name) for name in inputs]


def require_finite(values: Matrix, source: object) -> Matrix:
    if not is_precise(values) and not np.isfinite(entries(values)).all():
        row = int(np.argmin(np.isfinite(dense(values)).all(axis=1)))
        raise FloatRangeError(
            Message(
                f"{source!r} overflows or is undefined at ",
                Rows([row]),
                ". Scale the data down, or lower the degree or gamma.",
            )
        )
    return values


@stored
class Kernel(ABC):
    """k(x, z) = φ(x)·φ(z) for some feature map φ. Kernels compose by `+` and `*`."""

    __array_ufunc__ = None  # so that a NumPy number times a kernel comes to __rmul__

    # What users call.

    def __call__(self, X: Any, Z: Any = None) -> Any:
        """The matrix of k(xᵢ, zⱼ), with Z = X by default. Two numbers give a number."""
        return self._between(X, Z, "matrix")

    def distance(self, X: Any, Z: Any = None) -> Any:
        """‖φ(x) − φ(z)‖ = √(k(x, x) + k(z, z) − 2k(x, z)), shaped like `kernel(X, Z)`."""
        return self._between(X, Z, "distance_matrix")

    def features(self, X: Any) -> Matrix:
        """The rows φ(xᵢ), so that features(X) @ features(Z).T is kernel(X, Z)."""
        points = as_matrix(X)
        return self.fitted(points).checked_features(points).copy()

    def feature_names(self, inputs: Inputs = 1) -> list[str]:
        """A name for each column of `features`, from the inputs' names or their number."""
        names = input_names(inputs)
        self._require_dimension(len(names))
        return self.names(names)

    def __add__(self, other: "Kernel | float") -> "Kernel":
        return _combined(self, "+", other)

    def __radd__(self, other: float) -> "Kernel":
        starts_a_sum = isinstance(other, int) and other == 0
        return self if starts_a_sum else _combined(other, "+", self)

    def __mul__(self, other: "Kernel | float") -> "Kernel":
        return _combined(self, "*", other)

    def __rmul__(self, other: float) -> "Kernel":
        return _combined(other, "*", self)

    def __truediv__(self, divisor: float) -> "Kernel":
        factor = 1 / decimal(as_positive(divisor, "A number that divides a kernel"))
        return _combined(self, "*", factor)

    def __pow__(self, power: int) -> "Kernel":
        return reduce(Kernel.__mul__, [self] * as_count(power, "The power of a kernel", 1, DEGREE))

    # What a kernel defines. Its arguments are validated already.

    @abstractmethod
    def matrix(self, X: Matrix, Z: Matrix) -> Floats:
        """k(xᵢ, zⱼ)."""

    @property
    @abstractmethod
    def formula(self) -> str:
        """k(x, z) as mathematics."""

    @property
    def is_psd(self) -> bool:
        """Whether every Gram matrix is known to be positive semidefinite. If not, it is tested."""
        return False

    @property
    def separates_distinct_points(self) -> bool:
        """Whether the Gram matrix of distinct points is known to be nonsingular."""
        return False

    @property
    def keeps_inputs(self) -> bool:
        """Whether φ(x) = x, so that the features take no memory and sparse ones stay sparse."""
        return False

    @property
    def outruns_features(self) -> bool:
        """Whether `matrix` is far quicker than forming the explicit features."""
        return False

    @property
    def exactness(self) -> Exactness:
        """Whether `matrix` and `feature_matrix` also run on arrays of balls, or of rationals."""
        return Exactness.FLOATS

    @property
    def rounding(self) -> float:
        """The error of one computed entry or feature, in units of the roundoff."""
        return 4.0

    @property
    def decay(self) -> Decay | None:
        return None

    def fitted(self, X: Matrix) -> Self:
        """This kernel with the parameters that depend on the training data filled in."""
        return self

    def dimension(self, width: int) -> int | None:
        """The number of explicit features on `width` inputs, or None if there is no finite map."""
        return None

    def feature_matrix(self, X: Matrix) -> Matrix:
        raise NotImplementedError("A kernel with a dimension defines its features.")

    def names(self, inputs: list[str]) -> list[str]:
        raise NotImplementedError("A kernel with a dimension names its features.")

    def lowered(self) -> "Kernel | None":
        """k − 1, if that can be computed without cancellation where k is near 1."""
        return None

    def gram(self, X: Matrix) -> Floats:
        return self.matrix(X, X)

    def gram_rounding(self, X: Matrix) -> float:
        """Each value comes from a sum over the columns, whose error grows with their root."""
        return float(self.rounding * max(1, np.sqrt(largest(nonzeros_by_row(X))) / 2))

    def reference_points(self, X: Matrix, rows: Indices) -> Matrix:
        """What `matrix` needs as its second argument to compare new points with these rows."""
        return X[rows]

    def distance_matrix(self, X: Matrix, Z: Matrix) -> Floats:
        dimension = self.dimension(X.shape[1])
        if dimension is not None and dimension <= max(X.shape[1], 10_000):
            # Differences of features keep the digits that the three-term formula cancels.
            return np.sqrt(distances(self.checked_features(X), self.checked_features(Z), power=2))
        return self.distance_from(self.diagonal(X), self.diagonal(Z), self.matrix(X, Z))

    # Shared by the above.

    def distance_from(self, left: Floats, right: Floats, between: Floats) -> Floats:
        squared = left[:, None] + right - 2 * between
        if squared.min() < -1e-6 * np.abs(between).max() and not self.is_psd:
            raise InputError(f"{self!r} is no inner product here: a squared distance is negative.")
        return np.sqrt(np.maximum(squared, 0))

    def checked_features(self, X: Matrix) -> Matrix:
        dimension = self._require_dimension(X.shape[1])
        if not self.keeps_inputs:
            require_dense_fits(f"The features of {self!r}", X.shape[0], dimension)
        with np.errstate(over="ignore", invalid="ignore"):
            return require_finite(self.feature_matrix(X), self)

    def _require_dimension(self, width: int) -> int:
        dimension = self.dimension(width)
        if dimension is None:
            raise InputError(
                f"{self!r} has no finite feature map. For the RBF kernel, give order=; for any "
                "kernel, problem.features is a factor of the Gram matrix."
            )
        return dimension

    def diagonal(self, X: Matrix) -> Floats:
        if self.keeps_inputs:
            return squared_row_norms(X)
        blocks = row_blocks(X.shape[0], 1, 2 if is_precise(X) else 64)
        return np.concatenate([np.diag(self.matrix(X[block], X[block])) for block in blocks])

    def _between(self, X: Any, Z: Any, method: str) -> Any:
        left = as_matrix(X)
        if Z is None:
            kernel, right = self.fitted(left), left
        else:
            kernel, right = self, Columns(left.shape[1]).read(Z)
            Columns(left.shape[1], column_names(X)).require_headings(Z, only_order=True)
        with np.errstate(over="ignore", invalid="ignore"):
            result = require_finite(getattr(kernel, method)(left, right), self)
        return float(result[0, 0]) if np.isscalar(X) and np.isscalar(Z) else result


def _combined(left: Any, operator: str, right: Any) -> Kernel:
    from convexsvm.features.kernels.algebra import (
        Product,
        Sum,
        operand,
    )  # which are kernels themselves

    return (Sum if operator == "+" else Product)(operand(left), operand(right))
