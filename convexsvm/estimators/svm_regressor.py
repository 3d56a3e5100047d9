"""ε-SVR as a scikit-learn regressor."""

from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin

from convexsvm.arrays import Floats
from convexsvm.certificate.report import DEFAULT_TOL
from convexsvm.estimators.kernel_machine import Expansion, KernelMachine
from convexsvm.formulations.epsilon_svr import EpsilonSVR
from convexsvm.kernel_solutions import KernelSolution


class SVMRegressor(RegressorMixin, KernelMachine):  # type: ignore[misc]
    """Minimise ½‖w‖² + C Σ sᵢ max(0, |w·φ(xᵢ) + b − tᵢ| − ε), as scikit-learn's `SVR` does.

    `epsilon` is ε, and the other parameters are as in `SVMClassifier`.
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        epsilon: float = 0.1,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        fit_intercept: bool = True,
        subject_to: Any = None,
        plus: Any = None,
        solver: str = "fast",
        tol: float = DEFAULT_TOL,
        time_limit: float | None = None,
    ) -> None:
        self.C, self.epsilon, self.fit_intercept = C, epsilon, fit_intercept
        self.kernel, self.degree, self.gamma, self.coef0 = kernel, degree, gamma, coef0
        self.subject_to, self.plus = subject_to, plus
        self.solver, self.tol, self.time_limit = solver, tol, time_limit

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Solve and certify, or raise the error that says why that could not be done."""
        X, t, weights = self._training_data(X, y, sample_weight, numeric=True)
        self.kernel_ = self._fitted_kernel(X, weights)
        options = {"kernel": self.kernel_, "sample_weight": weights}
        solution = self._solve(
            EpsilonSVR(X, t, self.C, self.epsilon, **options, intercept=self.fit_intercept)
        )
        self._expansion = None
        if isinstance(solution, KernelSolution):
            rows, coefficients = solution.support, solution.dual_coef[None, :]
            vectors = self._support_vectors(solution.support_vectors, np.arange(len(rows)))
            self._expansion = Expansion(rows, vectors, np.array([len(rows)]), coefficients)
        self.solutions_ = (solution,)
        return self

    def predict(self, X: Any) -> Floats:
        """f(x) for each row."""
        return np.asarray(self._solutions[0].predict(self._new_points(X)))
