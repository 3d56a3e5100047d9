"""Are more basis functions better?

They lower the root mean squared error (RMSE) on the training rows, but too many raise it on rows
that were left out of the fit. With 14 functions the problem is also so ill-conditioned that a
general solver such as OSQP gets it wrong.
"""

import numpy as np
from course import check, heights, panels, show

import convexsvm as cs

age, height = heights(span=24)


def problem(count):
    return cs.LeastSquares(age, height, basis=cs.GaussianBasis.evenly_spaced(5, 30, count))


counts = range(2, 15)
fits = [problem(count).solve() for count in counts]
search = cs.cross_validate(problem(4), count=counts, cv="loo")
print(f"Leaving one row out at a time chooses M = {search.best['count']}.")

for count in (4, 14):
    exact = cs.analytic.least_squares(age, height, basis=problem(count).basis)
    check(f"RMSE at M = {count}", fits[counts.index(count)].rmse, exact.rmse)
raw = problem(14).primal().solve("OSQP", raw=True)
print(f"OSQP alone says {raw.provenance.status!r} at {raw.rmse:.3f}: {raw.certificate.verdict}.")

errors, best, wild = panels(3)
errors.semilogy(counts, [fit.rmse for fit in fits], "o-", label="training rows")
errors.semilogy(counts, np.sqrt(-search.means), "^--", label="left-out rows")
errors.set(xlabel="M, the number of Gaussians", ylabel="RMSE")
errors.legend()
search.solution.plot(ax=best)
show(fits[-1].plot(ax=wild))
