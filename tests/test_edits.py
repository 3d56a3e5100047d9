"""Programs with constraints and terms of the user's own."""

import copy
import pickle

import cvxpy as cp
import numpy as np
import pytest
from cvxpy.transforms import indicator
from scipy.optimize import nnls
from sklearn.base import BaseEstimator, clone
from sklearn.datasets import load_breast_cancer
from sklearn.isotonic import isotonic_regression

import convexsvm as cs
from tests.support import FAMILY, blobs, build, each_statement, heights, reference_libsvm, targets

X, Y = blobs(60, 4)
X = X * [1, -1, 1, 1] + 2
PROBLEM = cs.SoftMargin(X, np.where(Y > 0, "yes", "no"), 2)
NEW = blobs(9, 4, seed=1)[0] + 2


def positive(v):
    return {"positive": v["w"] >= 0}


def test_the_predictor_is_the_edited_programs_own():
    solution = PROBLEM.primal().subject_to(positive).solve()
    without = cs.SoftMargin(np.delete(X, 1, axis=1), Y, 2).solve()  # the one weight that is held
    assert solution.w[1] == 0
    assert [solution.objective, solution.b] == pytest.approx([without.objective, without.b], 1e-12)
    assert solution.decision_function(NEW) == pytest.approx(NEW @ solution.w + solution.b)
    assert set(solution.predict(X)) == {"yes", "no"}
    textbook = (solution.multipliers["margin"] * Y) @ X
    assert textbook[1] < -1
    assert textbook + solution.multipliers["positive"] == pytest.approx(solution.w, abs=1e-12)
    assert solution.alpha == pytest.approx(without.alpha, abs=1e-10)


def test_it_never_shows_the_originals_certificate():
    original = PROBLEM.primal()
    edited = original.subject_to(positive)
    solution = edited.solve()
    assert solution.certificate.lower > PROBLEM.solve().certificate.upper
    assert solution.certificate.lower <= solution.objective <= solution.certificate.upper
    assert "certified optimal" in str(solution)
    assert edited.cvxpy.value == pytest.approx(solution.objective, 1e-14)
    assert original.variables["w"].value is None
    assert list(original.constraints) == ["margin", "slack"]


EDITS = {
    "bound": lambda p: p.subject_to(lambda v: cp.abs(cp.sum(v["w"])) <= 0.05),
    "elastic net": lambda p: p.plus(lambda v: cp.norm1(v["w"]) / 100),
    "ball": lambda p: p.subject_to(lambda v: cp.norm(v["w"]) <= 0.1),
    "exponential": lambda p: p.plus(lambda v: cp.sum(cp.logistic(v["w"])) / 100),
}
CONES = {
    "power": lambda p: p.plus(lambda v: cp.sum(cp.power(cp.abs(v["w"]), 1.5, approx=False))),
    "mean": lambda p: p.subject_to(lambda v: cp.geo_mean(v["w"][:3], approx=False) >= 0.5),
    "nuclear": lambda p: p.plus(lambda v: cp.normNuc(cp.reshape(v["w"], (2, 2), order="C"))),
}


@pytest.mark.parametrize(
    ("name", "edit"),
    [(name, edit) for name in FAMILY for edit in EDITS] + [("SoftMargin", edit) for edit in CONES],
)
def test_plain_cvxpy_agrees(name, edit):
    problem = build(name, blobs(30, 4, gap=1.5)[0] + 3, Y[:30])
    ours, plain = ((EDITS | CONES)[edit](problem.primal()) for _ in range(2))
    solution = ours.solve()
    assert plain.cvxpy.solve("CLARABEL") == pytest.approx(solution.objective, 1e-6, 1e-8)
    assert solution.w == pytest.approx(plain.variables["w"].value, abs=2e-4)
    for key in plain.constraints.keys() & {"edit1"}:
        assert solution.multipliers[key] == pytest.approx(
            plain.constraints[key].dual_value, 1e-3, 1e-6
        )


@each_statement
@pytest.mark.parametrize("name", ["SoftMargin", "NearestHulls", "OneClass", "NuSVR", "KernelRidge"])
def test_an_edit_that_changes_nothing(name, state):
    problem = build(name, X, Y, kernel=cs.RBF(0.2))
    program = state(problem)
    variable = next(each for name, each in program.variables.items() if name != "w")
    solution, expected = program.subject_to(variable <= 1e4).solve(), problem.solve()
    assert solution.decision_function(NEW) == pytest.approx(
        expected.decision_function(NEW), abs=1e-9
    )
    assert solution.predict(X) == pytest.approx(expected.predict(X))
    assert not solution.multipliers["edit1"].any()


