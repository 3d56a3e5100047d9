"""The estimators against scikit-learn's, both at their defaults."""

from functools import partial

import numpy as np
from comparisons import svc_kinds
from data import FOLDER, blobs, clusters, libsvm, sets, surface
from family import targets
from sklearn.datasets import load_digits, load_iris, make_classification
from sklearn.preprocessing import scale
from sklearn.svm import SVC, SVR
from timing import geometric_mean, heading, race, row

from convexsvm.estimators import SVMClassifier, SVMRegressor

SMALL = [(blobs, 200, 6), (clusters, 300, 8), (surface, 400, 30), (clusters, 600, 15)]
LARGE = [(blobs, 3_000, 6), "white wine, scaled", (surface, 3_000, 60), (clusters, 10_000, 15)]


def classes(count, rows, features=16):
    X, y = make_classification(
        rows, features, n_informative=10, n_classes=count, random_state=count
    )
    return "clusters", scale(X), y


def ratio(ours, peers, *data, method="fit"):
    """The fastest peer's time over ours. Quick calls are repeated, as in a search."""
    repeats = max(1, 4_000 // len(data[0]))

    def run(model):
        for _ in range(repeats):
            getattr(model, method)(*data)

    run(ours)
    mine, *theirs = race(*(partial(run, model) for model in (ours, *peers)))
    return min(peer.seconds for peer in theirs) / mine.seconds


def estimators(quick):
    yield heading("Data", "RBF", "RBF, C = 100", "Linear", "Cubic", "Regression", "`predict`")
    for title, X, y in sets(SMALL + LARGE, quick):
        settings = [{}, {"C": 100}, {"kernel": "linear"}, {"kernel": "poly"}]
        models = [(SVMClassifier(**each), [SVC(**each)]) for each in settings]
        ratios = [ratio(*pair, X, y) for pair in models]
        regression = ratio(SVMRegressor(), [SVR()], X, targets(X))
        yield row(title, *ratios, regression, ratio(*models[0], X, method="predict"))


def _sets_of_many_classes():
    yield "digits", *load_digits(return_X_y=True)
    if FOLDER:
        X, y = libsvm("pendigits")
        yield "pendigits", X.toarray(), y
    for size in (6, 6_400, 36), (7, 12_000, 54), (10, 3_000), (26, 5_000), (26, 20_000):
        yield classes(*size)


def many_classes(quick):
    yield heading("Data", "Classes", "RBF", "RBF, C = 100", "Linear", "Cubic", "`predict`")
    settings, table = [{}, {"C": 100}, {"kernel": "linear"}, {"kernel": "poly"}], []
    iris = "iris", *load_iris(return_X_y=True)
    for name, X, y in [iris, *([] if quick else _sets_of_many_classes())]:
        models = [(SVMClassifier(**s), [kind(**s) for kind in svc_kinds()]) for s in settings]
        table.append(
            [*(ratio(*pair, X, y) for pair in models), ratio(*models[0], X, method="predict")]
        )
        yield row(f"{name}, {len(X):,} x {X.shape[1]}", str(len(np.unique(y))), *table[-1])
    if not quick:
        yield row(
            "Geometric mean, without iris", "", *map(geometric_mean, zip(*table[1:], strict=True))
        )
