"""Height does not fall with age. Can we make a fit with too many Gaussians respect that?

Yes, by a linear constraint on f at each age of a grid.
"""

import cvxpy as cp
import numpy as np
from course import check, heights, panels, show, true_height

import convexsvm as cs

age, height = heights()
grid = np.linspace(5, 30, 101)


def rising(v):
    """`v.f_at` gives the fit at any ages, so this suits any basis."""
    return {"rising": cp.diff(v.f_at(grid)) >= 0}


# A rising fit to points that fall can do no better than their mean.
falling = cs.LeastSquares([10, 20], [160, 150]).primal().subject_to(rising).solve()
check("the fit to a falling pair", falling.predict([10, 20]), [155, 155])

problem = cs.LeastSquares(age, height, basis=cs.GaussianBasis.evenly_spaced(5, 30, 9))
fits = {"free": problem.solve(), "rising": problem.primal().subject_to(rising).solve()}
for (name, fit), ax in zip(fits.items(), panels(2), strict=True):
    error = np.sqrt(np.mean((fit.predict(grid) - true_height(grid)) ** 2))
    print(f"The {name} fit is {error:.1f} cm from the true curve.")
    fit.plot(ax=ax)
show(ax)