def test_fixing_an_alpha_drops_its_row():
    row = int(PROBLEM.solve().support[0])
    solution = PROBLEM.dual().subject_to(dropped=lambda v: v["alpha"][row] == 0).solve()
    expected = PROBLEM.replace(sample_weight=np.arange(60) != row).solve()
    assert [*solution.w, solution.b] == pytest.approx([*expected.w, expected.b])


def test_a_term_on_the_dual_gives_the_squared_hinge():
    dual = PROBLEM.replace(C=1e3).dual().plus(lambda v: -cp.sum_squares(v["alpha"]) / 8)
    assert dual.solve().w == pytest.approx(cs.SquaredHinge(X, Y, 2).solve().w)


def test_constrained_least_squares():
    t = targets(X) - 40
    fit = cs.LeastSquares(X, t, intercept=False).primal().subject_to(positive).solve()
    assert fit.w == pytest.approx(nnls(X, t)[0], abs=1e-12)
    rising = cs.LeastSquares(np.eye(60), t, intercept=False).primal()
    fit = rising.subject_to(lambda v: cp.diff(v["w"]) >= 0).solve()
    assert fit.predict(np.eye(60)) == pytest.approx(isotonic_regression(t), abs=1e-12)
    exact = cs.LeastSquares(X, X @ [1, 2, 0, 3] + 1).primal()
    for edit in (positive, lambda v: cp.norm(v["w"]) <= 10):
        assert exact.subject_to(edit).solve().w == pytest.approx([1, 2, 0, 3], abs=1e-12)


@pytest.mark.parametrize("count", range(11, 17))
def test_a_nearly_flat_direction_is_not_taken_for_the_optimum(count):
    problem = cs.LeastSquares(*heights(25), basis=cs.GaussianBasis.evenly_spaced(5, 30, count))
    try:
        objective = problem.primal().plus(lambda v: 0 * v["b"]).solve().objective
    except cs.NotCertifiedError:
        assert count > 14
    else:
        assert objective == pytest.approx(problem.solve().objective, 1e-9, 1e-9)


@pytest.mark.parametrize("solver", ["OSQP", "SCS", "HIGHS"])
def test_every_solver_ends_at_the_same_answer(solver):
    program = PROBLEM.primal().subject_to(positive)
    assert program.solve(solver).w == pytest.approx(program.solve().w, abs=1e-12)


def test_a_solver_is_not_believed():
    program = PROBLEM.primal().subject_to(positive)
    loose = program.solve("SCS", raw=True, eps=1e-1)
    assert loose.provenance.status == "optimal"
    assert not loose.certificate.optimal
    assert program.solve("CLARABEL", raw=True, tol=1e-4).certificate.optimal
    with pytest.raises(cs.NotCertifiedError, match="No answer could be certified"):
        CONES["nuclear"](program).solve("SCS", max_iters=20)


class Holder(BaseEstimator):
    def __init__(self, program=None):
        self.program = program


def test_edits_survive_replace_copies_and_cloning():
    base = PROBLEM.primal()
    most, limit = cp.Variable(name="most"), cp.Parameter(value=0.5)
    program = base.subject_to(positive).subject_to(top=base.variables["w"] <= most).plus(most)
    program = program.subject_to([most <= limit])
    limit.value = 0.1
    expected = program.solve()
    assert expected.variables["most"] == pytest.approx(0.5)
    for other in (
        copy.deepcopy(program),
        pickle.loads(pickle.dumps(program)),
        clone(Holder(program)).program,
        program.replace(C=7).replace(C=2),
        program.replace(X=X[::-1], y=Y[::-1]),
    ):
        assert other.solve().w == pytest.approx(expected.w)
        assert list(other.constraints) == ["margin", "slack", "positive", "top", "edit1"]
    assert (
        pickle.loads(pickle.dumps(expected)).predict(NEW).tolist() == expected.predict(NEW).tolist()
    )
    assert all(each.w[1] == 0 for each in program.path(C=[0.1, 1, 10]).solutions)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda p: p.subject_to(lambda v: v["alpha"] >= 0), "no variable 'alpha'. It has w"),
        (lambda p: p.subject_to(lambda v: cp.norm(v["w"]) >= 1), "cannot tell"),
        (lambda p: p.subject_to(lambda v: v["w"]), "not a CVXPY constraint"),
        (lambda p: p.subject_to(margin=lambda v: v["w"] >= 0), "cannot be named 'margin'"),
        (lambda p: p.subject_to(lambda w: w >= 0), "raised TypeError.*by name"),
        (lambda p: p.subject_to(), "needs a constraint"),
        (lambda p: p.plus(lambda v: v["w"]), "a scalar CVXPY expression"),
        (lambda p: p.plus(lambda v: -cp.norm1(v["w"])), "is convex"),
        (
            lambda p: PROBLEM.dual().plus(lambda v: cp.norm1(v["alpha"])),
            "a penalty needs a minus sign",
        ),
        (lambda p: p.plus(cp.Variable(boolean=True)), "is an integer"),
        (lambda p: p.subject_to(lambda v: cp.FiniteSet(v["w"], [-3, 0, 3])), "FiniteSet"),
        (lambda p: p.plus(lambda v: indicator([cp.FiniteSet(v["b"], [0, 1])])), "FiniteSet"),
        (lambda p: p.subject_to(p.variables["w"] >= 0).replace(X=X[:, :2]), "as a function"),
    ],
)
def test_bad_edits(edit, message):
    with pytest.raises(cs.InputError, match=message):
        edit(PROBLEM.primal())


