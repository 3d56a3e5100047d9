"""Where does the threshold between lean and obese mice go?

As far as it can be from both: halfway between the heaviest lean mouse and the lightest obese one.
"""

from course import check, show

import convexsvm as cs

grams = [14, 16, 17, 19, 20, 30, 31, 33, 35, 36]
build = ["lean"] * 5 + ["obese"] * 5

problem = cs.HardMargin(grams, build)
solution = problem.solve()
print(problem.primal(), solution, sep="\n\n", end="\n\n")

check("threshold", -solution.b / solution.w[0], (20 + 30) / 2)
check("margin", solution.margin, (30 - 20) / 2)
show(solution.plot())
