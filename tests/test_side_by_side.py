"""The SVMs of a classifier that are solved side by side, against each one solved alone."""

import pickle
import threading
import time
from itertools import combinations

import numpy as np
import pytest
from scipy import sparse
from threadpoolctl import threadpool_limits

import convexsvm as cs
from convexsvm.estimators import SVMClassifier
from convexsvm.solvers.smo import side_by_side
from convexsvm.solvers.smo.held_columns import HeldColumns, bytes_needed

RANDOM = np.random.default_rng(1)
CLASS = RANDOM.integers(3, size=330)
X = RANDOM.normal(size=(330, 12)) + 2 * np.eye(3, 12)[CLASS]
NEW = RANDOM.normal(size=(2_000, 12))
WEIGHTS = RANDOM.integers(3, size=330)


def assert_as_alone(model, points, labels, weights=None):
    values = model.set_params(decision_function_shape="ovo").decision_function(NEW)
    for k, pair in enumerate(combinations(model.classes_, 2)):
        rows = np.flatnonzero(np.isin(labels, pair))
        problem = cs.SoftMargin(
            points[rows],
            labels[rows],
            model.C,
            kernel=model.kernel_,
            sample_weight=None if weights is None else weights[rows],
            intercept=model.fit_intercept,
        )
        alone, solution = problem.solve("fast"), model.solutions_[k]
        assert -values[:, k] == pytest.approx(alone.decision_function(NEW), abs=1e-8)
        assert -model.intercept_[k] == pytest.approx(alone.b, abs=1e-8)
        assert solution.certificate.optimal
        if model.kernel == "linear":
            assert -model.coef_[k] == pytest.approx(alone.w, abs=1e-8)
        assert solution.alpha == pytest.approx(alone.alpha, abs=1e-7 * alone.alpha.max())
    in_use = np.zeros(len(labels), bool)
    for pair, solution in zip(combinations(model.classes_, 2), model.solutions_, strict=True):
        in_use[np.flatnonzero(np.isin(labels, pair))[solution.support]] = True
    assert sorted(model.support_) == np.flatnonzero(in_use).tolist()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"C": 1e-4},
        {"C": 1e9},
        {"gamma": 1e-5, "C": 1e4},
        {"fit_intercept": False},
        {"kernel": "poly", "coef0": 1},
        {"kernel": "laplacian"},
        {"kernel": "linear", "C": 0.1},
        {"kernel": "linear", "C": 0.1, "fit_intercept": False},
        {"kernel": "linear", "C": 1e4},
    ],
    ids=str,
)
def test_each_pair_is_as_if_solved_alone(options):
    assert_as_alone(SVMClassifier(**options).fit(X, CLASS), X, CLASS)


def test_weights_and_sparse_rows():
    points = sparse.csr_array(np.where(X > 0.8, X, 0))
    assert_as_alone(SVMClassifier().fit(points, CLASS, WEIGHTS), points, CLASS, WEIGHTS)


def test_rows_that_repeat():
    rows = RANDOM.integers(150, size=330)
    assert_as_alone(SVMClassifier().fit(X[rows], CLASS[rows]), X[rows], CLASS[rows])


@pytest.mark.parametrize("spoil", [lambda beta: beta * (1 - 1e-6), lambda beta: np.roll(beta, 1)])
def test_an_answer_that_is_not_optimal_is_not_believed(spoil, monkeypatch):
    solve = HeldColumns.solve

    def spoilt(self, start, budget):
        beta = solve(self, start, budget)
        beta[beta != 0] = spoil(beta[beta != 0])
        return beta

    with monkeypatch.context() as patch:
        patch.setattr(HeldColumns, "solve", spoilt)
        model = SVMClassifier().fit(X, CLASS)
    assert_as_alone(model, X, CLASS)


def test_many_terms_on_a_bound_need_no_second_solve(monkeypatch):
    """The rounding of a plain sum of their β could be more than this tolerance."""
    with monkeypatch.context() as patch:
        patch.setattr(cs.SoftMargin, "solve", None)
        model = SVMClassifier(C=0.01, tol=1e-12).fit(X, CLASS)
    assert_as_alone(model, X, CLASS)


def test_no_more_threads_work_than_have_room(monkeypatch):
    threads, solve = set(), HeldColumns.solve

    def watched(self, start, budget):
        threads.add(threading.get_ident())
        time.sleep(0.002)  # so that every thread that was started gets a pair
        return solve(self, start, budget)

    monkeypatch.setattr(HeldColumns, "solve", watched)
    monkeypatch.setattr(side_by_side, "CACHE_BYTES", 2 * bytes_needed(66))
    with threadpool_limits(4):
        SVMClassifier().fit(X, np.arange(330) % 10)
    assert 1 <= len(threads) <= 2


def test_rows_far_from_the_origin():
    model = SVMClassifier(kernel="linear", C=0.1)
    expected = model.fit(X, CLASS).decision_function(NEW)
    for offset in 10, 1e3, 1e6:
        values = model.fit(X + offset, CLASS).decision_function(NEW + offset)
        assert values == pytest.approx(expected, abs=1e-7)


def test_the_support_is_that_of_a_sparse_alpha():
    """Each class is a row of points, and all of them are on the margin."""
    points = np.array([[x, height] for height in range(3) for x in range(12)]) / 3
    model = SVMClassifier(kernel="linear", C=20).fit(points, np.repeat([0, 1, 2], 12))
    assert all(len(solution.support) <= 3 for solution in model.solutions_)
    assert np.count_nonzero(model.dual_coef_) == sum(len(s.support) for s in model.solutions_)


def test_classes_that_coincide_have_no_weights():
    points, labels = np.tile(X[:20], (3, 1)), np.repeat([0, 1, 2], 20)
    model = SVMClassifier(decision_function_shape="ovo").fit(points, labels)
    assert not model.decision_function(NEW).any()


def test_the_solutions_are_those_of_the_fit_whatever_happens_after_it():
    points, model = X.copy(), SVMClassifier()
    expected = [each.objective for each in SVMClassifier().fit(X, CLASS).solutions_]
    values = model.fit(points, CLASS).decision_function(NEW)
    points[:] = 0
    model.set_params(C=5, gamma=3)
    loaded = pickle.loads(pickle.dumps(model))
    assert [each.objective for each in loaded.solutions_] == expected
    assert np.array_equal(loaded.decision_function(NEW), values)
    assert len(model.fit(X, CLASS > 0).solutions_) == 1
