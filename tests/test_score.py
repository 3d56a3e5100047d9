"""`solution.score` against scikit-learn's, and the leave-one-out bound against leaving one out."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, r2_score

import convexsvm as cs

RANDOM = np.random.default_rng(3)
X, Z = RANDOM.normal(size=(2, 14, 2))
T, WEIGHTS = X[:, 0] + RANDOM.normal(size=14) / 2, RANDOM.random(14)
NAMES = np.where(T > 0, "up", "down")


@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize(
    ("problem", "truth", "metric"),
    [
        (cs.SoftMargin(X, NAMES), pd.Series(NAMES), accuracy_score),
        (cs.Logistic(X, np.arange(14) % 3), np.arange(14) % 4, accuracy_score),
        (cs.OneClass(X, kernel=cs.RBF(1)), np.sign(T), accuracy_score),
        (cs.EpsilonSVR(X, T), T, r2_score),
        (cs.LeastSquares(X, T), T, r2_score),
        (cs.HuberRegression(X, T), T, r2_score),
    ],
)
def test_the_score_is_scikit_learns(problem, truth, metric, weights):
    solution = problem.solve()
    expected = metric(truth, solution.predict(Z), sample_weight=weights)
    assert solution.score(Z, truth, sample_weight=weights) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("y", "message"),
    [([0, 1], "label 0 at row 0"), ([1], "y has 1"), ([1, None], "no usable"), (["1", "a"], "'1'")],
)
def test_labels_that_do_not_fit_are_refused(y, message):
    with pytest.raises(cs.InputError, match=message):
        cs.HardMargin([0, 2], [-1, 1]).solve().score([0, 2], y)


@pytest.mark.parametrize(
    "make",
    [
        lambda X, y: cs.SoftMargin(X, y, 3),
        lambda X, y: cs.SoftMargin(X, y, 0.01),
        lambda X, y: cs.HardMargin(X, y, kernel=cs.RBF(0.5)),
        lambda X, y: cs.SquaredHinge(X, y, 5, intercept=False),
    ],
)
def test_the_bound_holds_against_leaving_each_row_out(make):
    solution, rows = make(X, NAMES).solve("SMO"), np.arange(len(X))
    wrong = [
        i
        for i in rows
        if make(X[rows != i], NAMES[rows != i]).solve("SMO").predict(X[[i]]) != NAMES[i]
    ]
    assert set(wrong) <= set(solution.support)
    assert 0 < len(wrong) / len(X) <= solution.leave_one_out_bound == len(solution.support) / len(X)


def test_a_row_of_weight_0_is_not_counted():
    problem = cs.SoftMargin([0, 1, 3, 4, 9], [0, 0, 1, 1, 0], sample_weight=[1, 1, 1, 1, 0])
    assert problem.solve().leave_one_out_bound == 2 / 4


def test_a_row_that_alone_fixes_b_is_counted():
    """Without either positive row b is 0, which predicts the negative class."""
    assert cs.SoftMargin([0, 0], [1, 0]).solve().predict([0]) == [0]
    solution = cs.SoftMargin([0, 0, 0], [1, 1, 0]).solve()
    assert (len(solution.support), solution.leave_one_out_bound) == (2, 1)


@pytest.mark.parametrize("problem", [cs.L1SVM(X, NAMES), cs.NuSVM(X, NAMES, 0.8), cs.NuSVR(X, T)])
def test_there_is_none_where_the_argument_fails(problem):
    assert problem.solve().leave_one_out_bound is None


@pytest.mark.parametrize(
    "problem", [cs.SoftMargin([0, 1, 2, 4, 7], [0, 1, 0, 1, 1]), cs.Lasso([0, 1, 3], [1, 0, 1])]
)
def test_an_exact_solution_has_the_same_figures(problem):
    exact, solution = problem.solve_exact(), problem.solve()
    assert exact.score([0, 5], [0, 1]) == pytest.approx(solution.score([0, 5], [0, 1]))
    assert exact.leave_one_out_bound == pytest.approx(solution.leave_one_out_bound)
    assert ("w = 0" in str(exact)) == (not exact.w.any()) == isinstance(problem, cs.Lasso)
