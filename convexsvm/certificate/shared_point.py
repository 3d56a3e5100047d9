"""Confirming that weights β which seem to give Σ βⱼφⱼ = 0 do so.

A solver's weights miss by its tolerance, and a margin may be thinner than that. So they are refined
in twice the digits of a float. A column that may have been rounded must then balance to within its
rounding. Whole numbers were not, and must balance in all of those digits.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import pinv

from convexsvm.features.design.rounding import whole_columns
from convexsvm.features.explicit import ExplicitFeatures
from convexsvm.numerics.arithmetic import COMPENSATED, ROUNDOFF
from convexsvm.numerics.arrays import Floats, Mask, Matrix, dense, rounded_columns, stacked
from convexsvm.numerics.rationals import floats, fractions

_REFINEMENTS = 10
_MOST_ENTRIES = 50_000_000
_INPUT_ROUNDOFFS = 16


class Points(NamedTuple):
    """Rows with the same linear dependences as the φ(xᵢ): `space.matrix` + `remainders`.

    That sum is right to the space's `rounding`, and the `exact` columns owe nothing to rounding.
    """

    space: ExplicitFeatures
    exact: Mask
    intercept: bool
    remainders: Floats | None = None

    @classmethod
    def of_inputs(cls, X: Matrix, given: Matrix, intercept: bool) -> "Points":
        """The rows of X themselves. `given` is X with any digits that its floats have lost."""
        space, exact = ExplicitFeatures(X, 0, centre=intercept), whole_columns(X)
        if not (has_lost := rounded_columns(given, X)).any():
            return cls(space, exact, intercept)
        return cls(space, exact | has_lost, intercept, floats(fractions(given) - fractions(X)))


def balanced_weights(points: Points, beta: Floats) -> Floats | None:
    """Weights near β, with its signs, such that Σ βⱼφⱼ = 0. None if there seem to be none.

    With an intercept, Σ βⱼ = 0 too. The largest weight stays as it is.
    """
    rows = np.flatnonzero(beta)
    space, start = points.space, beta[rows]
    used = np.flatnonzero(np.abs(beta) @ space.magnitudes)
    if not len(rows) or len(rows) * len(used) > _MOST_ENTRIES:
        return None
    matrix = dense(space.matrix[rows][:, used]).T
    lost = 0 * matrix if points.remainders is None else points.remainders[np.ix_(rows, used)].T
    sizes, exact = np.abs(start) @ space.magnitudes[rows][:, used], points.exact[used]
    if points.intercept:
        matrix, lost = stacked(matrix, np.ones((1, len(rows)))), np.pad(lost, ((0, 1), (0, 0)))
        sizes, exact = np.append(sizes, np.abs(start).sum()), np.append(exact, True)
    in_two_floats = (64 + 4 * len(rows)) * ROUNDOFF**2
    limits = np.where(exact, in_two_floats, (_INPUT_ROUNDOFFS + space.rounding) * ROUNDOFF)
    equations = _Equations(matrix, lost, sizes, limits)

    # Where the rounded columns leave no freedom, as on a line of decimals, they keep their misses.
    for stages in ([exact], [np.ones_like(exact), exact]):
        weights = _Pair(start, 0 * start)
        for chosen in stages:
            weights = equations.refined(weights, chosen)
        kept = weights.high / start
        if equations.are_met(equations.misses(weights)) and (kept > -ROUNDOFF).all():
            result = np.zeros(len(beta))
            result[rows] = np.where(kept > ROUNDOFF, weights.high, 0)
            return result
    return None


class _Pair(NamedTuple):
    """Numbers with twice the digits of a float: `high` + `low`."""

    high: Floats
    low: Floats


class _Equations(NamedTuple):
    """(matrix + remainders) β = 0, each to within its limit times its size."""

    matrix: Floats
    remainders: Floats
    sizes: Floats
    limits: Floats

    def misses(self, weights: _Pair) -> Floats:
        """What each equation is missed by, relative to its size."""
        rest = self.matrix @ weights.low + self.remainders @ weights.high
        terms = np.column_stack([self.matrix, rest])
        return np.asarray(COMPENSATED.times(terms, np.append(weights.high, 1.0)).value / self.sizes)

    def are_met(self, misses: Floats, chosen: Mask | slice = slice(None)) -> bool:
        return bool((np.abs(misses) <= self.limits)[chosen].all())

    def refined(self, weights: _Pair, chosen: Mask) -> _Pair:
        """The weights after the least relative changes that meet the chosen equations."""
        scales, inverse = np.abs(weights.high), None
        scales[np.argmax(scales)] = 0  # or all would shrink to 0
        for _ in range(_REFINEMENTS):
            misses = self.misses(weights)
            if self.are_met(misses, chosen):
                break
            if inverse is None:
                whole = (self.matrix + self.remainders)[chosen]
                inverse = pinv(whole * scales / self.sizes[chosen, None], rtol=8 * ROUNDOFF)
            low = weights.low - scales * (inverse @ misses[chosen])
            high = weights.high + low
            weights = _Pair(high, low - (high - weights.high))
        return weights
