"""A least-squares problem as arrays and terms. Its design can be built in any numbers."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from convexsvm.duality.terms.squares import Ridge, SquaredLoss
from convexsvm.features.design.orthonormal import Design
from convexsvm.features.design.precise import PreciseDesign
from convexsvm.features.kernels.bases import Basis, PolynomialBasis
from convexsvm.features.kernels.function_basis import as_basis
from convexsvm.numerics.arrays import (
    Floats,
    Matrix,
    MatrixLike,
    Numbers,
    dense,
    frozen,
    rounded_columns,
    row_keys,
)
from convexsvm.numerics.limits import PRECISE_ENTRIES, PRECISE_FUNCTIONS
from convexsvm.numerics.number_systems import (
    Exactness,
    NumberSystem,
    rising_precision,
)
from convexsvm.numerics.validation import (
    as_given,
    as_positive,
    as_vector,
    as_weights,
    has_lost_digits,
)

_DIVIDING_FUNCTIONS = 50  # whose fit takes some seconds in rationals
PRECISE_FIT_LIMITS = (
    f"{PRECISE_ENTRIES:,} entries in the design and {PRECISE_FUNCTIONS:,} basis functions"
)


@dataclass(frozen=True, eq=False)
class LeastSquaresModel:
    """Minimise the `loss_term` Σ sᵢ(w·φ(xᵢ) + b − tᵢ)² plus the `penalty` λ‖w‖².

    Attributes
    ----------
    X, t, weights : arrays of shape (n, d), (n,) and (n,)
        The inputs, the targets and the sᵢ, as floats.
    given : tuple of arrays
        The same three, with any digits that their floats have lost.
    basis : Basis
        The functions φ.
    ridge : float
        λ.
    intercept : bool
        Whether b is free. Otherwise it is 0.
    """

    X: Matrix
    t: Floats
    weights: Floats
    given: tuple[Matrix, Numbers, Numbers]
    basis: Basis
    ridge: float
    intercept: bool

    @classmethod
    def read(
        cls,
        X: Matrix,
        given_X: Matrix,
        t: MatrixLike,
        weights: ArrayLike | None,
        basis: object,
        ridge: float,
        intercept: bool,
    ) -> "LeastSquaresModel":
        """From a user's arguments, which are checked. X has been checked already."""
        targets, shares = as_vector(t, "t", X.shape[0]), as_weights(weights, X.shape[0])
        basis = as_basis(basis)
        basis.meet(X)
        given = given_X, as_given(t, targets), as_given(weights, shares)
        ridge = as_positive(ridge, "ridge", zero=True)
        return cls(X, targets, shares, given, basis, ridge, intercept)

    @property
    def loss_term(self) -> SquaredLoss:
        return SquaredLoss(self.weights)

    @property
    def penalty(self) -> Ridge:
        return Ridge(self.ridge)

    @cached_property
    def features(self) -> Floats:
        return frozen(self.basis.design(self.X))

    @property
    def functions(self) -> int:
        """The number of basis functions, which is that of the design's columns."""
        return self.basis.dimension(self.X.shape[1])

    @property
    def entries(self) -> int:
        return self.functions * len(self.t)

    @property
    def is_linear(self) -> bool:
        return self.basis == PolynomialBasis(1)

    @property
    def fits_precisely(self) -> bool:
        """Whether the design is small enough for balls or rationals."""
        entries = len(self.t) * max(self.functions, self.X.shape[1])
        return self.functions <= PRECISE_FUNCTIONS and entries <= PRECISE_ENTRIES

    @property
    def has_more_digits(self) -> bool:
        """Whether the basis can be evaluated beyond float64, in a reasonable time."""
        if self.basis.divides and self.functions > _DIVIDING_FUNCTIONS:
            return False
        return self.basis.exactness > Exactness.FLOATS and self.fits_precisely

    def rmse(self, residual: Floats) -> float:
        return float(np.sqrt(np.average(residual**2, weights=self.weights)))

    @cached_property
    def input_exceeds_float64(self) -> bool:
        """Whether a float64 certificate would be for other data, and a true one can be had."""
        pairs = zip(self.given, (self.X, self.t), strict=False)
        return self.has_more_digits and any(has_lost_digits(*pair) for pair in pairs)

    @cached_property
    def has_unused_digits(self) -> bool:
        """Whether the floats differ at all from what was given, which more bits could use."""
        pairs = zip(self.given, (self.X, self.t), strict=False)
        differ = any(rounded_columns(given, held).any() for given, held in pairs)
        return self.has_more_digits and differ

    def design(self, *, last_resort: bool = False, for_one_fit: bool = False) -> Design:
        """The design in floats. A `last_resort` takes a drop in singular values for dependence."""
        # Rounded features are allowed for only where more digits can be had if that matters.
        rounding = self.basis.rounding(self.features)
        is_flattened = self.basis.exactness == Exactness.BALLS and self._has_flattened_function()
        rounded = rounding > 0 and (self.has_more_digits or is_flattened)
        return Design(
            self.features,
            self.t,
            self.weights,
            self.ridge,
            intercept=self.intercept,
            remainders=self.basis.remainders(self.X),
            rounding=rounding if rounded else 0.0,
            trusts_drop=last_resort or not (is_flattened or (rounded and self.basis.saturates)),
            for_one_fit=for_one_fit,
        )

    def _has_flattened_function(self) -> bool:
        """Whether one is constant in floats though the inputs vary, as cos x is near 0."""
        first = self.features[0]
        suspects = np.flatnonzero((self.features[-1] == first) & (first != 0))
        is_constant = (self.features[:, suspects] == first[suspects]).all(axis=0)
        return bool(is_constant.any() and np.ptp(dense(self.X), axis=0).all())

    def precise_design(self, numbers: NumberSystem) -> PreciseDesign:
        """The design in balls or rationals, from the data as they were given."""
        X, t, weights = self.given
        counted = np.flatnonzero(self.weights)
        distinct = np.array([*dict(zip(row_keys(X[counted]), counted, strict=True)).values()])
        with numbers.active():
            if self.basis.exactness == Exactness.FLOATS:
                features = numbers.array(self.features)
            else:
                features = self.basis.evaluate(numbers.array(dense(X)))
            arrays = features, numbers.array(t), numbers.array(weights)
            return PreciseDesign(arrays, self.ridge, self.intercept, distinct, numbers)

    def number_systems(self) -> Iterator[NumberSystem]:
        """In rising order of cost. Only rationals can prove that columns are dependent."""
        is_rational = self.basis.exactness != Exactness.BALLS
        return rising_precision(512, factor=4, ends_in_rationals=is_rational)
