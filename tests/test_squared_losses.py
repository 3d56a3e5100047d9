"""The quick ways for large problems with squared losses, against scikit-learn."""

import numpy as np
import pytest
from scipy import sparse
from sklearn import linear_model

import convexsvm as cs


def data(correlation, columns=150):
    random = np.random.default_rng(0)
    X = (1 - correlation) * random.normal(size=(700, columns))
    X += correlation * random.normal(size=(700, 1))
    X *= random.random((700, 1 if correlation else columns)) < 0.4
    X[:, 0], X[:, 1] = 0, 3
    t = X[:, 2:12] @ random.normal(size=10) + 0.1 * random.normal(size=700)
    return X, t, random.integers(0, 3, 700)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("correlation", [0, 0.9])
def test_the_lasso_is_scikit_learns(correlation, container, intercept):
    X, t, weights = data(correlation)
    problem = cs.Lasso(container(X), t, 1.0, sample_weight=weights, intercept=intercept)
    fit = problem.solve("SMO")
    exact = {"tol": 1e-13, "max_iter": 100_000, "precompute": True}
    peer = linear_model.Lasso(0.5 / weights.sum(), fit_intercept=intercept, **exact)
    peer.fit(X, t, sample_weight=weights)
    assert fit.w == pytest.approx(peer.coef_, abs=1e-7)
    assert np.array_equal(fit.w == 0, peer.coef_ == 0)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(("correlation", "scale"), [(0, 1), (0.9, 1), (1 - 1e-5, 1e3)])
def test_linear_kernel_ridge_is_ridge_regression(correlation, scale, intercept):
    X, t, weights = data(correlation, columns=20)
    arguments = {"ridge": 0.5, "sample_weight": weights + 1, "intercept": intercept}
    fit = cs.KernelRidge(scale * X, t, **arguments).solve()
    peer = linear_model.Ridge(0.5, fit_intercept=intercept, solver="svd")
    peer.fit(scale * X, t, sample_weight=weights + 1)
    assert fit.w == pytest.approx(peer.coef_, abs=1e-8 * np.abs(peer.coef_).max())
    assert fit.predict(scale * X) == pytest.approx(peer.predict(scale * X), abs=1e-8)
