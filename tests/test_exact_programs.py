"""The exact optimum of any piecewise linear-quadratic program."""

import pickle
from fractions import Fraction as F
from types import SimpleNamespace

import cvxpy as cp
import numpy as np
import pytest

import convexsvm as cs
from convexsvm.model.derived.exact_edited import solve_exact_edited
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.rational import guess, lemke, optimum
from tests.cases import formulations
from tests.support import FAMILY, blobs, case_problem, load_cases, statements


def solved(objective, *constraints, **options):
    return cs.derive(cp.Problem(objective, list(constraints))).solve_exact(**options)


def exact(program):
    return solve_exact_edited(program, Deadline())


@pytest.fixture(params=["from floats", "from nothing", "from every row"])
def start(request, monkeypatch):
    """Floats seldom guess wrong on small programs, and the pivots must mend any guess."""

    def every_row(program, _):
        places = guess.Guess(list(range(len(program.q) + len(program.b))), [])
        return SimpleNamespace(guess=lambda: places, vertex=lambda *_: None)

    guesses = {"from nothing": lambda *_: None, "from every row": every_row}
    if request.param in guesses:
        monkeypatch.setattr(optimum, "float_optimum", guesses[request.param])


# Plain CVXPY problems.


def test_a_linear_program_and_its_prices(start):
    x, y = cp.Variable(name="x", nonneg=True), cp.Variable(name="y", nonneg=True)
    limits = {"a": x <= 4, "b": 2 * y <= 12, "c": 3 * x + 2 * y <= 18}
    answer = solved(cp.Maximize(3 * x + 5 * y), *(c.set_label(k) for k, c in limits.items()))
    assert (answer.objective, answer.variables) == (36, {"x": 2, "y": 6})
    assert answer.multipliers == {"a": 0, "b": F(3, 2), "c": 1}
    assert {type(each) for each in (*answer.variables.values(), answer.objective)} == {F}
    assert x.value is None
    assert limits["a"].dual_value is None


def test_beales_cycling_program(start):
    x = cp.Variable(4, name="x")
    A = np.array([[0.25, -60, -0.04, 9], [0.5, -90, -0.02, 3], [0, 0, 1, 0]])
    answer = solved(cp.Minimize([-0.75, 150, -0.02, 6] @ x), A @ x <= np.array([0, 0, 1]), x >= 0)
    assert (answer.objective, list(answer.variables["x"])) == (F(-1, 20), [F(1, 25), 0, 1, 0])
    assert list(answer.multipliers["constraints[0]"]) == [0, F(3, 2), F(1, 20)]


def test_a_degenerate_transport_problem_with_a_redundant_equality(start):
    costs = np.array([[1, 2, 2], [2, 1, 2], [2, 2, 2]])
    flow, amounts = cp.Variable((3, 3), name="flow"), np.array([0.1, 0.2, 0.3])
    answer = solved(
        cp.Minimize(cp.sum(cp.multiply(costs, flow))),
        *(cp.sum(flow, axis=axis) == amounts for axis in (1, 0)),
        flow >= 0,
    )
    assert answer.objective == F(9, 10)
    assert (answer.variables["flow"] == np.diag([F(k, 10) for k in (1, 2, 3)])).all()
    sent, received, reduced = answer.multipliers.values()
    assert (costs + sent[:, None] + received == reduced).all()
    assert (reduced >= 0).all()


def test_multipliers_have_the_signs_and_shapes_of_cvxpy():
    Z, target = cp.Variable((2, 3), name="Z"), np.arange(6.0).reshape(2, 3)
    high = np.array([[np.inf, 0.5, 9], [1, np.inf, 9]])
    constraints = [high >= Z, cp.Constant(3) == Z[0, 0], cp.NonNeg(Z[1, 2] - 7), Z[0, 2] == 1]
    problem = cp.Problem(cp.Maximize(-cp.sum_squares(Z - target) / 3), constraints)
    answer = cs.derive(problem).solve_exact()
    assert answer.objective == -(9 + F(1, 4) + 1 + 4 + 4) / 3
    problem.solve("CLARABEL")
    for constraint, multiplier in zip(constraints, answer.multipliers.values(), strict=True):
        assert np.array(multiplier, float) == pytest.approx(constraint.dual_value, abs=1e-6)


