"""Gram matrices that were printed with few digits, or computed in float32."""

import io

import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel

import convexsvm as cs
from tests.support import blobs

GIVEN = cs.Precomputed()


def through_a_file(style):
    def stored(kernel, X):
        text = io.StringIO()
        np.savetxt(text, kernel(X), fmt=style)
        return np.loadtxt(io.StringIO(text.getvalue()))

    return stored


def single(kernel, X):
    return kernel(X.astype(np.float32))


def single_and_averaged(kernel, X):
    K = single(kernel, X)
    K = np.where(np.tri(len(K), dtype=bool), K, np.nextafter(K, np.float32(np.inf))).astype(float)
    return (K + K.T) / 2


ROUNDINGS = {style: through_a_file(style) for style in ("%e", "%.7g", "%g", "%.6f", "%.10f")} | {
    "float32": single,
    "float32, averaged": single_and_averaged,
    "float32, printed": lambda kernel, X: through_a_file("%.8g")(kernel, X.astype(np.float32)),
}
each_rounding = pytest.mark.parametrize("rounded", ROUNDINGS.values(), ids=ROUNDINGS.keys())


def linear(X):
    return X @ X.T


def radial(X):
    return rbf_kernel(X, gamma=0.3)


@each_rounding
@pytest.mark.parametrize("kernel", [linear, radial])
def test_a_rounded_matrix_is_answered(rounded, kernel):
    X, y = blobs(60)
    K = rounded(kernel, X)
    solution = cs.SoftMargin(K, y, kernel=GIVEN).solve()
    exact = cs.SoftMargin(kernel(X), y, kernel=GIVEN).solve()
    assert solution.objective == pytest.approx(exact.objective, rel=1e-4)
    assert solution.decision_function(K) == pytest.approx(exact.decision_values, abs=1e-3)


def test_a_larger_matrix_from_float32():
    X, y = blobs(900, 3)
    K = single(radial, X).astype(float)
    K[np.triu_indices(900, 1)] = np.nextafter(K.astype(np.float32), 2)[np.triu_indices(900, 1)]
    expected = cs.SoftMargin(X, y, kernel=cs.RBF(0.3)).solve().objective
    assert cs.SoftMargin(K, y, kernel=GIVEN).solve().objective == pytest.approx(expected, rel=1e-5)


@each_rounding
def test_an_indefinite_matrix_is_still_refused(rounded):
    X, y = blobs(60)
    with pytest.raises(cs.NotConvexError):
        cs.SoftMargin(rounded(lambda X: np.tanh(linear(X) / 20), X), y, kernel=GIVEN).solve()


def test_a_typed_matrix_is_not_taken_for_a_rounded_one():
    with pytest.raises(cs.NotConvexError):
        cs.SoftMargin([[1, 1.001], [1.001, 1]], [0, 1], kernel=GIVEN).solve()
    x = np.array([10.1, 10.2, 10.3])  # whose products have five digits, and are exact
    solution = cs.HardMargin(np.round(np.outer(x, x), 2), [0, 1, 1], kernel=GIVEN).solve(tol=1e-6)
    assert solution.margin == pytest.approx(0.05)


@each_rounding
@pytest.mark.parametrize("x", [[0.1, 0.7, 1.3, 1.9, 2.3, 3.1], np.sqrt([1, 2, 3, 5, 6, 7])])
def test_rounding_separates_nothing(rounded, x):
    K, y = rounded(linear, np.reshape(x, (-1, 1))), [0, 0, 1, 0, 1, 1]
    assert "No C gets every point right" in str(cs.SoftMargin(K, y, kernel=GIVEN).solve())
    for problem in (
        cs.HardMargin(K, y, kernel=GIVEN),
        cs.SoftMargin(K, y, np.inf, kernel=GIVEN),
        cs.NuSVM(K, y, 0.2, kernel=GIVEN),
        cs.NearestHulls(K, y, kernel=GIVEN),
    ):
        with pytest.raises(cs.NotSeparableError) as caught:
            problem.solve()
        assert caught.value.weights @ (problem.y * x) == pytest.approx(0, abs=1e-4)


@pytest.mark.parametrize("separator", [cs.HardMargin, cs.NearestHulls])
def test_a_margin_counts_only_if_it_is_more_than_rounding(separator):
    X, y = blobs(40, 1, gap=0.2)
    with pytest.raises(cs.NotCertifiedError, match="no wider than the rounding"):
        separator(single(radial, X), y, kernel=GIVEN).solve()
    X, y = blobs(40, gap=3)
    solution = separator(single(linear, X), y, kernel=GIVEN).solve()
    assert solution.margin == pytest.approx(separator(X, y).solve().margin, rel=1e-5)
