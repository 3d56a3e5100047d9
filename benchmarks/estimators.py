"""The estimators against scikit-learn's, both at their defaults."""

from functools import partial

import numpy as np
from data import blobs, clusters, sets, surface
from family import targets
from sklearn.datasets import make_classification
from sklearn.preprocessing import scale
from sklearn.svm import SVC, SVR
from timing import heading, race, row

from convexsvm.estimators import SVMClassifier, SVMRegressor

SMALL = [(blobs, 200, 6), (clusters, 300, 8), (surface, 400, 30), (clusters, 600, 15)]
LARGE = [(blobs, 3_000, 6), "white wine, scaled", (surface, 3_000, 60), (clusters, 10_000, 15)]


def classes(count, rows):
    X, y = make_classification(rows, 16, n_informative=10, n_classes=count, random_state=count)
    return f"{count} classes, {rows:,} x 16", scale(X), y


def ratio(ours, theirs, *data, method="fit"):
    """Each call is repeated for some milliseconds, as in a search."""
    repeats = max(1, 4_000 // len(data[0]))

    def run(model):
        for _ in range(repeats):
            getattr(model, method)(*data)

    run(ours)
    mine, peer = race(partial(run, ours), partial(run, theirs))
    return peer.seconds / mine.seconds


def estimators(quick):
    yield heading("Data", "RBF", "RBF, C = 100", "Linear", "Cubic", "Regression", "`predict`")
    several = [] if quick else [(3, 300), (3, 3_000), (10, 3_000), (10, 10_000)]
    for title, X, y in [*sets(SMALL + LARGE, quick), *(classes(*each) for each in several)]:
        settings = [{}, {"C": 100}, {"kernel": "linear"}, {"kernel": "poly"}]
        models = [(SVMClassifier(**each), SVC(**each)) for each in settings]
        ratios = [ratio(*pair, X, y) for pair in models]
        is_binary = len(np.unique(y)) == 2
        regression = ratio(SVMRegressor(), SVR(), X, targets(X)) if is_binary else ""
        yield row(title, *ratios, regression, ratio(*models[0], X, method="predict"))
