"""When a solver says "optimal", is it?

Not always. At a tiny C, an absolute tolerance is wider than the whole box 0 ≤ α ≤ C.
"""

from course import check, panels, show, two_clouds

import convexsvm as cs


def projected_gradient(problem, tol=1e-3):
    """A home-made solver of the dual, which has no equality constraint without an intercept."""
    Q = problem.gram * problem.y * problem.y[:, None]
    alpha, step = 0 * problem.y, 1 / abs(Q).sum(axis=1).max()
    for iterations in range(1, 10_000):
        alpha, last = (alpha + step * (1 - Q @ alpha)).clip(0, problem.costs), alpha
        if abs(alpha - last).max() < tol * problem.C:
            return {"alpha": alpha, "iterations": iterations}
    return {"alpha": alpha, "status": "user_limit"}


X, y = two_clouds(100, apart=0.7)
tiny = cs.SoftMargin(X, y, C=1e-5, intercept=False)
w = 1e-5 * y @ X  # every α is at C
check("optimum at C = 1e-5", tiny.solve().objective, 100 * 1e-5 - w @ w / 2)

problems = {"C = 1e-5": tiny, "C = 1": tiny.replace(C=1)}
solvers = ["CLARABEL", "OSQP", "SCS", projected_gradient]
comparison = cs.compare(problems, solvers, forms="Gram dual", tolerances=[1e-3, 1e-8])
print(f"\n{comparison}")

for name, ax in zip(problems, panels(2), strict=True):
    comparison.plot(name, ax=ax)
show(ax)
