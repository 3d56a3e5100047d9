"""The table for least squares and ridge regression."""

from functools import partial

import numpy as np
from data import blobs, sets, surface
from family import targets
from sklearn import linear_model
from timing import heading, race, row

import convexsvm as cs


def counts(n, d):
    """Mostly zeros, with heavy tails and very different scales, as counts of words have."""
    X, y = surface(n, d)
    is_present = np.random.default_rng(n).random((n, d)) < 0.25
    return np.exp(2 * X) * is_present * np.logspace(-1, 2, d), y


def pixels(n, d):
    """Whole numbers from 0 to 255. Columns range from full to empty, as those of images do."""
    X, y = surface(n, d)
    return np.round(np.clip(300 * (X - np.linspace(0, 2.4, d)), 0, 255)), y


def categories(n, d):
    """An indicator for each level of some categories. Each category's add up to 1."""
    X, y = surface(n, d // 8)
    return np.eye(8)[np.digitize(X, np.quantile(X, np.arange(1, 8) / 8))].reshape(n, -1), y


SETS = [
    (counts, 4_600, 57),
    (blobs, 20_000, 16),
    (categories, 20_000, 160),
    (pixels, 5_000, 784),
    (surface, 5_000, 784),
    (blobs, 500_000, 30),
]


def peer_modules():
    try:
        from sklearnex import linear_model as accelerated
    except ImportError:
        return [linear_model]
    return [linear_model, accelerated]


def against_peers(X, t, ridge, weights=None):
    """Our seconds, and the faster peer's over ours."""
    peers = [each.Ridge(ridge) if ridge else each.LinearRegression() for each in peer_modules()]
    ours, *theirs = race(
        lambda: cs.LeastSquares(X, t, ridge=ridge, sample_weight=weights).solve(),
        *(partial(peer.fit, X, t, weights) for peer in peers),
        rounds=4,
    )
    return ours.seconds, min(each.seconds for each in theirs) / ours.seconds


def ridge(quick):
    yield heading("Least squares", "Seconds", "`Ridge`", "With weights", "`LinearRegression`")
    for title, X, _ in sets(SETS, quick):
        t, weights = targets(X), 1.0 + np.arange(len(X)) % 3
        weighted, plain = against_peers(X, t, 1, weights), against_peers(X, t, 0)
        yield row(title, *against_peers(X, t, 1), weighted[1], plain[1])
