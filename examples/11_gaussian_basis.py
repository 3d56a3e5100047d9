"""How does a linear model fit a curve, such as height against age?

As a weighted sum of fixed bumps. The weights solve the normal equations ΦᵀΦw = Φᵀt.
"""

import numpy as np
from course import check, heights, panels, show

import convexsvm as cs

age, height = heights()
basis = cs.GaussianBasis.evenly_spaced(5, 30, 4)
problem = cs.LeastSquares(age, height, basis=basis)
fit = problem.solve()
print(problem.primal(), fit, sep="\n\n", end="\n\n")
line = cs.LeastSquares(age, height).solve()
print(f"A straight line has a root mean squared error (RMSE) of {line.rmse:.5f}.")

design = np.column_stack([basis(age), np.ones(len(age))])
check("w and b", [*fit.w, fit.b], np.linalg.solve(design.T @ design, design.T @ height))

left, right = panels(2)
cs.plots.basis(basis, 5, 30, ax=left)
show(fit.plot(ax=right))
