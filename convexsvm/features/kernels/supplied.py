"""Kernels that the user supplies: a matrix, a function or a basis."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
from scipy import sparse

from convexsvm.advice import Argument, Message
from convexsvm.errors import InputError
from convexsvm.features.kernels.base import Kernel
from convexsvm.features.kernels.bases import Basis
from convexsvm.features.kernels.dot_product import Linear
from convexsvm.numerics.arrays import Floats, Indices, Matrix, dense
from convexsvm.numerics.number_systems import Exactness, inner_products
from convexsvm.numerics.validation import as_matrix


@dataclass(frozen=True)
class Precomputed(Kernel):
    """X is the Gram matrix itself. To predict, give k(zᵢ, xⱼ) for all training points xⱼ."""

    formula = "the given matrix"

    def __call__(self, X: Any, Z: Any = None) -> Any:
        return dense(as_matrix(X)).copy()

    def distance(self, X: Any, Z: Any = None) -> Any:
        if Z is not None:
            raise InputError("Precomputed() knows distances only within one Gram matrix. Omit Z.")
        gram = dense(as_matrix(X))
        return self.fitted(gram).distance_from(np.diag(gram), np.diag(gram), gram)

    def fitted(self, X: Matrix) -> Self:
        if X.shape[0] != X.shape[1]:
            raise InputError(
                Message(
                    Argument("X"),
                    f" has shape {X.shape}, but with Precomputed() it is the square matrix of "
                    "k(xᵢ, xⱼ). Give that matrix, or name the kernel.",
                )
            )
        return self

    def gram(self, X: Matrix) -> Floats:
        return dense(X)

    def gram_rounding(self, X: Matrix) -> float:
        return 1.0  # rounding alone can leave the given matrix slightly indefinite

    def reference_points(self, X: Matrix, rows: Indices) -> Matrix:
        return sparse.eye_array(X.shape[0], format="csr")[rows]

    def matrix(self, X: Matrix, Z: Matrix) -> Floats:
        return dense(X @ Z.T)  # Z selects columns


@dataclass(frozen=True)
class FunctionKernel(Kernel):
    """k from `function(X, Z)`, which takes two 2-D arrays and returns the matrix of k(xᵢ, zⱼ).

    With `pairwise=True` it takes two single points and returns a number.
    """

    function: Callable[[Floats, Floats], Any]
    pairwise: bool = False
    formula = "the given function"

    def __repr__(self) -> str:
        return f"FunctionKernel({getattr(self.function, '__name__', self.function)})"

    def matrix(self, X: Matrix, Z: Matrix) -> Floats:
        left, right = dense(X).copy(), dense(Z).copy()  # the function may write to them
        hint = (
            "It must take two 2-D arrays and return the matrix of k(xᵢ, zⱼ). If it takes two "
            "single points, write FunctionKernel(function, pairwise=True)."
        )
        try:
            if self.pairwise:
                values = [[np.asarray(self.function(x, z)).item() for z in right] for x in left]
            else:
                values = self.function(left, right)
        except (TypeError, ValueError, IndexError) as error:
            raise InputError(f"kernel {self!r} failed: {error}. {hint}") from error
        if np.shape(values) != (len(left), len(right)):
            raise InputError(
                f"kernel {self!r} returned shape {np.shape(values)} for {len(left)} and "
                f"{len(right)} points. {hint}"
            )
        return dense(as_matrix(values, f"The result of kernel {self!r}")).copy()


@dataclass(frozen=True)
class BasisKernel(Kernel):
    """k(x, z) = φ(x)·φ(z), where φ is a basis."""

    basis: Basis
    formula = "the product of basis features"
    is_psd = True

    def __repr__(self) -> str:
        return repr(self.basis)

    def matrix(self, X: Matrix, Z: Matrix) -> Floats:
        return inner_products(self.basis.design(X), self.basis.design(Z))

    @property
    def exactness(self) -> Exactness:
        exactness = self.basis.exactness
        return min(exactness, Exactness.BALLS) if self.basis.divides else exactness

    def dimension(self, width: int) -> int:
        return self.basis.dimension(width)

    def feature_matrix(self, X: Matrix) -> Matrix:
        return self.basis.design(X)

    def names(self, inputs: list[str]) -> list[str]:
        return self.basis.names(inputs)


# What a `kernel=` argument may be. None is the linear kernel, and a function is k(X, Z).
KernelLike: TypeAlias = Kernel | Basis | Callable[..., object] | None


def as_kernel(value: Any) -> Kernel:
    """The kernel that a `kernel=` argument stands for."""
    if value is None:
        return Linear()
    if isinstance(value, Kernel):
        return value
    if isinstance(value, Basis):
        return BasisKernel(value)
    if callable(value) and not isinstance(value, type):
        return FunctionKernel(value)
    raise InputError(
        f"kernel is {value!r:.60}. Give a kernel such as RBF(gamma=0.5) or Polynomial(2), a basis, "
        "or a function of two arrays. For a Gram matrix, pass it as X with kernel=Precomputed()."
    )
