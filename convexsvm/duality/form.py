"""One dual for all formulations.

With signed coefficients β (yᵢαᵢ for a classifier) and one term for each point of the space,

    maximise    D(β) = −½‖Σⱼ βⱼφⱼ‖² + Σⱼ (tⱼβⱼ − ½ dⱼβⱼ²)
    subject to  lo ≤ β ≤ hi,  Σ_{j in g} βⱼ = s_g for each group g.

Its primal has one intercept for each group:

    minimise    P(w, b) = ½‖w‖² + Σⱼ ℓⱼ(tⱼ − w·φⱼ − b_g(j)) + Σ_g b_g s_g,

where ℓⱼ(r) is the maximum of βr − ½ dⱼβ² over [loⱼ, hiⱼ]. P ≥ D wherever β is feasible.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from convexsvm.arithmetic import Arithmetic, Enclosure
from convexsvm.arrays import Mask, Number, Numbers, infinite
from convexsvm.duality.space import Space


class Point(NamedTuple):
    """A candidate for both sides. `w` and `b` are in the coordinates of the form's space."""

    beta: Numbers
    w: Numbers
    b: Numbers


@dataclass(frozen=True, eq=False)
class Form:
    """`groups` has a 0/1 row for each group. With any groups, each term is in exactly one.

    The arrays hold the numbers of the space's arithmetic: floats, or fractions.
    """

    space: Space
    t: Numbers
    lo: Numbers
    hi: Numbers
    d: Numbers
    groups: Numbers
    sums: Numbers

    @property
    def movable(self) -> Mask:
        return self.lo < self.hi

    @property
    def arithmetic(self) -> Arithmetic:
        return self.space.arithmetic

    @cached_property
    def _is_piecewise_linear(self) -> bool:
        return not (self.d.any() or self.may_be_unbounded)

    @cached_property
    def may_be_unbounded(self) -> bool:
        """Whether some loss is infinite, so that the primal has hard constraints."""
        return bool((infinite(self.hi - self.lo) & (self.d == 0)).any())

    def room(self, beta: Numbers) -> Numbers:
        """The distance from each βⱼ to its nearer bound."""
        return np.asarray(np.minimum(_above(beta, self.lo), _above(self.hi, beta)))

    def room_toward(self, beta: Numbers, direction: Numbers | Number) -> Numbers:
        """How far each βⱼ may rise where the direction is positive, and fall elsewhere."""
        return np.asarray(np.where(direction > 0, _above(self.hi, beta), _above(beta, self.lo)))

    def imbalance(self, beta: Numbers, arithmetic: Arithmetic | None = None) -> Enclosure:
        """Σ_{j in g} βⱼ − s_g."""
        terms = np.hstack([self.groups, -np.eye(len(self.sums), dtype=int)])
        return (arithmetic or self.arithmetic).times(terms, np.concatenate([beta, self.sums]))

    def response(self, r: Numbers) -> Numbers:
        """The β at which ℓ(r) is attained, which is the slope of ℓ. At a kink, any slope."""
        beyond = np.where(r > 0, np.inf, np.where(r < 0, -np.inf, r))
        slopes = np.divide(r, self.d, out=beyond, where=self.d > 0)
        return np.asarray(np.clip(slopes, self.lo, self.hi))

    def loss(self, r: Numbers) -> Numbers:
        """ℓⱼ(rⱼ), infinite where a hard constraint is broken."""
        if self._is_piecewise_linear:
            return np.asarray(np.maximum(self.lo * r, self.hi * r))
        beta = self.response(r)
        broken = infinite(beta)
        beta = np.where(broken, 0, beta)
        return np.where(broken, np.inf, beta * (r - self.d * beta / 2))


def _above(upper: Numbers, lower: Numbers) -> Numbers:
    """upper − lower. A fraction that is too large for a float cannot be taken from infinity."""
    if upper.dtype != object:
        return np.asarray(upper - lower)
    finite = ~(infinite(upper) | infinite(lower))
    result = np.full(len(upper), np.inf, dtype=object)
    result[finite] = upper[finite] - lower[finite]
    return result
