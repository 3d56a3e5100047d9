"""How well do Gaussian basis functions fit height against age, and does the route matter?"""

import numpy as np

import convexsvm as cs


def sample(span):
    random = np.random.RandomState(1)
    age = 5 + span * random.rand(16)
    return age, 170 - 108 * np.exp(-0.2 * age) + 4 * random.randn(16)


def gaussians(count):
    return cs.GaussianBasis.evenly_spaced(5, 30, count)


problem = cs.LeastSquares(*sample(25), basis=gaussians(4))
print(problem.primal(), problem.solve(), sep="\n\n", end="\n\n")

print("ages     basis         CVXPY    analytic")
for span, count, expected in (
    (25, 4, "3.97827"),
    (25, 0, "7.00087"),
    (24, 4, "3.94481"),
    (24, 0, "6.86451"),
    (24, 14, "2.008"),
):
    fit = cs.LeastSquares(*sample(span), basis=gaussians(count) if count else None).solve()
    name = f"{count} Gaussians" if count else "a line"
    print(f"5 to {5 + span}  {name:12}  {fit.rmse:.5f}  {fit.analytic.rmse:.5f}")
    for rmse in (fit.rmse, fit.analytic.rmse):
        assert f"{rmse:.{len(expected) - 2}f}" == expected

# Fourteen Gaussians are nearly dependent. Handed the design as it stands, a solver falls short.
raw = cs.LeastSquares(*sample(24), basis=gaussians(14)).primal().solve("OSQP", raw=True)
print(f"\nOSQP alone says {raw.provenance.status!r} at an RMSE of {raw.rmse:.3f}.")
print(f"The certificate says {raw.certificate.verdict!r}.")
