"""The three roads from a primal to its solution, and what each of them can be asked."""

import pickle
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse

import convexsvm as cs
from convexsvm.model.roads.choice import road_by_statement
from convexsvm.model.roads.composite import CompositeRoad
from convexsvm.model.roads.plain import PlainRoad
from convexsvm.model.subclasses.overrides import has_built_in_form
from convexsvm.numerics.limits import GRAM_ROWS
from convexsvm.solvers.options import Options
from tests.cases import formulations as cases
from tests.support import FAMILY, blobs, build

X, Y = cases.sample("binary", 40, 3)
T = cases.sample("regression", 40, 3)[1]
WEIGHTS = np.arange(40) % 3


def weighted(loss):
    @cs.formulation("binary")
    def statement(m, C=2.0):
        return m.minimize(cases.half_norm(m) + C * m.weights @ loss(m))

    return statement


# One formulation for each road.
ROADS = {
    "the built-in solvers": weighted(lambda m: cp.pos(cases.shortfall(m))),
    "the structured solvers": weighted(lambda m: cp.logistic(cases.shortfall(m))),
    "a general solver": weighted(lambda m: cp.pos(cases.shortfall(m) + cp.norm2(m.w) / 20)),
}
HINGE, LOGISTIC, ROBUST = ROADS.values()
each_road = pytest.mark.parametrize("kind", ROADS.values(), ids=ROADS)
each_fast_road = pytest.mark.parametrize("kind", [HINGE, LOGISTIC], ids=list(ROADS)[:2])


@cs.formulation("regression")
def tube(m, C=2.0, width=0.1):
    return m.minimize(cases.half_norm(m) + C * cp.sum(cp.pos(cp.abs(m.t - m.f) - width)))


@pytest.mark.parametrize(("road", "term"), [*zip(ROADS, ["pos", "logistic", "norm"], strict=True)])
def test_the_report_and_the_plan_say_which_road_and_why(road, term):
    problem = ROADS[road](X, Y)
    solution = problem.solve()
    assert solution.road.startswith(f"{road}, since {term}")
    assert solution.road in str(solution)
    assert solution.road in str(problem.plan())
    assert problem.plan().solver == solution.solver


@pytest.mark.parametrize("name", FAMILY)
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
def test_a_built_in_has_the_arrays_that_its_primal_comes_to(name, weights):
    points, labels = blobs(40, 3, gap=4)
    problem = build(name, points + 5, labels, sample_weight=weights)
    road = road_by_statement(problem.primal())
    if isinstance(road, CompositeRoad):  # a margin or a width is a variable, so compare the optima
        assert road.solve(Options()).objective == pytest.approx(problem.solve().objective, 1e-8)
    elif has_built_in_form(problem):
        assert isinstance(road, PlainRoad)
        own, read = (each.lowering().model.bare_form for each in (problem, road.problem))
        moves, scale = own.movable, read.factor / own.factor
        assert read.movable.tolist() == moves.tolist()
        assert read.sums.tolist() == own.sums.tolist()
        assert (read.t + read.level)[moves] == pytest.approx((own.t + own.level)[moves], 1e-14)
        assert [*read.lo, *read.hi, read.l1] == pytest.approx([*own.lo, *own.hi, own.l1], 1e-14)
        assert [*read.d[moves], scale] == pytest.approx([*own.d[moves], 1], 1e-14)


@pytest.mark.parametrize("kernel", [None, cs.RBF(0.3)])
@pytest.mark.parametrize("function", [cases.slacks, cases.privileged, cases.universum])
def test_the_answer_is_left_in_the_program(function, kernel):
    problem = cs.formulation("binary")(function)(X, Y, kernel=kernel)
    ours, plain = problem.primal(), problem.primal()
    solution, optimum = ours.solve(), plain.cvxpy.solve("CLARABEL")
    assert [ours.cvxpy.value, solution.objective] == pytest.approx([optimum] * 2, 1e-7)
    assert ours.variables["w"].value == pytest.approx(plain.variables["w"].value, abs=1e-4)
    for name, constraint in ours.constraints.items():
        assert np.max(constraint.violation()) <= 1e-8
        assert constraint.dual_value == pytest.approx(solution.multipliers[name])
        assert constraint.dual_value == pytest.approx(plain.constraints[name].dual_value, abs=1e-3)


