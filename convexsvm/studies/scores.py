"""What cross-validation returns."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np

from convexsvm.display import Table, as_html, for_a_notebook
from convexsvm.errors import ConvexSVMError, NotCertifiedError
from convexsvm.model.solutions.base import Solution
from convexsvm.numerics.arrays import Floats, frozen
from convexsvm.numerics.deferred import higher
from convexsvm.stored import stored
from convexsvm.studies.parameters import Subject, problem_of, restated, with_values

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_MOST_FOLD_COLUMNS, _SHOWN_CANDIDATES = 20, 10


def _briefly(value: object) -> str:
    return f"an array of shape {value.shape}" if isinstance(value, np.ndarray) else repr(value)


@stored
@dataclass(frozen=True, eq=False)
class Scores:
    """The results as they come in, with a row for each candidate.

    `values` has a column for each fold. `gaps` holds the worst relative gap and `seconds` the total
    time. `errors` has, by candidate, the first fold that failed and its error.
    """

    values: Floats
    gaps: Floats
    seconds: Floats
    errors: dict[int, tuple[int, ConvexSVMError]]

    @classmethod
    def empty(cls, candidates: int, folds: int) -> Self:
        return cls(
            np.full((candidates, folds), np.nan), np.zeros(candidates), np.zeros(candidates), {}
        )

    def record(
        self,
        candidate: int,
        fold: int | slice,
        score: float | Floats,
        gap: float,
        seconds: float,
        error: ConvexSVMError | None,
    ) -> None:
        self.values[candidate, fold] = score
        self.gaps[candidate] = np.maximum(self.gaps[candidate], gap)
        self.seconds[candidate] += seconds
        number = 0 if isinstance(fold, slice) else fold
        if error is not None and number < self.errors.get(candidate, (np.inf,))[0]:
            self.errors[candidate] = number, error


@stored
class CrossValidation:
    """What `cross_validate` returns: the score of each candidate, and the best of them.

    Attributes
    ----------
    candidates : list of dict
        The combinations of parameters that were tried.
    scoring : str
        The scorer's name.
    scores : ndarray of shape (n_candidates, n_folds)
        The score of each on each fold. Greater is better.
    means, deviations : ndarray of shape (n_candidates,)
        The mean and the standard deviation over the folds. They are NaN if a fit failed.
    errors : dict from int to ConvexSVMError
        The error of a failed fit, by the candidate's number.

    Examples
    --------
    >>> problem = cs.LeastSquares([0, 1, 2, 3], [1, 3, 5, 7])
    >>> search = cs.cross_validate(problem, ridge=[0, 1, 10], cv="loo")
    >>> search.scores.shape, search.best, search.solution.w.round(6)
    ((3, 4), {'ridge': 0}, array([2.]))
    """

    _time_limit = math.inf  # for a pickle that has none

    def __init__(
        self,
        subject: Subject,
        candidates: list[dict[str, Any]],
        scoring: str,
        scores: Scores,
        shares: Floats,
        tol: float,
        time_limit: float,
    ) -> None:
        self._subject, self._scores, self._tol = subject, scores, tol
        self._time_limit = time_limit
        self.candidates, self.scoring, self.scores = candidates, scoring, frozen(scores.values)
        self.errors = {number: error for number, (_, error) in sorted(scores.errors.items())}
        self.means: Floats = frozen(np.average(self.scores, axis=1, weights=shares))
        squares = (self.scores - self.means[:, None]) ** 2
        self.deviations = np.sqrt(np.average(squares, axis=1, weights=shares))
        if np.isnan(self.means).all():
            error = next(iter(self.errors.values()))
            error.add_note("Every candidate of the cross-validation had a fit that failed.")
            raise error
        # Means that differ by the order of a sum are equal.
        top = np.nanmax(self.means)
        self._best = int(np.argmax(self.means >= top - 1e-14 * abs(top)))

    @property
    def best(self) -> dict[str, Any]:
        """The parameters with the greatest mean score, or the first of them if there is a tie."""
        return dict(self.candidates[self._best])

    @property
    def best_index(self) -> int:
        """The position of the `best` among the `candidates`."""
        return self._best

    @property
    def best_score(self) -> float:
        """The mean score of the `best` parameters."""
        return float(self.means[self._best])

    @property
    def problem(self) -> Subject:
        """The problem, or the edited program, with the `best` parameters and all the rows."""
        return restated(self._subject, with_values(problem_of(self._subject), self.best))

    @cached_property
    def solution(self) -> Solution:
        """The solution of `problem`, which is solved on first use, within any `time_limit`."""
        limit: dict[str, Any] = (
            {} if self._time_limit == math.inf else {"time_limit": self._time_limit}
        )
        try:
            solution: Solution = self.problem.solve(tol=self._tol, **limit)
        except NotCertifiedError as error:
            if limit:
                error.add_note(
                    "This was the final fit of a search, on all the rows. To solve it with no time "
                    "limit, call search.problem.solve()."
                )
            raise
        return solution

    @property
    def frame(self) -> "pd.DataFrame":
        """A pandas DataFrame with a row for each candidate."""
        import pandas as pd  # slow to import

        numbers, folds = range(len(self.candidates)), self.scores.T
        names = dict.fromkeys(name for each in self.candidates for name in each)
        columns = {name: [each.get(name) for each in self.candidates] for name in names} | {
            "mean_score": self.means,
            "std_score": self.deviations,
            "rank": pd.Series(self.means).rank(method="min", ascending=False).astype("Int64"),
            "certified": [number not in self.errors for number in numbers],
            "worst_gap": self._scores.gaps,
            "seconds": self._scores.seconds,
        }
        if len(folds) <= _MOST_FOLD_COLUMNS:
            columns |= {f"fold_{number}": scores for number, scores in enumerate(folds)}
        if self.errors:
            columns["error"] = [str(self.errors.get(number, "")) for number in numbers]
        return pd.DataFrame(columns)

    def plot(self, *, ax: "Axes | None" = None, legend: bool = True) -> "Axes":
        """Draw the scores as a curve or a heat map. See `plots.cross_validation`.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. The default is a new figure.
        legend : bool, default=True
            Whether to draw a legend.

        Returns
        -------
        matplotlib.axes.Axes
        """
        return cast("Axes", higher("plots").cross_validation(self, ax=ax, legend=legend))

    def __repr__(self) -> str:
        return str(self._table)

    def _repr_html_(self) -> str:
        best = self.frame.sort_values("rank", kind="stable").head(_SHOWN_CANDIDATES)
        shown = best.loc[:, :"certified"].to_html(border=0)
        return as_html([self._table]) + for_a_notebook(shown)

    @property
    def _table(self) -> Table:
        (count, folds), best = self.scores.shape, self.best.items()
        shown = (
            f"{name} = {value:g}" if isinstance(value, float) else f"{name} = {_briefly(value)}"
            for name, value in best
        )
        rows = [
            ("candidates", f"{count:,}, on {folds:,} folds"),
            ("best", ", ".join(shown) or "as given"),
            (self.scoring, f"{self.best_score:.6g} ± {self.deviations[self._best]:.2g}"),
            ("worst gap", f"{np.nanmax(self._scores.gaps):.1e}"),
        ]
        if self.errors:
            first = next(iter(self.errors))
            rows.append(
                (
                    "failed",
                    f"{len(self.errors)}, as with {self.candidates[first]}: {self.errors[first]}",
                )
            )
        return Table(f"Cross-validation of {problem_of(self._subject)!r}", rows)
