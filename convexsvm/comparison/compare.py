"""`compare`: run a grid of solvers on problems, and keep every finished row."""

import os
from collections.abc import Generator, Mapping
from contextlib import closing
from itertools import groupby
from pathlib import Path
from typing import Any

from joblib import delayed

from convexsvm.comparison.crew import Crew
from convexsvm.comparison.grid import Cell, cells, read_problems
from convexsvm.comparison.journal import Journal
from convexsvm.comparison.result import Comparison, require_savable
from convexsvm.comparison.rows import Row, as_frame
from convexsvm.comparison.runner import Runner
from convexsvm.errors import InputError
from convexsvm.numerics.limits import RUN_SECONDS
from convexsvm.numerics.machine.cores import allowed_cores
from convexsvm.numerics.validation import as_count, as_tolerance
from convexsvm.solvers.budget import deadline_for
from convexsvm.solvers.progress import counter
from convexsvm.studies.workers import as_jobs, in_parallel


def compare(
    problems: Any,
    solvers: Any = None,
    forms: Any = None,
    tolerances: Any = None,
    repeats: int | None = None,
    time_limit: float | None = RUN_SECONDS,
    *,
    precondition: Any = False,
    tol: float | None = None,
    output: Any = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Comparison:
    """Time solvers, and judge their untouched answers by the certificate.

    `problems` is one, a list, or a dict from their names, and so is `solvers`, of names or of
    functions of a problem. `forms` are the statements for CVXPY's solvers, which get them
    rescaled if `precondition` is True, or both ways if it is [False, True]. A tolerance of None is
    each solver's default. An answer is judged at `tol`, else at its tolerance, else at 1e-6.

    `output` is a file or a list of them. A CSV file gets each row as it is finished, and a later
    run resumes from it. Ctrl-C ends the run, and returns the rows so far.
    """
    named = read_problems(problems)
    repeats = None if repeats is None else as_count(repeats, "repeats", 1, 10_000)
    seconds = deadline_for(time_limit).seconds
    grid = {
        "solvers": solvers,
        "forms": forms,
        "tolerances": tolerances,
        "precondition": precondition,
    }
    tol = None if tol is None else as_tolerance(tol)
    wanted = list(cells(named, **grid, repeats=repeats, time_limit=seconds, tol=tol))
    n_jobs, paths = as_jobs(n_jobs), _paths(output)
    journals = [Journal(path) for path in paths if path.suffix.lower() == ".csv"]
    done = dict(journals[0].rows) if journals else {}

    def keep(row: Row) -> None:
        if row["key"] not in done:
            done[row["key"]] = row
            for journal in journals:
                journal.add(row)

    waiting, interrupted = [cell for cell in wanted if cell.key not in done], False
    with (
        Crew(allowed_cores() if n_jobs is None else 1) as crew,
        counter("Comparing", len(waiting), progress, unit="row") as bar,
        closing(_rows(crew, named, waiting, repeats, n_jobs)) as rows,
    ):
        try:
            for row in rows:
                keep(row)
                bar.update()
        except KeyboardInterrupt:
            interrupted = True
            for row in crew.finished.copy():
                keep(row)
    finished = [
        done[cell.key] | {"problem": cell.problem, "solver": cell.contestant.name}
        for cell in wanted
        if cell.key in done
    ]
    counts = len(wanted) - len(finished), interrupted, len(wanted) - len(waiting)
    result = Comparison(as_frame(finished), *counts)
    for path in paths:
        if path.suffix.lower() != ".csv":
            result.save(path)
    return result


def _paths(output: Any) -> list[Path]:
    listed = [] if output is None else output if isinstance(output, list | tuple) else [output]
    if not all(isinstance(each, str | os.PathLike) for each in listed):
        raise InputError(f"output is {output!r:.60}. Give the path of a file, or a list of them.")
    paths = [require_savable(each) for each in listed]
    if sum(path.suffix.lower() == ".csv" for path in paths) > 1:
        raise InputError("output has two CSV files. Give one, which is what a run resumes from.")
    return paths


def _rows(
    crew: Crew,
    problems: Mapping[str, Any],
    waiting: list[Cell],
    repeats: int | None,
    n_jobs: int | None,
) -> Generator[Row, None, None]:
    if n_jobs is None:
        yield from Runner(crew, problems, repeats).rows(waiting)
        return
    lots = groupby(waiting, lambda cell: (cell.problem, cell.contestant.name))
    tasks = (
        delayed(Runner(crew, {name: problems[name]}, repeats).all_rows)(list(lot))
        for (name, _), lot in lots
    )
    # The work is in processes of their own already, so by default threads will do to wait for it.
    for rows in in_parallel(tasks, n_jobs, prefer="threads"):
        yield from rows
