"""What `compare` returns."""

import html
import os
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from convexsvm.comparison import tables
from convexsvm.comparison.journal import to_csv
from convexsvm.comparison.summary import by_solver, quickest, timed
from convexsvm.display import for_a_notebook, plain
from convexsvm.errors import InputError
from convexsvm.interop.writing import require_writable, write

_WRITERS = {".csv": "to_csv", ".md": "to_markdown", ".tex": "to_latex", ".html": "to_html"}


def require_savable(path: str | os.PathLike[str]) -> Path:
    file = Path(path).expanduser()
    if file.suffix.lower() not in _WRITERS:
        raise InputError(f"{file}: the name must end in one of {', '.join(_WRITERS)}.")
    require_writable(file)
    return file


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """`frame` is a pandas table with a row for each run. `print` gives a report.

    If the run was `interrupted`, `unfinished` rows are missing. `resumed` rows came from a file.
    """

    frame: Any
    unfinished: int = 0
    interrupted: bool = False
    resumed: int = 0

    @property
    def false_claims(self) -> Any:
        """The rows whose "optimal", "infeasible" or "unbounded" is proved wrong."""
        return self.frame[self.frame["false_claim"]]

    @property
    def environment(self) -> list[str]:
        """The hardware, threads and versions, which `frame` has for each row."""
        known = self.frame[self.frame["machine"] != ""]
        places = known[["machine", "threads"]].drop_duplicates().itertuples(index=False)
        versions = sorted(set(timed(known)["version"]) - {""})
        lines = [f"{machine}; {threads} thread(s) for BLAS." for machine, threads in places]
        return [
            plain(line) for line in lines + [f"Solvers: {', '.join(versions)}."] * bool(versions)
        ]

    def to_csv(self) -> str:
        """Every column of `frame`."""
        return to_csv(self.frame.to_dict("records"))

    def to_markdown(self) -> str:
        """The report that `print` gives, in Markdown."""
        return self._report(tables.markdown_text, tables.as_markdown) + "\n"

    def to_latex(self) -> str:
        """To `\\input` into a document. It needs no package."""
        return self._report(tables.latex_text, tables.as_latex) + "\n"

    def to_html(self) -> str:
        """One page, with its pictures in it."""
        from convexsvm.comparison.page import page  # which loads matplotlib

        details = tables.tables(self.frame)
        return page(self.frame, self._findings, by_solver(self.frame), details, self.environment)

    def plot(self, problem: str | None = None, *, ax: Any = None) -> Any:
        """Draw accuracy against time for the problem of this name, and return the axes."""
        from convexsvm.comparison.charts import Charts  # which loads matplotlib

        return Charts(self.frame).accuracy_of(problem, ax)

    def save(self, path: str | os.PathLike[str]) -> None:
        """As CSV, Markdown, LaTeX or HTML, by the name's ending: .csv, .md, .tex or .html."""
        file = require_savable(path)
        text = getattr(self, _WRITERS[file.suffix.lower()])()
        write({file: text.encode("utf-8", "backslashreplace")})

    def __repr__(self) -> str:
        return self._report(lambda text: textwrap.fill(text, 110), tables.as_terminal)

    def _repr_html_(self) -> str:
        markup = self._report(lambda text: f"<p>{html.escape(text)}</p>", tables.as_html)
        return for_a_notebook(markup)

    @property
    def _findings(self) -> list[str]:
        runs, wrong, levels = (
            len(timed(self.frame)),
            len(self.false_claims),
            self.frame["judged_at"],
        )
        level = "its tolerance, or at 1e-06 if it ran at its default"
        if levels.nunique() == 1:
            level = f"a relative gap of {levels.iloc[0]:g}"
        lines = [
            f"{wrong} of {runs} runs made a false claim, marked {tables.FALSE}. Each untouched "
            f"answer is judged by the same certificate, at {level}."
        ]
        if self.frame["tolerance"].isna().any():
            lines[0] += (
                " The solvers' default tolerances differ, and few of them are relative gaps."
            )
        lines += quickest(self.frame)
        lines += [f"{self.resumed} rows are from an earlier run."] * bool(self.resumed)
        return (
            lines
            + [f"The run was interrupted, with {self.unfinished} rows to go."] * self.interrupted
        )

    def _report(self, text: Callable[[str], str], table: Callable[[tables.Table], str]) -> str:
        shown = list(tables.tables(self.frame))
        shown += [by_solver(self.frame)] * (len(shown) > 1)
        return "\n\n".join([*map(table, shown), *map(text, self._findings + self.environment)])
