"""Bounds, verdicts, reports, and the three ways of declining to answer."""

import pickle
import tracemalloc
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from scipy import sparse

import convexsvm as cs
from tests.support import assert_in_both_hulls, blobs, each_statement

X, Y = blobs()


@each_statement
@pytest.mark.parametrize("iterations", [1, 2, 4])
def test_an_early_stop_is_caught_and_its_bounds_hold(state, iterations):
    problem = cs.SoftMargin(X, Y, 10, kernel=cs.RBF(0.5))
    raw = state(problem).solve("CLARABEL", raw=True, max_iter=iterations)
    assert raw.certificate.verdict in ("suboptimal", "infeasible")
    assert raw.certificate.lower < problem.solve().objective < raw.certificate.upper
    assert raw.certificate.verdict.upper() in str(raw)
    assert "certified optimal" not in str(raw)


@each_statement
def test_refinement_mends_an_early_stop(state):
    problem = cs.SoftMargin(X, Y, 10, kernel=cs.RBF(0.5))
    assert state(problem).solve(max_iter=1).alpha == pytest.approx(problem.solve().alpha, abs=1e-11)


def test_a_broken_box_is_infeasible_and_is_repaired_for_the_bound():
    problem = cs.SoftMargin(X, Y, 1e-4)
    raw = problem.dual().solve("OSQP", raw=True, eps_abs=1e-2, eps_rel=1e-2, polishing=False)
    excess = max(raw.alpha.max() - 1e-4, -raw.alpha.min()) / np.abs(raw.alpha).max()
    assert raw.certificate.verdict == "infeasible"
    assert raw.certificate.residuals["box"] == pytest.approx(excess)
    assert raw.certificate.repair >= excess > 1e-4
    assert raw.certificate.lower <= problem.solve().objective <= raw.certificate.upper


def test_a_small_gap_does_not_excuse_wrong_decision_values():
    # One contradiction puts 2e6 into the objective, beside which any w looks optimal.
    X, y = blobs(20, gap=3)
    problem = cs.SoftMargin(np.vstack([X, [0, 0], [0, 0]]), [*y, 1, -1], 1e6)
    loose = dict.fromkeys(("tol_gap_abs", "tol_gap_rel"), 1e-6)
    raw = problem.primal().solve("CLARABEL", raw=True, tol=1e-5, **loose)
    assert np.abs(raw.decision_values - problem.solve().decision_values).max() > 0.01
    assert raw.certificate.relative_gap < 1e-5
    assert not raw.certificate.optimal


@pytest.mark.parametrize(("width", "gamma", "C"), [(2, 0.5, 1e4), (2, 1e-6, 1e7), (300, 0.002, 5)])
def test_bounds_hold_against_a_kernel_in_high_precision(width, gamma, C):
    X, y = blobs(20, width, gap=0.1)
    solution = cs.SoftMargin(X, y, C, kernel=cs.RBF(gamma)).solve()
    free = np.setdiff1d(solution.support, solution.at_bound).tolist()
    with mpmath.workdps(50):
        points = [mpmath.matrix(row) for row in X.tolist()]
        K = mpmath.matrix(
            [[mpmath.exp(-gamma * mpmath.norm(p - q) ** 2) for q in points] for p in points]
        )
        # Solve the margin equations of this active set again, without rounding.
        beta = mpmath.matrix(np.where(solution.alpha == C, y * C, 0).tolist())
        system = [[K[i, j] for j in free] + [1] for i in free] + [[1] * len(free) + [0]]
        right = [y[i] - (K * beta)[i] for i in free] + [-sum(beta)]
        for i, value in zip(free, mpmath.lu_solve(system, right), strict=False):
            beta[i] = value
        optimum = mpmath.fdot(y.tolist(), beta) - mpmath.fdot(beta, K * beta) / 2
        assert solution.certificate.lower <= optimum <= solution.certificate.upper


def test_the_returned_predictor_pays_no_slack_at_a_huge_c():
    X, y = blobs(30, gap=3, seed=3)
    solution = cs.SoftMargin(X, y, 1e12).solve()
    exact = np.vectorize(Fraction)
    margins = exact(y) * (exact(X) @ exact(solution.w) + Fraction(solution.b))
    assert margins.min() >= 1
    assert solution.objective == pytest.approx(cs.HardMargin(X, y).solve().objective, rel=1e-12)


def test_roles():
    # Symmetric about 0, with ±2 on the margin: f(x) = x/2.
    X, y = [-5, -2, -1, 0.5, -0.5, 1, 2, 5], [-1, -1, -1, -1, 1, 1, 1, 1]
    solution = cs.SoftMargin(X, y, 0.2).solve()
    expected = ["outside", "on margin", "inside", "misclassified"]
    expected += expected[::-1]
    assert solution.roles.tolist() == solution.certificate.roles.tolist() == expected
    assert "2 outside the margin, 2 on it, 2 inside it, 2 misclassified" in str(solution)
    assert set(solution.certificate.residuals) == {
        "box",
        "balance",
        "margin",
        "stationarity",
        "complementarity",
    }
    assert "stationarity in w" in str(solution.certificate)


