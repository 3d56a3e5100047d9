"""Kernels that are functions of x·z."""

from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from itertools import repeat
from math import comb, perm

import numpy as np

from convexsvm.features.kernels.base import Kernel
from convexsvm.features.kernels.gamma import GammaKernel
from convexsvm.features.kernels.monomials import (
    Monomial,
    ScaledMonomials,
    exponent_factorial,
    monomial_name,
    monomial_values,
    monomials,
    superscript,
)
from convexsvm.numerics.arrays import Floats, Indices, Matrix, Numbers, dense, squared_row_norms
from convexsvm.numerics.limits import DEGREE
from convexsvm.numerics.number_systems import (
    Exactness,
    inner_products,
    is_precise,
    like,
    power,
    square_root,
)
from convexsvm.numerics.rationals import decimal
from convexsvm.numerics.validation import as_count, as_real


@dataclass(frozen=True)
class Linear(Kernel):
    """The linear kernel k(x, z) = x·z, whose features are the inputs: φ(x) = x.

    Examples
    --------
    >>> cs.Linear()([[1, 2]], [[3, 4]])
    array([[11.]])
    """

    formula = "x·z"
    is_psd = True
    keeps_inputs = True
    rounding = 0.0
    exactness = Exactness.RATIONALS

    def matrix(self, X: Matrix, Z: Matrix) -> Floats:
        return inner_products(X, Z)

    def dimension(self, width: int) -> int:
        return width

    def feature_matrix(self, X: Matrix) -> Matrix:
        return X

    def names(self, inputs: list[str]) -> list[str]:
        return inputs

    def scaled_monomials(self, width: int) -> ScaledMonomials | None:
        if type(self).feature_matrix is not Linear.feature_matrix:  # a subclass with its own
            return None
        return [((column,), Fraction(1)) for column in range(width)]


class _AffineKernel(GammaKernel):
    """A function of γ x·z + c."""

    coef0: float

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "coef0", as_real(self.coef0, "coef0"))

    def _argument(self, X: Matrix, Z: Matrix) -> Floats:
        products = inner_products(X, Z) * like(X, self._gamma)
        return np.asarray(products + like(X, self.coef0) if self.coef0 else products)

    @property
    def _argument_formula(self) -> str:
        offset = f" {'+' if self.coef0 > 0 else '−'} {abs(self.coef0):g}" if self.coef0 else ""
        return f"({self._gamma_factor}x·z{offset})"


@dataclass(frozen=True)
class Polynomial(_AffineKernel):
    """The polynomial kernel k(x, z) = (γ x·z + c)ᵖ.

    By the multinomial theorem the monomial xᵃ of degree k is a feature, with the coefficient
    √(p!/((p − k)! a!) γᵏ cᵖ⁻ᵏ). Degrees 1 to p come first and the constant last.

    Parameters
    ----------
    degree : int, default=3
        The power p, from 1 to 150.
    gamma : float, "scale" or "auto", default=1.0
        γ > 0. "scale" is 1/(d·var X) and "auto" is 1/d, on the training data.
    coef0 : float, default=1.0
        The constant c. With c < 0 there are no real features, so the Gram matrix is tested for
        negative eigenvalues.

    Examples
    --------
    >>> kernel = cs.Polynomial(2)
    >>> kernel(2, 3)
    49.0
    >>> kernel.feature_names()
    ['√2·x', 'x²', '1']
    """

    degree: int = 3
    gamma: float | str = 1.0
    coef0: float = 1.0
    outruns_features = True

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "degree", as_count(self.degree, "degree", 1, DEGREE))

    def matrix(self, X: Matrix, Z: Matrix) -> Floats:
        return power(self._argument(X, Z), self.degree)

    def diagonal(self, X: Matrix) -> Floats:
        if is_precise(X):
            return super().diagonal(X)
        return power(squared_row_norms(X) * self._gamma + self.coef0, self.degree)

    @property
    def formula(self) -> str:
        return self._argument_formula + superscript(self.degree)

    @property
    def is_psd(self) -> bool:
        return self.coef0 >= 0

    @property
    def exactness(self) -> Exactness:
        return Exactness.RATIONALS if self.is_psd else Exactness.FLOATS

    @property
    def rounding(self) -> float:
        return 2.0 * self.degree + 2

    def dimension(self, width: int) -> int | None:
        if not self.is_psd:
            return None
        if self.coef0 == 0:  # only the monomials of the full degree
            return comb(width + self.degree - 1, self.degree)
        return comb(width + self.degree, self.degree)

    def feature_matrix(self, X: Matrix) -> Matrix:
        values = monomial_values(dense(X), self._degrees)
        values = np.roll(values, -1, axis=1) if self.coef0 else values  # the constant goes last
        return values * square_root(self._weights(X, X.shape[1]))

    def names(self, inputs: list[str]) -> list[str]:
        weights = self._weights(np.zeros(0), len(inputs))
        return list(map(monomial_name, _terms(len(inputs), self._degrees), repeat(inputs), weights))

    def scaled_monomials(self, width: int) -> ScaledMonomials | None:
        if type(self).feature_matrix is not Polynomial.feature_matrix:  # a subclass with its own
            return None
        p, gamma, coef0 = self.degree, decimal(self._gamma), decimal(self.coef0)
        _, counts = _multinomials(width, p, self._degrees)
        terms = zip(_terms(width, self._degrees), counts, strict=True)
        return [(a, count * gamma ** len(a) * coef0 ** (p - len(a))) for a, count in terms]

    @property
    def _degrees(self) -> range:
        return range(0 if self.coef0 else self.degree, self.degree + 1)

    def _weights(self, X: Matrix, width: int) -> Numbers:
        """The squares of the features' coefficients, in the numbers that X holds."""
        p, gamma, coef0 = self.degree, like(X, self._gamma), like(X, self.coef0)
        factors = np.array([gamma**k * coef0 ** (p - k) for k in range(p + 1)])
        degrees, counts = _multinomials(width, p, self._degrees)
        return np.asarray(like(X, counts) * factors[degrees])


@lru_cache(maxsize=4)
def _multinomials(width: int, p: int, degrees: range) -> tuple[Indices, Numbers]:
    """For each feature xᵃ, its degree k and its multinomial coefficient p!/((p − k)! a!)."""
    terms = _terms(width, degrees)
    counts = [perm(p, len(a)) // exponent_factorial(a) for a in terms]
    return np.array(list(map(len, terms))), np.array(counts, dtype=object)


def _terms(width: int, degrees: range) -> list[Monomial]:
    """The monomials in the order of the features: the constant comes last, if there is one."""
    terms = monomials(width, degrees)
    return terms[1:] + terms[:1] if 0 in degrees else terms


@dataclass(frozen=True)
class Sigmoid(_AffineKernel):
    """The sigmoid kernel k(x, z) = tanh(γ x·z + c).

    On most data it is not an inner product, and solving then raises `NotConvexError`.

    Parameters
    ----------
    gamma : float, "scale" or "auto", default="scale"
        γ > 0. "scale" is 1/(d·var X) and "auto" is 1/d, on the training data.
    coef0 : float, default=0.0
        The constant c.

    Examples
    --------
    >>> round(cs.Sigmoid(gamma=0.5)(1, 2), 4)
    0.7616
    """

    gamma: float | str = "scale"
    coef0: float = 0.0

    def matrix(self, X: Matrix, Z: Matrix) -> Floats:
        return np.tanh(self._argument(X, Z))

    @property
    def formula(self) -> str:
        return "tanh" + self._argument_formula
