"""Cross-validation, against scikit-learn's and against fitting each fold by hand."""

import _thread
import itertools
import os
import subprocess
import sys
import threading
import time
import warnings
import weakref

import cvxpy as cp
import joblib
import numpy as np
import pandas as pd
import psutil
import pytest
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import accuracy_score, make_scorer, mean_absolute_error
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, LeaveOneOut, cross_val_score
from sklearn.svm import SVC, SVR

import convexsvm as cs
from tests.support import FAMILY, blobs, build, heights, targets

X, Y = blobs(120, 3, gap=0.5)
T = targets(X)
PROBLEM = cs.SoftMargin(X, Y, kernel=cs.RBF())
GRID = {"C": [10, 0.1, 1], "gamma": [0.05, "scale"]}


def fold_scores(search):
    names = [name for name in search.cv_results_ if name.startswith("split")]
    return np.column_stack([search.cv_results_[name] for name in names])


@pytest.mark.parametrize(
    "scoring", [None, "roc_auc", "balanced_accuracy", "neg_mean_squared_error"]
)
def test_grid_search_agrees(scoring):
    ours = cs.cross_validate(PROBLEM, GRID, scoring=scoring)
    theirs = GridSearchCV(SVC(tol=1e-9), GRID, scoring=scoring).fit(X, Y)
    assert ours.scores == pytest.approx(fold_scores(theirs))
    assert ours.best_score == pytest.approx(theirs.best_score_)
    best = SVC(tol=1e-9, **ours.best).fit(X, Y)
    assert cross_val_score(best, X, Y, scoring=scoring).mean() == pytest.approx(ours.best_score)
    assert ours.solution.decision_function(X) == pytest.approx(best.decision_function(X), abs=1e-4)
    frame = ours.frame
    assert frame["certified"].all()
    assert frame["worst_gap"].between(1e-17, 1e-9).all()
    assert frame["std_score"].tolist() == pytest.approx(theirs.cv_results_["std_test_score"])
    assert "6, on 5 folds" in str(ours)


def test_splitters_weights_and_the_polynomial():
    grid = {"C": [0.5, 2], "coef0": [0, 1], "degree": np.arange(1, 3)}
    groups, weights = np.arange(120) % 7, 1 + np.arange(120) % 3
    how = {
        "cv": GroupKFold(3),
        "scoring": make_scorer(mean_absolute_error, greater_is_better=False),
    }
    problem = cs.EpsilonSVR(X, T, kernel=cs.Polynomial(3, 0.3), sample_weight=weights)
    ours = cs.cross_validate(problem, **grid, **how, groups=groups)
    theirs = GridSearchCV(SVR(kernel="poly", gamma=0.3, tol=1e-8), grid, **how)
    theirs.fit(X, T, groups=groups, sample_weight=weights)
    assert ours.scores == pytest.approx(fold_scores(theirs), abs=1e-4)


@pytest.mark.parametrize("name", FAMILY)
def test_every_formulation(name):
    X, y = blobs(160, 3, gap=1.5)
    problem, (parameter, value) = build(name, X + 3, y), next(iter(FAMILY[name].items()))
    values, train, test = [1.5 * value, value], np.arange(100), np.arange(100, 160)
    how = {"cv": [(train, test)], "labels": y if name == "OneClass" else None}
    result = cs.cross_validate(problem, {parameter: values}, **how)
    for score, value in zip(result.means, values, strict=True):
        predicted = (
            build(name, X[train] + 3, y[train], **{parameter: value}).solve().predict(X[test] + 3)
        )
        errors = predicted - getattr(problem, "t", y)[test]
        assert score == pytest.approx(
            -np.mean(errors**2) if hasattr(problem, "t") else np.mean(errors == 0)
        )


def test_a_grid_for_each_kernel():
    result = cs.cross_validate(PROBLEM, [{"kernel": [cs.Linear()]}, {"gamma": [0.1, 1]}], C=[1, 2])
    assert result.frame["gamma"].isna().tolist() == [True] * 2 + [False] * 4
    assert (result.scores[:2] == cs.cross_validate(cs.SoftMargin(X, Y), C=[1, 2]).scores).all()


