"""Where each point lies: against the margin, the tube, the boundary or the fitted function."""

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
# As in ROLES: clear of the edge, on it, and beyond it on the side that has a loss.
TUBE_ROLES = "inside tube", "on tube", "outside tube"
BOUNDARY_ROLES = "inside", "on boundary", "outlier"
FIT_ROLES = "below f", "on f", "above f"


def roles_by_side(
    names: tuple[str, ...], beyond: Floats, width: Floats | float, is_wrong: Mask | None = None
) -> NDArray[np.str_]:
    """A point that is within `width` of the edge is on it. One that `is_wrong` is misclassified."""
    # By their places in `names`, since choosing among numbers is quicker than among words.
    places = np.where(np.abs(beyond) <= width, 1, np.where(beyond > 0, 2, 0))
    return np.array(names)[places if is_wrong is None else np.where(is_wrong, 3, places)]


def margin_roles(y: Floats, f: Enclosure, free: Mask, residual: float) -> NDArray[np.str_]:
    """yf > 1 is outside the margin, yf = 1 on it, yf < 1 inside, and a wrong sign misclassified.

    Equality is judged at the answer's own accuracy: how far its `free` support vectors miss the
    margin, as far as its complementarity `residual` confirms that they should be on it.
    """
    excess = y * f.value - 1
    missed = min(largest(excess[free]), residual)
    width = min(4 * missed, 1e-2) + 4 * f.error + 16 * ROUNDOFF
    return roles_by_side(ROLES, -excess, width, (f.value > 0) != (y > 0))
