"""`compare`: run a grid of solvers on problems, and keep every finished row.

`grid` lists the cells to run. A `runner` sends each to a worker process, where `measuring` calls
the solver through one of the `adapters`, and the `subject` judges its answer. The rows go to a
`csv_file` as they come, and at the end into the `result`. `tracing` adds the convergence curves.
"""

import os
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import closing
from itertools import groupby
from pathlib import Path
from typing import Any, TypeAlias

import cvxpy as cp
from joblib import delayed

from convexsvm.comparison.csv_file import CurvesFile, RowsFile
from convexsvm.comparison.grid import Cell, Solvers, cells, read_subjects
from convexsvm.comparison.pool import WorkerPool
from convexsvm.comparison.result import Comparison, require_savable
from convexsvm.comparison.rows import Point, Row, as_curves, as_frame
from convexsvm.comparison.runner import Runner
from convexsvm.comparison.subject import Subject
from convexsvm.errors import InputError
from convexsvm.model.derived.dual_program import DerivedDual
from convexsvm.model.problem import Problem
from convexsvm.model.program import Program
from convexsvm.numerics.limits import RUN_SECONDS
from convexsvm.numerics.machine.cores import allowed_cores
from convexsvm.numerics.validation import as_count, as_flag, as_tolerance
from convexsvm.solvers.budget import deadline_for
from convexsvm.solvers.progress import counter
from convexsvm.studies.workers import as_jobs, in_parallel

_Path: TypeAlias = str | os.PathLike[str]
_Compared: TypeAlias = Problem[Any, Any] | Program[Any] | DerivedDual | cp.Problem


