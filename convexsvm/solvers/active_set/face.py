"""The linear algebra of one face of the box: some βⱼ move, and the others stay where they are.

This is the null-space method. In each group one moving term, the anchor, takes up the change of
the others, so that the sum is kept. The others then act through the differences φⱼ − φ_anchor.
Those split into an independent `basis`, on which D has a unique maximum, and the `dependent` rest,
along which D is linear. A term is damped if dⱼ > 0.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import cho_solve, qr, solve_triangular
from scipy.linalg.lapack import dpstrf

from convexsvm.duality.form import Form
from convexsvm.numerics.arithmetic import ROUNDOFF, Arithmetic
from convexsvm.numerics.arrays import Floats, Indices, column_maxima, dense, graded_qr, largest
from convexsvm.numerics.limits import DENSE_ENTRIES

_MANY_ROWS = 200  # of damped terms, from which it pays to solve for w
_WIDE_ENTRIES = 1_000_000  # of a matrix with far more columns than rows
_LIKE_SIZES = 1e3  # the largest column over the median one


class Step(NamedTuple):
    """A change in β and in w, and the rounding noise in the w that it leads to."""

    beta: Floats
    w: Floats
    noise: Floats


def face_class(form: Form) -> type["Face"]:
    """The cheapest linear algebra that is accurate enough for this form."""
    space = form.space
    if not space.is_explicit:
        return _GramFace
    rows, columns = space.matrix.shape
    if (form.d > 0).all() and rows > max(columns, _MANY_ROWS) and rows * columns <= DENSE_ENTRIES:
        return _DampedFace
    sizes = column_maxima(space.magnitudes)
    sizes = sizes[sizes > 0]
    is_wide = len(sizes) > 2 * rows and rows * len(sizes) > _WIDE_ENTRIES
    return _WideFace if is_wide and sizes.max() < _LIKE_SIZES * np.median(sizes) else _FeatureFace


class Face(ABC):
    """The face on which the anchors, one for each group, and the other given terms move."""

    def __init__(self, form: Form, anchors: Indices, others: Indices) -> None:
        self._form, self.anchors = form, anchors
        triangle, order, rank = self._factor(others)
        self.basis, self.dependent = others[order[:rank]], others[order[rank:]]
        self._triangle, self._dependent_columns = triangle[:rank, :rank], triangle[:rank, rank:]

    @abstractmethod
    def _factor(self, others: Indices) -> tuple[Floats, Indices, int]:
        """A pivoted triangular factor of the differences, its column order, and its rank."""

    @abstractmethod
    def newton_step(
        self, beta: Floats, w: Floats, gradient: Floats, arithmetic: Arithmetic
    ) -> Step:
        """The step to the maximum over the basis. `gradient` is t − f − dβ, and 0 on anchors."""

    def matching_w(self, beta: Floats, w: Floats) -> Floats:
        """The w that goes with β. An explicit w is tracked on its own, and so stays as it is."""
        return w

    def at_anchors(self, values: Floats) -> Floats:
        """For each term, the value at its group's anchor."""
        return np.asarray(values[self.anchors] @ self._form.groups)

    def flat_direction(self, position: int) -> Floats:
        """The change in β that raises dependent[position] by 1 and leaves Σ βⱼφⱼ alone."""
        coefficients = solve_triangular(self._triangle, self._dependent_columns[:, position])
        terms = np.append(self.basis, self.dependent[position])
        return self._keeping_sums(terms, np.append(-coefficients, 1))

    def _stationarity(
        self, beta: Floats, w: Floats, arithmetic: Arithmetic
    ) -> tuple[Floats, Floats]:
        """The stationarity residual Σ βⱼφⱼ − w in explicit features, and its noise."""
        space = self._form.space
        # The features are data here: only the arithmetic's error is noise, not their rounding.
        combined, noise = arithmetic.product(space.matrix.T, beta, space.combined_size(beta))
        # The error in the sums is below the last bit of β, but times φ it need not be below w's.
        imbalance = self._form.imbalance(beta, arithmetic).value
        residual = combined - w - imbalance @ space.matrix[self.anchors]
        return residual, noise + 4 * ROUNDOFF * np.abs(residual)

    def _keeping_sums(self, terms: Indices, change: Floats) -> Floats:
        """The direction with this change in the terms, and its opposite in their anchors."""
        direction = np.zeros(len(self._form.t))
        direction[terms] = change
        direction[self.anchors] = -self._form.groups[:, terms] @ change
        return direction

    def _differences(self, rows: Floats, others: Indices) -> Floats:
        """From rows for the anchors and then the others, each other's row less its anchor's."""
        count = len(self.anchors)
        return np.asarray(rows[count:] - self._form.groups[:, others].T @ rows[:count])


