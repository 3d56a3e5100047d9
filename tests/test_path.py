"""The exact path in C, and grids."""

import pickle
from itertools import pairwise

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_iris

import convexsvm as cs
from tests.support import FAMILY, blobs, build, targets

X, Y = blobs(50)
IRIS, KIND = load_iris(return_X_y=True)
BITS = np.random.default_rng(0).integers(2, size=(70, 6))
PROBLEMS = {
    "linear": cs.SoftMargin(X, Y),
    "RBF": cs.SoftMargin(X, Y, kernel=cs.RBF()),
    "no intercept": cs.SoftMargin(X, Y, kernel=cs.RBF(), intercept=False),
    "weights": cs.SoftMargin(X, Y, sample_weight=np.arange(50) % 3, class_weight={1: 3}),
    "duplicates": cs.SoftMargin(np.round(X), Y, kernel=cs.RBF(0.5)),
    "ties": cs.SoftMargin(np.round(2 * X), Y, kernel=cs.Polynomial(2, 0.25)),
    "singular": cs.SoftMargin((X @ X.T + 1) ** 2, Y, kernel=cs.Precomputed()),
    "all on the margin": cs.SoftMargin(X, np.arange(50) % 7 == 0),
    "sparse bits": cs.SoftMargin(sparse.csr_array(BITS[:, 1:]), BITS[:, :3].sum(axis=1) > 1),
    "iris": cs.SoftMargin(IRIS[50:], KIND[50:]),
}


@pytest.mark.parametrize("name", PROBLEMS)
def test_alpha_is_linear_between_the_breakpoints_and_optimal(name):
    problem = PROBLEMS[name]
    path = problem.path(C=(1e-3, 100))
    ends = [1e-3, *path.breakpoints, 100]
    assert path.exact
    assert (np.diff(ends) > 0).all()
    before = None
    for event, (low, high) in zip([None, *path.events], pairwise(ends), strict=True):
        middle = problem.replace(C=(low + high) / 2)
        alpha = (path.alpha(low) + path.alpha(high)) / 2
        assert middle.verify(alpha, tol=1e-8).optimal
        share = alpha / np.where(middle.costs, middle.costs, 1)
        states = np.digitize(share, [1e-11, 1 - 1e-11])
        if event:
            changed = states != before
            assert changed.any()
            assert event.entering.tolist() == np.flatnonzero(changed & (before != 1)).tolist()
            assert event.to_zero.tolist() == np.flatnonzero(changed & (states == 0)).tolist()
            assert event.to_cap.tolist() == np.flatnonzero(changed & (states == 2)).tolist()
        before = states
    for C in (1e-3, ends[len(ends) // 2], 0.37, 100):
        ours, expected = path.at(C), problem.replace(C=C).solve()
        assert ours.certificate.optimal
        assert ours.decision_values == pytest.approx(expected.decision_values, abs=1e-7)


def test_two_points_have_an_empty_margin_until_c_is_2_over_d_squared():
    path = cs.SoftMargin([0, 4], ["a", "b"]).path(C=(0.01, 10))
    assert path.breakpoints == pytest.approx([1 / 8], rel=1e-14)
    assert path.frame.drop(columns="C").values.tolist() == [[[], [0, 1], [], []]]
    assert cs.analytic.two_points([0, 4], [0, 1], 0.05).check(path.at(0.05))
    assert "Exact path" in str(pickle.loads(pickle.dumps(path)))


def test_a_larger_path():
    problem = cs.SoftMargin(*blobs(700, 4, gap=0.4), kernel=cs.RBF())
    path = problem.path(C=(0.01, 30))
    assert len(path.breakpoints) > 500
    assert path.alpha(7) == pytest.approx(problem.replace(C=7).solve().alpha, abs=1e-6)
    assert path.at(7).provenance.steps == 0
    with pytest.raises(cs.NotCertifiedError, match="time limit"):
        problem.path(C=(0.01, 30), time_limit=1e-6)


def test_the_time_limit_holds_on_a_grid_of_solves_that_are_one_step():
    problem = cs.LeastSquares([0, 1, 3], [1, 2, 2])
    with pytest.raises(cs.NotCertifiedError, match=r"time limit of 0\.01 s"):
        problem.path(ridge=(0.1, 10), points=5000, time_limit=0.01)


def test_breakpoints_that_float64_cannot_place_are_refused():
    with pytest.raises(cs.NotCertifiedError, match="traced only up to"):
        cs.SoftMargin(X * [1e6, 1], Y).path(C=(1e-13, 1e3))


@pytest.mark.parametrize("rows", [30, 90])
@pytest.mark.parametrize("name", FAMILY)
def test_every_formulation_has_a_grid(name, rows):
    X, y = blobs(rows, 3, gap=1.5)
    problem = build(name, X + 3, y)
    for parameter, value in FAMILY[name].items():
        path = problem.path(**{parameter: (value, 2 * value)}, points=3)
        assert not path.exact
        assert len(path.frame) == len(path.solutions) == 3
        for each in (path.breakpoints[1], 1.9 * value):
            expected = problem.replace(**{parameter: each}).solve().objective
            assert path.at(each).objective == pytest.approx(expected, rel=1e-9)


def test_grids_in_the_parameters_of_a_kernel_or_a_basis():
    path = PROBLEMS["RBF"].path(gamma=(0.1, 10))
    assert path.breakpoints == pytest.approx(np.geomspace(0.1, 10, 25))
    expected = cs.SoftMargin(X, Y, kernel=cs.RBF(0.7)).solve()
    assert path.at(0.7).alpha == pytest.approx(expected.alpha)
    lasso = cs.Lasso(X, targets(X), basis=cs.PolynomialBasis(1)).path(degree=(1, 3))
    assert [len(each.w) for each in lasso.solutions] == [2, 5, 9]
    ridge = cs.LeastSquares(X, targets(X)).path(ridge=[10, 0, 1])
    assert ridge.frame["objective"].is_monotonic_increasing


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "one parameter"),
        ({"C": (1, 2), "gamma": (1, 2)}, "one parameter"),
        ({"C": (2, 1)}, "Give a range"),
        ({"C": 1}, "Give a range"),
        ({"C": (0, 1)}, "C must be greater than 0"),
        ({"nu": (0.1, 0.2)}, "no parameter 'nu'"),
    ],
)
def test_bad_ranges(arguments, message):
    with pytest.raises(cs.InputError, match=message):
        PROBLEMS["linear"].path(**arguments)


def test_a_value_beyond_the_path():
    with pytest.raises(cs.InputError, match="goes from 1 to 2"):
        PROBLEMS["linear"].path(C=(1, 2)).at(3)
