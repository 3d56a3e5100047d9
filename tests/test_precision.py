"""Inputs that float64 cannot certify, and proofs in ball arithmetic."""

import pickle
import re
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer

import convexsvm as cs
from convexsvm.testing import hard_problem, judge_solve
from tests.support import blobs, case_problem, each_statement, load_cases, reference

X, Y = blobs(30)
exactly = np.vectorize(Fraction, otypes=[object])


@pytest.mark.parametrize("first", range(0, 150, 30))
def test_seeded_hard_problems(first):
    seeds = range(first, first + 30)
    assert [seed for seed in seeds if judge_solve(hard_problem(seed)) != "right"] == []


@pytest.mark.parametrize("seed", [966, 2869, 3138, 5335])
def test_the_predictor_itself_is_optimal_where_a_miss_of_the_margin_is_dear(seed):
    assert judge_solve(hard_problem(seed)) == "right"


def test_the_judge_can_say_wrong_and_refused():
    class Careless(cs.SoftMargin):
        def solve(self, solver):
            return cs.SoftMargin(self.X, self.y, 1.0001 * self.C).solve(solver)

    assert judge_solve(Careless(X, Y)) == "wrong"
    given = cs.SoftMargin(cs.RBF(0.01)(X), Y, 1e10, kernel=cs.Precomputed())
    assert judge_solve(given) == "refused"


@pytest.mark.parametrize(
    "problem",
    [
        cs.SoftMargin(X * 1e7, Y, kernel=cs.Polynomial(2)),
        cs.SoftMargin(X + 1e9, Y, 10, kernel=cs.Polynomial(3)),
        cs.SoftMargin(X * 1e8, Y, 1e10),
        cs.SquaredHinge(X + 2000, Y, 10, kernel=cs.Polynomial(4)),
        cs.HardMargin(np.arange(7.0) + 1e5, np.arange(7) % 2, kernel=cs.Polynomial(6)),
        cs.SoftMargin(
            X[[0, *range(9)]] * 1e9, Y[1:11], kernel=cs.Polynomial(18)
        ),  # the kernel overflows
    ],
    ids=repr,
)
def test_more_bits_agree_with_rationals(problem):
    solution = pickle.loads(pickle.dumps(problem.solve()))
    exact = problem.replace(X=exactly(problem.X)).solve_exact()
    assert "balls" in solution.certificate.precision
    assert solution.certificate.lower <= exact.objective <= solution.certificate.upper
    between = (problem.X[1:] + problem.X[:-1]) / 2
    expected = exact.decision_function(exactly(between)).astype(float)
    assert solution.decision_function(between) == pytest.approx(expected, rel=1e-9, abs=1e-9)
    assert problem.verify(**solution.unrounded).optimal
    assert "more digits than float64" in str(solution)


@each_statement
def test_a_margin_too_thin_for_floats(state):
    x = np.arange(30.0)
    program = state(cs.HardMargin(x, x % 2, kernel=cs.RBF(1e-3)))
    solution = program.solve()
    with mpmath.workdps(300):  # every point is on the margin
        K = [[mpmath.exp(-mpmath.mpf(1e-3) * (a - b) ** 2) for b in x] + [1] for a in x]
        *beta, b = mpmath.lu_solve([*K, [1] * 30 + [0]], [*(2 * (x % 2) - 1), 0])
    assert [*solution.alpha, solution.b] == pytest.approx([*map(float, np.abs(beta)), float(b)])
    assert solution.decision_function(x) == pytest.approx(2 * (x % 2) - 1)


def test_an_overlap_too_fine_for_floats_is_proved():
    x = np.arange(8.0) + 1e5  # a sextic has no seven roots
    with pytest.raises(cs.NotSeparableError) as caught:
        cs.HardMargin(x, x % 2, kernel=cs.Polynomial(6)).solve()
    assert caught.value.weights * 64 == pytest.approx([1, 7, 21, 35, 35, 21, 7, 1])


