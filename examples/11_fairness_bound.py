"""Bound |u·w|, the difference between two groups' mean decision values, and see what that costs."""

import cvxpy as cp
import numpy as np

import convexsvm as cs

random = np.random.default_rng(0)
group = random.random(300) < 0.5
X = random.normal(size=(300, 3)) + np.outer(group, [1.5, 0, 0])
y = X @ [1, 1, 0.5] + 0.5 * random.normal(size=300) > 0.75
u = X[group].mean(axis=0) - X[~group].mean(axis=0)

primal = cs.SoftMargin(X, y).primal()
print("bound  |u·w|  accuracy  gap in rates  objective  multiplier")
for bound in (4, 2, 1, 0.5, 0.1):
    solution = primal.subject_to(fair=cp.abs(u @ primal.variables["w"]) <= bound).solve()
    predicted = solution.predict(X)
    gap = predicted[group].mean() - predicted[~group].mean()
    # The multiplier is the rate at which the objective falls as the bound is loosened.
    print(
        f"{bound:5}  {abs(u @ solution.w):5.2f}  {np.mean(predicted == y):8.1%}  {gap:12.1%}  "
        f"{solution.objective:9.2f}  {solution.multipliers['fair']:10.2f}"
    )
