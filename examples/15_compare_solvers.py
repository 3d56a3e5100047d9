"""At a tiny C, an absolute tolerance is wider than the box. Which solvers still say "optimal"?"""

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


tiny = cs.testing.suite("hard")["C = 1e-4"].replace(intercept=False)
problems = {"C = 1e-4": tiny, "C = 1": tiny.replace(C=1)}
solvers = ["CLARABEL", "OSQP", "SCS", "SMO", projected_gradient]
print(cs.compare(problems, solvers, forms="Gram dual", tolerances=[1e-3, 1e-8]))
