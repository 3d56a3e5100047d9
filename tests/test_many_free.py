"""Thousands of free support vectors are finished by conjugate gradients, with no Cholesky factor.

The tests lower that threshold, so that a problem is small enough to be solved both ways.
"""

import numpy as np
import pytest

import convexsvm as cs
from convexsvm.solvers.smo import decomposition, outer_loop, projected_gradients
from tests.support import blobs

X, Y = blobs(1100, 12, gap=0.2)
WIDE = blobs(1100, 300, gap=0.05)[0]
T = np.sin(X[:, 0]) + X[:, 1] / 3
NARROW = cs.RBF(0.3)
PROBLEMS = {
    "narrow": cs.SoftMargin(X, Y, 10, kernel=NARROW),
    "some at C": cs.SoftMargin(X, Y, 1.2, kernel=NARROW),
    "wide and costly": cs.SoftMargin(WIDE, Y, 10, kernel=cs.RBF()),
    "two sums": cs.NuSVM(X, Y, nu=0.3, kernel=NARROW),
    "two terms at a point": cs.EpsilonSVR(X, T, C=10, epsilon=0.01, kernel=NARROW),
    "no bounds": cs.KernelRidge(X, T, kernel=cs.RBF(0.02)),
}


@pytest.fixture
def lower_thresholds(monkeypatch):
    def lower(terms_per_step):
        monkeypatch.setattr(projected_gradients, "_MANY_FREE", 300)
        monkeypatch.setattr(projected_gradients, "_TERMS_PER_STEP", terms_per_step)
        monkeypatch.setattr(outer_loop, "_PARTIAL_SIZE", 256)

    return lower


def assert_agrees(solution, expected):
    assert str(solution.provenance) == "SMO"
    assert solution.certificate.relative_gap < 1e-10
    assert solution.alpha == pytest.approx(expected.alpha, abs=1e-9)
    assert solution.b == pytest.approx(expected.b, abs=1e-9)


@pytest.mark.parametrize("name", PROBLEMS)
def test_the_answer_is_that_of_a_factor(name, lower_thresholds, monkeypatch):
    expected = PROBLEMS[name].solve()
    lower_thresholds(terms_per_step=50)
    monkeypatch.delattr(decomposition, "Newton")
    assert_agrees(PROBLEMS[name].solve(), expected)


def test_with_no_room_for_a_triangle_of_the_gram_matrix(lower_thresholds, monkeypatch):
    expected = PROBLEMS["narrow"].solve()
    lower_thresholds(terms_per_step=50)
    monkeypatch.setattr(decomposition, "CACHE_BYTES", 1_500_000)
    monkeypatch.setattr("convexsvm.features.tiles.triangle._HEIGHT", 512)
    assert_agrees(PROBLEMS["narrow"].solve(), expected)


@pytest.mark.parametrize("name", ["narrow", "no bounds"])
def test_a_factor_takes_over_if_the_steps_run_out(name, lower_thresholds):
    expected = PROBLEMS[name].solve()
    lower_thresholds(terms_per_step=10_000)
    assert_agrees(PROBLEMS[name].solve(), expected)