def test_a_gram_matrix_and_a_table_with_words():
    expected = cs.cross_validate(PROBLEM, C=[1, 5], gamma=0.3).scores
    gram = cs.SoftMargin(cs.RBF(0.3)(X), Y, kernel=cs.Precomputed())
    assert (cs.cross_validate(gram, C=[1, 5]).scores == expected).all()
    table = cs.SoftMargin(pd.DataFrame(X, columns=[*"abc"]), np.where(Y > 0, "b", "a"))
    result = cs.cross_validate(table, C=[1, 5], kernel=[cs.RBF(0.3)])
    assert (result.scores == expected).all()
    assert result.problem.columns.names == ("a", "b", "c")


@pytest.mark.parametrize("scoring", ["neg_mean_squared_error", "neg_median_absolute_error"])
def test_leave_one_out_of_ridge(scoring):
    ours = cs.cross_validate(
        cs.LeastSquares(X[:40], T[:40]), ridge=[0, 3], cv="loo", scoring=scoring
    )
    for scores, peer in zip(ours.scores, (LinearRegression(), Ridge(3)), strict=True):
        expected = cross_val_score(peer, X[:40], T[:40], cv=LeaveOneOut(), scoring=scoring)
        assert scores == pytest.approx(expected)


ONE_HOT = np.column_stack([X[:24], np.arange(24) == 3, X[:24, 0]])
WEIGHTS = {"sample_weight": 1 + np.arange(24) % 3}


@pytest.mark.parametrize(
    "problem",
    [
        cs.LeastSquares(ONE_HOT, T[:24], **WEIGHTS),
        cs.LeastSquares(X[:24], T[:24], ridge=0.1, basis=cs.PolynomialBasis(6), intercept=False),
        cs.LeastSquares(*heights(25), basis=cs.GaussianBasis.evenly_spaced(5, 30, 12)),
        cs.KernelRidge(X[:24], T[:24], 0.1, kernel=cs.RBF(0.3), **WEIGHTS),
        cs.KernelRidge(X[:24], T[:24], 0.1, kernel=cs.RBF()),
        cs.KernelRidge(X[:24], T[:24], 0.1, kernel=cs.RBF(1), intercept=False),
        cs.KernelRidge(X[:24], T[:24], 2, kernel=cs.Polynomial(2), **WEIGHTS),
    ],
    ids=repr,
)
def test_the_closed_form_is_a_fit_for_each_row(problem):
    closed = cs.cross_validate(problem, cv=LeaveOneOut())
    assert closed.scores == pytest.approx(cs.cross_validate(problem, cv=problem.n_samples).scores)


def test_the_number_of_basis_functions():
    age, height = heights(25)
    for kind in (cs.GaussianBasis, cs.SigmoidBasis, cs.SplineBasis):
        problem = cs.LeastSquares(age, height, basis=kind.evenly_spaced(5, 30, 4))
        by_count = cs.cross_validate(problem, count=range(2, 6), ridge=[0, 0.01], cv="loo")
        bases = [kind.evenly_spaced(5, 30, count) for count in range(2, 6)]
        by_basis = cs.cross_validate(problem, basis=bases, ridge=[0, 0.01], cv="loo")
        assert by_count.scores == pytest.approx(by_basis.scores)
    problem = cs.LeastSquares(age, height, basis=cs.GaussianBasis.evenly_spaced(5, 30, 4))
    assert cs.cross_validate(problem, count=range(2, 8), cv="loo").best == {"count": 3}


def edited():
    program = cs.SoftMargin(X * [1, -1, 1], Y).primal().subject_to(lambda v: v["w"] >= 0)
    return program.subject_to(program.variables["w"][2] == 0)


def test_edits_survive():
    result = cs.cross_validate(edited(), C=[0.1, 1], cv=KFold(3))
    expected = cs.cross_validate(cs.SoftMargin(X[:, 0], Y), C=[0.1, 1], cv=KFold(3))
    assert (result.scores == expected.scores).all()
    assert result.solution.w[1:].tolist() == [0, 0]


