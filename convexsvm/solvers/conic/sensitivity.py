"""How far the answer to a conic program moves when its slopes move by their last bits."""

from dataclasses import replace

import numpy as np

from convexsvm.duality.conic import ConicModel, ConicPoint
from convexsvm.numerics.arithmetic import ROUNDOFF
from convexsvm.numerics.arrays import Floats
from convexsvm.solvers.conic.polish import can_polish, polished
from convexsvm.solvers.conic.solvers import assess_conic
from convexsvm.solvers.options import Options


def slope_rounding(model: ConicModel, point: ConicPoint) -> Floats:
    """The last bit of the terms in each column's stationarity, in the given program's units."""
    return np.asarray(ROUNDOFF * (np.abs(point.z) @ abs(model.scaled.A)) / model.columns)


@np.errstate(all="ignore")
def moves_of_x(
    model: ConicModel, point: ConicPoint, push: Floats, options: Options
) -> list[Floats]:
    """The changes in the given program's x when `push` is added to its q, and when taken off.

    The list is empty if the polish cannot tell.
    """
    scaled, moves = model.scaled, []
    if not can_polish(scaled, point.s):
        return []
    for sign in (1, -1):
        pushed = replace(scaled, q=scaled.q + sign * model.columns * push)
        for moved in polished(pushed, point, options.deadline):  # whose last steps may diverge
            if assess_conic(model, pushed, moved, options).certificate.optimal:
                moves.append(model.columns * (moved.x - point.x))
    return [] if options.deadline.passed else moves
