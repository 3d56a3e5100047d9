import numpy as np
import pytest

import convexsvm as cs
from convexsvm import analytic
from tests.support import blobs, each_statement

PAIR = [[1.0, 2.0], [2.0, 0.5]], ["yes", "no"]
CORNERS = [[-1, -1], [-1, 1], [1, -1], [1, 1]], [-1, 1, 1, -1]
KERNELS = [cs.Linear(), cs.Polynomial(3), cs.RBF(0.7), cs.RBF(0.01), cs.Laplacian(1) + cs.Linear()]


@each_statement
@pytest.mark.parametrize("C", [1e-3, 0.5, np.inf])
@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_two_points(kernel, C, state):
    exact = analytic.two_points(*PAIR, C, kernel=kernel)
    assert exact.alpha == pytest.approx(min(2 / kernel.distance(PAIR[0])[0, 1] ** 2, C))
    assert exact.check(state(cs.SoftMargin(*PAIR, C, kernel=kernel)).solve(), tol=1e-12)


def test_two_points_by_hand():
    exact = analytic.two_points([-1, 1], [-1, 1], 0.25)
    assert (exact.w[0], exact.objective, exact.b, exact.b_interval) == (0.5, 0.375, 0, (-0.5, 0.5))


@pytest.mark.parametrize(
    ("x", "y", "threshold"),
    [([1, 2, 6, 9], [0, 0, 1, 1], 4), ([9, 2, 2, 7], ["a", "b", "b", "a"], 4.5)],
)
def test_midpoint_threshold(x, y, threshold):
    exact = analytic.midpoint_threshold(x, y)
    assert exact.threshold == threshold
    assert exact.check(cs.HardMargin(x, y).solve(), tol=1e-12)


@each_statement
@pytest.mark.parametrize("C", [0.05, np.inf])
def test_xor(C, state):
    solution = state(cs.SoftMargin(*CORNERS, C, kernel=cs.Polynomial(2))).solve()
    assert analytic.xor(C).check(solution, tol=1e-12)


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_small_c_limit(kernel):
    X, y = blobs()
    solution = cs.SoftMargin(X, y, 1e-5, kernel=kernel).solve()
    assert analytic.small_c_limit(X, y, 1e-5, kernel=kernel).check(solution, tol=1e-11)


def test_small_c_gives_the_difference_of_the_means():
    X, y = blobs()
    difference = X[y > 0].mean(axis=0) - X[y < 0].mean(axis=0)
    assert analytic.small_c_limit(X, y, 1e-3).w == pytest.approx(1e-3 * 20 * difference)


@pytest.mark.parametrize("C", [0.3, 1, 1.2, np.inf])
@pytest.mark.parametrize("y", [[0, 1, 1, 1, 0, 1, 1], [0, 0, 0, 1], [0, 1, 0, 1]])
def test_identity_gram(y, C):
    exact = analytic.identity_gram(y, C)
    assert exact.check(cs.SoftMargin(np.eye(len(y)), y, C, kernel=cs.Precomputed()).solve())
    assert exact.check(cs.SoftMargin(range(len(y)), y, C, kernel=cs.RBF(1e3)).solve())


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_identities(kernel):
    X, y = blobs(gap=2.5)
    hard = cs.HardMargin(X, y, kernel=kernel).solve()
    assert hard.alpha.sum() == pytest.approx(hard.margin**-2)
    assert analytic.check_alpha_sum(hard, tol=1e-11)
    assert analytic.check_hull_distance(hard, X, y, tol=1e-11)

    soft = cs.SoftMargin(X, y, hard.alpha.max() / 20, kernel=kernel).solve()
    assert analytic.check_alpha_sum(soft, tol=1e-11)
    assert not analytic.check_hull_distance(soft, X, y)

    early = cs.HardMargin(X, y, kernel=kernel).dual().solve(raw=True, max_iter=1)
    assert not analytic.check_alpha_sum(early)
    assert not analytic.check_hull_distance(early, X, y)


def test_a_check_fails_on_another_problems_solution():
    check = analytic.two_points(*PAIR, 0.1).check(cs.SoftMargin(*PAIR, 0.1001).solve())
    assert not check
    assert check.errors["alpha"] == pytest.approx(1e-3)
    assert "DISAGREES" in repr(check)
    assert not analytic.xor().check(cs.HardMargin(*PAIR).solve())
    x, t = [0, 1, 2, 4], [1, 3, 2, 7]
    assert not analytic.ridge(x, t, 0.01).check(cs.LeastSquares(x, t).solve())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: analytic.two_points(*CORNERS), "exactly two"),
        (lambda: analytic.two_points([1, 1], [0, 1]), "coincide"),
        (lambda: analytic.midpoint_threshold([1, 2, 3], [0, 1, 0]), "No threshold"),
        (lambda: analytic.midpoint_threshold(*PAIR), "exactly one"),
        (lambda: analytic.small_c_limit([1, 2, 3], [0, 1, 0], 1e-3), "unequal"),
        (lambda: analytic.small_c_limit([-1, 1], [0, 1], 0.6), "only up to 0.5"),
        (lambda: analytic.least_squares([1e200, 2e200], [0, 1]), "Rescale"),
    ],
)
def test_a_formula_is_refused_where_it_does_not_apply(call, message):
    with pytest.raises(cs.InputError, match=message):
        call()


def test_an_unsolved_problem_cannot_be_checked():
    with pytest.raises(cs.InputError, match="solve"):
        analytic.xor().check(cs.HardMargin(*CORNERS))


def test_a_slope_of_zero_agrees_with_its_rounding():
    data = [0.1, 0.2, 0.3], [1, 0, 1]
    assert analytic.least_squares(*data).check(cs.LeastSquares(*data).solve())


def test_rows_of_weight_zero_are_in_no_hull():
    x, y, weights = [9, 0, 1, 3, 4], [0, 0, 0, 1, 1], [0, 1, 1, 1, 1]
    solution = cs.SoftMargin(x, y, np.inf, sample_weight=weights).solve()
    assert analytic.check_hull_distance(solution, x, y, sample_weight=weights)
