"""The bounds on a statement that is no plain form, at good points and at spoiled ones."""

import re
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse

import convexsvm as cs
from convexsvm.certificate.composite.assessment import assess_composite
from convexsvm.certificate.composite.rows import LinearMap
from convexsvm.duality.composite import CompositePoint
from convexsvm.model.roads.choice import road_by_statement
from convexsvm.numerics.enclosures import exactly
from convexsvm.numerics.rationals import fractions
from convexsvm.solvers.barrier import Barrier
from convexsvm.solvers.certify import certify
from convexsvm.solvers.newton import Newton
from convexsvm.solvers.options import Options
from convexsvm.solvers.plan import plan
from convexsvm.solvers.run import run_plan
from convexsvm.solvers.steps import Plan, Step
from tests.cases import formulations as cases
from tests.cases.formulations import half_norm, own_score, sample, shortfall


def hinges(m):
    return cp.sum(cp.pos(shortfall(m)))


def parity(m, C=0.7):
    group = np.arange(m.n) % 3 == 0
    contrast = group / group.sum() - ~group / (~group).sum()
    return m.minimize(half_norm(m) + C * hinges(m), parity=contrast @ m.f == 0)


def rewarded(m, C=0.7):
    return m.maximize(3 - 0.3 * cp.sum_squares(m.w) - C * hinges(m) - cp.square(m.b) / 7)


def on_simplex(m):
    return m.minimize(cp.sum_squares(m.t - m.f), total=cp.sum(m.w) == 1, positive=m.w >= 0)


def least_deviations(m):
    return m.minimize(cp.norm1(m.t - m.f) / 3)


def sparse_logistic(m):
    return m.minimize(cp.norm1(m.w) + 3 * cp.sum(cp.logistic(-cp.multiply(m.y, m.f))))


def poisson(m):
    return m.minimize(half_norm(m) + cp.sum(cp.exp(m.f) - cp.multiply(np.abs(m.t), m.f)))


def problem_of(function, kind, X, target, **arguments):
    return cs.formulation(kind)(function)(X, target, **arguments)


def model_of(problem):
    return road_by_statement(problem.primal()).model()


def on_road_2(problem):
    """The solution, with bounds in floats from the certificate of a composite."""
    solution = problem.solve()
    assert solution.road.startswith("the structured solvers")
    assert solution.certificate.precision in ("float64", "double-double")
    assert solution.certificate.optimal
    return solution


# Against an optimum in many more bits.

AGAINST_MORE_BITS = [
    (cases.fair, "binary", "held"),
    (cases.ranking, "binary", "streamed"),
    (cases.privileged, "binary", "gram"),
    (cases.nonnegative, "binary", "sparse"),
    (cases.worst_rows, "binary", "large"),
    (parity, "binary", "gram"),
    (parity, "binary", "unscaled"),
    (rewarded, "binary", "unscaled"),
    (sparse_logistic, "binary", "large"),
    (on_simplex, "regression", "held"),
    (least_deviations, "regression", "unscaled"),
    (poisson, "regression", "gram"),
    (cases.crammer_singer, "multiclass", "held"),
    (cases.softmax, "multiclass", "held"),
]


def model_and_features(function, kind, features):
    X, target = sample(kind, 10, 2, seed=3)
    if kind == "binary":
        target = np.where(np.argsort(np.argsort(X[:, 1] + X[:, 0] ** 3)) % 7 < 3, 1, -1)
    X = {"sparse": sparse.csr_array(X * (X > -1)), "unscaled": X * [1e3, 0.01] + [1e5, 3]}.get(
        features, X
    )
    kernel = cs.RBF(0.5) if features in ("gram", "streamed") else None
    model = model_of(problem_of(function, kind, X, target, kernel=kernel))
    is_large = features in ("large", "streamed")
    return model, model.data.large_features() if is_large else model.data.held_features


