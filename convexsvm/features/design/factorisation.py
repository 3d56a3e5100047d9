"""An orthonormal basis for the range of [√s(Φ − φ̄); √λ I], and the map from it to w."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import qr, solve_triangular, svd, svdvals
from scipy.linalg.lapack import dpotrf, dtrtri

from convexsvm.features.design.null_space import exact_null_space
from convexsvm.features.design.rounding import has_clear_drop
from convexsvm.features.design.shortest import shortest_map
from convexsvm.numerics.arithmetic import ROUNDOFF
from convexsvm.numerics.arrays import Floats, Indices, graded_qr, length, squared_row_norms
from convexsvm.numerics.deferred import Deferred
from convexsvm.numerics.limits import LARGEST_VALUE
from convexsvm.numerics.machine.cores import cores_for_blas
from convexsvm.numerics.tall import weighted_gram

WELL_CONDITIONED = 30.0

_CLEAR_OF_ROUNDING = 1e-11
_LARGE = 100_000  # entries, below which QR is quick enough
_LARGEST_ANGLE = 3e-7  # whose square is added to the relative gap
_LARGEST_DISTORTION = 0.25
_SAMPLED_ROWS, _WORTH_OMITTING = 256, 40
_ALL = slice(None)


class Factorisation(NamedTuple):
    """The stacked matrix times `to_w` is the `basis`, which is None if it was not formed.

    A wide ridge problem is factored within the `span` of its rows. `missing` is the rank that the
    columns lack. Rounding has turned the range away from the true one by about `angle`, and may
    have changed the length of a vector's coordinates by the share `distortion`.
    `lengths` are those of the weighted columns before φ̄ is taken off, where they were measured.
    It `has_known_rank` if that is as large as the rows and the columns allow, or was confirmed
    exactly. Columns `look_dependent` if the singular values end in a clear drop.
    """

    basis: Floats | None
    to_w: Floats
    span: Floats | None
    missing: int
    condition_number: Deferred[float]
    angle: float
    has_known_rank: bool
    is_well_conditioned: bool
    look_dependent: bool = False
    lengths: Floats | None = None
    distortion: float = 0.0


class _Cholesky(NamedTuple):
    """R and R⁻¹ for the stacked matrix, with its columns divided by `rounded_at`.

    The condition number is that with the columns divided by `scales`. If columns are dependent,
    R has fewer rows than columns, and `inverse` is the right inverse that gives the shortest w.
    """

    triangle: Floats
    inverse: Floats
    rounded_at: Floats
    scales: Floats
    lengths: Floats

    def factorisation(
        self, angle: float, distortion: float, is_well_conditioned: bool
    ) -> Factorisation:
        to_w = self.inverse / self.rounded_at[:, None]
        # The singular values take longer than the whole fit.
        condition = Deferred(partial(_condition, self.triangle, self.rounded_at / self.scales))
        missing = len(to_w) - to_w.shape[1]
        found = Factorisation(
            None, to_w, None, missing, condition, angle, True, is_well_conditioned
        )
        return found._replace(lengths=self.lengths, distortion=distortion)


def _norm(matrix: Floats) -> float:
    """An estimate of the largest singular value, by a few steps of the power method."""
    vector = np.sqrt(squared_row_norms(matrix)) * np.sin(np.arange(1.0, len(matrix) + 1) ** 2)
    for _ in range(3):
        vector = matrix @ (vector / length(vector) @ matrix)
    return float(np.sqrt(length(vector)))


def _condition(triangle: Floats, factors: Floats) -> float:
    singular = svdvals(triangle * factors)
    return float(singular[0] / singular[-1])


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

    def factorise(self, *, for_one_fit: bool) -> Factorisation:
        """A factor that is only `for_one_fit` need not give an accurate basis."""
        rows, columns = self.features.shape
        found = None
        if rows * columns > _LARGE:
            if for_one_fit and not self.are_rounded and (2 if self.ridge else 1) * rows > columns:
                found = self._for_refinement()
            if found is None and rows > 4 * columns:
                found = self._if_well_conditioned()
        return found or self._by_qr()

    def _for_refinement(self) -> Factorisation | None:
        """By Cholesky's method, if the worst that rounding can do still lets it certify a fit.

        Scale the columns to unit length. Each entry of RᵀR is then within γ of the true Gram
        matrix G, so that R⁻ᵀGR⁻¹ is within γp‖R⁻¹‖² of I. That only distorts ‖Qᵀr‖, which is
        tiny at the optimum. What adds to it is the error of the gradient, γ‖r‖ in each entry.
        """
        gram = self._uncentred_gram() - np.outer(self.weights.sum() * self.mean, self.mean)
        factor = self._cholesky(gram if self.ridge else gram.copy())
        found = None if factor is None else self._if_accurate(factor, length(factor.inverse))
        if found is None and not self.ridge:  # a ridge leaves no column dependent
            return self._on_independent_columns(gram)
        return found

    def _on_independent_columns(self, gram: Floats) -> Factorisation | None:
        """Factor the columns that span the others exactly, and map to the shortest w."""
        _, lengths, uncentred = self._lengths(np.diag(gram))
        if not ((lengths == 0) | (lengths > 1 / LARGEST_VALUE)).all():
            return None
        null = exact_null_space(self.shifted, self.weights, gram, lengths, intercept=self.intercept)
        if null is None:
            return None
        factor = self._cholesky(gram[np.ix_(null.kept, null.kept)], null.kept)
        if factor is None:
            return None
        rounded_at, scales = (np.where(lengths > 0, each, 1.0) for each in (lengths, uncentred))
        on_kept = np.zeros((len(gram), len(null.kept)))
        on_kept[null.kept] = factor.inverse
        inverse = null.shortest(on_kept / rounded_at[:, None]) * rounded_at[:, None]
        triangle = factor.inverse.T @ (gram[null.kept] / factor.rounded_at[:, None] / rounded_at)
        whole = _Cholesky(triangle, inverse, rounded_at, scales, lengths)
        # The null vectors carry the Gram matrix's rounding too.
        return self._if_accurate(whole, length(on_kept) + length(inverse - on_kept))

    def _if_accurate(self, factor: _Cholesky, size: float) -> Factorisation | None:
        """`size` is at least ‖R⁻¹‖."""
        rows, columns = self.shifted.shape
        gamma = 4 * (rows + columns) * ROUNDOFF
        amplification = np.sqrt(columns) * size
        angle, distortion = gamma * amplification, gamma * amplification**2
        if not (angle <= _LARGEST_ANGLE and distortion <= _LARGEST_DISTORTION):
            return None
        return factor.factorisation(angle, distortion, _norm(factor.inverse) <= WELL_CONDITIONED)

    def _uncentred_gram(self) -> Floats:
        """Columns of zeros, such as the border of an image, are left out of the product."""
        matrix, columns = self.shifted, len(self.mean)
        suspects = np.flatnonzero((self.mean == 0) & ~matrix[:_SAMPLED_ROWS].any(axis=0))
        if len(suspects) > _WORTH_OMITTING:
            empty = suspects[~np.take(matrix, suspects, axis=1).any(axis=0)]
            if len(empty) > _WORTH_OMITTING:
                used, gram = np.delete(np.arange(columns), empty), np.zeros((columns, columns))
                gram[np.ix_(used, used)] = weighted_gram(matrix, self.weights, columns=used)
                return gram
        return weighted_gram(matrix, self.weights)

    def _if_well_conditioned(self) -> Factorisation | None:
        """By Cholesky's method, which squares the condition number, if that is small."""
        factor = self._cholesky(weighted_gram(self.shifted, self.weights, self.mean))
        if factor is None or (least := svdvals(factor.triangle)[-1]) < 1 / WELL_CONDITIONED:
            return None
        rows, columns = self.shifted.shape
        angle = factorisation_noise(rows, columns) * np.sqrt(columns) / least**2
        condition = _condition(factor.triangle, factor.rounded_at / factor.scales)
        return factor.factorisation(angle, 0.0, condition <= WELL_CONDITIONED)

    def _lengths(
        self, squares: Floats, columns: Indices | slice = _ALL
    ) -> tuple[Floats, Floats, Floats]:
        """The weighted columns' lengths: centred, from their `squares`; shifted; and as given."""
        root, centred = np.sqrt(self.weights.sum()), np.sqrt(np.maximum(squares, 0))
        mean, origin = self.mean[columns], self.origin[columns]
        return centred, np.hypot(centred, root * mean), np.hypot(centred, root * (mean + origin))

    def _cholesky(self, gram: Floats, columns: Indices | slice = _ALL) -> _Cholesky | None:
        """From the Gram matrix of these centred columns, which is overwritten."""
        centred, lengths, uncentred = self._lengths(np.diag(gram), columns)
        rounded_at = np.hypot(uncentred if self.are_rounded else lengths, np.sqrt(self.ridge))
        if not (rounded_at > 1 / LARGEST_VALUE).all():
            return None
        gram[np.diag_indices_from(gram)] += self.ridge
        gram /= rounded_at
        gram /= rounded_at[:, None]
        lower, failed = dpotrf(gram.T, lower=True, overwrite_a=True)
        if failed:
            return None
        inverse = dtrtri(lower, lower=True)[0].T
        scales = np.hypot(centred, np.sqrt(self.ridge)) if self.ridge else uncentred
        if (
            not length(np.sqrt(squared_row_norms(inverse)) * scales / rounded_at)
            < 1 / _CLEAR_OF_ROUNDING
        ):
            return None
        return _Cholesky(lower.T, inverse, rounded_at, scales, lengths)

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

    @cores_for_blas()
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
            basis = basis @ left[:, :rank]
            to_w = shortest_map(triangle, right[:rank].T, singular, scales, noise)

        # Rounding errors in each column are in proportion to its length.
        angle = noise * length(np.hypot(lengths, np.sqrt(ridge))[:, None] * to_w)
        with np.errstate(divide="ignore"):  # a ridge may be too small to show
            condition = singular[0] / singular[-1] if rank else 1.0
        return Factorisation(
            basis,
            to_w if span is None else span @ to_w,
            span,
            columns - rank,
            Deferred(partial(float, condition)),
            float(angle),
            has_known_rank=rank in (columns, independent_rows),
            is_well_conditioned=bool(condition <= WELL_CONDITIONED),
            look_dependent=has_clear_drop(singular, _CLEAR_OF_ROUNDING) and not has_lost_column,
        )


def factorisation_noise(rows: int, columns: int) -> float:
    """The error of a QR factorisation, relative to the lengths of the columns."""
    return float(4 * ROUNDOFF * np.sqrt(columns) * (2 + rows**0.25))


def column_lengths(matrix: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("ij,ij->j", matrix, matrix)))