def test_a_point_can_be_on_the_margin_without_being_a_support_vector():
    solution = cs.HardMargin([[0, 0], [0, -1], [-2, 0]], [-1, -1, 1]).solve()
    assert solution.roles.tolist() == ["on margin"] * 3
    assert solution.support.tolist() == [0, 2]


def test_the_report_says_whether_c_is_to_blame():
    dose, cured = [1, 2, 3], [0, 1, 0]
    for kernel in (cs.Polynomial(2, coef0=0.5), cs.RBF(0.1)):
        problem = cs.SoftMargin(dose, cured, 1, kernel=kernel)
        assert "C is what keeps 1 point misclassified (row 1)" in str(problem.solve())
        assert problem.replace(C=1e3).solve().notes == ()
    assert "No C gets every point right" in str(cs.SoftMargin(dose, cured).solve())
    assert "No C gets" in str(cs.SoftMargin([1, 1, 3], cured, kernel=cs.RBF(1)).solve())


@each_statement
@pytest.mark.parametrize("raw", [False, True])
def test_overlapping_classes_come_with_a_point_in_both_hulls(state, raw):
    with pytest.raises(cs.NotSeparableError, match="finite C") as caught:
        state(cs.HardMargin(X + 1000, Y)).solve(raw=raw)
    error = pickle.loads(pickle.dumps(caught.value))
    assert str(error) == str(caught.value)
    assert_in_both_hulls(error.weights, X, Y)
    assert error.point == pytest.approx((error.weights * (Y > 0)) @ (X + 1000))


def test_overlap_is_proved_from_a_gram_matrix_too():
    with pytest.raises(cs.NotSeparableError) as caught:
        cs.HardMargin(X @ X.T, Y, kernel=cs.Precomputed()).solve()
    assert_in_both_hulls(caught.value.weights, X, Y)


def test_separable_only_with_an_intercept():
    with pytest.raises(cs.NotSeparableError) as caught:
        cs.HardMargin([1, 3], [0, 1], intercept=False).solve()
    assert caught.value.weights == pytest.approx([0.75, 0.25])


def test_a_margin_too_thin_to_measure_is_not_called_an_overlap():
    x = np.arange(30.0)
    with pytest.raises(cs.NotCertifiedError, match=r"finite C.*float64 only"):
        cs.HardMargin(cs.RBF(1e-3)(x), x % 2, kernel=cs.Precomputed()).solve()


def test_an_unreachable_tolerance_raises_with_the_best_answer():
    with pytest.raises(cs.NotCertifiedError, match="Loosen tol") as caught:
        cs.SoftMargin(X @ X.T, Y, kernel=cs.Precomputed()).solve(tol=1e-17)
    best = pickle.loads(pickle.dumps(caught.value)).solution
    assert best.certificate.verdict == "not certified"
    assert best.alpha == pytest.approx(cs.SoftMargin(X, Y).solve().alpha)


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_only_unscaled_data_are_to_be_standardised(convert):
    def messages(points):
        problem = cs.SoftMargin(convert(points), Y, 1e14, kernel=lambda A, B: (A @ B.T + 1) ** 2)
        for solve in (problem.solve, problem.primal().plus(lambda v: 0 * v["b"]).solve):
            with pytest.raises(cs.NotCertifiedError) as caught:
                solve(tol=1e-15)
            yield str(caught.value).lower()

    standardised = (X - X.mean(axis=0)) / X.std(axis=0)
    assert not any("standardis" in each or "scale" in each for each in messages(standardised))
    assert "standardise" in next(messages(standardised * [1e-4, 1]))


def test_cancellation_is_named_as_the_cause():
    with pytest.raises(cs.NotCertifiedError, match="Standardise"):
        cs.SoftMargin(X * 1e7, Y, kernel=lambda A, B: (A @ B.T + 1) ** 2).solve()


def test_a_time_limit_is_named_as_the_cause():
    with pytest.raises(cs.NotCertifiedError, match="time limit"):
        cs.SoftMargin(X, Y, kernel=cs.RBF()).solve(time_limit=1e-9)


def test_an_indefinite_matrix_is_repaired_only_on_request():
    K = cs.Sigmoid(1, 1)(X)
    with pytest.raises(cs.NotConvexError, match="nearest_psd") as caught:
        cs.SoftMargin(K, Y, kernel=cs.Precomputed()).solve()
    values = np.linalg.eigvalsh(K)
    assert caught.value.eigenvalue == pytest.approx(values[0])
    repaired = cs.nearest_psd(K)
    assert np.linalg.eigvalsh(repaired) == pytest.approx(np.maximum(values, 0), abs=1e-12)
    assert cs.SoftMargin(repaired, Y, kernel=cs.Precomputed()).solve().certificate.optimal


