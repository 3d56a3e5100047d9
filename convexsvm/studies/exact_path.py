"""The exact path of the soft margin: α is piecewise linear in C."""

from typing import NamedTuple, cast

import numpy as np

from convexsvm.errors import NotCertifiedError
from convexsvm.model.classifier import Classifier
from convexsvm.model.solutions.base import Solution
from convexsvm.model.solutions.kernel import ClassifierSolution
from convexsvm.numerics.arrays import Floats, Indices, frozen
from convexsvm.numerics.machine.cores import all_cores
from convexsvm.solvers.budget import Budget, Deadline
from convexsvm.solvers.progress import counter
from convexsvm.solvers.smo.merged_terms import Merger
from convexsvm.stored import stored
from convexsvm.studies.path import Path
from convexsvm.studies.series import Series

_ZERO, _FREE, _CAPPED = range(3)
_TICKS = 100  # of the progress bar


@stored
class Event(NamedTuple):
    """The rows that change state at one breakpoint `C`.

    Rows come onto the margin, where 0 < αᵢ < sᵢC, from α = 0 or from the cap, and leave it for
    either.
    """

    C: float
    from_zero: Indices
    from_cap: Indices
    to_zero: Indices
    to_cap: Indices

    @property
    def entering(self) -> Indices:
        return np.union1d(self.from_zero, self.from_cap)

    @property
    def leaving(self) -> Indices:
        return np.union1d(self.to_zero, self.to_cap)


@stored
class _Record(NamedTuple):
    """One linear piece of the path, which begins at C = `start`.

    To save memory it holds the `states` of only those terms that have `changed` since the last
    piece. On the `free` terms, β is `beta` + (C − start)·`rate`.
    """

    start: float
    changed: Indices
    states: Indices
    free: Indices
    beta: Floats
    rate: Floats


class ExactPath(Path):
    """The soft margin's solutions for every C in a range. α is linear between the breakpoints.

    `SoftMargin.path(C=(low, high))` gives it. Equal rows of one class move together.

    Attributes
    ----------
    events : tuple
        For each breakpoint: its `C`, the rows that come onto the margin (`from_zero` and
        `from_cap`, together `entering`), and those that leave it (`to_zero` and `to_cap`, together
        `leaving`). On the margin means 0 < αᵢ < sᵢC.

    Examples
    --------
    >>> path = cs.SoftMargin([0, 1, 3, 5], [0, 0, 1, 1]).path(C=(0.01, 10))
    >>> path.events[0].entering, path.alpha(0.1).round(6)
    (array([0, 3]), array([0.04, 0.1 , 0.1 , 0.04]))
    """

    exact = True

    def __init__(
        self,
        series: Series,
        name: str,
        low: float,
        high: float,
        deadline: Deadline,
        progress: bool | None,
    ) -> None:
        from convexsvm.solvers.smo.homotopy import Homotopy  # which loads Numba

        super().__init__(series, name, low, high)
        first = cast(ClassifierSolution, series.solve({name: low}, deadline=deadline))
        unit = cast(Classifier, series.problem({name: 1.0}))
        lowering = unit.lowering(series.shared)
        form = lowering.model.form(lowering.model.data.large_features().for_many_solves())
        tiles, sites = form.space.tiles()
        self._merger = Merger(form, sites)
        self._records: list[_Record] = []
        self._rows = self._merger.rows_of_terms()
        states, events = np.zeros(len(self._rows), np.intp), []
        beta = low * self._merger.merged(unit.signs * first.alpha / low)
        with all_cores(), np.errstate(all="ignore"), counter(name, _TICKS, progress) as bar:
            method = Homotopy(self._merger.terms, tiles, beta, low)
            for piece in method.pieces(high, Budget(1_000 + 200 * len(beta), np.inf, deadline)):
                before, states = states, np.where(piece.capped, _CAPPED, _ZERO)
                states[piece.free] = _FREE
                changed = np.flatnonzero(states != before)
                if self._records and len(changed):
                    events.append(self._event(piece.start, changed, before, states))
                self._records.append(_Record(piece.start, changed, states[changed], *piece[2:]))
                bar.update(int(_TICKS * np.log(piece.start / low) / np.log(high / low)) - bar.n)
        if method.checked < high:
            cause = "float64 has too few digits to locate the breakpoints beyond that. Take"
            advice = lowering.scaling_advice()
            if deadline.passed:
                cause = f"the time limit of {deadline.seconds:g} s ran out. Allow more time, take"
                advice = ""
            raise NotCertifiedError(
                f"The exact path was traced only up to {name} = {method.checked:.6g}: {cause} "
                f"a shorter range, or ask for a grid with points=.{advice}"
            )
        self.events: tuple[Event, ...] = tuple(events)
        self.breakpoints = frozen(np.array([event.C for event in events]))
        self._starts = np.array([record.start for record in self._records])
        self._changes = [np.concatenate([each[k] for each in self._records]) for k in (1, 2)]
        self._ends = np.cumsum([len(each.changed) for each in self._records])

    def _event(self, C: float, changed: Indices, before: Indices, after: Indices) -> Event:
        def rows(states: Indices, state: int) -> Indices:
            terms = changed[states[changed] == state]
            return np.sort(np.concatenate([terms[:0], *(self._rows[term] for term in terms)]))

        sides = (rows(states, state) for states in (before, after) for state in (_ZERO, _CAPPED))
        return Event(C, *sides)

    def alpha(self, C: float) -> Floats:
        """Read α off the path. That is quick enough to plot, but comes with no certificate.

        Parameters
        ----------
        C : float
            A value from `low` to `high`.

        Returns
        -------
        ndarray of shape (n,)
        """
        C, terms = self._checked_value(C), self._merger.terms
        place = max(int(np.searchsorted(self._starts, C, "right")) - 1, 0)
        record, (changed, states) = self._records[place], self._changes
        latest = np.full(len(terms.t), -1)
        np.maximum.at(latest, changed[: self._ends[place]], np.arange(self._ends[place]))
        is_capped = (latest >= 0) & (states[latest] == _CAPPED)
        beta = np.where(is_capped, terms.lo + terms.hi, 0.0)
        beta[record.free] = (record.beta + (C - record.start) * record.rate) / C
        return np.asarray(C * np.abs(self._merger.split(np.clip(beta, terms.lo, terms.hi))))

    def _solution(self, value: float) -> Solution:
        return self._series.solve({self.parameter: value}, self.alpha(value))

    def _columns(self) -> dict[str, list[object]]:
        return {
            name: [getattr(event, name).tolist() for event in self.events]
            for name in Event._fields[1:]
        }
