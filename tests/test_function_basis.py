"""`basis=` as a plain function gives what its features give as X, and misreads no function."""

import pickle

import cvxpy as cp
import numpy as np
import pytest
from scipy.interpolate import interp1d
from sklearn.base import clone

import convexsvm as cs
from convexsvm import analytic
from convexsvm.estimators import BasisRegressor

X, Z = np.random.default_rng(0).uniform(2, 5, (2, 12, 2))
T = np.log(X[:, 0]) + X[:, 0] * X[:, 1]


def features(points):
    return np.column_stack([np.log(points[:, 0]), points[:, 0] * points[:, 1]])


@cs.formulation("regression")
def ridge(m):
    return m.minimize(cp.sum_squares(m.w) + cp.sum_squares(m.t - m.f))


@pytest.mark.parametrize("kind", [cs.LeastSquares, cs.Lasso, cs.ElasticNet, ridge])
def test_a_problem_takes_a_function(kind):
    solution = pickle.loads(pickle.dumps(kind(X, T, basis=features).solve()))
    assert solution.predict(Z) == pytest.approx(kind(features(X), T).solve().predict(features(Z)))
    assert solution.predict(Z[:1]) == pytest.approx(solution.predict(Z)[:1])
    assert solution.feature_names == ["φ1", "φ2"]


def test_estimators_and_closed_forms_take_one():
    expected = features(Z).sum(axis=1)
    assert clone(BasisRegressor(features)).fit(X, T).predict(Z) == pytest.approx(expected)
    lasso = cs.Lasso.estimator(basis=features, penalty=1e-9)
    assert clone(lasso).fit(X, T).predict(Z) == pytest.approx(expected)
    assert analytic.least_squares(X, T, basis=features).w == pytest.approx([1, 1])


def test_a_function_of_one_point_and_one_of_one_feature():
    by_row = cs.FunctionBasis(lambda x: [np.log(x[0]), x[0] * x[1]], by_row=True)
    assert cs.LeastSquares(X, T, basis=by_row).solve().w == pytest.approx([1, 1])
    assert cs.LeastSquares(X, X[:, 1], basis=lambda X: 2 * X[:, 1]).solve().w == pytest.approx(
        [0.5]
    )


@pytest.mark.parametrize("kind", [cs.LeastSquares, cs.Lasso])
def test_it_is_called_only_on_the_data(kind):
    assert kind(X, T, basis=interp1d([2, 5], [0, 1])).solve().certificate.optimal


@pytest.mark.parametrize("rows", [2, 12])
@pytest.mark.parametrize(
    "function",
    [
        lambda x: [x[0], x[0] * x[1]],
        lambda x: x / np.linalg.norm(x),
        lambda x: np.r_[x, x**2],
        lambda X: X - X.mean(axis=0),
        lambda X: X.T,
        lambda X: X.sum(axis=0),
        lambda X: [X, X**2],
        lambda X: None,
        lambda X: np.log(X - 9),
        lambda X, Z: X @ Z.T,
    ],
)
def test_a_function_that_does_not_give_each_row_its_features_is_refused(function, rows):
    with pytest.raises(cs.InputError, match="FunctionBasis"):
        cs.LeastSquares(X[:rows], T[:rows], basis=function).solve()