def test_a_cubic_kernel_on_unscaled_breast_cancer():
    X, y = load_breast_cancer(return_X_y=True)
    assert judge_solve(cs.SoftMargin(X[::3], y[::3], kernel=cs.Polynomial(3))) == "right"


def test_any_tolerance_can_be_met():
    assert cs.SoftMargin(X, Y, kernel=cs.RBF()).solve(tol=1e-40).certificate.relative_gap <= 1e-40


def test_rounded_alpha_is_said_to_have_too_few_digits():
    problem = cs.SoftMargin(X * 1e7, Y, kernel=cs.Polynomial(2))
    result = problem.verify(problem.solve().alpha)
    assert not result.optimal
    assert "last bits of α" in result.notes[0]


@pytest.mark.parametrize("case", [c for c in load_cases("hard") if "w" in c[0][0]["answer"]][:8])
def test_rigorous_bounds_hold_the_known_optimum(case):
    problem = case_problem(case)
    proof = problem.verify(**problem.solve().unrounded, rigorous=True)
    assert proof.optimal
    assert proof.lower <= Fraction(case["answer"]["objective_30_digits"]) <= proof.upper


@pytest.mark.parametrize(
    "kernel",
    [
        cs.RBF(0.5) * cs.Laplacian(0.2) + 3 * cs.Polynomial(3, 0.3, 0),
        cs.RBF(0.1).taylor(2),
        cs.RBF(0.1).taylor(9),
        cs.GaussianBasis.evenly_spaced([-2, -2], [2, 2], 3),
        cs.SigmoidBasis([-1, 0, 1], 0.5),
        cs.FourierBasis(2, 7.0),
        cs.SplineBasis([-3, 0, 3]),
        cs.FunctionKernel(lambda A, B: (A @ B.T + 1) ** 2),
    ],
    ids=repr,
)
def test_every_kernel_gives_the_same_in_balls(kernel):
    problem = cs.SoftMargin(X, Y, 2, kernel=kernel)
    solution = problem.solve()
    for w in (None, solution.w):
        proof = problem.verify(solution.alpha, solution.b, w, tol=1e-10, rigorous=True)
        assert proof.optimal
        assert proof.decision_values == pytest.approx(solution.decision_values, abs=1e-11)
    assert bool(proof.notes) == isinstance(kernel, cs.FunctionKernel)


def test_a_narrow_kernel_on_points_that_are_far_apart():
    # ‖x‖² + ‖z‖² − 2x·z would leave an error of 1e40 in the exponent.
    x = [[0.1, 0.3], [1e30 / 3, 0], [1e30 / 3, 1e-10]]
    problem = cs.HardMargin(x, [0, 0, 1], kernel=cs.RBF(1e20))
    solution = problem.solve(tol=1e-25)
    assert problem.verify(**solution.unrounded, rigorous=True).optimal
    assert solution.objective == pytest.approx(problem.solve().objective)


def test_a_proof_sees_what_floats_round_away():
    # Two points at the distance D have α = 2/D², and here D² = 2 − 2 exp(−1e-20).
    problem = cs.HardMargin([0, 1e-10], [0, 1], kernel=cs.RBF(1))
    with mpmath.workdps(60):
        alpha = Fraction(str(-1 / mpmath.expm1(-(mpmath.mpf(1e-10) ** 2))))
    assert problem.verify([alpha] * 2, rigorous=True, tol=1e-30).optimal
    assert not problem.verify([float(alpha)] * 2, rigorous=True, tol=1e-40).optimal


def test_the_limits_of_higher_precision_are_named():
    with pytest.raises(cs.InputError, match="3,000 rows"):
        cs.SoftMargin(*blobs(3001), kernel=cs.RBF()).verify(np.zeros(3001), rigorous=True)
    with pytest.raises(cs.NotCertifiedError, match="beyond the range of floats"):
        cs.HardMargin([0, 1e100], [0, 1], kernel=cs.Polynomial(2)).solve()


NIST = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley"]


