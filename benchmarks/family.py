"""The tables for the other formulations, the exact path and cross-validation."""

from functools import partial

import numpy as np
from data import blobs, clusters, sets, surface, words
from sklearn import kernel_ridge, linear_model, svm
from sklearn.model_selection import GridSearchCV
from timing import geometric_mean, heading, race, row

import convexsvm as cs

WITH_KERNEL = [
    (clusters, 3_500, 6),
    "white wine, scaled",
    (surface, 6_000, 120),
    (blobs, 9_000, 16),
]
LINEAR = [(clusters, 3_500, 30), (surface, 4_000, 600), (blobs, 60_000, 60), (words, 9_000, 6_000)]
SEARCHED = [(clusters, 2_000, 8), (blobs, 2_000, 30), (surface, 2_000, 200)]


def targets(X):
    random = np.random.default_rng(0)
    directions = X @ random.normal(size=(X.shape[1], 2))
    first, second = (directions / directions.std(axis=0)).T
    return first + np.sin(2 * second) + 0.3 * random.normal(size=X.shape[0])


def with_kernel(X, y, t):
    """For each formulation: how to make its problem, and how to fit its peer."""
    kernel = cs.SoftMargin(X, y, kernel=cs.RBF()).kernel
    ours, theirs = {"kernel": kernel}, {"gamma": kernel.gamma, "cache_size": 2000}
    ridge = kernel_ridge.KernelRidge(kernel="rbf", gamma=kernel.gamma)
    nu_svc = partial(svm.NuSVC(**theirs).fit, X, y)
    return {
        "ν-SVM": (partial(cs.NuSVM, X, y, **ours), nu_svc),
        "Nearest hulls": (partial(cs.NearestHulls, X, y, 4 / len(y), **ours), nu_svc),
        "One-class": (partial(cs.OneClass, X, **ours), partial(svm.OneClassSVM(**theirs).fit, X)),
        "ε-SVR": (partial(cs.EpsilonSVR, X, t, **ours), partial(svm.SVR(**theirs).fit, X, t)),
        "ν-SVR": (partial(cs.NuSVR, X, t, **ours), partial(svm.NuSVR(**theirs).fit, X, t)),
        "LS-SVM": (partial(cs.LSSVM, X, y, **ours), partial(ridge.fit, X, y)),
        "Kernel ridge": (partial(cs.KernelRidge, X, t, **ours), partial(ridge.fit, X, t)),
    }


def linear(X, y, t):
    alpha = np.abs((t - t.mean()) @ X).max() / len(t) / 50  # of the one that leaves w = 0
    lasso = partial(linear_model.Lasso(alpha).fit, X, t)
    l1_svm = partial(cs.L1SVM, X[:3_500], y[:3_500], 0.01 if X.shape[1] < 1_000 else 1)
    return {
        "Squared hinge": (partial(cs.SquaredHinge, X, y), partial(svm.LinearSVC().fit, X, y)),
        "LS-SVM": (partial(cs.LSSVM, X, y), partial(linear_model.RidgeClassifier().fit, X, y)),
        "Lasso": (partial(cs.Lasso, X, t, 2 * len(t) * alpha), lasso),
        "L1 SVM, 3,500 of the rows": (l1_svm, lambda: l1_svm().primal().cvxpy.solve("HIGHS")),
    }


def ratios(title, listed, cases, quick):
    table = {}
    for name, X, y in sets(listed, quick):
        for formulation, (make, peer) in cases(X, y, targets(X)).items():
            make().solve()
            ours, theirs = race(lambda make=make: make().solve(), peer, rounds=5)
            table.setdefault(formulation, {})[name] = theirs.seconds / ours.seconds
    yield heading(title, *next(iter(table.values())), "Geometric mean")
    for formulation, by_set in table.items():
        yield row(formulation, *by_set.values(), geometric_mean(by_set.values()))


def family(quick):
    yield from ratios("RBF", WITH_KERNEL, with_kernel, quick)
    yield ""
    yield from ratios("Linear", LINEAR, linear, quick)


def search(problem, X, y, quick):
    grid = {
        "C": np.geomspace(0.01, 100, 2 if quick else 20),
        "gamma": problem.kernel.gamma * np.array([0.2, 1, 5]),
    }
    calls = (
        partial(cs.cross_validate, problem, grid, n_jobs=2),
        partial(GridSearchCV(svm.SVC(), grid, n_jobs=2, refit=False).fit, X, y),
    )
    cs.cross_validate(problem, C=[0.1, 10], n_jobs=2)
    ours, theirs = race(*calls, rounds=1 if quick else 2)
    assert ours.result.frame["certified"].all()
    return ours.seconds, theirs.seconds / ours.seconds


def path(problem, X, y, quick):
    values, gamma = np.geomspace(0.01, 100, 3 if quick else 100), problem.kernel.gamma
    problem.path(C=(1, 1.1))
    ours, separate, theirs = race(
        partial(problem.path, C=(0.01, 100)),
        lambda: [problem.replace(C=C).solve() for C in values],
        lambda: [svm.SVC(C=C, gamma=gamma).fit(X, y) for C in values],
        rounds=1 if quick else 2,
    )
    count = f"{len(ours.result.breakpoints):,}"
    return count, ours.seconds, separate.seconds / ours.seconds, theirs.seconds / ours.seconds


def studies(quick):
    for measure, listed, titles in (
        (search, SEARCHED, ("Search", "Seconds", "`GridSearchCV`")),
        (
            path,
            [(clusters, 300, 4), (blobs, 1_000, 10), *SEARCHED[::2]],
            ("Path", "Breakpoints", "Seconds", "100 of our solves", "100 of `SVC`"),
        ),
    ):
        yield "\n" * (measure is path) + heading(*titles)
        for title, X, y in sets(listed, quick):
            yield row(title, *measure(cs.SoftMargin(X, y, kernel=cs.RBF()), X, y, quick))
