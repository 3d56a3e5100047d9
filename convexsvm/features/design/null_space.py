"""The exact dependences among the columns of a design A: the vectors v with Av = 0.

They are common: an empty column, a column that is repeated, or the indicators of a category, which
add up to the intercept. The Gram matrix suggests them, and an exact rank confirms them.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular
from scipy.linalg.lapack import dpstrf

from convexsvm.features.design.exact_rank import exact_rank, with_constant
from convexsvm.numerics.arrays import Floats, Indices

INVOLVED = 1e-8  # a smaller share of a column in a combination is taken for 0

_LEAST_PIVOT = 1e-10  # the squared distance of a unit column from those before it
_MOST_DISPARITY = 1e3  # of the lengths. Beyond it the shortest w would lose digits.


class NullSpace(NamedTuple):
    """The `kept` columns span the rest. The columns of `vectors` are the v, of shape (p, m).

    A column of zeros is not kept, and needs no vector.
    """

    kept: Indices
    vectors: Floats

    def shortest(self, w: Floats) -> Floats:
        """Each column of w less its part in the null space, which does not change the fit."""
        rows = np.flatnonzero(self.vectors.any(axis=1))
        basis, result = np.linalg.qr(self.vectors[rows])[0], w.copy()
        result[rows] -= basis @ (basis.T @ w[rows])
        return result


def exact_null_space(
    matrix: Floats, weights: Floats, gram: Floats, lengths: Floats, *, intercept: bool
) -> NullSpace | None:
    """None unless some columns look dependent, and all of those are exactly so.

    `gram` is the weighted Gram matrix of the columns, centred if there is an intercept. Its
    rounding is relative to their `lengths`.
    """
    is_empty = lengths == 0
    if is_empty.all() or np.compress(is_empty, matrix, axis=1).any():
        return None
    used = np.flatnonzero(~is_empty)
    unit_gram = gram[np.ix_(used, used)] / lengths[used] / lengths[used, None]
    triangle, pivots, rank, _ = dpstrf(unit_gram, tol=_LEAST_PIVOT)
    if rank in (0, len(gram)):
        return None
    order = used[pivots - 1]
    kept, dependent = order[:rank], order[rank:]
    vectors = np.zeros((len(gram), len(dependent)))
    if len(dependent):
        shares = solve_triangular(triangle[:rank, :rank], triangle[:rank, rank:])
        sources = kept[(np.abs(shares) > INVOLVED).any(axis=1)]
        involved = np.append(sources, dependent)
        if lengths[involved].max() > _MOST_DISPARITY * lengths[involved].min():
            return None
        part = np.take(matrix, involved, axis=1)
        if exact_rank(with_constant(part, intercept)) != len(sources) + (1 if intercept else 0):
            return None
        block = gram[np.ix_(sources, involved)]
        vectors[involved] = _null_vectors(part, weights, block, intercept=intercept)
    return NullSpace(np.sort(kept), vectors)


def _null_vectors(part: Floats, weights: Floats, block: Floats, *, intercept: bool) -> Floats:
    """[−S; I], where the first columns of `part` times S are the others.

    `block` has the Gram matrix's rows for those first columns.
    """
    count = len(block)
    factor = cho_factor(block[:, :count])
    vectors = np.vstack([-cho_solve(factor, block[:, count:]), np.eye(part.shape[1] - count)])
    # The normal equations square the condition number. One step of refinement undoes that.
    remainders = part @ vectors
    if intercept:
        remainders -= weights @ remainders / weights.sum()
    vectors[:count] -= cho_solve(factor, part[:, :count].T @ (weights[:, None] * remainders))
    return vectors
