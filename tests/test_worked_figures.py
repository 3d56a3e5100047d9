"""The figures of the worked examples, and those published for public data."""

from math import factorial

import numpy as np
import pytest
from sklearn.datasets import load_iris

import convexsvm as cs
from tests.support import (
    assert_in_both_hulls,
    each_statement,
    heights,
    reference,
    reference_libsvm,
)

FOUR_GAUSSIANS = cs.GaussianBasis.evenly_spaced(5, 30, 4)


def test_height_against_age():
    fit = cs.LeastSquares(*heights(25), basis=FOUR_GAUSSIANS).solve()
    assert fit.w.round(3).tolist() == [29.386, 75.661, 2.863, 98.277]
    assert (round(fit.b, 3), round(fit.rmse, 5)) == (54.881, 3.97827)
    assert round(cs.LeastSquares(*heights(25)).solve().rmse, 5) == 7.00087
    assert round(cs.LeastSquares(*heights(24), basis=FOUR_GAUSSIANS).solve().rmse, 5) == 3.94481
    assert round(cs.LeastSquares(*heights(24)).solve().rmse, 5) == 6.86451


@pytest.mark.parametrize("solver", ["CLARABEL", "OSQP", "SCS", "HIGHS"])
def test_fourteen_gaussians_by_both_routes(solver):
    problem = cs.LeastSquares(*heights(24), basis=cs.GaussianBasis.evenly_spaced(5, 30, 14))
    fit = problem.primal().solve(solver)
    assert (fit.solver, fit.analytic.solver) == (solver, "analytic")
    assert round(fit.rmse, 3) == round(fit.analytic.rmse, 3) == 2.008
    assert fit.difference < 1e-6


def test_fourteen_gaussians_defeat_an_unaided_solver():
    problem = cs.LeastSquares(*heights(24), basis=cs.GaussianBasis.evenly_spaced(5, 30, 14))
    fit = problem.primal().solve("OSQP", raw=True)
    assert (fit.provenance.status, fit.certificate.verdict) == ("optimal", "suboptimal")
    assert fit.certificate.lower == pytest.approx(fit.analytic.objective, rel=1e-5)


def test_mouse_weights():
    def threshold(problem):
        solution = problem.solve()
        return -solution.b / solution.w[0]

    grams, obese = [14, 16, 17, 19, 20, 30, 31, 33, 35, 36], [False] * 5 + [True] * 5
    assert threshold(cs.HardMargin(grams, obese)) == pytest.approx(25)
    assert threshold(cs.HardMargin([*grams, 29], [*obese, False])) == pytest.approx(29.5)
    soft = cs.SoftMargin([*grams, 29], [*obese, False], C=0.05)
    assert threshold(soft) == pytest.approx(25.5)
    assert soft.solve().predict([*grams, 29]).tolist() == [*obese, True]


def test_drug_dosage():
    dose = np.array([1.0, 2, 3, 5, 8, 9, 10, 12, 16, 17, 19])
    cured = (dose > 7) & (dose < 13)
    with pytest.raises(cs.NotSeparableError) as caught:
        cs.HardMargin(dose, cured).solve()
    assert_in_both_hulls(caught.value.weights, dose, cured)
    assert 8 <= caught.value.point[0] <= 12

    lifted = np.column_stack([dose, dose**2])
    by_hand = cs.HardMargin(lifted, cured).solve()
    assert (by_hand.predict(lifted) == cured).all()
    for kernel in (cs.RBF(0.1), cs.Polynomial(2, coef0=0.5)):
        solution = cs.HardMargin(dose, cured, kernel=kernel).solve()
        assert (solution.predict(dose) == cured).all()
    assert solution.w == pytest.approx([*by_hand.w, 0])


def test_polynomial_features():
    half, one = cs.Polynomial(2, coef0=0.5), cs.Polynomial(2)
    assert half.features([9, 14]).tolist() == [[9, 81, 0.5], [14, 196, 0.5]]
    assert half.feature_names(["a"]) == ["a", "a²", "0.5"]
    assert one.features([3])[0] == pytest.approx([2**0.5 * 3, 9, 1])
    assert one.feature_names(["a"]) == ["√2·a", "a²", "1"]
    assert half(9, 14) == 16002.25
    assert round(half.distance(9, 14), 1) == 115.1


