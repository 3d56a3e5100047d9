import pickle
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_diabetes
from sklearn.linear_model import LinearRegression, Ridge

import convexsvm as cs

RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(0, 4, size=(60, 2))
T = np.sin(X[:, 0]) * X[:, 1] + RANDOM.normal(size=60) / 10
WEIGHTS = np.arange(60) % 4 / 2
NEW = RANDOM.uniform(0, 4, size=(5, 2))
BASES = [
    cs.PolynomialBasis(3),
    cs.GaussianBasis.evenly_spaced([0, 0], [4, 4], [3, 4]),
    cs.SigmoidBasis.evenly_spaced(0, 4, 3),
    cs.FourierBasis(2, period=5),
    cs.SplineBasis.evenly_spaced([0, -0.5], [4, 4.5], 4),
]


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("ridge", [0, 0.3])
@pytest.mark.parametrize("basis", BASES, ids=repr)
def test_statement_analytic_solution_and_scikit_learn_agree(basis, ridge, intercept):
    options = {"basis": basis, "ridge": ridge, "sample_weight": WEIGHTS, "intercept": intercept}
    problem = cs.LeastSquares(X, T, **options)
    fit = problem.solve()
    peer = Ridge(ridge, fit_intercept=intercept, solver="svd").fit(basis(X), T, WEIGHTS)
    assert [*fit.w, fit.b] == pytest.approx([*peer.coef_, peer.intercept_], rel=1e-7, abs=1e-10)
    assert fit.predict(NEW) == pytest.approx(peer.predict(basis(NEW)))
    assert fit.residuals == pytest.approx(fit.predict(X) - T)
    assert problem.primal().cvxpy.solve(solver="CLARABEL") == pytest.approx(fit.objective)
    assert cs.analytic.least_squares(X, T, **options).check(fit)
    assert (fit.solver, fit.rank) == ("CLARABEL", len(fit.feature_names) + intercept)
    assert fit.difference < 1e-8


def test_bounds_hold_the_exact_optimum():
    x, t = [1, 2, 4, 7], [3, 1, 4, 1]
    fit = cs.LeastSquares(x, t).solve()
    # Sxx = 21, Sxt = −7/2 and Stt = 27/4.
    assert fit.certificate.lower <= Fraction(27, 4) - Fraction(49, 4) / 21 <= fit.certificate.upper
    assert (fit.w[0], fit.b) == pytest.approx((-1 / 6, 9 / 4 + 7 / 12), rel=1e-15)
    assert fit.rmse == pytest.approx((fit.objective / 4) ** 0.5)


@pytest.mark.parametrize("degree", [4, 8, 12])
def test_bounds_hold_on_an_ill_conditioned_design(degree):
    basis = cs.PolynomialBasis(degree)
    fit = cs.LeastSquares(X[:, 0], T, basis=basis).solve()
    with mpmath.workdps(80):
        design = mpmath.matrix([[mpmath.mpf(x) ** k for k in range(degree + 1)] for x in X[:, 0]])
        _, distance = mpmath.qr_solve(design, mpmath.matrix(T.tolist()))
        assert fit.certificate.lower <= distance**2 <= fit.certificate.upper


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(
    "design",
    [
        np.column_stack([X, 3 * X[:, 0]]),
        np.column_stack([X, 1.8 * X[:, 1] - X[:, 0], np.zeros(60)]),
        RANDOM.normal(size=(60, 200)) * np.logspace(-1, 1, 200),
    ],
)
def test_a_rank_deficient_design_gives_the_shortest_w(design, intercept):
    fit = cs.LeastSquares(design, T, intercept=intercept).solve()
    centred = design - design.mean(axis=0) * intercept
    assert fit.w == pytest.approx(np.linalg.pinv(centred, 1e-12) @ T, abs=1e-11)
    assert fit.rank == np.linalg.matrix_rank(centred, 1e-9) + intercept
    assert "minimum-norm" in str(fit)


def test_a_constant_column_is_left_to_the_intercept():
    fit = cs.LeastSquares(np.column_stack([X, np.full(60, 0.1)]), T).solve()
    peer = LinearRegression().fit(X, T)
    assert [*fit.w, fit.b] == pytest.approx([*peer.coef_, 0, peer.intercept_])


def test_a_wide_ridge():
    wide = RANDOM.normal(size=(60, 400))
    fit = cs.LeastSquares(sparse.csr_array(wide), T, ridge=2, sample_weight=WEIGHTS).solve()
    assert fit.w == pytest.approx(Ridge(2).fit(wide, T, WEIGHTS).coef_)
    assert cs.analytic.ridge(wide, T, 2, sample_weight=WEIGHTS).check(fit)


def test_units_and_offsets_change_nothing():
    x = np.round(X * 1024)
    plain, moved = cs.LeastSquares(x, T).solve(), x * [2.0**-60, 1] + [0, 1.7e9]
    fit = cs.LeastSquares(moved, T).solve()
    assert fit.w == pytest.approx(plain.w * [2.0**60, 1], rel=1e-12)
    assert fit.predict(moved) == pytest.approx(plain.predict(x), abs=1e-12)


@pytest.mark.parametrize("t", [np.zeros(60), np.full(60, 0.7), X @ [0.1, 0.3] + 5])
def test_an_exact_fit_is_certified(t):
    assert cs.LeastSquares(X, t).solve().predict(X) == pytest.approx(t, abs=1e-14)


def test_a_large_fit_is_analytic_unless_a_solver_is_named():
    big = RANDOM.normal(size=(6000, 20))
    problem = cs.LeastSquares(big, big.sum(axis=1) ** 2)
    alone, both = problem.solve(), problem.solve("CLARABEL")
    assert (alone.solver, alone.difference, both.solver) == ("analytic", None, "CLARABEL")
    assert both.w == pytest.approx(alone.w, rel=1e-12)