def test_a_norm_of_w_that_is_spelled_with_bounds_has_their_multipliers():
    @cs.formulation("regression")
    def lasso(m):
        size = cp.Variable(3, name="size")
        objective = cp.sum_squares(m.t - m.f) + 30 * cp.sum(size)
        return m.minimize(objective, upper=m.w <= size, lower=-size <= m.w)

    solution, plain = lasso(X, T).solve(), lasso(X, T).primal()
    plain.cvxpy.solve("CLARABEL")
    for name, constraint in plain.constraints.items():
        assert solution.multipliers[name] == pytest.approx(constraint.dual_value, abs=1e-4)


@each_road
def test_rows_of_weight_0_do_not_count(kind):
    used, kernel = WEIGHTS > 0, cs.RBF(0.3)
    solution = kind(X, Y, kernel=kernel, sample_weight=WEIGHTS).solve()
    expected = kind(X[used], Y[used], kernel=kernel, sample_weight=WEIGHTS[used]).solve()
    assert solution.decision_function(X) == pytest.approx(expected.decision_function(X), abs=1e-6)


@each_road
def test_a_basis_and_a_precomputed_kernel(kind):
    basis, kernel = cs.PolynomialBasis(2), cs.RBF(0.3)
    expected = kind(np.c_[X[:, 0], X[:, 0] ** 2], Y).solve()
    assert kind(X[:, 0], Y, basis=basis).solve().w == pytest.approx(expected.w, abs=1e-6)
    given = kind(kernel(X), Y, kernel=cs.Precomputed()).solve().decision_function(kernel(2 * X, X))
    expected = kind(X, Y, kernel=kernel).solve()
    assert given == pytest.approx(expected.decision_function(2 * X), abs=1e-6)


@pytest.mark.parametrize("function", [cases.hinge, cases.logistic, cases.softmax])
def test_empty_columns_are_left_out(function):
    kind, columns = cs.formulation(cases.CASES[function][0])(function), [5, 7_000, 90_000]
    wide = sparse.csr_array((X.ravel(), np.tile(columns, 40), 3 * np.arange(41)), (40, 100_000))
    solution, expected = kind(wide, Y).solve(), kind(X, Y).solve()
    assert solution.w[columns] == pytest.approx(expected.w)
    assert np.count_nonzero(solution.w) == expected.w.size
    assert solution.variables["w"].tolist() == solution.w.tolist()
    assert solution.predict(wide).tolist() == expected.predict(X).tolist()
    assert "100,000 features" in str(solution)


@each_fast_road
def test_points_far_from_the_origin(kind):
    far = X + 1.7e9
    solution, expected = kind(far, Y).solve(), kind(far - 1.7e9, Y).solve()
    assert solution.w == pytest.approx(expected.w, 1e-8)
    assert solution.decision_function(far) == pytest.approx(expected.decision_values, abs=1e-8)


@pytest.mark.parametrize("kind", [tube, cs.formulation("regression")(cases.monotone)])
def test_targets_far_from_the_origin(kind):
    far = T + 1e12
    solution, expected = kind(X, far).solve(), kind(X, far - 1e12).solve()
    assert solution.objective == pytest.approx(expected.objective, 1e-9)
    assert [solution.b, solution.variables["b"]] == pytest.approx([expected.b + 1e12] * 2, abs=1e-3)


