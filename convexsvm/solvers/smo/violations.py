"""By how much each term violates its KKT condition, compiled. `KKTState` defines the results."""

import numpy as np

from convexsvm.numerics.arrays import Floats, Indices
from convexsvm.numerics.machine.jit import compiled
from convexsvm.numerics.machine.scalars import larger, smaller


@compiled
def measure_violations(
    lo: Floats,
    hi: Floats,
    starts: Indices,
    beta: Floats,
    gradient: Floats,
    violations: Floats,
    reduced_gradient: Floats,
) -> float:
    """Fill in the last two arrays, and return the largest violation.

    A group's intercept lies midway between the gradients of its maximal violating pair.
    """
    worst, has_groups = 0.0, len(starts) > 1
    for group in range(larger(len(starts) - 1, 1)):
        first, last, intercept = np.uint64(0), np.uint64(len(beta)), 0.0
        if has_groups:
            first, last = np.uint64(starts[group]), np.uint64(starts[group + 1])
            highest, lowest = -np.inf, np.inf
            for j in range(first, last):
                highest = larger(highest, gradient[j] if beta[j] < hi[j] else -np.inf)
                lowest = smaller(lowest, gradient[j] if beta[j] > lo[j] else np.inf)
            if highest > -np.inf and lowest < np.inf:
                intercept, worst = (highest + lowest) / 2, larger(worst, highest - lowest)
            elif highest > -np.inf or lowest < np.inf:
                intercept = highest if highest > -np.inf else lowest
        for j in range(first, last):
            reduced_gradient[j] = slope = gradient[j] - intercept
            to_rise = slope if beta[j] < hi[j] else -np.inf
            violations[j] = larger(to_rise, -slope if beta[j] > lo[j] else -np.inf)
        if not has_groups:
            for j in range(first, last):
                worst = larger(worst, violations[j])
    return worst
