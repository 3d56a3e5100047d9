"""What the decomposition, the certificate and the predictor ask of a kernel matrix K."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from convexsvm.arithmetic import ROUNDOFF, Enclosure
from convexsvm.arrays import Floats, Indices, Numbers, row_blocks
from convexsvm.machine.cores import share

READING = 2e-10  # seconds, for an entry that is in memory


class Sums(NamedTuple):
    """A product K·β in the making: `parts` has the three rows of `loops.enclose_lines`."""

    parts: Floats
    terms: int = 0
    size: float = 0.0

    @classmethod
    def zeros(cls, rows: int) -> "Sums":
        return cls(np.zeros((3, rows)))

    def enclosure(self) -> Enclosure:
        """Kernel values are rounded independently, so their errors add in squares."""
        totals, losses, spreads = self.parts
        value, second_order = totals + losses, self.terms**2 * ROUNDOFF * self.size
        return Enclosure(value, ROUNDOFF * (np.abs(value) + np.sqrt(spreads) + second_order))


class Tiles(ABC):
    """Parts of the symmetric `size` x `size` matrix K. An entry takes about `cost` seconds.

    No entry exceeds `largest`. With its product by a weight, Kᵢⱼ errs by rounding[i] + rounding[j]
    roundoffs of the `dtype`, relative to itself.
    """

    dtype: type[Any] = np.float64
    size: int
    cost: float
    largest: float
    rounding: Floats
    diagonal: Floats
    run = 512  # the rows that a thread takes at a time

    @abstractmethod
    def fill(self, rows: Indices, columns: Indices, into: Numbers, slots: Indices) -> None:
        """Put K[rows, columns[j]] in into[slots[j]]."""

    @abstractmethod
    def add_to(self, parts: Floats, rows: Indices, columns: Indices, weights: Floats) -> None:
        """Add K[rows, columns] @ weights to the parts of some `Sums`."""

    def fill_upper(self, rows: Indices, into: Numbers) -> None:
        """Put in the corner of `into` at least the upper triangle of K[rows, rows]."""
        self.fill(rows, rows, into, np.arange(len(rows)))

    def block(self, rows: Indices) -> Numbers:
        """K[rows, rows]."""
        result = np.empty((len(rows), len(rows)), self.dtype)
        self.fill(rows, rows, result, np.arange(len(rows)))
        return result

    def added(self, sums: Sums, rows: Indices, columns: Indices, weights: Floats) -> Sums:
        """sums + K[rows, columns] @ weights, compensated."""
        parts = sums.parts.copy()
        if len(columns):
            self.add_to(parts, rows, columns, weights)
        size = self.largest * float(np.abs(weights).sum())
        return Sums(parts, sums.terms + len(columns), sums.size + size)

    def product(self, rows: Indices, columns: Indices, weights: Floats) -> Floats:
        """K[rows, columns] @ weights, in the quickest way."""
        return self.added(Sums.zeros(len(rows)), rows, columns, weights).enclosure().value

    def rough(self) -> "Tiles":
        """K in float32, if that is quicker."""
        return self

    def _in_runs(self, task: Callable[[slice], object], rows: int, columns: int) -> None:
        """An even number of runs, all of about one length, leaves no core idle at the end."""
        count = 2 * -(-rows // (2 * self.run)) or 1
        length = min(max(64, 64 * -(-rows // (64 * count))), self.run)
        runs = [slice(start, min(start + length, rows)) for start in range(0, rows, length)]
        share(task, runs, rows * columns * self.cost)

    def _sum_in_runs(
        self, task: Callable[[slice, Numbers], object], sums: Numbers, columns: int
    ) -> None:
        def on_a_copy(run: slice) -> None:  # or neighbours would fight over a line of the cache
            own = sums[..., run].copy()
            task(run, own)
            sums[..., run] = own

        self._in_runs(on_a_copy, sums.shape[-1], columns)
