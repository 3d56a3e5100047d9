"""Do the primal, the dual and the solution by hand agree? XOR with the quadratic kernel."""

import convexsvm as cs

X, y = [[-1, -1], [-1, 1], [1, -1], [1, 1]], [-1, 1, 1, -1]
problem = cs.HardMargin(X, y, kernel=cs.Polynomial(2))

for program in (problem.primal(), problem.dual()):
    solution = program.solve()
    check = cs.analytic.xor().check(solution)
    print(program, f"α = {solution.alpha}", check, sep="\n", end="\n\n")
    assert check

print(solution.certificate)
for check in (
    cs.analytic.check_alpha_sum(solution),
    cs.analytic.check_hull_distance(solution, X, y),
):
    print(check)
    assert check

# A solver that is stopped early still returns numbers. The certificate is not taken in.
early = problem.dual().solve("CLARABEL", raw=True, max_iter=1)
print(f"\nAfter one iteration:\n{early.certificate}")
assert not early.certificate.optimal