def test_rbf_values_and_taylor_features():
    assert (round(cs.RBF(1)(2.5, 4), 4), round(cs.RBF(2)(2.5, 4), 4)) == (0.1054, 0.0111)
    kernel = cs.RBF(0.5)
    expected = [np.exp(-(2.5**2) / 2) * 2.5**k / factorial(k) ** 0.5 for k in range(9)]
    assert kernel.features([2.5], order=8)[0] == pytest.approx(expected, rel=1e-14)
    errors = [kernel(2.5, 4) - np.dot(*kernel.features([2.5, 4], order=k)) for k in (5, 15, 25, 50)]
    assert errors == sorted(errors, reverse=True)
    assert errors[0] > 0.1
    assert abs(errors[-1]) < 1e-15


@pytest.mark.parametrize("make", [cs.HardMargin, lambda X, y: cs.SoftMargin(X, y, np.inf)])
def test_iris_petals(make):
    X, y = load_iris(return_X_y=True)
    solution = make(X[:100, 2:], y[:100]).solve()
    assert [*solution.w, solution.b] == pytest.approx([22 / 17, 14 / 17, -322 / 85], rel=1e-13)


@each_statement
def test_heart_scale(state):
    problem = cs.SoftMargin(*reference_libsvm("heart_scale"), kernel=cs.RBF(1 / 13))
    solution = state(problem).solve()
    assert round(solution.objective, 10) == 100.8772915569
    assert (len(solution.support), len(solution.at_bound)) == (132, 107)
    assert round(solution.b, 6) == -0.424508


def test_heart_scale_at_the_rounded_gamma():
    X, y = reference_libsvm("heart_scale")
    solution = cs.SoftMargin(X, y, kernel=cs.RBF(0.07)).solve()
    # The published figures are LIBSVM's, which stops at a tolerance of 1e-3.
    assert solution.objective == pytest.approx(101.855060, abs=2e-5)
    assert solution.b == pytest.approx(-0.426412, abs=1e-3)
    assert (len(solution.support), len(solution.at_bound)) == (130, 107)
    assert (solution.predict(X) == y).sum() == 234


@pytest.mark.parametrize(
    ("kernel", "C", "support", "error"),
    [
        # The book's 62%. LIBSVM stops short here, and keeps a 125th support vector.
        (cs.Linear(), 10_000, 124, 0.270),
        (cs.Linear(), 0.01, 168, 0.260),
        (cs.RBF(1), 1, None, 0.160),
        (cs.Polynomial(4), 1, None, 0.180),
    ],
)
def test_esl_mixture(kernel, C, support, error):
    table = np.loadtxt(reference("books/esl_mixture.csv"), delimiter=",", skiprows=1)
    X, y = table[:, :2], table[:, 2]
    solution = cs.SoftMargin(X, y, C, kernel=kernel).solve()
    assert np.mean(solution.predict(X) != y) == error
    assert support in (None, len(solution.support))


def test_prml_table_1_1():
    _, t = np.loadtxt(reference("books/prml_curvefitting.txt"))

    def coefficients(degree):
        fit = cs.LeastSquares(np.arange(10) / 9, t, basis=cs.PolynomialBasis(degree)).solve()
        return np.append(fit.b, fit.w)

    assert coefficients(0).round(2).tolist() == [0.19]
    assert coefficients(1).round(2).tolist() == [0.82, -1.27]
    assert coefficients(3).round(2).tolist() == [0.31, 7.99, -25.43, 17.37]
    published = [0.35, 232.37, -5321.83, 48568.31, -231639.30]
    published += [640042.26, -1061800.52, 1042400.18, -557682.99, 125201.43]
    assert coefficients(9) == pytest.approx(published, rel=1e-6, abs=0.005)


def test_svmguide1_is_solved_further_than_in_the_published_run():
    solution = cs.SoftMargin(*reference_libsvm("svmguide1")).solve()
    # That run's objective is a dual value, and so a lower bound.
    assert 376.234540 < solution.certificate.lower < 376.234540 * 1.001


def test_a_feature_that_is_an_id_number():
    X, y = reference_libsvm("breast-cancer")
    primal, dual = cs.SoftMargin(X, y).primal().solve(), cs.SoftMargin(X, y).dual().solve()
    assert primal.decision_function(X) == pytest.approx(dual.decision_function(X), abs=1e-10)
    assert primal.objective < cs.SoftMargin(X[:, 1:], y).solve().objective


def test_unscaled_wdbc_is_certified_as_it_is():
    table = np.loadtxt(reference("csv/wdbc.data"), delimiter=",", dtype=str)
    for columns in (slice(2, None), [0, *range(2, 32)]):  # without and with the ID column
        problem = cs.SoftMargin(table[:, columns].astype(float), table[:, 1])
        solution = problem.solve()
        assert solution.certificate.precision == "float64"
        assert problem.verify(**solution.unrounded, tol=1e-9, rigorous=True).optimal
