"""An orthonormal basis for the range of [√s(Φ − φ̄); √λ I], and the map from it to w."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import qr, solve_triangular, svd, svdvals

from convexsvm.features.design.rounding import has_clear_drop
from convexsvm.numerics.arithmetic import ROUNDOFF
from convexsvm.numerics.arrays import Floats, graded_qr, length, row_blocks
from convexsvm.numerics.limits import LARGEST_VALUE

WELL_CONDITIONED = 30.0

_CLEAR_OF_ROUNDING = 1e-11
_LARGE = 100_000  # entries, below which QR is quick enough
_CACHE_BLOCK = 65_536


class Factorisation(NamedTuple):
    """The stacked matrix times `to_w` is the `basis`, which is None if it was not formed.

    A wide ridge problem is factored within the `span` of its rows. `missing` is the rank that the
    columns lack. Rounding has turned the range away from the true one by about `angle`.
    `lengths` are those of the weighted columns before φ̄ is taken off, where they were measured.
    A rank needs confirming unless it `is_full`: as large as the rows and the columns allow. Columns
    `look_dependent` if the singular values end in a clear drop.
    """

    basis: Floats | None
    to_w: Floats
    span: Floats | None
    missing: int
    condition_number: float
    angle: float
    is_full: bool
    look_dependent: bool = False
    lengths: Floats | None = None


@dataclass(frozen=True, eq=False)
class DesignColumns:
    """`shifted` is the `features` less an exact `origin`, and `mean` is its weighted mean.

    `are_rounded` says that the features are themselves the rounding of the true ones.
    """

    features: Floats
    shifted: Floats
    origin: Floats
    mean: Floats
    weights: Floats
    ridge: float
    intercept: bool
    are_rounded: bool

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
        angle = factorisation_noise(rows, columns) * np.sqrt(columns) / least**2
        condition = singular[0] / singular[-1]
        return Factorisation(None, to_w, None, 0, condition, angle, is_full=True, lengths=lengths)

    def _stacked(self, uncentred: Floats) -> tuple[Floats, Floats, Floats | None]:
        """The stacked matrix, the lengths that its columns' rounding is relative to, and any span.

        `uncentred` has the lengths of the weighted features as they are.
        """
        roots = np.sqrt(self.weights)[:, None]
        matrix = roots * (self.shifted - self.mean)
        if self.intercept:  # the rounding of a long mean would pass for one more column
            matrix -= roots * (roots[:, 0] @ matrix / self.weights.sum())
        lengths = uncentred if self.are_rounded else column_lengths(matrix)

        # A ridge solution lies in the span of the rows, so a wide design needs no p x p array.
        span = None
        if self.ridge and matrix.shape[1] > 2 * matrix.shape[0]:
            span = graded_qr(matrix.T)[0]
            matrix = matrix @ span
            lengths = np.full(matrix.shape[1], np.linalg.norm(lengths))  # each column mixes all
        if self.ridge:
            matrix = np.vstack([matrix, np.sqrt(self.ridge) * np.eye(matrix.shape[1])])
        return matrix, lengths, span

    def _by_qr(self) -> Factorisation:
        ridge = self.ridge
        uncentred = column_lengths(np.sqrt(self.weights)[:, None] * self.features)
        matrix, lengths, span = self._stacked(uncentred)
        # Rank is judged against the size at which the features were rounded: the uncentred one.
        scales = column_lengths(matrix) if ridge else uncentred.copy()
        # The weight of a vanishing column would overflow. It is left out, and counts as lost.
        vanishing = (scales < 1 / LARGEST_VALUE) & (not ridge)
        has_lost_column = vanishing.any() and self.features[:, vanishing][self.weights > 0].any()
        matrix[:, vanishing], scales[vanishing] = 0, 1

        columns, noise = matrix.shape[1], factorisation_noise(*matrix.shape)
        scaled = np.divide(matrix, scales, order="F")
        basis, triangle = qr(scaled, mode="economic", overwrite_a=True, check_finite=False)
        singular = svdvals(triangle)
        independent_rows = int(np.count_nonzero(self.weights))
        if self.intercept:
            independent_rows -= 1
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
        with np.errstate(divide="ignore"):  # a ridge may be too small to show
            condition = singular[0] / singular[-1] if rank else 1.0
        return Factorisation(
            basis,
            to_w if span is None else span @ to_w,
            span,
            columns - rank,
            float(condition),
            float(angle),
            is_full=rank in (columns, independent_rows),
            look_dependent=has_clear_drop(singular, _CLEAR_OF_ROUNDING) and not has_lost_column,
        )


def factorisation_noise(rows: int, columns: int) -> float:
    """The error of a QR factorisation, relative to the lengths of the columns."""
    return float(4 * ROUNDOFF * np.sqrt(columns) * (2 + rows**0.25))


def column_lengths(matrix: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("ij,ij->j", matrix, matrix)))
