"""What guides a repair: the bounds on single variables, the slack variables, and typical sizes.

No proof rests on any of it.
"""

from functools import cached_property

import numpy as np

from convexsvm.certificate.programs.proof import Prover
from convexsvm.numerics.arithmetic import ROUNDOFF, Enclosure
from convexsvm.numerics.arrays import Floats, Indices, Mask, largest
from convexsvm.numerics.enclosures import divide, negated, taken
from convexsvm.numerics.sparse_enclosures import Affine

NOISE = 1e-6  # of the largest entry: what a solver may leave in place of 0
_PROBE = 2.0**-10  # the relative change in x that shows the size of a nonlinear row's terms


class Structure:
    """Of a prover's program, near the point x, with the unknowns in `zeros` held at 0.

    Attributes
    ----------
    low, high : array
        Bounds on the unknowns, moved inward where they are not floats.
    scales : array
        A typical size for each unknown, which is not 0 even where the unknown is.
    """

    def __init__(self, prover: Prover, x: Floats, zeros: Mask | None) -> None:
        self._prover, self._x = prover, x
        self.inequalities, self.is_nonlinear = prover.inequalities
        self.is_bound = _single_rows(self.inequalities) & ~self.is_nonlinear
        self.low, self.high = self._bounds()
        if zeros is not None:
            is_held = zeros & (self.low <= 0) & (self.high >= 0)
            self.low[is_held] = self.high[is_held] = 0
        self.scales = self._scales()

    def clipped(self, x: Floats, margin: float = 0.0) -> Floats:
        """Within the bounds, and this share of the scales away from them where they allow it."""
        inset = np.minimum(margin * self.scales, np.maximum(self.high - self.low, 0) / 4)
        return np.minimum(np.maximum(x, self.low + inset), self.high - inset)

    def weights(self, x: Floats, reach: float = 1.0) -> Floats:
        """How freely each unknown may move: the lesser of its scale and `reach` times its room."""
        room = np.maximum(np.minimum(x - self.low, self.high - x), 0)
        return np.minimum(self.scales, reach * room)

    def sizes(self, rows: Affine, x: Floats) -> Floats:
        """The size of the terms in each row, counting one unknown at its scale."""
        matrix, coefficients = rows.matrix, np.abs(rows.matrix.entries.value)
        floor = np.full(matrix.shape[0], np.inf)
        np.minimum.at(floor, matrix.rows, coefficients * self.scales[matrix.columns])
        return np.maximum(_terms(rows, x), np.where(floor < np.inf, floor, 0))

    @cached_property
    def inequality_sizes(self) -> Floats:
        sizes, prover = self.sizes(self.inequalities, self._x), self._prover
        if not self.is_nonlinear.any():
            return sizes
        box = Enclosure(self._x, _PROBE * np.maximum(np.abs(self._x), _PROBE * self.scales))
        value, change = prover.floats.enclose(prover.program.inequalities, box)
        probed = np.abs(value) + change / _PROBE
        return np.where(self.is_nonlinear & np.isfinite(probed), np.maximum(sizes, probed), sizes)

    @cached_property
    def changing_sizes(self) -> Floats:
        """The sizes that margins are measured in. Only a row that cannot change has 0."""
        x, radius = self.clipped(self._x), np.where(self.low < self.high, _PROBE * self.scales, 0)
        at_x, around = (
            self._prover.floats.enclose(self._prover.program.inequalities, Enclosure(x, each))
            for each in (np.zeros(len(x)), radius)
        )
        sizes = np.where(self.inequality_sizes > 0, self.inequality_sizes, 1)
        # Where large terms cancel, as in |a·x| ≤ 1, a row has only as much room as its constant.
        constants = np.where(self.is_nonlinear, 0, np.abs(self.inequalities.offset.value))
        sizes = np.where(constants > 0, np.clip(1e2 * constants, NOISE * sizes, sizes), sizes)
        return np.where((around.error <= at_x.error) & (at_x.error < np.inf), 0, sizes)

    @cached_property
    def needs_no_room(self) -> Mask:
        """The bounds that clipping meets: those on unknowns that no equality or domain involves."""
        matrix, needs_none = (
            self.inequalities.matrix,
            self.is_bound & ~self._prover.program.is_curved,
        )
        needs_none[matrix.rows[np.isin(matrix.columns, self._prover.equalities.matrix.columns)]] = (
            False
        )
        return needs_none

    def equality_terms(self) -> Floats:
        """What a given point's misses are measured by: as `sizes`, unless a row has a constant."""
        rows = self._prover.equalities
        return np.where(rows.offset.value != 0, _terms(rows, self._x), self.sizes(rows, self._x))

    def inequality_terms(self) -> Floats:
        has_constant = (self.inequalities.offset.value != 0) & ~self.is_nonlinear
        return np.where(has_constant, _terms(self.inequalities, self._x), self.inequality_sizes)

    def with_slacks_raised(self, x: Floats, excess: Floats) -> Floats | None:
        """x, with a slack variable taking up the excess of each row. None if a row has none."""
        rows, columns, slopes = self._slacks
        is_broken = excess[rows] > 0
        if np.count_nonzero(is_broken) < np.count_nonzero(excess > 0):
            return None
        rows, columns, slopes = rows[is_broken], columns[is_broken], slopes[is_broken]
        needed = excess[rows] / np.abs(slopes)
        moves, signs = np.zeros((2, len(x)))
        np.maximum.at(moves, columns, needed + 4 * ROUNDOFF * (needed + np.abs(x[columns])))
        signs[columns] = -np.sign(slopes)
        return self.clipped(x + signs * moves) if np.isfinite(moves).all() else None

    @cached_property
    def _slacks(self) -> tuple[Indices, Indices, Floats]:
        """For each row that has one: the unknown in the fewest rows that can only ease them all."""
        matrix = self.inequalities.matrix
        matrix = matrix.only(~self.is_bound[matrix.rows])
        rows, columns, slopes = matrix.rows, matrix.columns, matrix.entries.value
        count = matrix.shape[1]
        uses, rises = np.bincount(columns, minlength=count), np.bincount(columns, slopes > 0, count)
        is_slack = ((rises == 0) & (self._x < self.high)) | ((rises == uses) & (self._x > self.low))
        is_slack[self._prover.equalities.matrix.columns] = False
        entries = np.flatnonzero(is_slack[columns])
        entries = entries[np.argsort(uses[columns[entries]], kind="stable")]
        best = entries[np.unique(rows[entries], return_index=True)[1]]
        return rows[best], columns[best], slopes[best]

    def _bounds(self) -> tuple[Floats, Floats]:
        low, high = np.full(len(self._x), -np.inf), np.full(len(self._x), np.inf)
        columns, slopes, edges = _roots(self.inequalities, self.is_bound & ~self._prover.forced)
        inset = np.where(edges.error > 0, 4 * (edges.error + ROUNDOFF * np.abs(edges.value)), 0)
        is_upper = slopes > 0
        np.fmin.at(high, columns[is_upper], (edges.value - inset)[is_upper])
        np.fmax.at(low, columns[~is_upper], (edges.value + inset)[~is_upper])
        equalities = self._prover.equalities
        columns, _, roots = _roots(equalities, _single_rows(equalities))
        is_pinned = roots.error == 0
        low[columns[is_pinned]] = high[columns[is_pinned]] = roots.value[is_pinned]
        return low, high

    def _scales(self) -> Floats:
        """The largest entry of its variable, or more if all its rows have larger terms."""
        sizes, scales = np.abs(self._x), np.zeros(len(self._x))
        for places in self._prover.program.places.values():
            own = places[places >= 0]
            scales[own] = largest(sizes[own])
        by_rows = np.full(len(sizes), largest(sizes) or 1.0)
        noise = NOISE * min(largest(sizes), 1)
        for rows in (self.inequalities, self._prover.equalities):
            matrix = rows.matrix.only(~_single_rows(rows)[rows.matrix.rows])
            terms = _terms(rows, self._x)[matrix.rows]
            ratios = np.where(terms > noise, terms / np.abs(matrix.entries.value), np.inf)
            np.fmin.at(by_rows, matrix.columns, ratios)
        return np.asarray(np.maximum(scales, by_rows))


def _terms(rows: Affine, x: Floats) -> Floats:
    matrix, offset = rows.matrix, np.abs(rows.offset.value)
    products = np.abs(matrix.entries.value * x[matrix.columns])
    return matrix.row_sums(products) + np.where(np.isfinite(offset), offset, 0)


def _single_rows(rows: Affine) -> Mask:
    return np.asarray(np.bincount(rows.matrix.rows, minlength=rows.matrix.shape[0]) == 1)


def _roots(rows: Affine, is_single: Mask) -> tuple[Indices, Floats, Enclosure]:
    """For rows with one unknown: which it is, its coefficient, and where the row is 0."""
    matrix = rows.matrix.only(is_single[rows.matrix.rows])
    roots = divide(negated(taken(rows.offset, matrix.rows)), matrix.entries)
    return matrix.columns, matrix.entries.value, roots