def test_report_program_and_pickle():
    problem = cs.LeastSquares(X, T[:, None], basis=BASES[1], ridge=0.5)
    program = problem.primal()
    fit = pickle.loads(pickle.dumps(program.solve()))
    assert fit.predict(NEW) == pytest.approx(problem.replace(t=T).solve().predict(NEW))
    assert program.cvxpy.objective.value == pytest.approx(fit.objective)
    assert "Σᵢ (w·φ(xᵢ) + b − tᵢ)² + λ‖w‖²" in str(program)
    for words in ("RMSE", "13 of 13", "condition number", "difference from CVXPY"):
        assert words in str(fit)


def test_the_condition_number():
    # Two unit columns at an angle θ have the singular values √(1 ± cos θ).
    fit = cs.LeastSquares([[1, 300], [0, 400]], [1, 2], intercept=False).solve()
    assert fit.condition_number == pytest.approx(((1 + 0.6) / (1 - 0.6)) ** 0.5)


STEPS = np.arange(20.0)


class OwnPowers(cs.PolynomialBasis):
    """A basis that gives its values in float64 only."""

    exactness = cs.Basis.exactness


def test_columns_that_only_look_dependent_are_refused_without_more_digits():
    with pytest.raises(cs.NotCertifiedError, match="lost rank") as caught:
        cs.LeastSquares(1.7e9 + 10 * STEPS, np.sin(STEPS), basis=OwnPowers(2)).solve()
    assert caught.value.solution.certificate.lower == 0
    with pytest.raises(cs.InputError, match="too close to linearly dependent"):
        cs.analytic.least_squares(1.7e9 + 10 * STEPS, np.sin(STEPS), basis=OwnPowers(2))


def test_an_exact_dependence_is_confirmed_beside_timestamps():
    start, duration = 1.7e9 + STEPS, STEPS**2 % 7
    dummies = np.eye(3)[np.arange(20) % 3]
    design = np.column_stack([start, duration, start + duration, dummies])
    fit = cs.LeastSquares(design, np.sin(STEPS)).solve()
    reduced = cs.LeastSquares(np.column_stack([STEPS, duration, dummies[:, 1:]]), np.sin(STEPS))
    assert (fit.rank, fit.n_parameters) == (5, 7)
    assert fit.objective == pytest.approx(reduced.solve().objective, rel=1e-9)


def test_a_ridge_problem_has_full_rank():
    x = [[1e11 + 0.25, 1e9 - 1], [1e11 - 1, 1e9 - 0.5]]
    fit = cs.LeastSquares(x, [3, 1], ridge=1e-10, sample_weight=[1e6, 1e-5]).solve()
    assert fit.rank == 3
    assert fit.predict(x) == pytest.approx([3, 1], abs=1e-3)


def test_powers_of_a_two_valued_column_are_dependent():
    def fit(scaled):
        data = load_diabetes(return_X_y=True, scaled=scaled)
        return cs.LeastSquares(*data, basis=cs.PolynomialBasis(3)).solve()

    rounded, exact = fit(True), fit(False)
    assert rounded.rank == exact.rank == 275
    assert rounded.rmse == pytest.approx(exact.rmse)


def pixels():
    """Whole numbers, with columns that are empty, constant, nearly empty and repeated."""
    random = np.random.default_rng(0)
    X = np.round(200 * random.random((1_300, 1)) + 55 * random.random((1_300, 80)))
    X[:, :50], X[:, 50] = 0, 255
    X[1_000, :4], X[:, 51] = [255, 254, 3, 100], X[:, 52]
    return X, X[:, 60] / 100 + random.normal(size=len(X))


@pytest.mark.parametrize("weighted", [False, True])
def test_a_ridge_on_dependent_columns_has_every_digit_and_true_bounds(weighted):
    X, t = pixels()
    weights = np.geomspace(1e-3, 10, len(t)) if weighted else np.ones(len(t))
    problem = cs.LeastSquares(X, t, ridge=1, sample_weight=weights)
    fit = problem.solve()
    proof = problem.verify(**fit.unrounded, rigorous=True)
    assert proof.w_distance <= 1e-13 * np.linalg.norm(fit.w)
    assert fit.certificate.lower <= proof.lower <= proof.upper <= fit.certificate.upper
    assert fit.certificate.relative_gap < 1e-11
    centred = np.sqrt(weights)[:, None] * (X - np.average(X, axis=0, weights=weights))
    stacked = np.vstack([centred, np.eye(X.shape[1])])
    expected = np.linalg.cond(stacked / np.linalg.norm(stacked, axis=0))
    assert fit.condition_number == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("options", [{}, {"intercept": False}, {"ridge": 50.0}, {"noise": 1e-9}])
@pytest.mark.parametrize("mixing", [0, 0.9, 0.999999])
def test_a_tall_fit_has_every_digit_at_any_condition_number(options, mixing):
    random, options = np.random.default_rng(1), dict(options)
    design = random.normal(size=(26_000, 4))
    design = ((1 - mixing) * design + mixing * design[:, :1] + [0, 1, 2, 2000]) * [1, 1e3, 1e-4, 1]
    t = design @ [1, 2e-3, 3e4, 1] + options.pop("noise", 1) * random.normal(size=len(design)) + 9
    problem = cs.LeastSquares(design, t, sample_weight=np.arange(len(t)) % 3, **options)
    fit = problem.solve()
    proof = problem.verify(**fit.unrounded, rigorous=True)
    assert proof.optimal
    assert proof.w_distance <= 1e-13 * np.linalg.norm(fit.w)
    assert fit.certificate.lower <= proof.upper
    assert proof.lower <= fit.certificate.upper
