"""Hulls are said to meet only where they do, however thin the margin."""

from fractions import Fraction

import numpy as np
import pytest

import convexsvm as cs
from tests.support import assert_in_both_hulls, blobs, stamps

SEPARATORS = {
    "HardMargin": cs.HardMargin,
    "NuSVM": lambda X, y, **options: cs.NuSVM(X, y, 0.2, **options),
    "NearestHulls": cs.NearestHulls,
}
each_separator = pytest.mark.parametrize("separator", SEPARATORS.values(), ids=SEPARATORS.keys())


@each_separator
@pytest.mark.parametrize(("span", "kind"), [(3 * 10**13, np.int64), (7 * 10**15, float)])
def test_whole_numbers_carry_no_rounding(separator, span, kind):
    X, duration = stamps(60, span)
    problem = separator(X.astype(kind), duration > 2)
    solution = problem.solve()
    assert (solution.predict(X) == (duration > 2)).all()
    assert problem.verify(w=solution.unrounded["w"], b=solution.unrounded["b"]).optimal


def test_the_note_and_the_one_class_svm_on_whole_numbers():
    X, duration = stamps(40, 7 * 10**15)
    assert "No C gets" not in str(cs.SoftMargin(X, duration > 2, 1e-3).solve())
    signed = np.where(duration % 2, 1, -1)[:, None] * X[:, :1] + [0, 1]  # the second is 1 more
    assert cs.OneClass(signed, 0.2).solve().objective == pytest.approx(-0.25)


def close_classes(random, kind):
    rows = int(random.choice([6, 12]))
    steps, kernel = np.append([0, 4], random.integers(0, 5, rows - 2)), cs.Linear()
    y = np.append([False, True], steps[2:] > 2 if random.random() < 0.5 else steps[2:] % 2 > 0)
    if kind == "thin":
        X = np.append([-(10**15), 10**15], steps[2:])
    elif kind == "an outlier":
        X = np.c_[steps + random.random(rows) / 2, random.normal(size=rows)]
        X[1] = 10 ** random.uniform(8, 16)
    elif kind == "powers":
        X = 10 ** random.integers(2, 9) + random.permutation(rows)
        kernel = cs.Polynomial(int(random.integers(2, 6)))
    else:
        start = random.integers(0, 10**15, rows) + (10**18 if kind == "nanoseconds" else 0)
        X = np.c_[start, start + steps]
    return X, y, kernel


def meets(solve):
    try:
        solve()
    except cs.NotSeparableError:
        return True
    return False


@pytest.mark.parametrize("kind", ["whole", "nanoseconds", "thin", "an outlier", "powers"])
def test_overlaps_agree_with_exact_arithmetic(kind):
    random, outcomes = np.random.default_rng(0), set()
    for _ in range(8):
        X, y, kernel = close_classes(random, kind)
        exactly = np.vectorize(Fraction, otypes=[object])(X)
        truth = meets(cs.HardMargin(exactly, y, kernel=kernel).solve_exact)
        for separator in (cs.HardMargin, cs.NearestHulls):
            assert meets(separator(X, y, kernel=kernel).solve) == truth
        outcomes.add(truth)
    assert outcomes == {False, True}


@pytest.mark.parametrize("separator", [cs.HardMargin, cs.NearestHulls])
def test_decimals_need_meet_only_to_within_their_rounding(separator):
    X, y = [[0.1, 0.3, 7], [0.2, 0.6, 8], [0.3, 0.9, 9]], [0, 1, 0]
    with pytest.raises(cs.NotSeparableError) as caught:
        separator(X, y).solve()
    assert_in_both_hulls(caught.value.weights, X, y)


@pytest.mark.parametrize("separator", [cs.HardMargin, cs.NearestHulls])
def test_a_gram_matrix_of_whole_numbers_is_exact(separator):
    x = np.array([0, 9 * 10**7, 9 * 10**7 + 1])
    with pytest.raises(cs.NotCertifiedError):
        separator(np.outer(x, x), [0, 0, 1], kernel=cs.Precomputed()).solve()
    with pytest.raises(cs.NotSeparableError):
        separator(np.outer([1, 2, 4], [1, 2, 4]), [0, 1, 0], kernel=cs.Precomputed()).solve()


def test_points_that_only_floats_make_equal():
    x = 17 * 10**17 + np.array([0, 1, 10**9, 10**9 + 1])
    solution = cs.NearestHulls(x, [0, 1, 0, 1], kernel=cs.RBF(1)).solve()
    assert solution.distance**2 == pytest.approx(1 - np.exp(-1))


@pytest.mark.parametrize("name", [*SEPARATORS, "OneClass"])
def test_a_search_that_is_cut_short_claims_nothing(name):
    X, y = blobs(3000, 300, gap=0.02)
    problem = cs.OneClass(X, 0.1) if name == "OneClass" else SEPARATORS[name](X, y)
    with pytest.raises(cs.NotCertifiedError, match=r"time limit of 0\.2 s ran out"):
        problem.solve(time_limit=0.2)


def test_an_optimum_of_zero_is_not_returned_when_time_is_up():
    problem = cs.NuSVM([[0, 0], [1, 1], [0, 1], [1, 0]], [0, 0, 1, 1], nu=1)
    with pytest.raises(cs.NotCertifiedError, match="time limit"):
        problem.solve(time_limit=1e-9)
