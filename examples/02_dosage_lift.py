"""A drug works only at middling doses. No threshold separates those from the rest. What does?"""

import numpy as np

import convexsvm as cs

dose = np.array([1.0, 2, 3, 5, 8, 9, 10, 12, 16, 17, 19])
cured = (dose > 7) & (dose < 13)

try:
    cs.HardMargin(dose, cured).solve()
except cs.NotSeparableError as error:
    print(f"{error}\nBoth averages are the dose {error.point[0]:g}.\n")
else:
    raise AssertionError("A threshold was found where none exists.")

lifted = cs.HardMargin(np.column_stack([dose, dose**2]), cured).solve()
print(f"Lifted to (x, x²): f = {lifted.w[0]:.4f} x {lifted.w[1]:+.4f} x² {lifted.b:+.4f}")

# The kernel (ab + ½)² has the features (a, a², ½), so it makes the same lift.
quadratic = cs.HardMargin(dose, cured, kernel=cs.Polynomial(2, coef0=0.5)).solve()
print(f"Polynomial kernel: w = {quadratic.w.round(4)} on {quadratic.feature_names}")
assert np.allclose(quadratic.w[:2], lifted.w)

radial = cs.HardMargin(dose, cured, kernel=cs.RBF(gamma=0.1)).solve()
for name, solution in (("polynomial", quadratic), ("RBF", radial)):
    print(f"The {name} kernel says of 4, 11 and 18 mg: {solution.predict([4, 11, 18])}")
    assert (solution.predict(dose) == cured).all()
