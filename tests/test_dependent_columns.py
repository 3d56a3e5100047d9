"""What least squares takes for a dependence, and what `verify` forgives an exact fit."""

from fractions import Fraction

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

import convexsvm as cs
from tests.support import stamps


def exact_optimum(X, t, sample_weight=None, **options):
    """Of the numbers as they are in binary."""
    exactly = np.vectorize(Fraction, otypes=[object])
    weights = None if sample_weight is None else exactly(sample_weight)
    return cs.LeastSquares(exactly(X), exactly(t), sample_weight=weights, **options).solve_exact()


@pytest.mark.parametrize("kind", [np.int64, float])
def test_whole_numbers_carry_no_rounding(kind):
    X, duration = stamps()
    problem = cs.LeastSquares(X.astype(kind), duration)
    assert problem.solve().w == pytest.approx([-1, 1])
    assert cs.analytic.least_squares(X.astype(kind), duration).w == pytest.approx([-1, 1])
    assert problem.verify(w=[-1, 1], b=0).optimal
    for w, b in (([0, 0], duration.mean()), ([-1, 1], 0.25)):
        assert problem.verify(w=w, b=b).verdict == "suboptimal"


def nearly_dependent(random, kind):
    """Columns whose difference is far below their size, is data, and explains the targets."""
    rows = int(random.choice([60, 150] if kind == "seconds" else [8, 30, 150]))
    steps, other = random.integers(0, 5, rows), random.normal(size=rows)
    start = 10**15 + random.integers(0, 10 ** random.integers(6, 16), rows)
    if kind == "seconds":
        start = 1.7e9 + 3e7 * random.random(rows)
        X = np.c_[start, start + steps * 2.0**-22]
    elif kind == "a sum":
        X = np.c_[start, start[::-1] // 7, start + start[::-1] // 7 + steps]
    elif kind == "a code for missing":
        X = np.c_[other, steps + random.random(rows)]
        X[: random.integers(1, rows - 5)] = 1e20
    else:
        X = np.c_[start, start + steps] + (10**18 if kind == "nanoseconds" else 0)
    if kind != "nanoseconds" and random.random() < 0.5:
        X = np.c_[X, np.eye(2)[np.arange(rows) % 2], random.normal(size=rows)]
    noise = random.choice([0, 0.3] if kind == "seconds" else [0, 0.3, 100])
    return X, steps + noise * random.normal(size=rows)


@pytest.mark.parametrize("kind", ["whole", "nanoseconds", "seconds", "a sum", "a code for missing"])
def test_the_bounds_hold_the_exact_optimum(kind):
    random = np.random.default_rng(0)
    for _ in range(12):
        X, t = nearly_dependent(random, kind)
        weights = random.choice([0.5, 1, 3], len(t)) if random.random() < 0.3 else None
        options = {"sample_weight": weights, "intercept": bool(random.random() < 0.7)}
        bounds = cs.LeastSquares(X, t, **options).solve("FAST").certificate
        assert bounds.lower <= exact_optimum(X, t, **options).objective <= bounds.upper


def test_digits_that_floats_lose_count_in_a_large_array_too():
    random = np.random.default_rng(0)
    start, steps = 10**18 + random.integers(0, 10**17, 10_001), random.integers(0, 5, 10_001)
    assert cs.LeastSquares(np.c_[start, start + steps], steps).solve().w == pytest.approx([-1, 1])


@pytest.mark.parametrize("rows", [4, 9, 200, 2000])
@pytest.mark.parametrize(("slope", "offset"), [(3, 0), (1.8, 32), (0.1, 0)])
def test_rounding_still_gives_the_shortest_w(rows, slope, offset):
    random = np.random.default_rng(rows)
    counts = np.arange(1.0, rows + 1)
    for x in (counts, counts / 10, 0.7 * (counts % 4) + 1.1, np.exp(2 * random.normal(size=rows))):
        for t in (x**2, 2 * x + 1, random.integers(0, 6, rows), x * random.normal(size=rows)):
            fit = cs.LeastSquares(np.c_[x, slope * x + offset], t).solve("FAST")
            expected = np.polyfit(x, t, 1)[0] * np.array([1, slope]) / (1 + slope**2)
            assert fit.w == pytest.approx(expected, abs=1e-9)


def test_functions_that_are_constant_only_in_floats():
    x = np.arange(20.0)
    assert cs.LeastSquares(1e-10 * x, x**2, basis=cs.FourierBasis(1)).solve().objective < 1e-20


def test_without_more_bits_a_false_dependence_is_refused(monkeypatch):
    monkeypatch.setattr("convexsvm.duality.least_squares.PRECISE_ENTRIES", 0)
    x, t = np.arange(40) % 4, np.resize([0, 1, 5, 2], 40)
    for problem in (
        cs.LeastSquares(*stamps()),
        cs.LeastSquares(x, t, basis=cs.GaussianBasis([0, 1], 1e9)),
        cs.LeastSquares(x, t, basis=cs.SigmoidBasis([1.4, 1.6], 0.01)),
    ):
        with pytest.raises(cs.NotCertifiedError, match="lost rank"):
            problem.solve()


@pytest.mark.parametrize("rigorous", [False, True])
@pytest.mark.parametrize("noise", [1, 1e-4])
def test_a_good_fit_is_no_exact_fit(noise, rigorous):
    x = 86400 * np.arange(1000.0)
    t = 1.00002 * x + noise * np.random.default_rng(0).normal(size=1000)
    problem = cs.LeastSquares(x, t)
    best = problem.solve()
    assert problem.verify(w=best.w, b=best.b, rigorous=rigorous).optimal
    for shift in (20 * noise, noise / 20):
        assert problem.verify(w=best.w, b=best.b + shift, rigorous=rigorous).verdict == "suboptimal"


def test_the_other_regressions_have_no_floor():
    x = 86400 * np.arange(30.0)
    t = 1.00002 * x + np.random.default_rng(0).normal(size=30)
    for problem in (
        cs.KernelRidge(x, t, 1e-3),
        cs.Lasso(x, t, 1e6),
        cs.EpsilonSVR(x, t),
        cs.NuSVR(x, t),
    ):
        best = problem.solve(tol=1e-7)
        assert problem.verify(w=best.w, b=best.b + 20).verdict == "suboptimal"


def test_an_exact_fit_is_forgiven_its_rounding_and_no_more():
    X = np.random.default_rng(0).normal(size=(3000, 4)) + 100
    t = X @ [0.1, -2, 0.3, 7] + 3
    model = LinearRegression().fit(X, t)
    assert cs.audit(model, X, t).optimal
    model.intercept_ += 1e-9
    assert cs.audit(model, X, t).verdict == "suboptimal"


def test_neither_a_huge_target_nor_a_huge_w_excuses_other_errors():
    x = np.arange(10.0)
    outlier = cs.LeastSquares(np.c_[x, x == 0], np.append(2.0**60, x[1:]), intercept=False)
    assert outlier.verify(w=[1, 2.0**60]).optimal
    assert outlier.verify(w=[2, 2.0**60]).verdict == "suboptimal"
    twice = cs.LeastSquares(np.c_[x, x], 2 * x)
    assert not twice.verify(w=[2.0**30 + 2, -(2.0**30)], b=1e-7).optimal


def test_a_fit_in_more_bits_is_held_to_the_time_limit():
    x = np.linspace(0, 1, 4000)
    problem = cs.LeastSquares(x, np.sin(9 * x), basis=cs.PolynomialBasis(60))
    for solve in (problem.solve, problem.solve_exact):
        with pytest.raises(cs.NotCertifiedError, match=r"time limit of 0\.05 s"):
            solve(time_limit=0.05)


@pytest.mark.parametrize("degree", [0, 1, 3])
def test_splines_have_the_same_values_in_more_bits(degree):
    x = np.append(np.linspace(-1, 4, 41), [0.3, 2.9])
    problem = cs.LeastSquares(x, np.sin(x), basis=cs.SplineBasis([0, 0.5, 2, 3], degree))
    fit = problem.solve()
    assert problem.verify(w=fit.w, b=fit.b, rigorous=True).optimal
    assert problem.solve_exact().w.astype(float) == pytest.approx(fit.w)


@pytest.mark.parametrize("start", [0.5, 300, 1e6])
def test_splines_on_one_piece_are_the_polynomials(start):
    steps = np.arange(20)
    x, t = start + steps / 4096, np.sin(steps)
    fit = cs.LeastSquares(x, t, basis=cs.SplineBasis([0, 0.25, 1])).solve()
    cubic = np.polynomial.Polynomial.fit(steps, t, 3)
    assert fit.predict(x) == pytest.approx(cubic(steps), abs=1e-9)


def dependent_design(kind, rows):
    """Ten columns in very different units, and some that depend exactly on others."""
    random = np.random.default_rng(rows)
    free = random.normal(size=(rows, 8)) * np.logspace(-10, 4, 8)
    counts = random.integers(0, 9, (rows, 2)).astype(float)
    category, rare = np.eye(4)[random.integers(4, size=rows)], np.zeros((rows, 2))
    rare[7] = 17, 203
    more = {
        "empty": np.zeros((rows, 2)),
        "constant": np.full((rows, 2), 0.1),
        "category": category,
        "standardised category": (category - category.mean(axis=0)) / category.std(axis=0),
        "total": counts @ [[1], [3]],
        "rare": rare,
        "two groups": np.c_[2 * free[:, 0], counts[:, 0]],
    }[kind]
    t = free @ np.logspace(10, -4, 8) + counts @ [1, -2] + category @ [1, 2, 3, 4]
    return np.c_[free, counts, more], t + random.normal(size=rows), 1.0 + np.arange(rows) % 3


@pytest.mark.parametrize("rows", [60, 9_500])  # by QR, and by Cholesky's method
@pytest.mark.parametrize(
    ("kind", "intercept"),
    [
        ("empty", True),
        ("constant", True),
        ("constant", False),
        ("category", True),
        ("standardised category", True),
        ("total", False),
        ("rare", True),
        ("two groups", True),
    ],
)
def test_every_entry_of_the_shortest_w_is_right(kind, intercept, rows):
    X, t, weights = dependent_design(kind, rows)
    fit = cs.LeastSquares(X, t, intercept=intercept, sample_weight=weights).solve()
    exact = exact_optimum(X, t, weights, intercept=intercept)
    assert fit.w == pytest.approx(exact.w.astype(float), rel=1e-9, abs=0)
    assert fit.rank < fit.n_parameters

    root = np.sqrt(weights)[:, None]
    centred = X - np.average(X, axis=0, weights=weights) if intercept else X
    lengths = np.linalg.norm(root * X, axis=0)
    singular = np.linalg.svd(root * centred / np.where(lengths > 0, lengths, 1), compute_uv=False)
    singular = singular[singular > 1e-10]
    assert fit.rank == len(singular) + (1 if intercept else 0)
    assert fit.condition_number == pytest.approx(singular[0] / singular[-1])


def test_a_large_design_that_is_nearly_dependent_keeps_its_rank():
    X, t, _ = dependent_design("total", 9_500)
    X[0, -1] += 2.0**-20
    fit = cs.LeastSquares(X, t).solve()
    assert fit.rank == fit.n_parameters
    assert fit.residuals[0] == pytest.approx(0, abs=1e-6)  # the difference fits that row alone
