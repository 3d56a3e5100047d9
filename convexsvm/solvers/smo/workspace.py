"""The one piece of memory that holds all of a solve's kernel values."""

from math import isqrt

import numpy as np

from convexsvm.features.tiles.base import FloatType
from convexsvm.numerics.arrays import Numbers

_ALIGNMENT = 64  # bytes


class Workspace:
    """`size` bytes. One longer-lived array takes their start, and a square array comes next.

    The system gives memory only to the pages that are written, and giving it costs more than the
    kernel values that fill them. So the same pages are used again.
    """

    def __init__(self, size: int) -> None:
        self.size, self._reserved = size - size % _ALIGNMENT, 0
        self._bytes: Numbers = np.empty(self.size, np.uint8)

    def max_side(self, dtype: FloatType) -> int:
        """The side of the largest square that there is room for."""
        return isqrt((self.size - self._reserved) // np.dtype(dtype).itemsize)

    def square(self, side: int, dtype: FloatType) -> Numbers:
        """An uninitialised square array, which overwrites the last one."""
        size = side * side * np.dtype(dtype).itemsize
        return np.reshape(self._bytes[self._reserved :][:size].view(dtype), (side, side))

    def reserve(self, rows: int, columns: int, dtype: FloatType) -> Numbers:
        """An uninitialised array that no square overwrites. It replaces the last one reserved."""
        size = rows * columns * np.dtype(dtype).itemsize
        self._reserved = size + -size % _ALIGNMENT
        return np.reshape(self._bytes[:size].view(dtype), (rows, columns))

    def release(self) -> None:
        """Let squares use the reserved memory again."""
        self._reserved = 0
