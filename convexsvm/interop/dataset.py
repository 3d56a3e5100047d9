"""What a data file holds."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from convexsvm.arrays import Floats, Matrix


@dataclass(frozen=True, eq=False)
class Dataset:
    """`reading` tells the user how the file was understood."""

    X: Matrix
    y: NDArray[Any]
    reading: str


def whole_if_possible(labels: Floats) -> NDArray[Any]:
    """So that the classes read −1 and 1, as in the file, and not −1.0 and 1.0."""
    whole = (np.abs(labels) < 2**53).all() and (labels == np.round(labels)).all()
    return labels.astype(np.int64) if whole else labels
