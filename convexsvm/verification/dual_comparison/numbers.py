"""Functions are compared by their values at the same few random points."""

import numpy as np
from scipy.spatial import KDTree

from convexsvm.numerics.arrays import Floats, Indices

POINTS = 16
SAME = 1e-7  # the relative difference that is put down to rounding, in a Gram matrix for one
NOTHING = 1e-9  # a solver's 0


def is_near(value: float, optimum: float, tol: float) -> bool:
    return bool(abs(value - optimum) <= (tol * abs(optimum) or NOTHING))


def random_points(size: int, count: int = POINTS) -> Floats:
    """A column for each point. They are the same in every call."""
    return np.random.default_rng(size).standard_normal((size, count))


def parallel_rows(rows: Floats, others: Floats) -> Indices:
    """For each row, one of the `others` that is a positive multiple of it, or else −1."""
    (units, usable), (targets, numbers) = _unit_rows(rows), _unit_rows(others)
    found = np.full(len(rows), -1, dtype=np.intp)
    if len(usable) and len(numbers):
        _, nearest = KDTree(targets).query(units, distance_upper_bound=SAME)
        found[usable] = np.append(numbers, -1)[nearest]
    return found


def _unit_rows(rows: Floats) -> tuple[Floats, Indices]:
    lengths = np.linalg.norm(rows, axis=1)
    usable = np.flatnonzero(np.isfinite(lengths) & (lengths > 0))
    return rows[usable] / lengths[usable, None], usable
