"""Random points in the coordinates of the derived dual, at which the two duals are compared."""

from itertools import combinations

import numpy as np

from convexsvm.numerics.arrays import Floats, Indices, largest
from convexsvm.verification.dual_comparison.numbers import POINTS, SAME, random_points
from convexsvm.verification.dual_comparison.views import View

_SMALLEST = 1e-4  # of the optimum's size. Near 0 a quadratic term does not hide a linear one.
_PROJECTIONS = 30


class Points:
    """Points of many sizes in a view's box. Each column is one.

    Attributes
    ----------
    feasible : ndarray
        These keep the equalities, and the bounds as far as a few projections achieve that.
    both : ndarray
        Those, and as many that ignore the equalities.
    terms : ndarray
        The view's terms at `both`.
    optimum : ndarray or None
        The derived dual's solution. `scale` is its size.
    pair : (ndarray, ndarray) or None
        The places of multipliers such as α⁺ and α⁻, of which at an optimum only one is positive.
        Right duals differ where both are, so no point has that.
    """

    def __init__(self, view: View, solution: Floats | None) -> None:
        self.view = view
        self.scale = 1.0 if solution is None else float(largest(view.lower(solution))) or 1.0
        low, high = view.box()
        self.pair = self._pair(low)
        self.optimum = None if solution is None else self.netted(view.lower(solution))
        random = np.random.default_rng(0)
        centre = np.clip(0, low, high)
        low = np.where(np.isfinite(low), low, centre - self.scale)
        high = np.where(np.isfinite(high), high, centre + self.scale)
        smallest = _SMALLEST * min(1.0, self.scale / (float(largest(high - low)) or 1.0))
        free, feasible = [], []
        for size in np.geomspace(1, smallest, POINTS):
            is_used = np.ones(view.size, dtype=bool)
            if self.pair is not None:
                is_used[np.where(random.random(len(self.pair[0])) < 0.5, *self.pair)] = False
            start = low + (high - low) * random.uniform(0.05, 0.95, view.size)
            free.append(np.where(is_used, centre + size * (start - centre), 0))
            feasible.append(self._on_equalities(free[-1], np.flatnonzero(is_used), low, high))
        self.feasible = np.array(feasible).T
        self.both = np.array(feasible + free).T
        self.terms = view.term_values(self.both)

    def netted(self, z: Floats) -> Floats:
        """The point without what the two of the `pair` have in common."""
        z = z.copy()
        if self.pair is not None:
            common = np.maximum(np.minimum(z[self.pair[0]], z[self.pair[1]]), 0)
            for places in self.pair:
                z[places] -= common
        return z

    def inside(self, z: Floats) -> Floats:
        """A solver's point, moved into the box, and just inside it if an entropy needs that."""
        z = np.clip(z, *self.view.box())
        if all(each.degree != "other" for each in self.view.program.terms):
            return z
        return np.asarray(z + 1e-14 * (self.feasible[:, 0] - z))

    def _pair(self, low: Floats) -> tuple[Indices, Indices] | None:
        """Two nonnegative blocks such that some term or row has only their difference."""
        view = self.view
        if view.is_split:
            plus, minus = (each.places for each in view.blocks if each.part)
            return plus, minus
        blocks = [each.places for each in view.blocks if (low[each.places] == 0).all()]
        for plus, minus in combinations(blocks, 2):
            if len(plus) != len(minus):
                continue
            points = np.repeat(abs(random_points(view.size, 1)), 3, axis=1) * self.scale
            step = abs(random_points(len(plus), 2)[:, 1]) * self.scale
            points[plus, 1:] += step[:, None]
            points[minus, 2] += step
            terms = view.term_values(points)
            start, one, two = np.vstack([terms, view.rows.excess.at(points)]).T
            has_difference = abs(two - start) < SAME * abs(one - start)
            gain = view.program.sense * (terms[:, 2] - terms[:, 0])
            if has_difference.any() and gain.sum() <= SAME * abs(terms).sum():
                return plus, minus
        return None

    def _on_equalities(self, start: Floats, used: Indices, low: Floats, high: Floats) -> Floats:
        """Project on the equalities and into the box in turn, moving only the `used` entries."""
        rows = self.view.rows
        equalities = rows.excess.take(np.flatnonzero(rows.is_equality))
        if not len(equalities.offset):
            return start
        matrix = equalities.matrix.toarray()
        lengths = np.maximum(np.linalg.norm(matrix, axis=1), np.finfo(float).tiny)
        matrix, offset = matrix / lengths[:, None], equalities.offset / lengths
        inverse = np.linalg.pinv(matrix[:, used], rcond=1e-12)
        true_low, true_high = self.view.box()
        # Stay clear of the bounds, where an entropy has no slope and rounding can cross them.
        inner_low = np.where(np.isfinite(true_low), low + (start - low) / 10, -np.inf)
        inner_high = np.where(np.isfinite(true_high), high - (high - start) / 10, np.inf)
        z = start
        for _ in range(_PROJECTIONS):
            z = np.clip(z, inner_low, inner_high)
            z[used] -= inverse @ (matrix @ z + offset)
            if ((true_low <= z) & (z <= true_high)).all():
                break
        z[used] -= inverse @ (matrix @ z + offset)
        return z
