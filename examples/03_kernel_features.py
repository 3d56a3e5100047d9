"""A kernel is an inner product. Of which features?"""

from math import factorial

import numpy as np

import convexsvm as cs

half, one = cs.Polynomial(2, coef0=0.5), cs.Polynomial(2, coef0=1)
print(f"(ab + ½)² has the features {half.feature_names(['a'])}")
print(f"(ab + 1)² has the features {one.feature_names(['a'])}")

nine, fourteen = half.features([9, 14])
print(f"(9·14 + ½)² = {half(9, 14)} = {nine} · {fourteen}")
print(f"That is no distance. The distance is {half.distance(9, 14):.1f}.\n")
assert half(9, 14) == nine @ fourteen == 16002.25
assert np.isclose(half.distance(9, 14), np.linalg.norm(nine - fourteen))

for gamma in (1, 2):
    print(f"RBF between 2.5 and 4 at γ = {gamma}: {cs.RBF(gamma)(2.5, 4):.4f}")

kernel = cs.RBF(gamma=0.5)
print(f"\nAt γ = ½ it is {kernel(2.5, 4):.10f}, and its features begin")
print(kernel.feature_names(["a"], order=3))
by_hand = [np.exp(-(2.5**2) / 2) * 2.5**k / np.sqrt(factorial(k)) for k in range(4)]
assert np.allclose(kernel.features([2.5], order=3), by_hand)

print("order  inner product  error bound")
for order in (2, 5, 10, 20, 30):
    left, right = kernel.features([2.5, 4], order=order)
    bound = kernel.taylor(order).error_bound(2.5, 4)
    print(f"{order:5}  {left @ right:13.10f}  {bound:11.1e}")
    assert abs(left @ right - kernel(2.5, 4)) <= bound + 1e-15
