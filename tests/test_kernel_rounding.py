"""The bounds hold where kernel values are rounded alike, and double-double gives more digits."""

from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse

import convexsvm as cs
from convexsvm.features.tiles.base import Sums
from convexsvm.features.tiles.extended import ExtendedTiles
from convexsvm.numerics.number_systems import Balls
from convexsvm.numerics.rationals import fractions
from tests.support import blobs

SIGNS = np.array([1, -1, 1, -1])


def true_gram(kernel, X):
    balls = Balls(256)
    with balls.active():
        return balls.nearest(kernel.matrix(balls.array(X), balls.array(X)))


# The width, the size of a cluster, and the kernel for a far point.
CLUSTERS = {
    "Laplacian": (2, 2000, lambda far: cs.Laplacian(0.5 / np.abs(far).sum())),
    "by differences": (2, 2000, lambda far: cs.RBF(0.5 / (far @ far))),
    "by products": (8, 1000, lambda far: cs.RBF(0.03 / (far @ far))),
    "by products of long rows": (8, 500, lambda far: cs.RBF(15 / (far @ far))),
    "polynomial": (40, 500, lambda far: cs.Polynomial(3, 1 / (far @ far))),
    "a whole Gram matrix": (2, 125, lambda far: cs.RBF(0.5 / (far @ far))),
}


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("name", CLUSTERS)
def test_the_bounds_hold_on_near_repeats(name, seed):
    """Two far pairs of close points, each many times. Every α is C, so the optimum is known."""
    (width, size, kernel_for), C = CLUSTERS[name], 100
    random = np.random.default_rng(seed)
    far, near = random.normal(size=(2, width))
    near *= np.linalg.norm(far) / np.linalg.norm(near) / (50 * size * C)
    points, kernel = np.array([far, far + near, -far, -far - near]), kernel_for(far)
    X = np.column_stack([points.repeat(size, axis=0), 1e-30 * random.normal(size=4 * size)])
    solution = cs.SoftMargin(X, SIGNS.repeat(size), C, kernel=kernel, intercept=False).solve()
    assert (solution.alpha == C).all()
    optimum = 4 * size * C - (size * C) ** 2 * SIGNS @ true_gram(kernel, points) @ SIGNS / 2
    assert solution.certificate.lower <= optimum <= solution.certificate.upper


@pytest.mark.parametrize("gamma", [0.05, 0.11])
def test_the_bounds_hold_where_distances_are_equal(gamma):
    """On a cube's corners, labelled by parity, y is an eigenvector of K and every α is C."""
    width, C, kernel = 12, 100, cs.Laplacian(gamma)
    X = np.indices([2] * width, dtype=float).reshape(width, -1).T
    solution = cs.SoftMargin(X, X.sum(axis=1) % 2, C, kernel=kernel).solve()
    eigenvalue = (1 - true_gram(kernel, np.array([[0.0], [1.0]]))[0, 1]) ** width
    optimum = len(X) * (C - C**2 * eigenvalue / 2)
    assert solution.certificate.lower <= optimum <= solution.certificate.upper


@pytest.mark.parametrize("seed", range(2))
def test_the_bounds_hold_on_a_given_matrix_with_repeats(seed):
    points, size, C = np.random.default_rng(seed).normal(size=(2, 2)).repeat(2, axis=0), 200, 100.1
    points[1::2] += 1e-6
    small = cs.RBF(0.1)(points)
    gram = small.repeat(size, axis=0).repeat(size, axis=1)
    solution = cs.SoftMargin(gram, SIGNS.repeat(size), C, kernel=cs.Precomputed()).solve()
    total = size * Fraction(C)
    optimum = 4 * total - total**2 * SIGNS @ fractions(small) @ SIGNS / 2
    assert solution.certificate.lower <= optimum <= solution.certificate.upper


KERNELS = [
    cs.RBF(0.3),
    cs.RBF(40),
    cs.RBF(Fraction(1, 3)),
    cs.RBF(1e-9).lowered(),
    cs.Laplacian(0.7),
    cs.Polynomial(5, 0.3, 0.7),
    cs.RBF(0.1) * cs.Polynomial(2) + 0.1 * cs.Linear(),
]


@pytest.mark.parametrize("width", [7, 200], ids=["dense", "sparse"])
@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel.formula)
def test_double_double_values_are_within_their_bound(kernel, width):
    random = np.random.default_rng(0)
    X = sparse.random_array((40, width), density=5 / width, rng=random).toarray()
    gram, rows, weights = true_gram(kernel, X), np.arange(40), random.normal(size=40)
    tiles = ExtendedTiles(kernel, X, float(np.abs(gram).max()))
    assert tiles.shared_rounding < 1e-4
    for columns in [rows, *rows[:, None]]:
        heads, tails, _, sizes = tiles.added(Sums.zeros(40), rows, columns, weights[columns]).parts
        errors = (
            fractions(heads) + fractions(tails) - gram[:, columns] @ fractions(weights[columns])
        )
        assert (np.abs(errors) <= tiles.shared_rounding * 2**-53 * sizes).all()


@pytest.mark.parametrize(("rows", "gamma"), [(520, 0.3), (520, 0.01), (200, 0.3)])
def test_a_large_c_is_certified_in_double_double(rows, gamma):
    problem = cs.SoftMargin(*blobs(rows, 2), 3e5 / gamma**0.5, kernel=cs.RBF(gamma))
    solution = problem.solve()
    assert solution.certificate.precision == "double-double"
    proof = problem.verify(solution.alpha, solution.b, tol=1e-8, rigorous=True)
    assert proof.optimal
    assert solution.certificate.lower <= proof.lower <= solution.certificate.upper
    assert solution.decision_function(problem.X) == pytest.approx(proof.decision_values, abs=1e-7)


def test_a_large_c_is_certified_past_the_limit_of_balls():
    problem = cs.SoftMargin(*blobs(3200, 2, gap=1.5), 1e6, kernel=cs.RBF(0.5))
    solution = problem.solve()
    assert (str(solution.provenance), solution.certificate.precision) == ("SMO", "double-double")
    assert problem.verify(solution.alpha, solution.b, tol=1e-8).optimal
