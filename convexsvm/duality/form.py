"""One dual for all formulations.

With signed coefficients β (yᵢαᵢ for a classifier) and one term for each point of the space,

    maximise    D(β) = −½‖Σⱼ βⱼφⱼ‖² + Σⱼ (tⱼβⱼ − ½ dⱼβⱼ²)
    subject to  lo ≤ β ≤ hi,  Σ_{j in g} βⱼ = s_g for each group g.

Its primal has one intercept for each group:

    minimise    P(w, b) = ½‖w‖² + Σⱼ ℓⱼ(tⱼ − w·φⱼ − b_g(j)) + Σ_g b_g s_g,

where ℓⱼ(r) is the maximum of βr − ½ dⱼβ² over [loⱼ, hiⱼ]. P ≥ D wherever β is feasible.

The penalty λ‖w‖₁ may take the place of ½‖w‖². D then has no quadratic term, and β must meet
‖Σⱼ βⱼφⱼ‖∞ ≤ λ.
"""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from convexsvm.errors import InputError
from convexsvm.features.base import Features
from convexsvm.numerics.arithmetic import Arithmetic, Enclosure
from convexsvm.numerics.arrays import Indices, Mask, Number, Numbers, infinite, largest
from convexsvm.numerics.rationals import floats, fraction, nearest

_SAMPLED_TARGETS = 1_000


class Point(NamedTuple):
    """A candidate for both sides. `w` and `b` are in the coordinates of the form's space."""

    beta: Numbers
    w: Numbers
    b: Numbers


@dataclass(frozen=True, eq=False)
class Form:
    """`groups` has a 0/1 row for each group. With any groups, each term is in exactly one.

    The arrays hold the numbers of the space's arithmetic: floats, or fractions. Every box holds 0,
    and there are at most two groups. `l1` is λ, or 0 for the penalty ½‖w‖². The formulation's own
    objective is `factor` times P, and its targets are t + `level`, to `t_rounding` roundoffs of t.
    """

    space: Features
    t: Numbers
    lo: Numbers
    hi: Numbers
    d: Numbers
    groups: Numbers
    sums: Numbers
    l1: Number = 0
    factor: Number = 1
    level: float = 0.0
    t_rounding: int = 0

    @classmethod
    def of(
        cls,
        space: Features,
        t: Any,
        lo: Any,
        hi: Any,
        d: Any = 0,
        *,
        sums: Any,
        first: Any = None,
        **others: Any,
    ) -> Self:
        """From arrays or single numbers. With two `sums`, the `first` terms have the first."""
        read = space.arithmetic.read
        given = [read(each) for each in (t, lo, hi, d)]
        t, lo, hi, d = (np.full(np.broadcast(*given).shape, each) for each in given)
        if not ((lo <= 0) & (hi >= 0) & (d >= 0) & (d < np.inf)).all():
            raise InputError("A form needs lo ≤ 0 ≤ hi, and a finite d ≥ 0, on every row.")
        groups = np.ones((len(sums), len(t))) if first is None else np.array([first, ~first])
        return cls(space, t, lo, hi, d, read(groups.astype(float)), read(sums), **others)

    @cached_property
    def is_margin(self) -> bool:
        """Whether t = ±1, and a term has no loss beyond its target."""
        above, below = (self.t == 1) & (self.lo == 0), (self.t == -1) & (self.hi == 0)
        return bool((above | below).all())

    @property
    def has_free_origin(self) -> bool:
        """Whether Σβ = 0, so that the intercepts make up for any shift of the points."""
        return len(self.sums) > 0 and self.sums.sum() == 0

    @cached_property
    def target_size(self) -> float:
        """How far a typical target is from the others, which a few outliers do not change."""
        if self.is_margin:
            return 1.0
        t = floats(self.t[self.movable])
        sample = t[:: 1 + len(t) // _SAMPLED_TARGETS]
        centre = np.median(sample) if self.has_free_origin else 0.0
        distances, furthest = np.abs(sample[sample != centre] - centre), largest(t - centre)
        typical = float(np.median(distances)) if len(distances) else furthest
        return min(max(typical, 1e-4 * furthest) or np.inf, largest(t))

    def unit(self, b: Numbers) -> float:
        """What a decision value is measured by: the targets or, if those are 0, the margin ρ."""
        if self.target_size or not self.sums.any():
            return self.target_size or 1.0
        return abs(nearest(b @ self.sums / np.abs(self.sums).sum())) or 1.0

    def offset(self, w: Numbers) -> Fraction:
        """The form's intercept less the one for the features and the targets as they were given."""
        return Fraction(self.space.offset(w) - fraction(self.level))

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
    def is_linear_system(self) -> bool:
        """Whether no term that can move has a bound."""
        return bool((infinite(self.lo) & infinite(self.hi))[self.movable].all())

    @cached_property
    def has_no_box(self) -> bool:
        """Whether every loss is a plain square."""
        return bool(self.d.all() and self.movable.all() and self.is_linear_system)

    @cached_property
    def may_be_unbounded(self) -> bool:
        """Whether some loss is infinite, so that the primal has hard constraints."""
        return bool((infinite(self.hi - self.lo) & (self.d == 0)).any())

    def on_terms(self, chosen: Indices) -> Self:
        """The space is left as it is."""
        names = ("t", "lo", "hi", "d", "groups")
        return replace(self, **{name: getattr(self, name)[..., chosen] for name in names})

    def room(self, beta: Numbers) -> Numbers:
        """The distance from each βⱼ to its nearer bound."""
        return np.asarray(np.minimum(_above(beta, self.lo), _above(self.hi, beta)))

    def room_toward(self, beta: Numbers, direction: Numbers | Number) -> Numbers:
        """How far each βⱼ may rise where the direction is positive, and fall elsewhere."""
        return np.asarray(np.where(direction > 0, _above(self.hi, beta), _above(beta, self.lo)))

    def imbalance(self, beta: Numbers, arithmetic: Arithmetic | None = None) -> Enclosure:
        """Σ_{j in g} βⱼ − s_g."""
        total, result = (
            (arithmetic or self.arithmetic).total,
            np.empty((2, len(self.sums)), beta.dtype),
        )
        for group, members in enumerate(self.groups):
            own = beta if len(self.sums) == 1 else members * beta
            result[:, group] = total(np.concatenate([own, -self.sums[group : group + 1]]))
        return Enclosure(*result)

    def response(self, r: Numbers) -> Numbers:
        """The β at which ℓ(r) is attained, which is the slope of ℓ. At a kink, any slope."""
        beyond = np.where(r > 0, np.inf, np.where(r < 0, -np.inf, r))
        slopes = np.divide(r, self.d, out=beyond, where=self.d > 0)
        return np.asarray(np.clip(slopes, self.lo, self.hi))

    def loss(self, r: Numbers) -> Numbers:
        """ℓⱼ(rⱼ), infinite where a hard constraint is broken."""
        if self._is_piecewise_linear:
            return np.asarray(np.maximum(self.lo * r, self.hi * r))
        if self.has_no_box:
            return np.asarray(r * r / (2 * self.d))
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
