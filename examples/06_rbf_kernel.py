"""What are the features of the RBF (radial basis function) kernel?

There are infinitely many: at γ = ½ the k-th is exp(−x²/2)·xᵏ/√k!. For the points below, the first
few dozen give the kernel's value to every digit.
"""

from math import exp, factorial, sqrt

import numpy as np
from course import check, panels, show

import convexsvm as cs

kernel = cs.RBF(gamma=0.5)
print(f"The features begin {kernel.feature_names(['x'], order=3)}.")
by_hand = [exp(-(2.5**2) / 2) * 2.5**k / sqrt(factorial(k)) for k in range(4)]
check("the features of 2.5", kernel.features([2.5], order=3)[0], by_hand)
one, other = kernel.features([2.5, 4], order=40)
check("φ(2.5)·φ(4) to order 40", one @ other, exp(-(1.5**2) / 2))

dose = np.array([1.0, 2, 3, 5, 8, 9, 10, 12, 16, 17, 19])
cured = (dose > 7) & (dose < 13)
problem = cs.HardMargin(dose, cured, kernel=cs.RBF(0.1))
# A very narrow kernel makes the points orthogonal, so that each is a support vector.
narrow = problem.replace(kernel=cs.RBF(100)).solve()
check("α at γ = 100", narrow.alpha, cs.analytic.identity_gram(cured).alpha)

left, right = panels(2)
cs.plots.taylor_error(kernel, 2.5, 4, order=50, ax=left)
show(problem.solve().plot(ax=right))
