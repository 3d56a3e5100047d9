"""Formulations that are written outside the package."""

import cvxpy as cp
import numpy as np
import pytest

import convexsvm as cs
from tests.support import blobs

X, Y = blobs(90, 3)
TEXT = cs.Notation("Pinball SVM", "optimise", "the objective")


class Pinball(cs.Classifier):
    """A point beyond the margin pays too, at τ times the rate."""

    def primal(self):
        w, b = cp.Variable(self.features.shape[1], name="w"), self.bias()
        xi = cp.Variable(self.n_samples, name="xi")
        objective = cp.sum_squares(w) / 2 + self.costs @ cp.maximum(xi, -self.tau * xi)
        margin = 1 - xi == cp.multiply(self.y, self.features @ w + b)
        return self.program(TEXT, cp.Minimize(objective), margin=margin)

    def dual(self, factored=None):
        statement, alpha = self.dual_statement(factored), cp.Variable(self.n_samples, name="alpha")
        gain = cp.Maximize(cp.sum(alpha) - self.quadratic(alpha, statement) / 2)
        box = {"floor": alpha >= -self.tau * self.costs, "cap": alpha <= self.costs}
        return self.program(TEXT, gain, statement, **box, balance=self.y @ alpha == 0)

    def form(self, space):
        return self.terms(space, -self.tau * self.costs, self.costs)


def test_a_classifier_whose_alpha_has_both_signs():
    problem = Pinball(X, Y, C=2, tau=0.3, kernel=cs.RBF(0.2), sample_weight=np.arange(90) % 3)
    solution = problem.solve()
    for program in (problem.primal(), problem.dual()):
        assert program.solve().objective == pytest.approx(program.cvxpy.solve("CLARABEL"))
    assert solution.alpha.min() == pytest.approx(-0.3 * 4)
    expansion = problem.kernel(X, solution.support_vectors) @ solution.dual_coef + solution.b
    assert expansion == pytest.approx(solution.decision_values)
    assert problem.verify(solution.alpha).optimal
    assert problem.solve("SMO").objective == pytest.approx(solution.objective)
    assert not cs.cross_validate(problem, C=[0.1, 1, 10], tau=[0, 0.5]).errors


def test_a_form_that_is_not_the_statement_is_refused():
    class Mistaken(Pinball):
        def form(self, space):
            return self.terms(space, 0, self.costs)

    problem = Mistaken(X, Y, C=1, tau=0.3)
    for solve in (problem.solve, problem.primal().solve, problem.dual().solve):
        with pytest.raises(cs.InputError, match="do not state the same problem"):
            solve()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"C": 1, "tau": 0.3, "kernal": cs.RBF()}, "Did you mean 'kernel'"),
        ({"C": -1, "tau": 0.3}, "C must be greater than 0"),
        ({"tau": 0.3}, "given a C"),
        ({"C": 1, "tau": -0.3}, "lo ≤ 0 ≤ hi"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(cs.InputError, match=message):
        Pinball(X, Y, **arguments).solve()