@pytest.mark.parametrize("name", NIST + [f"Wampler{k}" for k in range(1, 6)])
def test_nist(name):
    path = reference(f"nist/{name}.dat")
    lines = [line.split() for line in path.read_text().splitlines()[:60]]
    certified = [float(line[1]) for line in lines if re.match(r"B\d+ \S+ \S+$", " ".join(line))]
    table, intercept = np.loadtxt(path, skiprows=60), not name.startswith("NoInt")
    basis = cs.PolynomialBasis(1 if name == "Longley" else len(certified) - intercept)
    arguments = {"X": table[:, 1:], "t": table[:, 0], "basis": basis, "intercept": intercept}
    problem = cs.LeastSquares(**arguments)
    for fit in (problem.solve(), cs.analytic.least_squares(**arguments), problem.solve_exact()):
        found = [float(number) for number in [fit.b] * intercept + [*fit.w]]
        assert found == pytest.approx(certified, rel=10**-12.5, abs=0)


STEPS = np.arange(20.0)


@pytest.mark.parametrize(
    ("x", "degree", "options"),
    [
        (np.linspace(0, 1, 20), 9, {}),
        (np.linspace(1, 2, 20), 7, {"sample_weight": 1 + STEPS / 7, "ridge": 1e-13}),
        (1.7e9 + 10 * STEPS, 2, {}),
        (2000 + STEPS / 3, 7, {"intercept": False}),
        (1.7e9 + STEPS % 4, 5, {}),  # four distinct points
        (np.vander(738_000 + STEPS, 4)[:, :-1], 1, {}),
        (np.c_[STEPS, 2 * STEPS, STEPS**2], 1, {"ridge": 1e-10}),
    ],
)
def test_ill_conditioned_fits_have_every_digit(x, degree, options):
    problem = cs.LeastSquares(x, np.sin(STEPS), basis=cs.PolynomialBasis(degree), **options)
    fit = problem.solve()
    binary = {name: exactly(value)[()] for name, value in options.items() if name != "intercept"}
    exact = problem.replace(X=exactly(problem.X), t=exactly(problem.t), **binary).solve_exact()
    assert [*fit.w, fit.b] == pytest.approx([*map(float, [*exact.w, exact.b])], rel=1e-13, abs=0)
    assert fit.certificate.lower <= exact.objective <= fit.certificate.upper
    expected = exact.predict(exactly(problem.X)).astype(float)
    assert fit.predict(x) == pytest.approx(expected, abs=1e-6)
    assert problem.verify(**fit.unrounded, rigorous=True).optimal


@pytest.mark.parametrize("count", [9, 30])
def test_wide_gaussians_are_fitted_on_their_true_values(count):
    x, t, centres = STEPS / 19, np.sin(STEPS), np.linspace(0, 1, count)
    fit = cs.LeastSquares(x, t, basis=cs.GaussianBasis(centres, 2.0), intercept=False).solve()
    with mpmath.workdps(400):
        A = mpmath.matrix(
            [[mpmath.exp(-((mpmath.mpf(a) - c) ** 2) / 8) for c in centres] for a in x]
        )
        target = mpmath.matrix(t)
        w = mpmath.lu_solve(A.T * A, A.T * target) if count < 20 else A.T * (A * A.T) ** -1 * target
        expected = [float(value) for value in A * w]
    assert fit.w == pytest.approx([float(value) for value in w], rel=1e-12)
    assert fit.predict(x) == pytest.approx(expected, abs=1e-12)


NANOSECONDS = 1_700_000_000_000_000_000 + 100 * np.arange(6)


def test_digits_that_floats_lose_are_part_of_the_data():
    labels = [0, 0, 0, 1, 1, 1]
    for problem in (cs.SoftMargin(NANOSECONDS, labels), cs.HardMargin(NANOSECONDS, labels)):
        solution = problem.solve()
        assert solution.objective == pytest.approx(1 / 5000)
        assert solution.predict(NANOSECONDS).tolist() == labels
        assert problem.verify(problem.solve_exact().alpha).optimal
    assert cs.HardMargin([[2**60, 0.5], [2**60 + 1, 0.5]], [0, 1]).solve_exact().objective == 2

    line = cs.LeastSquares(NANOSECONDS, np.arange(6))
    assert line.solve().predict(NANOSECONDS) == pytest.approx(np.arange(6))
    for rigorous in (False, True):
        assert line.verify(w=[0], b=2.5, rigorous=rigorous).verdict == "suboptimal"


