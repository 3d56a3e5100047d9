"""Quantile regression from outside the package. The form brings the certificate and the solvers."""

import cvxpy as cp
import numpy as np

import convexsvm as cs


class Quantile(cs.Regressor):
    def primal(self):
        w, b = cp.Variable(self.features.shape[1], name="w"), self.bias()
        e = cp.Variable(self.n_samples, name="e")
        loss = self.costs @ cp.maximum(self.q * e, (self.q - 1) * e)
        text = cs.Notation("Quantile primal", "minimise", "½‖w‖² + C Σᵢ max(qeᵢ, (q − 1)eᵢ)")
        fit = self.t - (self.features @ w + b) == e
        return self.program(text, cp.Minimize(cp.sum_squares(w) / 2 + loss), fit=fit)

    def dual(self, factored=None):
        statement, alpha = self.dual_statement(factored), cp.Variable(self.n_samples, name="alpha")
        gain = self.t @ alpha - self.quadratic(alpha, statement) / 2
        text = cs.Notation("Quantile dual", "maximise", "Σᵢ tᵢαᵢ − ½{quadratic}")
        box = {"floor": alpha >= (self.q - 1) * self.costs, "cap": alpha <= self.q * self.costs}
        return self.program(text, cp.Maximize(gain), statement, **box, balance=cp.sum(alpha) == 0)

    def form(self, space):
        return self.terms(space, lo=(self.q - 1) * self.costs, hi=self.q * self.costs)


x = np.random.default_rng(0).uniform(0, 6, 3000)
t = np.sin(x) + np.random.default_rng(1).normal(size=3000) * x / 10
problem = Quantile(x, t, C=10.0, q=0.9, kernel=cs.RBF(0.5))
fit = problem.solve()
print(fit, f"{np.mean(t <= fit.predict(x)):.1%} of the targets lie below the curve.", sep="\n")

# A wrong form would certify a wrong answer, so hold it against both statements.
small = problem.replace(X=x[:40], t=t[:40])
for program in (small.primal(), small.dual()):
    assert np.isclose(program.cvxpy.solve("CLARABEL"), small.solve().objective)
