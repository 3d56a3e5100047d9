"""What changes if the weights may not be negative?

The formula w = Σ αᵢyᵢxᵢ gains a term: the multipliers of the new constraint.
"""

from course import check, panels, show, two_clouds

import convexsvm as cs

X, y = two_clouds(40, apart=1.2)
X[:, 1] *= -1  # so that the second weight would be negative

problem = cs.SoftMargin(X, y)
program = problem.primal().subject_to(lambda v: {"positive": v["w"] >= 0})
solution = program.solve()
print(program, solution, sep="\n\n", end="\n\n")

multipliers = solution.multipliers
check("w", solution.w, (multipliers["margin"] * y) @ X + multipliers["positive"])
alone = cs.SoftMargin(X[:, 0], y).solve()
check("objective, the same as without feature 2", solution.objective, alone.objective)

left, right = panels(2)
problem.solve().plot(ax=left)
show(solution.plot(ax=right))
