"""The solutions of a problem over a range of one parameter."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from convexsvm.display import Table
from convexsvm.errors import ConvexSVMError, InputError
from convexsvm.model.problem import AnyProblem
from convexsvm.numerics.arrays import Floats, frozen
from convexsvm.numerics.deferred import higher
from convexsvm.numerics.validation import as_real
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.progress import counter
from convexsvm.studies.parameters import problem_of
from convexsvm.studies.series import Series, rank_in_series


class Path(ABC):
    """The solutions while the `parameter` goes from `low` to `high`.

    On an `exact` path α is linear between the `breakpoints`. Otherwise those are the grid.
    """

    exact: bool
    breakpoints: Floats

    def __init__(self, series: Series, parameter: str, low: float, high: float) -> None:
        self._series, self.parameter, self.low, self.high = series, parameter, low, high

    @property
    def problem(self) -> AnyProblem:
        """The problem whose parameter varies."""
        return problem_of(self._series.subject)

    def at(self, value: float) -> Any:
        """The certified solution for this value of the parameter."""
        return self._solution(self._within(value))

    def _within(self, value: float) -> float:
        value = as_real(value, self.parameter)
        spare = 1e-12 * abs(value)  # for the ends of a geometric grid
        if not self.low - spare <= value <= self.high + spare:
            raise InputError(
                f"{self.parameter} is {value:g}, but the path goes from {self.low:g} to "
                f"{self.high:g}. Trace a longer one."
            )
        return value

    @abstractmethod
    def _solution(self, value: float) -> Any: ...

    @abstractmethod
    def _columns(self) -> dict[str, Any]: ...

    @property
    def frame(self) -> Any:
        """A pandas table with a row for each breakpoint."""
        import pandas as pd  # slow to import

        return pd.DataFrame({self.parameter: self.breakpoints, **self._columns()})

    def plot(self, of: str | None = None, *, ax: Any = None) -> Any:
        """Draw "alpha" or "w" against the parameter, and return the axes. See `plots.path`."""
        return higher("plots").path(self, of, ax=ax)

    def __repr__(self) -> str:
        rows = [
            (self.parameter, f"from {self.low:g} to {self.high:g}"),
            ("breakpoints" if self.exact else "grid", f"{len(self.breakpoints):,}"),
        ]
        title = "Exact path" if self.exact else "Path on a grid"
        return str(Table(f"{title} of {problem_of(self._series.subject)!r}", rows))


class GridPath(Path):
    """`solutions` has one for each value of the grid."""

    exact = False

    def __init__(
        self, series: Series, name: str, values: Floats, deadline: Deadline, progress: bool | None
    ) -> None:
        super().__init__(series, name, float(values[0]), float(values[-1]))
        self.breakpoints, found = frozen(values), {}
        with counter(name, len(values), progress) as bar:
            for value in sorted(values.tolist(), key=lambda each: rank_in_series({name: each})):
                try:
                    found[value] = series.solve({name: value}, deadline=deadline)
                except ConvexSVMError as error:
                    error.add_note(f"That was at {name} = {value:g} on the path.")
                    raise
                bar.update()
        self.solutions: tuple[Any, ...] = tuple(found[value] for value in values.tolist())

    def _solution(self, value: float) -> Any:
        nearest = int(np.argmin(np.abs(self.breakpoints - value)))
        solution = self.solutions[nearest]
        if self.breakpoints[nearest] == value:
            return solution
        return self._series.solve({self.parameter: value}, solution)

    def _columns(self) -> dict[str, Any]:
        columns = {
            "objective": [each.objective for each in self.solutions],
            "relative_gap": [each.certificate.relative_gap for each in self.solutions],
            "b": [each.b for each in self.solutions],
        }
        if getattr(self._series.subject, "w_follows_from_alpha", False):
            columns["n_support"] = [len(each.support) for each in self.solutions]
        if all(each.w is not None for each in self.solutions):
            columns["n_nonzero_w"] = [np.count_nonzero(each.w) for each in self.solutions]
        return columns
