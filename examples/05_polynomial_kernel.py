"""A kernel is an inner product. Of which features?

The kernel (ab + ½)² has the features (a, a², ½): those of the last lesson, and a constant. In the
plane, a kernel of degree 2 separates the XOR (exclusive or) pattern, which no line can.
"""

from course import check, show

import convexsvm as cs

kernel = cs.Polynomial(2, coef0=0.5)
nine, fourteen = kernel.features([9, 14])
print(f"(ab + ½)² has the features {kernel.feature_names(['a'])}.")
check("φ(9)·φ(14)", nine @ fourteen, (9 * 14 + 0.5) ** 2)
check("their distance in feature space", kernel.distance(9, 14), (5**2 + 115**2) ** 0.5)

X, y = [[-1, -1], [-1, 1], [1, -1], [1, 1]], [-1, 1, 1, -1]
xor = cs.HardMargin(X, y, kernel=cs.Polynomial(2)).solve()
print(f"\n(x·z + 1)² has the features {xor.feature_names}, and XOR needs one of them.\n{xor}\n")
check("α", xor.alpha, cs.analytic.xor().alpha)
check("f(2, 3), which is −x₁x₂", xor.decision_function([[2, 3]]), -6)
show(xor.plot())
