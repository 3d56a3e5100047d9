"""The estimators around any formulation, against scikit-learn's checks and its own models."""

import pickle

import cloudpickle
import cvxpy as cp
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC, OneClassSVM
from sklearn.utils.estimator_checks import check_estimator

import convexsvm as cs
from convexsvm.estimators import FormulationRegressor
from tests.cases import formulations as cases

X, CLASS = cases.sample("multiclass", 45, 3)
WORDS, T = np.array(["ant", "dog", "bee"])[CLASS], cases.sample("regression", 45, 3)[1]
NEW = np.random.default_rng(1).normal(size=(30, 3))


@cs.formulation("binary")
def pinball(m, C=1.0, tau=0.5):
    r = 1 - cp.multiply(m.y, m.f)
    return m.minimize(cp.sum_squares(m.w) / 2 + C * m.weights @ cp.maximum(r, -tau * r))


@cs.formulation("binary")
def priced(m, prices):
    return m.minimize(cp.sum_squares(m.w) / 2 + prices @ cp.pos(1 - cp.multiply(m.y, m.f)))


@cs.formulation("regression")
def ridge(m, gamma=1.0):
    return m.minimize(cp.sum_squares(m.w) + gamma * cp.sum_squares(m.t - m.f))


class Ridge(cs.Regressor):
    def primal(self):
        m = cs.PrimalParts(self)
        return m.minimize(cp.sum_squares(m.w) + self.C * cp.sum_squares(m.t - m.f))


