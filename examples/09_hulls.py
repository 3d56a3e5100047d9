"""What does the dual mean, in a picture?

α picks a point in each class's convex hull, and the two are as near as they can be. An upper bound
μ on α shrinks each hull toward its mean, so that hulls that overlap can come apart.
"""

from course import check, panels, show, two_clouds

import convexsvm as cs

X, y = two_clouds(24, apart=2)
hard = cs.HardMargin(X, y)
nearest = cs.NearestHulls(X, y)
print(nearest.dual(), end="\n\n")
check("margin, as half the distance", hard.solve().margin, nearest.solve().distance / 2)

X, y = two_clouds(40, apart=1)
# At the least μ, which is 1 over the size of a class, each hull is its class's mean.
means = cs.NearestHulls(X, y, mu=1 / 20).solve()
check("the smallest hulls", means.points.ravel(), [*X[y < 0].mean(axis=0), *X[y > 0].mean(axis=0)])

axes = panels(3)
cs.plots.hulls(hard, ax=axes[0])
cs.plots.hulls(cs.HardMargin(X, y), ax=axes[1])
show(cs.plots.hulls(cs.NearestHulls(X, y, mu=0.09), ax=axes[2]))
