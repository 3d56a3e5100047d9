"""The quadratic program that the interior-point method works on.

It is some terms of a form in explicit features, with the others held where they are. Let
v = (w, b), and let A have the rows aⱼ = (φⱼ, column j of G), for the equalities Gβ = s. Then

    r = t − Av        are the residuals,
    r − dβ            is the reduced gradient of the dual, which is 0 on a free term,
    Ev = Aᵀβ + c      is stationarity in v.

The diagonal matrix E is 1 on w and 0 on b, and the `constant` c is what the held terms and the
sums s contribute. A term is damped if dⱼ > 0.

The `BoxDual` of a composite is the same program, with its points ψⱼ for φⱼ and its z for b. If it
has no ridge, E is 0.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from convexsvm.duality.form import Form
from convexsvm.duality.terms.piecewise import PiecewiseLoss
from convexsvm.numerics import tall
from convexsvm.numerics.arrays import Floats, Indices, Mask, Matrix, squared_row_norms
from convexsvm.solvers.box_dual import BoxDual
from convexsvm.solvers.progress import with_part

if TYPE_CHECKING:
    from convexsvm.solvers.interior_point.products import Product

_SAMPLED_ROWS = 1_000


class Iterate(NamedTuple):
    """A point, with its residuals r and its `stationarity` residual Aᵀβ + c − Ev.

    Both are updated along with the point. Computed afresh, their rounding would change at every
    step, and the large weights of a Newton step near the optimum would magnify that.
    """

    beta: Floats
    v: Floats
    r: Floats
    stationarity: Floats


def with_held_terms(
    held: Floats, chosen: Indices | slice, point: tuple[Floats, Floats]
) -> tuple[Floats, Floats]:
    """The whole problem's β and v, from those of its `subproblem` in the chosen terms."""
    return with_part(held, chosen, point[0]), point[1]


@dataclass(frozen=True, eq=False)
class ExplicitQP:
    """`features` has a row φⱼ for each term, and `groups` is G."""

    features: Matrix
    groups: Floats
    t: Floats
    lo: Floats
    hi: Floats
    d: Floats
    constant: Floats
    target_size: float
    has_ridge: bool = True

    @classmethod
    def of(cls, form: Form) -> Self:
        """With all the terms of the form."""
        features = form.space.matrix
        constant = np.append(np.zeros(features.shape[1]), -form.sums)
        return cls(
            features, form.groups, form.t, form.lo, form.hi, form.d, constant, form.target_size
        )

    @classmethod
    def of_box_dual(cls, dual: BoxDual) -> Self:
        """With all the rows of a composite."""
        (points, first), loss = dual.explicit_points(), dual.loss
        constant = np.append(first, -dual.g)
        rows = points, dual.G, dual.t, loss.lo, loss.hi, loss.d
        return cls(*rows, constant, dual.target_size, dual.terms.has_ridge)

    def subproblem(self, chosen: Indices, beta: Floats) -> "ExplicitQP":
        """The problem in the chosen terms, with the others held at this β."""
        held = beta.copy()
        held[chosen] = 0
        return ExplicitQP(
            features=self.features[chosen],
            groups=self.groups[:, chosen],
            t=self.t[chosen],
            lo=self.lo[chosen],
            hi=self.hi[chosen],
            d=self.d[chosen],
            constant=self.combined(held),
            target_size=self.target_size,
            has_ridge=self.has_ridge,
        )

    @property
    def n_features(self) -> int:
        return int(self.features.shape[1])

    @property
    def n_unknowns(self) -> int:
        """The length of v."""
        return len(self.constant)

    @cached_property
    def loss(self) -> PiecewiseLoss:
        return PiecewiseLoss(self.lo, self.hi, self.d)

    @cached_property
    def is_hard(self) -> Mask:
        """The terms whose loss is a constraint."""
        return np.asarray(np.isinf(self.hi - self.lo) & (self.d == 0))

    @cached_property
    def has_overlapping_groups(self) -> bool:
        """Whether some term is in several equalities, as none of a form is."""
        return len(self.groups) > 1 and bool((np.count_nonzero(self.groups, axis=0) > 1).any())

    @cached_property
    def is_piecewise_linear(self) -> bool:
        """Whether every box is finite and no term is damped."""
        return not self.d.any() and bool(np.isfinite(self.hi - self.lo).all())

    @property
    def is_strictly_feasible(self) -> bool:
        """Whether each of the sums, taken alone, lies strictly within what the boxes allow."""
        for row, held in zip(self.groups, self.constant[self.n_features :], strict=True):
            ends = (row * self.lo)[row != 0], (row * self.hi)[row != 0]
            if not np.minimum(*ends).sum() < -held < np.maximum(*ends).sum():
                return False
        return len(self.t) > 0

    @cached_property
    def penalty(self) -> Floats:
        """The diagonal of E."""
        return (np.arange(self.n_unknowns) < (self.n_features if self.has_ridge else 0)).astype(
            float
        )

    @cached_property
    def gram(self) -> Floats:
        """K = ΦΦᵀ, for dense features."""
        return np.asarray(self.features @ self.features.T)

    @cached_property
    def last_products(self) -> "dict[type, Product | None]":
        """Where the normal equations keep their last AᵀΘA, for each type of float."""
        return {}

    def typical_squared_norm(self) -> float:
        """The mean of ‖φⱼ‖² over the first rows."""
        return float(squared_row_norms(self.features[:_SAMPLED_ROWS]).mean())

    def residual_scale(self, r: Floats) -> float:
        """The size of the targets, or else of these residuals, or else a guess at that of f."""
        if self.target_size or r.any():
            return self.target_size or float(np.abs(r).mean())
        sums = np.abs(self.constant[self.n_features :]).sum()
        return float(sums * self.typical_squared_norm() / self.n_features) or 1.0

    def violations(self, beta: Floats, reduced_gradient: Floats) -> Floats:
        """For a term on a bound, how steeply the dual rises as the term leaves it."""
        return np.where(beta < self.hi, reduced_gradient, -reduced_gradient)

    def times(self, v: Floats) -> Floats:
        """Av."""
        w, b = v[: self.n_features], v[self.n_features :]
        values = tall.times(self.features, w)
        values += b[0] * self.groups[0] if len(b) == 1 else b @ self.groups
        return np.asarray(values)

    def transposed_times(self, beta: Floats) -> Floats:
        """Aᵀβ."""
        if isinstance(self.features, np.ndarray):
            return np.concatenate([tall.combination(beta, self.features), self.groups @ beta])
        return np.concatenate([self._transposed_features @ beta, self.groups @ beta])

    def combined(self, beta: Floats) -> Floats:
        """Aᵀβ + c."""
        return self.transposed_times(beta) + self.constant

    def iterate_at(self, beta: Floats, v: Floats) -> Iterate:
        return Iterate(beta, v, self.t - self.times(v), self.combined(beta) - self.penalty * v)

    def moved(self, point: Iterate, beta: Floats, dv: Floats, df: Floats) -> Iterate:
        """The iterate at this β and v + dv. `df` is A·dv."""
        of_beta = self.transposed_times(beta - point.beta)
        stationarity = point.stationarity + of_beta - self.penalty * dv
        return Iterate(beta, point.v + dv, point.r - df, stationarity)

    @cached_property
    def _transposed_features(self) -> Matrix:
        return self.features.T