@pytest.mark.parametrize(
    "case", AGAINST_MORE_BITS, ids=lambda case: f"{case[0].__name__}-{case[2]}"
)
def test_no_point_gives_bounds_that_exclude_the_optimum(case):
    model, space = model_and_features(*case)
    exact = certify(model, next(Barrier().solve(model, None, Options())), Options()).certificate
    point = run_plan(plan(model, Options())).best.answer.point
    assert assess_composite(model.terms, space, point, 1e-9).certificate.optimal

    random = np.random.default_rng(0)
    for size in (1e-15, 1e-11, 1e-6, 0.3):
        spoiled = [
            part + size * (1 + np.abs(part).max()) * random.normal(size=part.shape)
            for part in point
        ]
        # Shrinking w breaks hard constraints, and growing u the dual's: both would pay.
        for each in (
            CompositePoint(*spoiled),
            point._replace(w=(1 - size) * point.w),
            point._replace(u=(1 + size) * point.u),
        ):
            found = assess_composite(model.terms, space, each, 1e-9).certificate
            assert found.lower <= exact.upper
            assert found.upper >= exact.lower
        given = assess_composite(model.terms, space, CompositePoint(*spoiled), 1e-9, as_given=True)
        assert size < 1e-6 or not given.certificate.optimal


def test_a_point_that_is_not_finite_proves_nothing():
    model, space = model_and_features(cases.fair, "binary", "held")
    u, w, z = run_plan(plan(model, Options())).best.answer.point
    for bad in (np.nan, np.inf, 1e300):
        for point in (CompositePoint(u, w + bad, z), CompositePoint(u + bad, w, z + bad)):
            found = assess_composite(model.terms, space, point, 1e-9).certificate
            assert not found.optimal
            assert found.lower <= found.upper


# Against optima that are known exactly.


def assert_encloses(certificate, optimum):
    assert Fraction(certificate.lower) <= optimum <= Fraction(certificate.upper)


def test_an_equality_that_no_floats_meet():
    def third(m):
        return m.minimize(half_norm(m) + cp.sum_squares(m.t - m.f), third=3 * m.w == 1)

    solution = on_road_2(problem_of(third, "regression", [-1, 1], [0, 2]))
    assert_encloses(solution.certificate, Fraction(1, 18) + 2 * Fraction(2, 3) ** 2)


@pytest.mark.parametrize("kernel", [None, cs.Precomputed()])
def test_an_intercept_that_cancels_only_to_within_rounding(kernel):
    def centred(m):
        return m.minimize(half_norm(m) + cp.sum_squares(m.t - (m.f - cp.sum(m.f) / 7)))

    x = np.arange(-3.0, 4)[:, None]
    X = x if kernel is None else x @ x.T
    solution = on_road_2(problem_of(centred, "regression", X, x[:, 0] + 1, kernel=kernel))
    assert_encloses(solution.certificate, 7 + Fraction(28, 57))


def test_columns_that_differ_only_by_rounding_count_as_one():
    X, t = sample("regression", 30, 2)
    alone = on_road_2(problem_of(least_deviations, "regression", X, t))
    twice = on_road_2(problem_of(least_deviations, "regression", np.c_[X, 0.3 * X[:, 0]], t))
    assert twice.objective == pytest.approx(alone.objective, rel=1e-12)


def test_a_column_that_differs_by_more_than_rounding_counts():
    X, t = sample("regression", 30, 1)
    problem = problem_of(least_deviations, "regression", np.c_[X, X[:, 0] + 1e-13 * t], t)
    without = problem_of(least_deviations, "regression", X, t).solve()
    report = problem.verify(w=[without.w[0], 0], b=without.b)
    assert report.verdict == "suboptimal"
    assert report.lower < 0.1 * without.objective


@pytest.mark.parametrize("kernel", [None, cs.RBF(0.5)])
def test_outputs_that_must_add_up_to_0(kernel):
    def lee_lin_wahba(m):
        losses = cp.sum(cp.multiply(1 - m.y, cp.pos(m.f + 0.5)))
        return m.minimize(half_norm(m) + losses, centred=cp.sum(m.f, axis=1) == 0)

    X, y = sample("multiclass", 24, 2)
    plain, _ = cases.plain(lee_lin_wahba, "multiclass", X, y, kernel and kernel.gamma)
    model = model_of(problem_of(lee_lin_wahba, "multiclass", X, y, kernel=kernel))
    found = run_plan(Plan(model, Options(), [Step(Newton())])).best.certificate
    assert found.optimal
    assert found.upper == pytest.approx(plain.solve(cp.CLARABEL), rel=1e-6)