def test_edits_that_leave_no_optimum():
    with pytest.raises(cs.NotCertifiedError, match="edit1 and edit2"):
        PROBLEM.primal().subject_to(lambda v: [v["b"] >= 1, v["b"] <= 0]).solve()
    with pytest.raises(cs.NotCertifiedError, match="unbounded"):
        PROBLEM.primal().plus(lambda v: 1e3 * v["b"]).solve()
    with pytest.raises(cs.NotSeparableError):
        cs.HardMargin(X[:, 0], Y).primal().subject_to(positive).solve()


def test_a_users_text_stays_text():
    program = PROBLEM.primal().subject_to({r"50% }\input{x_1": lambda v: v["w"] >= 0})
    assert "edited" in str(program)
    assert r"\input" not in program.latex()
    assert r"\text{(50}\%\text{ }\}" in program.latex()


def test_an_edit_that_leaves_no_classifier_says_so():
    X, y = load_breast_cancer(return_X_y=True)
    primal = cs.NuSVM((X - X.mean(axis=0)) / X.std(axis=0), y, 0.2).primal()
    assert "has w = 0" in primal.plus(lambda v: cp.norm1(v["w"])).solve().notes[0]


@each_statement
def test_a_w_of_zero_is_zero(state):
    points = np.random.default_rng(2).random((200, 2)) * [0.6, -7]
    problem = cs.SoftMargin(points, np.arange(200) % 10 == 0, 0.01, kernel=cs.Polynomial(2))
    solution = state(problem).plus(cp.Constant(0)).solve()
    assert not solution.w.any()
    assert "has w = 0" in solution.notes[0]


LINE = cs.SoftMargin([0, 1, 3, 5], [0, 0, 1, 1])


@pytest.mark.parametrize("bound", [1e8, 1e14, 1e19, 1e20, 1e30, np.inf])
def test_a_huge_bound_neither_binds_nor_hides_anything(bound):
    solution = LINE.primal().subject_to(lambda v: v["w"] <= bound).solve(tol=1e-13)
    assert [solution.objective, *solution.w, solution.b] == pytest.approx([0.5, 1, -2], 1e-12)
    some = PROBLEM.primal().subject_to(lambda v: v["w"] >= np.array([-bound, 0, -bound, -bound]))
    assert some.solve().w == pytest.approx(PROBLEM.primal().subject_to(positive).solve().w)
    with pytest.raises(cs.NotCertifiedError):
        some.subject_to(lambda v: v["w"][1] <= -1e-4).solve()


@each_statement
@pytest.mark.parametrize("size", [1e3, 1e5, 1e6, 1e7, 1e8, 1.7e9, 1e12])
def test_where_terms_cancel_the_answer_is_right_or_refused(state, size):
    for problem in (
        PROBLEM.replace(X=X + size),
        cs.SoftMargin(*blobs(20, gap=3), C=size**2),
        cs.EpsilonSVR(X, targets(X) + size),
    ):
        program, expected = state(problem), problem.solve()
        try:
            solution = program.plus(0 * cp.sum(next(iter(program.variables.values())))).solve()
        except cs.NotCertifiedError:
            assert size > 1e3
        else:
            assert solution.objective == pytest.approx(expected.objective, 1e-6)
            assert solution.decision_function(problem.X) == pytest.approx(
                expected.decision_values, rel=np.finfo(float).eps, abs=1e-5
            )


def test_a_new_variable_cannot_take_a_name_that_is_in_use():
    def below(name):
        return lambda v: v["w"] <= cp.Variable(name=name)

    for edit in (
        lambda p: p.subject_to(below("b")),
        lambda p: p.subject_to(below("u"), below("u")),
    ):
        with pytest.raises(cs.InputError, match="makes a new variable named"):
            edit(LINE.primal())
    program = LINE.primal().subject_to(below("u"))
    assert program.subject_to(program.variables["u"] <= 0.5).solve().w == pytest.approx([0.5])


