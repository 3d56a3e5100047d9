"""The solutions of a problem over a range of one parameter."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, cast

import numpy as np

from convexsvm.display import Table
from convexsvm.errors import ConvexSVMError, InputError
from convexsvm.model.problem import AnyProblem
from convexsvm.model.solutions.base import Solution
from convexsvm.model.solutions.kernel import KernelSolution
from convexsvm.numerics.arrays import Floats, frozen
from convexsvm.numerics.deferred import higher
from convexsvm.numerics.validation import as_real
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.progress import counter
from convexsvm.stored import stored
from convexsvm.studies.parameters import problem_of
from convexsvm.studies.series import Series, rank_in_series

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


@stored
class Path(ABC):
    """The solutions of a problem over a range of one parameter, as `problem.path` gives them.

    Attributes
    ----------
    parameter : str
        The parameter's name.
    low, high : float
        The ends of its range.
    exact : bool
        Whether this is an `ExactPath`. Otherwise it was solved on a grid.
    breakpoints : ndarray
        The values at which α changes course on an exact path, and otherwise the grid.
    solutions : tuple of Solution
        One for each value of the grid. An exact path has none.

    Examples
    --------
    >>> path = cs.LeastSquares([0, 1, 2], [1, 3, 5]).path(ridge=[0, 2, 6])
    >>> [round(solution.w.item(), 6) for solution in path.solutions], path.at(3).w.round(6)
    ([2.0, 1.0, 0.5], array([0.8]))
    """

    exact: bool
    breakpoints: Floats

    def __init__(self, series: Series, parameter: str, low: float, high: float) -> None:
        self._series, self.parameter, self.low, self.high = series, parameter, low, high

    @property
    def problem(self) -> AnyProblem:
        """The problem whose parameter varies."""
        return problem_of(self._series.subject)

    def at(self, value: float) -> Solution:
        """The certified solution for one value of the parameter.

        Parameters
        ----------
        value : float
            Any value from `low` to `high`, whether a breakpoint or not.

        Returns
        -------
        Solution
        """
        return self._solution(self._checked_value(value))

    def _checked_value(self, value: float) -> float:
        value = as_real(value, self.parameter)
        spare = 1e-12 * abs(value)  # for the ends of a geometric grid
        if not self.low - spare <= value <= self.high + spare:
            raise InputError(
                f"{self.parameter} is {value:g}, but the path goes from {self.low:g} to "
                f"{self.high:g}. Compute a path over a wider range."
            )
        return value

    @abstractmethod
    def _solution(self, value: float) -> Solution: ...

    @abstractmethod
    def _columns(self) -> Mapping[str, Sequence[object]]: ...

    @property
    def frame(self) -> "pd.DataFrame":
        """A pandas DataFrame with a row for each breakpoint."""
        import pandas as pd  # slow to import

        return pd.DataFrame({self.parameter: self.breakpoints, **self._columns()})

    def plot(
        self, of: str | None = None, *, ax: "Axes | None" = None, legend: bool = True
    ) -> "Axes":
        """Draw the coefficients against the parameter. See `plots.path`.

        Parameters
        ----------
        of : {"alpha", "w"}, optional
            Which coefficients to draw.
        ax : matplotlib.axes.Axes, optional
            Where to draw. The default is a new figure.
        legend : bool, default=True
            Whether to draw a legend.

        Returns
        -------
        matplotlib.axes.Axes
        """
        return cast("Axes", higher("plots").path(self, of, ax=ax, legend=legend))

    def __repr__(self) -> str:
        rows = [
            (self.parameter, f"from {self.low:g} to {self.high:g}"),
            ("breakpoints" if self.exact else "grid", f"{len(self.breakpoints):,}"),
        ]
        title = "Exact path" if self.exact else "Path on a grid"
        return str(Table(f"{title} of {problem_of(self._series.subject)!r}", rows))


class GridPath(Path):
    """A path that is solved at each value of a grid, and between them on demand."""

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
                    error.add_note(f"This happened at {name} = {value:g} on the path.")
                    raise
                bar.update()
        self.solutions: tuple[Solution, ...] = tuple(found[value] for value in values.tolist())

    def _solution(self, value: float) -> Solution:
        nearest = int(np.argmin(np.abs(self.breakpoints - value)))
        solution = self.solutions[nearest]
        if self.breakpoints[nearest] == value:
            return solution
        return self._series.solve({self.parameter: value}, solution)

    def _columns(self) -> Mapping[str, Sequence[object]]:
        columns: dict[str, Sequence[object]] = {
            "objective": [each.objective for each in self.solutions],
            "relative_gap": [each.certificate.relative_gap for each in self.solutions],
            "b": [each.b for each in self.solutions],
        }
        has_alpha = all(getattr(each, "alpha", None) is not None for each in self.solutions)
        if has_alpha and getattr(self._series.subject, "w_follows_from_alpha", False):
            solutions = cast(tuple[KernelSolution, ...], self.solutions)
            columns["n_support"] = [len(each.support) for each in solutions]
        weights = [each.w for each in self.solutions if each.w is not None]
        if len(weights) == len(self.solutions):
            columns["n_nonzero_w"] = [np.count_nonzero(w) for w in weights]
        return columns
