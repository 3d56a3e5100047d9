"""Solutions as fractions."""

import pickle
from decimal import Decimal
from fractions import Fraction as F

import numpy as np
import pytest
from scipy.optimize import linprog

import convexsvm as cs
from tests.support import blobs, case_problem, load_cases, reference_libsvm


def exactly(texts):
    return [F(text) for text in texts]


@pytest.mark.parametrize("case", load_cases("textbook"))
def test_textbook_case(case):
    problem, expected = case_problem(case), case["exact"]
    if not expected.get("feasible", True):
        with pytest.raises(cs.NotSeparableError):
            problem.solve_exact()
        return
    exact = problem.solve_exact()
    numbers = [*exact.alpha, *exact.slack, *exact.b_interval, exact.b, exact.objective]
    assert {type(number) for number in numbers} == {F}
    assert exact.certificate.relative_gap == 0
    assert (exact.objective, exact.b) == (F(expected["objective"]), sum(exact.b_interval) / 2)
    assert list(exact.b_interval) == exactly(expected["b_interval"])
    assert exact.squared_norm == F(expected["w_norm_squared"])
    assert list(exact.decision_function(case["X"])) == exactly(expected["decision_values_at_mid_b"])
    assert list(exact.slack) == exactly(expected["slack_at_mid_b"])
    if expected["w"] is not None:
        assert list(exact.w) == exactly(expected["w"])

    vertices = [exactly(each) for each in expected.get("alpha_vertices") or [expected["alpha"]]]
    assert exact.alpha_is_unique == expected["alpha_unique"]
    assert list(exact.alpha) in vertices
    assert exact.alpha_ranges.tolist() == [[min(a), max(a)] for a in zip(*vertices, strict=True)]
    assert all(map(exact.accepts, [*vertices, np.sum(vertices, axis=0) / len(vertices)]))
    assert exact.accepts(problem.solve().alpha)
    assert not exact.accepts(exact.alpha * (1 + F(1, 10**9)))
    assert not exact.accepts(exact.alpha * (1 + F(1, 10**99)), tol=0)


def test_alpha_within_its_ranges_need_not_be_optimal():
    exact = cs.HardMargin([[1, 1], [-1, 1], [-1, -1], [1, -1]], [1, 1, -1, -1]).solve_exact()
    assert exact.alpha_ranges.tolist() == [[0, F(1, 2)]] * 4
    assert exact.accepts([0.1, 0.4, 0.4, 0.1])
    assert not exact.accepts([0.1, 0.4, 0.1, 0.4])
    assert "from 0 to 1/2" in str(pickle.loads(pickle.dumps(exact)))


@pytest.mark.parametrize("seed", range(25))
def test_degenerate_problems_against_linear_programs(seed):
    random = np.random.default_rng(seed)
    X, y = random.integers(-2, 3, (12, 2)), np.append([1, -1], random.choice([-1, 1], 10))
    C, intercept = random.choice([0.1, 1, 10]), bool(seed % 4)
    problem = cs.SoftMargin(X, y, C, intercept=intercept)
    exact, solution = problem.solve_exact(), problem.solve()
    assert [exact.objective, *exact.w, *exact.b_interval] == pytest.approx(
        [solution.objective, *solution.w, *solution.b_interval], abs=1e-12
    )
    # The optimal α are the feasible ones with the optimal w and sum.
    rows = np.vstack([X.T * y, np.ones(12), y * intercept])
    limits = {"A_eq": rows, "b_eq": rows @ solution.alpha, "bounds": (0, C)}
    ranges = [[s * linprog(s * unit, **limits).fun for s in (1, -1)] for unit in np.eye(12)]
    assert exact.alpha_ranges.astype(float) == pytest.approx(np.array(ranges), abs=1e-7)
    assert exact.alpha_is_unique == (np.ptp(ranges, axis=1).max() < 1e-7)


def test_floats_are_read_as_the_decimals_that_they_print_as():
    for x in ([0.1, 0.4], np.float32([0.1, 0.4]), [F(1, 10), 0.4]):
        exact = cs.HardMargin(x, [0, 1]).solve_exact()
        assert (exact.w[0], exact.b, exact.alpha[0]) == (F(20, 3), F(-5, 3), F(200, 9))
    weighted = cs.SoftMargin([0, 11, 10], [-1, -1, 1], 100, class_weight={-1: 0.5}).solve_exact()
    assert list(weighted.alpha) == exactly(["5.02", "50", "55.02"])


