"""What does it cost to bound |u·w|, the difference between two groups' mean decision values?

The bound's multiplier gives the answer: it is the rate at which the objective falls as the bound is
loosened.
"""

import cvxpy as cp
import numpy as np
from course import check, panels, show

import convexsvm as cs

random = np.random.default_rng(0)
group = random.random(300) < 0.5
X = random.normal(size=(300, 3)) + np.outer(group, [1.5, 0, 0])
y = X @ [1, 1, 0.5] + 0.5 * random.normal(size=300) > 0.75
u = X[group].mean(axis=0) - X[~group].mean(axis=0)
primal = cs.SoftMargin(X, y).primal()


def fair(bound):
    return primal.subject_to(fair=cp.abs(u @ primal.variables["w"]) <= bound).solve()


slope = (fair(1.0001).objective - fair(0.9999).objective) / 0.0002
check("multiplier at a bound of 1", fair(1).multipliers["fair"], -slope, tol=1e-3)
projected = cs.SoftMargin(X - np.outer(X @ u, u) / (u @ u), y).solve()
check("objective at 0, as with u projected out", fair(0).objective, projected.objective)

bounds = np.linspace(0, 4, 9)
predictions = np.array([fair(bound).predict(X) for bound in bounds])
rates = predictions[:, group].mean(axis=1) - predictions[:, ~group].mean(axis=1)
ax = panels(1)
ax.plot(bounds, (predictions == y).mean(axis=1), "o-", label="accuracy")
ax.plot(bounds, rates, "^--", label="difference in the groups' positive rates")
ax.set(xlabel="bound on |u·w|")
ax.legend()
show(ax)
