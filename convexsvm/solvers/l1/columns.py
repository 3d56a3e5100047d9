"""The penalty λ‖w‖₁ with squared losses, solved as a structured form on the columns of Φ.

A change δ in w changes the objective by ½ δᵀGδ − g·δ + λ(‖w + δ‖₁ − ‖w‖₁), where g = Φᵀβ and G is
the Gram matrix of the centred, weighted columns. With one term for the positive part of a weight
and one for its negative part, that is the form itself, which the usual solvers then maximise.

A round takes the columns in use and those that most want to be. β is changed along with w, and
not computed anew, so that the last round corrects digits that w cannot hold.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from convexsvm.duality.form import Form
from convexsvm.features.base import Features
from convexsvm.features.explicit import ExplicitFeatures
from convexsvm.features.streamed import StreamedFeatures
from convexsvm.numerics.arrays import Floats, Indices, Matrix, dense, repeated, row_blocks
from convexsvm.numerics.limits import TESTED_ROWS
from convexsvm.solvers.active_set.method import ActiveSet
from convexsvm.solvers.budget import Budget

_FEW_COLUMNS = 128  # that are all taken at once
_BLOCK = 65_536
_MOST_ROUNDS = 60
_MOST_IDLE_ROUNDS = 3
_NEAR = 1e-9  # a violation, relative to λ, from which on a round is worth a certificate


def by_columns(
    form: Form, start: Floats, budget: Budget, *, compiled: bool
) -> Iterator[tuple[Floats, Floats]]:
    """β and w after each round that may be the last. Unless `compiled`, G is never formed.

    The terms must be damped and have no box.
    """
    features, w = form.space.matrix, start.copy()
    precisions = form.movable / form.d
    shares = precisions * len(form.sums) / precisions.sum()

    def response(r: Floats) -> Floats:
        return np.asarray(precisions * (r - shares @ r))

    beta, idle = response(form.t - features @ w if w.any() else form.t), 0
    columns, least = None, np.inf
    for turn in range(_MOST_ROUNDS):
        slopes = beta @ features
        misses = np.where(w, np.abs(slopes - form.l1 * np.sign(w)), np.abs(slopes) - form.l1)
        worst = misses.max()
        is_settled = columns is not None and columns.has(np.flatnonzero(misses > 0))
        idle, least = idle + 1 if is_settled and worst > least / 2 else 0, min(least, worst)
        is_last = idle >= _MOST_IDLE_ROUNDS or turn == _MOST_ROUNDS - 1 or not budget.spend(0)
        is_near = worst <= _NEAR * form.l1 and (turn > 0 or not w.any())
        if is_near or idle or is_last:
            yield beta, w.copy()
        if is_last:
            return
        if columns is None or not is_settled:
            columns = _Columns(features, _chosen(w, misses), precisions, shares, compiled)
        change = columns.step(slopes, w, form.l1, budget)
        w[columns.chosen] += change
        beta = beta - response(columns.matrix @ change)
        beta -= shares * beta.sum()


def _chosen(w: Floats, misses: Floats) -> Indices:
    if len(w) <= _FEW_COLUMNS:
        return np.arange(len(w))
    used = int(np.count_nonzero(w))
    violators = int(np.count_nonzero((w == 0) & (misses > 0)))
    wanted = used + min(2 * violators + 16, max(_FEW_COLUMNS, used))
    count = min(wanted, len(w), max(TESTED_ROWS, used))
    return np.sort(np.argpartition(np.where(w, -np.inf, -misses), count - 1)[:count])


class _Columns:
    """Some columns, centred and weighted. The form has them at unit length."""

    def __init__(
        self, features: Matrix, chosen: Indices, precisions: Floats, shares: Floats, compiled: bool
    ) -> None:
        self.chosen, self._compiled = chosen, compiled
        self.matrix = matrix = features if len(chosen) == features.shape[1] else features[:, chosen]
        means, roots = shares @ matrix, np.sqrt(precisions)
        gram: Floats | None
        if compiled and sparse.issparse(matrix):
            weighted = sparse.diags_array(roots) @ matrix
            gram = dense(weighted.T @ weighted) - precisions.sum() * np.outer(means, means)
        elif compiled:
            gram = np.zeros((len(chosen), len(chosen)))
            # Blocks keep a few columns in the cache. Many are better left to BLAS.
            for rows in row_blocks(len(roots), len(chosen) * (len(chosen) <= _FEW_COLUMNS), _BLOCK):
                weighted = matrix[rows] - means
                weighted *= roots[rows, None]
                gram += weighted.T @ weighted
        else:
            weighted, gram = (dense(matrix) - means) * roots[:, None], None
        squares = np.einsum("ij,ij->j", weighted, weighted) if gram is None else np.diag(gram)
        is_constant = squares <= 1e-24 * precisions.sum() * means**2
        self._lengths = lengths = np.sqrt(np.where(is_constant, np.inf, squares))
        self._space: Features
        if gram is None:
            self._space = ExplicitFeatures(repeated((weighted / lengths).T, 2), 1, centre=False)
        else:
            self._space = StreamedFeatures.of_gram(gram / np.outer(lengths, lengths), 4, copies=2)

    def has(self, columns: Indices) -> bool:
        return bool(np.isin(columns, self.chosen).all())

    def step(self, slopes: Floats, w: Floats, l1: float, budget: Budget) -> Floats:
        """The best change in these columns' weights."""
        slopes, w, lengths = slopes[self.chosen], w[self.chosen], self._lengths
        usable = np.isfinite(lengths)
        t = np.concatenate([slopes - l1, slopes + l1]) / np.tile(lengths, 2)
        parts = np.concatenate([np.maximum(w, 0), np.minimum(w, 0)])
        floors = -parts * np.tile(np.where(usable, lengths, 0), 2)
        ends = np.where(usable, np.inf, 0)
        lo, hi = np.append(floors[: len(w)], -ends), np.append(ends, floors[len(w) :])
        form, zeros = Form.of(self._space, t, lo, hi, sums=[]), np.zeros(len(t))
        if not form.movable.any():
            return -w
        if self._compiled:
            from convexsvm.solvers.smo.decomposition import decompose  # which loads Numba

            moves = decompose(form, *self._space.tiles(), zeros, 1e-9, budget)
        else:
            method = ActiveSet(form, zeros, budget)
            method.run()
            moves = method.beta
        changes = np.where(moves == floors, -parts, moves / np.tile(lengths, 2))
        return np.asarray(changes.reshape(2, -1).sum(axis=0))
