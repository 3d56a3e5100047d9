"""Auditing linear models: scikit-learn's, and the files of LIBLINEAR."""

import dataclasses
import json
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse
from sklearn import linear_model as lm
from sklearn.base import clone
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC, LinearSVC, LinearSVR

import convexsvm as cs
from tests.support import blobs, targets

pytestmark = [
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning"),
    pytest.mark.filterwarnings("ignore::FutureWarning"),  # of LogisticRegressionCV's defaults
]

X, _ = blobs(45, 3)
X = X + np.array([0.5, 0, -0.3])
SCORE = X[:, 0] + 1.5 * np.sin(np.arange(45))
TWO, THREE = np.where(SCORE > 0, "y", "n"), np.array([5, 9, 2])[np.digitize(SCORE, [-0.3, 1.4])]
T = targets(X) - 38
WEIGHTS = np.tile([1, 0, 2.5, 1, 0.5], 9)
TIGHT = {"tol": 1e-11, "max_iter": 10**6}
SEEDED = {**TIGHT, "random_state": 0}
NEWTON = {"solver": "newton-cholesky", "tol": 1e-11}


def logistic(l1_ratio, **options):
    """scikit-learn 1.7 needs the penalty's name too."""
    model = lm.LogisticRegression(l1_ratio=l1_ratio, **SEEDED, **options)
    if model.get_params().get("penalty") == "l2":
        model.set_params(penalty="l1" if l1_ratio == 1 else "elasticnet")
        model.set_params(l1_ratio=None if l1_ratio == 1 else l1_ratio)
    return model


MODELS = {
    "logistic": (lm.LogisticRegression(C=2, class_weight={"y": 3}, **NEWTON), TWO),
    "softmax": (lm.LogisticRegression(C=0.5, class_weight="balanced", **NEWTON), THREE),
    "softmax, no b": (lm.LogisticRegression(fit_intercept=False, **NEWTON), THREE),
    "no penalty": (lm.LogisticRegression(C=np.inf, **NEWTON), TWO),
    "softmax, no penalty": (lm.LogisticRegression(C=np.inf, **NEWTON), THREE),
    "logistic, L1": (logistic(1, solver="saga", C=0.3), TWO),
    "softmax, elastic net": (logistic(0.6, solver="saga", C=0.3), THREE),
    "liblinear": (lm.LogisticRegression(solver="liblinear", intercept_scaling=3, **SEEDED), TWO),
    "liblinear, L1": (logistic(1, solver="liblinear", class_weight="balanced"), TWO),
    "logistic CV": (lm.LogisticRegressionCV(Cs=[0.2, 3], cv=2, **NEWTON), THREE),
    "liblinear CV": (lm.LogisticRegressionCV(Cs=[0.2, 3], cv=2, solver="liblinear", **SEEDED), TWO),
    "Crammer-Singer": (
        LinearSVC(multi_class="crammer_singer", class_weight={9: 2}, **SEEDED),
        THREE,
    ),
    "Crammer-Singer, two": (LinearSVC(multi_class="crammer_singer", C=0.3, **SEEDED), TWO),
    "LinearSVC, L1": (LinearSVC(penalty="l1", C=0.2, class_weight={2: 3}, **SEEDED), THREE),
    "LinearSVR": (LinearSVR(epsilon=0.2, intercept_scaling=2, **SEEDED), T),
    "LinearSVR, squared": (LinearSVR(epsilon=0.2, loss="squared_epsilon_insensitive", **SEEDED), T),
    "elastic net": (lm.ElasticNet(0.2, l1_ratio=0.7, **TIGHT), np.c_[T, SCORE]),
    "elastic net, positive": (lm.ElasticNet(0.05, positive=True, **TIGHT), T),
    "lasso, positive": (lm.Lasso(0.01, positive=True, fit_intercept=False, **TIGHT), -T),
    "ridge, positive": (lm.Ridge(2, positive=True, tol=1e-14), -T),
    "least squares, positive": (lm.LinearRegression(positive=True), -T),
    "elastic net CV": (lm.ElasticNetCV(l1_ratio=[0.3, 0.8], alphas=[0.1, 1], cv=2, **TIGHT), T),
    "lasso CV": (lm.LassoCV(alphas=[0.1, 1], cv=2, **TIGHT), T),
    "ridge CV": (lm.RidgeCV([0.1, 30], alpha_per_target=True), np.c_[T, np.cos(np.arange(45))]),
    "ridge classifier": (lm.RidgeClassifier(2, class_weight="balanced"), THREE),
    "ridge classifier CV": (lm.RidgeClassifierCV([2, 30], class_weight={"n": 2}), TWO),
}


