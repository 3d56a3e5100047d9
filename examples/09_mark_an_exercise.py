"""Which answers to a textbook exercise are right, and what went wrong in the others?"""

import convexsvm as cs

X, y = [[1, 1], [2, 2], [2, 0], [0, 0], [1, 0], [0, 1]], [1, 1, 1, -1, -1, -1]
problem = cs.HardMargin(X, y)
exact = problem.solve_exact()
print(exact)

answers = {
    "a vertex": list(exact.alpha),
    "between the vertices": list(exact.alpha_ranges.sum(axis=1) / 2),
    "y times alpha": list(exact.alpha * y),
    "half of alpha": list(exact.alpha / 2),
}
for name, alpha in answers.items():
    result = problem.verify(alpha, rigorous=True)
    print(f"\n{name}: {', '.join(map(str, alpha))} is {result.verdict}.")
    for slip in result.slips:
        print(f"  {slip.message}")
    assert result.optimal == exact.accepts(alpha)
