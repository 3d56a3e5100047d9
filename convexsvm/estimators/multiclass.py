"""From several classes to problems of two, and their support vectors as `SVC` has them."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from convexsvm.arrays import Floats, Indices


class Contest(NamedTuple):
    """On these rows, one class against another or, if `negative` is None, against the rest."""

    rows: Indices
    negative: int | None
    positive: int


def contests(positions: Indices, count: int, *, by_pairs: bool) -> list[Contest]:
    """`positions` holds each row's class, from 0 to `count` − 1, or −1 for a row to leave out."""
    if by_pairs or count == 2:
        return [
            Contest(np.flatnonzero((positions == i) | (positions == j)), i, j)
            for i, j in combinations(range(count), 2)
        ]
    rows = np.flatnonzero(positions >= 0)
    return [Contest(rows, None, positive) for positive in range(count)]


def layout(
    held: Sequence[Contest], solutions: Sequence[Any], positions: Indices, *, by_pairs: bool
) -> tuple[Indices, Floats]:
    """The rows that are any SVM's support vectors, class by class, and their coefficients.

    Those have a row for each SVM or, `by_pairs`, LIBSVM's layout: see `PairwiseModel`.
    """
    supports = [each.rows[solution.support] for each, solution in zip(held, solutions, strict=True)]
    rows = supports[0] if len(held) == 1 else np.unique(np.concatenate(supports))
    rows = rows[np.argsort(positions[rows], stable=True)]
    columns = np.empty(len(positions), np.intp)
    columns[rows] = np.arange(len(rows))
    coefficients = np.zeros((positions.max() if by_pairs else len(held), len(rows)))
    for k, (contest, support, solution) in enumerate(zip(held, supports, solutions, strict=True)):
        if by_pairs:
            lines = np.where(solution.dual_coef < 0, contest.positive - 1, contest.negative or 0)
            coefficients[lines, columns[support]] = -solution.dual_coef
        else:
            coefficients[k, columns[support]] = solution.dual_coef
    return rows, coefficients