@pytest.mark.parametrize(("model", "y"), MODELS.values(), ids=MODELS.keys())
def test_a_tight_fit_is_optimal_and_a_spoiled_one_is_not(model, y):
    model = clone(model).fit(X, y, sample_weight=WEIGHTS)
    assert cs.audit(model, X, y, sample_weight=WEIGHTS).optimal
    model.coef_ = model.coef_ * 1.02
    assert cs.audit(model, X, y, sample_weight=WEIGHTS).verdict == "suboptimal"


@pytest.mark.parametrize("model", [lm.LassoLars(0.1), lm.LassoLarsCV(cv=2), lm.LassoLarsIC()])
def test_least_angle_regression_solves_the_lasso(model):
    assert cs.audit(model.fit(X, T), X, T).optimal
    assert not cs.audit(model, X, T + SCORE / 10).optimal


@pytest.mark.parametrize("name", ["softmax", "Crammer-Singer", "logistic, L1"])
def test_a_fit_that_stopped_early_is_bounded_by_the_tight_one(name):
    model, y = MODELS[name]
    rows = sparse.csr_matrix(X)
    loose = cs.audit(clone(model).set_params(tol=0.3).fit(rows, y), rows, y)
    tight = cs.audit(clone(model).fit(rows, y), rows, y)
    assert (loose.verdict, tight.verdict) == ("suboptimal", "optimal")
    assert loose.lower <= tight.upper < loose.upper


def test_the_upper_bound_is_the_models_own_objective():
    model = lm.LogisticRegression(C=3, tol=0.05).fit(X, THREE)
    own = model.predict_log_proba(X)[THREE[:, None] == model.classes_]
    result = cs.audit(model, X, THREE)
    assert result.upper == pytest.approx(np.sum(model.coef_**2) / 2 - 3 * own.sum())
    assert result.decision_values == pytest.approx(model.decision_function(X))


def test_a_negative_weight_is_infeasible():
    model = lm.LinearRegression().fit(X, T).set_params(positive=True)
    assert cs.audit(model, X, T).verdict == "infeasible"


@pytest.mark.parametrize(
    ("y", "keys"), [(THREE, [2, 5, 9]), (np.c_[SCORE > 0, 0 * SCORE, T > 2].astype(int), [0, 2])]
)
@pytest.mark.filterwarnings("ignore:Label not 1")
def test_one_against_the_rest(y, keys):
    model = OneVsRestClassifier(SVC(tol=1e-10)).fit(X, y)
    result = cs.audit(model, X, y, tol=1e-5)
    assert (result.optimal, list(result.parts)) == (True, keys)
    model.estimators_[2].intercept_ += 0.3
    parts = cs.audit(model, X, y, tol=1e-5).parts
    assert [key for key in keys if not parts[key].optimal] == keys[-1:]


def test_one_against_the_rest_with_two_classes():
    model = OneVsRestClassifier(lm.LogisticRegression(**NEWTON)).fit(X, TWO)
    assert cs.audit(model, X, TWO).optimal


