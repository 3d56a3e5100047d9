"""Proofs that a composite has no optimum. An iterate that runs away shows where to look for one.

It is infeasible if some multipliers y of its constraints have Mᵀy = 0 and t·y > 0, by Farkas's
lemma. It is unbounded if its objective falls at a steady rate along a ray that no constraint stops.
Either needs some sums to be exactly 0, and those are confirmed in rationals.
"""

from functools import cached_property

import numpy as np
from scipy import sparse

from convexsvm.duality.terms.maximum import GroupLoss
from convexsvm.duality.terms.piecewise import PiecewiseLoss
from convexsvm.duality.terms.smooth import LogisticLoss
from convexsvm.errors import InfeasibleError, UnboundedError
from convexsvm.numerics.arrays import Floats, Indices, largest
from convexsvm.numerics.rationals import floats
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.external.linear_program import solve_linear_program
from convexsvm.solvers.newton.exact_rows import ExactRows
from convexsvm.solvers.newton.scales import Scales
from convexsvm.solvers.newton.unknowns import Unknowns

_FIRST_LOOK, _BETWEEN_LOOKS = 1e6, 1e3  # the growth of an iterate, from its natural size
_CLEAR = 1e-9  # how far a sum must be from 0, relative to its terms, for no rounding to explain it
_TIGHT = 1e-5  # the slope of a row, relative to the steepest, that counts as 0 along a ray
_MOST_ROWS, _MOST_ENTRIES = 3_000, 5_000_000  # in the search for a conflict


