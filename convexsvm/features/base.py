"""The points φⱼ in feature space, as the solvers and the certificate see them.

A vector w of that space is an array. Where the features are explicit it holds w's coordinates.
Otherwise it holds the coefficients c of w = Σ cⱼφⱼ, which is the kernel trick. Callers need not
know which: they make vectors with `combine`, and evaluate them with `values`.

    explicit.py   Φ is in memory
    gram.py       K = ΦΦᵀ is in memory
    streamed.py   K is computed a tile at a time
    precise.py    Φ or K, in balls or in rationals
"""

from abc import ABC, abstractmethod
from fractions import Fraction
from functools import cached_property

import numpy as np

from convexsvm.features.kernels.base import Kernel
from convexsvm.features.predictor import Predictor
from convexsvm.features.tiles.base import Measured, Tiles
from convexsvm.features.tiles.duplicates import first_equal_rows
from convexsvm.numerics.arithmetic import COMPENSATED, Arithmetic, Enclosure
from convexsvm.numerics.arrays import (
    Floats,
    Indices,
    Matrix,
    Number,
    Numbers,
    dense,
    entries,
    with_entries,
)
from convexsvm.numerics.columns import Columns


class Features(ABC):
    """The m points φ(xᵢ) of a `kernel`: all n rows of `X`, repeated `copies` times.

    A row is repeated where it has several terms in the dual, as α⁺ and α⁻ of an SVR are.

    Attributes
    ----------
    is_explicit : bool
        Whether a vector is its coordinates, and not the coefficients of an expansion.
    is_large : bool
        Whether a little of the certificate's tightness is given up for time and memory.
    is_precise : bool
        Whether vectors hold fractions, and the kernel is evaluated beyond float64.
    matrix : array of shape (m, p) or (m, m)
        Φ or K, where it is held in floats, so that `matrix @ w` gives the products w·φⱼ.
    rounding : float
        The number of roundoffs by which an entry of Φ or K may err.
    notes : tuple of str
        What the user should be told of these features, such as a repair of the Gram matrix.
    """

    is_explicit = False
    is_large = False
    is_precise = False
    arithmetic: Arithmetic = COMPENSATED
    precision = "float64"
    matrix: Matrix
    rounding: float
    notes: tuple[str, ...] = ()
    # The roundoffs in the float features that a candidate was computed from, if these have none.
    candidate_rounding = 0

    def __init__(self, kernel: Kernel, X: Matrix, copies: int) -> None:
        self.kernel, self.X, self.copies = kernel, X, copies

    # Vectors.

    @abstractmethod
    def values(self, w: Numbers) -> Enclosure:
        """The products w·φⱼ for every j, with bounds on their rounding errors."""

    def enclosed_values(self, w: Enclosure) -> Enclosure:
        """The `values` of every vector within the enclosure w."""
        value, error = self.values(w.value)
        return Enclosure(value, error + self.sizes(w.error) if w.error.any() else error)

    def measured_values(self, w: Floats, *, is_start: bool = False) -> Measured:
        """The `values` with their likely errors too. For a solver's start an estimate will do."""
        value, error = self.values(w)
        return Measured(value, error, error)

    def combine(self, beta: Numbers) -> Enclosure:
        """The vector Σ βⱼφⱼ. As an expansion it is β itself, so explicit features override this."""
        return Enclosure(beta.copy(), np.zeros_like(beta))

    def combined_size(self, beta: Numbers) -> Numbers:
        """What `combine` would give if nothing cancelled."""
        return np.abs(beta)

    def squared_norm(self, w: Enclosure, values: Enclosure) -> tuple[Number, Number]:
        """‖w‖² and a bound on its error, given the `values` of w."""
        if self.is_explicit:
            return self.squared_length(w)
        value, error = self.arithmetic.inner(w.value, values.value)
        return value, error + np.abs(w.value) @ values.error

    def squared_length(self, w: Enclosure) -> tuple[Number, Number]:
        """The sum of the squared entries, which is ‖w‖² for explicit features, and its error."""
        value, error = self.arithmetic.inner(w.value, w.value)
        return value, error + w.error @ (2 * np.abs(w.value) + w.error)

    # The points.

    @abstractmethod
    def block(self, terms: Indices) -> tuple[Floats, float]:
        """A new array of φᵢ·φⱼ for these terms, and the most that one entry errs."""

    def coordinates(self, terms: Indices, columns: Indices) -> Floats:
        """These entries of the explicit φⱼ, to about the digits of a float."""
        return dense(self.matrix[terms][:, columns])

    def tiles(self) -> tuple[Tiles, Indices]:
        """K as compiled tiles, for SMO, and the place of each term in them."""
        raise NotImplementedError(f"There are no tiles in {self.precision}.")

    @cached_property
    def sites(self) -> Indices:
        """A number for each term. Terms with the same number lie at the same point."""
        return np.tile(first_equal_rows(self.X), self.copies)

    @property
    @abstractmethod
    def largest_product(self) -> float:
        """max |φᵢ·φⱼ|: the furthest that a unit of β can move a decision value."""

    @property
    def largest_squared_length(self) -> float:
        """max ‖φⱼ‖²."""
        return self.largest_product

    # The way back to the user's terms.

    @abstractmethod
    def predictor(self, columns: Columns, w: Numbers, b: Number) -> Predictor:
        """The function f whose values on the training points are `values(w)` + b."""

    def explicit_weights(self, w: Numbers) -> Numbers | None:
        """w in the kernel's named features, or None if those are not at hand."""
        return w.copy() if self.is_explicit else None

    def from_stated(self, stated_features: Matrix, w: Floats) -> Floats:
        """The vector that is `w` in a CVXPY statement on these `stated_features`."""
        return w

    def offset(self, w: Numbers) -> Fraction:
        """What the `values` of w lack because the origin was moved. The intercept makes it up."""
        return Fraction(0)

    def uncentred(self, combined: Numbers, total: Number) -> Numbers:
        """Σ βⱼφⱼ about the true origin, given what `combine` gave and the `total` Σ βⱼ."""
        return combined

    # Rounding.

    @cached_property
    def magnitudes(self) -> Matrix:
        """The sizes that the rounding of the entries of `matrix` is relative to."""
        if isinstance(self.matrix, np.ndarray):
            return np.abs(self.matrix)
        return with_entries(self.matrix, np.abs(entries(self.matrix)))

    def sizes(self, vector: Floats) -> Floats:
        """`magnitudes @ vector`, or a bound on it."""
        return np.asarray(self.magnitudes @ vector)

    def noise(self, w: Floats) -> Floats:
        """The likely error of the `values`, which may be far less than their bound."""
        return self.measured_values(w).noise

    def unavoidable_error(self, error: Numbers, roundoff: Numbers) -> Numbers:
        """The part of the `error` of `combine` that no better summation would remove.

        `roundoff` is the last bit of the `combined_size`.
        """
        return error

    def without_rounding_errors(self, w: Floats) -> Floats:
        """w with 0 for the entries that are rounding errors by any measure."""
        return w

    def in_double_double(self) -> "Features | None":
        """The same points, with about twice the digits in their `values`, if the kernel allows."""
        return None

    def for_many_solves(self) -> "Features":
        """The same points, with the kernel's values computed once if there is room for them."""
        return self
