"""An upper bound for a fit that passes through its targets, at a price C that is very large.

Floats miss each target by their last bits, and C times that may exceed the tolerance. But if the
points' Gram matrix has no eigenvalue below σ, some change δ in w with ‖δ‖ ≤ ‖misses‖/√σ removes
every miss. The bound is P(w + δ), which needs only that length.
"""

from copy import copy
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf

from convexsvm.certificate.bounds import Bound, primal_bound_at, residuals_at
from convexsvm.certificate.report import FORGIVEN_MISS
from convexsvm.certificate.residuals import LAST_BITS
from convexsvm.duality.form import Form
from convexsvm.duality.terms.vector import Vector
from convexsvm.numerics.arithmetic import ROUNDOFF, Enclosure
from convexsvm.numerics.arrays import Indices, Number, Numbers, largest, length
from convexsvm.numerics.limits import TESTED_ROWS
from convexsvm.numerics.rationals import floats


class Interpolated(NamedTuple):
    """`distance` bounds ‖δ‖."""

    bound: Bound
    distance: float


class _Pinned(NamedTuple):
    """The fit after δ has put f on the targets of the `anchors`, one free term at each point.

    The `terms` are all those at such a point, and `owners` has the anchor of each. `residuals` has
    their new residuals, and the old ones of the others. `misses` bounds how far f must move.
    """

    anchors: Indices
    terms: Indices
    owners: Indices
    residuals: Enclosure
    misses: Numbers


def interpolated_bound(
    form: Form, w: Vector, b: Numbers, beta: Numbers, bounds: tuple[Bound, Bound], tol: float
) -> Interpolated | None:
    """An upper bound within `tol` of the lower one, if the `bounds` so far are further apart.

    None unless the free terms miss their targets only by their last bits.
    """
    dual, primal = bounds
    if not (form.penalty.is_euclidean and 0 < dual.safe < np.inf):
        return None
    wanted = dual.safe * form.arithmetic.read(1 + tol)[()]
    if not primal.safe > wanted or (pinned := _pin_free_terms(form, w, b, beta)) is None:
        return None
    unmoved = primal_bound_at(form, w, b, pinned.residuals)
    if unmoved.safe > wanted or len(pinned.anchors) > TESTED_ROWS:
        return None

    # Where b is free, it is the weight of one more feature, which is constant and has no penalty.
    constant = form.space.largest_squared_length if form.has_free_origin else 0.0
    if not (floor := _eigenvalue_floor(form, pinned.anchors, constant)):
        return None
    # Twice the length, to cover its own rounding.
    distance = 2 * length(floats(pinned.misses[pinned.anchors])) / np.sqrt(floor)
    safe = _bound_after_move(form, w, b, pinned, distance, constant)
    bound = Bound(safe - (unmoved.safe - unmoved.value), safe)  # what δ costs is no rounding
    return Interpolated(bound, distance) if safe <= wanted else None


def _pin_free_terms(form: Form, w: Vector, b: Numbers, beta: Numbers) -> _Pinned | None:
    """None if there are no free terms, or if they miss by more than their last bits."""
    space, roundoff = form.space, form.arithmetic.roundoff
    free = np.flatnonzero(form.loss_term.at_kink(beta))
    if form.is_margin or not form.target_size or not len(free):
        return None
    r, error = residuals_at(form, w, b)
    last_bits = LAST_BITS * space.largest_product * length(floats(beta[free]))
    if not largest(floats(r[free])) <= FORGIVEN_MISS * form.target_size + last_bits:
        return None

    anchors = free[np.unique(space.sites[free], return_index=True)[1]]
    anchor_at = np.full(len(r), -1)
    anchor_at[space.sites[anchors]] = anchors
    terms = np.flatnonzero(anchor_at[space.sites] >= 0)
    owners = anchor_at[space.sites[terms]]

    # An anchor fixes f at its point, clear of the rounding of its own target.
    t_error = form.t_rounding * roundoff * np.abs(form.t)
    clearance = 2 * t_error * np.where(beta > 0, 1, -1)
    t_apart, b_apart = (each[terms] - each[owners] for each in (form.t, b @ form.groups))
    misses = np.abs(r) + error + np.abs(clearance)
    r[terms] = t_apart - b_apart - clearance[owners]
    sizes = np.abs(t_apart) + np.abs(b_apart) + np.abs(clearance[owners])
    error[terms] = t_error[terms] + 4 * roundoff * sizes
    return _Pinned(anchors, terms, owners, Enclosure(r, error), misses)


def _bound_after_move(
    form: Form, w: Vector, b: Numbers, pinned: _Pinned, distance: float, constant: float
) -> Number:
    """Bound P(w + δ), for a δ that pins these terms and is no longer than `distance`."""
    space, read = form.space, form.arithmetic.read
    r, error = pinned.residuals
    shifts = read(np.full(len(r), distance * np.sqrt(space.largest_squared_length + constant)))
    shifts[pinned.terms] = 0
    residuals = Enclosure(r, error + shifts)

    # ‖w + δ‖² is ‖w‖² + 2w·δ + ‖δ‖².
    squared_norm, norm_error = w.squared_norm
    along_w = read(distance * np.sqrt(float(abs(squared_norm) + norm_error)))[()]
    if not space.is_explicit:  # w·δ is Σ cⱼ δ·φⱼ, and b's part cancels as far as Σ cⱼ is 0
        shifts[pinned.terms] = pinned.misses[pinned.owners]
        total, total_error = form.arithmetic.total(w.entries.value)
        of_b = (abs(total) + total_error) * read(distance * np.sqrt(constant))[()]
        along_w = min(along_w, np.abs(w.entries.value) @ shifts + of_b)
    moved = copy(w)  # the penalty reads nothing but its length
    moved.squared_norm = Enclosure(squared_norm, norm_error + 2 * along_w + read(distance**2)[()])
    return primal_bound_at(form, moved, b, residuals).safe


def _eigenvalue_floor(form: Form, terms: Indices, constant: float) -> float:
    """A σ that no eigenvalue of the Gram matrix plus this constant is below, or 0.

    If Cholesky's method runs through on K − σI, that is within n + 1 roundoffs of its trace of a
    positive definite matrix.
    """
    count, size = len(terms), form.space.largest_squared_length + constant
    shift = 1e-4 * size
    while True:
        gram, entry_error = form.space.block(terms)
        error = count * (entry_error + (count + 4) * ROUNDOFF * size)
        gram += constant
        gram.ravel()[:: count + 1] -= shift + 2 * error
        if not dpotrf(gram.T, lower=True, clean=False, overwrite_a=True)[1]:
            return shift
        if not shift > error:
            return 0.0
        shift /= 300
