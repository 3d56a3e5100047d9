"""The base class of all kernels."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple, Self, overload

import numpy as np

from convexsvm.advice import Message, Rows
from convexsvm.errors import FloatRangeError, InputError
from convexsvm.features.kernels.distances import distances
from convexsvm.features.kernels.monomials import ScaledMonomials
from convexsvm.numerics.arrays import (
    Floats,
    Indices,
    Matrix,
    MatrixLike,
    dense,
    entries,
    largest,
    nonzeros_by_row,
    row_blocks,
    squared_row_norms,
)
from convexsvm.numerics.columns import Columns
from convexsvm.numerics.limits import DEGREE, require_dense_fits
from convexsvm.numerics.number_systems import Exactness, is_precise
from convexsvm.numerics.rationals import decimal
from convexsvm.numerics.validation import as_count, as_matrix, as_positive, column_names
from convexsvm.stored import stored

Inputs = int | Sequence[str]  # the number of input columns, or their names
_PairFunction = Callable[[Matrix, Matrix], Floats]


class Decay(NamedTuple):
    """The parameters of a radial kernel, k(x, z) = exp(−γ Σₖ |xₖ − zₖ|ᵖ) − `less`.

    `less` is 0, or 1 for the kernel that `Kernel.lowered` gives.
    """

    gamma: float
    power: int
    less: int = 0


def input_names(inputs: Inputs) -> list[str]:
    """Names for the input columns: those given, or for a count "x" alone or "x1", "x2", ..."""
    if isinstance(inputs, int | np.integer):
        return ["x"] if inputs == 1 else [f"x{column + 1}" for column in range(inputs)]
    return [inputs] if isinstance(inputs, str) else [str(name) for name in inputs]


def require_finite(values: Matrix, source: object) -> Matrix:
    """Give the values back, or raise an error that names their `source` and the first bad row."""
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
    """A kernel k(x, z) = φ(x)·φ(z): the inner product of two points after a feature map φ.

    `kernel(X, Z)` is the matrix of k(xᵢ, zⱼ). Kernels add and multiply, with each other and with
    positive numbers, and take whole powers.

    A new kernel is a subclass that defines two members: the method `matrix` and the text
    `formula`. With those alone it works in every formulation that takes a kernel. Its Gram matrix
    is then formed whole, in float64, and tested for convexity.

    All other members are optional, and their defaults promise nothing. Each one that you define is
    a promise that the library relies on without testing it, so a false one can spoil a certificate.
    A property may be set as a class attribute, as in `is_psd = True`.

    - `is_psd` promises that every Gram matrix is positive semidefinite. The test is skipped, and a
      large problem is solved without the whole matrix.
    - `dimension`, `feature_matrix` and `names` go together. They promise a finite φ whose inner
      products are `matrix`, and give a solution its weights `w`.
    - `exactness` promises that the formulas also run on numbers more precise than float64, which
      allows rigorous bounds, higher precision and exact solutions.
    - `rounding` and `gram_rounding` bound the error of a computed value. Raise them if your formula
      loses more than a few units of roundoff.
    - `fitted` fills in parameters that depend on the training data.
    - `separates_distinct_points`, `keeps_inputs`, `outruns_features` and `lowered` allow shortcuts,
      and `reference_points` says what a solution must keep to predict. See each of them.

    Examples
    --------
    >>> class Brownian(cs.Kernel):
    ...     formula = "min(x, z)"
    ...     is_psd = True  # for x > 0
    ...
    ...     def matrix(self, X, Z):
    ...         return np.minimum(X, Z.T)
    >>> Brownian()([1, 2, 3], [2])
    array([[1.],
           [2.],
           [2.]])
    >>> cs.HardMargin([1, 2, 3], [0, 1, 0], kernel=Brownian()).solve().predict([2.1])
    array([1])
    """

    __array_ufunc__ = None  # so that a NumPy number times a kernel comes to __rmul__

    # What users call.

    @overload
    def __call__(self, X: float, Z: float) -> float: ...
    @overload
    def __call__(self, X: MatrixLike, Z: MatrixLike | None = None) -> Floats: ...
    def __call__(self, X: MatrixLike, Z: MatrixLike | None = None) -> Floats | float:
        """Evaluate k on every pair of a row of X and a row of Z.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n, d)
            Points as rows. Shape (n,) is n points in one dimension.
        Z : array-like or sparse matrix of shape (m, d), optional
            The default is X, which gives the Gram matrix.

        Returns
        -------
        ndarray of shape (n, m)
            k(xᵢ, zⱼ). If X and Z are single numbers, so is the result.
        """
        return self._on_all_pairs(X, Z, lambda kernel: kernel.matrix)

    @overload
    def distance(self, X: float, Z: float) -> float: ...
    @overload
    def distance(self, X: MatrixLike, Z: MatrixLike | None = None) -> Floats: ...
    def distance(self, X: MatrixLike, Z: MatrixLike | None = None) -> Floats | float:
        """The distances in feature space, ‖φ(x) − φ(z)‖ = √(k(x, x) + k(z, z) − 2k(x, z)).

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
        return self._on_all_pairs(X, Z, lambda kernel: kernel.distance_matrix)

    def features(self, X: MatrixLike) -> Matrix:
        """The explicit features, such that `features(X) @ features(Z).T` is `kernel(X, Z)`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n, d)
            The points, one in each row.

        Returns
        -------
        ndarray or sparse matrix of shape (n, n_features)
            The rows φ(xᵢ). A kernel with no finite feature map raises `InputError`.
        """
        points = as_matrix(X)
        return self.fitted(points).checked_features(points).copy()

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
        """Compute the kernel's values. Every kernel defines this.

        It must not write to its arguments. If `is_psd` is set, it may be called on blocks of rows,
        and from several threads at once.

        Parameters
        ----------
        X : ndarray or csr_array of shape (n, d)
            Finite float64 points. They are sparse only if the user's are.
        Z : ndarray or csr_array of shape (m, d)
            The same.

        Returns
        -------
        ndarray of shape (n, m)
            k(xᵢ, zⱼ).
        """

    @property
    @abstractmethod
    def formula(self) -> str:
        """k(x, z) as text, such as "x·z", for printed programs. Every kernel defines this."""

    @property
    def is_psd(self) -> bool:
        """Whether every Gram matrix is known to be positive semidefinite. If not, it is tested."""
        return False

    @property
    def separates_distinct_points(self) -> bool:
        """Whether the Gram matrix of distinct points is known to be nonsingular.

        If so, a hard margin exists unless one point has both labels.
        """
        return False

    @property
    def keeps_inputs(self) -> bool:
        """Whether φ(x) = x, so that the features take no memory and sparse ones stay sparse."""
        return False

    @property
    def outruns_features(self) -> bool:
        """Whether `matrix` is so much quicker than `feature_matrix` that solvers may prefer it."""
        return False

    @property
    def exactness(self) -> Exactness:
        """The most precise kind of number on which `matrix` and `feature_matrix` run.

        It is `FLOATS`, `BALLS` or `RATIONALS`, of `convexsvm.numerics.number_systems.Exactness`.
        `BALLS` are high-precision numbers that carry an error bound, and `RATIONALS` are exact
        fractions. Both come as object arrays of the FLINT library's numbers, and that module has
        helpers for them.
        """
        return Exactness.FLOATS

    @property
    def rounding(self) -> float:
        """The relative error of a computed value or feature, in units of 2⁻⁵³. By default, 4."""
        return 4.0

    # Only the built-in radial kernels have this, which lets compiled loops evaluate them.
    @property
    def decay(self) -> Decay | None:
        return None

    # Only the built-in polynomial kernels have these, by which a report multiplies f out.
    def scaled_monomials(self, width: int) -> ScaledMonomials | None:
        return None

    def fitted(self, X: Matrix) -> Self:
        """This kernel, with the parameters that depend on the training data filled in.

        Parameters
        ----------
        X : ndarray or csr_array of shape (n, d)
            The training points.

        Returns
        -------
        Kernel
        """
        return self

    def dimension(self, width: int) -> int | None:
        """The number of explicit features.

        Parameters
        ----------
        width : int
            The number d of input columns.

        Returns
        -------
        int or None
            None, the default, means that there is no finite feature map.
        """
        return None

    def feature_matrix(self, X: Matrix) -> Matrix:
        """Compute the explicit features. A kernel that has a `dimension` defines this.

        Parameters
        ----------
        X : ndarray or csr_array of shape (n, d)
            Points, as for `matrix`.

        Returns
        -------
        ndarray or csr_array of shape (n, dimension(d))
        """
        raise NotImplementedError("A kernel with a dimension defines its features.")

    def names(self, inputs: list[str]) -> list[str]:
        """Name the explicit features. A kernel that has a `dimension` defines this.

        Parameters
        ----------
        inputs : list of str
            The names of the d input columns.

        Returns
        -------
        list of str
        """
        raise NotImplementedError("A kernel with a dimension names its features.")

    def lowered(self) -> "Kernel | None":
        """The kernel k − 1, if that can be computed without cancellation where k is near 1.

        With an intercept it has the same optimum as k, and keeps more digits. The default is None.
        """
        return None

    def gram(self, X: Matrix) -> Floats:
        return self.matrix(X, X)

    def gram_rounding(self, X: Matrix) -> float:
        """The relative error of one entry of the Gram matrix, in units of 2⁻⁵³.

        An entry comes from a sum over the columns, so by default this is `rounding` times a factor
        that grows with the square root of their number.

        Parameters
        ----------
        X : ndarray or csr_array of shape (n, d)
            The training points.

        Returns
        -------
        float
        """
        return float(self.rounding * max(1, np.sqrt(largest(nonzeros_by_row(X))) / 2))

    def reference_points(self, X: Matrix, rows: Indices) -> Matrix:
        """What `matrix` takes as Z to compare new points with some training rows: `X[rows]`.

        Parameters
        ----------
        X : ndarray or csr_array of shape (n, d)
            The training points.
        rows : ndarray of int, of shape (m,)
            The rows, such as the support vectors.

        Returns
        -------
        ndarray or csr_array of shape (m, d)
        """
        return X[rows]

    def distance_matrix(self, X: Matrix, Z: Matrix) -> Floats:
        dimension = self.dimension(X.shape[1])
        if dimension is not None and dimension <= max(X.shape[1], 10_000):
            # Differences of features keep the digits that the three-term formula cancels.
            return np.sqrt(distances(self.checked_features(X), self.checked_features(Z), power=2))
        return self._distances_from_products(self.diagonal(X), self.diagonal(Z), self.matrix(X, Z))

    # What the library builds on those.

    def _distances_from_products(self, left: Floats, right: Floats, between: Floats) -> Floats:
        """The distances, from k(xᵢ, xᵢ), k(zⱼ, zⱼ) and the matrix of k(xᵢ, zⱼ)."""
        squared = left[:, None] + right - 2 * between
        if squared.min() < -1e-6 * np.abs(between).max() and not self.is_psd:
            raise InputError(
                f"{self!r} is not an inner product on these points: it gives a negative squared "
                "distance."
            )
        return np.sqrt(np.maximum(squared, 0))

    def checked_features(self, X: Matrix) -> Matrix:
        dimension = self._require_dimension(X.shape[1])
        if not self.keeps_inputs:
            require_dense_fits(f"The features of {self!r}", X.shape[0], dimension)
        with np.errstate(over="ignore", invalid="ignore"):
            features = self.feature_matrix(X)
        return features if features is X else require_finite(features, self)

    def _require_dimension(self, width: int) -> int:
        dimension = self.dimension(width)
        if dimension is None:
            raise InputError(
                f"{self!r} has no finite feature map. For the RBF kernel, give order= to get the "
                "first terms of its series. For any kernel, problem.features has rows whose inner "
                "products are the Gram matrix."
            )
        return dimension

    def diagonal(self, X: Matrix) -> Floats:
        if self.keeps_inputs:
            return squared_row_norms(X)
        blocks = row_blocks(X.shape[0], 1, 2 if is_precise(X) else 64)
        return np.concatenate([np.diag(self.matrix(X[block], X[block])) for block in blocks])

    def _on_all_pairs(
        self, X: MatrixLike, Z: MatrixLike | None, method_of: Callable[[Self], _PairFunction]
    ) -> Floats | float:
        """Validate the user's points and call a method on them. Without Z, fit the kernel to X."""
        left = as_matrix(X)
        if Z is None:
            kernel, right = self.fitted(left), left
        else:
            kernel, right = self, Columns(left.shape[1]).read(Z)
            Columns(left.shape[1], column_names(X)).require_headings(Z, only_order=True)
        with np.errstate(over="ignore", invalid="ignore"):
            result = require_finite(method_of(kernel)(left, right), self)
        return float(result[0, 0]) if np.isscalar(X) and np.isscalar(Z) else result


def _combined(left: object, operator: str, right: object) -> Kernel:
    # Sums and products are kernels themselves, so their module imports this one.
    from convexsvm.features.kernels.algebra import Product, Sum, operand

    return (Sum if operator == "+" else Product)(operand(left), operand(right))
