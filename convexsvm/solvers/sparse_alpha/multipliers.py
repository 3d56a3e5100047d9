"""The multipliers of an optimal answer, whichever model it is of. They hold no features."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from convexsvm.certificate.composite.assessment import CompositeAssessment
from convexsvm.certificate.duality_gap import Assessment
from convexsvm.duality.composite import Composite
from convexsvm.duality.form import Form
from convexsvm.duality.terms.maximum import MaximumLoss
from convexsvm.duality.terms.piecewise import PiecewiseLoss
from convexsvm.features.base import Features
from convexsvm.numerics.arithmetic import Enclosure
from convexsvm.numerics.arrays import Floats, Indices, Matrix, dense, largest
from convexsvm.solvers.box_dual import by_output
from convexsvm.solvers.sparse_alpha.dependence import Coordinates, coordinates, one_hot

_TIGHT = 1e-9  # how near to λ, relatively, an entry of Φᵀβ is when it is on that bound


@dataclass(frozen=True, eq=False)
class Multipliers(ABC):
    """Each uⱼ with its box. One whose loss has no kink cannot change, and has lo = u = hi.

    `misses` is how far each residual is from its kink beyond rounding, relative to its size.
    """

    u: Floats
    lo: Floats
    hi: Floats
    misses: Floats

    @property
    def free(self) -> Indices:
        return np.flatnonzero((self.lo < self.u) & (self.u < self.hi))

    @abstractmethod
    def points(self, space: Features, terms: Indices, most: int) -> Coordinates:
        """The ψⱼ of these terms. `most` is as in `coordinates`."""

    @abstractmethod
    def to_alpha(self, terms: Indices) -> sparse.csr_array:
        """A row for each of these terms, with what a unit of its uⱼ adds to α, up to signs."""


@dataclass(frozen=True, eq=False)
class FormMultipliers(Multipliers):
    """The β of a form.

    With the penalty λ‖w‖₁ only the `columns` in which Φᵀβ is ±λ restrict a change. Where w is 0 in
    one of them, Φᵀβ may leave that bound. So u goes on with an entry of −Φᵀβ for each such column.
    """

    groups: Floats
    n_rows: int
    columns: Indices | None = None

    @classmethod
    def of(cls, form: Form, assessment: Assessment) -> Self:
        (beta, w, b), f = assessment.point, assessment.f
        lo, hi = np.where(form.d == 0, form.lo, beta), np.where(form.d == 0, form.hi, beta)
        misses = _misses(Enclosure(form.t - f.value, f.error), form.unit(b))
        n_rows = len(beta) // form.space.copies
        if not form.l1:
            return cls(beta, lo, hi, misses, form.groups, n_rows)
        slopes, l1 = -form.space.combine(beta).value, float(form.l1)
        columns = np.flatnonzero(np.abs(slopes) >= l1 * (1 - _TIGHT))
        ends = l1 * np.sign(slopes[columns])
        is_held = w[columns] != 0
        more = ends, np.where(is_held, ends, -l1), np.where(is_held, ends, l1), 0 * ends
        u, lo, hi, misses = map(np.append, (beta, lo, hi, misses), more)
        return cls(u, lo, hi, misses, form.groups, n_rows, columns)

    def points(self, space: Features, terms: Indices, most: int) -> Coordinates:
        count = self.groups.shape[1]
        if self.columns is None:
            found = coordinates(space, terms, most)
            return found._replace(matrix=_beside([found.matrix, self.groups[:, terms].T]))
        own, is_own = terms[terms < count], terms < count
        points = np.zeros((len(terms), len(self.columns) + len(self.groups)))
        points[is_own] = np.hstack([space.coordinates(own, self.columns), self.groups[:, own].T])
        points[np.flatnonzero(~is_own), terms[~is_own] - count] = 1
        return Coordinates(points, True)

    def to_alpha(self, terms: Indices) -> sparse.csr_array:
        is_own = terms < self.groups.shape[1]
        return sparse.diags_array(np.where(is_own, 1.0, 0.0)) @ one_hot(terms % self.n_rows)


@dataclass(frozen=True, eq=False)
class CompositeMultipliers(Multipliers):
    """The u of a composite. Those of one maximum keep their sum, and share a number in `maxima`."""

    terms: Composite
    maxima: Indices  # 0 outside any maximum
    n_rows: int

    @classmethod
    def of(cls, terms: Composite, assessment: CompositeAssessment, n_rows: int) -> Self:
        (u, w, z), rows = assessment.point, terms.residuals
        r, error = assessment.primal.r.value[: len(u)].copy(), assessment.primal.r.error[: len(u)]
        lo, hi, maxima = u.copy(), u.copy(), np.zeros(len(u), np.intp)
        for _, places, loss in terms.blocks:
            if isinstance(loss, PiecewiseLoss):
                lo[places], hi[places] = np.where(loss.d == 0, [loss.lo, loss.hi], u[places])
            elif isinstance(loss, MaximumLoss):
                lo[places], hi[places] = 0, np.repeat(loss.weights, loss.width)
                r[places] -= np.repeat(loss.by_group(r[places]).max(axis=0), loss.width)
                numbers = maxima.max() + 1 + np.arange(len(loss.weights))
                maxima[places] = np.repeat(numbers, loss.width)
        parts = (rows.A, assessment.f), (rows.D, w), (rows.B, z)
        sizes = np.abs(rows.t) + sum(abs(M).sum(axis=1) * largest(x) for M, x in parts)
        misses = _misses(Enclosure(r, error), np.where(sizes > 0, sizes, largest(sizes) or 1.0))
        return cls(u, lo, hi, misses, terms, maxima, n_rows)

    def points(self, space: Features, terms: Indices, most: int) -> Coordinates:
        rows, outputs = self.terms.residuals, self.terms.outputs
        A, D = rows.A[terms], rows.D[terms]
        used = np.unique(A.indices // outputs) if A.nnz else np.zeros(1, np.intp)
        features, is_complete = coordinates(space, used, most)
        parts = [each[:, used] @ features for each in by_output(A, outputs)]
        if D.nnz:
            parts = [part + own for part, own in zip(parts, by_output(D, outputs), strict=True)]
        parts.append(self.terms.whole_B(rows)[terms])
        if self.maxima[terms].any():
            parts = [*map(sparse.csr_array, parts), one_hot(self.maxima[terms])[:, 1:]]
        return Coordinates(_beside(parts), is_complete)

    def to_alpha(self, terms: Indices) -> sparse.csr_array:
        return self.terms.residuals.A[terms][:, : self.n_rows * self.terms.outputs]


def _misses(r: Enclosure, sizes: Floats | float) -> Floats:
    return np.asarray(np.maximum(np.abs(r.value) - 4 * r.error, 0) / sizes)


def _beside(parts: list[Matrix]) -> Matrix:
    """The parts side by side, dense if the first is."""
    if isinstance(parts[0], np.ndarray):
        return np.hstack([dense(each) for each in parts])
    return sparse.hstack([sparse.csr_array(each) for each in parts], format="csr").sorted_indices()
