"""Seeded problems that are badly scaled or degenerate, and a rigorous judge of `solve()`."""

from typing import Literal

import numpy as np

from convexsvm.errors import NotCertifiedError, NotSeparableError
from convexsvm.features.kernels.base import Kernel
from convexsvm.features.kernels.dot_product import Linear, Polynomial
from convexsvm.features.kernels.radial import RBF, Laplacian
from convexsvm.formulations.soft_margin import SoftMargin
from convexsvm.numerics.arrays import Floats, dense, largest
from convexsvm.numerics.rationals import fractions

Outcome = Literal["right", "refused", "wrong"]

OBJECTIVE_TOL, DECISION_TOL = 1e-7, 1e-4


def hard_problem(seed: int) -> SoftMargin:
    """A random soft margin on some 4 to 60 points, with a few of the troubles of real data.

    Features are scaled by 1e-8 to 1e8, together or each on its own, and offset by up to 1e9. Rows
    are repeated, with the same label or the other. Margins are as thin as 1e-8, C runs from 1e-8
    to 1e10 or is infinite, and polynomials go up to degree 8 on whatever scale the data have.

    Parameters
    ----------
    seed : int
        The same seed gives the same problem.

    Returns
    -------
    SoftMargin

    Examples
    --------
    >>> problem = cs.testing.hard_problem(0)
    >>> type(problem).__name__, problem.X.shape
    ('SoftMargin', (57, 4))
    """
    random = np.random.default_rng(seed)

    def sometimes(chance: float) -> bool:
        return bool(random.random() < chance)

    def power_of_ten(low: float, high: float, count: int | None = None) -> Floats:
        return np.asarray(10.0 ** random.uniform(low, high, count))

    n, width = int(random.integers(4, 61)), int(random.integers(1, 7))
    y = np.append([1, -1], np.where(random.random(n - 2) < random.beta(2, 2), 1, -1))
    X = random.normal(size=(n, width)) + y[:, None] * random.choice([0, 0.5, 2, 4])
    if sometimes(0.2):  # ties and collinear points
        X = np.round(X)
    if sometimes(0.15):  # a thin margin
        distances = np.where(random.random(n) < 0.7, np.abs(X[:, 0]), 0)
        X[:, 0] = y * (distances + power_of_ten(-8, -2))
    for flip in (1, -1):
        if sometimes(0.2):
            copied = random.integers(n, size=1 + n // (4 if flip == 1 else 12))
            X, y = np.vstack([X, X[copied]]), np.append(y, flip * y[copied])
    if sometimes(0.3):
        X = X * power_of_ten(-8, 8)
    elif sometimes(0.4):
        X = X * power_of_ten(-8, 8, width)
    if sometimes(0.3):
        offsets = power_of_ten(1, 9, width)
        X = X + np.where(random.random(width) < 0.6, offsets, 0)

    gamma = float(power_of_ten(-6, 2)) / (X.var(axis=0).sum() or 1.0)
    kernels: list[Kernel] = [Linear(), RBF(gamma), Laplacian(gamma**0.5)]
    kernels.append(Polynomial(int(random.integers(2, 9)), coef0=1.0 if sometimes(0.8) else 0.0))
    weights = np.append([1, 1], random.choice([0, 0.1, 1, 30], len(y) - 2))
    return SoftMargin(
        X,
        y,
        np.inf if sometimes(0.2) else float(power_of_ten(-8, 10)),
        kernel=kernels[random.choice(4, p=[0.35, 0.25, 0.05, 0.35])],
        sample_weight=weights if sometimes(0.2) else None,
        intercept=sometimes(0.9),
    )


def judge_solve(problem: SoftMargin, solver: str = "auto") -> Outcome:
    """Solve, and check the answer with a certificate that is computed in high precision.

    It is right if that certificate calls it optimal, the objective is within 1e-7 of both bounds,
    and the predictor is within 1e-4 of the decision values that were judged. "Not separable" is
    right if exact arithmetic says so too.

    Parameters
    ----------
    problem : SoftMargin
        Such as `hard_problem` gives.
    solver : str, default="auto"
        As in `Problem.solve`.

    Returns
    -------
    {"right", "refused", "wrong"}
        "refused" means that the solve raised `NotCertifiedError`.

    Examples
    --------
    >>> cs.testing.judge_solve(cs.SoftMargin([0, 1e-6, 3e-6], [0, 0, 1], C=1e9))
    'right'
    """
    try:
        solution = problem.solve(solver)
    except NotCertifiedError:
        return "refused"
    except NotSeparableError as error:
        return "right" if _hulls_meet(problem, error.weights) else "wrong"

    proof = problem.verify(**solution.unrounded, tol=OBJECTIVE_TOL, rigorous=True)
    bounds, claimed = np.array([proof.lower, proof.upper]), solution.certificate
    misses = solution.decision_function(problem.X) - proof.decision_values
    right = (
        proof.optimal
        and largest(bounds - solution.objective) <= OBJECTIVE_TOL * solution.objective
        and claimed.lower <= proof.upper
        and proof.lower <= claimed.upper
        and largest(misses / np.maximum(np.abs(proof.decision_values), 1)) <= DECISION_TOL
    )
    return "right" if right else "wrong"


def _hulls_meet(problem: SoftMargin, weights: Floats) -> bool:
    """Whether the classes are really not separable, as these `weights` of an error claim."""
    X, rows = dense(problem.X), np.flatnonzero(weights)
    if problem.kernel.separates_distinct_points:
        return bool(np.ptp(X[rows], axis=0).max() == 0 and np.ptp(problem.y[rows]))
    try:
        problem.replace(X=fractions(X)).solve_exact()
    except NotSeparableError:
        return True
    return False