@pytest.mark.parametrize("C", [0.03, 1024])
@pytest.mark.parametrize("scaled", [True, False])
def test_a_binding_norm_is_met_to_the_last_digits(C, scaled):
    X, y = load_breast_cancer(return_X_y=True)
    problem = cs.SoftMargin((X - X.mean(axis=0)) / X.std(axis=0) if scaled else X, y, C)
    radius = np.linalg.norm(problem.solve().w) / 2
    ball = problem.primal().subject_to(ball=lambda v: cp.norm(v["w"]) <= radius).solve()
    assert np.linalg.norm(ball.w) == pytest.approx(radius, 1e-12)
    # With its multiplier λ, the ball is the same as a weight of 1 + λ/r on ½‖w‖².
    priced = problem.replace(C=C / (1 + ball.multipliers["ball"] / radius)).solve()
    assert ball.w == pytest.approx(priced.w, abs=1e-7 * radius)
    squared = problem.primal().subject_to(lambda v: cp.sum_squares(v["w"]) <= radius**2).solve()
    assert squared.w == pytest.approx(ball.w, abs=1e-9 * radius)


def test_a_binding_norm_beside_a_column_of_serial_numbers():
    problem = cs.SoftMargin(*reference_libsvm("breast-cancer"))
    radius = 0.9 * np.linalg.norm(problem.solve().w)
    ball = problem.primal().subject_to(lambda v: cp.norm(v["w"]) <= radius).solve()
    assert np.linalg.norm(ball.w) == pytest.approx(radius, 1e-12)


def test_a_norm_that_is_zero_at_the_optimum():
    solution = PROBLEM.primal().plus(lambda v: 1e3 * cp.norm(v["w"][:2])).solve()
    assert solution.w == pytest.approx([0, 0, *cs.SoftMargin(X[:, 2:], Y, 2).solve().w], abs=1e-12)


@pytest.mark.parametrize(
    ("name", "constant"),
    [
        ("OneClass", lambda v: cp.sum(v["alpha"])),
        ("OneClass", lambda v: -cp.square(cp.sum(v["alpha"]))),
        ("SoftMargin", lambda v: Y @ v["alpha"]),
        ("NearestHulls", lambda v: cp.sum(v["alpha"][Y > 0])),
        ("EpsilonSVR", lambda v: cp.sum(v["alpha_plus"] - v["alpha_minus"])),
        ("OneClass", lambda v: -cp.norm1(v["alpha"])),
        ("EpsilonSVR", lambda v: cp.sum(v["alpha_plus"]) - cp.sum(v["alpha_minus"])),
        ("SoftMargin", lambda v: cp.sum(v["alpha"][Y > 0]) - cp.sum(v["alpha"][Y < 0])),
        ("OneClass", lambda v: cp.minimum(cp.sum(v["alpha"]), 1)),
        ("SoftMargin", lambda v: -cp.abs(Y @ v["alpha"])),
        ("KernelRidge", lambda v: cp.sum(v["alpha"])),
    ],
)
def test_a_term_that_is_constant_on_the_dual_leaves_the_predictions(name, constant):
    problem = build(name, X, Y, kernel=cs.RBF(0.2))
    edited = problem.dual().plus(constant).solve()
    assert edited.predictor(NEW) == pytest.approx(problem.solve().predictor(NEW), abs=1e-9)


def test_such_a_term_beside_edits_that_do_count():
    dual = cs.OneClass(X, 0.3, kernel=cs.RBF(0.2)).dual().subject_to(lambda v: v["alpha"][0] == 0)
    squared = dual.plus(lambda v: -cp.sum_squares(v["alpha"]))
    expected = squared.solve()
    assert expected.b == pytest.approx(expected.multipliers["total"], 1e-12)
    assert "threshold" in expected.notes[0]
    for program in (
        dual.plus(lambda v: cp.sum(v["alpha"]) / 2 - cp.sum_squares(v["alpha"])),
        squared.subject_to(lambda v: 2 * cp.sum(v["alpha"]) == 2),
    ):
        assert program.solve().b == pytest.approx(expected.b)


def test_a_term_on_the_dual_for_which_cvxpy_has_no_gradient():
    program = PROBLEM.dual().plus(lambda v: -cp.norm_inf(v["alpha"]))
    assert program.solve().objective == pytest.approx(program.cvxpy.solve("CLARABEL"))


def test_a_dual_whose_optimum_is_zero():
    program = PROBLEM.dual().plus(lambda v: -2 * cp.max(cp.cumsum(v["alpha"])))
    assert program.solve().objective == 0


def test_a_one_class_threshold_that_differs_by_row_is_refused():
    dual = cs.OneClass(X, 0.3).dual()
    with pytest.raises(cs.InputError, match="threshold of its own"):
        dual.plus(lambda v: np.sum(X**2, axis=1) @ v["alpha"] / 2).solve()
