"""Duals as students derive them."""

import re

import cvxpy as cp
import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer

import convexsvm as cs
from tests.student_duals import KINDS, blamed, check, drafted, fair_blame, faults, outcome, spoiled
from tests.support import FAMILY, blobs, build, statements

X, Y = blobs(30)
X = X + 1
PROBLEM = cs.SoftMargin(X, Y, 2)
ALPHA = cp.Variable(30, name="alpha")
GAIN = cp.sum(ALPHA) - cp.sum_squares(X.T @ cp.multiply(Y, ALPHA)) / 2
SAME = "Its objective and its constraints are those of the derived dual."
NO_DIFFERENCE = "No term or constraint was found to differ from the derived dual's."


def maximise(gain, *constraints):
    return cp.Problem(cp.Maximize(gain), constraints)


def derived(half=0.5, cap=2, balance=True, signs=True, minimise=False, data=(X, Y)):
    X, y = data
    alpha = cp.Variable(len(y))
    rows = X * y[:, None] if signs else X
    gain = cp.sum(alpha) - half * cp.quad_form(alpha, cp.psd_wrap(rows @ rows.T))
    constraints = [alpha >= 0] + [alpha <= cap] * bool(cap) + [y @ alpha == 0] * balance
    return cp.Problem(cp.Minimize(-gain) if minimise else cp.Maximize(gain), constraints)


@pytest.mark.parametrize("minimise", [False, True])
def test_a_right_dual(minimise):
    dual = derived(minimise=minimise)
    check = PROBLEM.check_dual(dual)
    assert check
    assert check.value == pytest.approx(PROBLEM.solve().objective)
    assert dual.value is None
    assert dual.variables()[0].value is None


@pytest.mark.parametrize(
    ("slip", "words"),
    [
        ({"half": 1}, "Your quadratic term is 2 times what it should be"),
        ({"half": 1, "minimise": True}, "the negated derived dual has ½‖Σᵢ αᵢyᵢxᵢ‖²"),
        ({"cap": 2 / 30}, "factor of n in C"),
        ({"cap": 1}, "your constraints[1], αᵢ ≤ 1, should be αᵢ ≤ C, with C = 2."),
        ({"cap": None}, "Your objective is right, but a constraint is missing: αᵢ ≤ C"),
        ({"cap": None}, "unbounded"),
        ({"balance": False}, "a constraint is missing: Σᵢ αᵢyᵢ = 0."),
        ({"balance": False}, "equality constraint"),
        ({"signs": False}, "Your quadratic term is not the derived one"),
    ],
)
def test_a_wrong_dual(slip, words):
    check = PROBLEM.check_dual(derived(**slip))
    assert not check
    assert "WRONG" in str(check)
    assert words in str(check)


def test_a_solver_that_falls_short_does_not_condemn_a_right_dual():
    X, y = load_breast_cancer(return_X_y=True)
    X, y = X[::6] * 10, 2.0 * y[::6] - 1
    problem, beta = cs.SoftMargin(X, y, 100), cp.Variable(len(y))
    assert problem.check_dual(derived(cap=100, data=(X, y)))
    gain, alpha = y @ beta - cp.quad_form(beta, cp.psd_wrap(X @ X.T)) / 2, cp.multiply(y, beta)
    assert problem.check_dual(maximise(gain, alpha >= 0, alpha <= 100, cp.sum(beta) == 0))
    wrong = problem.check_dual(derived(cap=100, half=1, data=(X, y)))
    assert (wrong.correct, blamed(wrong.findings)) == (False, ["quadratic"])


def test_a_dual_in_beta_is_blamed_for_its_factor_alone():
    beta = cp.Variable(30, name="beta")
    box = cp.multiply(Y, beta) >= 0, cp.multiply(Y, beta) <= 2
    dual = maximise(Y @ beta - cp.sum_squares(X.T @ beta), *box, cp.sum(beta) == 0)
    assert PROBLEM.check_dual(dual).findings == (
        "Your quadratic term is 2 times what it should be: you have −‖Σᵢ βᵢxᵢ‖², and the derived "
        "dual has −½‖Σᵢ αᵢyᵢxᵢ‖².",
        "Your beta is αᵢyᵢ.",
    )


@pytest.mark.parametrize("kind", KINDS)
def test_each_spelling_is_read_and_a_planted_fault_is_named(kind):
    for seed, spelling in enumerate(KINDS[kind][1]):
        problem, draft = drafted(kind, spelling, seed)
        planted = list(faults(draft))
        name, part = planted[(5 * seed + len(kind)) % len(planted)]
        if (seed + len(kind)) % 2:
            expected = NO_DIFFERENCE if spelling == "redundant" else SAME
            right = check(problem, draft.problem(minimise=seed % 4 == 1))
            assert (right.correct, right.findings[0]) == (True, expected), spelling
        else:
            wrong = check(problem, spoiled(draft, name, part).problem())
            assert outcome(wrong, fair_blame(draft, name, part)) in ("named", "harmless"), spelling


