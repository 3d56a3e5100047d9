"""Which answers to a textbook exercise are right, and what went wrong in the others?

w and b are unique, but α need not be. Fractions settle it without any rounding.
"""

from course import check, show

import convexsvm as cs

X, y = [[1, 1], [2, 2], [2, 0], [0, 0], [1, 0], [0, 1]], [1, 1, 1, -1, -1, -1]
problem = cs.HardMargin(X, y)
exact = problem.solve_exact()
print(exact, end="\n\n")
check("w and b, for the line x₁ + x₂ = 3/2", [*exact.w, exact.b], [2, 2, -3], tol=0)

answers = {
    "a vertex": exact.alpha,
    "between the vertices": exact.alpha_ranges.sum(axis=1) / 2,
    "y times alpha": exact.alpha * y,
    "half of alpha": exact.alpha / 2,
}
for name, alpha in answers.items():
    result = problem.verify(alpha, rigorous=True)
    print(f"\n{name}: {', '.join(map(str, alpha))} is {result.verdict}.")
    for slip in result.slips:
        print(f"  {slip.message}")
    check("the mark, 1 or 0", result.optimal, exact.accepts(alpha), tol=0)
show(exact.plot())
