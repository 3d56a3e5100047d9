"""The one piece of memory that holds all of a solve's kernel values."""

from math import isqrt
from typing import Any

import numpy as np

from convexsvm.numerics.arrays import Numbers


class Workspace:
    """Square arrays take its start, one after another, and one longer-lived array its end.

    The system gives memory only to the pages that are written, and giving it costs more than the
    kernel values that fill them. So the same pages are used again.
    """

    def __init__(self, size: int) -> None:
        self.size = self._unreserved = size - size % 64
        self._bytes: Numbers = np.empty(self.size, np.uint8)

    def side(self, dtype: type[Any]) -> int:
        """Of the largest square that there is room for."""
        return isqrt(self._unreserved // np.dtype(dtype).itemsize)

    def square(self, side: int, dtype: type[Any]) -> Numbers:
        """It takes the place of the last one."""
        size = side * side * np.dtype(dtype).itemsize
        return np.reshape(self._bytes[: self._unreserved][:size].view(dtype), (side, side))

    def reserve(self, rows: int, columns: int, dtype: type[Any]) -> Numbers:
        """It takes the place of the last one that was reserved."""
        size = rows * columns * np.dtype(dtype).itemsize
        self._unreserved = self.size - size - -size % 64
        return np.reshape(self._bytes[self._unreserved :][:size].view(dtype), (rows, columns))

    def release(self) -> None:
        self._unreserved = self.size
