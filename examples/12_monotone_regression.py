"""Height does not fall with age. Ask that of a fit with too many Gaussians, on a grid of ages."""

import cvxpy as cp
import numpy as np

import convexsvm as cs

random = np.random.RandomState(1)
age = 5 + 25 * random.rand(16)
height = 170 - 108 * np.exp(-0.2 * age) + 4 * random.randn(16)
grid = np.linspace(5, 30, 101)
truth = 170 - 108 * np.exp(-0.2 * grid)


def rising(v):
    """`v.problem` has the basis of the program at hand, so this suits any number of centres."""
    return {"rising": cp.diff(v.problem.basis(grid) @ v["w"]) >= 0}


problem = cs.LeastSquares(age, height, basis=cs.GaussianBasis.evenly_spaced(5, 30, 9))
program = problem.primal().subject_to(rising)
for name, fit in (("free", problem.solve()), ("monotone", program.solve())):
    curve = fit.predict(grid)
    error = np.sqrt(np.mean((curve - truth) ** 2))
    print(f"{name:9} steepest fall {-np.diff(curve).min():6.2f} cm, true error {error:6.2f} cm")

print(cs.cross_validate(program, count=range(2, 10), cv="loo").frame[["count", "mean_score"]])