class _GramFace(Face):
    """By a pivoted Cholesky factor of the reduced Hessian. With a Gram matrix, w is β itself."""

    def _products(self, terms: Indices) -> Floats:
        """K on these terms."""
        return dense(self._form.space.matrix)[np.ix_(terms, terms)]

    def _factor(self, others: Indices) -> tuple[Floats, Indices, int]:
        terms = np.concatenate([self.anchors, others])
        block = self._products(terms) + np.diag(self._form.d[terms])
        hessian = self._differences(self._differences(block, others).T, others)
        noise = 16 * ROUNDOFF * np.sqrt(len(terms)) * largest(block)
        if largest(np.diag(hessian)) <= noise:
            return hessian, np.arange(len(others)), 0
        triangle, order, rank, _ = dpstrf(hessian, tol=noise)
        return triangle, order - 1, rank

    def _solve(self, gradient: Floats) -> Floats:
        """The Newton direction in β for this reduced gradient."""
        change = cho_solve((self._triangle, False), gradient[self.basis], check_finite=False)
        return self._keeping_sums(self.basis, change)

    def newton_step(
        self, beta: Floats, w: Floats, gradient: Floats, arithmetic: Arithmetic
    ) -> Step:
        direction = self._solve(gradient)
        return Step(direction, direction, np.zeros_like(w))

    def matching_w(self, beta: Floats, w: Floats) -> Floats:
        return beta.copy()


class _WideFace(_GramFace):
    """For many features of like size, as in text: ΦΦᵀ loses little, and costs far less than QR."""

    def _products(self, terms: Indices) -> Floats:
        rows = self._form.space.matrix[terms]
        return dense(rows @ rows.T)

    def newton_step(
        self, beta: Floats, w: Floats, gradient: Floats, arithmetic: Arithmetic
    ) -> Step:
        matrix = self._form.space.matrix
        residual, noise = self._stationarity(beta, w, arithmetic)
        values = matrix @ residual
        direction = self._solve(gradient - (values - self.at_anchors(values)))
        return Step(direction, residual + direction @ matrix, noise)

    matching_w = Face.matching_w  # w is explicit here


class _FeatureFace(Face):
    """By QR of the differences, with w as an unknown of its own.

    At a large C, Σ βⱼφⱼ cancels too much to recover w from β.
    """

    def _factor(self, others: Indices) -> tuple[Floats, Indices, int]:
        form, terms = self._form, np.concatenate([self.anchors, others])
        rows = form.space.matrix[terms]
        is_sparse = sparse.issparse(rows)
        self._columns = np.unique(rows.indices) if is_sparse else np.arange(rows.shape[1])
        # A damped term is an undamped one with a feature √d of its own.
        damped = np.flatnonzero(form.d[terms])
        own = np.zeros((len(terms), len(damped)))
        own[damped, np.arange(len(damped))] = np.sqrt(form.d[terms[damped]])
        differences = self._differences(np.hstack([dense(rows[:, self._columns]), own]), others).T

        # Independence does not depend on the features' units, so it is judged without them.
        sizes = dense(form.space.magnitudes[terms][:, self._columns])
        scales = np.hstack([sizes, own]).max(axis=0, initial=0)
        scaled = differences / np.where(scales > 0, scales, 1)[:, None]
        triangle, order = qr(scaled, mode="r", pivoting=True, check_finite=False)
        noise = (16 + form.space.rounding) * ROUNDOFF * np.sqrt(len(scales))
        rank = int(np.sum(np.abs(np.diag(triangle)) > noise))

        # The norm of w does depend on the units, so the steps use a second factor.
        self._q, self._r, self._pivots = graded_qr(differences[:, order[:rank]])
        return triangle, order, rank

    def newton_step(
        self, beta: Floats, w: Floats, gradient: Floats, arithmetic: Arithmetic
    ) -> Step:
        """With the differences QR, Δw has the part QR⁻ᵀ·gradient in their span.

        Outside the span it is the stationarity residual, which no change in β can remove.
        """
        q, columns, terms = self._q, self._columns, self.basis[self._pivots]
        change, noise = self._stationarity(beta, w, arithmetic)
        residual = np.pad(change[columns], (0, len(q) - len(columns)))
        step_in_span = solve_triangular(self._r, gradient[terms], trans="T", check_finite=False)
        residual_in_span = residual @ q
        if len(terms) == len(q):  # the margin conditions alone fix w
            residual[:], noise[columns] = 0, 0
        else:
            residual -= q @ residual_in_span
            residual -= q @ (residual @ q)
        change[columns] = (residual + q @ step_in_span)[: len(columns)]
        beta_change = solve_triangular(self._r, step_in_span - residual_in_span, check_finite=False)
        return Step(self._keeping_sums(terms, beta_change), change, noise)


class _DampedFace(Face):
    """Every term is damped, so all are independent, and the step is a ridge regression in w."""

    def _factor(self, others: Indices) -> tuple[Floats, Indices, int]:
        form = self._form
        self._terms = terms = np.concatenate([self.anchors, others])
        self._rows = np.hstack([dense(form.space.matrix[terms]), form.groups[:, terms].T])
        penalty = np.eye(form.space.matrix.shape[1], self._rows.shape[1])
        stacked = np.vstack([self._rows / np.sqrt(form.d[terms, None]), penalty])
        self._r = np.linalg.qr(stacked, mode="r")
        return np.zeros((0, 0)), np.arange(len(others)), len(others)

    def newton_step(
        self, beta: Floats, w: Floats, gradient: Floats, arithmetic: Arithmetic
    ) -> Step:
        residual, _ = self._stationarity(beta, w, arithmetic)
        gradient, d = gradient[self._terms], self._form.d[self._terms]
        side = (gradient / d) @ self._rows + np.pad(residual, (0, len(self.anchors)))
        change = cho_solve((self._r, False), side, check_finite=False)
        beta_change = ((gradient - self._rows @ change) / d)[len(self.anchors) :]
        return Step(self._keeping_sums(self.basis, beta_change), change[: len(w)], np.zeros_like(w))
