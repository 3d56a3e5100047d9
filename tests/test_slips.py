"""A slip is named if it was made, and only then. Plain CVXPY solves the mistaken problems."""

import cvxpy as cp
import numpy as np
import pytest
from sklearn import linear_model, svm
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning

import convexsvm as cs
from tests.support import blobs

TOY = cs.HardMargin([[0, 0], [2, 2], [2, 0], [3, 0]], [-1, -1, 1, 1])  # w = (1, −1), b = −1
X, Y = blobs(15, 3)
X = X + 1
T = X @ [1, -2, 0.5] + np.random.default_rng(0).normal(size=15)
SOFT = cs.SoftMargin(X, Y, 2)


def kinds(report):
    assert not report.optimal
    return [slip.kind for slip in report.slips]


def student_alpha(problem, *, in_q=None, in_sum=None, floor=True):
    y, alpha = problem.y, cp.Variable(problem.n_samples)
    in_q, in_sum = (y if each is None else each for each in (in_q, in_sum))
    Q = cp.psd_wrap(np.outer(in_q, in_q) * problem.gram)
    constraints = [in_sum @ alpha == 0, *([alpha >= 0] if floor else [])]
    constraints += [] if isinstance(problem, cs.HardMargin) else [alpha <= problem.C]
    cp.Problem(cp.Maximize(cp.sum(alpha) - cp.quad_form(alpha, Q) / 2), constraints).solve(
        "CLARABEL"
    )
    return alpha.value


def test_stopping_early_needs_evidence():
    assert kinds(TOY.verify([0.01] * 4)) == []
    random = np.random.default_rng(0)
    for problem in (TOY, SOFT):
        for _ in range(15):
            alpha, is_up = random.uniform(0, 1, problem.n_samples), problem.y > 0
            sums = alpha[is_up].sum(), alpha[~is_up].sum()
            alpha *= min(sums) / np.where(is_up, *sums)
            assert kinds(problem.verify(alpha)) == []


def test_a_model_that_ran_out_of_steps_is_told_so():
    with pytest.warns(ConvergenceWarning):
        model = svm.SVC(C=10, kernel="linear", max_iter=1).fit(X, Y)
    assert kinds(cs.audit(model, X, Y)) == ["stopped early"]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ({"w": [2, -2], "b": 7}, ["scaled", "wrong b"]),
        ({"w": [2, -2], "b": 2}, ["scaled", "sign of b"]),
        ({"w": [2, -2], "b": -2}, ["scaled"]),
        ({"w": [-1, 1], "b": 7}, ["sign of w", "wrong b"]),
        ({"alpha": [1, 1, 2, 0], "w": [5, 1], "b": 7}, ["scaled", "wrong w", "wrong b"]),
        ({"alpha": [0.3, 0.1, 0.2, 0.2], "w": [1, -1], "b": -1}, ["wrong alpha"]),
        ({"b": 7}, ["wrong b"]),
        ({"alpha": [-1e-12, -2e-12, 1e-12, 2e-12]}, ["sum of alpha"]),
        ({"w": [3, 1], "b": -1}, []),
    ],
)
def test_the_slips_named_mend_every_part(answer, expected):
    assert kinds(TOY.verify(**answer)) == expected


def test_a_default_fit_stopped_early_but_a_fit_to_other_data_did_not():
    inputs, labels = load_breast_cancer(return_X_y=True)
    model = svm.LinearSVC().fit(inputs[:250], labels[:250])
    assert kinds(cs.audit(model, inputs[:250], labels[:250])) == ["stopped early"]
    assert kinds(cs.audit(model, inputs[250:500], labels[250:500])) == []


def test_a_wrong_b_is_told_the_right_one():
    assert TOY.verify(w=[1, -1], b=7).slips[0].message == "b is wrong: for this w it is −1."


ZERO_ONE = np.maximum(Y, 0)
DUALS = {
    "K for Q": {"in_q": np.ones(15)},
    "labels 0 and 1": {"in_q": ZERO_ONE, "in_sum": ZERO_ONE},
    "sum of alpha": {"in_sum": np.ones(15)},
    "no lower bound": {"floor": False},
}


@pytest.mark.parametrize("kind", DUALS)
@pytest.mark.parametrize("kernel", [cs.Linear(), cs.RBF(0.5)])
def test_a_mistaken_dual(kind, kernel):
    problem = SOFT.replace(kernel=kernel)
    alpha = student_alpha(problem, **DUALS[kind])
    assert kinds(problem.verify(alpha)) == [kind]
    assert kinds(problem.verify(alpha.round(3), decimals=3)) == [kind]


