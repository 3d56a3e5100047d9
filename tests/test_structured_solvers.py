"""SMO and the interior-point method give what the CVXPY statements and LIBSVM give."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.svm import SVC

import convexsvm as cs
from convexsvm.testing import hard_problem, judge_solve
from tests.support import blobs, reference_libsvm, sparse_blobs

X, Y = blobs(120, 6, gap=0.4)
WEIGHTS = np.random.default_rng(1).choice([0, 0.5, 1, 20], len(Y))
VARIANTS = {
    "soft": lambda k: cs.SoftMargin(X, Y, 3, kernel=k),
    "tiny C": lambda k: cs.SoftMargin(X, Y, 1e-5, kernel=k, class_weight={1: 2}),
    "weighted": lambda k: cs.SoftMargin(X, Y, kernel=k, sample_weight=WEIGHTS),
    "no intercept": lambda k: cs.SoftMargin(X + 1, Y, kernel=k, intercept=False),
    "hard": lambda k: cs.HardMargin(X + Y[:, None], Y, kernel=k),
    "squared": lambda k: cs.SquaredHinge(X, Y, 3, kernel=k, sample_weight=WEIGHTS),
    "repeats": lambda k: cs.SoftMargin(np.round(X[:, :2]), Y, kernel=k, sample_weight=WEIGHTS),
    "sparse": lambda k: cs.SoftMargin(sparse.csr_array(X * (X > 1.3)), Y, 3, kernel=k),
}
ROUTES = [
    ("IPM", cs.Linear()),
    ("IPM", cs.Polynomial(2, 0.2)),
    ("SMO", cs.Linear()),
    ("SMO", cs.Polynomial(2, 0.2)),
    ("SMO", cs.RBF(0.2)),
    ("SMO", cs.RBF(1e-3)),
    ("SMO", cs.Laplacian(0.2)),
    ("SMO", cs.RBF(0.2) + cs.Linear()),
    ("SMO", cs.FunctionKernel(cs.RBF(0.3))),
]


def assert_same(solution, expected, solver):
    assert str(solution.provenance) == solver  # and so no other method had to finish it
    assert solution.objective == pytest.approx(expected.objective, rel=1e-10)
    assert solution.decision_values == pytest.approx(expected.decision_values, abs=1e-8)


@pytest.mark.parametrize(("solver", "kernel"), ROUTES, ids=str)
@pytest.mark.parametrize("variant", VARIANTS)
def test_against_the_cvxpy_statement(variant, solver, kernel):
    problem = VARIANTS[variant](kernel)
    solution = problem.solve(solver)
    assert_same(solution, problem.dual().solve(), solver)
    assert solution.decision_function(problem.X) == pytest.approx(solution.decision_values)
    assert not solution.alpha[solution.roles == "outside"].any()


@pytest.mark.parametrize("kind", [cs.SoftMargin, cs.SquaredHinge])
@pytest.mark.parametrize("C", [1e-4, 1, 1e4])
@pytest.mark.parametrize("scales", [1, np.logspace(-3, 3, 8)], ids=["scaled", "unscaled"])
def test_screened_rows_do_not_change_a_linear_answer(kind, C, scales):
    X, y = blobs(3000, 8, gap=0.5)
    problem = kind(X * scales, y, C)
    solution, expected = problem.solve(), problem.primal().solve()
    assert_same(solution, expected, "IPM")
    assert solution.support.tolist() == expected.support.tolist()
    assert solution.at_bound.tolist() == expected.at_bound.tolist()


def test_sparse_rows_with_years_among_their_columns():
    X, y = sparse_blobs(800, 100, 8)
    years = np.random.default_rng(0).integers(2000, 2020, size=(800, 2))
    problem = cs.SoftMargin(sparse.hstack([years, X]), y)
    assert_same(problem.solve(), problem.primal().solve(), "IPM")


@pytest.mark.parametrize("C", [1, 100])
def test_wide_sparse_rows(C):
    problem = cs.SoftMargin(*sparse_blobs(700, 100_000, 30), C)
    assert_same(problem.solve(), problem.dual(factored=False).solve(), "SMO")


@pytest.mark.parametrize(
    ("n", "d", "C"), [(9000, 3, 1), (7500, 2, 30), (2500, 30, 100), (1800, 300, 1)]
)
def test_against_libsvm(n, d, C):
    X, y = blobs(n, d, gap=1.5 / d**0.5)
    solution, model = cs.SoftMargin(X, y, C, kernel=cs.RBF()).solve(), SVC(C=C, tol=1e-6).fit(X, y)
    assert str(solution.provenance) == "SMO"
    bounds = cs.audit(model, X, y)
    assert bounds.lower <= solution.objective <= bounds.upper
    assert bounds.relative_gap < 1e-4
    Z = X[:300] + 0.1
    assert solution.decision_function(Z) == pytest.approx(model.decision_function(Z), abs=1e-2)


@pytest.mark.parametrize("name", ["a1a", "a9a", "w8a", "phishing"])
def test_degenerate_public_data(name):
    problem = cs.SoftMargin(*reference_libsvm(name))
    solution = problem.solve()
    assert str(solution.provenance) == "IPM"
    f = problem.X @ solution.w + solution.b
    primal = solution.w @ solution.w / 2 + np.maximum(1 - problem.y * f, 0).sum()
    w = (problem.y * solution.alpha) @ problem.X
    assert primal == pytest.approx(solution.alpha.sum() - w @ w / 2, rel=1e-11)


@pytest.mark.parametrize("solver", ["SMO", "IPM"])
def test_seeded_hard_problems(solver):
    problems = {seed: hard_problem(seed) for seed in [*range(60), 80, 255, 685, 752, 877]}
    suited = [seed for seed, p in problems.items() if solver == "SMO" or p.kernel == cs.Linear()]
    assert [seed for seed in suited if judge_solve(problems[seed], solver) != "right"] == []


def test_overlapping_classes_of_many_rows_are_proved_so():
    X, y = blobs(5000, 3)
    with pytest.raises(cs.NotSeparableError) as caught:
        cs.HardMargin(X, y).solve()
    assert (y * caught.value.weights) @ X == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("budget", [2_500_000, 600_000])
def test_a_small_cache_costs_only_time(budget, monkeypatch):
    """At the first size the block is not held, and at the second the free terms have no factor."""
    problem = cs.SoftMargin(*blobs(900, 300, gap=0.06), 10, kernel=cs.RBF())
    expected = problem.solve()
    assert len(expected.support) - len(expected.at_bound) > 550
    monkeypatch.setattr("convexsvm.solvers.smo.decomposition.CACHE_BYTES", budget)
    assert_same(problem.solve(), expected, "SMO")


def test_the_choice_of_solver():
    X, y = blobs(600, 30)
    chosen = {
        "CLARABEL": [
            cs.SoftMargin(X[:500], y[:500]),
            cs.SoftMargin(X[:90], y[:90], kernel=cs.RBF()),
        ],
        "IPM": [cs.SoftMargin(X, y), cs.SoftMargin(X[:, :3], y, kernel=cs.Polynomial(2))],
        "SMO": [
            cs.SoftMargin(X, y, kernel=cs.RBF()),
            cs.SoftMargin(X, y, kernel=cs.Polynomial(2)),
            cs.SoftMargin(X @ X.T, y, kernel=cs.Precomputed()),
        ],
    }
    for solver, problems in chosen.items():
        assert {problem.solve().solver for problem in problems} == {solver}
    assert cs.SoftMargin(X, y).primal().solve().solver == "CLARABEL"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cs.SoftMargin(X, Y, kernel=cs.RBF()).solve("ipm"), "explicit features"),
        (lambda: cs.SoftMargin(X, Y).dual().solve("SMO"), r"Use problem.solve\('SMO'\)"),
        (lambda: cs.SoftMargin(X, Y).solve("SOM"), "SMO, IPM, "),
        (lambda: cs.LeastSquares(X, Y).solve("SMO"), "one factorisation"),
        (lambda: cs.SoftMargin(X, Y).solve(warm_start=[1, 2]), "warm_start has 2 values"),
        (lambda: cs.SoftMargin(X, Y).solve(warm_start=Y), "negative at row 0"),
        (lambda: cs.SoftMargin(X, Y).solve("OSQP", warm_start=Y * Y), "takes no warm_start"),
        (lambda: cs.SoftMargin(X, Y).solve(progress="yes"), "True or False"),
    ],
)
def test_bad_requests(call, message):
    with pytest.raises(cs.InputError, match=message):
        call()
