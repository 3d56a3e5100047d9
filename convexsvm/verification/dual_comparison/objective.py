"""Which terms of two objectives differ, judged by their values at the same points."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from convexsvm.numerics.arrays import Floats, Mask
from convexsvm.verification.dual_comparison.numbers import POINTS
from convexsvm.verification.dual_comparison.points import Points
from convexsvm.verification.dual_comparison.program import Degree
from convexsvm.verification.dual_comparison.views import View

Terms = tuple[int, ...]


@dataclass(frozen=True)
class TermFault:
    """The sum of `their` terms should be that of `our` terms. Either may be empty.

    Attributes
    ----------
    factor : float or None
        Theirs is this multiple of ours.
    is_inside : bool
        Whether that multiple is only a part of their terms, which shows on multiplying them out.
    shift : float or None
        Their objective is ours plus this constant.
    """

    their: Terms
    our: Terms
    factor: float | None = None
    is_inside: bool = False
    shift: float | None = None


@dataclass(frozen=True)
class ObjectiveComparison:
    """`count` is how many slips the `faults` amount to, and `agreed` how many terms line up."""

    faults: tuple[TermFault, ...]
    count: float
    agreed: int


def compare_objectives(theirs: View, points: Points, tol: float) -> ObjectiveComparison:
    """The objectives are the same if they agree wherever the derived dual's equalities hold."""
    ours = points.terms
    is_usable = np.asarray(np.isfinite(ours).all(axis=0))
    is_feasible = np.arange(ours.shape[1]) < POINTS
    if (is_usable & is_feasible).sum() < POINTS // 2:
        is_feasible[:] = True
    values = theirs.term_values(points.both)
    if (is_usable & is_feasible & np.isfinite(values).all(axis=0)).sum() >= POINTS // 2:
        is_usable &= np.isfinite(values).all(axis=0)
    values = np.where(np.isfinite(values), values, 0)  # such a term then matches nothing
    if not (is_usable & is_feasible).any():
        return ObjectiveComparison((), np.inf, 0)
    degrees = [each.degree for each in points.view.program.terms]

    def compared(chosen: Mask) -> ObjectiveComparison:
        return _Values(values[:, chosen], ours[:, chosen], tol).compare(degrees)

    on_equalities = compared(is_usable & is_feasible)
    if not on_equalities.faults:
        return on_equalities
    # An equality can make one term look like another, so the other points are asked first.
    everywhere = compared(is_usable)
    return everywhere if everywhere.count < on_equalities.count + 0.5 else on_equalities


class _Values:
    """A row for each term, in units of the size of all terms at each point."""

    def __init__(self, theirs: Floats, ours: Floats, tol: float) -> None:
        sizes = abs(theirs).sum(axis=0) + abs(ours).sum(axis=0)
        self.one = 1 / np.where(sizes > 0, sizes, 1)
        self.theirs, self.ours, self.tol = theirs * self.one, ours * self.one, tol

    def compare(self, degrees: list[Degree]) -> ObjectiveComparison:
        difference = self.theirs.sum(axis=0) - self.ours.sum(axis=0)
        if abs(difference).max() <= self.tol:
            return ObjectiveComparison((), 0, len(self.ours))
        their, our = tuple(range(len(self.theirs))), tuple(range(len(self.ours)))
        if self._factor(their, our) is None:
            their, our = self._unmatched()
        matched = len(self.ours) - len(our)
        several = 0.2 if min(len(their), len(our)) > 1 else 0  # one slip is likelier in one term
        if not (their and our):
            count = max(1, len({degrees[k] for k in our}))
            return ObjectiveComparison((TermFault(their, our),), count, matched)
        if (factor := self._factor(their, our)) is not None:
            return ObjectiveComparison(
                (TermFault(their, our, factor),), 1 + several, len(self.ours)
            )
        if (shift := self._fit(self.one[None], difference)) is not None:
            return ObjectiveComparison((TermFault((), (), shift=shift[0]),), 1, len(self.ours))
        if faults := self._term_by_term(their, our, difference):
            return ObjectiveComparison(faults, len(faults), len(self.ours))
        count = len({degrees[k] for k in our} - {"constant"}) or 1
        return ObjectiveComparison((TermFault(their, our),), count + 0.1 + several, matched)

    def _unmatched(self) -> tuple[Terms, Terms]:
        """What is left when the most terms with equal sums are taken from both sides."""
        their_sets, our_sets = _subsets(len(self.theirs)), _subsets(len(self.ours))
        gaps = abs((their_sets @ self.theirs)[:, None] - (our_sets @ self.ours)[None]).max(axis=2)
        counts = their_sets.sum(axis=1)[:, None] + our_sets.sum(axis=1)
        best = np.argmax(np.where(gaps <= self.tol, counts, -1))
        their, our = np.unravel_index(best, gaps.shape)
        return _members(1 - their_sets[their]), _members(1 - our_sets[our])

    def _factor(self, their: Terms, our: Terms) -> float | None:
        ours = self.ours[list(our)].sum(axis=0)
        fit = self._fit(ours[None], self.theirs[list(their)].sum(axis=0))
        return None if fit is None else float(fit[0])

    def _term_by_term(self, their: Terms, our: Terms, difference: Floats) -> tuple[TermFault, ...]:
        """The faults, if their objective is ours with a factor on each term, plus a constant."""
        rows = self.ours[list(our)]
        changes = self._fit(rows, difference)
        if changes is None:
            changes = self._fit(np.vstack([rows, self.one]), difference)
        if changes is None:
            return ()
        groups: dict[float, list[int]] = {}
        for term, change, row in zip(our, changes, rows, strict=False):
            if abs(change * row).max() > 10 * self.tol:
                factor = 0.0 if abs(1 + change) < 1e-6 else float(f"{1 + change:.6g}")
                groups.setdefault(factor, []).append(term)
        faults = [self._located(their, tuple(terms), factor) for factor, terms in groups.items()]
        if len(changes) > len(our):
            faults.append(TermFault((), (), shift=changes[-1]))
        return tuple(faults)

    def _located(self, their: Terms, our: Terms, factor: float) -> TermFault:
        if factor == 0:
            return TermFault((), our)
        for chosen in sorted(_subsets(len(their))[1:], key=sum):
            some = tuple(their[k] for k in _members(chosen))
            if np.isclose(self._factor(some, our) or 0, factor, rtol=1e-4, atol=0):
                return TermFault(some, our, factor)
        return TermFault(their, our, factor, is_inside=True)

    def _fit(self, rows: Floats, target: Floats) -> Floats | None:
        """The one combination of the rows that is the target, if there is just one."""
        lengths = np.linalg.norm(rows, axis=1)
        if not lengths.all():
            return None
        weights, _, rank, _ = np.linalg.lstsq(rows.T / lengths, target, rcond=1e-9)
        miss = abs((weights / lengths) @ rows - target).max()
        # A small target would fit anything, were the miss not small beside it too.
        is_exact = miss <= min(self.tol, 1e-4 * abs(target).max())
        return weights / lengths if rank == len(rows) and is_exact else None


def _subsets(count: int) -> Floats:
    return np.array(list(product((0.0, 1.0), repeat=count)))


def _members(subset: Floats) -> Terms:
    return tuple(np.flatnonzero(subset).tolist())
