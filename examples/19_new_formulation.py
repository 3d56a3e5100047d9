"""How does a new loss get a dual, a kernel and a certificate? Quantile regression, in five lines.

Write only its primal. The library derives the dual, and solves and certifies the problem.
"""

import cvxpy as cp
import numpy as np
from course import check, show

import convexsvm as cs


@cs.formulation("regression")
def quantile(m, C=1.0, q=0.5):
    error = m.t - m.f
    loss = cp.sum(cp.maximum(q * error, (q - 1) * error))
    return m.minimize(cp.sum_squares(m.w) / 2 + C * loss)


random = np.random.default_rng(0)
x = random.uniform(0, 6, 205)
t = np.sin(x) + random.normal(size=205) * x / 10
problem = quantile(x, t, C=10, q=0.9, kernel=cs.RBF(0.5))
fit = problem.solve()
print(problem.primal(), problem.dual(), fit, sep="\n\n", end="\n\n")

# The dual has Σ αᵢ = 0 and C(q − 1) ≤ αᵢ ≤ qC, which leaves at most a tenth of the α at qC.
print(f"{np.mean(t > fit.predict(x) + 1e-9):.1%} of the targets lie above the curve.")
check(
    "the derived dual, in plain CVXPY", problem.dual().cvxpy.solve("CLARABEL"), fit.objective, 1e-6
)
constant = problem.replace(X=0 * x).solve()
check("with constant x, b is the 185th smallest target", constant.b, np.sort(t)[184])
show(fit.plot())
