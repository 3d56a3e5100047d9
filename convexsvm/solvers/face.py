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

from convexsvm.arithmetic import ROUNDOFF, Arithmetic
from convexsvm.arrays import Floats, Indices, dense, largest
from convexsvm.duality.form import Form
from convexsvm.duality.space import FeatureSpace


class Step(NamedTuple):
    """A change in β and in w, and the rounding noise in the w that it leads to."""

    beta: Floats
    w: Floats
    noise: Floats


def face_of(form: Form, anchors: Indices, others: Indices) -> "Face":
    kind = _FeatureFace if isinstance(form.space, FeatureSpace) else _GramFace
    return kind(form, anchors, others)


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

    @abstractmethod
    def follow(self, beta: Floats, w: Floats) -> Floats:
        """The w that goes with β, after a move too flat or too small to be tracked."""

    def flat_direction(self, position: int) -> Floats:
        """The change in β that raises dependent[position] by 1 and leaves Σ βⱼφⱼ alone."""
        shares = solve_triangular(self._triangle, self._overhang[:, position])
        return self._balanced(
            np.append(self.basis, self.dependent[position]), np.append(-shares, 1)
        )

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
    def _factor(self, others: Indices) -> tuple[Floats, Indices, int]:
        terms = np.concatenate([self.anchors, others])
        block = self._form.space.matrix[np.ix_(terms, terms)] + np.diag(self._form.d[terms])
        hessian = self._differences(self._differences(block, others).T, others)
        noise = 16 * ROUNDOFF * np.sqrt(len(terms)) * largest(block)
        if largest(np.diag(hessian)) <= noise:
            return hessian, np.arange(len(others)), 0
        triangle, order, rank, _ = dpstrf(hessian, tol=noise)
        return triangle, order - 1, rank

    def newton(self, beta: Floats, w: Floats, pull: Floats, arithmetic: Arithmetic) -> Step:
        change = cho_solve((self._triangle, False), pull[self.basis], check_finite=False)
        direction = self._balanced(self.basis, change)
        return Step(direction, direction, np.zeros_like(w))

    def follow(self, beta: Floats, w: Floats) -> Floats:
        return beta.copy()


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

        # The norm of w does depend on them. Large rows go first, to keep the small ones accurate.
        independent = differences[:, order[:rank]]
        by_size = np.argsort(-np.abs(independent).max(axis=1, initial=0))
        q, self._r, self._pivots = qr(independent[by_size], mode="economic", pivoting=True)
        self._q = q[np.argsort(by_size)]
        return triangle, order, rank

    def newton(self, beta: Floats, w: Floats, pull: Floats, arithmetic: Arithmetic) -> Step:
        form, q, columns = self._form, self._q, self._columns
        space, terms = form.space, self.basis[self._pivots]
        # The features are data here: only the arithmetic's error is noise, not their rounding.
        combined, noise = arithmetic.product(space.matrix.T, beta, space.combined_size(beta))
        # What the sums miss is below the last bit of β, but times φ it need not be below w's.
        imbalance = form.imbalance(beta, arithmetic).value
        change = combined - w - imbalance @ space.matrix[self.anchors]
        noise = noise + 4 * ROUNDOFF * np.abs(change)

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

    def follow(self, beta: Floats, w: Floats) -> Floats:
        return w
