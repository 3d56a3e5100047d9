"""One piece of memory for the square arrays that a solve needs one after another."""

from math import isqrt
from typing import Any

import numpy as np

from convexsvm.arrays import Numbers


class Workspace:
    """Fresh memory costs more than the kernel values that fill it, so it is used again."""

    def __init__(self, budget: int, largest_side: int) -> None:
        self.budget = budget
        self._bytes = np.empty(min(budget, 8 * largest_side**2), np.uint8)

    def side(self, dtype: type[Any]) -> int:
        """Of the largest square within the budget."""
        return isqrt(self.budget // np.dtype(dtype).itemsize)

    def square(self, side: int, dtype: type[Any]) -> Numbers:
        """It takes the place of the last one."""
        needed = side * side * np.dtype(dtype).itemsize
        if needed > len(self._bytes):
            self._bytes = np.empty(needed, np.uint8)
        return self._bytes[:needed].view(dtype).reshape(side, side)
