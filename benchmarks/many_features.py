"""The table for the linear kernel on many features: text and images."""

from functools import partial

import numpy as np
from data import sets, words
from scipy import ndimage, sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import RidgeClassifier
from sklearn.preprocessing import scale
from sklearn.svm import LinearSVC
from timing import heading, race, row

import convexsvm as cs


def articles(n, d, topics=20):
    """Tf-idf rows of very unequal lengths on 20 topics. 2% are repeats, and 2% are mislabelled."""
    random = np.random.default_rng(n + d)
    lengths = np.clip(random.lognormal(np.log(130), 0.8, n), 3, 5_000).astype(int)
    topic, rows = random.integers(topics, size=n), np.repeat(np.arange(n), lengths)
    ranks = (3 * (d / 3 + 1) ** random.random(len(rows)) - 3).astype(int)  # Zipf's law
    jargon = np.array([random.permutation(d) for _ in range(topics)])
    jargon[:, :300] = random.integers(100, 5_000, (topics, 300)) % d
    strays = random.random(len(rows)) > 0.6
    about = np.where(strays, random.integers(topics, size=n)[rows], topic[rows])
    is_jargon = random.random(len(rows)) < random.beta(2, 10, n)[rows]
    columns = random.permutation(d)[np.where(is_jargon, jargon[about, ranks], ranks)]
    places = rows.astype(np.int32), columns.astype(np.int32)
    counts = sparse.csr_array((np.ones(len(rows)), places), shape=(n, d))
    kept = np.where(random.random(n) < 0.02, random.integers(n, size=n), np.arange(n))
    y = np.where(topic[kept] % 2, 1.0, -1.0) * np.where(random.random(n) < 0.02, -1, 1)
    return TfidfTransformer().fit_transform(counts[kept]), y


def strokes(n, d):
    """Square images in [0, 1] of ten shapes, each of four blurred strokes. The edges are empty."""
    random, side = np.random.default_rng(n + d), round(d**0.5)
    shape = random.integers(10, size=n)
    corners = side * (
        random.uniform(0.25, 0.75, (10, 5, 2))[shape] + random.normal(0, 0.07, (n, 5, 2))
    )
    along = np.linspace(0, 1, 14)[:, None, None, None]
    points = np.rint(corners[:, :-1] * along + corners[:, 1:] * (1 - along)).astype(int)
    points, images = np.clip(points, 0, side - 1), np.zeros((n, side, side))
    images[np.arange(n)[:, None], points[..., 0], points[..., 1]] = 1
    images = ndimage.gaussian_filter(images, (0, 0.9, 0.9)) * random.uniform(2, 4, (n, 1, 1)) - 0.2
    return np.clip(images, 0, 1).reshape(n, d), np.where(shape % 2, 1.0, -1.0)


def scaled_strokes(n, d):
    X, y = strokes(n, d)
    return scale(X), y


SETS = [
    (articles, 20_000, 100_000),
    (words, 20_000, 100_000),
    (articles, 12_000, 3_000),
    (strokes, 5_000, 784),
    (scaled_strokes, 2_500, 784),
]
PEERS = {
    cs.SoftMargin: LinearSVC(loss="hinge", random_state=0),
    cs.SquaredHinge: LinearSVC(random_state=0),
    cs.LSSVM: RidgeClassifier(),
}


def solve(formulation, X, y):
    return formulation(X, y).solve()


def many_features(quick):
    yield heading("Data", "Hinge", "Squared hinge", "LS-SVM")
    for title, X, y in sets(SETS, quick):
        ratios = []
        for formulation, peer in PEERS.items():
            solve(formulation, X, y)
            ours, theirs = race(
                partial(solve, formulation, X, y), partial(peer.fit, X, y), rounds=3
            )
            ratios.append(theirs.seconds / ours.seconds)
        yield row(title, *ratios)