@each_fast_road
def test_a_warm_start_saves_steps(kind):
    problem = kind(X, Y, C=100, kernel=cs.RBF(0.3))
    cold = problem.solve()
    for start in (cold, pickle.loads(pickle.dumps(cold)), cold.alpha):
        warm = problem.solve(warm_start=start)
        assert warm.objective == pytest.approx(cold.objective, 1e-9)
        assert warm.provenance.steps < cold.provenance.steps
    other_road = (LOGISTIC if kind is HINGE else HINGE)(X, Y).solve()
    assert problem.solve(warm_start=other_road).objective == pytest.approx(cold.objective, 1e-9)
    with pytest.raises(cs.InputError, match="warm_start"):
        problem.solve(warm_start=np.ones(3))


@each_road
def test_solvers_by_name_and_a_time_limit(kind):
    problem = kind(X, Y)
    expected = problem.solve()
    ours = {HINGE: ["SMO", "IPM", "Newton"], LOGISTIC: ["Newton"], ROBUST: []}[kind]
    for name in ["CLARABEL", *ours]:
        solution = problem.solve(name)
        assert (solution.solver, problem.plan(name).solver) == (name, name)
        assert solution.objective == pytest.approx(expected.objective, 1e-9)
    raw = problem.primal().solve("SCS", raw=True, eps=0.1)
    assert not raw.certificate.optimal
    assert raw.certificate.lower <= expected.objective <= raw.certificate.upper
    with pytest.raises(cs.NotCertifiedError, match="time limit"):
        problem.solve(time_limit=1e-6)


def test_a_solver_that_cannot_take_a_term_names_it():
    with pytest.raises(cs.InputError, match="SMO cannot solve this, since norm"):
        ROBUST(X, Y).solve("SMO")


def test_a_plain_form_has_all_that_a_built_in_has():
    points, labels = X[:12].round(1), Y[:12]
    ours, built_in = HINGE(points, labels, C=0.1), cs.SoftMargin(points, labels, 0.1)
    assert ours.solve("CLARABEL").margin == pytest.approx(built_in.solve().margin)
    assert ours.solve_exact().alpha.tolist() == built_in.solve_exact().alpha.tolist()
    assert ours.verify(labels * built_in.solve().alpha).slips
    assert tube(X, T, width=0.3).solve().epsilon == pytest.approx(0.3)
    steep = HINGE(100 * X, Y, C=1e6, kernel=cs.Polynomial(6)).solve()
    expected = cs.SoftMargin(100 * X, Y, 1e6, kernel=cs.Polynomial(6)).solve()
    assert steep.objective == pytest.approx(expected.objective, 1e-9)


def test_an_exact_answer_is_not_about_rounded_weights():
    """In floats 3 × 0.1 is not 0.3. The objective is ½w² + 0.6(1 − w), least at w = 0.6."""
    solution = HINGE([-1, 1], [0, 1], C=0.1, sample_weight=[3, 3]).solve_exact()
    assert solution.objective == Fraction(21, 50)


def test_the_conic_solver_gets_what_the_others_fail_on(monkeypatch):
    def fail(road, options):
        raise cs.NotCertifiedError("No answer was found.")

    problem = cs.formulation("binary")(cases.fair)(X, Y)
    expected = problem.solve()
    monkeypatch.setattr(CompositeRoad, "solve", fail)
    solution = problem.solve()
    assert (solution.solver, solution.objective) == ("CLARABEL", pytest.approx(expected.objective))
    with pytest.raises(cs.NotCertifiedError):
        problem.solve("IPM")


@pytest.mark.parametrize("rows", [40, 600])
def test_a_plain_form_that_is_infeasible_names_its_constraint(rows):
    @cs.formulation("regression")
    def interpolation(m):
        return m.minimize(cases.half_norm(m), through=m.f == m.t)

    with pytest.raises(cs.InputError, match="through"):
        interpolation(*cases.sample("regression", rows, 2)).solve()


# A kernel without explicit features.


