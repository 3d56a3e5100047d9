"""Where the optimum is w = 0 the solution says so exactly, and a small w is left alone."""

import numpy as np
import pytest
from scipy import sparse

import convexsvm as cs

ROUTES = [(100, "auto"), (100, "SMO"), (1000, "auto")]
each_route = pytest.mark.parametrize(("rows", "solver"), ROUTES)


def surrounded(rows):
    """A tenth of the points are of one class, in the midst of the others."""
    X = np.round(np.random.default_rng(2).random((rows, 2)) * [0.6, -7], 3)
    return X, np.arange(rows) % 10 == 0


def twins(rows, apart=0.0):
    """Each point has both labels, and two targets whose mean is 3."""
    Z = np.round(np.random.default_rng(0).normal(size=(rows // 2, 3)), 3)
    return np.vstack([Z + apart, Z]), np.arange(rows) < rows // 2, np.append(Z[:, 0], -Z[:, 0]) + 3


def assert_constant(problem, solution, b):
    assert solution.w is None or not solution.w.any()
    assert getattr(solution, "margin", np.inf) == np.inf
    assert set(solution.predictor(problem.X * 1.5)) == set(solution.decision_values) == {solution.b}
    assert solution.b == pytest.approx(b, abs=1e-14)
    assert problem.verify(solution.alpha, solution.b, solution.w).optimal


@each_route
@pytest.mark.parametrize("C", [0.01, 1e4])
@pytest.mark.parametrize("kernel", [cs.Linear(), cs.Polynomial(2)], ids=str)
def test_a_surrounded_class_is_given_up(kernel, C, rows, solver):
    problem = cs.SoftMargin(*surrounded(rows), C, kernel=kernel)
    assert_constant(problem, problem.solve(solver), -1)


@each_route
def test_a_surrounded_class_in_other_forms(rows, solver):
    X, y = surrounded(rows)
    for problem in (
        cs.SoftMargin(sparse.csr_array(X), y),
        cs.SoftMargin((X @ X.T + 1) ** 2, y, kernel=cs.Precomputed()),
    ):
        assert_constant(problem, problem.solve(solver), -1)
    assert_constant(cs.L1SVM(X, y, 10), cs.L1SVM(X, y, 10).solve(), -1)


@each_route
@pytest.mark.parametrize("kernel", [cs.Polynomial(2), cs.RBF(1)], ids=str)
def test_every_formulation_on_twins(kernel, rows, solver):
    X, y, t = twins(rows)
    for problem, b in (
        (cs.SoftMargin(X, y, 0.7, kernel=kernel), 0),
        (cs.SoftMargin(X, y, 0.7, kernel=kernel, intercept=False), 0),
        (cs.SquaredHinge(X, y, 0.7, kernel=kernel), 0),
        (cs.LSSVM(X, y, 0.7, kernel=kernel, class_weight={True: 3, False: 1}), 0.5),
        (cs.KernelRidge(X, t, 0.3, kernel=kernel), 3),
        (cs.EpsilonSVR(X, t, 0.7, kernel=kernel), 3),
        (cs.NuSVR(X, t, 0.7, kernel=kernel), 3),
    ):
        assert_constant(problem, problem.solve(solver), b)


@pytest.mark.parametrize("C", [1e10, 1e20])
def test_it_is_zero_where_floats_have_too_few_digits(C):
    problem = cs.SoftMargin(*surrounded(40), C)
    solution = problem.solve()
    assert (solution.w.tolist(), solution.margin, solution.b) == ([0, 0], np.inf, -1)


def test_a_program_is_given_zeros_too():
    program = cs.SoftMargin(*surrounded(100), kernel=cs.Polynomial(2)).primal()
    assert program.solve().margin == np.inf
    assert not program.variables["w"].value.any()


@each_route
@pytest.mark.parametrize("C", [1, 1e-14])
def test_a_small_w_is_kept(C, rows, solver):
    """Every α is C, so w is C times the sum of the twins' differences."""
    X, y, _ = twins(rows, apart=1e-12)
    w = cs.SoftMargin(X, y, C).solve(solver).w
    assert w == pytest.approx(C * (X[y] - X[~y]).sum(axis=0), rel=1e-2, abs=0)


@each_route
def test_a_kernel_that_separates_points_keeps_a_small_w(rows, solver):
    X, y, _ = twins(rows, apart=1e-13)
    assert np.ptp(cs.SoftMargin(X, y, kernel=cs.RBF(1)).solve(solver).decision_function(X)) > 0


def test_a_small_slope_through_the_targets_is_kept():
    X, is_outlier = surrounded(100)
    t = 1e-12 * X[:, 0] + is_outlier * np.resize([1, 1, -1], 100)
    assert cs.EpsilonSVR(X, t, 1, 0).solve().w[0] == pytest.approx(1e-12, rel=1e-3, abs=0)