@pytest.mark.parametrize("name", FAMILY)
def test_each_built_in_dual_is_the_derived_one(name):
    kernel = {} if name in ("L1SVM", "Lasso") else {"kernel": cs.RBF(0.5)}
    problem = build(name, X, Y, **kernel)
    check = problem.check_dual(statements(problem)[-1]())
    assert (check.correct, check.findings[0]) == (True, SAME)


@pytest.mark.parametrize(
    "constraints",
    [
        lambda a: [cp.abs(a - 1) <= 1, Y @ a <= 0, Y @ a >= 0],
        lambda a: [cp.min(a) >= 0, cp.norm_inf(a) / 4 <= 0.5, cp.sum(a[Y > 0]) == cp.sum(a[Y < 0])],
        lambda a: [*(a[i] >= 0 for i in range(30)), a[:9] <= 2, a[9:] <= 2, 3 * Y @ a == 0],
        lambda a: [cp.square(a - 1) <= 1, Y @ a == 0],
        lambda a: [a >= 0, a <= 2, a <= 5, cp.sum(a) <= 60, cp.norm(a) <= 20, Y @ a == 0],
    ],
)
def test_constraints_are_compared_as_sets(constraints):
    check = PROBLEM.check_dual(maximise(2 * GAIN, *constraints(ALPHA)))
    assert check.findings[0].startswith("Your objective is 2 times")
    assert blamed(check.findings) == ["objective"]


def test_a_dual_in_columns():
    alpha, y = cp.Variable((30, 1)), Y[:, None]
    gain = np.ones((1, 30)) @ alpha - cp.sum_squares((X * y).T @ alpha)
    check = PROBLEM.check_dual(maximise(gain, alpha >= 0, alpha <= 2, y.T @ alpha == 0))
    assert blamed(check.findings) == ["quadratic"]


def test_a_loop_that_stops_short():
    caps = [ALPHA[i] <= 2 for i in range(29)]
    check = PROBLEM.check_dual(maximise(GAIN, ALPHA >= 0, Y @ ALPHA == 0, *caps))
    assert "a constraint is missing: α₃₀ ≤ C" in check.findings[0]


def test_a_difference_is_named_though_these_data_do_not_show_it():
    apart = X + 3 * Y[:, None]
    check = cs.SoftMargin(apart, Y, 1000).check_dual(derived(cap=None, data=(apart, Y)))
    assert check.correct
    assert "a constraint is missing: αᵢ ≤ C" in check.findings[0]


def test_a_fault_in_the_equality_of_a_kept_multiplier():
    mu = cp.Variable(30, nonneg=True, name="mu")
    check = PROBLEM.check_dual(maximise(GAIN, ALPHA >= 0, ALPHA + mu == 1, Y @ ALPHA == 0))
    assert "your constraints[1], αᵢ + μᵢ = 1, should together say αᵢ ≤ C" in check.findings[0]


def test_a_fault_inside_one_matrix():
    Q = np.outer(Y, Y) * (X @ X.T) + np.eye(30) / 2  # the identity should be over 2C
    gain = cp.sum(ALPHA) - cp.quad_form(ALPHA, cp.psd_wrap(Q)) / 2
    check = cs.SquaredHinge(X, Y, 2).check_dual(maximise(gain, ALPHA >= 0, Y @ ALPHA == 0))
    assert re.match("Multiplied out, .* has 2 times the term .*‖α‖²", check.findings[0])


def test_an_equality_for_an_inequality_that_is_tight_is_no_fault():
    gain = GAIN - cp.sum(ALPHA)
    dual = maximise(gain, ALPHA >= 0, ALPHA <= 1 / 30, Y @ ALPHA == 0, cp.sum(ALPHA) == 0.9)
    check = cs.NuSVM(X, Y, 0.9).check_dual(dual)
    assert (check.correct, blamed(check.findings)) == (True, [])
    assert "does no harm" in str(check)


def test_variables_that_cannot_be_read_are_not_blamed():
    problem, fit = cs.Lasso(X, Y, 5, intercept=False), cp.Variable(30)
    dual = maximise(Y @ Y - cp.sum_squares(fit), cp.norm_inf(2 * X.T @ (Y - fit)) <= 5)
    check = problem.check_dual(dual)
    assert check.correct
    assert [each[:32] for each in check.findings] == ["Your variables could not be matc"]


def test_both_readings_are_given_where_they_fit_equally():
    a = cp.Variable(30, name="a")
    gain = cp.sum(a) - cp.sum_squares(X.T @ cp.multiply(Y, a)) / 2 - cp.sum_squares(a) / 8
    report = str(cs.SquaredHinge(X, Y, 2).check_dual(maximise(gain, a <= 0, Y @ a == 0)))
    assert "should be αᵢ ≥ 0" in report
    assert (
        "The slip may instead be this one. Your a is −αᵢ. Your linear term has the wrong" in report
    )


