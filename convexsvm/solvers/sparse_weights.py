"""Working sets of features, for a composite with many weights that each have a kink at 0.

‖w‖₁ and w ≥ 0 give each weight a row of its own, and at the optimum most of those weights are 0.
So another solver works on some of the features, with w = 0 on the others. There the optimum needs

    (Φᵀβ)ₖ + Σⱼ Dⱼₖuⱼ = 0,    summed over the rows j of weight k.

Where no uⱼ in their boxes can meet that, the feature joins the next working set.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from convexsvm.duality.composite import Block, Composite, CompositeModel, CompositePoint, Residuals
from convexsvm.duality.terms.piecewise import PiecewiseLoss
from convexsvm.errors import InfeasibleError, UnboundedError
from convexsvm.features.base import Features
from convexsvm.features.kernels.dot_product import Linear
from convexsvm.features.training_set import TrainingSet
from convexsvm.numerics.arrays import Floats, Indices, Mask, dense, largest, on_columns
from convexsvm.solvers.base import AnySolver, CompositeAnswer, Solver, SolverFailed
from convexsvm.solvers.l1.columns import choose_columns
from convexsvm.solvers.options import Options

_MAX_ROUNDS = 40
_NEGLIGIBLE = 1e-11  # a weight or a violation, relative to the largest of its kind


class SparseWeights(Solver[CompositeModel, CompositeAnswer]):
    """`choose` gives the solver for the composite on a working set."""

    name = "working sets"
    can_be_named = False
    model_type = CompositeModel

    def __init__(self, choose: Callable[[CompositeModel], AnySolver]) -> None:
        self._choose = choose

    def supports(self, model: CompositeModel) -> bool:
        """Whether most of the weights have such kinks."""
        if not (model.data.has_explicit_features and model.terms.residuals.D.nnz):
            return False
        return bool(_Kinks(model.terms).is_optional.mean() > 0.5)

    def solve(
        self, model: CompositeModel, start: CompositeAnswer | None, options: Options
    ) -> Iterator[CompositeAnswer]:
        space, kinks, steps = model.data.features(), _Kinks(model.terms), 0
        point = _first_point(model.terms, start)
        violations = kinks.balance(space, point.u)
        for number in range(1, _MAX_ROUNDS + 1):
            part = _Part(model.terms, space, kinks, kinks.working_set(point.w, violations))
            answers = self._answers(part, point if number > 1 or start else None, options)
            for answer in answers:
                point, steps = part.whole_point(answer.point), steps + answer.steps
                violations = kinks.balance(space, point.u)
                is_complete = not (np.delete(violations, part.features) > 0).any()
                is_last = number == _MAX_ROUNDS or options.deadline.passed or not answer.converged
                if not (is_complete or is_last):
                    break
                converged = is_complete and answer.converged
                yield CompositeAnswer(space, point, steps=steps, converged=converged)
            else:
                return

    def _answers(
        self, part: "_Part", start: CompositePoint | None, options: Options
    ) -> Iterator[CompositeAnswer]:
        first = None if start is None else part.start(start)
        try:
            unheard = replace(options, listener=None)  # these iterates lack some of the features
            yield from self._choose(part.model).solve(part.model, first, unheard)
        except (InfeasibleError, UnboundedError):  # which is no proof for the whole
            raise SolverFailed(
                "The problem had no optimum on the subset of the features that was tried."
            ) from None

    def __str__(self) -> str:
        return "working sets of the features"


class _Kinks:
    """The `rows` that have a kink where one weight is 0, with their `columns` of D.

    A feature `is_optional` if each of its weights is in some of those rows, and in no other of D.
    """

    def __init__(self, terms: Composite) -> None:
        self._terms, rows = terms, terms.residuals
        lo, hi = np.zeros((2, len(rows.t)))
        for _, block, loss in terms.blocks:
            if isinstance(loss, PiecewiseLoss):
                lo[block], hi[block] = np.where(loss.d == 0, [loss.lo, loss.hi], 0)
        others = np.diff(rows.A.indptr) + np.diff(rows.B.indptr)
        is_kink = (np.diff(rows.D.indptr) == 1) & (others == 0) & (rows.t == 0) & (lo < hi)
        first_entries, width = rows.D.indptr[:-1][is_kink], rows.D.shape[1]
        columns = rows.D.indices[first_entries]
        counts = np.bincount(columns, minlength=width)
        is_optional = (counts > 0) & (counts == np.bincount(rows.D.indices, minlength=width))
        self.is_optional: Mask = is_optional.reshape(-1, terms.outputs).all(axis=1)
        kept = self.is_optional[columns // terms.outputs]
        self.rows, self.columns = np.flatnonzero(is_kink)[kept], columns[kept]
        self._entries = rows.D.data[first_entries][kept]
        self._lo, self._hi = lo[self.rows], hi[self.rows]

    def balance(self, space: Features, u: Floats) -> Floats:
        """For each feature, by how much its rows fail to hold its weights at 0, or have to spare.

        The rows whose uⱼ is NaN get, in place, the multipliers that come nearest to doing so.
        """
        terms, is_unknown = self._terms, np.isnan(u[self.rows])
        beta = np.nan_to_num(u) @ terms.residuals.A + dense(terms.affine_part.A)[0]
        pulls = (space.matrix.T @ beta.reshape(-1, terms.outputs)).ravel()
        pulls += dense(terms.affine_part.D)[0]
        ends = self._entries * self._lo, self._entries * self._hi
        least, most = (
            np.bincount(self.columns, end(*ends), len(pulls)) for end in (np.minimum, np.maximum)
        )
        violations = np.maximum(pulls + least, -pulls - most) - _NEGLIGIBLE * largest(pulls)
        while len(left := np.flatnonzero(is_unknown)):  # a weight may have several rows
            columns, firsts = np.unique(self.columns[left], return_index=True)
            now = left[firsts]
            wanted = -pulls[columns] / self._entries[now]
            u[self.rows[now]] = taken = np.clip(wanted, self._lo[now], self._hi[now])
            pulls[columns] += taken * self._entries[now]
            is_unknown[now] = False
        return np.asarray(violations.reshape(-1, terms.outputs).max(axis=1))

    def working_set(self, w: Floats, violations: Floats) -> Indices:
        sizes = np.abs(w).max(axis=1)
        in_use = ~self.is_optional | (sizes > _NEGLIGIBLE * sizes.max())
        return choose_columns(in_use, violations)


class _Part:
    """The `model` on these `features`, without the kinks of the others."""

    def __init__(self, terms: Composite, space: Features, kinks: _Kinks, features: Indices) -> None:
        self._whole, self.features, k = terms, features, terms.outputs
        self._is_kept = np.ones(len(terms.residuals.t), bool)
        self._is_kept[kinks.rows] = np.isin(kinks.columns // k, features)
        columns = (features[:, None] * k + np.arange(k)).ravel()
        part = replace(
            terms,
            residuals=_restricted(terms.residuals, np.flatnonzero(self._is_kept), columns),
            affine_part=_restricted(terms.affine_part, np.zeros(1, np.intp), columns),
            blocks=tuple(self._blocks()),
        )
        matrix = on_columns(space.matrix, features)
        self.model = CompositeModel(TrainingSet(Linear(), matrix, matrix, centre=False), part)

    def _blocks(self) -> Iterator[Block]:
        start = 0
        for name, rows, loss in self._whole.blocks:
            kept, own = self._is_kept[rows], loss
            if isinstance(loss, PiecewiseLoss):
                own = PiecewiseLoss(loss.lo[kept], loss.hi[kept], loss.d[kept])
            if count := int(np.count_nonzero(kept)):
                yield Block(name, slice(start, start + count), own)
            start += count

    def start(self, whole: CompositePoint) -> CompositeAnswer:
        point = CompositePoint(whole.u[self._is_kept], whole.w[self.features], whole.z)
        return CompositeAnswer(self.model.data.features(), point)

    def whole_point(self, own: CompositePoint) -> CompositePoint:
        """With NaN for the multipliers of the rows that were left out."""
        u, w, _ = _first_point(self._whole, None)
        u[:], w[self.features] = np.nan, own.w
        u[self._is_kept] = own.u
        return CompositePoint(u, w, own.z)


def _restricted(rows: Residuals, kept: Indices, columns: Indices) -> Residuals:
    return Residuals(rows.t[kept], rows.A[kept], on_columns(rows.D[kept], columns), rows.B[kept])


def _first_point(terms: Composite, start: CompositeAnswer | None) -> CompositePoint:
    """That of the start if it fits, and otherwise w = 0 with its residuals in the place of u."""
    rows = terms.residuals
    w = np.zeros((rows.D.shape[1] // terms.outputs, terms.outputs))
    if start is not None and not start.space.is_precise:
        u, given, z = start.point
        if (len(u), len(z)) == rows.B.shape and given.shape == w.shape:
            return CompositePoint(u.copy(), given, z)
    return CompositePoint(rows.t.copy(), w, np.zeros(rows.B.shape[1]))
