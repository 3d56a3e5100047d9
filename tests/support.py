"""Data and helpers that several test files use."""

import json
import os
from fractions import Fraction
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_svmlight_file

import convexsvm as cs

STATEMENTS = {
    "primal": lambda problem: problem.primal(),
    "Gram dual": lambda problem: problem.dual(factored=False),
    "factored dual": lambda problem: problem.dual(factored=True),
}
each_statement = pytest.mark.parametrize("state", STATEMENTS.values(), ids=STATEMENTS.keys())


def blobs(n=40, d=2, gap=0.7, seed=0):
    y = np.where(np.arange(n) % 2, 1.0, -1.0)
    return np.random.default_rng(seed).normal(size=(n, d)) + gap * y[:, None], y


def heights(span):
    random = np.random.RandomState(1)
    age = 5 + span * random.rand(16)
    return age, 170 - 108 * np.exp(-0.2 * age) + 4 * random.randn(16)


def reference(name):
    """A public data file. These are not shipped, so tests that need one skip without them."""
    folder = os.environ.get("CONVEXSVM_REFERENCE_DATA")
    if not folder:
        pytest.skip("CONVEXSVM_REFERENCE_DATA is not set")
    return Path(folder, name)


def reference_libsvm(name):
    return load_svmlight_file(reference(f"libsvm/{name}"))


def load_cases(name, loss="hinge"):
    text = (Path(__file__).parent / "cases" / f"{name}.json").read_text(encoding="utf-8")
    cases = json.loads(text)["cases"]
    return [pytest.param(c, id=c["id"]) for c in cases if c.get("loss", "hinge") == loss]


def floats(exact):
    return np.vectorize(lambda value: float(Fraction(value)))(np.array(exact, dtype=object))


def case_problem(case):
    kinds = {"linear": cs.Linear, "rbf": cs.RBF, "poly": cs.Polynomial, "sigmoid": cs.Sigmoid}
    options = {key: float(floats(value)) for key, value in case["kernel"].items() if key != "name"}
    kernel = kinds[case["kernel"]["name"]](**options)
    if case["C"] is None:
        return cs.HardMargin(case["X"], case["y"], kernel=kernel)
    C, weights = float(floats(case["C"])), case.get("sample_weight")
    return cs.SoftMargin(case["X"], case["y"], C, kernel=kernel, sample_weight=weights)


def assert_in_both_hulls(weights, features, y):
    features, y = np.asarray(features, dtype=float).reshape(len(y), -1), np.asarray(y)
    assert (weights >= 0).all()
    positive, negative = (np.where(side, weights, 0) for side in (y == y.max(), y == y.min()))
    assert [positive.sum(), negative.sum()] == pytest.approx([1, 1], abs=1e-14)
    size = np.abs(features).max()
    assert positive @ features == pytest.approx(negative @ features, abs=1e-13 * size)


def sparse_blobs(n, d, per_row, seed=0):
    """Rows like those of text: the first columns are common, and say most about the label."""
    random = np.random.default_rng(seed)
    rows, columns = np.repeat(np.arange(n), per_row), (d ** random.random(n * per_row)).astype(int)
    X = sparse.csr_array((random.random(len(rows)) / 3, (rows, columns - 1)), shape=(n, d))
    score = X @ (random.normal(size=d) / np.log(2 + np.arange(d))) + 0.1 * random.normal(size=n)
    return X, np.where(score > np.median(score), 1.0, -1.0)


# Every formulation with a structured form and a parameter, and values for those.
QUADRATIC = {
    "SoftMargin": {"C": 2},
    "SquaredHinge": {"C": 2},
    "LSSVM": {"C": 2},
    "NuSVM": {"nu": 0.45},
    "NearestHulls": {"mu": 0.15},
    "OneClass": {"nu": 0.35},
    "EpsilonSVR": {"C": 2, "epsilon": 0.25},
    "NuSVR": {"C": 2, "nu": 0.45},
    "KernelRidge": {"ridge": 0.5},
}
FAMILY = QUADRATIC | {"L1SVM": {"C": 0.3}, "Lasso": {"penalty": 20}}


def targets(X):
    return np.asarray(X @ np.resize([1, -2, 0.05], X.shape[1])) + np.sin(np.arange(X.shape[0])) + 40


def build(name, X, y, **options):
    kind = getattr(cs, name)
    data = [y] if issubclass(kind, cs.Classifier) else [targets(X)] * issubclass(kind, cs.Regressor)
    return kind(X, *data, **FAMILY[name] | options)


def statements(problem):
    """A function for each of a problem's statements."""
    choices = (True, False) if problem.w_follows_from_alpha else (None,)
    return [problem.primal, *(partial(problem.dual, factored) for factored in choices)]


def stamps(rows=200, span=3 * 10**13):
    """When things start and end, in whole microseconds, and how long they take: 0 to 4."""
    random = np.random.default_rng(0)
    start, duration = 17 * 10**14 + random.integers(0, span, rows), random.integers(0, 5, rows)
    return np.c_[start, start + duration], duration