@pytest.mark.parametrize(
    "estimator",
    [cs.Logistic.estimator(), ridge.estimator(), cs.OneClass.estimator(kernel="rbf")],
    ids=repr,
)
def test_scikit_learns_checks(estimator):
    results = check_estimator(estimator, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 45


def test_a_binary_formulation_takes_several_classes_as_svc_does():
    options = {"C": 2, "kernel": "rbf", "class_weight": {"ant": 3}}
    ours = pinball.estimator(tau=0.0, **options).fit(X, WORDS)
    theirs = SVC(**options, tol=1e-10).fit(X, WORDS)
    assert ours.decision_function(NEW) == pytest.approx(theirs.decision_function(NEW), abs=2e-4)
    assert ours.dual_coef_ == pytest.approx(theirs.dual_coef_, abs=2e-4)
    assert not hasattr(ours, "predict_proba")


@pytest.mark.parametrize("labels", [WORDS, WORDS == "ant"], ids=["three", "two"])
def test_logistic_is_scikit_learns(labels):
    ours = cs.Logistic.estimator(C=3).fit(X, labels)
    theirs = LogisticRegression(C=3, tol=1e-12, solver="newton-cg").fit(X, labels)
    assert ours.predict_proba(NEW) == pytest.approx(theirs.predict_proba(NEW), abs=1e-5)
    assert ours.coef_ == pytest.approx(theirs.coef_, abs=1e-5)
    assert ours.intercept_.shape == theirs.intercept_.shape


def test_two_classes_have_one_output():
    """Crammer and Singer's problem is then the soft margin with twice the C."""
    ours, theirs = cs.CrammerSinger.estimator(C=1), cs.SoftMargin.estimator(C=2)
    ours, theirs = (each.fit(X, WORDS == "ant") for each in (ours, theirs))
    assert ours.decision_function(NEW) == pytest.approx(theirs.decision_function(NEW), abs=1e-4)
    assert ours.coef_ == pytest.approx(theirs.coef_, abs=1e-4)


def test_the_ball_is_the_one_class_svm_with_a_radial_kernel():
    options = {"nu": 0.3, "kernel": "rbf", "gamma": 0.2}
    ours = cs.SVDD.estimator(**options).fit(X)
    assert (ours.predict(NEW) == OneClassSVM(**options, tol=1e-10).fit(X).predict(NEW)).all()


def test_a_search_sees_the_parameters_and_takes_the_rows_of_an_argument_to_fit():
    prices = np.linspace(0.1, 3, len(X))
    grid = {"gamma": [0.1, 1]}
    ours = GridSearchCV(priced.estimator(kernel="rbf"), grid, cv=2).fit(X, WORDS, prices=prices)
    theirs = SVC(**ours.best_params_, tol=1e-10).fit(X, WORDS, sample_weight=prices)
    assert ours.decision_function(NEW) == pytest.approx(theirs.decision_function(NEW), abs=2e-4)

    model = clone(pinball.estimator(C=3)).set_params(tau=0.2)
    model.C = 4
    assert model.fit(X, WORDS == "ant").solutions_[0].title.endswith("C = 4, tau = 0.2")
    assert repr(clone(model).set_params(formulation=cs.LSSVM, C=2)).endswith("C=2, tau=0.2)")
    assert clone(pinball.estimator()).set_params(formulation=cs.LSSVM).fit(X, WORDS).C == 1


def test_rows_are_repeated_for_a_function_that_reads_no_weights():
    counts, prices = np.arange(len(X)) % 3, np.linspace(0.1, 3, len(X))
    ours = priced.estimator().fit(X, WORDS, counts, prices=prices)
    theirs = cs.SoftMargin.estimator().fit(X, WORDS, counts * prices)
    assert ours.coef_ == pytest.approx(theirs.coef_, abs=1e-6)
    assert not hasattr(ours, "support_")
    with pytest.raises(cs.InputError, match="never reads"):
        ours.set_params(class_weight={"ant": 0.3}).fit(X, WORDS, prices=prices)


def test_a_gamma_of_its_own_and_a_subclass_with_no_constructor():
    expected = cs.KernelRidge(X, T, ridge=1 / 5, kernel=cs.RBF(0.3)).solve().predict(NEW)
    for model in (
        ridge.estimator(gamma=5, kernel="rbf", kernel_gamma=0.3),
        Ridge.estimator(C=5, kernel="rbf", gamma=0.3),
    ):
        assert clone(model).fit(X, T).predict(NEW) == pytest.approx(expected, abs=1e-6)


def test_a_basis():
    basis = cs.PolynomialBasis(2)
    expected = cs.LeastSquares(X, T, basis=basis, ridge=1).solve().predict(NEW)
    for model in (ridge.estimator(basis=basis), cs.LeastSquares.estimator(basis=basis, ridge=1)):
        assert model.fit(X, T).predict(NEW) == pytest.approx(expected, abs=1e-6)


def test_pickles():
    local = cs.formulation("regression")(lambda m, C=2.0: cases.huber(m, C))
    for model, module in ((ridge.estimator(gamma=2), pickle), (local.estimator(C=3), cloudpickle)):
        copy = pickle.loads(module.dumps(model.fit(X, T)))
        assert (copy.predict(NEW) == model.predict(NEW)).all()
        assert clone(copy).fit(X, T).predict(NEW) == pytest.approx(model.predict(NEW))


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: pinball.estimator(tua=1), "no parameter 'tua'. It has C, .* tau"),
        (lambda: pinball.estimator(intercept=False), "Give fit_intercept"),
        (lambda: cs.Logistic.estimator(multiclass="ovr"), "no parameter 'multiclass'"),
        (lambda: cs.Lasso.estimator(kernel="rbf"), "no parameter 'kernel'"),
        (lambda: priced.estimator().fit(X, WORDS), "priced needs prices"),
        (lambda: ridge.estimator().fit(X, T, tol=1), "of the estimator, and not of its fit"),
        (lambda: ridge.estimator(kernel=cs.RBF(1), kernel_gamma=2).fit(X, T), "has no effect"),
        (lambda: FormulationRegressor(pinball).fit(X, T), r"Use pinball.estimator\(\)"),
        (lambda: FormulationRegressor(ridge(X, T)).fit(X, T), "without calling it"),
    ],
)
def test_bad_parameters(make, words):
    with pytest.raises(cs.InputError, match=words):
        make()
