"""The penalty ‖w‖₁ on features so large that the last bits of α are a large part of its bound."""

from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse

import convexsvm as cs
from tests.support import reference_libsvm


def unscaled(rows):
    random = np.random.default_rng(0)
    Z = random.normal(size=(rows, 5))
    return Z * [1e-3, 1, 1e3, 1e7, 1] + [0, 0, 0, 0, 1.7e9], Z.sum(axis=1) + random.normal(
        size=rows
    )


@pytest.mark.parametrize("C", [1, 4, 32, 1024, 1e6])
def test_the_breast_cancer_data_with_their_sample_numbers(C):
    X, y = reference_libsvm("breast-cancer")
    assert cs.L1SVM(X.toarray(), y, C).solve().certificate.optimal


@pytest.mark.parametrize("rows", [60, 510])
@pytest.mark.parametrize("C", [0.03, 32, 32768])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_answers_are_certified_verified_and_proved(layout, C, rows):
    X, t = unscaled(rows)
    weights = np.resize([1, 0, 2.5], rows)
    for problem in (
        cs.L1SVM(layout(X), t > 0, C, sample_weight=weights),
        cs.Lasso(layout(X), t, 1 / C, sample_weight=weights),
    ):
        solution = problem.solve()
        assert problem.verify(**solution.unrounded).optimal
        proof = problem.verify(**solution.unrounded, rigorous=True)
        assert proof.optimal
        assert solution.certificate.lower <= proof.upper
        assert proof.lower <= solution.certificate.upper


@pytest.mark.parametrize("C", [0.1, 1000.1, 1e6 / 3])
def test_the_bounds_hold_a_known_optimum(C):
    """The middle two are swapped. The best line has its margin on the outer two."""
    x = [0, 2e7, 1e7, 3e7]
    bounds = cs.L1SVM(x, [0, 0, 1, 1], C).solve().certificate
    assert bounds.lower <= Fraction(2, 3 * 10**7) + Fraction(C) * Fraction(8, 3) <= bounds.upper


def test_an_alpha_beyond_the_bound_is_not_forgiven():
    X, t = unscaled(60)
    problem = cs.L1SVM(X, t > 0, 32)
    solution = problem.solve()
    alpha, free = solution.alpha.copy(), np.setdiff1d(solution.support, solution.at_bound)
    alpha[free[0]] *= 1 + 1e-9
    assert not problem.verify(alpha, solution.b, solution.w).optimal
