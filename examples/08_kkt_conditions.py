"""How can one see that an α is optimal?

By the KKT (Karush–Kuhn–Tucker) conditions. The chief of them is complementary slackness: α = C
inside the margin, α = 0 outside it, and anything between only on the margin itself.
"""

import numpy as np
from course import check, panels, show, two_clouds

import convexsvm as cs

X, y = two_clouds(40, apart=1)
problem = cs.SoftMargin(X, y, C=1)
solution = problem.solve()
alpha, reach = solution.alpha, y * solution.decision_values

check("stationarity: w = Σ αᵢyᵢxᵢ", solution.w, (alpha * y) @ X)
check("balance: Σ αᵢyᵢ", alpha @ y, 0)
check("yf where 0 < α < C", reach[(alpha > 0) & (alpha < 1)], 1)
check("α where yf < 1", alpha[reach < 1 - 1e-9], 1)
check("α where yf > 1", alpha[reach > 1 + 1e-9], 0)

# A tempting shortcut: solve at a larger C, and cut each α down to this problem's C.
clipped = np.minimum(problem.replace(C=3).solve().alpha, 1)
result = problem.verify(clipped)
print(f"\n{result}\n")

# The KKT table has a row for each point. Its last column says which condition fails there.
print(result.frame.iloc[result.worst_rows].round(3).to_string())

left, right = panels(2)
cs.plots.slackness(problem, solution, ax=left)
show(cs.plots.slackness(problem, clipped, ax=right))
