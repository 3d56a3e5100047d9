"""ε-SVR as a scikit-learn regressor."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from convexsvm.certificate.report import DEFAULT_TOL
from convexsvm.estimators.base import EditFunction
from convexsvm.estimators.kernel_machine import KernelLike, KernelMachine
from convexsvm.formulations.epsilon_svr import EpsilonSVR
from convexsvm.numerics.arrays import Floats, MatrixLike


class SVMRegressor(RegressorMixin, KernelMachine):  # type: ignore[misc]
    """Minimise ½‖w‖² + C Σ sᵢ max(0, |w·φ(xᵢ) + b − tᵢ| − ε), as scikit-learn's `SVR` does.

    Parameters
    ----------
    C : float, default=1.0
        The price of an error beyond the tube.
    epsilon : float, default=0.1
        ε, the half width of the tube within which an error is free.
    kernel : str, Kernel or callable, default="rbf"
        "linear", "rbf", "poly", "sigmoid", "laplacian" or "precomputed", a kernel of this
        library, or a function of two arrays that gives their Gram matrix.
    degree : int, default=3
        The degree of "poly".
    gamma : float, "scale" or "auto", default="scale"
        γ in "rbf", "poly", "sigmoid" and "laplacian". "scale" is 1/(d·var X), and "auto" is 1/d.
    coef0 : float, default=0.0
        The constant in "poly" and "sigmoid".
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
    kernel_ : Kernel
        The kernel of the fit, with γ as a number.
    support_ : ndarray of shape (n_SV,)
    support_vectors_ : ndarray or sparse matrix of shape (n_SV, d)
    n_support_ : ndarray of shape (1,)
    dual_coef_ : ndarray of shape (1, n_SV)
    coef_ : ndarray of shape (1, d)
    intercept_ : ndarray of shape (1,)
    solutions_ : tuple of one Solution
    certificate_ : Certificate

    Examples
    --------
    The flattest line that stays within ½ of these targets has the slope ½:

    >>> model = cs.estimators.SVMRegressor(kernel="linear", epsilon=0.5)
    >>> model = model.fit([[0], [1], [2]], [0, 1, 2])
    >>> model.coef_.round(6), model.intercept_.round(6)
    (array([[0.5]]), array([0.5]))
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        epsilon: float = 0.1,
        kernel: KernelLike = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        fit_intercept: bool = True,
        subject_to: EditFunction | None = None,
        plus: EditFunction | None = None,
        solver: str = "fast",
        tol: float = DEFAULT_TOL,
        time_limit: float | None = None,
    ) -> None:
        self.C = C
        self.epsilon = epsilon
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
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
            The training points. With a precomputed kernel, their Gram matrix of shape (n, n).
        y : array-like of shape (n,)
            The targets tᵢ.
        sample_weight : array-like of shape (n,), optional
            The weight sᵢ ≥ 0 of each row.

        Returns
        -------
        self
        """
        points, t, weights = self._training_data(X, y, sample_weight, numeric=True)
        self.kernel_ = self._fitted_kernel(points, weights)
        problem = EpsilonSVR(
            points,
            t,
            self.C,
            self.epsilon,
            kernel=self.kernel_,
            sample_weight=weights,
            intercept=self.fit_intercept,
        )
        self._keep(self._solve(problem))
        return self

    def predict(self, X: MatrixLike) -> Floats:
        """f(x) = w·φ(x) + b at each point.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (m, d)
            The points. With a precomputed kernel, their kernel values against the training
            rows, of shape (m, n).

        Returns
        -------
        ndarray of shape (m,)
        """
        return np.asarray(self._solutions[0].predict(self._new_points(X)))
