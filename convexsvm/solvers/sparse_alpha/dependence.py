"""Coordinates that show which points depend on which, and quick tests that none do."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg.lapack import dpotrf, dpstrf

from convexsvm.features.base import Features
from convexsvm.features.kernels.supplied import Precomputed
from convexsvm.features.tiles.duplicates import first_equal_rows
from convexsvm.numerics.arithmetic import ROUNDOFF
from convexsvm.numerics.arrays import (
    Floats,
    Indices,
    Matrix,
    column_maxima,
    dense,
    entries,
    is_mostly_empty,
    on_columns,
    used_columns,
    with_entries,
)
from convexsvm.numerics.limits import GRAM_ROWS
from convexsvm.numerics.machine.cores import all_cores

_CLEAR_PIVOT = 1e-10  # the squared distance of a unit vector from the span of others
_CLEAR_GAP = 1e3  # between the least pivot of K that is kept, and the rounding of K
_FEW_ENTRIES = 50_000  # which are quicker to work on in a dense array


class Coordinates(NamedTuple):
    """A combination of points is 0 if that of these rows is, and only then if `is_complete`."""

    matrix: Matrix
    is_complete: bool


def coordinates(space: Features, terms: Indices, most: int) -> Coordinates:
    """A row for each term. K is factored only if its first `most` points are dependent."""
    if space.is_explicit:
        matrix = space.matrix[terms]
        is_small = matrix.shape[0] * matrix.shape[1] <= _FEW_ENTRIES
        return Coordinates(dense(matrix) if is_small else matrix, True)
    firsts, sites = np.unique(repeats(space, terms), return_inverse=True)
    if space.kernel.separates_distinct_points:
        return Coordinates(one_hot(sites), True)
    factor = _gram_factor(space, terms[firsts[:most]])
    if factor is not None and factor.shape[1] == len(factor):
        return Coordinates(one_hot(sites), len(firsts) <= most)
    if factor is not None and len(firsts) > most:
        factor = _gram_factor(space, terms[firsts]) if len(firsts) <= GRAM_ROWS else None
    if factor is None:
        return Coordinates(one_hot(sites), False)
    return Coordinates(factor[sites], True)


def repeats(space: Features, terms: Indices) -> Indices:
    """For each of these terms, the position of the first among them that lies at the same point."""
    rows = terms % space.X.shape[0]
    if isinstance(space.kernel, Precomputed):  # where kᵢᵢ = kᵢⱼ = kⱼⱼ shows that two are one point
        return first_equal_rows(space.X[np.ix_(rows, np.unique(rows))])
    return first_equal_rows(space.X[rows])


def one_hot(places: Indices) -> sparse.csr_array:
    """Row j has a 1 in the column `places[j]`."""
    return sparse.csr_array((np.ones(len(places)), places, np.arange(len(places) + 1)))


def _gram_factor(space: Features, terms: Indices) -> Floats | None:
    """An L with LLᵀ = K and as many columns as K has rank. None if rounding hides that rank."""
    gram, error = space.block(terms)
    noise = 16 * np.sqrt(len(terms)) * (error + ROUNDOFF * gram.diagonal().max())
    packed, order, rank, _ = dpstrf(gram.T, tol=noise, lower=True, overwrite_a=True)
    if not rank or packed[rank - 1, rank - 1] ** 2 < _CLEAR_GAP * noise:
        return None
    return np.asarray(np.tril(packed[:, :rank])[np.argsort(order)])


def entangled(points: Matrix) -> tuple[Indices, Matrix]:
    """The points that may take part in a dependence, with each coordinate scaled to a size of 1.

    A point that is alone in having some coordinate takes part in none.
    """
    kept = np.arange(points.shape[0])
    if isinstance(points, np.ndarray):
        sizes = np.abs(points).max(axis=0, initial=0)
        return kept, points[:, sizes > 0] / sizes[sizes > 0]
    rows = sparse.csr_array(points, copy=True)
    rows.eliminate_zeros()
    if is_mostly_empty(rows):
        rows = on_columns(rows, used_columns(rows))
    while len(kept):
        is_private = np.bincount(rows.indices, minlength=rows.shape[1]) == 1
        others = np.flatnonzero(with_entries(rows, np.abs(rows.data)) @ is_private == 0)
        if len(others) == len(kept):
            break
        kept, rows = kept[others], rows[others]
    if not entries(rows).size:
        return kept, np.zeros((len(kept), 0))
    rows = sparse.csr_array(on_columns(rows, used_columns(rows)))
    return kept, with_entries(rows, rows.data / column_maxima(abs(rows))[rows.indices])


@all_cores()  # BLAS's own threads can take many times as long on a busy machine
def are_independent(points: Matrix) -> bool:
    """Whether the rows clearly are. If not, they are dependent or nearly so."""
    count, width = points.shape
    if count > width or not count:
        return not count
    if isinstance(points, np.ndarray) and width > 4 * count + 64:  # a few columns may show it
        some = points[:, :: width // (2 * count + 32)]
        if has_clear_pivots(some @ some.T):
            return True
    return has_clear_pivots(dense(points @ points.T))


def has_clear_pivots(gram: Floats) -> bool:
    factor, failure = dpotrf(gram)
    return not failure and bool((factor.diagonal() ** 2 > _CLEAR_PIVOT * gram.diagonal()).all())
