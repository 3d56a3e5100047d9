"""The benchmarks' data. Public sets are left out unless CONVEXSVM_REFERENCE_DATA is set."""

import os
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.datasets import load_svmlight_file, make_classification
from sklearn.preprocessing import normalize, scale

FOLDER = os.environ.get("CONVEXSVM_REFERENCE_DATA")


def blobs(n, d):
    """Two overlapping normal classes."""
    random = np.random.default_rng(n + d)
    y, X = random.choice([-1.0, 1.0], n), random.normal(size=(n, d))
    X += y[:, None] / np.sqrt(d)
    return X, y


def clusters(n, d):
    """Eight clusters in up to 12 of the features, with 1% of the labels at random."""
    informative = {"n_informative": min(d, 12), "n_redundant": 0, "n_clusters_per_class": 4}
    X, y = make_classification(n, d, **informative, random_state=n + d)
    return scale(X), 2.0 * y - 1


def three_classes(n, d):
    """Six clusters, with 1% of the labels at random."""
    X, y = make_classification(n, d, n_informative=d, n_redundant=0, n_classes=3, random_state=n)
    return scale(X), y


def surface(n, d):
    """A curved surface of 20 dimensions with noise on it, as images lie on."""
    random = np.random.default_rng(n + d)
    hidden = random.normal(size=(n, 20))
    X = np.sin(hidden @ random.normal(size=(20, d)) / 4) + 0.3 * random.normal(size=(n, d))
    return X, np.sign(hidden[:, 0] + hidden[:, 1] * hidden[:, 2] + 0.2 * random.normal(size=n))


def grades(n, d):
    """Seven hidden factors, graded in whole numbers on each feature, and then standardised."""
    random = np.random.default_rng(n + d)
    hidden = random.normal(size=(n, 7))
    X = np.round(
        4 * np.tanh(hidden @ random.normal(size=(7, d)) / 3) + random.normal(0, 0.5, (n, d))
    )
    score = np.sin(2 * hidden[:, 0]) + hidden[:, 1] * hidden[:, 2]
    return scale(X), np.sign(score + 0.1 * random.normal(size=n))


def words(n, d):
    """Rows of unit length with about 40 nonzeros, whose columns follow Zipf's law."""
    random = np.random.default_rng(n + d)
    rows, columns = np.arange(50 * n) // 50, (d ** random.random(50 * n)).astype(int) - 1
    places = rows.astype(np.int32), columns.astype(np.int32)
    X = normalize(sparse.csr_array((np.log(2 + columns), places), shape=(n, d)))
    score = X @ (random.normal(size=d) / np.log(2 + np.arange(d)) ** 2)
    return X, np.sign(score - np.median(score) + 0.2 * score.std() * random.normal(size=n))


def unscaled(n, d):
    X, y = clusters(n, d)
    return (X + 1) * np.logspace(-2, 3, d), y


def libsvm(name):
    X, y = load_svmlight_file(Path(FOLDER, "libsvm", name))
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)  # for the peers
    return X, y


def pendigits():
    X, digit = libsvm("pendigits")
    return X.toarray(), 2 * (digit % 2) - 1


def abalone():
    X, rings = libsvm("abalone_scale")
    return X.toarray(), np.where(rings > 9, 1.0, -1.0)


def wine():
    table = np.loadtxt(Path(FOLDER, "csv", "winequality-white.csv"), delimiter=";", skiprows=1)
    return table[:, :-1], np.where(table[:, -1] > 5, 1.0, -1.0)


def scaled(X, y):
    return scale(X), y


PUBLIC = {
    "abalone, over 9 rings": abalone,
    "white wine, over 5": wine,
    "white wine, scaled": lambda: scaled(*wine()),
    "pendigits, odd": pendigits,
    "pendigits, scaled": lambda: scaled(*pendigits()),
    "a9a.t": lambda: libsvm("a9a.t"),
    "a9a": lambda: libsvm("a9a"),
    "w8a": lambda: libsvm("w8a"),
}


def sets(listed, quick):
    """For each public name, or generator with a size: a title, X and y. `quick` gives one tiny."""
    for entry in [(blobs, 520, 5)] if quick else listed:
        if entry in PUBLIC and not FOLDER:
            continue
        name, (X, y) = (
            (entry, PUBLIC[entry]())
            if entry in PUBLIC
            else (entry[0].__name__, entry[0](*entry[1:]))
        )
        yield f"{name}, {X.shape[0]:,} x {X.shape[1]:,}{', sparse' * sparse.issparse(X)}", X, y
