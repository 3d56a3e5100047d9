"""Seeded edits that change nothing, on the hard problems, and a judge of their solves."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import cvxpy as cp
import numpy as np

from convexsvm.errors import FloatRangeError, NotCertifiedError, NotSeparableError
from convexsvm.features.kernels.dot_product import Polynomial
from convexsvm.model.edits.edit import Variables
from convexsvm.model.program import Program
from convexsvm.numerics.arrays import dense, largest
from convexsvm.testing.hard_inputs import DECISION_TOL, OBJECTIVE_TOL, Outcome, hard_problem

_WIDE = 30  # columns, on which a polynomial of degree 4 has too many features to form


def hard_edit(seed: int) -> Program[Any]:
    """The primal or a dual of `hard_problem(seed)`, with an edit that leaves its optimum alone.

    The edit is a term that is 0 on every feasible point, or a bound that is far from tight on the
    decision values, on ‖w‖ or on α. Half of the polynomial kernels get more columns and an outlier,
    so that they go through a Gram matrix whose entries span many digits.
    """
    problem, random = hard_problem(seed), np.random.default_rng([seed, 1])
    if isinstance(problem.kernel, Polynomial) and random.random() < 0.5:
        X = np.hstack([dense(problem.X), random.normal(size=(problem.n_samples, _WIDE))])
        X[0, -1] = 10 ** random.uniform(0, 4)
        problem = problem.replace(X=X)
    is_primal = random.random() < 0.6
    program = problem.primal() if is_primal else problem.dual(factored=random.random() < 0.5)

    bounds: list[Callable[[Variables], cp.Constraint]] = []
    with suppress(NotCertifiedError, NotSeparableError):
        found = problem.solve()
        most_f = 10 * largest(found.decision_values - found.b) + 1
        longest, most_alpha = 10 * np.sqrt(2 * found.objective), 10 * largest(found.alpha)
        bounds = [lambda v: v["alpha"] <= most_alpha]
        if is_primal:
            bounds = [
                lambda v: cp.abs(v.problem.features @ v["w"]) <= most_f,
                lambda v: cp.norm(v["w"]) <= longest,
            ]
    if bounds and random.random() < 0.7:
        return program.subject_to(bounds[random.integers(len(bounds))])
    if is_primal:
        return program.plus(lambda v: 0 * cp.sum_squares(v["w"]))
    return program.plus(lambda v: int(problem.intercept) * problem.y @ v["alpha"])


def judge_edit(program: Program[Any]) -> Outcome:
    """Solve a program whose edits change nothing, and hold it against the unedited problem.

    It is right if its objective is within 1e-7 of the certified one, and its decision values within
    1e-4 for some optimal b. An error is right only where the unedited problem has no optimum.
    """
    try:
        solution = program.solve()
    except (NotCertifiedError, FloatRangeError):
        return "refused"
    except NotSeparableError:
        solution = None
    try:
        expected = program.problem.solve()
    except NotSeparableError:
        return "right" if solution is None else "wrong"
    if solution is None:
        return "wrong"

    sizes = np.maximum(np.abs(expected.decision_values), 1)
    misses = solution.decision_function(program.problem.X) - expected.decision_values
    misses -= np.clip(misses[np.argmin(sizes)], *np.subtract(expected.b_interval, expected.b))
    has_objective = (
        abs(solution.objective - expected.objective) <= OBJECTIVE_TOL * expected.objective
    )
    return "right" if has_objective and largest(misses / sizes) <= DECISION_TOL else "wrong"
