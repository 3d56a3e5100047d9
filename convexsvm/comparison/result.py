"""What `compare` returns."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from convexsvm.comparison import csv_file, tables
from convexsvm.comparison.rows import as_curves
from convexsvm.comparison.summary import by_curve, by_solver, headline, quickest, timed
from convexsvm.display import for_a_notebook, plain
from convexsvm.errors import InputError
from convexsvm.interop.writing import require_writable, write

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PICTURES = ("curves", "answers")


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What each solver claimed, what the certificate found, and how long it took.

    `compare` returns one, and `Comparison(rows)` makes one from some of the rows of another's
    `frame`. It prints its main finding, and then a table for each problem.

    Attributes
    ----------
    frame : pandas.DataFrame of shape (n_runs, 27)
        A row for each problem, solver, form and tolerance. The main columns are `claimed`,
        `verdict`, `false_claim`, `relative_gap`, `compile_seconds` and `solve_seconds`.
    unfinished : int
        The number of rows that are missing because the comparison was interrupted.
    interrupted : bool
        Whether Ctrl-C ended it.
    resumed : int
        The number of rows that came from the CSV file of an earlier call.
    curves : pandas.DataFrame of shape (n_points, 9)
        With `curves=True`, a row for each point of each convergence curve: `problem`, `solver`,
        `iteration`, `seconds` and `relative_gap`. It also has the point's `infeasibility`, and
        the `form`, `tolerance` and `preconditioned` of its run. Otherwise it is empty.

    Examples
    --------
    >>> problem = cs.SoftMargin([0, 1, 2, 3], ["a", "a", "b", "b"])
    >>> def zeros(problem):
    ...     return {"alpha": np.zeros(4), "status": "optimal"}
    >>> result = cs.compare(problem, ["auto", zeros])
    >>> result.false_claims["solver"].tolist()
    ['zeros']
    >>> "**FALSE optimal**" in result.to_markdown()
    True
    """

    frame: pd.DataFrame
    unfinished: int = 0
    interrupted: bool = False
    resumed: int = 0
    curves: pd.DataFrame = field(default_factory=as_curves)

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update({"curves": as_curves()} | state)  # release 0.1.0 stored no curves

    @property
    def false_claims(self) -> pd.DataFrame:
        """The rows whose "optimal", "infeasible" or "unbounded" is proved wrong."""
        return self.frame[self.frame["false_claim"]]

    @property
    def environment(self) -> list[str]:
        """Sentences on the hardware, threads and versions, which `frame` has for each row."""
        known = self.frame[self.frame["machine"] != ""]
        machines = known[["machine", "threads"]].drop_duplicates().itertuples(index=False)
        lines = [f"{machine}; {threads} thread(s) for BLAS." for machine, threads in machines]
        if versions := sorted(set(timed(known)["version"]) - {""}):
            lines.append(f"Solvers: {', '.join(versions)}.")
        return [plain(line) for line in lines]

    def to_csv(self) -> str:
        """Every column of `frame`. Text that a spreadsheet would run gets an apostrophe first."""
        return csv_file.to_csv(self.frame)

    def to_markdown(self) -> str:
        """The report that `print` gives, in Markdown."""
        return self._report(tables.as_markdown, tables.markdown_text) + "\n"

    def to_latex(self) -> str:
        """The report in LaTeX, to `\\input` into a document. It needs no package."""
        return self._report(tables.as_latex, tables.latex_text) + "\n"

    def to_html(self) -> str:
        """The report and its pictures, as one page that needs no other file."""
        from convexsvm.comparison.page import page  # which loads matplotlib

        return page(
            self.frame,
            self.curves,
            [headline(self.frame, self.curves), *self._findings()],
            self.environment,
        )

    def plot(
        self,
        problem: str | None = None,
        *,
        of: str | None = None,
        x: str = "seconds",
        ax: "Axes | None" = None,
        legend: bool = True,
    ) -> "Axes":
        """Draw the true gap against time or iterations, for one problem.

        Parameters
        ----------
        problem : str, optional
            The name of the problem. It may be left out if only one has answers.
        of : {"curves", "answers"}, optional
            The convergence curves, or a point for each final answer with the false claims ringed.
            The default is the curves if there are any. `plot("curves")` means `of="curves"`.
        x : {"seconds", "iteration"}, default="seconds"
            What the curves are drawn against.
        ax : matplotlib.axes.Axes, optional
            Where to draw. The default is a new figure.
        legend : bool, default=True
            Whether to name the solvers in a legend.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from convexsvm.comparison.charts import Charts  # which loads matplotlib

        if problem in _PICTURES and problem not in set(self.frame["problem"]):
            problem, of = None, problem
        if of not in (None, *_PICTURES):
            raise InputError(f"of is {of!r}. Give 'curves' or 'answers'.")
        if x not in ("seconds", "iteration", "iterations"):
            raise InputError(f"x is {x!r}. Give 'seconds' or 'iteration'.")
        charts = Charts(self.frame, self.curves, ax)
        if x == "seconds" and (of == "answers" or (of is None and self.curves.empty)):
            return charts.accuracy_of(problem, legend=legend)
        if of == "answers":
            raise InputError("Answers are drawn against seconds only. Leave out x.")
        if self.curves.empty:
            raise InputError("This comparison has no curves. Run compare with curves=True.")
        return charts.curves_of(
            problem, "seconds" if x == "seconds" else "iteration", legend=legend
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the rows or the report to a file, which is replaced if it exists.

        Parameters
        ----------
        path : str or path-like
            Its ending chooses the format: .csv, .md, .tex or .html.
        """
        file = require_savable(path)
        text = _FORMATS[file.suffix.lower()](self)
        write({file: text.encode("utf-8", "backslashreplace")})

    def __repr__(self) -> str:
        return self._report(tables.as_terminal, tables.terminal_text)

    def _repr_html_(self) -> str:
        return for_a_notebook(self._report(tables.as_html, tables.html_text))

    def _report(
        self, as_table: Callable[[tables.Table], str], as_text: Callable[[str], str]
    ) -> str:
        """The main finding, the tables and the notes, put into one format by these functions."""
        shown = list(tables.by_problem(self.frame))
        if len(shown) > 1:
            shown.append(by_solver(self.frame))
        if len(self.curves):
            shown.append(by_curve(self.curves))
        sentences = self._findings() + self.environment
        return "\n\n".join(
            [
                as_text(headline(self.frame, self.curves)),
                *map(as_table, shown),
                *map(as_text, sentences),
            ]
        )

    def _findings(self) -> list[str]:
        gaps = self.frame["judged_at"]
        if gaps.nunique() == 1:
            judged_at = f"a relative gap of {gaps.iloc[0]:g}"
        else:
            judged_at = "its tolerance, or at 1e-06 if it ran at its default"
        claims = (
            f"Each answer is judged as the solver gave it, at {judged_at}. A claim that this "
            f"proves wrong is marked {tables.FALSE}."
        )
        if self.frame["tolerance"].isna().any():
            claims += " The solvers' default tolerances differ, and few of them are relative gaps."
        lines = [claims, tables.KEY]
        if ranking := quickest(self.frame, self.curves):
            lines.append(ranking)
        if self.resumed:
            lines.append(f"{self.resumed} rows are from an earlier run.")
        if self.interrupted:
            lines.append(f"The run was interrupted, with {self.unfinished} rows to go.")
        return lines


_FORMATS = {
    ".csv": Comparison.to_csv,
    ".md": Comparison.to_markdown,
    ".tex": Comparison.to_latex,
    ".html": Comparison.to_html,
}


def require_savable(path: str | os.PathLike[str]) -> Path:
    """The path, if its ending is that of a format and the file can be written."""
    file = Path(path).expanduser()
    if file.suffix.lower() not in _FORMATS:
        raise InputError(f"{file}: the name must end in one of {', '.join(_FORMATS)}.")
    require_writable(file)
    return file
