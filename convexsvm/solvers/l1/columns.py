"""The penalty λ‖w‖₁ with squared losses, solved as a structured form on the columns of Φ.

A change δ in w changes the objective by ½ δᵀGδ − g·δ + λ(‖w + δ‖₁ − ‖w‖₁), where g = Φᵀβ holds the
correlations of the columns with the residuals, and G is the Gram matrix of the centred, weighted
columns. With one term for the positive part of a weight and one for its negative part, that is a
form, which the usual solvers can maximise. Most often `descent.py` is quicker.

Each round does so on a working set: the columns in use, and the worst violators of |gₖ| ≤ λ. β is
updated along with w, and not computed afresh, so that the last round corrects digits that w cannot
hold.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy import sparse

from convexsvm.duality.form import Form
from convexsvm.features.base import Features
from convexsvm.features.explicit import ExplicitFeatures
from convexsvm.features.streamed import StreamedFeatures
from convexsvm.numerics.arrays import (
    Floats,
    Indices,
    Mask,
    Matrix,
    dense,
    repeated,
    squared_row_norms,
    with_entries,
)
from convexsvm.numerics.limits import TESTED_ROWS
from convexsvm.numerics.tall import centred_gram, combination, times
from convexsvm.solvers.active_set.method import ActiveSet
from convexsvm.solvers.budget import Budget
from convexsvm.solvers.plain_squares import PlainSquares

_FEW_COLUMNS = 128  # that are all taken at once
_MAX_ROUNDS = 60
_PATIENCE = 3  # rounds on one working set that do not halve the violation
_NEARLY_OPTIMAL = 1e-9  # a violation, relative to λ, at which a round is worth a certificate
_CONSTANT_COLUMN = 1e-24  # its variance, relative to the square of its mean
_GRAM_ROUNDOFFS = 4
_SMO_TOL = 1e-9
_ROUGH, _MOST_GAIN = 1e-2, 1e-12  # the share of the violation that a round may leave
_EXACT = 1e-13  # a violation, relative to λ, that needs no further round


def by_columns(
    form: Form, start: Floats, budget: Budget, *, compiled: bool
) -> Iterator[tuple[Floats, Floats]]:
    """β and w after each round that may be the last. The losses must be plain squares.

    If `compiled`, a round is coordinate descent or, where that is slow, SMO on G. Otherwise it is
    the active-set method, without forming G.
    """
    features, w, losses = form.space.matrix, start.copy(), PlainSquares(form)
    if compiled and sparse.issparse(features):
        features = sparse.csc_array(features)
    beta = losses.slopes(form.t - features @ w if w.any() else form.t)
    working, best_violation, stalled_rounds = None, np.inf, 0
    for number in range(_MAX_ROUNDS):
        correlations = combination(beta, features)
        violations = _violations(correlations, w, form.l1)
        violation = violations.max()
        has_every_violator = working is not None and working.has(np.flatnonzero(violations > 0))
        has_stalled = has_every_violator and violation > best_violation / 2
        stalled_rounds = stalled_rounds + 1 if has_stalled else 0
        best_violation = min(best_violation, violation)

        is_last = stalled_rounds >= _PATIENCE or number == _MAX_ROUNDS - 1 or not budget.spend(0)
        is_nearly_optimal = violation <= _NEARLY_OPTIMAL * form.l1 and (number > 0 or not w.any())
        if is_nearly_optimal or has_stalled or is_last:
            yield beta, w.copy()
        if is_last:
            return

        if working is None or not has_every_violator:
            working = _WorkingSet(features, choose_columns(w != 0, violations), losses, compiled)
        # While other columns are still to come in, a rough answer is enough to choose them.
        is_rough = not has_every_violator and len(working.chosen) < len(w)
        target = _ROUGH * violation
        if not is_rough:
            target = float(np.clip(_EXACT * form.l1, _MOST_GAIN * violation, target))
        with budget.progress.reading(None):  # the iterates of a round are those of another problem
            change = working.best_change(correlations, w, form.l1, target, budget)
        w[working.chosen] += change
        beta = losses.after(beta, times(working.matrix, change))
        budget.progress.report(beta, w)


def _violations(correlations: Floats, w: Floats, l1: float) -> Floats:
    """Of gₖ = λ·sign wₖ on the columns in use, and of |gₖ| ≤ λ on the others."""
    return np.where(w, np.abs(correlations - l1 * np.sign(w)), np.abs(correlations) - l1)


def choose_columns(in_use: Mask, violations: Floats) -> Indices:
    """Those in use, and at most about as many again of the worst violators and near violators."""
    if len(in_use) <= _FEW_COLUMNS:
        return np.arange(len(in_use))
    used = int(np.count_nonzero(in_use))
    violators = int(np.count_nonzero(~in_use & (violations > 0)))
    wanted = used + min(2 * violators + 16, max(_FEW_COLUMNS, used))
    count = min(wanted, len(in_use), max(TESTED_ROWS, used))
    return np.sort(np.argpartition(np.where(in_use, -np.inf, -violations), count - 1)[:count])


class _WorkingSet:
    """The `chosen` columns. The form has them centred, weighted, and scaled to unit length."""

    def __init__(
        self, features: Matrix, chosen: Indices, losses: PlainSquares, compiled: bool
    ) -> None:
        self.chosen, self._compiled, self._weights = chosen, compiled, losses.weights
        self.matrix = features if len(chosen) == features.shape[1] else _columns(features, chosen)
        self._means = combination(losses.averaging, self.matrix)
        self._descends = compiled

    @cached_property
    def _gram(self) -> Floats:
        """G."""
        means, weights = self._means, self._weights
        if isinstance(self.matrix, np.ndarray):
            return centred_gram(self.matrix, weights, means)
        gram = dense(self._weighted.T @ self._weighted)
        return np.asarray(gram - np.outer(weights.sum() * means, means))

    @cached_property
    def _weighted(self) -> Matrix:
        """The columns times the roots of the weights. Dense ones are centred first."""
        roots = np.sqrt(self._weights)
        if isinstance(self.matrix, np.ndarray) or not self._compiled:
            return (dense(self.matrix) - self._means) * roots[:, None]
        factors = roots[0] if (roots == roots[0]).all() else roots[self.matrix.indices]
        return with_entries(self.matrix, self.matrix.data * factors)

    @cached_property
    def _squares(self) -> Floats:
        """The diagonal of G. That of a constant column is infinite, which scales it to 0."""
        of_means = self._weights.sum() * self._means**2
        if self._compiled and isinstance(self.matrix, np.ndarray):
            squares = np.diag(self._gram)
        else:
            squares = squared_row_norms(self._weighted.T)
            squares = squares - of_means if sparse.issparse(self._weighted) else squares
        return np.where(squares <= _CONSTANT_COLUMN * of_means, np.inf, squares)

    @cached_property
    def _space(self) -> Features:
        lengths = np.sqrt(self._squares)
        if not self._compiled:
            return ExplicitFeatures(repeated((self._weighted / lengths).T, 2), 1, centre=False)
        scaled = self._gram / np.outer(lengths, lengths)
        return StreamedFeatures.of_gram(scaled, _GRAM_ROUNDOFFS, copies=2)

    def has(self, columns: Indices) -> bool:
        return bool(np.isin(columns, self.chosen).all())

    def best_change(
        self, correlations: Floats, w: Floats, l1: float, target: float, budget: Budget
    ) -> Floats:
        """The δ that minimises the objective over these columns, to a violation of `target`."""
        correlations, w = correlations[self.chosen], w[self.chosen]
        if not self._descends:
            return self._by_form(correlations, w, l1, budget)
        from convexsvm.solvers.l1 import descent  # which loads Numba

        curvature: descent.Curvature
        if isinstance(self.matrix, np.ndarray):
            curvature = descent.GramCurvature(self._gram, self._squares)
        else:
            means = np.sqrt(self._weights.sum()) * self._means
            curvature = descent.SparseCurvature(self._weighted, means, self._squares)
        change, self._descends = descent.descend(curvature, correlations, w, l1, target, budget)
        return change if self._descends else self._by_form(correlations, w, l1, budget)

    def _by_form(self, correlations: Floats, w: Floats, l1: float, budget: Budget) -> Floats:
        """The same δ by a solver of forms, which correlated columns do not slow.

        The form's terms are the changes in the positive parts of w, and then in the negative
        parts. Each may go as far as makes its part 0 in one direction, and any way in the other.
        """
        lengths = np.sqrt(self._squares)
        is_usable = np.isfinite(lengths)
        t = np.concatenate([correlations - l1, correlations + l1]) / np.tile(lengths, 2)
        parts = np.concatenate([np.maximum(w, 0), np.minimum(w, 0)])
        to_zero = -parts * np.tile(np.where(is_usable, lengths, 0), 2)
        away = np.where(is_usable, np.inf, 0)
        lo, hi = np.append(to_zero[: len(w)], -away), np.append(away, to_zero[len(w) :])
        form = Form.of(self._space, t, lo, hi, sums=[])
        if not form.movable.any():
            return -w
        scaled = self._maximise(form, budget)
        changes = np.where(scaled == to_zero, -parts, scaled / np.tile(lengths, 2))
        return np.asarray(changes.reshape(2, -1).sum(axis=0))

    def _maximise(self, form: Form, budget: Budget) -> Floats:
        start = np.zeros(len(form.t))
        if self._compiled:
            from convexsvm.solvers.smo.decomposition import decompose  # which loads Numba

            return decompose(form, *self._space.tiles(), start, _SMO_TOL, budget)
        method = ActiveSet(form, start, budget)
        method.run()
        return method.beta


def _columns(matrix: Matrix, chosen: Indices) -> Matrix:
    return np.take(matrix, chosen, axis=1) if isinstance(matrix, np.ndarray) else matrix[:, chosen]