def test_the_call_that_a_refusal_shows_can_be_made():
    @cs.formulation("regression")
    def least_deviations(m):
        return m.minimize(cp.norm1(m.t - m.f))

    model = lm.QuantileRegressor(alpha=0).fit(X, T)
    with pytest.raises(cs.InputError, match="This is a QuantileRegressor") as refusal:
        cs.audit(model, X, T)
    call = str(refusal.value).splitlines()[-1]
    assert eval(call, {"problem": least_deviations(X, T), "model": model}).optimal


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (lm.SGDClassifier(), TWO, r"verify\(w=model.coef_\[0\], b=model.intercept_\[0\]\)"),
        (lm.MultiTaskLasso(), np.c_[T, T], r"verify\(w=model.coef_.T, b=model.intercept_\)"),
        (lm.LogisticRegressionCV(Cs=2, cv=2, refit=False), TWO, "refit=True"),
    ],
)
def test_what_is_refused(model, y, message):
    with pytest.raises(cs.InputError, match=message):
        cs.audit(model.fit(X, y), X, y)


# LIBLINEAR's files.

FILES = json.loads((Path(__file__).parent / "cases" / "liblinear.json").read_text("utf-8"))
FIRST = FILES["cases"][0]


def audited(folder, case, text=None, X=FILES["X"], **changes):
    (folder / "model").write_text(text or case["file"], newline="")
    given = case["given"] | changes
    given["class_weight"] = dict(given.get("class_weight", [])) or None
    return cs.audit(folder / "model", X, FILES["y"][case["y"]], **given)


@pytest.mark.parametrize("case", FILES["cases"], ids=lambda case: case["id"])
def test_a_file_of_each_solver(tmp_path, case):
    result = audited(tmp_path, case)
    assert result.optimal
    assert ("-R" in str(result.notes)) == ("-R" in case["id"])
    wrong = {"nu": 0.4} if "nu" in case["given"] else {"C": 0.1}
    assert not audited(tmp_path, case, **wrong).optimal


def test_a_parameter_that_is_not_given_is_liblinears_default(tmp_path):
    result = audited(tmp_path, FIRST, C=None)
    assert not result.optimal
    assert "default of 1 was taken" in result.notes[0]


def test_a_file_from_windows_and_data_with_an_empty_last_column(tmp_path):
    text = "\ufeff" + FIRST["file"].replace("\n", "\r\n")
    points = sparse.csr_array(np.pad(FILES["X"], ((0, 0), (0, 1))))
    assert audited(tmp_path, FIRST, text, points).optimal


@pytest.mark.parametrize(
    ("old", "new", "changes", "message"),
    [
        ("L2R_LR", "L3R_LR", {}, "'L3R_LR' is none of"),
        ("nr_feature 3", "nr_feature 4", {}, "3 lines of weights.*cut short"),
        ("\nw\n", "\n", {}, 'lacks the line "w"'),
        ("1.2293", "1,2293", {}, "Line 7 needs 1 finite"),
        ("label 1 -1", "label 1 1", {}, "names a class twice"),
        ("label 1 -1", "label 1 0", {}, "label -1 at row 1"),
        ("", "", {"X": np.ones((24, 2))}, "has 3 features, but X has 2"),
        ("", "", {"X": np.ones((24, 4))}, "has 3 features, but X has 4"),
        ("", "", {"nu": 0.5}, "nu does not apply"),
    ],
)
def test_a_file_that_does_not_fit(tmp_path, old, new, changes, message):
    with pytest.raises(cs.InputError, match=message):
        audited(tmp_path, FIRST, FIRST["file"].replace(old, new), **changes)


def test_parts_that_were_judged_in_different_ways_have_one_report():
    problem = cs.QuantileRegression(X, T)
    first = problem.verify(w=problem.solve().w * 1.1)
    second = dataclasses.replace(first, residuals={"feasibility": 0.5})
    joint = cs.JointVerification.of({0: first, 1: second})
    assert joint.residuals == {**first.residuals, "feasibility": 0.5}
