"""`frame`, and the sentence with which a report opens."""

import pickle
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.svm import SVC

import convexsvm as cs

COLUMNS = ["y", "f", "alpha", "slack", "role", "fails"]
POINTS, LABELS = [[0, 0], [2, 2], [2, 0], [3, 0]], [-1, -1, 1, 1]
HARD = cs.HardMargin(POINTS, LABELS)  # w = (1, −1), b = −1 and α = (½, ½, 1, 0)

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(14, 2))
Y = np.where(X[:, 0] + 0.6 * RANDOM.normal(size=14) > 0, 1, -1)
T = X @ [1, 2] + RANDOM.normal(size=14) + 5
THREE = np.array(["a", "b", "c"])[np.arange(14) % 3]


@cs.formulation("binary")
def hinge(m):
    return m.minimize(cp.sum_squares(m.w) / 2 + cp.sum(cp.pos(1 - cp.multiply(m.y, m.f))))


@cs.formulation("regression")
def gentle(m):
    return m.minimize(cp.sum_squares(m.t - m.f), gentle=cp.norm2(m.w) <= 1)


CLASSIFIERS = [cs.SoftMargin, cs.SquaredHinge, cs.LSSVM, cs.NuSVM, cs.L1SVM, cs.Logistic, hinge]
REGRESSORS = [cs.EpsilonSVR, cs.NuSVR, cs.KernelRidge, cs.Lasso, cs.ElasticNet, cs.LeastSquares]
PROBLEMS = [
    *(kind(X, Y) for kind in CLASSIFIERS),
    *(kind(X, X[:, 0] > 0) for kind in (cs.HardMargin, cs.NearestHulls)),
    *(kind(X, T) for kind in (*REGRESSORS, cs.HuberRegression, cs.QuantileRegression, gentle)),
    *(kind(X + 3) for kind in (cs.OneClass, cs.SVDD)),
    *(kind(X, THREE) for kind in (cs.CrammerSinger, cs.WestonWatkins)),
    cs.SoftMargin(X, Y, kernel=cs.RBF(1), intercept=False, sample_weight=np.arange(14) % 3),
    cs.SoftMargin(sparse.hstack([sparse.csr_array(X), sparse.csr_array((14, 50_000))], "csr"), Y),
]


def test_the_table_of_a_textbook_problem():
    expected = pd.DataFrame(
        {
            "y": LABELS,
            "f": [-1.0, -1, 1, 2],
            "alpha": [0.5, 0.5, 1, 0],
            "slack": 0.0,
            "role": ["on margin", "on margin", "on margin", "outside"],
            "fails": "",
        }
    )
    pd.testing.assert_frame_equal(HARD.solve().frame, expected, check_dtype=False)
    pd.testing.assert_frame_equal(HARD.verify([0.5, 0.5, 1, 0]).frame, expected, check_dtype=False)


@pytest.mark.parametrize("problem", PROBLEMS, ids=lambda each: type(each).__name__)
def test_a_solution_and_the_verification_of_it_have_the_same_table(problem):
    solution = problem.solve()
    part = {"alpha": solution.alpha} if solution.w is None else {"w": solution.w}
    result = problem.verify(**part, b=solution.b)
    ours, judged = solution.frame, pickle.loads(pickle.dumps(result)).frame
    assert list(ours)[:6] == COLUMNS
    assert set(ours.fails) == {""}
    pd.testing.assert_frame_equal(ours.drop(columns="alpha"), judged.drop(columns="alpha"))
    np.testing.assert_allclose(result.decision_function(problem.X), solution.sample.values, 0, 1e-9)
    assert not len(result.worst_rows)


def test_a_missed_margin_is_told_with_its_rows_and_its_numbers():
    result = HARD.verify(w=[0.5, -0.5], b=-0.5)
    opening = "The answer is infeasible: rows 0, 1 and 2 have y·f = 0.5 < 1."
    assert str(result).splitlines()[0] == result.headline == opening
    assert result._repr_html_().partition("<p>")[2].startswith(opening.replace("<", "&lt;"))
    assert result.worst_rows.tolist() == result.failing_rows.tolist() == [0, 1, 2]
    assert result.frame.slack.tolist() == [0.5, 0.5, 0.5, 0]
    assert ["y·f ≥ 1" in text for text in result.frame.fails] == [True, True, True, False]


SOFT = cs.SoftMargin(POINTS, LABELS, C=2)
LINE = [0, 1, 2], [0, 1, 4]


