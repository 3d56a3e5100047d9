"""What the decomposition, the certificate and the predictor ask of a kernel matrix K.

Errors are counted in roundoffs: multiples of the unit roundoff of float64.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from math import ceil
from typing import NamedTuple, TypeAlias

import numpy as np

from convexsvm.features.kernels.base import Kernel
from convexsvm.numerics.arithmetic import ROUNDOFF, exact_sum
from convexsvm.numerics.arrays import Floats, Indices, Mask, Matrix, Numbers
from convexsvm.numerics.machine.cores import WORTH_SHARING, share
from convexsvm.numerics.number_systems import Exactness

FloatType: TypeAlias = type[np.float32] | type[np.float64]

_CHUNK_MULTIPLE = 64  # rows


def shared_rounding(kernel: Kernel, X: Matrix) -> float:
    """The roundoffs that many entries may have in common: all those of the kernel's formula.

    A kernel that is known only in floats has none, since those floats are the data.
    """
    return 0.0 if kernel.exactness == Exactness.FLOATS else kernel.gram_rounding(X)


class Measured(NamedTuple):
    """The true numbers lie within value ± error, and most often within value ± noise."""

    value: Floats
    error: Floats
    noise: Floats

    def taken(self, places: Indices) -> "Measured":
        return Measured(*(part[places] for part in self))


class Sums(NamedTuple):
    """The running sums of a compensated product Kβ, to which columns of K are added.

    `parts` has four rows, with an entry for each row of K:

    0. the rounded sum of the terms Kᵢⱼβⱼ,
    1. the compensation, which is what that sum has rounded away,
    2. the sum of the squares of the terms' errors, in roundoffs,
    3. the sum of the terms' absolute values.

    `terms` counts the columns so far, and `size` bounds Σⱼ |Kᵢⱼβⱼ| for every i.
    """

    parts: Floats
    terms: int = 0
    size: float = 0.0

    @classmethod
    def zeros(cls, rows: int) -> "Sums":
        return cls(np.zeros((4, rows)))

    def plus(self, factor: float, other: "Sums") -> "Sums":
        """The product for the weights β + factor·(the other's), as floats round those."""
        totals, compensations, squared_errors, sizes = self.parts
        added, size = factor * (other.parts[0] + other.parts[1]), abs(factor) * other.parts[3]
        total, lost = exact_sum(totals, added)
        # The weights are rounded twice, and so is `added`. Equal weights are rounded alike.
        rounding = sizes + 2 * size + 2 * np.abs(added)
        errors = np.sqrt(squared_errors) + abs(factor) * np.sqrt(other.parts[2]) + 1.01 * rounding
        parts = np.array([total, compensations + lost, errors**2, sizes + size])
        return Sums(parts, self.terms + other.terms, self.size + abs(factor) * other.size)

    def measured(self, rounding: Floats, shared_rounding: float) -> Measured:
        """The product, with its noise and its error.

        The noise takes the terms' errors as independent, and adds them in squares. But nearly
        repeated rows and equal distances are rounded alike, so the error also adds the
        `shared_rounding` of every term in full. A row's own `rounding` may scale its whole sum,
        and counts once in the noise and twice in the error.
        """
        totals, compensations, squared_errors, sizes = self.parts
        value, second_order = totals + compensations, self.terms**2 * ROUNDOFF * self.size
        noise = ROUNDOFF * ((1 + rounding) * np.abs(value) + np.sqrt(squared_errors) + second_order)
        shared = shared_rounding * sizes + rounding * np.abs(value)
        return Measured(value, noise + ROUNDOFF * shared, noise)


class HeldBlock(NamedTuple):
    """A block of K that is in memory. Row i of K is its row places[i], or −1 if it has none."""

    tiles: "Tiles"
    places: Indices


class Tiles(ABC):
    """Access to blocks of a symmetric kernel matrix K, and to products with them.

    Attributes
    ----------
    size : int
        The number of rows of K.
    cost : float
        About how many seconds an entry takes.
    diagonal : array of shape (size,)
    largest : float
        No entry is larger in absolute value.
    rounding : array of shape (size,)
    floor : float
        Kᵢⱼ errs by at most rounding[i] + rounding[j] roundoffs of |Kᵢⱼ| + floor.
    shared_rounding : float
        How many of those roundoffs of |Kᵢⱼ| may be the same in many entries.
    is_stored : bool
        Whether whole columns are read from memory.
    linear_points : matrix or None
        X, if K = XXᵀ and a product needs no tile.
    held : HeldBlock or None
        A block that `added` reads instead of computing it.
    chunk_rows : int
        The most rows that a thread takes at a time.
    """

    dtype: FloatType = np.float64
    precision = "float64"
    size: int
    cost: float
    diagonal: Floats
    largest: float
    rounding: Floats
    floor = 0.0
    shared_rounding = 0.0
    is_stored = False
    linear_points: Matrix | None = None
    held: HeldBlock | None = None
    chunk_rows = 512

    @property
    def fits_float32(self) -> bool:
        """Whether the product of two entries is within the range of float32."""
        return 1e-15 < self.largest < 1e15

    @property
    def uncached(self) -> "Tiles":
        """These tiles without any cache in front of them."""
        return self

    def for_low_precision(self) -> "Tiles":
        """K in float32 if that is quicker, and otherwise these tiles."""
        return self

    @abstractmethod
    def fill(self, rows: Indices, columns: Indices, into: Numbers, slots: Indices) -> None:
        """Put K[rows, columns[j]] in into[slots[j]]."""

    @abstractmethod
    def add_to(self, parts: Floats, rows: Indices, columns: Indices, weights: Floats) -> None:
        """Add K[rows, columns] @ weights to the `parts` of some `Sums`, in place."""

    def fill_square(self, rows: Indices, into: Numbers) -> None:
        """Put K[rows, rows] in the top left corner of `into`."""
        self.fill(rows, rows, into, np.arange(len(rows)))

    def block(self, rows: Indices, columns: Indices) -> Numbers:
        """K[rows, columns]."""
        block = np.empty((len(rows), len(columns)), self.dtype)
        self.fill(columns, rows, block, np.arange(len(rows)))
        return block

    def added(self, sums: Sums, rows: Indices, columns: Indices, weights: Floats) -> Sums:
        """sums + K[rows, columns] @ weights, compensated."""
        parts = sums.parts.copy()
        if self.held is None:
            self._add_on(slice(None), parts, rows, columns, weights)
        else:
            block, places = self.held
            inside, is_held = places[rows] >= 0, places[columns] >= 0
            held_rows, held_columns = places[rows[inside]], places[columns[is_held]]
            block._add_on(inside, parts, held_rows, held_columns, weights[is_held])
            self._add_on(inside, parts, rows[inside], columns[~is_held], weights[~is_held])
            self._add_on(~inside, parts, rows[~inside], columns, weights)
        size = self.largest * float(np.abs(weights).sum())
        return Sums(parts, sums.terms + len(columns), sums.size + size)

    def product(self, rows: Indices, columns: Indices, weights: Floats) -> Floats:
        """K[rows, columns] @ weights, in the quickest way."""
        totals, compensations = self.added(Sums.zeros(len(rows)), rows, columns, weights).parts[:2]
        return np.asarray(totals + compensations)

    def _add_on(
        self, chosen: Mask | slice, parts: Floats, rows: Indices, columns: Indices, weights: Floats
    ) -> None:
        """As `add_to`, on only the chosen entries of the parts, which are those of the `rows`."""
        if len(rows) and len(columns):
            own = parts[:, chosen]
            self.add_to(own, rows, columns, weights)
            parts[:, chosen] = own

    def _in_chunks(
        self, task: Callable[[slice], object], rows: int, columns: int, longest: int | None = None
    ) -> None:
        """Do the task on each chunk of the rows, on several threads if the work is worth it.

        An even number of chunks, all of about one length, leaves no core idle at the end. The last
        go first, since in a triangle they are the longest.
        """
        seconds, longest = rows * columns * self.cost, longest or self.chunk_rows
        pairs = ceil(rows / (2 * longest))
        count = max(2 * pairs if seconds > WORTH_SHARING else pairs, 1)
        multiples = max(ceil(rows / (_CHUNK_MULTIPLE * count)), 1)
        length = min(_CHUNK_MULTIPLE * multiples, longest)
        chunks = [slice(start, min(start + length, rows)) for start in range(0, rows, length)]
        share(task, reversed(chunks), seconds)

    def _sum_in_chunks(
        self, task: Callable[[slice, Numbers], object], sums: Numbers, columns: int
    ) -> None:
        """As `_in_chunks`, for a task that adds to its own chunk of the sums."""

        def on_a_copy(chunk: slice) -> None:  # or two threads would write to one cache line
            own = sums[..., chunk].copy()
            task(chunk, own)
            sums[..., chunk] = own

        self._in_chunks(on_a_copy, sums.shape[-1], columns)
