"""Every kind of features gives the same points, and bounds its own rounding."""

from fractions import Fraction

import numpy as np
import pytest

import convexsvm as cs
from convexsvm.features.gram import GramFeatures
from convexsvm.features.training_set import TrainingSet
from convexsvm.numerics.columns import Columns
from convexsvm.numerics.number_systems import RATIONALS, Balls
from convexsvm.numerics.rationals import floats, fractions

RANDOM = np.random.default_rng(0)
X = np.round(RANDOM.normal(size=(30, 3)) * 8) / 8 + 2
X[7] = X[3]
KERNEL = cs.Polynomial(2, gamma=0.5, coef0=1)
EXACT_GRAM = (fractions(X) @ fractions(X).T / 2 + 1) ** 2

KINDS = {
    "explicit": lambda data: data.held_features,
    "large explicit": lambda data: data.large_features(),
    "Gram": lambda data: GramFeatures(data.kernel, data.X, data.copies, centre=False),
    "streamed": lambda data: data.streamed_features(),
    "stored tiles": lambda data: data.streamed_features().for_many_solves(),
    "double-double": lambda data: data.streamed_features().in_double_double(),
    "explicit in balls": lambda data: data.precise_features(Balls(128), explicit=True),
    "Gram in rationals": lambda data: data.precise_features(RATIONALS),
}


@pytest.fixture(params=[1, 2], ids=["one term a row", "two terms a row"])
def copies(request):
    return request.param


@pytest.fixture(params=KINDS.values(), ids=KINDS.keys())
def features(request, copies):
    return request.param(TrainingSet(KERNEL, X, X, centre=False, copies=copies))


def vector_and_truth(features, copies):
    beta = np.random.default_rng(1).normal(size=30 * copies)
    truth = np.tile(EXACT_GRAM, (copies, copies)) @ fractions(beta)
    return features.combine(features.arithmetic.read(beta)), truth, fractions(beta) @ truth


def test_values_and_norms_hold_the_exact_ones_tightly(features, copies):
    w, truth, squared_norm = vector_and_truth(features, copies)
    values = features.enclosed_values(w)
    assert (abs(fractions(values.value) - truth) <= fractions(values.error)).all()
    assert floats(values.error).max() < 1e-10 * np.abs(floats(truth)).max()
    value, error = map(Fraction, features.squared_norm(w, values))
    assert abs(value - squared_norm) <= error < 1e-9 * squared_norm


def test_a_block_is_of_the_gram_matrix(features):
    terms = np.array([0, 3, 7, 11])
    block, error = features.block(terms)
    assert np.abs(block - floats(EXACT_GRAM[np.ix_(terms, terms)])).max() <= error < 1e-9
    assert features.sites[3] == features.sites[7] != features.sites[0]
    assert features.largest_product >= floats(EXACT_GRAM).max() * (1 - 1e-12)


def test_the_predictor_has_those_values(features, copies):
    w, truth, _ = vector_and_truth(features, copies)
    predictor = features.predictor(Columns(3, None), w.value, Fraction(1, 4))
    assert predictor(X) == pytest.approx(floats(truth[:30]) + 0.25, rel=1e-9)
