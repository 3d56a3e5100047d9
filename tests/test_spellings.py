"""However a statement is spelled, it gets the same answer, and the fast solvers if it can."""

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse
from sklearn.neighbors import kneighbors_graph

import convexsvm as cs
from tests import random_statements
from tests.cases.formulations import half_norm, plain, sample, shortfall

X, Y = sample("binary", 40, 3)
TIGHT = {"tol_gap_abs": 1e-10, "tol_gap_rel": 1e-10, "tol_feas": 1e-10}


def hinges(m):
    return cp.sum(cp.pos(shortfall(m)))


def with_slack(m, **attributes):
    xi = cp.Variable(m.n, **attributes)
    floor = {} if attributes else {"floor": -xi <= 0}
    return m.minimize(half_norm(m) + cp.sum(xi), margin=xi >= shortfall(m), **floor)


SOFT_MARGINS = {
    "norm squared": lambda m: m.minimize(cp.norm(m.w) ** 2 / 2 + hinges(m)),
    "sum of squares": lambda m: m.minimize(0.5 * cp.sum(cp.square(m.w)) + hinges(m)),
    "mean": lambda m: m.minimize(half_norm(m) + m.n * cp.mean(cp.maximum(shortfall(m), 0))),
    "norm of hinges": lambda m: m.minimize(half_norm(m) + cp.norm1(cp.pos(shortfall(m)))),
    "neg": lambda m: m.minimize(half_norm(m) + cp.sum(cp.neg(cp.multiply(m.y, m.f) - 1))),
    "slack": lambda m: with_slack(m),
    "nonneg slack": lambda m: with_slack(m, nonneg=True),
    "a loop": lambda m: m.minimize(
        half_norm(m) + sum(cp.pos(1 - m.y[i] * m.f[i]) for i in range(m.n))
    ),
    "class by class": lambda m: m.minimize(
        half_norm(m) + cp.sum(cp.pos(1 - m.f[m.y > 0])) + cp.sum(cp.pos(1 + m.f[m.y < 0]))
    ),
    "an idle third piece": lambda m: m.minimize(
        half_norm(m) + cp.sum(cp.maximum(0, shortfall(m), shortfall(m) / 2 - 1))
    ),
    "the largest n": lambda m: m.minimize(half_norm(m) + cp.sum_largest(cp.pos(shortfall(m)), m.n)),
    "maximised": lambda m: m.maximize(-hinges(m) - half_norm(m)),
}


@pytest.mark.parametrize("kernel", [None, cs.RBF(0.3)], ids=str)
@pytest.mark.parametrize("name", SOFT_MARGINS)
def test_the_soft_margin_in_other_words(name, kernel):
    expected = cs.SoftMargin(X, Y, kernel=kernel).solve("fast")
    solution = cs.formulation("binary")(SOFT_MARGINS[name])(X, Y, kernel=kernel).solve()
    assert abs(solution.objective) == pytest.approx(expected.objective, rel=1e-9)
    assert solution.decision_function(X) == pytest.approx(expected.decision_values, abs=1e-6)
    assert "general solver" not in solution.road


def test_a_slack_with_a_cap_has_cvxpys_multipliers():
    def capped(m):
        xi = cp.Variable(m.n, name="xi")
        objective = half_norm(m) + cp.sum(xi)
        return m.minimize(objective, margin=shortfall(m) <= xi, floor=xi >= 0, cap=2 * xi <= 2.5)

    problem = cs.formulation("binary")(capped)(X, Y)
    solution, (expected, _) = problem.solve(), plain(capped, "binary", X, Y)
    assert solution.objective == pytest.approx(expected.solve("CLARABEL", **TIGHT))
    assert problem.plan().model.terms.residuals.B.shape[1] == 1  # only b is left
    assert solution.multipliers["cap"].any()
    for name, constraint in zip(["margin", "floor", "cap"], expected.constraints, strict=True):
        assert solution.multipliers[name] == pytest.approx(constraint.dual_value, abs=1e-5)


@pytest.mark.parametrize("gamma", [None, 0.3])
@pytest.mark.parametrize("sign", [-1, 1])
def test_a_graph_laplacian_goes_to_the_fast_solvers(gamma, sign):
    near = kneighbors_graph(X, 3)
    edges = (near + near.T) / 2
    laplacian = sparse.diags_array(np.ravel(edges.sum(axis=1))) + sign * edges

    def smooth(m):
        return m.minimize(half_norm(m) + hinges(m) + cp.quad_form(m.f, laplacian, True) / 10)

    solution = cs.formulation("binary")(smooth)(X, Y, kernel=gamma and cs.RBF(gamma)).solve()
    expected = plain(smooth, "binary", X, Y, gamma)[0].solve("CLARABEL", **TIGHT)
    assert solution.objective == pytest.approx(expected)
    assert "general solver" not in solution.road


@pytest.mark.parametrize("gamma", [None, 0.3])
def test_a_variance_of_margins_needs_no_square_matrix(gamma):
    def even(m):
        margins = cp.multiply(m.y, m.f)
        spread = cp.sum_squares(margins - cp.mean(margins))
        return m.minimize(half_norm(m) + hinges(m) + spread / 10)

    def with_a_centre(m):
        spread = cp.sum_squares(cp.multiply(m.y, m.f) - cp.Variable(name="centre"))
        return m.minimize(half_norm(m) + hinges(m) + spread / 10)

    data, kernel = sample("binary", 250, 3), gamma and cs.RBF(gamma)
    problem, same = (
        cs.formulation("binary")(f)(*data, kernel=kernel) for f in (even, with_a_centre)
    )
    assert problem.plan().model.terms.residuals.A.nnz <= 3 * 250
    solution = problem.solve()
    assert solution.objective == pytest.approx(same.solve().objective, rel=1e-9)
    assert set(solution.variables) <= {"w", "b"}


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@pytest.mark.parametrize("seed", range(45))
def test_a_random_statement_has_the_optimum_of_plain_cvxpy(seed):
    kind, gamma = ("binary", "regression", "multiclass")[seed % 3], (None, 0.3)[seed % 2]
    function = random_statements.statement(kind, seed, uses_entries_of_w=gamma is None)
    points, target = sample(kind, 24, 3, seed)
    solution = cs.formulation(kind)(function)(
        points, target, kernel=gamma and cs.RBF(gamma)
    ).solve()
    expected = plain(function, kind, points, target, gamma)[0].solve("CLARABEL", **TIGHT)
    assert solution.certificate.relative_gap <= 1e-9
    assert solution.objective == pytest.approx(expected, rel=1e-6, abs=1e-8)
