"""Least squares on basis features as a scikit-learn regressor."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from convexsvm.certificate.report import DEFAULT_TOL
from convexsvm.estimators.base import CertifiedEstimator, EditFunction
from convexsvm.features.kernels.bases import Basis, PolynomialBasis
from convexsvm.features.kernels.function_basis import BasisLike, as_basis
from convexsvm.features.kernels.placed_bases import GaussianBasis, SigmoidBasis, SplineBasis
from convexsvm.formulations.least_squares import LeastSquares
from convexsvm.numerics.arrays import Floats, Matrix, MatrixLike, dense
from convexsvm.numerics.validation import as_choice

_NAMES = ("polynomial", "gaussian", "sigmoid", "spline")


class BasisRegressor(RegressorMixin, CertifiedEstimator):  # type: ignore[misc]
    """Minimise Σ sᵢ(w·φ(xᵢ) + b − tᵢ)² + `ridge`·‖w‖², as a scikit-learn regressor.

    Parameters
    ----------
    basis : Basis, callable, str or None, default=None
        The functions φ. None is the inputs themselves. "polynomial" is all monomials up to the
        `degree`. "gaussian", "sigmoid" and "spline" spread their centres or knots evenly over
        the range of the training rows.
    count : int, default=5
        The number of centres or knots along each input.
    degree : int, default=3
        The degree of "polynomial" and "spline".
    width : float or array-like of shape (d,), optional
        The width of the "gaussian" and "sigmoid" functions. The default is their spacing.
    ridge : float, default=0.0
        The penalty on ‖w‖².
    fit_intercept : bool, default=True
        Whether to fit the intercept b. If False, b is 0.
    subject_to : callable, optional
        More constraints on the primal, as a function of its variables, such as
        `lambda v: v["w"] >= 0`. See `Program.subject_to`.
    plus : callable, optional
        A convex term to add to the objective, given in the same way. See `Program.plus`.
    solver : str, default="fast"
        As in `Problem.solve`.
    tol : float, default=1e-9
        How close to optimal the answer must be, as a relative gap between the primal and the dual
        objective.
    time_limit : float, optional
        The time limit for the solve, in seconds.

    Attributes
    ----------
    basis_ : Basis
        The basis of the fit.
    coef_ : ndarray of shape (n_functions,)
    intercept_ : float
    solutions_ : tuple of one Solution
    certificate_ : Certificate

    Examples
    --------
    >>> model = cs.estimators.BasisRegressor("polynomial", degree=2)
    >>> model = model.fit([[0], [1], [2], [3]], [1, 4, 9, 16])
    >>> model.coef_.round(6), round(model.intercept_, 6)
    (array([2., 1.]), 1.0)
    >>> model.predict([[4]]).round(6)
    array([25.])
    """

    def __init__(
        self,
        basis: BasisLike | str = None,
        *,
        count: int = 5,
        degree: int = 3,
        width: ArrayLike | None = None,
        ridge: float = 0.0,
        fit_intercept: bool = True,
        subject_to: EditFunction | None = None,
        plus: EditFunction | None = None,
        solver: str = "fast",
        tol: float = DEFAULT_TOL,
        time_limit: float | None = None,
    ) -> None:
        self.basis = basis
        self.count = count
        self.degree = degree
        self.width = width
        self.ridge = ridge
        self.fit_intercept = fit_intercept
        self.subject_to = subject_to
        self.plus = plus
        self.solver = solver
        self.tol = tol
        self.time_limit = time_limit

    def fit(self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Solve the problem and certify the answer, or raise an error that says why that failed.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n, d)
            The training points.
        y : array-like of shape (n,)
            The targets tᵢ.
        sample_weight : array-like of shape (n,), optional
            The weight sᵢ ≥ 0 of each row.

        Returns
        -------
        self
        """
        points, t, weights = self._training_data(X, y, sample_weight, numeric=True)
        self.basis_ = self._fitted_basis(points, weights)
        problem = LeastSquares(
            points,
            t,
            basis=self.basis_,
            ridge=self.ridge,
            sample_weight=weights,
            intercept=self.fit_intercept,
        )
        self.solutions_ = (self._solve(problem),)
        return self

    def predict(self, X: MatrixLike) -> Floats:
        """f(x) = w·φ(x) + b at each point.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (m, d)
            The points.

        Returns
        -------
        ndarray of shape (m,)
        """
        return np.asarray(self._solutions[0].predict(self._new_points(X)))

    @property
    def coef_(self) -> Floats:
        """The weights w, with an entry for each function of `basis_`."""
        return np.asarray(self._solutions[0].w)

    @property
    def intercept_(self) -> float:
        """The intercept b."""
        return float(self._solutions[0].b)

    def _fitted_basis(self, X: Matrix, weights: Floats | None) -> Basis:
        """The basis as given, or the named one over the rows whose weight is not 0."""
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
