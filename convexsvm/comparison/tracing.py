"""Finding the points of one convergence curve.

A solver that reports its iterates is run once more, and a sample of them is judged. One that only
takes a limit on its iterations is run again for each of several limits. Any other has one point.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate, takewhile
from typing import Any, Protocol

import numpy as np

from convexsvm.comparison import measuring
from convexsvm.comparison.adapters import TIME_LIMIT
from convexsvm.comparison.grid import Cell
from convexsvm.comparison.measuring import Run
from convexsvm.comparison.rows import Point, Row
from convexsvm.comparison.subject import Optimum, checking_seconds
from convexsvm.numerics.machine.processes import CallError

_FEWEST_RUNS, _MOST_RUNS = 6, 25  # with a limit, for one curve
_TIME_LIMITS_PER_CURVE = 3  # about what those runs may take together
_BLIND_GROWTH = 3  # of the limit, where it is not known how many iterations the solver needs
_MOST_BLIND_RUNS = 19  # whose last limit still fits a 32-bit integer


class Call(Protocol):
    """Calls a function of `measuring` in the worker. `sent` collects what it sends on the way."""

    def __call__(self, function: Any, *arguments: Any, sent: list[Any] | None = None) -> Any: ...


def curve_of(call: Call, cell: Cell, row: Row, optimum: Optimum | None) -> list[Point]:
    """For a cell whose `row` has just been run, so that the worker is warm."""
    if cell.adapter.reports_iterates or row.get("has_iterates"):
        points: list[Point] = []
        with suppress(CallError):  # what came before an error or a hang is still a curve
            call(measuring.trace, cell.adapter, cell.settings, optimum, cell.judged_at, sent=points)
        before = row.get("compile_seconds", 0.0)
        return _one_for_each_iteration([p._replace(seconds=before + p.seconds) for p in points])
    points = list(_at_growing_limits(call, cell, row, optimum))
    if "relative_gap" in row:
        seconds = row["compile_seconds"] + row["solve_seconds"]
        points.append(Point.of(row["iterations"] or 1, seconds, row))
    return _without_noise(_one_for_each_iteration(points))


def _at_growing_limits(
    call: Call, cell: Cell, row: Row, optimum: Optimum | None
) -> Iterator[Point]:
    """The points before the row's own. A limit at which the solver gives no answer has none."""
    time_limit, costs = cell.settings.time_limit, list[float]()
    for limit in _limits(row, _TIME_LIMITS_PER_CURVE * max(time_limit, 1.0), costs):
        if (adapter := cell.adapter.with_iteration_limit(limit)) is None:
            return
        costs.append(0.0)
        try:
            run = call(measuring.run, adapter, cell.settings, False, None)
            if not isinstance(run, Run):
                return
            costs[-1] = run.compile_seconds + run.solve_seconds
            if (answer := run.claim.answer) is None:
                continue
            checking = checking_seconds(time_limit)
            verdict = call(measuring.judge, answer, optimum, cell.judged_at, checking)
        except CallError as error:
            if error.kind != "error":  # a higher limit would hang or crash too
                return
            continue
        taken = run.claim.iterations or limit
        seconds = row.get("compile_seconds", run.compile_seconds) + run.solve_seconds
        yield Point.of(taken, seconds, verdict)
        if taken < limit and not row.get("iterations"):
            return


def _limits(row: Row, budget: float, costs: list[float]) -> Iterator[int]:
    """Evenly spaced on a logarithmic axis. The caller adds the seconds of each run to `costs`."""
    if row.get("claimed") == TIME_LIMIT:  # it was killed, and so never said how far it got
        limits = (_BLIND_GROWTH**power for power in range(_MOST_BLIND_RUNS))
        yield from takewhile(lambda _: sum(costs) <= budget, limits)
    elif (iterations := row.get("iterations") or 0) > 1:
        yield 1
        # A run costs about what the first did, and its share of what the whole solve adds to that.
        setup = costs[0]
        rest = max(row["compile_seconds"] + row["solve_seconds"] - setup, 0.0)
        for runs in range(_MOST_RUNS, _FEWEST_RUNS - 1, -1):
            between = np.unique(np.geomspace(1, iterations, runs).round())[1:-1]
            if np.sum(setup + rest * between / iterations) <= budget:
                break
        yield from between.astype(int).tolist()


def _one_for_each_iteration(points: list[Point]) -> list[Point]:
    """The later of two counts. It is the solver's finished answer."""
    return sorted({point.iteration: point for point in points}.values())


def _without_noise(points: list[Point]) -> list[Point]:
    """A run with a higher limit does all that one with a lower limit does, so it is no quicker."""
    least = list(accumulate((point.seconds for point in reversed(points)), min))
    return [point._replace(seconds=each) for point, each in zip(points, least[::-1], strict=True)]
