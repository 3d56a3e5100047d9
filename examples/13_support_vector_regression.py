"""What is a margin in a regression?

It is a tube around the fit, inside which errors cost nothing. Only the points on its edge or
outside it can have α ≠ 0. They are the support vectors.
"""

import numpy as np
from course import check, panels, show

import convexsvm as cs

# The flattest line that comes within ½ of (0, 0) and (2, 3) rises by 3 − 2·½.
pair = cs.EpsilonSVR([0, 2], [0, 3], C=10, epsilon=0.5).solve()
check("slope and intercept", [*pair.w, pair.b], [(3 - 1) / 2, 0.5])

x = np.linspace(0, 6, 60)
t = np.sin(x) + np.random.default_rng(0).normal(0, 0.15, 60)
problem = cs.EpsilonSVR(x, t, C=3, epsilon=0.2, kernel=cs.RBF(0.5))
fit = problem.solve()
print("", problem.dual(), fit, sep="\n", end="\n\n")
free = np.setdiff1d(fit.support, fit.at_bound)
check("|f − t| where 0 < |α| < C", np.abs(fit.residuals[free]), 0.2)

left, right = panels(2)
pair.plot(ax=left)
show(fit.plot(ax=right))
