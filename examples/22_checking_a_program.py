"""A solver calls your own CVXPY program solved. Is it?

The library derives the dual, which gives a bound on the optimum. If an answer falls short of that
bound, the report says which constraint or term is the cause.
"""

import cvxpy as cp
import numpy as np
from course import check, panels, show

import convexsvm as cs

# Of all loaded dice whose mean is 4.5, which has the most entropy?
faces, p = np.arange(1.0, 7), cp.Variable(6, name="p")
constraints = [(cp.sum(p) == 1).set_label("total"), (faces @ p >= 4.5).set_label("mean")]
problem = cp.Problem(cp.Maximize(cp.sum(cp.entr(p))), constraints)
derivation = cs.derive(problem, names={"f": faces})

problem.solve("CLARABEL")
certificate = derivation.verify()
print(certificate, end="\n\n")

# Setting the Lagrangian's slope to 0 makes pᵢ proportional to rⁱ. The mean of 4.5 then decides r.
(r,) = (root.real for root in np.roots((faces - 4.5)[::-1]) if root.real > 0 and not root.imag)
best = r**faces / np.sum(r**faces)
check("bounds", [certificate.lower, certificate.upper], [-best @ np.log(best)] * 2, tol=1e-6)

# A guess that is feasible, but has a higher mean than it needs.
p.value = np.array([1, 1, 2, 3, 5, 8]) / 20
print("\nA guess:", derivation.verify(), sep="\n")

tolerances, found = 10.0 ** -np.arange(1, 9), []
for tolerance in tolerances:
    problem.solve("CLARABEL", tol_gap_abs=tolerance, tol_gap_rel=tolerance, tol_feas=tolerance)
    found.append(derivation.verify())
    print(f"At {tolerance:.0e} Clarabel says {problem.status}. The verdict is {found[-1].verdict}.")

ax = panels(1)
ax.loglog(tolerances, [each.relative_gap for each in found], "o-", label="proved relative gap")
ax.axhline(1e-6, color="gray", linewidth=0.8, label="tolerance of verify")
ax.set(xlabel="tolerance given to Clarabel")
ax.invert_xaxis()
ax.legend()
show(ax)
