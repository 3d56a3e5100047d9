"""Running cells in a worker, and writing down whatever happens as rows."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from convexsvm.comparison.crew import Crew, ask
from convexsvm.comparison.grid import Cell
from convexsvm.comparison.rows import DID_NOT_RUN, NO_ANSWER, NO_OPTIMUM, Reference, Row, Run
from convexsvm.numerics.machine.processes import CallError, Worker

_USUAL_REPEATS, _QUICK = 3, 0.5  # by default, repeats go on only while they have taken less
_MOST_WARM_UPS = 3
_LEAST_FOR_THE_JUDGE = 60.0  # seconds


class Runner:
    """A worker that dies is replaced when one is next needed."""

    def __init__(self, crew: Crew, problems: Mapping[str, Any], repeats: int | None) -> None:
        self._crew, self._problems, self._repeats = crew, problems, repeats
        self._worker: Worker | None = None
        self._loaded: str | None = None
        self._context: dict[str, Any] = {}
        self._references: dict[str, Reference | CallError] = {}

    def rows(self, cells: list[Cell]) -> Iterator[Row]:
        try:
            yield from map(self._row, cells)
        finally:
            if self._worker is not None:
                self._worker.close()

    def all_rows(self, cells: list[Cell]) -> list[Row]:
        rows = []
        for row in self.rows(cells):
            rows.append(row)
            self._crew.finished.append(row)
        return rows

    def _call(self, cell: Cell, method: str, *arguments: Any) -> Any:
        if self._worker is None or not self._worker.is_alive:
            self._worker, self._loaded = self._crew.hire(), None
        if self._loaded != cell.problem:
            self._context = ask(self._worker, "load", self._problems[cell.problem])
            self._loaded = cell.problem
        return ask(self._worker, method, *arguments)

    def _row(self, cell: Cell) -> Row:
        problem, (form, tolerance, preconditioned, _) = self._problems[cell.problem], cell.settings
        outcome, kernel = (
            self._outcome(cell),
            [problem.kernel] if hasattr(problem, "kernel") else [],
        )
        return {
            "problem": cell.problem,
            "form": form,
            "solver": cell.contestant.name,
            "tolerance": tolerance,
            "preconditioned": preconditioned,
            "false_claim": False,
            "judged_at": cell.judged_at,
            "formulation": ", ".join(type(each).__name__ for each in (problem, *kernel)),
            "n_samples": problem.n_samples,
            "n_features": problem.n_features,
            "version": cell.contestant.version,
            "key": cell.key,
            **self._context,
            **outcome,
        }

    def _outcome(self, cell: Cell) -> Row:
        seconds = max(_LEAST_FOR_THE_JUDGE, 4 * cell.settings.time_limit)
        reference = self._reference(cell, seconds)
        if isinstance(reference, CallError):
            return {"claimed": "", "verdict": DID_NOT_RUN, "note": reference.detail}
        unanswered = NO_OPTIMUM if reference.has_optimum is False else NO_ANSWER
        try:
            runs = self._runs(cell)
        except CallError as error:
            return {"claimed": error.kind, "verdict": unanswered, "note": error.detail}
        (status, answer, iterations), first = runs[0].claim, runs[0]
        if first.unfit:
            return {"claimed": "", "verdict": DID_NOT_RUN, "note": first.unfit}

        times = [run.solve_seconds for run in runs]
        row: Row = {
            "claimed": status,
            "verdict": unanswered,
            "compile_seconds": float(np.median([run.compile_seconds for run in runs])),
            "solve_seconds": float(np.median(times)),
            "solve_spread": max(times) - min(times) if len(runs) > 1 else None,
            "repeats": len(runs),
            "iterations": iterations,
            "peak_megabytes": first.peak_megabytes,
            "note": reference.note,
        }
        if answer is not None and reference.has_optimum is not False:
            try:
                row |= self._call(cell, "judge", answer, reference, cell.judged_at, seconds)
            except CallError as error:
                verdict = NO_ANSWER if error.kind == "error" else "not certified"
                row |= {
                    "verdict": verdict,
                    "note": f"The answer could not be judged. {error.detail}",
                }
        denies = status.startswith(("infeasible", "unbounded"))
        is_wrong = row["verdict"] in ("suboptimal", "infeasible", NO_OPTIMUM, NO_ANSWER)
        row["false_claim"] = bool(
            reference.has_optimum if denies else status == "optimal" and is_wrong
        )
        return row

    def _reference(self, cell: Cell, seconds: float) -> Reference | CallError:
        """An error if the problem itself is at fault, as one that is not convex is."""
        if cell.problem not in self._references:
            try:
                found = self._call(cell, "reference", seconds)
            except CallError as error:
                found = error
                if error.kind != "error":
                    found = Reference(None, f"There is no reference. {error.detail}")
            self._references[cell.problem] = found
        return self._references[cell.problem]

    def _runs(self, cell: Cell) -> list[Run]:
        runs: list[Run] = []
        warm_ups, spent = 0, 0.0
        while len(runs) < (self._repeats or _USUAL_REPEATS) and (self._repeats or spent < _QUICK):
            run = self._call(cell, "run", cell.contestant, cell.settings, not runs)
            if run.warmed_up and warm_ups < _MOST_WARM_UPS:
                warm_ups += 1
                continue
            runs.append(run)
            spent += run.compile_seconds + run.solve_seconds
            if run.unfit or run.solve_seconds >= cell.settings.time_limit:
                break
        return runs
