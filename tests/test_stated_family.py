"""The formulations that are given by their primal alone, against formulas and other libraries."""

import pickle

import cvxpy as cp
import numpy as np
import pytest
from libsvm import svmutil
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import linear_model, svm

import convexsvm as cs
from convexsvm import analytic, equivalences
from tests.support import blobs, targets

X, Y = blobs(36, 3)
NEW = blobs(20, 3, seed=1)[0]
THREE = np.array(["b", "c", "a"])[np.digitize(X[:, 0] + np.sin(np.arange(36)), [-0.6, 0.6])]
T = targets(X)
COUNTS = np.tile([1, 0, 2, 3], 9)
PAIR, CORNERS = [[1, 2], [2, 0.5]], 1.5 * np.eye(4) + [1, 0, -2, 0.5]
SIMPLEX = CORNERS, [2, 0, 3, 1]
each_kernel = pytest.mark.parametrize("kernel", [None, cs.RBF(0.3)], ids=["linear", "RBF"])

# Each formulation, with its labels or targets, and its parameters.
STATED = {
    "logistic": (cs.Logistic, [Y], {"C": 2}),
    "softmax": (cs.Logistic, [THREE], {"C": 2}),
    "Crammer-Singer": (cs.CrammerSinger, [THREE], {"C": 2}),
    "Weston-Watkins": (cs.WestonWatkins, [THREE], {"C": 2}),
    "SVDD": (cs.SVDD, [], {"nu": 0.23}),
    "Huber": (cs.HuberRegression, [T], {"C": 2, "delta": 0.5}),
    "quantile": (cs.QuantileRegression, [T], {"C": 2, "quantile": 0.73}),
    "elastic net": (cs.ElasticNet, [T], {"penalty": 20, "ridge": 3}),
}
each_formulation = pytest.mark.parametrize(
    ("kind", "data", "parameters"), STATED.values(), ids=STATED.keys()
)


@each_kernel
@pytest.mark.parametrize(
    ("kind", "formula", "data", "values"),
    [
        (cs.Logistic, analytic.two_points_logistic, (PAIR, [1, 0]), [(0.3,), (1e4,)]),
        (cs.Logistic, analytic.simplex_softmax, SIMPLEX, [(0.3,), (1e3,)]),
        (
            cs.CrammerSinger,
            analytic.simplex_crammer_singer,
            SIMPLEX,
            [(0.1,), (9,)],
        ),
        (
            cs.WestonWatkins,
            analytic.simplex_weston_watkins,
            SIMPLEX,
            [(0.1,), (9,)],
        ),
        (cs.HuberRegression, analytic.two_points_huber, (PAIR, [5, 1]), [(2, 3), (2, 0.1)]),
        (
            cs.QuantileRegression,
            analytic.two_points_quantile,
            (PAIR, [5, 1]),
            [(1, 0.2), (1, 0.7), (50, 0.7)],
        ),
    ],
    ids=lambda each: getattr(each, "__name__", ""),
)
def test_the_closed_forms(kind, formula, data, values, kernel):
    solutions = [kind(*data, *each, kernel=kernel).solve() for each in values]
    for each, solution, another in zip(values, solutions, np.roll(solutions, 1), strict=True):
        exact = formula(*data, *each, kernel=kernel)
        assert exact.check(solution)
        assert not exact.check(another)


@each_kernel
@pytest.mark.parametrize("nu", [0.1, 0.6, 1])
def test_the_ball_around_a_simplex(kernel, nu):
    check = analytic.simplex_ball(CORNERS, kernel=kernel).check(
        cs.SVDD(CORNERS, nu, kernel=kernel).solve()
    )
    assert check
    assert {"radius", "alpha"} <= check.errors.keys()