def compare(
    problems: _Compared | Sequence[_Compared] | Mapping[str, _Compared],
    solvers: Solvers | None = None,
    forms: str | Iterable[str] | None = None,
    tolerances: float | Iterable[float | None] | None = None,
    repeats: int | None = None,
    time_limit: float | None = RUN_SECONDS,
    *,
    precondition: bool | Iterable[bool] = False,
    tol: float | None = None,
    curves: bool = False,
    output: _Path | Sequence[_Path] | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Comparison:
    """Time solvers, and judge their untouched answers by the certificate.

    Each solver runs on each problem, in each form and at each tolerance. It runs in a worker
    process, so one that hangs or crashes costs only its own row. Ctrl-C ends the comparison, and
    returns the rows so far.

    Parameters
    ----------
    problems : Problem, Program, cvxpy.Problem, list of these, or dict from names to these
        A program may have edits.
    solvers : str, callable, pair, list of these, or dict from names to these, optional
        One of CVXPY's solvers, "libsvm", "liblinear", "SMO", "IPM", "auto", "analytic",
        "normal equations", "QR" or "SVD". A function gets the problem or the program, and `tol`
        and `time_limit` if it has such parameters. It returns α of shape (n,), the pair (α, b), or
        a dict or an object with any of `alpha`, `w` and `b`. For an edited program, a dict may have
        any variable by name. It claims nothing unless it has a "status". A generator yields such
        answers as its iterates, and is stopped at the time limit. A pair such as
        ("OSQP", {"rho": 1}) is a solver with its options. The default is all the solvers that are
        meant for the problem.
    forms : str or list of str, optional
        The statements for CVXPY's solvers: "primal", "Gram dual" or "factored dual". The default
        is all of them up to 300 rows, and beyond that those that `solve` would try. An edited
        program has its own statement and the "derived dual".
    tolerances : float or list of float, optional
        Each is passed on under the solver's own option names. None is the solver's default.
    repeats : int, optional
        The runs to take the median time of. The default is 3, or fewer once they have taken 0.5 s.
    time_limit : float or None, default=5
        The seconds for each run.
    precondition : bool or list of bool, default=False
        Whether CVXPY's solvers get a rescaled copy of the problem. [False, True] runs both.
    tol : float, optional
        The relative gap at which all answers are judged. The default is a run's own tolerance, or
        1e-6 if that is None.
    curves : bool, default=False
        Whether to measure the gap along each solver's way too, for `Comparison.curves`.
    output : path or list of paths, optional
        Files that end in .csv, .md, .tex or .html. The CSV file gets each row as it is finished,
        and a later call runs only the rows that it lacks. The curves of rows.csv are kept in
        rows.curves.csv.
    n_jobs : int, optional
        The runs at a time, through joblib and on one thread each. The default is one run at a
        time, on all cores.
    progress : bool, optional
        Whether to show a bar. By default a long comparison has one in a terminal or a notebook.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> problem = cs.SoftMargin([0, 1, 2, 3], ["a", "a", "b", "b"])
    >>> def guess(problem):
    ...     return {"w": [2.0], "b": -3.0}
    >>> result = cs.compare(problem, ["CLARABEL", guess], forms="primal")
    >>> result.frame[["solver", "claimed", "verdict"]]
         solver   claimed     verdict
    0  CLARABEL   optimal     optimal
    1     guess  no claim  suboptimal
    """
    seconds = deadline_for(time_limit).seconds
    named = read_subjects(problems)
    repeats = None if repeats is None else as_count(repeats, "repeats", 1, 10_000)
    grid = cells(
        named,
        solvers=solvers,
        forms=forms,
        tolerances=tolerances,
        precondition=precondition,
        repeats=repeats,
        time_limit=seconds,
        tol=None if tol is None else as_tolerance(tol),
    )
    n_jobs = as_jobs(n_jobs)
    csv_path, reports = _read_output(output)
    record = _Record(csv_path, curves=as_flag(curves, "curves"))
    waiting = [cell for cell in grid if not record.is_complete(cell)]
    resumed = sum(cell.key in record.rows for cell in grid)

    interrupted = False
    with (
        WorkerPool(allowed_cores() if n_jobs is None else 1) as pool,
        counter("Comparing", len(waiting), progress, unit="row") as bar,
        closing(_rows(pool, named, waiting, repeats, n_jobs, curves=curves)) as rows,
    ):
        try:
            for row in rows:
                record.keep(row)
                bar.update()
        except KeyboardInterrupt:
            interrupted = True
            for row in pool.finished.copy():
                record.keep(row)

    # The names are taken from the grid, since a file cannot hold every string as it is.
    finished = [
        record.rows[cell.key]
        | {"problem": cell.problem, "solver": cell.adapter.name}
        | {"curve": record.curves.get(cell.key, [])}
        for cell in grid
        if cell.key in record.rows
    ]
    result = Comparison(
        as_frame(finished),
        unfinished=len(grid) - len(finished),
        interrupted=interrupted,
        resumed=resumed,
        curves=as_curves(finished),
    )
    for path in reports:
        result.save(path)
    return result


class _Record:
    """The finished `rows` and `curves` by their keys. Any CSV file gets each as it comes."""

    def __init__(self, path: Path | None, *, curves: bool) -> None:
        self._wants_curves = curves
        self._rows_file = None if path is None else RowsFile(path)
        self._curves_file = CurvesFile(path) if path is not None and curves else None
        self.rows: dict[str, Row] = self._rows_file.rows if self._rows_file else {}
        self.curves: dict[str, list[Point]] = self._curves_file.curves if self._curves_file else {}

    def is_complete(self, cell: Cell) -> bool:
        return cell.key in self.rows and (cell.key in self.curves or not self._wants_curves)

    def keep(self, row: Row) -> None:
        """A row that was run again only for the sake of its curve stays as it was."""
        key, is_new = row["key"], row["key"] not in self.rows
        if "curve" in row and (is_new or key not in self.curves):
            self.curves[key] = row["curve"]
            if self._curves_file is not None:
                self._curves_file.add(row)
        if is_new:
            self.rows[key] = row
            if self._rows_file is not None:
                self._rows_file.add(row)


def _read_output(output: _Path | Sequence[_Path] | None) -> tuple[Path | None, list[Path]]:
    """The CSV file, if there is one, and the other files."""
    if output is None:
        return None, []
    paths = []
    for given in output if isinstance(output, list | tuple) else [output]:
        if not isinstance(given, str | os.PathLike):
            raise InputError(
                f"output is {output!r:.60}. Give the path of a file, or a list of them."
            )
        paths.append(require_savable(given))
    csv_paths = [path for path in paths if path.suffix.lower() == ".csv"]
    if len(csv_paths) > 1:
        raise InputError("output has two CSV files. Give one, which is what a run resumes from.")
    return csv_paths[0] if csv_paths else None, [path for path in paths if path not in csv_paths]


def _rows(
    pool: WorkerPool,
    subjects: Mapping[str, Subject],
    waiting: list[Cell],
    repeats: int | None,
    n_jobs: int | None,
    *,
    curves: bool,
) -> Generator[Row, None, None]:
    """One by one, or through joblib with a task for each solver on each problem."""
    if n_jobs is None:
        yield from Runner(pool, subjects, repeats, curves=curves).rows(waiting)
        return
    groups = groupby(waiting, lambda cell: (cell.problem, cell.adapter.name))
    tasks = (
        delayed(Runner(pool, {name: subjects[name]}, repeats, curves=curves).all_rows)(list(group))
        for (name, _), group in groups
    )
    # The work is in processes of their own already, so by default threads will do to wait for it.
    for rows in in_parallel(tasks, n_jobs, prefer="threads"):
        yield from rows
