"""The quadratic program that SMO works on, and its KKT conditions.

    maximise    D(β) = t·β − ½ βᵀKβ − ½ Σⱼ dⱼβⱼ²
    subject to  lo ≤ β ≤ hi,  and the sum of β over each group stays as it is.

Throughout this package the gradient is ∇D = t − Kβ − dβ. A term is one entry of β with its data.
It is free if it lies strictly inside its box, and damped if dⱼ > 0. The multiplier of a group's
sum is its intercept b. At the optimum, ∇Dⱼ − b is 0 on the free terms, at most 0 at a lower bound,
and at least 0 at an upper bound.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from convexsvm.numerics.arrays import Floats, Indices, Mask
from convexsvm.stored import stored


class KKTState(NamedTuple):
    """How far β is from optimal, with each group's intercept chosen to make that least.

    `violations` is positive by as much as a term violates its KKT condition, and negative by as
    much as the gradient presses it against its bound. `reduced_gradient` is ∇D − b.
    `max_violation` is that of the maximal violating pair or, with no groups, of the worst term.
    """

    violations: Floats
    reduced_gradient: Floats
    max_violation: float


@stored
@dataclass(frozen=True, eq=False)
class KernelQP:
    """Term j lies at point sites[j] of K. Group g is the terms from starts[g] to starts[g + 1]."""

    t: Floats
    lo: Floats
    hi: Floats
    d: Floats
    sites: Indices
    starts: Indices
    target_size: float

    def subproblem(self, chosen: Indices) -> Self:
        """The problem in the chosen terms, which must be sorted."""
        return replace(
            self,
            t=self.t[chosen],
            lo=self.lo[chosen],
            hi=self.hi[chosen],
            d=self.d[chosen],
            sites=self.sites[chosen],
            starts=np.searchsorted(chosen, self.starts),
        )

    @cached_property
    def groups(self) -> list[slice]:
        """The terms of each group that is not empty."""
        ends = sorted(set(self.starts.tolist()))
        return list(map(slice, ends[:-1], ends[1:]))

    @cached_property
    def group_of(self) -> Indices:
        """For each term, the position of its group in `groups`."""
        numbers = np.zeros(len(self.t), np.intp)
        for number, group in enumerate(self.groups):
            numbers[group] = number
        return numbers

    def free(self, beta: Floats) -> Mask:
        return (beta > self.lo) & (beta < self.hi)

    def objective(self, beta: Floats, gradient: Floats) -> float:
        """D(β) = ½ β·(t + ∇D)."""
        return float(beta @ (self.t + gradient) / 2)

    def violation_scale(self, gradient: Floats) -> float:
        """What a violation is relative to: the targets or, at a tiny C, the smaller range of f."""
        return min(self.target_size or np.inf, float(np.ptp(self.t - gradient)))

    def kkt_state(self, beta: Floats, gradient: Floats) -> KKTState:
        from convexsvm.solvers.smo.violations import measure_violations  # which loads Numba

        violations, reduced = np.empty(len(beta)), np.empty(len(beta))
        worst = measure_violations(
            self.lo, self.hi, self.starts, beta, gradient, violations, reduced
        )
        return KKTState(violations, reduced, worst)

    def reduced_over(self, gradient: Floats, members: Indices) -> Floats:
        """∇D − b, where a group's intercept b is the mean of ∇D over its terms among these."""
        reduced = gradient.copy()
        for group in self.groups:
            inside = members[(group.start <= members) & (members < group.stop)]
            reduced[group] -= reduced[inside[0]]  # first, so that the mean is of small numbers
            reduced[group] -= reduced[inside].mean()
        return reduced

    def violations(self, beta: Floats, reduced: Floats) -> Floats:
        """The size of ∇D − b, but 0 where it presses a term against its bound."""
        is_blocked = np.where(reduced > 0, beta >= self.hi, beta <= self.lo)
        return np.where(is_blocked, 0, np.abs(reduced))

    def cancelled(self, beta: Floats) -> Floats:
        """β with the common part of each pair like α⁺ and α⁻ taken from both.

        That leaves Kβ alone and raises D, but in a thin tube by too little for a step to notice.
        """
        lower, upper = self.pairs_at_one_point
        common = np.maximum(np.minimum(beta[lower], -beta[upper]), 0)
        result = beta.copy()
        result[lower] -= common
        result[upper] += common
        return result

    @cached_property
    def pairs_at_one_point(self) -> tuple[Indices, Indices]:
        """Undamped terms that share a point and a group: each, and that of the next target up."""
        terms = np.flatnonzero((self.d == 0) & (np.bincount(self.sites)[self.sites] > 1))
        terms = terms[np.lexsort((self.t[terms], self.sites[terms], self.group_of[terms]))]
        together = (np.diff(self.sites[terms]) == 0) & (np.diff(self.group_of[terms]) == 0)
        return terms[:-1][together], terms[1:][together]