def test_an_edit_needs_no_gram_matrix():
    problem = cs.SoftMargin(*blobs(GRAM_ROWS + 1, 2, gap=4), kernel=cs.RBF(0.5))
    program = problem.primal().subject_to(lambda v: {"mean": cp.mean(v["f"]) >= 0.05})
    program = program.subject_to(lambda v: v.f_at([[0, 0]]) <= -0.5)
    solution = program.solve()
    assert solution.decision_values.mean() >= 0.05 - 1e-9
    assert solution.decision_function([[0, 0]]) == pytest.approx(-0.5)
    assert "(mean)" in str(program)
    with pytest.raises(cs.InputError, match="whole Gram matrix"):
        program.cvxpy.solve()
    with pytest.raises(cs.InputError, match="raised TypeError"):
        program.plus(lambda v: v + 1)


def test_an_edit_is_what_its_function_gave_when_it_was_made():
    primal, programs = cs.SoftMargin(X, Y, kernel=cs.RBF(0.3)).primal(), []
    for radius in (1, 2):
        programs.append(primal.subject_to(lambda v: cp.norm(v["w"] / 2) <= radius / 2))  # noqa: B023
    lengths = [np.linalg.norm(each.solve().variables["w"]) for each in programs]
    assert lengths == pytest.approx([1, 2])


@pytest.mark.parametrize(
    "margins",
    [
        lambda p, w: (p.features.T * p.y).T @ w,
        lambda p, w: np.diag(p.y) @ np.array(p.features, float) @ w,
        lambda p, w: cp.multiply(p.y, cp.vec(p.features @ cp.reshape(w, (w.size, 1), "F"), "F")),
    ],
    ids=["star", "numpy", "reshaped"],
)
def test_a_primal_that_computes_with_the_features_themselves(margins):
    class Hinge(cs.Classifier):
        def primal(self):
            w = cp.Variable(self.features.shape[1], name="w")
            loss = cp.sum(cp.pos(1 - margins(self, w)))
            return self.program("Hinge", cp.Minimize(cp.sum_squares(w) / 2 + loss))

    options = {"kernel": cs.RBF(0.3), "intercept": False}
    expected = cs.SoftMargin(X, Y, **options).solve().decision_function(2 * X)
    assert Hinge(X, Y, **options).solve().decision_function(2 * X) == pytest.approx(expected)


@pytest.mark.parametrize("kernel", [None, cs.RBF(0.3)])
@pytest.mark.parametrize("kind", [cs.SoftMargin, cs.OneClass])
def test_an_edit_finds_the_decision_values(kind, kernel):
    points, far = X + 3, np.full((1, 3), 6.0)
    problem = (
        kind(points, Y, kernel=kernel) if kind is cs.SoftMargin else kind(points, kernel=kernel)
    )
    first, there = problem.solve().decision_function(np.r_[points[:1], far]) + 0.1
    program = problem.primal().subject_to(lambda v: [v["f"][0] == first, v.f_at(far) == there])
    solution = program.solve()
    assert solution.decision_function(np.r_[points[:1], far]) == pytest.approx([first, there])
    assert solution.alpha.tolist() == solution.multipliers["margin"].tolist()
    assert program.solve("CLARABEL").objective == pytest.approx(solution.objective, 1e-8)
    with pytest.raises(cs.InputError, match="no variable 'f'"):
        problem.dual().subject_to(lambda v: v["f"] >= 0)


@pytest.mark.parametrize("solver", ["auto", "CLARABEL"])
def test_an_edit_of_least_squares_finds_them_too(solver):
    """With f(0) = 0 the fit to 2, 3, 4 at 1, 2, 3 has the slope Σ xt / Σ x² = 10/7."""
    primal = cs.LeastSquares([1, 2, 3], [2, 3, 4], basis=cs.PolynomialBasis(1)).primal()
    solution = primal.subject_to(lambda v: v.f_at([0]) == 0).solve(solver)
    assert solution.predict([0, 7]) == pytest.approx([0, 10], abs=1e-9)
