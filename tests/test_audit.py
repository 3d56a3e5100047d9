"""Auditing scikit-learn's models."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.decomposition import PCA
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Lasso, LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

import convexsvm as cs
from tests.support import blobs, targets

X, Y = blobs(60, 3)
X = X + 1
WEIGHTS = np.tile([1, 0, 2.5, 1, 0.5], 12)
IRIS, SPECIES = load_iris(return_X_y=True)
IRIS, SPECIES = StandardScaler().fit_transform(IRIS), np.array(["b", "a", "c"])[SPECIES]
LIBSVM_GAP = 1e-5  # it rounds the kernel to float32


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize(
    ("options", "kernel"),
    [
        ({"kernel": "linear"}, cs.Linear()),
        ({"class_weight": "balanced"}, cs.RBF()),
        ({"gamma": "auto", "class_weight": {1: 3}}, cs.RBF("auto")),
        ({"kernel": "poly", "degree": 2, "coef0": 1}, cs.Polynomial(2, "scale")),
    ],
)
def test_svc(options, kernel, weights, store):
    rows = store(X[3:])
    y, weights = Y[3:], None if weights is None else weights[3:]
    model = SVC(C=2, tol=1e-10, **options).fit(rows, y, weights)
    result = cs.audit(model, rows, y, sample_weight=weights, tol=LIBSVM_GAP)
    extra = {"sample_weight": weights, "class_weight": options.get("class_weight")}
    assert result.optimal
    assert result.lower <= cs.SoftMargin(rows, y, 2, kernel=kernel, **extra).solve().objective
    assert result.upper >= cs.SoftMargin(rows, y, 2, kernel=kernel, **extra).solve().objective
    assert result.decision_values == pytest.approx(model.decision_function(rows))


def test_the_default_fit_at_a_large_c_is_far_from_optimal():
    X, y = load_breast_cancer(return_X_y=True)
    model = make_pipeline(StandardScaler(), SVC(kernel="linear", C=1e4)).fit(X[:200], y[:200])
    result = cs.audit(model, X[:200], y[:200])
    svc, scaled = model[-1], model[0].transform(X[:200])
    hinge = np.maximum(1 - (2 * y[:200] - 1) * svc.decision_function(scaled), 0).sum()
    half_norm = np.sum(svc.coef_**2) / 2
    assert result.upper == pytest.approx(half_norm + 1e4 * hinge)
    assert result.lower == pytest.approx(np.abs(svc.dual_coef_).sum() - half_norm)
    assert (result.verdict, result.slips[0].kind) == ("suboptimal", "stopped early")


def test_zero_weights_shift_the_support_indices():
    x, y, weights = np.c_[[9, 0, 1, 3, 4]], [0, 0, 0, 1, 1], [0, 1, 1, 1, 1]
    assert cs.SoftMargin(x, y, sample_weight=weights).solve().support.tolist() == [2, 3]
    model = SVC(kernel="linear").fit(x, y, weights)
    assert cs.audit(model, x, y, sample_weight=weights).optimal
    forgotten = cs.audit(model, x, y)
    assert not forgotten.optimal
    assert "another sample_weight" in forgotten.notes[0]


def test_precomputed_and_callable_kernels():
    kernel = cs.RBF(0.3)
    K = kernel(X)
    assert cs.audit(SVC(kernel="precomputed", tol=1e-10).fit(K, Y), K, Y, tol=LIBSVM_GAP).optimal
    assert cs.audit(SVC(kernel=kernel, tol=1e-10).fit(X, Y), X, Y, tol=LIBSVM_GAP).optimal
    wrong = SVC(kernel="precomputed", tol=1e-10).fit(K, Y, WEIGHTS)
    result = cs.audit(wrong, K, Y, sample_weight=WEIGHTS, tol=LIBSVM_GAP)
    assert not result.optimal
    assert "wrong columns" in result.notes[0]


@pytest.mark.parametrize("kernel", ["rbf", "linear", "precomputed"])
def test_multiclass_pair_by_pair(kernel):
    data = IRIS @ IRIS.T if kernel == "precomputed" else IRIS
    model = SVC(kernel=kernel, tol=1e-10, class_weight={"a": 2}, decision_function_shape="ovo")
    result = cs.audit(model.fit(data, SPECIES), data, SPECIES, tol=1e-4)
    assert result.optimal
    assert list(result.parts) == [("a", "b"), ("a", "c"), ("b", "c")]
    assert result.lower == pytest.approx(sum(part.lower for part in result.parts.values()))
    for part, votes in zip(result.parts.values(), model.decision_function(data).T, strict=True):
        assert part.decision_values == pytest.approx(-votes[part.rows])

    model.intercept_[1] += 0.5
    result = cs.audit(model, data, SPECIES, tol=1e-4)
    assert [part.optimal for part in result.parts.values()] == [True, False, True]
    assert (result.verdict, result.slips[0].kind) == ("suboptimal", "wrong b")
    assert set(SPECIES[result.parts["a", "c"].worst_rows]) <= {"a", "c"}
    assert "('a', 'c')" in str(result)


def test_a_search_over_a_pipeline_on_a_data_frame():
    frame = pd.DataFrame(X * [1, 100, 1e4], columns=list("abc"))
    pipeline = make_pipeline(StandardScaler(), SVC(tol=1e-10))
    search = GridSearchCV(pipeline, {"svc__C": [0.5, 2]}, cv=2).fit(frame, Y)
    assert cs.audit(search, frame, pd.Series(Y), tol=LIBSVM_GAP, rigorous=True).optimal


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
@pytest.mark.parametrize(
    "options",
    [{}, {"fit_intercept": False}, {"intercept_scaling": 5}, {"class_weight": "balanced"}],
)
@pytest.mark.parametrize(
    "data", [(X, Y, WEIGHTS), (sparse.csr_matrix(IRIS[9:]), SPECIES[9:], None)]
)
def test_linear_svc_against_its_own_problem(loss, options, data):
    X, y, weights = data
    model = LinearSVC(loss=loss, tol=1e-10, max_iter=10**7, random_state=0, **options)
    assert cs.audit(model.fit(X, y, weights), X, y, sample_weight=weights).optimal
    model.coef_ *= 1.01
    result = cs.audit(model, X, y, sample_weight=weights)
    assert result.verdict == "suboptimal"
    assert loss.replace("_", " ") in result.notes[0]


@pytest.mark.parametrize("model", [LinearRegression(), Ridge(3), Ridge(3, fit_intercept=False)])
@pytest.mark.parametrize("t", [Y, np.c_[Y, Y + X[:, 0] ** 2]])
def test_regressions(model, t):
    assert cs.audit(model.fit(X, t, WEIGHTS), X, t, sample_weight=WEIGHTS).optimal
    assert cs.audit(model, X, t).verdict == "suboptimal"


def test_a_regression_that_lost_a_column_to_rounding():
    x = np.linspace(0, 1, 30)
    design, t = np.vander(1000 * x, 8)[:, :-1], np.sin(9 * x)
    result = cs.audit(LinearRegression().fit(design, t), design, t)
    assert result.verdict == "suboptimal"
    assert result.lower == pytest.approx(cs.LeastSquares(design, t).solve().objective)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cs.audit(SVC(), X, Y), "not fitted"),
        (lambda: cs.audit(SVC().fit(X, Y), X[1:], Y[1:]), "fitted on 60"),
        (lambda: cs.audit(SVC().fit(X, Y), X[:, :2], Y), "2 column"),
        (lambda: cs.audit(SVC().fit(X, Y), X * 2, Y), "not among the rows"),
        (lambda: cs.audit(SVC().fit(X, Y), X, Y + 1), "label 0.0 at row 0"),
        (lambda: cs.audit(SVC().fit(X, Y), X, Y, C=2), "stores its own"),
    ],
)
def test_what_cannot_be_audited(call, message):
    with pytest.raises(cs.InputError, match=message):
        call()


def test_a_step_that_transforms_otherwise_in_fit():
    X, y = blobs(80, 60, gap=0.2)
    reduce = PCA(5, svd_solver="randomized", iterated_power=1, random_state=0)
    model = make_pipeline(reduce, SVC(tol=1e-10)).fit(X, y)
    assert cs.audit(model, X, y, tol=LIBSVM_GAP).optimal
    reduce.random_state = 1  # so that its fit cannot be repeated
    with pytest.raises(cs.InputError, match="other rows in fit"):
        cs.audit(model, X, y)


POINTS, SIDES = blobs(60, 3)
POINTS[50:] = POINTS[:10]  # equal rows with other targets
TARGETS = targets(POINTS)
TIGHT = {"tol": 1e-9}
FAMILY = [
    (svm.NuSVC(nu=0.4, class_weight={1: 3}, **TIGHT), SIDES),
    (svm.NuSVC(nu=0.6, **TIGHT), np.digitize(POINTS[:, 0], [-0.5, 0.5])),
    (svm.SVR(C=2, epsilon=0.3, **TIGHT), TARGETS),
    (svm.SVR(kernel=lambda A, B: A @ B.T, **TIGHT), TARGETS),
    (svm.NuSVR(C=2, nu=0.3, **TIGHT), TARGETS),
    (svm.NuSVR(C=0.5, nu=1, gamma=2, **TIGHT), POINTS[:, 0]),
    (svm.OneClassSVM(nu=0.3, **TIGHT), None),
    (KernelRidge(0.3, kernel="rbf"), TARGETS),
    (KernelRidge([1, 2], kernel="laplacian", gamma=0.2), np.column_stack([TARGETS, SIDES])),
    (KernelRidge(kernel="cosine"), TARGETS),
    (Lasso(0.2, tol=1e-13), TARGETS),
    (Lasso(0.1, tol=1e-13, fit_intercept=False), np.column_stack([TARGETS, SIDES])),
]


@pytest.mark.parametrize(
    "weights", [None, 0.5 + np.arange(60) % 4, np.arange(60) % 4], ids=range(3)
)
@pytest.mark.parametrize(("model", "y"), FAMILY, ids=lambda each: type(each).__name__)
def test_the_rest_of_the_family(model, y, weights):
    if callable(getattr(model, "kernel", None)) and weights is not None and not weights.all():
        return  # scikit-learn then predicts from the wrong columns
    model = clone(model).fit(POINTS, y, sample_weight=weights)
    result = cs.audit(model, POINTS, y, sample_weight=weights, tol=1e-4)
    assert result.optimal
    if y is TARGETS:
        assert result.decision_values == pytest.approx(model.predict(POINTS))
    name = next(name for name in ("alpha", "C", "nu") if name in model.get_params())
    model.set_params(**{name: 0.8 * np.array(model.get_params()[name])[()]})
    assert not cs.audit(model, POINTS, y, sample_weight=weights, tol=1e-4).optimal


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (svm.SVR(C=20, tol=0.05), TARGETS),
        (svm.NuSVC(tol=0.01), SIDES),
        (Lasso(0.01, tol=0.1), TARGETS),
    ],
)
def test_a_loose_fit_is_told_that_it_stopped_early(model, y):
    result = cs.audit(model.fit(POINTS, y), POINTS, y)
    assert [slip.kind for slip in result.slips] == ["stopped early"]


def test_a_regressor_with_its_rows_in_another_order():
    model = svm.SVR(**TIGHT).fit(POINTS, TARGETS)
    assert cs.audit(model, POINTS[::-1], TARGETS[::-1], tol=1e-4).optimal


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("model", "y"),
    [
        (SVC(), SIDES),
        (svm.NuSVC(), SIDES),
        (svm.SVR(), TARGETS),
        (svm.OneClassSVM(), None),
        (LinearSVC(), SIDES),
        (Lasso(0.01), TARGETS),
    ],
    ids=lambda each: type(each).__name__,
)
def test_weights_are_suspected_only_where_they_would_explain_the_gap(model, y):
    weighted = cs.audit(clone(model).fit(POINTS, y, np.resize([1, 0.1, 0.4], 60)), POINTS, y)
    assert "fitted with a sample_weight" in " ".join(weighted.notes)
    unconverged = cs.audit(clone(model).set_params(max_iter=1).fit(POINTS, y), POINTS, y)
    assert unconverged.largest_residual > 0.01
    assert "sample_weight" not in " ".join(unconverged.notes)


def test_a_report_on_many_classes_leads_with_the_count_and_the_worst():
    y = np.arange(60) % 5
    model = SVC(tol=1e-10).fit(X, y)
    model.intercept_[[2, 6]] += [1, 3]
    result = cs.audit(model, X, y, tol=LIBSVM_GAP)
    lines = str(result).splitlines()
    assert lines[0].startswith("The model is not optimal in 2 of its 10 parts, such as (1, 4): ")
    lines = lines[lines.index("10 parts: 2 suboptimal, 8 optimal") :]
    assert [line.split("  ")[1] for line in lines[1:3]] == ["part (1, 4)", "part (0, 3)"]
    assert sum(line.startswith("  part") for line in lines) == 3


def test_a_bad_fit_is_audited_on_a_plain_vector():
    x = np.arange(20.0)
    assert cs.audit(Ridge().fit(x[:, None], x**2), x, np.sin(x)).verdict == "suboptimal"
