"""Bases: fixed functions φ₁, ..., φₘ of the inputs. The constant is left to the intercept b."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from math import comb
from typing import ClassVar

import numpy as np

from convexsvm.features.kernels.base import Inputs, input_names, require_finite
from convexsvm.features.kernels.monomials import (
    monomial_name,
    monomial_remainders,
    monomial_values,
    monomials,
)
from convexsvm.numerics.arrays import Floats, Matrix, MatrixLike, dense
from convexsvm.numerics.limits import DEGREE, require_dense_fits
from convexsvm.numerics.number_systems import Exactness, is_precise, like, pi_like
from convexsvm.numerics.validation import as_count, as_matrix, as_positive
from convexsvm.stored import stored

MOST_FUNCTIONS = 1_000_000


@stored
class Basis(ABC):
    """Fixed functions φ(x) = (φ₁(x), ..., φₘ(x)) of the inputs, on which a model is linear.

    The constant is never among them: it is the intercept b. `basis(X)` is the design matrix.

    A new basis is a subclass that defines `evaluate`, `dimension` and `names`. It may also set
    `exactness`, with the same promise as a `Kernel` makes.

    Examples
    --------
    >>> class Logarithm(cs.Basis):
    ...     def evaluate(self, X):
    ...         return np.log(X)
    ...
    ...     def dimension(self, width):
    ...         return width
    ...
    ...     def names(self, inputs):
    ...         return [f"log {name}" for name in inputs]
    >>> cs.LeastSquares(np.exp([0, 1, 2]), [1, 3, 5], basis=Logarithm()).solve().w.round(6)
    array([2.])
    """

    # Whether `evaluate` also runs on arrays of balls, or of rationals.
    exactness: ClassVar[Exactness] = Exactness.FLOATS
    # Whether its functions flatten out, so that in floats distinct ones look alike.
    saturates: ClassVar[bool] = False
    # Whether it divides, which gives its rationals thousands of digits.
    divides: ClassVar[bool] = False

    def features(self, X: MatrixLike) -> Floats:
        """The design matrix Φᵢⱼ = φⱼ(xᵢ). Calling the basis gives the same.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n, d)
            The points, one in each row.

        Returns
        -------
        ndarray of shape (n, n_functions)
        """
        return np.array(self.design(as_matrix(X)))

    __call__ = features

    def feature_names(self, inputs: Inputs = 1) -> list[str]:
        """A name for each column of `features`.

        Parameters
        ----------
        inputs : int or sequence of str, default=1
            The number of input columns, or their names.

        Returns
        -------
        list of str
        """
        return self.names(input_names(inputs))

    def design(self, X: Matrix) -> Floats:
        """The design matrix of points that are validated already, checked for size and overflow.

        Parameters
        ----------
        X : ndarray or csr_array of shape (n, d)
            Finite points.

        Returns
        -------
        ndarray of shape (n, n_functions)
        """
        columns = max(X.shape[1], self.dimension(X.shape[1]))
        require_dense_fits("The design matrix", X.shape[0], columns)
        with np.errstate(over="ignore", invalid="ignore"):
            values = self.evaluate(dense(X))
        return values if values is X else dense(require_finite(values, self))

    def meet(self, X: Matrix) -> None:
        # A problem shows its points first. A basis that is made for other inputs refuses them.
        self.dimension(X.shape[1])

    def remainders(self, X: Matrix) -> Floats | None:
        """The exact design matrix minus the computed one. A basis may define this.

        Parameters
        ----------
        X : ndarray or csr_array of shape (n, d)
            Finite points.

        Returns
        -------
        ndarray of shape (n, n_functions), or None
            None, the default, means that nothing is lost, or that the loss is not known.
        """
        return None

    def rounding(self, design: Floats) -> float:
        """The relative error of the design matrix plus any `remainders`, in units of 2⁻⁵³.

        Parameters
        ----------
        design : ndarray of shape (n, n_functions)
            The computed design matrix.

        Returns
        -------
        float
        """
        return 2.0 if self.exactness == Exactness.BALLS else 0.0

    @abstractmethod
    def evaluate(self, X: Floats) -> Floats:
        """Compute the functions. Every basis defines this.

        Parameters
        ----------
        X : ndarray of shape (n, d)
            Finite points, which it must not write to.

        Returns
        -------
        ndarray of shape (n, dimension(d))
        """

    @abstractmethod
    def dimension(self, width: int) -> int:
        """The number of functions. Every basis defines this.

        Parameters
        ----------
        width : int
            The number d of input columns.

        Returns
        -------
        int
        """

    @abstractmethod
    def names(self, inputs: list[str]) -> list[str]:
        """Name the functions. Every basis defines this.

        Parameters
        ----------
        inputs : list of str
            The names of the d input columns.

        Returns
        -------
        list of str
        """


@dataclass(frozen=True)
class PolynomialBasis(Basis):
    """All monomials of degree 1 to `degree`: x, x², ..., or x1, x2, x1², x1·x2, x2², ...

    Parameters
    ----------
    degree : int
        The highest degree, from 0 to 150. Degree 0 has no function, and leaves only the intercept.

    Examples
    --------
    >>> basis = cs.PolynomialBasis(3)
    >>> basis.feature_names(), basis([2])
    (['x', 'x²', 'x³'], array([[2., 4., 8.]]))
    """

    degree: int
    exactness = Exactness.RATIONALS

    def __post_init__(self) -> None:
        object.__setattr__(self, "degree", as_count(self.degree, "degree", 0, DEGREE))

    def evaluate(self, X: Floats) -> Floats:
        return X if self.degree == 1 else monomial_values(X, range(1, self.degree + 1))

    def remainders(self, X: Matrix) -> Floats | None:
        if self.degree < 2:
            return None
        lost = monomial_remainders(dense(X), range(1, self.degree + 1))
        return lost if lost.any() else None

    def dimension(self, width: int) -> int:
        return comb(width + self.degree, self.degree) - 1

    def names(self, inputs: list[str]) -> list[str]:
        return [monomial_name(a, inputs) for a in monomials(len(inputs), range(1, self.degree + 1))]


@dataclass(frozen=True)
class FourierBasis(Basis):
    """The waves cos(2πkx/T) and sin(2πkx/T) for k = 1, 2, ..., applied to each input in turn.

    Parameters
    ----------
    order : int
        The highest frequency k.
    period : float, default=2π
        The period T.

    Examples
    --------
    >>> cs.FourierBasis(1, period=4)([0, 1])
    array([[1., 0.],
           [0., 1.]])
    """

    order: int
    period: float = 2 * np.pi
    exactness = Exactness.BALLS

    def __post_init__(self) -> None:
        object.__setattr__(self, "order", as_count(self.order, "order", 1, MOST_FUNCTIONS))
        object.__setattr__(self, "period", as_positive(self.period, "period"))

    def evaluate(self, X: Floats) -> Floats:
        # Whole turns are removed before π comes in, so a large x keeps its phase, and
        # the sine of a half turn is 0 and not a column of rounding errors.
        phases = X if is_precise(X) else np.fmod(X, self.period)
        turns = phases[:, :, None] * like(X, np.arange(1, self.order + 1)) / like(X, self.period)
        angles = turns * (2 * pi_like(X))
        waves = np.stack([np.cos(angles), np.sin(angles)], axis=-1)
        if not is_precise(X):
            waves[np.abs(waves) < 1e-15 * (1 + np.abs(turns[..., None]))] = 0
        return waves.reshape(len(X), self.dimension(X.shape[1]))

    def dimension(self, width: int) -> int:
        return 2 * self.order * width

    def names(self, inputs: list[str]) -> list[str]:
        return [
            f"{wave}({2 * k}π·{x}/{self.period:g})"
            for x in inputs
            for k in range(1, self.order + 1)
            for wave in ("cos", "sin")
        ]
