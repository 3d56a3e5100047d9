"""The estimators, against scikit-learn's own checks and its models at a tight tolerance."""

import pickle
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_iris
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.utils.estimator_checks import check_estimator

import convexsvm as cs
from convexsvm.estimators import BasisRegressor, SVMClassifier, SVMRegressor
from tests.support import FAMILY, blobs, build, heights, targets

RANDOM = np.random.default_rng(0)
CLASS = np.arange(160) % 4
X = RANDOM.normal(size=(160, 3)) + 1.5 * np.eye(4, 3)[CLASS]
NEW = RANDOM.normal(size=(200, 3))
WORDS = np.array(["ant", "dog", "bee", "cat"])[CLASS]
TIGHT = {"tol": 1e-10}
# LIBSVM rounds the kernel to float32.
NEAR = {"abs": 2e-4}


@pytest.mark.parametrize(
    "estimator",
    [
        SVMClassifier(),
        SVMClassifier(kernel="linear", multiclass="ovr"),
        SVMRegressor(),
        BasisRegressor(),
        BasisRegressor("spline", ridge=0.1),
    ],
    ids=repr,
)
def test_scikit_learns_checks(estimator):
    results = check_estimator(estimator, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 50


@pytest.mark.parametrize("count", [2, 4])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"kernel": "linear", "C": 0.3, "class_weight": {"ant": 3}},
        {"kernel": "poly", "degree": 2, "coef0": 1, "gamma": "auto", "break_ties": True},
        {"kernel": "poly", "degree": 9, "coef0": 1, "gamma": 0.05},
        {"gamma": 2.0, "class_weight": "balanced", "decision_function_shape": "ovo"},
    ],
    ids=str,
)
def test_the_classifier_is_svc(count, options):
    rows = np.flatnonzero(count > CLASS)[3:]
    ours = SVMClassifier(**options).fit(X[rows], WORDS[rows])
    theirs = SVC(**options, **TIGHT).fit(X[rows], WORDS[rows])
    for name in ("classes_", "support_", "n_support_", "support_vectors_", "class_weight_"):
        assert np.array_equal(getattr(ours, name), getattr(theirs, name))
    assert hasattr(ours, "coef_") == hasattr(theirs, "coef_")
    for name in ["dual_coef_", "intercept_"] + ["coef_"] * hasattr(theirs, "coef_"):
        assert getattr(ours, name) == pytest.approx(getattr(theirs, name), **NEAR)
    assert ours.decision_function(NEW) == pytest.approx(theirs.decision_function(NEW), **NEAR)
    assert (ours.predict(NEW) == theirs.predict(NEW)).all()
    assert len(ours.certificates_) == count * (count - 1) // 2
    assert all(each.optimal for each in ours.certificates_)
    assert ours.certificate_.relative_gap == max(c.relative_gap for c in ours.certificates_) < 1e-9


def test_one_against_the_rest():
    ours = SVMClassifier(multiclass="ovr").fit(X, WORDS)
    theirs = OneVsRestClassifier(SVC(**TIGHT)).fit(X, WORDS)
    assert ours.decision_function(NEW) == pytest.approx(theirs.decision_function(NEW), **NEAR)
    assert (ours.predict(NEW) == theirs.predict(NEW)).all()
    by_hand = ours.kernel_(NEW, ours.support_vectors_) @ ours.dual_coef_.T + ours.intercept_
    assert ours.decision_function(NEW) == pytest.approx(by_hand)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_the_regressor_is_svr(kernel):
    options, t, weights = {"kernel": kernel, "gamma": 0.4, "epsilon": 0.3}, targets(X), 1 + CLASS
    ours = SVMRegressor(**options).fit(X, t, weights)
    theirs = SVR(**options, **TIGHT).fit(X, t, weights)
    for name in ("support_", "n_support_", "support_vectors_"):
        assert np.array_equal(getattr(ours, name), getattr(theirs, name))
    for name in ("dual_coef_", "intercept_"):
        assert getattr(ours, name) == pytest.approx(getattr(theirs, name), **NEAR)
    assert ours.predict(NEW) == pytest.approx(theirs.predict(NEW), **NEAR)


def test_every_way_to_give_a_kernel_or_the_data():
    kernel = cs.RBF(0.5)
    expected = SVMClassifier(gamma=0.5).fit(X, WORDS).decision_function(NEW)
    for given, train, test in (
        (kernel, sparse.csr_array(X), sparse.coo_matrix(NEW)),
        (lambda a, b: kernel(a, b), pd.DataFrame(X), pd.DataFrame(NEW)),
        ("precomputed", kernel(X), kernel(NEW, X)),
    ):
        model = SVMClassifier(kernel=given).fit(train, pd.Series(WORDS, dtype="category"))
        assert model.decision_function(test) == pytest.approx(expected)
    scores = cross_val_score(SVMClassifier(kernel="precomputed"), kernel(X), WORDS)
    assert (scores == cross_val_score(SVMClassifier(gamma=0.5), X, WORDS)).all()


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_a_weight_is_a_number_of_copies_even_when_a_class_has_none(kind):
    points, weights = np.maximum(X, 0), np.arange(160) % 3 * (CLASS != 1)
    weighted = SVMClassifier().fit(kind(points), WORDS, weights)
    copied = SVMClassifier().fit(points.repeat(weights, axis=0), WORDS.repeat(weights))
    assert weighted.classes_.tolist() == ["ant", "bee", "cat"]
    assert weighted.decision_function(NEW) == pytest.approx(copied.decision_function(NEW))


