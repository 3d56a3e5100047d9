"""How much should slack cost?

Try several values of C, and score each on rows that were left out of the fit (cross-validation). If
C is too small, every α equals C, and w depends only on the means of the two classes.
"""

import numpy as np
from course import check, panels, show, two_clouds

import convexsvm as cs

X, y = two_clouds(60, apart=0)
X[:, 1] = X[:, 0] + (X[:, 1] + 1.2 * y) / 3  # correlated, so that the means are a poor guide

problem = cs.SoftMargin(X, y)
search = cs.cross_validate(problem, C=np.logspace(-3, 3, 13))
print(search, search.solution, sep="\n\n", end="\n\n")

check("w at C = 0.001, which is C Σ yᵢxᵢ", problem.replace(C=0.001).solve().w, 0.001 * y @ X)
best = search.solution
check("Σα = ‖w‖² + C Σξ", best.alpha.sum(), best.w @ best.w + search.best["C"] * best.slack.sum())

left, right = panels(2)
search.plot(ax=left)
show(best.plot(ax=right))
