"""Any formulation with targets as a scikit-learn regressor."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from convexsvm.estimators.formulated import FormulationEstimator
from convexsvm.numerics.arrays import Floats, MatrixLike


class FormulationRegressor(RegressorMixin, FormulationEstimator):  # type: ignore[misc]
    """A regression's formulation as a scikit-learn regressor.

    `formulation.estimator(**parameters)` makes one.

    Parameters
    ----------
    formulation : class
        A function under `@cs.formulation("regression")`, or a class such as `HuberRegression`.
    **parameters
        The formulation's own parameters, and those of `SVMRegressor` except C and epsilon. The
        kernel's are as in `FormulationClassifier`.

    Attributes
    ----------
    kernel_ : Kernel
    coef_ : ndarray of shape (1, d)
    intercept_ : ndarray of shape (1,)
    solutions_ : tuple of one Solution
    certificate_ : Certificate

    Examples
    --------
    >>> model = cs.QuantileRegression.estimator(C=100, quantile=0.9)
    >>> model.fit([[0], [0], [1], [1]], [0, 1, 2, 3]).predict([[0], [1]]).round(6)
    array([1., 3.])
    """

    _kinds = ("regression",)

    def fit(
        self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None, **arguments: Any
    ) -> Self:
        """Solve the problem and certify the answer, or raise an error that says why that failed.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n, d)
            The training points. With a precomputed kernel, their Gram matrix of shape (n, n).
        y : array-like of shape (n,)
            The targets tᵢ.
        sample_weight : array-like of shape (n,), optional
            The weight sᵢ ≥ 0 of each row.
        **arguments
            Further arguments of the formulation, such as an array with an entry for each row.

        Returns
        -------
        self
        """
        own = self._own_arguments(arguments)
        points, t, weights = self._training_data(X, y, sample_weight, numeric=True)
        self.kernel_ = self._fitted_kernel(points, weights)
        self._keep(self._solution(points, t, weights, own))
        return self

    def predict(self, X: MatrixLike) -> Floats:
        """f(x) = w·φ(x) + b at each point.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (m, d)
            The points, or with a precomputed kernel their kernel values against the training rows.

        Returns
        -------
        ndarray of shape (m,)
        """
        return np.asarray(self._solutions[0].predict(self._new_points(X)))