def test_a_search_over_a_pipeline():
    grid = {"svm__C": [0.1, 10], "svm__kernel": ["linear", "rbf"]}
    results = []
    for model in (SVMClassifier(), SVC(**TIGHT)):
        pipeline = make_pipeline(StandardScaler(), model)
        pipeline.steps[-1] = "svm", model
        results.append(GridSearchCV(pipeline, grid, cv=3).fit(*load_iris(return_X_y=True)))
    assert results[0].cv_results_["mean_test_score"] == pytest.approx(
        results[1].cv_results_["mean_test_score"]
    )


def nonnegative(v):
    return {"positive": v["w"] >= 0}


def test_edits_survive_cloning_and_pickling():
    points, y = blobs(60, 3)
    points = points * [1, -1, 1]
    model = clone(SVMClassifier(kernel="linear", subject_to=nonnegative)).fit(points, y)
    without = SVMClassifier(kernel="linear").fit(points[:, [0, 2]], y)
    model = pickle.loads(pickle.dumps(model))
    assert model.coef_ == pytest.approx(np.insert(without.coef_, 1, 0, axis=1))
    assert model.certificate_.optimal
    assert not hasattr(model, "support_")
    ridge = BasisRegressor(plus=lambda v: 7 * cp.sum_squares(v["w"])).fit(points, y)
    assert ridge.coef_ == pytest.approx(Ridge(7).fit(points, y).coef_)


def test_bases_by_name_and_by_object():
    age, height = heights(25)
    basis = cs.GaussianBasis.evenly_spaced(age.min(), age.max(), 4)
    expected = cs.analytic.least_squares(age, height, basis=basis)
    for model in (BasisRegressor("gaussian", count=4), BasisRegressor(basis)):
        model = clone(model).fit(age[:, None], height)
        assert [*model.coef_, model.intercept_] == pytest.approx([*expected.w, expected.b])
    peer = make_pipeline(PolynomialFeatures(2), Ridge(0.5)).fit(X, targets(X))
    ours = BasisRegressor("polynomial", degree=2, ridge=0.5).fit(X, targets(X))
    assert ours.predict(NEW) == pytest.approx(peer.predict(NEW))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (SVMClassifier(kernel="gauss"), "Give one of linear, rbf"),
        (SVMClassifier(kernel=cs.RBF(), gamma=2), "gamma has no effect"),
        (SVMClassifier(multiclass="all"), "'ovo', 'ovr'"),
        (SVMClassifier(multiclass="ovr", decision_function_shape="ovo"), "needs multiclass"),
        (SVMClassifier(C=0), "C must be greater than 0"),
        (SVMClassifier(class_weight={9: 2}), "not in y"),
        (BasisRegressor(degree=2), "degree has no effect"),
        (BasisRegressor("wavelet"), "'polynomial'"),
    ],
)
def test_bad_parameters(model, message):
    with pytest.raises(cs.InputError, match=message):
        model.fit(X, CLASS)


def test_a_fit_that_fails_names_its_classes_and_leaves_no_model():
    model = SVMClassifier(kernel="linear").fit(X, WORDS)
    with pytest.raises(cs.NotSeparableError, match="'bee' against 'ant'"):
        model.set_params(C=np.inf).fit(X, WORDS)
    with pytest.raises(NotFittedError):
        model.predict(NEW)


@pytest.mark.parametrize("name", FAMILY)
def test_fast_needs_no_cvxpy_and_agrees_with_it(name):
    points, y = blobs(70, 3)
    options = {} if name == "Lasso" else {"kernel": cs.Polynomial(5, 0.05)}
    problem = build(name, points + 3, y, **options)
    fast, stated = problem.solve("fast"), problem.solve()
    assert (fast.provenance.statement, stated.solver) == (None, "CLARABEL")
    assert fast.objective == pytest.approx(stated.objective, rel=1e-9)
    assert fast.decision_function(NEW) == pytest.approx(stated.decision_function(NEW), abs=1e-6)


def test_a_fold_may_lack_a_class_that_has_a_weight():
    model = SVMClassifier(class_weight={0: 1, 1: 2, 2: 1, 3: 1, 7: 5}).fit(X, CLASS)
    assert model.class_weight_.tolist() == [1, 2, 1, 1]


def test_badly_scaled_polynomial_features_go_on_to_the_interior_point_method():
    points, t = load_diabetes(return_X_y=True, scaled=False)
    (solution,) = SVMRegressor(kernel="poly", gamma=1, C=10).fit(points, t).solutions_
    assert (solution.solver, solution.certificate.optimal) == ("IPM", True)


def test_fits_on_data_frames_in_threads_leave_no_warning_filter_behind(monkeypatch):
    X = pd.DataFrame({"a": [0, 1, 3, 4], "b": [0.5, 0, 1, 0], "c": [True, False, True, True]})
    y = pd.Series([0.0, 0, 1, 1])

    def fit(_):
        return cs.SoftMargin(X, y).solve().predict(X), SVMClassifier().fit(X, y).predict(X)

    fit(None)  # importing a library may add its own
    before, enter = list(warnings.filters), warnings.catch_warnings.__enter__

    def slowly(self):  # so that two threads are sure to overlap in it, if they can
        log = enter(self)
        warnings.filterwarnings("ignore", "left behind")
        time.sleep(0.002)
        return log

    monkeypatch.setattr(warnings.catch_warnings, "__enter__", slowly)
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(fit, range(12)))
    assert warnings.filters == before