def test_a_fit_that_fails_is_reported_and_cannot_win():
    result = cs.cross_validate(cs.NuSVM(X, Y), nu=[0.05, 0.9, 1.1])
    assert result.best == {"nu": 0.9}
    assert isinstance(result.errors[0], cs.NotSeparableError)
    assert result.frame["certified"].tolist() == [False, True, False]
    assert "too small" in str(result)
    with pytest.raises(cs.NotSeparableError):
        cs.cross_validate(cs.HardMargin(X, Y))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"C": [1, -1]}, "C must be greater than 0"),
        ({"C": []}, "no values"),
        ({"degree": [1]}, "no parameter 'degree'. It has .*gamma"),
        ({"cv": 1}, "cv is 1"),
        ({"cv": 100}, "cannot split"),
        ({"scoring": "acuracy"}, "not a valid scoring"),
        ({"scoring": accuracy_score}, "make_scorer"),
        ({"scoring": "neg_log_loss"}, "does not apply"),
        ({"labels": Y}, "one-class"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(cs.InputError, match=message):
        cs.cross_validate(PROBLEM, **arguments)


def test_the_progress_bar(capsys):
    cs.cross_validate(PROBLEM, C=[1, 2])
    assert not capsys.readouterr().err
    cs.cross_validate(PROBLEM, C=[1, 2], progress=True)
    assert "/10" in capsys.readouterr().err


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::DeprecationWarning")
def test_a_dask_cluster_gives_the_same():
    from distributed import Client, LocalCluster, get_task_stream

    expected = [cs.cross_validate(PROBLEM, GRID).scores, cs.cross_validate(edited()).scores]
    local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        LocalCluster(n_workers=2, **local) as cluster,
        Client(cluster),
        joblib.parallel_config("dask", n_jobs=2),
        get_task_stream() as stream,
    ):
        found = [cs.cross_validate(PROBLEM, GRID).scores, cs.cross_validate(edited()).scores]
    assert len({task["worker"] for task in stream.data}) == 2
    assert np.vstack(found).tolist() == np.vstack(expected).tolist()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("backend", ["multiprocessing", "threading"])
def test_joblibs_other_backends_give_the_same(backend):
    def search():
        program = cs.cross_validate(edited(), C=[0.1, 1], n_jobs=2)
        # The errors come back with a kernel that only cloudpickle can carry.
        problem = cs.NuSVM(X, Y, kernel=lambda A, B: A @ B.T + 1)
        failing = cs.cross_validate(problem, nu=[1e-3, 0.9], cv=2, n_jobs=2)
        return np.append(program.scores, failing.scores), list(failing.errors)

    with joblib.parallel_config("sequential"):
        expected, errors = search()
    with joblib.parallel_config(backend):
        found = search()
    np.testing.assert_array_equal(found[0], expected)
    assert found[1] == errors == [0]


def test_scoring_in_threads_leaves_no_warning_filter_behind():
    def metric(truth, predicted):
        with warnings.catch_warnings(action="ignore"):  # as scikit-learn's checks do
            time.sleep(0.05)
        return 1.0

    cs.cross_validate(PROBLEM, scoring="roc_auc")  # importing a library may add its own
    before = list(warnings.filters)
    with joblib.parallel_config("threading"):
        cs.cross_validate(PROBLEM, scoring=make_scorer(metric), n_jobs=5)
    assert warnings.filters == before


def test_ctrl_c_stops_the_threads_of_a_search_too():
    scored, ended = [], threading.Event()

    def score(*_):
        scored.append(threading.current_thread())
        if len(scored) == 1:
            _thread.interrupt_main()
        ended.wait(30)
        return 1.0

    with joblib.parallel_config("threading"), pytest.raises(KeyboardInterrupt):
        cs.cross_validate(PROBLEM, C=np.arange(1, 30), cv=2, scoring=score, n_jobs=2)
    ended.set()
    for thread in scored:
        thread.join()
    assert len(scored) <= 2


STUCK_SEARCH = """if True:
    import os, sys, time, joblib, convexsvm as cs

    def stuck(*_):
        os.write(1, f"{os.getpid()}{os.linesep}".encode())  # at once, since two write
        time.sleep(600)

    with joblib.parallel_config(sys.argv[1]):  # three workers for two tasks, so that one is idle
        cs.cross_validate(cs.SoftMargin(range(8), [0, 1] * 4), cv=2, scoring=stuck, n_jobs=3)
"""


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.skipif(os.name != "posix", reason="it sends a signal")
@pytest.mark.parametrize("backend", ["loky", "multiprocessing"])
def test_sigterm_leaves_no_worker(backend):
    command = [sys.executable, "-c", STUCK_SEARCH, backend]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as search:
        busy, left = int(search.stdout.readline()), psutil.Process(search.pid).children()
        search.terminate()
    assert busy in [each.pid for each in left]
    for _ in range(300):
        if left := list(filter(is_running, left)):
            time.sleep(0.1)
    for each in left:
        each.kill()
    assert not left


