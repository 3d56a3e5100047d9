"""When a solver says "optimal", is it? And how quickly does each one get there?

At a tiny C a solver's absolute tolerance is wider than the whole box 0 ≤ α ≤ C, so it may stop far
from the optimum. The convergence curves show the true gap all along the way.
"""

import numpy as np
from course import check, panels, show, two_clouds

import convexsvm as cs


def projected_gradient(problem, momentum=False):
    """A home-made solver of the dual, which has no equality constraint without an intercept.

    It is a generator: it yields each iterate, and leaves the judging to `compare`.
    """
    Q = problem.gram * np.outer(problem.y, problem.y)
    alpha = ahead = np.zeros(len(Q))
    step = 1 / abs(Q).sum(axis=1).max()
    for k in range(5_000):
        alpha, last = np.clip(ahead + step * (1 - Q @ ahead), 0, problem.costs), alpha
        ahead = alpha + k / (k + 3) * (alpha - last) if momentum else alpha
        yield alpha


X, y = two_clouds(100, apart=0.7)
tiny = cs.SoftMargin(X, y, C=1e-5, intercept=False)
w = 1e-5 * y @ X  # every α is at C
check("optimum at C = 1e-5", tiny.solve().objective, 100 * 1e-5 - w @ w / 2)

problems = {"C = 1e-5": tiny, "RBF, C = 1": tiny.replace(C=1, kernel=cs.RBF(1))}
solvers = {
    "Clarabel": "CLARABEL",
    "OSQP": "OSQP",
    "loose OSQP": ("OSQP", {"eps_abs": 1e-3, "eps_rel": 1e-3}),
    "gradient": projected_gradient,
    "momentum": (projected_gradient, {"momentum": True}),
}
comparison = cs.compare(problems, solvers, forms="Gram dual", curves=True)
print(f"\n{comparison}")

left, middle, right = panels(3)
comparison.plot("C = 1e-5", of="answers", ax=left)
comparison.plot("RBF, C = 1", x="iteration", ax=middle)
comparison.plot("RBF, C = 1", x="seconds", ax=right)
show(right)
