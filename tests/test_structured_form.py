"""The parts of the form that the margins do not use: damping, two groups, sums other than 0.

No public formulation reaches these, so this file alone calls the internals.
"""

import cvxpy as cp
import numpy as np
import pytest

import convexsvm as cs
from convexsvm.duality.embedding import embed_large
from convexsvm.duality.form import Form
from convexsvm.duality.space import FeatureSpace, GramSpace
from convexsvm.solvers.budget import Budget, Deadline
from convexsvm.solvers.finish import finish
from convexsvm.solvers.structured import solve_structured
from tests.support import blobs

N = 30
X, Y = blobs(N, 3, gap=0.5)
X = X + 1
T = X @ [1, -2, 0.5] + np.sin(np.arange(N))
ONE, BY_CLASS = np.ones((1, N)), np.array([Y > 0, Y < 0], dtype=float)
w, b, rho = cp.Variable(3), cp.Variable(), cp.Variable()
F = X @ w + b
HINGE = cp.pos(1 - cp.multiply(Y, F))


def box(signs, cap):
    return np.minimum(signs * cap, 0), np.maximum(signs * cap, 0)


# rows, t, (lo, hi), d, groups, sums, and the loss of the primal
FAMILY = {
    "squared hinge": (X, Y, box(Y, np.inf), 1 / 4, ONE, [0], 2 * cp.sum_squares(HINGE)),
    "ridge": (X, T, (-np.inf, np.inf), 1 / 2, ONE, [0], cp.sum_squares(F - T)),
    "Huber": (X, T, (-0.5, 0.5), 1, ONE, [0], cp.sum(cp.huber(F - T, 0.5)) / 2),
    "epsilon-SVR": (
        np.vstack([X, X]),
        np.concatenate([T - 0.3, T + 0.3]),
        box(np.repeat([1, -1], N), 2),
        0,
        np.ones((1, 2 * N)),
        [0],
        2 * cp.sum(cp.pos(cp.abs(F - T) - 0.3)),
    ),
    "nu-SVM": (
        X,
        0,
        box(Y, 1 / N),
        0,
        BY_CLASS,
        [0.35, -0.35],
        cp.sum(cp.pos(rho - cp.multiply(Y, F))) / N - 0.7 * rho,
    ),
    "one-class": (X, 0, (0, 0.1), 0, ONE, [1], 0.1 * cp.sum(cp.pos(-F)) + b),
}


@pytest.mark.parametrize("gram", [False, True])
@pytest.mark.parametrize("name", FAMILY)
def test_form_matches_its_primal(name, gram):
    rows, t, (lo, hi), d, groups, sums, loss = FAMILY[name]
    space = GramSpace(rows @ rows.T, 4) if gram else FeatureSpace(rows, 0, centre=False)
    zeros = np.zeros(len(rows))
    form = Form(space, t + zeros, lo + zeros, hi + zeros, d + zeros, groups, np.array(sums, float))
    result = finish(form, zeros, 1e-9, Deadline()).assessment
    expected = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + loss)).solve(solver="CLARABEL")
    assert result.certificate.optimal
    assert result.dual_value == pytest.approx(expected, rel=1e-6, abs=1e-8)


@pytest.mark.parametrize("copies", [1, 40])
@pytest.mark.parametrize("solver", ["SMO", "IPM"])
@pytest.mark.parametrize("name", FAMILY)
def test_the_structured_solvers_serve_every_form(name, solver, copies):
    """Copies of each term that share its box leave the problem as it is, and make it large."""
    rows, t, (lo, hi), d, groups, sums, loss = FAMILY[name]
    order = np.tile(np.arange(len(rows)), copies)
    t, lo, hi, d = ((each + np.zeros(len(rows)))[order] for each in (t, lo, hi, d))
    embedding = embed_large(cs.Linear(), rows[order], intercept=False)
    arrays = t, lo / copies, hi / copies, d * copies, groups[:, order], np.array(sums, float)
    form, budget = Form(embedding.space, *arrays), Budget.for_terms(len(t))
    result = solve_structured(solver, form, embedding, None, 1e-9, budget).assessment
    expected = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + loss)).solve(solver="CLARABEL")
    assert result.certificate.optimal
    assert result.dual_value == pytest.approx(expected, rel=1e-6, abs=1e-8)