@pytest.mark.parametrize(("penalty", "ridge"), [(8, 4), (0, 4), (8, 0), (100, 1)])
def test_the_elastic_net_on_orthogonal_columns(penalty, ridge):
    data = [[-1, 2], [-1, 4], [1, 2], [1, 4]], [0, 1, 4, 5], penalty, ridge
    exact, solution = analytic.soft_threshold(*data), cs.ElasticNet(*data).solve()
    assert exact.check(solution)
    assert (solution.w == 0).tolist() == (exact.w == 0).tolist()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: analytic.simplex_ball([0, 1, 3]), "equally far apart"),
        (lambda: analytic.simplex_softmax(PAIR, [0, 1], 1), "two_points_logistic"),
        (lambda: analytic.simplex_crammer_singer(np.eye(3), [0, 1, 1], 1), "a class of its own"),
        (lambda: analytic.two_points_huber(X, T, 1, 1), "exactly two"),
    ],
)
def test_a_formula_is_refused_where_it_does_not_apply(call, message):
    with pytest.raises(cs.InputError, match=message):
        call()


# Other libraries.


@pytest.mark.parametrize("y", [Y, THREE], ids=["two", "three"])
@pytest.mark.parametrize("intercept", [True, False])
def test_logistic_regression_is_scikit_learns(y, intercept):
    options = {"C": 3, "class_weight": {y[0]: 2}}
    peer = linear_model.LogisticRegression(
        solver="newton-cholesky", tol=1e-14, fit_intercept=intercept, **options
    ).fit(X, y, COUNTS)
    ours = cs.Logistic(X, y, sample_weight=COUNTS, intercept=intercept, **options).solve()
    assert ours.w == pytest.approx(peer.coef_.T.squeeze(), abs=1e-7)
    assert ours.predict_proba(NEW) == pytest.approx(peer.predict_proba(NEW), abs=1e-7)
    assert ours.predict(NEW).tolist() == peer.predict(NEW).tolist()


@pytest.mark.parametrize("y", [Y, THREE], ids=["two", "three"])
def test_kernel_logistic_regression_is_the_linear_one_on_a_factor(y):
    kernel = cs.RBF(0.5)
    factor = np.linalg.cholesky(kernel(np.vstack([X, NEW])))
    peer = linear_model.LogisticRegression(C=3, solver="newton-cholesky", tol=1e-14)
    expected = peer.fit(factor[: len(X)], y).predict_proba(factor[len(X) :])
    ours = cs.Logistic(X, y, 3, kernel=kernel).solve()
    assert ours.predict_proba(NEW) == pytest.approx(expected, abs=1e-7)


def test_a_small_probability_keeps_its_digits():
    solution = cs.Logistic([-1, 1], [0, 1]).solve()
    assert np.log(solution.predict_proba([100])[0, 0]) == pytest.approx(-100 * solution.w[0])


def test_crammer_singer_is_liblinears():
    peer = svm.LinearSVC(C=0.5, multi_class="crammer_singer", fit_intercept=False, tol=1e-12)
    ours = cs.CrammerSinger(X, THREE, 0.5, intercept=False).solve()
    assert ours.w == pytest.approx(
        peer.set_params(random_state=0, max_iter=10**6).fit(X, THREE).coef_.T, abs=1e-7
    )


def test_the_elastic_net_is_scikit_learns():
    peer, n = linear_model.ElasticNet(0.3, l1_ratio=0.7, tol=1e-14).fit(X, T, COUNTS), COUNTS.sum()
    ours = cs.ElasticNet(X, T, 2 * n * 0.3 * 0.7, n * 0.3 * 0.3, sample_weight=COUNTS).solve()
    assert ours.predict(NEW) == pytest.approx(peer.predict(NEW), abs=1e-8)
    assert np.flatnonzero(ours.w).tolist() == np.flatnonzero(peer.coef_).tolist() == [0, 1]


def test_huber_regression_is_scikit_learns_at_the_scale_that_it_chose():
    peer = linear_model.HuberRegressor(epsilon=1.2, alpha=2, tol=1e-12).fit(X, T - 40)
    ours = cs.HuberRegression(X, T - 40, 1 / (2 * 2 * peer.scale_), 1.2 * peer.scale_).solve()
    assert peer.outliers_.any()
    assert ours.predict(NEW) == pytest.approx(peer.predict(NEW), abs=1e-4)  # it stops on L-BFGS