@pytest.mark.parametrize(
    ("problem", "answer", "reason"),
    [
        (HARD, {"alpha": [0.1, 0, 0.4, 0]}, "Σ αᵢyᵢ is 0.3, and must be 0"),
        (HARD, {"alpha": [-0.5, 0.5, 0, 0]}, "row 0 has α = -0.5 < 0"),
        (HARD, {"w": [2, -2], "b": -2}, "its objective is 4, and the optimum is 1"),
        (HARD, {"w": [1, -1], "b": -0.9999}, "rows 0 and 1 have y·f = 0.9999 < 1"),
        (
            HARD,
            {"alpha": [0.5, 0.5, 1, 0], "w": [2, -2], "b": -2},
            "w is not Σ αᵢyᵢφ(xᵢ) = (1, -1)",
        ),
        (HARD, {"alpha": [1, 0, 1, 0], "b": -2}, "row 1 has y·f = -2 < 1"),
        (SOFT, {"alpha": [1.5, 1.5, 3, 0]}, "row 2 has α = 3 > 2"),
        (cs.NuSVM(POINTS, LABELS, 0.5), {"alpha": [0.1] * 4}, "Σ αᵢ is 0.4, and must be 0.5"),
        (cs.OneClass([1, 2, 3]), {"alpha": [0.5, 0.25, 0]}, "Σ αᵢ is 0.75, and must be 1"),
        (cs.SVDD([1, 2, 3]), {"alpha": [0.5, 0.25, 0]}, "Σ αᵢ is 0.75, and must be 1"),
        (
            cs.Lasso(*LINE, 1),
            {"alpha": [-1, 0, 1]},
            "an entry of Σ αᵢφ(xᵢ) has the size 2, and must be at most 1",
        ),
        (cs.KernelRidge(*LINE), {"alpha": [1, 0, 1]}, "Σ αᵢ is 2, and must be 0"),
        (cs.NuSVR(*LINE, nu=0.5), {"alpha": [-1, 0, 1]}, "Σ |αᵢ| is 2, and must be at most 1.5"),
        (
            cs.Logistic(POINTS, LABELS),
            {"alpha": [0.1, 0.1, 0.4, 0.1]},
            "Σ αᵢyᵢ is 0.3, and must be 0",
        ),
        (
            cs.Logistic(POINTS, LABELS),
            {"alpha": [1, 1, 2, 0]},
            "row 2 has α = 2, beyond its bound 1",
        ),
        # The fit is 2x − 1/3, and Σ(f − t)² is 2/3 there.
        (
            cs.LeastSquares(*LINE),
            {"w": [2], "b": 0},
            "its objective is 1, and the optimum is 0.666667",
        ),
    ],
)
def test_a_report_opens_with_what_is_wrong(problem, answer, reason):
    assert problem.verify(**answer).headline.endswith(f": {reason}.")


def test_the_rows_that_fail_are_those_that_break_complementary_slackness():
    problem = cs.SoftMargin(X, Y, C=1)
    alpha = problem.replace(C=0.2).solve().alpha
    table = problem.verify(alpha, b=0.1).frame
    margins = Y * (X @ ((alpha * Y) @ X) + 0.1)
    np.testing.assert_allclose(table.y * table.f, margins)
    assert table.fails.str.contains("α > 0, so y·f ≤ 1").tolist() == list(
        (alpha > 0) & (margins > 1)
    )
    assert table.fails.str.contains("so y·f ≥ 1").tolist() == list(margins < 1)


def test_the_rows_that_fail_in_a_tube():
    # f = x + 1/2 is ε from the first two targets, and 3/2 from the last.
    result = cs.EpsilonSVR(*LINE, C=2, epsilon=0.5).verify([0, -1, 1], b=0.5)
    assert result.frame.role.tolist() == ["on tube", "on tube", "outside tube"]
    assert result.frame.slack.tolist() == [0, 0, 1]
    assert result.failing_rows.tolist() == [2]
    assert result.headline.endswith("row 2 has α⁺ = 1 but f = 2.5 < t − ε = 3.5.")


def test_a_smooth_loss_fails_on_the_rows_whose_alpha_is_not_its_slope():
    problem = cs.Logistic(X, Y, intercept=False)
    solution = problem.solve()
    alpha = solution.alpha + 0.05 * (np.arange(14) == 3)
    assert problem.verify(alpha, w=solution.w).failing_rows.tolist() == [3]


def test_a_solver_that_was_stopped_has_rows_that_fail():
    early = cs.SoftMargin(X, Y).dual().solve("CLARABEL", raw=True, max_iter=2)
    assert early.frame.fails.str.contains("complementary slackness").any()
    assert early.frame.fails.str.contains("α ≥ 0").tolist() == list(early.alpha < 0)


def test_no_row_of_badly_scaled_data_fails():
    problem = cs.SoftMargin(X * [1e6, 1e-4] + [1e9, 0], Y, C=1e3)
    solution = problem.solve()
    for table in (solution.frame, problem.verify(**solution.unrounded).frame):
        assert set(table.fails) == {""}
    table = cs.EpsilonSVR(X, T + 1e9).solve().frame
    assert table.role.tolist() == cs.EpsilonSVR(X, T).solve().frame.role.tolist()


