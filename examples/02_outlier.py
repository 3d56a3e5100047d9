"""What does one outlier do to the threshold?

With a hard margin, that one point decides where the threshold goes. A soft margin limits each
point's multiplier α to at most C, so the outlier can be left on the wrong side.
"""

from course import check, panels, show

import convexsvm as cs

grams = [14, 16, 17, 19, 20, 29, 30, 31, 33, 35, 36]
build = ["lean"] * 6 + ["obese"] * 5

hard = cs.HardMargin(grams, build).solve()
problem = cs.SoftMargin(grams, build, C=0.05)
soft = problem.solve()
print(problem.primal(), soft, sep="\n\n", end="\n\n")

check("hard threshold", -hard.b / hard.w[0], (29 + 30) / 2)
# The mice of 29 and 30 g have α = C, and those of 20 and 31 g lie on the margin.
check("soft threshold", -soft.b / soft.w[0], (20 + 31) / 2)
check("the outlier's slack", soft.slack[5], 1 + (29 - 25.5) / 5.5)

left, right = panels(2)
hard.plot(ax=left)
show(soft.plot(ax=right))
