"""Paths, cross-validation and pictures of formulations that are given by their primal."""

import cvxpy as cp
import joblib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer, mean_pinball_loss
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score

import convexsvm as cs
from tests.cases import formulations as cases

X, CLASS = cases.sample("multiclass", 42, 2)
WORDS, T = np.array(["ant", "bee", "cat"])[CLASS], cases.sample("regression", 42, 2)[1]
PRICES = np.linspace(0.1, 3, len(X))
pinball = cs.formulation("binary")(cases.pinball)
universum = cs.formulation("binary")(cases.universum)


@cs.formulation("regression")
def ridge(m, gamma=1.0, prices=None, used=2):
    losses = cp.square(m.t - m.f)
    loss = cp.sum(losses) if prices is None else np.asarray(prices) @ losses
    unused = m.w[used:] == 0 if used < 2 else None
    return m.minimize(cp.sum_squares(m.w) + gamma * loss, unused=unused)


def by_hand(make, folds, score):
    return [score(make(train).solve(), test) for train, test in folds.split(X, CLASS)]


def squared_error(solution, rows):
    return -np.mean((solution.predict(X[rows]) - T[rows]) ** 2)


@pytest.mark.parametrize("scoring", ["accuracy", "neg_log_loss", "roc_auc_ovr"])
def test_several_classes_are_scored_on_stratified_folds(scoring):
    ours = cs.cross_validate(cs.Logistic(X, WORDS), C=[2], cv=3, scoring=scoring)
    peer = LogisticRegression(C=2, tol=1e-12, solver="newton-cg")
    theirs = cross_val_score(peer, X, WORDS, cv=3, scoring=scoring)
    assert ours.scores[0] == pytest.approx(theirs, abs=1e-5)


@pytest.mark.parametrize(
    ("kind", "labels"), [(cs.CrammerSinger, WORDS), (pinball, T > 0), (universum, T > 0)]
)
def test_shared_work_leaves_the_decision_values_alone(kind, labels):
    def total(model, points, _):
        return np.abs(np.diff(model.decision_function(points))).sum()

    folds, problem = StratifiedKFold(2), kind(X, labels, kernel=cs.RBF(1))
    splits = list(folds.split(X, CLASS))
    search = cs.cross_validate(problem, C=[0.5, 3], gamma=[0.4], cv=splits, scoring=total)
    expected = by_hand(
        lambda rows: kind(X[rows], labels[rows], C=3, kernel=cs.RBF(0.4)),
        folds,
        lambda solution, rows: total(solution, X[rows], None),
    )
    assert search.scores[1] == pytest.approx(expected, rel=1e-4)


def test_a_fold_may_lack_a_class_that_has_a_weight():
    labels, split = ["rare", *WORDS[1:]], [(np.arange(10, 42), np.arange(10))]
    weighted = cs.Logistic(X, labels, class_weight={"rare": 2})
    expected = cs.cross_validate(cs.Logistic(X, labels), cv=split).scores
    assert cs.cross_validate(weighted, cv=split).scores == expected


def test_the_points_must_be_named_x():
    class Renamed(cs.Logistic):
        def __init__(self, points, labels):
            super().__init__(points, labels)

    with pytest.raises(cs.InputError, match="In its constructor, name the points X"):
        cs.cross_validate(Renamed(X, WORDS))


def test_a_quantile_is_scored_by_its_own_loss():
    problem, scorer = (
        cs.QuantileRegression(X, T, quantile=0.9),
        make_scorer(mean_pinball_loss, alpha=0.9),
    )
    losses = cs.cross_validate(problem, cv=2, scoring=scorer).scores
    assert cs.cross_validate(problem, cv=2).scores == pytest.approx(-losses)


def test_two_outputs_for_two_classes_have_an_area_under_the_curve():
    ours = cs.cross_validate(cs.CrammerSinger(X, T > 0), cv=2, scoring="roc_auc")
    theirs = cs.cross_validate(cs.SoftMargin(X, T > 0, C=2), cv=2, scoring="roc_auc")
    assert ours.scores == pytest.approx(theirs.scores)


@pytest.mark.parametrize("as_given", [np.array, list, pd.Series])
def test_an_argument_with_an_entry_for_each_row_gets_the_folds(as_given):
    expected = by_hand(
        lambda rows: cs.LeastSquares(X[rows], T[rows], ridge=1, sample_weight=PRICES[rows]),
        KFold(2),
        squared_error,
    )
    search = cs.cross_validate(ridge(X, T, prices=as_given(PRICES)), cv=2)
    assert search.scores[0] == pytest.approx(expected)


def test_such_arrays_as_the_values_to_try():
    problem = ridge(X, T, prices=PRICES)
    search = cs.cross_validate(problem, prices=np.array([PRICES / 1000, PRICES]), cv=2)
    assert search.scores[1] == pytest.approx(cs.cross_validate(problem, cv=2).scores[0])
    assert "prices = an array of shape (42,)" in repr(search)
    assert search.plot(ax=Figure().add_subplot()).get_xlabel() == "prices"
    with pytest.raises(cs.InputError, match="prices is one array"):
        cs.cross_validate(problem, prices=PRICES)


