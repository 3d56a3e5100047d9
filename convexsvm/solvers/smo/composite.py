"""SMO on the `BoxDual` of a composite, which is brought to a `Form` in three moves.

1. Each row is a point of its own, in `CombinedFeatures` or in a matrix of explicit features.
2. The first equality becomes a group, once each row in it is scaled to have the entry 1. The other
   rows make a second group with a slack: a term at the origin, with no target and no bounds. So
   they can move in pairs, and also alone.
3. Any further equalities Gu = g go by the method of multipliers. D loses z·(Gu − g) + ½‖Gu − g‖²,
   which gives each point a few more coordinates. After each solve, z grows by Gu − g. If that is
   slow to vanish, G and g are multiplied by a factor.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import sparse

from convexsvm.certificate.intercept import intercept_intervals, middles
from convexsvm.duality.composite import CompositeModel, CompositePoint
from convexsvm.duality.form import Form
from convexsvm.features.base import Features
from convexsvm.features.combined import CombinedFeatures
from convexsvm.features.explicit import LargeExplicitFeatures
from convexsvm.features.streamed import StreamedFeatures
from convexsvm.numerics.arithmetic import ROUNDOFF
from convexsvm.numerics.arrays import Floats, dense, largest, squared_row_norms, stacked
from convexsvm.solvers.active_set.start import filled
from convexsvm.solvers.base import CompositeAnswer, SolverFailed
from convexsvm.solvers.box_dual import BoxDual, by_output
from convexsvm.solvers.budget import Budget
from convexsvm.solvers.smo.decomposition import decompose
from convexsvm.solvers.stalling import StallCounter

_SMALLEST_ENTRY = 1e-3  # of an equality that can be a group, relative to its largest
_MAX_ROUNDS, _PATIENCE = 40, 8  # the second counts those that do not gain a digit
_SLOW = 0.05  # what a round leaves of Gu − g
_GROWTH, _MAX_GROWTH = 4.0, 1e4  # of G
_LARGEST_SHIFT = 1e3  # of a target by g, relative to the targets, at first
_BEYOND_THE_LOSSES, _BEYOND_THE_MARGIN = 1e4, 1e9  # times the multipliers that those call for
_MET, _NEARLY_MET = 64 * ROUNDOFF, 1e-9  # Gu − g, relative to its terms


@dataclass(frozen=True, eq=False)
class _PenalisedForm(Form):
    """Its targets have multipliers in them, and so do not show the size of f."""

    size_of_f: float = 1.0

    @property
    def target_size(self) -> float:
        return self.size_of_f


def decompose_composite(
    model: CompositeModel, start: CompositeAnswer | None, tol: float, budget: Budget
) -> Iterator[CompositeAnswer]:
    """The optimum or the last point reached, and then that with its values in twice the digits."""
    dual = BoxDual.of(model.terms, model.data.large_features())
    keeps_every_sum = len(dual.G) == 0 or (model.terms.outputs == 1 and _has_group(dual))
    if _is_lowered(dual.space) and not keeps_every_sum:
        dual = replace(dual, space=replace(model.data, centre=False).large_features())
    method = _Multipliers(dual)
    method.start_at(start)
    yield (answer := method.run(tol, budget))
    if answer.converged and method.double_the_digits():
        yield method.run(tol, budget)


def _has_group(dual: BoxDual) -> bool:
    """Whether the rows in the first equality can be scaled to one entry, and stay of one size."""
    entries = np.abs(dual.G[:1][dual.G[:1] != 0])
    return len(entries) > 0 and bool(entries.min() >= _SMALLEST_ENTRY * entries.max())


def _is_lowered(space: Features) -> bool:
    """Whether the products are of k − 1, which is semidefinite only where Σβ = 0."""
    return isinstance(space, StreamedFeatures) and space.adjustment.lowered_by > 0


def _lengths_on_w(dual: BoxDual) -> Floats:
    """For the rows that are only on w, ‖ψⱼ‖ over a typical ‖φᵢ‖, and otherwise 1.

    SMO moves terms in pairs, which it does best if their points are of one length.
    """
    rows = dual.terms.residuals
    typical = squared_row_norms(dual.space.matrix).mean() or 1.0
    squares = squared_row_norms(dual.scaled(rows.D))
    is_on_w = (np.diff(rows.A.indptr) == 0) & (squares > 0)
    return np.sqrt(np.where(is_on_w, squares / typical, 1))


def _largest_multiplier(dual: BoxDual) -> float:
    """A size past which the constraints conflict, or come nearer to that than floats can tell."""
    loss, size = dual.loss, largest(dual.t) or 1.0
    if not loss.has_hard_constraints:
        return np.inf
    slopes = np.abs([loss.slopes(np.full(len(dual.t), end)) for end in (size, -size)])
    of_losses = slopes[np.isfinite(slopes)].sum() + largest(dual.g / np.abs(dual.G).max(axis=1))
    of_margin = size / (dual.space.largest_product or 1.0)
    return float(max(_BEYOND_THE_LOSSES * of_losses, _BEYOND_THE_MARGIN * of_margin))


def _first_factors(dual: BoxDual, G: Floats, g: Floats) -> Floats:
    """They make the new coordinates as large as the old, unless g would then drown the targets."""
    sizes, squared = np.abs(G).max(axis=1), dual.space.largest_product or 1.0
    if dual.target_size and g.any():
        squared = min(squared, _LARGEST_SHIFT * dual.target_size / largest(g / sizes))
    return np.asarray(np.sqrt(squared) / sizes)


class _Multipliers:
    """β has the rows, and then any slack. `_G` and `_g` are the equalities that are no group.

    Those are the dual's own times the `_factors`, and so their multipliers are `_z` times those.
    """

    _space: Features

    def __init__(self, dual: BoxDual) -> None:
        if dual.terms.residuals.D.nnz:
            dual = dual.divided(_lengths_on_w(dual))
        sizes, self._grouped = np.abs(dual.G).max(axis=1), 1 if _has_group(dual) else 0
        self._sums, self._first = dual.g[: self._grouped] / sizes[: self._grouped], None
        if self._grouped:
            dual = dual.divided(np.where(dual.G[0] != 0, dual.G[0] / sizes[0], 1))
            if not dual.G[0].all():
                self._sums, self._first = np.append(self._sums, 0), np.append(dual.G[0] != 0, False)
        self._dual, self._slacks = dual, 0 if self._first is None else 1

        G, g = dual.G[self._grouped :], dual.g[self._grouped :]
        self._factors, self._growth = _first_factors(dual, G, g), 1.0
        self._G = np.pad(self._factors[:, None] * G, [(0, 0), (0, self._slacks)])
        self._g, self._z = self._factors * g, np.zeros(len(g))
        self._beta = np.zeros(self._G.shape[1])
        # The affine part ψ₀ of w only moves the targets.
        values = self._set_up_explicit() if dual.space.is_explicit else self._set_up_kernel()
        self._t = np.pad(dual.t - values, (0, self._slacks))

    def _set_up_explicit(self) -> Floats:
        """Make the space, and return each ψⱼ·ψ₀."""
        points, self._offset = self._dual.explicit_points()
        if isinstance(points, np.ndarray):
            self._points = np.pad(points, [(0, self._slacks), (0, 0)])
        else:
            self._points = stacked(points, sparse.csr_array((self._slacks, points.shape[1])))
        self._space = self._explicit_space()
        return np.asarray(points @ self._offset)

    def _explicit_space(self) -> Features:
        if isinstance(self._points, np.ndarray):
            matrix = np.hstack([self._points, self._G.T])
        else:
            matrix = sparse.hstack([self._points, sparse.csr_array(self._G.T)], format="csr")
        return LargeExplicitFeatures(matrix, self._dual.space.rounding, centre=False)

    def _set_up_kernel(self) -> Floats:
        """As `_set_up_explicit`."""
        source, terms = self._dual.space, self._dual.terms
        assert isinstance(source, StreamedFeatures)
        A = self._dual.scaled(terms.residuals.A)
        padded = stacked(A, sparse.csr_array((self._slacks, A.shape[1])))
        self._space = CombinedFeatures(source, by_output(padded, terms.outputs), self._G.T)
        self._offset = dense(terms.affine_part.A).reshape(-1, terms.outputs)
        return self._dual.values(self._offset)

    def start_at(self, answer: CompositeAnswer | None) -> None:
        if (point := self._dual.start(answer)) is not None:
            self._beta[: len(point.u)] = point.u
            self._z = point.z[self._grouped :] / self._factors
            if self._first is not None:
                self._beta[-1] = -self._beta[~self._first].sum()

    def double_the_digits(self) -> bool:
        """Measure f in double-double from now on. False if the features cannot do that."""
        space, finer = self._space, self._dual.space.in_double_double()
        if not (isinstance(space, CombinedFeatures) and isinstance(finer, StreamedFeatures)):
            return False
        self._dual, self._space = replace(self._dual, space=finer), space.measured_on(finer)
        return True

    def run(self, tol: float, budget: Budget) -> CompositeAnswer:
        """Solve and move z in turn, until Gu − g is rounding or stops falling."""
        stall, last_miss, limit = StallCounter(), np.inf, _largest_multiplier(self._dual)
        for _ in range(_MAX_ROUNDS):
            form = self._form()
            start = filled(form, self._beta)
            with budget.progress.reading(partial(self._iterate, form)):
                self._beta = beta = decompose(form, *form.space.tiles(), start, tol, budget, limit)
            if largest(beta) > limit:
                raise SolverFailed(
                    "The multipliers grew without limit in the SMO solver, which happens if "
                    "constraints conflict."
                )
            misses = (self._G * beta).sum(axis=1) - self._g
            self._z = self._z + misses
            miss = largest(misses / (np.abs(self._G) @ np.abs(beta) + np.finfo(float).tiny))
            stall.record(miss)
            at_rounding_floor = not miss > _MET or last_miss / 2 < miss < _NEARLY_MET
            if at_rounding_floor or stall.count >= _PATIENCE or budget.exhausted:
                break
            if miss > max(_SLOW * last_miss, _NEARLY_MET) and self._growth < _MAX_GROWTH:
                self._strengthen()
            last_miss = miss
        converged = miss <= _NEARLY_MET and not budget.exhausted
        point, steps = self._point(form, self._beta, self._z), budget.steps_taken
        return CompositeAnswer(self._dual.space, point, steps=steps, converged=converged)

    def _iterate(self, form: Form, beta: Floats) -> CompositeAnswer:
        """The answer that this β would give, if the round ended with it."""
        z = self._z + self._G @ beta - self._g
        return CompositeAnswer(self._dual.space, self._point(form, beta, z))

    def _form(self) -> Form:
        loss, slack = self._dual.loss, np.full(self._slacks, np.inf)
        return _PenalisedForm.of(
            self._space,
            self._t - (self._z - self._g) @ self._G,
            np.append(loss.lo, -slack),
            np.append(loss.hi, slack),
            np.pad(loss.d, (0, self._slacks)),
            sums=self._sums,
            first=self._first,
            size_of_f=self._dual.target_size,
        )

    def _strengthen(self) -> None:
        self._G, self._g, self._z = _GROWTH * self._G, _GROWTH * self._g, self._z / _GROWTH
        self._factors, self._growth = _GROWTH * self._factors, _GROWTH * self._growth
        if isinstance(self._space, CombinedFeatures):
            self._space = self._space.with_longer_extra(_GROWTH)
        else:
            self._space = self._explicit_space()

    def _point(self, form: Form, beta: Floats, z: Floats) -> CompositePoint:
        """For the β that is optimal in this form."""
        dual, space, z = self._dual, form.space, z * self._factors
        u, combined = beta[: len(dual.t)], space.combine(beta).value
        if self._grouped:
            b = middles(intercept_intervals(form, space.values(combined).value))[0]
            z = np.append(b / dual.G[0].max(), z)
        if isinstance(space, CombinedFeatures):
            w = np.column_stack(space.expansion(combined)) + self._offset
        else:
            w = dual.by_feature(combined[: len(self._offset)] + self._offset)
        return dual.point(u, w, dual.refitted(u, w, z) if len(self._G) else z)
