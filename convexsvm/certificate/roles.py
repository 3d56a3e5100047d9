"""Where each point of a classifier lies."""

import numpy as np
from numpy.typing import NDArray

from convexsvm.numerics.arithmetic import ROUNDOFF, Enclosure
from convexsvm.numerics.arrays import Floats, Mask, largest

ROLES = _, ON_MARGIN, INSIDE, MISCLASSIFIED = (
    "outside",
    "on margin",
    "inside",
    "misclassified",
)
_NAMES = np.array(ROLES)


def margin_roles(y: Floats, f: Enclosure, free: Mask, residual: float) -> NDArray[np.str_]:
    """yf > 1 is outside the margin, yf = 1 on it, yf < 1 inside, and a wrong sign misclassified.

    Equality is judged at the answer's own accuracy: how far its `free` support vectors miss the
    margin, as far as its complementarity `residual` confirms that they should be on it.
    """
    excess = y * f.value - 1
    missed = min(largest(excess[free]), residual)
    width = min(4 * missed, 1e-2) + 4 * f.error + 16 * ROUNDOFF
    # By their places in ROLES, since choosing among numbers is quicker than among words.
    roles = np.where(np.abs(excess) <= width, 1, np.where(excess < 0, 2, 0))
    return _NAMES[np.where((f.value > 0) != (y > 0), 3, roles)]
