"""`check_dual` on a function, and the constraints that one data set leaves untested."""

import pickle

import cvxpy as cp
import numpy as np
import pytest

import convexsvm as cs

X, Y = np.array([[1, 1], [3, 3], [3, 1], [4, 1]]), [-1, -1, 1, 1]
TOY = cs.SoftMargin(X, Y, C=10)


def student(left_out=None, cap=lambda p: p.C):
    def dual(p):
        a = cp.Variable(p.n_samples)
        gain = cp.sum(a) - cp.quad_form(cp.multiply(p.y, a), cp.psd_wrap(p.gram)) / 2
        limits = {"sign": a >= 0, "cap": a <= cap(p), "balance": p.y @ a == 0}
        return cp.Problem(cp.Maximize(gain), [c for name, c in limits.items() if name != left_out])

    return dual


@pytest.mark.parametrize(
    "problem",
    [TOY, TOY.replace(kernel=cs.RBF(1)), cs.SoftMargin(X @ X.T, Y, 9, kernel=cs.Precomputed())],
)
def test_a_dual_with_no_cap_passes_on_toy_data_but_not_as_a_function(problem):
    alone = problem.check_dual(student("cap")(problem))
    assert alone
    assert "Not tested: αᵢ ≤ C" in str(alone)
    check = problem.check_dual(student("cap"))
    assert not check
    assert "WRONG optimum on other data" in str(check).splitlines()[0]
    assert "a constraint is missing: αᵢ ≤ C" in check.findings[0]
    assert check.counterexample.solve().objective == pytest.approx(check.optimum)
    assert problem.check_dual(student())


def test_slips_that_these_data_hide_are_found():
    symmetric = cs.SoftMargin([-1, 1], [0, 1], C=1)
    assert symmetric.check_dual(student()(symmetric)).untested == (
        "αᵢ ≥ 0",
        "αᵢ ≤ C",
        "Σᵢ αᵢyᵢ = 0",
    )
    for wrong in (student("sign"), student("balance"), student(cap=lambda p: 1 / p.C)):
        assert symmetric.check_dual(wrong(symmetric))
        assert not symmetric.check_dual(wrong)


def test_weights_are_tried_only_if_the_problem_has_them():
    weighted = TOY.replace(sample_weight=[1, 2, 1, 1])
    assert not weighted.check_dual(student())
    assert weighted.check_dual(student(cap=lambda p: p.C * p.weights))


@pytest.mark.parametrize(
    "problem",
    [
        cs.HardMargin(X, Y),
        cs.NuSVM(X, Y),
        cs.OneClass(X),
        cs.NuSVR(X, [1, 2, 2.5, 4]),
        cs.Lasso(X, [1, 2, 2.5, 4]),
        cs.WestonWatkins(X, ["a", "b", "c", "c"]),
    ],
)
def test_every_constraint_is_tested_in_each_kind_of_problem(problem):
    check = pickle.loads(pickle.dumps(problem.check_dual(lambda p: p.primal().dual())))
    assert (check.correct, check.untested) == (True, ())
    assert check.trials > 0


def test_an_edit_goes_with_the_other_data():
    program = TOY.primal().subject_to(lambda v: v["w"][0] <= 1.05)
    assert "the primal's constraint" in program.check_dual(TOY.dual()).untested[-1]
    assert program.check_dual(lambda p: program.on(p).dual())
    assert not program.check_dual(lambda p: p.dual())


def test_a_function_that_is_tied_to_one_problem_is_told_so():
    with pytest.raises(cs.InputError, match="from the problem that it is given"):
        TOY.check_dual(student(cap=lambda p: np.full(4, p.C)))
    with pytest.raises(cs.InputError, match="not a NoneType"):
        TOY.check_dual(lambda p: None)
