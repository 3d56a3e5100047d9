"""Past 500 rows a kernel is evaluated in tiles, by other formulas and with other rounding."""

import math

import numpy as np
import pytest
from scipy import sparse
from sklearn.svm import SVC

import convexsvm as cs
from convexsvm.features.tiles.extended import ExtendedTiles
from convexsvm.numerics.rationals import fractions
from tests.support import blobs, sparse_blobs

N = 640
RANDOM = np.random.default_rng(0)
Y = np.where(np.arange(N) % 2, 1.0, -1.0)


def normal(d):
    return RANDOM.normal(size=(N, d))


def clusters(d, distance):
    return normal(d) + distance * (np.arange(N) % 4 // 2)[:, None]


POINTS = {
    "differences": (normal(3), cs.RBF()),
    "products": (normal(20), cs.RBF()),
    "wide products": (normal(300), cs.RBF()),
    "narrow": (normal(10), cs.RBF(1.2)),
    "an outlier": (normal(10) * np.where(np.arange(N) < 2, 30, 1)[:, None], cs.RBF(0.1)),
    "timestamps": (1.7e9 + normal(8), cs.RBF()),
    "far clusters": (clusters(8, 1e7), cs.RBF(0.1)),
    "near 1": (normal(20), cs.RBF(1e-7)),
    "near 1, in clusters": (clusters(8, 1e3), cs.RBF(1e-9)),
    "near 1, by differences": (normal(2), cs.RBF(1e-7)),
    "sparse": (sparse_blobs(N, 300, 20)[0], cs.RBF(0.5)),
    "repeats": (np.round(normal(3)), cs.RBF(0.3)),
    "Laplacian": (normal(7), cs.Laplacian(0.3)),
}


@pytest.mark.parametrize("name", POINTS)
def test_the_allowance_for_rounding_covers_the_true_error(name):
    """The complementarity residual includes the allowance on the free support vectors.

    The double-double values that stand for the truth are themselves tested against balls.
    """
    X, kernel = POINTS[name]
    problem = cs.SoftMargin(X, Y, 100, kernel=kernel)
    solution = problem.solve()
    assert (str(solution.provenance), solution.certificate.precision) == ("SMO", "float64")
    beta, rows = Y * solution.alpha, np.arange(N)
    tiles = ExtendedTiles(problem.kernel.lowered(), problem.X, 1.0)
    values = tiles.product(rows, rows, beta)  # of k − 1, since Σβ is 0
    dual = sum(fractions(solution.alpha)) - fractions(beta) @ fractions(values) / 2
    bounds = solution.certificate
    assert bounds.lower <= dual <= bounds.upper
    errors = np.abs(values + math.fsum(beta) + solution.b - solution.decision_values)
    has_free = len(solution.at_bound) < len(solution.support)
    assert errors.max() <= (2 * bounds.residuals["complementarity"] if has_free else 1e-14) < 1e-9


@pytest.mark.parametrize("name", POINTS)
def test_many_predictions_agree_with_single_ones(name):
    X, kernel = POINTS[name]
    solution = cs.SoftMargin(X, Y, kernel=kernel).solve()
    Z = sparse.csr_array(X[np.arange(3000) % N]) if name == "sparse" else np.tile(X, (5, 1)) + 0.25
    single = [solution.decision_function(Z[[row]])[0] for row in range(0, 3000, 100)]
    assert solution.decision_function(Z)[:3000:100] == pytest.approx(single, abs=1e-11)


def test_points_far_away_get_the_intercept():
    solution = cs.SoftMargin(POINTS["products"][0], Y, kernel=cs.RBF()).solve()
    for distance in (1e3, 1e200):
        assert (solution.decision_function(np.full((2000, 20), distance)) == solution.b).all()


def test_a_large_answer_is_verified_and_diagnosed():
    problem = cs.SoftMargin(*blobs(8000, 5), kernel=cs.RBF())
    solution = problem.solve()
    assert problem.verify(solution.alpha, solution.b, tol=1e-10).optimal
    model, early = SVC(tol=0.05).fit(problem.X, problem.y), np.zeros(8000)
    early[model.support_] = np.abs(model.dual_coef_)
    kinds = {
        "stopped early": early,
        "factor in C": problem.replace(C=2).solve().alpha,
    }
    for kind, alpha in kinds.items():
        report = problem.verify(alpha)
        assert report.lower <= solution.objective <= report.upper
        assert [slip.kind for slip in report.slips] == [kind]


def test_far_points_in_a_batch_do_not_change_the_others():
    X, Z = POINTS["near 1"][0], np.random.default_rng(1).normal(size=(3000, 20))
    solution = cs.SoftMargin(X, Y, 1e10, kernel=cs.RBF(1e-12)).solve()
    mixed = solution.decision_function(np.vstack([Z, np.full((1000, 20), 5e5)]))
    assert mixed[:3000] == pytest.approx(solution.decision_function(Z), abs=1e-11)


@pytest.mark.parametrize("X", [np.ones((N, 2)), sparse.csr_array((N, 9))], ids=["dense", "sparse"])
@pytest.mark.parametrize("kernel", [cs.RBF(1), cs.Linear()], ids=str)
def test_all_rows_equal(X, kernel):
    assert cs.SoftMargin(X, Y, kernel=kernel).solve().objective == pytest.approx(N)


def test_a_kernel_that_must_be_tested_has_a_limit():
    problem = cs.SoftMargin(*blobs(14_001), kernel=cs.Sigmoid())
    with pytest.raises(cs.InputError, match=r"positive semidefinite\. The limit is 14,000 rows"):
        problem.solve()