@cs.formulation("binary")
def hinge(m, C=1.0):
    return m.minimize(cp.sum_squares(m.w) / 2 + C * cp.sum(cp.pos(1 - cp.multiply(m.y, m.f))))


@pytest.mark.parametrize(
    ("subject", "cv"),
    [
        (PROBLEM, 2),
        (cs.SoftMargin(X[:6], [0, 1] * 3), "loo"),
        (cs.KernelRidge(X, T), "loo"),
        (hinge(X, Y), 2),
        (cs.SoftMargin(X, Y).primal().subject_to(lambda v: v["w"] >= 0), 2),
    ],
    ids=["folds", "each row", "closed form", "a user's", "edited"],
)
def test_every_kind_of_fit_has_the_time_limit(subject, cv):
    with pytest.raises(cs.NotCertifiedError, match="time limit of 1e-09 s"):
        cs.cross_validate(subject, cv=cv, time_limit=1e-9)
    limited, free = (cs.cross_validate(subject, cv=cv, time_limit=each) for each in (600, None))
    assert limited.scores == pytest.approx(free.scores)


class Slow(cs.SoftMargin):
    """At C = 1, or on all the rows, its solve waits until its time has run out."""

    def solve(self, *arguments, time_limit=None, **options):
        if time_limit is not None and (self.C == 1 or self.n_samples == len(X)):
            time.sleep(time_limit)
            time_limit = 1e-9
        return super().solve(*arguments, time_limit=time_limit, **options)


def test_a_failed_fit_does_not_keep_its_memory():
    arrays = []

    class Failing(cs.SoftMargin):
        def solve(self, *arguments, **options):
            if self.C == 1:
                arrays.append(weakref.ref(kernel_values := np.zeros(9)))
                raise cs.NotCertifiedError(f"It failed with {len(kernel_values)} values held.")
            return super().solve(*arguments, **options)

    search = cs.cross_validate(Failing(X, Y), C=[1, 10], cv=2, n_jobs=1)
    assert list(search.errors) == [0]
    assert [each() for each in arrays] == [None, None]


def test_a_fit_that_runs_out_of_time_is_one_failure(monkeypatch):
    """The clock stands still but for the slow fits, so that a busy machine changes nothing."""
    waited, ticks = [], itertools.count()
    monkeypatch.setattr(time, "sleep", waited.append)
    monkeypatch.setattr(time, "monotonic", lambda: sum(waited) + 1e-6 * next(ticks))
    expected = cs.cross_validate(PROBLEM, C=[0.1, 10], cv=2)
    search = cs.cross_validate(Slow(X, Y, kernel=cs.RBF()), C=[0.1, 1, 10], cv=2, time_limit=50)
    assert search.scores[[0, 2]] == pytest.approx(expected.scores)
    assert np.isnan(search.scores[1]).all()
    assert search.frame["certified"].tolist() == [True, False, True]
    assert isinstance(search.errors[1], cs.NotCertifiedError)
    assert "time limit of 50 s" in search.frame["error"][1]
    with pytest.raises(cs.NotCertifiedError, match="final fit of a search"):
        _ = search.solution
    assert search.problem.solve().certificate.optimal


@pytest.mark.parametrize("limit", [0, -1, np.nan, "1", [1, 2]])
def test_a_time_limit_is_a_positive_number(limit):
    with pytest.raises(cs.InputError, match="time_limit"):
        cs.cross_validate(PROBLEM, time_limit=limit)


def test_a_formulation_may_have_its_own_time_limit():
    @cs.formulation("regression")
    def capped(m, time_limit=1.0):
        return m.minimize(cp.sum_squares(m.f - m.t), cap=m.w <= time_limit)

    problem = capped(np.arange(8.0), 2 * np.arange(8.0))
    assert cs.cross_validate(problem, time_limit=[1, 3], cv=2).best == {"time_limit": 3}
    search = cs.cross_validate(problem, {"time_limit": [1, 3]}, cv=2, time_limit=600)
    assert search.best == {"time_limit": 3}
    with pytest.raises(cs.InputError, match="its own parameter time_limit"):
        cs.cross_validate(problem, time_limit=3)