def test_a_mistaken_dual_is_known_by_its_w():
    w = X.T @ (Y * student_alpha(SOFT, **DUALS["K for Q"]))
    assert kinds(SOFT.verify(w=w)) == ["K for Q"]
    assert kinds(SOFT.verify(w=w.round(3))) == ["K for Q", "rounded"]
    assert kinds(SOFT.verify(w=[0, 0, 0], b=1)) == ["zero w"]


def test_slips_in_pairs():
    alpha = student_alpha(SOFT.replace(C=2 / 15), **DUALS["K for Q"])
    assert kinds(SOFT.verify(Y * alpha)) == ["signed alpha", "K for Q", "factor in C"]


def test_any_of_several_optima_may_be_rounded():
    problem = cs.HardMargin([[0, 0], [0, 1], [3, 0], [3, 1]], [0, 0, 1, 1])  # each pair sums to 2/9
    assert kinds(problem.verify([0.05, 0.172, -0.05, -0.172])) == ["signed alpha", "rounded"]


@pytest.mark.parametrize(
    ("problem", "model", "expected"),
    [
        (cs.Lasso(X, T, 0.2), linear_model.Lasso(0.2, tol=1e-12), ["factor in penalty"]),
        (cs.LeastSquares(X, T, ridge=1), linear_model.Ridge(15), ["factor in ridge"]),
        (cs.KernelRidge(X, T, 4), linear_model.Ridge(2), ["factor in ridge"]),
        (
            cs.ElasticNet(X, T, 0.1, 0.1),
            linear_model.ElasticNet(0.2, l1_ratio=0.5, tol=1e-12),
            ["factor in penalty", "factor in ridge"],
        ),
    ],
)
def test_a_penalty_in_another_scale(problem, model, expected):
    model.fit(X, T)
    assert kinds(problem.verify(w=model.coef_, b=model.intercept_)) == expected
    rounded = problem.verify(w=model.coef_.round(3), b=model.intercept_ + 5, decimals=3)
    assert kinds(rounded) == [*expected, "wrong b"]


def test_the_opposite_sign_in_a_regression():
    problem = cs.EpsilonSVR(X, T, kernel=cs.RBF(0.5))
    model = svm.SVR(gamma=0.5, tol=1e-8).fit(X, T)
    alpha = np.bincount(model.support_, model.dual_coef_[0], 15)
    assert kinds(problem.verify(-alpha.round(4), decimals=4)) == ["negated alpha"]


@pytest.mark.parametrize(
    ("problem", "changes", "kind"),
    [
        (cs.Lasso(X, T, 0.5), {"penalty": 15}, "factor in penalty"),
        (cs.L1SVM(X, Y, 3), {"C": 0.2}, "factor in C"),
        (cs.ElasticNet(X, T, 2, 1), {"penalty": 4}, "factor in penalty"),
    ],
)
def test_an_alpha_that_gives_no_w(problem, changes, kind):
    alpha, other = problem.solve().alpha, problem.replace(**changes).solve()
    assert kinds(problem.verify(other.alpha)) == [kind]
    assert kinds(problem.verify(other.alpha, other.b, other.w)) == [kind]
    assert kinds(problem.verify(-alpha)) == ["negated alpha"]
    assert kinds(problem.verify(2 * alpha)) == ["scaled"]
    assert kinds(problem.verify(alpha[::-1])) == []


def test_a_factor_is_named_in_every_part_that_has_it():
    (slip,) = TOY.verify([1, 1, 2, 0], w=[2, -2], b=-2).slips
    assert slip.message.endswith("The same factor is in w and b.")
    assert "same factor" not in TOY.verify([1, 1, 2, 0], w=[1, -1], b=-1).slips[0].message


@pytest.mark.parametrize("kind", ["K for Q", "no equality constraint", "no lower bound"])
def test_a_mistaken_dual_of_the_nu_svm(kind):
    problem, alpha = cs.NuSVM(X, Y, 0.6, kernel=cs.RBF(0.5)), cp.Variable(15)
    beta = alpha if kind == "K for Q" else cp.multiply(Y, alpha)
    rules = {"no equality constraint": Y @ alpha == 0, "no lower bound": alpha >= 0}
    kept = [rule for name, rule in rules.items() if name != kind]
    square = cp.Minimize(cp.quad_form(beta, cp.psd_wrap(problem.gram)))
    cp.Problem(square, [alpha <= 1 / 15, cp.sum(alpha) >= 0.6, *kept]).solve("CLARABEL")
    assert kinds(problem.verify(alpha)) == [kind]
