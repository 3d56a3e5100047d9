"""Is scikit-learn's default fit optimal?

Not at a large C. `SVC` stops when no margin is missed by more than 0.001, but the objective charges
C times each miss.
"""

import numpy as np
from course import check, panels, show
from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import scale
from sklearn.svm import SVC

import convexsvm as cs

X, y = load_breast_cancer(return_X_y=True)
X, y = scale(X[:200]), y[:200]

prices = np.logspace(-1, 4, 6)
audits = [cs.audit(SVC(kernel="linear", C=C).fit(X, y), X, y) for C in prices]
print(audits[-1], end="\n\n")

# A line separates these classes. So at a large C the optimum is 2/D², where D is the distance
# between their convex hulls.
optimum = 2 / cs.NearestHulls(X, y).solve().distance ** 2
check("optimum at C = 10,000", cs.SoftMargin(X, y, prices[-1]).solve().objective, optimum)
check("the audit's lower bound", audits[-1].lower, optimum, tol=1e-4)
print(f"The objective of SVC's classifier is {audits[-1].upper:.4f}.")

ax = panels(1)
ax.loglog(prices, [audit.relative_gap for audit in audits], "o-")
ax.set(xlabel="C", ylabel="relative duality gap of SVC's fit")
show(ax)
