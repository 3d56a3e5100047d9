"""Running cells of the grid in a worker process, and writing down whatever happens as rows."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, TypeVar, TypeVarTuple

import numpy as np

from convexsvm.comparison import measuring
from convexsvm.comparison.adapters import OPTIMAL, TIME_LIMIT
from convexsvm.comparison.grid import Cell
from convexsvm.comparison.measuring import SETUP_SECONDS, Run, Skipped
from convexsvm.comparison.pool import WorkerPool
from convexsvm.comparison.rows import (
    DID_NOT_RUN,
    NO_ANSWER,
    NO_OPTIMUM,
    ONLY_A_KKT_CHECK,
    Point,
    Row,
)
from convexsvm.comparison.subject import Answer, Reference, Subject, checking_seconds
from convexsvm.comparison.tracing import curve_of
from convexsvm.numerics.machine.processes import CallError, Worker

_Arguments = TypeVarTuple("_Arguments")
_Result = TypeVar("_Result")

_DEFAULT_REPEATS = 3
_ENOUGH_SECONDS = 0.5  # by default, no more repeats follow once they have taken this long
_MOST_WARM_UPS = 3


class Runner:
    """Turns cells into rows. It has one worker at a time, and replaces one that has died.

    With `curves`, each row also has its "curve", which is a list of points.
    """

    def __init__(
        self,
        pool: WorkerPool,
        subjects: Mapping[str, Subject],
        repeats: int | None,
        *,
        curves: bool,
    ) -> None:
        self._pool, self._subjects, self._repeats = pool, subjects, repeats
        self._has_curves = curves
        self._worker: Worker | None = None
        self._loaded: str | None = None  # the name of the problem that the worker has
        self._environment: Row = {}
        self._references: dict[str, Reference | Skipped] = {}

    def rows(self, cells: list[Cell]) -> Iterator[Row]:
        """Each row as soon as it is finished."""
        try:
            yield from map(self._row, cells)
        finally:
            if self._worker is not None:
                self._worker.close()

    def all_rows(self, cells: list[Cell]) -> list[Row]:
        """For a task of joblib's. The pool gets each row too, in case the task is interrupted."""
        rows = []
        for row in self.rows(cells):
            rows.append(row)
            self._pool.finished.append(row)
        return rows

    def _call(
        self,
        cell: Cell,
        function: Callable[[*_Arguments], _Result],
        *arguments: *_Arguments,
        sent: list[Any] | None = None,
    ) -> _Result:
        """Call a function of `measuring` in a worker that has the cell's problem."""
        if self._worker is None or not self._worker.is_alive:
            self._worker, self._loaded = self._pool.start_worker(), None
        if self._loaded != cell.problem:
            subject = self._subjects[cell.problem]
            self._environment = self._worker.call(SETUP_SECONDS, measuring.load, subject)
            self._loaded = cell.problem
        return self._worker.call(SETUP_SECONDS, function, *arguments, sent=sent)

    def _row(self, cell: Cell) -> Row:
        subject, outcome = self._subjects[cell.problem], self._outcome(cell)
        if self._has_curves:
            outcome["curve"] = self._curve(cell, outcome)
        return {
            "problem": cell.problem,
            "form": cell.settings.form,
            "solver": cell.adapter.name,
            "tolerance": cell.settings.tolerance,
            "preconditioned": cell.settings.preconditioned,
            "false_claim": False,
            "judged_at": cell.judged_at,
            "formulation": subject.formulation,
            "n_samples": subject.size[0],
            "n_features": subject.size[1],
            "version": cell.adapter.version,
            "key": cell.key,
            **self._environment,
            **outcome,
        }

    def _curve(self, cell: Cell, outcome: Row) -> list[Point]:
        reference = self._reference(cell)
        if isinstance(reference, Skipped) or outcome["verdict"] in (DID_NOT_RUN, NO_OPTIMUM):
            return []
        return curve_of(partial(self._call, cell), cell, outcome, reference.optimum)

    def _outcome(self, cell: Cell) -> Row:
        """The columns that say what the solver claimed, what it took, and whether it was right."""
        reference = self._reference(cell)
        if isinstance(reference, Skipped):
            return {"verdict": DID_NOT_RUN, "note": reference.reason}
        row: Row = {"verdict": NO_OPTIMUM if reference.has_no_optimum else NO_ANSWER}
        try:
            runs = self._runs(cell)
        except CallError as error:
            return row | {"claimed": error.kind, "note": error.detail}
        if isinstance(runs, Skipped):
            return {"verdict": DID_NOT_RUN, "note": runs.reason}

        claim = runs[0].claim
        row |= {"claimed": claim.status, "iterations": claim.iterations, "note": reference.note}
        row |= _time_and_memory(runs) | {"has_iterates": runs[0].has_iterates}
        if claim.answer is not None and not reference.has_no_optimum:
            row |= self._judge(cell, claim.answer, reference)
        row["false_claim"] = _is_false(claim.status, row, reference)
        return row

    def _reference(self, cell: Cell) -> Reference | Skipped:
        """All its runs are skipped if the problem is at fault, as one that is not convex is."""
        if cell.problem not in self._references:
            found: Reference | Skipped
            seconds = checking_seconds(cell.settings.time_limit)
            try:
                found = self._call(cell, measuring.solve_for_reference, seconds)
            except CallError as error:
                if error.kind == "error":
                    found = Skipped(error.detail)
                else:
                    found = Reference(None, f"There is no reference. {error.detail}")
            self._references[cell.problem] = found
        return self._references[cell.problem]

    def _runs(self, cell: Cell) -> list[Run] | Skipped:
        """Repeat the solve. Warm-ups do not count, and a run that hits the time limit is last."""
        runs: list[Run] = []
        warm_ups = 0
        while self._wants_another(runs):
            run = self._call(cell, measuring.run, cell.adapter, cell.settings, not runs, None)
            if isinstance(run, Skipped):
                return run
            if run.is_warm_up and warm_ups < _MOST_WARM_UPS:
                warm_ups += 1
                continue
            runs.append(run)
            if run.solve_seconds >= cell.settings.time_limit or run.claim.status == TIME_LIMIT:
                break
        return runs

    def _wants_another(self, runs: list[Run]) -> bool:
        if self._repeats is not None:
            return len(runs) < self._repeats
        spent = sum(run.compile_seconds + run.solve_seconds for run in runs)
        return len(runs) < _DEFAULT_REPEATS and spent < _ENOUGH_SECONDS

    def _judge(self, cell: Cell, answer: Answer, reference: Reference) -> Row:
        optimum, seconds = reference.optimum, checking_seconds(cell.settings.time_limit)
        try:
            return self._call(cell, measuring.judge, answer, optimum, cell.judged_at, seconds)
        except CallError as error:
            verdict = NO_ANSWER if error.kind == "error" else "not certified"
            return {"verdict": verdict, "note": f"The answer could not be judged. {error.detail}"}


def _time_and_memory(runs: list[Run]) -> Row:
    times = [run.solve_seconds for run in runs]
    return {
        "compile_seconds": float(np.median([run.compile_seconds for run in runs])),
        "solve_seconds": float(np.median(times)),
        "solve_spread": max(times) - min(times) if len(runs) > 1 else None,
        "repeats": len(runs),
        "peak_megabytes": runs[0].peak_megabytes,
    }


def _is_false(status: str, row: Row, reference: Reference) -> bool:
    """Whether what the solver claimed is proved wrong."""
    if status.startswith(("infeasible", "unbounded")):
        return reference.optimum is not None
    if row["verdict"] == "suboptimal" and ONLY_A_KKT_CHECK in row["note"]:
        return False
    return status == OPTIMAL and row["verdict"] in (
        "suboptimal",
        "infeasible",
        NO_OPTIMUM,
        NO_ANSWER,
    )