class NoOptimum:
    """Raises `InfeasibleError` or `UnboundedError` once it has a proof, and otherwise nothing."""

    def __init__(self, unknowns: Unknowns, scales: Scales, deadline: Deadline) -> None:
        self._unknowns, self._scales, self._deadline = unknowns, scales, deadline
        self._terms, count = unknowns.terms, len(scales.lengths)
        # The slopes of each row's loss far below 0 and far above. A group has its own rule.
        self._lo, self._hi = np.zeros(count), np.zeros(count)
        is_hard = np.zeros(count, bool)
        for _, rows, loss in self._terms.blocks:
            if isinstance(loss, PiecewiseLoss):
                self._lo[rows], self._hi[rows] = loss.lo, loss.hi
                if loss.has_hard_constraints:
                    is_hard[rows] = (loss.d == 0) & (loss.hi - loss.lo == np.inf)
            elif not isinstance(loss, GroupLoss):
                self._hi[rows] = loss.weights if isinstance(loss, LogisticLoss) else np.inf
        self._hard = np.flatnonzero(is_hard)
        self._next_u = self._next_r = _FIRST_LOOK

    def watch(self, x: Floats, u: Floats, typical_residual: float) -> None:
        """Look for a proof each time that the multipliers or the residuals have grown far."""
        scales, hard = self._scales, self._hard
        growth = largest(u[hard] * scales.softness[hard] / scales.lengths[hard]) / scales.unit
        if self._next_u < growth < np.inf:
            self._next_u = _BETWEEN_LOOKS * growth
            self._raise_if_infeasible(u)
        growth = max(typical_residual, largest(x[self._unknowns.split :])) / scales.unit
        if growth > self._next_r:
            self._next_r = _BETWEEN_LOOKS * growth
            self._raise_if_unbounded(x)

    def check(self, x: Floats, u: Floats) -> None:
        if np.isfinite(u).all():
            self._raise_if_infeasible(u)
        self._raise_if_unbounded(x)

    # Infeasible.

    def _raise_if_infeasible(self, u: Floats) -> None:
        rows = self._hard[u[self._hard] != 0]
        width = self._unknowns.size if self._unknowns.space.is_explicit else 1
        most = min(_MOST_ROWS, max(_MOST_ENTRIES // width, 100))
        rows = rows[np.argsort(-np.abs(u[rows]) * self._scales.lengths[rows])[:most]]
        t = self._terms.residuals.t
        if not t[rows].any() or (found := self._conflict(rows, np.sign(u[rows]))) is None:
            return
        rows, y = found
        if (exact := self._exact.balance(rows, y)) is None:
            return
        y = floats(exact)
        if np.isinf(np.where(exact > 0, self._hi[rows], self._lo[rows]))[exact != 0].all():
            error = self._terms.residuals.error
            doubt = _CLEAR * np.abs(t[rows]) + (0 if error is None else error.t[rows])
            if t[rows] @ y > np.abs(y) @ doubt:
                raise InfeasibleError(_infeasible(self._names(rows[y != 0])))

    def _conflict(self, rows: Indices, signs: Floats) -> tuple[Indices, Floats] | None:
        """A few of these rows with their y, from a vertex of a linear program."""
        scales = signs / self._scales.lengths[rows]
        matrix = (sparse.diags_array(scales) @ self._exact.rounded(rows)).T.tocsr()
        sizes = abs(matrix).max(axis=1).toarray().ravel()
        matrix = sparse.diags_array(1 / sizes[sizes > 0]) @ matrix[sizes > 0]
        matrix = sparse.vstack([matrix, np.ones((1, len(rows)))], format="csr")
        gains, sides = scales * self._terms.residuals.t[rows], np.zeros(matrix.shape[0])
        sides[-1], bounds = 1, (np.zeros(len(rows)), np.full(len(rows), np.inf))
        found = solve_linear_program(gains / largest(gains), matrix, sides, bounds, self._deadline)
        if found is None or not gains @ found.values > 0:
            return None
        is_used = found.values > 1e-13
        return rows[is_used], (scales * found.values)[is_used]

    # Unbounded.

    def _raise_if_unbounded(self, x: Floats) -> None:
        unknowns, lengths = self._unknowns, self._scales.lengths
        ray = np.where(unknowns.ridge == 0, x, 0)
        if not (np.isfinite(ray).all() and self._falls_along(ray, slopes := self._slopes(ray))):
            return
        is_steep, steepest = (
            np.isinf(self._hi - self._lo),
            largest(self._exact.sizes(ray) / lengths),
        )
        is_tight = is_steep & (np.abs(slopes) <= _TIGHT * lengths * steepest)
        if (is_tight & (self._exact.sizes(ray) > 0)).any():
            free = np.flatnonzero(unknowns.ridge == 0)
            if (exact := self._exact.level(np.flatnonzero(is_tight), ray[free])) is None:
                return
            ray[free] = floats(exact)
            slopes = np.where(is_tight, 0, self._slopes(ray))
        doubt = _CLEAR * self._exact.sizes(ray)
        is_stopped = (self._hi == np.inf) & (slopes > -doubt)
        is_stopped |= (self._lo == -np.inf) & (slopes < doubt)
        if not (is_stopped & ~is_tight).any() and self._falls_along(ray, slopes, doubt):
            moving = np.flatnonzero(doubt > 0)
            raise UnboundedError(_unbounded(self._names(moving), self._moved_by(ray)))

    def _slopes(self, ray: Floats) -> Floats:
        return -self._unknowns.move(ray).rows

    def _falls_along(self, ray: Floats, slopes: Floats, doubt: Floats | float = 0.0) -> bool:
        """Whether the objective does so in the end, if no infinite slope is met."""
        lo, hi = (np.where(np.isinf(each), 0, each) for each in (self._lo, self._hi))
        rate = np.maximum(lo * (slopes - doubt), hi * (slopes + doubt)).sum()
        for _, rows, loss in self._terms.blocks:
            if isinstance(loss, GroupLoss):
                rate += loss.weights @ loss.by_group((slopes + doubt)[rows]).max(axis=0)
        affine = self._exact.sizes(ray, self._terms.affine_part)[0]
        return bool(rate - self._unknowns.affine_pull @ ray < -_CLEAR * affine)

    def _moved_by(self, ray: Floats) -> str:
        w, z = self._unknowns.parts(ray)
        intercepts = self._terms.outputs if self._terms.has_intercept else 0
        parts = {"w": w, "b": z[:intercepts], "its own variables": z[intercepts:]}
        least = _TIGHT * largest(ray)
        return " and ".join(name for name, part in parts.items() if largest(part) > least)

    def _names(self, rows: Indices) -> list[str]:
        names = (
            name
            for name, block, _ in self._terms.blocks
            if ((rows >= block.start) & (rows < block.stop)).any()
        )
        return list(dict.fromkeys(names))

    @cached_property
    def _exact(self) -> ExactRows:
        return ExactRows(self._unknowns)


def _infeasible(names: list[str]) -> str:
    if len(names) == 1:
        return f"The problem is infeasible: no point meets every row of {names[0]}. Loosen it."
    return (
        f"The problem is infeasible: no point meets {' and '.join(names)} together. Loosen one of "
        "them."
    )


def _unbounded(names: list[str], moved: str) -> str:
    held_by = f", in spite of {' and '.join(names)}" if names else ""
    return (
        "The problem is unbounded: its objective improves without limit through "
        f"{moved}{held_by}. Add a penalty or a constraint that stops this."
    )
