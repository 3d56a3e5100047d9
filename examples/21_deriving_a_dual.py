"""How does the dual follow from the primal, step by step?

This lesson derives the dual of the SVM with squared slacks, and checks each printed step on
numbers. Then it checks a dual that was written by hand and has a mistake in it.
"""

import cvxpy as cp
import numpy as np
from course import check, panels, show, two_clouds

import convexsvm as cs

X, y = two_clouds(40, 0.8)
C = 3.0
w, b, xi = cp.Variable(2, name="w"), cp.Variable(name="b"), cp.Variable(40, name="xi")
margin = (cp.multiply(y, X @ w + b) >= 1 - xi).set_label("margin")
primal = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + C * cp.sum_squares(xi)), [margin])

derivation = cs.derive(primal, names={"X": X, "y": y, "C": C})
print(derivation, end="\n\n")

# The dual is a problem like any other. Solve the two separately, and see that the steps hold.
tight = {"solver": "CLARABEL", "tol_gap_abs": 1e-11, "tol_gap_rel": 1e-11}
optimum = primal.solve(**tight)
check("strong duality", derivation.dual.solve(**tight), optimum)
alpha = derivation.multipliers["margin"].value
check("stationarity in w", w.value, X.T @ (alpha * y), tol=1e-6)
check("stationarity in ξ", xi.value, alpha / (2 * C), tol=1e-6)
room = y * (X @ w.value + b.value) - 1 + xi.value
check("complementarity", alpha * room, np.zeros(40), tol=1e-6)

# A dual by hand, with 2C where 4C belongs.
a = cp.Variable(40, name="alpha")
gain = cp.sum(a) - cp.sum_squares(X.T @ cp.multiply(y, a)) / 2 - cp.sum_squares(a) / (2 * C)
print("\n", derivation.check_dual(cp.Problem(cp.Maximize(gain), [a >= 0, y @ a == 0])), sep="")

# Weak duality: along any line through the optimum, the dual stays below and the primal above.
factors, best_w, best_b = np.linspace(0.3, 1.7, 57), w.value, b.value
upper, lower = [], []
for factor in factors:
    w.value = factor * best_w
    xi.value = np.maximum(0, 1 - factor * y * (X @ best_w + best_b))
    derivation.multipliers["margin"].value = factor * alpha
    upper.append(primal.objective.value)
    lower.append(derivation.dual.objective.value)

ax = panels(1)
ax.plot(factors, upper, label="primal, at a multiple of the optimal (w, b)")
ax.plot(factors, lower, "--", label="dual, at that multiple of the optimal α")
ax.axhline(optimum, color="gray", linewidth=0.8, label="optimum")
ax.set(xlabel="multiple", ylabel="objective")
ax.legend()
show(ax)
