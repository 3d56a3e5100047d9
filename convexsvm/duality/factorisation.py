"""An orthonormal basis for the range of [√s(Φ − φ̄); √λ I], and the map from it to w."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import qr, solve_triangular, svd, svdvals

from convexsvm.arithmetic import ROUNDOFF
from convexsvm.arrays import Floats, Mask, graded_qr, length, row_blocks
from convexsvm.duality.exact_rank import exact_rank
from convexsvm.limits import LARGEST_VALUE

WELL_CONDITIONED = 30.0

_CLEAR_OF_ROUNDING = 1e-11
_LARGE = 100_000  # entries, below which QR is quick enough
_CACHE_BLOCK = 65_536


class Factorisation(NamedTuple):
    """The stacked matrix times `to_w` is the `basis`, which is None if it was not formed.

    A wide ridge problem is factored within the `span` of its rows. `missing` is the rank that the
    columns lack. Rounding has turned the range away from the true one by about `angle`.
    `lengths` are those of the weighted columns before φ̄ is taken off, where they were measured.
    """

    basis: Floats | None
    to_w: Floats
    span: Floats | None
    missing: int
    condition_number: float
    angle: float
    has_clear_rank: bool
    lengths: Floats | None = None


@dataclass(frozen=True, eq=False)
class DesignColumns:
    """`shifted` is the `features` less an exact `origin`, and `mean` is its weighted mean.

    `are_rounded` says that the features are themselves the rounding of the true ones, and
    `trusts_drop` that columns which look dependent may be taken to be so.
    """

    features: Floats
    shifted: Floats
    origin: Floats
    mean: Floats
    weights: Floats
    ridge: float
    intercept: bool
    are_rounded: bool
    trusts_drop: bool

    def factorise(self) -> Factorisation:
        rows, columns = self.features.shape
        is_tall = rows * columns > _LARGE and rows > 4 * columns
        return (self._by_cholesky() if is_tall else None) or self._by_qr()

    def _by_cholesky(self) -> Factorisation | None:
        """R from the Gram matrix, in one pass. That squares the condition number, so only a
        design whose condition number is small, as this finds out, is factored in this way.
        """
        rows, columns = self.shifted.shape
        gram, uniform = np.zeros((columns, columns)), (self.weights == 1).all()
        for block in row_blocks(rows, min(columns, 64), _CACHE_BLOCK):
            part = self.shifted[block] - self.mean
            if not uniform:
                part *= np.sqrt(self.weights[block, None])
            gram += part.T @ part
        root, squares = np.sqrt(self.weights.sum()), np.diag(gram).copy()
        lengths = np.hypot(np.sqrt(squares), root * self.mean)
        uncentred = np.hypot(np.sqrt(squares), root * (self.mean + self.origin))
        gram[np.diag_indices(columns)] += self.ridge
        rounded_at = np.hypot(uncentred if self.are_rounded else lengths, np.sqrt(self.ridge))
        if not (rounded_at > 1 / LARGEST_VALUE).all():
            return None
        try:
            triangle = np.linalg.cholesky(gram / np.outer(rounded_at, rounded_at), upper=True)
        except np.linalg.LinAlgError:
            return None
        scales = np.sqrt(np.diag(gram)) if self.ridge else uncentred
        singular = svdvals(triangle * (rounded_at / scales))
        least = svdvals(triangle)[-1]
        if least < 1 / WELL_CONDITIONED or singular[-1] < _CLEAR_OF_ROUNDING:
            return None
        to_w = solve_triangular(triangle, np.eye(columns)) / rounded_at[:, None]
        angle = _noise(rows, columns) * np.sqrt(columns) / least**2
        return Factorisation(None, to_w, None, 0, singular[0] / singular[-1], angle, True, lengths)

    def _by_qr(self) -> Factorisation:
        roots, ridge = np.sqrt(self.weights)[:, None], self.ridge
        matrix = roots * (self.shifted - self.mean)
        uncentred = _column_lengths(roots * self.features)
        lengths = uncentred if self.are_rounded else _column_lengths(matrix)

        # A ridge solution lies in the span of the rows, so a wide design needs no p x p array.
        span = None
        if ridge and matrix.shape[1] > 2 * matrix.shape[0]:
            span = graded_qr(matrix.T)[0]
            matrix = matrix @ span
            lengths = np.full(matrix.shape[1], np.linalg.norm(lengths))  # each column mixes all
        if ridge:
            matrix = np.vstack([matrix, np.sqrt(ridge) * np.eye(matrix.shape[1])])
        # Rank is judged against the size at which the features were rounded: the uncentred one.
        scales = _column_lengths(matrix) if ridge else uncentred.copy()
        # The weight of a vanishing column would overflow. It is left out, and counts as lost.
        vanishing = (scales < 1 / LARGEST_VALUE) & (not ridge)
        matrix[:, vanishing], scales[vanishing] = 0, 1

        columns, noise = matrix.shape[1], _noise(*matrix.shape)
        scaled = np.divide(matrix, scales, order="F")
        basis, triangle = qr(scaled, mode="economic", overwrite_a=True, check_finite=False)
        singular = svdvals(triangle)
        independent_rows = int(np.count_nonzero(self.weights)) - self.intercept
        rank = columns if ridge else min(int(np.sum(singular > noise)), independent_rows)
        singular = singular[:rank]

        if rank == columns:
            to_w = solve_triangular(triangle, np.eye(columns)) / scales[:, None]
        else:
            left, _, right = svd(triangle, full_matrices=False)
            basis, kept = basis @ left[:, :rank], right[:rank].T
            # Of all w with the same fit, the shortest lies in the span of the unscaled rows.
            rows = graded_qr(kept * scales[:, None])[0]
            to_w = rows @ (rows.T @ (kept / singular / scales[:, None]))

        # Rounding errors in each column are in proportion to its length.
        angle = noise * length(np.hypot(lengths, np.sqrt(ridge))[:, None] * to_w)
        return Factorisation(
            basis,
            to_w if span is None else span @ to_w,
            span,
            columns - rank,
            float(singular[0] / singular[-1]) if rank else 1.0,
            float(angle),
            rank in (columns, independent_rows) or self._confirms_rank(singular, vanishing),
        )

    def _confirms_rank(self, singular: Floats, vanishing: Mask) -> bool:
        """Whether the columns that were found dependent are so.

        Columns that are dependent up to rounding, as x and 3x are, leave a clear drop in the
        singular values. Powers of a narrow range fade gradually, and are not dependent at all.
        Without a clear drop, only exact arithmetic can tell.
        """
        features = self.features[self.weights > 0]
        # The drop is clear if one more step, as steep as the steepest so far, would still show.
        steepest = np.min(singular / np.append(1.0, singular[:-1]), initial=1.0)
        clear_drop = len(singular) and singular[-1] * steepest > _CLEAR_OF_ROUNDING
        is_plausible = self.trusts_drop and clear_drop and not features[:, vanishing].any()
        if is_plausible and self._plain_rank() <= len(singular):
            return True
        if self.are_rounded:  # their rank says nothing of the true features'
            return False
        constant = np.ones((len(features), int(self.intercept)))
        return len(singular) + self.intercept == exact_rank(np.hstack([features, constant]))

    def _plain_rank(self) -> int:
        """A rank that no rounding explains. Weights, or a column's offset, may have hidden it."""
        rows = self.shifted[self.weights > 0]
        rows = rows - rows[0] if self.intercept else rows
        rows = rows[:, rows.any(axis=0)]
        rows = rows / np.abs(rows).max(axis=0)
        return int(np.sum(svdvals(rows / _column_lengths(rows)) > 1e-6)) if rows.size else 0


def _noise(rows: int, columns: int) -> float:
    return float(4 * ROUNDOFF * np.sqrt(columns) * (2 + rows**0.25))


def _column_lengths(matrix: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("ij,ij->j", matrix, matrix)))
