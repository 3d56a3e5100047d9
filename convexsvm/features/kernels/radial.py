"""Kernels that fall off with distance, and the Taylor features of the RBF kernel."""

from dataclasses import dataclass
from math import comb
from typing import ClassVar, Self

import numpy as np
from scipy.special import gammainc

from convexsvm.errors import UnknownArgumentError
from convexsvm.features.kernels.base import Decay, Inputs, Kernel
from convexsvm.features.kernels.distances import distances
from convexsvm.features.kernels.gamma import GammaKernel
from convexsvm.features.kernels.monomials import (
    Monomial,
    exponent_factorial,
    monomial_name,
    monomial_values,
    monomials,
)
from convexsvm.numerics.arrays import Floats, Matrix, MatrixLike, dense, squared_row_norms
from convexsvm.numerics.limits import DEGREE
from convexsvm.numerics.number_systems import Exactness, inner_products, like
from convexsvm.numerics.validation import as_count


@dataclass(frozen=True)
class _Radial(GammaKernel):
    """k(x, z) = exp(−γ Σₖ |xₖ − zₖ|ᵖ)."""

    gamma: float | str = "scale"
    power: ClassVar[int]
    is_psd = True
    exactness = Exactness.BALLS
    separates_distinct_points = True

    def __new__(cls, *_: object, **arguments: object) -> Self:
        """Books state these kernels with a width σ. A user's subclass may well take one."""
        if "sigma" in arguments and cls in _GAMMA_OF_SIGMA:
            raise UnknownArgumentError(
                f"{cls.__name__} takes gamma, and not sigma. If your book has "
                f"{_GAMMA_OF_SIGMA[cls]}."
            )
        return super().__new__(cls)

    def exponent(self, X: Matrix, Z: Matrix) -> Floats:
        return np.asarray(distances(X, Z, self.power) * -like(X, self._gamma))

    def matrix(self, X: Matrix, Z: Matrix) -> Floats:
        return np.exp(self.exponent(X, Z))

    @property
    def decay(self) -> Decay:
        return Decay(self._gamma, self.power)

    def lowered(self) -> Kernel:
        return _Lowered(self)

    def distance_matrix(self, X: Matrix, Z: Matrix) -> Floats:
        return np.asarray(np.sqrt(2 * np.abs(self.lowered().matrix(X, Z))))


@dataclass(frozen=True)
class _Lowered(Kernel):
    """k − 1 for a radial kernel k. `expm1` keeps the digits that the subtraction would lose."""

    radial: _Radial
    exactness = Exactness.BALLS

    def matrix(self, X: Matrix, Z: Matrix) -> Floats:
        return np.expm1(self.radial.exponent(X, Z))

    @property
    def decay(self) -> Decay:
        return self.radial.decay._replace(less=1)

    @property
    def formula(self) -> str:
        return f"{self.radial.formula} − 1"


@dataclass(frozen=True)
class Laplacian(_Radial):
    """The Laplacian kernel k(x, z) = exp(−γ‖x − z‖₁).

    Parameters
    ----------
    gamma : float, "scale" or "auto", default="scale"
        γ > 0. "scale" is 1/(d·var X) and "auto" is 1/d, on the training data.

    Examples
    --------
    >>> cs.Laplacian(gamma=1)([[0, 0]], [[1, 1]]).round(4)
    array([[0.1353]])
    """

    power = 1

    @property
    def formula(self) -> str:
        return f"exp(−{self._gamma_factor}‖x − z‖₁)"


@dataclass(frozen=True)
class RBF(_Radial):
    """The Gaussian, or radial basis function, kernel k(x, z) = exp(−γ‖x − z‖²).

    If your book has exp(−‖x − z‖²/(2σ²)), then γ = 1/(2σ²).
    It has infinitely many features. `taylor` gives the kernel of the first few.

    Parameters
    ----------
    gamma : float, "scale" or "auto", default="scale"
        γ > 0. "scale" is 1/(d·var X) and "auto" is 1/d, on the training data.

    Examples
    --------
    >>> cs.RBF(gamma=0.5)([0, 1]).round(4)
    array([[1.    , 0.6065],
           [0.6065, 1.    ]])
    """

    power = 2

    @property
    def formula(self) -> str:
        return f"exp(−{self._gamma_factor}‖x − z‖²)"

    def taylor(self, order: int) -> "TaylorRBF":
        """The kernel that keeps only the first terms of this one's Taylor series.

        Parameters
        ----------
        order : int
            The highest degree that is kept.

        Returns
        -------
        TaylorRBF
        """
        return TaylorRBF(order, self.gamma)

    def features(self, X: MatrixLike, order: int | None = None) -> Matrix:
        """The Taylor features, whose inner products approach the kernel as the order grows.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n, d)
            The points, one in each row.
        order : int
            The highest degree that is kept. Without it this raises `InputError`.

        Returns
        -------
        ndarray of shape (n, n_features)
        """
        return super().features(X) if order is None else self.taylor(order).features(X)

    def feature_names(self, inputs: Inputs = 1, order: int | None = None) -> list[str]:
        """A name for each column of `features`.

        Parameters
        ----------
        inputs : int or sequence of str, default=1
            The number of input columns, or their names.
        order : int
            As in `features`.

        Returns
        -------
        list of str
        """
        if order is None:
            return super().feature_names(inputs)
        return self.taylor(order).feature_names(inputs)


