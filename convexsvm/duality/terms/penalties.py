"""Penalties on w. The multiplier of a penalty is v = Σ βⱼφⱼ."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from convexsvm.duality.terms.base import INFINITE_TERM, ZERO_TERM, Evaluation, Repair, Term
from convexsvm.duality.terms.vector import Vector
from convexsvm.numerics.arithmetic import Arithmetic
from convexsvm.numerics.arrays import Floats, Indices, Number, Numbers, largest
from convexsvm.numerics.rationals import floats, nearest


class Penalty(Term[Vector, Vector]):
    """A term in w. It must be strongly convex, or else a norm.

    Attributes
    ----------
    is_strongly_convex : bool
        Whether g(w) − ½‖w‖² is convex. Then g* is finite and smooth, β determines w, and the gap
        bounds the error in w. The conjugate of a norm is 0 on a ball, and infinite outside it.
    is_euclidean : bool
        Whether g depends on w only through ‖w‖², as a kernel without explicit features requires.
    """

    is_strongly_convex: ClassVar[bool]
    is_euclidean: ClassVar[bool]

    @abstractmethod
    def value(self, x: Vector, arithmetic: Arithmetic, stretch: Number = 1) -> Evaluation:
        """g(stretch·x)."""

    def repair(
        self, u: Vector, arithmetic: Arithmetic, drift: Numbers | Number = 0
    ) -> Repair[Vector]:
        """A scale for u, which is still safe after each entry has moved by up to `drift`.

        Only the scale may change, since β must change with u and remain feasible.
        """
        return Repair(u)

    @abstractmethod
    def weights_for(self, v: Vector) -> Vector:
        """A w at which v is a subgradient, if g*(v) is finite."""

    @abstractmethod
    def stationarity(
        self, w: Numbers, v: Vector, waived: Numbers, unit: float, *, free_origin: bool
    ) -> float:
        """The KKT residual of "v is a subgradient at w", with `waived` forgiven on each entry.

        Decision values are measured in `unit`. With a `free_origin`, a common shift of them is not
        counted, since the intercept makes up for it.
        """

    def last_bit_changes(
        self, v: Floats, last_bits: Floats, clearance: Floats, tol: float
    ) -> tuple[Indices, Floats] | None:
        """Some entries of v, and the changes in them after which v needs no repair.

        The changed entries are safe by `clearance`. None if more than its `last_bits` are amiss,
        or if the penalty does not know. The lower bound then pays for the scale.
        """
        return None


class SquaredNorm(Penalty):
    """½‖w‖², which is its own conjugate."""

    is_strongly_convex = True
    is_euclidean = True

    def value(self, x: Vector, arithmetic: Arithmetic, stretch: Number = 1) -> Evaluation:
        squared_norm, error = x.squared_norm
        value = stretch**2 * squared_norm / 2
        return Evaluation(value, stretch**2 * error / 2, abs(value))

    def conjugate(self, u: Vector, arithmetic: Arithmetic, scale: Number = 1) -> Evaluation:
        return self.value(u, arithmetic, scale)

    def weights_for(self, v: Vector) -> Vector:
        return v

    def stationarity(
        self, w: Numbers, v: Vector, waived: Numbers, unit: float, *, free_origin: bool
    ) -> float:
        """The largest difference between the decision values of w and of v."""
        difference = w - v.entries.value
        unexplained = np.sign(difference) * np.maximum(np.abs(difference) - waived, 0)
        if not unexplained.any():
            return 0.0
        shifts = floats(v.space.values(unexplained).value)
        return largest(shifts - shifts.mean() if free_origin else shifts) / unit


@dataclass(frozen=True)
class L1Norm(Penalty):
    """λ‖w‖₁, with λ as its `strength`. Its conjugate is 0 if ‖v‖∞ ≤ λ, and otherwise infinite."""

    strength: Number

    is_strongly_convex = False
    is_euclidean = False

    def value(self, x: Vector, arithmetic: Arithmetic, stretch: Number = 1) -> Evaluation:
        norm, error = arithmetic.total(np.abs(x.entries.value))
        error += x.entries.error.sum()
        factor = stretch * self.strength
        return Evaluation(factor * norm, factor * error, factor * norm)

    def conjugate(self, u: Vector, arithmetic: Arithmetic, scale: Number = 1) -> Evaluation:
        # Any norm below λ/2 allows every scale, and is raised so as not to divide by 0.
        norm = max((np.abs(u.entries.value) + u.entries.error).max(), self.strength / 2)
        return ZERO_TERM if scale <= self._safe_scale(norm, arithmetic) else INFINITE_TERM

    def repair(
        self, u: Vector, arithmetic: Arithmetic, drift: Numbers | Number = 0
    ) -> Repair[Vector]:
        sizes = np.abs(u.entries.value)
        norm = max((sizes + u.entries.error + drift).max(), self.strength)
        nominal_scale = self.strength / max(sizes.max(), self.strength)
        return Repair(u, self._safe_scale(norm, arithmetic), nominal_scale)

    def _safe_scale(self, norm: Number, arithmetic: Arithmetic) -> Number:
        """λ/norm, rounded down."""
        return self.strength / norm * (1 - 4 * arithmetic.roundoff)

    def weights_for(self, v: Vector) -> Vector:
        return Vector.exactly(v.space, 0 * v.entries.value)

    def stationarity(
        self, w: Numbers, v: Vector, waived: Numbers, unit: float, *, free_origin: bool
    ) -> float:
        """How far |vₖ| is above λ, or vₖ is short of λ·sign(wₖ), relative to λ.

        A weight whose vₖ is short matters only as far as it moves a decision value.
        """
        slopes = v.entries.value
        above, short = (
            floats(np.maximum(miss - waived, 0) / self.strength)
            for miss in (np.abs(slopes) - self.strength, self.strength - np.sign(w) * slopes)
        )
        effects = np.abs(floats(w)) * np.sqrt(v.space.largest_product) / unit
        return largest(np.maximum(above, np.minimum(short, effects)))

    def last_bit_changes(
        self, v: Floats, last_bits: Floats, clearance: Floats, tol: float
    ) -> tuple[Indices, Floats] | None:
        strength = nearest(self.strength)
        if not (np.abs(v) <= strength * (1 + tol / 4) + last_bits).all():
            return None
        target = strength * (1 - tol / 16)
        near_limit = np.flatnonzero(np.abs(v) + last_bits >= target)
        limits = np.maximum(target - clearance, 0)
        return near_limit, (np.clip(v, -limits, limits) - v)[near_limit]