x = cp.Variable(3, name="x")
TOTAL = cp.sum(x) == 1
SINGULAR = np.array([[1, -1, 0], [-1, 1, 0], [0, 0, 0.1]])
ALMOST_SINGULAR = np.array([[1, 1.1], [1.1, 1.2100000000000002]])


@pytest.mark.parametrize(
    ("objective", "value"),
    [
        (cp.norm(x) ** 2, F(1, 3)),
        (cp.quad_over_lin(x, 0.7), F(10, 21)),
        (cp.sum(cp.huber(x, 0.1)), F(17, 100)),
        (cp.square(cp.norm_inf(x)), F(1, 9)),
        (cp.square(cp.norm1(x) + 0.1), F(121, 100)),
        (cp.sum(cp.square(cp.neg(x - 1))), F(4, 3)),
        (cp.sum_largest(x, 2), F(2, 3)),
        (cp.dotsort(x, [0.1, 0.2, 0.4]), F(7, 30)),
        (cp.sum(cp.cummax(x)) + cp.max(-x), F(2, 3)),
        (cp.sum_squares(cp.multiply(cp.sqrt(np.array([1, 2, 3])), x)), F(6, 11)),
        (cp.quad_form(x, SINGULAR) + x[0], F(-3, 16)),
        (cp.quad_form(x[:2], cp.psd_wrap(ALMOST_SINGULAR)) + x[0] ** 0, 1),
        (cp.Parameter(nonneg=True, value=0.3) * cp.max(x), F(1, 10)),
    ],
)
def test_atoms(objective, value):
    assert solved(cp.Minimize(objective), TOTAL).objective == value


def test_attributes_of_variables():
    S, box = cp.Variable((2, 2), symmetric=True, name="S"), cp.Variable(bounds=[0.1, 1], name="box")
    answer = solved(cp.Minimize(cp.sum_squares(S - np.array([[1, 0], [1, 2]])) + box))
    assert answer.variables["S"].tolist() == [[1, F(1, 2)], [F(1, 2), 2]]
    assert answer.objective == F(3, 5)


def test_a_difference_that_floats_cannot_see():
    step = cp.Constant(1) + 1e-30
    assert solved(cp.Minimize(x[0]), x[0] >= 1, x[0] >= step).objective == 1 + F(1, 10**30)
    with pytest.raises(cs.NotCertifiedError, match="is infeasible"):
        solved(cp.Minimize(x[0]), x[0] <= 1, x[0] >= step)
    assert solved(cp.Maximize(1e200 * x[0]), 1e-200 * x[0] <= 1).objective == 10**400


