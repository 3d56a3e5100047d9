"""A set of optima, as one of them and the moves that lead to the others."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import linalg, sparse

from convexsvm.errors import NotCertifiedError
from convexsvm.numerics.arrays import Floats, Matrix, dense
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

    @cached_property
    def _moves(self) -> Moves:
        return self._find_moves()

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

    def nearest(self, ranges: Mapping[str, Range]) -> Parts:
        found = dict(self.own)
        for each in self._polytopes:
            found |= each.nearest(ranges)
        return found


def _least_miss(slopes: Floats, low: Floats, high: Floats, limits: Floats, room: Floats) -> Floats:
    """Minimise t subject to low − t ≤ slopes @ y ≤ high + t and limits @ y ≤ room."""
    sizes = np.abs(limits).max(axis=1, initial=0)
    limits, room = limits[sizes > 0] / sizes[sizes > 0, None], room[sizes > 0] / sizes[sizes > 0]
    rows, count = np.vstack([slopes, -slopes, limits]), slopes.shape[1]
    for_t = np.append(np.full(2 * len(slopes), -1.0), np.zeros(len(limits)))
    matrix = sparse.hstack([rows, for_t[:, None], sparse.eye_array(len(rows))], "csr")
    gains, least = np.zeros(matrix.shape[1]), np.zeros(matrix.shape[1])
    gains[count], least[: count + 1] = -1, -np.inf
    sides = np.concatenate([high, -low, room])
    vertex = solve_linear_program(gains, matrix, sides, (least, np.full(len(least), np.inf)))
    if vertex is None:
        raise NotCertifiedError("The search among the optimal answers failed.")
    return vertex.values[:count]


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
