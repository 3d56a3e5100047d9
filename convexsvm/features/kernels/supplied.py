"""Kernels that the user supplies: a matrix, a function or a basis."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from convexsvm.advice import Argument, Message
from convexsvm.errors import InputError
from convexsvm.features.kernels.base import Kernel
from convexsvm.features.kernels.bases import Basis
from convexsvm.features.kernels.dot_product import Linear
from convexsvm.numerics.arrays import Floats, Indices, Matrix, MatrixLike, dense
from convexsvm.numerics.number_systems import Exactness, inner_products, like
from convexsvm.numerics.validation import as_matrix


@dataclass(frozen=True)
class Precomputed(Kernel):
    """The kernel of a problem whose X is the Gram matrix itself, of shape (n, n).

    To predict at m new points zᵢ, give the (m, n) matrix of k(zᵢ, xⱼ) for all training points xⱼ.

    Examples
    --------
    >>> kernel, x = cs.RBF(1), [0, 1, 2]
    >>> solution = cs.HardMargin(kernel(x), [0, 1, 0], kernel=cs.Precomputed()).solve()
    >>> solution.predict(kernel([0.9], x))
    array([1])
    """

    formula = "the given matrix"

    def __call__(self, X: MatrixLike, Z: MatrixLike | None = None) -> Floats:  # type: ignore[override]
        return dense(as_matrix(X)).copy()

    def distance(self, X: MatrixLike, Z: MatrixLike | None = None) -> Floats:  # type: ignore[override]
        if Z is not None:
            raise InputError(
                "With Precomputed(), distances are known only between the points of one Gram "
                "matrix. Omit Z."
            )
        gram = dense(as_matrix(X))
        self.fitted(gram)  # which requires it to be square
        return self._distances_from_products(np.diag(gram), np.diag(gram), gram)

    def fitted(self, X: Matrix) -> Self:
        if X.shape[0] != X.shape[1]:
            raise InputError(
                Message(
                    Argument("X"),
                    f" has shape {X.shape}, but with Precomputed() it must be the square matrix "
                    "of k(xᵢ, xⱼ). Give that matrix, or use a kernel such as RBF.",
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
    """A kernel that your own function computes. `kernel=function` is short for it.

    Its Gram matrix is formed whole, and tested for convexity.

    Parameters
    ----------
    function : callable
        It takes arrays of shapes (n, d) and (m, d), and returns the (n, m) matrix of k(xᵢ, zⱼ).
    pairwise : bool, default=False
        If True, the function takes two single points of shape (d,), and returns a number.

    Examples
    --------
    >>> overlap = cs.FunctionKernel(lambda x, z: np.minimum(x, z).sum(), pairwise=True)
    >>> overlap([[1, 4]], [[2, 3]])
    array([[4.]])
    """

    function: Callable[[Floats, Floats], ArrayLike]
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
        values: ArrayLike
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
    """The kernel k(x, z) = φ(x)·φ(z) of a basis φ. `kernel=basis` is short for it.

    Parameters
    ----------
    basis : Basis
        The functions φ. If it has none, k is 0, and its one feature is the constant 0.

    Examples
    --------
    >>> cs.BasisKernel(cs.PolynomialBasis(2))(2, 3)  # 2·3 + 2²·3²
    42.0
    """

    basis: Basis
    formula = "the product of basis features"
    is_psd = True

    def __repr__(self) -> str:
        return repr(self.basis)

    def fitted(self, X: Matrix) -> Self:
        self.basis.meet(X)
        return self

    def matrix(self, X: Matrix, Z: Matrix) -> Floats:
        return inner_products(self.feature_matrix(X), self.feature_matrix(Z))

    @property
    def exactness(self) -> Exactness:
        exactness = self.basis.exactness
        return min(exactness, Exactness.BALLS) if self.basis.divides else exactness

    def dimension(self, width: int) -> int:
        return max(self.basis.dimension(width), 1)

    def feature_matrix(self, X: Matrix) -> Matrix:
        design = self.basis.design(X)
        return design if design.shape[1] else np.full((X.shape[0], 1), like(X, 0))

    def names(self, inputs: list[str]) -> list[str]:
        return self.basis.names(inputs) or ["0"]


# What a `kernel=` argument may be. None is the linear kernel, and a function is k(X, Z).
KernelLike: TypeAlias = Kernel | Basis | Callable[..., object] | None


def as_kernel(value: object) -> Kernel:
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
