"""Follow the soft margin through every C, and then choose C and γ by cross-validation."""

import numpy as np
from sklearn.datasets import load_iris

import convexsvm as cs

X, species = load_iris(return_X_y=True)
problem = cs.SoftMargin(X[50:], species[50:], kernel=cs.RBF(0.5))

path = problem.path(C=(0.01, 1000))
print(path, path.frame.tail(), path.at(path.breakpoints[-1]), sep="\n\n")

search = cs.cross_validate(problem, C=np.geomspace(0.01, 1000, 11), gamma=[0.05, 0.5, 5])
print("", search, search.frame.nsmallest(3, "rank").iloc[:, :7], sep="\n")
print(cs.equivalences.soft_margin_to_nu(search.problem))
