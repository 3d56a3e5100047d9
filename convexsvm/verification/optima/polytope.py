"""A set of optima, as one of them and the moves that lead to the others."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import linalg, sparse

from convexsvm.errors import NotCertifiedError
from convexsvm.numerics.arrays import Floats, Matrix, dense, largest
from convexsvm.numerics.limits import require_dense_fits
from convexsvm.solvers.external.linear_program import solve_linear_program

# An SVR's α⁺ followed by its α⁻ is a part of its own, beside "alpha", "w" and "b".
STACKED = "stacked alpha"

Parts: TypeAlias = dict[str, Floats]

_DEPENDENT = 1e-12  # a singular value, relative to the largest


class Range(NamedTuple):
    """The values that each entry of a part may have."""

    low: Floats
    high: Floats

    def holds(self, values: Floats) -> bool:
        return bool(((self.low <= values) & (values <= self.high)).all())


class Optima(ABC):
    """All optimal answers. `own` has the parts of one, and `unrounded` those with more digits."""

    own: Parts
    unrounded: Mapping[str, object] = {}

    @abstractmethod
    def nearest(self, ranges: Mapping[str, Range]) -> Parts:
        """An optimum whose parts are in these ranges if there is one, and otherwise a near one."""

    def span(self, name: str, entry: int) -> tuple[float, float] | None:
        """The least and the greatest optimal value of one entry of a part, if they are known."""
        return None

    def add_stated_w(self) -> None:  # noqa: B027
        """Put w into `own`, for a kernel whose w is only given in a factor of K."""


class Moves(NamedTuple):
    """Each y with `limits` @ y ≤ `room` gives an optimum, whose parts differ by `changes` @ y."""

    changes: Parts
    limits: Floats
    room: Floats


class Polytope:
    """The optima of the primal, or those of the dual. Its moves are found when first needed."""

    def __init__(self, point: Parts, find_moves: Callable[[], Moves]) -> None:
        self.point, self._find_moves = point, find_moves
        self._spans: dict[tuple[str, int], tuple[float, float] | None] = {}

    @cached_property
    def _moves(self) -> Moves:
        changes, limits, room = self._find_moves()
        return Moves(changes, *_with_unit_rows(limits, room))

    def span(self, name: str, entry: int) -> tuple[float, float] | None:
        """As `Optima.span`. A class of students asks for the same few, so each is kept."""
        if (name, entry) not in self._spans:
            changes, limits, room = self._moves
            own = float(self.point[name].flat[entry])
            slope = changes[name][entry] if name in changes else np.zeros(0)
            falls, rises = (_greatest(sign * slope, limits, room) for sign in (-1, 1))
            self._spans[name, entry] = (
                (own - falls, own + rises) if falls is not None and rises is not None else None
            )
        return self._spans[name, entry]

    def nearest(self, ranges: Mapping[str, Range]) -> Parts:
        """The optimum that misses the ranges by the least. Other parts are passed over."""
        names = [name for name in ranges if name in self.point]
        if all(ranges[name].holds(self.point[name]) for name in names):
            return self.point
        changes, limits, room = self._moves
        names = [name for name in names if name in changes]
        if not any(changes[name].any() for name in names):
            return self.point
        slopes = np.vstack([changes[name] for name in names])
        low, high = (
            np.concatenate([np.ravel(ranges[name][end] - self.point[name]) for name in names])
            for end in (0, 1)
        )
        # The simplex method has absolute tolerances, so it works in widths of a range.
        unit = max((high - low).min(), 1e-8 * np.abs([low, high]).max())
        can_move = slopes.any(axis=1)
        y = unit * _least_miss(
            slopes[can_move], low[can_move] / unit, high[can_move] / unit, limits, room / unit
        )
        return self.point | {
            name: self.point[name] + (change @ y).reshape(self.point[name].shape)
            for name, change in changes.items()
        }


class PolytopeOptima(Optima):
    """Any optimum of the primal goes with any of the dual, so each is sought on its own."""

    def __init__(
        self,
        *polytopes: Polytope,
        unrounded: Mapping[str, object] | None = None,
        stated_w: Callable[[], Floats] | None = None,
    ) -> None:
        self._polytopes, self._stated_w, self.unrounded = polytopes, stated_w, unrounded or {}
        self.own = {name: part for each in polytopes for name, part in each.point.items()}

    def add_stated_w(self) -> None:
        if "w" not in self.own and self._stated_w is not None:
            self.own["w"] = self._stated_w()

    def span(self, name: str, entry: int) -> tuple[float, float] | None:
        return next(
            (each.span(name, entry) for each in self._polytopes if name in each.point), None
        )

    def nearest(self, ranges: Mapping[str, Range]) -> Parts:
        found = dict(self.own)
        for each in self._polytopes:
            found |= each.nearest(ranges)
        return found


def _least_miss(slopes: Floats, low: Floats, high: Floats, limits: Floats, room: Floats) -> Floats:
    """Minimise t subject to low − t ≤ slopes @ y ≤ high + t and limits @ y ≤ room."""
    rows = np.vstack([slopes, -slopes, limits])
    for_t = np.append(np.full(2 * len(slopes), -1.0), np.zeros(len(limits)))
    gains = np.append(np.zeros(slopes.shape[1]), -1)
    best = _maximiser(gains, np.column_stack([rows, for_t]), np.concatenate([high, -low, room]))
    if best is None:
        raise NotCertifiedError("The search among the optimal answers failed.")
    return best[:-1]


def _greatest(slope: Floats, limits: Floats, room: Floats) -> float | None:
    """The most that slope @ y can be with limits @ y ≤ room. None if none is found."""
    if not slope.any():
        return 0.0
    if not len(limits):
        return None
    unit = largest(room[room < np.inf]) or 1.0
    best = _maximiser(slope / largest(slope), limits, room / unit)
    return None if best is None else float(unit * slope @ best)


def _maximiser(gains: Floats, rows: Floats, sides: Floats) -> Floats | None:
    """Maximise gains @ y subject to rows @ y ≤ sides."""
    matrix, count = sparse.hstack([rows, sparse.eye_array(len(rows))], "csr"), len(gains)
    least = np.append(np.full(count, -np.inf), np.zeros(len(rows)))
    bounds = least, np.full(len(least), np.inf)
    vertex = solve_linear_program(np.append(gains, np.zeros(len(rows))), matrix, sides, bounds)
    return None if vertex is None else vertex.values[:count]


def _with_unit_rows(limits: Floats, room: Floats) -> tuple[Floats, Floats]:
    sizes = np.abs(limits).max(axis=1, initial=0)
    return limits[sizes > 0] / sizes[sizes > 0, None], room[sizes > 0] / sizes[sizes > 0]


def null_space(matrix: Matrix) -> Floats:
    """Columns that span the x with matrix @ x = 0. Entries that are only rounding are 0."""
    rows = sparse.csr_array(matrix)
    rows.eliminate_zeros()
    # A row with one entry fixes its variable. Most of a wide lasso's are such.
    is_free = np.ones(rows.shape[1], bool)
    is_free[rows[np.diff(rows.indptr) == 1].indices] = False
    rows = rows[:, is_free]
    rows = rows[np.diff(rows.indptr) > 0]
    require_dense_fits("The conditions on an optimal answer", max(rows.shape), rows.shape[1])
    scaled = dense(rows)
    scaled = scaled / np.abs(scaled).max(axis=1, keepdims=True, initial=0)
    sizes = np.abs(scaled).max(axis=0, initial=0)
    sizes[sizes == 0] = 1
    basis = np.eye(len(sizes))
    if scaled.size:
        basis = linalg.null_space(np.linalg.qr(scaled / sizes, "r"), _DEPENDENT)
    basis[np.abs(basis) < _DEPENDENT] = 0
    whole = np.zeros((len(is_free), basis.shape[1]))
    whole[is_free] = basis / sizes[:, None]
    return np.asarray(whole / np.abs(whole).max(axis=0, initial=0))


def product(matrix: Matrix, directions: Floats) -> Floats:
    """matrix @ directions, with 0 where the terms cancel."""
    values = np.asarray(matrix @ directions)
    return np.where(np.abs(values) > 1e-10 * (abs(matrix) @ np.abs(directions)), values, 0.0)
