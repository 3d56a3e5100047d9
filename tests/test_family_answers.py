"""Each formulation against its analytic case, against scikit-learn, and at its limits."""

import numpy as np
import pytest
from scipy import sparse
from sklearn import linear_model, svm
from sklearn.datasets import load_breast_cancer
from sklearn.kernel_ridge import KernelRidge

import convexsvm as cs
from convexsvm import analytic, equivalences
from tests.support import FAMILY, QUADRATIC, assert_in_both_hulls, blobs, build, targets

X, Y = blobs(40, 3)
X = X + 1
T, NEW = targets(X), blobs(9, 3, seed=1)[0] + 1
APART = blobs(40, 3, gap=3)[0]
WEIGHTS = 1 + np.arange(40) % 3
PAIR, RBF = [[3, 1], [0.5, 2]], {"kernel": cs.RBF(0.3)}
SQUARE = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]]) * [1, 3, 0.5] + 7


@pytest.mark.parametrize(
    ("kind", "formula", "arguments", "options"),
    [
        (cs.SquaredHinge, analytic.two_points_squared_hinge, (PAIR, [1, 0], 0.7), RBF),
        (cs.SquaredHinge, analytic.two_points_squared_hinge, (PAIR, [0, 1], 3), {}),
        (cs.NuSVM, analytic.two_points_nu, (PAIR, [1, 0], 0.4), {}),
        (cs.L1SVM, analytic.two_points_l1, (PAIR, [1, 0], 1), {}),
        (cs.L1SVM, analytic.two_points_l1, (PAIR, [1, 0], 0.1), {}),
        (cs.LSSVM, analytic.ls_svm, (X, Y, 2), RBF),
        (cs.LSSVM, analytic.ls_svm, (X, Y, 2), {"intercept": False}),
        (cs.KernelRidge, analytic.kernel_ridge, (X, T, 0.3), RBF),
        (cs.EpsilonSVR, analytic.two_points_svr, (PAIR, [5, 1], 10, 0.5), {}),
        (cs.EpsilonSVR, analytic.two_points_svr, (PAIR, [1, 5], 0.1, 0.5), RBF),
        (cs.EpsilonSVR, analytic.two_points_svr, (PAIR, [1, 5], 1, 3), {}),
        (cs.NuSVR, analytic.two_points_nu_svr, (PAIR, [5, 1], 1, 0.2), {}),
        (cs.NuSVR, analytic.two_points_nu_svr, (PAIR, [5, 1], 10, 0.9), {}),
        (cs.Lasso, analytic.soft_threshold, (SQUARE, [4, 1, -2, 0], 5), {}),
        (cs.Lasso, analytic.soft_threshold, (SQUARE, [4, 1, -2, 0], 500), {}),
        (lambda *data, **k: cs.NearestHulls(*data, 1 / 20, **k), analytic.class_means, (X, Y), RBF),
        (lambda *data, **k: cs.OneClass(*data, 1, **k), analytic.parzen_window, (X,), RBF),
    ],
)
def test_the_analytic_case(kind, formula, arguments, options):
    exact, problem = formula(*arguments, **options), kind(*arguments, **options)
    for solution in (problem.solve(), problem.primal().solve(), problem.dual().solve()):
        assert exact.check(solution, 1e-10)
    assert not exact.check(problem.replace(X=problem.X * 1.1).solve()) or not np.any(solution.w)


@pytest.mark.parametrize("rows", [40, 700])
@pytest.mark.parametrize("weighted", [False, True])
def test_scikit_learn_agrees(rows, weighted):
    X, y = blobs(rows, 3, gap=0.9)
    t, s = targets(X), 1 + np.arange(rows) % 3 * weighted
    ours, theirs = {**RBF, "sample_weight": s}, {"gamma": 0.3, "tol": 1e-9}

    def assert_same(solution, peer, scale=1, within=1e-4):
        values = getattr(peer, "decision_function", peer.predict)(NEW)
        assert solution.decision_function(NEW) * scale == pytest.approx(values, abs=within)

    nu_svm = cs.NuSVM(X, y, 0.4, **ours).solve()
    assert_same(nu_svm, svm.NuSVC(nu=0.4, **theirs).fit(X, y, s), 1 / nu_svm.rho)
    one_class = svm.OneClassSVM(nu=0.31, **theirs).fit(X, None, s)
    assert_same(cs.OneClass(X, 0.31, **ours).solve(), one_class, 0.31 * s.sum())
    svr = svm.SVR(C=3, epsilon=0.4, **theirs).fit(X, t, s)
    assert_same(cs.EpsilonSVR(X, t, 3, 0.4, **ours).solve(), svr)
    nu_svr = svm.NuSVR(C=3, nu=0.3, **theirs).fit(X, t, s)
    assert_same(cs.NuSVR(X, t, 3, 0.3, **ours).solve(), nu_svr)
    ridge = KernelRidge(0.2, kernel="rbf", gamma=0.3).fit(X, t, s)
    assert_same(cs.KernelRidge(X, t, 0.2, intercept=False, **ours).solve(), ridge, within=1e-9)
    labels = linear_model.RidgeClassifier(1 / 3).fit(X, y, s)
    assert_same(cs.LSSVM(X, y, 3, sample_weight=s).solve(), labels, within=1e-10)
    squared = svm.LinearSVC(C=3, fit_intercept=False, dual=True, tol=1e-10, max_iter=10**6)
    hinge = cs.SquaredHinge(X, y, 3, sample_weight=s, intercept=False).solve()
    assert_same(hinge, squared.fit(X, y, s), within=1e-7)
    lasso = cs.Lasso(X, t, 0.4 * s.sum(), sample_weight=s).solve()
    assert_same(lasso, peer := linear_model.Lasso(0.2, tol=1e-14).fit(X, t, s), within=1e-10)
    assert (lasso.w == 0).tolist() == (peer.coef_ == 0).tolist()


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_a_wide_lasso(layout):
    random = np.random.default_rng(0)
    X = random.normal(size=(520, 1500)) * (random.random((520, 1500)) < 0.2)
    t = X[:, :150] @ random.normal(size=150) + 5
    peer = linear_model.Lasso(0.02, tol=1e-12, max_iter=10**5).fit(X, t)
    solution = cs.Lasso(layout(X), t, 2 * 520 * 0.02).solve()
    assert solution.w == pytest.approx(peer.coef_, abs=1e-8)
    assert np.count_nonzero(solution.w) == np.count_nonzero(peer.coef_) > 128


