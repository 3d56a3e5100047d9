"""How does the solution move as C grows?

The multipliers α move along straight pieces, with a corner wherever a point reaches the margin or
leaves it.
"""

from course import check, show

import convexsvm as cs

problem = cs.SoftMargin([0, 1, 3, 5], [0, 0, 1, 1])
path = problem.path(C=(0.01, 10))
print(path, path.frame, sep="\n\n", end="\n\n")

# With every α at C, w = 7C, and the outer pair, 5 apart, is on the margin when 5w = 2.
# The outer pair's α has fallen to 0 when the inner pair alone gives that w: 2C = 2/5.
# The inner pair, 2 apart, is on the margin when 2·2C = 2.
check("breakpoints", path.breakpoints, [2 / 35, 1 / 5, 1 / 2])
check("α past the last breakpoint (the hard margin)", path.at(5).alpha, [0, 1 / 2, 1 / 2, 0])
show(path.plot())
