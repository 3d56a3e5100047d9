"""One dual for all formulations.

With signed coefficients β (yᵢαᵢ for a classifier) and one term for each point of the space,

    maximise    D(β) = −½‖Σⱼ βⱼφⱼ‖² + Σⱼ (tⱼβⱼ − ½ dⱼβⱼ²)
    subject to  lo ≤ β ≤ hi,  Σ_{j in g} βⱼ = s_g for each group g.

Its primal has one intercept for each group:

    minimise    P(w, b) = ½‖w‖² + Σⱼ ℓⱼ(tⱼ − w·φⱼ − b_g(j)) + Σ_g b_g s_g,

where ℓⱼ(r) is the maximum of βr − ½ dⱼβ² over [loⱼ, hiⱼ]. P ≥ D wherever β is feasible.

The penalty λ‖w‖₁ may take the place of ½‖w‖². D then has no quadratic term, and β must meet
‖Σⱼ βⱼφⱼ‖∞ ≤ λ. The loss and both penalties are in `terms/`, each with its conjugate.
"""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from convexsvm.duality.terms.penalties import L1Norm, Penalty, SquaredNorm
from convexsvm.duality.terms.piecewise import PiecewiseLoss
from convexsvm.errors import InputError
from convexsvm.features.base import Features
from convexsvm.numerics.arithmetic import Arithmetic, Enclosure
from convexsvm.numerics.arrays import Floats, Indices, Mask, Number, Numbers, largest
from convexsvm.numerics.rationals import floats, fraction, nearest

_SAMPLED_TARGETS = 1_000


class Point(NamedTuple):
    """A candidate for both sides. `w` and `b` are in the coordinates of the form's space."""

    beta: Numbers
    w: Numbers
    b: Numbers


