"""A drug works only at middling doses. No threshold separates those from the rest. What does?

A line, once each dose x is lifted to the point (x, x²).
"""

import numpy as np
from course import check, panels, show

import convexsvm as cs

dose = np.array([1.0, 2, 3, 5, 8, 9, 10, 12, 16, 17, 19])
cured = (dose > 7) & (dose < 13)

try:
    cs.HardMargin(dose, cured).solve()
except cs.NotSeparableError as error:
    print(error, end="\n\n")
else:
    raise SystemExit("A threshold was found where none exists.")

lifted = cs.HardMargin(dose, cured, kernel=cs.PolynomialBasis(2)).solve()
print(lifted, end="\n\n")

# The doses 5, 8 and 16 are on the margin, and three values fix a parabola.
square, linear, constant = np.polyfit([5, 8, 16], [-1, 1, -1], 2)
check("w and b", [*lifted.w, lifted.b], [linear, square, constant])

left, right = panels(2)
cs.plots.lift(lifted, ax=left)
show(lifted.plot(ax=right))
