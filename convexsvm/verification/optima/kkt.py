"""All optima, from the KKT conditions at one of them.

The primal is that of a `Composite`: minimise ½‖w‖² + ℓ(r), with r = t − AF − Dw − Bz. Let (w, z) be
optimal, with the multipliers u. Then

- the optima of the primal are the points at which the same u is a subgradient of ℓ, and which have
  the same w if the objective has ½‖w‖²;
- the optima of the dual are the subgradients at the same r that give the same Φᵀβ + Dᵀu and Bᵀu.

Both sets are polytopes.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from convexsvm.duality.terms.loss import Loss
from convexsvm.duality.terms.maximum import MaximumLoss
from convexsvm.duality.terms.piecewise import PiecewiseLoss
from convexsvm.features.base import Features
from convexsvm.numerics.arrays import Floats, Indices, Mask, largest
from convexsvm.numerics.limits import require_dense_fits
from convexsvm.verification.optima.polytope import Moves, null_space, product

_ZERO = 1e-9  # a residual, or the distance of a multiplier from its bound, relative to its size


class _States(NamedTuple):
    """What each row allows. A row of a maximum is taken less the row of its partner.

    `fall` and `rise` are how far r may move while u stays a subgradient. `is_free` marks the kinks,
    where u may move, as far as `below` and `above`.
    """

    fall: Floats
    rise: Floats
    is_free: Mask
    below: Floats
    above: Floats
    partners: Indices


@dataclass(frozen=True, eq=False)
class KKTPoint:
    """An optimum, with its residuals `r` and multipliers `u`. `units` has the size of each r."""

    space: Features
    outputs: int
    has_ridge: bool
    A: sparse.csr_array
    D: sparse.csr_array
    B: sparse.csr_array
    losses: Iterable[tuple[slice, Loss]]
    r: Floats
    u: Floats
    units: Floats

    @cached_property
    def _states(self) -> _States:
        m = len(self.r)
        fall, rise, below, above = np.zeros((4, m))
        whole = _States(fall, rise, np.zeros(m, bool), below, above, np.full(m, -1))
        for rows, loss in self.losses:
            part = _states_of(loss, self.r[rows], self.u[rows], self.units[rows])
            first = rows.indices(m)[0]
            part = part._replace(partners=np.where(part.partners < 0, -1, part.partners + first))
            for array, own in zip(whole, part, strict=True):
                array[rows] = own
        return whole

    @property
    def kinks(self) -> int:
        """The number of multipliers that may differ in another optimum."""
        return int(np.count_nonzero(self._states.is_free))

    @cached_property
    def _less_partners(self) -> sparse.csr_array:
        partners, m = self._states.partners, len(self.r)
        rows = np.flatnonzero(partners >= 0)
        paid = sparse.csr_array((np.ones(len(rows)), (rows, partners[rows])), (m, m))
        return sparse.csr_array(sparse.eye_array(m) - paid)

    def primal_moves(self, to_b: Floats) -> Moves:
        """`to_b` @ z is the intercept that goes with the values of the space."""
        slopes, k, states = self.B, self.outputs, self._states
        if not self.has_ridge:
            features = sparse.kron(sparse.csr_array(self.space.matrix), sparse.eye_array(k))
            in_w = self.A @ features + self.D if self.D.nnz else self.A @ features
            slopes = sparse.hstack([in_w, slopes], "csr")
        slopes = -(self._less_partners @ slopes)
        is_fixed = (states.fall == 0) & (states.rise == 0)
        directions = null_space(slopes[is_fixed])
        w, z = np.split(directions, [len(directions) - self.B.shape[1]])
        changes = {"b": to_b @ z}
        if not self.has_ridge:
            origin = self.space.uncentred(np.zeros(len(w) // k), 1.0)
            changes = {"w": w, "b": changes["b"] - np.kron(origin, np.eye(k)) @ w}
        r = product(slopes[~is_fixed], directions)
        return _within(changes, r, states.fall[~is_fixed], states.rise[~is_fixed])

    def dual_moves(self) -> Moves:
        """The changes are those of "u"."""
        states = self._states
        free = self._less_partners[states.is_free]
        conditions = [free @ self.B]
        for output in range(self.outputs if free.shape[0] else 0):
            A, D = ((free @ each)[:, output :: self.outputs] for each in (self.A, self.D))
            if self.space.is_explicit:
                in_w = A @ sparse.csr_array(self.space.matrix)
                conditions.append(in_w + D if D.nnz else in_w)
            elif len(points := np.unique(A.indices)):
                require_dense_fits("The conditions on an optimal answer", len(points), len(points))
                conditions.append(sparse.csr_array(A[:, points] @ self.space.block(points)[0]))
        u = product(free.T, null_space(sparse.hstack(conditions).T))
        return _within({"u": u}, u, states.below, states.above)


def _within(changes: dict[str, Floats], slopes: Floats, fall: Floats, rise: Floats) -> Moves:
    """The moves y for which −fall ≤ slopes @ y ≤ rise."""
    moving = slopes.any(axis=1)
    limits, room = (
        np.vstack([slopes[moving], -slopes[moving]]),
        np.append(rise[moving], fall[moving]),
    )
    return Moves(changes, limits[room < np.inf], room[room < np.inf])


def _states_of(loss: Loss, r: Floats, u: Floats, units: Floats) -> _States:
    if isinstance(loss, PiecewiseLoss):
        return _piecewise_states(loss, r, u, units)
    partners, zeros = loss.around(u).partners, np.zeros(len(r))
    if partners is None:
        partners = np.full(len(r), -1)
    if not isinstance(loss, MaximumLoss):  # a smooth loss has one slope for each r, and the reverse
        return _States(zeros, zeros, zeros > 0, zeros, zeros, partners)
    # No piece may rise above the largest, which is a hard constraint on their difference.
    no_higher = PiecewiseLoss(zeros, zeros + np.inf, zeros)
    states = _piecewise_states(no_higher, r - r[partners], u, units)
    is_other = partners != np.arange(len(r))
    return states._replace(is_free=states.is_free & is_other, partners=partners)


def _piecewise_states(loss: PiecewiseLoss, r: Floats, u: Floats, units: Floats) -> _States:
    """At an optimum either u is on a bound, or r is on its target d·u. Both may be."""
    below, above = np.maximum(u - loss.lo, 0), np.maximum(loss.hi - u, 0)
    excess, widths = r - loss.d * u, np.where(loss.movable, loss.hi - loss.lo, np.inf)
    off_bound = np.minimum(below, above) / np.minimum(widths, largest(u) or 1.0)
    off_target = np.abs(excess) / units
    is_on_bound = off_bound <= np.maximum(off_target, _ZERO)
    is_on_target = off_target <= np.maximum(off_bound, _ZERO)
    is_low, is_high = is_on_bound & (below <= above), is_on_bound & (above <= below)
    return _States(
        fall=np.where(is_low, np.inf, np.where(is_high, np.maximum(excess, 0), 0)),
        rise=np.where(is_high, np.inf, np.where(is_low, np.maximum(-excess, 0), 0)),
        is_free=is_on_target & loss.movable & (loss.d == 0),
        below=below,
        above=above,
        partners=np.full(len(r), -1),
    )