def test_a_square_array_loses_its_columns_too():
    @cs.formulation("regression")
    def smooth(m, graph):
        return m.minimize(cp.sum_squares(m.t - m.f) + cp.sum_squares(graph["edges"] @ m.f))

    edges = sparse.eye_array(len(X), k=1).tocsr()
    expected = by_hand(
        lambda rows: smooth(X[rows], T[rows], {"edges": edges[rows][:, rows]}),
        KFold(2),
        squared_error,
    )
    search = cs.cross_validate(smooth(X, T, {"edges": edges}), cv=2)
    assert search.scores[0] == pytest.approx(expected)


def test_a_gamma_of_its_own_beside_the_kernels():
    ours = cs.cross_validate(ridge(X, T, kernel=cs.RBF(1)), gamma=[4], kernel_gamma=[0.3], cv=2)
    theirs = cs.cross_validate(cs.KernelRidge(X, T, ridge=0.25, kernel=cs.RBF(0.3)), cv=2)
    assert ours.scores == pytest.approx(theirs.scores)


def test_paths_in_a_count_and_in_a_basis():
    path = ridge(X, T).path(used=(1, 2))
    assert path.breakpoints.tolist() == [1, 2]
    assert path.at(1).w == pytest.approx([*cs.LeastSquares(X[:, 0], T, ridge=1).solve().w, 0])
    basis = cs.PolynomialBasis(1)
    ours = ridge(X, T, basis=basis).path(degree=(1, 3)).frame
    theirs = cs.LeastSquares(X, T, basis=basis, ridge=1).path(degree=(1, 3)).frame
    assert ours["objective"].to_numpy() == pytest.approx(theirs["objective"].to_numpy())


def test_a_path_through_values_that_change_the_kind_of_problem():
    @cs.formulation("regression")
    def tube(m, epsilon=0.1):
        losses = cp.pos(cp.abs(m.t - m.f) - epsilon)
        return m.minimize(cp.sum_squares(m.w) / 2 + cp.sum(losses))

    path = tube(X, T, kernel=cs.RBF(1)).path(epsilon=[0, 0.2, 0.4])
    for value, solution in zip(path.breakpoints, path.solutions, strict=True):
        expected = cs.EpsilonSVR(X, T, epsilon=value, kernel=cs.RBF(1)).solve()
        assert solution.objective == pytest.approx(expected.objective)


def test_a_worker_gets_a_function_that_it_cannot_import():
    scale = 0.5

    @cs.formulation("regression")
    def local(m, C=1.0):
        return m.minimize(cp.sum_squares(m.w) + scale * C * cp.sum_squares(m.t - m.f))

    with joblib.parallel_config("multiprocessing"):
        ours = cs.cross_validate(local(X, T), C=[2], cv=2, n_jobs=2)
    assert ours.scores == pytest.approx(cs.cross_validate(ridge(X, T), cv=2).scores)


def drawn(subject):
    return cs.plots.solution(subject, ax=Figure().add_subplot())


def test_each_region_holds_the_points_that_are_predicted_so():
    solution = cs.Logistic(X, WORDS, C=10).solve()
    regions = {each.get_gid(): each for each in drawn(solution).collections}
    points = np.random.default_rng(0).uniform(-1, 1, (100, 2))
    for label in solution.classes:
        inside = regions[f"region of {label}"].get_paths()[0].contains_points(points)
        assert (inside == (solution.predict(points) == label)).all()
    assert "support vector" not in regions
    assert len(regions["misclassified"].get_offsets()) == np.sum(solution.predict(X) != WORDS)


def test_thresholds_and_leads_of_several_classes():
    problem = cs.CrammerSinger([0, 1, 3, 4, 8, 9], list("aabbcc"), C=1000)
    places = [line.get_xdata()[0] for line in drawn(problem).lines if line.get_gid() == "threshold"]
    solution = problem.solve()
    assert places == pytest.approx(-np.diff(solution.b) / np.diff(solution.w[0]))
    marks = drawn(cs.CrammerSinger(np.eye(3), list("abc"), C=10)).collections[:3]
    assert [each.get_offsets()[0, 0] for each in marks] == pytest.approx([1, 1, 1], abs=1e-6)


def test_hulls_need_an_alpha_of_one_sign():
    with pytest.raises(cs.InputError, match="no distance between hulls"):
        cs.plots.hulls(pinball(X, T > 0))


def test_the_path_of_several_classes_is_drawn():
    path = cs.CrammerSinger(X, WORDS).path(C=[0.1, 1, 10])
    legend = path.plot("w", ax=Figure().add_subplot()).get_legend()
    assert legend.get_texts()[1].get_text().endswith("class bee")
    lines = path.plot(ax=Figure().add_subplot()).collections[0].get_segments()
    assert max(line[:, 1].max() for line in lines) == pytest.approx(1)  # α is at most C
