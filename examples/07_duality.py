"""Why does the dual have the same optimum as the primal?

Any α that meets the dual's constraints gives a lower bound on the optimum, and any (w, b) gives an
upper bound. A solver moves the two bounds together until they meet.
"""

from course import check, panels, show

import convexsvm as cs

problem = cs.SoftMargin([[3, 3], [4, 3], [1, 1]], [1, 1, -1], C=10)
print(problem.primal(), problem.dual(), sep="\n\n", end="\n\n")

# Only (3, 3) and (1, 1) matter. Their squared distance is 8, so α = 2/8 and ½‖w‖² = ¼.
for program in (problem.primal(), problem.dual()):
    solution = program.solve()
    check(f"objective of the {program.statement}", solution.objective, 1 / 4)
    check("its α", solution.alpha, [1 / 4, 0, 1 / 4])

steps = range(1, 7)
early = [problem.dual().solve("CLARABEL", raw=True, max_iter=k).certificate for k in steps]
print(f"\nAfter one iteration:\n{early[0]}")

ax = panels(1)
ax.plot(steps, [each.upper for each in early], "v-", label="upper bound, from (w, b)")
ax.plot(steps, [each.lower for each in early], "^--", label="lower bound, from α")
ax.axhline(1 / 4, color="gray", linewidth=0.8, label="optimum")
ax.set(xlabel="iterations of Clarabel", ylabel="objective")
ax.legend()
show(ax)
