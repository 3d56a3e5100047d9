"""The linear algebra of one face of the box: some βⱼ move, and the others stay where they are.

In each group one moving term, the anchor, takes up the change of the others, so that the sum is
kept. The others then act through the differences φⱼ − φ_anchor. Those split into an independent
`basis`, on which D has a unique maximum, and the `dependent` rest, along which D is linear.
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


class Step(NamedTuple):
    """A change in β and in w, and the rounding noise in the w that it leads to."""

    beta: Floats
    w: Floats
    noise: Floats


_WIDE_ENTRIES = 1_000_000


def face_kind(form: Form) -> type["Face"]:
    space = form.space
    if not space.is_explicit:
        return _GramFace
    rows, columns = space.matrix.shape
    if (form.d > 0).all() and rows > max(columns, 200) and rows * columns <= DENSE_ENTRIES:
        return _DampedFace
    sizes = column_maxima(space.magnitudes)
    sizes = sizes[sizes > 0]
    wide = len(sizes) > 2 * rows and rows * len(sizes) > _WIDE_ENTRIES
    return _WideFace if wide and sizes.max() < 1e3 * np.median(sizes) else _FeatureFace


class Face(ABC):
    def __init__(self, form: Form, anchors: Indices, others: Indices) -> None:
        self._form, self.anchors = form, anchors
        triangle, order, rank = self._factor(others)
        self.basis, self.dependent = others[order[:rank]], others[order[rank:]]
        self._triangle, self._overhang = triangle[:rank, :rank], triangle[:rank, rank:]

    @abstractmethod
    def _factor(self, others: Indices) -> tuple[Floats, Indices, int]:
        """A pivoted triangular factor of the differences, its column order, and its rank."""

    @abstractmethod
    def newton(self, beta: Floats, w: Floats, pull: Floats, arithmetic: Arithmetic) -> Step:
        """The step to the maximum over the basis. `pull` is t − f − dβ, less its anchor's."""

    def follow(self, beta: Floats, w: Floats) -> Floats:
        """The w that goes with β, after a move too flat or too small to be tracked."""
        return w

    def at_anchors(self, values: Floats) -> Floats:
        """For each term, the value at its group's anchor."""
        return np.asarray(values[self.anchors] @ self._form.groups)

    def flat_direction(self, position: int) -> Floats:
        """The change in β that raises dependent[position] by 1 and leaves Σ βⱼφⱼ alone."""
        shares = solve_triangular(self._triangle, self._overhang[:, position])
        return self._balanced(
            np.append(self.basis, self.dependent[position]), np.append(-shares, 1)
        )

    def _drift(self, beta: Floats, w: Floats, arithmetic: Arithmetic) -> tuple[Floats, Floats]:
        """Σ βⱼφⱼ − w in explicit features, and its noise."""
        space = self._form.space
        # The features are data here: only the arithmetic's error is noise, not their rounding.
        combined, noise = arithmetic.product(space.matrix.T, beta, space.combined_size(beta))
        # What the sums miss is below the last bit of β, but times φ it need not be below w's.
        imbalance = self._form.imbalance(beta, arithmetic).value
        drift = combined - w - imbalance @ space.matrix[self.anchors]
        return drift, noise + 4 * ROUNDOFF * np.abs(drift)

    def _balanced(self, terms: Indices, change: Floats) -> Floats:
        direction = np.zeros(len(self._form.t))
        direction[terms] = change
        direction[self.anchors] = -self._form.groups[:, terms] @ change
        return direction

    def _differences(self, rows: Floats, others: Indices) -> Floats:
        """From rows for the anchors and then the others, each other's row less its anchor's."""
        count = len(self.anchors)
        return np.asarray(rows[count:] - self._form.groups[:, others].T @ rows[:count])


class _GramFace(Face):
    def _products(self, terms: Indices) -> Floats:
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

    def _solve(self, pull: Floats) -> Floats:
        change = cho_solve((self._triangle, False), pull[self.basis], check_finite=False)
        return self._balanced(self.basis, change)

    def newton(self, beta: Floats, w: Floats, pull: Floats, arithmetic: Arithmetic) -> Step:
        direction = self._solve(pull)
        return Step(direction, direction, np.zeros_like(w))

    def follow(self, beta: Floats, w: Floats) -> Floats:
        return beta.copy()


class _WideFace(_GramFace):
    """Many features of like size, as in text. Their products lose little and cost far less."""

    def _products(self, terms: Indices) -> Floats:
        rows = self._form.space.matrix[terms]
        return dense(rows @ rows.T)

    def newton(self, beta: Floats, w: Floats, pull: Floats, arithmetic: Arithmetic) -> Step:
        matrix = self._form.space.matrix
        drift, noise = self._drift(beta, w, arithmetic)
        values = matrix @ drift
        direction = self._solve(pull - (values - self.at_anchors(values)))
        return Step(direction, drift + direction @ matrix, noise)

    follow = Face.follow


class _FeatureFace(Face):
    """w is an unknown of its own here. At a large C, Σ βⱼφⱼ cancels too much to recover it."""

    def _factor(self, others: Indices) -> tuple[Floats, Indices, int]:
        form, terms = self._form, np.concatenate([self.anchors, others])
        rows = form.space.matrix[terms]
        self._columns = (
            np.unique(rows.indices) if sparse.issparse(rows) else np.arange(rows.shape[1])
        )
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

        # The norm of w does depend on them.
        self._q, self._r, self._pivots = graded_qr(differences[:, order[:rank]])
        return triangle, order, rank

    def newton(self, beta: Floats, w: Floats, pull: Floats, arithmetic: Arithmetic) -> Step:
        q, columns, terms = self._q, self._columns, self.basis[self._pivots]
        change, noise = self._drift(beta, w, arithmetic)
        drift = np.pad(change[columns], (0, len(q) - len(columns)))
        wanted = solve_triangular(self._r, pull[terms], trans="T", check_finite=False)
        within = drift @ q
        if len(terms) == len(q):  # the margin conditions alone fix w
            drift[:], noise[columns] = 0, 0
        else:
            drift -= q @ within
            drift -= q @ (drift @ q)
        change[columns] = (drift + q @ wanted)[: len(columns)]
        shares = solve_triangular(self._r, wanted - within, check_finite=False)
        return Step(self._balanced(terms, shares), change, noise)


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

    def newton(self, beta: Floats, w: Floats, pull: Floats, arithmetic: Arithmetic) -> Step:
        drift, _ = self._drift(beta, w, arithmetic)
        pull, d = pull[self._terms], self._form.d[self._terms]
        gradient = (pull / d) @ self._rows + np.pad(drift, (0, len(self.anchors)))
        change = cho_solve((self._r, False), gradient, check_finite=False)
        shares = ((pull - self._rows @ change) / d)[len(self.anchors) :]
        return Step(self._balanced(self.basis, shares), change[: len(w)], np.zeros_like(w))
