"""Where many α are optimal, a solution says so and has a sparse one, whichever solver ran."""

import pickle

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse

import convexsvm as cs
from convexsvm.estimators import SVMClassifier

RANDOM = np.random.default_rng(0)
POINTS = RANDOM.normal(size=(20, 2)).round(2) + 3
TARGETS = (POINTS[:, 0] + RANDOM.normal(size=20)).round(2)
NOISY, CLEAN, THREE = TARGETS > 3, POINTS[:, 0] > 3, np.digitize(TARGETS, [2.5, 3.5])


def says_not_unique(solution):
    return any("α is not unique" in note for note in solution.notes)


@pytest.mark.parametrize("solver", ["IPM", "SMO"])
@pytest.mark.parametrize("given_as", [np.asarray, sparse.csr_array])
def test_a_surrounded_class_needs_as_many_of_the_other(solver, given_as):
    """Σα is 2C for each of the 200 rows that are given up, and a vertex has at most 3 free α."""
    X, y = np.random.default_rng(1).random((3000, 2)), np.arange(3000) % 15 == 0
    problem = cs.SoftMargin(given_as(X), y)
    solution = problem.solve(solver)
    assert 400 <= len(solution.support) <= len(solution.at_bound) + 3 <= 403
    assert solution.support.tolist() == np.flatnonzero(solution.alpha).tolist()
    assert solution.dual_coef.tolist() == (problem.y * solution.alpha)[solution.support].tolist()
    assert "outside" not in solution.roles[solution.support]
    assert problem.verify(solution.alpha).optimal
    assert str(solution).startswith("The optimum has w = 0, so it always predicts one class, False")
    assert says_not_unique(solution)


@pytest.mark.parametrize("kernel", [cs.Linear(), cs.RBF(1)], ids=str)
@pytest.mark.parametrize(
    ("kind", "data"),
    [
        (cs.HardMargin, [CLEAN]),
        (cs.SoftMargin, [NOISY]),
        (cs.NuSVM, [CLEAN]),
        (cs.NearestHulls, [CLEAN]),
        (cs.EpsilonSVR, [TARGETS]),
        (cs.NuSVR, [TARGETS]),
        (cs.QuantileRegression, [TARGETS]),
        (cs.WestonWatkins, [THREE]),
        (cs.CrammerSinger, [THREE]),
    ],
)
def test_repeated_rows_make_alpha_not_unique(kind, data, kernel):
    once = kind(POINTS, *data, kernel=kernel).solve()
    assert once.alpha_is_unique
    assert not says_not_unique(once)
    problem = kind(np.tile(POINTS, (3, 1)), *(np.tile(each, 3) for each in data), kernel=kernel)
    thrice = pickle.loads(pickle.dumps(problem.solve()))
    assert "a sparse one" in " ".join(thrice.notes[-1].split())
    assert problem.verify(thrice.alpha).optimal
    assert thrice.decision_function(problem.X) == pytest.approx(thrice.decision_values, abs=1e-9)
    if thrice.alpha.ndim == 1:  # of a row's three copies, at most one is free
        sizes = np.abs(thrice.alpha).reshape(3, -1)
        assert ((sizes > 0) & (sizes < sizes.max() * (1 - 1e-9))).sum(axis=0).max() <= 1


@pytest.mark.parametrize("kind", [cs.SquaredHinge, cs.LSSVM, cs.Logistic])
def test_a_smooth_loss_has_one_alpha_even_on_repeated_rows(kind):
    assert kind(np.tile(POINTS, (2, 1)), np.tile(NOISY, 2)).solve().alpha_is_unique


@pytest.mark.parametrize("seed", range(12))
def test_uniqueness_is_that_of_the_exact_solution(seed):
    X = np.random.default_rng(seed).integers(-2, 3, (9, 2))
    problem = cs.SoftMargin(X, np.arange(9) % 2, intercept=seed % 4 > 0)
    expected = problem.solve_exact().alpha_is_unique
    by_gram = problem.replace(X=problem.gram, kernel=cs.Precomputed())
    assert problem.solve("IPM").alpha_is_unique is by_gram.solve().alpha_is_unique is expected


def test_a_row_on_the_margin_need_not_make_alpha_many():
    assert cs.HardMargin([[0, 0], [2, 0], [2, 1]], [0, 1, 1]).solve().alpha_is_unique
    square = cs.HardMargin([[0, 0], [0, 1], [2, 0], [2, 1]], [0, 0, 1, 1]).solve()
    assert (square.alpha_is_unique, len(square.support)) == (False, 2)


def test_the_two_halves_of_a_tube_without_width_are_one_alpha():
    assert cs.EpsilonSVR(POINTS, TARGETS, epsilon=0).solve().alpha_is_unique


def test_with_the_l1_penalty_and_in_an_edit():
    X, y = np.tile(POINTS, (2, 1)), np.tile(CLEAN, 2)
    assert cs.L1SVM(POINTS, CLEAN, 100).solve().alpha_is_unique
    assert says_not_unique(cs.L1SVM(X, y, 100).solve())
    edited = cs.SoftMargin(X, y, 100).primal().subject_to(lambda v: v["w"][1] >= 1).solve()
    assert says_not_unique(edited)
    assert len(edited.support) < 2 * len(np.unique(X[edited.support], axis=0))


def test_an_estimator_has_the_same_support():
    X, y = np.tile(POINTS, (3, 1)), np.tile(CLEAN, 3)
    fitted = SVMClassifier(C=1e4, kernel="linear").fit(X, y)
    assert sorted(fitted.support_) == cs.SoftMargin(X, y, 1e4).solve().support.tolist()
    assert len(fitted.support_) <= 3


@pytest.mark.parametrize("kind", [cs.Logistic, cs.WestonWatkins])
def test_w_is_said_to_be_zero_with_several_classes(kind):
    X, y = np.tile(POINTS, (3, 1)), np.repeat(["a", "b", "c"], 20)
    assert "always predicts one class, 'b'" in kind(X, y, class_weight={"b": 2}).solve().notes[0]
    assert "w = 0" not in str(kind(POINTS, THREE, C=1e-14).solve())


def test_w_is_said_to_be_zero_in_a_regression():
    assert "the same value, 1." in cs.Lasso([0, 1, 2], [0, 1, 2], penalty=9).solve().notes[0]
    through_origin = cs.KernelRidge([1, 1], [1, 3], intercept=False)  # a constant f, but w ≠ 0
    assert "w = 0" not in str(through_origin.solve())


def test_logistic_regression_without_a_penalty_may_have_no_minimiser():
    @cs.formulation("binary")
    def unpenalised(m):
        return m.minimize(cp.sum(cp.logistic(-cp.multiply(m.y, m.f))))

    assert unpenalised(POINTS, CLEAN).solve().notes[0].startswith("No w is optimal")
    assert unpenalised(POINTS, NOISY).solve().notes == ()
    assert cs.Logistic(POINTS, CLEAN, C=1e6).solve().notes == ()