@pytest.mark.parametrize("function", formulations.CASES, ids=lambda each: each.__name__)
def test_a_formulation_and_its_derived_dual_have_one_optimum(function):
    kind, _ = formulations.CASES[function]
    X, target = formulations.sample(kind, 16, 3)
    problem, _ = formulations.plain(function, kind, np.round(2 * X), np.round(2 * target))
    derivation = cs.derive(problem)
    if function.__name__ in ("logistic", "robust", "distance_weighted", "group_lasso", "softmax"):
        with pytest.raises(cs.InputError, match=r"has (logistic|norm2|inv_pos|log_sum_exp) "):
            derivation.solve_exact()
        return
    objective = derivation.solve_exact().objective
    assert cs.derive(derivation.dual).solve_exact().objective == objective
    assert float(objective) == pytest.approx(problem.solve("CLARABEL"), rel=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_random_degenerate_programs_meet_their_kkt_conditions(start, seed):
    random = np.random.default_rng(seed)
    for _ in range(8):
        n, m = random.integers(1, 7), random.integers(2, 10)
        A, R = (random.integers(-2, 3, (rows, n)) for rows in (m, random.integers(1, 3)))
        R, point = R * random.integers(2), random.integers(-2, 3, n)
        # A point and multipliers are planted. Many rows bind, and many of those have no price.
        slack = random.integers(3, size=m) // 2 * (np.arange(m) > 0)
        b, prices = A @ point + slack, random.integers(3, size=m) * (slack == 0)
        q, v = -A.T @ prices - 2 * R.T @ R @ point, cp.Variable(n, name="v")
        objective = cp.Minimize(cp.sum_squares(R @ v) + q @ v)
        answer = solved(objective, A[:1] @ v == b[:1], A[1:] @ v <= b[1:])
        assert answer.objective == ((R @ point) ** 2).sum() + q @ point
        found, z = answer.variables["v"], np.concatenate(list(answer.multipliers.values()))
        assert (A @ found <= b).all()
        assert (z[1:] >= 0).all()
        assert z @ (A @ found - b) == 0
        assert not (2 * R.T @ R @ found + q + A.T @ z).any()


@pytest.mark.parametrize("has_simplex", [True, False])
def test_a_corner_of_many_optima_needs_no_pivot(monkeypatch, has_simplex):
    # With this cap every α that has w = 0 and sums to 3 is optimal.
    if not has_simplex:
        monkeypatch.setattr(guess, "solve_linear_program", lambda *_: None)
    monkeypatch.setattr(lemke, "_OPERATIONS", 0)
    dual = cs.SoftMargin(*blobs(30, 2, gap=0.1)).dual()
    capped = dual.subject_to(lambda v: cp.sum(v["alpha"]) <= 3)
    assert cs.derive(capped.cvxpy).solve_exact().objective == 3


def test_a_wrong_answer_of_the_solver_is_not_believed(monkeypatch):
    solve = optimum.solve_complementarity
    monkeypatch.setattr(optimum, "solve_complementarity", lambda *given: 2 * solve(*given))
    with pytest.raises(cs.NotCertifiedError, match="fails the check of complementarity"):
        solved(cp.Minimize(cp.sum_squares(x)), x >= 1)


def test_no_optimum(start):
    with pytest.raises(cs.NotCertifiedError, match="is infeasible"):
        solved(cp.Minimize(x[2]), x[:2] >= 1, x[0] + x[1] <= 1)  # and it has a ray, too
    with pytest.raises(cs.NotCertifiedError, match="is infeasible"):
        solved(cp.Minimize(0), TOTAL, cp.sum(x) == 2)
    with pytest.raises(cs.NotCertifiedError, match="is unbounded"):
        solved(cp.Minimize(cp.square(x[0] - x[1]) - x[0]), x >= 0)


@pytest.mark.parametrize(
    ("objective", "constraint", "words"),
    [
        (
            x[0],
            (cp.sum_squares(x) <= 1).set_label("ball"),
            "sum_squares inside the constraint 'ball'",
        ),
        (cp.max(cp.square(x)), TOTAL, "square inside max"),
        (cp.square(cp.sum_squares(x)), TOTAL, "sum_squares inside square"),
        (cp.norm(x), TOTAL, "norm2 in the objective"),
        (x[0], cp.SOC(x[0], x[1:]), "the cone SOC"),
        (cp.sqrt(2) * cp.max(x), TOTAL, "needs rational data"),
        (cp.max(x), x >= np.inf, "an infinity"),
        (cp.sum_squares(cp.Variable(30_000)), TOTAL, "limit of solve_exact"),
    ],
)
def test_refusals_name_the_part(objective, constraint, words):
    with pytest.raises(cs.InputError, match=words):
        solved(cp.Minimize(objective), constraint)


@pytest.mark.parametrize("matrix", [[[1, 1.1], [1.1, 1.2099999999999997]], [[1, 0], [0, -1e-20]]])
def test_a_matrix_that_is_not_exactly_semidefinite(matrix):
    with pytest.raises(cs.NotConvexError, match="not positive semidefinite"):
        solved(cp.Minimize(cp.quad_form(x[:2], cp.psd_wrap(np.array(matrix)))))


def test_time_limit():
    with pytest.raises(cs.NotCertifiedError, match="time limit"):
        solved(cp.Minimize(cp.norm1(x)), TOTAL, time_limit=1e-9)


def test_a_solution_prints_and_pickles():
    floor = (x >= 0.5).set_label("<b>floor")
    answer = pickle.loads(pickle.dumps(solved(cp.Minimize(cp.sum_squares(x)), floor)))
    assert repr(answer) == "<ExactProgramSolution: objective 3/4>"
    assert "(1/2, 1/2, 1/2)" in str(answer)
    assert "&lt;b&gt;floor" in answer._repr_html_()


# Our own programs.


@pytest.mark.parametrize("case", load_cases("textbook"))
def test_a_statement_has_the_answer_of_its_problem(case):
    problem = case_problem(case)
    if not case["exact"].get("feasible", True):
        with pytest.raises(cs.NotSeparableError):
            exact(problem.primal())
        return
    expected = problem.solve_exact()
    for program in (problem.primal(), problem.dual()):
        answer = exact(program)
        assert (answer.objective, answer.b_interval) == (expected.objective, expected.b_interval)
        assert list(answer.decision_function(case["X"])) == list(expected.decision_values)
        assert np.array_equal(answer.w, expected.w)
        assert expected.accepts(answer.alpha, tol=0)


X = np.array([[F(k * k % 7, 3), F(k % 4, 7)] for k in range(8)])
Y, T = np.array([0, 1, 1, 0, 0, 0, 1, 1]), [F(k * k % 5, 3) for k in range(8)]
WEIGHTS = [0.1, 3, F(1, 3), 1, 0, 2, 0.7, 1]


@pytest.mark.parametrize("name", FAMILY)
def test_data_that_floats_round(name):
    kind, options = getattr(cs, name), {key: F(3, 7) for key in FAMILY[name]}
    data = [Y] if issubclass(kind, cs.Classifier) else [T] * issubclass(kind, cs.Regressor)
    if name in ("SoftMargin", "SquaredHinge", "L1SVM"):
        options["class_weight"] = {1: 0.1}
    if name in ("SoftMargin", "NuSVR", "KernelRidge", "OneClass", "NuSVM"):
        options["kernel"] = cs.Polynomial(2, gamma="scale", coef0=0.3)
    problem = kind(X, *data, sample_weight=WEIGHTS, **options)
    expected = problem.solve_exact()
    assert float(expected.objective) == pytest.approx(problem.solve().objective, rel=1e-8)
    for state in statements(problem):
        answer = exact(state())
        assert (answer.objective, answer.b) == (expected.objective, expected.b)
        assert list(answer.predict(X)) == list(expected.predict(X))


def test_weighted_least_squares_on_a_basis():
    problem = cs.LeastSquares(
        np.arange(8) / 10, T, basis=cs.PolynomialBasis(2), sample_weight=WEIGHTS, ridge=F(1, 3)
    )
    expected = problem.solve_exact()
    for answer in map(exact, (problem.primal(), problem.dual())):
        assert (answer.objective, answer.b) == (expected.objective, expected.b)
        assert list(answer.w) == list(expected.w)


def test_an_edited_primal():
    # With w ≤ 1/2 the two hinges add up to 1, for any b from −1 to 0.
    problem = cs.SoftMargin([0, 2], ["no", "yes"], C=F(10, 3))
    program = problem.primal().subject_to(lambda v: {"gentle": v["w"] <= 0.5})
    answer = pickle.loads(pickle.dumps(exact(program)))
    assert (answer.objective, list(answer.w)) == (F(1, 8) + F(10, 3), [F(1, 2)])
    assert (answer.b_interval, answer.b) == ((-1, 0), F(-1, 2))
    assert list(answer.multipliers["gentle"]) == [F(20, 3) - F(1, 2)]
    assert list(answer.predict([0.9, 1.1])) == ["no", "yes"]
    assert answer.certificate.optimal
    assert "other optima have b from -1 to 0" in str(answer)
    assert program.variables["w"].value is None


def test_an_edited_dual():
    problem = cs.SoftMargin(X, Y, C=5, kernel=cs.Polynomial(2))
    answer = exact(problem.dual().subject_to(lambda v: v["alpha"] <= 0.3))
    expected = problem.replace(C=0.3).solve_exact()
    assert answer.objective == expected.objective
    assert list(answer.decision_values) == list(expected.decision_values)
    with pytest.raises(cs.InputError, match="b cannot be read"):
        exact(problem.dual().plus(lambda v: v.problem.y @ v["alpha"]))


def test_an_edit_on_rounded_data_is_exact_or_refused():
    primal = cs.LeastSquares([F(1, 3), 1], [1, 3], intercept=False).primal()
    capped = primal.subject_to(lambda v: v.problem.features[0] @ v["w"] <= 0.5)
    assert list(exact(capped).w) == [F(3, 2)]
    with pytest.raises(cs.InputError, match="cannot tell which number"):
        exact(primal.subject_to(lambda v: v.problem.X.mean() * v["w"] <= 0.5))
    with pytest.raises(cs.InputError, match="cannot tell which number"):
        exact(cs.SoftMargin([0, 1], [0, 1], C=1 + F(1, 10**30)).primal())
    curved = cs.SoftMargin(X, Y, kernel=cs.Polynomial(2))
    with pytest.raises(cs.InputError, match="irrational"):
        exact(curved.primal().subject_to(lambda v: v["w"] >= 0))
    with pytest.raises(cs.InputError, match="linear or polynomial kernel"):
        exact(curved.replace(kernel=cs.RBF(1)).primal())


def test_the_lasso_thresholds_softly():
    # The columns are orthogonal, with ‖x‖² = 4. So w is (x·t ∓ λ/2)/4, or else 0.
    corners = [[1, 1], [1, -1], [-1, 1], [-1, -1]]
    answer = cs.Lasso(corners, [3, 2.9, 1, 1], penalty=F(2, 3)).solve_exact()
    assert (list(answer.w), answer.b) == ([(F(39, 10) - F(1, 3)) / 4, 0], F(79, 40))


def test_the_l1_svm_on_many_rows():
    problem = cs.L1SVM(*blobs(60, 4), C=0.3)
    answer = problem.solve_exact()
    assert answer.objective == exact(problem.dual()).objective
    assert answer.w.astype(float) == pytest.approx(problem.solve().w)


def test_a_subclass_without_a_form():
    class Floored(cs.SoftMargin):
        def primal(self):
            w, b = cp.Variable(1, name="w"), self.bias()
            hinge = cp.pos(1 - cp.multiply(self.y, self.features @ w + b))
            objective = cp.Minimize(cp.sum_squares(w) / 2 + self.costs @ hinge)
            return self.program("Floored", objective, floor=b >= 0)

    # At b = 0 the first row has a hinge of 1, and the second none once w = 1/2.
    answer = Floored([0, 2], [0, 1], C=0.1, sample_weight=[7, 3]).solve_exact()
    assert (answer.objective, answer.b) == (F(1, 8) + F(7, 10), 0)


class Shares(cs.SoftMargin):
    """w ≥ 0, and the rows have prices of their own."""

    def __init__(self, X, y, prices, kernel=None):
        super().__init__(X, y, kernel=kernel)
        self.prices = np.array(prices, float)

    def primal(self):
        w, b = cp.Variable(self.features.shape[1], name="w", nonneg=True), self.bias()
        hinge = cp.pos(1 - cp.multiply(self.y, self.features @ w + b))
        return self.program("Shares", cp.Minimize(cp.sum_squares(w) / 2 + self.prices @ hinge))


def test_a_subclass_with_fractions_and_a_sign_of_its_own():
    # w = 0, and the cheaper row is given up.
    problem = Shares([1, 2], [1, 0], [F(1, 3), F(1, 7)])
    assert problem.solve_exact().objective == F(2, 7)
    with pytest.raises(cs.InputError, match="irrational"):
        problem.replace(kernel=cs.Polynomial(2)).solve_exact()


@pytest.mark.parametrize("basis", [cs.PolynomialBasis(0), cs.SplineBasis([0.2, 0.5], degree=2)])
def test_least_squares_on_other_bases(basis):
    problem = cs.LeastSquares(np.arange(8) / 10, T, basis=basis)
    assert list(exact(problem.primal()).predict([0.15])) == list(
        problem.solve_exact().predict([0.15])
    )


def test_a_row_of_features_that_only_looks_whole_is_refused():
    # The knot is the float nearest to 0.2, so at x = 1/5 the splines are not quite 0 and 1.
    primal = cs.LeastSquares(np.arange(8) / 10, T, basis=cs.SplineBasis([0, 0.2, 0.7], 1)).primal()
    with pytest.raises(cs.InputError, match="the row"):
        exact(primal.subject_to(lambda v: v.problem.features[2] @ v["w"] <= 0.5))