@pytest.mark.parametrize("loss", [cp.log_sum_exp, lambda f, axis: cp.max(f, axis=axis)])
def test_weights_that_are_rounded_do_not_spoil_a_large_c(loss):
    def weighted(m, C=1e4):
        losses = loss(m.f + 1 - m.y, axis=1) - own_score(m)
        return m.minimize(half_norm(m) + C * (np.linspace(0.1, 1.3, m.n) @ losses))

    X = 10 * np.array([[0, 1], [0, 2], [5, 1], [6, 0], [-4, -3], [-5, -5]])
    on_road_2(problem_of(weighted, "multiclass", X, [0, 0, 1, 1, 2, 2]))


def test_an_optimum_of_0():
    X = sample("regression", 12, 2)[0]
    solution = on_road_2(problem_of(least_deviations, "regression", X, X @ [0.1, 3] - 0.7))
    assert solution.certificate.lower == 0
    assert solution.w == pytest.approx([0.1, 3], rel=1e-9)


def test_a_column_that_separates_some_rows_leaves_no_room_in_the_dual():
    X, y = sample("binary", 40, 2)
    X, y = np.c_[X, (np.arange(40) < 8) & (y > 0)], np.where(np.arange(40) % 5 == 4, -y, y)
    X[y < 0, 2] = 0
    X = (X - X.mean(axis=0)) / X.std(axis=0)

    def bare(m):
        return m.minimize(hinges(m))

    solution = on_road_2(problem_of(bare, "binary", X, y))
    assert solution.objective == pytest.approx(
        cases.plain(bare, "binary", X, y)[0].solve(cp.CLARABEL)
    )


def test_a_constraint_beside_a_large_c_and_a_flat_kernel():
    X, y = sample("binary", 80, 3)
    on_road_2(problem_of(cases.fair, "binary", X, y, C=1e4, kernel=cs.RBF(0.02)))


def test_a_ridge_that_a_huge_c_hides_still_decides_w():
    def twice(m, C=1e9):
        return m.minimize(half_norm(m) + C * hinges(m), loose=m.w[0] <= 1)

    # Each pair of equal rows costs 2C wherever |f| ≤ 1. Of all those w, the shortest is optimal.
    X = 1e5 * np.array([[0, 0], [0, 0], [1, 2], [-1, -2], [2, -1], [2, -1]])
    model = model_of(problem_of(twice, "binary", X, [1, -1, 1, -1, 1, -1], intercept=False))
    u, best = np.array([1e9, 1e9, 1e-11, 1e-11, 1e9, 1e9, 0]), np.array([2e-6, 4e-6])
    for w, is_optimal in ((best, True), (best + np.array([2e-7, -1e-7]), False)):
        point = CompositePoint(u, w, np.zeros(0))
        found = assess_composite(model.terms, model.data.features(), point, 1e-9).certificate
        assert found.relative_gap < 1e-9
        assert found.optimal == is_optimal


def test_many_weights_under_an_l1_penalty():
    X, y = sample("binary", 30, 80)
    solution = on_road_2(problem_of(sparse_logistic, "binary", X, y))
    optimum = cases.plain(sparse_logistic, "binary", X, y)[0].solve(cp.CLARABEL)
    assert solution.objective == pytest.approx(optimum, rel=1e-7)


def test_a_long_row_is_summed_within_its_error():
    random = np.random.default_rng(0)
    matrix = sparse.csr_array(random.normal(size=(3, 500)) * (np.arange(500) < [[500], [9], [77]]))
    vector = random.normal(size=500) * 10.0 ** random.integers(-8, 8, size=500)
    value, error = LinearMap(matrix, abs(matrix), None).times(exactly(vector))
    assert (abs(fractions(value) - fractions(matrix.toarray()) @ fractions(vector)) <= error).all()
    assert (error <= 1e-14 * (abs(matrix) @ abs(vector))).all()


def test_weights_at_a_kink_are_exact():
    X, y = sample("binary", 60, 6)
    w = on_road_2(problem_of(cases.elastic_net, "binary", X, y, penalty=12.0)).w
    assert 0 < np.count_nonzero(w) == np.count_nonzero(np.abs(w) > 1e-6) < 6
    w = on_road_2(problem_of(cases.nonnegative, "binary", X, y)).w
    assert 0 < np.count_nonzero(w) == np.count_nonzero(w > 1e-6) < 6