@pytest.mark.parametrize("degree", [2, 3])
def test_rounded_features_prove_no_overlap(degree):
    x, y = 1e8 + np.array([0, 1, 3, 4]), [0, 1, 1, 0]
    assert cs.HardMargin(x, y, kernel=cs.Polynomial(degree)).solve().predict(x).tolist() == y


@pytest.mark.parametrize("rigorous", [False, True])
@pytest.mark.parametrize(
    "problem",
    [
        cs.SoftMargin(np.arange(2001, 2021), [0, 1] * 10, 10, kernel=cs.Polynomial(7)),
        cs.SoftMargin(1.7e9 + np.array([0, 1, 3, 4, 6, 7]), [0, 0, 1, 0, 1, 1], 1000),
    ],
    ids=repr,
)
def test_the_exact_optimum_is_optimal(problem, rigorous):
    exact = problem.solve_exact()
    assert problem.verify(exact.alpha, rigorous=rigorous).optimal
    assert problem.verify(exact.alpha, exact.b, rigorous=rigorous).optimal


def test_columns_that_only_look_dependent():
    z, u = np.random.default_rng(0).normal(size=(2, 30))
    faint = cs.LeastSquares(np.c_[z, 1e9 + 1e-6 * u], z + u)
    light = cs.LeastSquares(np.c_[z, u], z + u**2, sample_weight=[1e34] * 2 + [1] * 28)
    for problem in (faint, light):
        assert problem.solve().rank == 3
        assert problem.verify(**problem.solve().unrounded, rigorous=True).optimal
    # The two sigmoids differ by 1e-17 at x = 1 and at x = 2, and by far less at the ends.
    steps = cs.LeastSquares([0, 1, 2, 3], [0, 1, 5, 2], basis=cs.SigmoidBasis([1.4, 1.6], 0.01))
    assert steps.solve().objective == pytest.approx(1)
    twice = steps.replace(basis=cs.GaussianBasis([1, 1], 1)).solve()
    assert (twice.rank, twice.w[0]) == (2, pytest.approx(twice.w[1]))


def test_an_offset_in_t_does_not_make_a_wrong_fit_exact():
    problem = cs.LeastSquares(np.arange(10), 1.7e15 + np.arange(10))
    assert problem.verify(w=[0], b=1.7e15 + 4.5).verdict == "suboptimal"
    assert problem.solve().w == pytest.approx([1])


def test_the_ends_of_the_range_of_floats():
    tiny = cs.HardMargin([0, 1e-100], [0, 1], kernel=cs.Polynomial(2, coef0=0))
    assert tiny.solve_exact().objective == 2 * 10**400
    flat = cs.LeastSquares([0, 1e130, 2e130], [0, 1e-130, 2e-130])
    assert flat.verify(w=[0], b=0, rigorous=True).w_distance == pytest.approx(1e-260, 1e-9, 0)
    heavy = cs.LeastSquares([0, 1, 2], [0, 1e139, 1e139], sample_weight=[1e40] * 3)
    assert heavy.verify(w=[0], b=0, rigorous=True).upper == np.inf


def test_l1_problems_are_certified_on_digits_that_floats_lose():
    x = [2**60 + k for k in range(4)]  # all one float
    svm = cs.L1SVM(x, [0, 0, 1, 1], C=10).solve()
    assert svm.objective == pytest.approx(2, rel=1e-9)
    assert svm.predict(x).tolist() == [0, 0, 1, 1]
    # 5(1 − w)² + 0.1w is least at w = 0.99.
    assert cs.Lasso(x, [0, 1, 2, 3], 0.1).solve().objective == pytest.approx(0.0995, rel=1e-9)
