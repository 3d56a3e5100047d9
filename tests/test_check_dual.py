"""Duals as students derive them."""

import cvxpy as cp
import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer

import convexsvm as cs
from tests.support import blobs

X, Y = blobs(30)
X = X + 1
PROBLEM = cs.SoftMargin(X, Y, 2)


def derived(half=0.5, cap=2, balance=True, signs=True, minimise=False, data=(X, Y)):
    X, y = data
    alpha = cp.Variable(len(y))
    rows = X * y[:, None] if signs else X
    gain = cp.sum(alpha) - half * cp.quad_form(alpha, cp.psd_wrap(rows @ rows.T))
    constraints = [alpha >= 0] + [alpha <= cap] * bool(cap) + [y @ alpha == 0] * balance
    return cp.Problem(cp.Minimize(-gain) if minimise else cp.Maximize(gain), constraints)


@pytest.mark.parametrize("minimise", [False, True])
def test_a_right_dual(minimise):
    dual = derived(minimise=minimise)
    check = PROBLEM.check_dual(dual)
    assert check
    assert check.value == pytest.approx(PROBLEM.solve().objective)
    assert dual.value is None
    assert dual.variables()[0].value is None


@pytest.mark.parametrize(
    ("slip", "words"),
    [
        ({"half": 1}, "lacks its ½"),
        ({"cap": 2 / 30}, "factor of n in C"),
        ({"cap": 1}, r"constraints[1] excludes the optimal α"),
        ({"cap": None}, "unbounded"),
        ({"balance": False}, "equality constraint"),
        ({"signs": False}, "At the optimal α its objective is"),
    ],
)
def test_a_wrong_dual(slip, words):
    check = PROBLEM.check_dual(derived(**slip))
    assert not check
    assert "WRONG" in str(check)
    assert words in str(check)


def test_a_solver_that_falls_short_does_not_condemn_a_right_dual():
    X, y = load_breast_cancer(return_X_y=True)
    data = X[::6] * 10, 2.0 * y[::6] - 1
    assert cs.SoftMargin(*data, 100).check_dual(derived(cap=100, data=data))


def test_a_dual_in_other_variables():
    beta, w = cp.Variable(30), cp.Variable(2)
    box = [cp.multiply(Y, beta) >= 0, cp.multiply(Y, beta) <= 2]
    gain = cp.Maximize(Y @ beta - cp.sum_squares(w) / 2)
    assert PROBLEM.check_dual(cp.Problem(gain, [*box, w == X.T @ beta, cp.sum(beta) == 0]))
    assert not PROBLEM.check_dual(cp.Problem(gain, [*box, w == X.T @ beta]))


def test_the_dual_of_least_squares():
    problem, nu = cs.LeastSquares(X, Y), cp.Variable(30)
    gain = cp.Maximize(2 * Y @ nu - cp.sum_squares(nu))
    assert problem.check_dual(cp.Problem(gain, [X.T @ nu == 0, cp.sum(nu) == 0]))
    assert not problem.check_dual(cp.Problem(gain, [X.T @ nu == 0]))


def test_what_is_no_dual():
    assert "as a primal does" in str(PROBLEM.check_dual(PROBLEM.primal().cvxpy))
    with pytest.raises(cs.InputError, match="sign of its quadratic term"):
        PROBLEM.check_dual(derived(half=-0.5))
    with pytest.raises(cs.InputError, match=r"cvxpy\.Problem"):
        PROBLEM.check_dual(np.ones(30))
