"""The proof, in rationals, that a dual is unbounded along a ray."""

from functools import partial

import numpy as np

from convexsvm.duality.model import Model
from convexsvm.numerics.arrays import Numbers, infinite
from convexsvm.numerics.number_systems import RATIONALS, Exactness
from convexsvm.numerics.rationals import floats
from convexsvm.solvers.active_set.independent import dependences
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.external.in_time import call_in_time

_QUICK_ROWS = 40  # of a ray, whose proof takes a moment


def proved_ray(model: Model, ray: Numbers, deadline: Deadline) -> Numbers | None:
    """A direction that looks flat may be curved below the last bit. This is a flat one near it.

    The ray keeps its entries on the terms that depend on others, and those others are solved for.
    """
    proof = partial(_flat_direction, model, ray)
    return call_in_time(proof, deadline, is_quick=int(np.count_nonzero(ray)) <= _QUICK_ROWS)


def _flat_direction(model: Model, ray: Numbers) -> Numbers | None:
    if model.data.kernel.exactness < Exactness.RATIONALS:
        return None
    rows = np.argsort(-np.abs(floats(ray)))[: np.count_nonzero(ray)]
    form, space = model.on_rows(rows).precise_form(RATIONALS)
    basis, outside, shares = dependences(form, space, np.arange(len(rows)))
    flat = ray[rows]
    flat[basis] = -shares @ flat[outside]
    is_unbounded = infinite(form.room_toward(0 * flat, flat))[flat != 0].all()
    if not (len(outside) and is_unbounded and form.t @ flat > 0):
        return None
    result = ray.copy()
    result[rows] = flat
    return result