def test_fractions_are_accepted_wherever_a_number_is():
    third = F(1, 3)
    kernel = cs.Polynomial(F(1), gamma=third, coef0=F(1, 7)) * F(1, 11)
    problem = cs.SoftMargin([-third, third], [0, 1], 1, kernel=kernel, sample_weight=[third, 1])
    problem = pickle.loads(pickle.dumps(problem.replace(C=F(2, 7), class_weight={0: third})))
    cap, distance = F(2, 63), F(4, 297)  # α is the smaller cap
    exact = problem.solve_exact()
    assert list(exact.alpha) == [cap, cap]
    assert exact.objective == 2 * cap - cap**2 * distance / 2
    assert problem.solve().objective == pytest.approx(float(exact.objective))


def test_a_kernel_is_divided_exactly():
    for kernel in (cs.Linear() / 3, cs.Linear() * Decimal("0.1") / 0.3):
        assert cs.HardMargin([0, 1], [0, 1], kernel=kernel).solve_exact().objective == 6


def test_rules_are_applied_exactly():
    # var X = 14/9, so γ = 9/14. The weights are 3/4 and 3/2.
    kernel = cs.Polynomial(1, "scale", 0)
    exact = cs.SoftMargin([0, 1, 3], [0, 0, 1], 0.1, kernel=kernel, class_weight="balanced")
    assert list(exact.solve_exact().alpha) == [F(3, 40), F(3, 40), F(3, 20)]
    assert exact.solve_exact().squared_norm == F(9, 14) * F(15, 40) ** 2


def test_w_is_given_where_it_is_rational():
    dosage = cs.HardMargin([1, 2, 3], [0, 1, 0], kernel=cs.Polynomial(2, coef0=0.5))
    assert list(dosage.solve_exact().w) == [8, -2, 0]
    assert dosage.replace(kernel=cs.Polynomial(2)).solve_exact().w is None
    assert dosage.solve_exact().predict([1.2, 1.6]).tolist() == [0, 1]


def test_what_only_exact_arithmetic_separates():
    x = [0, 1, 1 + F(1, 10**30)]
    assert cs.HardMargin(x, [0, 0, 1]).solve_exact().w[0] == 2 * 10**30


def test_the_squared_hinge():
    (case,) = (each[0][0] for each in load_cases("textbook", "squared_hinge_half"))
    exact = cs.SquaredHinge(case["X"], case["y"], F(case["C"]) / 2).solve_exact()
    assert list(exact.alpha) == exactly(case["exact"]["alpha"])
    assert (exact.objective, exact.b) == (F(case["exact"]["objective"]), F(case["exact"]["b"]))


def test_heart_scale():
    problem = cs.SoftMargin(*reference_libsvm("heart_scale"))
    exact, solution = problem.solve_exact(), problem.solve()
    assert exact.alpha_is_unique
    assert exact.alpha.astype(float) == pytest.approx(solution.alpha, abs=1e-10)


def test_least_squares():
    line = cs.LeastSquares([0, 1, 2], [0, 0.3, 0.4]).solve_exact()
    assert (line.w[0], line.b, line.objective) == (F(1, 5), F(1, 30), F(1, 150))
    assert line.predict([0.5])[0] == F(2, 15)
    ridge = cs.LeastSquares([1, 2], [1, 1], ridge=F(1, 3), intercept=False).solve_exact()
    assert (ridge.w[0], ridge.b) == (F(9, 16), 0)
    shortest = cs.LeastSquares([0, 1], [0, 1], basis=cs.PolynomialBasis(3)).solve_exact()
    assert (list(shortest.w), shortest.objective) == ([F(1, 3)] * 3, 0)

    X, t = blobs(20)
    options = {"basis": cs.PolynomialBasis(2), "sample_weight": np.arange(20) % 3, "ridge": 0.1}
    problem = cs.LeastSquares(X, t, **options)
    assert problem.solve_exact().w.astype(float) == pytest.approx(problem.solve().w, rel=1e-12)


@pytest.mark.parametrize(
    ("problem", "message"),
    [
        (cs.SoftMargin([0, 1], [0, 1], kernel=cs.RBF()), "linear or polynomial kernel"),
        (cs.LeastSquares([0, 1], [0, 1], basis=cs.FourierBasis(1)), "polynomial basis"),
        (cs.SoftMargin(*blobs(4000), kernel=cs.Polynomial(2)), "3,000 rows"),
    ],
)
def test_what_has_no_exact_solution(problem, message):
    with pytest.raises(cs.InputError, match=message):
        problem.solve_exact()


def test_roles_and_the_margin():
    exact = cs.SoftMargin([0, 1, 3, 5], list("aabb"), C=0.1).solve_exact()
    assert exact.roles.tolist() == ["on margin", "inside", "inside", "on margin"]
    assert (exact.margin, exact.feature_names) == (pytest.approx(2.5), ["x"])
    assert "'b' where f > 0" in str(exact)
