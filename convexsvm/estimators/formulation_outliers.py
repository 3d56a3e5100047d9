"""Any formulation without labels as a scikit-learn outlier detector."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OutlierMixin
from sklearn.utils.validation import check_is_fitted

from convexsvm.estimators.formulated import FormulationEstimator
from convexsvm.numerics.arrays import Floats, Indices, MatrixLike


class FormulationOutlierDetector(OutlierMixin, FormulationEstimator):  # type: ignore[misc]
    """A formulation without labels as a scikit-learn outlier detector.

    `formulation.estimator(**parameters)` makes one.

    Parameters
    ----------
    formulation : class
        A function under `@cs.formulation("unlabelled")`, or a class such as `OneClass` or `SVDD`.
    **parameters
        The formulation's own parameters, and the others of `FormulationRegressor`.

    Attributes
    ----------
    kernel_ : Kernel
    solutions_ : tuple of one Solution
    certificate_ : Certificate

    Examples
    --------
    >>> model = cs.OneClass.estimator(nu=0.2, kernel="rbf", gamma=0.1).fit([[0], [1], [2], [3]])
    >>> model.predict([[1.5], [9]])
    array([ 1, -1])
    """

    _kinds = ("unlabelled",)
    solutions_: tuple[Any, ...]  # with a decision_function and a threshold

    def fit(
        self,
        X: MatrixLike,
        y: None = None,
        sample_weight: ArrayLike | None = None,
        **arguments: Any,
    ) -> Self:
        """Solve the problem and certify the answer, or raise an error that says why that failed.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n, d)
            The training points. With a precomputed kernel, their Gram matrix of shape (n, n).
        y : None
            Not used.
        sample_weight : array-like of shape (n,), optional
            The weight sᵢ ≥ 0 of each row.
        **arguments
            Further arguments of the formulation, such as an array with an entry for each row.

        Returns
        -------
        self
        """
        own = self._own_arguments(arguments)
        points, _, weights = self._training_data(X, None, sample_weight, numeric=True)
        self.kernel_ = self._fitted_kernel(points, weights)
        self._keep(self._solution(points, None, weights, own))
        return self

    @property
    def offset_(self) -> float:
        """The least score of an inlier. It is 0, apart from an allowance for rounding."""
        check_is_fitted(self)
        return float(self.solutions_[0].threshold)

    def score_samples(self, X: MatrixLike) -> Floats:
        """f at each point. The lower it is, the more unusual is the point.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (m, d)
            The points, or with a precomputed kernel their kernel values against the training rows.

        Returns
        -------
        ndarray of shape (m,)
        """
        points = self._new_points(X)
        return np.asarray(self.solutions_[0].decision_function(points))

    def decision_function(self, X: MatrixLike) -> Floats:
        """`score_samples` minus `offset_`, which is negative at an outlier.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (m, d)
            As in `score_samples`.

        Returns
        -------
        ndarray of shape (m,)
        """
        return self.score_samples(X) - self.offset_

    def predict(self, X: MatrixLike) -> Indices:
        """1 at a point that is inside or on the boundary, and −1 at an outlier.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (m, d)
            As in `score_samples`.

        Returns
        -------
        ndarray of shape (m,)
        """
        return np.where(self.decision_function(X) < 0, -1, 1)
