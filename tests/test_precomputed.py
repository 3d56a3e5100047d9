"""A precomputed matrix is tested for convexity once, and again whenever it has changed."""

import gc
import weakref

import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel

import convexsvm as cs
from convexsvm.estimators import SVMClassifier
from convexsvm.features.kernels import gram
from tests.support import blobs

X, Y = blobs(640, 5)


@pytest.fixture
def factorised(monkeypatch):
    sizes, factorise = [], gram.dpotrf
    monkeypatch.setattr(gram, "dpotrf", lambda K, **o: sizes.append(len(K)) or factorise(K, **o))
    return sizes


@pytest.mark.parametrize(("kernel", "gamma"), [(rbf_kernel, 0.21), (cs.RBF(0.22), None)])
def test_one_factor_serves_every_later_solve(kernel, gamma, factorised):
    K = kernel(X, gamma=gamma) if gamma else kernel(X)
    problem = cs.SoftMargin(K, Y, kernel=cs.Precomputed())
    problem.solve()
    expected = cs.SoftMargin(X, Y, C=3, kernel=cs.RBF(gamma or 0.22)).solve().objective
    assert problem.replace(C=3).solve().objective == pytest.approx(expected, rel=1e-9)
    problem.path(C=[0.5, 2])
    cs.cross_validate(problem, C=[0.5, 2], n_jobs=1)
    SVMClassifier(kernel="precomputed").fit(K, Y)
    assert factorised == [640]


def test_a_matrix_that_has_changed_is_tested_again():
    K = cs.RBF(0.3)(X)
    problem = cs.SoftMargin(K, Y, kernel=cs.Precomputed())
    objective = problem.solve().objective
    K[600, 7] = K[7, 600] = 1.001
    with pytest.raises(cs.NotConvexError):
        cs.SoftMargin(K, Y, kernel=cs.Precomputed()).solve()
    with pytest.raises(cs.NotConvexError):
        problem.replace(X=K).solve()
    K[600, 7] = 0
    with pytest.raises(cs.InputError, match="row 7, column 600"):
        problem.replace(X=K).solve()
    assert problem.solve().objective == objective


def test_the_result_of_the_test_keeps_no_matrix_alive():
    problem = cs.SoftMargin(np.eye(640) + 1, Y, kernel=cs.Precomputed())
    matrix = weakref.ref(problem.X)
    problem.solve()
    del problem
    gc.collect()
    assert matrix() is None
