"""How does a new loss get a certificate? Quantile regression, from outside the package.

State its primal, its dual and its structured form. The form brings the certificate, once it has
been found to solve the primal.
"""

import cvxpy as cp
import numpy as np
from course import check, show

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


random = np.random.default_rng(0)
x = random.uniform(0, 6, 205)
t = np.sin(x) + random.normal(size=205) * x / 10
problem = Quantile(x, t, C=10.0, q=0.9, kernel=cs.RBF(0.5))
fit = problem.solve()
print(fit, f"{np.mean(t <= fit.predict(x)):.1%} of the targets lie below the curve.", sep="\n")

# Plain CVXPY finds the same optimum for both statements.
for program in (problem.primal(), problem.dual()):
    check(f"the {program.statement}", program.cvxpy.solve("CLARABEL"), fit.objective, tol=1e-6)
constant = problem.replace(X=0 * x).solve()
check("with nothing to go by, the 185th of 205 targets", constant.b, np.sort(t)[184])
show(fit.plot())