def test_several_classes_have_a_column_each():
    solution = cs.CrammerSinger(X, THREE, C=5).solve()
    table = solution.frame
    assert list(table)[6:] == ["f_a", "f_b", "f_c", "alpha_a", "alpha_b", "alpha_c"]
    assert table.y.tolist() == THREE.tolist()
    assert table.f.tolist() == [row[f"f_{row.y}"] for _, row in table.iterrows()]
    assert (table.role == "misclassified").tolist() == list(solution.predict(X) != THREE)
    assert (solution.w**2).sum() / 2 + 5 * table.slack.sum() == pytest.approx(solution.objective)


def test_an_exact_solution_has_fractions():
    third = Fraction(1, 3)
    assert HARD.solve_exact().frame.alpha.tolist() == [Fraction(1, 2), Fraction(1, 2), 1, 0]
    fit = cs.LeastSquares([0, 1, 2], [0, third, 1]).solve_exact().frame
    assert fit.y.tolist() == [0, third, 1]
    assert fit.slack.tolist() == [Fraction(1, 18), Fraction(-1, 9), Fraction(1, 18)]
    capped = cs.SoftMargin([0, 3], [0, 1], C=10).primal().subject_to(lambda v: 3 * v["w"] <= 1)
    assert sum(capped.solve_exact().frame.slack) == 1
    assert {type(each) for each in capped.solve_exact().frame.slack} == {Fraction}


def test_the_table_has_the_index_of_the_data_frame():
    points = pd.DataFrame(POINTS, index=list("pqrs"))
    problem = pickle.loads(pickle.dumps(cs.SoftMargin(points, LABELS).replace(C=2)))
    edited = problem.primal().subject_to(lambda v: v["w"] >= 0)
    results = [problem.solve(), problem.solve_exact(), problem.verify([1] * 4), edited.solve()]
    for each in (*results, hinge(points, LABELS).solve(), cs.Logistic(points, LABELS).solve()):
        assert each.frame.index.tolist() == list("pqrs")
    assert problem.replace(X=POINTS).solve().frame.index.tolist() == [0, 1, 2, 3]


def test_an_audit_has_the_rows_of_each_pair():
    points = pd.DataFrame(X, index=100 + np.arange(14))
    model = SVC().fit(points, THREE)
    table = cs.audit(model, points, THREE).frame
    assert len(table) == 2 * len(X)
    pair = table[table.part == ("a", "c")]
    assert pair.index.tolist() == points.index[THREE != "b"].tolist()
    assert pair.y.tolist() == [1 if label == "c" else -1 for label in THREE[THREE != "b"]]


def test_an_answer_to_an_edited_program_is_judged_row_by_row():
    edited = HARD.primal().subject_to(lambda v: {"bounded": v["w"] <= 3})
    result = edited.verify(w=[0.5, -0.5], b=-0.5)
    assert result.headline == "The answer is infeasible: it breaks the constraint 'margin'."
    assert result.frame.f.tolist() == [-0.5, -0.5, 0.5, 1]
    assert ["'margin'" in text for text in result.frame.fails] == [True, True, True, False]
    with pytest.raises(cs.InputError, match="knows no rows"):
        _ = pickle.loads(pickle.dumps(result)).frame


@pytest.mark.parametrize("problem", [cs.NuSVM(X, Y), cs.EpsilonSVR(X, T)], ids=repr)
def test_an_answer_to_an_edited_program_has_its_margin_or_its_tube(problem):
    edited = problem.primal().plus(lambda v: cp.sum_squares(v["w"]))
    solution = edited.solve()
    table = edited.verify(w=solution.w, b=solution.b).frame
    assert table.role.tolist() == solution.frame.role.tolist()
    np.testing.assert_allclose(table.slack, solution.frame.slack, atol=1e-7)


def test_rows_that_were_not_checked_are_not_called_right():
    assert set(gentle(X, T).verify(w=[0.1, 0], b=5).frame.fails) == {"not checked row by row"}


def test_a_verification_pickles_without_a_function_of_the_users():
    problem = cs.SoftMargin(POINTS, LABELS, kernel=lambda A, B: A @ B.T)
    result = problem.verify([0.01] * 4)
    restored = pickle.loads(pickle.dumps(result))
    assert (result.problem, result.given) == (problem, ("alpha",))
    assert str(restored) == str(result)
    with pytest.raises(cs.InputError, match="lost its problem"):
        restored.plot()


def test_a_condition_on_all_rows_is_in_the_table_if_no_row_fails():
    table = HARD.verify([1, 0, 1, 0], w=[1, -1], b=-1).frame
    assert set(table.fails) == {"all rows together: w is not Σ αᵢyᵢφ(xᵢ) = (2, 0)"}
