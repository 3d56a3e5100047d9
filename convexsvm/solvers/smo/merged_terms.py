"""From a form to the QP that SMO solves, with repeated terms merged, and back."""

import numpy as np

from convexsvm.duality.form import Form
from convexsvm.numerics.arrays import Floats, Indices
from convexsvm.solvers.smo.kernel_qp import KernelQP
from convexsvm.solvers.sparse_alpha.vertex import with_repeats_merged
from convexsvm.stored import stored


@stored
class Merger:
    """Undamped terms that differ only in their boxes act as one, whose box is the sum of those.

    Every box must contain 0. Terms that cannot move are left out. `terms` is the QP in the merged
    terms, sorted by group, and `firsts` has the form's first term for each of them.
    """

    def __init__(self, form: Form, sites: Indices) -> None:
        rows = np.flatnonzero(form.movable)
        self._lo, self._hi, self._rows = form.lo, form.hi, rows
        groups = (np.arange(len(form.sums)) @ form.groups)[rows]
        own_if_damped = np.where(form.d[rows] > 0, rows, -1)
        keys = np.array([own_if_damped, form.t[rows], sites[rows], groups])
        has_repeats = sites.max() + 1 < len(sites)
        order = np.lexsort(keys) if has_repeats else np.argsort(groups, stable=True)
        is_first = np.append(True, (np.diff(keys[:, order]) != 0).any(axis=0))
        self._merged = np.empty(len(rows), np.intp)
        self._merged[order] = np.cumsum(is_first) - 1
        self.firsts = firsts = rows[order[is_first]]
        self.terms = KernelQP(
            t=form.t[firsts],
            lo=self._summed(form.lo),
            hi=self._summed(form.hi),
            d=form.d[firsts],
            sites=sites[firsts],
            starts=np.searchsorted(groups[order[is_first]], np.arange(len(form.sums) + 1)),
            target_size=form.target_size,
        )

    def rows_of_terms(self) -> list[Indices]:
        """For each merged term, the terms of the form that it stands for."""
        order = np.argsort(self._merged, stable=True)
        return np.split(self._rows[order], np.cumsum(np.bincount(self._merged))[:-1])

    def merged(self, beta: Floats) -> Floats:
        """The merged β for a β of the form."""
        return np.clip(self._summed(beta), self.terms.lo, self.terms.hi)

    def split(self, beta: Floats) -> Floats:
        """The form's β for a merged one.

        It is shared out in proportion to the bounds or, if some are infinite, equally among those.
        """
        result, merged_into = np.zeros(len(self._lo)), self._merged
        if len(beta) == len(self._rows):
            result[self.firsts] = beta
            return result
        merged_bounds = np.where(beta > 0, self.terms.hi, self.terms.lo)
        bounds = np.where(beta[merged_into] > 0, self._hi[self._rows], self._lo[self._rows])
        weights = np.where(np.isinf(merged_bounds)[merged_into], np.isinf(bounds), bounds)
        totals = np.bincount(merged_into, weights)
        result[self._rows] = weights * (beta / np.where(totals, totals, 1))[merged_into]
        return result

    def split_sparsely(self, beta: Floats) -> Floats:
        """As `split`, but the first of the equal terms take all that their boxes allow."""
        result, is_shared = self.split(beta), self.terms.free(beta)[self._merged]
        rows, terms = self._rows[is_shared], self._merged[is_shared]
        result[rows] = with_repeats_merged(terms, result[rows], self._lo[rows], self._hi[rows])
        return result

    def _summed(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self._merged, values[self._rows]))
