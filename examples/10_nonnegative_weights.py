"""Add w ≥ 0 to the soft margin. The textbook formula w = Σ αᵢyᵢxᵢ does not hold there."""

import numpy as np

import convexsvm as cs

random = np.random.default_rng(0)
y = np.repeat([-1.0, 1.0], 100)
X = random.normal(size=(200, 3)) + np.outer(y, [1.5, 1.0, -2.0])

program = cs.SoftMargin(X, y).primal().subject_to(lambda v: {"positive": v["w"] >= 0})
solution = program.solve()
print(program, solution, sep="\n\n")

# Stationarity now reads w = Σ αᵢyᵢxᵢ + the multipliers of w ≥ 0.
textbook = (solution.multipliers["margin"] * y) @ X
assert np.allclose(textbook + solution.multipliers["positive"], solution.w)
print(f"\nΣ αᵢyᵢxᵢ = {textbook.round(3)}, but w = {solution.w.round(3)}")

print(cs.cross_validate(program, C=[0.01, 0.1, 1]))  # the edit goes along to every fold
