"""Where does the threshold between lean and obese mice go, and what does one outlier do to it?"""

from math import isclose

import convexsvm as cs

grams = [14, 16, 17, 19, 20, 30, 31, 33, 35, 36]
build = ["lean"] * 5 + ["obese"] * 5


def threshold(solution):
    return -solution.b / solution.w[0]


problem = cs.HardMargin(grams, build)
solution = problem.solve()
check = cs.analytic.midpoint_threshold(grams, build).check(solution)
print(problem.primal(), solution, check, sep="\n\n")
print(f"\nThe threshold is {threshold(solution):g} g, halfway between 20 and 30.")
assert check

# One lean mouse that weighs nearly as much as an obese one.
grams, build = [*grams, 29], [*build, "lean"]
hard = cs.HardMargin(grams, build).solve()
soft = cs.SoftMargin(grams, build, C=0.05).solve()
print(f"A lean mouse of 29 g drags the hard margin's threshold to {threshold(hard):g} g.")
print(f"The soft margin lets it go, and stays at {threshold(soft):g} g.\n\n{soft}")
assert isclose(threshold(hard), 29.5)
assert isclose(threshold(soft), 25.5)
