"""An upper bound for a fit that passes through its targets, at a price C that is very large.

Floats miss each target by their last bits, and C times that may exceed the tolerance. But if the
points' Gram matrix has no eigenvalue below σ, some change δ in w with ‖δ‖ ≤ ‖misses‖/√σ removes
every miss. The bound is P(w + δ), which needs only that length.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf

from convexsvm.certificate.bounds import Bound, Vector, primal_bound_at, residuals_at
from convexsvm.certificate.report import FORGIVEN_MISS
from convexsvm.certificate.residuals import LAST_BITS
from convexsvm.duality.form import Form
from convexsvm.numerics.arithmetic import ROUNDOFF, Enclosure
from convexsvm.numerics.arrays import Indices, Number, Numbers, largest, length
from convexsvm.numerics.limits import TESTED_ROWS
from convexsvm.numerics.rationals import floats


class Interpolated(NamedTuple):
    """`distance` bounds ‖δ‖."""

    bound: Bound
    distance: float


def interpolated_bound(
    form: Form, w: Vector, b: Numbers, beta: Numbers, wanted: Number
) -> Interpolated | None:
    """None unless the free terms miss only by their last bits, and P can come down to `wanted`."""
    space, read = form.space, form.arithmetic.read
    free = np.flatnonzero((form.room(beta) > 0) & (form.d == 0))
    if form.is_margin or not form.target_size or not len(free):
        return None
    r, doubt = residuals_at(form, w, b)
    last_bits = LAST_BITS * space.largest_product * length(floats(beta[free]))
    if not largest(floats(r[free])) <= FORGIVEN_MISS * form.target_size + last_bits:
        return None

    # One free term at each point fixes f there, clear of the rounding of its own target.
    anchors = free[np.unique(space.sites[free], return_index=True)[1]]
    anchor_at = np.full(len(r), -1)
    anchor_at[space.sites[anchors]] = anchors
    fixed = np.flatnonzero(anchor_at[space.sites] >= 0)
    own = anchor_at[space.sites[fixed]]
    t_doubt = form.t_rounding * form.arithmetic.roundoff * np.abs(form.t)
    clearance = 2 * t_doubt * np.where(beta > 0, 1, -1)
    t_apart, b_apart = (each[fixed] - each[own] for each in (form.t, b @ form.groups))
    misses = np.abs(r) + doubt + np.abs(clearance)
    r[fixed] = t_apart - b_apart - clearance[own]
    parts = np.abs(t_apart) + np.abs(b_apart) + np.abs(clearance[own])
    doubt[fixed] = t_doubt[fixed] + 4 * form.arithmetic.roundoff * parts

    unmoved = primal_bound_at(form, w, b, Enclosure(r, doubt))
    if unmoved.safe > wanted or len(anchors) > TESTED_ROWS:
        return None
    # Where b is free, it is the weight of one more feature, which is constant and has no penalty.
    constant = space.largest_squared_length if form.has_free_origin else 0.0
    if not (floor := _eigenvalue_floor(form, anchors, constant)):
        return None
    distance = 2 * length(floats(misses[anchors])) / np.sqrt(floor)  # twice, for its own rounding
    shifts = read(np.full(len(r), distance * np.sqrt(space.largest_squared_length + constant)))
    shifts[fixed] = 0
    doubt = doubt + shifts

    along_w = read(distance * np.sqrt(float(abs(w.squared_norm) + w.norm_error)))[()]
    if not space.is_explicit:  # w·δ is Σ cⱼ δ·φⱼ, and b's part cancels as far as Σ cⱼ is 0
        shifts[fixed] = misses[own]
        total, error = form.arithmetic.total(w.w.value)
        of_b = (abs(total) + error) * read(distance * np.sqrt(constant))[()]
        along_w = min(along_w, np.abs(w.w.value) @ shifts + of_b)
    moved = w._replace(norm_error=w.norm_error + 2 * along_w + read(distance**2)[()])
    safe = primal_bound_at(form, moved, b, Enclosure(r, doubt)).safe
    bound = Bound(safe - (unmoved.safe - unmoved.value), safe)  # what δ costs is no rounding
    return Interpolated(bound, distance) if safe <= wanted else None


def _eigenvalue_floor(form: Form, terms: Indices, constant: float) -> float:
    """A σ that no eigenvalue of the Gram matrix plus this constant is below, or 0.

    If Cholesky's method runs through on K − σI, that is within n + 1 roundoffs of its trace of a
    positive definite matrix.
    """
    count, size = len(terms), form.space.largest_squared_length + constant
    shift = 1e-4 * size
    while True:
        gram, entry_error = form.space.block(terms)
        doubt = count * (entry_error + (count + 4) * ROUNDOFF * size)
        gram += constant
        gram.ravel()[:: count + 1] -= shift + 2 * doubt
        if not dpotrf(gram.T, lower=True, clean=False, overwrite_a=True)[1]:
            return shift
        if not shift > doubt:
            return 0.0
        shift /= 300
