"""Sums and products of kernels are kernels, and so are positive constants."""

import dataclasses
from dataclasses import dataclass
from decimal import Decimal
from itertools import product
from numbers import Real
from typing import Self

import numpy as np

from convexsvm.errors import InputError
from convexsvm.features.kernels.base import Kernel
from convexsvm.features.kernels.monomials import ScaledMonomials
from convexsvm.numerics.arrays import Floats, Matrix, dense
from convexsvm.numerics.number_systems import Exactness, like, square_root
from convexsvm.numerics.rationals import decimal
from convexsvm.numerics.validation import as_positive


@dataclass(frozen=True)
class Constant(Kernel):
    """k(x, z) = c, with the one feature √c."""

    value: float
    is_psd = True
    exactness = Exactness.RATIONALS

    def __repr__(self) -> str:
        return repr(self.value)

    def matrix(self, X: Matrix, Z: Matrix) -> Floats:
        return np.full((X.shape[0], Z.shape[0]), like(X, self.value))

    @property
    def formula(self) -> str:
        return f"{self.value:g}"

    def dimension(self, width: int) -> int:
        return 1

    def feature_matrix(self, X: Matrix) -> Matrix:
        return np.full((X.shape[0], 1), square_root(like(X, self.value)))

    def names(self, inputs: list[str]) -> list[str]:
        return [f"√{self.value:g}"]

    def scaled_monomials(self, width: int) -> ScaledMonomials | None:
        return [((), decimal(self.value))]


@dataclass(frozen=True)
class _Pair(Kernel):
    """What a sum and a product of two kernels have in common."""

    left: Kernel
    right: Kernel

    def __post_init__(self) -> None:
        if any(type(part).gram is not Kernel.gram for part in (self.left, self.right)):
            raise InputError(
                "Precomputed() does not combine with other kernels or numbers. Add or multiply "
                "the Gram matrices themselves."
            )

    @property
    def is_psd(self) -> bool:
        return self.left.is_psd and self.right.is_psd

    @property
    def exactness(self) -> Exactness:
        return min(self.left.exactness, self.right.exactness)

    @property
    def rounding(self) -> float:
        return self.left.rounding + self.right.rounding + 1

    def fitted(self, X: Matrix) -> Self:
        return dataclasses.replace(self, left=self.left.fitted(X), right=self.right.fitted(X))


@dataclass(frozen=True, repr=False)
class Sum(_Pair):
    """k₁ + k₂, whose features are those of k₁ followed by those of k₂."""

    def __repr__(self) -> str:
        return f"({self.left!r} + {self.right!r})"

    def matrix(self, X: Matrix, Z: Matrix) -> Floats:
        return self.left.matrix(X, Z) + self.right.matrix(X, Z)

    @property
    def formula(self) -> str:
        return f"({self.left.formula} + {self.right.formula})"

    @property
    def separates_distinct_points(self) -> bool:
        parts = (self.left, self.right)
        return self.is_psd and any(part.separates_distinct_points for part in parts)

    def dimension(self, width: int) -> int | None:
        left, right = self.left.dimension(width), self.right.dimension(width)
        return None if left is None or right is None else left + right

    def feature_matrix(self, X: Matrix) -> Matrix:
        return np.hstack([dense(part.feature_matrix(X)) for part in (self.left, self.right)])

    def names(self, inputs: list[str]) -> list[str]:
        return self.left.names(inputs) + self.right.names(inputs)

    def scaled_monomials(self, width: int) -> ScaledMonomials | None:
        left, right = self.left.scaled_monomials(width), self.right.scaled_monomials(width)
        return None if left is None or right is None else left + right


@dataclass(frozen=True, repr=False)
class Product(_Pair):
    """k₁·k₂, whose features are all products of a feature of k₁ with one of k₂."""

    def __repr__(self) -> str:
        return f"{self.left!r} * {self.right!r}"

    def matrix(self, X: Matrix, Z: Matrix) -> Floats:
        return self.left.matrix(X, Z) * self.right.matrix(X, Z)

    @property
    def formula(self) -> str:
        return f"{self.left.formula} × {self.right.formula}"

    @property
    def separates_distinct_points(self) -> bool:
        factors = [part for part in (self.left, self.right) if not isinstance(part, Constant)]
        return all(part.separates_distinct_points for part in factors)

    def dimension(self, width: int) -> int | None:
        left, right = self.left.dimension(width), self.right.dimension(width)
        return None if left is None or right is None else left * right

    def feature_matrix(self, X: Matrix) -> Matrix:
        left, right = dense(self.left.feature_matrix(X)), dense(self.right.feature_matrix(X))
        return (left[:, :, None] * right[:, None, :]).reshape(len(left), -1)

    def names(self, inputs: list[str]) -> list[str]:
        return [
            "·".join(pair) for pair in product(self.left.names(inputs), self.right.names(inputs))
        ]

    def scaled_monomials(self, width: int) -> ScaledMonomials | None:
        left, right = self.left.scaled_monomials(width), self.right.scaled_monomials(width)
        if left is None or right is None:
            return None
        return [(tuple(sorted(a + b)), c * d) for (a, c), (b, d) in product(left, right)]


def operand(other: object) -> Kernel:
    """The kernel that an operand of + or * stands for. A positive number is a constant kernel."""
    if isinstance(other, Kernel):
        return other
    if isinstance(other, Real | Decimal):
        return Constant(as_positive(other, "A number combined with a kernel"))
    raise InputError(
        f"{other!r} cannot be combined with a kernel. Wrap a basis in BasisKernel(...) "
        "and a function in FunctionKernel(...)."
    )
