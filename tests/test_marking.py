"""Answers as students hand them in: rounded, as text, and many in a table."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest

import convexsvm as cs

# w = (1, −1), b = −1 and α = (½, ½, 1, 0).
FOUR = cs.HardMargin([[0, 0], [2, 2], [2, 0], [3, 0]], [-1, -1, 1, 1])
# w = 0.8, b = 0.2 and α = (−0.4, 0, 0.4).
TUBE = cs.EpsilonSVR([0, 1, 2], [0, 1, 2], C=10, epsilon=0.2)


def test_texts_are_read_as_numbers():
    assert FOUR.verify(["1/2", "0.5", 1, "0"], b="−1", w=np.array(["1", "−2/2"])).optimal
    assert FOUR.verify(pd.Series(["1/2", "0,5", "1", "0"]), rigorous=True).optimal
    assert not FOUR.verify(["1/3", "1/3", "2/3", "0"]).optimal
    with pytest.raises(cs.InputError, match="alpha has 'half', which is not a number"):
        FOUR.verify(["half", 0.5, 1, 0])


def test_a_cvxpy_expression_stands_for_its_value():
    w, b = cp.Variable(2), cp.Variable()
    with pytest.raises(cs.InputError, match="w is a CVXPY expression with no value"):
        FOUR.verify(w=w)
    w.value, b.value = np.array([1.0, -1.0]), 1.0
    for subject in (FOUR, FOUR.primal().subject_to(lambda v: v["w"] <= 5)):
        assert subject.verify(w=[w[0], w[1]], b=-b).optimal
        assert not subject.verify(w=w, b=b).optimal


def test_a_regression_takes_both_its_multipliers():
    plus, minus = np.array([0, 0, 0.4]), np.array([0.4, 0, 0])
    for subject in (TUBE, TUBE.primal().subject_to(lambda v: v["w"] <= 5)):
        assert subject.verify(np.concatenate([plus, minus])).optimal
        assert subject.verify((plus, minus), b=0.2).optimal
        # Their difference is right in both of these.
        assert not subject.verify((plus + 1, minus + 1)).optimal
        assert not subject.verify((plus - minus, 0 * minus)).optimal
    nu = cs.NuSVR([0, 1, 2], [0, 1, 2], C=10, nu=0.5)  # whose tube has no width
    assert nu.verify([0, 0, 0.5, 0.5, 0, 0]).optimal
    assert not nu.verify([5, 5, 5.5, 5.5, 5, 5]).optimal


def passes(subject, decimals=3, **parts):
    return subject.verify(**parts, decimals=decimals).optimal


def test_the_rounded_answer_of_a_textbook_passes():
    problem = cs.SoftMargin([1, 2, 4, 5, 6], [1, 1, -1, -1, 1], C=100, kernel=cs.Polynomial(2))
    alpha = [0, 2.5, 0, 7.333, 4.833]
    assert not problem.verify(alpha, b=9).optimal
    assert "rounded to 3 decimals" in problem.verify(alpha, b=9, decimals=3).headline
    assert passes(problem, alpha=[0, 2.5, 0, "22/3", 4.83333])
    assert passes(problem, 0, alpha=[0, 2, 0, 7, 5], b=9)
    assert passes(problem, 0, alpha=[0, 3, 0, 7, 5])
    assert not passes(problem, alpha=[0, 2.5, 0, 7.3337, 4.833])
    assert not passes(problem, 4, alpha=alpha)
    report = problem.verify([0, 2.5, 0, 7.334, 4.833], decimals=3)
    assert "α[3] is 7.334, but the nearest optimal answer has 7.333" in report.headline
    report = problem.verify(alpha, b=-9, decimals=3)
    assert (report.verdict, [slip.kind for slip in report.slips]) == ("suboptimal", ["sign of b"])
    with pytest.raises(cs.InputError, match="decimals must be a whole number"):
        problem.verify(alpha, decimals=-1)


def test_an_exact_half_rounds_either_way():
    problem = cs.HardMargin([0, 32], [-1, 1])  # w = 0.0625
    found = [passes(problem, w=[w]) for w in (0.061, 0.062, 0.0625, 0.063, 0.064)]
    assert found == [False, True, True, True, False]


def test_the_last_place_counts_where_the_gap_is_below_tol():
    problem = cs.LeastSquares([0, 1, 2, 3], [1000, -999, -998, 1003])  # w = 1
    assert problem.verify(w=[1.001]).optimal
    assert passes(problem, w=[1], b=0)
    assert not passes(problem, w=[1.001])


@cs.formulation("binary")
def hinge(m, C=1.0):
    return m.minimize(cp.sum_squares(m.w) / 2 + C * cp.sum(cp.pos(1 - cp.multiply(m.y, m.f))))


def soft_margins(X, y, C):
    """The same problem for the built-in solvers, the structured ones and a general one."""
    problem = cs.SoftMargin(X, y, C=C)
    bounded = problem.primal().subject_to(lambda v: v["w"] <= 50)
    in_a_ball = problem.primal().subject_to(lambda v: cp.norm2(v["w"]) <= 50)
    return problem, hinge(X, y, C=C), bounded, in_a_ball


@pytest.mark.parametrize("subject", soft_margins([0, 0, 3], [-1, -1, 1], 10))
def test_any_optimal_alpha_passes(subject):
    """α₁ + α₂ = α₃ = 2/9."""
    assert passes(subject, alpha=[0.05, 0.172, 0.222])
    assert passes(subject, alpha=[0, 0.222, 0.222])
    assert passes(subject, alpha=[0.051, 0.172, 0.222])
    assert not passes(subject, alpha=[0.052, 0.172, 0.222])
    assert not passes(subject, alpha=[-0.001, 0.223, 0.222])


@pytest.mark.parametrize("subject", soft_margins([0, 1], [-1, 1], 1 / 3))
def test_any_optimal_intercept_passes(subject):
    """w = 1/3, and b is from −1 to 2/3."""
    found = [passes(subject, w=[0.333], b=b) for b in (-1.001, -1, 0.1, 0.667, 0.668)]
    assert found == [False, True, True, True, False]
    assert not passes(subject, w=[0.334], b=0.1)


def test_w_and_b_must_be_of_one_optimum():
    X = [[0, 1], [3, 4]]  # the second column is the first plus 1, so b = b₀ − w₂
    lasso = cs.Lasso(X, [0, 3], penalty=3)  # w₁ + w₂ = 2/3, both ≥ 0, and b₀ = 1/2
    assert passes(lasso, w=[0.2, 0.467], b=0.033)
    assert passes(lasso, b=0.033)
    assert not passes(lasso, w=[-0.2, 0.867])
    for problem, b in ((cs.LeastSquares(X, [0, 2]), -0.467), (cs.L1SVM(X, [0, 1], C=9), -1.467)):
        assert passes(problem, w=[0.2, 0.467], b=b)
        assert not passes(problem, w=[0.2, 0.468])
        assert "not all to the same one" in problem.verify(w=[0.3, 0.367], b=b, decimals=3).headline


def test_a_rounded_stacked_alpha():
    assert passes(TUBE, alpha=[0, 0, 0.4, 0.4, 0, 0])
    assert not passes(TUBE, alpha=[0.1, 0, 0.4, 0.5, 0, 0])
    nu = cs.NuSVR([0, 1, 2], [0, 1, 2], C=10, nu=0.5)
    assert passes(nu, alpha=[0, 0, 0.5, 0.5, 0, 0])
    assert passes(nu, alpha=[0, -1, 1])


def test_an_edited_dual():
    dual = cs.SoftMargin([0, 0, 3], [-1, -1, 1]).dual().subject_to(lambda v: v["alpha"] <= 1 / 6)
    assert passes(dual, alpha=[0.1, 0.067, 0.167])
    assert not passes(dual, alpha=[0.1, 0.066, 0.166])


def test_marking_a_table():
    table = pd.DataFrame(
        {
            "name": list("uvwxyz"),
            "Alpha 2": [0.5, "1/2", 0.5, None, 0.5, 0.5],
            "α₁": [0.5, " 0,5", 0.5, 0.5, 0.5, 1e308],
            "alpha3": 1,
            "alpha4": 0,
            "w1": [1, 1, 1, 1, "one", 1],
            "w2": -1.0,
            "b": [-1, "−1", 1, -1, -1, np.inf],
        },
        index=[7, 7, 3, 1, 2, 5],
    )
    marks = FOUR.mark(table, decimals=2)
    assert marks.index.equals(table.index)
    assert list(marks) == ["correct", "alpha", "w", "b", "diagnosis"]
    verdicts = ["".join(str(int(each)) for each in row[:4]) for row in marks.to_numpy()]
    assert verdicts == ["1111", "1111", "0110", "0011", "0101", "0010"]
    assert marks.diagnosis.iloc[0] == ""
    assert "sign of b" in marks.diagnosis[3]
    assert marks.diagnosis[1] == "Alpha 2 is blank."
    assert marks.diagnosis[2] == "w1 is 'one', which is not a number."
    assert FOUR.mark(table[["b"]]).correct.tolist() == [True, True, False, True, True, False]
    assert FOUR.mark(table[:0]).shape == (0, 5)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (["name"], "no column of answers"),
        (["w1"], "w needs 2 columns in this problem: w1 to w2. The table has 1"),
        (["w0", "w1", "w2"], "w needs 2 columns"),
        (["b", "B"], "for the same number"),
    ],
)
def test_a_table_with_the_wrong_columns_is_refused(columns, message):
    with pytest.raises(cs.InputError, match=message):
        FOUR.mark(pd.DataFrame(columns=columns))


def test_marking_several_classes():
    problem = cs.CrammerSinger([-1, 0, 1], [0, 1, 2], C=100)  # w = (−2, 0, 2), b = (−1, 0, −1) + c
    row = {"w1_1": -2, "w1_2": 0, "w1_3": 2, "b1": 4, "b2": 5, "b3": 4}
    marks = problem.mark(pd.DataFrame([row, row | {"b2": 5.02}]), decimals=2)
    assert marks[["w", "b"]].to_numpy().tolist() == [[True, True], [True, False]]


def test_a_slip_is_found_among_many_stray_answers():
    problem = cs.LeastSquares([0, 1, 2], [1, 3, 5])  # w = 2 and b = 1
    marks = problem.mark(pd.DataFrame({"w1": 2, "b": [*range(2, 42), -1, 1]}), decimals=1)
    assert marks.correct.tolist() == [False] * 41 + [True]
    assert marks.diagnosis[39].endswith("b is wrong: for this w it is 1.")
    assert "sign of b" in marks.diagnosis[40]


def test_too_few_decimals_are_named():
    marks = cs.HardMargin([0, 3], [-1, 1]).mark(pd.DataFrame({"w1": [0.67, 0.668]}), decimals=3)
    assert ["fewer decimals" in each for each in marks.diagnosis] == [True, False]


SIX = cs.HardMargin([[1, 1], [2, 2], [2, 0], [0, 0], [1, 0], [0, 1]], [1, 1, 1, -1, -1, -1])


def test_an_alpha_that_is_not_unique_is_told_its_range():
    """The optimal α are (2 + s, 0, 2 − s, 0, 4 − s, s), for s from 0 to 2."""
    columns = [f"alpha{k}" for k in range(1, 7)]
    answers = pd.DataFrame(
        [[3, 0, 1, 0, 1, 1], [2, 0, 2, 0, 2, 2], [2, 1, 2, 0, 4, 0]], columns=columns
    )
    outside, inside, fixed = SIX.mark(answers, decimals=2)["diagnosis"]
    assert outside.startswith("alpha5 is 1, but its optimal values run from 2.00 to 4.00.")
    assert "but no optimal answer has it together with the rest of this α." in inside
    assert fixed.startswith("alpha2 is 1, but the nearest optimal answer has 0.00.")


def test_a_right_boundary_is_told_to_rescale_and_of_no_alpha():
    report = SIX.verify(w=[1, 1], b=-1.5)
    assert "your boundary f = 0 is right" in report.slips[0].message
    assert "Multiply w and b by 2," in report.slips[0].message
    assert str(report).endswith("are missed\n  hard constraints on f  5.0e-01")
    for b in (1.5, -3):
        assert not any("is right" in slip.message for slip in SIX.verify(w=[1, 1], b=b).slips)
    assert "(4, 0)" in SIX.verify([2, 0, 2, 0, 2, 2], w=[2, 2], b=-3).headline


def test_a_near_w_has_stopped_early_only_with_the_digits_of_a_solver():
    def kinds(w):
        return [slip.kind for slip in SIX.verify(w=w, b=-3).slips]

    assert kinds([2.0312345678912, 1.9787654321987]) == ["stopped early"]
    assert kinds([2.031, 1.979]) == kinds([61 / 30, 2 - 1 / 45]) == []