def test_the_convexity_test_is_relative():
    with pytest.raises(cs.NotConvexError):
        cs.SoftMargin(1e-11 * np.diag([1, -1]), [0, 1], kernel=cs.Precomputed()).solve()
    far, y = blobs(100)[0] + 100, blobs(100)[1]
    solution = cs.SoftMargin(far @ far.T, y, kernel=cs.Precomputed()).dual().solve()
    assert solution.objective == pytest.approx(cs.SoftMargin(far, y).solve().objective, rel=1e-9)


def test_a_float32_gram_matrix_is_accepted_with_a_note():
    K = cs.RBF(0.05)(X).astype(np.float32)
    solution = cs.SoftMargin(K, Y, 100, kernel=cs.Precomputed()).solve()
    assert "nearest positive semidefinite" in solution.notes[0]
    assert solution.decision_function(K) == pytest.approx(solution.decision_values, abs=1e-9)
    exact = cs.SoftMargin(X, Y, 100, kernel=cs.RBF(0.05)).solve()
    assert solution.objective == pytest.approx(exact.objective, rel=1e-4)


@pytest.mark.parametrize("route", ["solve", "dual", "least squares"])
def test_a_linear_problem_makes_no_square_array(route):
    X, y = blobs(12_000, 3)
    problem = cs.LeastSquares(X, y) if route == "least squares" else cs.SoftMargin(X, y)
    tracemalloc.start()
    try:
        (problem.dual() if route == "dual" else problem).solve()
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < len(y) ** 2 / 2  # a sixteenth of the square array


def test_wide_sparse_data_agree_with_their_gram_matrix():
    X = sparse.random_array((120, 200_000), density=5e-4, rng=0).tocsr()[[0, *range(119)]]
    y = np.arange(120) % 3 == 0
    for kernel in (cs.Linear(), cs.RBF(0.01), cs.Laplacian(0.01)):
        gram = kernel(X[:, np.unique(X.indices)].toarray())
        expected = cs.SoftMargin(gram, y, kernel=cs.Precomputed()).solve().decision_function(gram)
        found = cs.SoftMargin(X, y, kernel=kernel).solve().decision_function(X)
        assert found == pytest.approx(expected, abs=1e-10)


def test_a_gram_matrix_that_is_too_large_is_refused():
    X, y = blobs(100_000)
    radial = cs.SoftMargin(X, y, kernel=cs.RBF())
    for call in (
        lambda: radial.primal().cvxpy,
        radial.dual,
        lambda: cs.SoftMargin(X, y).dual(False),
    ):
        with pytest.raises(cs.InputError, match="The limit is 7,000 rows"):
            call()


def test_a_huge_entry_does_not_excuse_an_indefinite_block():
    K = np.diag([2e7, 1, 1, 1])
    K[1, 2] = 5
    with pytest.raises(cs.InputError, match="not symmetric"):
        cs.SoftMargin(K, [0, 1, 0, 1], kernel=cs.Precomputed()).solve()
    K[2, 1] = 5
    with pytest.raises(cs.NotConvexError, match="eigenvalue -4 "):
        cs.SoftMargin(K, [0, 1, 0, 1], kernel=cs.Precomputed()).solve()


def test_bounds_allow_for_the_rounding_of_a_given_matrix():
    x = np.array([10.1, 10.2, 10.3])
    solution = cs.SoftMargin(np.outer(x, x), [0, 1, 0], 100, kernel=cs.Precomputed()).solve()
    assert solution.certificate.lower <= 200 <= solution.certificate.upper  # at w = 0, b = −1


def test_a_raw_objective_is_part_of_the_answer():
    raw = cs.SoftMargin([0, 1, 2, 3], [0, 0, 1, 1], 100).primal().solve("SCS", raw=True)
    outside = max(raw.objective - raw.certificate.upper, raw.certificate.lower - raw.objective, 0)
    assert raw.certificate.residuals["objective"] == pytest.approx(outside / 2, rel=1e-3, abs=0)
    assert "any b from" not in str(raw)


def test_features_that_underflow_prove_no_overlap():
    with pytest.raises(cs.NotCertifiedError):
        cs.HardMargin([50, 60], [0, 1], kernel=cs.GaussianBasis([0, 1], 1)).solve()


def test_an_infinite_time_limit_is_none():
    assert cs.SoftMargin(X, Y).solve("SCS", time_limit=np.inf).solver == "SCS"


def test_a_weight_of_zero_is_exactly_zero():
    X = [[2, 2], [3, 3], [0, 0], [1, 0], [2.5, 2]]
    assert cs.SoftMargin(X, [1, 1, -1, -1, -1]).solve().w[0] == 0
