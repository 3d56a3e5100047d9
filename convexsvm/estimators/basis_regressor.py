"""Least squares on basis features as a scikit-learn regressor."""

from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin

from convexsvm.arrays import Floats, Matrix, dense
from convexsvm.certificate.report import DEFAULT_TOL
from convexsvm.data import as_choice
from convexsvm.estimators.base import CertifiedEstimator
from convexsvm.formulations.least_squares import LeastSquares
from convexsvm.kernels.bases import (
    Basis,
    GaussianBasis,
    PolynomialBasis,
    SigmoidBasis,
    SplineBasis,
    as_basis,
)

_NAMES = ("polynomial", "gaussian", "sigmoid", "spline")


class BasisRegressor(RegressorMixin, CertifiedEstimator):  # type: ignore[misc]
    """Minimise Σ sᵢ(w·φ(xᵢ) + b − tᵢ)² + `ridge`·‖w‖².

    `basis` is None for the inputs themselves, any `Basis`, or a name. "polynomial" has the
    `degree`. "gaussian" and "sigmoid" spread `count` centres along each input, over the range of
    the training rows, as wide as `width` or else as their spacing. "spline" spreads `count` knots,
    and has the `degree`. `basis_` is the result. The other parameters are as in `SVMClassifier`.
    """

    def __init__(
        self,
        basis: Any = None,
        *,
        count: int = 5,
        degree: int = 3,
        width: Any = None,
        ridge: float = 0.0,
        fit_intercept: bool = True,
        subject_to: Any = None,
        plus: Any = None,
        solver: str = "fast",
        tol: float = DEFAULT_TOL,
        time_limit: float | None = None,
    ) -> None:
        self.basis, self.count, self.degree, self.width = basis, count, degree, width
        self.ridge, self.fit_intercept = ridge, fit_intercept
        self.subject_to, self.plus = subject_to, plus
        self.solver, self.tol, self.time_limit = solver, tol, time_limit

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Solve and certify, or raise the error that says why that could not be done."""
        X, t, weights = self._training_data(X, y, sample_weight, numeric=True)
        self.basis_ = self._fitted_basis(X, weights)
        options: dict[str, Any] = {"sample_weight": weights, "intercept": self.fit_intercept}
        problem = LeastSquares(X, t, basis=self.basis_, ridge=self.ridge, **options)
        self.solutions_ = (self._solve(problem),)
        return self

    def predict(self, X: Any) -> Floats:
        """f(x) for each row."""
        return np.asarray(self._solutions[0].predict(self._new_points(X)))

    @property
    def coef_(self) -> Floats:
        """w, with an entry for each function of `basis_`."""
        return np.asarray(self._solutions[0].w)

    @property
    def intercept_(self) -> float:
        """b."""
        return float(self._solutions[0].b)

    def _fitted_basis(self, X: Matrix, weights: Floats | None) -> Basis:
        if not isinstance(self.basis, str):
            self._refuse_unused("basis", "count", "degree", "width")
            return as_basis(self.basis)
        if as_choice(self.basis, "basis", _NAMES) == "polynomial":
            return PolynomialBasis(self.degree)
        counted = X if weights is None else X[np.flatnonzero(weights)]
        low, high = (dense(end).ravel() for end in (counted.min(axis=0), counted.max(axis=0)))
        high = np.where(high > low, high, low + 1 + np.abs(low))  # any range suits a constant input
        if self.basis == "spline":
            return SplineBasis.evenly_spaced(low, high, self.count, self.degree)
        kind = GaussianBasis if self.basis == "gaussian" else SigmoidBasis
        return kind.evenly_spaced(low, high, self.count, self.width)
