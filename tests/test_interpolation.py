"""A support vector regression that passes through its targets, at a very large C."""

import numpy as np
import pytest

import convexsvm as cs
from tests.support import reference


def noise(rows, width=8):
    """A tenth of the rows repeat."""
    random = np.random.default_rng(0)
    X, t = random.normal(size=(rows, width)), random.normal(size=rows)
    return np.vstack([X, X[::10]]), np.append(t, t[::10]), rows


def interpolant(kernel, X, t):
    """½‖w‖² of the least w that fits every target, and its b."""
    system = np.block([[kernel(X), np.ones((len(t), 1))], [np.ones(len(t)), 0]])
    *alpha, b = np.linalg.solve(system, np.append(t, 0))
    return alpha @ t / 2, b


@pytest.mark.parametrize("rows", [100, 700])
@pytest.mark.parametrize("C", [1e6, 1e10])
@pytest.mark.parametrize(
    ("kernel", "width"), [(cs.RBF(0.5), 8), (cs.Laplacian(0.05), 8), (cs.Linear(), 1100)], ids=str
)
def test_both_regressors_give_the_interpolant(kernel, width, C, rows):
    X, t, distinct = noise(rows, width)
    optimum, b = interpolant(kernel, X[:distinct], t[:distinct])
    for problem in (cs.EpsilonSVR(X, t, C, 0, kernel=kernel), cs.NuSVR(X, t, C, kernel=kernel)):
        solution = problem.solve()
        assert solution.certificate.precision == "float64"
        assert (solution.objective, solution.b) == pytest.approx((optimum, b), rel=1e-9)
        assert (solution.epsilon, solution.title) == (0, repr(problem))
        assert solution.predict(X) == pytest.approx(t, abs=1e-10)
        assert problem.verify(solution.alpha, solution.b).optimal


@pytest.mark.parametrize("epsilon", [1e-14, 1e-12, 1e-9, 1e-6])
def test_a_thin_tube(epsilon):
    """To first order, ε lowers the objective by ε Σ|α|."""
    X, t, _ = noise(700)
    flat, thin = (cs.EpsilonSVR(X, t, 1e8, e, kernel=cs.RBF(0.5)).solve() for e in (0, epsilon))
    assert (str(thin.provenance), thin.certificate.precision) == ("SMO", "float64")
    expected = flat.objective - epsilon * np.abs(flat.alpha).sum()
    assert thin.objective == pytest.approx(expected, rel=1e-10)


def test_the_interior_point_method_keeps_the_digits_of_alpha():
    X, t, _ = noise(100, 200)
    for problem in (cs.EpsilonSVR(X, t, 1e6, 0), cs.NuSVR(X, t, 1e6)):
        solution = problem.solve("IPM")
        assert solution.alpha @ X == pytest.approx(solution.w, abs=1e-13)


@pytest.mark.parametrize("epsilon", [0, 0.125])
@pytest.mark.parametrize("intercept", [True, False])
def test_the_bounds_hold_the_exact_optimum(intercept, epsilon):
    random = np.random.default_rng(1)
    X, t = random.integers(-8, 8, (12, 20)) / 4, random.integers(-8, 8, 12) / 4
    problem = cs.EpsilonSVR(X, t, 2.0**40, epsilon, intercept=intercept)
    solution, optimum = problem.solve(), problem.solve_exact().objective
    proof = problem.verify(**solution.unrounded, tol=1e-9, rigorous=True)
    assert (solution.certificate.precision, proof.verdict) == ("float64", "optimal")
    for bounds in (solution.certificate, proof):
        assert bounds.lower <= optimum <= bounds.upper


def test_only_the_last_bits_of_a_miss_are_forgiven():
    X, t, _ = noise(100)
    problem = cs.EpsilonSVR(X, t, 1e8, 0, kernel=cs.RBF(0.5))
    solution = problem.solve()
    assert problem.verify(solution.alpha, solution.b + 1e-9).verdict == "suboptimal"


def test_dependent_points_pay_for_their_misses():
    """No line passes through these three, though it misses by only 1e-13."""
    problem = cs.EpsilonSVR([0, 1, 2], [0, 1 + 2**-43, 2], 2.0**40, 0)
    report = problem.verify([-0.75, 0.5, 0.25], 0, [1])
    assert not report.optimal
    assert report.upper >= 0.5 + 2**-3


def test_wine_is_interpolated():
    wine = np.loadtxt(reference("csv/winequality-red.csv"), delimiter=";", skiprows=1)
    X, t = (wine[:, :-1] - wine[:, :-1].mean(axis=0)) / wine[:, :-1].std(axis=0), wine[:, -1]
    solution = cs.EpsilonSVR(X, t, C=1e6, epsilon=0, kernel=cs.RBF(2)).solve()
    assert str(solution.provenance) == "SMO"
    assert solution.predict(X) == pytest.approx(t, abs=1e-10)