def test_nu_bounds_the_shares():
    for nu in (0.35, 0.6, 1):
        for solution in (
            cs.NuSVM(X, Y, nu, **RBF).solve(),
            cs.OneClass(X, nu, **RBF).solve(),
            cs.NuSVR(X, T, 0.1, nu, **RBF).solve(),
        ):
            assert np.mean(solution.slack > 1e-12) <= nu <= len(solution.support) / 40
    solution = cs.OneClass(X, 0.5, **RBF).solve()
    assert np.flatnonzero(solution.predict(X) < 0).tolist() == solution.outliers.tolist()
    assert 0 < len(solution.outliers) <= 20


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: cs.NuSVM(X, np.arange(40) < 6, 0.5), "0 < nu ≤ 0.3,"),
        (lambda: cs.NuSVM(X, Y, 0), "0 < nu ≤ 1,"),
        (lambda: cs.NearestHulls(X, np.arange(40) < 8, 0.1), "mu ≥ 0.125,"),
        (lambda: cs.OneClass(X, 1.5), "0 < nu ≤ 1"),
        (lambda: cs.NuSVR(X, T, 1, -0.1), "0 < nu ≤ 1"),
        (lambda: cs.EpsilonSVR(X, T, 1, -1), "epsilon must be 0 or more"),
        (lambda: cs.Lasso(X, T, 0), "use LeastSquares"),
        (lambda: cs.L1SVM(X, Y, **RBF), "explicit features"),
        (lambda: cs.L1SVM(X, Y, np.inf), "C must be finite"),
        (lambda: cs.L1SVM(X, Y).solve("IPM"), "IPM does not solve"),
        (lambda: cs.LeastSquares(X, T).dual(), "needs a ridge"),
        (lambda: cs.NuSVM(X, Y).replace(intercept=False), "no argument 'intercept'"),
        (lambda: equivalences.nu_to_hulls(cs.SoftMargin(X, Y)), "takes a NuSVM"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(cs.InputError, match=message):
        make()


@pytest.mark.parametrize("rows", [7, 9, 30, 700])
def test_the_ends_of_the_feasible_range(rows):
    X, y = blobs(rows)[0], np.arange(rows) < 3
    X[y] += 5
    for problem in (cs.NuSVM(X, y, 6 / rows), cs.NearestHulls(X, y, 1 / 3)):
        assert problem.solve().at_bound[:3].tolist() == [0, 1, 2]


@pytest.mark.parametrize("rows", [60, 900])
def test_hulls_that_meet_give_the_range_in_which_they_do_not(rows):
    X, y = blobs(rows, gap=0.5)
    with pytest.raises(cs.NotSeparableError) as caught:
        cs.NuSVM(X, y, 0.1).solve()
    assert_in_both_hulls(caught.value.weights, X, y)
    least = float(str(caught.value).split("classifier is ")[1].split()[0])
    assert cs.NuSVM(X, y, least * 1.01).solve().rho > 0
    with pytest.raises(cs.NotSeparableError):
        cs.NuSVM(X, y, least * 0.999).solve()
    with pytest.raises(cs.NotSeparableError, match=f"mu < {2 / least / rows:.5f}"[:-1]):
        cs.NearestHulls(X, y).solve()
    with pytest.raises(cs.NotSeparableError, match="origin is an average"):
        cs.OneClass(X, 0.3).solve()


def test_the_nearest_points():
    solution = cs.NearestHulls([[0, 0], [0, 4], [-1, 2], [3, 1], [5, 0]], [0, 0, 0, 1, 1]).solve()
    assert solution.points == pytest.approx(np.array([[0, 1], [3, 1]]))
    assert [solution.distance, solution.margin, -solution.b / 3] == pytest.approx([3, 1.5, 1.5])


@pytest.mark.parametrize("rows", [40, 700])
@pytest.mark.parametrize("name", ["EpsilonSVR", "NuSVR", "KernelRidge", "Lasso"])
def test_the_targets_offset_and_unit_do_not_matter(name, rows):
    problem = build(name, *blobs(rows, 3))
    problem = problem.replace(t=np.round(problem.t * 1024) / 1024)
    expected = problem.solve()
    assert problem.replace(t=problem.t + 2.0**35).solve().w == pytest.approx(expected.w, abs=1e-9)
    for unit in (2.0**-40, 2.0**40):
        scaled = {key: value * unit for key, value in FAMILY[name].items() if key not in "nu ridge"}
        changed = problem.replace(t=problem.t * unit, **scaled)
        assert changed.solve().w / unit == pytest.approx(expected.w, abs=1e-9)
        assert not changed.verify(w=expected.w * unit * 1.001).optimal
    flat = problem.replace(t=np.full(rows, 0.1)).solve()
    assert [*flat.w, flat.b, flat.objective] == pytest.approx([0, 0, 0, 0.1, 0], abs=1e-15)


def test_the_dual_of_ridge_is_kernel_ridge():
    problem = cs.LeastSquares(X, T, ridge=0.7, basis=cs.PolynomialBasis(2), sample_weight=WEIGHTS)
    primal, dual = problem.solve(), problem.dual(factored=False).solve()
    assert [dual.objective, dual.b, *dual.w] == pytest.approx(
        [primal.objective, primal.b, *primal.w]
    )
    assert dual.alpha == pytest.approx(-WEIGHTS * primal.residuals / 0.7)


@pytest.mark.parametrize("kernel", [cs.Linear(), cs.RBF(0.3)], ids=repr)
@pytest.mark.parametrize(
    ("convert", "name"),
    [
        (equivalences.nu_to_soft_margin, "NuSVM"),
        (equivalences.soft_margin_to_nu, "SoftMargin"),
        (equivalences.nu_to_hulls, "NuSVM"),
        (equivalences.hulls_to_nu, "NearestHulls"),
        (equivalences.squared_hinge_to_hard_margin, "SquaredHinge"),
        (equivalences.ls_svm_to_ridge, "LSSVM"),
        *((equivalences.on_explicit_features, name) for name in QUADRATIC),
    ],
)
def test_an_equivalence(convert, name, kernel):
    points = blobs(40, 3, gap=1.2)[0] + 3
    for weights in (None, (WEIGHTS - 1) / 1.5):
        problem = build(name, points, Y, kernel=kernel, sample_weight=weights)
        same = convert(problem)
        assert same.check(1e-9).optimal
        assert same.alpha(same.problem.solve()) == pytest.approx(problem.solve().alpha, abs=1e-8)
        other = problem.replace(X=np.roll(points, 2, axis=0))
        assert not other.verify(same.alpha(same.problem.solve())).optimal


def test_the_conversions_give_the_same_classifier():
    problem = cs.NuSVM(X, Y, 0.4, **RBF)
    ours, soft = problem.solve(), equivalences.nu_to_soft_margin(problem).problem.solve()
    assert soft.decision_function(NEW) == pytest.approx(ours.decision_function(NEW) / ours.rho)
    hard = cs.HardMargin(APART, Y, kernel=cs.Polynomial(2))
    hulls = equivalences.hard_margin_to_hulls(hard)
    assert hulls.check(1e-9).optimal
    assert equivalences.hulls_to_hard_margin(hulls.problem).check(1e-9).optimal
    assert hulls.problem.solve().distance == pytest.approx(2 * hard.solve().margin)
    lifted = equivalences.on_explicit_features(hard).problem.primal().solve()
    assert lifted.w == pytest.approx(hard.dual(factored=False).solve().w)


def test_a_check_keeps_the_digits_that_unscaled_features_need():
    assert (
        equivalences.hard_margin_to_hulls(cs.HardMargin(*load_breast_cancer(return_X_y=True)))
        .check()
        .optimal
    )


@pytest.mark.parametrize("rows", [300, 1000])
def test_hulls_that_all_but_meet_are_refused_at_once(rows):
    with pytest.raises(cs.NotCertifiedError, match="larger nu"):
        cs.NuSVM(*blobs(rows, gap=0.5), 0.1, kernel=cs.RBF()).solve(time_limit=60)


def test_a_tube_that_closes():
    X = blobs(600, 5)[0]
    ours = cs.NuSVR(X, np.sin(X[:, 0]), 100, 0.6, kernel=cs.RBF()).solve()
    expected = cs.EpsilonSVR(X, np.sin(X[:, 0]), 100, 0, kernel=cs.RBF()).solve()
    assert [ours.epsilon, ours.objective] == pytest.approx([0, expected.objective], 1e-9, 1e-10)