def test_quantile_regression_at_a_large_c_is_scikit_learns_without_a_penalty():
    peer = linear_model.QuantileRegressor(quantile=0.8, alpha=0).fit(X, T)
    ours = cs.QuantileRegression(X, T, 1e4, 0.8).solve()
    assert ours.predict(NEW) == pytest.approx(peer.predict(NEW), abs=1e-8)


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_svdd_with_rbf_has_twice_the_decision_values_of_libsvms_one_class():
    peer = svmutil.svm_train(np.ones(len(X)), X, "-q -s 2 -n 0.3 -g 0.4 -e 1e-12")
    labels, _, values = svmutil.svm_predict([], NEW, peer, "-q")
    ours = cs.SVDD(X, 0.3, kernel=cs.RBF(0.4)).solve()
    expected = 2 * np.ravel(values) / (0.3 * len(X))
    assert ours.decision_function(NEW) == pytest.approx(expected, abs=1e-6)  # it has float32
    assert ours.predict(NEW).tolist() == labels


@pytest.mark.parametrize(
    ("problem", "solver"),
    [
        (cs.Logistic(X, Y, intercept=False, sample_weight=COUNTS), "liblinear"),
        (cs.CrammerSinger(X, THREE, 0.1, intercept=False), "liblinear"),
        (cs.WestonWatkins(*SIMPLEX, 0.1, kernel=cs.RBF(0.3)), "analytic"),
        (cs.HuberRegression(PAIR, [5, 1]), "analytic"),
        (cs.SVDD(CORNERS), "analytic"),
    ],
    ids=repr,
)
def test_compare_has_the_peers_and_the_closed_forms(problem, solver):
    comparison = cs.compare(problem, solvers=solver, tolerances=1e-9, tol=1e-6, repeats=1)
    assert comparison.frame["verdict"].tolist() == ["optimal"]


# What each one promises.


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("shift", [0, 2.0**30])
def test_the_ball_is_where_the_points_are(shift, store):
    points = np.round(64 * X) / 64
    solution = cs.SVDD(store(points + shift), 0.23).solve()
    distances = cdist([solution.alpha @ points], points)[0]
    assert solution.center - shift == pytest.approx(solution.alpha @ points, abs=1e-6)
    assert solution.radius == pytest.approx(np.sort(distances)[-9], abs=1e-8)  # νn is 8.28
    assert solution.decision_function(store(points + shift)) == pytest.approx(
        solution.radius**2 - distances**2, abs=1e-8
    )
    assert solution.outliers.tolist() == np.flatnonzero(distances > solution.radius + 1e-6).tolist()


@each_kernel
def test_at_nu_1_the_ball_touches_the_point_nearest_to_the_mean(kernel):
    points = blobs(49, 3)[0]  # in floats, 49 times 1/49 is below 1
    solution, gram = cs.SVDD(points, 1, kernel=kernel).solve(), (kernel or cs.Linear())(points)
    distances = np.diag(gram) - 2 * gram.mean(axis=0) + gram.mean()
    assert solution.radius**2 == pytest.approx(distances.min())
    assert len(solution.outliers) == 48


@each_kernel
def test_the_ball_around_one_point(kernel):
    solution = cs.SVDD([[1, 2, 3]], kernel=kernel).solve()
    assert solution.radius == 0
    assert solution.predict([[1, 2, 3], [1, 2, 4]]).tolist() == [1, -1]


def test_a_center_at_the_origin_gets_no_remark():
    assert cs.SVDD([-2, 1, 2], nu=0.1).solve().notes == ()


