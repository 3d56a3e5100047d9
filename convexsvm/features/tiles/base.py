"""What the decomposition, the certificate and the predictor ask of a kernel matrix K."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from convexsvm.features.kernels.base import Kernel
from convexsvm.numerics.arithmetic import ROUNDOFF
from convexsvm.numerics.arrays import Floats, Indices, Mask, Matrix, Numbers
from convexsvm.numerics.machine.cores import WORTH_SHARING, share
from convexsvm.numerics.number_systems import Exactness

FloatType: TypeAlias = type[np.float32] | type[np.float64]

READING = 2e-10  # seconds, for an entry that is in memory


def shared_rounding(kernel: Kernel, X: Matrix) -> float:
    """All the rounding of a formula. Where a kernel knows only floats, they are the data."""
    return 0.0 if kernel.exactness == Exactness.FLOATS else kernel.gram_rounding(X)


class Measured(NamedTuple):
    """The true numbers lie within value ± error, and most often within value ± noise."""

    value: Floats
    error: Floats
    noise: Floats

    def taken(self, places: Indices) -> "Measured":
        return Measured(*(part[places] for part in self))


class Sums(NamedTuple):
    """A product K·β in the making: `parts` has the four rows of `loops.enclose_lines`."""

    parts: Floats
    terms: int = 0
    size: float = 0.0

    @classmethod
    def zeros(cls, rows: int) -> "Sums":
        return cls(np.zeros((4, rows)))

    def measured(self, rounding: Floats, shared_rounding: float) -> Measured:
        """The noise adds the terms' errors in squares. But near repeats and equal distances are
        rounded alike, and so the error adds the `shared_rounding` of every term outright.

        Each row's own `rounding` may also scale its whole sum, at worst by twice as much.
        """
        totals, losses, spreads, sizes = self.parts
        value, second_order = totals + losses, self.terms**2 * ROUNDOFF * self.size
        noise = ROUNDOFF * ((1 + rounding) * np.abs(value) + np.sqrt(spreads) + second_order)
        shared = shared_rounding * sizes + rounding * np.abs(value)
        return Measured(value, noise + ROUNDOFF * shared, noise)


class Tiles(ABC):
    """Parts of the symmetric `size` x `size` matrix K. An entry takes about `cost` seconds.

    No entry exceeds `largest`. Kᵢⱼ errs by rounding[i] + rounding[j] roundoffs of |Kᵢⱼ| + `floor`.
    Of those, `shared_rounding` roundoffs of |Kᵢⱼ| may be the same in many entries.
    """

    dtype: FloatType = np.float64
    precision = "float64"
    is_stored = False  # whether whole columns are read from memory
    linear_points: Matrix | None = None  # X, where K = XXᵀ and a product needs no tile
    size: int
    cost: float
    largest: float
    rounding: Floats
    shared_rounding = 0.0
    floor = 0.0
    diagonal: Floats
    # A block that is in memory, and each row's place in it or −1. `added` reads from there.
    held: "tuple[Tiles, Indices] | None" = None
    run = 512  # the rows that a thread takes at a time

    @property
    def fits_float32(self) -> bool:
        """Whether products of two entries are within its range."""
        return 1e-15 < self.largest < 1e15

    @property
    def uncached(self) -> "Tiles":
        return self

    @abstractmethod
    def fill(self, rows: Indices, columns: Indices, into: Numbers, slots: Indices) -> None:
        """Put K[rows, columns[j]] in into[slots[j]]."""

    @abstractmethod
    def add_to(self, parts: Floats, rows: Indices, columns: Indices, weights: Floats) -> None:
        """Add K[rows, columns] @ weights to the parts of some `Sums`."""

    def fill_square(self, rows: Indices, into: Numbers) -> None:
        """Put K[rows, rows] in the corner of `into`."""
        self.fill(rows, rows, into, np.arange(len(rows)))

    def added(self, sums: Sums, rows: Indices, columns: Indices, weights: Floats) -> Sums:
        """sums + K[rows, columns] @ weights, compensated."""
        parts = sums.parts.copy()
        for tiles, chosen, places, lines, used in self._pieces(rows, columns):
            if len(places) and len(lines):
                piece = parts[:, chosen]
                tiles.add_to(piece, places, lines, weights[used])
                parts[:, chosen] = piece
        size = self.largest * float(np.abs(weights).sum())
        return Sums(parts, sums.terms + len(columns), sums.size + size)

    def _pieces(
        self, rows: Indices, columns: Indices
    ) -> list[tuple["Tiles", Mask | slice, Indices, Indices, Mask | slice]]:
        """Who has which of the rows and the columns, and under what numbers."""
        whole = slice(None)
        if self.held is None:
            return [(self, whole, rows, columns, whole)]
        stored, place = self.held
        inside, known = place[rows] >= 0, place[columns] >= 0
        return [
            (stored, inside, place[rows[inside]], place[columns[known]], known),
            (self, inside, rows[inside], columns[~known], ~known),
            (self, ~inside, rows[~inside], columns, whole),
        ]

    def product(self, rows: Indices, columns: Indices, weights: Floats) -> Floats:
        """K[rows, columns] @ weights, in the quickest way."""
        totals, losses = self.added(Sums.zeros(len(rows)), rows, columns, weights).parts[:2]
        return np.asarray(totals + losses)

    def for_low_precision(self) -> "Tiles":
        """K in float32, if that is quicker."""
        return self

    def _in_runs(self, task: Callable[[slice], object], rows: int, columns: int) -> None:
        """An even number of runs, all of about one length, leaves no core idle at the end.

        The last go first, since in a triangle they are the longest.
        """
        seconds = rows * columns * self.cost
        count = (2 if seconds > WORTH_SHARING else 1) * -(-rows // (2 * self.run)) or 1
        length = min(max(64, 64 * -(-rows // (64 * count))), self.run)
        runs = [slice(start, min(start + length, rows)) for start in range(0, rows, length)]
        share(task, reversed(runs), seconds)

    def _sum_in_runs(
        self, task: Callable[[slice, Numbers], object], sums: Numbers, columns: int
    ) -> None:
        def on_a_copy(run: slice) -> None:  # or neighbours would fight over a line of the cache
            own = sums[..., run].copy()
            task(run, own)
            sums[..., run] = own

        self._in_runs(on_a_copy, sums.shape[-1], columns)
