"""Whether columns that look dependent in float64 may be taken to be so.

Each such column is a combination of the others, plus a tiny difference d. Taking d for 0 is right
if it is 0. It is also right if d is rounding, as in 3x beside x: it is no larger than the rounding
of the columns that have any, and it explains no more of the targets than chance would.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import qr, solve_triangular, svdvals
from scipy.special import betainc

from convexsvm.features.design.exact_rank import exact_rank, with_constant
from convexsvm.features.design.factorisation import column_lengths, factorisation_noise
from convexsvm.features.design.null_space import INVOLVED
from convexsvm.features.design.rounding import equilibrating_scales, typical_size, whole_columns
from convexsvm.numerics.arithmetic import ROUNDOFF
from convexsvm.numerics.arrays import Floats, Indices, largest, length, row_marks

_RESOLUTION = ROUNDOFF / 2**13  # of `_difference`, relative to its terms
_CHANCE = 1e-6  # that rounding errors are taken for data
_BIAS = ROUNDOFF / 8  # subtracting a constant rounds all numbers of one size the same way
_LEAST_FREEDOM = 5  # with less, errors of a few whole units are often parallel to the residual


class _Combinations(NamedTuple):
    """Column `dependent[k]` is columns `kept` times `shares[:, k]`, plus `differences[:, k]`."""

    kept: Indices
    dependent: Indices
    shares: Floats
    differences: Floats


@dataclass(frozen=True, eq=False)
class Dependence:
    """The claim that the `features` have this `rank`, which counts any intercept.

    The arrays hold the rows whose weight is not 0. `shifted` is the features less an exact origin.
    If they `are_rounded`, the true features are nearer to `features` + `remainders`.
    """

    features: Floats
    shifted: Floats
    remainders: Floats | None
    weights: Floats
    intercept: bool
    are_rounded: bool
    rank: int

    def is_exact(self) -> bool:
        """The rank of rounded features says nothing of the true ones."""
        if self.are_rounded:
            return False
        return exact_rank(with_constant(self.shifted, self.intercept)) == self.rank

    def is_rounding(self, residual: Floats, rounding: Floats) -> bool:
        """`residual` is that of the fit at this rank, and `rounding` bounds its rows' rounding."""
        if self._plain_rank() > self.rank:
            return False
        matrix = with_constant(self.shifted, self.intercept)
        rows, columns = equilibrating_scales(matrix)
        scales = rows[:, None] * columns
        lost = 0 * self.features if self.remainders is None else self.remainders
        lost = with_constant(lost, self.intercept, 0)
        found = _combinations(matrix / scales, lost / scales, self.rank)
        if found is None:
            return False
        kept, dependent, shares, differences = found

        terms = 1 + np.abs(shares).max(axis=0)
        is_seen = np.abs(differences).max(axis=0) > _RESOLUTION * terms
        if not (self.are_rounded or is_seen.all()):  # what is too small to measure must be 0
            others = np.append(kept, dependent[~is_seen])
            if exact_rank(matrix[:, others]) > self.rank:
                return False

        rounded_at = np.abs(self.features) * ~whole_columns(self.features)
        rounded_at = with_constant(rounded_at, self.intercept, 0) / scales
        noise, harmless = 2 * factorisation_noise(*matrix.shape), self._length(rounding)
        for k in np.flatnonzero(is_seen):
            is_used = np.abs(shares[:, k]) > INVOLVED
            involved = np.append(kept[is_used], dependent[k])
            sizes = rounded_at[:, involved] @ np.abs(np.append(shares[is_used, k], 1))
            if length(differences[:, k]) > noise * length(sizes):
                return False
            difference, values = rows * differences[:, k], matrix[:, involved] / columns[involved]
            explained = abs(self.weights @ (difference * residual)) / self._length(difference)
            if explained > harmless:
                chance = self._chance(difference, rows * sizes, values, residual)
                if chance * np.count_nonzero(is_seen) < _CHANCE:
                    return False
        return True

    def _chance(self, difference: Floats, sizes: Floats, values: Floats, residual: Floats) -> float:
        """The F test: how often would errors in proportion to `sizes` follow the residual so well?

        Rows with the same `values` are rounded alike, and so count as one.
        """
        _, groups, counts = np.unique(row_marks(values), return_inverse=True, return_counts=True)
        freedom = min(len(counts) - values.shape[1], len(residual) - self.rank)
        if freedom < _LEAST_FREEDOM:
            return 1.0
        sizes = np.maximum(sizes, typical_size(sizes))
        # A mean that was subtracted leaves its own rounding in every row.
        difference = difference - np.average(difference, weights=self.weights)
        errors = np.bincount(groups, difference / sizes) / counts
        residual_sums = np.bincount(groups, sizes * self.weights * residual).astype(float)
        if abs(errors @ residual_sums) <= _BIAS * np.sqrt(len(errors)) * length(residual_sums):
            return 1.0
        # A row counts by its weight, unless a few heavy ones would then be all that counts.
        totals = np.bincount(groups, self.weights) / counts
        roots = np.sqrt(np.minimum(totals, np.quantile(totals, 0.75)))
        errors, residual_sums = errors * roots, residual_sums / roots
        cosine = (errors / length(errors)) @ (residual_sums / length(residual_sums))
        return float(betainc((freedom - 1) / 2, 0.5, max(1 - cosine**2, 0.0)))

    def _plain_rank(self) -> int:
        """A rank that no rounding explains. Weights, or a column's offset, may have hidden it."""
        rows = self.shifted - self.shifted[0] if self.intercept else self.shifted
        rows = rows[:, rows.any(axis=0)]
        rows = rows / np.abs(rows).max(axis=0)
        rank = int(np.sum(svdvals(rows / column_lengths(rows)) > 1e-6)) if rows.size else 0
        return rank + 1 if self.intercept else rank

    def _length(self, vector: Floats) -> float:
        return length(np.sqrt(self.weights) * vector)


def _combinations(matrix: Floats, remainders: Floats, rank: int) -> _Combinations | None:
    """For `matrix` + `remainders`, whose entries are below 1. None if the floats overflow."""
    if not np.isfinite(largest(matrix)):
        return None
    basis, triangle, order = qr(matrix, mode="economic", pivoting=True)
    if not abs(triangle[rank - 1, rank - 1]) > ROUNDOFF:
        return None
    basis, kept, dependent = basis[:, :rank], order[:rank], order[rank:]
    shares = solve_triangular(triangle[:rank, :rank], triangle[:rank, rank:])
    differences = _difference(matrix[:, dependent], matrix[:, kept], shares)
    differences += remainders[:, dependent] - remainders[:, kept] @ shares
    # The error in the shares adds a part within the range of the kept columns.
    return _Combinations(kept, dependent, shares, differences - basis @ (basis.T @ differences))


def _difference(target: Floats, left: Floats, right: Floats) -> Floats:
    """target − left @ right, to some 70 bits of its terms, for entries of `left` below 1.

    The factors are cut into heads, so short that BLAS multiplies them exactly, and tails.
    """
    grid = 2.0 ** -((53 - len(right).bit_length()) // 2)
    right_grid = np.ldexp(grid, np.frexp(np.abs(right).max(axis=0, initial=1.0))[1])
    left_head, right_head = np.round(left / grid) * grid, np.round(right / right_grid) * right_grid
    tails = left_head @ (right - right_head) + (left - left_head) @ right
    return np.asarray((target - left_head @ right_head) - tails)
