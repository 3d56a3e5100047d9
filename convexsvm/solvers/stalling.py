"""Noticing that an iteration has stopped making progress."""

import math
from collections import Counter
from collections.abc import Hashable

import numpy as np

from convexsvm.numerics.arrays import Mask


class CycleDetector:
    """Counts the visits to each active set. In exact arithmetic none would come back."""

    def __init__(self) -> None:
        self._visits: Counter[int] = Counter()

    def visit(self, masks: list[Mask], members: Hashable = ()) -> int:
        """Record the active set that these describe, and return how often it has been seen."""
        state = hash((np.packbits(masks).tobytes(), members))
        self._visits[state] += 1
        return self._visits[state]


class StallCounter:
    """`count` is the number of iterations since the error last fell tenfold, to `best`."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.best, self.count = math.inf, 0

    def record(self, error: float) -> None:
        if error < self.best / 10:
            self.best, self.count = error, 0
        else:
            self.count += 1
