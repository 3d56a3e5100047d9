"""Is scikit-learn's default fit optimal at a large C?"""

from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import convexsvm as cs

X, y = load_breast_cancer(return_X_y=True)
X, y = StandardScaler().fit_transform(X[:200]), y[:200]

print("      C   SVC's objective        optimum   relative gap")
for C in (1, 100, 10_000):
    audit = cs.audit(SVC(kernel="linear", C=C).fit(X, y), X, y)
    optimum = cs.SoftMargin(X, y, C).solve().objective
    print(f"{C:7,}   {audit.upper:15.6f}   {optimum:12.6f}   {audit.relative_gap:12.1e}")
    assert audit.lower <= optimum <= audit.upper

print(f"\n{audit}")
print("\nSVC stops when no margin is missed by more than tol = 0.001, and each miss costs C.")
assert audit.verdict == "suboptimal"