def test_the_dual_of_a_maximisation_minimises():
    x, u = cp.Variable(2, nonneg=True), cp.Variable(3, nonneg=True, name="u")
    limits = [x[0] + x[1] <= 4, x[0] + 3 * x[1] <= 6, x[0] <= 3]
    primal, cost = cp.Problem(cp.Maximize(3 * x[0] + 2 * x[1]), limits), np.array([4, 6, 3]) @ u
    rows = [cp.sum(u) >= 3, u[0] + 3 * u[1] >= 2]
    for objective in (cp.Minimize(cost), cp.Maximize(-cost)):
        right = check(primal, cp.Problem(objective, rows))
        assert (right.correct, right.value, right.findings[0]) == (True, pytest.approx(11), SAME)
    wrong = check(primal, cp.Problem(cp.Minimize(cost), [cp.sum(u) >= 2, rows[1]]))
    assert (wrong.correct, blamed(wrong.findings)) == (False, [0])
    assert x.value is u.value is primal.value is None
    with pytest.raises(cs.InputError, match="primal unbounded"):
        check(cp.Problem(primal.objective, limits[2:]), cp.Problem(cp.Minimize(cost), rows))


def test_a_semidefinite_dual():
    A, Z, t = np.array([[2.0, 1], [1, 3]]), cp.Variable((2, 2), PSD=True), cp.Variable()
    primal, gain = cp.Problem(cp.Minimize(t), [t * np.eye(2) >> A]), cp.trace(A @ Z)
    assert check(primal, maximise(gain, cp.trace(Z) == 1))
    assert blamed(check(primal, maximise(gain)).findings) == ["missing constraint"]
    assert blamed(check(primal, maximise(2 * gain, cp.trace(Z) == 1)).findings) == ["linear"]


def test_a_dual_in_other_variables():
    beta, w = cp.Variable(30), cp.Variable(2)
    box = [cp.multiply(Y, beta) >= 0, cp.multiply(Y, beta) <= 2]
    gain = cp.Maximize(Y @ beta - cp.sum_squares(w) / 2)
    assert PROBLEM.check_dual(cp.Problem(gain, [*box, w == X.T @ beta, cp.sum(beta) == 0]))
    assert not PROBLEM.check_dual(cp.Problem(gain, [*box, w == X.T @ beta]))


def test_the_dual_of_least_squares():
    problem, nu = cs.LeastSquares(X, Y), cp.Variable(30)
    gain = cp.Maximize(2 * Y @ nu - cp.sum_squares(nu))
    assert problem.check_dual(cp.Problem(gain, [X.T @ nu == 0, cp.sum(nu) == 0]))
    assert not problem.check_dual(cp.Problem(gain, [X.T @ nu == 0]))


def test_what_is_no_dual():
    assert "looks like the primal" in str(PROBLEM.check_dual(PROBLEM.primal().cvxpy))
    with pytest.raises(cs.InputError, match="sign of its quadratic term"):
        PROBLEM.check_dual(derived(half=-0.5))
    with pytest.raises(cs.InputError, match=r"cvxpy\.Problem"):
        PROBLEM.check_dual(np.ones(30))


def test_problems_with_a_parameter_that_were_solved_before():
    x, ridge = cp.Variable(2), cp.Parameter(nonneg=True, value=0.5)
    primal = cp.Problem(cp.Minimize(cp.norm1(x - 1) + ridge * cp.sum_squares(x)), [x <= 0.3])
    primal.solve(cp.CLARABEL)
    derivation = cs.derive(primal)
    derivation.dual.solve(cp.CLARABEL, ignore_dpp=True)
    assert derivation.check_dual(derivation.dual)


def test_a_dual_with_fewer_variables_and_no_constraint():
    x, nu = cp.Variable(2), cp.Variable()
    derivation = cs.derive(cp.Problem(cp.Minimize(cp.sum_squares(x)), [x[0] == 1, x[1] == 2]))
    check = derivation.check_dual(cp.Problem(cp.Maximize(-cp.square(nu) / 4 - nu)))
    assert (check.correct, check.value, check.optimum) == pytest.approx((False, 1, 5))


def test_a_coefficient_with_a_symbol_is_also_given_as_a_number():
    alpha = cp.Variable(len(Y), name="alpha")
    gain = cp.sum(alpha) - cp.sum_squares(X.T @ cp.multiply(Y, alpha)) / 2
    dual = maximise(gain - cp.sum_squares(alpha) / 4, alpha >= 0, Y @ alpha == 0)
    assert "−‖α‖²/(4C), which is −‖α‖²/8." in cs.SquaredHinge(X, Y, 2).check_dual(dual).findings[0]