_GAMMA_OF_SIGMA: dict[type, str] = {
    RBF: "exp(−‖x − z‖²/(2σ²)), then γ = 1/(2σ²): write RBF(gamma=1 / (2 * sigma**2))",
    Laplacian: "exp(−‖x − z‖₁/σ), then γ = 1/σ: write Laplacian(gamma=1 / sigma)",
}


@dataclass(frozen=True)
class TaylorRBF(GammaKernel):
    """The RBF kernel cut short: k(x, z) = exp(−γ‖x‖²) exp(−γ‖z‖²) Σ_{k ≤ order} (2γ x·z)ᵏ/k!

    Expand ‖x − z‖² in the RBF kernel, and keep the first terms of the series of exp(2γ x·z). The
    features are exp(−γ‖x‖²)·(√(2γ) x)ᵃ/√a! for the monomials of degree 0 to `order`. In one
    dimension at γ = ½ the k-th is exp(−x²/2)·xᵏ/√k!.

    Parameters
    ----------
    order : int
        The highest degree that is kept, from 0 to 150.
    gamma : float, "scale" or "auto", default="scale"
        γ > 0. "scale" is 1/(d·var X) and "auto" is 1/d, on the training data.

    Examples
    --------
    >>> truncated = cs.TaylorRBF(3, gamma=0.5)
    >>> round(cs.RBF(0.5)(1, 1) - truncated(1, 1), 4), round(truncated.error_bound(1, 1), 4)
    (0.019, 0.019)
    """

    order: int
    gamma: float | str = "scale"
    is_psd = True
    exactness = Exactness.BALLS

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "order", as_count(self.order, "order", 0, DEGREE))

    def matrix(self, X: Matrix, Z: Matrix) -> Floats:
        argument = inner_products(X, Z) * (2 * like(X, self._gamma))
        total = term = np.outer(self._envelope(X), self._envelope(Z))
        for k in range(1, self.order + 1):
            term = term * argument / k
            total = total + term
        return total

    def error_bound(self, X: MatrixLike, Z: MatrixLike | None = None) -> Floats | float:
        """Bound the difference from the RBF kernel by exp(a − γ‖x‖² − γ‖z‖²)·P(N > order).

        Here a = 2γ|x·z|, and N is Poisson with mean a: the terms left out are the tail of the
        series of exp(a). The bound is attained where x·z ≥ 0.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n, d)
            The points, one in each row.
        Z : array-like or sparse matrix of shape (m, d), optional
            The default is X.

        Returns
        -------
        ndarray of shape (n, m)
            If X and Z are single numbers, so is the result.
        """
        return self._on_all_pairs(X, Z, lambda kernel: kernel._series_tail)

    @property
    def formula(self) -> str:
        return f"{RBF(self.gamma).formula} to order {self.order}"

    @property
    def rounding(self) -> float:
        return 2.0 * self.order + 4

    def dimension(self, width: int) -> int:
        return comb(width + self.order, self.order)

    def feature_matrix(self, X: Matrix) -> Matrix:
        degrees = range(self.order + 1)
        scaled = dense(X) * np.sqrt(2 * like(X, self._gamma))
        factorials = np.array(list(map(exponent_factorial, self._terms(X.shape[1]))), dtype=object)
        return monomial_values(scaled, degrees, self._envelope(X)) / np.sqrt(like(X, factorials))

    def names(self, inputs: list[str]) -> list[str]:
        size = f"{inputs[0]}²" if len(inputs) == 1 else "‖x‖²"
        envelope = f"exp(−{self._gamma_factor}{size})"
        terms = self._terms(len(inputs))[1:]
        weights = [np.power(2 * self._gamma, len(a)) / exponent_factorial(a) for a in terms]
        factors = map(monomial_name, terms, [inputs] * len(terms), weights)
        return [envelope] + [f"{factor}·{envelope}" for factor in factors]

    def _terms(self, width: int) -> list[Monomial]:
        return monomials(width, range(self.order + 1))

    def _envelope(self, X: Matrix) -> Floats:
        """exp(−γ‖x‖²) for each row."""
        return np.asarray(np.exp(squared_row_norms(X) * -like(X, self._gamma)))

    def _series_tail(self, X: Matrix, Z: Matrix) -> Floats:
        mean = 2 * self._gamma * np.abs(dense(X @ Z.T))
        sizes = self._gamma * (squared_row_norms(X)[:, None] + squared_row_norms(Z))
        return np.asarray(np.exp(np.minimum(mean - sizes, 0)) * gammainc(self.order + 1, mean))
