"""Tiles that are read from memory."""

import numpy as np

from convexsvm.features.tiles import loops
from convexsvm.features.tiles.base import READING, Tiles
from convexsvm.numerics.arrays import Floats, Indices, Numbers, largest

_WORTH_JOINING = 4e-9  # seconds for an entry, which is what reading one across the lines takes


class StoredTiles(Tiles):
    """Column j of K is lines[j]."""

    is_stored = True
    cost = READING
    run = 2048

    def __init__(self, lines: Numbers, rounding: Floats, bound: float | None = None) -> None:
        self._lines, self.rounding = np.ascontiguousarray(lines), rounding
        self.size, self.dtype = lines.shape[1], lines.dtype.type
        self.diagonal = np.diag(lines)
        self.largest = largest(lines) if bound is None else bound

    def fill(self, rows: Indices, columns: Indices, into: Numbers, slots: Indices) -> None:
        def fill_run(run: slice) -> None:
            loops.pick(self._lines, columns[run], rows, into, slots[run])

        self._in_runs(fill_run, len(columns), 4 * len(rows))

    def add_to(self, parts: Floats, rows: Indices, columns: Indices, weights: Floats) -> None:
        whole, rounding = np.zeros((len(parts), self.size)), self.rounding[columns]
        whole[:, rows] = parts

        def add_run(run: slice, own: Floats) -> None:
            loops.enclose_lines(
                self._lines,
                columns,
                run.start,
                weights,
                rounding,
                self.rounding[run],
                self.floor,
                own,
            )

        self._sum_in_runs(add_run, whole, len(columns))
        parts[:] = whole[:, rows]

    def product(self, rows: Indices, columns: Indices, weights: Floats) -> Floats:
        """Whole lines are quicker to read than parts of them."""
        total, weights = np.zeros(self.size, self.dtype), weights.astype(self.dtype)

        def add_run(run: slice, own: Numbers) -> None:
            loops.add_lines(self._lines, columns, run.start, weights, own)

        self._sum_in_runs(add_run, total, len(columns))
        return np.asarray(total[rows], float)


def hold(tiles: Tiles, rows: Indices, into: Floats) -> StoredTiles:
    """K[rows, rows] in this memory, where the sums of `tiles` will find it too."""
    tiles.fill_square(rows, into)
    stored, places = StoredTiles(into, tiles.rounding[rows], tiles.largest), np.full(tiles.size, -1)
    stored.floor, places[rows] = tiles.floor, np.arange(len(rows))
    stored.shared_rounding = tiles.shared_rounding
    tiles.held = stored, places
    return stored


class CachedTiles(StoredTiles):
    """Keeps in the given `lines` the columns that were last multiplied."""

    def __init__(self, source: Tiles, lines: Numbers) -> None:
        super().__init__(lines, source.rounding, source.largest)
        capacity, size = lines.shape
        self._source, self.diagonal = source, source.diagonal
        self._line_of, self._column_of = np.full(size, -1), np.full(capacity, -1)
        self._last_used, self._clock = np.zeros(capacity, int), 0

    @property
    def uncached(self) -> Tiles:
        return self._source

    def fill(self, rows: Indices, columns: Indices, into: Numbers, slots: Indices) -> None:
        lines = self._line_of[columns]
        kept, absent = np.flatnonzero(lines >= 0), np.flatnonzero(lines < 0)
        super().fill(rows, lines[kept], into, slots[kept])
        self._compute(rows, columns[absent], into, slots[absent])

    def add_to(self, parts: Floats, rows: Indices, columns: Indices, weights: Floats) -> None:
        self._source.add_to(parts, rows, columns, weights)

    def product(self, rows: Indices, columns: Indices, weights: Floats) -> Floats:
        self._admit(columns)
        lines = self._line_of[columns]
        kept = lines >= 0
        result = super().product(rows, lines[kept], weights[kept])
        if not kept.all():
            result += self._source.product(rows, columns[~kept], weights[~kept])
        return result

    def _admit(self, columns: Indices) -> None:
        self._clock += 1
        lines = self._line_of[columns]
        self._last_used[lines[lines >= 0]] = self._clock
        spare = int(np.count_nonzero(self._last_used < self._clock))
        new = np.unique(columns[lines < 0])[:spare]
        if not len(new):
            return
        lines = np.argsort(self._last_used, kind="stable")[: len(new)]
        evicted = self._column_of[lines]
        self._line_of[evicted[evicted >= 0]] = -1
        self._compute(np.arange(self.size), new, self._lines, lines)
        self._line_of[new], self._column_of[lines], self._last_used[lines] = lines, new, self._clock

    def _compute(self, rows: Indices, columns: Indices, into: Numbers, slots: Indices) -> None:
        """As `fill`, for columns that are not kept. By symmetry, the kept ones hold some rows."""
        if not len(columns):
            return
        lines = self._line_of[rows]
        if np.count_nonzero(lines >= 0) < len(rows) / 8 or self._source.cost < _WORTH_JOINING:
            self._source.fill(rows, columns, into, slots)
            return
        unknown = np.flatnonzero(lines < 0)
        computed = np.empty((len(columns), len(unknown)), self.dtype)
        self._source.fill(rows[unknown], columns, computed, np.arange(len(columns)))
        lines[unknown] = ~np.arange(len(unknown))

        def join_run(run: slice) -> None:
            loops.join(self._lines, lines, columns[run], computed[run], into, slots[run])

        self._in_runs(join_run, len(columns), 8 * len(rows))