# Someone else's answer.


def solved(function, **arguments):
    kind = cases.CASES[function][0]
    problem = problem_of(function, kind, *sample(kind, 24, 3, seed=1), **arguments)
    return problem, problem.solve()


def kinds_of_slip(report):
    assert not report.optimal
    return [slip.kind for slip in report.slips]


@pytest.mark.parametrize(
    "function", [cases.fair, cases.privileged, cases.nonnegative, cases.crammer_singer]
)
def test_any_part_of_plain_cvxpys_answer_is_verified(function):
    problem, own = solved(function)
    kind = cases.CASES[function][0]
    plain, m = cases.plain(function, kind, *sample(kind, 24, 3, seed=1))
    optimum = plain.solve(cp.CLARABEL, tol_gap_rel=1e-11, tol_gap_abs=1e-11, tol_feas=1e-11)
    w, b = m.w.value, m.b.value
    for parts in ({"w": w}, {"w": w, "b": b}, {"alpha": own.alpha}, {"alpha": own.alpha, "w": w}):
        assert problem.verify(**parts).optimal
    report = problem.verify(w=w + 0.3, b=b)
    assert not report.optimal
    assert report.lower - 1e-9 <= optimum <= report.upper
    assert np.linalg.norm(w + 0.3 - own.w) <= report.w_distance
    assert report.decision_values == pytest.approx(m.X @ (w + 0.3) + b)


def test_a_missing_intercept_is_the_best_for_that_w():
    problem, _ = solved(cases.logistic)
    w, b = np.array([1.0, -2, 0.5]), cp.Variable()
    losses = cp.sum(cp.logistic(-cp.multiply(problem.y, problem.X @ w + b)))
    best = cp.Problem(cp.Minimize(w @ w / 2 + 2 * losses)).solve(cp.CLARABEL)
    report = problem.verify(w=w)
    assert (report.upper, report.b) == pytest.approx((best, float(b.value)), rel=1e-4)
    assert report.sample_gaps.sum() + report.weight_gap == pytest.approx(
        report.upper - report.lower
    )
    assert report.weight_gap == pytest.approx(np.sum((w - problem.solve().w) ** 2) / 2)


def test_an_answer_is_judged_as_it_was_given():
    problem, own = solved(cases.nonnegative)
    report = problem.verify(w=np.where(own.w == 0, -1e-3, own.w), b=own.b)
    assert report.verdict == "infeasible"
    assert re.match("The answer is infeasible: it misses the constraint .* by 0.001", str(report))

    # This α gives the optimal w, but is outside its bounds.
    problem, own = solved(cases.logistic)
    idle = np.linalg.svd(np.c_[problem.X, np.ones(24)].T * problem.y)[2][-1]
    assert problem.verify(own.alpha + 10 * idle).verdict == "infeasible"


def test_the_usual_slips_are_named():
    problem, own = solved(cases.logistic)
    assert kinds_of_slip(problem.verify(w=own.w, b=-own.b)) == ["sign of b"]
    assert kinds_of_slip(problem.verify(w=own.w, b=own.b + 3)) == ["wrong b"]
    assert kinds_of_slip(problem.verify(w=-own.w, b=-own.b)) == ["flipped labels"]
    assert kinds_of_slip(problem.verify(own.alpha * problem.y)) == ["signed alpha"]
    assert kinds_of_slip(problem.verify(w=own.w.round(2))) == ["rounded"]
    assert kinds_of_slip(problem.verify(w=problem.replace(C=2 / 24).solve().w)) == ["factor in C"]


def test_verify_with_a_kernel_and_several_outputs():
    problem, own = solved(cases.softmax, kernel=cs.RBF(0.3))
    report = problem.verify(own.alpha, own.b)
    assert report.optimal
    assert report.b == pytest.approx(own.b)
    assert report.decision_values == pytest.approx(own.decision_values)
    assert not problem.verify(own.alpha, own.b[::-1]).optimal
    with pytest.raises(cs.InputError, match=r"needs \(24, 3\).*Transpose it"):
        problem.verify(own.alpha.T)