@each_kernel
def test_the_radius_of_an_edited_ball(kernel):
    primal = cs.SVDD(X, 0.23, kernel=kernel).primal()
    edited = primal.plus(lambda v: 5 - v.f_at(NEW[:1])[0] / 10).solve()
    kernel, points = kernel or cs.Linear(), np.vstack([X, NEW[:1]])
    weights = np.append(edited.alpha, 0.05)  # the term's slope, over the 2 of ‖w‖²
    gram = kernel(points)
    distances = np.diag(gram) - 2 * gram @ weights + weights @ gram @ weights
    assert edited.radius**2 - distances == pytest.approx(edited.decision_function(points), abs=1e-7)


def test_svdd_refuses_what_the_rounding_of_its_lengths_would_spoil():
    with pytest.raises(cs.InputError, match="rounded to floats"):
        cs.SVDD([0.1, 0.2, 0.7]).solve_exact()
    with pytest.raises(cs.InputError, match="Centre the columns"):
        cs.SVDD(X + 1e5, kernel=cs.Polynomial(2)).solve()


def test_a_precomputed_kernel_predicts_only_if_its_diagonal_is_constant():
    kernel, precomputed = cs.RBF(0.4), cs.Precomputed()
    expected = cs.SVDD(X, 0.3, kernel=kernel).solve().decision_function(NEW)
    found = cs.SVDD(kernel(X), 0.3, kernel=precomputed).solve().decision_function(kernel(NEW, X))
    assert found == pytest.approx(expected, abs=1e-8)
    linear = cs.SVDD(X @ X.T, 0.3, kernel=precomputed).solve()
    assert linear.radius == pytest.approx(cs.SVDD(X, 0.3).solve().radius)
    with pytest.raises(cs.InputError, match=r"needs k\(z, z\)"):
        linear.predict(NEW @ X.T)


@each_kernel
@pytest.mark.parametrize("q", [0.1, 0.75])
def test_a_share_q_of_the_targets_lie_below_the_quantile(kernel, q):
    errors = T - cs.QuantileRegression(X, T, 1, q, kernel=kernel).solve().predict(X)
    assert np.mean(errors < -1e-8) <= q <= np.mean(errors < 1e-8)


@each_formulation
def test_a_weight_counts_a_row_so_many_times(kind, data, parameters):
    weighted = kind(X, *data, **parameters, sample_weight=COUNTS).solve()
    repeated = kind(*(np.repeat(each, COUNTS, axis=0) for each in (X, *data)), **parameters).solve()
    assert weighted.objective == pytest.approx(repeated.objective, rel=2e-9)
    assert weighted.w == pytest.approx(repeated.w, abs=1e-6)


@each_formulation
def test_the_primal_and_the_dual_have_that_optimum_in_plain_cvxpy(kind, data, parameters):
    kernel = {"basis": cs.PolynomialBasis(2)} if kind is cs.ElasticNet else {"kernel": cs.RBF(0.3)}
    problem = kind(X, *data, **parameters, **kernel, sample_weight=COUNTS)
    solution = problem.solve()
    for program in (problem.primal(), problem.dual()):
        assert program.cvxpy.solve(solver="CLARABEL") == pytest.approx(solution.objective, rel=1e-6)
    problem, copy = pickle.loads(pickle.dumps((problem, solution)))
    assert (type(copy), str(copy)) == (type(solution), str(solution))
    assert copy.predict(NEW).tolist() == solution.predict(NEW).tolist()
    assert problem.verify(alpha=copy.alpha).optimal


def test_alpha_has_one_scale_whichever_solver_found_it():
    problem = cs.ElasticNet(X, X[:, 0] ** 2, penalty=0.5, ridge=3)
    assert problem.solve("CLARABEL").alpha == pytest.approx(problem.solve().alpha)
    # The middle class has w = 0, and its α still balance those of the others.
    problem = cs.CrammerSinger([-1, 0, 1], [0, 1, 2], C=10)
    assert problem.solve("CLARABEL").alpha == pytest.approx(problem.solve().alpha, abs=1e-6)


