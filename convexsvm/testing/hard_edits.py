"""Seeded edits that change nothing, on the hard problems, and a judge of their solves."""

from collections.abc import Callable
from contextlib import suppress

import cvxpy as cp
import numpy as np

from convexsvm.errors import FloatRangeError, NotCertifiedError, NotSeparableError
from convexsvm.features.kernels.dot_product import Polynomial
from convexsvm.model.edits.edit import Variables
from convexsvm.model.program import Program
from convexsvm.model.solutions.stated import EditedSolution
from convexsvm.numerics.arrays import dense, largest
from convexsvm.testing.hard_inputs import DECISION_TOL, OBJECTIVE_TOL, Outcome, hard_problem

_WIDE = 30  # columns, on which a polynomial of degree 4 has too many features to form


def hard_edit(seed: int) -> Program[EditedSolution]:
    """The primal or a dual of `hard_problem(seed)`, with an edit that leaves its optimum alone.

    The edit is a term that is 0 on every feasible point, or a bound that is far from tight on the
    decision values, on ‖w‖ or on α. Half of the polynomial kernels get more columns and an outlier,
    so that they go through a Gram matrix whose entries span many digits.

    Parameters
    ----------
    seed : int
        The same seed gives the same program.

    Returns
    -------
    Program

    Examples
    --------
    >>> len(cs.testing.hard_edit(0).edits)
    1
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
    # With an intercept the dual has the constraint Σ αᵢyᵢ = 0.
    coefficients = problem.y if problem.intercept else np.zeros(problem.n_samples)
    return program.plus(lambda v: coefficients @ v["alpha"])


def judge_edit(program: Program[EditedSolution]) -> Outcome:
    """Solve a program whose edits change nothing, and compare it with the unedited problem.

    It is right if its objective is within 1e-7 of the certified one, and its decision values within
    1e-4 for some optimal b. An error is right only where the unedited problem has no optimum.

    Parameters
    ----------
    program : Program
        A statement of a soft margin, such as `hard_edit` gives.

    Returns
    -------
    {"right", "refused", "wrong"}
        "refused" means that the solve raised an error in place of an uncertified answer.

    Examples
    --------
    >>> primal = cs.SoftMargin([0, 1, 3], [0, 0, 1]).primal()
    >>> cs.testing.judge_edit(primal.subject_to(lambda v: v["w"] <= 100))
    'right'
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