def typical_target(t: Floats, *, centred: bool) -> float:
    """The median distance of the targets from 0 or, if `centred`, from their own median."""
    sample = t[:: 1 + len(t) // _SAMPLED_TARGETS]
    centre = np.median(sample) if centred else 0.0
    distances, furthest = np.abs(sample[sample != centre] - centre), largest(t - centre)
    typical = float(np.median(distances)) if len(distances) else furthest
    return min(max(typical, 1e-4 * furthest) or np.inf, largest(t))


@dataclass(frozen=True, eq=False)
class Form:
    """The dual that all formulations share, as arrays, with one entry for each of its m terms.

        maximise    −½‖Σⱼ βⱼφⱼ‖² + Σⱼ (tⱼβⱼ − ½ dⱼβⱼ²)
        subject to  lo ≤ β ≤ hi,  groups @ β = sums

    For a classifier βⱼ is yⱼαⱼ. The primal minimises P = ½‖w‖² + Σⱼ ℓⱼ(tⱼ − fⱼ) + b·sums, with an
    intercept for each group. The loss ℓⱼ(r) is the maximum of βr − ½ dⱼβ² over [loⱼ, hiⱼ].
    The arrays hold the numbers of the space's arithmetic: floats, or fractions.

    Attributes
    ----------
    space : Features
        The m points φⱼ.
    t : array of shape (m,)
        The targets of the decision values.
    lo, hi : arrays of shape (m,)
        The lower and upper bounds on β. They satisfy lo ≤ 0 ≤ hi, and may be infinite.
    d : array of shape (m,)
        The curvature that each term adds to the dual. It is 0 for a piecewise linear loss.
    groups : array of shape (g, m)
        A row of 0 and 1 for each of at most two groups. With any groups, each term is in one.
    sums : array of shape (g,)
        What β sums to in each group.
    l1 : float
        λ for the penalty λ‖w‖₁, or 0 for the penalty ½‖w‖².
    factor : float
        The formulation's own objective is this times P.
    level : float
        The formulation's own targets are t + `level`.
    t_rounding : int
        A bound on the rounding error in t, counted in roundings of float64.

    Examples
    --------
    The hinge loss with C = 10, whose box is that of β = yα:

    >>> form = cs.SoftMargin([0, 1, 3], [0, 0, 1], C=10).plan().model.bare_form
    >>> form.t, form.lo, form.hi
    (array([-1., -1.,  1.]), array([-10., -10.,   0.]), array([ 0.,  0., 10.]))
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
        t: ArrayLike,
        lo: ArrayLike,
        hi: ArrayLike,
        d: ArrayLike = 0,
        *,
        sums: ArrayLike,
        first: Mask | None = None,
        **others: Number,
    ) -> Self:
        """A form from arrays or single numbers, which are read in the space's arithmetic.

        Parameters
        ----------
        space : Features
            The m points.
        t, lo, hi, d : arrays of shape (m,), or floats
            As in the attributes. At least one must be an array.
        sums : array of shape (g,)
            What β sums to in each group. It is empty if there is no intercept.
        first : bool array of shape (m,), optional
            With two `sums`, the terms that are in the first group.
        **others
            `l1`, `factor`, `level` and `t_rounding`.

        Returns
        -------
        Form
        """
        read = space.arithmetic.read
        given = [read(each) for each in (t, lo, hi, d)]
        shape = np.broadcast(*given).shape
        t, lo, hi, d = (np.full(shape, each) for each in given)
        if not ((lo <= 0) & (hi >= 0) & (d >= 0) & (d < np.inf)).all():
            raise InputError(
                "In a Form, every row must have bounds with lo ≤ 0 ≤ hi, and a finite d ≥ 0."
            )
        groups = np.ones((np.size(sums), len(t))) if first is None else np.array([first, ~first])
        return cls(space, t, lo, hi, d, read(groups.astype(float)), read(sums), **others)

    @cached_property
    def loss_term(self) -> PiecewiseLoss:
        """Σⱼ ℓⱼ, as a function of the residuals t − f, with its conjugate."""
        return PiecewiseLoss(self.lo, self.hi, self.d)

    @cached_property
    def penalty(self) -> Penalty:
        """½‖w‖² or λ‖w‖₁, with its conjugate."""
        return L1Norm(self.arithmetic.read(self.l1)[()]) if self.l1 else SquaredNorm()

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
        return typical_target(floats(self.t[self.movable]), centred=self.has_free_origin)

    def unit(self, b: Numbers) -> float:
        """The scale of the decision values: that of the targets or, if those are 0, the margin ρ.

        Parameters
        ----------
        b : array of shape (g,)
            The intercept of each group.
        """
        if self.target_size or not self.sums.any():
            return self.target_size or 1.0
        return abs(nearest(b @ self.sums / np.abs(self.sums).sum())) or 1.0

    def offset(self, w: Numbers) -> Fraction:
        """The intercept here, minus the intercept for the original features and targets.

        Parameters
        ----------
        w : array
            The weights, in the coordinates of the `space`.
        """
        return Fraction(self.space.offset(w) - fraction(self.level))

    @property
    def movable(self) -> Mask:
        """The terms with lo < hi, whose β can vary. A row of weight 0 is not among them."""
        return self.loss_term.movable

    @property
    def arithmetic(self) -> Arithmetic:
        """How long sums are computed, and their rounding errors bounded."""
        return self.space.arithmetic

    @property
    def is_linear_system(self) -> bool:
        """Whether no term that can move has a bound."""
        return self.loss_term.has_no_bounds

    @property
    def has_no_box(self) -> bool:
        """Whether every loss is a plain square."""
        return self.loss_term.is_plain_square

    @property
    def may_be_unbounded(self) -> bool:
        """Whether some loss is infinite, so that the primal has hard constraints."""
        return self.loss_term.has_hard_constraints

    def on_terms(self, chosen: Indices) -> Self:
        """The form with only the `chosen` terms. Its space is left as it is.

        Parameters
        ----------
        chosen : array of int
            The terms to keep.
        """
        names = ("t", "lo", "hi", "d", "groups")
        return replace(self, **{name: getattr(self, name)[..., chosen] for name in names})

    def room(self, beta: Numbers) -> Numbers:
        """The distance from each βⱼ to its nearer bound.

        Parameters
        ----------
        beta : array of shape (m,)
            The dual variables.
        """
        return self.loss_term.room(beta)

    def room_toward(self, beta: Numbers, direction: Numbers | Number) -> Numbers:
        """How far each βⱼ may rise where the direction is positive, and fall elsewhere.

        Parameters
        ----------
        beta : array of shape (m,)
            The dual variables.
        direction : float or array of shape (m,)
            Only its sign counts.
        """
        return self.loss_term.room_toward(beta, direction)

    def imbalance(self, beta: Numbers, arithmetic: Arithmetic | None = None) -> Enclosure:
        """By how much β exceeds each group's sum, with a bound on the rounding error.

        Parameters
        ----------
        beta : array of shape (m,)
            The dual variables.
        arithmetic : Arithmetic, optional
            How to compute the sums. The default is the form's own.
        """
        total = (arithmetic or self.arithmetic).total
        result = np.empty((2, len(self.sums)), beta.dtype)
        for group, members in enumerate(self.groups):
            own = beta if len(self.sums) == 1 else members * beta
            result[:, group] = total(np.concatenate([own, -self.sums[group : group + 1]]))
        return Enclosure(*result)

    def response(self, r: Numbers) -> Numbers:
        """The β at which ℓ(r) is attained, which is the slope of ℓ. At a kink, any slope.

        Parameters
        ----------
        r : array of shape (m,)
            The residuals t − f.
        """
        return self.loss_term.slopes(r)

    def loss(self, r: Numbers) -> Numbers:
        """ℓⱼ(rⱼ), infinite where a hard constraint is broken.

        Parameters
        ----------
        r : array of shape (m,)
            The residuals t − f.
        """
        return self.loss_term.losses(r)