@pytest.mark.parametrize("name", ["SVDD", "quantile"])
@pytest.mark.parametrize("factored", [True, False])
def test_a_dual_that_is_written_by_hand_is_the_derived_one(name, factored):
    kind, data, parameters = STATED[name]
    problem = kind(X, *data, **parameters, kernel=cs.RBF(0.3), sample_weight=COUNTS)
    dual, solution = problem.dual(factored), problem.solve()
    assert problem.check_dual(dual)
    assert not problem.check_dual(problem.replace(sample_weight=None).dual(factored))
    assert dual.solve().decision_values == pytest.approx(solution.decision_values, abs=1e-6)


@pytest.mark.parametrize("kind", [cs.CrammerSinger, cs.WestonWatkins])
def test_the_catalogues_multiclass_duals_are_the_derived_ones(kind):
    problem, alpha = kind(X, THREE, 2), cp.Variable((36, 3))
    y, sums = problem.y, [cp.sum(alpha, axis=axis) == 0 for axis in (0, 1)]
    others = cp.multiply(1 - y, alpha)
    box = [alpha <= 2 * y] if kind is cs.CrammerSinger else [others >= -2, others <= 0]
    objective = cp.sum(cp.multiply(y, alpha)) - cp.sum_squares(X.T @ alpha) / 2
    assert problem.check_dual(cp.Problem(cp.Maximize(objective), sums + box))
    alpha.value = problem.solve().alpha
    assert objective.value == pytest.approx(problem.solve().objective)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cs.Logistic(X, Y, C=np.inf), "C must be finite"),
        (lambda: cs.CrammerSinger(X, THREE, C=0), "C "),
        (lambda: cs.WestonWatkins(X, np.ones(36)), "one class"),
        (lambda: cs.SVDD(X, nu=1.5), "0 < nu ≤ 1"),
        (lambda: cs.HuberRegression(X, T, delta=0), "delta"),
        (lambda: cs.QuantileRegression(X, T, quantile=1), "0 < quantile < 1"),
        (lambda: cs.ElasticNet(X, T, penalty=-1), "penalty"),
        (lambda: cs.ElasticNet(X, T, 0, 0), "Use LeastSquares"),
    ],
)
def test_a_bad_parameter_is_named(call, message):
    with pytest.raises(cs.InputError, match=message):
        call()


# Equivalences.

WEIGHTED = {"sample_weight": COUNTS}


@pytest.mark.parametrize(
    ("convert", "problem"),
    [
        (equivalences.multiclass_to_soft_margin, cs.CrammerSinger(X, Y, 0.4, **WEIGHTED)),
        (equivalences.multiclass_to_soft_margin, cs.WestonWatkins(X, Y, 2, kernel=cs.RBF(0.3))),
        (equivalences.svdd_to_one_class, cs.SVDD(X, 0.3, kernel=cs.RBF(0.3), **WEIGHTED)),
        (equivalences.elastic_net_to_lasso, cs.ElasticNet(X, T, 20, 0, **WEIGHTED)),
        (equivalences.elastic_net_to_ridge, cs.ElasticNet(X, T, 0, 3, basis=cs.PolynomialBasis(2))),
        (equivalences.on_explicit_features, cs.Logistic(X, THREE, kernel=cs.Polynomial(2))),
    ],
    ids=lambda each: getattr(each, "__name__", type(each).__name__),
)
def test_an_equivalent_problem_has_the_same_answer(convert, problem):
    same = convert(problem)
    assert same.check().optimal
    assert same.alpha(same.problem.solve()) == pytest.approx(problem.solve().alpha, abs=1e-6)


@pytest.mark.parametrize(
    ("convert", "problem", "message"),
    [
        (equivalences.multiclass_to_soft_margin, cs.CrammerSinger(X, THREE), "y has 3"),
        (equivalences.svdd_to_one_class, cs.SVDD(X), "to be constant"),
        (equivalences.elastic_net_to_lasso, cs.ElasticNet(X, T), "ridge is 1"),
        (equivalences.elastic_net_to_ridge, cs.ElasticNet(X, T), "penalty is 1"),
    ],
)
def test_a_conversion_is_refused_where_it_does_not_hold(convert, problem, message):
    with pytest.raises(cs.InputError, match=message):
        convert(problem)
