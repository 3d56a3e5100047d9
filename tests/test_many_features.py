"""The linear kernel on hundreds of dense features, and on sparse rows like those of text."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize, scale

import convexsvm as cs
from convexsvm.solvers.smo import decomposition


def pixels(n=900, d=240):
    """Mostly zeros, with columns that are empty, nearly empty, constant and repeated."""
    random = np.random.default_rng(0)
    X = random.random((n, d)) * (random.random((n, d)) < np.geomspace(1e-4, 0.9, d))
    X[:, -1], X[:, -2] = 1, X[:, -3]
    score = X @ random.normal(size=d)
    return X, np.sign(score - np.median(score) + 0.3 * random.normal(size=n))


def text(n, d):
    """Unit rows of unequal counts. One word is in nearly all, some repeat, and one is empty."""
    random = np.random.default_rng(0)
    rows = np.repeat(np.arange(n), random.integers(1, 40, n))
    columns = (d ** random.random(len(rows))).astype(int) - 1
    X = normalize(sparse.csr_array((np.log(2 + columns), (rows + 1, columns)), shape=(n + 1, d)))
    X = X[np.append(np.arange(n - 20), np.arange(20))]
    return X, np.sign(X @ random.normal(size=d) + 0.3 * random.normal(size=n))


@pytest.mark.parametrize(
    ("make", "prepare"),
    [
        (cs.SoftMargin, np.asarray),
        (cs.SoftMargin, scale),
        (cs.SoftMargin, lambda X: X * np.geomspace(1e4, 1e-2, X.shape[1])),
        (cs.SquaredHinge, scale),
        (cs.SquaredHinge, sparse.csr_array),
        (cs.NuSVM, np.asarray),
        (lambda X, y: cs.SoftMargin(X, y, intercept=False), np.asarray),
        (lambda X, y: cs.SoftMargin(X * 1e25, y, 1e-50, intercept=False), np.asarray),
    ],
)
def test_pixels_need_only_the_interior_point(make, prepare):
    X, y = pixels()
    solution = make(prepare(X), y).solve()
    assert str(solution.provenance) == "IPM"
    assert solution.certificate.relative_gap < 1e-10
    assert not solution.w[~X.any(axis=0)].any()


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(("C", "d"), [(0.01, 1_100), (100, 1_100), (1, 1_600)])
def test_an_ls_svm_on_text_is_ridge_regression(C, d, intercept):
    X, y = text(700, d)
    weights = np.random.default_rng(1).choice([0, 0.5, 1, 3], len(y))
    solution = cs.LSSVM(X, y, C, sample_weight=weights, intercept=intercept).solve()
    peer = Ridge(1 / C, fit_intercept=intercept).fit(X.toarray(), y, weights)
    assert solution.w == pytest.approx(peer.coef_, abs=1e-9)
    assert solution.b == pytest.approx(peer.intercept_, abs=1e-9)


@pytest.fixture
def without_gram_blocks(monkeypatch):
    """Take away the methods whose memory grows with the square of the free support vectors."""
    for name in ("Newton", "OuterLoop"):
        monkeypatch.delattr(decomposition, name)


@pytest.mark.parametrize("make", [cs.SoftMargin, cs.SquaredHinge, cs.LSSVM])
def test_text_needs_no_part_of_the_gram_matrix(make, without_gram_blocks):
    solution = make(*text(12_000, 20_000)).solve()
    assert str(solution.provenance) == "SMO"
    assert solution.certificate.relative_gap < 1e-11


def test_rows_that_are_nearly_equal_need_none_either(without_gram_blocks):
    X, y = text(2_000, 20_000)
    copies = X[:300]
    copies.data *= np.random.default_rng(0).uniform(0.99, 1.01, copies.nnz)
    solution = cs.SoftMargin(sparse.vstack([X, copies]), np.append(y, y[:300])).solve()
    assert solution.certificate.relative_gap < 1e-11


@pytest.mark.parametrize(("C", "solver"), [(1, "SMO"), (100, "IPM")])
def test_a_small_vocabulary_goes_to_coordinate_ascent_unless_c_is_large(C, solver):
    first_step = str(cs.SoftMargin(*text(4_000, 1_200), C).plan()).splitlines()[1]
    assert solver in first_step
