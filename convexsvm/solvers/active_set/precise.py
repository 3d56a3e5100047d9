"""Going on in more bits, where float64 cannot certify an answer."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from convexsvm.certificate.duality_gap import Assessment, assess
from convexsvm.duality.form import Form
from convexsvm.duality.model import Model, carried_over
from convexsvm.features.precise import PreciseFeatures
from convexsvm.numerics.arrays import Floats, Numbers, infinite, largest
from convexsvm.numerics.limits import MOST_BITS
from convexsvm.numerics.number_systems import RATIONALS, Balls, Exactness
from convexsvm.numerics.rationals import floats
from convexsvm.solvers.active_set.independent import dependences
from convexsvm.solvers.active_set.pivoting import Pivoting
from convexsvm.solvers.budget import Budget, Deadline
from convexsvm.solvers.external.in_time import call_in_time

_OPERATIONS = 2e9  # some minutes at the most
_QUICK_ROWS = 40  # of a ray, whose proof takes a moment


class PreciseFinish(NamedTuple):
    """The last `assessment`, if there was one, or else a `ray` that is proved to be unbounded."""

    space: PreciseFeatures
    assessment: Assessment | None
    ray: Numbers | None
    steps: int
    cause: str


def finish_precisely(
    instance: Model, start: Floats, tol: float, deadline: Deadline
) -> PreciseFinish:
    """Pivot from `start`, and double the bits until the certificate holds."""
    budget = Budget(10**9, _OPERATIONS, deadline)
    rough, space = instance.precise_form(Balls(64))
    beta = np.nan_to_num(start, nan=0, posinf=0, neginf=0)
    bits, assessment = _bits_needed(rough, space, largest(beta), tol), None
    cause = f"Even {MOST_BITS:,} bits are too few. Lower C or any degree."
    if rough.may_be_unbounded:
        cause = (
            f"The classes come so close in feature space that {MOST_BITS:,} bits cannot measure "
            "the margin, if there is one. Use a finite C or a narrower kernel."
        )
    while True:
        form, space = instance.precise_form(Balls(bits))
        method = Pivoting(form, space, carried_over(beta, form), budget)
        converged = method.run()
        if method.ray is not None:
            if (ray := proved_ray(instance, method.ray, deadline)) is not None:
                return PreciseFinish(space, None, ray, budget.steps_taken, cause)
        elif converged and method.noise <= tol / 2**20 * (form.target_size or 1):
            assessment = _assessed(form, method, tol)
        beta = method.beta
        if (assessment and assessment.certificate.optimal) or bits >= MOST_BITS:
            break
        if budget.exhausted:
            cause = f"The solve in {bits} bits ran out of steps. Lower C, or take fewer rows."
            break
        bits, assessment = min(2 * bits, MOST_BITS), None
    if assessment and not 1e-300 < abs(assessment.dual_value or 1) < 1e300:
        assessment = None
        cause = "The optimum is beyond the range of floats. Scale the features or C."
    return PreciseFinish(space, assessment, None, budget.steps_taken, cause)


def _assessed(form: Form, method: Pivoting, tol: float) -> Assessment:
    """A w whose values are all below what the numbers resolve is 0."""
    assessment = assess(form, method.beta, None, None, tol)
    _, w, b = assessment.point
    if w.any() and np.abs(assessment.f.value - b @ form.groups).max() <= method.noise:
        flat = assess(form, method.beta, 0 * w, None, tol)
        if flat.certificate.optimal:
            return flat
    return assessment


def _bits_needed(form: Form, space: PreciseFeatures, largest_beta: float, tol: float) -> int:
    """A third of the bits must span from the largest sum of terms down to the tolerance."""
    widths = form.hi - form.lo
    cap = max([1, largest_beta, *widths[~infinite(widths)], *(1 / form.d[form.d > 0])])
    span = math.log2(len(widths) * math.ceil(cap) * math.ceil(space.size or 1)) - math.log2(tol)
    return min(64 * math.ceil(3 * (span + 24) / 64), MOST_BITS)


def proved_ray(instance: Model, ray: Numbers, deadline: Deadline) -> Numbers | None:
    """A direction that looks flat may be curved below the last bit. This is a flat one near it.

    The ray keeps its entries on the terms that depend on others, and those others are solved for.
    """
    proof = partial(_flat_direction, instance.with_data(shared=None), ray)
    return call_in_time(proof, deadline, is_quick=int(np.count_nonzero(ray)) <= _QUICK_ROWS)


def _flat_direction(instance: Model, ray: Numbers) -> Numbers | None:
    if instance.data.kernel.exactness < Exactness.RATIONALS:
        return None
    rows = np.argsort(-np.abs(floats(ray)))[: np.count_nonzero(ray)]
    form, space = instance.on_rows(rows).precise_form(RATIONALS)
    basis, outside, shares = dependences(form, space, np.arange(len(rows)))
    flat = ray[rows]
    flat[basis] = -shares @ flat[outside]
    is_unbounded = infinite(form.room_toward(0 * flat, flat))[flat != 0].all()
    if not (len(outside) and is_unbounded and form.t @ flat > 0):
        return None
    result = ray.copy()
    result[rows] = flat
    return result
